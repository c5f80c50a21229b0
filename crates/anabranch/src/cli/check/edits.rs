//! The runs that write files in place of reporting: `--update-baseline` and `--add-ignore`.

use std::ops::ControlFlow;
use std::path::Path;

use anabranch_check::Rule;
use anabranch_project::{BaselineUpdate, Report, Workspace};

use super::Arguments;
use super::reporter::syntax_failure;
use crate::cli::failure::{Failure, Status, warn};
use crate::cli::output::{count, print, printable};

/// What went wrong in finding the files. Finding none is a failure, unless the user excluded them.
pub(super) fn failures(workspace: &Workspace) -> impl Iterator<Item = Failure> {
    let files = workspace.files();
    let is_empty = files.paths.is_empty() && files.failures.is_empty();
    if is_empty && files.has_exclusions {
        warn("every file is excluded");
    }
    let none =
        (is_empty && !files.has_exclusions).then(|| Failure::new("no file to check was found"));
    files.failures.iter().map(Failure::new).chain(none)
}

pub(in crate::cli) fn start(workspace: &Workspace) -> Status {
    failures(workspace).map(|failure| failure.report()).max().unwrap_or(Status::Clean)
}

fn for_each_report(
    arguments: &Arguments,
    workspace: &Workspace,
    mut take: impl FnMut(&Report) -> Result<(), Failure> + Send,
) -> Status {
    let (mut status, mut latest) = (start(workspace), String::new());
    arguments.batch.threads.for_each(
        &workspace.files().paths,
        |path: &Path| Ok(workspace.check(path)?),
        |report| {
            let errors = report.iter().flat_map(|report| {
                report
                    .shown()
                    .filter(|it| it.finding.rule == Rule::SyntaxError)
                    .map(|it| syntax_failure(report, &it.finding))
            });
            for failure in
                errors.collect::<Vec<_>>().into_iter().chain(report.and_then(|it| take(&it)).err())
            {
                // A faulty configuration fails for each of its files, and is reported once.
                if std::mem::replace(&mut latest, failure.message().to_owned()) != latest {
                    status = failure.report();
                }
            }
            ControlFlow::Continue(())
        },
    );
    status
}

pub(super) fn update_baseline(
    arguments: &Arguments,
    workspace: &Workspace,
) -> Result<Status, Failure> {
    let mut update = BaselineUpdate::default();
    let status = for_each_report(arguments, workspace, |report| Ok(update.add(workspace, report)?));
    for (file, size) in update.write(workspace)? {
        let name = std::env::current_dir()
            .ok()
            .and_then(|here| file.strip_prefix(here).ok())
            .unwrap_or(&file);
        print(format_args!(
            "{} lists {}.\n",
            printable(&name.to_string_lossy()),
            count(size, "finding")
        ))?;
    }
    Ok(status)
}

pub(super) fn add_ignore(arguments: &Arguments, workspace: &Workspace) -> Result<Status, Failure> {
    // A file is edited only when every file that depends on it has been checked.
    let mut pending = Vec::new();
    let mut status = for_each_report(arguments, workspace, |report| {
        pending.extend(report.shown().next().map(|_| report.ignores()).transpose()?.flatten());
        Ok(())
    });
    let (mut silenced, mut files) = (0, 0);
    for edit in pending {
        match edit.write() {
            Ok(count) => (silenced, files) = (silenced + count, files + usize::from(count > 0)),
            Err(error) => status = Failure::new(error).report(),
        }
    }
    print(format_args!("Silenced {} in {}.\n", count(silenced, "finding"), count(files, "file")))?;
    Ok(status)
}

//! `anabranch check`

mod arguments;
mod edits;
mod formats;
mod reporter;
mod watch;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anabranch_check::Finding;
use anabranch_project::{Inputs, Lowered, SourceFile, Workspace, read_within_limit};

pub(super) use self::arguments::Arguments;
pub(super) use self::edits::start;
use self::reporter::{Outcome, Reporter};
use super::failure::{Failure, Status, warn};
use super::output::{print, printable};
use super::target::Target;

pub(super) fn run(arguments: &Arguments) -> Result<Status, Failure> {
    if arguments.watch {
        return watch::run(arguments);
    }
    let inputs =
        if arguments.output_file.is_some() { Inputs::recorded() } else { Inputs::default() };
    let workspace = open(arguments, inputs)?;
    let status = match arguments {
        Arguments { show_files: true, .. } => {
            let line = |path: &PathBuf| format!("{}\n", printable(&path.to_string_lossy()));
            print(workspace.files().paths.iter().map(line).collect::<String>())?;
            edits::start(&workspace)
        }
        Arguments { update_baseline: true, .. } => edits::update_baseline(arguments, &workspace)?,
        Arguments { add_ignore: true, .. } => edits::add_ignore(arguments, &workspace)?,
        _ => report(arguments, &workspace)?,
    };
    // The process is about to end, and freeing a large project's summaries would delay that.
    std::mem::forget(workspace);
    Ok(if status == Status::Findings && arguments.exit_zero { Status::Clean } else { status })
}

fn open(arguments: &Arguments, inputs: Inputs) -> Result<Workspace, Failure> {
    let default = [PathBuf::from(if arguments.stdin_filename.is_some() { "-" } else { "." })];
    let paths = if arguments.paths.is_empty() { &default[..] } else { &arguments.paths };
    let (is_stdin, name) = (
        |path: &PathBuf| path.as_os_str() == "-",
        arguments.stdin_filename.as_deref().unwrap_or(Path::new("-")),
    );
    let roots =
        paths.iter().map(|path| if is_stdin(path) { name.to_owned() } else { path.clone() });
    let mut workspace = Workspace::with_inputs(roots.collect(), arguments.options(), inputs)?;
    if paths.iter().any(is_stdin) {
        if arguments.add_ignore || arguments.watch {
            return Err(Failure::new(
                "--add-ignore and --watch need files, and not standard input",
            ));
        }
        let bytes = read_within_limit(std::io::stdin().lock(), 0)
            .map_err(|error| Failure::in_file(name, error))?;
        workspace.set_contents(name, Some(bytes));
    }
    Ok(workspace)
}

fn report(arguments: &Arguments, workspace: &Workspace) -> Result<Status, Failure> {
    let mut reporter = Reporter::start(arguments)?;
    let style = reporter.style();
    edits::failures(workspace).for_each(|failure| reporter.add_failure(failure));
    let work = |path: &Path| Ok(Outcome::new(&workspace.check(path)?, style));
    arguments.batch.threads.for_each(&workspace.files().paths, work, |outcome| {
        match outcome {
            Ok(outcome) => reporter.add_file(outcome),
            Err(failure) => reporter.add_failure(failure),
        }
        if reporter.is_open() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    workspace.unresolved_entries().iter().for_each(|warning| warn(warning));
    reporter.finish(workspace)
}

/// The findings of every level in a file, under its configuration and its comments. It fails if
/// `output` is among what they are made from.
pub(super) fn findings_of(target: &Target, output: &Path) -> Result<Vec<Finding>, Failure> {
    let path = &target.input.path;
    let file = SourceFile::new(path, target.source.clone().unwrap_or_default());
    let workspace =
        Workspace::with_inputs(vec![path.clone()], Default::default(), Inputs::recorded())?;
    let report = workspace.check_lowered(Lowered::new(file, target.module.clone()))?;
    workspace.refuse_as_output(output)?;
    report.warnings.iter().for_each(|warning| warn(warning));
    Ok(report.entries.into_iter().map(|entry| entry.finding).collect())
}

//! `anabranch explore`

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anabranch_check::{Finding, Level};
use anabranch_ir::Function;
use anabranch_ir::passes::Pipeline;
use anabranch_project::{Inputs, Lowered, Options, Workspace, absolute, in_order};
use anabranch_render::{Explorer, FindingsPage};

use super::failure::{Failure, Status, warn};
use super::internal_error::contain;
use super::target::TargetArguments;
use super::{check, one_of, output};

#[derive(clap::Args)]
#[command(mut_arg("target", |it| it.help("A folder, a .py, .pyc or .ir file, or FILE::qualname for one function")))]
pub(super) struct Arguments {
    #[command(flatten)]
    target: TargetArguments,
    /// The HTML file to write
    #[arg(short, long, value_name = "OUT.html")]
    output: PathBuf,
    /// The passes whose stages to show [default: cleanup,ssa,constants,out-of-ssa, and for a folder
    /// none]
    #[arg(long, value_name = "A,B")]
    passes: Option<Pipeline>,
    /// Show the findings of this level, and those that are surer [default: for a folder as `check`
    /// does, and for a file hint]
    #[arg(long, value_name = "LEVEL", value_parser = one_of(Level::ALL, Level::name))]
    level: Option<Level>,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status, Failure> {
    if arguments.target.target.is_dir() {
        return explore_folder(arguments, &arguments.target.target);
    }
    let target = arguments.target.load()?;
    target.refuse_as_output(Some(&arguments.output))?;
    let root = target.roots()?.pop().expect("a name has at least one function");
    let mut findings = check::findings_of(&target, &arguments.output)?;
    findings.retain(|it| Some(it.level) >= arguments.level);
    let mut explorer = Explorer::new(root).findings(&findings);
    if let Some(text) = &target.source {
        explorer = explorer.source(text);
    }
    if let Some(passes) = &arguments.passes {
        explorer = explorer.passes(passes);
    }
    output::write_file(&arguments.output, explorer.to_html().as_bytes())?;
    Ok(Status::Clean)
}

/// A file that cannot be read is reported, and the page has the others.
fn explore_folder(arguments: &Arguments, folder: &Path) -> Result<Status, Failure> {
    let mut options = Options::default();
    (options.level, options.python_version) = (arguments.level, arguments.target.python_version);
    let workspace = Workspace::with_inputs(vec![folder.to_owned()], options, Inputs::recorded())?;
    let paths = &workspace.files().paths;
    let mut status = check::start(&workspace);
    if paths.is_empty() && status != Status::Clean {
        return Ok(status);
    }

    let lower = |path: &Path| {
        let mut lowered = workspace.lower(path)?;
        lowered.module.walk_mut(Function::compact);
        Ok::<_, Failure>(lowered)
    };
    let check = |path: &PathBuf| contain(Some(path), || Ok(workspace.check_lowered(lower(path)?)?));
    let mut files: Vec<(Lowered, Vec<Finding>)> = Vec::new();
    in_order(paths, None, check, |report| {
        match report {
            Ok(report) => {
                report.warnings.iter().for_each(|warning| warn(warning));
                let findings: Vec<_> = report.shown().map(|it| it.finding.clone()).collect();
                files.extend((!findings.is_empty()).then_some((report.lowered, findings)));
            }
            Err(failure) => status = failure.report(),
        }
        ControlFlow::Continue(())
    });
    let notes =
        files.iter().flat_map(|it| &it.1).flat_map(|it| it.witness.iter().chain(&it.related));
    let mut visited: BTreeSet<_> = notes.filter_map(|it| it.path.clone()).collect();
    let known: BTreeSet<_> = files.iter().map(|it| absolute(&it.0.file.path)).collect();
    visited.retain(|it| !known.contains(&absolute(it)));
    for path in visited {
        files.push((lower(&path)?, Vec::new()));
    }

    workspace.refuse_as_output(&arguments.output)?;

    let whole = absolute(folder);
    let title = whole.file_name().unwrap_or(whole.as_os_str()).to_string_lossy();
    let mut page = FindingsPage::new(&title).folder(folder);
    for (Lowered { file, module, .. }, findings) in &files {
        page = page.file(&file.path, module, Some(file.text.as_str()), findings);
    }
    if let Some(passes) = &arguments.passes {
        page = page.passes(passes);
    }
    output::write_file(&arguments.output, page.to_html().as_bytes())?;
    Ok(status)
}

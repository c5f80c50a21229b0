//! `anabranch explore`

use std::path::PathBuf;

use anabranch_ir::passes::Pipeline;
use anabranch_render::Explorer;

use super::failure::{Failure, Status};
use super::target::TargetArguments;
use super::{check, output};

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    target: TargetArguments,
    /// The HTML file to write
    #[arg(short, long, value_name = "OUT.html")]
    output: PathBuf,
    /// The passes whose stages to show [default: cleanup,ssa,constants,out-of-ssa]
    #[arg(long, value_name = "A,B")]
    passes: Option<Pipeline>,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status, Failure> {
    let target = arguments.target.load()?;
    target.refuse_as_output(Some(&arguments.output))?;
    let root = target.roots()?.pop().expect("a name has at least one function");
    let findings = check::findings_of(&target)?;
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

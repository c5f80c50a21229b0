//! `anabranch ir`

use anabranch_ir::Printer;
use anabranch_ir::passes::Pipeline;

use super::failure::{Failure, Status};
use super::output::Stdout;
use super::target::TargetArguments;

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    target: TargetArguments,
    /// Run these passes first, such as cleanup,ssa
    #[arg(long, value_name = "A,B")]
    passes: Option<Pipeline>,
    /// Leave out spans, bytecode offsets and roles
    #[arg(long)]
    no_origins: bool,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status, Failure> {
    let mut target = arguments.target.load()?;
    target.transform(arguments.passes.as_ref())?;
    let mut stdout = Stdout::new();
    for function in target.roots()? {
        stdout.write(Printer::new(function).origins(!arguments.no_origins));
    }
    stdout.finish()?;
    Ok(Status::Clean)
}

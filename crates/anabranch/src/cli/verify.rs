//! `anabranch verify`

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anabranch_ir::passes::{Pass, Pipeline};
use anabranch_ir::{Function, verify};

use anabranch_project::{Kind, find_files};

use super::batch::BatchArguments;
use super::failure::{Failure, Status};
use super::output::{Stdout, printable};
use crate::input::Input;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Files, and folders to search
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Run these passes too, and verify after each
    #[arg(long, value_name = "A,B")]
    passes: Option<Pipeline>,
    #[command(flatten)]
    batch: BatchArguments,
}

#[derive(Default)]
struct Outcome {
    verified: usize,
    /// One report for each function that failed.
    faults: Vec<String>,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status, Failure> {
    let files = find_files(
        &arguments.paths,
        if arguments.batch.bytecode { &[Kind::Bytecode] } else { &[Kind::Module] },
        |_, _| false,
    );
    let mut stdout = Stdout::new();
    let mut status =
        files.failures.iter().map(|it| Failure::new(it).report()).max().unwrap_or(Status::Clean);
    let (mut verified, mut failed) = (0, files.failures.len());
    let work = |path: &Path| verify_file(path, arguments);
    arguments.batch.threads.for_each(&files.paths, work, |outcome| {
        match outcome {
            Ok(outcome) => {
                verified += outcome.verified;
                for fault in outcome.faults {
                    stdout.write(fault);
                    (failed, status) = (failed + 1, status.max(Status::Findings));
                }
            }
            Err(failure) => (failed, status) = (failed + 1, failure.report()),
        }
        if stdout.is_open() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    stdout.write(format_args!("{verified} functions verified, {failed} failed\n"));
    stdout.finish()?;
    Ok(status)
}

fn verify_file(path: &Path, arguments: &Arguments) -> Result<Outcome, Failure> {
    let (mut module, _) = Input::read(path)?.lift(arguments.batch.python_version)?;
    let passes = arguments.passes.as_ref().map_or(&[][..], Pipeline::passes);
    let mut outcome = Outcome::default();
    module.walk_mut(|function| match verify_through(function, passes) {
        Ok(()) => outcome.verified += 1,
        Err(fault) => {
            outcome.faults.push(format!("{}: {fault}\n", printable(&path.to_string_lossy())));
        }
    });
    Ok(outcome)
}

fn verify_through(function: &mut Function, passes: &[Pass]) -> Result<(), String> {
    verify(function).map_err(|error| format!("{error:#}"))?;
    for pass in passes {
        pass.run(function).map_err(|error| error.to_string())?;
        verify(function).map_err(|error| format!("after `{pass}`: {error:#}"))?;
    }
    Ok(())
}

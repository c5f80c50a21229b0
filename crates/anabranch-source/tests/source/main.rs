//! Tests of the source front end, through its public interface.

mod bad_input;
mod constants;
mod library;
mod limits;
mod lowering;
mod outline;
mod python;
mod recovery;

use anabranch_ir::{Function, PythonVersion, verify};
use anabranch_source::{Error, Options, lower};

/// Lowers a module as Python 3.`minor`, and verifies each of its functions.
fn try_lower(minor: u8, text: &str) -> Result<Function, Error> {
    let mut options = Options::default();
    options.python_version = PythonVersion::new(minor);
    let module = lower(text, &options)?;
    module.walk().for_each(|function| verify(function).unwrap_or_else(|error| panic!("{error}")));
    Ok(module)
}

fn lowered(minor: u8, text: &str) -> Function {
    try_lower(minor, text).unwrap_or_else(|error| panic!("{error}"))
}

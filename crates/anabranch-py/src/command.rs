//! The command line, for the package's `anabranch` script.

use std::ffi::OsString;

use pyo3::prelude::*;

use crate::call::detached;

/// Runs the command line, whose first word is the program's name, and gives the exit status.
#[pyfunction]
pub(crate) fn _run_command(py: Python<'_>, arguments: Vec<OsString>) -> PyResult<u8> {
    detached(py, || anabranch::cli::run(anabranch::cli::expand_wildcards(arguments)))
}

//! Lifts the bytecode of CPython 3.8 to 3.15 to Anabranch's IR. It needs no interpreter and never
//! runs what it reads.
//!
//! ```
//! let module = anabranch_bytecode::lift_pyc(include_bytes!("../tests/fixtures/sample-3.9.pyc"))?;
//! assert!(module.walk().any(|function| function.info.qualname == "Manager.__exit__"));
//! # Ok::<(), anabranch_bytecode::Error>(())
//! ```
//!
//! A code object goes through three stages. It is *decoded* with generated tables, *normalised* to
//! a small stack language, and *lifted* by an abstract interpreter that knows no versions.

mod budget;
mod code;
mod constants;
mod decode;
mod error;
mod function;
mod handlers;
mod lift;
mod locations;
mod marshal;
mod normalise;
pub mod offsets;
mod opcode;
#[cfg(test)]
mod oracles;
mod pyc;
mod steps;
mod tables;
mod undo;

use anabranch_ir::{Function, PythonVersion};

use crate::code::Stream;
pub use crate::error::Error;

/// Lifts the contents of a `.pyc` file: the module's body, with everything nested in it.
pub fn lift_pyc(bytes: &[u8]) -> Result<Function, Error> {
    function::lift_stream(&Stream::from_pyc(bytes)?)
}

/// Lifts a code object, as `marshal.dumps` wrote it in the given version of Python.
pub fn lift_marshalled(bytes: &[u8], version: PythonVersion) -> Result<Function, Error> {
    function::lift_stream(&Stream::from_marshalled(bytes, version)?)
}

/// Runs one level of a recursion whose depth the input decides.
fn with_stack<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(128 << 10, 1 << 20, level)
}

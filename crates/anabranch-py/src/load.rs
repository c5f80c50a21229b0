//! The ways to get a `Function` from text or from a file.

use anabranch::ir;
use pyo3::prelude::*;

use crate::call::interruptible;
use crate::errors::{InputError, VerifyError};
use crate::function::Function;

/// Reads the text form that `str(function)` writes, and verifies every function in it.
#[pyfunction]
pub(crate) fn parse_ir(py: Python<'_>, text: String) -> PyResult<Function> {
    interruptible(py, text.len(), move || {
        let function = ir::parse(&text).map_err(|error| InputError::new_err(error.to_string()))?;
        function
            .walk()
            .try_for_each(ir::verify)
            .map_err(|e| VerifyError::new_err(e.to_string()))?;
        Ok(Function::new(function))
    })?
}

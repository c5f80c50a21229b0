//! `Function.transform`.

use std::sync::Arc;

use anabranch::ir::passes::{PassError, Pipeline};
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::call::interruptible;
use crate::errors::{ArgumentError, UnknownNameError};
use crate::function::Function;

#[pymethods]
impl Function {
    /// A new function: this one and those nested in it, after the passes.
    ///
    /// Name them in one string, as in `"cleanup,ssa"`, or in any iterable.
    fn transform(&self, passes: Bound<'_, PyAny>) -> PyResult<Self> {
        let py = passes.py();
        let text = match passes.cast::<PyString>() {
            Ok(text) => text.clone(),
            Err(_) => PyString::new(py, ",").call_method1("join", (passes,))?.cast_into()?,
        };
        let pipeline: Pipeline = text.to_string_lossy().parse().map_err(to_python)?;
        let ir = Arc::clone(self.ir());
        let transformed = interruptible(py, self.size(), move || {
            let mut function = Arc::unwrap_or_clone(ir);
            pipeline.run(&mut function).map(|()| function)
        })?;
        Ok(self.derive(py, transformed.map_err(to_python)?))
    }
}

fn to_python(error: PassError) -> PyErr {
    match error {
        PassError::Unknown(_) => UnknownNameError::new_err(error.to_string()),
        _ => ArgumentError::new_err(error.to_string()),
    }
}

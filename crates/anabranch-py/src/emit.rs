//! `Function.to_function`, and what `python/anabranch/_emit` needs of native code.

use std::sync::Arc;

use anabranch::ir::{PythonVersion, Span};
use pyo3::exceptions::PyBaseException;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::call::interruptible;
use crate::constant::to_python;
use crate::errors::EmitError;
use crate::function::Function;

#[pymethods]
impl Function {
    /// A Python function that is compiled from this IR, never from the original code object.
    ///
    /// `closure` gives the free variables, in order or by name, each as a cell to share or as a
    /// value. After `lift`, both arguments default to those of the lifted function.
    #[pyo3(signature = (globals = None, closure = None))]
    fn to_function<'py>(
        this: &Bound<'py, Self>,
        globals: Option<Bound<'py, PyDict>>,
        closure: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        this.py().import("anabranch._emit")?.call_method1("to_function", (this, globals, closure))
    }

    /// The fields of `anabranch._emit.loader.Emitted`, for the running interpreter.
    fn _emit<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let host = PythonVersion::new(py.version_info().minor).unwrap_or_default();
        let function = Arc::clone(self.ir());
        let code = interruptible(py, function.inst_count(), move || {
            anabranch::emit::emit(&function, host)
        })?
        .map_err(|error| EmitError::new_err(error.to_string()))?;

        let expressions = code.expressions.iter().map(|it| (parts(it.emitted), parts(it.original)));
        let constants = code.constants.iter().map(|constant| to_python(py, constant));
        let fields = PyDict::new(py);
        fields.set_item("source", code.source)?;
        fields.set_item("lines", code.lines.into_iter().map(parts).collect::<Vec<_>>())?;
        fields.set_item("expressions", expressions.collect::<Vec<_>>())?;
        fields.set_item("renames", code.renames)?;
        fields.set_item("constants", constants.collect::<PyResult<Vec<_>>>()?)?;
        fields.set_item("free_variables", code.free_variables)?;
        fields.set_item("has_namespace", code.has_namespace)?;
        fields.set_item("future_annotations", self.ir().info.future_annotations)?;
        Ok(fields)
    }
}

fn parts(span: Span) -> (u32, u32, u32, u32) {
    (span.line, span.column, span.end_line, span.end_column)
}

/// Makes this the exception that `sys.exc_info()` reports, and gives it back.
///
/// Python code can only do that for the length of an `except` clause, by raising the exception
/// again, which adds to its traceback.
#[pyfunction(name = "_set_handled")]
#[allow(unsafe_code, reason = "PyO3 has no safe form of PyErr_SetExcInfo")]
pub(crate) fn set_handled<'py>(
    exception: Option<Bound<'py, PyBaseException>>,
) -> Option<Bound<'py, PyBaseException>> {
    let null = std::ptr::null_mut();
    // SAFETY: a function that Python calls is attached to the interpreter. `PyErr_SetExcInfo`
    // steals three references, each of which is new or null, and the value is an exception.
    unsafe {
        match &exception {
            Some(value) => ffi::PyErr_SetExcInfo(
                value.get_type().into_ptr(),
                value.clone().into_ptr(),
                ffi::PyException_GetTraceback(value.as_ptr()),
            ),
            None => ffi::PyErr_SetExcInfo(null, null, null),
        }
    }
    exception
}

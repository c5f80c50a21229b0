//! `Function.to_source`, `to_ast` and `to_function`, and what the runtime needs of native code.

use std::sync::Arc;

use anabranch::emit::{self, Code, Options, Shape};
use anabranch::ir::{self, PythonVersion};
use pyo3::exceptions::PyBaseException;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

use crate::ast::Nodes;
use crate::call::{guarded, interruptible};
use crate::constant::from_python;
use crate::errors::EmitError;
use crate::function::Function;
use crate::link::linked;
use crate::load::read_version;

/// The fields of `anabranch._emit.loader.Emitted`.
type Emitted<'py> =
    (Bound<'py, PyList>, &'static str, Vec<String>, Vec<(String, String)>, bool, bool);

#[pymethods]
impl Function {
    /// Python that does what this IR does: a module's statements, or else one definition.
    ///
    /// It is for the function's own version, unless another is given.
    #[pyo3(signature = (*, python_version = None))]
    fn to_source(
        this: &Bound<'_, Self>,
        python_version: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<String> {
        let ir = Arc::clone(this.get().ir());
        let options =
            for_text(this, python_version.map_or(Ok(ir.info.python_version), read_version)?)?;
        interruptible(this.py(), this.get().size(), move || {
            Ok(exact(emit::emit(&ir, &options))?.to_string())
        })?
    }

    /// What `to_source` writes for the running version, with each node at its original position.
    fn to_ast<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        let (py, ir) = (this.py(), Arc::clone(this.get().ir()));
        let (options, first_line) = (for_text(this, host(py))?, ir.info.first_line);
        let code = interruptible(py, this.get().size(), move || exact(emit::emit(&ir, &options)))??;
        let statements = guarded(|| Nodes::new(py, first_line, true).statements(&code.statements))?;
        py.import("ast")?.call_method1("Module", (statements, PyList::empty(py)))
    }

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
        let this = &linked(this)?;
        let (py, ir) = (this.py(), Arc::clone(this.get().ir()));
        let options = for_compiler(py);
        let code = interruptible(py, this.get().size(), move || emit::emit(&ir, &options))?;
        into_function(this, code, globals, closure)
    }
}

pub(crate) fn host(py: Python<'_>) -> PythonVersion {
    PythonVersion::new(py.version_info().minor).unwrap_or_default()
}

pub(crate) fn for_compiler(py: Python<'_>) -> Options {
    let mut options = Options::new(host(py));
    options.is_for_text = false;
    options
}

/// The IR has no defaults, but a live function does.
pub(crate) fn for_text(
    function: &Bound<'_, Function>,
    version: PythonVersion,
) -> PyResult<Options> {
    let mut options = Options::new(version);
    let defaults = function
        .py()
        .import("anabranch._live")?
        .call_method1("defaults_of", (function,))?
        .call_method0("items")?;
    let defaults: Vec<(String, Bound<'_, PyAny>)> =
        defaults.try_iter()?.map(|it| it?.extract()).collect::<PyResult<_>>()?;
    options.defaults = defaults
        .into_iter()
        .filter_map(|(name, value)| Some((name, from_python(&value).ok()?)))
        .collect();
    Ok(options)
}

/// The code, if it does exactly what the function does.
pub(crate) fn exact(code: Result<Code, emit::Error>) -> PyResult<Code> {
    let code = code.map_err(|error| EmitError::new_err(error.to_string()))?;
    match code.problems.iter().find(|it| !it.is_right) {
        Some(problem) => Err(EmitError::new_err(problem.to_string())),
        None => Ok(code),
    }
}

pub(crate) fn into_function<'py>(
    function: &Bound<'py, Function>,
    code: Result<Code, emit::Error>,
    globals: Option<Bound<'py, PyDict>>,
    closure: Option<Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    let py = function.py();
    let emitted = guarded(|| emitted(py, function.get().ir(), exact(code)?))?;
    py.import("anabranch._emit")?.call_method1("to_function", (function, emitted, globals, closure))
}

fn emitted<'py>(py: Python<'py>, function: &ir::Function, code: Code) -> PyResult<Emitted<'py>> {
    let mut nodes = Nodes::new(py, function.info.first_line, false);
    let statements = nodes.statements(&code.statements)?;
    let shape = match code.shape {
        Shape::Module => "module",
        Shape::Expression => "expression",
        Shape::Definition => "definition",
        Shape::Returning => "returning",
    };
    let free_names = code.free_names.iter().map(|it| it.to_string()).collect();
    let renames = code.renames.into_iter().map(|it| (it.0.to_string(), it.1)).collect();
    Ok((statements, shape, free_names, renames, function.info.future_annotations, nodes.may_warn))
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

//! The ways to get a `Function` from text or from a file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anabranch::ir::PythonVersion;
use anabranch::source::limits::FILE_BYTES;
use anabranch::{Error, Options};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};

use crate::call::interruptible;
use crate::errors::{ArgumentError, InputError, VerifyError};
use crate::function::Function;

/// Reads a `.py` or `.pyc` file, and gives the module's body with every function nested in it.
#[pyfunction]
#[pyo3(signature = (path, *, python_version = None))]
pub(crate) fn load(
    py: Python<'_>,
    path: PathBuf,
    python_version: Option<&Bound<'_, PyAny>>,
) -> PyResult<Function> {
    let options = options(python_version, None)?;
    // A pipe has no size, and may keep us waiting.
    let size = path.metadata().map_or(0, |it| if it.is_file() { it.len() } else { u64::MAX });
    let size = usize::try_from(size).unwrap_or(usize::MAX);
    if size <= FILE_BYTES
        && let Ok(Some(text)) = legacy_text(py, &path)
    {
        return parse(&text, Some(path), python_version);
    }
    let loaded = interruptible(py, size, move || anabranch::load_with_source(path, &options))?;
    let (module, source) = loaded.map_err(|error| exception(py, error))?;
    Ok(Function::new(module).with_source(source.map(Arc::from)))
}

/// The text of a file that is not in UTF-8, for which the host's own codecs are the truth. If they
/// fail, the front end says why.
fn legacy_text<'py>(py: Python<'py>, path: &Path) -> PyResult<Option<Bound<'py, PyString>>> {
    let file = py.import("tokenize")?.call_method1("open", (path,))?;
    let is_utf8 = file.getattr("encoding")?.extract::<&str>()?.starts_with("utf-8");
    let text = (!is_utf8).then(|| file.call_method0("read"));
    file.call_method0("close")?;
    text.map(|text| Ok(text?.cast_into()?)).transpose()
}

/// Reads Python source, and gives the module's body with every function nested in it.
#[pyfunction]
#[pyo3(signature = (text, *, filename = None, python_version = None))]
pub(crate) fn parse(
    text: &Bound<'_, PyString>,
    filename: Option<PathBuf>,
    python_version: Option<&Bound<'_, PyAny>>,
) -> PyResult<Function> {
    let (py, options) = (text.py(), options(python_version, filename)?);
    let text = read_text(text)?;
    let source = Arc::from(anabranch::source::normalize(&text));
    let module = interruptible(py, text.len(), move || anabranch::parse_with(&text, &options))?;
    Ok(Function::new(module.map_err(|error| exception(py, error))?).with_source(Some(source)))
}

/// Reads the text form that `str(function)` writes, and verifies every function in it.
#[pyfunction]
pub(crate) fn parse_ir(text: &Bound<'_, PyString>) -> PyResult<Function> {
    let (py, text) = (text.py(), read_text(text)?);
    let function = interruptible(py, text.len(), move || anabranch::parse_ir(&text))?;
    Ok(Function::new(function.map_err(|error| exception(py, error))?))
}

fn read_text(text: &Bound<'_, PyString>) -> PyResult<Arc<str>> {
    text.to_str()
        .map(Arc::from)
        .map_err(|error| InputError::new_err(error.value(text.py()).to_string()))
}

fn options(version: Option<&Bound<'_, PyAny>>, filename: Option<PathBuf>) -> PyResult<Options> {
    let mut options = Options::default();
    options.python_version = version.map(read_version).transpose()?;
    options.filename = filename;
    Ok(options)
}

/// `"3.12"`, `(3, 12)` or `sys.version_info`. A float would turn 3.10 into 3.1.
pub(crate) fn read_version(version: &Bound<'_, PyAny>) -> PyResult<PythonVersion> {
    let text = match version.cast::<PyTuple>() {
        Ok(parts) if parts.len() >= 2 => format!("{}.{}", parts.get_item(0)?, parts.get_item(1)?),
        _ if version.is_instance_of::<PyString>() => version.to_string(),
        _ => {
            let message = format!("a version is written '3.12' or (3, 12), not {version:?}");
            return Err(PyTypeError::new_err(message));
        }
    };
    text.parse().map_err(|error| ArgumentError::new_err(format!("{error}")))
}

fn exception(py: Python<'_>, error: Error) -> PyErr {
    let message = error.to_string();
    let at = |line: usize, column: usize| InputError::new_err((message.clone(), line, column));
    match error {
        Error::InvalidIr(_) => VerifyError::new_err(message),
        Error::Source { cause, .. } => at(cause.line as usize, cause.column as usize),
        Error::IrText(cause) => at(cause.line, cause.column),
        Error::Read { cause, .. } => {
            let exception = InputError::new_err(message);
            exception.set_cause(py, Some(cause.into()));
            exception
        }
        _ => InputError::new_err(message),
    }
}

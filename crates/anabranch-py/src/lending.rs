//! States of a data-flow analysis, as they are handed to a user's functions.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PySet};

/// The solver shares states, so the containers that people change by habit are copied.
pub(crate) fn lend<'py>(state: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let is_container = state.is_instance_of::<PySet>()
        || state.is_instance_of::<PyDict>()
        || state.is_instance_of::<PyList>();
    if is_container { state.call_method0(intern!(state.py(), "copy")) } else { Ok(state.clone()) }
}

//! `call_graph`.

use std::path::PathBuf;
use std::sync::Arc;

use anabranch::project::{Options, Workspace};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::call::interruptible;
use crate::errors::{InputError, UnknownNameError};
use crate::graph::Graph;
use crate::span::Span;

/// The entry where none is chosen. It leads to the body of each module.
const START: &str = "<start>";

/// Who calls whom in some files and folders, which are found and read as `check_paths` does.
///
/// A node is a name such as `shop.Cart.total`, and an edge has the spans of its calls. With
/// `external`, callees outside the files are nodes too.
#[pyfunction]
#[pyo3(signature = (paths, *, entry = None, external = false))]
pub(crate) fn call_graph<'py>(
    paths: &Bound<'py, PyAny>,
    entry: Option<&str>,
    external: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let several = |_| paths.try_iter()?.map(|path| path?.extract()).collect::<PyResult<_>>();
    let (py, roots) =
        (paths.py(), paths.extract::<PathBuf>().map(|path| vec![path]).or_else(several)?);
    // After Ctrl-C this call ends, and the workers see that nobody waits for them.
    let caller = Arc::new(());
    let waiting = Arc::downgrade(&caller);
    let work = move || {
        Workspace::new(roots, Options::default())?.call_graph(|| waiting.strong_count() > 0)
    };
    let found = interruptible(py, usize::MAX, work)?
        .map_err(|error| InputError::new_err(error.to_string()))?;
    if found.functions.is_empty() {
        return Err(InputError::new_err("no Python file was found"));
    }
    if let Some(entry) = entry.filter(|&it| !found.functions.contains(it)) {
        return Err(UnknownNameError::new_err(format!("no function is named `{entry}`")));
    }

    let bodies = found.functions.iter().filter(|it| entry.is_none() && it.ends_with(".<module>"));
    let mut edges: Vec<_> = bodies.map(|body| (START, &**body, PyTuple::empty(py))).collect();
    for ((caller, callee), spans) in
        found.calls.iter().filter(|it| external || found.functions.contains(&it.0.1))
    {
        edges.push((caller, callee, PyTuple::new(py, spans.iter().map(|&it| Span(it)))?));
    }
    let keywords = PyDict::new(py);
    keywords.set_item("nodes", Vec::from_iter(&found.functions))?;
    py.get_type::<Graph>().call((edges, entry.unwrap_or(START)), Some(&keywords))
}

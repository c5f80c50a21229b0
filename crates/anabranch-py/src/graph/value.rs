//! A `Graph` as a Python value: it prints, compares, hashes, pickles and copies.

use std::hash::BuildHasher;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyType};
use rustc_hash::FxBuildHasher;

use super::Graph;
use crate::errors::InputError;

const PICKLE_VERSION: u32 = 1;

#[pymethods]
impl Graph {
    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let (nodes, edges) = (self.shape.node_count(), self.data.len());
        Ok(format!("<Graph entry={} nodes={nodes} edges={edges}>", self.entry().bind(py).repr()?))
    }

    /// The order in which nodes and edges were given does not count.
    fn __eq__(&self, py: Python<'_>, other: &Self) -> PyResult<bool> {
        if std::ptr::eq(self, other) {
            return Ok(true);
        }
        let size = |graph: &Self| (graph.shape.node_count(), graph.data.len());
        if size(self) != size(other) {
            return Ok(false);
        }
        let renamed = self.nodes.objects().iter().map(|node| other.nodes.find(node.bind(py)));
        let Some(renamed) = renamed.collect::<PyResult<Option<Vec<u32>>>>()? else {
            return Ok(false);
        };
        let rename = |node: u32| renamed[node as usize];
        let same_exit = |node| self.shape.is_exit(node) == other.shape.is_exit(rename(node));
        if rename(self.shape.entry()) != other.shape.entry() || !self.shape.nodes().all(same_exit) {
            return Ok(false);
        }

        let (mine, mut theirs) = (self.sorted_edges(rename), other.sorted_edges(|node| node));
        'edges: for (at, &(ends, data)) in mine.iter().enumerate() {
            // Data need not be hashable or ordered, so parallel edges are paired by trial.
            for candidate in at..theirs.len() {
                let (their_ends, their_data) = theirs[candidate];
                if their_ends != ends {
                    break;
                }
                if data.is(their_data) || data.bind(py).eq(their_data)? {
                    theirs.swap(at, candidate);
                    continue 'edges;
                }
            }
            return Ok(false);
        }
        Ok(true)
    }

    /// Leaves out the data, which need not be hashable.
    fn __hash__(&self, py: Python<'_>) -> PyResult<u64> {
        let hashes = self.nodes.objects().iter().map(|node| node.bind(py).hash());
        let hashes = hashes.collect::<PyResult<Vec<isize>>>()?;
        let mix =
            |&(a, b): &(u32, u32)| FxBuildHasher.hash_one((hashes[a as usize], hashes[b as usize]));
        let edges = self.shape.edges().iter().map(mix).fold(0, u64::wrapping_add);
        Ok(FxBuildHasher.hash_one((edges, hashes.len(), hashes[self.shape.entry() as usize])))
    }

    fn __copy__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __reduce__(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        let arguments = PyDict::new(py);
        arguments.set_item("nodes", self.nodes(py)?)?;
        arguments.set_item("edges", self.edges(py)?)?;
        arguments.set_item("entry", self.entry())?;
        let exits = self.shape.nodes().filter(|&node| self.shape.is_exit(node));
        arguments.set_item("exits", self.nodes.list(py, exits)?)?;
        (py.get_type::<Self>().getattr("_unpickle")?, (PICKLE_VERSION, arguments)).into_py_any(py)
    }

    #[classmethod]
    fn _unpickle<'py>(
        class: &Bound<'py, PyType>,
        version: u32,
        state: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        if version != PICKLE_VERSION {
            return Err(InputError::new_err(format!(
                "the graph was pickled in format {version}; this Anabranch reads {PICKLE_VERSION}"
            )));
        }
        class.call((), Some(state.cast()?))
    }
}

impl Graph {
    fn sorted_edges(&self, rename: impl Fn(u32) -> u32) -> Vec<((u32, u32), &Py<PyAny>)> {
        let ends = self.shape.edges().iter().map(|ends| (rename(ends.0), rename(ends.1)));
        let mut edges: Vec<_> = ends.zip(&self.data).collect();
        edges.sort_by_key(|&(ends, _)| ends);
        edges
    }
}

//! `Graph`: the graph crate over any hashable nodes. The other files here add its methods.

mod build;
mod data_flow;
mod dominance;
mod facts;
mod loops;
mod numbering;
mod picture;
mod structure;
mod value;

use std::sync::{Mutex, OnceLock};

use anabranch::graph as engine;
use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit};

use self::numbering::Numbering;
use crate::call::{detached, guarded};
use crate::errors::ArgumentError;

/// Below this many nodes and edges, a query takes less time than handing over the GIL can.
const SHORT_WORK: usize = 2_000;

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Graph>()?;
    module.add_class::<loops::Loop>()?;
    module.add_class::<facts::NodeFacts>()
}

/// An immutable directed graph with an entry, over any hashable nodes.
///
/// Each of `edges` is `(source, target)` or `(source, target, data)`. `nodes` adds nodes that may
/// have no edges. Control can leave after each node without successors, and after each of `exits`.
#[pyclass(frozen, generic, weakref, module = "anabranch")]
pub(crate) struct Graph {
    shape: engine::Graph,
    nodes: Numbering,
    /// By edge.
    data: Vec<Py<PyAny>>,
    dominators: OnceLock<engine::DominatorTree>,
    frontiers: OnceLock<Mutex<engine::DominanceFrontiers>>,
    post_dominators: OnceLock<engine::PostDominatorTree>,
    forest: OnceLock<engine::LoopForest>,
}

impl Graph {
    fn from_parts(shape: engine::Graph, nodes: Numbering, data: Vec<Py<PyAny>>) -> Self {
        Self {
            shape,
            nodes,
            data,
            dominators: OnceLock::new(),
            frontiers: OnceLock::new(),
            post_dominators: OnceLock::new(),
            forest: OnceLock::new(),
        }
    }

    /// Runs work that grows with the graph.
    fn run<T: Send>(&self, py: Python<'_>, work: impl FnOnce() -> T + Send) -> PyResult<T> {
        run_sized(py, self.shape.node_count() + self.shape.edges().len(), work)
    }

    fn cached<'a, T: Send + Sync>(
        &self,
        py: Python<'_>,
        cell: &'a OnceLock<T>,
        compute: impl FnOnce(&engine::Graph) -> T + Send,
    ) -> PyResult<&'a T> {
        match cell.get() {
            Some(value) => Ok(value),
            None => self.run(py, || cell.get_or_init(|| compute(&self.shape))),
        }
    }
}

fn run_sized<T: Send>(py: Python<'_>, size: usize, work: impl FnOnce() -> T + Send) -> PyResult<T> {
    if size < SHORT_WORK { guarded(|| Ok(work())) } else { detached(py, work) }
}

fn graph_error(error: engine::GraphError) -> PyErr {
    ArgumentError::new_err(error.to_string())
}

#[pymethods]
impl Graph {
    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.nodes.traverse(&visit)?;
        self.data.iter().try_for_each(|data| visit.call(data))
    }
}

//! The ways to make a `Graph`: from edges, from a function, from NetworkX.

use std::sync::OnceLock;

use anabranch::{graph as engine, ir};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyInt, PyString, PyTuple, PyType};

use super::numbering::Numbering;
use super::{Graph, graph_error, run_sized};
use crate::call::Optional;
use crate::errors::ArgumentError;
use crate::function::Function;
use crate::handles::Edge;

#[pymethods]
impl Graph {
    #[new]
    #[pyo3(signature = (edges, entry = Optional::Absent, *, nodes = None, exits = None))]
    fn new(
        edges: &Bound<'_, PyAny>,
        entry: Optional<'_>,
        nodes: Option<&Bound<'_, PyAny>>,
        exits: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let py = edges.py();
        let mut numbering = Numbering::new(py);
        if let Some(nodes) = nodes {
            numbering.add_all(nodes)?;
        }
        let (mut ends, mut data) = (Vec::new(), Vec::new());
        for edge in edges.try_iter()? {
            py.check_signals()?;
            let edge = edge_parts(edge?)?;
            let source = numbering.add(&*edge.get_borrowed_item(0)?)?;
            ends.push((source, numbering.add(&*edge.get_borrowed_item(1)?)?));
            data.push(if edge.len() == 3 { edge.get_item(2)?.unbind() } else { py.None() });
        }
        let entry = match entry {
            Optional::Given(entry) => numbering.add(&entry)?,
            Optional::Absent => numbering.find(&PyInt::new(py, 0))?.ok_or_else(|| {
                ArgumentError::new_err("the graph has no node 0, so it needs `entry=`")
            })?,
        };
        let exits = exits.map(|exits| numbering.require_all(exits)).transpose()?;
        let count = numbering.objects().len();
        let shape = run_sized(py, count + ends.len(), || {
            engine::Graph::new(count, entry, ends)?.with_exits(exits.unwrap_or_default())
        })?;
        let shape = shape.map_err(graph_error)?;
        Ok(Self::from_parts(shape, numbering, data))
    }

    /// The same graph, which control can also leave after each of `exits`.
    fn with_exits(&self, exits: &Bound<'_, PyAny>) -> PyResult<Self> {
        let py = exits.py();
        let shape = self.shape.clone().with_exits(self.nodes.require_all(exits)?);
        let shape = shape.map_err(graph_error)?;
        let data = self.data.iter().map(|data| data.clone_ref(py)).collect();
        Ok(Self::from_parts(shape, self.nodes.clone_ref(py)?, data))
    }

    /// The graph of a NetworkX `DiGraph` or `MultiDiGraph`. An edge's attributes are its data.
    #[classmethod]
    #[pyo3(signature = (graph, entry = Optional::Absent))]
    fn from_networkx<'py>(
        class: &Bound<'py, PyType>,
        graph: &Bound<'py, PyAny>,
        entry: Optional<'py>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let convert = class.py().import("anabranch._networkx")?.getattr("from_networkx")?;
        match entry {
            Optional::Given(entry) => convert.call1((graph, entry)),
            Optional::Absent => convert.call1((graph,)),
        }
    }

    /// A NetworkX `DiGraph`, or a `MultiDiGraph` if there are parallel edges.
    fn to_networkx<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        let Self { shape, nodes, .. } = this.get();
        let is_given = |&node: &u32| shape.is_exit(node) && !shape.successors(node).is_empty();
        let exits = nodes.set(this.py(), shape.nodes().filter(is_given))?;
        this.py().import("anabranch._networkx")?.call_method1("to_networkx", (this, exits))
    }
}

fn edge_parts(edge: Bound<'_, PyAny>) -> PyResult<Bound<'_, PyTuple>> {
    let parts = match edge.cast::<PyTuple>() {
        Ok(parts) => Some(parts.clone()),
        Err(_) if edge.is_instance_of::<PyString>() || edge.is_instance_of::<PyBytes>() => None,
        Err(_) => match edge.try_iter() {
            Ok(parts) => {
                Some(PyTuple::new(edge.py(), parts.take(4).collect::<PyResult<Vec<_>>>()?)?)
            }
            Err(_) => None,
        },
    };
    match parts {
        Some(parts) if matches!(parts.len(), 2 | 3) => Ok(parts),
        _ => Err(ArgumentError::new_err(format!(
            "an edge is (source, target) or (source, target, data), not {}",
            edge.repr()?
        ))),
    }
}

#[pymethods]
impl Function {
    /// The control-flow graph. Its nodes are the blocks, and each edge's data is its `Edge`.
    #[getter]
    fn graph(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        self.graph_of(py, &self.graph, |_| true)
    }

    /// The control-flow graph without `unwind` edges, in which handlers are dead nodes.
    #[getter]
    fn graph_without_exceptions(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        self.graph_of(py, &self.graph_without_exceptions, |kind| kind != ir::EdgeKind::Unwind)
    }
}

impl Function {
    fn graph_of(
        &self,
        py: Python<'_>,
        cache: &OnceLock<Py<PyAny>>,
        keep: fn(ir::EdgeKind) -> bool,
    ) -> PyResult<Py<PyAny>> {
        if let Some(graph) = cache.get() {
            return Ok(graph.clone_ref(py));
        }
        let mut nodes = Numbering::new(py);
        nodes.add_all(self.blocks(py)?.as_any())?;
        let (mut ends, mut data) = (Vec::new(), Vec::new());
        for block in self.body.blocks() {
            for (at, edge) in self.body.edges(block).iter().enumerate() {
                if keep(edge.kind) {
                    ends.push((block.as_u32(), edge.target.as_u32()));
                    data.push(Py::new(py, Edge::new(&self.body, (block, at)))?.into_any());
                }
            }
        }
        let shape = engine::Graph::new(self.body.block_count(), ir::Block::ENTRY.as_u32(), ends)
            .map_err(graph_error)?;
        let graph = Py::new(py, Graph::from_parts(shape, nodes, data))?.into_any();
        Ok(cache.get_or_init(|| graph).clone_ref(py))
    }
}

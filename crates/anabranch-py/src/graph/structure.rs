//! Nodes, edges and what reaches what.

use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyList, PySet, PyTuple};

use super::Graph;
use crate::regions::{GraphParts, read_exits};

impl Graph {
    /// The source, target and data of an edge.
    pub(super) fn triple(&self, edge: u32) -> (&Py<PyAny>, &Py<PyAny>, &Py<PyAny>) {
        let (source, target) = self.shape.edges()[edge as usize];
        (self.nodes.object(source), self.nodes.object(target), &self.data[edge as usize])
    }
}

#[pymethods]
impl Graph {
    /// The node at which every path starts.
    #[getter]
    pub(super) fn entry(&self) -> &Py<PyAny> {
        self.nodes.object(self.shape.entry())
    }

    /// Every node, live or dead, in the order of first mention.
    #[getter]
    pub(super) fn nodes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.nodes.objects())
    }

    /// Every edge as `(source, target, data)`, in the order given. Absent data is `None`.
    #[getter]
    pub(super) fn edges<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, (0..self.data.len() as u32).map(|edge| self.triple(edge)))
    }

    fn __len__(&self) -> usize {
        self.shape.node_count()
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        self.nodes(py)?.try_iter()
    }

    fn __contains__(&self, node: &Bound<'_, PyAny>) -> PyResult<bool> {
        Ok(self.nodes.find(node)?.is_some())
    }

    /// The target of each edge out of `node`.
    fn successors<'py>(&self, node: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
        self.nodes.list(node.py(), self.shape.successors(self.nodes.require(node)?).iter().copied())
    }

    /// The source of each edge into `node`, dead ones too.
    fn predecessors<'py>(&self, node: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
        let sources = self.shape.predecessors(self.nodes.require(node)?);
        self.nodes.list(node.py(), sources.iter().copied())
    }

    /// The edges out of `node`, each as `(source, target, data)`.
    fn outgoing_edges<'py>(&self, node: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
        let edges = self.shape.outgoing_edges(self.nodes.require(node)?);
        PyList::new(node.py(), edges.iter().map(|&edge| self.triple(edge)))
    }

    /// The edges into `node`, each as `(source, target, data)`.
    fn incoming_edges<'py>(&self, node: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
        let edges = self.shape.incoming_edges(self.nodes.require(node)?);
        PyList::new(node.py(), edges.iter().map(|&edge| self.triple(edge)))
    }

    /// The nodes that the entry reaches, itself included.
    fn live_nodes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PySet>> {
        self.nodes.set(py, self.run(py, || self.shape.live_nodes())?)
    }

    /// The nodes that the entry does not reach.
    fn dead_nodes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PySet>> {
        self.nodes.set(py, self.run(py, || self.shape.dead_nodes())?)
    }

    /// The live nodes after which control can leave the graph.
    fn exits<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PySet>> {
        self.nodes.set(py, self.run(py, || self.shape.exits())?)
    }

    /// The other nodes that `node` reaches. With `back_edges=False`, those it reaches without one.
    #[pyo3(signature = (node, *, back_edges = true))]
    fn descendants<'py>(
        &self,
        node: &Bound<'py, PyAny>,
        back_edges: bool,
    ) -> PyResult<Bound<'py, PySet>> {
        let (py, node) = (node.py(), self.nodes.require(node)?);
        let forest = if back_edges { None } else { Some(self.forest(py)?) };
        let follow = |edge: u32| {
            let (source, target) = self.shape.edges()[edge as usize];
            !forest.is_some_and(|forest| forest.is_back_edge(source, target))
        };
        self.nodes.set(py, self.run(py, || self.shape.descendants_along(node, follow))?)
    }

    /// The strongly connected components of all nodes, each before those that it reaches.
    fn strongly_connected_components<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<Vec<Bound<'py, PySet>>> {
        let components = self.run(py, || self.shape.strongly_connected_components())?;
        components.into_iter().map(|component| self.nodes.set(py, component)).collect()
    }

    /// The live nodes as nested `If`s and `While`s, each node in one `Visit`.
    ///
    /// With `exits="flags"`, control leaves each region only at its end.
    #[pyo3(signature = (exits = "keep"))]
    fn structure<'py>(&self, py: Python<'py>, exits: &str) -> PyResult<Bound<'py, PyTuple>> {
        let exits = read_exits(exits)?;
        let tree = self.run(py, || self.shape.structure(exits))?;
        let (node, edge) = (&|it| self.nodes.object(it), &|it| self.triple(it));
        GraphParts { node, edge }.body(py, &tree)
    }

    /// The graph, its order, dominance and loops, as text for people. Its layout may change.
    fn dump(&self, py: Python<'_>) -> PyResult<String> {
        let names = self.nodes.objects().iter().map(|node| Ok(node.bind(py).repr()?.to_string()));
        let names = names.collect::<PyResult<Vec<String>>>()?;
        self.run(py, || self.shape.dump(|node| &names[node as usize]))
    }
}

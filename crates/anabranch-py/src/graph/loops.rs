//! Loops, back edges and the topological order.

use anabranch::graph::{self as engine, LoopForest};
use pyo3::prelude::*;
use pyo3::types::{PyList, PySet};
use pyo3::{IntoPyObjectExt, PyTraverseError, PyVisit};

use super::Graph;

impl Graph {
    pub(super) fn forest(&self, py: Python<'_>) -> PyResult<&LoopForest> {
        self.cached(py, &self.forest, LoopForest::new)
    }
}

#[pymethods]
impl Graph {
    /// The live nodes, each before its successors except along a back edge, with the body of each
    /// loop in one unbroken run.
    fn topological_order<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        self.nodes.list(py, self.forest(py)?.topological_order().iter().copied())
    }

    /// `nodes` in topological order. Dead nodes go last.
    fn sort_topologically<'py>(&self, nodes: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
        let (py, mut nodes) = (nodes.py(), self.nodes.require_all(nodes)?);
        self.forest(py)?.sort_topologically(&mut nodes);
        self.nodes.list(py, nodes)
    }

    /// The `(source, target)` of each edge from inside a loop to its header.
    fn back_edges<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PySet>> {
        let forest = self.forest(py)?;
        let back = self.shape.edges().iter().filter(|ends| forest.is_back_edge(ends.0, ends.1));
        PySet::new(py, back.map(|ends| (self.nodes.object(ends.0), self.nodes.object(ends.1))))
    }

    /// Every loop, each before the loops inside it.
    fn loops(this: &Bound<'_, Self>) -> PyResult<Vec<Loop>> {
        Ok(this.get().forest(this.py())?.loops().map(|found| Loop::new(this, found)).collect())
    }

    /// The smallest loop that holds `node`. For a header, that is its own loop.
    fn innermost_loop(this: &Bound<'_, Self>, node: &Bound<'_, PyAny>) -> PyResult<Option<Loop>> {
        let found = this.get().forest(this.py())?.innermost_loop(this.get().nodes.require(node)?);
        Ok(found.map(|found| Loop::new(this, found)))
    }

    /// The loops that hold `node`, from the innermost out.
    fn loops_around(this: &Bound<'_, Self>, node: &Bound<'_, PyAny>) -> PyResult<Vec<Loop>> {
        let around = this.get().forest(this.py())?.loops_around(this.get().nodes.require(node)?);
        Ok(around.map(|found| Loop::new(this, found)).collect())
    }

    /// Whether every loop is entered only at its header.
    fn is_reducible(&self, py: Python<'_>) -> PyResult<bool> {
        Ok(self.forest(py)?.is_reducible())
    }
}

/// One loop of a graph.
#[pyclass(frozen, generic, module = "anabranch")]
pub(crate) struct Loop {
    graph: Py<Graph>,
    index: usize,
}

impl Loop {
    fn new(graph: &Bound<'_, Graph>, found: engine::Loop<'_>) -> Self {
        Self { graph: graph.clone().unbind(), index: found.index() }
    }

    fn parts(&self) -> (&Graph, engine::Loop<'_>) {
        let graph = self.graph.get();
        let found = graph.forest.get().and_then(|forest| forest.get(self.index));
        (graph, found.expect("a loop comes from its graph's forest"))
    }
}

#[pymethods]
impl Loop {
    #[classattr]
    fn __match_args__() -> (&'static str, &'static str) {
        ("header", "body")
    }

    /// The target of its back edges.
    #[getter]
    fn header(&self) -> &Py<PyAny> {
        let (graph, found) = self.parts();
        graph.nodes.object(found.header())
    }

    /// Its nodes, with the header and those of inner loops.
    #[getter]
    fn body<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PySet>> {
        let (graph, found) = self.parts();
        graph.nodes.set(py, found.body().iter().copied())
    }

    /// The live nodes outside it that have an edge into it.
    #[getter]
    fn entries<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PySet>> {
        let (Graph { shape, nodes, .. }, found) = self.parts();
        nodes.set(py, found.entry_edges(shape).map(|edge| shape.edges()[edge as usize].0))
    }

    /// The nodes outside it that it has an edge to.
    #[getter]
    fn exits<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PySet>> {
        let (Graph { shape, nodes, .. }, found) = self.parts();
        nodes.set(py, found.exit_edges(shape).map(|edge| shape.edges()[edge as usize].1))
    }

    /// The nodes inside it that have an edge to the header.
    #[getter]
    fn latches<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PySet>> {
        let (Graph { shape, nodes, .. }, found) = self.parts();
        nodes.set(py, found.back_edges(shape).map(|edge| shape.edges()[edge as usize].0))
    }

    /// 1 for an outermost loop, 2 for a loop directly inside one, and so on.
    #[getter]
    fn depth(&self) -> u32 {
        self.parts().1.depth()
    }

    /// The loop directly around it.
    #[getter]
    fn parent(&self, py: Python<'_>) -> Option<Self> {
        Some(Self::new(self.graph.bind(py), self.parts().1.parent()?))
    }

    /// Whether it can be entered elsewhere than at its header.
    #[getter]
    fn irreducible(&self) -> bool {
        self.parts().1.is_irreducible()
    }

    fn __contains__(&self, node: &Bound<'_, PyAny>) -> PyResult<bool> {
        let (graph, found) = self.parts();
        Ok(graph.nodes.find(node)?.is_some_and(|node| found.contains(node)))
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let (header, size) = (self.header().bind(py).repr()?, self.parts().1.body().len());
        let kind = if self.irreducible() { ", irreducible" } else { "" };
        Ok(format!("<Loop at {header}, size {size}, depth {}{kind}>", self.depth()))
    }

    fn __eq__(&self, py: Python<'_>, other: &Self) -> PyResult<bool> {
        if self.graph.is(&other.graph) {
            return Ok(self.index == other.index);
        }
        Ok(self.header().bind(py).eq(other.header())?
            && self.body(py)?.eq(other.body(py)?)?
            && self.graph.bind(py).eq(&other.graph)?)
    }

    fn __hash__(&self, py: Python<'_>) -> PyResult<isize> {
        self.header().bind(py).hash()
    }

    fn __reduce__(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        let find = py.get_type::<Graph>().getattr("innermost_loop")?;
        (find, (&self.graph, self.header())).into_py_any(py)
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.graph)
    }
}

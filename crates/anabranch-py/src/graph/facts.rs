//! The result of data flow on a plain graph.

use anabranch::graph::GenKillSolution;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyType};
use pyo3::{IntoPyObjectExt, PyTraverseError, PyVisit};

use super::Graph;
use super::numbering::Numbering;
use crate::lending::lend;

/// What holds on each side of each node of a graph, whichever way it flowed.
#[pyclass(frozen, generic, module = "anabranch")]
pub(crate) struct NodeFacts {
    pub(super) graph: Py<Graph>,
    pub(super) states: States,
}

pub(super) enum States {
    /// Python sets are made on request: all of them together can be quadratic in the graph.
    Sets {
        facts: Numbering,
        solution: GenKillSolution,
    },
    Objects {
        before: Vec<Py<PyAny>>,
        after: Vec<Py<PyAny>>,
    },
}

#[derive(Clone, Copy)]
enum Side {
    Before,
    After,
}

impl Side {
    fn pick<T>(self, before: T, after: T) -> T {
        match self {
            Self::Before => before,
            Self::After => after,
        }
    }
}

impl NodeFacts {
    fn state<'py>(&self, node: &Bound<'py, PyAny>, side: Side) -> PyResult<Bound<'py, PyAny>> {
        let (py, node) = (node.py(), self.graph.get().nodes.require(node)? as usize);
        match &self.states {
            States::Sets { facts, solution } => {
                let sets = side.pick(solution.before(), solution.after());
                Ok(facts.set(py, sets[node].iter())?.into_any())
            }
            States::Objects { before, after } => lend(side.pick(before, after)[node].bind(py)),
        }
    }

    /// `{node: (before, after)}`.
    fn table<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let Graph { nodes, shape, .. } = self.graph.get();
        let sides = |node| Ok((self.before(node)?, self.after(node)?));
        nodes.dict(py, shape.nodes().map(|node| (node, sides(nodes.object(node).bind(py)))))
    }
}

#[pymethods]
impl NodeFacts {
    /// What holds just before `node` runs.
    fn before<'py>(&self, node: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        self.state(node, Side::Before)
    }

    /// What holds just after `node` runs.
    fn after<'py>(&self, node: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        self.state(node, Side::After)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("<NodeFacts of {}>", self.graph.bind(py).repr()?))
    }

    fn __eq__(&self, py: Python<'_>, other: &Self) -> PyResult<bool> {
        Ok(self.graph.bind(py).eq(&other.graph)? && self.table(py)?.eq(other.table(py)?)?)
    }

    fn __hash__(&self, py: Python<'_>) -> PyResult<isize> {
        self.graph.bind(py).hash()
    }

    /// The graph's pickle carries the version of both.
    fn __reduce__(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        (py.get_type::<Self>().getattr("_unpickle")?, (&self.graph, self.table(py)?))
            .into_py_any(py)
    }

    #[classmethod]
    fn _unpickle(
        _class: &Bound<'_, PyType>,
        graph: Py<Graph>,
        table: &Bound<'_, PyAny>,
    ) -> PyResult<Self> {
        let nodes = graph.get().nodes.objects().iter();
        let sides = nodes.map(|node| table.get_item(node)?.extract::<(Py<PyAny>, Py<PyAny>)>());
        let (before, after) = sides.collect::<PyResult<_>>()?;
        Ok(Self { graph, states: States::Objects { before, after } })
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.graph)?;
        match &self.states {
            States::Sets { facts, .. } => facts.traverse(&visit),
            States::Objects { before, after } => {
                before.iter().chain(after).try_for_each(|state| visit.call(state))
            }
        }
    }
}

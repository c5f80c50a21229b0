//! `Function.lifetimes` and `Function.suspensions`.

use std::sync::Arc;

use anabranch::ir::lifetimes::{self, Holder};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyFrozenSet, PyTuple};

use crate::body::Body;
use crate::call::interruptible;
use crate::function::Function;
use crate::handles::{Block, Edge, Instruction, Value, Variable};

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Lifetimes>()?;
    module.add_class::<Suspension>()?;
    module.add_class::<Suspensions>()
}

#[pymethods]
impl Function {
    /// Where each variable and value can be freed.
    fn lifetimes(&self, py: Python<'_>) -> PyResult<Lifetimes> {
        let ir = Arc::clone(self.ir());
        let facts = interruptible(py, ir.inst_count(), move || lifetimes::Lifetimes::new(&ir))?;
        Ok(Lifetimes { body: self.body.clone(), facts })
    }

    /// Where a generator or a coroutine suspends, and what it holds meanwhile.
    fn suspensions(&self, py: Python<'_>) -> PyResult<Suspensions> {
        let ir = Arc::clone(self.ir());
        let facts = interruptible(py, ir.inst_count(), move || lifetimes::Suspensions::new(&ir))?;
        Ok(Suspensions { body: self.body.clone(), facts: Arc::new(facts) })
    }
}

/// For each block: what is held on entry, what dies inside, and what dies on each edge.
#[pyclass(frozen, module = "anabranch")]
struct Lifetimes {
    body: Body,
    facts: lifetimes::Lifetimes,
}

#[pymethods]
impl Lifetimes {
    /// The variables and values that are held at the start of a block, its parameters included.
    fn held_on_entry<'py>(&self, block: Bound<'py, Block>) -> PyResult<Bound<'py, PyFrozenSet>> {
        holders(block.py(), &self.body, self.facts.held_on_entry(block.get().id_in(&self.body)?))
    }

    /// What dies inside a block, in order, each with the instruction after which it does. That is
    /// `None` for a parameter of the function that is never used.
    fn deaths<'py>(
        &self,
        block: Bound<'py, Block>,
    ) -> PyResult<Vec<(Bound<'py, PyAny>, Option<Instruction>)>> {
        let convert = |death: &lifetimes::Death| {
            let after = death.after.map(|inst| Instruction::new(&self.body, inst));
            Ok((holder(block.py(), &self.body, death.holder)?, after))
        };
        self.facts.deaths(block.get().id_in(&self.body)?).iter().map(convert).collect()
    }

    /// What dies on an edge.
    fn deaths_on_edge<'py>(&self, edge: Bound<'py, Edge>) -> PyResult<Bound<'py, PyFrozenSet>> {
        let (block, index) = edge.get().id_in(&self.body)?;
        holders(edge.py(), &self.body, self.facts.deaths_on_edge(block, index))
    }

    fn __repr__(&self) -> String {
        format!("<Lifetimes of {}>", self.body.info.qualname)
    }
}

/// The suspension points of a function, and the state that a compiled generator needs.
#[pyclass(frozen, module = "anabranch")]
#[derive(Clone)]
struct Suspensions {
    body: Body,
    facts: Arc<lifetimes::Suspensions>,
}

#[pymethods]
impl Suspensions {
    /// The points, in the order of the source.
    #[getter]
    fn points<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let points =
            self.facts.points().map(|it| Suspension { all: self.clone(), number: it.number() });
        PyTuple::new(py, points)
    }

    /// All that is saved or released at any point.
    #[getter]
    fn state<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyFrozenSet>> {
        holders(py, &self.body, self.facts.state())
    }

    fn __repr__(&self) -> String {
        format!("<Suspensions of {}: {}>", self.body.info.qualname, self.facts.points().len())
    }
}

/// A `yield`, `yield from`, `await` or step of `async for`.
#[pyclass(frozen, module = "anabranch")]
struct Suspension {
    all: Suspensions,
    /// Counts from 1, which leaves 0 for a generator that has not started.
    #[pyo3(get)]
    number: usize,
}

impl Suspension {
    fn facts(&self) -> lifetimes::Suspension<'_> {
        self.all.facts.point(self.number).expect("the number is that of a point")
    }
}

#[pymethods]
impl Suspension {
    /// The instruction that suspends.
    #[getter]
    fn instruction(&self) -> Instruction {
        Instruction::new(&self.all.body, self.facts().inst())
    }

    /// What is used after it resumes, normally or in a handler that `throw()` reaches.
    #[getter]
    fn saved<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyFrozenSet>> {
        holders(py, &self.all.body, self.facts().saved())
    }

    /// What is held while it is suspended only to be released afterwards.
    #[getter]
    fn released<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyFrozenSet>> {
        holders(py, &self.all.body, self.facts().released())
    }

    fn __repr__(&self) -> String {
        format!("<Suspension {} of {}>", self.number, self.all.body.info.qualname)
    }
}

fn holder<'py>(py: Python<'py>, body: &Body, holder: Holder) -> PyResult<Bound<'py, PyAny>> {
    match holder {
        Holder::Variable(id) => Variable::new(body, id).into_bound_py_any(py),
        Holder::Value(id) => Value::new(body, id).into_bound_py_any(py),
    }
}

fn holders<'py>(
    py: Python<'py>,
    body: &Body,
    all: impl Iterator<Item = Holder>,
) -> PyResult<Bound<'py, PyFrozenSet>> {
    PyFrozenSet::new(py, all.map(|it| holder(py, body, it)).collect::<PyResult<Vec<_>>>()?)
}

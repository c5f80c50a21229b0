//! `Facts`.

use anabranch::ir::analysis::{self, BitSet, Fact, Point, Table};
use pyo3::prelude::*;
use pyo3::types::PyFrozenSet;
use pyo3::{PyTraverseError, PyVisit};

use super::records;
use crate::body::Body;

pub(super) enum States {
    Named(analysis::Facts),
    /// Sets of indices into `facts`.
    Sets {
        table: Table<BitSet>,
        facts: Vec<Py<PyAny>>,
    },
    Objects {
        table: Table<Py<PyAny>>,
        bottom: Py<PyAny>,
    },
}

/// What an analysis found, before and after each instruction and block of one function.
#[pyclass(frozen, generic, module = "anabranch")]
pub(crate) struct Facts {
    body: Body,
    /// The name or the object that was run.
    #[pyo3(get)]
    analysis: Py<PyAny>,
    states: States,
}

impl Facts {
    pub(super) fn new(body: &Body, analysis: Bound<'_, PyAny>, states: States) -> Self {
        Self { body: body.clone(), analysis: analysis.unbind(), states }
    }

    fn beside<'py>(&self, point: &Bound<'py, PyAny>, after: bool) -> PyResult<Bound<'py, PyAny>> {
        fn look_up<S>(table: &Table<S>, point: Point, after: bool) -> Option<&S> {
            if after { table.after(point) } else { table.before(point) }
        }
        let (py, body) = (point.py(), &self.body);
        let point = records::read_point(body, point)?;
        Ok(match &self.states {
            States::Named(facts) => {
                let facts = if after { facts.after(point) } else { facts.before(point) };
                let objects = facts.iter().map(|fact| match fact {
                    Fact::Definition(def) => records::definition(py, body, def),
                    _ => records::place(py, body, fact.place()),
                });
                records::frozenset(py, objects)?.into_any()
            }
            States::Sets { table, facts } => {
                let members = look_up(table, point, after).into_iter().flat_map(BitSet::iter);
                PyFrozenSet::new(py, members.map(|member| &facts[member]))?.into_any()
            }
            States::Objects { table, bottom } => {
                look_up(table, point, after).unwrap_or(bottom).bind(py).clone()
            }
        })
    }
}

#[pymethods]
impl Facts {
    /// What holds just before an instruction or a block runs.
    #[pyo3(signature = (point, /))]
    fn before<'py>(&self, point: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        self.beside(point, false)
    }

    /// What holds just after an instruction or a block runs.
    #[pyo3(signature = (point, /))]
    fn after<'py>(&self, point: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        self.beside(point, true)
    }

    /// Whether the analysis got to an instruction or a block. Where it did not, sets are empty
    /// and other states are bottom.
    #[pyo3(signature = (point, /))]
    fn is_reachable(&self, point: &Bound<'_, PyAny>) -> PyResult<bool> {
        let point = records::read_point(&self.body, point)?;
        Ok(match &self.states {
            States::Named(facts) => facts.is_reachable(point),
            States::Sets { table, .. } => table.before(point).is_some(),
            States::Objects { table, .. } => table.before(point).is_some(),
        })
    }

    fn __repr__(&self, py: Python<'_>) -> String {
        format!("<Facts {:?} of {}>", self.analysis.bind(py), self.body.info.qualname)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (&Py<PyAny>,))> {
        let method = if matches!(self.states, States::Named(_)) { "analyze" } else { "solve" };
        Ok((self.body.function(py)?.getattr(method)?, (&self.analysis,)))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        let (objects, bottom) = match &self.states {
            States::Named(_) => (&[][..], None),
            States::Sets { facts, .. } => (&facts[..], None),
            States::Objects { table, bottom } => (table.states(), Some(bottom)),
        };
        objects.iter().chain(bottom).chain([&self.analysis]).try_for_each(|it| visit.call(it))
    }
}

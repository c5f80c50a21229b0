//! Solves a user's `Analysis`, whose states are Python objects.

use std::cell::OnceCell;

use anabranch::ir::analysis::{self, Analysis, Direction};
use anabranch::ir::{Block, Inst};
use pyo3::prelude::*;
use pyo3::types::PyString;
use pyo3::{IntoPyObjectExt, intern};

use super::facts::States;
use crate::body::Body;
use crate::errors::ConvergenceError;
use crate::function::Function;
use crate::handles::{Edge, Instruction};
use crate::lending::lend;

type State<'py> = Bound<'py, PyAny>;

pub(super) fn solve<'py>(
    function: &Bound<'py, Function>,
    user: &Bound<'py, PyAny>,
    direction: Direction,
) -> PyResult<States> {
    let body = &function.get().body;
    let lattice = Lattice {
        user,
        body,
        direction,
        bottom: user.call_method0("bottom")?,
        boundary: user.call_method1("boundary", (function,))?,
        visit_limit: user.getattr("visit_limit")?.extract()?,
        error: OnceCell::new(),
    };
    let table = analysis::solve(body, &lattice).map(|solution| solution.table());
    if let Some(error) = lattice.error.into_inner() {
        return Err(error);
    }
    let table = table.map_err(|error| ConvergenceError::new_err(error.to_string()))?;
    Ok(States::Objects { table: table.map(Bound::unbind), bottom: lattice.bottom.unbind() })
}

struct Lattice<'a, 'py> {
    user: &'a Bound<'py, PyAny>,
    body: &'a Body,
    direction: Direction,
    bottom: State<'py>,
    boundary: State<'py>,
    visit_limit: u64,
    /// The first exception. After it no method is called and no state changes, so the solver ends.
    error: OnceCell<PyErr>,
}

impl<'py> Lattice<'_, 'py> {
    fn attempt<T>(&self, work: impl FnOnce() -> PyResult<T>) -> Option<T> {
        self.error.get().is_none().then(work)?.map_err(|error| self.error.set(error)).ok()
    }

    fn merge(
        &self,
        method: &Bound<'py, PyString>,
        into: &mut State<'py>,
        other: &State<'py>,
    ) -> bool {
        let changed = self.attempt(|| {
            let merged = self.user.call_method1(method, (lend(into)?, lend(other)?))?;
            Ok(!merged.is(&*into) && merged.ne(std::mem::replace(into, merged.clone()))?)
        });
        changed.unwrap_or(false)
    }

    fn apply(
        &self,
        method: &Bound<'py, PyString>,
        to: impl IntoPyObject<'py>,
        state: &mut State<'py>,
    ) {
        self.attempt(|| {
            let to = to.into_bound_py_any(state.py())?;
            *state = self.user.call_method1(method, (to, lend(state)?))?;
            Ok(())
        });
    }
}

impl<'py> Analysis for Lattice<'_, 'py> {
    type State = State<'py>;

    fn direction(&self) -> Direction {
        self.direction
    }

    fn bottom(&self) -> State<'py> {
        self.bottom.clone()
    }

    fn boundary(&self, _block: Block) -> State<'py> {
        self.boundary.clone()
    }

    fn join(&self, into: &mut State<'py>, other: &State<'py>) -> bool {
        self.merge(intern!(other.py(), "join"), into, other)
    }

    fn widen(&self, into: &mut State<'py>, other: &State<'py>) -> bool {
        self.merge(intern!(other.py(), "widen"), into, other)
    }

    fn transfer(&self, inst: Inst, state: &mut State<'py>) {
        self.apply(intern!(state.py(), "transfer"), Instruction::new(self.body, inst), state);
    }

    fn transfer_raise(&self, inst: Inst, state: &mut State<'py>) {
        self.apply(intern!(state.py(), "transfer_raise"), Instruction::new(self.body, inst), state);
    }

    fn follows(&self, block: Block, edge: usize, state: &State<'py>) -> bool {
        let (method, edge) = (intern!(state.py(), "follows"), Edge::new(self.body, (block, edge)));
        let follows =
            self.attempt(|| self.user.call_method1(method, (edge, lend(state)?))?.is_truthy());
        follows.unwrap_or(false)
    }

    fn transfer_edge(&self, block: Block, edge: usize, state: &mut State<'py>) {
        self.apply(
            intern!(state.py(), "transfer_edge"),
            Edge::new(self.body, (block, edge)),
            state,
        );
    }

    fn visit_limit(&self) -> u64 {
        self.visit_limit
    }
}

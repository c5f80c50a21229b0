//! Solves a user's `GenKill`: asks it about each instruction once, then works on numbers.

use anabranch::ir::analysis::{self, Direction, GenKill, Paths};
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use super::choice;
use super::facts::States;
use crate::function::Function;
use crate::handles::Instruction;

pub(super) fn solve(
    function: &Bound<'_, Function>,
    user: &Bound<'_, PyAny>,
    direction: Direction,
) -> PyResult<States> {
    let (py, body) = (user.py(), &function.get().body);
    let paths = choice(user, "paths", [("may", Paths::May), ("must", Paths::Must)])?;
    let numbers = PyDict::new(py);
    let ask = |method: &Bound<'_, PyString>, about: &Bound<'_, PyAny>| -> PyResult<Vec<usize>> {
        let facts = user.call_method1(method, (about,))?;
        if facts.is_none() || facts.is_instance_of::<PyString>() {
            let message = format!("`{method}` must return a collection of facts, not {facts:?}");
            return Err(PyTypeError::new_err(message));
        }
        let number = |fact| numbers.call_method1(intern!(py, "setdefault"), (fact, numbers.len()));
        facts.try_iter()?.map(|fact| number(fact?)?.extract()).collect()
    };
    let mut problem = GenKill::new(body, direction, paths);
    problem.assume(ask(intern!(py, "boundary"), function)?);
    for &inst in body.blocks().flat_map(|block| body.insts(block)) {
        let instruction = Bound::new(py, Instruction::new(body, inst))?;
        problem.generate(inst, ask(intern!(py, "gen"), &instruction)?);
        problem.kill(inst, ask(intern!(py, "kill"), &instruction)?);
    }
    let table = function.get().study(py, move |ir| {
        analysis::solve(ir, &problem).expect("gen/kill problems converge").table()
    })?;
    Ok(States::Sets { table, facts: numbers.keys().iter().map(Bound::unbind).collect() })
}

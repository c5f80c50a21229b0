//! `Function.analyze`, `solve`, `chains` and `loop_variables`.

mod chains;
mod facts;
mod gen_kill;
mod lattice;
mod questions;
mod records;

use std::sync::Arc;

use anabranch::ir::analysis::{self, Direction, NamedAnalysis};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyString;

pub(crate) use self::chains::Chains;
pub(crate) use self::facts::Facts;
use self::facts::States;
use crate::call::{guarded, interruptible};
use crate::errors::{ArgumentError, UnknownNameError};
use crate::function::Function;

impl Function {
    /// Runs an analysis of this function alone.
    fn study<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&anabranch::ir::Function) -> T + Send + 'static,
    ) -> PyResult<T> {
        let ir = Arc::clone(self.ir());
        interruptible(py, ir.inst_count(), move || work(&ir))
    }
}

#[pymethods]
impl Function {
    /// Runs a ready-made analysis: `live`, `reaching`, `maybe-defined`, `must-defined`,
    /// `maybe-undefined` or `borrowed`.
    fn analyze(&self, name: Bound<'_, PyString>) -> PyResult<Facts> {
        let analysis: NamedAnalysis = (name.to_string_lossy().parse())
            .map_err(|error| UnknownNameError::new_err(format!("{error}")))?;
        let facts = self.study(name.py(), move |ir| analysis.run(ir))?;
        Ok(Facts::new(&self.body, name.into_any(), States::Named(facts)))
    }

    /// Runs an `Analysis` or a `GenKill` of your own to its fixed point.
    fn solve(this: &Bound<'_, Self>, analysis: Bound<'_, PyAny>) -> PyResult<Facts> {
        let bases = this.py().import("anabranch._analysis")?;
        let solve = if analysis.is_instance(&bases.getattr("GenKill")?)? {
            gen_kill::solve
        } else if analysis.is_instance(&bases.getattr("Analysis")?)? {
            lattice::solve
        } else {
            let message = format!("expected an instance of Analysis or GenKill, not {analysis:?}");
            return Err(PyTypeError::new_err(message));
        };
        let directions = [("forward", Direction::Forward), ("backward", Direction::Backward)];
        let direction = choice(&analysis, "direction", directions)?;
        let states = guarded(|| solve(this, &analysis, direction))?;
        Ok(Facts::new(&this.get().body, analysis, states))
    }

    /// The def-use and use-def chains, and what each block uses and defines.
    fn chains(&self, py: Python<'_>) -> PyResult<Chains> {
        Ok(Chains::new(&self.body, self.study(py, analysis::Chains::new)?))
    }

    /// What each loop carries, in the order of `graph.loops()`.
    fn loop_variables<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let loops = self.study(py, analysis::loop_variables)?;
        loops.iter().map(|variables| records::loop_variables(py, &self.body, variables)).collect()
    }
}

/// The meaning of an attribute that holds one of two words.
fn choice<T>(object: &Bound<'_, PyAny>, name: &str, choices: [(&str, T); 2]) -> PyResult<T> {
    let given = object.getattr(name)?;
    let message = format!("`{name}` must be '{}' or '{}'", choices[0].0, choices[1].0);
    let word = given.extract::<&str>().ok();
    let chosen = choices.into_iter().find(|choice| Some(choice.0) == word).map(|choice| choice.1);
    chosen.ok_or_else(|| ArgumentError::new_err(format!("{message}, not {given:?}")))
}

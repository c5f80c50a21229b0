//! `Function.transform`.

use std::sync::Arc;

use anabranch::ir;
use anabranch::ir::passes::{Pass, PassError, Pipeline, Purity, Transform};
use pyo3::prelude::*;
use pyo3::types::PyString;
use rustc_hash::FxHashSet;

use crate::call::interruptible;
use crate::errors::{ArgumentError, UnknownNameError};
use crate::function::Function;
use crate::handles::Instruction;

#[pymethods]
impl Function {
    /// A new function: this one and those nested in it, after the passes.
    ///
    /// Name them in one string, as in `"cleanup,ssa"`, or list names and callables, each of which
    /// takes a `Function` and gives one. `pure` says what `cse`, `licm` and `dce` may assume, and
    /// `speculate` that none of that raises.
    #[pyo3(signature = (passes, *, pure = None, speculate = false))]
    fn transform<'py>(
        this: &Bound<'py, Self>,
        passes: Bound<'py, PyAny>,
        pure: Option<Bound<'py, PyAny>>,
        speculate: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        this.py()
            .import("anabranch._transform")?
            .call_method1("transform", (this, passes, pure, speculate))
    }

    /// Runs one pass on this function alone, with the statement that these instructions are pure.
    fn _run_assuming(
        &self,
        py: Python<'_>,
        name: &str,
        pure: Vec<PyRef<'_, Instruction>>,
        never_raise: bool,
    ) -> PyResult<Self> {
        let pure: FxHashSet<_> = pure.iter().map(|it| it.id).collect();
        let stated = if never_raise { Purity::Total } else { Purity::Pure };
        let pass: Pass = name.parse().map_err(to_python)?;
        let pass = pass
            .assuming(move |_, inst| if pure.contains(&inst) { stated } else { Purity::Unknown });
        let mut function = ir::Function::clone(self.ir());
        let transformed = interruptible(py, function.inst_count(), move || {
            pass.transform(&mut function).map(|()| function)
        })?;
        Ok(self.derive(py, transformed.map_err(to_python)?))
    }

    fn _run_passes(&self, text: Bound<'_, PyString>) -> PyResult<Self> {
        let py = text.py();
        let mut pipeline: Pipeline = text.to_string_lossy().parse().map_err(to_python)?;
        let spaces = self.live.globals.iter().chain(self.live.foreign.iter().map(|it| &it.1));
        for globals in spaces {
            if globals.bind(py).contains("range")? {
                pipeline = pipeline
                    .passes()
                    .iter()
                    .copied()
                    .filter(|&it| it != Pass::RangeLoops)
                    .collect();
            }
        }
        let ir = Arc::clone(self.ir());
        let transformed = interruptible(py, self.size(), move || {
            let mut function = Arc::unwrap_or_clone(ir);
            pipeline.run(&mut function).map(|()| function)
        })?;
        Ok(self.derive(py, transformed.map_err(to_python)?))
    }
}

fn to_python(error: PassError) -> PyErr {
    match error {
        PassError::Unknown(_) => UnknownNameError::new_err(error.to_string()),
        _ => ArgumentError::new_err(error.to_string()),
    }
}

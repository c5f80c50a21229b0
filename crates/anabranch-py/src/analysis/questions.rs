//! `Function.slice` and `Function.accesses`.

use std::sync::Arc;

use anabranch::ir::analysis::{Dependences, Direction, accesses};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFrozenSet, PyTuple};

use crate::call::interruptible;
use crate::errors::ArgumentError;
use crate::function::Function;
use crate::span::Span;

#[pymethods]
impl Function {
    /// The lines that can affect the statement on `line`, or `"forward"` those that it can affect.
    #[pyo3(signature = (line, direction = "backward"))]
    fn slice<'py>(
        &self,
        py: Python<'py>,
        line: u32,
        direction: &str,
    ) -> PyResult<Bound<'py, PyFrozenSet>> {
        let direction = match direction {
            "backward" => Direction::Backward,
            "forward" => Direction::Forward,
            _ => {
                return Err(ArgumentError::new_err(format!(
                    "unknown direction `{direction}`: choose from backward, forward"
                )));
            }
        };
        let ir = Arc::clone(self.ir());
        let lines = interruptible(py, ir.inst_count(), move || {
            Dependences::new(&ir).slice(line, direction)
        })?;
        if lines.is_empty() {
            let message =
                format!("`{}` has no code of its own on line {line}", self.ir().info.qualname);
            return Err(ArgumentError::new_err(message));
        }
        PyFrozenSet::new(py, lines)
    }

    /// The globals and attributes that it reads and writes, nested code included.
    fn accesses<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let ir = Arc::clone(self.ir());
        let tables = [(); 4].map(|()| PyDict::new(py));
        for access in interruptible(py, self.size(), move || accesses(&ir))? {
            let table =
                &tables[2 * usize::from(access.is_attribute) + usize::from(access.is_write)];
            let spans = table.call_method1("setdefault", (access.name, Vec::<Span>::new()))?;
            spans.call_method1("append", (Span(access.span),))?;
        }
        py.import("anabranch._records")?.call_method1("Accesses", PyTuple::new(py, tables)?)
    }
}

//! The private methods of `Function` through which the package reaches its live objects.

use std::sync::Arc;

use anabranch::ir;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::function::Function;

#[pymethods]
impl Function {
    #[getter]
    fn _globals(&self) -> Option<&Py<PyDict>> {
        self.live.globals.as_ref()
    }

    #[getter]
    fn _function(&self) -> Option<&Py<PyAny>> {
        self.live.function.as_ref()
    }

    #[getter]
    fn _globals_key(&self) -> Option<&str> {
        self.ir().info.globals.as_deref()
    }

    #[getter]
    fn _has_lost_globals(&self) -> bool {
        self.live.has_lost_globals
    }

    /// The cell of a captured variable.
    fn _captured(&self, name: &str) -> Option<&Py<PyAny>> {
        self.live.cell(name)
    }

    #[getter]
    fn _defaults(&self) -> Vec<(&str, &Py<PyAny>)> {
        self.live.defaults.iter().map(|it| (&*it.0, &it.1)).collect()
    }

    fn _with_objects(
        &self,
        py: Python<'_>,
        cells: Vec<(String, Py<PyAny>)>,
        defaults: Vec<(String, Py<PyAny>)>,
    ) -> Self {
        let mut derived = self.derive(py, Arc::clone(self.ir()));
        derived.live.set_cells(cells);
        derived.live.defaults = defaults;
        derived
    }

    fn _without_globals(&self, py: Python<'_>) -> Self {
        let mut derived = self.derive(py, Arc::clone(self.ir()));
        derived.live.has_lost_globals = true;
        derived
    }

    fn _foreign_globals(&self, key: &str) -> Option<&Py<PyDict>> {
        self.live.foreign_globals(key)
    }

    #[pyo3(signature = (globals, function = None))]
    fn _with_live(&self, globals: Bound<'_, PyDict>, function: Option<Py<PyAny>>) -> Self {
        let mut derived = self.derive(globals.py(), Arc::clone(self.ir()));
        (derived.live.globals, derived.live.function) = (Some(globals.unbind()), function);
        derived
    }

    /// This function with labels for its parameters and, under `return`, for its result.
    fn _with_labels(&self, labels: Bound<'_, PyDict>) -> PyResult<Self> {
        let mut function = ir::Function::clone(self.ir());
        let label = |function: &mut ir::Function, name: &str| -> PyResult<_> {
            let Some(text) = labels.get_item(name)? else { return Ok(None) };
            Ok(Some(function.intern(&text.str()?.to_string_lossy())))
        };
        for parameter in function.parameters() {
            let name = function.variable_name(parameter).to_owned();
            function.variable_mut(parameter).label = label(&mut function, &name)?;
        }
        function.info.result_label = label(&mut function, "return")?;
        Ok(self.derive(labels.py(), function))
    }
}

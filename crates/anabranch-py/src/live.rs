//! What ties a function to this process: the objects that its names stand for.

use std::sync::Arc;

use anabranch::ir;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use pyo3::{PyTraverseError, PyVisit};

use crate::function::Function;

/// Comparing ignores it. A pickle says where to find it again.
#[derive(Default)]
pub(crate) struct Live {
    /// The globals of its code. Nested functions inherit them.
    pub(crate) globals: Option<Py<PyDict>>,
    /// The function that it was lifted from, which has the closure and the defaults.
    pub(crate) function: Option<Py<PyAny>>,
    /// It was unpickled, and the globals that it had are not to be found.
    pub(crate) has_lost_globals: bool,
    /// The globals that [`ir::FunctionInfo::globals`] names in nested functions.
    pub(crate) foreign: Vec<(Arc<str>, Py<PyDict>)>,
}

impl Live {
    pub(crate) fn clone_ref(&self, py: Python<'_>) -> Self {
        Self {
            globals: self.globals.as_ref().map(|it| it.clone_ref(py)),
            function: self.function.as_ref().map(|it| it.clone_ref(py)),
            has_lost_globals: self.has_lost_globals,
            foreign: self
                .foreign
                .iter()
                .map(|it| (Arc::clone(&it.0), it.1.clone_ref(py)))
                .collect(),
        }
    }

    pub(crate) fn foreign_globals(&self, key: &str) -> Option<&Py<PyDict>> {
        self.foreign.iter().find(|it| *it.0 == *key).map(|it| &it.1)
    }

    pub(crate) fn traverse(&self, visit: &PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.globals)?;
        visit.call(&self.function)?;
        self.foreign.iter().try_for_each(|it| visit.call(&it.1))
    }
}

/// The IR of `child` for `host` to make. Globals that are not the host's go into `foreign`.
pub(crate) fn adopt(
    child: &Bound<'_, Function>,
    host: Option<&Function>,
    foreign: &mut Vec<(Arc<str>, Py<PyDict>)>,
) -> PyResult<Arc<ir::Function>> {
    let (py, child) = (child.py(), child.get());
    let mut live = child.live.clone_ref(py);
    foreign.append(&mut live.foreign);
    let shared = host.and_then(|host| host.live.globals.as_ref());
    let mut ir = Arc::clone(child.ir());
    if let Some(globals) = live.globals.filter(|own| !shared.is_some_and(|it| it.is(own))) {
        let key = py.import("anabranch._live")?.call_method1("key_of", (&globals,))?;
        let key: Arc<str> = key.extract::<&str>()?.into();
        Arc::make_mut(&mut ir).info.globals = Some(Arc::clone(&key));
        foreign.push((key, globals));
    } else if live.has_lost_globals {
        Arc::make_mut(&mut ir).info.globals = Some("<globals of a pickle>".into());
    }
    Ok(ir)
}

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

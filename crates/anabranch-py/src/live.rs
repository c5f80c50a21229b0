//! What ties a function to this process: the objects that its names stand for.

use std::sync::Arc;

use anabranch::ir::{self, Binding};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use pyo3::{PyTraverseError, PyVisit};
use rustc_hash::FxHashMap;

use crate::constant::from_python;
use crate::originals::Originals;

const HELPERS: &str = "anabranch._live";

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
    /// The cells of the captured variables, here and in nested functions.
    captures: Vec<Capture>,
    /// The defaults that a builder has given to parameters.
    pub(crate) defaults: Vec<(String, Py<PyAny>)>,
    pub(crate) originals: Originals,
}

struct Capture {
    name: Arc<str>,
    cell: Py<PyAny>,
    /// The address of the object that the cell always holds, or else that of the cell.
    identity: usize,
}

impl Capture {
    fn of(object: &Bound<'_, PyAny>) -> PyResult<Self> {
        let (name, cell): (String, Py<PyAny>) =
            object.py().import(HELPERS)?.call_method1("named_cell", (object,))?.extract()?;
        Ok(Self { name: name.into(), cell, identity: object.as_ptr().addr() })
    }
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
            captures: self
                .captures
                .iter()
                .map(|it| Capture {
                    name: Arc::clone(&it.name),
                    cell: it.cell.clone_ref(py),
                    ..*it
                })
                .collect(),
            defaults: self.defaults.iter().map(|it| (it.0.clone(), it.1.clone_ref(py))).collect(),
            originals: self.originals.clone(),
        }
    }

    pub(crate) fn foreign_globals(&self, key: &str) -> Option<&Py<PyDict>> {
        self.foreign.iter().find(|it| *it.0 == *key).map(|it| &it.1)
    }

    pub(crate) fn cell(&self, name: &str) -> Option<&Py<PyAny>> {
        self.captures.iter().find(|it| *it.name == *name).map(|it| &it.cell)
    }

    pub(crate) fn set_cells(&mut self, cells: Vec<(String, Py<PyAny>)>) {
        let capture = |(name, cell): (String, Py<PyAny>)| Capture {
            name: name.into(),
            identity: cell.as_ptr().addr() + 1,
            cell,
        };
        self.captures = cells.into_iter().map(capture).collect();
    }

    pub(crate) fn traverse(&self, visit: &PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.globals)?;
        visit.call(&self.function)?;
        self.captures.iter().try_for_each(|it| visit.call(&it.cell))?;
        self.defaults.iter().try_for_each(|it| visit.call(&it.1))?;
        self.foreign.iter().try_for_each(|it| visit.call(&it.1))
    }

    /// Remembers the globals of code from elsewhere, and gives their key.
    pub(crate) fn add_foreign(&mut self, globals: &Bound<'_, PyDict>) -> PyResult<Arc<str>> {
        let key = globals.py().import(HELPERS)?.call_method1("key_of", (globals,))?;
        let key: Arc<str> = key.extract::<&str>()?.into();
        if self.foreign_globals(&key).is_none() {
            self.foreign.push((Arc::clone(&key), globals.clone().unbind()));
        }
        Ok(key)
    }

    /// A constant if the object can be one, and else the name under which `host` can capture it.
    pub(crate) fn binding(
        &mut self,
        object: &Bound<'_, PyAny>,
        host: &ir::Function,
    ) -> PyResult<Binding> {
        match from_python(object) {
            Ok(constant) => Ok(Binding::Constant(constant)),
            Err(_) => Ok(Binding::Object(self.capture(object, host)?.to_string())),
        }
    }

    /// The same, where the code is to get this very object and no equal one.
    pub(crate) fn exact_binding(
        &mut self,
        object: &Bound<'_, PyAny>,
        host: &ir::Function,
    ) -> PyResult<Binding> {
        match from_python(object) {
            Ok(constant) if self.originals.rivals(object, &constant).is_empty() => {
                self.originals.add(object, &constant)?;
                Ok(Binding::Constant(constant))
            }
            _ => Ok(Binding::Object(self.capture(object, host)?.to_string())),
        }
    }

    pub(crate) fn capture(
        &mut self,
        object: &Bound<'_, PyAny>,
        host: &ir::Function,
    ) -> PyResult<Arc<str>> {
        Ok(self.add_capture(Capture::of(object)?, |name| host.find_name(name).is_some()))
    }

    /// The same, for any of the functions that are nested in `root` too.
    pub(crate) fn capture_throughout(
        &mut self,
        object: &Bound<'_, PyAny>,
        root: &ir::Function,
    ) -> PyResult<Arc<str>> {
        let is_taken = |name: &str| root.walk().any(|it| it.find_name(name).is_some());
        Ok(self.add_capture(Capture::of(object)?, is_taken))
    }

    /// The same, under a name that is reserved for this object.
    pub(crate) fn capture_as(&mut self, name: &str, object: &Bound<'_, PyAny>) -> PyResult<()> {
        if self.cell(name).is_none() {
            self.captures.push(Capture { name: name.into(), ..Capture::of(object)? });
        }
        Ok(())
    }

    /// Shares a cell whose content may change.
    pub(crate) fn capture_cell(
        &mut self,
        name: &str,
        cell: &Bound<'_, PyAny>,
        host: &ir::Function,
    ) -> Arc<str> {
        // An odd address is that of no object, so a cell that is itself a value stays apart.
        let capture = Capture {
            name: name.into(),
            cell: cell.clone().unbind(),
            identity: cell.as_ptr().addr() + 1,
        };
        self.add_capture(capture, |name| host.find_name(name).is_some())
    }

    fn add_capture(&mut self, mut capture: Capture, is_taken: impl Fn(&str) -> bool) -> Arc<str> {
        if let Some(known) = self.captures.iter().find(|it| it.identity == capture.identity) {
            return Arc::clone(&known.name);
        }
        let numbered =
            (self.captures.len() + 1..).map(|number| format!("{}_{number}", capture.name).into());
        let is_free =
            |name: &Arc<str>| !is_taken(name) && self.captures.iter().all(|it| it.name != *name);
        let name = [Arc::clone(&capture.name)]
            .into_iter()
            .chain(numbered)
            .find(is_free)
            .expect("the numbers do not end");
        capture.name = Arc::clone(&name);
        self.captures.push(capture);
        name
    }

    /// The IR of `child` for `host` to make. Its globals and its captured objects come along.
    pub(crate) fn adopt(
        &mut self,
        py: Python<'_>,
        (child, live): (&Arc<ir::Function>, &Self),
        host: &ir::Function,
    ) -> PyResult<Arc<ir::Function>> {
        let (mut ir, live) = (Arc::clone(child), live.clone_ref(py));
        self.originals.merge(&live.originals);
        let is_new = |it: &(Arc<str>, _)| self.foreign_globals(&it.0).is_none();
        self.foreign.append(&mut live.foreign.into_iter().filter(is_new).collect());
        if let Some(globals) =
            live.globals.filter(|own| !self.globals.as_ref().is_some_and(|it| it.is(own)))
        {
            Arc::make_mut(&mut ir).info.globals = Some(self.add_foreign(globals.bind(py))?);
        } else if live.has_lost_globals && !self.has_lost_globals {
            Arc::make_mut(&mut ir).info.globals = Some("<globals of a pickle>".into());
        }

        let mut renames = FxHashMap::default();
        for capture in live.captures.into_iter().filter(|it| ir.find_name(&it.name).is_some()) {
            let old = Arc::clone(&capture.name);
            let is_taken = |name: &str| {
                host.find_name(name).is_some() || *name != *old && ir.find_name(name).is_some()
            };
            let new = self.add_capture(capture, is_taken);
            renames.extend((new != old).then_some((old, new)));
        }
        if !renames.is_empty() {
            Arc::make_mut(&mut ir).walk_mut(|function| {
                for variable in
                    Vec::from_iter(function.variables().filter(|&it| function.is_captured(it)))
                {
                    if let Some(new) = renames.get(function.variable_name(variable)) {
                        function.variable_mut(variable).name = function.intern(new);
                    }
                }
            });
        }
        Ok(ir)
    }
}

//! Dense numbers for Python objects, which is all that the engine knows of nodes and facts.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PySet};
use pyo3::{PyTraverseError, PyVisit};

use crate::errors::{ArgumentError, UnknownNameError};

/// Numbers hashable objects in the order they are first seen. Equal objects share a number.
pub(super) struct Numbering {
    objects: Vec<Py<PyAny>>,
    numbers: Py<PyDict>,
}

impl Numbering {
    pub(super) fn new(py: Python<'_>) -> Self {
        Self { objects: Vec::new(), numbers: PyDict::new(py).unbind() }
    }

    pub(super) fn clone_ref(&self, py: Python<'_>) -> PyResult<Self> {
        let objects = self.objects.iter().map(|object| object.clone_ref(py)).collect();
        Ok(Self { objects, numbers: self.numbers.bind(py).copy()?.unbind() })
    }

    pub(super) fn objects(&self) -> &[Py<PyAny>] {
        &self.objects
    }

    pub(super) fn object(&self, number: u32) -> &Py<PyAny> {
        &self.objects[number as usize]
    }

    /// The number of `object`, which gets the next one if it is new.
    pub(super) fn add(&mut self, object: &Bound<'_, PyAny>) -> PyResult<u32> {
        if let Some(number) = self.find(object)? {
            return Ok(number);
        }
        let number = u32::try_from(self.objects.len())?;
        self.numbers.bind(object.py()).set_item(object, number)?;
        self.objects.push(object.clone().unbind());
        Ok(number)
    }

    pub(super) fn add_all(&mut self, objects: &Bound<'_, PyAny>) -> PyResult<Vec<u32>> {
        objects.try_iter()?.map(|object| self.add(&object?)).collect()
    }

    pub(super) fn find(&self, object: &Bound<'_, PyAny>) -> PyResult<Option<u32>> {
        match self.numbers.bind(object.py()).get_item(object) {
            Ok(number) => number.map(|number| number.extract()).transpose(),
            Err(cause) if object.hash().is_err() => {
                let error = ArgumentError::new_err(format!("{} is not hashable", object.repr()?));
                error.set_cause(object.py(), Some(cause));
                Err(error)
            }
            Err(error) => Err(error),
        }
    }

    /// The number of a node, or an error that names it.
    pub(super) fn require(&self, node: &Bound<'_, PyAny>) -> PyResult<u32> {
        match self.find(node)? {
            Some(number) => Ok(number),
            None => {
                Err(UnknownNameError::new_err(format!("the graph has no node {}", node.repr()?)))
            }
        }
    }

    pub(super) fn require_all(&self, nodes: &Bound<'_, PyAny>) -> PyResult<Vec<u32>> {
        nodes.try_iter()?.map(|node| self.require(&node?)).collect()
    }

    pub(super) fn list<'py>(
        &self,
        py: Python<'py>,
        numbers: impl IntoIterator<Item = u32>,
    ) -> PyResult<Bound<'py, PyList>> {
        PyList::new(py, Vec::from_iter(numbers.into_iter().map(|number| self.object(number))))
    }

    pub(super) fn set<'py>(
        &self,
        py: Python<'py>,
        numbers: impl IntoIterator<Item = u32>,
    ) -> PyResult<Bound<'py, PySet>> {
        PySet::new(py, numbers.into_iter().map(|number| self.object(number)))
    }

    pub(super) fn dict<'py, V: IntoPyObject<'py>>(
        &self,
        py: Python<'py>,
        items: impl IntoIterator<Item = (u32, PyResult<V>)>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let dict = PyDict::new(py);
        for (number, value) in items {
            dict.set_item(self.object(number), value?)?;
        }
        Ok(dict)
    }

    pub(super) fn traverse(&self, visit: &PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.objects.iter().try_for_each(|object| visit.call(object))?;
        visit.call(&self.numbers)
    }
}

//! `Chains`.

use anabranch::ir::analysis::{self, Def};
use pyo3::prelude::*;
use pyo3::types::{PyFrozenSet, PyTuple};

use super::records::{self, frozenset};
use crate::body::Body;
use crate::errors::ArgumentError;
use crate::handles::{Block, Instruction};

/// Links the definitions of one function to its uses, both ways.
#[pyclass(frozen, module = "anabranch")]
pub(crate) struct Chains {
    body: Body,
    chains: analysis::Chains,
}

impl Chains {
    pub(super) fn new(body: &Body, chains: analysis::Chains) -> Self {
        Self { body: body.clone(), chains }
    }

    fn read_definition(&self, object: &Bound<'_, PyAny>) -> PyResult<Def> {
        let place = records::read_place(&self.body, &object.getattr("place")?)?;
        let site = Some(object.getattr("site")?).filter(|site| !site.is_none());
        let site = site.map(|site| records::read_point(&self.body, &site)).transpose()?;
        let kind: String = object.getattr("kind")?.extract()?;
        let is_it = |def: &&Def| def.site == site && def.kind.word() == kind;
        self.chains.definitions_of(place).iter().find(is_it).copied().ok_or_else(|| {
            ArgumentError::new_err(format!("{object:?} is not in `{}`", self.body.info.qualname))
        })
    }
}

#[pymethods]
impl Chains {
    /// Every definition, variable by variable.
    #[getter]
    fn definitions<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let all = self.chains.definitions().iter();
        let all = all.map(|&def| records::definition(py, &self.body, def));
        PyTuple::new(py, all.collect::<PyResult<Vec<_>>>()?)
    }

    /// The definitions that an instruction may read.
    fn reaching<'py>(
        &self,
        py: Python<'py>,
        instruction: &Instruction,
    ) -> PyResult<Bound<'py, PyFrozenSet>> {
        let found = self.chains.reaching(instruction.id_in(&self.body)?);
        frozenset(py, found.map(|def| records::definition(py, &self.body, def)))
    }

    /// The instructions that may read a definition, or that use a variable, a name or a value.
    #[pyo3(signature = (used, /))]
    fn uses<'py>(&self, used: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyTuple>> {
        let (py, body) = (used.py(), &self.body);
        if used.is_instance(records::definition_class(py)?)? {
            Instruction::tuple(py, body, self.chains.uses(self.read_definition(used)?))
        } else {
            Instruction::tuple(py, body, self.chains.users(records::read_place(body, used)?))
        }
    }

    /// What a block uses before it defines it, temporaries included.
    fn used_in<'py>(&self, py: Python<'py>, block: &Block) -> PyResult<Bound<'py, PyFrozenSet>> {
        let places = self.chains.used_in(block.id_in(&self.body)?);
        frozenset(py, places.map(|place| records::place(py, &self.body, place)))
    }

    /// What a block assigns or deletes, temporaries and its parameters included.
    fn defined_in<'py>(&self, py: Python<'py>, block: &Block) -> PyResult<Bound<'py, PyFrozenSet>> {
        let places = self.chains.defined_in(block.id_in(&self.body)?);
        frozenset(py, places.map(|place| records::place(py, &self.body, place)))
    }

    fn __repr__(&self) -> String {
        format!("<Chains of {}>", self.body.info.qualname)
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyTuple>)> {
        Ok((self.body.function(py)?.getattr("chains")?, PyTuple::empty(py)))
    }
}

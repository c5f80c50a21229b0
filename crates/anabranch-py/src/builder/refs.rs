//! What a builder calls the parts of its function, which is still changing.

use std::sync::atomic::{AtomicU64, Ordering};

use anabranch::ir;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::edits::wrong_type;
use crate::errors::ArgumentError;
use crate::function::Function;
use crate::handles::{Block, Edge, Instruction, Value, Variable};

/// Tells one builder's references from another's, and knows the function that it started from.
pub(super) struct Owner {
    key: u64,
    pub(super) original: Option<Py<Function>>,
}

impl Owner {
    pub(super) fn new(original: Option<Py<Function>>) -> Self {
        static NEXT_KEY: AtomicU64 = AtomicU64::new(0);
        Self { key: NEXT_KEY.fetch_add(1, Ordering::Relaxed), original }
    }
}

macro_rules! references {
    ($($(#[$meta:meta])* $name:ident($id:ty) for $handle:ident, $word:literal, $read:ident;)+) => {$(
        $(#[$meta])*
        #[pyclass(frozen, eq, hash, module = "anabranch")]
        #[derive(PartialEq, Eq, Hash)]
        pub(super) struct $name {
            key: u64,
            id: $id,
            /// The values that it defines.
            values: Vec<ir::Value>,
        }

        #[pymethods]
        impl $name {
            fn __repr__(&self) -> String {
                format!("<{} {}>", stringify!($name), self.id)
            }
        }

        impl Owner {
            /// The id behind one of this builder's references, or a part of its original.
            pub(super) fn $read(&self, object: &Bound<'_, PyAny>) -> PyResult<$id> {
                let found = if let Ok(reference) = object.cast::<$name>() {
                    Some(reference.get()).filter(|it| it.key == self.key).map(|it| it.id)
                } else if let Ok(handle) = object.cast::<$handle>() {
                    self.original.as_ref().and_then(|it| handle.get().id_in(&it.get().body).ok())
                } else {
                    return Err(wrong_type($word, object));
                };
                let foreign = || format!("{object:?} is not part of this builder's function");
                found.ok_or_else(|| ArgumentError::new_err(foreign()))
            }
        }
    )+};
}

references! {
    /// A block that a `Builder` has made.
    BlockRef(ir::Block) for Block, "a block", block;
    /// An instruction that a `Builder` has emitted.
    InstructionRef(ir::Inst) for Instruction, "an instruction", inst;
    /// A value that a `Builder` has made.
    ValueRef(ir::Value) for Value, "a value", value;
    /// A variable that a `Builder` has declared.
    VariableRef(ir::Variable) for Variable, "a variable", variable;
}

impl Owner {
    pub(super) fn block_ref(&self, function: &ir::Function, id: ir::Block) -> BlockRef {
        BlockRef { key: self.key, id, values: function.block_parameters(id).to_vec() }
    }

    pub(super) fn inst_ref(&self, function: &ir::Function, id: ir::Inst) -> InstructionRef {
        InstructionRef { key: self.key, id, values: function.results(id).collect() }
    }

    pub(super) fn value_ref(&self, id: ir::Value) -> ValueRef {
        ValueRef { key: self.key, id, values: Vec::new() }
    }

    pub(super) fn variable_ref(&self, id: ir::Variable) -> VariableRef {
        VariableRef { key: self.key, id, values: Vec::new() }
    }

    pub(super) fn values(&self, objects: &[Bound<'_, PyAny>]) -> PyResult<Vec<ir::Value>> {
        objects.iter().map(|object| self.value(object)).collect()
    }

    /// An edge of the original, as the instruction that it leaves, which edits do not renumber.
    pub(super) fn edge(&self, object: &Bound<'_, PyAny>) -> PyResult<(ir::Inst, usize)> {
        let edge = object.cast::<Edge>().map_err(|_| wrong_type("an edge", object))?.get();
        let own = self.original.as_ref().and_then(|it| edge.id_in(&it.get().body).ok());
        let found = own.and_then(|(block, index)| Some((edge.body.terminator(block)?, index)));
        found.ok_or_else(|| {
            ArgumentError::new_err(format!("{object:?} is not part of this builder's function"))
        })
    }

    /// A block, or a tuple of a block and the values that it is passed.
    pub(super) fn target(
        &self,
        object: &Bound<'_, PyAny>,
    ) -> PyResult<(ir::Block, Vec<ir::Value>)> {
        match object.cast::<PyTuple>().map(|tuple| tuple.iter().collect::<Vec<_>>()).as_deref() {
            Ok([block, arguments @ ..]) => Ok((self.block(block)?, self.values(arguments)?)),
            _ => Ok((self.block(object)?, Vec::new())),
        }
    }
}

#[pymethods]
impl BlockRef {
    /// The values that each edge into it passes.
    #[getter]
    fn parameters<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        value_refs(py, self.key, &self.values)
    }
}

#[pymethods]
impl InstructionRef {
    /// The values that it gives.
    #[getter]
    fn results<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        value_refs(py, self.key, &self.values)
    }
}

fn value_refs<'py>(py: Python<'py>, key: u64, ids: &[ir::Value]) -> PyResult<Bound<'py, PyTuple>> {
    PyTuple::new(py, ids.iter().map(|&id| ValueRef { key, id, values: Vec::new() }))
}

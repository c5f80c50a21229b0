//! Pickles. A function is stored as its text form, which has a version, and the names of its
//! live objects. A part of one is stored as the function and an index.

use anabranch::ir;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyTuple, PyWeakrefReference};

use crate::body::Body;
use crate::errors::InputError;
use crate::function::Function;
use crate::handles::{Block, Edge, Instruction, Value, Variable};

type Reduced<'py> = PyResult<(Bound<'py, PyAny>, Bound<'py, PyTuple>)>;

#[pymethods]
impl Function {
    fn __reduce__<'py>(this: &Bound<'py, Self>) -> Reduced<'py> {
        this.py().import("anabranch._live")?.call_method1("reduce", (this,))?.extract()
    }

    #[pyo3(signature = (kind, index, edge = 0, /))]
    fn _part(&self, py: Python<'_>, kind: &str, index: usize, edge: usize) -> PyResult<Py<PyAny>> {
        let (body, block) = (&self.body, ir::Block::from_index(index));
        match kind {
            "block" if index < body.block_count() => Block::new(body, block).into_py_any(py),
            "edge" if index < body.block_count() && edge < body.edges(block).len() => {
                Edge::new(body, (block, edge)).into_py_any(py)
            }
            "instruction" if index < body.inst_count() => {
                Instruction::new(body, ir::Inst::from_index(index)).into_py_any(py)
            }
            "value" if index < body.value_count() => {
                Value::new(body, ir::Value::from_index(index)).into_py_any(py)
            }
            "variable" if index < body.variable_count() => {
                Variable::new(body, ir::Variable::from_index(index)).into_py_any(py)
            }
            _ => {
                Err(InputError::new_err(format!("`{}` has no {kind} {index}", body.info.qualname)))
            }
        }
    }
}

impl Body {
    /// A `Function` with this body, for a pickle to refer to.
    pub(crate) fn function<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        if let Some(function) = self.pickled().as_ref().and_then(|weak| weak.bind(py).upgrade()) {
            return Ok(function);
        }
        let function = Bound::new(py, Function::of(self.clone()))?.into_any();
        let weak = PyWeakrefReference::new(&function)?.unbind();
        *self.pickled() = Some(weak);
        Ok(function)
    }
}

fn reduce_part<'py>(body: &Body, arguments: Bound<'py, PyTuple>) -> Reduced<'py> {
    Ok((body.function(arguments.py())?.getattr("_part")?, arguments))
}

macro_rules! parts {
    ($($class:ident: |$id:ident| $arguments:expr;)+) => {$(
        #[pymethods]
        impl $class {
            fn __reduce__<'py>(&self, py: Python<'py>) -> Reduced<'py> {
                let $id = self.id;
                reduce_part(&self.body, $arguments.into_pyobject(py)?)
            }
        }
    )+};
}

parts! {
    Block: |id| ("block", id.index());
    Edge: |id| ("edge", id.0.index(), id.1);
    Instruction: |id| ("instruction", id.index());
    Value: |id| ("value", id.index());
    Variable: |id| ("variable", id.index());
}

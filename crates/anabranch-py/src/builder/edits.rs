//! The methods of `Builder` that change what a function already has.

use std::sync::Arc;

use anabranch::ir::{self, Environment, Op};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::refs::{InstructionRef, ValueRef};
use super::{Builder, Object, refusal};
use crate::call::{Optional, guarded};
use crate::errors::ArgumentError;
use crate::function::Function;

#[pymethods]
impl Builder {
    /// Makes every use of `old` a use of `new`, but for those that `new` itself is made from.
    fn replace_uses(&mut self, old: Object<'_>, new: Object<'_>) -> PyResult<()> {
        let (old, new) = (self.owner.value(&old)?, self.owner.value(&new)?);
        self.editor.replace_uses(old, new);
        Ok(())
    }

    /// Turns an instruction that is no terminator into a `nop`, which `cleanup` removes.
    fn remove(&mut self, instruction: Object<'_>) -> PyResult<()> {
        self.editor.remove(self.owner.inst(&instruction)?).map_err(refusal)
    }

    /// Gives an instruction another operation, written as for `emit`. It keeps its results, its
    /// span and its edges. The position is then beside it.
    #[pyo3(signature = (instruction, op, /, *arguments, keywords = Vec::new()))]
    fn replace(
        &mut self,
        instruction: Object<'_>,
        op: &str,
        arguments: Vec<Object<'_>>,
        keywords: Vec<String>,
    ) -> PyResult<()> {
        let inst = self.owner.inst(&instruction)?;
        self.editor.position(ir::Position::Before(inst)).map_err(refusal)?;
        let (op, operands) = self.read(op, &arguments, &keywords)?;
        guarded(|| self.editor.replace(inst, op, &operands).map_err(refusal))
    }

    /// Moves an instruction to the position. It keeps its results and its span.
    #[pyo3(name = "move")]
    fn move_here(&mut self, instruction: Object<'_>) -> PyResult<()> {
        let inst = self.owner.inst(&instruction)?;
        guarded(|| self.editor.move_here(inst).map_err(refusal))
    }

    /// Emits a copy of an instruction, with its span, and with its operands unless others are
    /// given.
    #[pyo3(signature = (instruction, /, *operands))]
    fn copy(
        &mut self,
        instruction: Object<'_>,
        operands: Vec<Object<'_>>,
    ) -> PyResult<InstructionRef> {
        let inst = self.owner.inst(&instruction)?;
        let operands = match operands.is_empty() {
            true => self.editor.function().operands(inst).to_vec(),
            false => self.owner.values(&operands)?,
        };
        let copy = guarded(|| self.editor.copy(inst, &operands).map_err(refusal))?;
        Ok(self.owner.inst_ref(self.editor.function(), copy))
    }

    /// Gives a block one more parameter. Each edge that leads to it passes `argument`, or else the
    /// value `unbound` until `set_argument` gives it another.
    #[pyo3(signature = (block, argument = None))]
    fn add_block_parameter(
        &mut self,
        block: Object<'_>,
        argument: Option<Object<'_>>,
    ) -> PyResult<ValueRef> {
        let (block, argument) =
            (self.owner.block(&block)?, argument.map(|it| self.owner.value(&it)).transpose()?);
        let parameter = self.editor.add_block_parameter(block, argument).map_err(refusal)?;
        Ok(self.owner.value_ref(parameter))
    }

    /// Changes what an edge passes to a parameter of its target.
    fn set_argument(
        &mut self,
        edge: Object<'_>,
        parameter: Object<'_>,
        argument: Object<'_>,
    ) -> PyResult<()> {
        let (edge, parameter, argument) =
            (self.owner.edge(&edge)?, self.owner.value(&parameter)?, self.owner.value(&argument)?);
        guarded(|| self.editor.set_argument(edge, parameter, argument).map_err(refusal))
    }

    /// Removes a block's parameter, which must be unused or be passed only one value.
    fn drop_block_parameter(&mut self, parameter: Object<'_>) -> PyResult<()> {
        let parameter = self.owner.value(&parameter)?;
        guarded(|| self.editor.drop_block_parameter(parameter).map_err(refusal))
    }

    /// Takes a parameter out of the signature. It starts as `value`, which may be any object, and
    /// without one nothing may read it.
    #[pyo3(signature = (parameter, value = Optional::Absent))]
    fn drop_parameter(&mut self, parameter: Object<'_>, value: Optional<'_>) -> PyResult<()> {
        let parameter = self.owner.variable(&parameter)?;
        let binding = value
            .given()
            .map(|it| self.live.exact_binding(&it, self.editor.function()))
            .transpose()?;
        self.editor.drop_parameter(parameter, binding.as_ref()).map_err(refusal)
    }

    /// Puts `new` in the place of a function that is nested in this one, at any depth. Its free
    /// variables get their cells by name.
    fn replace_function(
        &mut self,
        old: &Bound<'_, Function>,
        new: &Bound<'_, Function>,
    ) -> PyResult<()> {
        let (py, children) = (old.py(), self.editor.function().children());
        let is_old = |it: &Arc<ir::Function>| Arc::ptr_eq(it, old.get().ir());
        if !new.get().live.defaults.is_empty() {
            return Err(ArgumentError::new_err(
                "a nested function gets its defaults from its definition",
            ));
        }
        let (index, new) = if let Some(index) = children.iter().position(is_old) {
            (index, new.clone())
        } else if let Some(index) = children.iter().position(|it| it.descendants().any(is_old)) {
            let around = self.attach(py, self.editor.function().clone());
            let mut inner = Self::of(Bound::new(py, around.nested(py, &children[index]))?);
            inner.replace_function(old, new)?;
            (index, Bound::new(py, inner.finish(py)?)?)
        } else {
            return Err(ArgumentError::new_err(format!(
                "{old:?} is not nested in this builder's function"
            )));
        };
        let new =
            self.live.adopt(new.py(), (new.get().ir(), &new.get().live), self.editor.function())?;
        guarded(|| self.editor.replace_child(ir::Child::from_index(index), new).map_err(refusal))
    }

    /// As `constant`, but code that runs gets this very object.
    fn _object(&mut self, object: Object<'_>) -> PyResult<ValueRef> {
        let binding = self.live.exact_binding(&object, self.editor.function())?;
        Ok(self.owner.value_ref(self.editor.value_of(&binding)))
    }

    /// Has code that runs get this very object for its constant, unless an equal one came first.
    fn _remember(&mut self, object: Object<'_>) -> PyResult<()> {
        self.live.originals.add(&object, &crate::constant::from_python(&object)?)
    }

    /// `Editor::inline`. `cells` has a name and a cell for each free variable of `callee`, and
    /// `globals` is the object whose attributes its globals are, if they are not this function's.
    fn _inline(
        &mut self,
        call: Object<'_>,
        callee: &Function,
        arguments: Vec<Object<'_>>,
        cells: Vec<(String, Object<'_>)>,
        globals: Option<Object<'_>>,
    ) -> PyResult<()> {
        let (call, arguments) = (self.owner.inst(&call)?, self.owner.values(&arguments)?);
        let mut variables = Vec::new();
        for (name, cell) in cells {
            let name = self.live.capture_cell(&name, &cell, self.editor.function());
            variables.push(self.editor.capture(&name));
        }
        let globals = globals.map(|view| -> PyResult<_> {
            let key = self.live.add_foreign(view.getattr("__dict__")?.cast::<PyDict>()?)?;
            let name = self.live.capture(&view, self.editor.function())?;
            Ok((self.editor.capture(&name), key))
        });
        let globals = globals.transpose()?;
        let mut environment = Environment::default();
        (environment.cells, environment.globals) =
            (&variables, globals.as_ref().map(|it| (it.0, &*it.1)));
        guarded(|| self.editor.inline(call, callee.ir(), &arguments, environment).map_err(refusal))
    }
}

impl Builder {
    /// Emits the cells of a nested function's captured variables, unless `given` has them.
    pub(super) fn with_captured_cells(
        &mut self,
        child: ir::Child,
        given: Vec<ir::Value>,
    ) -> Vec<ir::Value> {
        let child = Arc::clone(self.editor.function().child(child));
        if given.len() != child.free_variables().filter(|&it| !child.is_captured(it)).count() {
            return given;
        }
        let mut given = given.into_iter();
        let cell = |free| match child.is_captured(free) {
            true => {
                let variable = self.editor.capture(child.variable_name(free));
                Some(self.editor.builder().value(Op::Cell(variable), &[]))
            }
            false => given.next(),
        };
        child.free_variables().filter_map(cell).collect()
    }
}

pub(super) fn wrong_type(expected: &str, object: &Object<'_>) -> PyErr {
    PyTypeError::new_err(format!("expected {expected}, not {object:?}"))
}

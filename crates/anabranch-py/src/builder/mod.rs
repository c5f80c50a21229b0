//! `Builder`: makes a function, or a changed copy of one.

mod operation;
mod refs;

use std::sync::Arc;

use anabranch::ir::{self, Execution, Op, ParameterKind, Position, Storage};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use self::operation::unknown;
use self::refs::{BlockRef, InstructionRef, Owner, ValueRef, VariableRef};
use crate::call::{guarded, interruptible};
use crate::constant::from_python;
use crate::errors::{ArgumentError, VerifyError};
use crate::function::Function;
use crate::span::Span;

type Object<'py> = Bound<'py, PyAny>;

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<BlockRef>()?;
    module.add_class::<Builder>()?;
    module.add_class::<InstructionRef>()?;
    module.add_class::<ValueRef>()?;
    module.add_class::<VariableRef>()
}

/// Makes a function of this name, or a changed copy of this `Function`.
///
/// It starts at the end of the entry block. With a `Function`, it takes that function's blocks,
/// instructions, values and variables wherever it takes its own.
#[pyclass(module = "anabranch")]
struct Builder {
    editor: ir::Editor,
    /// The globals of the functions from elsewhere that it makes, by their keys.
    foreign: Vec<(Arc<str>, Py<PyDict>)>,
    owner: Owner,
}

#[pymethods]
impl Builder {
    #[new]
    #[pyo3(signature = (function, *, execution = None, result_label = None, filename = None))]
    fn new(
        function: Object<'_>,
        execution: Option<&str>,
        result_label: Option<&str>,
        filename: Option<&str>,
    ) -> PyResult<Self> {
        let (mut ir, original) = if let Ok(original) = function.cast::<Function>() {
            (ir::Function::clone(original.get().ir()), Some(original.clone().unbind()))
        } else if let Ok(name) = function.cast::<PyString>() {
            let mut info = ir::FunctionInfo::default();
            info.qualname = name.to_str()?.to_owned();
            info.name = info.qualname.rsplit('.').next().unwrap_or_default().to_owned();
            info.filename = "<builder>".into();
            (ir::Function::new(info), None)
        } else {
            let message = format!("expected a name or a Function, not {function:?}");
            return Err(PyTypeError::new_err(message));
        };
        if let Some(word) = execution {
            let execution = Execution::from_word(word);
            ir.info.execution =
                execution.ok_or_else(|| unknown("execution", word, Execution::WORDS))?;
        }
        if let Some(label) = result_label {
            ir.info.result_label = Some(ir.intern(label));
        }
        if let Some(filename) = filename {
            ir.info.filename = filename.into();
        }
        Ok(Self { editor: ir::Editor::new(ir), foreign: Vec::new(), owner: Owner::new(original) })
    }

    /// Declares a parameter. The label of its type is kept and printed, but not interpreted.
    #[pyo3(signature = (name, *, label = None, kind = "parameter", storage = "local"))]
    fn add_parameter(
        &mut self,
        name: &str,
        label: Option<&str>,
        kind: &str,
        storage: &str,
    ) -> PyResult<VariableRef> {
        let kind = ParameterKind::from_word(kind)
            .ok_or_else(|| unknown("kind of parameter", kind, ParameterKind::WORDS))?;
        let function = self.editor.function();
        if let Some(name) = function.find_name(name)
            && (function.variables().map(|it| function.variable(it)))
                .any(|it| it.name == name && it.parameter.is_some())
        {
            let message = format!("there is a parameter `{}` already", function.name(name));
            return Err(ArgumentError::new_err(message));
        }
        self.declare(name, label, storage, Some(kind))
    }

    /// Declares a variable whose storage is `local`, `cell` or `free`.
    #[pyo3(signature = (name, *, label = None, storage = "local"))]
    fn add_variable(
        &mut self,
        name: &str,
        label: Option<&str>,
        storage: &str,
    ) -> PyResult<VariableRef> {
        self.declare(name, label, storage, None)
    }

    /// Adds an empty block with this many parameters, under the present handler.
    #[pyo3(signature = (parameters = 0))]
    fn create_block(&mut self, parameters: i64) -> PyResult<BlockRef> {
        let count = operation::count(parameters)?;
        let block = self.editor.builder().create_block();
        for _ in 0..count {
            self.editor.builder().function_mut().add_block_parameter(block);
        }
        Ok(self.owner.block_ref(self.editor.function(), block))
    }

    /// The block being filled, or `None` after a terminator.
    #[getter]
    fn current_block(&self) -> Option<BlockRef> {
        Some(self.owner.block_ref(self.editor.function(), self.editor.current_block()?))
    }

    /// Moves to the `start` or the `end` of a block, or `before` or `after` an instruction, and
    /// takes on the handler in force there. Beside an instruction it takes on its span too.
    #[pyo3(signature = (*, start = None, end = None, before = None, after = None))]
    fn position(
        &mut self,
        start: Option<Object<'_>>,
        end: Option<Object<'_>>,
        before: Option<Object<'_>>,
        after: Option<Object<'_>>,
    ) -> PyResult<()> {
        let position = match (start, end, before, after) {
            (Some(block), None, None, None) => Position::Start(self.owner.block(&block)?),
            (None, Some(block), None, None) => Position::End(self.owner.block(&block)?),
            (None, None, Some(inst), None) => Position::Before(self.owner.inst(&inst)?),
            (None, None, None, Some(inst)) => Position::After(self.owner.inst(&inst)?),
            _ => {
                return Err(PyTypeError::new_err(
                    "give one of `start`, `end`, `before` and `after`",
                ));
            }
        };
        self.editor.position(position).map_err(refusal)
    }

    /// Sends the exceptions of what is emitted next to a block that starts with `catch`, or with
    /// `None` out of the function. Unwind edges pass it the `arguments`.
    #[pyo3(signature = (handler, *arguments))]
    fn set_handler(
        &mut self,
        handler: Option<Object<'_>>,
        arguments: Vec<Object<'_>>,
    ) -> PyResult<()> {
        let handler = handler.map(|block| self.owner.block(&block)).transpose()?;
        let arguments = self.owner.values(&arguments)?;
        self.editor.builder().set_handler(handler);
        self.editor.builder().set_unwind_arguments(&arguments);
        Ok(())
    }

    /// Sets the source text of what is emitted next, which tracebacks point at.
    fn set_span(&mut self, span: &Span) {
        self.editor.builder().set_span(span.0);
    }

    /// Emits any instruction. As in the text form, its immediates come before its operands.
    ///
    /// `keywords` names the last operands of a `call`. `to` has a target for each normal edge of a
    /// terminator: a block, or a tuple of a block and its arguments.
    #[pyo3(signature = (op, /, *arguments, keywords = Vec::new(), to = Vec::new()))]
    fn emit(
        &mut self,
        op: &str,
        arguments: Vec<Object<'_>>,
        keywords: Vec<String>,
        to: Vec<Object<'_>>,
    ) -> PyResult<InstructionRef> {
        let (op, operands) = self.read(op, &arguments, &keywords)?;
        let inst = self.place(op, &operands, &to)?;
        Ok(self.owner.inst_ref(self.editor.function(), inst))
    }

    /// As `emit`, for an instruction that has one result, which it gives.
    #[pyo3(signature = (op, /, *arguments, keywords = Vec::new(), to = Vec::new()))]
    fn value(
        &mut self,
        op: &str,
        arguments: Vec<Object<'_>>,
        keywords: Vec<String>,
        to: Vec<Object<'_>>,
    ) -> PyResult<ValueRef> {
        let (op, operands) = self.read(op, &arguments, &keywords)?;
        if op.result_count() != 1 {
            let message = format!("`{}` has {} results: use `emit`", op.word(), op.result_count());
            return Err(ArgumentError::new_err(message));
        }
        let inst = self.place(op, &operands, &to)?;
        Ok(self.owner.value_ref(self.editor.function().result(inst).expect("it has one")))
    }

    /// Emits a constant: `None`, a number, a string, or a tuple or frozenset of such.
    fn constant(&mut self, value: Object<'_>) -> PyResult<ValueRef> {
        let value = self.editor.builder().constant(from_python(&value)?);
        Ok(self.owner.value_ref(value))
    }

    /// Ends the block with a jump.
    #[pyo3(signature = (block, *arguments))]
    fn jump(&mut self, block: Object<'_>, arguments: Vec<Object<'_>>) -> PyResult<InstructionRef> {
        let inst =
            self.editor.builder().jump(self.owner.block(&block)?, &self.owner.values(&arguments)?);
        Ok(self.owner.inst_ref(self.editor.function(), inst))
    }

    /// Ends the block with a branch on the truth of any value.
    fn branch(
        &mut self,
        condition: Object<'_>,
        if_true: Object<'_>,
        if_false: Object<'_>,
    ) -> PyResult<InstructionRef> {
        let (yes, no) = (self.owner.target(&if_true)?, self.owner.target(&if_false)?);
        let condition = self.owner.value(&condition)?;
        let inst =
            self.editor.branch(condition, (yes.0, &yes.1), (no.0, &no.1)).map_err(refusal)?;
        Ok(self.owner.inst_ref(self.editor.function(), inst))
    }

    /// Splits the block at the position, joins the halves with a jump, and moves to the start of
    /// the second half, which it gives. Both halves keep the handler.
    fn split_block(&mut self) -> BlockRef {
        let block = self.editor.builder().split_block();
        self.owner.block_ref(self.editor.function(), block)
    }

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

    /// Verifies the function so far and gives it. The builder can go on.
    fn finish(&self, py: Python<'_>) -> PyResult<Function> {
        let function = self.editor.function().clone();
        let function =
            interruptible(py, function.inst_count(), move || ir::Editor::new(function).finish())?;
        let function = function.map_err(|error| VerifyError::new_err(format!("{error:#}")))?;
        let mut function = match &self.owner.original {
            Some(original) => original.get().derive(py, function),
            None => Function::new(function),
        };
        function
            .live
            .foreign
            .extend(self.foreign.iter().map(|it| (Arc::clone(&it.0), it.1.clone_ref(py))));
        Ok(function)
    }

    fn __repr__(&self) -> String {
        format!("<Builder of {}>", self.editor.function().info.qualname)
    }
}

impl Builder {
    fn declare(
        &mut self,
        name: &str,
        label: Option<&str>,
        storage: &str,
        parameter: Option<ParameterKind>,
    ) -> PyResult<VariableRef> {
        let storage = Storage::from_word(storage)
            .ok_or_else(|| unknown("storage", storage, Storage::WORDS))?;
        let function = self.editor.builder().function_mut();
        let mut info = ir::VariableInfo::new(function.intern(name), storage);
        (info.parameter, info.label) = (parameter, label.map(|label| function.intern(label)));
        Ok(self.owner.variable_ref(function.add_variable(info)))
    }

    fn read(
        &mut self,
        word: &str,
        arguments: &[Object<'_>],
        keywords: &[String],
    ) -> PyResult<(Op, Vec<ir::Value>)> {
        operation::read(
            self.editor.builder().function_mut(),
            &self.owner,
            &mut self.foreign,
            word,
            arguments,
            keywords,
        )
    }

    fn place(&mut self, op: Op, operands: &[ir::Value], to: &[Object<'_>]) -> PyResult<ir::Inst> {
        let ends = op.properties().is_terminator();
        let expected = if ends { op.normal_edges().len() } else { 0 };
        if to.len() != expected {
            let message = format!("`{}` takes {expected} target(s), not {}", op.word(), to.len());
            return Err(ArgumentError::new_err(message));
        }
        let targets = to.iter().map(|it| self.owner.target(it)).collect::<PyResult<Vec<_>>>()?;
        let targets: Vec<_> = targets.iter().map(|(block, values)| (*block, &values[..])).collect();
        guarded(|| self.editor.emit(op, operands, &targets).map_err(refusal))
    }
}

fn refusal(error: ir::EditError) -> PyErr {
    ArgumentError::new_err(error.to_string())
}

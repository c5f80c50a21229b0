//! `Builder`: makes a function, or a changed copy of one.

mod edits;
mod operation;
mod refs;

use anabranch::ir::{self, Execution, Op, ParameterKind, Position, Storage};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use self::edits::wrong_type;
use self::operation::unknown;
use self::refs::{BlockRef, InstructionRef, Owner, ValueRef, VariableRef};
use crate::call::{Optional, guarded, interruptible};
use crate::errors::{ArgumentError, VerifyError};
use crate::function::Function;
use crate::live::Live;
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
    live: Live,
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
        let mut builder = if let Ok(original) = function.cast::<Function>() {
            Self::of(original.clone())
        } else if let Ok(name) = function.cast::<PyString>() {
            let mut info = ir::FunctionInfo::default();
            info.qualname = name.to_str()?.to_owned();
            info.name = info.qualname.rsplit('.').next().unwrap_or_default().to_owned();
            info.filename = "<builder>".into();
            Self {
                editor: ir::Editor::new(ir::Function::new(info)),
                live: Live::default(),
                owner: Owner::new(None),
            }
        } else {
            return Err(wrong_type("a name or a Function", &function));
        };
        let ir = builder.editor.builder().function_mut();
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
        Ok(builder)
    }

    /// Declares a parameter. The label of its type is kept and printed, but not interpreted.
    #[pyo3(signature = (name, *, label = None, kind = "parameter", storage = "local", default = Optional::Absent))]
    fn add_parameter(
        &mut self,
        py: Python<'_>,
        name: &str,
        label: Option<&str>,
        kind: &str,
        storage: &str,
        default: Optional<'_>,
    ) -> PyResult<VariableRef> {
        let kind = ParameterKind::from_word(kind)
            .ok_or_else(|| unknown("kind of parameter", kind, ParameterKind::WORDS))?;
        let default = default.given();
        let can_have_default =
            !matches!(kind, ParameterKind::VarPositional | ParameterKind::VarKeyword);
        if default.is_some() && !can_have_default {
            return Err(ArgumentError::new_err(format!(
                "a `{kind}` parameter cannot have a default"
            )));
        }
        self.check_order_of_defaults(py, name, kind, default.is_some())?;
        let storage = storage_named(storage)?;
        let variable = self.editor.add_parameter(name, kind).map_err(refusal)?;
        self.live.defaults.extend(default.map(|it| (name.to_owned(), it.unbind())));
        Ok(self.describe(variable, label, storage))
    }

    /// Declares a variable whose storage is `local`, `cell` or `free`.
    #[pyo3(signature = (name, *, label = None, storage = "local"))]
    fn add_variable(
        &mut self,
        name: &str,
        label: Option<&str>,
        storage: &str,
    ) -> PyResult<VariableRef> {
        let storage = storage_named(storage)?;
        let variable = self.editor.builder().function_mut().add_local(name);
        Ok(self.describe(variable, label, storage))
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

    /// Moves to the `start` or the `end` of a block, `before` or `after` an instruction, or onto an
    /// `edge`. It takes on the handler in force there, and the span of the code there.
    #[pyo3(signature = (*, start = None, end = None, before = None, after = None, edge = None))]
    fn position(
        &mut self,
        start: Option<Object<'_>>,
        end: Option<Object<'_>>,
        before: Option<Object<'_>>,
        after: Option<Object<'_>>,
        edge: Option<Object<'_>>,
    ) -> PyResult<()> {
        let position = match (start, end, before, after, edge) {
            (Some(block), None, None, None, None) => Position::Start(self.owner.block(&block)?),
            (None, Some(block), None, None, None) => Position::End(self.owner.block(&block)?),
            (None, None, Some(inst), None, None) => Position::Before(self.owner.inst(&inst)?),
            (None, None, None, Some(inst), None) => Position::After(self.owner.inst(&inst)?),
            (None, None, None, None, Some(edge)) => {
                let (last, index) = self.owner.edge(&edge)?;
                return self.editor.position_on_edge(last, index).map_err(refusal);
            }
            _ => {
                return Err(PyTypeError::new_err(
                    "give one of `start`, `end`, `before`, `after` and `edge`",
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

    /// Gives any object as a value. One that no constant can spell is kept in a hidden free
    /// variable.
    fn constant(&mut self, value: Object<'_>) -> PyResult<ValueRef> {
        let binding = self.live.binding(&value, self.editor.function())?;
        Ok(self.owner.value_ref(self.editor.value_of(&binding)))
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

    /// Verifies the function so far and gives it. The builder can go on.
    fn finish(&self, py: Python<'_>) -> PyResult<Function> {
        let function = self.editor.function().clone();
        let function =
            interruptible(py, function.inst_count(), move || ir::Editor::new(function).finish())?;
        let function = function.map_err(|error| VerifyError::new_err(format!("{error:#}")))?;
        Ok(self.attach(py, function))
    }

    fn __repr__(&self) -> String {
        format!("<Builder of {}>", self.editor.function().info.qualname)
    }
}

impl Builder {
    fn of(original: Bound<'_, Function>) -> Self {
        let (ir, live) = (
            ir::Function::clone(original.get().ir()),
            original.get().live.clone_ref(original.py()),
        );
        Self { editor: ir::Editor::new(ir), live, owner: Owner::new(Some(original.unbind())) }
    }

    /// Gives IR the source and the live objects that go with this builder's.
    fn attach(&self, py: Python<'_>, ir: ir::Function) -> Function {
        let source = self.owner.original.as_ref().and_then(|it| it.get().source.clone());
        let mut function = Function::new(ir).with_source(source);
        function.live = self.live.clone_ref(py);
        function
    }

    fn describe(
        &mut self,
        variable: ir::Variable,
        label: Option<&str>,
        storage: Storage,
    ) -> VariableRef {
        let function = self.editor.builder().function_mut();
        function.variable_mut(variable).label = label.map(|label| function.intern(label));
        function.variable_mut(variable).storage = storage;
        self.owner.variable_ref(variable)
    }

    /// Among positional parameters, Python has defaults only for the last ones.
    fn check_order_of_defaults(
        &self,
        py: Python<'_>,
        name: &str,
        kind: ParameterKind,
        has_default: bool,
    ) -> PyResult<()> {
        let mut optional: Vec<String> = self.live.defaults.iter().map(|it| it.0.clone()).collect();
        if let Some(original) =
            self.owner.original.as_ref().filter(|_| kind <= ParameterKind::Positional)
        {
            let defaults =
                py.import("anabranch._live")?.call_method1("defaults_of", (original,))?;
            optional.extend(defaults.cast::<PyDict>()?.keys().extract::<Vec<String>>()?);
        }
        if kind > ParameterKind::Positional || optional.is_empty() && !has_default {
            return Ok(());
        }
        let function = self.editor.function();
        for other in function.parameters() {
            let (other_kind, other) =
                (function.variable(other).parameter, function.variable_name(other));
            let is_optional = optional.iter().any(|it| it == other);
            let (first, second) = match other_kind <= Some(kind) {
                true if is_optional && !has_default => (other, name),
                false
                    if other_kind == Some(ParameterKind::Positional)
                        && has_default
                        && !is_optional =>
                {
                    (name, other)
                }
                _ => continue,
            };
            return Err(ArgumentError::new_err(format!(
                "`{second}` needs a default, as it follows `{first}`, which has one"
            )));
        }
        Ok(())
    }

    fn read(
        &mut self,
        word: &str,
        arguments: &[Object<'_>],
        keywords: &[String],
    ) -> PyResult<(Op, Vec<ir::Value>)> {
        let function = self.editor.builder().function_mut();
        Ok(
            match operation::read(function, &self.owner, &mut self.live, word, arguments, keywords)?
            {
                (op @ Op::MakeFunction(child), cells) => {
                    (op, self.with_captured_cells(child, cells))
                }
                other => other,
            },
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

fn storage_named(word: &str) -> PyResult<Storage> {
    Storage::from_word(word).ok_or_else(|| unknown("storage", word, Storage::WORDS))
}

fn refusal(error: ir::EditError) -> PyErr {
    ArgumentError::new_err(error.to_string())
}

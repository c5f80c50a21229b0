//! The methods of `Instruction`.

use std::sync::Arc;

use anabranch::ir::{self, Immediate, Op};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyAttributeError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::call::with_stack;
use crate::constant;
use crate::function::Function;
use crate::handles::{Block, Instruction, Value, Variable};
use crate::span::Span;

impl Instruction {
    fn operation(&self) -> Op {
        self.body.op(self.id)
    }

    fn find_immediate<T>(&self, pick: impl FnMut(Immediate) -> Option<T>) -> Option<T> {
        self.operation().immediates().into_iter().find_map(pick)
    }

    fn immediate<'py>(&self, py: Python<'py>, immediate: Immediate) -> PyResult<Bound<'py, PyAny>> {
        let body = &self.body;
        match immediate {
            Immediate::Variable(id) => Variable::new(body, id).into_bound_py_any(py),
            Immediate::Name(name) => body.name(name).into_bound_py_any(py),
            Immediate::Names(list) => self.names(py, list).map(Bound::into_any),
            Immediate::Constant(id) => constant::to_python(py, body.constant(id)),
            Immediate::Child(id) => Function::new(Arc::clone(body.child(id))).into_bound_py_any(py),
            Immediate::Count(count) => count.into_bound_py_any(py),
            Immediate::Word(word) => word.into_bound_py_any(py),
        }
    }

    fn names<'py>(&self, py: Python<'py>, list: ir::NameList) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.body.names(list).iter().map(|&name| self.body.name(name)))
    }
}

#[pymethods]
impl Instruction {
    #[classattr]
    fn __match_args__() -> (&'static str, &'static str, &'static str) {
        ("op", "operands", "results")
    }

    /// The operation's word in the text form: `load`, `call`, `return`.
    #[getter]
    fn op(&self) -> &'static str {
        self.operation().word()
    }

    /// The values that it uses. The arguments of edges are not among them.
    #[getter]
    fn operands<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        Value::tuple(py, &self.body, self.body.operands(self.id).iter().copied())
    }

    /// The values that it gives. If it ends its block, they exist on the first edge only.
    #[getter]
    fn results<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        Value::tuple(py, &self.body, self.body.results(self.id))
    }

    /// The first result, if there is one.
    #[getter]
    fn result(&self) -> Option<Value> {
        Some(Value::new(&self.body, self.body.result(self.id)?))
    }

    /// The fixed parts of the operation, in the order of the text form.
    #[getter]
    fn immediates<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let objects = self.operation().immediates().into_iter().map(|it| self.immediate(py, it));
        PyTuple::new(py, objects.collect::<PyResult<Vec<_>>>()?)
    }

    /// The variable that it names, if any.
    #[getter]
    fn variable(&self) -> Option<Variable> {
        Some(Variable::new(&self.body, self.operation().variable()?))
    }

    /// The name of its variable, global, attribute or module, if it has one.
    #[getter]
    fn name(&self) -> Option<&str> {
        self.find_immediate(|immediate| match immediate {
            Immediate::Variable(variable) => Some(self.body.variable_name(variable)),
            Immediate::Name(name) => Some(self.body.name(name)),
            _ => None,
        })
    }

    /// The operator of `unary`, `binary`, `in_place` and `compare`, named as in `operator`.
    #[getter]
    fn operator(&self) -> Option<&'static str> {
        match self.operation() {
            Op::Unary(operator) => Some(operator.word()),
            Op::Binary(operator) | Op::InPlace(operator) => Some(operator.word()),
            Op::Compare(operator) => Some(operator.word()),
            _ => None,
        }
    }

    /// The keywords under which `call` passes its last operands, or those of a class pattern.
    #[getter]
    fn keywords<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        match self.operation() {
            Op::Call(list) | Op::MatchClass(_, list) => self.names(py, list),
            _ => Ok(PyTuple::empty(py)),
        }
    }

    /// The object that `const` gives. Other instructions lack this attribute, so that the pattern
    /// `Instruction(constant=None)` matches only the constant `None`.
    #[getter]
    fn constant<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        match self.operation() {
            Op::Const(id) => constant::to_python(py, self.body.constant(id)),
            op => Err(PyAttributeError::new_err(format!("`{}` has no constant", op.word()))),
        }
    }

    /// The block that holds it.
    #[getter]
    fn block(&self) -> Block {
        Block::new(&self.body, self.body.block_of(self.id))
    }

    /// The text that it carries out: for a load or a store, just the name.
    #[getter]
    fn span(&self) -> Span {
        Span(self.body.span(self.id))
    }

    /// The innermost `ast` node that holds its span, if it was made from source.
    #[getter]
    fn node<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.body.syntax(py)?.map(|it| it.call_method1("node_at", (self.span(),))).transpose()
    }

    /// The innermost `ast` statement that it is part of, if it was made from source.
    #[getter]
    fn statement<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.body.syntax(py)?.map(|it| it.call_method1("statement_at", (self.span(),))).transpose()
    }

    /// Whether it is the first of its statement. Only source says so.
    #[getter]
    fn starts_statement(&self) -> bool {
        self.body.origin(self.id).starts_statement
    }

    /// The offset of the bytecode instruction that it was lifted from, if any.
    #[getter]
    fn offset(&self) -> Option<u32> {
        self.body.origin(self.id).offset
    }

    /// The construct that it is part of, where `op` does not tell: `loop_target`, `implicit`.
    #[getter]
    fn role(&self) -> &'static str {
        self.body.origin(self.id).role.word()
    }

    /// Whether it can raise.
    #[getter]
    fn raises(&self) -> bool {
        self.operation().properties().raises()
    }

    /// Whether it can suspend a generator or a coroutine.
    #[getter]
    fn suspends(&self) -> bool {
        self.operation().properties().suspends()
    }

    /// Whether it changes something other than its results.
    #[getter]
    fn has_effects(&self) -> bool {
        self.operation().properties().has_effects()
    }

    fn __str__(&self) -> String {
        with_stack(|| ir::Printer::new(&self.body).inst(self.id).to_string())
    }

    fn __repr__(&self) -> String {
        format!("<Instruction {}>", self.__str__())
    }
}

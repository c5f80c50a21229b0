//! `Block`, `Edge`, `Instruction`, `Value` and `Variable`: each is an id, with the function that
//! gives it meaning.

use anabranch::ir;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::body::Body;
use crate::call::with_stack;
use crate::span::Span;

/// Declares an immutable class that wraps an id of one function.
macro_rules! handle {
    ($(#[$meta:meta])* $name:ident($id:ty), $word:literal) => {
        $(#[$meta])*
        #[pyclass(frozen, eq, hash, module = "anabranch")]
        #[derive(Clone, PartialEq, Eq, Hash)]
        pub(crate) struct $name {
            pub(crate) id: $id,
            pub(crate) body: Body,
        }

        impl $name {
            pub(crate) fn new(body: &Body, id: $id) -> Self {
                Self { id, body: body.clone() }
            }

            /// The id, or an error if it is another function's.
            pub(crate) fn id_in(&self, body: &Body) -> PyResult<$id> {
                body.require_same(&self.body, $word).map(|()| self.id)
            }

            pub(crate) fn tuple<'py>(
                py: Python<'py>,
                body: &Body,
                ids: impl IntoIterator<Item = $id>,
            ) -> PyResult<Bound<'py, PyTuple>> {
                PyTuple::new(py, Vec::from_iter(ids.into_iter().map(|id| Self::new(body, id))))
            }
        }

        #[pymethods]
        impl $name {
            fn __copy__(this: Py<Self>) -> Py<Self> {
                this
            }

            #[pyo3(signature = (_memo, /))]
            fn __deepcopy__(this: Py<Self>, _memo: &Bound<'_, PyAny>) -> Py<Self> {
                this
            }
        }
    };
}

handle! {
    /// An operation with its operands and results.
    ///
    /// In a `match`, the positional patterns are `op`, `operands` and `results`.
    Instruction(ir::Inst), "instruction"
}

handle! {
    /// Instructions that run one after the other, and the edges out of the last.
    Block(ir::Block), "block"
}

#[pymethods]
impl Block {
    /// Its place in `Function.blocks`.
    #[getter]
    fn index(&self) -> usize {
        self.id.index()
    }

    /// The values that each edge into it passes.
    #[getter]
    fn parameters<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        Value::tuple(py, &self.body, self.body.block_parameters(self.id).iter().copied())
    }

    /// Its instructions, the terminator included.
    #[getter]
    fn instructions<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        Instruction::tuple(py, &self.body, self.body.insts(self.id).iter().copied())
    }

    /// The last instruction.
    #[getter]
    fn terminator(&self) -> Option<Instruction> {
        Some(Instruction::new(&self.body, self.body.terminator(self.id)?))
    }

    /// The edges out of it: the normal ones, then the `unwind` edge if there is one.
    #[getter]
    fn edges<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        Edge::tuple(py, &self.body, (0..self.body.edges(self.id).len()).map(|at| (self.id, at)))
    }

    /// The target of each edge.
    #[getter]
    fn successors<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        Block::tuple(py, &self.body, self.body.edges(self.id).iter().map(|edge| edge.target))
    }

    /// Where an exception raised here goes. With `None` it leaves the function.
    #[getter]
    fn handler(&self) -> Option<Block> {
        Some(Block::new(&self.body, self.body.handler(self.id)?))
    }

    fn __str__(&self) -> String {
        let printer = ir::Printer::new(&self.body);
        let lines = self.body.insts(self.id).iter().map(|&id| format!("\n  {}", printer.inst(id)));
        format!("{}:{}", printer.block(self.id), with_stack(|| lines.collect::<String>()))
    }

    fn __repr__(&self) -> String {
        self.id.to_string()
    }
}

handle! {
    /// A way out of a block.
    Edge((ir::Block, usize)), "edge"
}

impl Edge {
    fn data(&self) -> &ir::Edge {
        &self.body.edges(self.id.0)[self.id.1]
    }
}

#[pymethods]
impl Edge {
    #[classattr]
    fn __match_args__() -> (&'static str, &'static str, &'static str) {
        ("kind", "source", "target")
    }

    /// Why control takes it: `next`, `true`, `false`, `item`, `done` or `unwind`.
    #[getter]
    fn kind(&self) -> &'static str {
        self.data().kind.word()
    }

    /// The block that it leaves.
    #[getter]
    fn source(&self) -> Block {
        Block::new(&self.body, self.id.0)
    }

    /// The block that it enters.
    #[getter]
    fn target(&self) -> Block {
        Block::new(&self.body, self.data().target)
    }

    /// The values that it passes to the target's parameters.
    #[getter]
    fn arguments<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        Value::tuple(py, &self.body, self.body.arguments(self.data()).iter().copied())
    }

    fn __repr__(&self) -> String {
        format!("<Edge {} from {} to {}>", self.kind(), self.id.0, self.data().target)
    }
}

handle! {
    /// An SSA value: a result of an instruction, or a parameter of a block.
    Value(ir::Value), "value"
}

#[pymethods]
impl Value {
    #[classattr]
    fn __match_args__() -> (&'static str,) {
        ("definition",)
    }

    /// The 3 of `v3`.
    #[getter]
    fn index(&self) -> usize {
        self.id.index()
    }

    /// Its variable's name in SSA form. A temporary has a name that no variable can: `$v3`.
    #[getter]
    fn name(&self) -> String {
        match self.body.value_variable(self.id) {
            Some(variable) => self.body.variable_name(variable).to_owned(),
            None => format!("${}", self.id),
        }
    }

    /// The variable that it is named after, in SSA form.
    #[getter]
    fn variable(&self) -> Option<Variable> {
        Some(Variable::new(&self.body, self.body.value_variable(self.id)?))
    }

    /// The instruction whose result it is, or the block whose parameter it is.
    #[getter]
    fn definition(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        match self.body.definition(self.id) {
            ir::Definition::Result(inst) => Instruction::new(&self.body, inst).into_py_any(py),
            ir::Definition::Parameter(block) => Block::new(&self.body, block).into_py_any(py),
        }
    }

    fn __repr__(&self) -> String {
        match self.body.value_variable(self.id) {
            Some(variable) => format!("<Value {} {}>", self.id, self.body.variable_name(variable)),
            None => format!("<Value {}>", self.id),
        }
    }
}

handle! {
    /// A variable of a function, kept in a slot or in a cell.
    Variable(ir::Variable), "variable"
}

#[pymethods]
impl Variable {
    #[classattr]
    fn __match_args__() -> (&'static str,) {
        ("name",)
    }

    /// Its place in `Function.variables`.
    #[getter]
    fn index(&self) -> usize {
        self.id.index()
    }

    /// The name, after private-name mangling.
    #[getter]
    fn name(&self) -> &str {
        self.body.variable_name(self.id)
    }

    /// Where its value is kept: `local`, `cell` or `free`.
    #[getter]
    fn storage(&self) -> &'static str {
        self.body.variable(self.id).storage.word()
    }

    /// How its argument is passed, or `None` if it is not a parameter.
    #[getter]
    fn parameter(&self) -> Option<&'static str> {
        self.body.variable(self.id).parameter.map(ir::ParameterKind::word)
    }

    /// Who can name it: `user`, `comprehension` or `hidden`.
    #[getter]
    fn visibility(&self) -> &'static str {
        self.body.variable(self.id).visibility.word()
    }

    /// Whether any call may read it through the frame, as `locals()` does.
    #[getter]
    fn pinned(&self) -> bool {
        self.body.variable(self.id).pinned
    }

    /// The label of its type. For a parameter from source, the text of the annotation.
    #[getter]
    fn label(&self) -> Option<&str> {
        self.body.variable(self.id).label.map(|label| self.body.name(label))
    }

    /// Where a parameter is declared.
    #[getter]
    fn span(&self) -> Span {
        Span(self.body.variable(self.id).span)
    }

    fn __repr__(&self) -> String {
        format!("<Variable {}>", self.name())
    }
}

//! `Function`. Other files add its methods for graphs, analyses, passes, pictures and emitting.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use anabranch::ir;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};
use pyo3::{PyTraverseError, PyVisit};

use crate::body::Body;
use crate::call::interruptible;
use crate::constant::text_to_python;
use crate::errors::{UnknownNameError, VerifyError};
use crate::handles::{Block, Instruction, Variable};
use crate::live::Live;
use crate::span::Span;

/// The IR of a function, a lambda, a class body or a module body. It is immutable.
#[pyclass(frozen, weakref, module = "anabranch")]
pub(crate) struct Function {
    pub(crate) body: Body,
    pub(crate) live: Live,
    /// The text of the whole file, if it was made from source. Comparing ignores it.
    pub(crate) source: Option<Arc<str>>,
    blocks: OnceLock<Py<PyTuple>>,
    pub(crate) graph: OnceLock<Py<PyAny>>,
    pub(crate) graph_without_exceptions: OnceLock<Py<PyAny>>,
}

impl Function {
    /// `ir` must be compact and pass the verifier.
    pub(crate) fn new(ir: impl Into<Arc<ir::Function>>) -> Self {
        Self::of(Body::new(ir.into()))
    }

    pub(crate) fn of(body: Body) -> Self {
        Self {
            body,
            live: Live::default(),
            source: None,
            blocks: OnceLock::new(),
            graph: OnceLock::new(),
            graph_without_exceptions: OnceLock::new(),
        }
    }

    pub(crate) fn with_source(self, source: Option<Arc<str>>) -> Self {
        self.body.set_source(source.as_ref());
        Self { source, ..self }
    }

    pub(crate) fn ir(&self) -> &Arc<ir::Function> {
        &self.body
    }

    /// The instructions here and in nested functions: the size of work on all of them.
    pub(crate) fn size(&self) -> usize {
        self.ir().walk().map(ir::Function::inst_count).sum()
    }

    /// Another form of this function, with the same source and live origin.
    pub(crate) fn derive(&self, py: Python<'_>, ir: impl Into<Arc<ir::Function>>) -> Self {
        Self { live: self.live.clone_ref(py), ..Self::new(ir) }.with_source(self.source.clone())
    }

    /// This function or one nested in it.
    pub(crate) fn nested(&self, py: Python<'_>, ir: &Arc<ir::Function>) -> Self {
        let mut nested = self.derive(py, Arc::clone(ir));
        if !Arc::ptr_eq(ir, self.ir()) {
            (nested.live.function, nested.live.defaults) = (None, Vec::new());
            if let Some(key) = self.globals_key_of(ir) {
                nested.live.globals = self.live.foreign_globals(key).map(|it| it.clone_ref(py));
            }
        }
        nested
    }

    /// The key of the globals that a nested function runs with, unless they are this one's.
    fn globals_key_of(&self, nested: &Arc<ir::Function>) -> Option<&str> {
        if self.live.foreign.is_empty() {
            return None;
        }
        let owners = self.body.descendants().filter(|it| it.info.globals.is_some());
        let around = owners.filter(|it| it.walk().any(|inner| std::ptr::eq(inner, &**nested)));
        around.last()?.info.globals.as_deref()
    }
}

#[pymethods]
impl Function {
    /// As `co_name`: `total`, `<lambda>`, `<module>`.
    #[getter]
    fn name(&self) -> &str {
        &self.body.info.name
    }

    /// As `__qualname__`: `Cart.total`.
    #[getter]
    fn qualname(&self) -> &str {
        &self.body.info.qualname
    }

    /// As `co_filename`.
    #[getter]
    fn filename(&self) -> &str {
        &self.body.info.filename
    }

    /// As `co_firstlineno`.
    #[getter]
    fn first_line(&self) -> u32 {
        self.body.info.first_line
    }

    /// The whole definition, decorators aside.
    #[getter]
    fn span(&self) -> Span {
        Span(self.body.info.span)
    }

    /// What kind of code this is: `function`, `lambda`, `module`, `class` and so on.
    #[getter]
    fn kind(&self) -> &'static str {
        self.body.info.kind.word()
    }

    /// What a call does: `plain`, `generator`, `coroutine` and so on.
    #[getter]
    fn execution(&self) -> &'static str {
        self.body.info.execution.word()
    }

    /// What made it: `source`, `bytecode` or `builder`.
    #[getter]
    fn front(&self) -> &'static str {
        self.body.info.front.word()
    }

    /// How it holds its variables: `slots` or `ssa`.
    #[getter]
    fn form(&self) -> &'static str {
        self.body.info.form.word()
    }

    /// The version of Python whose semantics it follows, such as `(3, 12)`.
    #[getter]
    fn python_version(&self) -> (u8, u8) {
        (3, self.body.info.python_version.minor())
    }

    /// A function's docstring.
    #[getter]
    fn docstring<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyString>>> {
        self.body.info.docstring.as_ref().map(|text| text_to_python(py, text)).transpose()
    }

    /// The label of the result's type. From source, the text of the return annotation.
    #[getter]
    fn result_label(&self) -> Option<&str> {
        self.body.info.result_label.map(|label| self.body.name(label))
    }

    /// Every block, the entry first. Some may be unreachable.
    #[getter]
    pub(crate) fn blocks<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        if let Some(blocks) = self.blocks.get() {
            return Ok(blocks.bind(py).clone());
        }
        let blocks = Block::tuple(py, &self.body, self.body.blocks())?;
        Ok(self.blocks.get_or_init(|| blocks.unbind()).bind(py).clone())
    }

    /// Every instruction, block by block.
    #[getter]
    fn instructions<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let ids = self.body.blocks().flat_map(|block| self.body.insts(block));
        Instruction::tuple(py, &self.body, ids.copied())
    }

    /// Every variable, in the order of declaration. Several may share a name.
    #[getter]
    fn variables<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        Variable::tuple(py, &self.body, self.body.variables())
    }

    /// The parameters, in the order of the signature.
    #[getter]
    fn parameters<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        Variable::tuple(py, &self.body, self.body.parameters())
    }

    /// The free variables, in the order of the closure.
    #[getter]
    fn free_variables<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        Variable::tuple(py, &self.body, self.body.free_variables())
    }

    /// The functions nested directly in this one.
    #[getter]
    fn children<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.body.children().iter().map(|child| self.nested(py, child)))
    }

    /// This function and all that are nested in it, each before its own children.
    fn walk(&self, py: Python<'_>) -> Vec<Self> {
        let all = std::iter::once(self.ir()).chain(self.body.descendants());
        all.map(|function| self.nested(py, function)).collect()
    }

    /// The function with this qualified name: this one, or one nested in it.
    ///
    /// `<locals>` may be left out. Of several with one name it is the last, unless a line is given,
    /// as in `Cart.total@12`.
    fn find(&self, py: Python<'_>, name: &str) -> PyResult<Self> {
        let found = self.body.find(name).map_err(|e| UnknownNameError::new_err(e.to_string()))?;
        let shared = self.body.descendants().find(|it| std::ptr::eq(Arc::as_ptr(it), found));
        Ok(self.nested(py, shared.unwrap_or(self.ir())))
    }

    /// Raises `VerifyError` if this function, or one nested in it, breaks a rule of the IR.
    fn verify(&self, py: Python<'_>) -> PyResult<()> {
        let ir = Arc::clone(self.ir());
        let verdict = interruptible(py, self.size(), move || ir.walk().try_for_each(ir::verify))?;
        verdict.map_err(|error| VerifyError::new_err(error.to_string()))
    }

    fn __str__(&self, py: Python<'_>) -> PyResult<String> {
        let ir = Arc::clone(self.ir());
        interruptible(py, self.size(), move || ir.to_string())
    }

    fn __repr__(&self) -> String {
        let ir::FunctionInfo { qualname, filename, first_line, .. } = &self.body.info;
        format!("<Function {qualname} at {filename}:{first_line}>")
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.body == other.body
    }

    fn __hash__(&self) -> u64 {
        let mut hasher = rustc_hash::FxHasher::default();
        (&self.body, self.qualname()).hash(&mut hasher);
        hasher.finish()
    }

    fn __copy__(this: Py<Self>) -> Py<Self> {
        this
    }

    #[pyo3(signature = (_memo, /))]
    fn __deepcopy__(this: Py<Self>, _memo: &Bound<'_, PyAny>) -> Py<Self> {
        this
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.live.traverse(&visit)
    }
}

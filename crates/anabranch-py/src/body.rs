//! The IR behind a `Function`, which its blocks, instructions, values and variables share.

use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anabranch::ir;
use pyo3::prelude::*;
use pyo3::types::PyWeakrefReference;

use crate::call::with_stack;
use crate::errors::ArgumentError;
use crate::function::Function;

/// Two bodies are equal if their text is. Ids then mean the same in both.
#[derive(Clone)]
pub(crate) struct Body(Arc<Shared>);

struct Shared {
    ir: Arc<ir::Function>,
    text: OnceLock<String>,
    /// The `Function` that pickles refer to. One object for all parts is stored only once.
    pickled: Mutex<Option<Py<PyWeakrefReference>>>,
}

impl Body {
    pub(crate) fn new(ir: Arc<ir::Function>) -> Self {
        Self(Arc::new(Shared { ir, text: OnceLock::new(), pickled: Mutex::new(None) }))
    }

    /// The text form.
    pub(crate) fn text(&self) -> &str {
        self.0.text.get_or_init(|| with_stack(|| self.0.ir.to_string()))
    }

    /// Refuses an id that came from another function.
    pub(crate) fn require_same(&self, other: &Body, what: &str) -> PyResult<()> {
        if self == other {
            return Ok(());
        }
        let name = &self.info.qualname;
        Err(ArgumentError::new_err(format!("the {what} is not part of this function, `{name}`")))
    }

    /// A `Function` with this body, for a pickle to refer to.
    pub(crate) fn function<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let pickled = || self.0.pickled.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(function) = pickled().as_ref().and_then(|weak| weak.bind(py).upgrade()) {
            return Ok(function);
        }
        let function = Bound::new(py, Function::of(self.clone()))?.into_any();
        let weak = PyWeakrefReference::new(&function)?.unbind();
        *pickled() = Some(weak);
        Ok(function)
    }
}

impl Deref for Body {
    type Target = Arc<ir::Function>;

    fn deref(&self) -> &Self::Target {
        &self.0.ir
    }
}

impl PartialEq for Body {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(self, other)
            || self.info.qualname == other.info.qualname && self.text() == other.text()
    }
}

impl Eq for Body {}

impl Hash for Body {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.info.first_line, self.block_count(), self.variable_count()).hash(state);
    }
}

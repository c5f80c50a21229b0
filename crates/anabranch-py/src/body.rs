//! The IR behind a `Function`, which its blocks, instructions, values and variables share.

use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use anabranch::ir;
use pyo3::prelude::*;
use pyo3::types::PyWeakrefReference;

use crate::call::with_stack;
use crate::errors::ArgumentError;

/// Two bodies are equal if their text is. Ids then mean the same in both.
#[derive(Clone)]
pub(crate) struct Body(Arc<Shared>);

struct Shared {
    ir: Arc<ir::Function>,
    text: OnceLock<String>,
    /// The text of the file, if it was made from source.
    source: OnceLock<Arc<str>>,
    /// The `Function` that pickles refer to. One object for all parts is stored only once.
    pickled: Mutex<Option<Py<PyWeakrefReference>>>,
}

impl Body {
    pub(crate) fn new(ir: Arc<ir::Function>) -> Self {
        Self(Arc::new(Shared {
            ir,
            text: OnceLock::new(),
            source: OnceLock::new(),
            pickled: Mutex::new(None),
        }))
    }

    /// The text form.
    pub(crate) fn text(&self) -> &str {
        self.0.text.get_or_init(|| with_stack(|| self.0.ir.to_string()))
    }

    pub(crate) fn set_source(&self, source: Option<&Arc<str>>) {
        source.into_iter().for_each(|text| _ = self.0.source.set(Arc::clone(text)));
    }

    /// The `anabranch._syntax.Syntax` of its file. Questions mostly come file by file, so the last
    /// one is kept at hand.
    pub(crate) fn syntax<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        static LAST: Mutex<Option<(Arc<str>, Py<PyAny>)>> = Mutex::new(None);
        let last = || LAST.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(text) = self.0.source.get() else { return Ok(None) };
        if let Some((_, syntax)) = last().as_ref().filter(|it| Arc::ptr_eq(&it.0, text)) {
            return Ok(Some(syntax.bind(py).clone()));
        }
        let syntax = py
            .import("anabranch._syntax")?
            .call_method1("syntax_of", (&**text, &*self.info.filename))?;
        // Freeing the old one can run Python code, which must not find the lock held.
        let old = last().replace((Arc::clone(text), syntax.clone().unbind()));
        drop(old);
        Ok(Some(syntax))
    }

    /// Refuses an id that came from another function.
    pub(crate) fn require_same(&self, other: &Body, what: &str) -> PyResult<()> {
        if self == other {
            return Ok(());
        }
        let name = &self.info.qualname;
        Err(ArgumentError::new_err(format!("the {what} is not part of this function, `{name}`")))
    }

    pub(crate) fn pickled(&self) -> MutexGuard<'_, Option<Py<PyWeakrefReference>>> {
        self.0.pickled.lock().unwrap_or_else(PoisonError::into_inner)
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

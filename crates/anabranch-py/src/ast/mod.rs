//! Makes the nodes of Python's `ast` module from the emitter's syntax, at the original positions.

mod expressions;
mod patterns;
mod statements;

use anabranch::emit::syntax::Id;
use anabranch::ir::Span;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};
use rustc_hash::FxHashMap;

/// The compiler counts positions in a C `int`, and adds to them.
const LARGEST_POSITION: u32 = 1 << 30;

type Node<'py> = PyResult<Bound<'py, PyAny>>;

/// A class of the `ast` module, which is looked up once.
macro_rules! class {
    ($py:expr, $name:ident) => {{
        static CLASS: pyo3::sync::PyOnceLock<Py<PyAny>> = pyo3::sync::PyOnceLock::new();
        CLASS.import($py, "ast", stringify!($name))?
    }};
}

/// A node with these fields, in the order of its `_fields`.
macro_rules! node {
    ($this:ident, $name:ident $(, $field:expr)*) => {
        $crate::ast::class!($this.py, $name).call1(($($field,)*))?
    };
}

/// The one instance of a class without fields.
macro_rules! word {
    ($this:ident, $name:ident) => {{
        static WORD: pyo3::sync::PyOnceLock<Py<PyAny>> = pyo3::sync::PyOnceLock::new();
        let make = || PyResult::Ok($crate::ast::class!($this.py, $name).call0()?.unbind());
        WORD.get_or_try_init($this.py, make)?.bind($this.py)
    }};
}

use {class, node, word};

pub(crate) struct Nodes<'py> {
    py: Python<'py>,
    /// Negative numbers and tuples are spelled out, as the parser would have them.
    is_as_parsed: bool,
    /// The line of the code before, for code that has none.
    line: u32,
    names: FxHashMap<Id, Bound<'py, PyString>>,
    /// The compiler might give a `SyntaxWarning`.
    pub(crate) may_warn: bool,
}

/// A span as the compiler accepts it, where -1 stands for a column that is not known.
#[derive(Clone, Copy)]
struct Position([i32; 4]);

impl<'py> Nodes<'py> {
    pub(crate) fn new(py: Python<'py>, first_line: u32, is_as_parsed: bool) -> Self {
        let line = first_line.clamp(1, LARGEST_POSITION);
        Self { py, is_as_parsed, line, names: FxHashMap::default(), may_warn: false }
    }

    fn position(&mut self, span: Span) -> Position {
        let parts = [span.line, span.column, span.end_line, span.end_column];
        if span.is_known() && parts.iter().all(|&it| it <= LARGEST_POSITION) {
            self.line = span.line;
            if parts[..2] <= parts[2..] {
                return Position(parts.map(u32::cast_signed));
            }
        }
        Position([self.line.cast_signed(), -1, self.line.cast_signed(), -1])
    }

    fn place(&self, node: Bound<'py, PyAny>, Position(parts): Position) -> Node<'py> {
        let py = self.py;
        node.setattr(intern!(py, "lineno"), parts[0])?;
        node.setattr(intern!(py, "col_offset"), parts[1])?;
        node.setattr(intern!(py, "end_lineno"), parts[2])?;
        node.setattr(intern!(py, "end_col_offset"), parts[3])?;
        Ok(node)
    }

    /// The compiler takes it on trust that a name is interned.
    fn name(&mut self, name: &Id) -> Bound<'py, PyString> {
        if let Some(known) = self.names.get(name) {
            return known.clone();
        }
        self.names.entry(name.clone()).or_insert(PyString::intern(self.py, name)).clone()
    }

    fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut make: impl FnMut(&mut Self, T) -> Node<'py>,
    ) -> PyResult<Bound<'py, PyList>> {
        let list = PyList::empty(self.py);
        items.into_iter().try_for_each(|item| list.append(make(self, item)?))?;
        Ok(list)
    }
}

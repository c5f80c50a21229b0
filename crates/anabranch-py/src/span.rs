//! `Span`.

use anabranch::ir;
use pyo3::prelude::*;
use pyo3::types::PyType;

/// A range of source text, counted as `ast` does: lines from 1, columns in UTF-8 bytes from 0.
///
/// With no position, `line` is 0 and the span is false. If only the line is known, the rest is 0.
#[pyclass(frozen, eq, ord, hash, module = "anabranch")]
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Span(pub(crate) ir::Span);

#[pymethods]
impl Span {
    #[classattr]
    fn __match_args__() -> (&'static str, &'static str, &'static str, &'static str) {
        ("line", "column", "end_line", "end_column")
    }

    #[new]
    #[pyo3(signature = (line, column = 0, end_line = 0, end_column = 0))]
    fn new(line: u32, column: u32, end_line: u32, end_column: u32) -> Self {
        Self(ir::Span { line, column, end_line, end_column })
    }

    /// The first line.
    #[getter]
    fn line(&self) -> u32 {
        self.0.line
    }

    /// The column of the first byte.
    #[getter]
    fn column(&self) -> u32 {
        self.0.column
    }

    /// The last line.
    #[getter]
    fn end_line(&self) -> u32 {
        self.0.end_line
    }

    /// The column after the last byte.
    #[getter]
    fn end_column(&self) -> u32 {
        self.0.end_column
    }

    fn __bool__(&self) -> bool {
        self.0.is_known()
    }

    fn __repr__(&self) -> String {
        let ir::Span { line, column, end_line, end_column } = self.0;
        format!("Span({line}, {column}, {end_line}, {end_column})")
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (u32, u32, u32, u32)) {
        let ir::Span { line, column, end_line, end_column } = self.0;
        (py.get_type::<Self>(), (line, column, end_line, end_column))
    }
}

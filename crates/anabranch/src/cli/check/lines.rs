//! From spans, which count bytes from 0, to the places that people count in characters from 1.

use std::ops::Range;

use anabranch_ir::Span;

/// A span as reports give it. The end is just past the last character.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) line: u32,
    pub(super) column: u32,
    pub(super) end_line: u32,
    pub(super) end_column: u32,
}

/// The lines of a source text. Bytecode has none, and its columns stay in bytes.
pub(super) struct Lines<'a> {
    text: &'a str,
    starts: Vec<usize>,
}

impl<'a> Lines<'a> {
    pub(super) fn new(source: Option<&'a str>) -> Self {
        let starts = source.map(|text| {
            let breaks = memchr::memchr_iter(b'\n', text.as_bytes());
            std::iter::once(0).chain(breaks.map(|at| at + 1)).collect()
        });
        Self { text: source.unwrap_or_default(), starts: starts.unwrap_or_default() }
    }

    pub(super) fn text(&self) -> &'a str {
        self.text
    }

    /// The bytes of a line, without its ending.
    pub(super) fn range(&self, line: u32) -> Option<Range<usize>> {
        let start = *self.starts.get((line as usize).checked_sub(1)?)?;
        Some(start..self.starts.get(line as usize).map_or(self.text.len(), |next| next - 1))
    }

    /// The bytes of a span on its first line.
    pub(super) fn first_line_of(&self, span: Span) -> Option<Range<usize>> {
        let line = self.range(span.line)?;
        let at =
            |column: u32| self.text.floor_char_boundary(line.end.min(line.start + column as usize));
        let end = if span.end_line == span.line { at(span.end_column) } else { line.end };
        Some(at(span.column)..end.max(at(span.column)))
    }

    pub(super) fn place(&self, span: Span) -> Place {
        let (line, column) = (span.line.max(1), self.column(span.line, span.column));
        let (end_line, end_column) = match span.has_columns() {
            true => (span.end_line, self.column(span.end_line, span.end_column)),
            false => (line, column),
        };
        Place { line, column, end_line, end_column }
    }

    fn column(&self, line: u32, bytes: u32) -> u32 {
        let before = self.range(line).and_then(|line| self.text[line].get(..bytes as usize));
        before.map_or(bytes, |before| before.chars().count() as u32).saturating_add(1)
    }
}

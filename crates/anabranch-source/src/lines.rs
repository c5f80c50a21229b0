//! Byte offsets to spans, for a reader that moves through the text.

use std::cell::Cell;

use anabranch_ir::{SourceText, Span};
use ruff_text_size::{TextRange, TextSize};

/// A cursor on the lines of a text.
pub(crate) struct Lines<'a> {
    starts: &'a [u32],
    /// The index of the line last asked for. The next question is nearly always close to it.
    recent: Cell<usize>,
}

impl<'a> Lines<'a> {
    pub(crate) fn of(text: &'a SourceText<'_>) -> Self {
        Self { starts: text.line_starts(), recent: Cell::new(0) }
    }
    #[inline]
    pub(crate) fn span(&self, range: TextRange) -> Span {
        let (start, end) = (range.start().to_u32(), range.end().to_u32());
        let index = self.recent.get();
        match self.starts[index..index + 2] {
            [first, next] if first <= start && end < next => {
                let line = index as u32 + 1;
                Span { line, column: start - first, end_line: line, end_column: end - first }
            }
            _ => self.distant_span(start, end),
        }
    }

    /// The line of an offset, counted from 1.
    pub(crate) fn line(&self, offset: TextSize) -> u32 {
        self.index_near(self.recent.get(), offset.to_u32()) as u32 + 1
    }

    fn distant_span(&self, start: u32, end: u32) -> Span {
        let first = self.index_near(self.recent.get(), start);
        let last = self.index_near(first, end);
        self.recent.set(first);
        Span {
            line: first as u32 + 1,
            column: start - self.starts[first],
            end_line: last as u32 + 1,
            end_column: end - self.starts[last],
        }
    }

    fn index_near(&self, mut index: usize, offset: u32) -> usize {
        const STEPS: usize = 6;
        for _ in 0..STEPS {
            if offset >= self.starts[index + 1] {
                index += 1;
            } else if offset < self.starts[index] {
                index -= 1;
            } else {
                return index;
            }
        }
        self.starts.partition_point(|&start| start <= offset) - 1
    }
}

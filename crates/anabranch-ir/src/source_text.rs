//! The text that spans refer to, indexed by line.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use crate::origin::Span;

/// A file's text. Its lines are indexed once, when the first is asked for.
#[derive(Clone, Debug, Default)]
pub struct SourceText<'a> {
    text: Cow<'a, str>,
    line_starts: OnceLock<Vec<u32>>,
}

impl<'a> SourceText<'a> {
    /// Takes the text as Python does: without a byte order mark, and with `\n` for each `\r\n`
    /// and `\r`.
    pub fn new(text: impl Into<Cow<'a, str>>) -> Self {
        let mut text = text.into();
        if text.starts_with('\u{feff}') || memchr::memchr(b'\r', text.as_bytes()).is_some() {
            let unmarked = text.strip_prefix('\u{feff}').unwrap_or(&text);
            text = unmarked.replace("\r\n", "\n").replace('\r', "\n").into();
        }
        Self { text, line_starts: OnceLock::new() }
    }

    /// The whole text.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The whole text, to keep.
    pub fn into_text(self) -> Cow<'a, str> {
        self.text
    }

    /// The offset at which each line starts, and then one past the end of the text.
    pub fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let breaks = memchr::memchr_iter(b'\n', self.text.as_bytes());
            let mut starts = Vec::with_capacity(self.text.len() / 32 + 2);
            starts.push(0);
            starts.extend(breaks.chain([self.text.len()]).map(|end| end as u32 + 1));
            starts
        })
    }

    /// The bytes of a line, counted from 1, without its break.
    pub fn line_range(&self, line: u32) -> Option<Range<usize>> {
        match *self.line_starts().get((line as usize).checked_sub(1)?..)? {
            [start, next, ..] => Some(start as usize..next as usize - 1),
            _ => None,
        }
    }

    /// A line, counted from 1, without its break.
    pub fn line(&self, line: u32) -> Option<&str> {
        Some(&self.text[self.line_range(line)?])
    }

    /// The bytes of a span that has columns and fits this text.
    pub fn range(&self, span: Span) -> Option<Range<usize>> {
        let start = self.line_range(span.line)?.start + span.column as usize;
        let end = self.line_range(span.end_line)?.start + span.end_column as usize;
        self.text.get(start..end).map(|_| start..end)
    }

    /// The text of a span that has columns and fits this text.
    pub fn get(&self, span: Span) -> Option<&str> {
        Some(&self.text[self.range(span)?])
    }

    /// The span of some bytes of the text.
    pub fn span(&self, bytes: Range<usize>) -> Span {
        let starts = self.line_starts();
        let locate = |offset: usize| {
            let offset = offset.min(self.text.len()) as u32;
            let line = starts.partition_point(|&start| start <= offset);
            (line as u32, offset - starts[line - 1])
        };
        let ((line, column), (end_line, end_column)) = (locate(bytes.start), locate(bytes.end));
        Span { line, column, end_line, end_column }
    }
}

//! Quotes from the source, when there is one.

use std::cell::OnceCell;

use anabranch_ir::Span;

/// The most characters that a note quotes.
const QUOTE_WIDTH: usize = 48;

pub(crate) struct SourceText<'a> {
    text: Option<&'a str>,
    line_starts: OnceCell<Vec<usize>>,
}

impl<'a> SourceText<'a> {
    pub(crate) fn new(text: Option<&'a str>) -> Self {
        let text = text.map(|text| text.trim_start_matches('\u{feff}'));
        Self { text, line_starts: OnceCell::new() }
    }

    fn line_start(&self, line: u32) -> Option<usize> {
        let text = self.text?;
        let starts = self.line_starts.get_or_init(|| {
            let bytes = text.as_bytes();
            let breaks = memchr::memchr2_iter(b'\n', b'\r', bytes)
                .filter(|&index| !bytes[index..].starts_with(b"\r\n"));
            std::iter::once(0).chain(breaks.map(|index| index + 1)).collect()
        });
        starts.get(line.checked_sub(1)? as usize).copied()
    }

    pub(crate) fn get(&self, span: Span) -> Option<&'a str> {
        let start = self.line_start(span.line)? + span.column as usize;
        let end = self.line_start(span.end_line)? + span.end_column as usize;
        self.text?.get(start..end)
    }

    /// A line, without its break.
    pub(crate) fn line(&self, line: u32) -> Option<&'a str> {
        self.text?[self.line_start(line)?..].split(['\n', '\r']).next()
    }

    /// The text of a span in backticks, on one line and cut short if it is long.
    pub(crate) fn quote(&self, span: Span) -> Option<String> {
        let mut lines = self.get(span)?.split(['\n', '\r']).map(str::trim);
        let mut text = lines.next().filter(|line| !line.is_empty())?.to_owned();
        for line in lines.filter(|line| !line.is_empty()).take(QUOTE_WIDTH) {
            if !text.ends_with(['(', '[', '{']) && !line.starts_with([')', ']', '}', '.']) {
                text.push(' ');
            }
            text.push_str(line);
        }
        Some(match text.char_indices().nth(QUOTE_WIDTH) {
            Some((end, _)) => format!("`{}…`", text[..end].trim_end()),
            None => format!("`{text}`"),
        })
    }
}

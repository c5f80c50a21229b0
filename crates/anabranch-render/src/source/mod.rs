//! Source text, indexed by line and by statement.

mod statements;
mod tokens;

use std::ops::Range;

use anabranch_ir::Span;

use crate::row::{Row, Tint};
pub(crate) use statements::{Keyword, Statement};
use tokens::{Token, tokens};

const KEYWORDS: [&str; 35] = [
    "False", "None", "True", "and", "as", "assert", "async", "await", "break", "class", "continue",
    "def", "del", "elif", "else", "except", "finally", "for", "from", "global", "if", "import",
    "in", "is", "lambda", "nonlocal", "not", "or", "pass", "raise", "return", "try", "while",
    "with", "yield",
];

/// The text of a Python file, prepared once for the pictures of all its functions.
#[derive(Clone, Debug)]
pub struct Source<'a> {
    text: &'a str,
    /// Without their line breaks.
    lines: Vec<Range<usize>>,
    tints: Vec<(Range<usize>, Tint)>,
    statements: Vec<Statement>,
}

impl<'a> Source<'a> {
    /// Indexes the whole text of the file that the functions came from.
    pub fn new(text: &'a str) -> Self {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        Self {
            text,
            lines: lines(text),
            tints: tints(text).collect(),
            statements: statements::statements(text),
        }
    }

    pub(crate) fn statement(&self, index: usize) -> &Statement {
        &self.statements[index]
    }

    /// The first and last line of each statement that has several.
    pub(crate) fn long_statements(&self) -> impl Iterator<Item = (u32, u32)> {
        let lines = self.statements.iter().map(|statement| self.lines_of(&statement.range));
        lines.filter(|(first, last)| first != last)
    }

    /// The statement in which a span starts. Without columns, the first one on its line.
    pub(crate) fn statement_at(&self, span: Span) -> Option<usize> {
        let line = self.line(span.line)?;
        let offset = line.start + span.column as usize;
        let index = self.statements.partition_point(|statement| statement.range.end <= offset);
        (self.statements.get(index)?.range.start < line.end).then_some(index)
    }

    /// The text of a span that has columns and fits this file.
    pub(crate) fn range_of(&self, span: Span) -> Option<Range<usize>> {
        let start = self.line(span.line)?.start + span.column as usize;
        let end = self.line(span.end_line)?.start + span.end_column as usize;
        self.text.get(start..end).map(|_| start..end)
    }

    /// A statement and those after it on its logical line.
    pub(crate) fn rest_of_line(&self, statement: &Statement) -> Range<usize> {
        statement.range.start..statement.line_end
    }

    /// The numbers of the first and last line of a range.
    pub(crate) fn lines_of(&self, range: &Range<usize>) -> (u32, u32) {
        let line_of = |offset| self.lines.partition_point(|line| line.start <= offset) as u32;
        (line_of(range.start), line_of(range.end))
    }

    /// Every line of the file.
    pub(crate) fn listing(&self) -> impl Iterator<Item = Row> {
        let lines = self.lines.iter().filter(|line| line.start < self.text.len());
        lines.map(|line| self.paint(Row::default(), line.clone()))
    }

    /// The lines of a range, numbered, and moved so that the first is `indent` spaces in.
    pub(crate) fn rows(&self, range: Range<usize>, indent: usize) -> impl Iterator<Item = Row> {
        let (first, last) = self.lines_of(&range);
        let margin = self.margin(&self.lines[first as usize - 1]);
        (first..=last).map(move |number| {
            let line = &self.lines[number as usize - 1];
            let start = (line.start + self.margin(line).min(margin)).max(range.start);
            let end = line.end.min(range.end).max(start);
            self.paint(Row::new(Tint::Plain, &" ".repeat(indent)), start..end).numbered(number)
        })
    }

    fn line(&self, number: u32) -> Option<&Range<usize>> {
        self.lines.get((number as usize).checked_sub(1)?)
    }

    fn margin(&self, line: &Range<usize>) -> usize {
        self.text[line.clone()].bytes().take_while(|byte| b" \t".contains(byte)).count()
    }

    fn paint(&self, mut row: Row, range: Range<usize>) -> Row {
        let first = self.tints.partition_point(|(token, _)| token.end <= range.start);
        let mut at = range.start;
        for (token, tint) in self.tints[first..].iter().take_while(|(t, _)| t.start < range.end) {
            let (start, end) = (token.start.max(at), token.end.min(range.end));
            row.push(Tint::Plain, &self.text[at..start]);
            row.push(*tint, &self.text[start..end]);
            at = end;
        }
        row.push(Tint::Plain, &self.text[at..range.end]);
        row
    }
}

/// Python ends a line at LF, CR or both.
fn lines(text: &str) -> Vec<Range<usize>> {
    let mut lines = Vec::new();
    let mut start = 0;
    for (at, mark) in text.match_indices(['\r', '\n']) {
        if at >= start {
            lines.push(start..at);
            start = at + if text[at..].starts_with("\r\n") { 2 } else { mark.len() };
        }
    }
    lines.push(start..text.len());
    lines
}

/// The parts of Python text that have a colour.
pub(crate) fn tints(text: &str) -> impl Iterator<Item = (Range<usize>, Tint)> {
    tokens(text).filter_map(|(token, range)| {
        let tint = match token {
            Token::Name if KEYWORDS.contains(&&text[range.clone()]) => Tint::Keyword,
            Token::Number => Tint::Number,
            Token::Text => Tint::Text,
            Token::Comment => Tint::Muted,
            _ => return None,
        };
        Some((range, tint))
    })
}

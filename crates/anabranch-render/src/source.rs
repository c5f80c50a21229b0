//! Source text: its colours, and its functions as they were written.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use anabranch_ir::{Function, FunctionKind, SourceText, Span, Statement};
use anabranch_source::{TokenClass, classify_tokens};
use rustc_hash::FxHashMap;

use crate::row::{Row, Tint};

/// The text of a Python file, prepared once for the pictures of all its functions.
#[derive(Clone)]
pub struct Source<'a> {
    text: SourceText<'a>,
    tints: Vec<(Range<usize>, Tint)>,
    /// Where a header can end.
    colons: Vec<usize>,
    /// What the text lowers to, by first line.
    functions: OnceLock<FxHashMap<u32, Vec<Arc<Function>>>>,
}

impl<'a> Source<'a> {
    /// Takes the whole text of the file that the functions came from.
    pub fn new(text: impl Into<Cow<'a, str>>) -> Self {
        let text = SourceText::new(text);
        let (mut tints, mut colons) = (Vec::new(), Vec::new());
        for (range, class) in classify_tokens(text.as_str()) {
            match class {
                TokenClass::Colon => colons.push(range.end),
                TokenClass::Keyword => tints.push((range, Tint::Keyword)),
                TokenClass::String => tints.push((range, Tint::Text)),
                TokenClass::Number => tints.push((range, Tint::Number)),
                _ => tints.push((range, Tint::Muted)),
            }
        }
        Self { text, tints, colons, functions: OnceLock::new() }
    }

    /// The function as this text has it: lowered from source, and before any pass. There is none if
    /// the text is not the function's.
    pub(crate) fn written(&self, function: &Function) -> Option<&Function> {
        let (info, statements) = (&function.info, &function.outline.statements);
        let line = if info.kind == FunctionKind::Module { 0 } else { info.first_line };
        let mut candidates = self.functions.get_or_init(|| self.lower()).get(&line)?.iter();
        let found = candidates.find(|it| {
            it.info.name == info.name
                && (statements.is_empty() || *statements == it.outline.statements)
        });
        found.map(Arc::as_ref)
    }

    fn lower(&self) -> FxHashMap<u32, Vec<Arc<Function>>> {
        let mut options = anabranch_source::Options::default();
        options.is_notebook = true;
        let mut functions = FxHashMap::<_, Vec<_>>::default();
        if let Ok(mut reading) = anabranch_source::read(&self.text, &options, false) {
            reading.module.walk_mut(Function::compact);
            for function in reading.module.descendants() {
                functions.entry(function.info.first_line).or_default().push(Arc::clone(function));
            }
            functions.insert(0, vec![Arc::new(reading.module)]);
        }
        functions
    }

    /// The text of a span, or of its whole line if it has no columns. It is cut to fit this file.
    pub(crate) fn range(&self, span: Span) -> Range<usize> {
        let text = self.text.as_str();
        let offset = |line: u32, column: u32| {
            let line = self.text.line_range(line).unwrap_or(text.len()..text.len());
            text.floor_char_boundary(line.start.saturating_add(column as usize).min(line.end))
        };
        let start = offset(span.line, span.column);
        let end = match span.has_columns() {
            true => offset(span.end_line, span.end_column),
            false => offset(span.line, u32::MAX),
        };
        start..end.max(start)
    }

    /// The text of a span.
    pub(crate) fn get(&self, span: Span) -> &str {
        &self.text.as_str()[self.range(span)]
    }

    /// All of a simple statement, or a compound one up to its colon.
    pub(crate) fn header(&self, statement: &Statement) -> Range<usize> {
        let header = self.range(statement.header);
        let is_compound = statement.header != statement.span;
        header.start..if is_compound { self.colon_after(header.end) } else { header.end }
    }

    /// The decorators and the header of a `def` or a `class`, or all of an expression's code.
    pub(crate) fn heading(&self, function: &Function) -> Range<usize> {
        let info = &function.info;
        let first_line = self.range(Span::of_line(info.first_line));
        match info.kind.has_statements() {
            true => {
                let keyword =
                    if info.span.is_known() { self.range(info.span) } else { first_line.clone() };
                first_line.start.min(keyword.start)..self.colon_after(keyword.start)
            }
            false if info.span.has_columns() => self.range(info.span),
            false => first_line,
        }
    }

    /// The line, such as `finally:`, under which a statement is the first.
    pub(crate) fn keyword_above(&self, statement: &Statement) -> Range<usize> {
        let start = self.range(statement.span).start;
        let end = self.colons[..self.colons.partition_point(|&end| end <= start)].last();
        let end = end.copied().unwrap_or(start);
        self.range(Span::of_line(self.lines_of(&(end..end)).0)).start..end
    }

    fn colon_after(&self, offset: usize) -> usize {
        self.colons.get(self.colons.partition_point(|&end| end <= offset)).map_or(offset, |&it| it)
    }

    /// The numbers of the first and last line of a range.
    pub(crate) fn lines_of(&self, range: &Range<usize>) -> (u32, u32) {
        let span = self.text.span(range.clone());
        (span.line, span.end_line)
    }

    /// A whole line, if the file has it.
    pub(crate) fn line(&self, number: u32) -> Option<Row> {
        let line = self.text.line_range(number).filter(|it| it.start < self.text.as_str().len())?;
        Some(self.paint(Row::default(), line))
    }

    pub(crate) fn line_count(&self) -> u32 {
        self.lines_of(&(0..self.text.as_str().trim_end().len())).1
    }

    /// The lines of a range, numbered, and moved so that the first is `indent` spaces in.
    pub(crate) fn rows(&self, range: Range<usize>, indent: usize) -> impl Iterator<Item = Row> {
        let (first, last) = self.lines_of(&range);
        let margin = |number| {
            let line = self.text.line(number).unwrap_or_default();
            line.bytes().take_while(|byte| b" \t".contains(byte)).count()
        };
        let first_margin = margin(first);
        (first..=last).map(move |number| {
            let line = self.range(Span::of_line(number));
            let start = (line.start + margin(number).min(first_margin)).max(range.start);
            let end = line.end.min(range.end).max(start);
            self.paint(Row::new(Tint::Plain, &" ".repeat(indent)), start..end).numbered(number)
        })
    }

    fn paint(&self, mut row: Row, range: Range<usize>) -> Row {
        let text = self.text.as_str();
        let first = self.tints.partition_point(|(token, _)| token.end <= range.start);
        let mut at = range.start;
        for (token, tint) in self.tints[first..].iter().take_while(|(t, _)| t.start < range.end) {
            let (start, end) = (token.start.max(at), token.end.min(range.end));
            row.push(Tint::Plain, &text[at..start]);
            row.push(*tint, &text[start..end]);
            at = end;
        }
        row.push(Tint::Plain, &text[at..range.end]);
        row
    }
}

impl std::fmt::Debug for Source<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Source").field(&self.text.as_str()).finish()
    }
}

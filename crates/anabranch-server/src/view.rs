//! A checked document, with the way from its spans to the client's locations and back.

use anabranch_check::Note;
use anabranch_ir::Span;
use anabranch_project::{Report, SourceFile, Workspace, absolute};
use url::Url;

use crate::documents::Document;
use crate::positions::Encoding;
use crate::protocol::{Location, Position, Range};

pub(crate) struct View<'v> {
    pub(crate) workspace: &'v Workspace,
    pub(crate) document: &'v Document,
    pub(crate) report: &'v Report,
    pub(crate) encoding: Encoding,
}

impl View<'_> {
    fn range(&self, file: &SourceFile, span: Span) -> Range {
        let first = file.cell_of(span.line).map_or(1, |(_, first)| first);
        let position = |line: u32, bytes: u32| Position {
            line: line.saturating_sub(first),
            character: self
                .encoding
                .column(file.written().line(line).unwrap_or_default(), bytes as usize),
        };
        let start = position(span.line, span.column);
        Range {
            start,
            end: if span.has_columns() { position(span.end_line, span.end_column) } else { start },
        }
    }

    /// The index of the text document that holds a span: 0, or that of its cell.
    pub(crate) fn text_of(&self, span: Span) -> usize {
        self.report.file().cell_of(span.line).map_or(0, |(number, _)| number as usize - 1)
    }

    pub(crate) fn location(&self, span: Span) -> Location {
        let uri =
            self.document.texts.get(self.text_of(span)).map_or(&self.document.uri, |it| &it.uri);
        Location { uri: uri.clone(), range: self.range(self.report.file(), span) }
    }

    pub(crate) fn location_of(&self, note: &Note) -> Location {
        match note.path.as_deref().and_then(|it| Url::from_file_path(absolute(it)).ok()) {
            Some(url) => Location {
                uri: url.into(),
                range: self.range(self.report.file_of(note), note.span),
            },
            None => self.location(note.span),
        }
    }

    /// The line and the byte in it that a position in one of the text documents stands for.
    pub(crate) fn point(&self, text: usize, position: Position) -> Option<(u32, u32)> {
        let file = self.report.file();
        let first =
            if self.document.is_notebook { file.first_line_of_cell(text as u32 + 1)? } else { 1 };
        let line = first.checked_add(position.line)?;
        Some((
            line,
            self.encoding.bytes(file.written().line(line).unwrap_or_default(), position.character)
                as u32,
        ))
    }
}

/// Whether a point is in a span, or just after it, as a cursor at the end of a word is.
pub(crate) fn touches(span: Span, point: (u32, u32)) -> bool {
    ((span.line, span.column)..=(span.end_line, span.end_column)).contains(&point)
}

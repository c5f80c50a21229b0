//! A file's text, with its lines, cells and comments, and the IR that is lowered from it.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anabranch_check::Versions;
use anabranch_ir::{Function, PythonVersion, SourceText, Span};
use anabranch_source::Layout;

use crate::error::Error;
use crate::files::Kind;
use crate::{notebook, suppression};

/// A span as reports give it. Lines and columns count from 1, columns in characters, and the end is
/// just past the last one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// In a notebook, its cell among all, from 1. Lines then count within the cell.
    pub cell: Option<u32>,
    /// Its first line.
    pub line: u32,
    /// Its first column.
    pub column: u32,
    /// Its last line.
    pub end_line: u32,
    /// The column after it.
    pub end_column: u32,
}

/// A file that has been read. Bytecode has no text, and its columns stay in bytes.
pub struct SourceFile {
    /// Its path, as reports give it.
    pub path: PathBuf,
    /// What kind of file it is.
    pub kind: Kind,
    /// The text that spans refer to. For a notebook it is the code cells, one after another.
    pub text: SourceText<'static>,
    /// The same lines as their author wrote them, if magics have been replaced in the text.
    written: Option<SourceText<'static>>,
    /// The first line of each code cell, and its number.
    cells: Vec<(u32, u32)>,
    layout: OnceLock<Layout>,
}

/// A file with its IR.
pub struct Lowered {
    /// The file.
    pub file: SourceFile,
    /// Its body, without the statements that have syntax errors.
    pub module: Function,
    pub(crate) errors: Vec<anabranch_source::Error>,
    pub(crate) skipped: Vec<Span>,
}

impl SourceFile {
    /// A file of this text. Its name tells what kind it is.
    pub fn new(path: &Path, text: String) -> Self {
        let (text, kind) = (SourceText::new(text), Kind::of(path).unwrap_or(Kind::Module));
        Self {
            path: path.to_owned(),
            kind,
            text,
            written: None,
            cells: Vec::new(),
            layout: OnceLock::new(),
        }
    }

    /// A notebook of these cells, where one that is not Python code is `None`.
    pub(crate) fn of_cells(path: &Path, cells: &[Option<String>]) -> Self {
        let (mut written, mut python, mut starts, mut line) =
            (String::new(), String::new(), Vec::new(), 1);
        for (number, cell) in
            (1..).zip(cells).filter_map(|(number, cell)| Some((number, cell.as_ref()?)))
        {
            let cell = anabranch_source::normalize(cell) + "\n";
            starts.push((line, number));
            line += cell.matches('\n').count() as u32;
            python += &anabranch_source::without_magics(&cell);
            written += &cell;
        }
        Self {
            kind: Kind::Notebook,
            written: Some(SourceText::new(written)),
            cells: starts,
            ..Self::new(path, python)
        }
    }

    pub(crate) fn decode(path: &Path, bytes: &[u8]) -> Result<Self, Error> {
        Ok(match Kind::of(path) {
            Some(Kind::Notebook) => Self::of_cells(
                path,
                &notebook::cells(bytes).map_err(|it| Error::in_file(path, it))?,
            ),
            _ => Self::new(
                path,
                anabranch_source::decode(bytes).map_err(|it| Error::at(path, it))?.into_owned(),
            ),
        })
    }

    fn options(&self) -> anabranch_source::Options<'_> {
        let mut options = anabranch_source::Options::default();
        options.is_notebook = self.kind == Kind::Notebook;
        options
    }

    /// Lowers it with the syntax of `version`, or of any, for code that runs on `versions`.
    pub(crate) fn lower(
        self,
        version: Option<PythonVersion>,
        versions: Versions,
    ) -> Result<Lowered, Error> {
        let (filename, mut options) = (self.path.to_string_lossy(), self.options());
        (options.filename, options.python_version) = (&filename, version);
        options.eager_annotations = !versions.with_eager_annotations().is_empty();
        let wants_layout = suppression::may_have_directive(self.text.as_str());
        let reading = anabranch_source::read(&self.text, &options, wants_layout)
            .map_err(|it| Error::at(&self.path, it))?;
        if wants_layout {
            self.layout.get_or_init(|| reading.layout);
        }
        Ok(Lowered {
            file: self,
            module: reading.module,
            errors: reading.errors,
            skipped: reading.skipped,
        })
    }

    /// Where its comments are. Few files need that, and those with directives have it already.
    pub(crate) fn layout(&self) -> &Layout {
        self.layout.get_or_init(|| {
            anabranch_source::read(&self.text, &self.options(), true)
                .map(|it| it.layout)
                .unwrap_or_default()
        })
    }

    /// The text to show to people. It has the lines of [`SourceFile::text`].
    pub fn written(&self) -> &SourceText<'static> {
        self.written.as_ref().unwrap_or(&self.text)
    }

    /// The number of the cell that holds a line of the text, and the cell's first line.
    pub fn cell_of(&self, line: u32) -> Option<(u32, u32)> {
        self.cells[..self.cells.partition_point(|cell| cell.0 <= line)]
            .last()
            .map(|&(first, number)| (number, first))
    }

    /// The line of the text on which a cell starts.
    pub fn first_line_of_cell(&self, number: u32) -> Option<u32> {
        self.cells.iter().find(|cell| cell.1 == number).map(|cell| cell.0)
    }

    /// Where a span is, as people count.
    pub fn place(&self, span: Span) -> Place {
        let column = |line: u32, bytes: u32| {
            let before = self.text.line(line).and_then(|line| line.get(..bytes as usize));
            before.map_or(bytes, |before| before.chars().count() as u32).saturating_add(1)
        };
        let start = (span.line.max(1), column(span.line, span.column));
        let end = if span.has_columns() {
            (span.end_line, column(span.end_line, span.end_column))
        } else {
            start
        };
        let cell = self.cell_of(span.line);
        let above = cell.map_or(0, |(_, first)| first - 1);
        Place {
            cell: cell.map(|it| it.0),
            line: start.0 - above,
            column: start.1,
            end_line: end.0 - above,
            end_column: end.1,
        }
    }

    /// The bytes of [`SourceFile::written`] that a span has on its first line.
    pub fn first_line_of(&self, span: Span) -> Option<Range<usize>> {
        let (text, line) = (
            self.written().as_str(),
            self.written().line_range(span.line).filter(|_| self.kind != Kind::Bytecode)?,
        );
        let at = |column: u32| text.floor_char_boundary(line.end.min(line.start + column as usize));
        let end = if span.end_line == span.line { at(span.end_column) } else { line.end };
        Some(at(span.column)..end.max(at(span.column)))
    }
}

impl Lowered {
    /// A file whose IR has been made elsewhere.
    pub fn new(file: SourceFile, module: Function) -> Self {
        Self { file, module, errors: Vec::new(), skipped: Vec::new() }
    }
}

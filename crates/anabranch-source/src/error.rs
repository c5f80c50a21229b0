//! Why a file was refused, and where.

use std::fmt;

use ruff_text_size::TextSize;

/// The broad cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The bytes are not text in the file's encoding, or that encoding is not supported.
    Encoding,
    /// The text is not valid Python.
    Syntax,
    /// The file is past one of the [`limits`](crate::limits).
    Limit,
}

/// A file that cannot be lowered.
///
/// It displays as `LINE:COLUMN: MESSAGE`, ready to follow a file name and a colon.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Error {
    /// The broad cause.
    pub kind: ErrorKind,
    /// The cause in words.
    pub message: String,
    /// The line, counted from 1.
    pub line: u32,
    /// The column, counted from 1 in characters.
    pub column: u32,
}

impl Error {
    /// An error just after `before`, which is the start of a text whose lines end in `\n`.
    pub(crate) fn after(before: &str, kind: ErrorKind, message: impl Into<String>) -> Self {
        let last_line = before.rsplit('\n').next().unwrap_or_default();
        let count = |n: usize| u32::try_from(n + 1).unwrap_or(u32::MAX);
        Self {
            kind,
            message: message.into(),
            line: count(memchr::memchr_iter(b'\n', before.as_bytes()).count()),
            column: count(last_line.chars().count()),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.line, self.column, self.message)
    }
}

impl std::error::Error for Error {}

/// An error whose line and column have not been worked out yet.
#[derive(Debug)]
pub(crate) struct Fault {
    pub(crate) kind: ErrorKind,
    pub(crate) at: TextSize,
    pub(crate) message: String,
}

impl Fault {
    #[cold]
    pub(crate) fn syntax(at: TextSize, message: impl ToString) -> Self {
        Self { kind: ErrorKind::Syntax, at, message: message.to_string() }
    }

    #[cold]
    pub(crate) fn limit(at: TextSize, message: impl ToString) -> Self {
        Self { kind: ErrorKind::Limit, at, message: message.to_string() }
    }

    pub(crate) fn locate(self, text: &str) -> Error {
        let before = &text[..text.floor_char_boundary(self.at.to_usize())];
        Error::after(before, self.kind, self.message)
    }
}

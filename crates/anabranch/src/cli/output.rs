//! Writes results, to standard output or to a file.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;

use super::failure::Failure;

/// Standard output. A reader that has gone away is no failure: it has all that it wanted.
pub(super) struct Stdout {
    writer: BufWriter<io::Stdout>,
    is_terminal: bool,
    error: Option<io::Error>,
}

impl Stdout {
    pub(super) fn new() -> Self {
        let is_terminal = io::stdout().is_terminal();
        Self { writer: BufWriter::with_capacity(1 << 16, io::stdout()), is_terminal, error: None }
    }

    pub(super) fn is_terminal(&self) -> bool {
        self.is_terminal
    }

    /// Whether to write colours. On Windows, asking also lets the console understand them.
    pub(super) fn is_coloured(&self) -> bool {
        let choice = anstream::AutoStream::auto(io::stdout()).current_choice();
        choice == anstream::ColorChoice::AlwaysAnsi
    }

    /// Whether writing more is of any use.
    pub(super) fn is_open(&self) -> bool {
        self.error.is_none()
    }

    pub(super) fn write(&mut self, text: impl Display) {
        if self.is_open() {
            let written = write!(self.writer, "{text}");
            let shown = |()| if self.is_terminal { self.writer.flush() } else { Ok(()) };
            self.error = written.and_then(shown).err();
        }
    }

    pub(super) fn finish(mut self) -> Result<(), Failure> {
        match self.error.take().map_or_else(|| self.writer.flush(), Err) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(Failure::new(format!("cannot write to standard output: {error}")))
            }
            _ => Ok(()),
        }
    }
}

/// Writes all of a command's result to standard output.
pub(super) fn print(text: impl Display) -> Result<(), Failure> {
    let mut stdout = Stdout::new();
    stdout.write(text);
    stdout.finish()
}

/// Writes a file whole or not at all.
pub(super) fn write_file(path: &Path, contents: &[u8]) -> Result<(), Failure> {
    anabranch_project::write_whole(path, contents)
        .map_err(|cause| Failure::in_file(path, format!("cannot write: {cause}")))
}

/// The text with its control characters escaped, so that it stays on one line and cannot drive a
/// terminal.
pub(super) fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return text.into();
    }
    let escape = |c: char| if is_unprintable(c) { c.escape_debug().to_string() } else { c.into() };
    text.chars().map(escape).collect()
}

/// Whether a character can drive a terminal, or reorder the text around it.
pub(super) fn is_unprintable(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// "1 file", "2 files".
pub(super) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

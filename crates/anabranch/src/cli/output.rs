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
    replace(path, contents)
        .map_err(|cause| Failure::in_file(path, format!("cannot write: {cause}")))
}

fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let existing = path.metadata().ok();
    // A device or a pipe, such as /dev/stdout, must be written to and not replaced.
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return std::fs::write(path, contents);
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    // `File::create_new` gives the usual permissions, where a temporary file's are private.
    let mut file =
        tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
    file.write_all(contents)?;
    if let Some(metadata) = existing {
        file.as_file().set_permissions(metadata.permissions())?;
    }
    file.persist(&path)?;
    Ok(())
}

/// The text with its control characters escaped, so that it stays on one line and cannot drive a
/// terminal.
pub(super) fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    let escape = |c: char| if c.is_control() { c.escape_debug().to_string() } else { c.into() };
    text.chars().map(escape).collect()
}

/// "1 file", "2 files".
pub(super) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

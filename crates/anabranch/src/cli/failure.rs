//! How a command ends.

use std::fmt::Display;
use std::io::Write;
use std::path::Path;

use clap::builder::styling::{AnsiColor, Style};

use super::output::printable;

/// The exit status. The greatest one wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Status {
    Clean = 0,
    Findings = 1,
    Incomplete = 2,
}

/// Something that was asked for cannot be done. `?` makes one of any error.
#[derive(Clone, Debug)]
pub(super) struct Failure(String);

impl Failure {
    pub(super) fn new(message: impl Display) -> Self {
        Self(message.to_string())
    }

    pub(super) fn in_file(path: &Path, cause: impl Display) -> Self {
        Self(format!("{}: {cause}", path.display()))
    }

    pub(super) fn message(&self) -> &str {
        &self.0
    }

    /// Prints it on standard error.
    pub(super) fn report(&self) -> Status {
        announce("error", AnsiColor::Red, &self.0);
        Status::Incomplete
    }
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::new(error)
    }
}

pub(super) fn warn(message: &str) {
    announce("warning", AnsiColor::Yellow, message);
}

fn announce(label: &str, colour: AnsiColor, message: &str) {
    let style: Style = colour.on_default().bold();
    let lines: Vec<_> = message.trim_end().lines().map(printable).collect();
    // There is nowhere left to report a failure to print this.
    let _ = writeln!(anstream::stderr(), "{style}{label}{style:#}: {}", lines.join("\n"));
}

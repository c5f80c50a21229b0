//! Why a file or a configuration could not be used.

use std::fmt::{self, Display};
use std::path::Path;

/// Something that was asked for cannot be done. Its message is complete, and names the file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(pub(crate) String);

impl Error {
    pub(crate) fn in_file(path: &Path, cause: impl Display) -> Self {
        Self(format!("{}: {cause}", path.display()))
    }

    /// For a cause that starts with its line.
    pub(crate) fn at(path: &Path, cause: impl Display) -> Self {
        Self(format!("{}:{cause}", path.display()))
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

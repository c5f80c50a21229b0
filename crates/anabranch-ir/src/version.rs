//! The supported versions of Python.

use std::fmt;
use std::str::FromStr;

/// A supported version of Python, 3.8 to 3.15. The default is the newest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PythonVersion {
    minor: u8,
}

/// The text is not a supported version of Python.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "unsupported Python version `{0}`: the supported ones are {oldest} to {newest}",
    oldest = PythonVersion::OLDEST,
    newest = PythonVersion::NEWEST
)]
pub struct VersionError(String);

impl PythonVersion {
    /// Python 3.8.
    pub const OLDEST: Self = Self { minor: 8 };
    /// Python 3.15.
    pub const NEWEST: Self = Self { minor: 15 };

    /// Python 3.`minor`, if it is supported.
    pub const fn new(minor: u8) -> Option<Self> {
        if Self::OLDEST.minor <= minor && minor <= Self::NEWEST.minor {
            Some(Self { minor })
        } else {
            None
        }
    }

    /// The 12 of 3.12.
    pub const fn minor(self) -> u8 {
        self.minor
    }
}

impl Default for PythonVersion {
    fn default() -> Self {
        Self::NEWEST
    }
}

impl fmt::Display for PythonVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "3.{}", self.minor)
    }
}

impl FromStr for PythonVersion {
    type Err = VersionError;

    fn from_str(text: &str) -> Result<Self, VersionError> {
        let minor = text.strip_prefix("3.").and_then(|minor| minor.parse().ok());
        minor.and_then(Self::new).ok_or_else(|| VersionError(text.to_owned()))
    }
}

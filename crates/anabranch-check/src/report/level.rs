//! How sure a finding is.

use std::fmt;
use std::str::FromStr;

/// How sure a finding is. A surer level is greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    /// Every path to it needs a step that nothing in the code suggests.
    Hint,
    /// The code itself shows that the path can be taken.
    #[default]
    Warning,
    /// It fails whenever it is reached.
    Error,
}

impl Level {
    /// Every level, the surest first.
    pub const ALL: &'static [Self] = &[Self::Error, Self::Warning, Self::Hint];

    /// The name on the command line and in reports.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Hint => "hint",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The text is not the name of a level.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown level `{0}`: the levels are error, warning, hint")]
pub struct UnknownLevel(String);

impl FromStr for Level {
    type Err = UnknownLevel;

    fn from_str(text: &str) -> Result<Self, UnknownLevel> {
        let level = Self::ALL.iter().find(|level| level.name() == text);
        level.copied().ok_or_else(|| UnknownLevel(text.to_owned()))
    }
}

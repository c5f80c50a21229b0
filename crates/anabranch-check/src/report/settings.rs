//! What the user can tell the checker.

use super::rule::RuleSet;
use super::versions::Versions;

/// How to check. Start from the default and set the fields that you need.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// The rules to run.
    pub rules: RuleSet,
    /// Names that are defined everywhere, besides Python's own.
    pub builtins: Vec<String>,
    /// Functions and methods that never return. An entry matches a call as it is written
    /// (`app.die`), or by the full name of what is called (`shop.app.App.die`), or by the end of
    /// either (`die`).
    pub no_return: Vec<String>,
    /// Context managers that can swallow an exception, matched as [`Settings::no_return`] is.
    pub swallowing_managers: Vec<String>,
    /// The versions on which the code runs. Without them it is the version that the IR is for, or
    /// the [maintained ones](Versions::MAINTAINED) if it was lowered for the newest.
    pub versions: Option<Versions>,
}

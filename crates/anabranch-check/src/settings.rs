//! What the user can tell the checker.

use crate::rule::RuleSet;

/// How to check. Start from the default and set the fields that you need.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// The rules to run.
    pub rules: RuleSet,
    /// Names that are defined everywhere, besides Python's own.
    pub builtins: Vec<String>,
    /// Functions that never return. An entry matches a call as it is written (`app.die`), or by
    /// the full name of what was imported (`shop.app.die`), or by the end of either (`die`).
    pub no_return: Vec<String>,
    /// Context managers that can swallow an exception, matched as [`Settings::no_return`] is.
    pub swallowing_managers: Vec<String>,
    /// Whether to rule out paths whose conditions contradict each other. It is on by default.
    pub path_search: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            rules: RuleSet::default(),
            builtins: Vec::new(),
            no_return: Vec::new(),
            swallowing_managers: Vec::new(),
            path_search: true,
        }
    }
}

//! The rules' names, and sets of them.

use std::fmt;
use std::str::FromStr;

/// A kind of finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Rule {
    /// A variable is read where it has a value on no path.
    Unbound,
    /// A variable is read where it lacks a value on some feasible path.
    PossiblyUnbound,
    /// A name is defined nowhere.
    UndefinedName,
    /// A local variable is assigned and never read.
    UnusedVariable,
    /// A value is overwritten or dropped before any read.
    DeadStore,
    /// A statement can never run.
    Unreachable,
    /// A parameter is never read.
    UnusedArgument,
    /// A value that is `None` on some feasible path is used as an object.
    NoneDereference,
    /// A container changes size inside a loop over it, and the loop goes on.
    ChangedWhileIterating,
    /// An `anabranch: ignore` comment silences nothing.
    UnusedIgnore,
    /// The text is not valid Python. It cannot be switched off.
    SyntaxError,
}

impl Rule {
    /// Every rule.
    pub const ALL: &'static [Self] = &[
        Self::Unbound,
        Self::PossiblyUnbound,
        Self::UndefinedName,
        Self::UnusedVariable,
        Self::DeadStore,
        Self::Unreachable,
        Self::UnusedArgument,
        Self::NoneDereference,
        Self::ChangedWhileIterating,
        Self::UnusedIgnore,
        Self::SyntaxError,
    ];

    /// The name on the command line and in reports, such as `possibly-unbound`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Unbound => "unbound",
            Self::PossiblyUnbound => "possibly-unbound",
            Self::UndefinedName => "undefined-name",
            Self::UnusedVariable => "unused-variable",
            Self::DeadStore => "dead-store",
            Self::Unreachable => "unreachable",
            Self::UnusedArgument => "unused-argument",
            Self::NoneDereference => "none-dereference",
            Self::ChangedWhileIterating => "changed-while-iterating",
            Self::UnusedIgnore => "unused-ignore",
            Self::SyntaxError => "syntax-error",
        }
    }

    /// The same rule for all that tell of a read without a value.
    pub(crate) const fn kind(self) -> Self {
        if matches!(self, Self::PossiblyUnbound | Self::UndefinedName) {
            Self::Unbound
        } else {
            self
        }
    }

    /// Whether the rule runs when none is selected.
    pub const fn is_default(self) -> bool {
        !matches!(self, Self::UnusedArgument)
    }

    /// What the rule reports, an example and its fix, in Markdown. The first line is a summary.
    pub const fn explanation(self) -> &'static str {
        match self {
            Self::Unbound => include_str!("../rules/explanations/unbound.md"),
            Self::PossiblyUnbound => include_str!("../rules/explanations/possibly-unbound.md"),
            Self::UndefinedName => include_str!("../rules/explanations/undefined-name.md"),
            Self::UnusedVariable => include_str!("../rules/explanations/unused-variable.md"),
            Self::DeadStore => include_str!("../rules/explanations/dead-store.md"),
            Self::Unreachable => include_str!("../rules/explanations/unreachable.md"),
            Self::UnusedArgument => include_str!("../rules/explanations/unused-argument.md"),
            Self::NoneDereference => include_str!("../rules/explanations/none-dereference.md"),
            Self::ChangedWhileIterating => {
                include_str!("../rules/explanations/changed-while-iterating.md")
            }
            Self::UnusedIgnore => include_str!("../rules/explanations/unused-ignore.md"),
            Self::SyntaxError => include_str!("../rules/explanations/syntax-error.md"),
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The text is not the name of a rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownRule(String);

impl fmt::Display for UnknownRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = Rule::ALL.iter().map(|rule| rule.name()).collect();
        write!(f, "unknown rule `{}`: the rules are {}", self.0, names.join(", "))
    }
}

impl std::error::Error for UnknownRule {}

impl FromStr for Rule {
    type Err = UnknownRule;

    fn from_str(text: &str) -> Result<Self, UnknownRule> {
        let rule = Self::ALL.iter().find(|rule| rule.name() == text);
        rule.copied().ok_or_else(|| UnknownRule(text.to_owned()))
    }
}

/// A set of rules. The default holds those that [are on by default](Rule::is_default).
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RuleSet(u32);

impl RuleSet {
    /// No rule.
    pub const EMPTY: Self = Self(0);

    /// Adds a rule.
    pub const fn insert(&mut self, rule: Rule) {
        self.0 |= 1 << rule as u32;
    }

    /// Takes a rule out.
    pub const fn remove(&mut self, rule: Rule) {
        self.0 &= !(1 << rule as u32);
    }

    /// Whether the rule is in the set.
    pub const fn contains(self, rule: Rule) -> bool {
        self.0 & 1 << rule as u32 != 0
    }

    /// The rules, in the order of [`Rule::ALL`].
    pub fn iter(self) -> impl Iterator<Item = Rule> {
        Rule::ALL.iter().copied().filter(move |&rule| self.contains(rule))
    }
}

impl Default for RuleSet {
    fn default() -> Self {
        Rule::ALL.iter().copied().filter(|rule| rule.is_default()).collect()
    }
}

impl FromIterator<Rule> for RuleSet {
    fn from_iter<I: IntoIterator<Item = Rule>>(rules: I) -> Self {
        let mut set = Self::EMPTY;
        rules.into_iter().for_each(|rule| set.insert(rule));
        set
    }
}

impl fmt::Debug for RuleSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

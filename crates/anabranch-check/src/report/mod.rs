//! The words that every layer shares: findings, levels, rules and settings.

mod finding;
mod level;
mod rule;
mod settings;
mod versions;

pub use finding::{Finding, Note};
pub use level::{Level, UnknownLevel};
pub use rule::{Rule, RuleSet, UnknownRule};
pub use settings::Settings;
pub use versions::Versions;

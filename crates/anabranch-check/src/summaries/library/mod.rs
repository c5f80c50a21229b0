//! The table of facts about the builtins, the standard library, pytest and six.
//!
//! It gives the same summaries as source does. `stated.txt` explains the format.

mod builtins;
mod parse;

use std::sync::{Arc, LazyLock, OnceLock};

use rustc_hash::FxHashMap;

pub(crate) use self::builtins::{builtin_versions, is_from_python_2};
use super::model::Summary;

const TABLES: [&str; 2] = [include_str!("generated.txt"), include_str!("stated.txt")];

/// The member that stands for all those that a module does not list.
pub(super) const ANY_OTHER: &str = "?";

#[derive(Default)]
struct Module {
    /// Its part of each table, from just after its name.
    sections: [&'static str; 2],
    summary: OnceLock<Arc<Summary>>,
}

static MODULES: LazyLock<FxHashMap<&str, Module>> = LazyLock::new(|| {
    let mut modules = FxHashMap::<_, Module>::default();
    for (index, table) in TABLES.into_iter().enumerate() {
        let mut starts = memchr::memchr_iter(b'[', table.as_bytes()).peekable();
        while let Some(start) = starts.next() {
            let section = &table[start + 1..starts.peek().copied().unwrap_or(table.len())];
            let (name, facts) = section.split_once(']').expect("a heading is closed");
            modules.entry(name).or_default().sections[index] = facts;
        }
    }
    modules
});

/// The table's name for a module, if it has it.
pub(super) fn module(name: &str) -> Option<&'static str> {
    MODULES.get_key_value(name).map(|(&name, _)| name)
}

pub(super) fn summary(name: &str) -> Arc<Summary> {
    let module = &MODULES[name];
    module.summary.get_or_init(|| parse::summary(module.sections).into()).clone()
}

/// The names that a star import of a module can bring, if they are known. Each comes with whether
/// every version and platform has it.
pub(super) fn exports(module: &str) -> Option<impl Iterator<Item = (&'static str, bool)>> {
    let names = MODULES[module].sections[0].lines().find_map(|line| line.strip_prefix('*'))?;
    Some(names.split_ascii_whitespace().map(|it| (it.trim_end_matches('?'), !it.ends_with('?'))))
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_module_of_the_table_is_read() {
        let scopes = super::MODULES.keys().map(|name| super::summary(name).scopes.len());
        assert!(scopes.sum::<usize>() > 2 * super::MODULES.len());
    }
}

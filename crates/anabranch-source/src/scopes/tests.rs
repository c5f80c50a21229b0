//! Compares the table with CPython's `symtable`, over the standard library.

#[path = "../../tests/source/python.rs"]
mod python;

use std::collections::BTreeMap;

use super::{Binding, CLASS_CELLS, ScopeKind, SymbolId, Table, uses};
use crate::dialect::Dialect;
use crate::parse::Tree;

#[test]
fn names_resolve_as_in_symtable() {
    python::compare_library("symbols", |bytes, version, theirs| {
        let text = crate::decode(bytes).unwrap();
        let ours = Tree::with(&text, Some(version), |tree| {
            let options = crate::Options { python_version: Some(version), ..Default::default() };
            let dialect = Dialect::of(tree.body(), &options);
            Ok(describe(&Table::build(&text, tree.body(), dialect)?, dialect))
        });
        let ours = ours.unwrap();
        let ours: Vec<_> = ours.iter().map(String::as_str).collect();
        let sides = [("CPython", &theirs, &ours), ("Anabranch", &ours, &theirs)];
        let differences = sides.into_iter().flat_map(|(side, these, those)| {
            python::surplus(these, those).into_iter().map(move |line| format!("{side}: {line}"))
        });
        differences.collect()
    });
}

/// The lines that `oracle.py symbols` prints.
fn describe(table: &Table<'_>, dialect: Dialect) -> Vec<String> {
    let mut names = vec![BTreeMap::new(); table.scope_count()];
    for id in (0..table.symbol_count() as u32).map(SymbolId) {
        let symbol = &table[id];
        if symbol.uses == 0 || symbol.name.starts_with('.') || CLASS_CELLS.contains(&&*symbol.name)
        {
            continue;
        }
        // Where CPython inlines a comprehension, it adds the names that the host does not have.
        let host = table[symbol.scope].host;
        let scope = if dialect.hides_comprehensions() { host } else { symbol.scope };
        let resolution = match symbol.binding {
            Binding::DeclaredGlobal => "declared",
            Binding::Variable(owner) if owner == id => "local",
            Binding::Variable(owner)
                if scope != symbol.scope && table[table[owner].scope].host == host =>
            {
                continue;
            }
            Binding::Variable(_) => "free",
            Binding::Namespace if symbol.has(uses::BIND) => "local",
            Binding::Namespace | Binding::Global => "global",
        };
        let line = format!("{}:{resolution}", symbol.name);
        if scope == symbol.scope {
            names[scope.index()].insert(&symbol.name, line);
        } else {
            names[scope.index()].entry(&symbol.name).or_insert(line);
        }
    }
    let described = table.scopes.iter().zip(names).filter_map(|(scope, names)| {
        let kind = match scope.kind {
            _ if !scope.is_evaluated => return None,
            ScopeKind::Module => "module",
            ScopeKind::Class => "class",
            ScopeKind::Comprehension if dialect.hides_comprehensions() => return None,
            kind if kind.is_for_types() => return None,
            _ => "function",
        };
        let mut names: Vec<_> = names.into_values().collect();
        names.sort();
        Some(names.iter().fold(kind.to_owned(), |line, name| line + " " + name))
    });
    described.collect()
}

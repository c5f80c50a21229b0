//! Finds the variable that each symbol refers to, and what each function captures.

use std::borrow::Cow;

use rustc_hash::FxHashSet;

use super::{Binding, CLASS_CELLS, CLASS_DICT, ScopeId, ScopeKind, Symbol, SymbolId, Table, uses};
use crate::error::Fault;

impl Table<'_> {
    pub(super) fn resolve(&mut self) -> Result<(), Fault> {
        let mut captured = FxHashSet::default();
        for id in (0..self.symbols.len() as u32).map(SymbolId) {
            let binding = self.binding(id)?;
            self[id].binding = binding;
            if let Binding::Variable(owner) = binding
                && owner != id
                && self[self[id].scope].is_evaluated
            {
                self.capture(owner, self[id].scope, &mut captured);
            }
        }
        for scope in &mut self.scopes {
            scope.captures.sort_unstable_by_key(|id| &self.symbols[id.index()].name);
        }
        Ok(())
    }

    fn binding(&mut self, id: SymbolId) -> Result<Binding, Fault> {
        let symbol = &self[id];
        let scope = &self[symbol.scope];
        let has_namespace = scope.kind.has_namespace();
        if symbol.has(uses::GLOBAL) {
            return Ok(Binding::DeclaredGlobal);
        }
        if symbol.has(uses::NONLOCAL) {
            return self.nonlocal_binding(id);
        }
        if symbol.has(uses::BIND) {
            return Ok(if has_namespace { Binding::Namespace } else { Binding::Variable(id) });
        }
        // A name of the class hides enclosing functions from its annotation scopes.
        let class = scope.visible_class.filter(|_| symbol.name != CLASS_DICT);
        if let Some(in_class) = class.and_then(|it| self.find(it, &symbol.name)) {
            if self[in_class].has(uses::GLOBAL) {
                return Ok(Binding::DeclaredGlobal);
            }
            if self[in_class].has(uses::BIND) && !self[in_class].has(uses::NONLOCAL) {
                return Ok(Binding::Global);
            }
        }
        Ok(match self.enclosing_owner(id) {
            Some(owner) => Binding::Variable(owner),
            None if has_namespace => Binding::Namespace,
            None => Binding::Global,
        })
    }

    fn nonlocal_binding(&mut self, id: SymbolId) -> Result<Binding, Fault> {
        let owner = self.enclosing_owner(id);
        let Symbol { name, first_seen, .. } = &self[id];
        let message = match owner {
            Some(owner) if !self[owner].has(uses::TYPE_PARAMETER) => {
                return Ok(Binding::Variable(owner));
            }
            Some(_) => format!("nonlocal binding not allowed for type parameter `{name}`"),
            None => format!("no binding for nonlocal `{name}` found"),
        };
        Err(Fault::syntax(*first_seen, message))
    }

    /// The nearest variable of this name in an enclosing function, or a class's implicit cell.
    fn enclosing_owner(&mut self, id: SymbolId) -> Option<SymbolId> {
        let start = self[id].scope;
        let name = &*self[id].name;
        let mut scope = self[start].parent;
        while scope != ScopeId::MODULE {
            if self[scope].kind != ScopeKind::Class {
                match self.find(scope, name) {
                    Some(found) if self[found].has(uses::GLOBAL) => return None,
                    Some(found) if self[found].has(uses::NONLOCAL) => {}
                    Some(found) if self[found].has(uses::BIND) => return Some(found),
                    _ => {}
                }
            } else if let Some(cell) = CLASS_CELLS.into_iter().find(|&cell| cell == name) {
                // A comprehension in the class body runs before the cell is filled.
                let usable = self[start].host != scope && self[start].is_evaluated;
                return usable.then(|| self.implicit_cell(scope, cell));
            }
            scope = self[scope].parent;
        }
        None
    }

    fn implicit_cell(&mut self, class: ScopeId, name: &'static str) -> SymbolId {
        self.class_cell(class, name).unwrap_or_else(|| {
            let symbol = Symbol::new(Cow::Borrowed(name), class, Default::default());
            let id = self.push_symbol(symbol);
            self[id].binding = Binding::Variable(id);
            self[id].is_cell = true;
            self[class].cells.push(id);
            id
        })
    }

    /// Passes `owner` down through every function between it and `user`.
    fn capture(
        &mut self,
        owner: SymbolId,
        user: ScopeId,
        captured: &mut FxHashSet<(ScopeId, SymbolId)>,
    ) {
        let home = self[owner].scope;
        let mut function = self[user].host;
        while function != self[home].host && captured.insert((function, owner)) {
            self[function].captures.push(owner);
            if !std::mem::replace(&mut self[owner].is_cell, true) {
                self[home].cells.push(owner);
            }
            function = self[self[function].parent].host;
        }
    }
}

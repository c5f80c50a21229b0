//! Which global names exist, and which of them are constants.

use anabranch_ir::{Function, FunctionKind, Inst, Op, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Module, ScopeId};
use crate::library::BUILTINS;
use crate::patterns::{all_insts, global_name, has_changing_use, producer};

impl Module<'_> {
    /// The module's own assignments to a name.
    pub(crate) fn top_level_stores(&self, name: &str) -> &[Inst] {
        let name = self.function(ScopeId::TOP).find_name(name);
        name.map_or(&[], |name| self.definitions(ScopeId::TOP).of_name(name))
    }

    pub(crate) fn is_builtin(&self, name: &str) -> bool {
        BUILTINS.contains(name) || self.settings.builtins.iter().any(|builtin| builtin == name)
    }

    /// Whether a global name means Python's builtin.
    pub(crate) fn is_unshadowed(&self, name: &str) -> bool {
        BUILTINS.contains(name) && self.top_level_stores(name).is_empty()
    }

    /// Whether a value of the module's body is not a display that later instructions add to.
    pub(crate) fn is_complete_display(&self, value: Value) -> bool {
        !self.definitions(ScopeId::TOP).extended.contains(&value)
    }

    /// Whether the module's body or the builtins define a name.
    pub(crate) fn provides(&self, name: &str) -> bool {
        !self.top_level_stores(name).is_empty() || self.is_builtin(name)
    }

    /// The functions that assign or delete a name through `global`.
    pub(crate) fn global_writers(&self, name: &str) -> &[ScopeId] {
        let writers = self.global_writers.get_or_init(|| {
            let mut writers = FxHashMap::<Box<str>, SmallVec<[ScopeId; 2]>>::default();
            for scope in self.scopes().skip(1) {
                let function = self.function(scope);
                for inst in all_insts(function) {
                    if let Op::StoreGlobal(name) | Op::DeleteGlobal(name) = function.op(inst) {
                        let scopes = writers.entry(function.name(name).into()).or_default();
                        if scopes.last() != Some(&scope) {
                            scopes.push(scope);
                        }
                    }
                }
            }
            writers
        });
        writers.get(name).map_or(&[], |scopes| scopes)
    }

    /// Whether the module can have globals that no assignment shows.
    pub(crate) fn has_hidden_globals(&self) -> bool {
        *self.has_hidden_globals.get_or_init(|| {
            self.function(ScopeId::TOP).info.kind != FunctionKind::Module
                || self.definitions(ScopeId::TOP).has_star_import
                || self.scopes().any(|scope| writes_globals_by_reflection(self.function(scope)))
        })
    }

    /// The value, in the module's body, of a name that is assigned once and never changed.
    pub(crate) fn constant(&self, name: &str) -> Option<Value> {
        let top = self.function(ScopeId::TOP);
        *self.constants.borrow_mut().entry(top.find_name(name)?).or_insert_with(|| {
            let &[store] = self.top_level_stores(name) else { return None };
            let value = top.operands(store)[0];
            let is_mutable = matches!(producer(top, value)?.0, Op::List | Op::Set | Op::Dict);
            let is_changed = |scope| may_change(self.function(scope), name);
            (self.global_writers(name).is_empty()
                && !(is_mutable && self.scopes().any(is_changed))
                && !self.has_hidden_globals())
            .then_some(value)
        })
    }
}

fn may_change(function: &Function, name: &str) -> bool {
    function.find_name(name).is_some()
        && has_changing_use(function, |value| global_name(function, value) == Some(name))
}

fn writes_globals_by_reflection(function: &Function) -> bool {
    let mentions = |name| function.find_name(name).is_some();
    let is_top = function.info.kind == FunctionKind::Module;
    let is_namespace = |value| match producer(function, value) {
        Some((Op::Call(_), &[callee])) => match global_name(function, callee) {
            Some("globals") => true,
            Some("vars" | "locals") => is_top,
            _ => false,
        },
        // `sys.modules[__name__]`
        Some((Op::GetItem, &[_, key])) => global_name(function, key) == Some("__name__"),
        _ => false,
    };
    // The last two are how `enum` exports members.
    (is_top && ["exec", "global_enum", "_convert_"].into_iter().any(mentions))
        || (["globals", "vars", "locals", "modules"].into_iter().any(mentions)
            && has_changing_use(function, is_namespace))
}

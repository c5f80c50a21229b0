//! The functions that the module's body may run, whether it calls them or hands them to other code.
//!
//! This goes by spelling alone, so it may list a function in vain.

use anabranch_ir::{FunctionKind, Inst, Op};
use rustc_hash::FxHashSet;

use super::namespace::runs_at_once;
use crate::flow::{ScopeId, Scopes};

/// For each scope, the first instruction of the module's body that may lead to it.
pub(super) fn first_uses(
    scopes: &Scopes,
    in_order: impl Iterator<Item = Inst>,
) -> Vec<Option<Inst>> {
    let (mut first, mut names) = (vec![None; scopes.ids().len()], FxHashSet::default());
    let mut pending = Vec::new();
    let mut follow = |scope: ScopeId, inst: Inst, pending: &mut Vec<ScopeId>| {
        let function = scopes.function(scope);
        match function.op(inst) {
            Op::LoadName(name) | Op::LoadGlobal(name) | Op::GetAttr(name)
                if names.insert(function.name(name)) =>
            {
                for &named in scopes.named(function.name(name)) {
                    pending.push(named);
                    pending.extend(special_methods(scopes, named));
                }
            }
            Op::MakeFunction(child) => pending.extend(
                Some(scopes.child(scope, child)).filter(|&it| runs_with_its_maker(scopes, it)),
            ),
            _ => {}
        }
    };
    for at in in_order {
        follow(ScopeId::TOP, at, &mut pending);
        while let Some(scope) = pending.pop() {
            if scope != ScopeId::TOP && first[scope.index()].is_none() {
                first[scope.index()] = Some(at);
                scopes.function(scope).all_insts().for_each(|it| follow(scope, it, &mut pending));
            }
        }
    }
    first
}

/// Python calls these without naming them.
fn special_methods(scopes: &Scopes, class: ScopeId) -> impl Iterator<Item = ScopeId> {
    scopes.children(class).filter(|&it| scopes.function(it).info.name.ends_with("__"))
}

/// A lambda and a local function have no name by which a use of them could be found.
fn runs_with_its_maker(scopes: &Scopes, scope: ScopeId) -> bool {
    runs_at_once(scopes, scope)
        || scopes.kind(scope) == FunctionKind::Lambda
        || scopes.parent(scope).is_some_and(|it| scopes.kind(it) == FunctionKind::Function)
}

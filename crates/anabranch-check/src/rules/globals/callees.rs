//! The functions of the file that a call runs while the module is being imported.

use anabranch_ir::{Inst, Op, Role, Value};

use super::definitions::is_replaced;
use crate::flow::ScopeId;
use crate::flow::patterns::{global_name, producer, spelled_name};
use crate::rules::callers::CallSite;
use crate::rules::file::File;
use crate::summaries::Moment;

/// How many assignments a callee is followed through, as in `handler = default`.
const MAX_ALIASES: u32 = 2;

/// How many assignments of one name are looked at.
const MAX_STORES: usize = 8;

/// Those that are `is_wanted`, for a call that the `outer` ones lead to, at an instruction of the
/// module's body.
pub(super) fn of(
    file: &File,
    (at, outer): (Inst, &[CallSite]),
    (scope, call): (ScopeId, Inst),
    is_wanted: &impl Fn(ScopeId) -> bool,
) -> Vec<CallSite> {
    let source = source_of(file, outer, scope, file.scopes.function(scope).operands(call)[0]);
    if !may_be_own(file, source, MAX_ALIASES, is_wanted) {
        return Vec::new();
    }
    let moment = Moment { at, may_precede: &|a, b| file.namespace.may_precede(a, b) };
    let mut sites = CallSite::to_own_functions(file.resolver, (scope, call), source, moment);
    sites.retain(|it| is_wanted(it.callee.scope) && !is_replaced(file, it, at));
    sites
}

/// Follows a parameter back to the argument that a caller gives for it.
fn source_of(file: &File, outer: &[CallSite], scope: ScopeId, value: Value) -> (ScopeId, Value) {
    let argument = || {
        let (call, earlier) = outer.split_last()?;
        let (Op::Load(variable), _) = producer(file.scopes.function(scope), value)? else {
            return None;
        };
        let definitions = file.scopes.definitions(scope);
        let index = definitions.parameters.iter().position(|&it| it == variable)?;
        let given = call.operand(file.scopes, index)?;
        let is_kept = definitions.of_variable(variable).is_empty();
        is_kept.then(|| source_of(file, earlier, call.scope, given))
    };
    argument().unwrap_or((scope, value))
}

/// Resolving a callee may read other files, so this goes by its spelling first.
fn may_be_own(
    file: &File,
    (scope, value): (ScopeId, Value),
    aliases: u32,
    is_wanted: &impl Fn(ScopeId) -> bool,
) -> bool {
    let (scopes, function) = (file.scopes, file.scopes.function(scope));
    let (holder, stores) = match producer(function, value) {
        Some((Op::MakeFunction(_), _)) => return true,
        Some((Op::GetAttr(_), &[object]))
            if global_name(function, object).is_some_and(|it| is_import(file, it)) =>
        {
            return false;
        }
        Some((Op::Load(variable), _)) => (scope, scopes.definitions(scope).of_variable(variable)),
        Some((Op::LoadName(name) | Op::LoadGlobal(name), _)) => {
            (ScopeId::TOP, scopes.stores(ScopeId::TOP, function.name(name)))
        }
        _ => (scope, &[][..]),
    };
    let is_alias = |&store: &Inst| {
        let stored = scopes.function(holder).operands(store)[0];
        scopes.function(holder).origin(store).role == Role::Plain
            && may_be_own(file, (holder, stored), aliases - 1, is_wanted)
    };
    spelled_name(function, value).is_some_and(|it| scopes.named(it).iter().any(|&it| is_wanted(it)))
        || (aliases > 0 && stores.iter().take(MAX_STORES).any(is_alias))
}

fn is_import(file: &File, name: &str) -> bool {
    let first = file.scopes.stores(ScopeId::TOP, name).first();
    first.is_some_and(|&it| file.scopes.function(ScopeId::TOP).origin(it).role == Role::Import)
}

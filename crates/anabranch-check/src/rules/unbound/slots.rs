//! Which variables and names can be unbound at all.

use anabranch_ir::{FunctionKind, Op, Storage, Visibility};

use crate::accesses::{Access, Accesses, Action, Slot};
use crate::body::Body;
use crate::module::ScopeId;
use crate::search::SlotTraits;

#[inline]
pub(super) fn starts_unbound(body: Body, accesses: &Accesses, slot: Slot) -> bool {
    let function = body.function;
    match accesses.variable(slot).map(|variable| function.variable(variable)) {
        Some(info) => info.parameter.is_none() && info.storage != Storage::Free,
        None if matches!(function.info.kind, FunctionKind::Module | FunctionKind::Class) => {
            accesses.has(slot, Action::Write)
        }
        None => accesses.is_unprovided(slot) && is_created_here(body, accesses, slot),
    }
}

/// Whether it falls to this function to give a first value to a global that the module lacks.
/// Otherwise it relies on the order of calls, which the file does not show.
fn is_created_here(
    Body { module, scope, function, .. }: Body,
    accesses: &Accesses,
    slot: Slot,
) -> bool {
    let writers = module.global_writers(accesses.name(function, slot));
    let is_self_or_callee = |&writer: &ScopeId| {
        let name = function.find_name(&module.function(writer).info.qualname);
        writer == scope || name.is_some_and(|name| accesses.slot_of_name(name).is_some())
    };
    // One global can tell whether an earlier call has assigned another.
    let is_state =
        |(other, name)| other != slot && !module.global_writers(function.name(name)).is_empty();
    !writers.is_empty()
        && writers.iter().all(is_self_or_callee)
        && !accesses.named_slots().any(is_state)
        && !module.has_hidden_globals()
}

#[inline]
pub(super) fn is_candidate(body: Body, accesses: &Accesses, access: &Access) -> bool {
    access.may_be_unbound && access.action.needs_value() && !has_fallback(body, accesses, access)
}

/// Whether an access can succeed although the function itself has not bound its slot.
fn has_fallback(
    Body { module, scope, function, .. }: Body,
    accesses: &Accesses,
    access: &Access,
) -> bool {
    if let Some(variable) = accesses.variable(access.slot) {
        return function.variable(variable).visibility == Visibility::Hidden;
    }
    let name = accesses.name(function, access.slot);
    let is_set_elsewhere =
        || !module.global_writers(name).is_empty() || module.has_hidden_globals();
    match (function.info.kind, function.op(access.inst)) {
        _ if scope == ScopeId::TOP => module.is_builtin(name) || is_set_elsewhere(),
        (FunctionKind::Class, Op::DeleteName(_)) => false,
        (FunctionKind::Class, _) => module.provides(name) || is_set_elsewhere(),
        _ => module.is_builtin(name),
    }
}

pub(super) fn slot_traits(
    body: Body,
    accesses: &Accesses,
    candidates: &[&Access],
    follows_closures: bool,
) -> Vec<SlotTraits> {
    let Body { module, scope, function, .. } = body;
    let mut traits = vec![SlotTraits::default(); accesses.slot_count()];
    for (slot, name) in accesses.named_slots() {
        let writers = module.global_writers(function.name(name));
        traits[slot.index()] = SlotTraits {
            is_volatile: !writers.is_empty(),
            is_bound_by_calls: writers.iter().any(|&writer| writer != scope),
            may_be_missing: accesses.is_unprovided(slot),
            ..SlotTraits::default()
        };
    }
    // Inlining keeps the ids of the function's own variables.
    let own = module.function(scope);
    for variable in own.variables() {
        let is_shared = match own.variable(variable).storage {
            Storage::Local => false,
            Storage::Cell => !follows_closures,
            Storage::Free => true,
        };
        let owner = is_shared.then(|| module.owner(scope, variable)).flatten();
        let is_rebound =
            |(owner, _)| module.rebound_by_closures(owner).contains(own.variable_name(variable));
        traits[variable.index()].is_volatile = owner.is_some_and(is_rebound);
    }
    for candidate in candidates {
        let traits = &mut traits[candidate.slot.index()];
        traits.is_doubtful = true;
        traits.starts_unbound = starts_unbound(body, accesses, candidate.slot);
        traits.may_be_missing = false;
    }
    traits
}

//! The rules `undefined-name`, `unbound` and `possibly-unbound`, for reads that rely on what other
//! code has put in the module's namespace.

mod callees;
mod definitions;
mod early;
mod failures;
mod late;
mod laziness;
mod namespace;
mod trace;
mod undefined;
mod uses;

use anabranch_ir::{FunctionKind, Op, Role};
use smallvec::SmallVec;

use self::failures::Failures;
pub(super) use self::namespace::{Namespace, is_annotated};
use super::file::Subject;
use super::probes;
use super::unbound::blame_once;
use crate::flow::{Access, Action, ScopeId, Slot};
use crate::report::Finding;

/// How many earlier reads are looked at for one that settles a later one.
const MAX_COMPARED: usize = 32;

pub(super) fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let Subject { file, scope, function, flow } = *subject;
    let (namespace, accesses, kind) = (&file.namespace, &flow.accesses, function.info.kind);
    // A function that is checked alone shows nothing of its module.
    if file.scopes.kind(ScopeId::TOP) != FunctionKind::Module {
        return;
    }
    if matches!(kind, FunctionKind::Module | FunctionKind::Class) && !file.is_stub {
        early::check(subject, findings);
    }
    undefined::check_dead_code(subject, findings);
    let is_lazy = file.is_stub || kind == FunctionKind::Annotation;
    let site = function
        .insts(anabranch_ir::Block::ENTRY)
        .first()
        .filter(|_| scope != ScopeId::TOP && !is_lazy)
        .and_then(|&it| namespace.site(scope, it));
    let is_in_doubt = |&(slot, name): &(Slot, _)| {
        let is_bound_here = kind == FunctionKind::Module && accesses.has(slot, Action::Write);
        !is_bound_here && !namespace.is_sure(function.name(name), site)
    };
    let doubtful: SmallVec<[_; 4]> =
        accesses.named_slots().filter(is_in_doubt).map(|it| it.0).collect();
    if doubtful.is_empty() {
        return;
    }
    let looks_outside = |access: &&Access| match function.op(access.inst) {
        Op::LoadName(_) if accesses.has(access.slot, Action::Write) => {
            !is_lazy
                && access.may_be_unbound
                && !namespace.is_own(
                    scope,
                    accesses.name(function, access.slot),
                    function.op(access.inst),
                )
        }
        Op::DeleteName(_) => !accesses.has(access.slot, Action::Write),
        _ => access.action.needs_value() && function.origin(access.inst).role != Role::Implicit,
    };
    let mut reads: Vec<_> = accesses
        .list
        .iter()
        .filter(|it| doubtful.binary_search(&it.slot).is_ok())
        .filter(looks_outside)
        .collect();
    reads.sort_by_key(|it| function.span(it.inst));
    let (mut examined, mut failures) = (Vec::new(), Failures::default());
    for read in reads {
        let (name, at) = (
            accesses.name(function, read.slot),
            if scope == ScopeId::TOP { namespace.site(scope, read.inst) } else { site },
        );
        if namespace.is_imported(name, at.filter(|_| !is_lazy))
            || probes::is_under_name_error(function, read.inst)
            || probes::seeks(function, name)
        {
            continue;
        }
        if is_lazy || !namespace.is_assigned(name) {
            findings.extend(undefined::examine(subject, read.inst, name, is_lazy));
        } else if is_proved_by_an_earlier_read(subject, &mut examined, read) {
            continue;
        } else if let Some((mut finding, cause)) = late::examine(subject, read, at) {
            failures.add(file, (scope, read.inst), cause, &mut finding);
            blame_once(&mut file.blamed.borrow_mut(), cause, &mut finding);
            findings.push(finding);
        }
    }
}

/// A read that has succeeded proves a value, so one mistake gives one finding.
fn is_proved_by_an_earlier_read(
    subject: &Subject,
    examined: &mut Vec<Access>,
    read: &Access,
) -> bool {
    let precedes = |it: &Access| {
        subject.file.context(subject.scope).dominance().precedes(
            subject.function,
            it.inst,
            read.inst,
        )
    };
    let is_proved = !subject.flow.accesses.is_unbound_anywhere(read.slot)
        && examined.iter().rev().take(MAX_COMPARED).filter(|it| it.slot == read.slot).any(precedes);
    examined.extend((!is_proved).then_some(*read));
    is_proved
}

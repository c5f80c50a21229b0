//! The rule `dead-store`.

use anabranch_ir::{Function, Inst, Op, Role, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::file::Subject;
use super::unused::{
    chose_signature, excused_variables, expected_failure, is_accountable, stores_none,
};
use crate::flow::patterns::{global_name, producer};
use crate::flow::{Access, Action, Slot};
use crate::report::{Finding, Level, Note, Rule};
use crate::summaries::{Object, Trait};

pub(super) fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let Subject { file, function, flow, .. } = *subject;
    let accesses = &flow.accesses;
    let counts = |slot| {
        accesses.is_used(slot)
            && accesses.variable(slot).is_some_and(|variable| is_accountable(function, variable))
    };
    let dead: Vec<_> = (accesses.list.iter())
        .filter(|access| !access.live_after && access.action == Action::Write)
        .filter(|store| counts(store.slot) && is_meant_to_be_read(subject, store))
        .collect();
    let overwritten: Vec<_> = (function.variables())
        .filter(|&variable| function.variable(variable).parameter.is_some())
        .filter(|&variable| !flow.is_live_on_entry(variable.into()) && counts(variable.into()))
        .collect();
    if dead.is_empty() && overwritten.is_empty() {
        return;
    }

    let excused = excused_variables(subject);
    let mut live_copies = FxHashSet::default();
    let mut stores = FxHashMap::<Slot, Vec<Span>>::default();
    for store in accesses.list.iter().filter(|access| access.action == Action::Write) {
        stores.entry(store.slot).or_default().push(function.span(store.inst));
        if store.live_after {
            live_copies.insert(function.span(store.inst));
        }
    }
    stores.values_mut().for_each(|spans| spans.sort_unstable());
    let next_store = |slot: Slot, after: Span| {
        let spans = stores.get(&slot)?;
        let &next = spans.get(spans.partition_point(|&span| span <= after))?;
        Some(Note::new(next, "assigned again here"))
    };

    for store in dead {
        let span = function.span(store.inst);
        if !excused[store.slot.index()] && !live_copies.contains(&span) {
            let name = accesses.name(function, store.slot);
            let message = format!("the value assigned to `{name}` is never read");
            let mut finding =
                subject.finding(Rule::DeadStore, Level::Warning, store.inst, name, message);
            let initialises =
                is_initialiser(function, store) && next_store(store.slot, span).is_some();
            let habit = initialises
                .then(|| Note::new(span, "this is more than a habit of initialising").unproven());
            habit
                .or_else(|| expected_failure(subject, store.inst))
                .into_iter()
                .for_each(|note| finding.doubt(note));
            finding.related.extend(next_store(store.slot, span));
            findings.push(finding);
        }
    }
    for variable in overwritten {
        if !excused[variable.index()]
            && !file.scopes.is_receiver(subject.scope, variable)
            && chose_signature(subject)
        {
            let (span, name) = (function.variable(variable).span, function.variable_name(variable));
            let message = format!("the argument `{name}` is overwritten before it is read");
            let mut finding =
                Finding::new(Rule::DeadStore, Level::Warning, function, span, name, message);
            finding.related.extend(next_store(variable.into(), span));
            findings.push(finding);
        }
    }
}

fn is_meant_to_be_read(subject: &Subject, store: &Access) -> bool {
    match subject.function.origin(store.inst).role {
        Role::Plain | Role::Walrus => !stores_none(subject.function, store.inst),
        // `+=` changes a list or an array itself, which others may see.
        Role::Augmented => holds_only_immutables(subject, store.slot),
        _ => false,
    }
}

fn holds_only_immutables(subject: &Subject, slot: Slot) -> bool {
    let Subject { file, scope, function, flow } = *subject;
    let is_immutable = |object: &Object| match *object {
        Object::Instance { class, .. } => file.resolver.class_is(class, Trait::Immutable),
        _ => matches!(object, Object::Constant(_)),
    };
    let is_safe = |&store: &Inst| {
        function.origin(store).role == Role::Augmented
            || file.resolver.objects(scope, function.operands(store)[0]).iter().all(is_immutable)
    };
    flow.accesses.variable(slot).is_some_and(|variable| {
        let place = function.parameters().iter().position(|&it| it == variable);
        place.is_none_or(|index| file.resolver.parameter(scope, index).iter().all(is_immutable))
            && file.scopes.definitions(scope).of_variable(variable).iter().all(is_safe)
    })
}

/// Whether a store is of a constant or of an empty container.
fn is_initialiser(function: &Function, store: &Access) -> bool {
    match producer(function, function.operands(store.inst)[0]) {
        Some((Op::Const(_), _) | (Op::List | Op::Dict | Op::Tuple, [])) => true,
        Some((Op::Unary(_), &[operand])) => function.constant_of(operand).is_some(),
        Some((Op::Call(_), &[callee])) => {
            matches!(global_name(function, callee), Some("set" | "dict" | "list"))
        }
        _ => false,
    }
}

//! Reads of a global that the module's body can leave without a value.

use anabranch_ir::{Function, FunctionKind, Inst, Name, Op, Role, Span};

use super::laziness;
use super::trace::Trace;
use crate::flow::patterns::{global_name, producer, string_constant};
use crate::flow::{Access, Action, ScopeId};
use crate::report::{Finding, Level, Note, Rule};
use crate::rules::file::{File, Subject};
use crate::search::{Condition, Goal};

/// The finding for a read, which runs at an instruction of the module's body or else later, and
/// the step that causes it.
pub(super) fn examine(
    subject: &Subject,
    read: &Access,
    at: Option<Inst>,
) -> Option<(Finding, Option<Span>)> {
    let Subject { file, scope, function, flow } = *subject;
    let (namespace, top, name) = (
        &file.namespace,
        file.scopes.function(ScopeId::TOP),
        flow.accesses.name(function, read.slot),
    );
    let writers = namespace.writers(name);
    let is_set_by_others =
        writers.iter().any(|&it| it != scope && at.is_none_or(|at| namespace.may_have_run(it, at)));
    // One global can tell whether an earlier call has assigned another.
    let has_state = || {
        flow.accesses.named_slots().any(|(slot, other)| {
            slot != read.slot && !file.scopes.global_writers(function.name(other)).is_empty()
        })
    };
    let is_set = |it: &crate::summaries::Definer| {
        at.is_none_or(|at| it.scope != ScopeId::TOP || namespace.may_precede(it.inst, at))
    };
    let calls_its_setters = || {
        writers.iter().all(|&it| function.find_name(&file.scopes.function(it).info.name).is_some())
            && !has_state()
    };
    if (is_set_by_others && (at.is_some() || !calls_its_setters()))
        || (writers.contains(&scope) && has_state())
        || namespace.setters(name).any(is_set)
    {
        return None;
    }
    let (trace, failing) =
        (Trace::of(file, name), namespace.failing_versions(function, read.inst, name, true));
    let is_stored = top.info.kind == FunctionKind::Module && namespace.binding(name).is_stored;
    let module = is_stored.then(|| file.context(ScopeId::TOP));
    let slot = module.and_then(|it| it.written_slot(name));
    let stores = module.zip(slot).map_or(&[][..], |(module, slot)| module.aliases().writes(slot));
    if at.is_none() && slot.is_some_and(|slot| !file.can_end(Condition::Unbound(slot))) {
        return None;
    }
    let is_import = |&store: &Inst| {
        matches!(top.origin(store).role, Role::Import | Role::Definition)
            || top.operands(store).is_empty()
    };
    let guard = stores
        .first()
        .and_then(|&it| main_guard(file, it))
        .filter(|&guard| stores.iter().all(|&it| main_guard(file, it) == Some(guard)));
    let is_script = guard.is_some()
        && !stores.iter().all(is_import)
        && top.all_insts().any(|it| {
            it > stores[0] && matches!(top.op(it), Op::Call(_)) && main_guard(file, it) == guard
        });
    if at.is_none() && (is_script || is_deleted_too(file, scope, name)) {
        return None;
    }
    let goal = trace.goal(scope, read.inst, Vec::new()).on_versions(failing);
    let witness = trace.outwards(scope, goal.clone(), false).ok()?;

    // The search leaves out dead code, so it numbers its slots in its own way.
    let can_be_bound = |slot| {
        let is_met = |at, condition| !file.refutes(scope, &Goal { at, condition, ..goal.clone() });
        // What one call assigns is there for the next.
        let is_earlier_store = |&it: &Inst| {
            at.is_none() && !function.operands(it).is_empty() && is_met(it, Condition::Reached)
        };
        is_met(read.inst, Condition::Bound(slot))
            || file.context(scope).aliases().writes(slot).iter().any(is_earlier_store)
    };
    let is_bound_here = flow.accesses.has(read.slot, Action::Write)
        && file.context(scope).global_slot(name).is_some_and(can_be_bound);
    let is_bound_there = |slot| match at {
        Some(_) => namespace
            .sites(scope, read.inst)
            .into_iter()
            .any(|at| !file.refutes(ScopeId::TOP, &Goal::new(at, Condition::Bound(slot)))),
        None => file.can_end(Condition::Bound(slot)),
    };
    // A module may use a helper, and then exit or delete what the helper needs.
    let deletion = stores.iter().rfind(|&&it| at.is_none() && top.operands(it).is_empty());
    let has_served =
        at.is_none() && slot.is_some() && namespace.is_used_before(scope, deletion.copied());
    let is_decorated =
        |it| file.scopes.kind(it) == FunctionKind::Function && !file.resolver.is_undecorated(it);
    let may_have_served =
        has_served || (deletion.is_some() && file.scopes.outwards(scope).any(is_decorated));
    let is_gone = !is_bound_here && !slot.is_some_and(is_bound_there);
    let is_sure = is_gone && !may_have_served;
    let is_for_types = is_stored && slot.is_none() && namespace.is_for_types(name);
    let (rule, message) = match (is_sure, is_for_types) {
        (true, true) => (
            if at.is_some() { Rule::Unbound } else { Rule::UndefinedName },
            format!("`{name}` is defined only for type checkers"),
        ),
        (true, _) if at.is_some() || !is_stored => {
            (Rule::Unbound, format!("`{name}` is read before it is assigned"))
        }
        (true, _) => (Rule::Unbound, format!("`{name}` is unbound when it is read")),
        (false, _) => (Rule::PossiblyUnbound, format!("`{name}` may be unbound when it is read")),
    };
    let (cause, level) = (witness.cause, if is_sure { Level::Error } else { witness.level });
    let mut finding = subject
        .finding(rule, level, read.inst, name, message + &namespace.on_versions(failing))
        .shown_by(witness);
    let assigned = file
        .scopes
        .stores(ScopeId::TOP, name)
        .iter()
        .map(|&it| top.span(it))
        .filter(|it| it.is_known());
    finding.related.extend(assigned.take(3).map(|span| Note::new(span, "assigned here")));
    if finding.witness.is_empty() && !is_sure {
        finding
            .witness
            .push(Note::new(finding.span, "nothing has assigned it when this first runs"));
    }
    let all_the_same = Note::new(
        Span {
            end_line: function.info.span.line,
            end_column: function.info.span.column + 1,
            ..function.info.span
        },
        "this is called all the same",
    )
    .unproven();
    // It is a hint already, so there is nothing to learn from the callers.
    let is_blamed = !is_sure
        && cause.is_some_and(|it| file.blamed.borrow().contains_key(&(name.to_owned(), it)));
    if at.is_none() && is_stored && !is_for_types && !is_blamed {
        let mut is_public = false;
        if trace.is_guarded_by_callers(scope, &goal, &mut Vec::new(), &mut is_public) {
            finding.doubt(all_the_same);
            return is_public.then_some((finding, None));
        }
        // Whoever calls the function has probably made the same test, in other words.
        let is_conditional = !is_sure
            && guard.is_none()
            && stores.iter().all(|it| {
                is_import(it)
                    && top.handler(top.block_of(*it)).is_none()
                    && !is_in_handler(file, *it)
            });
        if is_conditional
            || (is_gone && has_served)
            || (!is_sure && may_be_skipped(file, scope))
            || function.info.kind == FunctionKind::Lambda && is_sure
            || trace.is_guarded_by_constructor(scope)
        {
            finding.doubt(all_the_same);
        }
    }
    let source = |&store: &Inst| match producer(top, *top.operands(store).first()?)? {
        (Op::ImportFrom(_), &[module]) => Some(module),
        _ => None,
    };
    let sources = file.scopes.stores(ScopeId::TOP, name).iter().filter_map(source);
    if at.is_none() && is_for_types && file.resolver.is_planted(name, sources) {
        finding.doubt(Note::new(finding.span, "no other module has assigned it").unproven());
    }
    if is_set_by_others {
        finding.doubt(Note::new(finding.span, "no earlier call has assigned it").unproven());
    }
    if at.is_some_and(|at| stores.iter().any(|&it| it > at)) {
        laziness::of_expressions(file.scopes, scope, name)
            .into_iter()
            .for_each(|it| finding.doubt(it));
    }
    namespace.definer(name, at).into_iter().for_each(|note| finding.doubt(note));
    Some((finding, cause))
}

/// Whether a test or a decorator seems to keep a function from running without what it needs.
fn may_be_skipped(file: &File, scope: ScopeId) -> bool {
    let (scopes, top) = (file.scopes, file.scopes.function(ScopeId::TOP));
    let sounds_so = |name: &str| {
        ["skip", "require", "needs", "disabled", "check_version"]
            .iter()
            .any(|it| name.to_ascii_lowercase().contains(it))
            // A project's own marks are there to deselect tests.
            || name.split_once("mark.").is_some_and(|it| !it.1.starts_with("parametrize"))
    };
    let has_such_a_name =
        |it: &Function| (0..it.name_count()).any(|name| sounds_so(it.name(Name::from_index(name))));
    let is_test = |it: ScopeId| scopes.function(it).info.name.to_ascii_lowercase().contains("test");
    let is_decorated_so = |it: ScopeId| {
        let Some((outer, made)) = scopes.made(it) else { return false };
        let (maker, made) = (scopes.function(outer), made.class.or(made.function));
        let calls = std::iter::successors(made, |&it| scopes.users(outer).after(maker, it))
            .skip(1)
            .filter(|&it| matches!(maker.op(it), Op::Call(_)));
        calls
            .filter_map(|it| scopes.text(maker.span(maker.defining_inst(maker.operands(it)[0])?)))
            .any(sounds_so)
    };
    let is_test_file = std::path::Path::new(&*top.info.filename)
        .file_name()
        .is_some_and(|it| it.to_string_lossy().contains("test"));
    scopes.outwards(scope).any(is_decorated_so)
        || ((is_test_file || scopes.outwards(scope).any(is_test))
            && scopes.ids().any(|it| {
                scopes.kind(it) != FunctionKind::Function && has_such_a_name(scopes.function(it))
            }))
}

fn is_in_handler(file: &File, inst: Inst) -> bool {
    let top = file.scopes.function(ScopeId::TOP);
    std::iter::successors(top.statement_of(inst), |&it| top.statement(it).parent)
        .any(|it| top.statement(it).kind == anabranch_ir::StatementKind::Try)
}

/// A module that deletes a helper may delete what the helper reads.
fn is_deleted_too(file: &File, scope: ScopeId, name: &str) -> bool {
    let outermost = file.scopes.outermost(scope);
    file.namespace.binding(name).is_deleted
        && outermost.is_some_and(|it| {
            file.namespace.binding(&file.scopes.function(it).info.name).is_deleted
        })
}

/// The test of `__name__ == "__main__"` that an instruction of the module's body is under.
pub(super) fn main_guard(file: &File, inst: Inst) -> Option<Inst> {
    let (top, module) = (file.scopes.function(ScopeId::TOP), file.context(ScopeId::TOP));
    let is_guard = |&(test, holds): &(Inst, bool)| {
        let operands = producer(top, crate::flow::patterns::tested_value(top, test).0)
            .map_or(&[][..], |it| it.1);
        holds
            && operands.iter().any(|&it| global_name(top, it) == Some("__name__"))
            && operands.iter().any(|&it| string_constant(top, it) == Some("__main__"))
    };
    module.dominance().known_outcomes(top, top.block_of(inst)).find(is_guard).map(|it| it.0)
}

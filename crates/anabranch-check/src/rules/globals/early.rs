//! Reads of a global in a function that the module's body calls before it has assigned the name.

use anabranch_ir::{Execution, FunctionKind, Inst, Op};
use rustc_hash::FxHashSet;

use super::late::main_guard;
use super::trace::Trace;
use crate::flow::ScopeId;
use crate::flow::patterns::{all_insts, global_name, producer, spelled_name};
use crate::report::{Finding, Level, Note, Rule};
use crate::rules::callers::{Answer, CallSite, continue_outwards};
use crate::rules::file::{File, Subject};
use crate::rules::probes;
use crate::search::{Condition, Goal};

/// How many calls deep the reads are looked for.
const MAX_DEPTH: usize = 4;

pub(super) fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let Subject { file, function, flow, .. } = *subject;
    // What has a value at one call has it at the later ones, so each function is looked at once.
    let mut seen = FxHashSet::default();
    for &inst in flow.cfg.order.iter().flat_map(|&block| function.insts(block)) {
        if matches!(function.op(inst), Op::Call(_) | Op::CallSpread) {
            visit(file, ScopeId::TOP, inst, &mut Vec::new(), &mut seen, findings);
        }
    }
}

fn visit(
    file: &File,
    scope: ScopeId,
    call: Inst,
    chain: &mut Vec<CallSite>,
    seen: &mut FxHashSet<ScopeId>,
    findings: &mut Vec<Finding>,
) {
    let (caller, callee) =
        (file.scopes.function(scope), file.scopes.function(scope).operands(call)[0]);
    // `asyncio.run(main())` and the like start a coroutine at once.
    let is_new = |&it: &ScopeId| {
        !seen.contains(&it)
            && (file.scopes.function(it).info.execution == Execution::Plain
                || file.scopes.users(scope).after(caller, call).is_some_and(|user| {
                    !matches!(caller.op(user), Op::StoreName(_) | Op::Store(_))
                }))
    };
    let is_on_a_module = matches!(
        producer(caller, callee),
        Some((Op::GetAttr(_), &[object]))
            if global_name(caller, object).is_some_and(|it| is_import(file, it))
    );
    if is_on_a_module
        || chain.len() == MAX_DEPTH
        || !spelled_name(caller, callee)
            .is_some_and(|name| file.scopes.named(name).iter().any(is_new))
    {
        return;
    }
    let Some((target, site)) =
        CallSite::to_own_function(file.resolver, scope, call).filter(|it| seen.insert(it.0))
    else {
        return;
    };
    chain.push(site);
    let (function, at) = (file.scopes.function(target), chain[0].inst);
    for inst in all_insts(function) {
        match function.op(inst) {
            Op::LoadGlobal(name) if !file.namespace.is_sure(function.name(name), Some(at)) => {
                findings.extend(examine(file, chain, (target, inst), function.name(name)));
            }
            Op::Call(_) | Op::CallSpread => visit(file, target, inst, chain, seen, findings),
            _ => {}
        }
    }
    chain.pop();
}

fn is_import(file: &File, name: &str) -> bool {
    let top = file.scopes.function(ScopeId::TOP);
    file.scopes
        .stores(ScopeId::TOP, name)
        .first()
        .is_some_and(|&it| top.origin(it).role == anabranch_ir::Role::Import)
}

/// A path to a goal of the function that the last of a chain of calls runs.
fn through(trace: Trace, chain: &[CallSite], scope: ScopeId, goal: Goal) -> Answer {
    let Some((call, earlier)) = chain.split_last() else { return trace.file.find(scope, &goal) };
    continue_outwards(
        |goal| trace.file.find(scope, goal),
        goal,
        |needs| {
            let mut outer = call.translate(trace.file.resolver, needs, |literals| {
                through(trace, earlier, call.scope, trace.goal(call.scope, call.inst, literals))
            })?;
            outer.notes.push(call.note(trace.file.scopes));
            Ok(outer)
        },
    )
}

fn examine(
    file: &File,
    chain: &[CallSite],
    (scope, read): (ScopeId, Inst),
    name: &str,
) -> Option<Finding> {
    let (namespace, function, at) = (&file.namespace, file.scopes.function(scope), chain[0].inst);
    let is_elsewhere = |it: &ScopeId| *it != scope && namespace.may_have_run(*it, at);
    let is_handled =
        |call: &CallSite| probes::is_under_name_error(file.scopes.function(call.scope), call.inst);
    // Without a definer in doubt, a name that nothing assigns is an error wherever it is read.
    let is_told_anyway = !namespace.is_assigned(name)
        && (namespace.definer(name, None).is_none() || !namespace.given_on(name).is_empty());
    if is_told_anyway
        || namespace.is_imported(name, Some(at))
        || namespace.definer(name, Some(at)).is_some()
        || namespace.writers(name).iter().any(is_elsewhere)
        || probes::is_under_name_error(function, read)
        || probes::seeks(function, name)
        || chain.iter().any(is_handled)
    {
        return None;
    }
    let (trace, module) = (Trace { file, name: Some(name) }, file.context(ScopeId::TOP));
    let slot = module.written_slot(name);
    if slot.is_some_and(|slot| file.refutes(ScopeId::TOP, &Goal::new(at, Condition::Unbound(slot))))
        || (slot.is_none() && namespace.binding(name).is_stored)
    {
        return None;
    }
    let failing = namespace.failing_versions(function, read, name, true);
    let witness =
        through(trace, chain, scope, trace.goal(scope, read, Vec::new()).on_versions(failing))
            .ok()?;
    let is_missing =
        slot.is_none_or(|slot| file.refutes(ScopeId::TOP, &Goal::new(at, Condition::Bound(slot))));
    let (rule, message) = match is_missing {
        true if !namespace.is_assigned(name) => {
            (Rule::UndefinedName, format!("`{name}` is not defined"))
        }
        true => (Rule::Unbound, format!("`{name}` is read before it is assigned")),
        false => (Rule::PossiblyUnbound, format!("`{name}` may be unbound when it is read")),
    };
    let mut ends = all_insts(function).filter(|&it| function.op(it) == Op::Return);
    let is_forced = is_missing
        && ends
            .all(|end| through(trace, chain, scope, trace.goal(scope, end, Vec::new())).is_err());
    let level = if is_forced { Level::Error } else { witness.level };
    let mut finding = Finding::new(
        rule,
        level,
        function,
        function.span(read),
        name,
        message + &namespace.on_versions(failing),
    )
    .shown_by(witness);
    let top = file.scopes.function(ScopeId::TOP);
    finding.related.extend(
        file.scopes
            .stores(ScopeId::TOP, name)
            .first()
            .map(|&it| Note::new(top.span(it), "assigned here")),
    );
    // Every import makes this call, so it would soon be noticed if the call took this path.
    if is_missing
        && !is_forced
        && main_guard(file, at).is_none()
        && top.info.kind == FunctionKind::Module
        && !chain[0].has_unknown_arguments(file.resolver)
    {
        finding.doubt(Note::new(top.span(at), "this call takes that path").unproven());
    }
    Some(finding)
}

//! Reads of a global in a function that the module's body, or a class's, calls before the name has
//! been assigned.

use anabranch_ir::{Execution, Function, FunctionKind, Inst, Op, Span};
use rustc_hash::FxHashMap;

use super::failures::Failures;
use super::late::main_guard;
use super::trace::Trace;
use super::{callees, definitions, laziness};
use crate::flow::ScopeId;
use crate::flow::patterns::producer;
use crate::report::{Finding, Level, Note, Rule};
use crate::rules::callers::{Answer, CallSite, continue_outwards};
use crate::rules::file::{File, Subject};
use crate::rules::probes;
use crate::search::{Condition, Goal};

/// How many calls deep the reads are looked for.
const MAX_DEPTH: usize = 4;

/// How many calls of one function are looked at.
const MAX_VISITS: u32 = 16;

/// Calls within one another, and the instruction of the module's body during which they run.
struct Chain {
    at: Inst,
    calls: Vec<CallSite>,
    /// Those of each callee so far.
    failures: Vec<Failures>,
}

impl Chain {
    /// Notes a finding of the last callee, which a failure in any of them may come before.
    fn add(&mut self, file: &File, place: (ScopeId, Inst), finding: &mut Finding) {
        let cause = finding.witness.first().map(|it| it.span);
        for (failures, call) in self.failures.iter().zip(&self.calls[1..]) {
            failures.settle(file, (call.scope, call.inst), cause, finding);
        }
        self.failures.last_mut().into_iter().for_each(|it| it.add(file, place, cause, finding));
    }
}

pub(super) fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let Subject { file, scope, function, flow } = *subject;
    let mut visits = FxHashMap::default();
    for &inst in flow.cfg.order.iter().flat_map(|&block| function.insts(block)) {
        if matches!(function.op(inst), Op::Call(_) | Op::CallSpread) {
            for at in file.namespace.sites(scope, inst) {
                let mut chain = Chain { at, calls: Vec::new(), failures: Vec::new() };
                visit(file, scope, inst, &mut chain, &mut visits, findings);
            }
        }
    }
}

/// Gives whether another call of the same function could show more.
fn visit(
    file: &File,
    scope: ScopeId,
    call: Inst,
    chain: &mut Chain,
    visits: &mut FxHashMap<ScopeId, u32>,
    findings: &mut Vec<Finding>,
) -> bool {
    let caller = file.scopes.function(scope);
    // `asyncio.run(main())` and the like start a coroutine at once.
    let is_new = |it: ScopeId| {
        visits.get(&it).is_none_or(|&count| count < MAX_VISITS)
            && (file.scopes.function(it).info.execution == Execution::Plain
                || file.scopes.users(scope).after(caller, call).is_some_and(|user| {
                    !matches!(caller.op(user), Op::StoreName(_) | Op::Store(_))
                }))
    };
    let mut is_open = false;
    if chain.calls.len() < MAX_DEPTH {
        for site in callees::of(file, (chain.at, &chain.calls), (scope, call), &is_new) {
            is_open |= enter(file, site, chain, visits, findings);
        }
    }
    is_open
}

/// Looks at the reads and the calls of one callee, and gives the same.
fn enter(
    file: &File,
    site: CallSite,
    chain: &mut Chain,
    visits: &mut FxHashMap<ScopeId, u32>,
    findings: &mut Vec<Finding>,
) -> bool {
    let target = site.callee.scope;
    *visits.entry(target).or_default() += 1;
    chain.calls.push(site);
    let (function, mut is_open) = (file.scopes.function(target), false);
    chain.failures.push(Failures::default());
    for inst in function.all_insts() {
        let mut look_at = |holder: &Function, read: Inst| match holder.op(read) {
            Op::LoadGlobal(name) if !file.namespace.is_sure(holder.name(name), Some(chain.at)) => {
                let found =
                    examine(file, chain, (target, inst), holder.name(name), holder.span(read));
                let mut is_shown = false;
                if let Some(mut finding) = found {
                    chain.add(file, (target, inst), &mut finding);
                    is_shown = finding.level > Level::Hint;
                    findings.push(finding);
                }
                is_open |= !is_shown && file.namespace.is_stored(holder.name(name));
            }
            _ => {}
        };
        match function.op(inst) {
            Op::MakeFunction(child)
                if function.child(child).info.kind == FunctionKind::Comprehension =>
            {
                function.child(child).all_insts().for_each(|it| look_at(function.child(child), it))
            }
            Op::Call(_) | Op::CallSpread => {
                is_open |= visit(file, target, inst, chain, visits, findings);
                // Another caller may give it another function to call.
                let callee =
                    producer(function, function.operands(inst)[0]).and_then(|it| it.0.variable());
                is_open |= callee.is_some_and(|it| function.variable(it).parameter.is_some());
            }
            _ => look_at(function, inst),
        }
    }
    chain.calls.pop();
    chain.failures.pop();
    if !is_open {
        visits.insert(target, MAX_VISITS);
    }
    is_open
}

/// A path to a goal of the function that the last of a chain of calls runs.
fn through(trace: Trace, chain: &[CallSite], scope: ScopeId, goal: Goal) -> Answer {
    let Some((call, earlier)) = chain.split_last() else {
        return trace.outwards(scope, goal, false);
    };
    continue_outwards(
        |goal| trace.file.find(scope, goal),
        goal,
        |needs| {
            let mut outer = call.translate(trace.file.resolver, needs, |literals| {
                let goal = trace.goal(call.scope, call.inst, literals);
                through(trace, earlier, call.scope, goal)
            })?;
            outer.notes.push(call.note(trace.file.scopes));
            Ok(outer)
        },
    )
}

/// `read` is the read at `span`, or what makes the comprehension that holds it.
fn examine(
    file: &File,
    &Chain { at, calls: ref chain, .. }: &Chain,
    (scope, read): (ScopeId, Inst),
    name: &str,
    span: Span,
) -> Option<Finding> {
    let (namespace, function) = (&file.namespace, file.scopes.function(scope));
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
    let slot = file.context(ScopeId::TOP).written_slot(name);
    if slot.is_some_and(|slot| file.refutes(ScopeId::TOP, &Goal::new(at, Condition::Unbound(slot))))
        || (slot.is_none() && namespace.binding(name).is_stored)
    {
        return None;
    }
    let (passed, mut trace) = (definitions::of_callees(file, chain, at), Trace::of(file, name));
    trace.passed = &passed;
    let failing = namespace.failing_versions(function, read, name, true);
    let witness =
        through(trace, chain, scope, trace.goal(scope, read, Vec::new()).on_versions(failing))
            .ok()?;
    let top = file.scopes.function(ScopeId::TOP);
    let is_missing = slot.is_none_or(|slot| {
        copies(top, at).all(|at| file.refutes(ScopeId::TOP, &Goal::new(at, Condition::Bound(slot))))
    });
    let (rule, message) = match is_missing {
        true if !namespace.is_assigned(name) => {
            (Rule::UndefinedName, format!("`{name}` is not defined"))
        }
        true => (Rule::Unbound, format!("`{name}` is read before it is assigned")),
        false => (Rule::PossiblyUnbound, format!("`{name}` may be unbound when it is read")),
    };
    let mut ends = function.all_insts().filter(|&it| function.op(it) == Op::Return);
    let is_forced = is_missing
        && ends
            .all(|end| through(trace, chain, scope, trace.goal(scope, end, Vec::new())).is_err());
    let level = if is_forced { Level::Error } else { witness.level };
    let mut finding =
        Finding::new(rule, level, function, span, name, message + &namespace.on_versions(failing))
            .shown_by(witness);
    finding.related.extend(
        file.scopes
            .stores(ScopeId::TOP, name)
            .first()
            .map(|&it| Note::new(top.span(it), "assigned here")),
    );
    let is_lazy =
        |it: &CallSite| laziness::doubt(file.scopes, (it.scope, it.inst), it.callee.scope, name);
    if let Some(note) = chain.iter().find_map(is_lazy) {
        finding.doubt(note);
    }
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

/// A call, with those that stand for it in the other copies of a `finally` body.
fn copies(function: &Function, call: Inst) -> impl Iterator<Item = Inst> {
    let is_copied = function.statement_of(call).is_some_and(|it| function.statement(it).copies > 1);
    let is_copy = move |&it: &Inst| {
        matches!(function.op(it), Op::Call(_) | Op::CallSpread)
            && function.span(it) == function.span(call)
    };
    function.all_insts().take_while(move |_| is_copied).filter(is_copy).chain([call])
}

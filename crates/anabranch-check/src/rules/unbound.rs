//! The rules `unbound` and `possibly-unbound`, for what a function or a module binds itself.

use anabranch_ir::{FunctionKind, Op, Role, Span, Visibility};
use rustc_hash::{FxHashMap, FxHashSet};

use super::file::Subject;
use super::{callers, probes};
use crate::flow::{Access, Accesses, Action, ScopeId, Slot, closures};
use crate::report::{Finding, Level, Note, Rule};
use crate::search::{Condition, Context, Goal, Search};

pub(super) fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let Subject { file, scope, function, flow } = *subject;
    let has_candidate =
        flow.accesses.list.iter().any(|it| is_candidate(subject, function, &flow.accesses, it));
    let cells = closures::cells_in_doubt(file.scopes, scope, flow, has_candidate);
    let mut found = Vec::new();
    if !cells.is_clear() {
        let context = file.context_of(closures::inline(file.scopes, scope, &cells));
        examine(subject, &mut Search::new(&context), &mut found);
    } else if has_candidate {
        file.search(scope, |search| examine(subject, search, &mut found));
    }
    for (mut finding, question) in found {
        let cause = question.as_ref().and_then(|it| it.1.cause);
        if let Some((goal, witness)) =
            question.filter(|_| cells.is_clear() && finding.level != Level::Error)
            && !callers::settle(subject, &goal, &witness, &mut finding)
        {
            continue;
        }
        blame_once(&mut file.blamed.borrow_mut(), cause, &mut finding);
        findings.push(finding);
    }
}

/// One change mends all the reads that fail for one cause, so only the first is a warning.
pub(super) fn blame_once(
    causes: &mut FxHashMap<(String, Span), Span>,
    cause: Option<Span>,
    finding: &mut Finding,
) {
    let Some(cause) = cause.filter(|_| finding.level == Level::Warning) else { return };
    let first = *causes.entry((finding.name.clone(), cause)).or_insert(finding.span);
    if first != finding.span || finding.witness.is_empty() {
        refer_to(first.line, finding);
    }
}

/// Makes a hint of a finding that has the same cause as the one on another line.
pub(super) fn refer_to(line: u32, finding: &mut Finding) {
    finding.level = Level::Hint;
    let message = format!("it has the same cause as the finding on line {line}");
    finding.related.push(Note::new(finding.span, message));
}

fn is_candidate(
    subject: &Subject,
    function: &anabranch_ir::Function,
    accesses: &Accesses,
    access: &Access,
) -> bool {
    if !access.may_be_unbound
        || !access.action.needs_value()
        || function.origin(access.inst).role == Role::Implicit
    {
        return false;
    }
    match (accesses.variable(access.slot), function.op(access.inst)) {
        (Some(variable), _) => function.variable(variable).visibility != Visibility::Hidden,
        (None, Op::DeleteName(_)) if function.info.kind == FunctionKind::Class => true,
        (None, _) => subject.file.namespace.is_own(
            subject.scope,
            accesses.name(function, access.slot),
            function.op(access.inst),
        ),
    }
}

type Question = (Goal, crate::search::Witness);

fn examine(subject: &Subject, search: &mut Search, found: &mut Vec<(Finding, Option<Question>)>) {
    let (context, namespace): (&Context, _) = (search.context, &subject.file.namespace);
    let (function, accesses) = (context.function(), &context.flow.accesses);
    let site = |access: &Access| (function.span(access.inst), access.slot);
    let mut candidates: Vec<_> =
        accesses.list.iter().filter(|it| is_candidate(subject, function, accesses, it)).collect();
    candidates.sort_by_key(|it| site(it));
    // A read is sure to fail only if every copy of it is, as in a `finally` body.
    let may_succeed = |it: &&Access| {
        it.action.needs_value() && (it.may_be_bound || context.traits(it.slot).is_volatile)
    };
    let doubtful: FxHashSet<Slot> = candidates.iter().map(|it| it.slot).collect();
    let sometimes_bound: FxHashSet<_> = accesses
        .list
        .iter()
        .filter(|it| doubtful.contains(&it.slot))
        .filter(may_succeed)
        .map(site)
        .collect();
    for copies in candidates.chunk_by(|a, b| site(a) == site(b)) {
        let ((span, slot), first) = (site(copies[0]), copies[0].inst);
        let (name, is_global) = (context.slot_name(slot), accesses.variable(slot).is_none());
        let is_sure = !sometimes_bound.contains(&(span, slot));
        let rule = if is_sure { Rule::Unbound } else { Rule::PossiblyUnbound };
        if !subject.wants(rule)
            || probes::is_under_name_error(function, first)
            || (is_global && probes::seeks(function, name))
        {
            continue;
        }
        let failing = namespace.failing_versions(function, first, name, is_global);
        let goals = copies
            .iter()
            .map(|it| Goal::new(it.inst, Condition::Unbound(slot)).on_versions(failing));
        let mut questions =
            goals.filter_map(|goal| search.find(&goal).ok().map(|witness| (goal, witness)));
        let mut question = questions.next();
        if question.as_ref().is_some_and(|it| it.1.level == Level::Hint) {
            question = questions.find(|it| it.1.level == Level::Warning).or(question);
        }
        // An earlier mistake may be all that keeps a sure one from happening.
        if question.is_none()
            && !(is_sure && failing.is_none() && found.iter().any(|it| it.0.level == Level::Error))
        {
            continue;
        }
        let never_succeeds = |search: &mut Search| {
            let is_copied =
                function.statement_of(first).is_some_and(|it| function.statement(it).copies > 1)
                    || context.body.is_copy();
            !is_copied
                && !context.traits(slot).is_volatile
                && search.refutes(&Goal::new(first, Condition::Bound(slot)))
        };
        let level = match question.as_ref().map(|it| it.1.level) {
            Some(level) if !(is_sure || (level == Level::Warning && never_succeeds(search))) => {
                level
            }
            _ => Level::Error,
        };
        let holder = context.body.origin(first).map_or(subject.scope, |(scope, _)| scope);
        let is_for_types = is_global
            && function.find_name("TYPE_CHECKING").is_some()
            && (subject.scope != ScopeId::TOP || namespace.is_for_types(name))
            && context.written_slot(name).is_none();
        let message = if is_for_types {
            format!("`{name}` is defined only for type checkers")
        } else {
            message(rule, name, accesses.is_unbound_anywhere(slot), copies[0].action)
        };
        let message = message + &namespace.on_versions(failing);
        let mut finding =
            Finding::new(rule, level, subject.file.scopes.function(holder), span, name, message);
        finding.related = context.assignment_notes(slot, span);
        finding = question.iter().fold(finding, |finding, it| finding.shown_by(it.1.clone()));
        if finding.witness.is_empty() && !is_sure {
            finding.witness.push(Note::new(span, "nothing has assigned it when this first runs"));
        }
        let excuse = is_global.then(|| namespace.excuse(subject.scope, first, name)).flatten();
        let tried = || {
            (probes::is_tried(function, first)
                || (level == Level::Warning && probes::has_a_fallback(function, first)))
            .then(|| Note::new(span, "its failure is caught, perhaps on purpose").unproven())
        };
        if let Some(excuse) = excuse.or_else(tried) {
            finding.doubt(excuse);
            question = None;
        }
        found.push((finding, question));
    }
}

fn message(rule: Rule, name: &str, is_deleted: bool, action: Action) -> String {
    let verb = if action == Action::Delete { "deleted" } else { "read" };
    match rule {
        Rule::Unbound if is_deleted => format!("`{name}` is unbound when it is {verb}"),
        Rule::Unbound => format!("`{name}` is {verb} before it is assigned"),
        _ => format!("`{name}` may be unbound when it is {verb}"),
    }
}

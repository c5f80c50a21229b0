//! The rule `none-dereference`.

mod doubts;

use anabranch_ir::{EdgeKind, Inst, Op, Value};

use self::doubts::{doubt_of_a_later_test, other_code_may_take_it};
use super::callers;
use super::file::Subject;
use super::unbound::blame_once;
use crate::flow::nullness::{Event, Kind, Nullness, Origin, for_each_dereference};
use crate::flow::patterns::{global_name, producer, spelled_name};
use crate::flow::{AccessPath, Catchers, ScopeId};
use crate::report::{Finding, Level, Note, Rule};
use crate::search::{Condition, Goal, Waypoint, Witness};
use crate::summaries::{Answer, Object};

/// How many of the nearest sources of `None` are tried one by one.
const MAX_SOURCES: usize = 6;

pub(super) fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let Subject { file, scope, function, flow } = *subject;
    let nullness = Nullness::new(file.scopes, scope, flow, |call| {
        file.resolver.gives_only_none(scope, call) != Answer::No
    });
    for &(inst, value) in nullness.direct.iter().filter(|it| !is_passed_over(subject, it.0)) {
        let witness = file.find(scope, &Goal::new(inst, Condition::Reached)).ok();
        let level = level_of_result(subject, function.defining_inst(value).unwrap_or(inst));
        findings.extend(witness.map(|it| finding(subject, inst, value, level, true).shown_by(it)));
    }
    for events in nullness.events.chunk_by(|a, b| a.place == b.place) {
        let (path, tests) =
            (nullness.paths[events[0].place as usize].as_ref(), tests_after_uses(subject, events));
        for (index, event) in events.iter().enumerate() {
            let (Kind::Use(value), test) =
                (event.kind, tests.iter().find(|it| it.0 == index).map(|it| it.1))
            else {
                continue;
            };
            if (event.may_be_none || test.is_some()) && !is_passed_over(subject, event.inst) {
                findings.extend(examine(subject, (events, index), (value, path), test));
            }
        }
    }
}

fn examine(
    subject: &Subject,
    (events, index): (&[Event], usize),
    (value, path): (Value, Option<&AccessPath>),
    later_test: Option<Inst>,
) -> Option<Finding> {
    let (&Subject { file, scope, function, .. }, at) = (subject, events[index].inst);
    let plain = Goal::new(at, Condition::IsNone(value, true));
    let find = |goal: &Goal| file.search(scope, |search| search.find_any(goal)).ok();
    let (before, after) = events.split_at(index);
    let mut sources = before
        .iter()
        .rev()
        .chain(after.iter().rev())
        .filter(|it| events[index].may_be_none && is_source(it));
    let ask = |source: &Event| {
        Some(goal_from(subject, events, source, path, plain.clone()))
            .and_then(|goal| Some((find(&goal)?, goal, source.kind)))
    };
    let found = sources.by_ref().take(MAX_SOURCES).find_map(ask);
    let found = found.or_else(|| {
        sources.next().and_then(|_| Some((find(&plain)?, plain.clone(), Kind::Disturb)))
    });
    let source = found.as_ref().and_then(|it| it.1.waypoints.first()).map(|it| it.inst);
    let reassigner = || {
        let global = path.filter(|it| subject.flow.accesses.variable(it.root).is_none())?;
        let name = subject.flow.accesses.name(function, global.root);
        let since = source.filter(|_| scope == ScopeId::TOP)?;
        let imported =
            || Note::new(function.span(at), "its submodule has not been imported").unproven();
        file.namespace
            .definer_since(Some(since), name, Some(at))
            .or_else(|| file.namespace.is_submodule(name).then(imported))
    };
    if let Some(excuse) = reassigner() {
        let mut finding = finding(subject, at, value, Level::Hint, false).shown_by(found?.0);
        finding.doubt(excuse);
        return Some(finding);
    }
    let is_always = |kind| {
        kind != Kind::Write(Origin::Default)
            && file.refutes(scope, &Goal::new(at, Condition::IsNone(value, false)))
    };
    match (found, later_test) {
        (Some((witness, goal, Kind::Write(Origin::Returned(call)))), _) => {
            let is_only = events
                .iter()
                .filter(|it| !matches!(it.kind, Kind::Use(_) | Kind::Test { .. }))
                .count()
                == 1;
            let is_sure = is_always(Kind::Disturb)
                || (is_only
                    && path.is_some_and(|it| {
                        it.attributes.is_empty()
                            && file.context(scope).parameter_index(it.root).is_none()
                    }));
            let witness = file.find(scope, &goal).unwrap_or(witness);
            let level = if is_sure { level_of_result(subject, call) } else { witness.level };
            let mut finding = finding(subject, at, value, level, is_sure).shown_by(witness);
            blame_once(&mut file.blamed.borrow_mut(), Some(function.span(call)), &mut finding);
            Some(finding)
        }
        (Some((witness, goal, kind)), _) if is_always(kind) => {
            let witness = file.find(scope, &goal).unwrap_or(witness);
            let level =
                if matches!(kind, Kind::Test { .. }) { Level::Warning } else { Level::Error };
            let mut finding = finding(subject, at, value, level, true).shown_by(witness);
            if let Some(why) =
                other_code_may_take_it(subject, at, value, path).filter(|_| level == Level::Error)
            {
                finding.doubt(Note::new(finding.span, why).unproven());
            }
            Some(finding)
        }
        (_, Some(test)) => {
            let witness = file.find(scope, &plain).ok()?;
            let mut finding =
                finding(subject, at, value, witness.level, false).shown_by(witness.clone());
            finding.witness.push(Note::new(function.span(test), "this later test expects `None`"));
            if let Some(why) = doubt_of_a_later_test(subject, before, value, path) {
                finding.doubt(Note::new(finding.span, why).unproven());
                return Some(finding);
            }
            callers::settle(subject, &plain, &witness, &mut finding).then_some(finding)
        }
        (found, None) => {
            found.and_then(|(witness, goal, _)| as_hint(subject, &goal, witness, value))
        }
    }
}

fn is_source(event: &Event) -> bool {
    matches!(event.kind, Kind::Test { is_for_none: true, .. })
        || matches!(event.kind, Kind::Write(it) | Kind::Pass(_, it) if it != Origin::Other)
}

/// The goal of getting from a source of `None` to a use, with no assignment in between.
fn goal_from(
    subject: &Subject,
    events: &[Event],
    source: &Event,
    path: Option<&AccessPath>,
    mut goal: Goal,
) -> Goal {
    let (function, mut waypoint) = (subject.function, Waypoint::new(source.inst));
    let name = path.map(|it| it.text(function, &subject.flow.accesses)).unwrap_or_default();
    waypoint.undone_by.extend(
        events
            .iter()
            .filter(|it| {
                matches!(it.kind, Kind::Write(origin) if origin != Origin::Default)
                    || it.kind == Kind::Disturb
            })
            .map(|it| it.inst),
    );
    match source.kind {
        Kind::Test { present, .. } => {
            waypoint.exit = if present == EdgeKind::True { EdgeKind::False } else { EdgeKind::True }
        }
        Kind::Write(Origin::Default) => {
            goal.entry.arguments.extend(path.map(|it| (it.root, Object::NONE)))
        }
        Kind::Write(Origin::Returned(call)) => {
            let call = subject
                .file
                .scopes
                .quote(function.span(call))
                .unwrap_or_else(|| "a call".to_owned());
            waypoint.note =
                Some(format!("`{name}` gets the result of {call}, which is always `None`"));
        }
        Kind::Write(_) => waypoint.note = Some(format!("`{name}` becomes `None`")),
        _ => return goal,
    }
    goal.waypoints.push(waypoint);
    goal
}

fn as_hint(subject: &Subject, goal: &Goal, witness: Witness, value: Value) -> Option<Finding> {
    let mut finding =
        finding(subject, goal.at, value, Level::Hint, false).shown_by(witness.clone());
    match goal.entry.arguments.first().and_then(|it| subject.flow.accesses.variable(it.0)) {
        Some(parameter) => finding.witness.insert(
            0,
            Note::new(
                subject.function.variable(parameter).span,
                format!("`{}` keeps its default", finding.name),
            )
            .unproven(),
        ),
        None => finding.doubt(
            Note::new(finding.span, "nothing else keeps it from getting here as `None`").unproven(),
        ),
    }
    (goal.entry.arguments.is_empty() || callers::settle(subject, goal, &witness, &mut finding))
        .then_some(finding)
}

/// Each test for `None` that a use has always come before, after the index of that use.
fn tests_after_uses(subject: &Subject, events: &[Event]) -> Vec<(usize, Inst)> {
    let precedes = |a: &Event, b: &Event| {
        subject.file.context(subject.scope).dominance().precedes(subject.function, a.inst, b.inst)
    };
    let tests = events.iter().enumerate().filter(|it| {
        matches!(it.1.kind, Kind::Test { is_for_none: true, .. }) && !it.1.may_be_unused
    });
    // A test in a `finally` body is there for the paths that skip the use.
    let tests = tests.filter(|it| {
        subject
            .function
            .statement_of(it.1.inst)
            .is_none_or(|it| subject.function.statement(it).copies <= 1)
    });
    let with_use = tests.filter_map(|(index, test)| {
        let is_first_use = |it: &Event| matches!(it.kind, Kind::Use(_)) && it.may_be_unused;
        let mut earlier = events[..index].iter().enumerate().rev().take(64);
        let (index, found) = earlier.find(|(_, it)| {
            (is_first_use(it) || matches!(it.kind, Kind::Write(_) | Kind::Disturb))
                && precedes(it, test)
        })?;
        (is_first_use(found) && !is_just_made(subject, &events[..index]))
            .then_some((index, test.inst))
    });
    with_use.collect()
}

/// Whether the last assignment calls something that is named as a class is.
fn is_just_made(subject: &Subject, earlier: &[Event]) -> bool {
    let (function, last) =
        (subject.function, earlier.iter().rfind(|it| matches!(it.kind, Kind::Write(_))));
    let call = last
        .and_then(|it| producer(function, *function.operands(it.inst).last()?))
        .filter(|it| matches!(it.0, Op::Call(_)));
    call.and_then(|it| spelled_name(function, it.1[0]))
        .is_some_and(|it| it.starts_with(char::is_uppercase))
}

/// A method may be overridden outside the project.
fn level_of_result(subject: &Subject, call: Inst) -> Level {
    if subject.file.resolver.gives_only_none(subject.scope, call) == Answer::Yes {
        Level::Error
    } else {
        Level::Warning
    }
}

/// Whether a clause or a manager around a use is there for its failure, or the file has a `len` of
/// its own.
fn is_passed_over(subject: &Subject, inst: Inst) -> bool {
    let (function, block) = (subject.function, subject.function.block_of(inst));
    let is_own_len = matches!(function.op(inst), Op::Call(_))
        && global_name(function, function.operands(inst)[0]) == Some("len")
        && subject.file.namespace.is_stored("len");
    is_own_len
        || (function.handler(block).is_some()
            && Catchers::of(function, block)
                .names(function)
                .any(|it| matches!(it, "AttributeError" | "TypeError")))
}

fn finding(subject: &Subject, inst: Inst, value: Value, level: Level, is_always: bool) -> Finding {
    let (function, mut action) = (subject.function, "");
    for_each_dereference(function, inst, |used, how| {
        action = if used == value { how } else { action }
    });
    let name = AccessPath::of(function, &subject.flow.accesses, value)
        .map(|it| it.text(function, &subject.flow.accesses));
    let place = function.defining_inst(value).unwrap_or(inst);
    let quoted = name
        .as_ref()
        .map(|it| format!("`{it}`"))
        .or_else(|| subject.file.scopes.quote(function.span(place)).filter(|_| place != inst));
    let message = format!(
        "{} {} `None` when {action}",
        quoted.as_deref().unwrap_or("the value"),
        if is_always { "is" } else { "may be" }
    );
    subject.finding(
        Rule::NoneDereference,
        level,
        place,
        name.as_deref().unwrap_or_default(),
        message,
    )
}

//! Whether callers keep or break what a function silently expects of its arguments.

use anabranch_ir::{FunctionKind, Op, ParameterKind};

use super::candidates::{Wanted, importers, may_give, other_files, with_file};
use super::sites::{CallSite, call_name, calls, is_private};
use super::{MAX_ROUNDS, continue_outwards};
use crate::flow::ScopeId;
use crate::report::{Finding, Level, Note};
use crate::rules::file::{File, Subject};
use crate::search::{Condition, Goal, Literal, Refuted, Waypoint, Witness};
use crate::summaries::{Def, Expr, Extent, Object, Resolver};

/// A function with more callers than this, or callers in more files, is not settled by them.
const MAX_CALLS: usize = 32;
const MAX_FILES: usize = 8;

/// How many private functions deep a promise is followed.
const MAX_DEPTH: usize = 3;

/// Whether a function is private, and none of its callers lets a path meet a goal.
fn is_kept(file: &File, scope: ScopeId, goal: &Goal, open: &mut Vec<Def>) -> bool {
    let (resolver, def) = (file.resolver, file.resolver.def(scope));
    if !is_private(file.scopes, scope)
        || open.len() == MAX_DEPTH
        || !resolver.is_undecorated(scope)
        || resolver.may_override(scope)
    {
        return false;
    }
    open.push(def);
    let name = call_name(resolver, def);
    let mut keeps_it = |callers: &File| {
        let (found, is_all) = calls(callers.resolver, def, &name);
        let keeps = |call: &CallSite| {
            let from_caller = |needs: &[Literal]| {
                call.translate(callers.resolver, needs, |literals| {
                    let goal = Goal { literals, ..Goal::new(call.inst, Condition::Reached) };
                    let found = callers.find(call.scope, &goal)?;
                    let is_passed_on = found
                        .precondition
                        .iter()
                        .any(|it| it.0.any(&mut |part| matches!(part, Expr::Parameter(_))));
                    let is_kept = is_passed_on
                        && !open.contains(&callers.resolver.def(call.scope))
                        && is_kept(callers, call.scope, &goal, open);
                    if is_kept {
                        Err(Refuted((0..goal.literals.len()).collect()))
                    } else {
                        Ok(found)
                    }
                })
            };
            continue_outwards(|goal| file.find(scope, goal), goal.clone(), from_caller).is_err()
        };
        (is_all && found.len() <= MAX_CALLS && found.iter().all(keeps)).then_some(found.len())
    };
    let count = keeps_it(file).and_then(|own| {
        let package = other_files(resolver, scope, Extent::Package(resolver.module));
        let mut in_file = |id| with_file(resolver, id, |callers, _| keeps_it(callers)).flatten();
        let own = (package.len() <= MAX_FILES).then_some(own)?;
        let count = package.iter().try_fold(own, |count, &id| Some(count + in_file(id)?))?;
        // Callers outside the package only ever keep a finding, so checking fewer files cannot add
        // one.
        let outside = other_files(resolver, scope, Extent::Checked);
        outside
            .into_iter()
            .filter(|it| !package.contains(it))
            .try_for_each(|id| in_file(id).map(drop))
            .map(|()| count)
    });
    open.pop();
    count.is_some_and(|count| count > 0)
}

/// A likely path to a goal from a call, or with `trusts_defaults` from a parameter's default.
fn broken_promise(
    file: &File,
    scope: ScopeId,
    goal: &Goal,
    doubted: &[usize],
    trusts_defaults: bool,
) -> Option<Witness> {
    let (resolver, context, def) = (file.resolver, file.context(scope), file.resolver.def(scope));
    let (function, count) = (file.scopes.function(scope), resolver.head(def).parameters.len());
    let (name, mut tried) = (call_name(resolver, def), Vec::new());
    let mut with = |given: Vec<(usize, Object)>, note: &dyn Fn() -> Note| {
        let arguments: Vec<_> = given
            .iter()
            .filter_map(|(index, object)| Some((context.parameter_slot(*index)?, object.clone())))
            .collect();
        let agrees = goal.entry.arguments.iter().all(|it| arguments.contains(it));
        if !agrees
            || !given.iter().any(|it| doubted.contains(&it.0))
            || tried.contains(&given)
            || tried.len() == MAX_CALLS
        {
            return None;
        }
        tried.push(given);
        let mut goal = goal.clone();
        goal.entry.arguments = arguments;
        let mut witness = file.find(scope, &goal).ok().filter(|it| it.level == Level::Warning)?;
        // A default is often meant for just the calls that take another arm.
        let is_sure = || match goal.condition {
            Condition::IsNone(value, true) => {
                let other = Goal::new(goal.at, Condition::IsNone(value, false));
                file.refutes(scope, &Goal { entry: goal.entry.clone(), ..other })
            }
            _ => true,
        };
        if !(trusts_defaults || (takes_no_other_arm(file, scope, &goal) && is_sure())) {
            return None;
        }
        witness.notes.insert(0, note());
        Some(witness)
    };
    let mut from_calls = |callers: &Resolver, path: Option<&std::path::Path>| {
        calls(callers, def, &name).0.iter().find_map(|call| {
            let given =
                (0..count).filter_map(|index| Some((index, call.argument(callers, index)?)));
            with(given.collect(), &|| Note {
                path: path.map(Into::into),
                ..call.note(&callers.scopes)
            })
        })
    };
    let parameters = function.parameters();
    let receivers =
        usize::from(parameters.first().is_some_and(|&it| file.scopes.is_receiver(scope, it)));
    let wanted = |&index: &usize| {
        let is_positional =
            function.variable(parameters[index]).parameter <= Some(ParameterKind::VarPositional);
        let position = index.checked_sub(receivers).filter(|_| is_positional);
        Wanted {
            name: function.variable_name(parameters[index]),
            position,
            as_none: !trusts_defaults,
        }
    };
    let wanted: Vec<_> = doubted.iter().filter(|&&it| it >= receivers).map(wanted).collect();
    let has_such_a_call =
        |&id: &_| resolver.project.text(id).is_some_and(|text| may_give(&text, &name, &wanted));
    let others = || {
        if wanted.is_empty() { Vec::new() } else { importers(resolver, scope) }
            .into_iter()
            .filter(has_such_a_call)
    };
    let by_call = from_calls(resolver, None).or_else(|| {
        others()
            .find_map(|id| with_file(resolver, id, |it, path| from_calls(it.resolver, Some(path)))?)
    });
    by_call.or_else(|| {
        doubted.iter().filter(|_| trusts_defaults).find_map(|&index| {
            let [default] = &resolver.default(def, index)?[..] else { return None };
            let parameter = function.parameters()[index];
            let note = || {
                Note::new(
                    function.variable(parameter).span,
                    format!("`{}` keeps its default", function.variable_name(parameter)),
                )
            };
            with(vec![(index, default.clone())], &note)
                .filter(|_| default.is_literal() || default.items().is_some())
        })
    })
}

/// Whether a goal's arguments decide each test around its place.
fn takes_no_other_arm(file: &File, scope: ScopeId, goal: &Goal) -> bool {
    let (context, function) = (file.context(scope), file.scopes.function(scope));
    let tests = context
        .dominance()
        .tests_around(function, function.block_of(goal.at))
        .filter(|&it| function.op(it) == Op::Branch);
    let mut arms = tests.take(MAX_ROUNDS).flat_map(|test| {
        function.edges(function.block_of(test)).iter().map(move |edge| (test, edge))
    });
    let leading = context.dominance().leading_to(&[function.block_of(goal.at)], false);
    arms.all(|(test, edge)| {
        let (first, refuses) = (
            function.insts(edge.target)[0],
            function.terminator(edge.target).is_some_and(|it| function.op(it) == Op::Raise),
        );
        let through = Goal {
            entry: goal.entry.clone(),
            waypoints: vec![Waypoint { exit: edge.kind, ..Waypoint::new(test) }],
            ..Goal::new(first, Condition::Reached)
        };
        refuses
            || !context.flow.cfg.reaches(edge.target)
            || leading.contains(context.dominance().node(edge.target) as usize)
            || file.refutes(scope, &through)
    })
}

/// Raises the level of a finding if a caller takes its path. Gives whether any caller can.
pub(in crate::rules) fn settle(
    subject: &Subject,
    goal: &Goal,
    witness: &Witness,
    finding: &mut Finding,
) -> bool {
    let Subject { file, scope, function, .. } = *subject;
    if function.info.kind != FunctionKind::Function || scope == ScopeId::TOP {
        return true;
    }
    let slots = witness.doubted.iter().chain(goal.entry.arguments.iter().map(|it| &it.0));
    let doubted: Vec<_> =
        slots.filter_map(|&slot| file.context(scope).parameter_index(slot)).collect();
    if finding.level == Level::Hint
        && !doubted.is_empty()
        && file.resolver.is_undecorated(scope)
        && let Some(witness) =
            broken_promise(file, scope, goal, &doubted, goal.entry.arguments.is_empty())
    {
        (finding.level, finding.witness, finding.blocks) =
            (Level::Warning, witness.notes, witness.blocks);
        return true;
    }
    witness.precondition.is_empty() || !is_kept(file, scope, goal, &mut Vec::new())
}

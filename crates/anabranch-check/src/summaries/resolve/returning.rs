//! Whether a call returns, on what conditions, and with what.

use std::sync::Arc;

use anabranch_ir::{Constant, Execution, Inst, Op};

use super::{Answer, Query, Resolver};
use crate::flow::ScopeId;
use crate::flow::patterns::{awaited_call, dotted_name};
use crate::summaries::model::Outcome;
use crate::summaries::object::{Frame, ModuleRef, Wrapping};
use crate::summaries::{Call, Expr, Object};

/// A call with more ways to return than this is taken to have any.
const MAX_WAYS: usize = 16;

/// One way in which a call returns, over the call's operands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Way {
    pub(crate) conditions: Vec<(Expr, bool)>,
    pub(crate) result: Expr,
}

impl Resolver<'_> {
    /// Whether a call or an `await` can end normally. It is unknown for code that cannot be read.
    pub(crate) fn returns(&self, scope: ScopeId, inst: Inst) -> Answer {
        let function = self.scopes.function(scope);
        let Some(call) = awaited_call(function, inst) else { return Answer::Unknown };
        let listed = &self.settings.no_return;
        let spelling = || dotted_name(function, function.operands(call)[0]);
        if !listed.is_empty() && spelling().is_some_and(|it| is_listed(listed, &it)) {
            return Answer::No;
        }
        let is_awaited = matches!(function.op(inst), Op::Await(_));
        self.query().returns(&self.call_site(scope, call), is_awaited, &Frame::of(self.def(scope)))
    }

    /// The ways in which a call or an `await` returns, if its callee is known.
    pub(crate) fn ways(&self, scope: ScopeId, inst: Inst) -> Option<Vec<Way>> {
        let function = self.scopes.function(scope);
        let call = self.call_site(scope, awaited_call(function, inst)?);
        let is_awaited = matches!(function.op(inst), Op::Await(_));
        self.query().ways(&call, is_awaited, &Frame::of(self.def(scope)), true)
    }
}

/// Whether one of the user's entries is a dotted name or its end.
pub(super) fn is_listed(entries: &[String], path: &str) -> bool {
    let path = path.replace("()", "");
    let is_its_end = |entry: &String| {
        path.strip_suffix(entry).is_some_and(|it| it.is_empty() || it.ends_with('.'))
    };
    entries.iter().any(is_its_end)
}

impl Query<'_, '_> {
    /// Whether one of the user's entries names a function or a class.
    pub(super) fn is_named(&mut self, entries: &[String], object: &Object) -> bool {
        let def_of = |object: &Object| match object {
            Object::Function(function) => Some(function.def),
            Object::Manager(frame) => Some(frame.def),
            &Object::Class(class) | &Object::Instance { class, .. } => Some(class),
            _ => None,
        };
        match (object, def_of(object)) {
            _ if entries.is_empty() => false,
            (Object::Foreign { path, .. }, _) => is_listed(entries, path),
            (_, Some(def)) => {
                let (resolver, head) = (self.resolver, self.resolver.head(def));
                // An entry may name it where it is exported again, or on a subclass.
                let finds_it = |entry: &String| {
                    let found = entry
                        .ends_with(head.name())
                        .then(|| resolver.query().absolute(resolver.module, entry));
                    found
                        .flatten()
                        .is_some_and(|objects| objects.iter().any(|it| def_of(it) == Some(def)))
                };
                is_listed(
                    entries,
                    &format!("{}.{}", resolver.module_name(def.module), head.qualname),
                ) || entries.iter().any(finds_it)
            }
            _ => false,
        }
    }

    /// The frame of a callee, if the call or the `await` runs its body.
    fn running(
        &mut self,
        callee: &Object,
        call: &Arc<Call>,
        is_awaited: bool,
        caller: &Arc<Frame>,
    ) -> Option<Arc<Frame>> {
        let is_manager = matches!(callee, Object::Function(it) if it.wrapping == Wrapping::Manager);
        let frame = self.frame_of(callee, call, caller).filter(|_| !is_manager)?;
        let wanted = if is_awaited { Execution::Coroutine } else { Execution::Plain };
        (self.resolver.head(frame.def).execution == wanted).then_some(frame)
    }

    fn returns(&mut self, call: &Arc<Call>, is_awaited: bool, caller: &Arc<Frame>) -> Answer {
        let mut answer = Answer::No;
        for callee in self.callees(call, caller) {
            if self.is_named(&self.resolver.settings.no_return, &callee) {
                continue;
            }
            answer = answer.max(match (self.running(&callee, call, is_awaited, caller), callee) {
                (Some(frame), _)
                    if !self.step(true, |it| it.can_return(&frame))
                        && !self.may_be_replaced(&frame)
                        && !self.may_have_another_receiver(call, caller, frame.def) =>
                {
                    continue;
                }
                (_, Object::Unknown | Object::Foreign { is_library: false, .. }) => Answer::Unknown,
                _ => return Answer::Yes,
            });
        }
        answer
    }

    pub(super) fn can_return(&mut self, frame: &Arc<Frame>) -> bool {
        let head = self.resolver.head(frame.def);
        let label =
            head.result_label.as_ref().filter(|it| it.contains("NoReturn") || it.contains("Never"));
        if let Some(label) = label {
            let declared = self.declared(label, frame.def);
            // The name may come from a module that cannot be read.
            let is_spelled_so = matches!(
                label.trim_matches(['"', '\'']).rsplit('.').next(),
                Some("NoReturn" | "Never")
            );
            if declared.is_empty() || is_spelled_so {
                return false;
            }
        }
        self.resolver.behaviour(frame.def).outcomes.iter().any(|it| self.is_possible(it, frame))
    }

    /// Only the latest call is looked into: nobody writes code after one that never returns.
    pub(super) fn is_possible(&mut self, outcome: &Outcome, frame: &Arc<Frame>) -> bool {
        self.gets_past(outcome, 1, frame)
    }

    /// Whether this many of an outcome's calls can return, and its managers can swallow.
    pub(super) fn gets_past(
        &mut self,
        outcome: &Outcome,
        calls: usize,
        frame: &Arc<Frame>,
    ) -> bool {
        let swallows = |this: &mut Self, manager| this.swallows(manager, frame).0 != Answer::No;
        outcome
            .calls
            .iter()
            .take(calls)
            .filter_map(as_call)
            .all(|(call, is_awaited)| self.returns(call, is_awaited, frame) != Answer::No)
            && outcome.swallowers.iter().all(|manager| swallows(self, manager))
    }

    pub(super) fn ways(
        &mut self,
        call: &Arc<Call>,
        is_awaited: bool,
        caller: &Arc<Frame>,
        with_results: bool,
    ) -> Option<Vec<Way>> {
        let [callee] = &self.callees(call, caller)[..] else { return None };
        let frame = self.running(callee, call, is_awaited, caller)?;
        let with_results =
            with_results && matches!(callee, Object::Function(_)) && !frame.is_virtual();
        let mut ways = self.ways_of(&frame, with_results)?;
        ways.iter_mut().filter(|_| !with_results).for_each(|way| way.result = Expr::Unknown);
        let says_something = |way: &Way| !way.conditions.is_empty() || way.result != Expr::Unknown;
        (ways.iter().all(says_something) && !self.may_be_replaced(&frame)).then_some(ways)
    }

    pub(super) fn ways_of(&mut self, frame: &Arc<Frame>, with_results: bool) -> Option<Vec<Way>> {
        if matches!(frame.def.module, ModuleRef::Library(_)) {
            return None;
        }
        let (behaviour, mut ways) = (self.resolver.behaviour(frame.def), Vec::new());
        let effects = &behaviour.effects;
        let is_changed = |part: &Expr| {
            effects.resized.iter().any(|it| it.0 == *part)
                || matches!(
                    part,
                    Expr::Attribute(_, name)
                        if effects.assigned_attributes.iter().any(|it| it.1 == *name)
                )
        };
        for outcome in
            behaviour.outcomes.iter().filter(|it| self.is_possible(it, frame)).collect::<Vec<_>>()
        {
            // What a condition saw in an object must be what the caller left there.
            let is_stale = |part: &Expr| {
                is_changed(part)
                    || (!outcome.calls.is_empty()
                        && matches!(part, Expr::Attribute(..) | Expr::Item(_))
                        && has_parameter(part))
            };
            let fresh =
                outcome.conditions.iter().filter(|it| !it.0.any(&mut |part| is_stale(part)));
            let conditions =
                fresh.filter_map(|(it, holds)| Some((self.fold(it, frame)?, *holds))).collect();
            let result =
                if with_results { self.result(&outcome.result, frame) } else { Expr::Unknown };
            let mut own = vec![Way { conditions, result }];
            for (call, is_awaited) in outcome.calls.iter().filter_map(as_call) {
                let is_validator = call.arguments.iter().any(|it| matches!(it, Expr::Parameter(_)));
                let inner = self.step(None, |it| {
                    it.ways(call, is_awaited, frame, false).filter(|_| is_validator)
                });
                if let Some(inner) = inner.filter(|inner| inner.len() * own.len() <= MAX_WAYS) {
                    let joined = |a: &Way, b: &Way| Way {
                        conditions: [&a.conditions[..], &b.conditions].concat(),
                        ..a.clone()
                    };
                    own =
                        own.iter().flat_map(|a| inner.iter().map(move |b| joined(a, b))).collect();
                }
            }
            own.into_iter()
                .for_each(|way| ways.extend(Some(way).filter(|way| !ways.contains(way))));
        }
        (ways.len() <= MAX_WAYS).then_some(ways)
    }

    fn result(&mut self, result: &Expr, frame: &Arc<Frame>) -> Expr {
        if let Expr::Display(kind, Some(items)) = result {
            return Expr::Display(
                *kind,
                Some(items.iter().map(|it| self.result(it, frame)).collect()),
            );
        }
        let is_stateful = |it: &Expr| {
            it.any(&mut |part| {
                matches!(part, Expr::Attribute(..) | Expr::Item(_)) && has_parameter(part)
            })
        };
        match self.fold(result, frame).filter(|_| !is_stateful(result)) {
            Some(Expr::Known(objects)) => {
                Expr::Known(objects.iter().cloned().map(Object::changed).collect())
            }
            Some(folded) => folded,
            None => match self.evaluate(result, frame) {
                objects
                    if objects
                        .iter()
                        .any(|it| matches!(it, Object::Unknown | Object::Foreign { .. })) =>
                {
                    Expr::Unknown
                }
                objects if objects[..] == [Object::NONE] => Expr::Constant(Constant::None),
                objects => Expr::Known(objects.into_iter().map(Object::changed).collect()),
            },
        }
    }
}

fn has_parameter(expr: &Expr) -> bool {
    expr.any(&mut |part| matches!(part, Expr::Parameter(_)))
}

/// A call, and whether it is awaited.
fn as_call(expr: &Expr) -> Option<(&Arc<Call>, bool)> {
    match expr {
        Expr::Call(call) => Some((call, false)),
        Expr::Await(awaited) => Some((as_call(awaited)?.0, true)),
        _ => None,
    }
}

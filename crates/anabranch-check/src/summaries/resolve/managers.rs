//! Whether a context manager swallows exceptions.

use std::sync::Arc;

use anabranch_ir::{Op, Value};

use super::returning::is_listed;
use super::{Answer, Query, Resolver, one};
use crate::flow::ScopeId;
use crate::flow::patterns::{dotted_name, method_call, positional, producer};
use crate::summaries::object::Frame;
use crate::summaries::{Call, Expr, Object, Trait};

/// The answer, and whether the manager is there to catch what its last statement raises.
pub(super) type Verdict = (Answer, bool);

const UNKNOWN: Verdict = (Answer::Unknown, false);

impl Resolver<'_> {
    pub(crate) fn swallows(&self, scope: ScopeId, manager: Value) -> Verdict {
        let (function, frame) = (self.scopes.function(scope), Frame::of(self.def(scope)));
        let own = |manager| {
            let maker = match producer(function, manager) {
                Some((Op::Call(_) | Op::CallSpread, operands)) => operands[0],
                _ => manager,
            };
            let listed = &self.settings.swallowing_managers;
            match !listed.is_empty()
                && dotted_name(function, maker).is_some_and(|it| is_listed(listed, &it))
            {
                true => (Answer::Yes, false),
                false => self.query().swallows(&self.expr(scope, manager), &frame),
            }
        };
        let is_stack = |it: &Object| {
            matches!(
                *it,
                Object::Instance { class, .. } if self.class_is(class, Trait::Stack)
            )
        };
        let verdict = own(manager);
        if verdict != UNKNOWN || !self.objects(scope, manager).iter().all(is_stack) {
            return verdict;
        }
        let stacked = function.all_insts().filter_map(|call| {
            match (method_call(function, call)?.1, positional(function, call)?) {
                ("enter_context" | "enter_async_context", &[manager]) => Some(own(manager)),
                ("push" | "push_async_exit", &[exit]) => match &self.objects(scope, exit)[..] {
                    [Object::Function(callback)] => {
                        Some((self.query().gives_true(&Frame::of(callback.def)), false))
                    }
                    _ => Some(own(exit)),
                },
                _ => None,
            }
        });
        let is_handed_on = function.all_insts().any(|call| {
            let is_entered = |it: &Expr| {
                matches!(
                    it,
                    Expr::Attribute(of, name)
                        if name.ends_with("enter__") && **of == self.expr(scope, manager)
                )
            };
            let is_it = |&it: &Value| {
                matches!(producer(function, it), Some((Op::Load(_), _)))
                    && self.expr(scope, it).any(&mut |it| is_entered(it))
            };
            positional(function, call).is_some_and(|arguments| arguments.iter().any(is_it))
        });
        stacked.chain(is_handed_on.then_some(UNKNOWN)).max().unwrap_or((Answer::No, false))
    }
}

impl Query<'_, '_> {
    pub(super) fn swallows(&mut self, manager: &Expr, frame: &Arc<Frame>) -> Verdict {
        let listed = &self.resolver.settings.swallowing_managers;
        let makers = if let (Expr::Call(call), [_, ..]) = (manager, &listed[..]) {
            self.callees(call, frame)
        } else {
            Default::default()
        };
        let mut managers = self.evaluate(manager, frame);
        if makers.iter().chain(&managers).any(|it| self.is_named(listed, it)) {
            return (Answer::Yes, false);
        }
        managers.retain(|it| *it != Object::NONE && *it != Object::Pending);
        managers
            .into_iter()
            .map(|it| self.step(UNKNOWN, |this| this.verdict(it)))
            .max()
            .unwrap_or(UNKNOWN)
    }

    fn verdict(&mut self, manager: Object) -> Verdict {
        let class = match manager {
            Object::Manager(frame) => {
                let behaviour = self.resolver.behaviour(frame.def);
                if behaviour.recoveries.is_empty()
                    && self.resolver.head(frame.def).is(Trait::Placeholder)
                {
                    return UNKNOWN;
                }
                let possible: Vec<_> = behaviour
                    .recoveries
                    .iter()
                    .filter(|it| self.gets_past(it, it.calls.len(), &frame))
                    .collect();
                let verdicts = possible.into_iter().map(|recovery| {
                    let inner = recovery.swallowers.iter().map(|it| self.swallows(it, &frame));
                    inner.min().unwrap_or((Answer::Yes, false))
                });
                let (answer, expects) = verdicts.max().unwrap_or((Answer::No, false));
                return (self.with_overrides(answer, &frame), expects);
            }
            Object::Instance { class, .. } => class,
            _ => return UNKNOWN,
        };
        let call = Arc::new(Call { is_spread: true, ..Call::plain(Expr::Unknown, []) });
        let exits = ["__exit__", "__aexit__"]
            .map(|name| self.attribute_of_any(one(manager.clone()), &name.into()));
        let answers = exits.iter().flatten().filter_map(|exit| match exit {
            Object::Function(exit) => {
                let frame = exit.called(&call, &Frame::of(class));
                let answer = self.gives_true(&frame);
                Some(self.with_overrides(answer, &frame))
            }
            _ => None,
        });
        let answer = answers.max().unwrap_or(Answer::Unknown);
        (answer, answer == Answer::Yes && self.class_is(class, Trait::Expects))
    }

    fn with_overrides(&mut self, answer: Answer, method: &Arc<Frame>) -> Answer {
        let is_open = answer == Answer::No
            && !self.resolver.is_of_the_library(method.def)
            && self.may_be_replaced(method);
        if is_open { Answer::Unknown } else { answer }
    }

    /// Whether an `__exit__` method can give a true value.
    fn gives_true(&mut self, exit: &Arc<Frame>) -> Answer {
        let behaviour = self.resolver.behaviour(exit.def);
        let declared = self
            .resolver
            .head(exit.def)
            .result_label
            .clone()
            .map(|it| self.declared(&it, exit.def));
        let is_false = |object: &Object| matches!(object, Object::Constant(it) if !it.is_true());
        let mut pending: Vec<_> =
            behaviour.outcomes.iter().map(|outcome| &outcome.result).collect();
        let mut answer = Answer::No;
        while let Some(result) = pending.pop() {
            answer = answer.max(match result {
                Expr::Choice(alternatives) => {
                    pending.extend(alternatives.iter());
                    continue;
                }
                Expr::Test(..) | Expr::Not(_) => Answer::Yes,
                _ => match self.evaluate(result, exit) {
                    objects if objects.iter().all(is_false) => Answer::No,
                    objects if objects.iter().all(|it| matches!(it, Object::Constant(_))) => {
                        Answer::Yes
                    }
                    _ if declared.as_ref().is_some_and(|it| it.iter().all(is_false)) => Answer::No,
                    _ => Answer::Unknown,
                },
            });
        }
        answer
    }
}

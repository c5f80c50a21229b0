//! Sequences, loops and `with` statements.

use anabranch_graph::regions::{For, Region, Sequence, While, With, with_stack};
use anabranch_ir::regions::{Code, Detail, Step};
use anabranch_ir::{Constant, Execution, Inst, Op, Role, Span, Value};

use super::stack::{Form, Place};
use super::{Head, Py, Statements, Steps, Writer};
use crate::syntax::{Expr, StmtKind};

impl Writer<'_> {
    pub(super) fn sequence(&mut self, steps: Steps<'_>) -> Statements {
        if steps.is_empty() {
            return Vec::new();
        }
        with_stack(|| self.nested(|this| this.run(steps)).0)
    }

    /// Writes regions into the present sequence. What they leave waiting stays on the stack.
    pub(super) fn run(&mut self, mut steps: Steps<'_>) {
        while let Some(region) = steps.split_off_first() {
            let converted = match region {
                &Region::Leaf(Step::Inst(inst)) => {
                    self.instruction(inst, &mut steps);
                    self.end_temporaries(inst, steps);
                    None
                }
                Region::Leaf(Step::Assign(moves)) => {
                    if !self.carries(moves) {
                        self.pass(moves);
                    }
                    None
                }
                Region::Leaf(step) | Region::Stop(step) => self.leave(step),
                Region::If(it) => {
                    self.choice(&it.test, [&it.then, &it.orelse]);
                    None
                }
                Region::For(it) => self.for_loop(it),
                Region::While(it) => Some(self.while_loop(it)),
                Region::Try(it) => Some(self.try_statement(it)),
                Region::With(it) => Some(self.with_statement(it)),
                &Region::Set(flag, value) => Some(Region::Set(flag, value)),
                Region::Break => Some(Region::Break),
                Region::Continue => Some(Region::Continue),
                Region::Reraise => Some(Region::Reraise),
                &Region::Goto(label) => Some(Region::Goto(label)),
                &Region::Label(label) => Some(Region::Label(label)),
            };
            if let Some(region) = converted {
                self.flush();
                self.out.push(region);
            }
            if !self.uses.subjects.is_empty() {
                self.switch(&mut steps);
            }
        }
    }

    /// A made-up variable is emptied only between statements, so its last use must end one.
    fn end_temporaries(&mut self, inst: Inst, rest: Steps<'_>) {
        let function = self.function;
        let dies = |&value: &Value| {
            self.places[value.index()] == Place::Temporary
                && self.uses.users[value.index()] == Some(inst)
                && function.constant_of(value).is_none()
                && !function.is_bool(value)
        };
        let goes_on = |(next, _): (Inst, _)| {
            let op = function.op(next);
            op.properties().raises() && op != Op::Truth && function.results(next).len() > 0
        };
        if function.operands(inst).iter().any(dies)
            && function.op(inst) != Op::Truth
            && !self.comprehensions.is_inside()
            && self.peek(rest).is_some_and(|it| goes_on(it) || self.stack.len() > self.floor + 1)
        {
            self.flush();
        }
    }

    /// Whether a `return` statement can have a value.
    fn returns_values(&self) -> bool {
        self.has_returns() && self.function.info.execution != Execution::AsyncGenerator
    }

    /// A `return` or a `raise`.
    fn leave(&mut self, step: &Step) -> Option<Region<Py>> {
        let function = self.function;
        let (kind, span) = match *step {
            Step::Return(value, inst) if !self.returns_values() => {
                self.discard(value);
                self.says_last_return &= function.origin(inst).role != Role::Implicit;
                (StmtKind::Return(None), function.span(inst))
            }
            Step::Return(value, inst) => {
                let (value, span) = (self.take_one(value), function.span(inst));
                let is_none = value.as_constant() == Some(&Constant::None);
                let is_said = function.origin(inst).role != Role::Implicit;
                // A `pass` in a generator or a coroutine is as wide as `None`.
                let is_spelled = is_said
                    && value.span.end_column.wrapping_sub(value.span.column) == 4
                    && function.info.execution == Execution::Plain;
                self.says_last_return &= is_said;
                (StmtKind::Return((!is_none || is_spelled).then_some(value)), span)
            }
            Step::SetResult(value, _) if !self.returns_values() => {
                self.discard(value);
                return None;
            }
            Step::SetResult(value, _) => {
                return Some(Region::Leaf(self.temporaries.result().assign(self.take_one(value))));
            }
            Step::ReturnResult => (
                StmtKind::Return(self.returns_values().then(|| self.temporaries.result())),
                Span::NONE,
            ),
            Step::Inst(inst) => {
                let (operands, span) = (function.operands(inst), function.span(inst));
                let kind = match function.op(inst) {
                    Op::Raise => self.raise(operands, span),
                    Op::Reraise => self.reraise(operands[0], span),
                    _ => StmtKind::Raise(
                        Some(self.helper("unreachable", span).call(Vec::new())),
                        None,
                    ),
                };
                (kind, span)
            }
            Step::Assign(_) => unreachable!("it does not stop"),
        };
        Some(Region::Stop(kind.at(span)))
    }

    /// Evaluates a value that is not needed, if it has not been.
    pub(super) fn discard(&mut self, value: Value) {
        if let Some(index) = self.index_of(value) {
            self.stack[index].uses -= 1;
        }
        self.flush();
    }

    fn reraise(&mut self, exception: Value, span: Span) -> StmtKind {
        // A bare `raise` adds nothing to the traceback. Each `catch` puts the handled one back.
        self.wanted.detail =
            if self.is_literal_tree { self.wanted.detail } else { Detail::Literal };
        self.sets_handled = true;
        let exception = self.take_one(exception);
        let call = self.helper("set_handled", span).call(vec![exception]);
        self.emit(call.into_statement());
        StmtKind::Raise(None, None)
    }

    fn while_loop(&mut self, it: &While<Code>) -> Region<Py> {
        self.flush();
        let test = it.test.as_ref().map(|test| self.own_test(test));
        let (body, orelse) = (Sequence(self.sequence(&it.body)), Sequence(self.arm(&it.orelse)));
        Region::While(Box::new(While { test, body, orelse }))
    }

    /// Writes a body that starts with `value` given, and gives the target that this is assigned to.
    fn body_with(&mut self, value: Value, body: Steps<'_>) -> (Statements, Option<Expr>) {
        let given = self.temporary(value);
        let uses = self.uses.count(value);
        let (mut body, ()) = with_stack(|| {
            self.nested(|this| {
                if uses > 0 {
                    this.push(value, given.clone(), Form::Value);
                }
                this.run(body);
            })
        });
        if let Some(Region::Leaf(first)) = body.first_mut()
            && let StmtKind::Assign(targets, source) = &mut first.kind
            && (uses, targets.len(), source.as_temporary()) == (1, 1, given.as_temporary())
        {
            let target = targets.pop();
            body.remove(0);
            return (body, target);
        }
        (body, Some(given).filter(|_| uses > 0))
    }

    fn for_loop(&mut self, it: &For<Code>) -> Option<Region<Py>> {
        let function = self.function;
        let (next, item) = (it.iteration, self.result(it.iteration));
        let (iterator, is_async) = (function.operands(next)[0], function.op(next) == Op::AsyncNext);
        let made = function
            .defining_inst(iterator)
            .filter(|&it| matches!(function.op(it), Op::Iter | Op::Range | Op::AsyncIter));
        let span = function.span(made.unwrap_or(next));
        let (mut value, is_fresh) = self.take_iterable(iterator, is_async);
        if !is_fresh && !self.is_given_iterator(iterator) {
            value = self.helper("Same", span).call(vec![value]);
        }
        let is_inner = self.is_inner_target(item);
        let start = self.start_loop(is_inner);
        let (mut body, target) = self.body_with(item, &it.body);
        let target = target.or_else(|| Some(self.temporary(item)));
        if let Some(flag) = it.until {
            let is_set = anabranch_graph::regions::Test::Flag(flag, 0).negated();
            body.push(Region::choice(is_set, vec![Region::Break], Vec::new()));
        }
        self.end_loop(is_inner);
        let (body, orelse) = (Sequence(body), Sequence(self.arm(&it.orelse)));
        let iteration = Head { value, target, is_async, is_inner, span };
        self.fold_comprehension(For { iteration, until: None, body, orelse }, start)
            .map(|it| Region::For(Box::new(it)))
    }

    fn with_statement(&mut self, it: &With<Code>) -> Region<Py> {
        let value = self.take_one(it.manager.object);
        self.flush();
        let (body, target) = self.body_with(it.manager.entered, &it.body);
        let manager = Head {
            value,
            target,
            is_async: it.manager.is_async,
            is_inner: false,
            span: it.manager.span,
        };
        Region::With(Box::new(With { manager, body: Sequence(body) }))
    }
}

/// Whether control may get to the end of a sequence.
pub(crate) fn completes<L: anabranch_graph::regions::Language>(sequence: &[Region<L>]) -> bool {
    fn breaks<L: anabranch_graph::regions::Language>(sequence: &[Region<L>]) -> bool {
        with_stack(|| {
            sequence.iter().any(|it| {
                matches!(it, Region::Break)
                    || it.sequences().skip(usize::from(it.is_loop())).any(|it| breaks(it))
            })
        })
    }
    with_stack(|| match sequence.last() {
        Some(
            Region::Stop(_) | Region::Break | Region::Continue | Region::Goto(_) | Region::Reraise,
        ) => false,
        Some(Region::If(it)) => completes(&it.then) || completes(&it.orelse),
        Some(Region::While(it)) => it.test.is_some() && completes(&it.orelse) || breaks(&it.body),
        Some(Region::For(it)) => it.until.is_some() || completes(&it.orelse) || breaks(&it.body),
        Some(Region::Try(it)) => {
            (completes(&it.body) && completes(&it.orelse)
                || it.handler.as_ref().is_some_and(|it| completes(it)))
                && it.finalbody.as_ref().is_none_or(|it| completes(it))
        }
        _ => true,
    })
}

//! The effect of one instruction.

use anabranch_ir::{BinaryOp, Constant, EdgeKind, Inst, Op, UnaryOp, Value};
use smallvec::SmallVec;

use super::state::Place;
use super::term::{Head, Kind, Term};
use super::{Conflict, Machine, Outcome, constants};
use crate::library;
use crate::patterns::starts_with_text;
use crate::search::uses::is_interpreted;

/// A counter in a loop is exact up to this size, and then only known to be at least as large.
const MAX_COUNTER: i8 = 3;

/// A list that is built item by item is known in full up to this length.
const MAX_APPENDED: usize = 64;

/// What an operation gave.
struct Evaluated {
    result: Option<Term>,
    can_raise: bool,
}

fn sure(result: Term) -> Evaluated {
    Evaluated { result: Some(result), can_raise: false }
}

fn risky(result: Term) -> Evaluated {
    Evaluated { result: Some(result), can_raise: true }
}

const NOTHING: Evaluated = Evaluated { result: None, can_raise: true };

impl Machine<'_> {
    /// Runs an instruction that is left by an edge of this kind: `Next`, within a block.
    pub(crate) fn step(&mut self, inst: Inst, exit: EdgeKind) -> Outcome {
        let function = self.problem.body.function;
        let (op, operands) = (function.op(inst), function.operands(inst));
        let raises = exit == EdgeKind::Unwind;
        self.inst = inst;
        self.recent.clear();
        for result in function.results(inst) {
            self.state.places.remove(&Place::Value(result));
        }
        match self.problem.flow.accesses.of(op) {
            Some((slot, action)) => self.access(slot, action, raises),
            None => self.evaluate(op, operands, exit).and_then(|evaluated| {
                if let (Some(value), Some(term), false) =
                    (function.result(inst), evaluated.result, raises)
                {
                    self.define(value, term);
                }
                if raises && !evaluated.can_raise { Err(Conflict) } else { Ok(()) }
            }),
        }
    }

    fn values(&mut self, values: impl IntoIterator<Item = Value>) -> SmallVec<[Term; 4]> {
        values.into_iter().map(|value| self.value(value)).collect()
    }

    fn evaluate(&mut self, op: Op, operands: &[Value], exit: EdgeKind) -> Outcome<Evaluated> {
        let raises = exit == EdgeKind::Unwind;
        Ok(match op {
            Op::Call(_) | Op::CallSpread => {
                let (result, is_sure) = self.call(operands, raises)?;
                Evaluated { result: Some(result), can_raise: !is_sure }
            }
            Op::Iter => {
                let iterable = self.raw_value(operands[0]);
                let cursor = self.terms.make(Head::Cursor(Some(0)), &[iterable]);
                Evaluated { result: Some(cursor), can_raise: !self.is_builtin_iterable(iterable) }
            }
            Op::Next => Evaluated { result: self.next(operands[0], exit)?, can_raise: true },
            Op::Yield | Op::YieldFrom | Op::Await(_) | Op::AsyncNext | Op::CallExit => {
                self.hand_over(operands);
                self.forget_volatile();
                NOTHING
            }
            Op::MakeFunction(_) => sure(self.fresh(Kind::Unique)),
            Op::Concat => {
                let function = self.problem.body.function;
                let has_text = operands
                    .iter()
                    .any(|&part| function.constant_of(part).is_some_and(|it| it.is_true()));
                sure(self.fresh(if has_text { Kind::Filled } else { Kind::Immutable }))
            }
            Op::Format(_) => risky(self.fresh(Kind::Immutable)),
            Op::Import(..) => risky(self.fresh(Kind::Object)),
            Op::ListToTuple => sure(self.value(operands[0])),
            _ if is_interpreted(op) => {
                let terms = self.values(operands.iter().copied());
                self.interpret(op, &terms, exit)?
            }
            _ => NOTHING,
        })
    }

    fn interpret(&mut self, op: Op, operands: &[Term], exit: EdgeKind) -> Outcome<Evaluated> {
        let function = self.problem.body.function;
        let is_plain =
            |&term: &Term| self.terms.as_constant(term).is_some() || self.terms.is_condition(term);
        let on_plain = operands.iter().all(is_plain);
        let test = |condition: Term| Evaluated {
            result: Some(condition),
            can_raise: !(on_plain && (condition.as_bool().is_some() || operands.len() == 1)),
        };
        Ok(match (op, operands) {
            (Op::Branch, &[value]) => {
                let condition = self.truth(value);
                self.assume(condition, exit == EdgeKind::True)?;
                NOTHING
            }
            (Op::Truth, &[value]) => test(self.truth(value)),
            (Op::Not, &[value]) => {
                let condition = self.truth(value);
                test(self.negate(condition))
            }
            (Op::Compare(operator), &[a, b]) => test(self.compare(operator, a, b)),
            (Op::Is | Op::IsNot | Op::In | Op::NotIn, &[a, b]) => {
                let condition = match self.problem.implicit_read(self.inst) {
                    Some(sought) => Term::of_bool(!self.is_unbound(sought)),
                    None if matches!(op, Op::Is | Op::IsNot) => self.identical(a, b),
                    None => self.contains(a, b),
                };
                test(if matches!(op, Op::Is | Op::In) { condition } else { self.negate(condition) })
            }
            (Op::MatchClass(0, names), &[subject, class]) if function.names(names).is_empty() => {
                let matches = self.is_instance(subject, class);
                sure(self.terms.make(Head::NoneUnless, &[matches]))
            }
            (Op::IsSequence, &[subject]) if *self.terms.head(subject) == Head::Sequence => {
                sure(Term::TRUE)
            }
            (Op::IsSequence | Op::IsMapping, &[subject]) => {
                let protocol = self.terms.constant(op.word().into());
                sure(self.is_instance(subject, protocol))
            }
            (Op::Length, &[subject]) => risky(self.length(subject)),
            (Op::Unary(UnaryOp::Negate), &[value]) => {
                let negated = self.terms.as_int(value).and_then(i64::checked_neg);
                negated.map_or(NOTHING, |negated| sure(self.terms.int(negated)))
            }
            (Op::Binary(operator) | Op::InPlace(operator), &[a, b]) => {
                self.arithmetic(operator, a, b).unwrap_or_else(|| self.operator(op, operator, a, b))
            }

            (Op::GetAttr(name), &[object]) => {
                if exit != EdgeKind::Unwind && !function.name(name).starts_with("__") {
                    self.assume_present(object)?;
                }
                let is_called =
                    function.result(self.inst).is_some_and(|v| self.problem.uses.is_called(v));
                risky(if is_called {
                    self.terms.make(Head::Method, &[object])
                } else {
                    self.attribute(object, name)
                })
            }
            (Op::SetAttr(name) | Op::DeleteAttr(name), &[object, ref value @ ..]) => {
                self.set_attribute(
                    object,
                    name,
                    value.first().copied().filter(|_| exit != EdgeKind::Unwind),
                );
                NOTHING
            }
            (Op::GetItem, &[object, key]) => {
                let (item, exists) = self.item(object, key);
                Evaluated { result: Some(item), can_raise: !exists }
            }
            (Op::SetItem, &[object, key, value]) if exit != EdgeKind::Unwind => {
                self.set_item(object, key, value);
                NOTHING
            }
            (Op::ListAppend | Op::SetAdd, &[container, item]) => {
                self.append(container, item);
                NOTHING
            }
            (Op::ListExtend | Op::SetUpdate | Op::DictUpdate, &[container, more]) => {
                self.extend(container, more)
            }
            (Op::SetItem | Op::DeleteItem | Op::MergeKeywords | Op::GetSpecial(_), _) => {
                operands.iter().take(2).for_each(|&operand| self.change(operand));
                NOTHING
            }
            (Op::Slice, _) => sure(self.terms.make(Head::Slice, operands)),
            (Op::Tuple, _) => sure(self.tuple(operands)),
            (Op::List, _) => sure(self.container(Head::Sequence, operands)),
            (Op::Set | Op::Dict, _) => {
                let step = if op == Op::Dict { 2 } else { 1 };
                let keys: SmallVec<[_; 4]> = operands.iter().copied().step_by(step).collect();
                // What a dict holds is not followed, so it is handed over now.
                operands.iter().for_each(|&operand| self.change(operand));
                let can_raise = keys.iter().any(|&key| self.terms.as_constant(key).is_none());
                Evaluated { result: Some(self.container(Head::Members, &keys)), can_raise }
            }
            (Op::Unpack(count), &[iterable]) => {
                let view = self.view(iterable);
                let fits = self.known_length(view) == Some(count as usize);
                for (index, value) in function.results(self.inst).enumerate().filter(|_| fits) {
                    if let Some(item) = self.known_item(view, index) {
                        self.define(value, item);
                    }
                }
                Evaluated { result: None, can_raise: !fits }
            }
            _ => self.handle_exception(op, operands, exit),
        })
    }

    fn handle_exception(&mut self, op: Op, operands: &[Term], exit: EdgeKind) -> Evaluated {
        match (op, operands) {
            (Op::Catch, _) => {
                let raised = self.state.places.remove(&Place::Raised);
                sure(raised.unwrap_or_else(|| self.fresh(Kind::Exception(None))))
            }
            (Op::Raise | Op::Reraise, _) if exit == EdgeKind::Unwind => {
                let raised = operands.first().or(self.state.places.get(&Place::Handled)).copied();
                let instance = raised.and_then(|raised| match self.builtin_name(raised) {
                    Some(class) => Some(self.fresh(Kind::Exception(library::exception(class)))),
                    None => matches!(self.terms.kind(raised), Kind::Exception(_)).then_some(raised),
                });
                self.state.places.extend(instance.map(|instance| (Place::Raised, instance)));
                NOTHING
            }
            (Op::PushHandled, &[exception]) => {
                sure(self.state.places.insert(Place::Handled, exception).unwrap_or(Term::NONE))
            }
            (Op::PopHandled, &[previous]) => {
                match self.terms.kind(previous) {
                    Kind::Exception(_) => self.state.places.insert(Place::Handled, previous),
                    _ => self.state.places.remove(&Place::Handled),
                };
                NOTHING
            }
            (Op::ExceptionMatches, &[exception, classes]) => {
                sure(self.is_instance(exception, classes))
            }
            (Op::SplitGroup, _) => {
                self.state.places.remove(&Place::Handled);
                NOTHING
            }
            _ => NOTHING,
        }
    }

    fn append(&mut self, container: Term, item: Term) {
        let view = self.view(container);
        match self.items(view) {
            Some(mut items)
                if *self.terms.head(view) == Head::Sequence
                    && !self.is_in_loop()
                    && items.len() < MAX_APPENDED =>
            {
                items.push(item);
                let longer = self.terms.make(Head::Sequence, &items);
                self.set_contents(container, longer);
            }
            _ => {
                self.change(item);
                self.fill(container);
            }
        }
    }

    fn extend(&mut self, container: Term, more: Term) -> Evaluated {
        let (view, added) = (self.view(container), self.view(more));
        let head = self.terms.head(view).clone();
        let is_ordered = self.known_item(added, 0).is_some() || head == Head::Members;
        if let (Some(mut items), Some(added), true) =
            (self.items(view), self.items(added), is_ordered)
        {
            items.extend(added);
            let longer = self.terms.make(head, &items);
            self.set_contents(container, longer);
            return Evaluated { result: None, can_raise: false };
        }
        let was_filled = self.truth(container) == Term::TRUE;
        self.change(container);
        if was_filled {
            self.fill(container);
        }
        NOTHING
    }

    /// An operator on integers.
    fn arithmetic(&mut self, operator: BinaryOp, a: Term, b: Term) -> Option<Evaluated> {
        let (Kind::Int(least_a), Kind::Int(least_b)) = (self.terms.kind(a), self.terms.kind(b))
        else {
            return None;
        };
        let exact = self.terms.as_int(a).zip(self.terms.as_int(b));
        let exact = exact.and_then(|(a, b)| constants::arithmetic(operator, a, b));
        let least = match exact {
            Some(value) if !self.is_in_loop() || value.unsigned_abs() <= MAX_COUNTER as u64 => {
                return Some(sure(self.terms.constant(Constant::Int(value))));
            }
            Some(value) => (value > 0).then_some(i8::MAX),
            None if operator == BinaryOp::Add && least_a >= Some(0) && least_b >= Some(0) => {
                least_a.zip(least_b).map(|(a, b)| a.saturating_add(b))
            }
            None => return None,
        };
        Some(sure(self.fresh(Kind::Int(least.map(|least| least.min(MAX_COUNTER + 1))))))
    }

    /// An operator on anything else.
    fn operator(&mut self, op: Op, operator: BinaryOp, a: Term, b: Term) -> Evaluated {
        if operator == BinaryOp::Modulo && self.terms.as_constant(a).is_some_and(starts_with_text) {
            return risky(self.fresh(Kind::Filled));
        }
        let kinds = [self.terms.kind(a), self.terms.kind(b)];
        let is_arithmetic =
            matches!(operator, BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply);
        if is_arithmetic && matches!(kinds, [Kind::Int(_), Kind::Int(_)]) {
            return sure(self.terms.make(Head::Binary(operator, Kind::Int(None)), &[a, b]));
        }
        let is_filled = [a, b].into_iter().any(|side| {
            let view = self.view(side);
            let length = self.known_length(view);
            length.is_some_and(|length| length > 0) || self.terms.kind(view) == Kind::Filled
        });
        let result = if matches!(op, Op::InPlace(_)) && kinds[0] == Kind::Container {
            self.change(a);
            a
        } else if matches!(op, Op::InPlace(_)) && !kinds[0].is_immutable() {
            self.change(a);
            self.fresh(Kind::Object)
        } else if operator == BinaryOp::Add && is_filled {
            self.fresh(Kind::Object)
        } else {
            let views = [self.view(a), self.view(b)];
            return risky(self.terms.make(Head::Binary(operator, Kind::Object), &views));
        };
        if operator == BinaryOp::Add && is_filled {
            let filled = self.fresh(Kind::Filled);
            self.set_contents(result, filled);
        }
        risky(result)
    }
}

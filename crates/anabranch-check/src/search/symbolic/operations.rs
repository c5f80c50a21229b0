//! The effect of one instruction.

use anabranch_ir::{CompareOp, EdgeKind, Function, Inst, Op, Role, UnaryOp, Value};
use smallvec::SmallVec;

use super::term::{Head, Kind, Term};
use super::{Conflict, Machine, Outcome};
use crate::flow::nullness::for_each_dereference;
use crate::flow::patterns::{global_name, producer, slice_bounds};
use crate::search::aliases::{changes_container, hands_over, is_kept_method};
use crate::search::doubts::Doubt;
use crate::search::goal::Condition;
use crate::search::slice::is_interpreted;
use crate::summaries::Object;

/// What an operation gave.
pub(super) struct Evaluated {
    pub(super) result: Option<Term>,
    pub(super) can_raise: bool,
}

pub(super) fn sure(result: Term) -> Evaluated {
    Evaluated { result: Some(result), can_raise: false }
}

pub(super) fn risky(result: Term) -> Evaluated {
    Evaluated { result: Some(result), can_raise: true }
}

pub(super) const NOTHING: Evaluated = Evaluated { result: None, can_raise: true };

/// The object whose attributes an instruction changes as items, as `vars(object)[name] = …` does.
fn owner_of_namespace(function: &Function, op: Op, operands: &[Value]) -> Option<Value> {
    match producer(
        function,
        *operands.first().filter(|_| matches!(op, Op::SetItem | Op::DeleteItem))?,
    )? {
        (Op::GetAttr(name), &[object]) if function.name(name) == "__dict__" => Some(object),
        (Op::Call(_), &[callee, object]) if global_name(function, callee) == Some("vars") => {
            Some(object)
        }
        _ => None,
    }
}

impl Machine<'_, '_, '_> {
    /// Runs an instruction that is left by an edge of this kind: `Next`, within a block.
    pub(crate) fn step(&mut self, inst: Inst, exit: EdgeKind) -> Outcome {
        let function = self.function;
        let (op, operands, raises) =
            (function.op(inst), function.operands(inst), exit == EdgeKind::Unwind);
        self.inst = inst;
        self.recent.clear();
        self.pass_waypoints(inst, exit);
        for result in function.results(inst).filter(|&it| self.task.slice.wants(it)) {
            self.state.store.values.remove(result);
        }
        if let Some((slot, action)) = self.context.flow.accesses.of(op) {
            return self.access(slot, action, raises);
        }
        // An operand's class may accept `None`, so only a question about `None` counts on this.
        if matches!(self.task.goal.condition, Condition::IsNone(..)) && !raises {
            let mut used = SmallVec::<[_; 2]>::new();
            for_each_dereference(function, inst, |value, _| {
                used.extend(self.state.store.values.get(value))
            });
            used.into_iter().try_for_each(|object| self.assume_present(object))?;
        }
        let evaluated = self.evaluate(op, operands, exit)?;
        if let (Some(value), Some(term), false) = (function.result(inst), evaluated.result, raises)
        {
            self.define(value, term);
        }
        if raises && !evaluated.can_raise { Err(Conflict) } else { Ok(()) }
    }

    fn evaluate(&mut self, op: Op, operands: &[Value], exit: EdgeKind) -> Outcome<Evaluated> {
        let is_understood = self.task.slice.understands(self.inst);
        if changes_container(op)
            && !(matches!(op, Op::InPlace(_)) && self.function.constant_of(operands[1]).is_some())
        {
            self.disturb_aliases(operands[0]);
        }
        if let Some(object) = owner_of_namespace(self.function, op, operands) {
            self.run_unknown_code(&[object]);
            self.forget(|_, head, _, _| matches!(head, Head::Attribute(..)));
        }
        Ok(match op {
            Op::Call(_) | Op::CallSpread => self.call(exit == EdgeKind::Unwind)?,
            _ if hands_over(op) => {
                self.run_unknown_code(operands);
                if op == Op::AsyncNext && is_understood && self.is_likely() {
                    self.await_item(exit)?;
                }
                let is_final =
                    is_understood && matches!(op, Op::Await(_)) && exit != EdgeKind::Unwind;
                return if is_final && self.never_returns() { Err(Conflict) } else { Ok(NOTHING) };
            }
            Op::SetAttr(name) | Op::DeleteAttr(name) if !is_understood => {
                self.set_attribute(None, super::term::WordId(name.index() as u32), None);
                NOTHING
            }
            _ if !is_understood => NOTHING,
            Op::Iter => {
                let iterable = self.raw_value(operands[0]);
                if exit != EdgeKind::Unwind && iterable == Term::NONE {
                    return Err(Conflict);
                }
                let cursor = self.terms.make(Head::Cursor(Some(0)), &[iterable]);
                Evaluated { result: Some(cursor), can_raise: !self.is_builtin_iterable(iterable) }
            }
            Op::Next => Evaluated { result: self.next(operands[0], exit)?, can_raise: true },
            Op::MakeFunction(_) => sure(self.fresh(Kind::Unique)),
            Op::Concat => {
                let has_text = operands
                    .iter()
                    .any(|&it| self.function.constant_of(it).is_some_and(|it| it.is_true()));
                sure(self.fresh(if has_text { Kind::Filled } else { Kind::Immutable }))
            }
            Op::Format(_) => risky(self.fresh(Kind::Immutable)),
            Op::Import(..) => risky(self.fresh(Kind::Unique)),
            Op::ImportFrom(_) => self.imported()?,
            Op::ListToTuple => sure(self.value(operands[0])),
            Op::Is | Op::Compare(CompareOp::Equal) if self.is_against_a_marker(operands) => {
                sure(Term::FALSE)
            }
            Op::IsNot | Op::Compare(CompareOp::NotEqual) if self.is_against_a_marker(operands) => {
                sure(Term::TRUE)
            }
            Op::Compare(operator) => {
                let [a, b] = [0, 1].map(|side| self.compared(operands[side]));
                let condition = self.compare(operator, a, b);
                Evaluated { result: Some(condition), can_raise: condition.as_bool().is_none() }
            }
            _ if is_interpreted(op) => {
                let mut terms = SmallVec::<[_; 4]>::new();
                operands.iter().for_each(|&it| terms.push(self.value(it)));
                self.interpret(op, &terms, exit)?
            }
            _ => NOTHING,
        })
    }

    /// Whether an unknown value is compared with a variable that is still `None`, as in
    /// `if key != previous`. The author has picked that marker because no such value equals it.
    fn is_against_a_marker(&mut self, operands: &[Value]) -> bool {
        let aliases = self.context.aliases();
        self.is_likely()
            && self.is_in_loop()
            && operands.iter().all(|&it| self.function.constant_of(it).is_none())
            && [(0, 1), (1, 0)].into_iter().any(|(marker, other)| {
                let (marker, item) = (self.value(operands[marker]), self.value(operands[other]));
                marker == Term::NONE
                    && self.terms.as_constant(item).is_none()
                    && !aliases.is_tested_for_none(aliases.class(operands[other]))
            })
    }

    /// A container is compared by its contents, and anything else as itself.
    fn compared(&mut self, operand: Value) -> Term {
        let (term, aliases) = (self.value(operand), self.context.aliases());
        let is_with_a_literal = self
            .function
            .operands(self.inst)
            .iter()
            .any(|&it| self.function.constant_of(it).is_some());
        let is_container = aliases.is_container(aliases.class(operand))
            || self.terms.kind(term) == Kind::Container;
        if is_container && !is_with_a_literal && !self.terms.is_named_constant(term) {
            self.view(term)
        } else {
            term
        }
    }

    /// What `from module import name` gives. An author who tests it for `None` means a fallback.
    fn imported(&mut self) -> Outcome<Evaluated> {
        let Some(result) = self.function.result(self.inst).filter(|&it| self.wants(it)) else {
            return Ok(NOTHING);
        };
        let objects = self.context.objects(result);
        let is_vague =
            objects.iter().any(|it| matches!(it, Object::Unknown | Object::Foreign { .. }));
        let is_optional = self.function.handler(self.function.block_of(self.inst)).is_some();
        Ok(risky(if is_vague && is_optional {
            self.fresh(Kind::Unique)
        } else {
            self.one_of(&objects, false)?
        }))
    }

    fn interpret(&mut self, op: Op, operands: &[Term], exit: EdgeKind) -> Outcome<Evaluated> {
        let (function, raises) = (self.function, exit == EdgeKind::Unwind);
        let is_plain = |&term: &Term| {
            self.terms.is_condition(term)
                || !matches!(self.terms.kind(term), Kind::Unknown | Kind::Object)
        };
        let on_plain = operands.iter().all(is_plain);
        let test = |condition: Term| Evaluated {
            result: Some(condition),
            can_raise: !(on_plain && (condition.as_bool().is_some() || operands.len() == 1)),
        };
        Ok(match (op, operands) {
            (Op::Branch, &[value]) => {
                self.branch(value, exit)?;
                NOTHING
            }
            (Op::Truth, &[value]) => test(self.truth(value)),
            (Op::Not, &[value]) => {
                let condition = self.truth(value);
                test(self.negate(condition))
            }
            (Op::Is | Op::IsNot | Op::In | Op::NotIn, &[a, b]) => {
                let condition = match self.context.implicit_read(self.inst) {
                    Some(sought) => Term::of_bool(!self.is_unbound(sought)),
                    None if matches!(op, Op::Is | Op::IsNot) => self.identical(a, b),
                    None => self.contains(a, b),
                };
                test(self.with_outcome(condition, matches!(op, Op::Is | Op::In)))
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
                let (result, can_raise) = self.operator(op, operator, [a, b], raises)?;
                Evaluated { result: Some(result), can_raise }
            }
            (Op::GetAttr(name), &[object]) => self.get_attribute(object, name, raises)?,
            (Op::SetAttr(name) | Op::DeleteAttr(name), &[object, ref value @ ..]) => {
                let name = super::term::WordId(name.index() as u32);
                self.set_attribute(Some(object), name, value.first().copied().filter(|_| !raises));
                NOTHING
            }
            (Op::GetItem, &[object, key]) => self.get_item(object, key, raises)?,
            (Op::SetItem, &[object, key, value]) if !raises => {
                self.set_item(object, key, value);
                NOTHING
            }
            (Op::ListAppend | Op::SetAdd, &[container, item]) => {
                self.append(container, item);
                NOTHING
            }
            (Op::ListExtend | Op::SetUpdate | Op::DictUpdate, &[container, more]) => {
                Evaluated { result: None, can_raise: !self.extend(container, more) }
            }
            (Op::SetItem | Op::DeleteItem | Op::MergeKeywords, &[object, ..]) => {
                self.change(object);
                NOTHING
            }
            (Op::Slice, _) => sure(self.terms.make(Head::Slice, operands)),
            (Op::Tuple, _) => sure(self.tuple(operands)),
            (Op::List, _) => sure(self.container(Head::Sequence, operands)),
            (Op::Set | Op::Dict, _) => {
                let keys: SmallVec<[_; 4]> =
                    operands.iter().copied().step_by(if op == Op::Dict { 2 } else { 1 }).collect();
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
            _ => self.handle_exception(op, operands, exit).map_or(NOTHING, sure),
        })
    }

    /// Whether the likely world keeps a test from an outcome that nothing forces.
    pub(super) fn is_in_doubt(&self, exit: EdgeKind) -> Option<Doubt> {
        let doubt = self.is_likely().then(|| self.context.doubt(self.inst, exit))??;
        self.task
            .stakes
            .iter()
            .any(|&stake| {
                self.context.skips(doubt, self.inst, stake)
                    // An earlier chain that matches nothing would force a later copy to do so.
                    || (matches!(doubt, Doubt::NoMatch(_))
                        && self.context.is_under_a_copy_of(self.inst, stake))
            })
            .then_some(doubt)
    }

    fn branch(&mut self, value: Term, exit: EdgeKind) -> Outcome {
        let (condition, holds) = (self.truth(value), exit == EdgeKind::True);
        let doubt = self.is_in_doubt(exit).filter(|doubt| {
            // What the chain's own tests have taught does not force its outcome.
            let is_own = matches!(doubt, Doubt::NoMatch(_))
                && condition.as_bool().is_none()
                && self.context.follows_a_conjunction(self.inst);
            is_own || !self.entails(condition, holds)
        });
        self.assume(condition, holds)?;
        if !self.is_likely() {
            return Ok(());
        }
        let block = self.function.block_of(self.inst);
        let header = self
            .context
            .loop_of(block)
            .filter(|_| self.function.origin(self.inst).role == Role::LoopTest);
        let entered = header.map(|header| self.terms.make(Head::Entered(header), &[]));
        let target = self.function.edges(block)[usize::from(!holds)].target;
        let stays = header.is_some_and(|header| self.context.is_in(header, target));
        let was_entered = entered
            .filter(|_| !stays)
            .is_some_and(|key| self.state.store.heap.remove(key).is_some());
        let is_last_test = || {
            self.function
                .insts(target)
                .first()
                .is_some_and(|&it| self.function.origin(it).starts_statement)
        };
        if let Some(key) = entered.filter(|_| stays && is_last_test()) {
            self.state.store.heap.insert(key, Term::TRUE);
        }
        if self.context.waits(self.inst, exit) {
            self.forget(|this, _, _, held| {
                matches!(this.terms.head(held), Head::State(..))
                    && this.terms.contains(condition, held)
            });
        }
        match doubt {
            Some(Doubt::NoRounds(_)) if !was_entered => Err(Conflict),
            Some(Doubt::NoMatch(_)) if self.context.follows_a_computed_test(self.inst) => {
                Err(Conflict)
            }
            Some(Doubt::NoMatch(_)) => {
                let leftover = self.leftover(condition).ok_or(Conflict)?;
                let text = self.describe(leftover);
                self.record.iter_mut().for_each(|record| {
                    record.leftovers.extend(text.clone().map(|it| (self.inst, it)))
                });
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn get_attribute(
        &mut self,
        object: Term,
        name: anabranch_ir::Name,
        raises: bool,
    ) -> Outcome<Evaluated> {
        let (function, context) = (self.function, self.context);
        let word = super::term::WordId(name.index() as u32);
        if raises {
            return Ok(Evaluated { result: None, can_raise: !context.is_present(self.inst) });
        }
        if !function.name(name).starts_with("__") {
            self.assume_present(object)?;
        }
        let Some(result) = function.result(self.inst).filter(|&it| self.wants(it)) else {
            return Ok(NOTHING);
        };
        if context.users().call_of(function, result).is_some()
            || is_kept_method(function, context.users(), self.inst)
        {
            return Ok(risky(self.terms.make(Head::Method(word), &[object])));
        }
        let root = std::iter::successors(Some(result), |&it| {
            producer(function, it).filter(|it| matches!(it.0, Op::GetAttr(_))).map(|it| it.1[0])
        })
        .last();
        let is_static = root.is_some_and(|root| global_name(function, root).is_some());
        let user = context.users().only(result).map(|it| function.op(it));
        let is_looked_at = !matches!(user, Some(Op::GetAttr(_) | Op::Call(_) | Op::SetAttr(_)))
            && (is_static || !matches!(user, Some(Op::Truth | Op::Not)));
        if !is_looked_at || context.aliases().attribute_writes.contains_key(&name) {
            return Ok(risky(self.attribute(object, word, Kind::Unknown)));
        }
        let mut objects = context.objects(result);
        if let [only] = &objects[..]
            && (is_static || matches!(only, Object::Member(..)))
            && let Some(term) = self.object(only)
        {
            return Ok(risky(term));
        }
        if matches!(user, Some(Op::Compare(_) | Op::In | Op::NotIn | Op::Is) | None)
            && objects.contains(&Object::Unknown)
        {
            let owners = context.objects(function.operands(self.inst)[0]);
            objects = context
                .resolver
                .validated_attribute(&owners, &function.name(name).into())
                .map_or(objects, Into::into);
        }
        // Every read must give the same term, so what is known of this one is kept as a fact.
        let term = self.attribute(object, word, Kind::Unknown);
        let may_be_none = context.aliases().is_tested_for_none(context.aliases().class(result));
        self.constraint(term, &objects, may_be_none).map_or(Ok(()), |it| self.assume(it, true))?;
        Ok(risky(term))
    }

    fn get_item(&mut self, object: Term, key: Term, raises: bool) -> Outcome<Evaluated> {
        if let Head::Version(_) = self.terms.head(object) {
            let objects = self.function.result(self.inst).map(|it| self.context.objects(it));
            return Ok(objects.and_then(|it| self.object(it.first()?)).map_or(NOTHING, sure));
        }
        if object == Term::NONE && !raises {
            return Err(Conflict);
        }
        let dropped = match slice_bounds(self.function, self.function.operands(self.inst)[1]) {
            Some([Some(start @ 0..), Some(i64::MAX)]) => Some(start),
            Some([Some(start @ 0..), Some(stop @ ..0)]) => start.checked_sub(stop),
            _ => None,
        };
        let is_looped_over = self
            .context
            .users()
            .after(self.function, self.inst)
            .is_some_and(|it| matches!(self.function.op(it), Op::Iter | Op::Store(_)));
        if let Some(dropped) = dropped.filter(|_| is_looped_over && !raises) {
            self.assume_sized(object)?;
            return Ok(risky(self.terms.make(Head::Without(dropped), &[object])));
        }
        let (item, exists) = self.item(object, key);
        Ok(Evaluated { result: Some(item), can_raise: !exists })
    }
}

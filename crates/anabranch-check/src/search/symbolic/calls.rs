//! The results and the effects of calls.

use anabranch_ir::{Op, Value};
use smallvec::SmallVec;

use super::operations::{Evaluated, NOTHING, risky};
use super::term::{Head, Kind, Term};
use super::{Conflict, Machine, Outcome};
use crate::flow::patterns::{Resizing, method_call, positional};
use crate::search::aliases::NEVER;
use crate::search::calls::CallFacts;
use crate::summaries::{Answer, Changes, Container, Expr, Target, Way};

impl Machine<'_, '_, '_> {
    pub(super) fn never_returns(&self) -> bool {
        self.context.users().is_call_statement(self.function, self.inst)
            && self.context.returns(self.inst) == Answer::No
    }

    pub(super) fn call(&mut self, raises: bool) -> Outcome<Evaluated> {
        let is_understood = self.task.slice.understands(self.inst);
        if !is_understood {
            // Most calls pass while nothing is known that they could change, and need no summary.
            if self.is_at_stake() {
                self.apply(&self.context.call_facts(self.inst), raises);
            }
            return Ok(NOTHING);
        }
        let facts = self.context.call_facts(self.inst);
        if let Some(intrinsic) = self.context.intrinsic(&facts) {
            let evaluated = self.intrinsic(intrinsic, raises);
            self.consume(&facts);
            return evaluated;
        }
        if raises {
            self.apply(&facts, raises);
            return Ok(NOTHING);
        }
        if self.never_returns() {
            return Err(Conflict);
        }
        let result = self.function.result(self.inst).filter(|&it| self.wants(it));
        let by_ways = self
            .context
            .ways(&facts)
            .map(|ways| self.take_one_of(ways, result.is_some()))
            .transpose()?;
        self.apply(&facts, raises);
        let Some(result) = result else { return Ok(NOTHING) };
        if let Some(Some(term)) = by_ways {
            return Ok(risky(term));
        }
        let objects = self.context.objects(result);
        if !self.context.is_repeatable(&facts) {
            return self.one_of(&objects, false).map(risky);
        }
        let changes = self.context.changes(&facts);
        let inputs: SmallVec<[_; 4]> =
            self.function.operands(self.inst).iter().map(|&it| self.value(it)).collect();
        let key = self.answer_key(&inputs, changes.is_cached);
        if changes.is_unsteady && !changes.is_cached && !self.is_likely() {
            let is_pinned =
                self.state.store.heap.get(key).is_some_and(|it| self.pinned.contains(&it));
            (!is_pinned).then(|| self.state.store.heap.remove(key));
        }
        let term = self.load(key, Kind::Unknown);
        self.constraint(term, &objects, false).map_or(Ok(()), |it| self.assume(it, true))?;
        Ok(risky(term))
    }

    /// The key of the answer for a callee and its arguments, as they are now.
    pub(super) fn answer_key(&mut self, inputs: &[Term], is_kept: bool) -> Term {
        let mut parts: SmallVec<[_; 4]> = inputs.into();
        parts.extend(
            matches!(self.terms.head(inputs[0]), Head::Method(_))
                .then(|| self.terms.arguments(inputs[0])[0]),
        );
        parts.iter_mut().skip(1).for_each(|part| *part = self.view(*part));
        self.terms.make(Head::Answer(is_kept), &parts)
    }

    fn is_at_stake(&self) -> bool {
        !self.state.store.heap.entries().is_empty()
            || !self.context.volatile.is_empty()
            || self.record.is_some() && self.is_handed_something()
    }

    fn is_handed_something(&self) -> bool {
        let operands = self
            .function
            .operands(self.inst)
            .iter()
            .copied()
            .skip(1)
            .chain(self.context.receiver(self.inst));
        operands
            .filter_map(|it| self.state.store.values.get(it))
            .any(|it| matches!(self.terms.head(it), Head::Entry(..)))
            && !self.task.goal.entry.excluded.is_empty()
    }

    /// Assumes that one of a callee's ways is taken. Gives the result where the ways tell it.
    fn take_one_of(&mut self, ways: &[Way], has_result: bool) -> Outcome<Option<Term>> {
        let mut cases = SmallVec::<[_; 4]>::new();
        for way in ways {
            let conditions: SmallVec<[_; 4]> =
                way.conditions.iter().map(|it| self.literal_of(it)).collect();
            cases.extend(
                Some((self.all(&conditions), &way.result)).filter(|it| !self.entails(it.0, false)),
            );
        }
        let is_told = has_result && cases.iter().all(|it| *it.1 != Expr::Unknown);
        let result = match cases[..] {
            [(_, result)] if is_told => Some(self.expression(result)?),
            [(_, Expr::Display(Container::Tuple, Some(first))), ..] if is_told => {
                let is_alike = |it: &(Term, &Expr)| {
                    matches!(
                        it.1,
                        Expr::Display(Container::Tuple, Some(items)) if items.len() == first.len()
                    )
                };
                let parts: SmallVec<[_; 4]> =
                    first.iter().map(|_| self.fresh(Kind::Unknown)).collect();
                cases.iter().all(is_alike).then(|| self.terms.make(Head::Sequence, &parts))
            }
            _ => is_told.then(|| self.fresh(Kind::Unknown)),
        };
        let mut alternatives = SmallVec::<[_; 4]>::new();
        for &(conditions, given) in &cases {
            let gives = result
                .filter(|_| cases.len() > 1)
                .map_or(Ok(Term::TRUE), |result| self.gives(result, given))?;
            alternatives.push(self.all(&[conditions, gives]));
        }
        let some = self.any(&alternatives);
        self.assume(some, true).map(|()| result)
    }

    /// What holds of a result that is given by an expression.
    fn gives(&mut self, result: Term, given: &Expr) -> Outcome<Term> {
        if let (Head::Sequence, Expr::Display(_, Some(items))) = (self.terms.head(result), given) {
            let parts = self.terms.copied_arguments(result).into_iter().zip(items.iter());
            let parts: Outcome<SmallVec<[_; 4]>> =
                parts.map(|(part, item)| self.gives(part, item)).collect();
            return Ok(self.all(&parts?));
        }
        let term = self.expression(given)?;
        let is_none = [result, term].map(|it| self.identical(it, Term::NONE));
        let is_true = [result, term].map(|it| self.truth(it));
        let mut known = SmallVec::<[_; 3]>::new();
        for [own, other] in [is_none, is_true] {
            known.extend(
                [true, false]
                    .into_iter()
                    .find(|&it| self.entails(other, it))
                    .map(|holds| self.with_outcome(own, holds)),
            );
        }
        if self.terms.as_constant(term).is_some() || self.terms.is_named_constant(term) {
            let members = self.terms.make(Head::Members, &[term]);
            known.push(self.terms.make(Head::OneOf, &[result, members]));
        }
        Ok(self.all(&known))
    }

    /// The terms of those of a call's operands that the slice follows, with what is in them.
    fn handed(&mut self, values: impl IntoIterator<Item = Value>) -> SmallVec<[Term; 4]> {
        let mut handed = SmallVec::new();
        for value in values {
            if let Some(term) = self.state.store.values.get(value) {
                handed.extend_from_slice(&self.with_contents(term));
            }
        }
        handed
    }

    /// An iterator that a function goes through has no items afterwards.
    fn consume(&mut self, facts: &CallFacts) {
        let arguments = &self.function.operands(self.inst)[1..];
        for &argument in arguments {
            let Some(term) = self.state.store.values.get(argument) else { continue };
            let may_be_iterator = if self.is_likely() {
                self.terms.kind(term) == Kind::Iterator
            } else {
                !self.is_sized(term)
            };
            let aliases = self.context.aliases();
            let is_iterated =
                || arguments.iter().any(|&it| aliases.is_container(aliases.class(it)));
            if may_be_iterator && is_iterated() && self.context.changes(facts).consumes {
                self.change(term);
            }
        }
    }

    fn apply(&mut self, facts: &CallFacts, raises: bool) {
        let (changes, receiver) = (self.context.changes(facts), self.context.receiver(self.inst));
        let operands = self.function.operands(self.inst);
        let all = || operands.iter().copied().chain(receiver);
        let mut handed = self.handed(all());
        if !handed.is_empty() {
            // Whoever is given a bound method may call it.
            for term in self.handed(operands[usize::from(receiver.is_some())..].iter().copied()) {
                if let Head::Method(_) = self.terms.head(term) {
                    self.change(self.terms.arguments(term)[0]);
                }
            }
            self.consume(facts);
        }
        if changes.is_opaque {
            for (target, _) in changes.resized.iter().filter(|_| self.is_likely()) {
                handed.retain(|term| Some(*term) != self.target_term(target));
            }
            self.forget_for_unknown_code(&handed);
        } else if !self.is_likely() && changes.resized.iter().any(|it| it.0 == Target::Other) {
            self.handed(all()).into_iter().for_each(|object| self.change(object));
        }
        self.apply_known(changes, raises);
    }

    fn target_term(&self, target: &Target) -> Option<Term> {
        let &Target::Operand(number) = target else { return None };
        self.state.store.values.get(self.context.operand(self.inst, number)?)
    }

    fn apply_known(&mut self, changes: &Changes, raises: bool) {
        let context = self.context;
        self.forget_volatile(
            |slot| changes.globals.iter().any(|it| &**it == context.slot_name(slot)),
            false,
        );
        let assigns = !changes.attributes.is_empty() || !changes.globals.is_empty();
        if assigns || (!changes.resized.is_empty() && !self.is_likely()) {
            self.forget(|this, head, _, _| match *head {
                Head::Attribute(name, _) => {
                    changes.attributes.iter().any(|it| &**it == this.text(name))
                }
                Head::Answer(is_kept) => !is_kept,
                _ => false,
            });
        }
        // A function of the project may or may not make its change.
        let is_suggested =
            self.is_likely() && context.receiver(self.inst).is_some() && changes.is_opaque;
        let is_sure = !raises
            && changes.resized.len() == 1
            && (is_suggested || context.is_library_method(self.inst));
        for (target, how) in &changes.resized {
            let operand = if let &Target::Operand(number) = target {
                context.operand(self.inst, number)
            } else {
                None
            };
            match operand {
                Some(operand) => self.disturb_aliases(operand),
                None if !self.is_likely() => self.forget_exposed(None),
                None => {}
            }
            match (self.target_term(target), how) {
                (Some(object), Resizing::Adds) if is_sure => self.add(object),
                (Some(object), Resizing::Extends) if is_sure => self.grow(object),
                (Some(object), Resizing::Removes)
                    if is_sure
                        && method_call(self.function, self.inst)
                            .is_some_and(|it| it.1 == "clear") =>
                {
                    let nothing = self.terms.make(Head::Sequence, &[]);
                    self.set_contents(object, nothing);
                }
                (Some(object), _) => self.change(object),
                (None, _) => self.forget(|this, head, arguments, _| {
                    *head == Head::Contents && this.is_named_by(arguments[0], target)
                }),
            }
        }
    }

    fn add(&mut self, container: Term) {
        let is_append = method_call(self.function, self.inst).is_some_and(|it| it.1 == "append");
        match positional(self.function, self.inst) {
            Some(&[item]) if is_append && self.terms.kind(container) == Kind::Container => {
                let item = self.raw_value(item);
                let item = self.settle(item);
                self.append(container, item);
            }
            _ => self.fill(container),
        }
    }

    /// Whether an object is the one that a callee reaches through a global or an attribute.
    fn is_named_by(&self, object: Term, target: &Target) -> bool {
        match target {
            Target::Global(name) => self.context.global_slot(name).is_some_and(|slot| {
                self.state.store.slots.get(slot).or(self.entries.get(&slot).map(|it| it.0))
                    == Some(object)
            }),
            Target::Attribute(_, name) => {
                let key = self
                    .terms
                    .arguments(object)
                    .first()
                    .filter(|_| matches!(self.terms.head(object), Head::State(..)));
                key.is_some_and(|&key| {
                    matches!(
                        *self.terms.head(key),
                        Head::Attribute(word, _) if self.text(word) == &**name
                    )
                }) || self.terms.kind(object) == Kind::Container
                    && self.exposure.contains_key(&object)
                    && self
                        .function
                        .find_name(name)
                        .is_some_and(|it| self.context.aliases().attribute_writes.contains_key(&it))
            }
            Target::Operand(_) | Target::Other => false,
        }
    }

    /// A container that others have may be one that is known by another name.
    pub(super) fn disturb_aliases(&mut self, changed: Value) {
        let aliases = self.context.aliases();
        if !self.is_likely() && self.has_escaped(aliases.exposure(aliases.class(changed))) {
            self.forget_exposed(self.state.store.values.get(changed));
        }
    }

    fn has_escaped(&self, position: u32) -> bool {
        let shape = self.context.dominance();
        position != NEVER
            && shape.earliest[position as usize] <= shape.node(self.function.block_of(self.inst))
    }

    fn is_exposed(&self, object: Term, held: Term) -> bool {
        self.exposure.get(&object).is_some_and(|&it| self.has_escaped(it))
            && !self.pinned.contains(&held)
    }

    fn forget_exposed(&mut self, except: Option<Term>) {
        self.forget(|this, head, arguments, held| {
            *head == Head::Contents
                && Some(arguments[0]) != except
                && this.is_exposed(arguments[0], held)
        });
    }

    pub(super) fn run_unknown_code(&mut self, operands: &[Value]) {
        let is_exit = matches!(self.function.op(self.inst), Op::CallExit | Op::GetSpecial(_));
        let handed =
            self.handed(operands.iter().copied().take(if is_exit { 1 } else { usize::MAX }));
        self.forget_for_unknown_code(&handed);
    }

    fn forget_for_unknown_code(&mut self, handed: &[Term]) {
        let is_likely = self.is_likely();
        self.forget_volatile(|_| true, is_likely);
        handed.iter().for_each(|&object| self.touch(object));
        self.forget(|this, head, arguments, held| {
            let is_handed = arguments.first().is_some_and(|it| handed.contains(it));
            // What the function has put there itself is what it expects the callee to change,
            // unless it has only stored a setting that it was given.
            let is_observed = matches!(this.terms.head(held), Head::State(..));
            let is_given = matches!(this.terms.head(held), Head::Entry(..));
            match *head {
                Head::Contents if is_likely => is_handed && !is_observed,
                Head::Attribute(..) if is_likely => is_handed && !is_observed && !is_given,
                Head::Contents => is_handed || this.is_exposed(arguments[0], held),
                Head::Attribute(word, _) => {
                    let name = anabranch_ir::Name::from_index(word.0 as usize);
                    let is_frozen = || {
                        name.index() >= this.function.name_count() || this.context.is_frozen(name)
                    };
                    (is_handed || !this.pinned.contains(&held)) && !is_frozen()
                }
                Head::Answer(is_kept) => !is_kept && !is_likely && !this.pinned.contains(&held),
                _ => false,
            }
        });
    }
}

//! `for` loops: how many items an iterable has, and what they are.
//!
//! The first rounds are told apart. A later one is at some unknown position, which is tied to the
//! iterable's bounds, so that the last round is known to be the last.

use anabranch_ir::{CompareOp, EdgeKind, Value};
use smallvec::SmallVec;

use super::term::{Head, Kind, Term};
use super::{Conflict, Machine, Outcome};
use crate::search::Condition;

/// A loop over at most this many known items is followed round by round.
const MAX_UNROLLED: usize = 12;

/// Other loops have this many rounds told apart from all the later ones.
const COUNTED_ROUNDS: u8 = 2;

/// The positions of an iterable's items: from `start`, by `step`, up to just before `stop`.
#[derive(Clone, Copy)]
struct Extent {
    start: Term,
    stop: Term,
    step: i64,
}

impl Machine<'_, '_, '_> {
    /// Replaces what describes an iterable to a loop by a value that can be kept and changed.
    pub(super) fn settle(&mut self, term: Term) -> Term {
        match (self.terms.head(term), self.terms.arguments(term)) {
            (Head::Over(Kind::Container) | Head::Without(_), _) => {
                let copy = self.fresh(Kind::Container);
                if self.is_sure(term, 0, true) {
                    self.fill(copy);
                } else if self.is_sure(term, 0, false) {
                    let nothing = self.terms.make(Head::Sequence, &[]);
                    self.set_contents(copy, nothing);
                }
                copy
            }
            (Head::Endless, [_]) => self.terms.make(Head::Endless, &[]),
            (Head::Enumerate | Head::Zip | Head::Chain | Head::Filter | Head::Over(_), _) => {
                self.like(term)
            }
            _ => term,
        }
    }

    /// Whether an object is known to be no iterator, so that it is true just if it has an item.
    pub(super) fn is_sized(&self, object: Term) -> bool {
        let is_stated = |(fact, holds): (Term, bool)| {
            let is_concrete = |classes| {
                super::solver::alternatives(self.terms, &classes)
                    .iter()
                    .all(|&it| matches!(self.terms.head(it), Head::Concrete(..)))
            };
            holds
                && (*self.terms.head(fact) == Head::Sized
                    || (*self.terms.head(fact) == Head::IsInstance
                        && is_concrete(self.terms.arguments(fact)[1])))
        };
        match self.terms.kind(object) {
            Kind::Unknown | Kind::Object => {
                self.is_likely()
                    || matches!(self.terms.head(object), Head::Sequence | Head::Members)
                    || self.state.facts_about(object).any(is_stated)
            }
            kind => kind != Kind::Iterator,
        }
    }

    pub(super) fn assume_sized(&mut self, object: Term) -> Outcome {
        if self.is_sized(object) || self.terms.kind(object) == Kind::Iterator {
            return Ok(());
        }
        let sized = self.terms.make(Head::Sized, &[object]);
        self.assume(sized, true)
    }

    /// Takes the `item` or the `done` edge of a `next`.
    pub(super) fn next(&mut self, iterator: Value, exit: EdgeKind) -> Outcome<Option<Term>> {
        let cursor = self.raw_value(iterator);
        let (&Head::Cursor(round), &[iterable, ref latest @ ..]) =
            (self.terms.head(cursor), self.terms.arguments(cursor))
        else {
            return Ok(None);
        };
        let (latest, has_item) = (latest.first().copied(), exit == EdgeKind::Item);
        if exit == EdgeKind::Unwind {
            return if self.is_builtin_iterable(iterable) { Err(Conflict) } else { Ok(None) };
        }
        let is_in_doubt = !has_item
            && self.is_in_doubt(exit).is_some()
            && if round == Some(0) {
                !self.is_sure(iterable, 0, false)
            } else {
                self.context.is_meant_to_be_left(self.inst, self.task.stakes)
                    || matches!(
                        self.task.goal.condition,
                        Condition::Unbound(slot)
                            if self.context.picks_an_item_for(self.inst, slot)
                    )
            };
        let extent = self.extent(iterable);
        let condition = match (round, extent, latest) {
            _ if *self.terms.head(iterable) == Head::Endless => Some(Term::TRUE),
            (Some(round), ..) => self.has_item(iterable, round),
            (None, Some(extent), Some(latest)) => Some(self.is_within(extent, latest, 1)),
            (None, Some(extent), None) => {
                Some(self.is_within(extent, extent.start, COUNTED_ROUNDS.into()))
            }
            (None, None, _) => None,
        };
        let outcome = self.assume_item(iterable, round, condition, has_item);
        if !has_item {
            self.state.store.values.remove(iterator);
            return outcome.and(if is_in_doubt { Err(Conflict) } else { Ok(None) });
        }
        let is_unrolled = self.count(iterable).is_some_and(|count| count <= MAX_UNROLLED);
        let later = round
            .map(|it| it + 1)
            .filter(|&it| it < COUNTED_ROUNDS || (is_unrolled && usize::from(it) <= MAX_UNROLLED));
        let position = extent
            .filter(|_| round.is_none())
            .map(|extent| self.later_position(extent))
            .transpose();
        let parts: SmallVec<[_; 2]> =
            [iterable].into_iter().chain(position.as_ref().ok().copied().flatten()).collect();
        let cursor = self.terms.make(Head::Cursor(later), &parts);
        self.define(iterator, cursor);
        outcome?;
        Ok(Some(self.nth(iterable, round, position?)))
    }

    /// Of an `async for` only this is followed: whether it has had a round.
    pub(super) fn await_item(&mut self, exit: EdgeKind) -> Outcome {
        let entered = self.terms.make(Head::Entered(self.function.block_of(self.inst)), &[]);
        let was_entered = self.state.store.heap.remove(entered).is_some();
        if exit == EdgeKind::Item {
            self.state.store.heap.insert(entered, Term::TRUE);
        }
        if exit == EdgeKind::Done && !was_entered && self.is_in_doubt(exit).is_some() {
            Err(Conflict)
        } else {
            Ok(())
        }
    }

    fn assume_item(
        &mut self,
        iterable: Term,
        round: Option<u8>,
        condition: Option<Term>,
        has_item: bool,
    ) -> Outcome {
        let Some(condition) = condition else {
            // What comes of a filter had to go into it.
            let is_filter =
                *self.terms.head(iterable) == Head::Filter && has_item && round == Some(0);
            let source =
                is_filter.then(|| self.has_item(self.terms.arguments(iterable)[0], 0)).flatten();
            return source
                .filter(|&it| !self.may_be_spent(it))
                .map_or(Ok(()), |it| self.assume(it, true));
        };
        if !self.may_be_spent(condition) {
            return self.assume(condition, has_item);
        }
        // An iterator that has given items has none the next time, so only the lack of them lasts.
        let view = self.terms.arguments(self.terms.arguments(condition)[0])[0];
        let truth = self.terms.make(Head::Truth, &[view]);
        match has_item {
            true if self.entails(condition, false) => self.assume(condition, true),
            true => self.assume(truth, true),
            false => self.assume(condition, false),
        }
    }

    fn may_be_spent(&self, has_item: Term) -> bool {
        *self.terms.head(has_item) == Head::Not
            && *self.terms.head(self.terms.arguments(has_item)[0]) == Head::Empty
    }

    fn later_position(&mut self, extent: Extent) -> Outcome<Term> {
        let first =
            self.offset(extent.start, i64::from(COUNTED_ROUNDS).saturating_mul(extent.step));
        let least = if let (Kind::Int(least), 1..) = (self.terms.kind(first), extent.step) {
            least
        } else {
            None
        };
        let position = self.fresh(Kind::Int(least));
        let is_early = self.compare(
            if extent.step > 0 { CompareOp::Less } else { CompareOp::Greater },
            position,
            first,
        );
        self.assume(is_early, false)?;
        let is_within = self.is_within(extent, position, 0);
        self.assume(is_within, true).map(|()| position)
    }

    /// The condition that there is an item so many steps on from a position.
    fn is_within(&mut self, extent: Extent, position: Term, steps: i64) -> Term {
        let position = self.offset(position, steps.saturating_mul(extent.step));
        self.compare(
            if extent.step > 0 { CompareOp::Less } else { CompareOp::Greater },
            position,
            extent.stop,
        )
    }

    fn extent(&mut self, iterable: Term) -> Option<Extent> {
        let arguments = self.terms.copied_arguments(iterable);
        match *self.terms.head(iterable) {
            Head::Range(step) => Some(Extent { start: arguments[0], stop: arguments[1], step }),
            Head::Enumerate | Head::Over(Kind::Iterator | Kind::Object) => {
                self.extent(arguments[0])
            }
            Head::Without(dropped) => {
                let whole = self.extent(arguments[0]).filter(|it| it.step == 1)?;
                Some(Extent { stop: self.offset(whole.stop, -dropped), ..whole })
            }
            Head::Over(_) | Head::Zip | Head::Chain | Head::Filter | Head::Endless => None,
            _ if self.is_sized(iterable) => {
                Some(Extent { start: self.terms.int(0), stop: self.length(iterable), step: 1 })
            }
            _ => None,
        }
    }

    pub(super) fn is_builtin_iterable(&mut self, iterable: Term) -> bool {
        matches!(self.terms.head(iterable), Head::Range(_)) || self.count(iterable).is_some()
    }

    fn count(&mut self, iterable: Term) -> Option<usize> {
        let Extent { start, stop, step } = self.extent(iterable)?;
        let distance = self
            .terms
            .as_int(stop)?
            .checked_sub(self.terms.as_int(start)?)?
            .checked_mul(step.signum())?;
        usize::try_from(distance.max(0).unsigned_abs().div_ceil(step.unsigned_abs())).ok()
    }

    /// The condition that there is an item at an index, if it can be put in words.
    pub(super) fn has_item(&mut self, iterable: Term, index: u8) -> Option<Term> {
        let parts = self.terms.copied_arguments(iterable);
        if let Some(extent) = self.extent(iterable) {
            // A test of the object itself is the usual way to ask for its first item.
            let is_whole = *self.terms.head(extent.stop) == Head::Length
                && self.terms.as_int(extent.start) == Some(0);
            return Some(if is_whole && index == 0 {
                self.truth(extent.stop)
            } else {
                self.is_within(extent, extent.start, index.into())
            });
        }
        match *self.terms.head(iterable) {
            Head::Enumerate => self.has_item(parts[0], index),
            Head::Over(_) if index == 0 => self.has_item(parts[0], index),
            Head::Endless => Some(Term::TRUE),
            Head::Filter => self.is_sure(parts[0], 0, false).then_some(Term::FALSE),
            Head::Chain => (index == 0 && parts.iter().any(|&it| self.is_sure(it, 0, true)))
                .then_some(Term::TRUE),
            Head::Zip => {
                let conditions: Option<SmallVec<[_; 4]>> =
                    parts.iter().map(|&part| self.has_item(part, index)).collect();
                let all = self.all(&conditions?);
                let is_lasting = !self.terms.arguments(all).iter().any(|&it| self.may_be_spent(it));
                (is_lasting || *self.terms.head(all) != Head::All).then_some(all)
            }
            _ if index > 0
                || self.terms.kind(iterable).is_true()
                || self.terms.kind(iterable).is_immutable() =>
            {
                None
            }
            Head::Without(_) => None,
            _ => {
                let view = self.view(iterable);
                if self.terms.kind(view) == Kind::Filled
                    || matches!(self.terms.head(view), Head::Sequence | Head::Members)
                {
                    return Some(self.truth(iterable));
                }
                let empty = self.terms.make(Head::Empty, &[view]);
                Some(self.negate(empty))
            }
        }
    }

    pub(super) fn is_sure(&mut self, iterable: Term, index: u8, outcome: bool) -> bool {
        self.has_item(iterable, index).is_some_and(|has_item| self.entails(has_item, outcome))
    }

    /// The number that counts from `start` in a round, or in a later one at a position.
    fn index(&mut self, start: Term, step: i64, round: Option<u8>, position: Option<Term>) -> Term {
        let least =
            self.offset(start, i64::from(round.unwrap_or(COUNTED_ROUNDS)).saturating_mul(step));
        match (round, position, self.terms.as_int(start)) {
            (Some(_), ..) => least,
            (None, Some(position), Some(start)) => self.offset(position, start),
            _ => self.fresh(if let Kind::Int(least) = self.terms.kind(least) {
                Kind::Int(least)
            } else {
                Kind::Int(None)
            }),
        }
    }

    /// The item of a round, or of a later round at a position.
    fn nth(&mut self, iterable: Term, round: Option<u8>, position: Option<Term>) -> Term {
        let parts = self.terms.copied_arguments(iterable);
        match *self.terms.head(iterable) {
            Head::Range(step) if round.is_some() => self.index(parts[0], step, round, None),
            Head::Range(_) => position.unwrap_or_else(|| self.fresh(Kind::Int(None))),
            Head::Enumerate => {
                let is_from_zero = self
                    .extent(parts[0])
                    .is_some_and(|it| it.step == 1 && self.terms.as_int(it.start) == Some(0));
                let pair = [
                    self.index(parts[1], 1, round, position.filter(|_| is_from_zero)),
                    self.nth(parts[0], round, position),
                ];
                self.tuple(&pair)
            }
            Head::Zip => {
                let items: SmallVec<[_; 4]> =
                    parts.iter().map(|&part| self.nth(part, round, None)).collect();
                self.tuple(&items)
            }
            Head::Endless if !parts.is_empty() => self.index(parts[0], 1, round, None),
            Head::Over(_) | Head::Without(_) | Head::Chain | Head::Filter | Head::Endless => {
                self.fresh(Kind::Unknown)
            }
            _ => {
                let view = self.view(iterable);
                let known = round.and_then(|round| self.known_item(view, round.into()));
                known.unwrap_or_else(|| self.fresh(Kind::Unknown))
            }
        }
    }
}

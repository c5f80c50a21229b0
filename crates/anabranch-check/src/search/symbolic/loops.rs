//! `for` loops: how many items an iterable has, and what they are.

use anabranch_ir::{CompareOp, EdgeKind, Value};
use smallvec::SmallVec;

use super::state::Place;
use super::term::{Head, Kind, Term};
use super::{Conflict, Machine, Outcome};

/// A loop over at most this many known items is followed round by round.
const MAX_UNROLLED: usize = 12;

/// Other loops have this many rounds told apart from all the later ones.
const COUNTED_ROUNDS: u8 = 2;

impl Machine<'_> {
    /// Replaces what describes an iterable to a loop by a value that can be kept and changed.
    pub(super) fn settle(&mut self, term: Term) -> Term {
        match (self.terms.head(term), self.terms.arguments(term)) {
            (Head::Over(Kind::Container), &[source]) => {
                let copy = self.fresh(Kind::Container);
                if self.is_sure(source, 0, true) {
                    self.fill(copy);
                }
                copy
            }
            (Head::Endless, [_]) => self.terms.make(Head::Endless, &[]),
            (Head::Enumerate | Head::Zip | Head::Over(_), _) => self.like(term),
            _ => term,
        }
    }

    /// Takes the `item` or the `done` edge of a `next`.
    pub(super) fn next(&mut self, iterator: Value, exit: EdgeKind) -> Outcome<Option<Term>> {
        let cursor = self.raw_value(iterator);
        let (&Head::Cursor(round), &[iterable]) =
            (self.terms.head(cursor), self.terms.arguments(cursor))
        else {
            return Ok(None);
        };
        if exit == EdgeKind::Unwind {
            return if self.is_builtin_iterable(iterable) { Err(Conflict) } else { Ok(None) };
        }
        let has_item = exit == EdgeKind::Item;
        let outcome = match round {
            _ if *self.terms.head(iterable) == Head::Endless => self.assume(Term::TRUE, has_item),
            Some(round) => self.assume_item(iterable, round, has_item),
            None => Ok(()),
        };
        if !has_item {
            self.state.places.remove(&Place::Value(iterator));
            return outcome.map(|()| None);
        }
        let is_unrolled = self.count(iterable).is_some_and(|count| count <= MAX_UNROLLED);
        let later = round.map(|round| round + 1).filter(|&round| {
            round < COUNTED_ROUNDS || (is_unrolled && usize::from(round) <= MAX_UNROLLED)
        });
        let cursor = self.terms.make(Head::Cursor(later), &[iterable]);
        self.define(iterator, cursor);
        outcome.map(|()| Some(self.nth(iterable, round)))
    }

    pub(super) fn is_builtin_iterable(&mut self, iterable: Term) -> bool {
        matches!(self.terms.head(iterable), Head::Range(_)) || self.count(iterable).is_some()
    }

    fn count(&mut self, iterable: Term) -> Option<usize> {
        let arguments: SmallVec<[_; 2]> =
            self.terms.arguments(iterable).iter().take(2).copied().collect();
        match *self.terms.head(iterable) {
            Head::Range(step) => {
                let [start, stop] = [0, 1].map(|index| self.terms.as_int(arguments[index]));
                let distance = stop?.checked_sub(start?)?.checked_mul(step.signum())?;
                usize::try_from(distance.max(0).unsigned_abs().div_ceil(step.unsigned_abs())).ok()
            }
            Head::Enumerate | Head::Over(Kind::Iterator) => self.count(arguments[0]),
            _ => {
                let view = self.view(iterable);
                self.known_length(view)
            }
        }
    }

    /// The condition that there is an item at an index, if it can be put in words.
    fn has_item(&mut self, iterable: Term, index: u8) -> Option<Term> {
        if let Some(count) = self.count(iterable) {
            return Some(Term::of_bool(usize::from(index) < count));
        }
        let arguments = self.terms.arguments(iterable);
        match *self.terms.head(iterable) {
            Head::Range(step) => {
                let stop = arguments[1];
                let value = self.offset(arguments[0], i64::from(index).checked_mul(step)?)?;
                let operator = if step > 0 { CompareOp::Less } else { CompareOp::Greater };
                Some(self.compare(operator, value, stop))
            }
            Head::Enumerate => self.has_item(arguments[0], index),
            Head::Over(_) if index == 0 => self.has_item(arguments[0], index),
            Head::Endless => Some(Term::TRUE),
            Head::Zip => {
                let mut open = SmallVec::<[_; 2]>::new();
                for part in SmallVec::<[_; 4]>::from(arguments) {
                    if self.is_sure(part, index, false) {
                        return Some(Term::FALSE);
                    } else if !self.is_sure(part, index, true) {
                        open.push(part);
                    }
                }
                match open[..] {
                    [] => Some(Term::TRUE),
                    [only] => self.has_item(only, index),
                    _ => None,
                }
            }
            _ if index > 0 || self.terms.kind(iterable).is_true() => None,
            _ => Some(self.truth(iterable)),
        }
    }

    /// The fact that a loop has taken from a value which may be an iterator.
    fn started(&mut self, has_item: Term) -> Option<Term> {
        let &[view] = self.terms.arguments(has_item) else { return None };
        let may_be_iterator = self.terms.kind(self.terms.object(view)) == Kind::Unknown;
        (may_be_iterator && *self.terms.head(has_item) == Head::Truth)
            .then(|| self.terms.make(Head::Started, &[view]))
    }

    fn is_sure(&mut self, iterable: Term, index: u8, outcome: bool) -> bool {
        self.has_item(iterable, index).is_some_and(|has_item| {
            let started = self.started(has_item);
            self.entails(has_item, outcome) && !started.is_some_and(|it| self.entails(it, true))
        })
    }

    fn assume_item(&mut self, iterable: Term, index: u8, outcome: bool) -> Outcome {
        let Some(has_item) = self.has_item(iterable, index) else { return Ok(()) };
        if let Some(started) = self.started(has_item) {
            if self.entails(started, true) {
                return Ok(());
            }
            // Only a test of the program's own shows that it thinks of the value as a container.
            if outcome && !self.entails(has_item, true) {
                self.assume(has_item, true)?;
                return self.assume(started, true);
            }
        }
        self.assume(has_item, outcome)
    }

    fn offset(&mut self, start: Term, distance: i64) -> Option<Term> {
        if distance == 0 {
            return Some(start);
        }
        Some(self.terms.int(self.terms.as_int(start)?.checked_add(distance)?))
    }

    fn index(&mut self, start: Term, step: i64, round: Option<u8>) -> Term {
        let distance = i64::from(round.unwrap_or(COUNTED_ROUNDS)).checked_mul(step);
        let least = distance.and_then(|distance| self.offset(start, distance));
        match (least, round) {
            (Some(exact), Some(_)) => exact,
            (Some(least), None) if step > 0 => self.like(least),
            _ => self.fresh(Kind::Int(None)),
        }
    }

    /// The item of a round, or of any later round.
    fn nth(&mut self, iterable: Term, round: Option<u8>) -> Term {
        let arguments = self.terms.arguments(iterable);
        match *self.terms.head(iterable) {
            Head::Range(step) => self.index(arguments[0], step, round),
            Head::Enumerate => {
                let (inner, start) = (arguments[0], arguments[1]);
                let pair = [self.index(start, 1, round), self.nth(inner, round)];
                self.tuple(&pair)
            }
            Head::Zip => {
                let parts = SmallVec::<[_; 4]>::from(arguments);
                let items: SmallVec<[_; 4]> =
                    parts.iter().map(|&part| self.nth(part, round)).collect();
                self.tuple(&items)
            }
            Head::Endless if !arguments.is_empty() => self.index(arguments[0], 1, round),
            _ => {
                let view = self.view(iterable);
                let known = round.and_then(|round| self.known_item(view, round.into()));
                known.unwrap_or_else(|| self.fresh(Kind::Unknown))
            }
        }
    }
}

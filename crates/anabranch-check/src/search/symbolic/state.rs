//! What is known at one point of one path.

use anabranch_ir::Value;
use smallvec::SmallVec;

use super::sorted::SortedMap;
use super::tally::Tally;
use super::term::{Head, Kind, Term, Terms};
use crate::flow::Slot;

/// What holds each term. Two paths with equal ones differ only in their facts.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Store {
    /// Without an entry, a slot is as it was when the function started.
    pub(super) slots: SortedMap<Slot, Term>,
    pub(super) values: SortedMap<Value, Term>,
    /// Without an entry, nothing is known of what a key holds.
    pub(super) heap: SortedMap<Term, Term>,
    /// The exception on its way to a handler.
    pub(super) raised: Option<Term>,
    /// The exception that a bare `raise` raises.
    pub(super) handled: Option<Term>,
    /// How many of the goal's waypoints have been passed.
    pub(super) progress: u8,
}

#[derive(Clone, Default)]
pub(crate) struct State {
    pub(super) store: Store,
    /// Each condition after the value that it is about, so that those on one value are together.
    pub(super) facts: SortedMap<(Term, Term), bool>,
}

/// A slot or a value, as something that the rest of a search may read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Holder {
    Slot(Slot),
    Value(Value),
}

impl Store {
    /// The terms that are held outside the heap.
    fn roots(&self) -> impl Iterator<Item = Term> {
        let slots = self.slots.entries().iter().map(|entry| entry.1);
        slots
            .chain(self.values.entries().iter().map(|entry| entry.1))
            .chain(self.raised)
            .chain(self.handled)
    }
}

impl State {
    pub(crate) fn size(&self) -> usize {
        let Store { slots, values, heap, .. } = &self.store;
        slots.entries().len()
            + values.entries().len()
            + heap.entries().len()
            + self.facts.entries().len()
    }

    /// Whether every path on from `other` can also be taken from this state.
    pub(super) fn subsumes(&self, other: &Self) -> bool {
        self.store == other.store
            && self
                .facts
                .entries()
                .iter()
                .all(|&(fact, holds)| other.facts.get(fact) == Some(holds))
    }

    fn terms(&self) -> impl Iterator<Item = Term> {
        let heap = self.store.heap.entries().iter().flat_map(|&(key, term)| [key, term]);
        self.store.roots().chain(heap).chain(self.facts.entries().iter().map(|(fact, _)| fact.1))
    }

    pub(super) fn mentions(&self, terms: &Terms, part: Term) -> bool {
        self.terms().any(|term| terms.contains(term, part))
    }

    /// The conditions about a value, with their outcomes.
    pub(super) fn facts_about(&self, subject: Term) -> impl Iterator<Item = (Term, bool)> + Clone {
        let from = self.facts.from((subject, Term::FALSE)).iter();
        from.take_while(move |(fact, _)| fact.0 == subject).map(|&(fact, holds)| (fact.1, holds))
    }

    /// Forgets what no later instruction can ask about, so that paths which differ only in that
    /// have equal states. `live` is sorted.
    pub(super) fn collect(&mut self, terms: &Terms, live: &[Holder], tally: &mut Tally) {
        self.store.slots.retain(|slot, _| live.binary_search(&Holder::Slot(slot)).is_ok());
        self.store.values.retain(|value, _| live.binary_search(&Holder::Value(value)).is_ok());
        if self.terms().all(|term| terms.weight(term) == 0) {
            return;
        }
        tally.clear();
        self.store.roots().for_each(|term| terms.walk(term, &mut |part| tally.add(part)));
        let reach = Reach { terms, live, slots: &self.store.slots, held: tally };
        let mut pending: SmallVec<[_; 16]> = self.store.heap.entries().into();
        loop {
            let before = pending.len();
            pending.retain(|&mut (key, term)| {
                let is_named = reach.can_name(key);
                terms.walk(if is_named { term } else { Term::NONE }, &mut |part| {
                    reach.held.add(part)
                });
                !is_named
            });
            if pending.is_empty() || pending.len() == before {
                break;
            }
        }
        self.facts.retain(|fact, _| reach.can_name(fact.1));
        self.store.heap.retain(|key, _| !pending.iter().any(|lost| lost.0 == key));
        self.forget_lone_unknowns(terms, tally);
    }

    /// An unknown that nothing else mentions says no more than a missing entry does.
    fn forget_lone_unknowns(&mut self, terms: &Terms, tally: &mut Tally) {
        let is_plain = |term| matches!(terms.head(term), Head::Symbol { kind: Kind::Unknown, .. });
        if self.store.heap.entries().is_empty()
            && !self.store.slots.entries().iter().any(|it| is_plain(it.1))
        {
            return;
        }
        loop {
            tally.clear();
            self.terms().for_each(|term| terms.walk(term, &mut |part| tally.add(part)));
            let before = self.store.heap.entries().len();
            self.store.heap.retain(|key, &mut term| {
                !matches!(terms.head(term), Head::State(..))
                    || terms.arguments(term)[0] != key
                    || tally.count(term) > 1
            });
            if self.store.heap.entries().len() == before {
                break;
            }
        }
        self.store.slots.retain(|_, term| {
            if is_plain(*term) && tally.count(*term) == 1 {
                *term = Term::ANYTHING;
            }
            true
        });
    }
}

struct Reach<'s> {
    terms: &'s Terms,
    live: &'s [Holder],
    slots: &'s SortedMap<Slot, Term>,
    held: &'s mut Tally,
}

impl Reach<'_> {
    /// Whether some later instruction could compute this term.
    fn can_name(&self, term: Term) -> bool {
        self.terms.weight(term) == 0
            || self.held.count(term) > 0
            || match *self.terms.head(term) {
                Head::Symbol { .. } | Head::State(..) => false,
                Head::Entry(slot, ..) => {
                    self.live.binary_search(&Holder::Slot(slot)).is_ok()
                        && self.slots.get(slot).is_none()
                }
                _ => self.terms.arguments(term).iter().all(|&argument| self.can_name(argument)),
            }
    }
}

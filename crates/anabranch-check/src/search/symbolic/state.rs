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
        tally.reset(terms);
        self.store.roots().for_each(|term| tally.add(terms, term));
        let reach = Reach { terms, live, slots: &self.store.slots, held: tally };
        let (mut lost, mut has_grown) = (SmallVec::<[_; 16]>::new(), false);
        for &(key, term) in self.store.heap.entries() {
            if reach.can_name(key) {
                reach.held.add(terms, term);
                has_grown = !lost.is_empty();
            } else {
                lost.push((key, term));
            }
        }
        while std::mem::take(&mut has_grown) {
            lost.retain(|&mut (key, term)| {
                let is_named = reach.can_name(key);
                reach.held.add(terms, if is_named { term } else { Term::NONE });
                has_grown |= is_named;
                !is_named
            });
        }
        self.facts.retain(|fact, _| reach.can_name(fact.1));
        lost.into_iter().for_each(|(key, _)| _ = self.store.heap.remove(key));
        self.forget_lone_unknowns(terms, tally);
    }

    /// An unknown that nothing else mentions says no more than a missing entry does. The tally
    /// holds the roots, and what the heap's keys hold.
    fn forget_lone_unknowns(&mut self, terms: &Terms, tally: &mut Tally) {
        let is_plain = |term| matches!(terms.head(term), Head::Symbol { kind: Kind::Unknown, .. });
        let is_lone = |tally: &Tally, key, term| {
            tally.count(term) == 1
                && matches!(terms.head(term), Head::State(..))
                && terms.arguments(term)[0] == key
        };
        if !self.store.heap.entries().iter().any(|&(key, term)| is_lone(tally, key, term))
            && !self.store.slots.entries().iter().any(|it| tally.count(it.1) == 1 && is_plain(it.1))
        {
            return;
        }
        self.store.heap.entries().iter().for_each(|&(key, _)| tally.add(terms, key));
        self.facts.entries().iter().for_each(|(fact, _)| tally.add(terms, fact.1));
        let mut has_shrunk = true;
        while std::mem::take(&mut has_shrunk) {
            self.store.heap.retain(|key, &mut term| {
                let is_lone = is_lone(tally, key, term);
                if is_lone {
                    tally.remove(terms, key);
                    tally.remove(terms, term);
                }
                has_shrunk |= is_lone;
                !is_lone
            });
        }
        self.store.slots.retain(|_, term| {
            if tally.count(*term) == 1 && is_plain(*term) {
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
    #[inline]
    fn can_name(&self, term: Term) -> bool {
        self.terms.weight(term) == 0 || self.held.count(term) > 0 || self.can_build(term)
    }

    fn can_build(&self, term: Term) -> bool {
        match *self.terms.head(term) {
            Head::Symbol { .. } | Head::State(..) => false,
            Head::Entry(slot, ..) => {
                self.live.binary_search(&Holder::Slot(slot)).is_ok()
                    && self.slots.get(slot).is_none()
            }
            _ => self.terms.arguments(term).iter().all(|&argument| self.can_name(argument)),
        }
    }
}

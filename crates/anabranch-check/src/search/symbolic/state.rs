//! What is known at one point of one path.

use std::collections::BTreeMap;

use anabranch_ir::Value;
use smallvec::SmallVec;

use super::tally::Tally;
use super::term::{Head, Kind, Term, Terms};
use crate::accesses::Slot;

/// Something that holds a term.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Place {
    /// Without an entry, a slot is as it was when the function started.
    Slot(Slot),
    Value(Value),
    /// The exception on its way to a handler.
    Raised,
    /// The exception that a bare `raise` raises.
    Handled,
    /// The present view of an object. Without an entry it is view 0.
    Contents(Term),
    /// What was assigned to an attribute or an item.
    Assigned(Term),
}

/// A condition, after the value that it is about, so that those on one value are together.
pub(super) type Fact = (Term, Term);

#[derive(Clone, Default)]
pub(crate) struct State {
    pub(super) places: BTreeMap<Place, Term>,
    pub(super) facts: BTreeMap<Fact, bool>,
}

/// A slot or a value, as something that the rest of a search may read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Holder {
    Slot(Slot),
    Value(Value),
}

impl State {
    pub(crate) fn size(&self) -> usize {
        self.places.len() + self.facts.len()
    }

    /// Whether every path on from `other` can also be taken from this state.
    pub(crate) fn subsumes(&self, other: &Self) -> bool {
        self.places == other.places
            && self.facts.iter().all(|(fact, holds)| other.facts.get(fact) == Some(holds))
    }

    fn terms(&self) -> impl Iterator<Item = Term> {
        let keys = self.places.keys().filter_map(|place| match *place {
            Place::Contents(term) | Place::Assigned(term) => Some(term),
            _ => None,
        });
        keys.chain(self.places.values().copied()).chain(self.facts.keys().map(|fact| fact.1))
    }

    pub(super) fn mentions(&self, terms: &Terms, part: Term) -> bool {
        self.terms().any(|term| terms.contains(term, part))
    }

    /// The conditions about a value, with their outcomes.
    pub(super) fn facts_about(&self, subject: Term) -> impl Iterator<Item = (Term, bool)> {
        let from = self.facts.range((subject, Term::FALSE)..);
        from.take_while(move |(fact, _)| fact.0 == subject).map(|(fact, &holds)| (fact.1, holds))
    }

    /// Forgets what no later instruction can ask about, so that paths which differ only in that
    /// have equal states. `live` is sorted.
    pub(super) fn collect(&mut self, terms: &Terms, live: &[Holder], tally: &mut Tally) {
        self.places.retain(|place, _| match *place {
            Place::Slot(slot) => live.binary_search(&Holder::Slot(slot)).is_ok(),
            Place::Value(value) => live.binary_search(&Holder::Value(value)).is_ok(),
            _ => true,
        });
        if self.terms().all(|term| terms.weight(term) == 0) {
            return;
        }
        tally.clear();
        let reach = Reach { terms, live, places: &self.places, held: tally };
        let mut pending: SmallVec<[_; 16]> = self.places.iter().collect();
        loop {
            let before = pending.len();
            pending.retain(|&mut (place, &term)| match *place {
                Place::Contents(key) | Place::Assigned(key) if !reach.can_name(key) => true,
                _ => {
                    terms.walk(term, &mut |part| reach.held.add(part));
                    false
                }
            });
            if pending.is_empty() || pending.len() == before {
                break;
            }
        }
        self.facts.retain(|fact, _| reach.can_name(fact.1));
        let lost: Vec<_> = pending.into_iter().map(|(&place, _)| place).collect();
        for place in lost {
            self.places.remove(&place);
        }
        self.forget_changes_to_unobserved(terms, tally);
        self.forget_lone_symbols(terms, tally);
    }

    fn forget_changes_to_unobserved(&mut self, terms: &Terms, views: &mut Tally) {
        if !self.places.keys().any(|place| matches!(place, Place::Contents(_))) {
            return;
        }
        views.clear();
        for term in self.terms() {
            terms.walk(term, &mut |part| {
                if let Head::View(_) = terms.head(part) {
                    views.add(terms.object(part));
                }
            });
        }
        self.places.retain(|place, &mut view| match (place, terms.head(view)) {
            (Place::Contents(object), Head::View(_)) => views.count(*object) > 1,
            _ => true,
        });
    }

    fn forget_lone_symbols(&mut self, terms: &Terms, tally: &mut Tally) {
        let holds_unknown = |place: &Place, term: Term| {
            matches!(place, Place::Slot(_))
                && matches!(terms.head(term), Head::Symbol { kind: Kind::Unknown, .. })
        };
        if !self.places.iter().any(|(place, &term)| holds_unknown(place, term)) {
            return;
        }
        tally.clear();
        self.terms().for_each(|term| terms.walk(term, &mut |part| tally.add(part)));
        for (place, term) in &mut self.places {
            if holds_unknown(place, *term) && tally.count(*term) == 1 {
                *term = Term::ANYTHING;
            }
        }
    }
}

struct Reach<'s> {
    terms: &'s Terms,
    live: &'s [Holder],
    places: &'s BTreeMap<Place, Term>,
    held: &'s mut Tally,
}

impl Reach<'_> {
    /// Whether some later instruction could compute this term.
    fn can_name(&self, term: Term) -> bool {
        let arguments = self.terms.arguments(term);
        self.terms.weight(term) == 0
            || self.held.count(term) > 0
            || match *self.terms.head(term) {
                Head::Symbol { .. } => false,
                Head::Global(slot, _) => self.live.binary_search(&Holder::Slot(slot)).is_ok(),
                Head::View(serial) => {
                    let present = self.places.get(&Place::Contents(arguments[0]));
                    present.map_or(serial == 0, |&view| view == term) && self.can_name(arguments[0])
                }
                _ => arguments.iter().all(|&argument| self.can_name(argument)),
            }
    }
}

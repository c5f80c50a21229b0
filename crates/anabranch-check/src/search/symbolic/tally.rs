//! Counts terms, in a table that is cheap to empty. A search does that at every step.

use super::term::{Term, Terms};

#[derive(Default)]
pub(super) struct Tally {
    counts: Vec<u32>,
    counted: Vec<Term>,
}

impl Tally {
    /// Empties it, and makes room for the terms that there are now.
    pub(super) fn reset(&mut self, terms: &Terms) {
        self.counted.drain(..).for_each(|term| self.counts[term.index()] = 0);
        self.counts.resize(terms.len(), 0);
    }

    /// Counts a term and its parts, as far as they depend on the state.
    #[inline]
    pub(super) fn add(&mut self, terms: &Terms, term: Term) {
        if terms.weight(term) > 0 {
            let count = &mut self.counts[term.index()];
            *count += 1;
            if *count == 1 {
                self.counted.push(term);
            }
            // A term of weight 1 has no such parts.
            if terms.weight(term) > 1 {
                self.add_parts(terms, term);
            }
        }
    }

    fn add_parts(&mut self, terms: &Terms, term: Term) {
        terms.arguments(term).iter().for_each(|&part| self.add(terms, part));
    }

    /// Undoes [`add`](Self::add).
    pub(super) fn remove(&mut self, terms: &Terms, term: Term) {
        if terms.weight(term) > 0 {
            self.counts[term.index()] -= 1;
            terms.arguments(term).iter().for_each(|&part| self.remove(terms, part));
        }
    }

    #[inline]
    pub(super) fn count(&self, term: Term) -> u32 {
        self.counts[term.index()]
    }
}

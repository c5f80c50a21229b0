//! Counts terms, in a table that is cheap to empty. A search does that at every step.

use super::term::Term;

#[derive(Default)]
pub(super) struct Tally {
    counts: Vec<u32>,
    counted: Vec<Term>,
}

impl Tally {
    pub(super) fn clear(&mut self) {
        self.counted.drain(..).for_each(|term| self.counts[term.index()] = 0);
    }

    #[inline]
    pub(super) fn add(&mut self, term: Term) {
        if self.counts.len() <= term.index() {
            self.counts.resize((term.index() + 1).next_power_of_two(), 0);
        }
        let count = &mut self.counts[term.index()];
        if *count == 0 {
            self.counted.push(term);
        }
        *count += 1;
    }

    #[inline]
    pub(super) fn count(&self, term: Term) -> u32 {
        self.counts.get(term.index()).copied().unwrap_or(0)
    }
}

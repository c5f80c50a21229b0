//! A bit set that stores only its non-zero words.
//!
//! Generated code has tens of thousands of facts, few of which hold at any one node, so a dense
//! row for each node would be quadratic. Ordinary code fits in the inline words.

use std::fmt;

use smallvec::SmallVec;

/// A set of facts, each a number of the caller's choosing.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct FactSet {
    /// In ascending order of `index`.
    words: SmallVec<[Word; 1]>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Word {
    index: u32,
    bits: u64,
}

impl FactSet {
    /// Whether `fact` is in the set.
    pub fn contains(&self, fact: u32) -> bool {
        let found = self.words.binary_search_by_key(&(fact / 64), |word| word.index);
        found.is_ok_and(|at| self.words[at].bits >> (fact % 64) & 1 == 1)
    }

    /// The facts, in ascending order.
    pub fn iter(&self) -> impl Iterator<Item = u32> + '_ {
        self.words.iter().flat_map(|word| {
            let without_lowest = |bits: &u64| Some(bits & (bits - 1)).filter(|&rest| rest != 0);
            std::iter::successors(Some(word.bits), without_lowest)
                .map(|bits| word.index * 64 + bits.trailing_zeros())
        })
    }

    /// How many facts there are.
    pub fn len(&self) -> usize {
        self.words.iter().map(|word| word.bits.count_ones() as usize).sum()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// The facts that are in this set but not in `other`.
    pub fn difference(&self, other: &FactSet) -> FactSet {
        let mut rest = self.clone();
        rest.combine(other, |mine, theirs| mine & !theirs);
        rest
    }

    /// Adds a fact that is no less than any in the set.
    pub(crate) fn push(&mut self, fact: u32) {
        let (index, bits) = (fact / 64, 1 << (fact % 64));
        match self.words.last_mut() {
            Some(last) if last.index == index => last.bits |= bits,
            _ => self.words.push(Word { index, bits }),
        }
    }

    /// Replaces each word by `operation` of it and the same word of `other`, and returns whether
    /// any changed. `operation` must map two zeros to zero.
    pub(crate) fn combine(&mut self, other: &FactSet, operation: impl Fn(u64, u64) -> u64) -> bool {
        let (mut mine, mut theirs) = (self.words.as_slice(), other.words.as_slice());
        let mut words = SmallVec::with_capacity(mine.len());
        let mut changed = false;
        while let Some(index) =
            mine.first().into_iter().chain(theirs.first()).map(|it| it.index).min()
        {
            let old = take_word(&mut mine, index);
            let bits = operation(old, take_word(&mut theirs, index));
            changed |= bits != old;
            if bits != 0 {
                words.push(Word { index, bits });
            }
        }
        if changed {
            self.words = words;
        }
        changed
    }
}

fn take_word(words: &mut &[Word], index: u32) -> u64 {
    match words.split_first() {
        Some((first, rest)) if first.index == index => {
            *words = rest;
            first.bits
        }
        _ => 0,
    }
}

impl FromIterator<u32> for FactSet {
    fn from_iter<I: IntoIterator<Item = u32>>(facts: I) -> Self {
        let mut facts: SmallVec<[u32; 16]> = facts.into_iter().collect();
        facts.sort_unstable();
        let mut set = FactSet::default();
        facts.into_iter().for_each(|fact| set.push(fact));
        set
    }
}

impl fmt::Debug for FactSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

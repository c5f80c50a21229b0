//! A persistent set of numbers: a big-endian Patricia tree with words of bits for leaves, after
//! Okasaki and Gill, "Fast Mergeable Integer Maps" (1998).
//!
//! The sets at neighbouring points of a function differ in a member or two. Sharing the rest keeps
//! an analysis near-linear even when 10,000 variables are live across 10,000 branches.

use std::fmt;
use std::mem::take;
use std::ops::Range;
use std::sync::Arc;

/// A set of numbers that is cloned in constant time. Combining two sets skips what they share.
///
/// Members must be below 2³⁷, as the index of every id is.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct BitSet(Node);

/// A set has only one tree, so trees can be compared.
#[derive(Clone, Default, PartialEq, Eq)]
enum Node {
    #[default]
    Empty,
    /// The members from `64 * word` on. There is at least one.
    Leaf { word: u32, bits: u64 },
    /// The words from `word` on, of which at least two have members. Sets that differ in many
    /// places combine several times faster this way than with a branch for each pair of words.
    Chunk { word: u32, words: Arc<Words> },
    /// The `1 << level` words from `word` on, more than a chunk, in two halves. Neither is empty.
    Branch { word: u32, level: u8, halves: Arc<[Node; 2]> },
}

const CHUNK_LEVEL: u8 = 4;
const CHUNK_WORDS: usize = 1 << CHUNK_LEVEL;

type Words = [u64; CHUNK_WORDS];

const EMPTY: &Node = &Node::Empty;

impl BitSet {
    /// The empty set.
    pub const fn new() -> Self {
        Self(Node::Empty)
    }

    /// Whether `member` is in the set.
    pub fn contains(&self, member: usize) -> bool {
        let mut node = &self.0;
        loop {
            match node {
                Node::Empty => return false,
                Node::Leaf { word, bits } => {
                    return *word as usize == member / 64 && bits >> (member % 64) & 1 == 1;
                }
                Node::Chunk { word, words } => {
                    let bits = words.get((member / 64).wrapping_sub(*word as usize));
                    return bits.is_some_and(|bits| bits >> (member % 64) & 1 == 1);
                }
                Node::Branch { level, halves, .. } => {
                    node = &halves[(member / 64) >> (level - 1) & 1];
                }
            }
        }
    }

    /// Whether there are no members.
    pub fn is_empty(&self) -> bool {
        matches!(self.0, Node::Empty)
    }

    /// The members, in ascending order.
    pub fn iter(&self) -> impl Iterator<Item = usize> + '_ {
        let mut pending = smallvec::SmallVec::<[&Node; 16]>::from_elem(&self.0, 1);
        let (mut first, mut rest, mut later) = (0, 0_u64, &[][..]);
        std::iter::from_fn(move || {
            while rest == 0 {
                if let Some(&bits) = later.split_off_first() {
                    (first, rest) = (first + 64, bits);
                    continue;
                }
                match pending.pop()? {
                    Node::Empty => {}
                    Node::Leaf { word, bits } => (first, rest) = (*word as usize * 64, *bits),
                    Node::Chunk { word, words } => {
                        (first, rest, later) = (*word as usize * 64, words[0], &words[1..]);
                    }
                    Node::Branch { halves, .. } => pending.extend(halves.iter().rev()),
                }
            }
            let member = first + rest.trailing_zeros() as usize;
            rest &= rest - 1;
            Some(member)
        })
    }

    /// Adds a member, and returns whether it is new.
    pub fn insert(&mut self, member: usize) -> bool {
        let is_new = !self.contains(member);
        if is_new {
            self.flip(member);
        }
        is_new
    }

    /// Takes a member out, and returns whether it was there.
    pub fn remove(&mut self, member: usize) -> bool {
        let was_there = self.contains(member);
        if was_there {
            self.flip(member);
        }
        was_there
    }

    /// Adds the members of `other`, and returns whether that changed the set.
    pub fn unite(&mut self, other: &Self) -> bool {
        self.combine(other, |mine, theirs| mine | theirs)
    }

    /// Keeps only the members of `other`, and returns whether that changed the set.
    pub fn intersect(&mut self, other: &Self) -> bool {
        self.combine(other, |mine, theirs| mine & theirs)
    }

    /// Takes out the members of `other`, and returns whether that changed the set.
    pub(crate) fn subtract(&mut self, other: &Self) -> bool {
        self.combine(other, |mine, theirs| mine & !theirs)
    }

    /// Takes out every member in `range`.
    pub(super) fn remove_range(&mut self, range: Range<usize>) {
        self.0 = self.0.clip(&range, false);
    }

    /// The members in `range`.
    pub(super) fn within(&self, range: Range<usize>) -> Self {
        Self(self.0.clip(&range, true))
    }

    /// Adds a member or takes it out.
    pub fn set(&mut self, member: usize, present: bool) {
        if present {
            self.insert(member);
        } else {
            self.remove(member);
        }
    }

    fn flip(&mut self, member: usize) {
        let word = i32::try_from(member / 64).expect("members are below 2^37");
        self.0.flip(word.cast_unsigned(), 1 << (member % 64));
    }

    fn combine(&mut self, other: &Self, operation: impl Fn(u64, u64) -> u64 + Copy) -> bool {
        let mut changed = false;
        match self.0.combine(&other.0, operation, &mut changed) {
            Combined::Both | Combined::Mine => {}
            Combined::Theirs => self.0 = other.0.clone(),
            Combined::New(node) => self.0 = node,
        }
        changed
    }
}

/// The result of an operation on two nodes. Mostly it is one of them, which then needs no copy.
enum Combined {
    Both,
    Mine,
    Theirs,
    New(Node),
}

impl Combined {
    fn into_node(self, mine: &Node, theirs: &Node) -> Node {
        match self {
            Self::Mine => mine.clone(),
            Self::Both | Self::Theirs => theirs.clone(),
            Self::New(node) => node,
        }
    }
}

impl Node {
    fn leaf(word: u32, bits: u64) -> Self {
        if bits == 0 { Self::Empty } else { Self::Leaf { word, bits } }
    }

    /// The node for the words of the chunk around `word`.
    fn chunk(word: u32, words: Words) -> Self {
        let word = word >> CHUNK_LEVEL << CHUNK_LEVEL;
        let mut filled = (word..).zip(words).filter(|it| it.1 != 0);
        match (filled.next(), filled.next()) {
            (None, _) => Self::Empty,
            (Some((word, bits)), None) => Self::Leaf { word, bits },
            _ => Self::Chunk { word, words: Arc::new(words) },
        }
    }

    /// The words of the chunk in which a node lies that is no branch.
    fn words(&self) -> Words {
        let mut all = [0; CHUNK_WORDS];
        match self {
            Self::Leaf { word, bits } => all[*word as usize % CHUNK_WORDS] = *bits,
            Self::Chunk { words, .. } => all = **words,
            Self::Empty | Self::Branch { .. } => {}
        }
        all
    }

    /// The first word and the level.
    fn extent(&self) -> Option<(u32, u8)> {
        match *self {
            Self::Empty => None,
            Self::Leaf { word, .. } => Some((word, 0)),
            Self::Chunk { word, .. } => Some((word, CHUNK_LEVEL)),
            Self::Branch { word, level, .. } => Some((word, level)),
        }
    }

    /// Equality that does not look inside.
    fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Branch { halves: a, .. }, Self::Branch { halves: b, .. }) => Arc::ptr_eq(a, b),
            (Self::Chunk { words: a, .. }, Self::Chunk { words: b, .. }) => Arc::ptr_eq(a, b),
            _ => self == other,
        }
    }

    /// What lies in each half of the enclosing extent of this level.
    fn halves(&self, enclosing: u8) -> [&Self; 2] {
        match self {
            Self::Branch { level, halves, .. } if *level == enclosing => halves.each_ref(),
            Self::Branch { word, .. } | Self::Chunk { word, .. } | Self::Leaf { word, .. }
                if word >> (enclosing - 1) & 1 == 1 =>
            {
                [EMPTY, self]
            }
            _ => [self, EMPTY],
        }
    }

    fn from_halves(halves: [Self; 2], word: u32, level: u8) -> Self {
        match halves {
            [Self::Empty, only] | [only, Self::Empty] => only,
            halves => {
                Self::Branch { word: word >> level << level, level, halves: Arc::new(halves) }
            }
        }
    }

    /// Changes one bit. Only the nodes that another set shares are copied.
    fn flip(&mut self, word: u32, bit: u64) {
        let Some((first, level)) = self.extent() else {
            return *self = Self::leaf(word, bit);
        };
        let (apart, index) = (levels_apart(first, word), word as usize % CHUNK_WORDS);
        match self {
            Self::Leaf { bits, .. } if apart == 0 => *self = Self::leaf(word, *bits ^ bit),
            Self::Chunk { words, .. } if apart <= level && words[index] != bit => {
                Arc::make_mut(words)[index] ^= bit;
            }
            Self::Leaf { .. } | Self::Chunk { .. } if apart <= CHUNK_LEVEL => {
                let mut words = self.words();
                words[index] ^= bit;
                *self = Self::chunk(word, words);
            }
            Self::Branch { halves, .. } if apart <= level => {
                let (halves, side) = (Arc::make_mut(halves), (word >> (level - 1) & 1) as usize);
                halves[side].flip(word, bit);
                if matches!(halves[side], Self::Empty) {
                    *self = take(&mut halves[1 - side]);
                }
            }
            _ => {
                let (old, new) = (take(self), Self::leaf(word, bit));
                let halves = if first < word { [old, new] } else { [new, old] };
                *self = Self::from_halves(halves, word, apart);
            }
        }
    }

    /// The recursion is no deeper than a word's number has bits.
    #[inline]
    fn combine(
        &self,
        other: &Self,
        operation: impl Fn(u64, u64) -> u64 + Copy,
        changed: &mut bool,
    ) -> Combined {
        let keeps = |mine, theirs| operation(mine, theirs) != 0;
        let result = match (self, other) {
            (Self::Empty, Self::Empty) => Combined::Both,
            (Self::Empty, _) if keeps(0, 1) => Combined::Theirs,
            (Self::Empty, _) => Combined::Mine,
            (_, Self::Empty) if keeps(1, 0) => Combined::Mine,
            (_, Self::Empty) => Combined::Theirs,
            _ if self.is(other) && keeps(1, 1) => Combined::Both,
            _ if self.is(other) => Combined::New(Self::Empty),
            (&Self::Leaf { word, bits: mine }, &Self::Leaf { word: same, bits: theirs })
                if word == same =>
            {
                match operation(mine, theirs) {
                    bits if bits == mine => Combined::Mine,
                    bits if bits == theirs => Combined::Theirs,
                    bits => Combined::New(Self::leaf(word, bits)),
                }
            }
            _ => return self.combine_halves(other, operation, changed),
        };
        *changed |= matches!(result, Combined::Theirs | Combined::New(_));
        result
    }

    #[inline(never)]
    fn combine_halves(
        &self,
        other: &Self,
        operation: impl Fn(u64, u64) -> u64 + Copy,
        changed: &mut bool,
    ) -> Combined {
        use Combined::{Both, Mine, New, Theirs};
        let ((word, level), (other_word, other_level)) =
            self.extent().zip(other.extent()).expect("neither is empty");
        let level = level.max(other_level).max(levels_apart(word, other_word));
        if level <= CHUNK_LEVEL {
            let (mine, theirs) = (self.words(), other.words());
            let words = std::array::from_fn(|index| operation(mine[index], theirs[index]));
            // `==` would call `memcmp`.
            let is =
                |other: Words| words.iter().zip(other).fold(0, |all, (a, b)| all | (a ^ b)) == 0;
            *changed |= !is(mine);
            return match (is(mine), is(theirs)) {
                (true, true) => Both,
                (true, false) => Mine,
                (false, true) => Theirs,
                (false, false) => New(Self::chunk(word, words)),
            };
        }
        let (mine, theirs) = (self.halves(level), other.halves(level));
        let low = mine[0].combine(theirs[0], operation, changed);
        match (low, mine[1].combine(theirs[1], operation, changed)) {
            // `other` is the newer set. Preferring its nodes spreads them along the flow.
            (Both | Theirs, Both | Theirs) => Theirs,
            (Both | Mine, Both | Mine) => Mine,
            (low, high) => {
                let halves =
                    [low.into_node(mine[0], theirs[0]), high.into_node(mine[1], theirs[1])];
                New(Self::from_halves(halves, word, level))
            }
        }
    }

    /// Keeps what is inside `range`, or else what is outside.
    fn clip(&self, range: &Range<usize>, inside: bool) -> Self {
        let Some((word, level)) = self.extent() else { return Self::Empty };
        let (first, size) = (u64::from(word) * 64, 64_u64 << level);
        let offset = |bound: usize| (bound as u64).saturating_sub(first).min(size);
        let (start, end) = (offset(range.start), offset(range.end));
        let covered = end.saturating_sub(start);
        let kept = |index: u64| {
            let from = |bound: u64| u64::MAX.unbounded_shl(bound.saturating_sub(64 * index) as u32);
            let mask = from(start) & !from(end);
            if inside { mask } else { !mask }
        };
        match self {
            _ if covered == if inside { size } else { 0 } => self.clone(),
            Self::Leaf { bits, .. } if 0 < covered && covered < size => {
                Self::leaf(word, bits & kept(0))
            }
            Self::Chunk { words, .. } if 0 < covered && covered < size => {
                let clipped = std::array::from_fn(|index| words[index] & kept(index as u64));
                if clipped == **words { self.clone() } else { Self::chunk(word, clipped) }
            }
            Self::Branch { halves, .. } if 0 < covered && covered < size => {
                let halves = halves.each_ref().map(|half| half.clip(range, inside));
                let is_same = halves.iter().zip(self.halves(level)).all(|(new, old)| new.is(old));
                if is_same { self.clone() } else { Self::from_halves(halves, word, level) }
            }
            _ => Self::Empty,
        }
    }
}

/// The level of the smallest branch that holds two words.
fn levels_apart(a: u32, b: u32) -> u8 {
    (u32::BITS - (a ^ b).leading_zeros()) as u8
}

impl Extend<usize> for BitSet {
    fn extend<I: IntoIterator<Item = usize>>(&mut self, members: I) {
        for member in members {
            self.insert(member);
        }
    }
}

impl FromIterator<usize> for BitSet {
    fn from_iter<I: IntoIterator<Item = usize>>(members: I) -> Self {
        let mut set = Self::new();
        set.extend(members);
        set
    }
}

impl fmt::Debug for BitSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::BitSet;

    fn member() -> impl Strategy<Value = usize> {
        prop_oneof![0..70_usize, 0..700_usize, 0..5000_usize, 0..u32::MAX as usize]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn agrees_with_an_ordered_set(
            [common, only_a, only_b] in prop::array::uniform3(prop::collection::vec(member(), 0..30)),
            start in member(),
            end in member(),
        ) {
            let mut a: BitSet = common.iter().copied().collect();
            let mut b = a.clone();
            a.extend(only_a.iter().copied());
            b.extend(only_b.iter().copied());
            let model_a: BTreeSet<_> = common.iter().chain(&only_a).copied().collect();
            let model_b: BTreeSet<_> = common.iter().chain(&only_b).copied().collect();
            let check = |edit: &dyn Fn(&mut BitSet) -> bool, expected: BTreeSet<usize>| {
                let mut set = a.clone();
                assert_eq!(edit(&mut set), expected != model_a);
                assert!(set.iter().eq(expected.iter().copied()));
                assert!(a.iter().eq(model_a.iter().copied()));
                assert!(model_b.iter().all(|m| set.contains(*m) == expected.contains(m)));
                assert_eq!(set, expected.into_iter().rev().collect());
            };
            check(&|set| set.unite(&b), &model_a | &model_b);
            check(&|set| set.intersect(&b), &model_a & &model_b);
            check(&|set| set.subtract(&b), &model_a - &model_b);
            check(&|set| set.remove(start), &model_a - &BTreeSet::from([start]));
            for &member in model_a.iter().take(8) {
                check(&|set| set.remove(member), &model_a - &BTreeSet::from([member]));
            }
            let (inside, outside) = model_a.iter().partition(|m| (start..end).contains(m));
            check(&|set| { *set = set.within(start..end); *set != a }, inside);
            check(&|set| { set.remove_range(start..end); *set != a }, outside);
        }
    }
}

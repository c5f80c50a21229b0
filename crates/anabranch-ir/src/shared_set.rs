//! Immutable sets of numbers that share their structure: Patricia trees with a word of bits in
//! each leaf, after Okasaki and Gill, "Fast Mergeable Integer Maps" (1998).
//!
//! Neighbouring blocks have nearly the same facts. With these sets a block's state costs only what
//! differs, so ten thousand variables that are live through ten thousand blocks stay linear.

/// A set in one [`SetPool`]. `==` compares identity; [`SetPool::same`] compares content.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Set(u32);

impl Set {
    pub(crate) const EMPTY: Self = Self(0);

    pub(crate) fn is_empty(self) -> bool {
        self == Self::EMPTY
    }
}

/// The nodes of any number of sets. None is freed before the pool.
#[derive(Clone, Debug, Default)]
pub(crate) struct SetPool {
    nodes: Vec<Node>,
}

/// Covers the `1 << level` words from `start`.
#[derive(Clone, Copy, Debug)]
struct Node {
    start: u32,
    level: u32,
    /// At level 0 the bits; above it the two halves, neither of them empty.
    content: u64,
}

impl Node {
    fn halves(self) -> (Set, Set) {
        (Set(self.content as u32), Set((self.content >> 32) as u32))
    }
}

impl SetPool {
    #[inline]
    pub(crate) fn contains(&self, mut set: Set, item: usize) -> bool {
        let word = (item / 64) as u32;
        while !set.is_empty() {
            let node = self.node(set);
            if node.level == 0 {
                return node.start == word && node.content >> (item % 64) & 1 == 1;
            }
            let (low, high) = node.halves();
            set = if word >> (node.level - 1) & 1 == 0 { low } else { high };
        }
        false
    }

    /// The set of these items, which is cheapest if they ascend.
    pub(crate) fn collect(&mut self, items: impl IntoIterator<Item = usize>) -> Set {
        let (mut set, mut word, mut bits) = (Set::EMPTY, 0, 0);
        for item in items {
            if item / 64 != word {
                let leaf = self.leaf(word as u32, std::mem::take(&mut bits));
                (set, word) = (self.union(set, leaf), item / 64);
            }
            bits |= 1 << (item % 64);
        }
        let leaf = self.leaf(word as u32, bits);
        self.union(set, leaf)
    }

    /// The set with or without one item.
    #[inline]
    pub(crate) fn with(&mut self, set: Set, item: usize, is_in: bool) -> Set {
        if self.contains(set, item) == is_in {
            return set;
        }
        let single = self.leaf((item / 64) as u32, 1 << (item % 64));
        self.combine(set, single, &|a, b| a ^ b)
    }

    /// It is `a` itself if `b` adds nothing.
    pub(crate) fn union(&mut self, a: Set, b: Set) -> Set {
        self.combine(a, b, &|a, b| a | b)
    }

    pub(crate) fn intersection(&mut self, a: Set, b: Set) -> Set {
        self.combine(a, b, &|a, b| a & b)
    }

    pub(crate) fn difference(&mut self, a: Set, b: Set) -> Set {
        self.combine(a, b, &|a, b| a & !b)
    }

    /// Adds `more` to a state that may not have been reached yet, and tells whether that changed it.
    pub(crate) fn join(&mut self, state: &mut Option<Set>, more: Set) -> bool {
        // With `more` first, a state that it covers becomes `more` itself, and goes on sharing.
        let joined = self.union(more, state.unwrap_or_default());
        let changed = state.is_none_or(|old| !self.same(old, joined));
        *state = Some(joined);
        changed
    }

    pub(crate) fn same(&self, a: Set, b: Set) -> bool {
        if a == b || a.is_empty() || b.is_empty() {
            return a == b;
        }
        let (a, b) = (self.node(a), self.node(b));
        (a.start, a.level) == (b.start, b.level)
            && match a.level {
                0 => a.content == b.content,
                _ => self.same(a.halves().0, b.halves().0) && self.same(a.halves().1, b.halves().1),
            }
    }

    /// The items, in ascending order.
    pub(crate) fn iter(&self, set: Set) -> impl Iterator<Item = usize> + '_ {
        let mut pending = smallvec::SmallVec::<[Set; 8]>::new();
        pending.extend((!set.is_empty()).then_some(set));
        let (mut first, mut bits) = (0, 0_u64);
        std::iter::from_fn(move || {
            while bits == 0 {
                let node = self.node(pending.pop()?);
                match node.level {
                    0 => (first, bits) = (node.start as usize * 64, node.content),
                    _ => pending.extend([node.halves().1, node.halves().0]),
                }
            }
            let item = first + bits.trailing_zeros() as usize;
            bits &= bits - 1;
            Some(item)
        })
    }

    /// Applies a bitwise operation that maps two zeros to zero. The depth is that of the tree.
    fn combine(&mut self, a: Set, b: Set, operation: &impl Fn(u64, u64) -> u64) -> Set {
        if a == b || a.is_empty() || b.is_empty() {
            let stays = operation(u64::from(!a.is_empty()), u64::from(!b.is_empty())) & 1 == 1;
            return if stays { Set(a.0.max(b.0)) } else { Set::EMPTY };
        }
        let (x, y) = (self.node(a), self.node(b));
        let level = x.level.max(y.level).max(u32::BITS - (x.start ^ y.start).leading_zeros());
        if level == 0 {
            return match operation(x.content, y.content) {
                bits if bits == x.content => a,
                bits if bits == y.content => b,
                bits => self.leaf(x.start, bits),
            };
        }
        let halves = |set: Set, node: Node| match node.level == level {
            true => node.halves(),
            false if node.start >> (level - 1) & 1 == 0 => (set, Set::EMPTY),
            false => (Set::EMPTY, set),
        };
        let (of_a, of_b) = (halves(a, x), halves(b, y));
        match (self.combine(of_a.0, of_b.0, operation), self.combine(of_a.1, of_b.1, operation)) {
            both if both == of_a => a,
            both if both == of_b => b,
            (only, Set::EMPTY) | (Set::EMPTY, only) => only,
            (low, high) => self.add(Node {
                start: x.start >> level << level,
                level,
                content: u64::from(low.0) | u64::from(high.0) << 32,
            }),
        }
    }

    fn leaf(&mut self, word: u32, bits: u64) -> Set {
        if bits == 0 { Set::EMPTY } else { self.add(Node { start: word, level: 0, content: bits }) }
    }

    fn add(&mut self, node: Node) -> Set {
        self.nodes.push(node);
        Set(self.nodes.len() as u32)
    }

    #[inline]
    fn node(&self, set: Set) -> Node {
        self.nodes[set.0 as usize - 1]
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::SetPool;

    fn items() -> impl Strategy<Value = Vec<usize>> {
        vec(prop_oneof![0..8_usize, 0..300_usize, 0..100_000_usize], 0..20)
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn agrees_with_an_ordered_set(left in items(), right in items()) {
            let mut pool = SetPool::default();
            let (a, b) = (pool.collect(left.iter().copied()), pool.collect(right.iter().copied()));
            let (left, right) = (BTreeSet::from_iter(left), BTreeSet::from_iter(right));
            let removed_singly = right.iter().fold(a, |set, &item| pool.with(set, item, false));
            for (set, expected) in [
                (pool.union(a, b), &left | &right),
                (pool.intersection(a, b), &left & &right),
                (pool.difference(a, b), &left - &right),
                (removed_singly, &left - &right),
            ] {
                prop_assert!(pool.iter(set).eq(expected.iter().copied()));
                prop_assert_eq!(pool.same(set, a), expected == left);
                for item in &left | &right {
                    prop_assert_eq!(pool.contains(set, item), expected.contains(&item));
                }
            }
        }
    }
}

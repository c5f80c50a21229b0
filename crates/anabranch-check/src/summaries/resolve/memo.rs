//! Keeps the answers to the parts that many questions have in common.
//!
//! An answer is kept only if nothing cut it short, and whoever takes it pays the fuel that it cost.
//! So a question gets the same answer as it would have got alone.

use std::cell::RefCell;
use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::{MAX_DEPTH, Query};

struct Entry<V> {
    answer: V,
    fuel: u32,
    depth: u32,
}

pub(super) struct Memo<K, V>(RefCell<FxHashMap<K, Entry<V>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl Query<'_, '_> {
    pub(super) fn remember<K: Hash + Eq, V: Clone>(
        &mut self,
        memo: &Memo<K, V>,
        key: K,
        work: impl FnOnce(&mut Self) -> V,
    ) -> V {
        if let Some(known) = memo.0.borrow().get(&key)
            && known.fuel <= self.fuel
            && self.depth + known.depth <= MAX_DEPTH
        {
            self.fuel -= known.fuel;
            self.deepest = self.deepest.max(self.depth + known.depth);
            return known.answer.clone();
        }
        let (fuel, cuts) = (self.fuel, self.cuts);
        let deepest = std::mem::replace(&mut self.deepest, self.depth);
        self.nesting += 1;
        // What is kept has to hold at any time.
        let moment = self.moment.take();
        let answer = work(self);
        self.moment = moment;
        self.nesting -= 1;
        if self.cuts == cuts {
            let (fuel, depth) = (fuel - self.fuel, self.deepest - self.depth);
            memo.0.borrow_mut().insert(key, Entry { answer: answer.clone(), fuel, depth });
        }
        self.deepest = self.deepest.max(deepest);
        answer
    }
}

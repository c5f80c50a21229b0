//! The many short lists of a function, in one vector.
//!
//! Code is built from start to end, so the list that grows is nearly always the last one, and
//! growing it is one push. `cranelift_entity`'s pool would move it at each power of two.

use std::ops::Range;

use cranelift_entity::packed_option::ReservedValue;

/// A list in a [`Pool`]. The default is empty. After a change, copies of it are invalid.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct List {
    start: u32,
    len: u32,
}

impl List {
    pub(crate) const EMPTY: Self = Self { start: 0, len: 0 };

    #[inline]
    pub(crate) fn len(self) -> usize {
        self.len as usize
    }

    #[inline]
    fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len()
    }
}

/// The reserved value marks a vacant place, into which the list before it can grow.
#[derive(Clone)]
pub(crate) struct Pool<T>(Vec<T>);

impl<T: Copy + ReservedValue> Pool<T> {
    pub(crate) fn with_capacity(items: usize) -> Self {
        Self(Vec::with_capacity(items))
    }

    /// How many places there are, vacant ones included.
    pub(crate) fn size(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub(crate) fn get(&self, list: List) -> &[T] {
        &self.0[list.range()]
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, list: List) -> &mut [T] {
        &mut self.0[list.range()]
    }

    /// The items of every list, and the vacant places.
    pub(crate) fn places_mut(&mut self) -> &mut [T] {
        &mut self.0
    }

    #[inline]
    pub(crate) fn add(&mut self, items: impl IntoIterator<Item = T>) -> List {
        let start = self.0.len();
        // `extend` would call `memcpy`, for one or two items.
        for item in items {
            self.0.push(item);
        }
        List { start: start as u32, len: (self.0.len() - start) as u32 }
    }

    #[inline]
    pub(crate) fn push(&mut self, list: &mut List, item: T) {
        if list.len == 0 {
            list.start = self.0.len() as u32;
        }
        if list.range().end == self.0.len() {
            self.0.push(item);
        } else {
            self.make_room(list, 1);
            self.0[list.range().end] = item;
        }
        list.len += 1;
    }

    #[inline]
    pub(crate) fn replace(&mut self, list: &mut List, items: &[T]) {
        if list.len == 0 {
            *list = self.add(items.iter().copied());
            return;
        }
        match items.len().checked_sub(list.len()) {
            Some(0) => {}
            Some(more) => self.make_room(list, more),
            None => self.truncate(list, items.len()),
        }
        list.len = items.len() as u32;
        self.get_mut(*list).copy_from_slice(items);
    }

    pub(crate) fn truncate(&mut self, list: &mut List, len: usize) {
        self.get_mut(*list)[len..].fill(T::reserved_value());
        list.len = len as u32;
    }

    /// Leaves `more` vacant places after a list that is not empty.
    fn make_room(&mut self, list: &mut List, more: usize) {
        let Range { start, end } = list.range();
        let mut size = end + more;
        if !self.0[end..].iter().take(more).all(T::is_reserved_value) {
            list.start = self.0.len() as u32;
            self.0.extend_from_within(start..end);
            // With room to double, growing stays linear in time and memory.
            size = self.0.len() + more.max(list.len());
        }
        if size > self.0.len() {
            self.0.resize(size, T::reserved_value());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{List, Pool};
    use crate::ids::Value;

    #[test]
    fn lists_that_change_in_turn_keep_their_own_items() {
        let mut pool = Pool::with_capacity(0);
        let mut lists = [List::default(); 4];
        let mut expected: [Vec<Value>; 4] = Default::default();
        let mut seed = 1_u32;
        let mut below = |bound: usize| {
            seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            (seed >> 16) as usize % bound
        };
        for step in 0..20_000 {
            let which = below(lists.len());
            let (list, items) = (&mut lists[which], &mut expected[which]);
            match below(5) {
                0 => {
                    items.truncate(below(items.len() + 1));
                    pool.truncate(list, items.len());
                }
                1 => {
                    *items = (step..step + below(9)).map(Value::from_index).collect();
                    pool.replace(list, items);
                }
                _ => {
                    items.push(Value::from_index(step));
                    pool.push(list, Value::from_index(step));
                }
            }
            assert_eq!(lists.map(|list| pool.get(list).to_vec()), expected, "step {step}");
        }
    }

    #[test]
    fn lists_that_grow_in_turn_take_linear_memory() {
        let mut pool = Pool::with_capacity(0);
        let (mut pushed, mut replaced) = (List::default(), List::default());
        let items: Vec<_> = (0..2000).map(Value::from_index).collect();
        for (index, &item) in items.iter().enumerate() {
            pool.push(&mut pushed, item);
            pool.replace(&mut replaced, &items[..=index]);
        }
        assert_eq!((pool.get(pushed), pool.get(replaced)), (&items[..], &items[..]));
        assert!(pool.size() <= 8 * items.len(), "{} places", pool.size());
    }
}

//! A map in a sorted vector. States are small, and are copied at every fork.

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct SortedMap<K, V>(Vec<(K, V)>);

impl<K, V> Default for SortedMap<K, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<K: Ord + Copy, V: Copy> SortedMap<K, V> {
    #[inline]
    fn find(&self, key: K) -> Result<usize, usize> {
        self.0.binary_search_by_key(&key, |entry| entry.0)
    }

    #[inline]
    pub(super) fn get(&self, key: K) -> Option<V> {
        self.find(key).ok().map(|index| self.0[index].1)
    }

    #[inline]
    pub(super) fn insert(&mut self, key: K, value: V) {
        match self.find(key) {
            Ok(index) => self.0[index].1 = value,
            Err(index) => self.0.insert(index, (key, value)),
        }
    }

    #[inline]
    pub(super) fn remove(&mut self, key: K) -> Option<V> {
        self.find(key).ok().map(|index| self.0.remove(index).1)
    }

    pub(super) fn retain(&mut self, mut keep: impl FnMut(K, &mut V) -> bool) {
        self.0.retain_mut(|(key, value)| keep(*key, value));
    }

    pub(super) fn entries(&self) -> &[(K, V)] {
        &self.0
    }

    /// The entries from a key on.
    pub(super) fn from(&self, key: K) -> &[(K, V)] {
        &self.0[self.0.partition_point(|entry| entry.0 < key)..]
    }
}

//! The interner behind [`Name`].

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::ids::Name;

/// All of a function's names in one string.
#[derive(Clone, Default)]
pub(crate) struct Names {
    text: String,
    ranges: Vec<(u32, u32)>,
    index: HashTable<Name>,
}

impl Names {
    pub(crate) fn with_capacity(count: usize) -> Self {
        Self {
            text: String::with_capacity(count * 8),
            ranges: Vec::with_capacity(count),
            index: HashTable::with_capacity(count),
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.ranges.len()
    }

    #[inline]
    pub(crate) fn get(&self, name: Name) -> &str {
        let (start, end) = self.ranges[name.index()];
        &self.text[start as usize..end as usize]
    }

    pub(crate) fn find(&self, text: &str) -> Option<Name> {
        self.index.find(FxBuildHasher.hash_one(text), |&name| self.get(name) == text).copied()
    }

    pub(crate) fn intern(&mut self, text: &str) -> Name {
        let hash = FxBuildHasher.hash_one(text);
        if let Some(&name) = self.index.find(hash, |&name| self.get(name) == text) {
            return name;
        }
        let name = Name::from_index(self.ranges.len());
        let start = self.text.len() as u32;
        self.text.push_str(text);
        self.ranges.push((start, self.text.len() as u32));
        self.index.insert_unique(hash, name, |name| {
            let (start, end) = self.ranges[name.index()];
            FxBuildHasher.hash_one(&self.text[start as usize..end as usize])
        });
        name
    }
}

//! A segment tree that lists the keys of a range that are at most a bound.

use std::ops::Range;

use smallvec::SmallVec;

use crate::NONE;

/// A complete binary tree in an array: the keys are its leaves, and each other cell is the least
/// of its two children.
#[derive(Clone, Debug)]
pub(crate) struct MinTree {
    cells: Vec<u32>,
}

impl MinTree {
    pub(crate) fn new(keys: impl ExactSizeIterator<Item = u32>) -> Self {
        let leaves = if keys.len() == 0 { 0 } else { keys.len().next_power_of_two() };
        let mut cells = vec![NONE; 2 * leaves];
        for (cell, key) in cells[leaves..].iter_mut().zip(keys) {
            *cell = key;
        }
        for cell in (1..leaves).rev() {
            cells[cell] = cells[2 * cell].min(cells[2 * cell + 1]);
        }
        Self { cells }
    }

    pub(crate) fn set(&mut self, index: usize, key: u32) {
        let mut cell = self.cells.len() / 2 + index;
        let mut least = key;
        while cell > 0 && self.cells[cell] != least {
            self.cells[cell] = least;
            least = least.min(self.cells[cell ^ 1]);
            cell /= 2;
        }
    }

    /// Calls `found` with each index in `range` whose key is at most `bound`, in logarithmic time
    /// for each.
    pub(crate) fn search(&self, range: Range<usize>, bound: u32, mut found: impl FnMut(usize)) {
        let leaves = self.cells.len() / 2;
        let mut pending = SmallVec::<[usize; 32]>::new();
        let (mut left, mut right) = (leaves + range.start, leaves + range.end);
        while left < right {
            if left % 2 == 1 {
                pending.push(left);
            }
            if right % 2 == 1 {
                pending.push(right - 1);
            }
            (left, right) = (left.div_ceil(2), right / 2);
        }
        while let Some(cell) = pending.pop() {
            match cell.checked_sub(leaves) {
                _ if self.cells[cell] > bound => {}
                Some(index) => found(index),
                None => pending.extend([2 * cell, 2 * cell + 1]),
            }
        }
    }
}

//! Several tables in one allocation: most graphs are so small that allocating is the main cost.

/// `N` tables of the same length.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Columns<const N: usize> {
    cells: Vec<u32>,
    rows: usize,
}

impl<const N: usize> Columns<N> {
    pub(crate) fn new(rows: usize, fill: u32) -> Self {
        Self { cells: vec![fill; rows * N], rows }
    }

    #[inline]
    pub(crate) fn column(&self, index: usize) -> &[u32] {
        &self.cells[index * self.rows..][..self.rows]
    }

    /// The cell at `row`, or `None` past the last row.
    #[inline]
    pub(crate) fn get(&self, index: usize, row: u32) -> Option<u32> {
        self.column(index).get(row as usize).copied()
    }

    #[inline]
    pub(crate) fn split(&mut self) -> [&mut [u32]; N] {
        let mut rest = self.cells.as_mut_slice();
        std::array::from_fn(|_| {
            let (column, tail) = std::mem::take(&mut rest).split_at_mut(self.rows);
            rest = tail;
            column
        })
    }
}

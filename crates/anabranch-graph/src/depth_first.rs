//! The one depth-first search from the entry, on which orders, dominators and loops all agree.

use crate::columns::Columns;
use crate::{Graph, NONE};

/// A depth-first spanning tree. A live node's *number* is its place in preorder.
pub(crate) struct DepthFirst {
    table: Columns<5>,
    live: usize,
}

impl DepthFirst {
    pub(crate) fn new(graph: &Graph) -> Self {
        let mut table = Columns::new(graph.node_count(), NONE);
        // While a node is open, its cell of `ends` counts the edges it has tried. With `parents`,
        // that takes the place of a stack.
        let [numbers, preorder, parents, ends, postorder] = table.split();
        numbers[graph.entry() as usize] = 0;
        preorder[0] = graph.entry();
        ends[0] = 0;
        let (mut current, mut live, mut finished) = (0, 1, 0);
        while current != NONE {
            let at = current as usize;
            let untried = &graph.successors(preorder[at])[ends[at] as usize..];
            if let Some(skipped) = untried.iter().position(|&next| numbers[next as usize] == NONE) {
                ends[at] += skipped as u32 + 1;
                numbers[untried[skipped] as usize] = live as u32;
                preorder[live] = untried[skipped];
                parents[live] = current;
                ends[live] = 0;
                current = live as u32;
                live += 1;
            } else {
                ends[at] = live as u32;
                postorder[finished] = preorder[at];
                finished += 1;
                current = parents[at];
            }
        }
        Self { table, live }
    }

    /// The number of each node, or `NONE` for a dead one.
    pub(crate) fn numbers(&self) -> &[u32] {
        self.table.column(0)
    }

    /// The node that has each number.
    pub(crate) fn preorder(&self) -> &[u32] {
        &self.table.column(1)[..self.live]
    }

    /// By number, the number of the parent; `NONE` for the entry.
    pub(crate) fn parents(&self) -> &[u32] {
        &self.table.column(2)[..self.live]
    }

    /// Whether the node numbered `above` is the one numbered `below`, or an ancestor of it.
    pub(crate) fn is_ancestor(&self, above: u32, below: u32) -> bool {
        above <= below && below < self.table.column(3)[above as usize]
    }

    pub(crate) fn postorder(&self) -> &[u32] {
        &self.table.column(4)[..self.live]
    }
}

//! The regions of a bare [`Graph`].

use std::convert::Infallible;

use super::flow::{Exit, Flow, Piece};
use super::tree::{Exits, Language, Region, Test, Tree};
use crate::{DominatorTree, Graph};

/// The language whose leaves are the nodes of a graph.
#[derive(Clone, Copy, Debug)]
pub struct Nodes;

/// Whether control left a node by this edge, the last time that the node ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Took {
    /// The node.
    pub node: u32,
    /// The edge's id.
    pub edge: u32,
}

impl Language for Nodes {
    type Leaf = u32;
    type Condition = Took;
    type Iteration = Infallible;
    type Catch = Infallible;
    type Manager = Infallible;
}

impl Graph {
    /// The live nodes as nested `If`s and `While`s, each node once.
    ///
    /// A node with several edges is followed by tests of which one it took. With [`Exits::Keep`], a
    /// node without edges is a [`Region::Stop`]. Any graph has a structure, in linear size.
    ///
    /// ```
    /// use anabranch_graph::Graph;
    /// use anabranch_graph::regions::{Exits, Region};
    ///
    /// let graph = Graph::new(3, 0, [(0, 1), (1, 1), (1, 2)])?;
    /// let tree = graph.structure(Exits::Keep);
    /// assert!(matches!(tree.body[..], [Region::Leaf(0), Region::While(_), Region::Stop(2)]));
    /// # Ok::<(), anabranch_graph::GraphError>(())
    /// ```
    pub fn structure(&self, exits: Exits) -> Tree<Nodes> {
        // Piece 0 leads to the entry, piece `n + 1` is node `n`, and the next one is the end.
        let end = self.node_count() as u32 + 1;
        let positions = self.positions();
        let mut pieces = vec![Piece { exit: Exit::jump(self.entry() + 1), ..Piece::at(0) }];
        pieces.extend(positions.iter().map(|&position| Piece::at(position)));
        pieces.push(Piece::at(u64::MAX));
        for node in self.nodes() {
            let (edges, targets) = (self.outgoing_edges(node), self.successors(node));
            let mut last = node as usize + 1;
            let stops = targets.is_empty() && exits == Exits::Keep;
            pieces[last].code.push(if stops { Region::Stop(node) } else { Region::Leaf(node) });
            pieces[last].starts_statement = true;
            for (index, (&edge, &target)) in
                edges.iter().zip(targets).enumerate().take(edges.len().saturating_sub(1))
            {
                let is_last = index + 2 == edges.len();
                let other = if is_last { targets[index + 1] + 1 } else { pieces.len() as u32 };
                let test = Test::Condition(Took { node, edge });
                pieces[last].exit =
                    Exit::Branch { test, targets: [target + 1, other], is_loop_test: false };
                if !is_last {
                    last = pieces.len();
                    let position = positions[targets[index + 1] as usize];
                    pieces.push(Piece { starts_statement: true, ..Piece::at(position) });
                }
            }
            match targets {
                [] if !stops => pieces[last].exit = Exit::jump(end),
                [only] => pieces[last].exit = Exit::jump(only + 1),
                _ => {}
            }
        }
        let mut tree = Flow::new(pieces).into_tree().expect("there are no guards");
        tree.remove_jumps(exits, None);
        tree.spell_out_tests(&|_| true);
        tree
    }

    /// A number for each node that keeps what a node dominates together, so that arms are unbroken.
    pub fn positions(&self) -> Vec<u64> {
        let mut ranks = vec![0; self.node_count()];
        // With the edges reversed, the first successor comes first.
        let flipped =
            Self::new(self.node_count(), self.entry(), self.edges().iter().rev().copied());
        let order = flipped.expect("it has the same edges").reverse_postorder();
        order.iter().zip(0u32..).for_each(|(&node, rank)| ranks[node as usize] = rank);
        let (tree, mut positions) = (DominatorTree::new(self), vec![0; self.node_count()]);
        let (mut pending, mut count) = (vec![self.entry()], 0);
        while let Some(node) = pending.pop() {
            count += 1;
            positions[node as usize] = count;
            let start = pending.len();
            pending.extend(tree.children(node));
            pending[start..]
                .sort_unstable_by_key(|&child| std::cmp::Reverse(ranks[child as usize]));
        }
        positions
    }
}

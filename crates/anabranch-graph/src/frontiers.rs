//! Dominance frontiers as range queries, in linear space.
//!
//! Sreedhar and Gao ("A Linear Time Algorithm for Placing φ-Nodes", 1995) show that the frontier
//! of `x` is made of the targets, no deeper than `x`, of the edges that leave its subtree. They
//! walk the subtree, which costs the whole graph for each variable; stored frontiers can take
//! quadratic space. Here the edges are sorted by their source's place in the tree, so a subtree
//! is a range, and a segment tree lists only the edges that qualify.

use std::ops::Range;

use crate::columns::Columns;
use crate::min_tree::MinTree;
use crate::{DominatorTree, Graph, NONE};

/// Answers questions about dominance frontiers in time that grows with the answer, not the graph.
///
/// The frontier of `x` holds each node `y` such that `x` dominates a predecessor of `y` but does
/// not strictly dominate `y`. Build this once and ask it about every variable.
///
/// ```
/// use anabranch_graph::{DominanceFrontiers, DominatorTree, Graph};
///
/// // A loop around a diamond.
/// let graph = Graph::new(6, 0, [(0, 1), (1, 2), (1, 3), (2, 4), (3, 4), (4, 1), (4, 5)])?;
/// let mut frontiers = DominanceFrontiers::new(&graph, &DominatorTree::new(&graph));
/// assert_eq!(frontiers.frontier(2), [4]);
/// assert_eq!(frontiers.iterated([2]), [1, 4]);
/// # Ok::<(), anabranch_graph::GraphError>(())
/// ```
#[derive(Clone, Debug)]
pub struct DominanceFrontiers {
    nodes: Columns<3>,
    joins: Vec<Join>,
    depths: MinTree,
    // Scratch for `iterated_where`.
    seen: Vec<bool>,
    pending: Vec<u32>,
    taken: Vec<usize>,
    result: Vec<u32>,
}

const FIRST_JOIN: usize = 0;
const JOINS_END: usize = 1;
const DEPTH: usize = 2;

/// An edge whose source is not the immediate dominator of its target.
#[derive(Clone, Copy, Debug)]
struct Join {
    target: u32,
    /// The edge puts its target in the frontier of the source's dominators from this depth down.
    /// Those above either dominate the target or learn of it from an earlier edge.
    depth: u32,
}

impl DominanceFrontiers {
    /// Prepares the queries. `tree` must be the dominator tree of `graph`.
    pub fn new(graph: &Graph, tree: &DominatorTree) -> Self {
        let mut nodes = Columns::new(graph.node_count(), 0);
        let [first_join, joins_end, node_depths] = nodes.split();
        let mut joins = Vec::new();
        let mut latest_source = vec![NONE; graph.node_count()];
        // The positions of the current node's dominators, the entry first.
        let mut path: Vec<u32> = Vec::new();
        for (position, &node) in (0..).zip(tree.preorder()) {
            let depth = tree.depth(node).unwrap_or(0);
            for closed in path.drain(depth as usize..) {
                joins_end[tree.preorder()[closed as usize] as usize] = joins.len() as u32;
            }
            path.push(position);
            node_depths[node as usize] = depth;
            first_join[node as usize] = joins.len() as u32;
            for &target in graph.successors(node) {
                if tree.immediate_dominator(target) != Some(node) {
                    let depth =
                        match std::mem::replace(&mut latest_source[target as usize], position) {
                            NONE => 0,
                            earlier => path.partition_point(|&above| above <= earlier) as u32,
                        };
                    joins.push(Join { target, depth: depth.max(tree.depth(target).unwrap_or(0)) });
                }
            }
        }
        for closed in path {
            joins_end[tree.preorder()[closed as usize] as usize] = joins.len() as u32;
        }
        Self {
            nodes,
            depths: MinTree::new(joins.iter().map(|join| join.depth)),
            joins,
            seen: vec![false; graph.node_count()],
            pending: Vec::new(),
            taken: Vec::new(),
            result: Vec::new(),
        }
    }

    /// The frontier of `node`, in ascending order. A dead node's is empty.
    pub fn frontier(&self, node: u32) -> Vec<u32> {
        let (range, depth) = self.query(node);
        let mut frontier = Vec::new();
        self.depths.search(range, depth, |join| frontier.push(self.joins[join].target));
        frontier.sort_unstable();
        frontier
    }

    /// The frontier of `nodes`, the frontier of that, and so on, in ascending order: where a
    /// variable that is assigned in `nodes` needs a phi.
    pub fn iterated(&mut self, nodes: impl IntoIterator<Item = u32>) -> &[u32] {
        self.iterated_where(nodes, |_| true)
    }

    /// As [`iterated`](Self::iterated), but a node that `keep` refuses is neither listed nor
    /// followed. For pruned SSA, keep the nodes at whose start the variable is live.
    pub fn iterated_where(
        &mut self,
        nodes: impl IntoIterator<Item = u32>,
        mut keep: impl FnMut(u32) -> bool,
    ) -> &[u32] {
        self.result.clear();
        self.pending.extend(nodes);
        while let Some(node) = self.pending.pop() {
            let (range, depth) = self.query(node);
            let already = self.taken.len();
            self.depths.search(range, depth, |join| self.taken.push(join));
            for &join in &self.taken[already..] {
                // Hiding the edge from later searches keeps nested loops from being quadratic.
                self.depths.set(join, NONE);
                let target = self.joins[join].target;
                if !std::mem::replace(&mut self.seen[target as usize], true) && keep(target) {
                    self.result.push(target);
                    self.pending.push(target);
                }
            }
        }
        for join in self.taken.drain(..) {
            let Join { target, depth } = self.joins[join];
            self.depths.set(join, depth);
            self.seen[target as usize] = false;
        }
        self.result.sort_unstable();
        &self.result
    }

    /// The joins that leave the subtree of `node`, and its depth.
    fn query(&self, node: u32) -> (Range<usize>, u32) {
        let cell = |column| self.nodes.get(column, node).unwrap_or(0);
        (cell(FIRST_JOIN) as usize..cell(JOINS_END) as usize, cell(DEPTH))
    }
}

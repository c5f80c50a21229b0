//! The graph itself: adjacency in compressed sparse rows, both ways.

use std::fmt;
use std::ops::Range;

use crate::columns::Columns;
use crate::depth_first::DepthFirst;

/// Why a graph could not be built.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum GraphError {
    /// The entry, an exit or an end of an edge is not below the node count.
    #[error("node {node} is not in a graph of {node_count} nodes")]
    UnknownNode {
        /// The offending node.
        node: u32,
        /// How many nodes the graph has.
        node_count: usize,
    },
    /// The nodes and edges together number more than [`Graph::MAX_SIZE`].
    #[error("a graph holds at most {} nodes and edges in all", Graph::MAX_SIZE)]
    TooLarge,
}

/// An immutable directed graph with an entry.
///
/// Nodes are `0..node_count`. Edges are numbered from 0 in the order given; they may be parallel
/// or lead from a node to itself. A node is *live* if the entry reaches it, and *dead* otherwise.
/// A number that is not a node has no neighbours.
///
/// Two graphs are equal if they have the same nodes, entry, exits and edges, in the same order.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Graph {
    entry: u32,
    edges: Vec<(u32, u32)>,
    /// The exits that have successors, in ascending order.
    side_exits: Vec<u32>,
    /// For each side, where each node's run of `adjacent` starts; one more row closes the last.
    starts: Columns<2>,
    /// For each side, the neighbours and then the ids of the edges that lead to them.
    adjacent: Columns<4>,
}

const OUT: usize = 0;
const IN: usize = 1;

impl Graph {
    /// The most nodes and edges, taken together, that a graph may have.
    pub const MAX_SIZE: usize = i32::MAX as usize;

    /// Builds a graph from its `(source, target)` edges, in linear time.
    pub fn new(
        node_count: usize,
        entry: u32,
        edges: impl IntoIterator<Item = (u32, u32)>,
    ) -> Result<Graph, GraphError> {
        let edges: Vec<(u32, u32)> = edges.into_iter().collect();
        if node_count.saturating_add(edges.len()) > Self::MAX_SIZE {
            return Err(GraphError::TooLarge);
        }
        let highest =
            edges.iter().fold(entry, |most, &(source, target)| most.max(source).max(target));
        if highest as usize >= node_count {
            return Err(GraphError::UnknownNode { node: highest, node_count });
        }
        Ok(Self::from_valid_edges(node_count, entry, edges))
    }

    /// The entry and every end of an edge must be below `node_count`.
    pub(crate) fn from_valid_edges(node_count: usize, entry: u32, edges: Vec<(u32, u32)>) -> Graph {
        let mut starts = Columns::new(node_count + 1, 0);
        let mut adjacent = Columns::new(edges.len(), 0);
        let [out_starts, in_starts] = starts.split();
        let [targets, out_edges, sources, in_edges] = adjacent.split();
        for &(source, target) in &edges {
            out_starts[source as usize] += 1;
            in_starts[target as usize] += 1;
        }
        for node in 1..=node_count {
            out_starts[node] += out_starts[node - 1];
            in_starts[node] += in_starts[node - 1];
        }
        // Each count now marks the end of its run. Filling backwards moves it to the start.
        for (edge, &(source, target)) in edges.iter().enumerate().rev() {
            let slot = &mut out_starts[source as usize];
            *slot -= 1;
            targets[*slot as usize] = target;
            out_edges[*slot as usize] = edge as u32;
            let slot = &mut in_starts[target as usize];
            *slot -= 1;
            sources[*slot as usize] = source;
            in_edges[*slot as usize] = edge as u32;
        }
        Graph { entry, edges, side_exits: Vec::new(), starts, adjacent }
    }

    /// Lets control also leave the graph after each of `exits`, whatever its successors, as it
    /// can after a block that raises.
    pub fn with_exits(mut self, exits: impl IntoIterator<Item = u32>) -> Result<Graph, GraphError> {
        for exit in exits {
            self.require(exit)?;
            if !self.successors(exit).is_empty() {
                self.side_exits.push(exit);
            }
        }
        self.side_exits.sort_unstable();
        self.side_exits.dedup();
        Ok(self)
    }

    /// Whether control can leave the graph after `node`: it has no successors, or it was given to
    /// [`with_exits`](Self::with_exits).
    #[inline]
    pub fn is_exit(&self, node: u32) -> bool {
        self.nodes().contains(&node)
            && (self.successors(node).is_empty() || self.side_exits.binary_search(&node).is_ok())
    }

    /// How many nodes there are, live or dead.
    #[inline]
    pub fn node_count(&self) -> usize {
        self.starts.column(OUT).len() - 1
    }

    /// Every node, live or dead.
    #[inline]
    pub fn nodes(&self) -> Range<u32> {
        0..self.node_count() as u32
    }

    /// The node at which every path starts. It may have predecessors.
    #[inline]
    pub fn entry(&self) -> u32 {
        self.entry
    }

    /// Every edge as `(source, target)`. An edge's id is its index here.
    #[inline]
    pub fn edges(&self) -> &[(u32, u32)] {
        &self.edges
    }

    /// The target of each edge out of `node`, in the order the edges were given.
    #[inline]
    pub fn successors(&self, node: u32) -> &[u32] {
        &self.adjacent.column(2 * OUT)[self.run(OUT, node)]
    }

    /// The source of each edge into `node`, dead ones too, in the order the edges were given.
    #[inline]
    pub fn predecessors(&self, node: u32) -> &[u32] {
        &self.adjacent.column(2 * IN)[self.run(IN, node)]
    }

    /// The ids of the edges out of `node`, in step with [`successors`](Self::successors).
    #[inline]
    pub fn outgoing_edges(&self, node: u32) -> &[u32] {
        &self.adjacent.column(2 * OUT + 1)[self.run(OUT, node)]
    }

    /// The ids of the edges into `node`, in step with [`predecessors`](Self::predecessors).
    #[inline]
    pub fn incoming_edges(&self, node: u32) -> &[u32] {
        &self.adjacent.column(2 * IN + 1)[self.run(IN, node)]
    }

    /// The live nodes in reverse postorder of a depth-first search that takes edges in order.
    ///
    /// The entry comes first, and each node comes before its successors except along a back edge.
    pub fn reverse_postorder(&self) -> Vec<u32> {
        DepthFirst::new(self).postorder().iter().rev().copied().collect()
    }

    pub(crate) fn require(&self, node: u32) -> Result<(), GraphError> {
        let node_count = self.node_count();
        if (node as usize) < node_count {
            Ok(())
        } else {
            Err(GraphError::UnknownNode { node, node_count })
        }
    }

    #[inline]
    fn run(&self, side: usize, node: u32) -> Range<usize> {
        match self.starts.column(side).get(node as usize..) {
            Some(&[start, end, ..]) => start as usize..end as usize,
            _ => 0..0,
        }
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph")
            .field("node_count", &self.node_count())
            .field("entry", &self.entry)
            .field("edges", &self.edges)
            .field("side_exits", &self.side_exits)
            .finish()
    }
}

//! Finds the loops that never end. A lifetime marker at each exit does not hold a value in them.

use anabranch_graph::Graph;

use crate::ids::Block;

/// Picks from `candidates`, in their order, until each one can reach an exit or a picked block.
pub(super) fn pick_anchors(graph: &Graph, candidates: impl Iterator<Item = Block>) -> Vec<Block> {
    let mut reaches_end = vec![false; graph.node_count()];
    let mut pending: Vec<u32> =
        graph.nodes().filter(|&node| graph.successors(node).is_empty()).collect();
    let mut anchors = Vec::new();
    for candidate in candidates {
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut reaches_end[node as usize], true) {
                pending.extend(graph.predecessors(node));
            }
        }
        if !reaches_end[candidate.index()] {
            anchors.push(candidate);
            pending.push(candidate.as_u32());
        }
    }
    anchors
}

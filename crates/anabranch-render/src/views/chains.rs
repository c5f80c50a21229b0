//! Chooses which items to draw, and folds runs of them into single nodes.

use anabranch_graph::Graph;
use rustc_hash::FxHashSet;

use crate::picture::{Edge, EdgeKind};

/// For each node, whether it is reachable, and whether to draw it if only the edges of `shown` are:
/// what those alone cut off is left out, but what was unreachable anyway stays.
pub(super) fn visibility(all: &Graph, shown: &Graph) -> (Vec<bool>, Vec<bool>) {
    let mut is_reachable = vec![false; all.node_count()];
    all.live_nodes().iter().for_each(|&node| is_reachable[node as usize] = true);
    let mut is_kept = vec![true; all.node_count()];
    for node in shown.dead_nodes() {
        is_kept[node as usize] = !is_reachable[node as usize];
    }
    (is_reachable, is_kept)
}

/// The runs that `next` makes of the items that are kept, in the order of their first items.
pub(super) fn chains(next: &[Option<usize>], is_kept: impl Fn(usize) -> bool) -> Vec<Vec<usize>> {
    let mut is_first = vec![true; next.len()];
    next.iter().flatten().for_each(|&follower| is_first[follower] = false);
    let mut is_placed = vec![false; next.len()];
    let mut chains = Vec::new();
    // What the first round leaves is an unreachable cycle, which may start anywhere.
    for first in (0..next.len()).filter(|&item| is_first[item]).chain(0..next.len()) {
        let chain: Vec<usize> = std::iter::successors(Some(first), |&item| next[item])
            .take_while(|&item| is_kept(item) && !std::mem::replace(&mut is_placed[item], true))
            .collect();
        chains.extend((!chain.is_empty()).then_some(chain));
    }
    chains
}

/// The edges between items as edges between their chains, each once.
pub(super) fn edges_between(
    chains: &[Vec<usize>],
    next: &[Option<usize>],
    edges: Vec<Edge>,
) -> Vec<Edge> {
    let mut chain_of = vec![0; next.len()];
    for (index, chain) in chains.iter().enumerate() {
        chain.iter().for_each(|&item| chain_of[item] = index);
    }
    let is_inner = |edge: &Edge| {
        edge.kind == EdgeKind::Next
            && next[edge.from] == Some(edge.to)
            && chains[chain_of[edge.to]][0] != edge.to
    };
    let mut seen = FxHashSet::default();
    (edges.into_iter())
        .filter(|edge| !is_inner(edge))
        .map(|edge| Edge { from: chain_of[edge.from], to: chain_of[edge.to], ..edge })
        .filter(|edge| seen.insert((edge.from, edge.to, edge.kind)))
        .collect()
}

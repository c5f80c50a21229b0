//! Random graphs, and definitions that need nothing but reachability.

use std::collections::BTreeSet;

use anabranch_graph::Graph;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

pub(crate) type Set = BTreeSet<u32>;

pub(crate) fn config() -> ProptestConfig {
    ProptestConfig {
        cases: 1500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Small graphs with dead nodes, parallel edges and irreducible loops. A random spine makes
/// their dominator trees deep, which uniform edges alone would not.
pub(crate) fn graphs() -> impl Strategy<Value = Graph> {
    (1..16u32).prop_flat_map(|count| {
        let edges = prop::collection::vec((0..count, 0..count), 0..2 * count as usize);
        (0..count, 0..count, edges).prop_flat_map(move |(entry, spine, mut edges)| {
            edges.extend(
                (0..spine).map(|step| ((entry + step) % count, (entry + step + 1) % count)),
            );
            Just(edges)
                .prop_shuffle()
                .prop_map(move |edges| Graph::new(count as usize, entry, edges).unwrap())
        })
    })
}

/// What `start` reaches, itself included, through nodes that are `allowed`.
pub(crate) fn reach(graph: &Graph, start: u32, allowed: impl Fn(u32) -> bool) -> Set {
    let mut found: Set = [start].into_iter().filter(|&node| allowed(node)).collect();
    loop {
        let before = found.len();
        for &(source, target) in graph.edges() {
            if found.contains(&source) && allowed(target) {
                found.insert(target);
            }
        }
        if found.len() == before {
            return found;
        }
    }
}

pub(crate) fn live(graph: &Graph) -> Set {
    reach(graph, graph.entry(), |_| true)
}

/// The live nodes that are cut off when `node` is taken away.
pub(crate) fn dominated(graph: &Graph, node: u32) -> Set {
    &live(graph) - &reach(graph, graph.entry(), |other| other != node)
}

pub(crate) fn set(nodes: &[u32]) -> Set {
    let set: Set = nodes.iter().copied().collect();
    assert_eq!(set.len(), nodes.len(), "a node is listed twice in {nodes:?}");
    set
}

/// The strongly connected component of `node` among `nodes`.
pub(crate) fn component(graph: &Graph, node: u32, nodes: &Set) -> Set {
    let reach = |start| reach(graph, start, |other| nodes.contains(&other));
    reach(node).into_iter().filter(|&other| reach(other).contains(&node)).collect()
}

/// The live nodes in depth-first preorder.
pub(crate) fn preorder(graph: &Graph) -> Vec<u32> {
    let (mut order, mut stack) = (Vec::new(), vec![graph.entry()]);
    while let Some(node) = stack.pop() {
        if !order.contains(&node) {
            order.push(node);
            stack.extend(graph.successors(node).iter().rev());
        }
    }
    order
}

/// The header and body of each outermost loop among `nodes`.
pub(crate) fn outermost_loops(graph: &Graph, nodes: &Set) -> Vec<(u32, Set)> {
    let mut loops: Vec<(u32, Set)> = Vec::new();
    for header in preorder(graph) {
        let body = component(graph, header, nodes);
        let cyclic = graph.successors(header).iter().any(|next| body.contains(next));
        if cyclic && loops.iter().all(|(_, known)| *known != body) {
            loops.push((header, body));
        }
    }
    loops
}

/// `depth` loops, one inside the other, with headers `0..depth`.
pub(crate) fn nest(depth: u32) -> Graph {
    let chain = (0..2 * depth).map(|node| (node, node + 1));
    let back = (0..depth).map(|header| (2 * depth - 1 - header, header));
    Graph::new(2 * depth as usize + 1, 0, chain.chain(back)).unwrap()
}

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

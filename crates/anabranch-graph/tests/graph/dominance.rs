use anabranch_graph::{DominanceFrontiers, DominatorTree, Graph};
use proptest::prelude::*;

use crate::naive::{self, Set, graphs, set};

fn frontier(graph: &Graph, node: u32) -> Set {
    let dominated = naive::dominated(graph, node);
    let leaving = graph.edges().iter().filter(|(source, _)| dominated.contains(source));
    leaving.map(|edge| edge.1).filter(|&to| to == node || !dominated.contains(&to)).collect()
}

fn iterated_frontier(graph: &Graph, nodes: &Set, keep: impl Fn(u32) -> bool) -> Set {
    let mut found = Set::new();
    loop {
        let frontiers = nodes.union(&found).flat_map(|&node| frontier(graph, node));
        let next = frontiers.filter(|&node| keep(node)).collect();
        if found == next {
            return found;
        }
        found = next;
    }
}

proptest! {
    #![proptest_config(naive::config())]

    #[test]
    fn dominators_match_their_definition(graph in graphs()) {
        let tree = DominatorTree::new(&graph);
        prop_assert_eq!(set(tree.preorder()), naive::live(&graph));
        for a in graph.nodes() {
            let expected = naive::dominated(&graph, a);
            let asked: Set = graph.nodes().filter(|&b| tree.dominates(a, b)).collect();
            let climbed: Set =
                graph.nodes().filter(|&b| tree.dominators(b).any(|above| above == a)).collect();
            prop_assert_eq!(&asked, &expected);
            prop_assert_eq!(&climbed, &expected);
            prop_assert_eq!(set(tree.dominated(a)), expected);
            prop_assert_eq!(tree.depth(a), (tree.dominators(a).count() as u32).checked_sub(1));

            let mut children = graph.reverse_postorder();
            children.retain(|&b| tree.immediate_dominator(b) == Some(a));
            prop_assert_eq!(tree.children(a), children);
        }
    }

    #[test]
    fn frontiers_match_their_definition(
        graph in graphs(),
        queries in prop::collection::vec((prop::collection::btree_set(0..16u32, 0..4), 0..16u32), 3),
    ) {
        let mut frontiers = DominanceFrontiers::new(&graph, &DominatorTree::new(&graph));
        for (nodes, refused) in queries {
            let found = set(frontiers.iterated(nodes.iter().copied()));
            prop_assert_eq!(found, iterated_frontier(&graph, &nodes, |_| true));
            let keep = |node| node != refused;
            let found = set(frontiers.iterated_where(nodes.iter().copied(), keep));
            prop_assert_eq!(found, iterated_frontier(&graph, &nodes, keep));
        }
        for node in graph.nodes() {
            prop_assert_eq!(frontiers.frontier(node), Vec::from_iter(frontier(&graph, node)));
        }
    }
}

#[test]
fn a_long_chain_that_ends_in_a_wide_fan() {
    let half = 200_000;
    let chain = (0..half).map(|node| (node, node + 1));
    let fan = (1..half).flat_map(|leaf| [(half, half + leaf), (leaf, half + leaf)]);
    let tree = DominatorTree::new(&Graph::new(2 * half as usize, 0, chain.chain(fan)).unwrap());
    assert!((1..half).all(|leaf| tree.immediate_dominator(half + leaf) == Some(leaf)));
}

#[test]
fn one_variable_for_each_of_many_blocks_with_one_handler() {
    let handler = 200_000;
    let edges = (1..handler).flat_map(|node| [(node - 1, node), (node - 1, handler)]);
    let graph = Graph::new(handler as usize + 1, 0, edges).unwrap();
    let mut frontiers = DominanceFrontiers::new(&graph, &DominatorTree::new(&graph));
    assert!((1..handler - 1).all(|node| frontiers.iterated([node]) == [handler]));
}

#[test]
fn a_deep_nest_whose_frontiers_are_quadratic() {
    let graph = naive::nest(200_000);
    let mut frontiers = DominanceFrontiers::new(&graph, &DominatorTree::new(&graph));
    assert!(frontiers.iterated([200_000]).iter().copied().eq(0..200_000));
}

use anabranch_graph::{DominatorTree, Graph};
use proptest::prelude::*;

use crate::naive::{self, Set, graphs, set};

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
}

#[test]
fn a_long_chain_that_ends_in_a_wide_fan() {
    let half = 200_000;
    let chain = (0..half).map(|node| (node, node + 1));
    let fan = (1..half).flat_map(|leaf| [(half, half + leaf), (leaf, half + leaf)]);
    let tree = DominatorTree::new(&Graph::new(2 * half as usize, 0, chain.chain(fan)).unwrap());
    assert!((1..half).all(|leaf| tree.immediate_dominator(half + leaf) == Some(leaf)));
}

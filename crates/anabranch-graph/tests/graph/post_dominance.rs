use anabranch_graph::{ControlDependence, Graph, PostDominatorTree};
use proptest::prelude::*;

use crate::naive::{self, Set, graphs, set};

fn ways_out(graph: &Graph, given: &Set) -> Set {
    let live = naive::live(graph);
    let mut exits: Set = graph.nodes().filter(|&node| graph.successors(node).is_empty()).collect();
    exits.extend(given);
    for (header, body) in naive::outermost_loops(graph, &live) {
        if naive::reach(graph, header, |_| true) == body && body.is_disjoint(&exits) {
            exits.insert(header);
        }
    }
    exits
}

proptest! {
    #![proptest_config(naive::config())]

    #[test]
    fn post_dominance_matches_its_definition(
        graph in graphs(),
        mut given in prop::collection::btree_set(0..20u32, 0..3),
    ) {
        given.retain(|node| graph.nodes().contains(node));
        let graph = graph.with_exits(given.iter().copied()).unwrap();
        let tree = PostDominatorTree::new(&graph);
        let control = ControlDependence::new(&tree);
        let (live, exits) = (naive::live(&graph), ways_out(&graph, &given));
        let post_dominates = |a, b| {
            live.contains(&b) && naive::reach(&graph, b, |node| node != a).is_disjoint(&exits)
        };
        for node in graph.nodes() {
            let expected: Set = graph.nodes().filter(|&a| post_dominates(a, node)).collect();
            let asked: Set = graph.nodes().filter(|&a| tree.post_dominates(a, node)).collect();
            prop_assert_eq!(&asked, &expected);
            prop_assert_eq!(&tree.post_dominators(node).collect::<Set>(), &expected);
            prop_assert_eq!(tree.roots().contains(&node), expected.len() == 1);
            let children = graph.nodes().filter(|&it| tree.immediate_post_dominator(it) == Some(node));
            prop_assert_eq!(set(tree.children(node)), children.collect());

            let controllers = live.iter().copied().filter(|&branch| {
                graph.successors(branch).iter().any(|&next| post_dominates(node, next))
                    && (branch == node || !post_dominates(node, branch))
            });
            prop_assert_eq!(control.controllers(node), Vec::from_iter(controllers));
        }
        let backbone = graph.nodes().filter(|&node| post_dominates(node, graph.entry()));
        prop_assert_eq!(tree.backbone().collect::<Set>(), backbone.collect());
    }
}

#[test]
fn an_endless_loop_is_left_at_its_header() {
    let graph = Graph::new(4, 0, [(0, 1), (1, 2), (2, 3), (3, 1)]).unwrap();
    let tree = PostDominatorTree::new(&graph);
    assert_eq!(Vec::from_iter(tree.backbone()), [0, 1]);
    assert_eq!(Vec::from_iter(tree.post_dominators(2)), [2, 3, 1]);
}

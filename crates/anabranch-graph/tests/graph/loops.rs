use std::collections::BTreeMap;

use anabranch_graph::{Graph, LoopForest};
use proptest::prelude::*;

use crate::naive::{self, Set, graphs, set};

/// By header: the body, the depth and the header of the parent.
fn loops(graph: &Graph) -> BTreeMap<u32, (Set, u32, Option<u32>)> {
    let mut found = BTreeMap::new();
    let mut regions = vec![(naive::live(graph), 1, None)];
    while let Some((nodes, depth, parent)) = regions.pop() {
        for (header, body) in naive::outermost_loops(graph, &nodes) {
            regions.push((&body - &Set::from([header]), depth + 1, Some(header)));
            found.insert(header, (body, depth, parent));
        }
    }
    found
}

fn edges_where(graph: &Graph, test: impl Fn(u32, u32) -> bool) -> Set {
    (0..).zip(graph.edges()).filter(|(_, ends)| test(ends.0, ends.1)).map(|(id, _)| id).collect()
}

proptest! {
    #![proptest_config(naive::config())]

    #[test]
    fn loops_match_their_definition(graph in graphs()) {
        let (forest, expected, live) = (LoopForest::new(&graph), loops(&graph), naive::live(&graph));
        let found: BTreeMap<_, _> = forest
            .loops()
            .map(|it| (it.header(), (set(it.body()), it.depth(), it.parent().map(|up| up.header()))))
            .collect();
        prop_assert_eq!(&found, &expected);
        prop_assert_eq!(forest.is_reducible(), forest.loops().all(|it| !it.is_irreducible()));

        for it in forest.loops() {
            let body = set(it.body());
            let inside = |node| body.contains(&node);
            prop_assert!(it.parent().is_none_or(|parent| parent.index() < it.index()));
            prop_assert!(graph.nodes().all(|node| it.contains(node) == inside(node)));
            prop_assert_eq!(it.is_irreducible(), !body.is_subset(&naive::dominated(&graph, it.header())));
            let entries = edges_where(&graph, |a, b| live.contains(&a) && !inside(a) && inside(b));
            prop_assert_eq!(it.entry_edges(&graph).collect::<Set>(), entries);
            let exits = edges_where(&graph, |a, b| inside(a) && !inside(b));
            prop_assert_eq!(it.exit_edges(&graph).collect::<Set>(), exits);
            let back = edges_where(&graph, |a, b| inside(a) && b == it.header());
            prop_assert_eq!(it.back_edges(&graph).collect::<Set>(), back);
        }
        for node in graph.nodes() {
            let mut around: Vec<u32> = expected.keys().copied().collect();
            around.retain(|header| expected[header].0.contains(&node));
            around.sort_by_key(|header| expected[header].0.len());
            prop_assert_eq!(Vec::from_iter(forest.loops_around(node).map(|it| it.header())), around);
        }
    }

    #[test]
    fn only_back_edges_go_against_the_orders(graph in graphs()) {
        let (forest, expected, live) = (LoopForest::new(&graph), loops(&graph), naive::live(&graph));
        for order in [forest.topological_order(), &graph.reverse_postorder()] {
            prop_assert_eq!(&set(order), &live);
            let place = |node| order.iter().position(|&other| other == node);
            for &(source, target) in graph.edges() {
                let back = expected.get(&target).is_some_and(|it| it.0.contains(&source));
                prop_assert_eq!(forest.is_back_edge(source, target), back);
                prop_assert!(!live.contains(&source) || back == (place(target) <= place(source)));
            }
        }
        let mut sorted: Vec<u32> = graph.nodes().rev().collect();
        forest.sort_topologically(&mut sorted);
        prop_assert_eq!(sorted, [forest.topological_order(), &graph.dead_nodes()].concat());
    }
}

#[test]
fn a_deep_nest_entered_at_its_centre_from_many_places() {
    let depth = 100_000;
    let nest = naive::nest(depth);
    let entry = nest.node_count() as u32;
    let sides = (1..=depth).flat_map(|side| [(entry, entry + side), (entry + side, depth)]);
    let edges = nest.edges().iter().copied().chain([(entry, 0)]).chain(sides);
    let forest = LoopForest::new(&Graph::new((entry + depth + 1) as usize, entry, edges).unwrap());
    assert_eq!(forest.innermost_loop(depth).unwrap().depth(), depth);
    assert!(forest.loops().all(|it| it.is_irreducible()));
}

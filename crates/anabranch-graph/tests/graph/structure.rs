use anabranch_graph::{
    ControlDependence, Direction, DominanceFrontiers, DominatorTree, GenKill, Graph, GraphError,
    LoopForest, Paths, PostDominatorTree,
};
use proptest::prelude::*;

use crate::naive::{self, Set, graphs, set};

proptest! {
    #![proptest_config(naive::config())]

    #[test]
    fn neighbours_come_in_the_order_of_the_edges(graph in graphs()) {
        for node in graph.nodes() {
            let edges = || (0..).zip(graph.edges());
            let (ids, targets): (Vec<u32>, Vec<u32>) =
                edges().filter(|(_, ends)| ends.0 == node).map(|(id, ends)| (id, ends.1)).unzip();
            prop_assert_eq!((graph.outgoing_edges(node), graph.successors(node)), (&ids[..], &targets[..]));
            let (ids, sources): (Vec<u32>, Vec<u32>) =
                edges().filter(|(_, ends)| ends.1 == node).map(|(id, ends)| (id, ends.0)).unzip();
            prop_assert_eq!((graph.incoming_edges(node), graph.predecessors(node)), (&ids[..], &sources[..]));
        }
    }

    #[test]
    fn reachability_matches_its_definition(graph in graphs()) {
        let (all, live) = (Set::from_iter(graph.nodes()), naive::live(&graph));
        prop_assert_eq!(&set(&graph.live_nodes()), &live);
        prop_assert_eq!(set(&graph.dead_nodes()), &all - &live);
        prop_assert_eq!(set(&graph.exits()), &live - &graph.edges().iter().map(|it| it.0).collect());

        let components = graph.strongly_connected_components();
        prop_assert_eq!(&set(&components.concat()), &all);
        let place = |node| components.iter().position(|it| it.contains(&node)).unwrap();
        prop_assert!(graph.edges().iter().all(|&(source, target)| place(source) <= place(target)));
        for node in graph.nodes() {
            prop_assert_eq!(set(&components[place(node)]), naive::component(&graph, node, &all));
            let reached = naive::reach(&graph, node, |_| true);
            prop_assert_eq!(set(&graph.descendants(node)), &reached - &Set::from([node]));
        }
    }
}

#[test]
fn building_names_the_unknown_node() {
    let unknown = |node, node_count| GraphError::UnknownNode { node, node_count };
    assert_eq!(Graph::new(0, 0, []), Err(unknown(0, 0)));
    assert_eq!(Graph::new(2, 0, [(0, 1), (1, 7)]), Err(unknown(7, 2)));
    assert_eq!(Graph::new(usize::MAX, 0, []), Err(GraphError::TooLarge));
    let graph = Graph::new(1, 0, []).unwrap();
    assert_eq!(graph.clone().with_exits([1]), Err(unknown(1, 1)));
    let solved = GenKill::new(Direction::Forward, Paths::May).kill(3, [0]).solve(&graph);
    assert_eq!(solved, Err(unknown(3, 1)));
}

#[test]
fn a_number_that_is_no_node_has_no_relations() {
    let graph = Graph::new(2, 0, [(0, 1), (1, 0)]).unwrap();
    let (tree, post) = (DominatorTree::new(&graph), PostDominatorTree::new(&graph));
    for stray in [2, 3, u32::MAX] {
        assert!(graph.successors(stray).is_empty() && graph.descendants(stray).is_empty());
        assert!(!graph.is_exit(stray));
        assert!(!tree.dominates(0, stray) && !tree.dominates(stray, 0));
        assert!(tree.children(stray).is_empty() && tree.dominated(stray).is_empty());
        assert!(DominanceFrontiers::new(&graph, &tree).iterated([stray]).is_empty());
        assert!(!post.post_dominates(stray, 0) && post.children(stray).is_empty());
        assert!(ControlDependence::new(&post).controllers(stray).is_empty());
        assert!(LoopForest::new(&graph).innermost_loop(stray).is_none());
    }
}

#[test]
fn the_dump_reads_well() {
    let graph = Graph::new(4, 0, [(0, 1), (1, 0), (0, 2)]).unwrap();
    let expected = "\
entry: test
exits: done
dead nodes: lost
topological order: test, body, done
backbone: test, done
strongly connected: test, body
node test
  successors: body, done
  predecessors: body
  immediate post-dominator: done
  dominance frontier: test
  control dependent on: test
node body
  successors: test
  predecessors: test
  immediate dominator: test
  immediate post-dominator: test
  dominance frontier: test
  control dependent on: test
node done
  predecessors: test
  immediate dominator: test
node lost
loop at test, depth 1
  body: test, body
  back edges: body -> test
  exit edges: test -> done
";
    assert_eq!(graph.dump(|node| ["test", "body", "done", "lost"][node as usize]), expected);
}

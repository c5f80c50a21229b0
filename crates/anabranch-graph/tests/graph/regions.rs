//! A tree takes the same walk as its graph.

use anabranch_graph::Graph;
use anabranch_graph::regions::{Exits, Nodes, Region, Sequence, Test, Tree};
use proptest::prelude::*;

use crate::naive::{self, graphs};

const STEPS: usize = 60;

/// The nodes so far, and the edge that each took last.
struct Walk<'a> {
    graph: &'a Graph,
    seed: u64,
    nodes: Vec<u32>,
    taken: Vec<Option<u32>>,
    flags: Vec<Option<u32>>,
}

#[derive(PartialEq)]
enum Outcome {
    Done,
    Break,
    Continue,
    Stop,
}

impl<'a> Walk<'a> {
    fn new(graph: &'a Graph, seed: u64, flags: usize) -> Self {
        let taken = vec![None; graph.node_count()];
        Self { graph, seed, nodes: Vec::new(), taken, flags: vec![None; flags] }
    }

    fn visit(&mut self, node: u32) -> Option<u32> {
        self.nodes.push(node);
        self.seed = self.seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        let edges = self.graph.outgoing_edges(node);
        let edge = edges.get((self.seed >> 33) as usize % edges.len().max(1)).copied();
        self.taken[node as usize] = edge;
        edge
    }

    fn holds(&mut self, test: &Test<Nodes>) -> bool {
        match test {
            Test::Condition(took) => self.taken[took.node as usize] == Some(took.edge),
            Test::Flag(flag, value) => self.flags[flag.0 as usize].expect("it was set") == *value,
            Test::Not(inner) => !self.holds(inner),
            Test::After(code, inner) => self.run(code) == Outcome::Done && self.holds(inner),
            _ => panic!("tests are simple"),
        }
    }

    fn run(&mut self, sequence: &Sequence<Nodes>) -> Outcome {
        for region in sequence.iter() {
            let outcome = match region {
                _ if self.nodes.len() == STEPS => Outcome::Stop,
                &Region::Leaf(node) => {
                    self.visit(node);
                    Outcome::Done
                }
                &Region::Stop(node) => {
                    self.visit(node);
                    Outcome::Stop
                }
                &Region::Set(flag, value) => {
                    self.flags[flag.0 as usize] = Some(value);
                    Outcome::Done
                }
                Region::If(it) if self.holds(&it.test) => self.run(&it.then),
                Region::If(it) => self.run(&it.orelse),
                Region::While(it) => loop {
                    if it.test.as_ref().is_some_and(|test| !self.holds(test)) {
                        break self.run(&it.orelse);
                    }
                    match self.run(&it.body) {
                        Outcome::Break => break Outcome::Done,
                        Outcome::Stop => break Outcome::Stop,
                        _ => {}
                    }
                },
                Region::Break => Outcome::Break,
                Region::Continue => Outcome::Continue,
                _ => panic!("a graph has no such region"),
            };
            if outcome != Outcome::Done {
                return outcome;
            }
        }
        Outcome::Done
    }
}

fn count(tree: &Tree<Nodes>, wanted: impl Fn(&Region<Nodes>) -> bool) -> usize {
    let mut count = 0;
    tree.body.walk(&mut |region| count += usize::from(wanted(region)));
    count
}

proptest! {
    #![proptest_config(naive::config())]

    #[test]
    fn a_tree_takes_the_walks_of_its_graph(graph in graphs()) {
        for exits in [Exits::Keep, Exits::Flags] {
            let tree = graph.structure(exits);
            let nodes = count(&tree, |it| matches!(it, Region::Leaf(_) | Region::Stop(_)));
            prop_assert_eq!(nodes, naive::live(&graph).len());
            let early = count(&tree, |it| matches!(
                it,
                Region::Break | Region::Continue | Region::Stop(_)
            ));
            prop_assert!(exits == Exits::Keep || early == 0);
            for seed in 0..12 {
                let (mut expected, mut node) = (Walk::new(&graph, seed, 0), graph.entry());
                while expected.nodes.len() < STEPS && let Some(edge) = expected.visit(node) {
                    node = graph.edges()[edge as usize].1;
                }
                let mut actual = Walk::new(&graph, seed, tree.flags.len());
                actual.run(&tree.body);
                prop_assert_eq!(actual.nodes, expected.nodes);
            }
        }
    }
}

#[test]
fn flags_appear_only_where_an_exit_needs_one() {
    let flags = |edges: &[(u32, u32)], exits| {
        Graph::new(8, 0, edges.iter().copied()).unwrap().structure(exits).flags.len()
    };
    let early_returns = [(0, 1), (0, 2), (2, 3), (2, 4), (4, 5), (4, 6)];
    let continues = [(0, 1), (1, 2), (1, 4), (2, 1), (2, 3), (3, 1)];
    let breaks = [(0, 1), (1, 2), (1, 4), (2, 4), (2, 3), (3, 1)];
    assert_eq!(flags(&early_returns, Exits::Flags), 0);
    assert_eq!(flags(&continues, Exits::Keep), 0);
    assert_eq!(flags(&breaks, Exits::Keep), 0);
    assert_eq!(flags(&breaks, Exits::Flags), 1);
}

#[test]
fn deep_graphs_have_small_trees() {
    let size = 20_000;
    let ladder =
        (0..size).flat_map(|n| [(2 * n, 2 * n + 1), (2 * n, 2 * n + 2), (2 * n + 1, 2 * size)]);
    let ladder = Graph::new(2 * size as usize + 1, 0, ladder).unwrap();
    for graph in [ladder, naive::nest(size)] {
        for exits in [Exits::Keep, Exits::Flags] {
            assert!(count(&graph.structure(exits), |_| true) < 6 * graph.edges().len());
        }
    }
}

use std::borrow::Cow;

use anabranch_graph::{Analysis, Direction, FactSet, GenKill, Graph, Paths, solve};
use proptest::prelude::*;

use crate::naive::{self, Set, graphs};

/// Spread over several words of a set.
fn facts() -> impl Strategy<Value = Set> {
    prop::collection::btree_set(prop::sample::select(vec![0, 1, 63, 64, 500, u32::MAX]), 0..3)
}

/// The inputs and outputs, by iterating the equations over whole sets until nothing changes.
fn iterate(
    graph: &Graph,
    (direction, paths): (Direction, Paths),
    boundary: &Set,
    effects: &[(Set, Set)],
) -> (Vec<Set>, Vec<Set>) {
    let live = naive::live(graph);
    let mentioned = effects.iter().flat_map(|(generated, killed)| generated | killed);
    let start = match paths {
        Paths::May => Set::new(),
        Paths::Must => mentioned.chain(boundary.clone()).collect(),
    };
    let mut inputs = vec![Set::new(); graph.node_count()];
    let mut outputs = inputs.clone();
    live.iter().for_each(|&node| outputs[node as usize] = start.clone());
    loop {
        let previous = outputs.clone();
        for &node in &live {
            let (sources, at_boundary) = match direction {
                Direction::Forward => (graph.predecessors(node), node == graph.entry()),
                Direction::Backward => (graph.successors(node), graph.is_exit(node)),
            };
            let arriving =
                sources.iter().filter(|it| live.contains(it)).map(|&it| &previous[it as usize]);
            let input = arriving
                .chain(at_boundary.then_some(boundary))
                .fold(start.clone(), |a, b| if paths == Paths::May { &a | b } else { &a & b });
            let (generated, killed) = &effects[node as usize];
            outputs[node as usize] = &(&input - killed) | generated;
            inputs[node as usize] = input;
        }
        if outputs == previous {
            return (inputs, outputs);
        }
    }
}

proptest! {
    #![proptest_config(naive::config())]

    #[test]
    fn gen_kill_matches_the_equations(
        graph in graphs(),
        direction in prop::sample::select(vec![Direction::Forward, Direction::Backward]),
        paths in prop::sample::select(vec![Paths::May, Paths::Must]),
        boundary in facts(),
        exit in 0..32u32,
        mut effects in prop::collection::vec((facts(), facts()), 16),
    ) {
        let exits = graph.nodes().filter(|&node| node == exit);
        let graph = graph.with_exits(exits).unwrap();
        effects.truncate(graph.node_count());
        let mut problem = GenKill::new(direction, paths);
        problem.boundary(boundary.clone());
        for (node, (generated, killed)) in (0..).zip(effects.clone()) {
            problem.generate(node, generated).kill(node, killed);
        }
        let solution = problem.solve(&graph).unwrap();
        let sets = |sets: &[FactSet]| Vec::from_iter(sets.iter().map(|it| Set::from_iter(it.iter())));
        let (before, after) = (sets(solution.before()), sets(solution.after()));
        let found = if direction == Direction::Forward { (before, after) } else { (after, before) };
        prop_assert_eq!(found, iterate(&graph, (direction, paths), &boundary, &effects));
    }

    #[test]
    fn fact_sets_behave_as_sets(a in facts(), b in facts()) {
        let found = FactSet::from_iter(a.clone()).difference(&FactSet::from_iter(b.clone()));
        let expected = &a - &b;
        prop_assert_eq!((found.len(), found.is_empty()), (expected.len(), expected.is_empty()));
        prop_assert!(a.union(&b).all(|fact| found.contains(*fact) == expected.contains(fact)));
    }
}

/// An upper bound on a counter to which every node adds one.
#[derive(Default)]
struct Counter {
    widens: bool,
    /// An edge, and the highest value that crosses it.
    guard: Option<(u32, u64)>,
    visits: usize,
}

impl Analysis for Counter {
    type State = u64;

    fn direction(&self) -> Direction {
        Direction::Forward
    }

    fn bottom(&mut self) -> u64 {
        0
    }

    fn join(&mut self, into: &mut u64, other: &u64) -> bool {
        std::mem::replace(into, *other.max(into)) < *other
    }

    fn widen(&mut self, _node: u32, into: &mut u64, other: &u64) -> bool {
        let grows = self.widens && other > into;
        self.join(into, if grows { &u64::MAX } else { other })
    }

    fn transfer(&mut self, _node: u32, state: &mut u64) {
        self.visits += 1;
        *state = state.saturating_add(1);
    }

    fn transfer_edge<'s>(&mut self, edge: u32, state: &'s u64) -> Option<Cow<'s, u64>> {
        match self.guard {
            Some((guarded, 0)) if guarded == edge => None,
            Some((guarded, most)) if guarded == edge => Some(Cow::Owned(most.min(*state))),
            _ => Some(Cow::Borrowed(state)),
        }
    }
}

fn while_loop() -> Graph {
    Graph::new(4, 0, [(0, 1), (1, 2), (2, 1), (1, 3)]).unwrap()
}

#[test]
fn an_endless_chain_is_an_error_unless_it_is_widened() {
    let error = solve(&while_loop(), &mut Counter::default()).unwrap_err();
    assert_eq!((error.node, error.visits), (1, 1000));
    let widened = solve(&while_loop(), &mut Counter { widens: true, ..Counter::default() });
    assert_eq!(widened.unwrap().inputs(), [0, u64::MAX, u64::MAX, u64::MAX]);
}

#[test]
fn an_edge_can_change_or_stop_a_state() {
    let guarded =
        |most| solve(&while_loop(), &mut Counter { guard: Some((1, most)), ..Counter::default() });
    assert_eq!(guarded(10).unwrap().inputs(), [0, 11, 10, 12]);
    let closed = guarded(0).unwrap();
    assert_eq!(closed.inputs(), [0, 1, 0, 2]);
    assert!(closed.is_reached(3) && !closed.is_reached(2));
}

#[test]
fn a_loop_with_many_latches_is_settled_in_two_rounds() {
    let count = 5000;
    let edges = (1..count).flat_map(|node| [(node - 1, node), (node, 0)]);
    let mut counter = Counter { widens: true, ..Counter::default() };
    solve(&Graph::new(count as usize, 0, edges).unwrap(), &mut counter).unwrap();
    assert_eq!(counter.visits, 2 * count as usize);
}

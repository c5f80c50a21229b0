//! Dominators beside petgraph's `simple_fast`, on five shapes of up to a million nodes.
//!
//! Neither side's time includes building its graph. `benchmarks/graph.py` runs this.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anabranch_graph::{DominatorTree, Graph};
use petgraph::algo::dominators::simple_fast;
use petgraph::graph::{DiGraph, NodeIndex};

type Edges = Vec<(u32, u32)>;
type Shape = fn(u32) -> Edges;

const SHAPES: [(&str, Shape); 5] = [
    ("diamonds", diamonds),
    ("loops", loops),
    ("elif ladder", ladder),
    ("one handler", handler),
    ("irreducible", irreducible),
];
const SIZES: [u32; 4] = [1_000, 10_000, 100_000, 1_000_000];

/// Once petgraph has taken this long, a graph ten times the size is not worth waiting for.
const PATIENCE: Duration = Duration::from_millis(500);

/// Copies of `unit` in sequence: the last node of each is the first of the next.
fn repeated(nodes: u32, unit: &[(u32, u32)]) -> Edges {
    let step = unit.iter().map(|&(_, target)| target).max().unwrap_or(1);
    let starts = (0..nodes / step).map(|copy| copy * step);
    starts.flat_map(|start| unit.iter().map(move |&(a, b)| (start + a, start + b))).collect()
}

fn diamonds(nodes: u32) -> Edges {
    repeated(nodes, &[(0, 1), (0, 2), (1, 3), (2, 3)])
}

fn loops(nodes: u32) -> Edges {
    repeated(nodes, &[(0, 1), (1, 2), (2, 3), (3, 2), (3, 4), (4, 1), (1, 5)])
}

fn irreducible(nodes: u32) -> Edges {
    repeated(nodes, &[(0, 1), (0, 2), (1, 2), (2, 1), (1, 3), (2, 3)])
}

fn ladder(nodes: u32) -> Edges {
    let tests = (0..nodes).step_by(2);
    tests.flat_map(|test| [(test, test + 1), (test, test + 2), (test + 1, nodes)]).collect()
}

fn handler(nodes: u32) -> Edges {
    (1..nodes).flat_map(|block| [(block - 1, block), (block - 1, nodes)]).collect()
}

/// The result of `job`, and its best time over a second's worth of runs.
fn best_time<T>(mut job: impl FnMut() -> T) -> (T, Duration) {
    let began = Instant::now();
    let mut best = Duration::MAX;
    loop {
        let start = Instant::now();
        let result = black_box(job());
        best = best.min(start.elapsed());
        if began.elapsed() > Duration::from_secs(1) {
            return (result, best);
        }
    }
}

fn time_petgraph(graph: &Graph, expected: &DominatorTree) -> Duration {
    let peer = DiGraph::<(), ()>::from_edges(graph.edges());
    let (found, time) = best_time(|| simple_fast(&peer, NodeIndex::from(graph.entry())));
    for node in graph.nodes() {
        let theirs = found.immediate_dominator(node.into()).map(|above| above.index() as u32);
        assert_eq!(theirs, expected.immediate_dominator(node), "node {node}");
    }
    time
}

fn main() {
    println!("| shape | nodes | Anabranch, ms | ns per node | petgraph, ms | ratio |");
    println!("|---|--:|--:|--:|--:|--:|");
    for (name, shape) in SHAPES {
        let mut peer_time = Some(Duration::ZERO);
        for size in SIZES {
            let edges = shape(size);
            let last = edges.iter().map(|&(_, target)| target).max().unwrap_or(0);
            let graph = Graph::new(last as usize + 1, 0, edges).expect("every shape is valid");
            let (tree, time) = best_time(|| DominatorTree::new(&graph));
            peer_time = peer_time.filter(|&it| it < PATIENCE).map(|_| time_petgraph(&graph, &tree));

            let ours = time.as_secs_f64() * 1e3;
            let peer = match peer_time.map(|it| it.as_secs_f64() * 1e3) {
                Some(theirs) => format!("{theirs:.3} | {:.1}x", theirs / ours),
                None => "not run |".to_owned(),
            };
            let per_node = ours * 1e6 / f64::from(size);
            println!("| {name} | {size} | {ours:.3} | {per_node:.0} | {peer} |");
        }
    }
}

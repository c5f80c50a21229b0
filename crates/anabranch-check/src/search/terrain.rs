//! The shape of the routes, as the search needs it. Its nodes are positions in the routes' order.

use anabranch_graph::{DominatorTree, Graph};
use anabranch_ir::{Block, Function, Inst, Op};
use fixedbitset::FixedBitSet;

use crate::routes::Routes;

pub(crate) struct Terrain<'t> {
    function: &'t Function,
    routes: &'t Routes,
    pub(super) graph: Graph,
    pub(super) dominators: DominatorTree,
    /// Each node's place in a preorder walk of the dominator tree.
    pub(super) ranks: Vec<u32>,
    /// The earliest node that each one can reach.
    pub(super) horizons: Vec<u32>,
    /// The nearest dominator of each node that is entered only by tests.
    guards: Vec<Option<u32>>,
}

impl<'t> Terrain<'t> {
    pub(super) fn new(function: &'t Function, routes: &'t Routes) -> Self {
        let count = routes.order.len() as u32;
        let edges = (0..).zip(&routes.order).flat_map(|(node, &block)| {
            routes
                .edges(function, block)
                .map(move |edge| (node, routes.position(edge.target) as u32))
        });
        let graph = Graph::new(count as usize, 0, edges).expect("routes lead to reachable blocks");
        let dominators = DominatorTree::new(&graph);
        let mut ranks = vec![0; count as usize];
        (0..).zip(dominators.preorder()).for_each(|(rank, &node)| ranks[node as usize] = rank);

        let mut horizons: Vec<_> = (0..count).collect();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for node in (0..count).rev() {
                for &next in graph.successors(node) {
                    if horizons[next as usize] < horizons[node as usize] {
                        horizons[node as usize] = horizons[next as usize];
                        changed = true;
                    }
                }
            }
        }

        let mut terrain =
            Self { function, routes, graph, dominators, ranks, horizons, guards: vec![None] };
        for node in 1..count {
            let is_guarded =
                terrain.graph.predecessors(node).iter().all(|&from| terrain.test(from).is_some());
            let outer = terrain
                .dominators
                .immediate_dominator(node)
                .and_then(|it| terrain.guards[it as usize]);
            terrain.guards.push(if is_guarded { Some(node) } else { outer });
        }
        terrain
    }

    pub(super) fn node(&self, block: Block) -> u32 {
        self.routes.position(block) as u32
    }

    pub(super) fn block(&self, node: u32) -> Block {
        self.routes.order[node as usize]
    }

    pub(crate) fn dominates(&self, a: Block, b: Block) -> bool {
        self.routes.reaches(a) && self.dominators.dominates(self.node(a), self.node(b))
    }

    pub(super) fn is_in_loop(&self, block: Block) -> bool {
        let node = self.node(block);
        self.graph.successors(node).iter().any(|&next| self.horizons[next as usize] <= node)
    }

    fn test(&self, node: u32) -> Option<Inst> {
        let last = self.function.terminator(self.block(node))?;
        matches!(self.function.op(last), Op::Branch | Op::Next | Op::AsyncNext).then_some(last)
    }

    /// The tests that decide whether a block runs, from the nearest outwards.
    pub(crate) fn tests_around(&self, block: Block) -> impl Iterator<Item = Inst> {
        let outer =
            |&guard: &u32| self.guards[self.dominators.immediate_dominator(guard)? as usize];
        let guards = std::iter::successors(self.guards[self.node(block) as usize], outer);
        guards.flat_map(|guard| self.graph.predecessors(guard)).filter_map(|&from| self.test(from))
    }

    /// The blocks from which one of these can be reached, with or without going round a loop.
    pub(crate) fn leading_to(&self, targets: &[Block], round_loops: bool) -> FixedBitSet {
        let mut found = FixedBitSet::with_capacity(self.function.block_count());
        let mut pending: Vec<_> = targets.iter().map(|&block| self.node(block)).collect();
        while let Some(node) = pending.pop() {
            if !found.put(self.block(node).index()) {
                pending.extend(
                    self.graph
                        .predecessors(node)
                        .iter()
                        .filter(|&&from| round_loops || from < node),
                );
            }
        }
        found
    }
}

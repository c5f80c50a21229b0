//! Dominators and loops of a [`Cfg`], whose nodes are the positions of its blocks.

use std::cell::OnceCell;

use anabranch_graph::{DominatorTree, Graph, LoopForest};
use anabranch_ir::{Block, EdgeKind, Function, Inst, Op};
use fixedbitset::FixedBitSet;

use super::cfg::Cfg;

pub(crate) struct Dominance {
    pub(crate) cfg: Cfg,
    pub(crate) graph: Graph,
    pub(crate) tree: DominatorTree,
    /// Each node's place in a preorder walk of the dominator tree.
    pub(crate) ranks: Vec<u32>,
    /// The earliest node that each one can reach.
    pub(crate) earliest: Vec<u32>,
    /// The nearest dominator of each node that is entered only by tests.
    guards: Vec<Option<u32>>,
    loops: OnceCell<LoopForest>,
}

impl Dominance {
    pub(crate) fn new(function: &Function, cfg: Cfg) -> Self {
        let count = cfg.order.len() as u32;
        let edges = (0..).zip(&cfg.order).flat_map(|(node, &block)| {
            let cfg = &cfg;
            cfg.edges(function, block).map(move |edge| (node, cfg.position(edge.target) as u32))
        });
        let graph = Graph::new(count as usize, 0, edges).expect("edges lead to reachable blocks");
        let tree = DominatorTree::new(&graph);
        let mut ranks = vec![0; count as usize];
        (0..).zip(tree.preorder()).for_each(|(rank, &node)| ranks[node as usize] = rank);

        let mut earliest: Vec<_> = (0..count).collect();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for node in (0..count).rev() {
                for &next in graph.successors(node) {
                    if earliest[next as usize] < earliest[node as usize] {
                        earliest[node as usize] = earliest[next as usize];
                        changed = true;
                    }
                }
            }
        }

        let mut guards = Vec::with_capacity(count as usize);
        guards.push(None);
        let mut this = Self { cfg, graph, tree, ranks, earliest, guards, loops: OnceCell::new() };
        for node in 1..count {
            let mut predecessors = this.graph.predecessors(node).iter();
            let is_guarded = predecessors.all(|&from| this.test(function, from).is_some());
            let outer = this.tree.immediate_dominator(node).and_then(|it| this.guards[it as usize]);
            this.guards.push(if is_guarded { Some(node) } else { outer });
        }
        this
    }

    pub(crate) fn node(&self, block: Block) -> u32 {
        self.cfg.position(block) as u32
    }

    pub(crate) fn block(&self, node: u32) -> Block {
        self.cfg.order[node as usize]
    }

    pub(crate) fn dominates(&self, a: Block, b: Block) -> bool {
        self.cfg.reaches(a)
            && self.cfg.reaches(b)
            && self.tree.dominates(self.node(a), self.node(b))
    }

    /// Whether one instruction has always run, and not raised, before another.
    pub(crate) fn precedes(&self, function: &Function, a: Inst, b: Inst) -> bool {
        let (first, second) = (function.block_of(a), function.block_of(b));
        // A front end makes the instructions of a block in their order.
        if first == second {
            return a < b;
        }
        let raising =
            function.edges(first).first().filter(|_| function.terminator(first) == Some(a));
        self.dominates(raising.map_or(first, |normal| normal.target), second)
    }

    pub(crate) fn is_in_loop(&self, block: Block) -> bool {
        let node = self.node(block);
        self.graph.successors(node).iter().any(|&next| self.earliest[next as usize] <= node)
    }

    pub(crate) fn loops(&self) -> &LoopForest {
        self.loops.get_or_init(|| LoopForest::new(&self.graph))
    }

    fn test(&self, function: &Function, node: u32) -> Option<Inst> {
        let last = function.terminator(self.block(node))?;
        matches!(function.op(last), Op::Branch | Op::Next | Op::AsyncNext).then_some(last)
    }

    fn guards(&self, block: Block) -> impl Iterator<Item = u32> {
        let outer = |&guard: &u32| self.guards[self.tree.immediate_dominator(guard)? as usize];
        let nearest = self.cfg.reaches(block).then(|| self.guards[self.node(block) as usize]);
        std::iter::successors(nearest.flatten(), outer)
    }

    /// The tests that decide whether a block runs, from the nearest outwards.
    pub(crate) fn tests_around(
        &self,
        function: &Function,
        block: Block,
    ) -> impl Iterator<Item = Inst> {
        let predecessors = self.guards(block).flat_map(|guard| self.graph.predecessors(guard));
        predecessors.filter_map(|&from| self.test(function, from))
    }

    /// The branches whose outcome is known in a block, from the nearest outwards.
    pub(crate) fn known_outcomes(
        &self,
        function: &Function,
        block: Block,
    ) -> impl Iterator<Item = (Inst, bool)> {
        self.guards(block).filter_map(|guard| {
            let &[from] = self.graph.predecessors(guard) else { return None };
            let edges = function.edges(self.block(from));
            let holds = edges[0].target == self.block(guard);
            (edges[0].kind == EdgeKind::True).then_some((self.test(function, from)?, holds))
        })
    }

    /// The nodes from which one of these blocks can be reached, with or without going round a loop.
    pub(crate) fn leading_to(&self, targets: &[Block], round_loops: bool) -> FixedBitSet {
        let mut found = FixedBitSet::with_capacity(self.graph.node_count());
        let reached = targets.iter().filter(|&&block| self.cfg.reaches(block));
        let mut pending: Vec<_> = reached.map(|&block| self.node(block)).collect();
        while let Some(node) = pending.pop() {
            if !found.put(node as usize) {
                let predecessors = self.graph.predecessors(node).iter();
                pending.extend(predecessors.filter(|&&from| round_loops || from < node));
            }
        }
        found
    }
}

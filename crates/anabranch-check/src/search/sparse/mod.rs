//! The graph of just the blocks that a slice touches.
//!
//! It is the sparse evaluation graph of Choi, Cytron and Ferrante (1991). Its size follows the
//! slice, not the function, so thousands of searches in one large function stay cheap.

mod estimates;
mod explore;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use anabranch_graph::DominanceFrontiers;
use anabranch_ir::{Edge, EdgeKind, Function, Inst, Op};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Context;
use super::budget::{Budget, OutOfBudget};
use super::goal::Step;
use super::symbolic::{Holder, Task};
use crate::flow::{Action, Dominance};

/// A way from one stop to another, by the block's edge of this number if that matters.
#[derive(Clone, Copy)]
struct Exit {
    to: u32,
    edge: Option<usize>,
    cost: u32,
}

type Exits = SmallVec<[Exit; 3]>;

/// A block of the sparse graph.
struct Stop {
    node: u32,
    /// The slice's instructions, in order.
    insts: SmallVec<[Inst; 4]>,
    /// It matters which edge is taken. Each edge then leads straight to another stop.
    is_decisive: bool,
    /// The stops that can come next, when it does not.
    next: SmallVec<[u32; 2]>,
    /// The nearest stop that dominates this one.
    parent: u32,
    /// Sorted. What the slice may read from the start of this stop on.
    live: SmallVec<[Holder; 4]>,
}

pub(super) struct SparseGraph<'g, 'c, 'a> {
    context: &'g Context<'c, 'a>,
    shape: &'g Dominance,
    task: Task<'g>,
    /// In the preorder of the dominator tree.
    stops: Vec<Stop>,
}

/// Makes a witness prefer no exception, and then one from a call, as a reader expects it there.
fn cost(function: &Function, last: Option<Inst>, edge: &Edge) -> u32 {
    match last.filter(|_| edge.kind == EdgeKind::Unwind).map(|inst| function.op(inst)) {
        None | Some(Op::Raise | Op::Reraise) => 1,
        Some(Op::Call(_) | Op::CallSpread | Op::Await(_) | Op::Import(..) | Op::ImportFrom(_)) => {
            40
        }
        Some(Op::GetItem | Op::Unpack(_) | Op::Yield) => 44,
        Some(_) => 80,
    }
}

impl<'g, 'c, 'a> SparseGraph<'g, 'c, 'a> {
    pub(super) fn new(
        context: &'g Context<'c, 'a>,
        shape: &'g Dominance,
        task: Task<'g>,
        frontiers: &mut DominanceFrontiers,
        budget: &mut Budget,
    ) -> Result<Self, OutOfBudget> {
        let (function, slice) = (context.function(), task.slice);
        let insts: Vec<_> =
            slice.insts.iter().copied().filter(|&it| shape.cfg.runs(function, it)).collect();
        let ended =
            insts.iter().filter(|&&it| function.terminator(function.block_of(it)) == Some(it));
        let senders = slice.senders.iter().copied().filter(|&block| shape.cfg.reaches(block));
        let decisive = ended.map(|&inst| function.block_of(inst)).chain(senders);
        let decisive: Vec<_> = decisive.map(|block| shape.node(block)).collect();
        let mut nodes: Vec<_> = insts.iter().map(|&it| shape.node(function.block_of(it))).collect();
        nodes.push(0);
        nodes.extend(&decisive);
        nodes.extend(decisive.iter().flat_map(|&node| shape.graph.successors(node)));
        nodes.extend(frontiers.iterated(nodes.iter().copied()));
        nodes.sort_unstable_by_key(|&node| shape.ranks[node as usize]);
        nodes.dedup();

        let mut graph = Self { context, shape, task, stops: Vec::with_capacity(nodes.len()) };
        for node in nodes {
            let parent = if node == 0 { 0 } else { graph.stop_above(node) };
            let (insts, next) = (SmallVec::new(), SmallVec::new());
            graph.stops.push(Stop {
                node,
                insts,
                is_decisive: false,
                next,
                parent,
                live: SmallVec::new(),
            });
        }
        for node in decisive {
            let stop = graph.stop_above(node);
            graph.stops[stop as usize].is_decisive = true;
        }
        for inst in insts {
            let stop = graph.stop_above(shape.node(function.block_of(inst)));
            graph.stops[stop as usize].insts.push(inst);
        }
        for stop in 0..graph.stops.len() {
            // A front end makes the instructions of a block in their order.
            graph.stops[stop].insts.sort_unstable();
            let predecessors = shape.graph.predecessors(graph.stops[stop].node);
            budget.spend(1 + graph.stops[stop].insts.len() + predecessors.len() / 4)?;
            for &predecessor in predecessors {
                let before = graph.stop_above(predecessor);
                let next = &mut graph.stops[before as usize].next;
                if next.last() != Some(&(stop as u32)) {
                    next.push(stop as u32);
                }
            }
        }
        graph.find_live(budget)?;
        Ok(graph)
    }

    /// Walks back from each read to the writes that can reach it.
    fn find_live(&mut self, budget: &mut Budget) -> Result<(), OutOfBudget> {
        let (context, function, slice) = (self.context, self.context.function(), self.task.slice);
        let mut previous: Vec<_> = self.stops.iter().map(|_| SmallVec::<[u32; 2]>::new()).collect();
        let (mut reads, mut writes) = (Vec::new(), FxHashSet::default());
        for (index, stop) in (0..).zip(&self.stops) {
            stop.next.iter().for_each(|&next| previous[next as usize].push(index));
            let block = self.shape.block(stop.node);
            let mut read = |holder, writes: &FxHashSet<_>| {
                reads.extend(Some((holder, index)).filter(|read| !writes.contains(read)));
            };
            for &inst in &stop.insts {
                if inst == self.task.goal.at {
                    slice.goal_slots.iter().for_each(|&slot| read(Holder::Slot(slot), &writes));
                    slice.goal_values.iter().for_each(|&value| read(Holder::Value(value), &writes));
                }
                let operands =
                    function.operands(inst).iter().copied().chain(context.receiver(inst));
                operands
                    .filter(|&it| slice.wants(it))
                    .for_each(|operand| read(Holder::Value(operand), &writes));
                context
                    .implicit_read(inst)
                    .into_iter()
                    .for_each(|it| read(Holder::Slot(it), &writes));
                match context.flow.accesses.of(function.op(inst)) {
                    Some((slot, Action::Write | Action::Clear)) => {
                        _ = writes.insert((Holder::Slot(slot), index))
                    }
                    Some((slot, _)) => read(Holder::Slot(slot), &writes),
                    None => {}
                }
                writes.extend(function.results(inst).map(|result| (Holder::Value(result), index)));
            }
            let arguments = function.edges(block).iter().flat_map(|edge| function.arguments(edge));
            arguments
                .filter(|&&it| slice.wants(it))
                .for_each(|&it| read(Holder::Value(it), &writes));
        }
        // The last holder is walked first and in full, so each stop's list comes out reversed.
        reads.sort_unstable();
        while let Some((holder, index)) = reads.pop() {
            let stop = &mut self.stops[index as usize];
            if stop.live.last() == Some(&holder) {
                continue;
            }
            stop.live.push(holder);
            let parameters = function.block_parameters(self.shape.block(stop.node));
            if !matches!(holder, Holder::Value(value) if parameters.contains(&value)) {
                let before = previous[index as usize].iter().map(|&before| (holder, before));
                budget.spend(1 + before.len() / 4)?;
                reads.extend(before.filter(|read| !writes.contains(read)));
            }
        }
        self.stops.iter_mut().for_each(|stop| stop.live.reverse());
        Ok(())
    }

    /// The nearest stop that dominates a node, which is the last one on every path to it.
    fn stop_above(&self, node: u32) -> u32 {
        let shape = self.shape;
        let rank = |node: u32| shape.ranks[node as usize];
        let mut stop = self.stops.partition_point(|stop| rank(stop.node) <= rank(node)) as u32 - 1;
        while !shape.tree.dominates(self.stops[stop as usize].node, node) {
            stop = self.stops[stop as usize].parent;
        }
        stop
    }

    fn exits(&self, stop: &Stop) -> Exits {
        let (function, shape) = (self.context.function(), self.shape);
        let block = shape.block(stop.node);
        if !stop.is_decisive {
            let exit = |&to| Exit { to, edge: None, cost: self.cost_of_entering(to) };
            return stop.next.iter().map(exit).collect();
        }
        let exit = |(number, edge): (_, &Edge)| Exit {
            to: self.stop_above(shape.node(edge.target)),
            edge: Some(number),
            cost: cost(function, function.terminator(block), edge),
        };
        shape.cfg.numbered_edges(function, block).map(exit).collect()
    }

    fn cost_of_entering(&self, stop: u32) -> u32 {
        let function = self.context.function();
        let block = self.shape.block(self.stops[stop as usize].node);
        let is_handler =
            function.insts(block).first().is_some_and(|&it| function.op(it) == Op::Catch);
        if is_handler { 40 } else { 1 }
    }

    /// Fills in the blocks between the stops of a path.
    pub(super) fn complete(
        &self,
        stops: &[Step],
        budget: &mut Budget,
    ) -> Result<Vec<Step>, OutOfBudget> {
        let (function, shape) = (self.context.function(), self.shape);
        let mut path = Vec::new();
        let mut came_from = FxHashMap::default();
        let mut queue = BinaryHeap::new();
        for pair in stops.windows(2) {
            let (from, to) = (pair[0], pair[1].block);
            if from.edge.is_some() {
                path.push(from);
                continue;
            }
            came_from.clear();
            queue.clear();
            let (mut block, mut distance) = (from.block, 0);
            let mut step = loop {
                budget.spend(1)?;
                for (number, edge) in shape.cfg.numbered_edges(function, block) {
                    let node = shape.node(edge.target);
                    if edge.target == to || self.stops[self.stop_above(node) as usize].node != node
                    {
                        let cost = cost(function, function.terminator(block), edge);
                        queue.push(Reverse((distance + cost, edge.target, block, number)));
                    }
                }
                let step;
                (distance, block, step) = std::iter::from_fn(|| queue.pop())
                    .map(|Reverse((cost, to, block, edge))| {
                        (cost, to, Step { block, edge: Some(edge) })
                    })
                    .find(|(_, target, _)| !came_from.contains_key(target))
                    .expect("an edge of the sparse graph stands for a path");
                if block == to {
                    break step;
                }
                came_from.insert(block, step);
            };
            let start = path.len();
            path.push(step);
            while step.block != from.block {
                step = came_from[&step.block];
                path.push(step);
            }
            path[start..].reverse();
        }
        path.extend(stops.last());
        Ok(path)
    }
}

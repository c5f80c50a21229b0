//! The graph of just the blocks that a slice touches, and the search for a path through it.
//!
//! It is the sparse evaluation graph of Choi, Cytron and Ferrante (1991). Its size follows the
//! slice, not the function, so thousands of searches in one large function stay cheap.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use anabranch_graph::DominanceFrontiers;
use anabranch_ir::{Edge, EdgeKind, Function, Inst, Op};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Context;
use super::budget::{Budget, OutOfBudget};
use super::goal::{Condition, Step};
use super::symbolic::{Holder, Joining, Machine, Memory, Task, Visits};
use crate::flow::{Action, Dominance};

/// From this many instructions, a slice may have too many paths, and they are first tried merged.
const LARGE_SLICE: usize = 48;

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
        let mut previous = vec![SmallVec::<[u32; 2]>::new(); self.stops.len()];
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

    /// The stops of a cheapest path on which the slice finds the goal met.
    pub(super) fn search(
        &self,
        memory: &mut Memory,
        budget: &mut Budget,
    ) -> Result<Option<Vec<Step>>, OutOfBudget> {
        if self.task.slice.insts.len() >= LARGE_SLICE {
            let merged = |part: &mut _| self.explore(Joining::Merged, memory, part);
            if let Ok(None) = budget.lend(budget.0 / 4, merged) {
                return Ok(None);
            }
        }
        self.explore(Joining::Apart, memory, budget)
    }

    fn explore(
        &self,
        joining: Joining,
        memory: &mut Memory,
        budget: &mut Budget,
    ) -> Result<Option<Vec<Step>>, OutOfBudget> {
        let (function, shape, goal) = (self.context.function(), self.shape, self.task.goal);
        let end = shape.node(function.block_of(goal.at));
        // A path that has bound such a slot can be given up.
        let stays_bound = match goal.condition {
            Condition::Unbound(slot) => {
                Some(slot).filter(|&it| !self.context.flow.accesses.is_unbound_anywhere(it))
            }
            _ => None,
        };
        let Ok(mut machine) = Machine::new(self.context, memory, self.task, None) else {
            return Ok(None);
        };
        // Each arrival at a stop: the state, and the arrival and the edge that it came from.
        let mut arrivals =
            vec![(0, std::mem::take(&mut machine.state), None::<(usize, Option<usize>)>)];
        let mut queue = BinaryHeap::from([Reverse((0, 0))]);
        let mut visits = Visits::new(joining);
        'arrivals: while let Some(Reverse((distance, arrival))) = queue.pop() {
            let index = arrivals[arrival].0;
            let stop = &self.stops[index as usize];
            machine.state = std::mem::take(&mut arrivals[arrival].1);
            budget.spend(1 + stop.insts.len() + machine.state.size() + machine.take_effort())?;
            if stays_bound.is_some_and(|slot| stop.live.binary_search(&Holder::Slot(slot)).is_err())
            {
                continue;
            }
            machine.collect(&stop.live);
            let is_join = shape.graph.predecessors(stop.node).len() > 1;
            if is_join && !visits.arrive(index, &mut machine, &stop.live) {
                continue;
            }
            let block = shape.block(stop.node);
            let last = function.terminator(block);
            for &inst in &stop.insts {
                if inst == goal.at && machine.can_meet_goal() {
                    let steps = std::iter::successors(Some((arrival, None)), |it| arrivals[it.0].2);
                    let step = |(arrival, edge): (usize, _)| {
                        let block = shape.block(self.stops[arrivals[arrival].0 as usize].node);
                        Step { block, edge }
                    };
                    let mut steps: Vec<_> = steps.map(step).collect();
                    steps.reverse();
                    return Ok(Some(steps));
                }
                if Some(inst) != last && machine.step(inst, EdgeKind::Next).is_err() {
                    continue 'arrivals;
                }
            }
            let last_in_slice = last.filter(|last| stop.insts.last() == Some(last));
            let mut exits = SmallVec::<[_; 3]>::new();
            if stop.is_decisive {
                let edges = shape.cfg.numbered_edges(function, block);
                exits.extend(edges.map(|(number, edge)| {
                    (
                        self.stop_above(shape.node(edge.target)),
                        Some(number),
                        cost(function, last, edge),
                    )
                }));
            } else {
                exits.extend(
                    stop.next.iter().map(|&next| (next, None, self.cost_of_entering(next))),
                );
            }
            exits.retain(|exit| shape.earliest[self.stops[exit.0 as usize].node as usize] <= end);
            let mut before = std::mem::take(&mut machine.state);
            for (position, &(next, edge, cost)) in exits.iter().enumerate() {
                let is_last = position + 1 == exits.len();
                machine.state = if is_last { std::mem::take(&mut before) } else { before.clone() };
                if let Some(edge) = edge.map(|number| &function.edges(block)[number]) {
                    if last_in_slice.is_some_and(|last| machine.step(last, edge.kind).is_err()) {
                        continue;
                    }
                    machine.pass_arguments(edge);
                }
                if stays_bound.is_none_or(|slot| machine.is_unbound(slot)) {
                    queue.push(Reverse((distance + cost, arrivals.len())));
                    arrivals.push((
                        next,
                        std::mem::take(&mut machine.state),
                        Some((arrival, edge)),
                    ));
                }
            }
        }
        Ok(None)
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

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

use super::slice::Slice;
use super::symbolic::{Holder, Joining, Machine, Memory, State, Visits};
use super::{Budget, OutOfBudget, Problem, Read, Step};
use crate::accesses::Action;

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

pub(super) struct SparseGraph<'g> {
    problem: &'g Problem<'g>,
    slice: &'g Slice,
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

impl<'g> SparseGraph<'g> {
    pub(super) fn new(
        problem: &'g Problem,
        slice: &'g Slice,
        frontiers: &mut DominanceFrontiers,
        budget: &mut Budget,
    ) -> Result<Self, OutOfBudget> {
        let (function, terrain) = (problem.body.function, &problem.terrain);
        let ended = slice
            .insts
            .iter()
            .filter(|&&it| function.terminator(function.block_of(it)) == Some(it));
        let decisive =
            ended.map(|&inst| function.block_of(inst)).chain(slice.senders.iter().copied());
        let decisive: Vec<_> = decisive.map(|block| terrain.node(block)).collect();
        let mut nodes: Vec<_> =
            slice.insts.iter().map(|&it| terrain.node(function.block_of(it))).collect();
        nodes.push(0);
        nodes.extend(&decisive);
        nodes.extend(decisive.iter().flat_map(|&node| terrain.graph.successors(node)));
        nodes.extend(frontiers.iterated(nodes.iter().copied()));
        nodes.sort_unstable_by_key(|&node| terrain.ranks[node as usize]);
        nodes.dedup();

        let mut graph = Self { problem, slice, stops: Vec::with_capacity(nodes.len()) };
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
        for &inst in &slice.insts {
            let stop = graph.stop_above(terrain.node(function.block_of(inst)));
            graph.stops[stop as usize].insts.push(inst);
        }
        for stop in 0..graph.stops.len() {
            graph.stops[stop].insts.sort_unstable_by_key(|inst| problem.uses.indices[inst.index()]);
            let predecessors = terrain.graph.predecessors(graph.stops[stop].node);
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
        let (problem, function) = (self.problem, self.problem.body.function);
        let mut previous = vec![SmallVec::<[u32; 2]>::new(); self.stops.len()];
        let (mut reads, mut writes) = (Vec::new(), FxHashSet::default());
        for (index, stop) in (0..).zip(&self.stops) {
            stop.next.iter().for_each(|&next| previous[next as usize].push(index));
            let block = problem.terrain.block(stop.node);
            let mut read = |holder, writes: &FxHashSet<_>| {
                reads.extend(Some((holder, index)).filter(|read| !writes.contains(read)));
            };
            for &inst in &stop.insts {
                let operands = function.operands(inst).iter().filter(|&&it| self.slice.wants(it));
                operands.for_each(|&operand| read(Holder::Value(operand), &writes));
                problem
                    .implicit_read(inst)
                    .into_iter()
                    .for_each(|it| read(Holder::Slot(it), &writes));
                match problem.flow.accesses.of(function.op(inst)) {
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
                .filter(|&&it| self.slice.wants(it))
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
            let parameters = function.block_parameters(problem.terrain.block(stop.node));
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
        let terrain = &self.problem.terrain;
        let rank = |node: u32| terrain.ranks[node as usize];
        let mut stop = self.stops.partition_point(|stop| rank(stop.node) <= rank(node)) as u32 - 1;
        while !terrain.dominators.dominates(self.stops[stop as usize].node, node) {
            stop = self.stops[stop as usize].parent;
        }
        stop
    }

    /// The stops of a cheapest path on which the slice finds the variable unbound at the read.
    pub(super) fn search(
        &self,
        read: Read,
        memory: &mut Memory,
        budget: &mut Budget,
    ) -> Result<Option<Vec<Step>>, OutOfBudget> {
        if self.slice.insts.len() >= LARGE_SLICE {
            let merged = |part: &mut _| self.explore(read, Joining::Merged, memory, part);
            if let Ok(None) = budget.lend(budget.0 / 4, merged) {
                return Ok(None);
            }
        }
        self.explore(read, Joining::Apart, memory, budget)
    }

    fn explore(
        &self,
        read: Read,
        joining: Joining,
        memory: &mut Memory,
        budget: &mut Budget,
    ) -> Result<Option<Vec<Step>>, OutOfBudget> {
        let (problem, slice) = (self.problem, self.slice);
        let (function, terrain) = (problem.body.function, &problem.terrain);
        let goal = terrain.node(function.block_of(read.inst));
        let can_unbind = problem.flow.accesses.is_unbound_anywhere(read.slot);
        let mut machine = Machine::for_search(problem, memory, slice);
        // Each arrival at a stop: the state, and the arrival and the edge that it came from.
        let mut arrivals = vec![(0, State::default(), None::<(usize, Option<usize>)>)];
        let mut queue = BinaryHeap::from([Reverse((0, 0))]);
        let mut visits = Visits::new(joining);
        'arrivals: while let Some(Reverse((distance, arrival))) = queue.pop() {
            let index = arrivals[arrival].0;
            let stop = &self.stops[index as usize];
            machine.state = std::mem::take(&mut arrivals[arrival].1);
            budget.spend(1 + stop.insts.len() + machine.state.size() + machine.take_effort())?;
            if !can_unbind && stop.live.binary_search(&Holder::Slot(read.slot)).is_err() {
                continue;
            }
            machine.collect(&stop.live);
            let is_join = terrain.graph.predecessors(stop.node).len() > 1;
            if is_join && !visits.arrive(index, &mut machine, &stop.live) {
                continue;
            }
            let block = terrain.block(stop.node);
            let last = function.terminator(block);
            for &inst in &stop.insts {
                if inst == read.inst && machine.is_unbound(read.slot) {
                    let steps = std::iter::successors(Some((arrival, None)), |it| arrivals[it.0].2);
                    let step = |(arrival, edge): (usize, _)| {
                        let block = terrain.block(self.stops[arrivals[arrival].0 as usize].node);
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
                let edges = problem.flow.routes.numbered_edges(function, block);
                exits.extend(edges.map(|(number, edge)| {
                    (
                        self.stop_above(terrain.node(edge.target)),
                        Some(number),
                        cost(function, last, edge),
                    )
                }));
            } else {
                exits.extend(
                    stop.next.iter().map(|&next| (next, None, self.cost_of_entering(next))),
                );
            }
            exits
                .retain(|exit| terrain.horizons[self.stops[exit.0 as usize].node as usize] <= goal);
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
                if can_unbind || machine.is_unbound(read.slot) {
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
        let function = self.problem.body.function;
        let block = self.problem.terrain.block(self.stops[stop as usize].node);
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
        let (function, terrain) = (self.problem.body.function, &self.problem.terrain);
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
                for (number, edge) in self.problem.flow.routes.numbered_edges(function, block) {
                    let node = terrain.node(edge.target);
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

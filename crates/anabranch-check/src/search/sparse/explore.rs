//! The search for a path through a sparse graph: weighted A*, over symbolic states.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::mem::take;

use anabranch_ir::EdgeKind;
use smallvec::SmallVec;

use super::estimates::{Distance, Estimates};
use super::{Exit, Exits, SparseGraph};
use crate::flow::Slot;
use crate::search::budget::{Budget, OutOfBudget};
use crate::search::goal::{Condition, Step, World};
use crate::search::symbolic::{Holder, Joining, Machine, Memory, State, Visits};

/// From this many instructions, a slice may have too many paths, and they are tried merged.
const LARGE_SLICE: usize = 48;

/// Most searches for a possible path go nearly straight to the goal. Merging waits until one has
/// taken the steps of so many walks through its slice.
const DIRECT_WALKS: usize = 8;

/// A path that has come to a stop.
struct Arrival {
    stop: u32,
    state: State,
    distance: Distance,
    /// The arrival before, and the edge that was taken from it.
    from: Option<(usize, Option<usize>)>,
}

struct Exploration<'e, 'g, 'c, 'a> {
    graph: &'e SparseGraph<'g, 'c, 'a>,
    exits: Vec<Exits>,
    estimates: Estimates,
    /// A path that has bound this slot can be given up.
    stays_bound: Option<Slot>,
}

impl SparseGraph<'_, '_, '_> {
    /// The stops of a short path on which the slice finds the goal met.
    pub(in crate::search) fn search(
        &self,
        memory: &mut Memory,
        budget: &mut Budget,
    ) -> Result<Option<Vec<Step>>, OutOfBudget> {
        let stays_bound = match self.task.goal.condition {
            Condition::Unbound(slot) => {
                Some(slot).filter(|&it| !self.context.flow.accesses.is_unbound_anywhere(it))
            }
            _ => None,
        };
        let is_open = |stop: u32| {
            let live = &self.stops[stop as usize].live;
            stays_bound.is_none_or(|slot| live.binary_search(&Holder::Slot(slot)).is_ok())
        };
        let exits: Vec<_> = self.stops.iter().map(|stop| self.exits(stop)).collect();
        let estimates = Estimates::new(self, &exits, is_open);
        let exploration = Exploration { graph: self, exits, estimates, stays_bound };
        if self.task.slice.insts.len() >= LARGE_SLICE {
            let direct = |part: &mut _| exploration.run(Joining::Apart, memory, part);
            let share = DIRECT_WALKS * (self.task.slice.insts.len() + self.stops.len());
            if self.task.slice.world == World::Possible
                && let Ok(answer) = budget.lend(share, direct)
            {
                return Ok(answer);
            }
            let merged = |part: &mut _| exploration.run(Joining::Merged, memory, part);
            if let Ok(None) = budget.lend(budget.0 / 4, merged) {
                return Ok(None);
            }
        }
        exploration.run(Joining::Apart, memory, budget)
    }
}

impl Exploration<'_, '_, '_, '_> {
    fn run(
        &self,
        joining: Joining,
        memory: &mut Memory,
        budget: &mut Budget,
    ) -> Result<Option<Vec<Step>>, OutOfBudget> {
        let SparseGraph { context, shape, task, ref stops } = *self.graph;
        let function = context.function();
        let Ok(mut machine) = Machine::new(context, memory, task, None) else { return Ok(None) };
        let (state, distance) = (take(&mut machine.state), Distance::default());
        let mut arrivals = Vec::with_capacity(2 * stops.len());
        arrivals.push(Arrival { stop: 0, state, distance, from: None });
        let mut queue = BinaryHeap::from([Reverse((distance, 0))]);
        let mut visits = Visits::new(joining);
        'arrivals: while let Some(Reverse((rank, arrival))) = queue.pop() {
            let Arrival { stop: index, distance, .. } = arrivals[arrival];
            let stop = &stops[index as usize];
            machine.state = take(&mut arrivals[arrival].state);
            budget.spend(1 + stop.insts.len() + machine.state.size() + machine.take_effort())?;
            machine.collect(&stop.live);
            let is_join = shape.graph.predecessors(stop.node).len() > 1;
            if is_join && !visits.arrive(index, &mut machine, &stop.live) {
                continue;
            }
            let block = shape.block(stop.node);
            let last = function.terminator(block);
            for &inst in &stop.insts {
                if inst == task.goal.at && machine.can_meet_goal() {
                    return Ok(Some(self.path_to(&arrivals, arrival)));
                }
                if Some(inst) != last && machine.step(inst, EdgeKind::Next).is_err() {
                    continue 'arrivals;
                }
            }
            let last_in_slice = last.filter(|last| stop.insts.last() == Some(last));
            let leads_on =
                |it: &&Exit| self.estimates.remaining(task.goal.waypoints.len(), it.to).is_some();
            let mut exits = self.exits[index as usize].iter().filter(leads_on).peekable();
            let (mut before, first) = (take(&mut machine.state), arrivals.len());
            let mut aheads = SmallVec::<[_; 3]>::new();
            while let Some(exit) = exits.next() {
                let is_last = exits.peek().is_none();
                machine.state = if is_last { take(&mut before) } else { before.clone() };
                if let Some(edge) = exit.edge.map(|number| &function.edges(block)[number]) {
                    if last_in_slice.is_some_and(|last| machine.step(last, edge.kind).is_err()) {
                        continue;
                    }
                    machine.pass_arguments(edge);
                }
                if let Some(ahead) = self.estimates.remaining(machine.waypoints_passed(), exit.to)
                    && self.stays_bound.is_none_or(|slot| machine.is_unbound(slot))
                {
                    let (distance, from) =
                        (distance + Distance::of(exit), Some((arrival, exit.edge)));
                    let state = take(&mut machine.state);
                    arrivals.push(Arrival { stop: exit.to, state, distance, from });
                    aheads.push(ahead);
                }
            }
            for (next, &ahead) in (first..).zip(&aheads) {
                let distance = &mut arrivals[next].distance;
                if joining == Joining::Apart && aheads.len() == 1 {
                    distance.excuse_detour(ahead, rank);
                }
                // Paths merge best when they come to a join together.
                let rank = match joining {
                    Joining::Apart => distance.with_remaining(ahead),
                    Joining::Merged => *distance,
                };
                queue.push(Reverse((rank, next)));
            }
        }
        Ok(None)
    }

    fn path_to(&self, arrivals: &[Arrival], last: usize) -> Vec<Step> {
        let step = |(arrival, edge): (usize, _)| {
            let stop = &self.graph.stops[arrivals[arrival].stop as usize];
            Step { block: self.graph.shape.block(stop.node), edge }
        };
        let backwards = std::iter::successors(Some((last, None)), |it| arrivals[it.0].from);
        let mut steps: Vec<_> = backwards.map(step).collect();
        steps.reverse();
        steps
    }
}

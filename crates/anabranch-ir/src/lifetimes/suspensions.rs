//! What a generator or a coroutine holds while it is suspended.

use super::contents::Contents;
use super::{Holder, Liveness, Markers, Numbering};
use crate::function::Function;
use crate::ids::{Block, Inst};
use crate::ownership::Flows;
use crate::shared_set::{Set, SetPool};
use crate::syntax::Op;

/// The suspension points of a verified function, and the state that a compiled generator needs.
///
/// A function that cannot suspend has no points and no state.
#[derive(Clone, Debug)]
pub struct Suspensions {
    pool: SetPool,
    numbering: Numbering,
    points: Vec<Point>,
    state: Set,
}

#[derive(Clone, Copy, Debug)]
struct Point {
    inst: Inst,
    saved: Set,
    released: Set,
}

/// A `yield`, `yield from`, `await` or step of `async for` that control can reach.
#[derive(Clone, Copy, Debug)]
pub struct Suspension<'a> {
    all: &'a Suspensions,
    index: usize,
}

impl Suspensions {
    /// Finds the suspension points of a function.
    pub fn new(function: &Function) -> Self {
        let numbering = Numbering::of(function);
        let mut all =
            Self { pool: SetPool::default(), numbering, points: Vec::new(), state: Set::EMPTY };
        let order = function.reverse_postorder();
        let suspends = |inst: &Inst| function.op(*inst).properties().suspends();
        let mut blocks = order.clone();
        blocks.retain(|&block| function.insts(block).iter().any(suspends));
        if blocks.is_empty() {
            return all;
        }

        let (flows, pool) = (Flows::new(function), &mut all.pool);
        let contents = Contents::new(function, &order, &flows, pool);
        let needed = Liveness::new(function, &order, &flows, Markers::Ignore, pool);
        let held = (function.info.released)
            .then(|| Liveness::new(function, &order, &flows, Markers::Count, pool));
        let owns = flows
            .values_from(function, |it| function.op(it).gives_reference() && contents.may_give(it));
        let owning = pool.collect(numbering.marked(&owns));
        // A constant is made again, but which one a parameter was passed has to be remembered.
        let mut varies = flows.values_from(function, |inst| contents.may_give(inst));
        for &inst in order.iter().flat_map(|&block| function.insts(block)) {
            if let (Op::Const(_), Some(result)) = (function.op(inst), function.result(inst)) {
                varies[result.index()] = false;
            }
        }
        let varying = pool.collect(numbering.marked(&varies));
        let of_frame = function.variables().filter(|&variable| !function.is_private(variable));
        let of_frame = pool.collect(of_frame.map(|variable| variable.index()));

        for block in blocks {
            let mut needed_after = live_across(function, &needed, block, pool);
            let mut held_after = held.as_ref().map(|held| live_across(function, held, block, pool));
            let mut bound = contents.on_entry(block);
            for &inst in function.insts(block) {
                if suspends(&inst) {
                    let live = needed_after.pop().unwrap_or_default();
                    let (variables, values) =
                        (pool.intersection(live, bound), pool.intersection(live, varying));
                    let saved =
                        [values, of_frame].into_iter().fold(variables, |a, b| pool.union(a, b));

                    let operands = function.operands(inst).iter().map(|&v| numbering.value(v));
                    let operands = pool.collect(operands);
                    let lingering = held_after.as_mut().and_then(Vec::pop).unwrap_or_default();
                    let unneeded = pool.union(lingering, operands);
                    let unneeded = pool.difference(unneeded, live);
                    let (variables, values) =
                        (pool.intersection(unneeded, bound), pool.intersection(unneeded, owning));
                    all.points.push(Point { inst, saved, released: pool.union(variables, values) });
                }
                bound = contents.after(inst, bound, pool);
            }
        }
        all.points.sort_by_key(|point| (function.span(point.inst), point.inst));
        let sets = all.points.iter().flat_map(|point| [point.saved, point.released]);
        all.state = sets.fold(Set::EMPTY, |state, set| pool.union(state, set));
        all
    }

    /// The points, in the order of the source. Each copy of a `finally` body has its own.
    pub fn points(&self) -> impl ExactSizeIterator<Item = Suspension<'_>> + DoubleEndedIterator {
        (0..self.points.len()).map(|index| Suspension { all: self, index })
    }

    /// The point that has this [number](Suspension::number).
    pub fn point(&self, number: usize) -> Option<Suspension<'_>> {
        (1..=self.points.len())
            .contains(&number)
            .then(|| Suspension { all: self, index: number - 1 })
    }

    /// All that is saved or released at any point: what the generator's object needs room for,
    /// besides the arguments that wait there for its start.
    pub fn state(&self) -> impl Iterator<Item = Holder> + '_ {
        self.holders(self.state)
    }

    fn holders(&self, set: Set) -> impl Iterator<Item = Holder> + '_ {
        self.pool.iter(set).map(|number| self.numbering.holder(number))
    }
}

impl<'a> Suspension<'a> {
    /// Counts from 1, which leaves 0 for a generator that has not started.
    pub fn number(self) -> usize {
        self.index + 1
    }

    /// The instruction that suspends.
    pub fn inst(self) -> Inst {
        self.all.points[self.index].inst
    }

    /// What is used after it resumes, normally or in a handler that `throw()` or `close()` reaches.
    /// Cells and pinned variables are always among them, and constants never.
    pub fn saved(self) -> impl Iterator<Item = Holder> + 'a {
        self.all.holders(self.all.points[self.index].saved)
    }

    /// What is held while it is suspended only to be released afterwards, such as the value yielded.
    pub fn released(self) -> impl Iterator<Item = Holder> + 'a {
        self.all.holders(self.all.points[self.index].released)
    }
}

/// For each suspension of a block, the last first: what is live after it, its result aside.
fn live_across(
    function: &Function,
    liveness: &Liveness<'_>,
    block: Block,
    pool: &mut SetPool,
) -> Vec<Set> {
    let numbering = Numbering::of(function);
    let mut live = liveness.on_exit(block, pool);
    let mut across = Vec::new();
    for &inst in function.insts(block).iter().rev() {
        live =
            liveness.writes(inst).fold(live, |set, it| pool.with(set, numbering.number(it), false));
        across.extend(function.op(inst).properties().suspends().then_some(live));
        live = liveness.uses(inst).fold(live, |set, it| pool.with(set, numbering.number(it), true));
    }
    across
}

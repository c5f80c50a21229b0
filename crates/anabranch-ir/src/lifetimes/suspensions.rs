//! What a generator or a coroutine holds while it is suspended.

use super::contents::Contents;
use super::{Holder, Liveness, Markers, Numbering};
use crate::analysis::BitSet;
use crate::function::Function;
use crate::ids::{Block, Inst, Value, Variable};
use crate::ownership::Flows;

/// The suspension points of a verified function, and the state that a compiled generator needs.
///
/// A function that cannot suspend has no points and no state.
#[derive(Clone, Debug)]
pub struct Suspensions {
    numbering: Numbering,
    points: Vec<Point>,
    state: BitSet,
}

#[derive(Clone, Debug)]
struct Point {
    inst: Inst,
    saved: BitSet,
    released: BitSet,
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
        let order = function.reverse_postorder();
        let mut insts = order.iter().flat_map(|&block| function.insts(block));
        let can_suspend = insts.any(|&inst| suspends(function, inst));
        let numbering = Numbering::new(function, &order);
        let mut points =
            if can_suspend { find_points(function, &order, &numbering) } else { Vec::new() };
        points.sort_by_key(|point| (function.span(point.inst), point.inst));
        let mut state = BitSet::new();
        for point in &points {
            state.unite(&point.saved);
            state.unite(&point.released);
        }
        Self { numbering, points, state }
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
        self.numbering.holders(&self.state)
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
        self.all.numbering.holders(&self.all.points[self.index].saved)
    }

    /// What is held while it is suspended only to be released afterwards, such as the value
    /// yielded.
    pub fn released(self) -> impl Iterator<Item = Holder> + 'a {
        self.all.numbering.holders(&self.all.points[self.index].released)
    }
}

fn suspends(function: &Function, inst: Inst) -> bool {
    function.op(inst).properties().suspends()
}

fn find_points(function: &Function, order: &[Block], numbering: &Numbering) -> Vec<Point> {
    let flows = Flows::new(function, order);
    let contents = Contents::new(function, &flows);
    // A constant is made again, but which one a parameter was passed has to be remembered.
    let mut varies = contents.bound_values.clone();
    for (index, varies) in varies.iter_mut().enumerate() {
        *varies &= function.constant_of(Value::from_index(index)).is_none();
    }
    let needed = Liveness::new(function, order, &flows, numbering, Markers::Ignore, &varies);
    let owns = contents.owning_values(&flows);
    let markers = if function.info.released { Markers::Count } else { Markers::Ignore };
    let held = Liveness::new(function, order, &flows, numbering, markers, &owns);
    let of_frame = function.variables().filter(|&variable| !function.is_private(variable));
    let of_frame: BitSet = of_frame.map(Variable::index).collect();

    let mut points = Vec::new();
    for &block in order {
        if !function.insts(block).iter().any(|&inst| suspends(function, inst)) {
            continue;
        }
        let mut across = live_across(function, &needed, block, false)
            .zip(live_across(function, &held, block, true));
        let mut empty = contents.empty_on_entry(block);
        for &inst in function.insts(block) {
            if suspends(function, inst)
                && let Some((mut saved, mut released)) = across.next()
            {
                released.subtract(&saved);
                released.subtract(&empty);
                saved.subtract(&empty);
                saved.unite(&of_frame);
                points.push(Point { inst, saved, released });
            }
            contents.step(inst, &mut empty);
        }
    }
    points
}

/// For each suspension of a block, what is live after it but for its result, and its operands too
/// if `with_operands`.
fn live_across(
    function: &Function,
    liveness: &Liveness<'_>,
    block: Block,
    with_operands: bool,
) -> impl Iterator<Item = BitSet> + use<> {
    let numbering = liveness.numbering;
    let mut live = liveness.on_exit(block);
    let mut across = Vec::new();
    for &inst in function.insts(block).iter().rev() {
        live.subtract(&numbering.set(liveness.writes(inst)));
        let after = live.clone();
        live.unite(&numbering.set(liveness.uses(inst)));
        if suspends(function, inst) {
            across.push(if with_operands { live.clone() } else { after });
        }
    }
    across.into_iter().rev()
}

//! `release` and `release-late`: put a `release` or a `release_variable` at each death that
//! [`Lifetimes`] finds, and remove the markers that kept Python's lifetimes.
//!
//! They take either form, and a function that is released already. They refuse one whose result
//! would be quadratic even after [`sharing`].

mod sharing;

use super::Refusal;
use super::endless::pick_anchors;
use crate::analysis::BitSet;
use crate::editor::surgery::{
    EdgeAt, count_ways_in, empty_dead_blocks, implicit_at_start, insert_all, last_inst,
    prologue_length, proportionate_size, retain_parameters,
};
use crate::function::Function;
use crate::ids::{Block, Inst};
use crate::lifetimes::{Holder, Lifetimes, Markers};
use crate::origin::{Origin, Role};
use crate::syntax::Op;

/// The most releases on edges, besides sixteen for each instruction.
const LIMIT: usize = 1_000_000;

/// An edge, and what dies on it.
type Deaths = (EdgeAt, BitSet);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Timing {
    AtOnce,
    AtEndOfBlock,
}

pub(super) fn run(function: &mut Function, timing: Timing) -> Result<(), Refusal> {
    place(function, timing, Markers::Ignore)?;
    free_before_endless_loops(function)
}

/// Runs another pass on a released function. A pass may make two values one, so meanwhile each
/// `release` is only a marker of how long its operand lives.
pub(super) fn around(
    function: &mut Function,
    pass: impl FnOnce(&mut Function) -> Result<(), Refusal>,
) -> Result<(), Refusal> {
    turn_releases_into_markers(function);
    let outcome = pass(function);
    let placed = place(function, Timing::AtOnce, Markers::Count);
    outcome.and(placed.and_then(|()| free_before_endless_loops(function)))
}

fn turn_releases_into_markers(function: &mut Function) {
    for data in function.insts.values_mut().filter(|data| data.op == Op::Release) {
        data.op = Op::Keep;
    }
    function.info.released = false;
}

/// A value that only a marker holds in an endless loop never dies, and once the marker is gone
/// nothing would free it when the loop raises. A second placement sees its true last use.
fn free_before_endless_loops(function: &mut Function) -> Result<(), Refusal> {
    if pick_anchors(&function.graph(), function.blocks()).is_empty() {
        return Ok(());
    }
    turn_releases_into_markers(function);
    place(function, Timing::AtOnce, Markers::Count)
}

fn place(function: &mut Function, timing: Timing, markers: Markers) -> Result<(), Refusal> {
    let order = empty_dead_blocks(function);
    let mut lifetimes = Lifetimes::with_markers(function, &order, markers);
    let mut on_edges: Vec<Deaths> = Vec::new();
    for &block in &order {
        let sets = lifetimes.sets_on_edges(block).iter().enumerate();
        on_edges
            .extend(sets.filter(|(_, it)| !it.is_empty()).map(|(i, it)| ((block, i), it.clone())));
    }
    // Only sharing can lead to a refusal, and a refusal must leave the function as it was.
    let original =
        sharing::exceed(&on_edges, proportionate_size(function)).then(|| function.clone());
    retain_parameters(function, |value| lifetimes.needed[value.index()]);
    if let Some(original) = original {
        on_edges = sharing::share(function, &order, &lifetimes, on_edges);
        let limit = LIMIT + 16 * original.inst_count();
        if sharing::exceed(&on_edges, limit) {
            *function = original;
            return Err(Refusal(format!("its edges would need more than {limit} releases")));
        }
    }

    lifetimes.idle_clears.sort_unstable();
    let mut writer =
        BlockWriter { timing, insts: Vec::new(), waiting: Vec::new(), latest: Vec::new() };
    order.iter().for_each(|&block| writer.rewrite(function, block, &lifetimes));

    let ways_in = if on_edges.is_empty() { Vec::new() } else { count_ways_in(function) };
    for ((block, index), dying) in on_edges {
        let last = last_inst(function, block);
        let origin = function.origin(last).implicit();
        let releases: Vec<_> = lifetimes
            .numbering
            .holders(&dying)
            .map(|holder| release(function, holder, origin))
            .collect();
        let target = function.edges(block)[index].target;
        let (block, place) = if function.op(last) == Op::Jump {
            (block, function.insts(block).len() - 1)
        } else if ways_in[target.index()] == 1 {
            (target, prologue_length(function, target))
        } else {
            (function.split_edge(block, index), 0)
        };
        insert_all(function, block, place, &releases);
    }
    function.info.released = true;
    Ok(())
}

fn release(function: &mut Function, holder: Holder, origin: Origin) -> Inst {
    match holder {
        Holder::Value(value) => function.make_inst(Op::Release, &[value], origin),
        Holder::Variable(variable) => {
            function.make_inst(Op::ReleaseVariable(variable), &[], origin)
        }
    }
}

/// Places the releases inside blocks.
struct BlockWriter {
    timing: Timing,
    insts: Vec<Inst>,
    /// The releases that wait for the end of the block.
    waiting: Vec<Option<Inst>>,
    /// For each variable, where in `waiting` its release is.
    latest: Vec<Option<usize>>,
}

impl BlockWriter {
    fn rewrite(&mut self, function: &mut Function, block: Block, lifetimes: &Lifetimes) {
        self.latest.resize(function.variable_count(), None);
        let (count, prologue) = (function.insts(block).len(), prologue_length(function, block));
        let at_start = implicit_at_start(function, block);
        let mut deaths = lifetimes.deaths(block).iter().peekable();
        let mut due = Vec::new();
        while let Some(death) = deaths.next_if(|death| death.after.is_none()) {
            due.push((death.holder, at_start));
        }
        for index in 0..count {
            let inst = function.insts(block)[index];
            if index >= prologue {
                due.drain(..).for_each(|(holder, origin)| self.free(function, holder, origin));
            }
            if index + 1 == count {
                self.flush(function);
            }
            let op = function.op(inst);
            if !matches!(op, Op::Keep | Op::Release)
                && lifetimes.idle_clears.binary_search(&inst).is_err()
            {
                // A variable's old content cannot wait beyond the next thing that happens to it.
                let early = op.variable().filter(|_| !matches!(op, Op::Check(_)));
                let early = early.and_then(|variable| self.latest[variable.index()].take());
                self.insts.extend(early.and_then(|place| self.waiting[place].take()));
                self.insts.push(inst);
            }
            while let Some(death) = deaths.next_if(|death| death.after == Some(inst)) {
                due.push((death.holder, origin_after(function, inst)));
            }
        }
        function.set_insts(block, &self.insts);
        self.insts.clear();
    }

    fn free(&mut self, function: &mut Function, holder: Holder, origin: Origin) {
        let inst = release(function, holder, origin);
        if self.timing == Timing::AtOnce || origin.role == Role::Deletion {
            return self.insts.push(inst);
        }
        if let Holder::Variable(variable) = holder {
            self.latest[variable.index()] = Some(self.waiting.len());
        }
        self.waiting.push(Some(inst));
    }

    fn flush(&mut self, function: &Function) {
        for inst in self.waiting.drain(..).flatten() {
            if let Some(variable) = function.op(inst).variable() {
                self.latest[variable.index()] = None;
            }
            self.insts.push(inst);
        }
    }
}

/// The release that stands for a `del` says so, and the next `release` pass respects it.
fn origin_after(function: &Function, inst: Inst) -> Origin {
    let origin = function.origin(inst);
    if origin.role == Role::Deletion { origin } else { origin.implicit() }
}

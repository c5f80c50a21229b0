//! The order in which segments are lifted, and the block parameters where their stacks meet.
//!
//! Segments go in reverse postorder, so that all the forward edges into one are known before it
//! starts, and only the slots on which they disagree become parameters.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use anabranch_ir::{Block, Function, Inst, Value};
use smallvec::SmallVec;

use super::stack::{Slot, Snapshot, Stack};
use crate::budget::Budget;
use crate::error::{Fault, Result, bail};
use crate::steps::{Label, Program};

/// What to assume about the edges that arrive after their target was lifted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Joining {
    /// They bring the stack back as it was. Every compiler's loops do.
    Hopeful,
    /// They may change any value, so each becomes a parameter.
    Cautious,
}

/// An edge into a segment.
#[derive(Clone, Copy)]
pub(super) struct Arrival {
    pub block: Block,
    pub edge: u8,
    pub stack: Snapshot,
    /// The last instruction before the edge that did any work.
    pub latest: Option<Inst>,
}

#[derive(Default)]
struct Entry {
    rank: u32,
    edge_count: u32,
    block: Option<Block>,
    /// The newest of its arrivals that are waiting, as an index into [`Joins::waiting`].
    newest: Option<u32>,
    /// For a handler, the stack that it would get if nothing turns out to raise to it.
    expected: Option<Snapshot>,
    /// The stack that it was lifted with.
    stack: Option<Snapshot>,
    /// The positions on the stack that are its parameters, lowest first.
    parameters: SmallVec<[u32; 2]>,
}

pub(super) struct Joins<'a> {
    entries: Vec<Entry>,
    /// Each arrival, and the one before it at the same segment.
    waiting: Vec<(Arrival, Option<u32>)>,
    ready: BinaryHeap<Reverse<(u32, Label)>>,
    joining: Joining,
    budget: &'a Budget,
    /// A late edge changed a value that is not a parameter, so the function is wrong.
    pub needs_caution: bool,
}

impl<'a> Joins<'a> {
    pub(super) fn new(program: &Program<'_>, joining: Joining, budget: &'a Budget) -> Self {
        let mut entries: Vec<_> = program.segments.iter().map(|_| Entry::default()).collect();
        let exits = |label: Label| program.segments[label as usize].exits.clone();
        let mut rank = entries.len() as u32;
        let mut path = SmallVec::<[_; 16]>::new();
        path.push((0, exits(0)));
        entries[0].edge_count = 1;
        while let Some((label, rest)) = path.last_mut() {
            if let Some(exit) = rest.next() {
                let target = program.exits[exit as usize];
                entries[target as usize].edge_count += 1;
                if entries[target as usize].edge_count == 1 {
                    path.push((target, exits(target)));
                }
            } else {
                rank -= 1;
                entries[*label as usize].rank = rank;
                path.pop();
            }
        }
        let (waiting, ready) = Default::default();
        Self { entries, waiting, ready, joining, budget, needs_caution: false }
    }

    /// Whether only one jump leads to the segment, so that it needs no block of its own.
    pub(super) fn has_one_way_in(&self, label: Label) -> bool {
        self.entries[label as usize].edge_count == 1
    }

    pub(super) fn closes_loop(&self, from: Label, to: Label) -> bool {
        self.entries[to as usize].rank <= self.entries[from as usize].rank
    }

    pub(super) fn block(&mut self, label: Label, function: &mut Function) -> Block {
        *self.entries[label as usize].block.get_or_insert_with(|| function.add_block())
    }

    /// Notes an edge that was just added to the segment's [block](Self::block).
    pub(super) fn arrive(
        &mut self,
        label: Label,
        arrival: Arrival,
        function: &mut Function,
        stack: &Stack<'_>,
    ) -> Result<()> {
        let entry = &mut self.entries[label as usize];
        if entry.stack.is_some() {
            return self.pass_arguments(label, arrival, function, stack);
        }
        match entry.newest {
            Some(newest) => same_depth(self.waiting[newest as usize].0.stack, arrival.stack)?,
            None if entry.expected.is_some() => {}
            None => self.ready.push(Reverse((entry.rank, label))),
        }
        let before = entry.newest.replace(self.waiting.len() as u32);
        self.waiting.push((arrival, before));
        Ok(())
    }

    /// Whether a segment will be lifted, or has been.
    pub(super) fn is_awaited(&self, label: Label) -> bool {
        let entry = &self.entries[label as usize];
        entry.expected.is_some() || entry.newest.is_some()
    }

    /// Has a handler lifted even if no edge arrives, since code that is added later may raise.
    pub(super) fn expect(&mut self, label: Label, stack: Snapshot) {
        let entry = &mut self.entries[label as usize];
        entry.expected = Some(stack);
        self.ready.push(Reverse((entry.rank, label)));
    }

    pub(super) fn next_ready(&mut self) -> Option<Label> {
        self.ready.pop().map(|Reverse((_, label))| label)
    }

    /// Sets the stack for a segment that is ready. Gives the [`Arrival::latest`] of its only edge.
    pub(super) fn open(
        &mut self,
        label: Label,
        function: &mut Function,
        stack: &mut Stack<'_>,
    ) -> Result<Option<Inst>> {
        let Entry { newest, expected, .. } = self.entries[label as usize];
        let (first, mut link) = match (newest, expected) {
            (Some(newest), _) => self.waiting[newest as usize],
            (None, stack) => {
                let stack = stack.expect("it is ready");
                (Arrival { block: Block::ENTRY, edge: 0, stack, latest: None }, None)
            }
        };
        let latest = first.latest.filter(|_| link.is_none());
        stack.restore(first.stack)?;

        let mut positions = SmallVec::<[u32; 2]>::new();
        if self.joining == Joining::Cautious {
            self.budget.spend(stack.slots().len())?;
            let slots = stack.slots().iter().zip(0..);
            positions.extend(slots.filter_map(|(s, at)| matches!(s, Slot::Value(_)).then_some(at)));
        }
        while let Some(index) = link {
            let other;
            (other, link) = self.waiting[index as usize];
            let (mut ours, mut theirs) = (first.stack, other.stack);
            while ours != theirs
                && let (Some(a), Some(b)) = (stack.split(ours), stack.split(theirs))
            {
                self.budget.spend(1)?;
                (ours, theirs) = (a.1, b.1);
                if a.0 != b.0 {
                    both_values(a.0, b.0)?;
                    positions.push(ours.depth);
                }
            }
        }
        positions.sort_unstable();
        positions.dedup();

        let block = self.block(label, function);
        for &position in &positions {
            stack.set(position, Slot::Value(function.add_block_parameter(block)));
        }
        let entry = &mut self.entries[label as usize];
        link = newest.filter(|_| !positions.is_empty());
        (entry.stack, entry.parameters) = (Some(stack.snapshot()?), positions);
        while let Some(index) = link {
            let arrival;
            (arrival, link) = self.waiting[index as usize];
            self.pass_arguments(label, arrival, function, stack)?;
        }
        Ok(latest)
    }

    fn pass_arguments(
        &mut self,
        label: Label,
        arrival: Arrival,
        function: &mut Function,
        stack: &Stack<'_>,
    ) -> Result<()> {
        let entry = &self.entries[label as usize];
        let (mut ours, mut theirs) = (entry.stack.expect("it is open"), arrival.stack);
        same_depth(ours, theirs)?;
        let mut positions = &entry.parameters[..];
        let mut arguments = SmallVec::<[Value; 4]>::new();
        while (ours != theirs || !positions.is_empty())
            && let (Some(a), Some(b)) = (stack.split(ours), stack.split(theirs))
        {
            self.budget.spend(1)?;
            (ours, theirs) = (a.1, b.1);
            if positions.last() == Some(&ours.depth) {
                positions.split_off_last();
                arguments.push(both_values(a.0, b.0)?);
            } else if a.0 != b.0 {
                both_values(a.0, b.0)?;
                self.needs_caution = true;
            }
        }
        if !arguments.is_empty() {
            arguments.reverse();
            function.set_arguments(arrival.block, arrival.edge.into(), &arguments);
        }
        Ok(())
    }
}

fn same_depth(a: Snapshot, b: Snapshot) -> Result<()> {
    if a.depth != b.depth {
        bail!("paths meet with unequal stack depths, {} and {}", a.depth, b.depth);
    }
    Ok(())
}

/// The second slot's value. Slots that differ where paths meet must both be values.
fn both_values(a: Slot, b: Slot) -> Result<Value> {
    match (a, b) {
        (Slot::Value(_), Slot::Value(value)) => Ok(value),
        _ => Err(Fault::new("paths meet with different kinds of slot on the stack")),
    }
}

//! The abstract stack, and snapshots of it that share their lower parts.
//!
//! Every edge needs a snapshot, and a long display of conditional expressions has as many edges as
//! its stack is deep: copies would take quadratic space.

use anabranch_ir::{Value, Variable};

use crate::budget::Budget;
use crate::error::{Fault, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Slot {
    Value(Value),
    Null,
    /// What a frame slot held before a comprehension took it for this variable.
    Saved {
        slot: u32,
        variable: Variable,
    },
}

/// The stack at some moment: a node, counted from 1, or none for the empty stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Snapshot {
    node: u32,
    pub depth: u32,
}

impl Snapshot {
    const EMPTY: Self = Self { node: 0, depth: 0 };
}

pub(super) struct Stack<'a> {
    slots: Vec<Slot>,
    /// The node of each slot, for as far up as the slots have not changed since it was made.
    frozen: Vec<u32>,
    /// A slot and the node below it.
    nodes: Vec<(Slot, u32)>,
    budget: &'a Budget,
}

#[cold]
fn underflow() -> Fault {
    Fault::new("the stack underflows")
}

impl<'a> Stack<'a> {
    pub(super) fn new(budget: &'a Budget) -> Self {
        Self { slots: Vec::with_capacity(16), frozen: Vec::new(), nodes: Vec::new(), budget }
    }

    #[inline]
    pub(super) fn slots(&self) -> &[Slot] {
        &self.slots
    }

    #[inline]
    pub(super) fn push(&mut self, slot: Slot) {
        self.slots.push(slot);
    }

    #[inline]
    pub(super) fn pop(&mut self) -> Result<Slot> {
        let slot = self.slots.pop().ok_or_else(underflow)?;
        self.frozen.truncate(self.slots.len());
        Ok(slot)
    }

    #[inline]
    pub(super) fn pop_many(&mut self, count: u32) -> Result<impl Iterator<Item = Slot>> {
        let start = self.start_of(count)?;
        self.frozen.truncate(start);
        Ok(self.slots.drain(start..))
    }

    #[inline]
    pub(super) fn peek(&self, depth: u32) -> Result<Slot> {
        self.slots.get(self.start_of(depth)?).copied().ok_or_else(underflow)
    }

    /// The top `count` slots, at least one, to be rearranged.
    #[inline]
    pub(super) fn top_mut(&mut self, count: u32) -> Result<&mut [Slot]> {
        self.peek(count)?;
        self.budget.spend(count as usize / 16)?;
        let start = self.start_of(count)?;
        self.frozen.truncate(start);
        Ok(&mut self.slots[start..])
    }

    pub(super) fn set(&mut self, position: u32, slot: Slot) {
        self.frozen.truncate(position as usize);
        self.slots[position as usize] = slot;
    }

    #[inline]
    fn start_of(&self, count: u32) -> Result<usize> {
        self.slots.len().checked_sub(count as usize).ok_or_else(underflow)
    }

    pub(super) fn snapshot(&mut self) -> Result<Snapshot> {
        self.snapshot_to(self.slots.len() as u32)
    }

    /// A snapshot of the lowest `depth` slots.
    pub(super) fn snapshot_to(&mut self, depth: u32) -> Result<Snapshot> {
        let Some(last) = (depth as usize).checked_sub(1) else { return Ok(Snapshot::EMPTY) };
        if last >= self.slots.len() {
            return Err(underflow());
        }
        while self.frozen.len() <= last {
            self.budget.spend(1)?;
            let below = self.frozen.last().copied().unwrap_or(0);
            self.nodes.push((self.slots[self.frozen.len()], below));
            self.frozen.push(self.nodes.len() as u32);
        }
        Ok(Snapshot { node: self.frozen[last], depth })
    }

    /// A snapshot's top slot and the rest of it, unless it is empty.
    pub(super) fn split(&self, snapshot: Snapshot) -> Option<(Slot, Snapshot)> {
        let (slot, node) = self.nodes[(snapshot.node as usize).checked_sub(1)?];
        Some((slot, Snapshot { node, depth: snapshot.depth - 1 }))
    }

    pub(super) fn restore(&mut self, mut snapshot: Snapshot) -> Result<()> {
        let depth = snapshot.depth as usize;
        self.slots.resize(depth, Slot::Null);
        self.frozen.resize(depth, 0);
        while let Some((slot, below)) = self.split(snapshot) {
            let position = below.depth as usize;
            if self.frozen[position] == snapshot.node {
                break;
            }
            self.budget.spend(1)?;
            (self.slots[position], self.frozen[position]) = (slot, snapshot.node);
            snapshot = below;
        }
        Ok(())
    }
}

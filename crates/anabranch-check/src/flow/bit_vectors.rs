//! The two bit-vector analyses. Each takes 64 slots at a time, so a block's state is a machine
//! word however many variables there are, and writes its results into the accesses.

use anabranch_ir::{Block, EdgeKind, Function, FunctionKind};

use super::accesses::{Access, Accesses, Action, Slot};
use super::cfg::{Cfg, Exits};
use super::windows::{Window, Windows};

/// A function's graph and accesses. The buffers serve one function after another.
#[derive(Default)]
pub(crate) struct Flow {
    pub(crate) cfg: Cfg,
    pub(crate) accesses: Accesses,
    live_on_entry: Vec<u64>,
    windows: Windows,
    bits: BitFlow,
}

impl Flow {
    pub(crate) fn scan(&mut self, function: &Function, exits: impl FnMut(Block) -> Exits) {
        self.cfg.trace(function, Block::ENTRY, exits);
        self.accesses.scan(function, &self.cfg);
        self.bits.link(function, &self.cfg);
        self.windows.clear();
        if self.accesses.slot_count() > u64::BITS as usize {
            self.windows.survey(function, &self.cfg);
        }
    }

    pub(crate) fn solve_bindings(
        &mut self,
        function: &Function,
        starts_unbound: impl Fn(&Accesses, Slot) -> bool,
    ) {
        let mut list = std::mem::take(&mut self.accesses.list);
        let slot_count = self.accesses.slot_count() as u32;
        for word in list.chunk_by_mut(|a, b| a.slot.word() == b.slot.word()) {
            let first = word[0].slot.word() * u64::BITS;
            let slots = (first..slot_count.min(first + u64::BITS)).map(Slot);
            let bits = |test: &dyn Fn(Slot) -> bool| {
                slots.clone().filter(|&slot| test(slot)).fold(0, |bits, slot| bits | slot.bit())
            };
            let unbound = bits(&|slot| starts_unbound(&self.accesses, slot));
            // An access starts out as surely bound.
            if unbound != 0 || word.iter().any(|access| access.action.unbinds()) {
                let is_class = function.info.kind == FunctionKind::Class;
                let is_deleted = |slot| self.accesses.has(slot, Action::Delete);
                let falls_back = if is_class { bits(&is_deleted) } else { 0 };
                let mut state = Bindings { unbound, bound: !unbound };
                for (window, run) in self.windows.around(&self.cfg, word) {
                    state = self.bits.bindings(window, run, state, falls_back);
                }
            }
        }
        self.accesses.list = list;
    }

    pub(crate) fn solve_liveness(&mut self) {
        self.live_on_entry.clear();
        self.live_on_entry.resize(self.accesses.slot_count().div_ceil(u64::BITS as usize), 0);
        for word in self.accesses.list.chunk_by_mut(|a, b| a.slot.word() == b.slot.word()) {
            let live = &mut self.live_on_entry[word[0].slot.word() as usize];
            for (window, run) in self.windows.around(&self.cfg, word).rev() {
                *live = self.bits.liveness(window, run, *live);
            }
        }
    }

    pub(crate) fn is_live_on_entry(&self, slot: Slot) -> bool {
        self.live_on_entry[slot.word() as usize] & slot.bit() != 0
    }
}

/// Which of a word's slots may be without a value, and which may have one.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Bindings {
    unbound: u64,
    bound: u64,
}

/// The positions that a block's open edges lead to. The last is for the unwind edge.
type Successors = [u32; 3];

/// In place of an edge. It lies past every window.
const NOWHERE: u32 = u32::MAX;

/// The state at the start of each block of a window.
#[derive(Default)]
struct BitFlow {
    /// By position. Every word reads them, so they are copied out of the blocks.
    successors: Vec<Successors>,
    bindings: Vec<Bindings>,
    live: Vec<u64>,
}

impl BitFlow {
    fn link(&mut self, function: &Function, cfg: &Cfg) {
        self.successors.clear();
        self.successors.extend(cfg.order.iter().map(|&block| {
            let mut successors = [NOWHERE; 3];
            for (index, edge) in cfg.numbered_edges(function, block) {
                let index = if edge.kind == EdgeKind::Unwind { 2 } else { index };
                successors[index] = cfg.position(edge.target) as u32;
            }
            successors
        }));
    }

    /// Sets `may_be_unbound` and `may_be_bound` for the accesses of one word, and gives the state
    /// at the window's gate. A class body's read of a slot that `falls_back` may find the global
    /// instead, which proves nothing to a later `del`.
    fn bindings(
        &mut self,
        window: Window,
        accesses: &mut [Access],
        first: Bindings,
        falls_back: u64,
    ) -> Bindings {
        self.bindings.clear();
        self.bindings.resize(window.positions.len(), Bindings::default());
        window.entrances().for_each(|index| self.bindings[index] = first);
        let start = window.positions.start;
        let mut again = true;
        while std::mem::take(&mut again) {
            let mut pending = accesses.iter_mut().peekable();
            for position in window.positions.clone() {
                let (mut state, mut unwinding) = (self.bindings[position - start], None);
                while let Some(access) = pending.next_if(|a| a.position as usize == position) {
                    let bit = access.slot.bit();
                    access.may_be_unbound = state.unbound & bit != 0;
                    access.may_be_bound = state.bound & bit != 0;
                    unwinding = access.ends_block.then_some(state);
                    // A slot that is neither bound nor unbound is past a read that cannot succeed.
                    let passes = match access.action {
                        Action::Peek | Action::Capture => continue,
                        Action::Read if falls_back & bit != 0 => continue,
                        Action::Read | Action::Delete => state.bound & bit,
                        Action::Write | Action::Clear => (state.bound | state.unbound) & bit,
                    };
                    // A read that succeeds proves a value, so one mistake gives one finding.
                    state = Bindings { unbound: state.unbound & !bit, bound: state.bound & !bit };
                    *(if access.action.unbinds() {
                        &mut state.unbound
                    } else {
                        &mut state.bound
                    }) |= passes;
                }
                let outs = [state, state, unwinding.unwrap_or(state)];
                for (target, out) in self.successors[position].into_iter().zip(outs) {
                    let target = target as usize;
                    let Some(&old) = self.bindings.get(target - start) else { continue };
                    let new = Bindings {
                        unbound: old.unbound | out.unbound,
                        bound: old.bound | out.bound,
                    };
                    self.bindings[target - start] = new;
                    again |= target <= position && new != old;
                }
            }
        }
        window.gate.map_or(first, |gate| self.bindings[gate - start])
    }

    /// Sets `live_after` for the accesses of one word, and gives the slots that are live on entry.
    /// `del` counts as a read: it needs the value to be there.
    fn liveness(&mut self, window: Window, accesses: &mut [Access], at_gate: u64) -> u64 {
        self.live.clear();
        self.live.resize(window.positions.len(), 0);
        let start = window.positions.start;
        loop {
            let (mut changed, mut has_loop) = (false, false);
            let mut pending = accesses.iter_mut().rev().peekable();
            for position in window.positions.clone().rev() {
                let mut live = if window.gate == Some(position) { at_gate } else { 0 };
                for target in self.successors[position].map(|it| it as usize) {
                    live |= self.live.get(target - start).unwrap_or(&0);
                    has_loop |= target <= position;
                }
                while let Some(access) = pending.next_if(|a| a.position as usize == position) {
                    let bit = access.slot.bit();
                    access.live_after = live & bit != 0;
                    match access.action {
                        Action::Write | Action::Clear => live &= !bit,
                        _ => live |= bit,
                    }
                }
                changed |= std::mem::replace(&mut self.live[position - start], live) != live;
            }
            if !(changed && has_loop) {
                return window.entrances().fold(0, |live, index| live | self.live[index]);
            }
        }
    }
}

//! What is still to be used: a backward analysis over private variables and chosen values.
//!
//! It differs from the `live` analysis in what a use is: markers need not count, and an argument
//! counts only if its parameter is used in the end.

use super::numbering::home;
use super::{Holder, Numbering};
use crate::analysis::BitSet;
use crate::function::{Edge, Function};
use crate::ids::{Block, Inst, Value};
use crate::origin::Role;
use crate::ownership::Flows;
use crate::syntax::Op;

/// Whether instructions that only end or extend a lifetime count as uses. Those that stand for the
/// user's `del` always do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Markers {
    Count,
    Ignore,
}

pub(crate) struct Liveness<'a> {
    function: &'a Function,
    pub(super) numbering: &'a Numbering,
    markers: Markers,
    /// For each value, whether the sets have it.
    followed: &'a [bool],
    /// For each value, whether an instruction uses it, at once or through block parameters.
    pub(super) needed: Vec<bool>,
    /// For each block, what is live on entry, its own parameters aside.
    entries: Vec<BitSet>,
    /// For each block, what is live on entry to any of its successors.
    exits: Vec<BitSet>,
}

impl<'a> Liveness<'a> {
    /// `order` has the reachable blocks, in reverse postorder.
    pub(crate) fn new(
        function: &'a Function,
        order: &[Block],
        flows: &Flows,
        numbering: &'a Numbering,
        markers: Markers,
        followed: &'a [bool],
    ) -> Self {
        let needed = vec![false; function.value_count()];
        let entries = vec![BitSet::new(); function.block_count()];
        let mut liveness = Self {
            function,
            numbering,
            markers,
            followed,
            needed,
            exits: entries.clone(),
            entries,
        };
        liveness.find_needed(order, flows);
        liveness.solve(order);
        liveness
    }

    /// What is live at the start of a block, its own parameters aside.
    pub(crate) fn on_entry(&self, block: Block) -> &BitSet {
        &self.entries[block.index()]
    }

    /// What is live after the instruction that ends a block.
    pub(super) fn on_exit(&self, block: Block) -> BitSet {
        let mut live = self.exits[block.index()].clone();
        let passed = self.function.edges(block).iter().flat_map(|edge| self.passed(edge));
        live.unite(&self.numbering.set(passed));
        live
    }

    /// The arguments of an edge whose parameters are needed.
    pub(super) fn passed(&self, edge: &Edge) -> impl Iterator<Item = Holder> {
        let parameters = self.function.block_parameters(edge.target);
        let pairs = self.function.arguments(edge).iter().zip(parameters);
        let needed = pairs.filter(|(_, parameter)| self.needed[parameter.index()]);
        self.holders(needed.map(|(&argument, _)| argument))
    }

    /// The parameters of a block that are needed.
    pub(super) fn received(&self, block: Block) -> impl Iterator<Item = Holder> {
        let parameters = self.function.block_parameters(block).iter().copied();
        self.holders(parameters.filter(|parameter| self.needed[parameter.index()]))
    }

    /// What an instruction uses.
    pub(super) fn uses(&self, inst: Inst) -> impl DoubleEndedIterator<Item = Holder> {
        let (function, op, counts) = (self.function, self.function.op(inst), self.counts(inst));
        let reads = counts && !matches!(op, Op::Store(_) | Op::Restore(_) | Op::Check(_));
        let variable = op.variable().filter(|&variable| reads && function.is_private(variable));
        let operands = if counts { function.operands(inst) } else { &[] };
        self.holders(operands.iter().copied()).chain(variable.map(Holder::Variable))
    }

    /// What an instruction gives a new content, or none.
    pub(super) fn writes(&self, inst: Inst) -> impl DoubleEndedIterator<Item = Holder> {
        let (function, op) = (self.function, self.function.op(inst));
        let only_reads = matches!(
            op,
            Op::Load(_) | Op::LoadBound(_) | Op::Peek(_) | Op::LoadScoped(_) | Op::Check(_)
        );
        let variable = op.variable().filter(|&it| !only_reads && function.is_private(it));
        self.holders(function.results(inst)).chain(variable.map(Holder::Variable))
    }

    /// Whether what the instruction names must be held until it.
    pub(super) fn counts(&self, inst: Inst) -> bool {
        let op = self.function.op(inst);
        !matches!(op, Op::Keep | Op::Release | Op::Clear(_) | Op::ReleaseVariable(_))
            || self.markers == Markers::Count
            || self.function.origin(inst).role == Role::Deletion
    }

    fn holders(
        &self,
        values: impl DoubleEndedIterator<Item = Value>,
    ) -> impl DoubleEndedIterator<Item = Holder> {
        values.filter(|value| self.followed[value.index()]).map(Holder::Value)
    }

    fn in_successors(&self, block: Block) -> BitSet {
        let mut live = BitSet::new();
        for edge in self.function.edges(block) {
            live.unite(self.on_entry(edge.target));
        }
        live
    }

    fn find_needed(&mut self, order: &[Block], flows: &Flows) {
        let mut pending: Vec<Value> = Vec::new();
        for &inst in order.iter().flat_map(|&block| self.function.insts(block)) {
            if self.counts(inst) {
                pending.extend(self.function.operands(inst));
            }
            while let Some(value) = pending.pop() {
                if !std::mem::replace(&mut self.needed[value.index()], true) {
                    pending.extend(flows.arguments(value));
                }
            }
        }
    }

    fn solve(&mut self, order: &[Block]) {
        let function = self.function;
        let mut written_in = vec![None; function.variable_count()];
        let effects: Vec<_> =
            order.iter().map(|&block| self.summarize(block, &mut written_in)).collect();
        // Each block's entry is stamped with the time of its last change, and of its last visit.
        let mut changed = vec![0_usize; function.block_count()];
        let mut visited = vec![0_usize; function.block_count()];
        let mut now = 0;
        loop {
            let start = now;
            for (&block, (used, written)) in order.iter().zip(&effects).rev() {
                let since = visited[block.index()];
                let mut targets = function.edges(block).iter().map(|edge| edge.target);
                if since > 0 && targets.all(|target| changed[target.index()] < since) {
                    continue;
                }
                now += 1;
                visited[block.index()] = now;
                let mut entry = self.in_successors(block);
                self.exits[block.index()] = entry.clone();
                entry.subtract(written);
                entry.unite(used);
                if entry != self.entries[block.index()] {
                    changed[block.index()] = now;
                    self.entries[block.index()] = entry;
                }
            }
            if now == start {
                return;
            }
        }
    }

    /// What a block uses before writing it, and what it writes.
    fn summarize(&self, block: Block, written_in: &mut [Option<Block>]) -> (BitSet, BitSet) {
        let function = self.function;
        let numbering = self.numbering;
        let is_exposed = |holder: &Holder, written_in: &[Option<Block>]| match *holder {
            Holder::Variable(variable) => written_in[variable.index()] != Some(block),
            Holder::Value(value) => home(function, value) != block,
        };
        let outlasts = |&holder: &Holder| numbering.outlasts_its_block(holder);
        let (mut used, mut written) =
            (BitSet::new(), numbering.set(self.received(block).filter(outlasts)));
        for &inst in function.insts(block) {
            let exposed = self.uses(inst).filter(|holder| is_exposed(holder, written_in));
            used.extend(exposed.map(|holder| numbering.number(holder)));
            for holder in self.writes(inst).filter(outlasts) {
                written.insert(numbering.number(holder));
                if let Holder::Variable(variable) = holder {
                    written_in[variable.index()] = Some(block);
                }
            }
        }
        let passed = function.edges(block).iter().flat_map(|edge| self.passed(edge));
        used.unite(&numbering.set(passed.filter(|holder| is_exposed(holder, written_in))));
        (used, written)
    }
}

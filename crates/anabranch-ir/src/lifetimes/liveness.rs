//! What is still to be used: a backward analysis over private variables and values.

use super::{Holder, Numbering};
use crate::function::{Definition, Edge, Function};
use crate::ids::{Block, Inst, Value};
use crate::origin::Role;
use crate::ownership::Flows;
use crate::shared_set::{Set, SetPool};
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
    markers: Markers,
    /// For each value, whether an instruction uses it, at once or through block parameters.
    pub(super) needed: Vec<bool>,
    /// For each block, what is live on entry, its own parameters aside.
    entries: Vec<Set>,
}

impl<'a> Liveness<'a> {
    /// `order` has the reachable blocks, in reverse postorder.
    pub(crate) fn new(
        function: &'a Function,
        order: &[Block],
        flows: &Flows,
        markers: Markers,
        pool: &mut SetPool,
    ) -> Self {
        let needed = vec![false; function.value_count()];
        let entries = vec![Set::EMPTY; function.block_count()];
        let mut liveness = Self { function, markers, needed, entries };
        liveness.find_needed(order, flows);
        let effects = liveness.summarize(order, pool);

        // In postorder, only a change at the target of a back edge calls for another round.
        let mut is_header = vec![false; function.block_count()];
        let mut seen = vec![false; function.block_count()];
        for &block in order {
            seen[block.index()] = true;
            for edge in function.edges(block) {
                is_header[edge.target.index()] |= seen[edge.target.index()];
            }
        }
        let mut exits = vec![None; order.len()];
        let mut is_due = true;
        while std::mem::take(&mut is_due) {
            for ((&block, &(used, written)), known) in
                order.iter().zip(&effects).zip(&mut exits).rev()
            {
                let exit = liveness.in_successors(block, pool);
                if known.is_some_and(|known| pool.same(known, exit)) {
                    continue;
                }
                *known = Some(exit);
                let passing = pool.difference(exit, written);
                let entry = pool.union(passing, used);
                let old = std::mem::replace(&mut liveness.entries[block.index()], entry);
                is_due |= is_header[block.index()] && !pool.same(old, entry);
            }
        }
        liveness
    }

    /// What is live at the start of a block, its own parameters aside.
    pub(crate) fn on_entry(&self, block: Block) -> Set {
        self.entries[block.index()]
    }

    /// What is live after the instruction that ends a block.
    pub(super) fn on_exit(&self, block: Block, pool: &mut SetPool) -> Set {
        let numbering = Numbering::of(self.function);
        let passed = self.function.edges(block).iter().flat_map(|edge| self.passed(edge));
        let passed = pool.collect(passed.map(|value| numbering.value(value)));
        let live = self.in_successors(block, pool);
        pool.union(live, passed)
    }

    /// The arguments of an edge whose parameters are needed.
    pub(super) fn passed(&self, edge: &Edge) -> impl Iterator<Item = Value> {
        let parameters = self.function.block_parameters(edge.target);
        let pairs = self.function.arguments(edge).iter().zip(parameters);
        pairs.filter(|(_, parameter)| self.needed[parameter.index()]).map(|(&argument, _)| argument)
    }

    /// What an instruction uses.
    pub(super) fn uses(&self, inst: Inst) -> impl DoubleEndedIterator<Item = Holder> + use<'a> {
        let function = self.function;
        let op = function.op(inst);
        let is_marker =
            matches!(op, Op::Keep | Op::Release | Op::Clear(_) | Op::ReleaseVariable(_));
        let counts = !is_marker
            || self.markers == Markers::Count
            || function.origin(inst).role == Role::Deletion;
        let reads = counts && !matches!(op, Op::Store(_) | Op::Restore(_) | Op::Check(_));
        let variable = op.variable().filter(|&variable| reads && function.is_private(variable));
        let operands = if counts { function.operands(inst) } else { &[] };
        operands.iter().copied().map(Holder::Value).chain(variable.map(Holder::Variable))
    }

    /// What an instruction gives a new content, or none.
    pub(super) fn writes(&self, inst: Inst) -> impl DoubleEndedIterator<Item = Holder> + use<> {
        let op = self.function.op(inst);
        let variable = op.variable().filter(|&variable| {
            !matches!(
                op,
                Op::Load(_) | Op::LoadBound(_) | Op::Peek(_) | Op::LoadScoped(_) | Op::Check(_)
            ) && self.function.is_private(variable)
        });
        self.function.results(inst).map(Holder::Value).chain(variable.map(Holder::Variable))
    }

    fn in_successors(&self, block: Block, pool: &mut SetPool) -> Set {
        let entries = self.function.edges(block).iter().map(|edge| self.on_entry(edge.target));
        entries.fold(Set::EMPTY, |live, entry| pool.union(live, entry))
    }

    fn find_needed(&mut self, order: &[Block], flows: &Flows) {
        let mut pending = Vec::new();
        for &inst in order.iter().flat_map(|&block| self.function.insts(block)) {
            pending.extend(self.uses(inst).filter_map(Holder::value));
            while let Some(value) = pending.pop() {
                if !std::mem::replace(&mut self.needed[value.index()], true) {
                    pending.extend(flows.arguments(value));
                }
            }
        }
    }

    /// For each block of `order`, what it uses before writing it, and what it writes.
    fn summarize(&self, order: &[Block], pool: &mut SetPool) -> Vec<(Set, Set)> {
        let function = self.function;
        let numbering = Numbering::of(function);
        let mut written_in = vec![None; function.variable_count()];
        let (mut used, mut written) = (Vec::new(), Vec::new());
        let summarize = |&block: &Block| {
            let is_foreign = |value: Value| match function.definition(value) {
                Definition::Parameter(home) => home != block,
                Definition::Result(inst) => function.block_of(inst) != block,
            };
            written.extend(function.block_parameters(block).iter().map(|&v| numbering.value(v)));
            for &inst in function.insts(block) {
                let exposed = self.uses(inst).filter(|holder| match *holder {
                    Holder::Value(value) => is_foreign(value),
                    Holder::Variable(variable) => written_in[variable.index()] != Some(block),
                });
                used.extend(exposed.map(|holder| numbering.number(holder)));
                for holder in self.writes(inst) {
                    written.push(numbering.number(holder));
                    if let Holder::Variable(variable) = holder {
                        written_in[variable.index()] = Some(block);
                    }
                }
            }
            let passed = function.edges(block).iter().flat_map(|edge| self.passed(edge));
            used.extend(passed.filter(|&value| is_foreign(value)).map(|v| numbering.value(v)));
            used.sort_unstable();
            written.sort_unstable();
            (pool.collect(used.drain(..)), pool.collect(written.drain(..)))
        };
        order.iter().map(summarize).collect()
    }
}

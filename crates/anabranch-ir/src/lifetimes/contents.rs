//! What has no content: a forward analysis of the variables that are unbound on every path.

use crate::analysis::BitSet;
use crate::function::Function;
use crate::ids::{Block, Inst, Variable};
use crate::ownership::Flows;
use crate::syntax::{EdgeKind, Op};

pub(super) struct Contents<'a> {
    function: &'a Function,
    /// For each reachable block, the variables that are empty on entry.
    entries: Vec<Option<BitSet>>,
    /// For each `peek`, whether it can find its variable bound.
    finds: Vec<bool>,
    /// For each value, whether it may be bound. Empty if no `restore` asks.
    bound_values: Vec<bool>,
}

impl<'a> Contents<'a> {
    pub(super) fn new(function: &'a Function, order: &[Block], flows: &Flows) -> Self {
        let mut contents = Self {
            function,
            entries: vec![None; function.block_count()],
            finds: vec![false; function.inst_count()],
            bound_values: Vec::new(),
        };
        let not_passed = function.variables().filter(|&v| function.variable(v).parameter.is_none());
        contents.entries[0] = Some(not_passed.map(Variable::index).collect());
        let mut insts = order.iter().flat_map(|&block| function.insts(block));
        let restores = insts.any(|&inst| matches!(function.op(inst), Op::Restore(_)));
        loop {
            if restores {
                contents.bound_values = flows.values_from(function, |inst| contents.may_give(inst));
            }
            if !(contents.solve(order) && restores) {
                return contents;
            }
        }
    }

    /// Whether an instruction's results may be bound.
    pub(super) fn may_give(&self, inst: Inst) -> bool {
        match self.function.op(inst) {
            Op::Unbound => false,
            Op::Peek(variable) => self.finds[inst.index()] || !self.function.is_private(variable),
            _ => true,
        }
    }

    /// For each value, whether it may hold a reference.
    pub(super) fn owning_values(&self, flows: &Flows) -> Vec<bool> {
        let owns = |inst| self.function.op(inst).gives_reference() && self.may_give(inst);
        flows.values_from(self.function, owns)
    }

    pub(super) fn empty_on_entry(&self, block: Block) -> BitSet {
        self.entries[block.index()].clone().unwrap_or_default()
    }

    /// Carries the empty variables over an instruction that does not raise.
    pub(super) fn step(&self, inst: Inst, empty: &mut BitSet) {
        match self.function.op(inst) {
            Op::Store(variable) => empty.remove(variable.index()),
            Op::Restore(variable) if self.bound_values[self.function.operands(inst)[0].index()] => {
                empty.remove(variable.index())
            }
            Op::Restore(variable)
            | Op::Delete(variable)
            | Op::Clear(variable)
            | Op::ReleaseVariable(variable)
            | Op::Argument(variable) => empty.insert(variable.index()),
            _ => false,
        };
    }

    /// The empty variables on an edge, given those after the instruction that takes it.
    pub(super) fn empty_on_edge(&self, last: Inst, kind: EdgeKind, after: &BitSet) -> BitSet {
        let mut empty = after.clone();
        if let (Op::Load(variable), EdgeKind::Unwind) = (self.function.op(last), kind) {
            empty.insert(variable.index());
        }
        empty
    }

    /// Tells whether one more `peek` was seen to find something.
    fn solve(&mut self, order: &[Block]) -> bool {
        let function = self.function;
        let mut is_due = vec![true; function.block_count()];
        let mut found_more = false;
        while order.iter().any(|block| is_due[block.index()]) {
            for &block in order {
                if !std::mem::take(&mut is_due[block.index()]) {
                    continue;
                }
                let mut empty = self.empty_on_entry(block);
                let insts = function.insts(block);
                for &inst in insts {
                    if matches!(function.op(inst), Op::Peek(it) if !empty.contains(it.index())) {
                        found_more |= !std::mem::replace(&mut self.finds[inst.index()], true);
                    }
                    self.step(inst, &mut empty);
                }
                for edge in function.edges(block) {
                    let empty = self.empty_on_edge(insts[insts.len() - 1], edge.kind, &empty);
                    let target = edge.target.index();
                    is_due[target] |= match &mut self.entries[target] {
                        Some(known) => known.intersect(&empty),
                        unreached => unreached.replace(empty).is_none(),
                    };
                }
            }
        }
        found_more
    }
}

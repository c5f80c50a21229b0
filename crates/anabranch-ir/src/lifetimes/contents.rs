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
    /// For each value, whether it may be bound.
    pub(super) bound_values: Vec<bool>,
}

impl<'a> Contents<'a> {
    pub(super) fn new(function: &'a Function, order: &[Block], flows: &Flows) -> Self {
        let is_bound = |inst| match function.op(inst) {
            Op::Unbound => false,
            Op::Peek(variable) => !function.is_private(variable),
            _ => true,
        };
        let bound_values = flows.values_from(function, is_bound);
        let mut contents =
            Self { function, entries: vec![None; function.block_count()], bound_values };
        let not_passed = function.variables().filter(|&v| function.variable(v).parameter.is_none());
        contents.entries[0] = Some(not_passed.map(Variable::index).collect());
        while contents.solve(order, flows) {}
        contents
    }

    /// For each value, whether it may hold a reference.
    pub(super) fn owning_values(&self, flows: &Flows) -> Vec<bool> {
        let function = self.function;
        flows.values_from(function, |inst| {
            let is_bound = function.result(inst).is_some_and(|it| self.bound_values[it.index()]);
            is_bound && function.op(inst).gives_reference()
        })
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

    /// Tells whether one more `peek` was seen to find something, which a `restore` may have missed.
    fn solve(&mut self, order: &[Block], flows: &Flows) -> bool {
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
                        found_more |= flows.mark(function.results(inst), &mut self.bound_values);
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

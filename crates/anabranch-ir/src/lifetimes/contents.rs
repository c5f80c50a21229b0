//! What may have a content: a forward analysis of the private variables that are bound on some path.

use crate::function::Function;
use crate::ids::{Block, Inst, Variable};
use crate::ownership::Flows;
use crate::shared_set::{Set, SetPool};
use crate::syntax::{EdgeKind, Op};

pub(super) struct Contents<'a> {
    function: &'a Function,
    /// For each block, the variables that may be bound on entry.
    entries: Vec<Option<Set>>,
    /// For each `peek`, whether it can find its variable bound.
    finds: Vec<bool>,
    /// For each value, whether it may be bound. Empty if no `restore` asks.
    bound_values: Vec<bool>,
}

impl<'a> Contents<'a> {
    pub(super) fn new(
        function: &'a Function,
        order: &[Block],
        flows: &Flows,
        pool: &mut SetPool,
    ) -> Self {
        let mut contents = Self {
            function,
            entries: vec![None; function.block_count()],
            finds: vec![false; function.inst_count()],
            bound_values: Vec::new(),
        };
        let passed = function.variables().filter(|&v| function.variable(v).parameter.is_some());
        contents.entries[0] = Some(pool.collect(passed.map(Variable::index)));
        let mut insts = order.iter().flat_map(|&block| function.insts(block));
        let restores = insts.any(|&inst| matches!(function.op(inst), Op::Restore(_)));
        loop {
            if restores {
                contents.bound_values = flows.values_from(function, |inst| contents.may_give(inst));
            }
            if !(contents.solve(order, pool) && restores) {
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

    pub(super) fn on_entry(&self, block: Block) -> Set {
        self.entries[block.index()].unwrap_or_default()
    }

    /// The variables that may be bound after an instruction that does not raise.
    pub(super) fn after(&self, inst: Inst, before: Set, pool: &mut SetPool) -> Set {
        let (variable, is_bound) = match self.function.op(inst) {
            Op::Store(variable) => (variable, true),
            Op::Restore(variable) => {
                (variable, self.bound_values[self.function.operands(inst)[0].index()])
            }
            Op::Delete(variable)
            | Op::Clear(variable)
            | Op::ReleaseVariable(variable)
            | Op::Argument(variable) => (variable, false),
            _ => return before,
        };
        pool.with(before, variable.index(), is_bound)
    }

    /// The variables that may be bound on an edge, given those after the instruction that takes it.
    pub(super) fn on_edge(
        &self,
        last: Inst,
        kind: EdgeKind,
        after: Set,
        pool: &mut SetPool,
    ) -> Set {
        match (self.function.op(last), kind) {
            (Op::Load(variable), EdgeKind::Unwind) => pool.with(after, variable.index(), false),
            _ => after,
        }
    }

    /// Tells whether one more `peek` was seen to find something.
    fn solve(&mut self, order: &[Block], pool: &mut SetPool) -> bool {
        let function = self.function;
        let mut is_due = vec![true; function.block_count()];
        let mut found_more = false;
        while order.iter().any(|block| is_due[block.index()]) {
            for &block in order {
                if !std::mem::take(&mut is_due[block.index()]) {
                    continue;
                }
                let mut state = self.on_entry(block);
                let insts = function.insts(block);
                for &inst in insts {
                    if matches!(function.op(inst), Op::Peek(v) if pool.contains(state, v.index())) {
                        found_more |= !std::mem::replace(&mut self.finds[inst.index()], true);
                    }
                    state = self.after(inst, state, pool);
                }
                for edge in function.edges(block) {
                    let state = self.on_edge(insts[insts.len() - 1], edge.kind, state, pool);
                    let target = edge.target.index();
                    is_due[target] |= pool.join(&mut self.entries[target], state);
                }
            }
        }
        found_more
    }
}

//! Which values may be unbound.

use crate::function::Function;
use crate::ids::Value;
use crate::syntax::Op;

impl Op {
    #[inline]
    pub(crate) fn may_give_unbound(self) -> bool {
        matches!(self, Op::Unbound | Op::Peek(_))
    }
}

impl Function {
    /// For each value, whether it may be unbound: the results of `unbound` and `peek`, and the
    /// block parameters that are passed such a value.
    pub fn maybe_unbound_values(&self) -> Vec<bool> {
        let mut maybe_unbound = vec![false; self.value_count()];
        if !self.insts.values().any(|data| data.op.may_give_unbound()) {
            return maybe_unbound;
        }
        let mut pending: Vec<Value> = (self.blocks().flat_map(|block| self.insts(block)))
            .filter(|&&inst| self.op(inst).may_give_unbound())
            .flat_map(|&inst| self.results(inst))
            .collect();
        let mut passes: Vec<(Value, Value)> = Vec::new();
        for edge in self.blocks().flat_map(|block| self.edges(block)) {
            let parameters = self.block_parameters(edge.target).iter().copied();
            passes.extend(self.arguments(edge).iter().copied().zip(parameters));
        }
        passes.sort_unstable();
        while let Some(value) = pending.pop() {
            if !std::mem::replace(&mut maybe_unbound[value.index()], true) {
                let first = passes.partition_point(|&(argument, _)| argument < value);
                let passed = passes[first..].iter().take_while(|&&(argument, _)| argument == value);
                pending.extend(passed.map(|&(_, parameter)| parameter));
            }
        }
        maybe_unbound
    }
}

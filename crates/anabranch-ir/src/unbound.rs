//! Which values may be unbound.

use crate::function::Function;
use crate::ownership::Flows;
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
        let sources = self.all_insts().filter(|&inst| self.op(inst).may_give_unbound());
        let flows = Flows::new(self, &Vec::from_iter(self.blocks()));
        flows.mark(sources.flat_map(|inst| self.results(inst)), &mut maybe_unbound);
        maybe_unbound
    }
}

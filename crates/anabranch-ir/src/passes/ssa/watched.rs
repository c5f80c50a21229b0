//! Finds the variables whose values a handler can read. Their assignments under a handler get a
//! marker, so that the [editor](crate::Editor) knows what an exception would see at any place.

use crate::function::Function;
use crate::ids::{Block, Variable};
use crate::syntax::Op;

/// One bit for each of the first 64 variables. Any others count as watched.
#[derive(Clone, Copy, Default)]
pub(super) struct Watched(u64);

impl Watched {
    /// `order` has the reachable blocks, in reverse postorder.
    pub(super) fn new(function: &Function, order: &[Block]) -> Self {
        let handlers = || order.iter().filter_map(|&block| function.handler(block));
        if handlers().next().is_none() {
            return Self::default();
        }
        let mut live = vec![0; function.block_count()];
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &block in order.iter().rev() {
                let mut now =
                    function.edges(block).iter().fold(0, |all, it| all | live[it.target.index()]);
                for &inst in function.insts(block).iter().rev() {
                    match function.op(inst) {
                        Op::Store(it) | Op::Restore(it) | Op::Clear(it) => now &= !bit(it),
                        op => now |= op.variable().map_or(0, bit),
                    }
                }
                has_changed |= std::mem::replace(&mut live[block.index()], now) != now;
            }
        }
        Self(handlers().fold(0, |all, handler| all | live[handler.index()]))
    }

    pub(super) fn contains(self, variable: Variable) -> bool {
        self.0 & bit(variable) == bit(variable)
    }
}

fn bit(variable: Variable) -> u64 {
    1u64.checked_shl(variable.as_u32()).unwrap_or(0)
}

//! The passes of the `numeric` pipeline, for back ends whose values are numbers and arrays.

pub(super) mod drop_lifetimes;
pub(super) mod forward_tuples;
pub(super) mod range_loops;

use crate::editor::surgery::jump_along;
use crate::function::Function;
use crate::ids::{Inst, Value};
use crate::syntax::Op;

/// Replaces an instruction by one that cannot raise, and so cannot end its block.
fn replace_raising(function: &mut Function, inst: Inst, op: Op, operands: &[Value]) {
    let block = function.block_of(inst);
    let ends_block = function.insts(block).last() == Some(&inst);
    function.replace_inst(inst, op, operands);
    if ends_block {
        let jump = jump_along(function, (block, 0), function.origin(inst));
        function.insert_inst(block, function.insts(block).len(), jump);
    }
}

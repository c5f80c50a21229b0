//! Before 3.10, an arm that returns or raises is still followed by the jump over its `else`.

use anabranch_ir::DeadEnd;

use super::is_jump;
use crate::decode::Instruction;
use crate::tables::Opcode::*;

/// Those jumps, and the function's last `return` if nothing reaches it, in order.
pub(crate) fn dead_ends(instructions: &[Instruction]) -> Vec<DeadEnd> {
    let (mut is_live, mut pending) = (vec![false; instructions.len()], vec![0]);
    while let Some(index) = pending.pop() {
        if is_live.get_mut(index).is_some_and(|it| !std::mem::replace(it, true)) {
            let it = &instructions[index];
            // An `END_FINALLY` that ends the clauses of a `try` only raises.
            let ends_clauses =
                it.opcode == END_FINALLY && index > 0 && !instructions[index - 1].falls_through();
            pending.extend(it.target.map(|target| target as usize));
            pending.extend((it.falls_through() && !ends_clauses).then_some(index + 1));
        }
    }
    let dead_end = |(index, it): (usize, &Instruction)| {
        let is_last = index + 1 == instructions.len() && it.opcode == RETURN_VALUE;
        let target = it.target.map(|target| instructions[target as usize].offset);
        let target = target.filter(|&target| target > it.offset).unwrap_or(u32::MAX);
        (!is_live[index] && (is_jump(it.opcode) || is_last))
            .then_some(DeadEnd { offset: it.offset, target })
    };
    instructions.iter().enumerate().filter_map(dead_end).collect()
}

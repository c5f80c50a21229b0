//! Joins the copies of the step that ends an `except*` statement.
//!
//! It appends the unmatched rest to what the clauses raised, and then all of that is merged. From
//! 3.13 each way out of the last clause has a copy of the append.

use rustc_hash::FxHashMap;

use super::{is_jump, make_jump};
use crate::decode::Instruction;
use crate::tables::Opcode::*;

pub(super) fn join(instructions: &mut [Instruction]) {
    let mut kept = FxHashMap::default();
    for index in (1..instructions.len()).rev() {
        let (append, next) = (&instructions[index - 1], &instructions[index]);
        if append.opcode != LIST_APPEND {
            continue;
        }
        let merge = next.target.filter(|_| is_jump(next.opcode)).map_or(index, |it| it as usize);
        if instructions[merge].opcode == CALL_INTRINSIC_2 {
            let last = *kept.entry((merge, append.operand, append.handler)).or_insert(index - 1);
            if last != index - 1 {
                make_jump(&mut instructions[index - 1], last);
            }
        }
    }
}

//! Handlers from the exception table of 3.11 and later.

use rustc_hash::FxHashMap;

use super::{Handler, Protected};
use crate::code::Code;
use crate::decode::{Instruction, ProtectedRange, decode_exception_table};
use crate::error::Result;
use crate::tables::Opcode;

pub(super) fn apply(code: &Code<'_>, mut instructions: Vec<Instruction>) -> Result<Protected> {
    let ranges = decode_exception_table(code.exception_table, &instructions, code.bytecode.len())?;
    let mut handlers = Vec::new();
    let mut indices = FxHashMap::default();
    let mut loop_heads = Vec::new();
    for range in ranges {
        let ProtectedRange { start, end, target, depth, pushes_offset } = range;
        let first = &instructions[target as usize];
        if first.opcode == Opcode::END_ASYNC_FOR {
            loop_heads.push(range);
        } else if !converts_stop_iteration(code, first) {
            let handler = Handler::Table { target, depth, pushes_offset };
            let index = *indices.entry(handler).or_insert_with(|| {
                handlers.push(handler);
                handlers.len() as u32 - 1
            });
            let (mut start, end) = (start as usize, end as usize);
            if start < end && starts_comprehension(&instructions[..=start]) {
                instructions[start].handler = instructions[start - 1].handler;
                start += 1;
            }
            for instruction in &mut instructions[start..end] {
                instruction.handler = Some(index);
            }
        }
    }
    for ProtectedRange { start, end, target, .. } in loop_heads {
        let outer = instructions[target as usize].handler;
        for instruction in &mut instructions[start as usize..end as usize] {
            instruction.handler = outer;
            if instruction.opcode == Opcode::GET_ANEXT {
                instruction.target = Some(target);
            }
        }
    }
    Ok(Protected { instructions, handlers })
}

/// An inlined comprehension's handler expects the result on the stack, yet covers the instruction
/// that makes it. That cannot fail, but an unwind edge from there would have the wrong stack.
fn starts_comprehension(instructions: &[Instruction]) -> bool {
    matches!(
        instructions,
        [
            ..,
            Instruction { opcode: Opcode::SWAP, .. },
            Instruction {
                opcode: Opcode::BUILD_LIST | Opcode::BUILD_MAP | Opcode::BUILD_SET,
                operand: 0,
                ..
            }
        ]
    )
}

/// The handler around a generator's body, whose work the IR leaves implicit.
fn converts_stop_iteration(code: &Code<'_>, first: &Instruction) -> bool {
    first.opcode == Opcode::CALL_INTRINSIC_1
        && code.stream.table.intrinsics_1.get(first.operand as usize)
            == Some(&"INTRINSIC_STOPITERATION_ERROR")
}

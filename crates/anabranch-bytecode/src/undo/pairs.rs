//! From 3.13 two accesses of variables are one instruction, which may straddle the start of a copy.

use crate::decode::Instruction;
use crate::tables::Opcode::{self, *};

fn halves(opcode: Opcode) -> Option<[Opcode; 2]> {
    match opcode {
        LOAD_FAST_LOAD_FAST => Some([LOAD_FAST; 2]),
        LOAD_FAST_BORROW_LOAD_FAST_BORROW => Some([LOAD_FAST_BORROW; 2]),
        STORE_FAST_LOAD_FAST => Some([STORE_FAST, LOAD_FAST]),
        STORE_FAST_STORE_FAST => Some([STORE_FAST; 2]),
        _ => None,
    }
}

/// Makes two instructions of each pair, if the code has any jump.
pub(crate) fn split_pairs(instructions: Vec<Instruction>) -> Vec<Instruction> {
    let pairs = instructions.iter().filter(|it| it.packs_two_slots()).count();
    if pairs == 0 || instructions.iter().all(|it| it.target.is_none()) {
        return instructions;
    }
    let mut split = Vec::with_capacity(instructions.len() + pairs);
    let mut places = Vec::with_capacity(instructions.len());
    for it in instructions {
        places.push(split.len() as u32);
        match halves(it.opcode) {
            Some([first, second]) => split.extend([
                Instruction { opcode: first, operand: it.operand >> 4, ..it },
                Instruction {
                    opcode: second,
                    operand: it.operand & 15,
                    start: it.offset + 1,
                    ..it
                },
            ]),
            None => split.push(it),
        }
    }
    split.iter_mut().for_each(|it| it.target = it.target.map(|index| places[index as usize]));
    split
}

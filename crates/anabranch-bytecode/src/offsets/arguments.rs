//! What an operand stands for, in a few characters.

use std::fmt::{self, Display, Write};

use anabranch_ir::{Constant, Op};

use crate::code::Code;
use crate::constants::Constants;
use crate::decode::Instruction;
use crate::error::Result;
use crate::normalise::operands::{binary_operator, comparison, listed};
use crate::opcode::Operand;
use crate::tables::Opcode;

const MAX_LENGTH: usize = 60;

pub(super) fn describe(
    code: &Code<'_>,
    instruction: &Instruction,
    instructions: &[Instruction],
    constants: &mut Constants<'_>,
) -> Result<String> {
    let (table, operand) = (code.stream.table, instruction.operand);
    let slot_name = |slot: u32| code.slots[slot as usize].name;
    if let Some(target) = instruction.target {
        return Ok(format!("to {}", instructions[target as usize].start));
    }
    let list = |list, what| listed(list, operand, what).map(shorten);
    Ok(match (table.info(code.bytecode, instruction.offset).operand, instruction.opcode) {
        _ if instruction.packs_two_slots() => {
            let (first, second) = (code.slot(operand >> 4)?, code.slot(operand & 15)?);
            shorten(format_args!("{}, {}", slot_name(first), slot_name(second)))
        }
        (Operand::Slot, _) => shorten(slot_name(code.slot(operand)?)),
        (Operand::Cell, _) => shorten(slot_name(code.cell_slot(operand)?)),
        (Operand::Name, _) => shorten(code.name(instruction.name_index(table.minor))?),
        (Operand::Constant, _) => {
            let id = code.constant(operand)?;
            match code.stream.objects.code(id) {
                Some(child) => {
                    shorten(format_args!("<code {}>", code.stream.label(child.name, "co_name")?))
                }
                None => match constants.get(id)? {
                    // All its digits would be worked out before any is cut.
                    Constant::BigInt(number) if number.bits() > 4096 => "<a huge int>".to_owned(),
                    constant => shorten(constant),
                },
            }
        }
        (_, Opcode::BINARY_OP) => spell(binary_operator(table, operand)?),
        (_, Opcode::COMPARE_OP) => spell(comparison(table, operand)?),
        (_, Opcode::CALL_INTRINSIC_1) => list(table.intrinsics_1, "intrinsic")?,
        (_, Opcode::CALL_INTRINSIC_2) => list(table.intrinsics_2, "intrinsic")?,
        (_, Opcode::LOAD_COMMON_CONSTANT) => list(table.common_constants, "common constant")?,
        (_, Opcode::LOAD_SPECIAL) => list(table.special_methods, "special method")?,
        _ => String::new(),
    })
}

fn spell(op: Op) -> String {
    match op {
        Op::Binary(operator) => operator.to_string(),
        Op::InPlace(operator) => format!("i{operator}"),
        Op::Compare(operator) => operator.to_string(),
        _ => op.word().to_owned(),
    }
}

/// Stops formatting once the text is long enough, so a large constant costs no more than a small.
fn shorten(value: impl Display) -> String {
    struct Bounded(String);
    impl Write for Bounded {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            let fits = text.floor_char_boundary(MAX_LENGTH - self.0.len());
            self.0.push_str(&text[..fits]);
            if fits == text.len() { Ok(()) } else { Err(fmt::Error) }
        }
    }
    let mut bounded = Bounded(String::new());
    if write!(bounded, "{value}").is_err() {
        bounded.0.push('…');
    }
    bounded.0
}

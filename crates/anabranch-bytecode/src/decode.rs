//! Stage one: bytes to instructions, with prefixes folded, caches skipped and jumps resolved.

use anabranch_ir::{Role, Span};

use crate::error::{Fault, Result, bail};
use crate::opcode::{Jump, Operand, Table};
use crate::tables::Opcode;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Instruction {
    pub opcode: Opcode,
    /// Zero if the opcode takes none.
    pub operand: u32,
    /// Where a jump to it lands: at its first `EXTENDED_ARG`, if it has any.
    pub start: u32,
    /// Where its opcode is, as in `dis` and `f_lasti`.
    pub offset: u32,
    /// For a jump, the index of the instruction it goes to.
    pub target: Option<u32>,
    pub span: Span,
    /// The index of its exception handler, once [`crate::handlers`] has found it.
    pub handler: Option<u32>,
    /// In 3.8, whether an exception entered the `finally` body that this copy is part of.
    pub is_handling: bool,
    /// What [`crate::undo`] has found out about a jump, a branch or a return.
    pub role: Role,
}

impl Instruction {
    /// The index into `co_names` of an operand that has one. Some keep flags in their low bits.
    pub(crate) fn name_index(&self, minor: u8) -> u32 {
        let flag_bits = match (self.opcode, minor) {
            (Opcode::LOAD_GLOBAL, 11..) | (Opcode::LOAD_ATTR, 12..) => 1,
            (Opcode::LOAD_SUPER_ATTR, _) | (Opcode::IMPORT_NAME, 15..) => 2,
            _ => 0,
        };
        self.operand >> flag_bits
    }

    /// Whether the operand packs two slots of four bits each, the first one in the high bits.
    pub(crate) fn packs_two_slots(&self) -> bool {
        use Opcode::*;
        matches!(
            self.opcode,
            LOAD_FAST_BORROW_LOAD_FAST_BORROW
                | LOAD_FAST_LOAD_FAST
                | STORE_FAST_LOAD_FAST
                | STORE_FAST_STORE_FAST
        )
    }

    /// Whether it was [split off](crate::undo::split_pairs) a pair. Then it has the position of the
    /// first half, and an odd `start`, at which nothing can land.
    pub(crate) fn is_second_half(&self) -> bool {
        self.start % 2 == 1
    }

    /// Whether the next instruction can run after this one.
    pub(crate) fn falls_through(&self) -> bool {
        use Opcode::*;
        !matches!(
            self.opcode,
            JUMP_ABSOLUTE
                | JUMP_BACKWARD
                | JUMP_BACKWARD_NO_INTERRUPT
                | JUMP_FORWARD
                | RAISE_VARARGS
                | RERAISE
                | RETURN_CONST
                | RETURN_VALUE
        )
    }
}

/// An entry of the exception table (3.11 and later), in instruction indices.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ProtectedRange {
    pub start: u32,
    pub end: u32,
    pub target: u32,
    pub depth: u32,
    pub pushes_offset: bool,
}

pub(crate) fn decode(bytecode: &[u8], table: &Table) -> Result<Vec<Instruction>> {
    let (units, odd) = bytecode.as_chunks::<2>();
    if !odd.is_empty() || units.is_empty() {
        bail!("the bytecode is {} bytes long, not a positive even number", bytecode.len());
    }
    let jump_unit = if table.minor >= 10 { 2 } else { 1 };
    let mut instructions = Vec::with_capacity(units.len() / 2 + 4);
    let (mut position, mut start, mut prefix) = (0, 0, 0u32);
    while let Some(&[number, low]) = units.get(position) {
        let offset = position as u32 * 2;
        let Some(info) = table.opcodes[usize::from(number)] else {
            return Err(Fault::new(format!("unknown opcode {number}")).at(offset));
        };
        let operand = prefix | u32::from(low);
        position += 1 + usize::from(info.caches);
        if info.opcode == Opcode::EXTENDED_ARG {
            prefix = operand.checked_mul(256).ok_or_else(|| too_large(offset))?;
            continue;
        }
        let next = position as i64 * 2;
        let distance = i64::from(operand) * jump_unit;
        let target = match info.jump {
            Jump::No => None,
            Jump::Absolute => Some(distance),
            Jump::Forward => Some(next + distance),
            Jump::Backward => Some(next - distance),
        };
        instructions.push(Instruction {
            opcode: info.opcode,
            operand: if info.operand == Operand::Absent { 0 } else { operand },
            start,
            offset,
            // An offset for now. No instruction starts at an odd one.
            target: target.map(|target| u32::try_from(target).unwrap_or(u32::MAX)),
            span: Span::NONE,
            handler: None,
            is_handling: false,
            role: Role::Plain,
        });
        (start, prefix) = (next as u32, 0);
    }
    if start as usize != bytecode.len() {
        bail!("the bytecode ends in the middle of an instruction");
    }
    for index in 0..instructions.len() {
        let Instruction { target: Some(target), offset, .. } = instructions[index] else {
            continue;
        };
        let found = find(&instructions, target, bytecode.len(), "a jump");
        instructions[index].target = Some(found.map_err(|fault| fault.at(offset))?);
    }
    Ok(instructions)
}

fn too_large(offset: u32) -> Fault {
    Fault::new("the operand is too large").at(offset)
}

/// The index of the instruction that starts at `offset`.
fn find(instructions: &[Instruction], offset: u32, length: usize, what: &str) -> Result<u32> {
    match instructions.binary_search_by_key(&offset, |instruction| instruction.start) {
        Ok(index) => Ok(index as u32),
        Err(_) if offset as usize >= length => bail!("{what} leads outside the bytecode"),
        Err(_) => bail!("{what} leads into the middle of an instruction (offset {offset})"),
    }
}

/// Reads `co_exceptiontable`. The ranges come back in order, and do not overlap.
pub(crate) fn decode_exception_table(
    mut table: &[u8],
    instructions: &[Instruction],
    length: usize,
) -> Result<Vec<ProtectedRange>> {
    let first_from = |offset| instructions.partition_point(|each| each.offset < offset) as u32;
    let mut ranges = Vec::new();
    let mut covered = 0;
    while !table.is_empty() {
        let mut field = || varint(&mut table);
        let (Some(start), Some(size), Some(target), Some(depth)) =
            (field(), field(), field(), field())
        else {
            bail!("the exception table is cut or corrupt");
        };
        if start < covered {
            bail!("the ranges of the exception table overlap or are out of order");
        }
        covered = start + size;
        ranges.push(ProtectedRange {
            start: first_from(start * 2),
            end: first_from(covered * 2),
            target: find(instructions, target * 2, length, "an exception handler")?,
            depth: depth >> 1,
            pushes_offset: depth & 1 != 0,
        });
    }
    Ok(ranges)
}

/// Six bits a byte, high bits first, and at most 30 bits.
fn varint(bytes: &mut &[u8]) -> Option<u32> {
    let mut value = 0;
    for _ in 0..5 {
        let byte = *bytes.split_off_first()?;
        value = value << 6 | u32::from(byte & 0x3f);
        if byte & 0x40 == 0 {
            return Some(value);
        }
    }
    None
}

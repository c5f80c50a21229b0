//! The shape of the generated tables: what one CPython version says about its opcodes.

use crate::tables::{Opcode, TABLES};

/// Declares [`Opcode`]: the union of every version's names, spelled as CPython spells them.
macro_rules! opcodes {
    ($($name:ident)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Opcode { $($name,)* }

        impl Opcode {
            pub(crate) fn name(self) -> &'static str {
                match self { $(Self::$name => stringify!($name),)* }
            }
        }
    };
}
pub(crate) use opcodes;

/// How an instruction's operand names a jump target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Jump {
    No,
    Absolute,
    Forward,
    Backward,
}

/// What an instruction's operand indexes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operand {
    Absent,
    Number,
    Constant,
    Name,
    Slot,
    Cell,
}

/// `dis.stack_effect`: without a jump, with one, and what the operand adds to both.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Effect(pub i8, pub i8, pub Growth);

#[derive(Clone, Copy, Debug)]
pub(crate) enum Growth {
    Fixed,
    Times(i8),
    /// So much for each bit of the mask that is set.
    PerBit(u8, i8),
    BothBytes,
}

impl Effect {
    pub(crate) fn of(self, operand: u32, jumps: bool) -> i64 {
        let Self(staying, jumping, growth) = self;
        let operand = i64::from(operand);
        let growth = match growth {
            Growth::Fixed => 0,
            Growth::Times(factor) => operand * i64::from(factor),
            Growth::PerBit(mask, each) => {
                i64::from((operand & i64::from(mask)).count_ones()) * i64::from(each)
            }
            Growth::BothBytes => (operand & 0xff) + (operand >> 8),
        };
        i64::from(if jumps { jumping } else { staying }) + growth
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct OpcodeInfo {
    pub opcode: Opcode,
    pub operand: Operand,
    /// Two-byte inline cache entries that follow the instruction.
    pub caches: u8,
    pub jump: Jump,
    pub effect: Effect,
}

/// One version's opcodes, and the lists that some operands index.
#[derive(Debug)]
pub(crate) struct Table {
    pub minor: u8,
    pub magic: u16,
    pub opcodes: [Option<OpcodeInfo>; 256],
    pub binary_operators: &'static [&'static str],
    pub comparisons: &'static [&'static str],
    pub common_constants: &'static [&'static str],
    pub intrinsics_1: &'static [&'static str],
    pub intrinsics_2: &'static [&'static str],
    pub special_methods: &'static [&'static str],
}

impl Table {
    pub(crate) fn for_minor(minor: u8) -> Option<&'static Table> {
        TABLES.into_iter().find(|table| table.minor == minor)
    }

    /// What the table says about an instruction, given the bytecode that it was decoded from.
    pub(crate) fn info(&self, bytecode: &[u8], offset: u32) -> OpcodeInfo {
        self.opcodes[usize::from(bytecode[offset as usize])].expect("it was decoded")
    }

    /// The supported versions, for messages.
    pub(crate) fn supported_range() -> String {
        format!("3.{} to 3.{}", TABLES[0].minor, TABLES[TABLES.len() - 1].minor)
    }
}

/// An opcode's number, then the fields of its [`OpcodeInfo`].
type Row = (u8, Opcode, Operand, u8, Jump, Effect);

pub(crate) const fn by_number(rows: &[Row]) -> [Option<OpcodeInfo>; 256] {
    let mut opcodes = [None; 256];
    let mut row = 0;
    while row < rows.len() {
        let (number, opcode, operand, caches, jump, effect) = rows[row];
        opcodes[number as usize] = Some(OpcodeInfo { opcode, operand, caches, jump, effect });
        row += 1;
    }
    opcodes
}

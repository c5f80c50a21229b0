//! Operands that choose from one of the interpreter's lists.

use anabranch_ir::{BinaryOp, Builtin, CompareOp, Constant, Conversion, Op, Special};

use crate::code::Code;
use crate::decode::Instruction;
use crate::error::{Result, bail, missing};
use crate::marshal::Object;
use crate::opcode::Table;
use crate::tables::Opcode;

pub(crate) fn listed(list: &[&'static str], index: u32, what: &str) -> Result<&'static str> {
    list.get(index as usize).copied().ok_or_else(|| missing(what, index))
}

pub(crate) fn binary_operator(table: &Table, operand: u32) -> Result<Op> {
    let name = listed(table.binary_operators, operand, "operator")?.trim_start_matches("NB_");
    let in_place = name.strip_prefix("INPLACE_");
    let operator = match in_place.unwrap_or(name) {
        "SUBSCR" => return Ok(Op::GetItem),
        "ADD" => BinaryOp::Add,
        "AND" => BinaryOp::And,
        "FLOOR_DIVIDE" => BinaryOp::FloorDivide,
        "LSHIFT" => BinaryOp::LeftShift,
        "MATRIX_MULTIPLY" => BinaryOp::MatrixMultiply,
        "MULTIPLY" => BinaryOp::Multiply,
        "OR" => BinaryOp::Or,
        "POWER" => BinaryOp::Power,
        "REMAINDER" => BinaryOp::Modulo,
        "RSHIFT" => BinaryOp::RightShift,
        "SUBTRACT" => BinaryOp::Subtract,
        "TRUE_DIVIDE" => BinaryOp::TrueDivide,
        "XOR" => BinaryOp::Xor,
        _ => bail!("unknown operator {name}"),
    };
    Ok(if in_place.is_some() { Op::InPlace(operator) } else { Op::Binary(operator) })
}

pub(crate) fn comparison(table: &Table, operand: u32) -> Result<Op> {
    let index = match table.minor {
        ..=11 => operand,
        12 => operand >> 4,
        13.. => operand >> 5,
    };
    Ok(match listed(table.comparisons, index, "comparison")? {
        "<" => Op::Compare(CompareOp::Less),
        "<=" => Op::Compare(CompareOp::LessOrEqual),
        "==" => Op::Compare(CompareOp::Equal),
        "!=" => Op::Compare(CompareOp::NotEqual),
        ">" => Op::Compare(CompareOp::Greater),
        ">=" => Op::Compare(CompareOp::GreaterOrEqual),
        "in" => Op::In,
        "not in" => Op::NotIn,
        "is" => Op::Is,
        "is not" => Op::IsNot,
        "exception match" => Op::ExceptionMatches,
        _ => return Err(missing("comparison", index)),
    })
}

pub(super) fn common_constant(table: &Table, operand: u32) -> Result<Constant> {
    Ok(match listed(table.common_constants, operand, "common constant")? {
        "None" => Constant::None,
        "True" => Constant::Bool(true),
        "False" => Constant::Bool(false),
        "''" => Constant::from(""),
        "-1" => Constant::Int(-1),
        name => match Builtin::from_word(name) {
            Some(builtin) => Constant::Builtin(builtin),
            None => bail!("unknown common constant {name}"),
        },
    })
}

pub(super) fn special_method(table: &Table, operand: u32) -> Result<Special> {
    let name = listed(table.special_methods, operand, "special method")?;
    Special::from_word(name).ok_or_else(|| missing("special method", operand))
}

pub(super) fn conversion(operand: u32) -> Result<Conversion> {
    let all = [Conversion::Plain, Conversion::Str, Conversion::Repr, Conversion::Ascii];
    all.get(operand as usize).copied().ok_or_else(|| missing("conversion", operand))
}

impl Code<'_> {
    /// Whether a `LOAD_COMMON_CONSTANT` loads this one.
    pub(crate) fn loads(&self, common: &Instruction, constant: &Constant) -> bool {
        common_constant(self.stream.table, common.operand).is_ok_and(|loaded| loaded == *constant)
    }

    pub(crate) fn loads_none(&self, instruction: &Instruction) -> bool {
        match instruction.opcode {
            Opcode::LOAD_CONST | Opcode::RETURN_CONST => (self.constant(instruction.operand))
                .is_ok_and(|id| matches!(self.stream.objects.get(id), Object::None)),
            Opcode::LOAD_COMMON_CONSTANT => self.loads(instruction, &Constant::None),
            _ => false,
        }
    }
}

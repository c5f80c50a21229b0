//! Python's operators on constants. `None` means that the answer is not known.

use std::cmp::Ordering;

use anabranch_ir::{BinaryOp, CompareOp, Constant, Function, Inst, Op};

use crate::flow::patterns::{producer, slice_bounds};

fn integer(constant: &Constant) -> Option<i64> {
    match *constant {
        Constant::Bool(value) => Some(value.into()),
        Constant::Int(value) => Some(value),
        _ => None,
    }
}

pub(crate) fn number(constant: &Constant) -> Option<f64> {
    match constant {
        Constant::Float(value) => Some(value.0),
        // Beyond 32 bits the conversion may round.
        _ => Some(i32::try_from(integer(constant)?).ok()?.into()),
    }
}

pub(crate) fn order(a: &Constant, b: &Constant) -> Option<Ordering> {
    match (a, b) {
        (Constant::Str(a), Constant::Str(b)) => Some(a.cmp(b)),
        (Constant::Bytes(a), Constant::Bytes(b)) => Some(a.cmp(b)),
        (Constant::Tuple(a), Constant::Tuple(b)) => {
            let mut orders = a.iter().zip(b.iter()).map(|(a, b)| order(a, b));
            orders
                .find(|&order| order != Some(Ordering::Equal))
                .unwrap_or(Some(a.len().cmp(&b.len())))
        }
        _ => match (integer(a), integer(b)) {
            (Some(a), Some(b)) => Some(a.cmp(&b)),
            _ => number(a)?.partial_cmp(&number(b)?),
        },
    }
}

/// Whether two constants can be neither equal nor put in order, as a string and a number cannot.
pub(crate) fn are_unrelated(a: &Constant, b: &Constant) -> bool {
    let family = |constant: &Constant| match constant {
        Constant::None => Some(0),
        Constant::Ellipsis => Some(1),
        Constant::Bool(_) | Constant::Int(_) | Constant::BigInt(_) | Constant::Float(_) => Some(2),
        Constant::Str(_) => Some(3),
        Constant::Bytes(_) => Some(4),
        Constant::Tuple(_) => Some(5),
        _ => None,
    };
    family(a).zip(family(b)).is_some_and(|(a, b)| a != b)
}

pub(crate) fn equal(a: &Constant, b: &Constant) -> Option<bool> {
    match a {
        _ if are_unrelated(a, b) => Some(false),
        Constant::None | Constant::Ellipsis => Some(a == b),
        _ => order(a, b).map(Ordering::is_eq),
    }
}

pub(crate) fn identical(a: &Constant, b: &Constant) -> Option<bool> {
    let is_singleton = matches!(a, Constant::None | Constant::Bool(_) | Constant::Ellipsis);
    (is_singleton || a != b).then_some(a == b)
}

pub(crate) fn satisfies(operator: CompareOp, order: Ordering) -> bool {
    match operator {
        CompareOp::Less => order.is_lt(),
        CompareOp::LessOrEqual => order.is_le(),
        CompareOp::Equal => order.is_eq(),
        CompareOp::NotEqual => order.is_ne(),
        CompareOp::Greater => order.is_gt(),
        CompareOp::GreaterOrEqual => order.is_ge(),
    }
}

/// The operator that gives the same answer with its operands swapped.
pub(crate) fn mirrored(operator: CompareOp) -> CompareOp {
    match operator {
        CompareOp::Less => CompareOp::Greater,
        CompareOp::LessOrEqual => CompareOp::GreaterOrEqual,
        CompareOp::Greater => CompareOp::Less,
        CompareOp::GreaterOrEqual => CompareOp::LessOrEqual,
        CompareOp::Equal | CompareOp::NotEqual => operator,
    }
}

pub(crate) fn is_substring(part: &Constant, whole: &Constant) -> Option<bool> {
    let (Constant::Str(part), Constant::Str(whole)) = (part, whole) else { return None };
    Some(whole.as_str()?.contains(part.as_str()?))
}

pub(crate) fn length(constant: &Constant) -> Option<usize> {
    match constant {
        Constant::Str(text) => Some(text.code_points().count()),
        Constant::Bytes(bytes) => Some(bytes.len()),
        Constant::Tuple(items) | Constant::FrozenSet(items) => Some(items.len()),
        _ => None,
    }
}

/// An item of a constant sequence.
pub(crate) fn item(constant: &Constant, index: usize) -> Option<Constant> {
    match constant {
        Constant::Str(text) => Some(text.as_str()?.chars().nth(index)?.to_string().as_str().into()),
        Constant::Bytes(bytes) => Some(Constant::Int((*bytes.get(index)?).into())),
        Constant::Tuple(items) => items.get(index).cloned(),
        _ => None,
    }
}

pub(crate) fn arithmetic(operator: BinaryOp, a: i64, b: i64) -> Option<i64> {
    match operator {
        BinaryOp::Add => a.checked_add(b),
        BinaryOp::Subtract => a.checked_sub(b),
        BinaryOp::Multiply => a.checked_mul(b),
        BinaryOp::FloorDivide if b > 0 => Some(a.div_euclid(b)),
        BinaryOp::Modulo if b > 0 => Some(a.rem_euclid(b)),
        BinaryOp::And => Some(a & b),
        BinaryOp::Or => Some(a | b),
        BinaryOp::Xor => Some(a ^ b),
        _ => None,
    }
}

pub(crate) fn compare(operator: CompareOp, a: &Constant, b: &Constant) -> Option<bool> {
    match operator {
        CompareOp::Equal => equal(a, b),
        CompareOp::NotEqual => equal(a, b).map(|equal| !equal),
        _ => order(a, b).map(|order| satisfies(operator, order)),
    }
}

/// Whether an operator always raises on these constants, as in `1 / 0` and `"1" + 1`.
pub(crate) fn refuses(operator: BinaryOp, a: &Constant, b: &Constant) -> bool {
    match operator {
        BinaryOp::TrueDivide | BinaryOp::FloorDivide | BinaryOp::Modulo => {
            number(a).is_some() && number(b) == Some(0.0)
        }
        BinaryOp::Add | BinaryOp::Subtract => are_unrelated(a, b),
        _ => false,
    }
}

/// Whether an operation on literals is there to raise, as `1 / 0` and `{}["key"]` are.
pub(crate) fn always_raises(function: &Function, inst: Inst) -> bool {
    let &[left, right] = function.operands(inst) else { return false };
    match (function.op(inst), function.constant_of(left), function.constant_of(right)) {
        (Op::GetItem, _, Some(_)) => {
            matches!(producer(function, left), Some((Op::List | Op::Dict, [])))
                && function.defining_inst(left).is_some_and(|it| it.index() + 2 >= inst.index())
                && slice_bounds(function, right).is_none()
        }
        (Op::Binary(operator), Some(a), Some(b)) => refuses(operator, a, b),
        _ => false,
    }
}

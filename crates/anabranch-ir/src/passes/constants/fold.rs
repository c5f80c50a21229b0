//! What operations give on constants, where that is certain.
//!
//! Nothing is folded that raises or warns on any supported version, that depends on the platform's
//! mathematics, that makes a NaN, or whose result is large.

use std::cmp::Ordering;

use num_bigint::BigInt;

use crate::constant::{Constant, Real, Text};
use crate::syntax::{BinaryOp, CompareOp, Conversion, Op, UnaryOp};

/// The most bytes that folding puts in a string, or in the strings of one tuple.
const MAX_SIZE: usize = 4096;

/// What an item of a tuple counts as, at any depth. This keeps tuples under the limit on nesting.
const ITEM_SIZE: usize = 32;

/// Every integer up to this is exactly a float.
const MAX_EXACT: u128 = 1 << f64::MANTISSA_DIGITS;

/// The operation's results, of which there is at least one.
pub(super) fn fold(op: Op, operands: &[&Constant]) -> Option<Vec<Constant>> {
    let result = match (op, operands) {
        (Op::Truth, [value]) => Constant::Bool(value.is_true()),
        (Op::Not, [value]) => Constant::Bool(!value.is_true()),
        (Op::Is, [left, right]) => Constant::Bool(identical(left, right)?),
        (Op::IsNot, [left, right]) => Constant::Bool(!identical(left, right)?),
        (Op::In, [item, container]) => Constant::Bool(contains(container, item)?),
        (Op::NotIn, [item, container]) => Constant::Bool(!contains(container, item)?),
        (Op::Compare(operator), [left, right]) => Constant::Bool(compare(operator, left, right)?),
        (Op::Unary(operator), [value]) => unary(operator, value)?,
        (Op::Binary(operator) | Op::InPlace(operator), [left, right]) => {
            arithmetic(operator, left, right).or_else(|| sequence(operator, left, right))?
        }
        (Op::GetItem, [Constant::Tuple(items), index]) => {
            let index = integer(index)?;
            let index = if index < 0 { index + items.len() as i128 } else { index };
            items.get(usize::try_from(index).ok()?)?.clone()
        }
        (Op::Tuple, items) => tuple(items.iter().copied())?,
        (Op::Unpack(count), [Constant::Tuple(items)])
            if count > 0 && items.len() == count as usize =>
        {
            return Some(items.to_vec());
        }
        (Op::Format(Conversion::Plain | Conversion::Str), [text @ Constant::Str(_)]) => {
            (*text).clone()
        }
        (Op::Format(_), [Constant::Int(number)]) => number.to_string().as_str().into(),
        (Op::Concat, parts) => string(parts.iter().copied())?,
        _ => return None,
    };
    Some(vec![result])
}

/// `left is right`, which the language fixes only for singletons.
fn identical(left: &Constant, right: &Constant) -> Option<bool> {
    let is_singleton = |constant: &Constant| {
        matches!(constant, Constant::None | Constant::Ellipsis | Constant::Bool(_))
    };
    (is_singleton(left) || is_singleton(right)).then(|| left == right)
}

fn contains(container: &Constant, item: &Constant) -> Option<bool> {
    let (Constant::Tuple(items) | Constant::FrozenSet(items)) = container else { return None };
    // An empty set would still hash the item, and that can fail.
    if items.is_empty() || items.len() > MAX_SIZE / ITEM_SIZE {
        return None;
    }
    let equal = |other| compare(CompareOp::Equal, item, other);
    items.iter().try_fold(false, |found, other| Some(equal(other)? || found))
}

fn compare(operator: CompareOp, left: &Constant, right: &Constant) -> Option<bool> {
    let is_equality = matches!(operator, CompareOp::Equal | CompareOp::NotEqual);
    let is_plain = |constant: &Constant| {
        matches!(constant, Constant::None | Constant::Str(_)) || float(constant).is_some()
    };
    let ordering = match (left, right) {
        // UTF-8 sorts as its code points do.
        (Constant::Str(left), Constant::Str(right)) => left.cmp(right),
        (Constant::Bytes(left), Constant::Bytes(right)) => left.cmp(right),
        _ => match (integer(left).zip(integer(right)), float(left).zip(float(right))) {
            (Some((left, right)), _) => left.cmp(&right),
            (_, Some((left, right))) => left.partial_cmp(&right)?,
            _ if is_equality && is_plain(left) && is_plain(right) => {
                if left == right {
                    Ordering::Equal
                } else {
                    Ordering::Less
                }
            }
            _ => return None,
        },
    };
    Some(match operator {
        CompareOp::Less => ordering.is_lt(),
        CompareOp::LessOrEqual => ordering.is_le(),
        CompareOp::Equal => ordering.is_eq(),
        CompareOp::NotEqual => ordering.is_ne(),
        CompareOp::Greater => ordering.is_gt(),
        CompareOp::GreaterOrEqual => ordering.is_ge(),
    })
}

fn unary(operator: UnaryOp, value: &Constant) -> Option<Constant> {
    match (operator, value) {
        (UnaryOp::Negate, Constant::Float(Real(number))) => from_float(-number),
        (UnaryOp::Plus, Constant::Float(Real(number))) => from_float(*number),
        // Deprecated since Python 3.12.
        (UnaryOp::Invert, Constant::Bool(_)) => None,
        (UnaryOp::Invert, _) => Some(from_integer(!integer(value)?)),
        (UnaryOp::Negate, _) => integer(value)?.checked_neg().map(from_integer),
        (UnaryOp::Plus, _) => integer(value).map(from_integer),
    }
}

fn arithmetic(operator: BinaryOp, left: &Constant, right: &Constant) -> Option<Constant> {
    use BinaryOp::{Add, And, Multiply, Or, Subtract, TrueDivide, Xor};
    if let (Some(a), Some(b), false) = (integer(left), integer(right), operator == TrueDivide) {
        let result = integer_arithmetic(operator, a, b)?;
        return Some(match (operator, left, right) {
            (And | Or | Xor, Constant::Bool(_), Constant::Bool(_)) => Constant::Bool(result != 0),
            _ => from_integer(result),
        });
    }
    let (a, b) = (float(left)?, float(right)?);
    match operator {
        Add => from_float(a + b),
        Subtract => from_float(a - b),
        Multiply => from_float(a * b),
        TrueDivide if b != 0.0 => from_float(a / b),
        _ => None,
    }
}

fn integer_arithmetic(operator: BinaryOp, a: i128, b: i128) -> Option<i128> {
    let rounds_up = || a.checked_rem(b).map(|rest| rest != 0 && (rest < 0) != (b < 0));
    match operator {
        BinaryOp::Add => a.checked_add(b),
        BinaryOp::Subtract => a.checked_sub(b),
        BinaryOp::Multiply => a.checked_mul(b),
        BinaryOp::FloorDivide => rounds_up().map(|up| a / b - i128::from(up)),
        BinaryOp::Modulo => rounds_up().map(|up| a % b + if up { b } else { 0 }),
        BinaryOp::Power => a.checked_pow(b.try_into().ok()?),
        BinaryOp::LeftShift => a.checked_mul(2_i128.checked_pow(b.try_into().ok()?)?),
        BinaryOp::RightShift => u32::try_from(b).ok().map(|count| a >> count.min(i128::BITS - 1)),
        BinaryOp::And => Some(a & b),
        BinaryOp::Or => Some(a | b),
        BinaryOp::Xor => Some(a ^ b),
        BinaryOp::TrueDivide | BinaryOp::MatrixMultiply => None,
    }
}

/// Concatenation and repetition.
fn sequence<'c>(operator: BinaryOp, left: &'c Constant, right: &'c Constant) -> Option<Constant> {
    let (first, parts) = match (operator, integer(left), integer(right)) {
        (BinaryOp::Add, None, None) => (left, vec![left, right]),
        (BinaryOp::Multiply, None, Some(count)) => (left, repeated(left, count)?),
        (BinaryOp::Multiply, Some(count), None) => (right, repeated(right, count)?),
        _ => return None,
    };
    match first {
        Constant::Str(_) => string(parts.into_iter()),
        Constant::Bytes(_) => {
            let bytes = |part: &'c Constant| {
                if let Constant::Bytes(it) = part { Some(&it[..]) } else { None }
            };
            Some(Constant::Bytes(join(parts.into_iter().map(bytes))?.into()))
        }
        Constant::Tuple(_) => {
            let items = |part: &'c Constant| {
                if let Constant::Tuple(it) = part { Some(&it[..]) } else { None }
            };
            let parts: Vec<_> = parts.into_iter().map(items).collect::<Option<_>>()?;
            tuple(parts.into_iter().flatten())
        }
        _ => None,
    }
}

fn repeated(part: &Constant, count: i128) -> Option<Vec<&Constant>> {
    (count.unsigned_abs() <= MAX_SIZE as u128).then(|| vec![part; count.max(0) as usize])
}

fn string<'a>(parts: impl Iterator<Item = &'a Constant>) -> Option<Constant> {
    let bytes =
        |part: &'a Constant| if let Constant::Str(it) = part { Some(it.as_bytes()) } else { None };
    Text::from_bytes(&join(parts.map(bytes))?).map(Constant::Str)
}

fn join<'a>(parts: impl Iterator<Item = Option<&'a [u8]>>) -> Option<Vec<u8>> {
    let mut joined = Vec::new();
    for part in parts {
        let part = part.filter(|part| joined.len() + part.len() <= MAX_SIZE)?;
        joined.extend(part);
    }
    Some(joined)
}

fn tuple<'a>(items: impl Iterator<Item = &'a Constant>) -> Option<Constant> {
    let mut room = MAX_SIZE;
    let fitted = items.map(|item| {
        room = room_after(item, room)?;
        Some(item.clone())
    });
    fitted.collect::<Option<_>>().map(Constant::Tuple)
}

/// The room that is left after an item of a tuple, if it fits.
fn room_after(item: &Constant, room: usize) -> Option<usize> {
    let room = room.checked_sub(ITEM_SIZE)?;
    match item {
        Constant::Str(text) => room.checked_sub(text.as_bytes().len()),
        Constant::Bytes(bytes) => room.checked_sub(bytes.len()),
        Constant::BigInt(number) => room.checked_sub(usize::try_from(number.bits() / 8).ok()?),
        Constant::Tuple(items) => items.iter().try_fold(room, |room, it| room_after(it, room)),
        Constant::FrozenSet(_)
        | Constant::FrozenDict(_)
        | Constant::Slice(_)
        | Constant::Builtin(_) => None,
        // Its identity would be lost in a copy.
        _ => item.is_interchangeable().then_some(room),
    }
}

fn integer(constant: &Constant) -> Option<i128> {
    match constant {
        Constant::Bool(value) => Some((*value).into()),
        Constant::Int(number) => Some((*number).into()),
        Constant::BigInt(number) => number.as_ref().try_into().ok(),
        _ => None,
    }
}

/// The number as a float, if it is exactly one and no NaN.
fn float(constant: &Constant) -> Option<f64> {
    match constant {
        Constant::Float(Real(number)) => (!number.is_nan()).then_some(*number),
        _ => integer(constant).filter(|it| it.unsigned_abs() <= MAX_EXACT).map(|it| it as f64),
    }
}

fn from_integer(number: i128) -> Constant {
    i64::try_from(number).map_or_else(|_| BigInt::from(number).into(), Constant::Int)
}

fn from_float(number: f64) -> Option<Constant> {
    (!number.is_nan()).then_some(Constant::Float(Real(number)))
}

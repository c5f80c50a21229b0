//! The values of literals.

mod docstring;
mod interpolated;
mod strings;

use anabranch_ir::{Constant, Real};
use num_bigint::BigInt;
use ruff_python_ast::{self as ast, Expr, Number};

pub(crate) use self::docstring::docstring;
pub(crate) use self::interpolated::{Field, Piece, pieces_of_fstring, pieces_of_tstring};
pub(crate) use self::strings::{string, text_of};

/// Tuples nested deeper than this are built at run time, which bounds the cost of trying.
const FOLDED_DEPTH: u32 = 16;

/// The value of a literal, a negated number, or a tuple of these.
pub(crate) fn constant(text: &str, expr: &Expr) -> Option<Constant> {
    is_constant(expr, FOLDED_DEPTH).then(|| fold(text, expr))
}

fn is_constant(expr: &Expr, depth: u32) -> bool {
    match expr {
        Expr::Tuple(tuple) => depth > 0 && tuple.elts.iter().all(|it| is_constant(it, depth - 1)),
        Expr::UnaryOp(unary) => {
            unary.op == ast::UnaryOp::USub && unary.operand.is_number_literal_expr()
        }
        _ => expr.is_literal_expr(),
    }
}

fn fold(text: &str, expr: &Expr) -> Constant {
    match expr {
        Expr::StringLiteral(literal) => Constant::Str(string(text, literal)),
        Expr::NumberLiteral(literal) => number(text, literal),
        Expr::BooleanLiteral(literal) => Constant::Bool(literal.value),
        Expr::BytesLiteral(literal) => Constant::Bytes(match literal.value.as_slice() {
            [only] => only.as_slice().into(),
            _ => literal.value.bytes().collect(),
        }),
        Expr::Tuple(tuple) => Constant::Tuple(tuple.elts.iter().map(|it| fold(text, it)).collect()),
        Expr::UnaryOp(negation) => match fold(text, &negation.operand) {
            Constant::Int(number) => Constant::Int(-number),
            Constant::BigInt(number) => Constant::from(-&*number),
            Constant::Float(Real(number)) => Constant::Float(Real(-number)),
            Constant::Complex(Real(re), Real(im)) => Constant::Complex(Real(-re), Real(-im)),
            _ => unreachable!("only numbers are negated"),
        },
        Expr::EllipsisLiteral(_) => Constant::Ellipsis,
        Expr::NoneLiteral(_) => Constant::None,
        _ => unreachable!("the expression is a constant"),
    }
}

fn number(text: &str, literal: &ast::ExprNumberLiteral) -> Constant {
    match &literal.value {
        Number::Int(int) => {
            int.as_i64().map_or_else(|| integer(&text[literal.range]).into(), Constant::Int)
        }
        Number::Float(float) => Constant::Float(Real(*float)),
        Number::Complex { real, imag } => Constant::Complex(Real(*real), Real(*imag)),
    }
}

/// The radix of an integer literal, and its digits.
pub(crate) fn radix_and_digits(token: &str) -> (u32, &[u8]) {
    match token.as_bytes() {
        [b'0', b'x' | b'X', digits @ ..] => (16, digits),
        [b'0', b'o' | b'O', digits @ ..] => (8, digits),
        [b'0', b'b' | b'B', digits @ ..] => (2, digits),
        digits => (10, digits),
    }
}

pub(crate) fn integer(token: &str) -> BigInt {
    let (radix, digits) = radix_and_digits(token);
    let digits = digits.strip_prefix(b"_").unwrap_or(digits);
    BigInt::parse_bytes(digits, radix).expect("the lexer has checked the digits")
}

/// `bool(expr)`, if the expression is a literal.
pub(crate) fn truth(expr: &Expr) -> Option<bool> {
    Some(match expr {
        Expr::BooleanLiteral(literal) => literal.value,
        Expr::NoneLiteral(_) => false,
        Expr::EllipsisLiteral(_) => true,
        Expr::StringLiteral(literal) => !literal.value.is_empty(),
        Expr::BytesLiteral(literal) => !literal.value.is_empty(),
        Expr::NumberLiteral(literal) => match &literal.value {
            Number::Int(int) => int.as_u8() != Some(0),
            Number::Float(float) | Number::Complex { imag: float, .. } => *float != 0.0,
        },
        _ => return None,
    })
}

//! The constants and slices that no literal spells, as expressions that the compiler folds if it
//! can.

use std::hint::black_box;

use anabranch_ir::{BinaryOp, Constant, Real, Span, UnaryOp};

use crate::syntax::{Comparison, Expr, ExprKind, Stmt, StmtKind};
use crate::write::Writer;

pub(crate) fn has_literal(constant: &Constant) -> bool {
    match constant {
        Constant::None
        | Constant::Ellipsis
        | Constant::Bool(_)
        | Constant::Int(_)
        | Constant::BigInt(_) => true,
        Constant::Str(_) | Constant::Bytes(_) => true,
        Constant::Float(Real(number)) => !number.is_nan(),
        Constant::Complex(real, Real(imaginary)) => {
            *real == Real(0.0) && imaginary.is_sign_positive() && !imaginary.is_nan()
        }
        Constant::Tuple(items) => items.iter().all(has_literal),
        _ => false,
    }
}

fn float(number: f64, span: Span) -> Expr {
    Expr::literal(Constant::Float(Real(number)), span)
}

fn imaginary(number: f64, span: Span) -> Expr {
    Expr::literal(Constant::Complex(Real(0.0), Real(number)), span)
}

fn negative(expr: Expr) -> Expr {
    let span = expr.span;
    ExprKind::Unary(UnaryOp::Negate, expr).at(span)
}

fn sum(real: f64, other: f64, span: Span) -> Expr {
    let operator = if other.is_sign_negative() { BinaryOp::Subtract } else { BinaryOp::Add };
    ExprKind::Binary(float(real, span), operator, imaginary(other.abs(), span)).at(span)
}

/// A literal as a pattern takes it, where the sign of a zero does not count.
pub(crate) fn number_in_pattern(constant: &Constant, span: Span) -> Expr {
    match *constant {
        Constant::Complex(real, Real(other)) if real == Real(-0.0) && other.is_sign_negative() => {
            negative(imaginary(-other, span))
        }
        Constant::Complex(Real(real), Real(other)) if !has_literal(constant) => {
            sum(real, other, span)
        }
        _ => Expr::literal(constant.clone(), span),
    }
}

/// Where an expression stands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Any,
    /// After `in`, where the compiler makes a `frozenset` of a set of constants.
    Container,
    Key,
    InKey,
}

pub(super) fn spell(writer: &mut Writer<'_>, statements: &mut [Stmt]) {
    for statement in statements {
        statement.walk(&mut |it| {
            if let StmtKind::For(it) = &mut it.kind {
                visit(writer, &mut it.iterable, Place::Container);
            }
            it.for_each_expr(&mut |expr, _| visit(writer, expr, Place::Any));
        });
    }
}

fn visit(writer: &mut Writer<'_>, expr: &mut Expr, place: Place) {
    let span = expr.span;
    if let Some(constant) = expr.as_constant().filter(|it| !has_literal(it)).cloned() {
        *expr = spelled(writer, &constant, place, span);
    }
    match &mut *expr.kind {
        ExprKind::Slice(parts) if !matches!(place, Place::Key | Place::InKey) => {
            let parts = std::mem::take(parts)
                .map(|it| it.unwrap_or_else(|| Expr::literal(Constant::None, span)));
            *expr = writer.helper("slice", span).call(parts.into());
        }
        ExprKind::Subscript(object, key) => {
            return [(object, Place::Any), (key, Place::Key)]
                .into_iter()
                .for_each(|it| visit(writer, it.0, it.1));
        }
        ExprKind::Tuple(items) if place == Place::Key => {
            return items.iter_mut().for_each(|it| visit(writer, it, Place::InKey));
        }
        ExprKind::Compare(_, links) => {
            if let Some((Comparison::In | Comparison::NotIn, last)) =
                links.last_mut().filter(|it| it.1.depth == 1)
            {
                visit(writer, last, Place::Container);
            }
        }
        ExprKind::Comprehension(it) => {
            it.clauses
                .iter_mut()
                .filter(|it| it.iterable.depth == 1)
                .for_each(|it| visit(writer, &mut it.iterable, Place::Container));
        }
        _ => {}
    }
    expr.for_each_part(&mut |part| visit(writer, part, Place::Any));
}

/// One level of a constant. Its parts are constants still.
fn spelled(writer: &mut Writer<'_>, constant: &Constant, place: Place, span: Span) -> Expr {
    let literal = |it: &Constant| Expr::literal(it.clone(), span);
    match constant {
        &Constant::Float(Real(wanted)) => {
            let nan =
                ExprKind::Binary(float(f64::INFINITY, span), BinaryOp::Multiply, float(0.0, span))
                    .at(span);
            // The processor chooses the sign of that product.
            let given = black_box(f64::INFINITY) * black_box(0.0);
            if given.is_sign_negative() == wanted.is_sign_negative() { nan } else { negative(nan) }
        }
        &Constant::Complex(Real(real), Real(other)) => {
            let is_sum = |real: f64, other: f64| {
                !real.is_nan()
                    && !other.is_nan()
                    && Real(real) != Real(-0.0)
                    && Real(other) != Real(-0.0)
            };
            if Real(real) == Real(-0.0) && other.is_sign_negative() && !other.is_nan() {
                negative(imaginary(-other, span))
            } else if is_sum(real, other) {
                sum(real, other, span)
            } else if is_sum(-real, -other) {
                negative(sum(-real, -other, span))
            } else {
                writer.helper("complex", span).call(vec![float(real, span), float(other, span)])
            }
        }
        Constant::Tuple(items) => ExprKind::Tuple(items.iter().map(literal).collect()).at(span),
        Constant::FrozenSet(items) if place == Place::Container && !items.is_empty() => {
            ExprKind::Set(items.iter().map(literal).collect()).at(span)
        }
        Constant::FrozenSet(items) => writer
            .helper("frozenset", span)
            .call(vec![Expr::literal(Constant::Tuple(items.clone()), span)]),
        Constant::FrozenDict(entries) => {
            let entries =
                entries.iter().map(|(key, value)| (Some(literal(key)), literal(value))).collect();
            writer
                .helper("builtins", span)
                .attribute("frozendict")
                .call(vec![ExprKind::Dict(entries).at(span)])
        }
        Constant::Slice(parts) => ExprKind::Slice(std::array::from_fn(|it| {
            Some(&parts[it]).filter(|it| **it != Constant::None).map(literal)
        }))
        .at(span),
        Constant::Builtin(builtin) => writer.helper("builtins", span).attribute(builtin.word()),
        _ => unreachable!("it has a literal"),
    }
}

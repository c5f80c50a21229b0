//! Values whose truth is tested after their own operators have tested it.
//!
//! As a value, `a and b` may give an `a` that it found false, and a branch then asks `a` again. The
//! same words as the test of an `if` would ask once.

use anabranch_graph::regions::{Region, Test};
use anabranch_ir::Constant;

use super::{Atom, Py, Statements, Writer};
use crate::syntax::{Comparison, Expr, ExprKind, Stmt, StmtKind};

fn is_rich(link: &(Comparison, Expr)) -> bool {
    matches!(link.0, Comparison::Rich(_))
}

/// Whether a test of the value may run code of the program's.
fn may_be_asked(expr: &Expr) -> bool {
    match &*expr.kind {
        ExprKind::Not(_) | ExprKind::Constant(_) => false,
        ExprKind::Compare(_, links) => links.iter().any(is_rich),
        _ => true,
    }
}

/// Whether the expression would ask some operand less often as a test than as a value.
fn is_tested_twice(expr: &Expr) -> bool {
    match &*expr.kind {
        ExprKind::And(parts) | ExprKind::Or(parts) => parts
            .split_last()
            .is_some_and(|(last, rest)| rest.iter().any(may_be_asked) || is_tested_twice(last)),
        ExprKind::Compare(_, links) => links[..links.len() - 1].iter().any(is_rich),
        ExprKind::Not(inner) => is_tested_twice(inner),
        ExprKind::IfExp([_, then, orelse]) => is_tested_twice(then) || is_tested_twice(orelse),
        _ => false,
    }
}

/// An expression that is evaluated as a value, even where it stands as a test.
pub(super) fn as_value(expr: Expr) -> Expr {
    if !is_tested_twice(&expr) {
        return expr;
    }
    let span = expr.span;
    ExprKind::Tuple(vec![expr]).at(span).item(Expr::literal(Constant::Int(0), span))
}

/// What [`as_value`] has wrapped.
fn wrapped(expr: &Expr) -> Option<&Expr> {
    let ExprKind::Subscript(tuple, index) = &*expr.kind else { return None };
    let ExprKind::Tuple(items) = &*tuple.kind else { return None };
    let is_wrapped = items.len() == 1 && index.as_constant() == Some(&Constant::Int(0));
    items.first().filter(|it| is_wrapped && is_tested_twice(it))
}

impl Writer<'_> {
    /// The statement `value and other` or `value or other`, if an `If` is just that.
    pub(super) fn retesting_statement(
        &self,
        test: &Test<Py>,
        [then, orelse]: [&Statements; 2],
    ) -> Option<Stmt> {
        let (value, other, is_or) = match (test, &then[..], &orelse[..]) {
            (Test::Not(inner), ..) => return self.retesting_statement(inner, [orelse, then]),
            (Test::Condition(Atom::Expr(it)), [Region::Leaf(other)], []) => (it, other, false),
            (Test::Condition(Atom::Expr(it)), [], [Region::Leaf(other)]) => (it, other, true),
            _ => return None,
        };
        let (value, StmtKind::Expr(other)) = (wrapped(value)?, &other.kind) else { return None };
        // Other versions take a short cut from one `and` or `or` to the next.
        let retests = matches!(self.unit.options.version.minor(), 12 | 13)
            || matches!(*value.kind, ExprKind::Compare(..) | ExprKind::Not(_));
        let parts = (retests && other.as_temporary().is_none())
            .then(|| vec![value.clone(), other.clone()])?;
        let whole = if is_or { ExprKind::Or(parts) } else { ExprKind::And(parts) };
        Some(whole.at(value.span).into_statement())
    }
}

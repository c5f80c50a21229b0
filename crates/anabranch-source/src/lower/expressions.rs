//! Dispatches expressions, and lowers those that are one operation on their operands.

use anabranch_ir::{AwaitSite, BinaryOp, Constant, Op, Role, UnaryOp, Value};
use ruff_python_ast::{self as ast, Expr, Operator};
use ruff_text_size::{Ranged, TextRange};

use super::Lowerer;
use super::displays::Collection;
use crate::literals;
use crate::stack;

impl<'a> Lowerer<'a> {
    #[inline]
    pub(super) fn expr(&mut self, expr: &'a Expr) -> Value {
        match expr {
            Expr::Name(name) => self.load_name(name),
            _ => self.compound_expr(expr),
        }
    }

    pub(super) fn push_expr(&mut self, expr: &'a Expr) {
        let value = self.expr(expr);
        self.operands.push(value);
    }

    /// The value of an expression that may be left out, which is then `None`.
    pub(super) fn expr_or_none(&mut self, expr: Option<&'a Expr>, range: TextRange) -> Value {
        match expr {
            Some(expr) => self.expr(expr),
            None => self.constant(range, Constant::None),
        }
    }

    fn compound_expr(&mut self, expr: &'a Expr) -> Value {
        if stack::is_low() {
            return stack::grow(|| self.compound_expr(expr));
        }
        match expr {
            Expr::Name(name) => self.load_name(name),
            Expr::Attribute(attribute) => {
                let object = self.expr(&attribute.value);
                let name = self.private_name(&attribute.attr);
                self.value(self.access_range(attribute), Op::GetAttr(name), &[object])
            }
            Expr::Call(call) => self.call_expr(call),
            Expr::Subscript(it) => self.apply(it.range, Op::GetItem, [&it.value, &it.slice]),
            Expr::Slice(slice) => self.slice(slice),
            Expr::BinOp(it) => {
                self.apply(it.range, Op::Binary(binary(it.op)), [&it.left, &it.right])
            }
            Expr::Compare(chain) => self.comparison(chain),
            Expr::BoolOp(chain) => self.boolean_chain(chain),
            Expr::If(choice) => self.choice(choice),
            Expr::Named(named) => {
                let value = self.expr(&named.value);
                self.assign(&named.target, Role::Walrus, value);
                value
            }
            Expr::Lambda(lambda) => self.lambda(lambda),
            Expr::List(list) => self.display(Collection::List, &list.elts, list.range),
            Expr::Set(set) => self.display(Collection::Set, &set.elts, set.range),
            Expr::Dict(dict) => self.dict_display(dict),
            Expr::ListComp(it) => self.list_comprehension(it),
            Expr::SetComp(it) => self.set_comprehension(it),
            Expr::DictComp(it) => self.dict_comprehension(it),
            Expr::Generator(it) => self.generator_expression(it, it.range),
            Expr::FString(string) => self.fstring(string),
            Expr::TString(string) => self.tstring(string),
            Expr::Await(it) => self.apply(it.range, Op::Await(AwaitSite::Expression), [&it.value]),
            Expr::YieldFrom(it) => self.apply(it.range, Op::YieldFrom, [&it.value]),
            Expr::Yield(it) => {
                let value = self.expr_or_none(it.value.as_deref(), it.range);
                self.value(it.range, Op::Yield, &[value])
            }
            Expr::Starred(starred) => self.misplaced_star(starred),
            _ => self.foldable(expr),
        }
    }

    /// A literal, or one of the expressions that literals can make constant.
    fn foldable(&mut self, expr: &'a Expr) -> Value {
        match (literals::constant(self.text, expr), expr) {
            (Some(constant), _) => self.constant(expr.range(), constant),
            (None, Expr::Tuple(it)) => self.display(Collection::Tuple, &it.elts, it.range),
            (None, Expr::UnaryOp(it)) => self.apply(it.range, unary(it.op), [&it.operand]),
            _ => unreachable!("modules are not parsed as notebooks"),
        }
    }

    #[cold]
    fn misplaced_star(&mut self, starred: &ast::ExprStarred) -> Value {
        let message = "a starred expression cannot be used here";
        self.fail(crate::error::Fault::syntax(starred.start(), message));
        self.constant(starred.range, Constant::None)
    }

    #[inline]
    fn apply<const N: usize>(
        &mut self,
        range: TextRange,
        op: Op,
        operands: [&'a Expr; N],
    ) -> Value {
        let operands = operands.map(|operand| self.expr(operand));
        self.value(range, op, &operands)
    }

    fn slice(&mut self, slice: &'a ast::ExprSlice) -> Value {
        let start = self.expr_or_none(slice.lower.as_deref(), slice.range);
        let stop = self.expr_or_none(slice.upper.as_deref(), slice.range);
        match slice.step.as_deref().map(|step| self.expr(step)) {
            Some(step) => self.value(slice.range, Op::Slice, &[start, stop, step]),
            None => self.value(slice.range, Op::Slice, &[start, stop]),
        }
    }

    /// Where a traceback shows an attribute: in a chain of several lines, at the name.
    pub(super) fn access_range(&self, attribute: &ast::ExprAttribute) -> TextRange {
        let span = self.lines.span(attribute.range);
        let is_split = span.line != span.end_line && self.dialect.locates_attributes_at_name();
        if is_split { attribute.attr.range } else { attribute.range }
    }
}

fn unary(operator: ast::UnaryOp) -> Op {
    match operator {
        ast::UnaryOp::Not => Op::Not,
        ast::UnaryOp::Invert => Op::Unary(UnaryOp::Invert),
        ast::UnaryOp::UAdd => Op::Unary(UnaryOp::Plus),
        ast::UnaryOp::USub => Op::Unary(UnaryOp::Negate),
    }
}

pub(super) fn binary(operator: Operator) -> BinaryOp {
    match operator {
        Operator::Add => BinaryOp::Add,
        Operator::Sub => BinaryOp::Subtract,
        Operator::Mult => BinaryOp::Multiply,
        Operator::MatMult => BinaryOp::MatrixMultiply,
        Operator::Div => BinaryOp::TrueDivide,
        Operator::FloorDiv => BinaryOp::FloorDivide,
        Operator::Mod => BinaryOp::Modulo,
        Operator::Pow => BinaryOp::Power,
        Operator::LShift => BinaryOp::LeftShift,
        Operator::RShift => BinaryOp::RightShift,
        Operator::BitAnd => BinaryOp::And,
        Operator::BitOr => BinaryOp::Or,
        Operator::BitXor => BinaryOp::Xor,
    }
}

//! Type expressions that no instruction evaluates: postponed annotations, and those in strings.

use anabranch_ir::Constant;
use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, Expr, Operator};
use ruff_text_size::Ranged;

use crate::{literals, nesting, stack};

/// A longer text is not taken for a type. That also bounds the recursion of those who read one.
const MAX_BYTES: usize = 2048;
const MAX_DEPTH: usize = 32;

/// A type, as far as its form tells. Offsets count bytes in the text that was parsed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TypeExpr {
    /// A name, perhaps with dots, and its offset.
    Name(String, usize),
    /// `head[arguments…]`
    Subscript(Box<TypeExpr>, Vec<TypeExpr>),
    /// `a | b`, or the items of a tuple or a list.
    Several(Vec<TypeExpr>),
    /// A string, and the offset of its contents if they are written without escapes.
    Quoted(String, Option<usize>),
    /// Any other literal.
    Constant(Constant),
    /// Any other expression, with the names that it reads.
    Value(Vec<TypeExpr>),
}

/// Parses a type expression. Gives `None` if the text is not one.
pub fn parse_type(text: &str) -> Option<TypeExpr> {
    let is_word = |word: &str| {
        word.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_')
            && word.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_')
    };
    match text {
        "None" => return Some(TypeExpr::Constant(Constant::None)),
        "True" | "False" => return Some(TypeExpr::Constant(Constant::Bool(text == "True"))),
        _ if text.len() > MAX_BYTES => return None,
        _ if text.split('.').all(is_word) => return Some(TypeExpr::Name(text.to_owned(), 0)),
        _ => {}
    }
    // Brackets allow line breaks, and the comma allows `*Ts`.
    let wrapped = format!("({text}\n,)");
    stack::reserve(nesting::stack_needed(&wrapped).ok()?, || {
        let parsed = ruff_python_parser::parse_expression(&wrapped).ok()?;
        match &*parsed.expr().as_tuple_expr()?.elts {
            [only] => Some(convert(&wrapped, only, 0)),
            _ => None,
        }
    })
}

fn convert(wrapped: &str, expr: &Expr, depth: usize) -> TypeExpr {
    let inner = |expr| convert(wrapped, expr, depth + 1);
    match expr {
        _ if depth == MAX_DEPTH => TypeExpr::Value(Vec::new()),
        Expr::Subscript(it) => {
            let arguments = match &*it.slice {
                Expr::Tuple(tuple) => tuple.elts.iter().map(inner).collect(),
                only => vec![inner(only)],
            };
            TypeExpr::Subscript(Box::new(inner(&it.value)), arguments)
        }
        Expr::BinOp(it) if it.op == Operator::BitOr => {
            TypeExpr::Several(vec![inner(&it.left), inner(&it.right)])
        }
        Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }) => {
            TypeExpr::Several(elts.iter().map(inner).collect())
        }
        Expr::Starred(it) => inner(&it.value),
        Expr::StringLiteral(it) => {
            let contents = it.value.to_str();
            let offset = wrapped[it.range].find(contents).map(|at| offset_of(expr) + at);
            TypeExpr::Quoted(contents.to_owned(), offset)
        }
        _ => {
            let name = dotted(expr).map(|name| TypeExpr::Name(name, offset_of(expr)));
            let constant = || literals::constant(wrapped, expr).map(TypeExpr::Constant);
            name.or_else(constant).unwrap_or_else(|| {
                let mut names = Names(Vec::new());
                names.visit_expr(expr);
                TypeExpr::Value(names.0)
            })
        }
    }
}

fn offset_of(expr: &Expr) -> usize {
    expr.start().to_usize() - "(".len()
}

fn dotted(mut expr: &Expr) -> Option<String> {
    let mut parts = Vec::new();
    while let Expr::Attribute(attribute) = expr {
        parts.push(attribute.attr.as_str());
        expr = &attribute.value;
    }
    parts.push(&expr.as_name_expr()?.id);
    parts.reverse();
    Some(parts.join("."))
}

struct Names(Vec<TypeExpr>);

impl Visitor<'_> for Names {
    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Name(name) => self.0.push(TypeExpr::Name(name.id.to_string(), offset_of(expr))),
            // These bind names of their own.
            Expr::Lambda(_) | Expr::Named(_) | Expr::Generator(_) => {}
            Expr::ListComp(_) | Expr::SetComp(_) | Expr::DictComp(_) => {}
            _ => stack::ensure(|| visitor::walk_expr(self, expr)),
        }
    }
}

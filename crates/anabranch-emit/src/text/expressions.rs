//! Expressions, with brackets only where they are needed.

use anabranch_graph::regions::with_stack;
use anabranch_ir::{BinaryOp, CompareOp, Constant, UnaryOp};

use super::Printer;
use crate::syntax::{Arguments, Comparison, Comprehension, ComprehensionKind, Expr, ExprKind};

/// How tightly an expression binds, from the loosest. A place takes those from some level on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    Yield,
    Tuple,
    /// Only the places of this very level take `:=` bare.
    Named,
    Test,
    Or,
    And,
    Not,
    Compare,
    BitOr,
    BitXor,
    BitAnd,
    Shift,
    Sum,
    Product,
    Unary,
    Power,
    Await,
    Atom,
}

pub(super) fn binary_symbol(operator: BinaryOp) -> &'static str {
    binary(operator).0
}

/// The symbol, and the levels of the result, the left operand and the right one.
fn binary(operator: BinaryOp) -> (&'static str, [Level; 3]) {
    use Level::*;
    let (product, sum, shift) =
        ([Product, Product, Unary], [Sum, Sum, Product], [Shift, Shift, Sum]);
    match operator {
        BinaryOp::Add => ("+", sum),
        BinaryOp::Subtract => ("-", sum),
        BinaryOp::Multiply => ("*", product),
        BinaryOp::MatrixMultiply => ("@", product),
        BinaryOp::TrueDivide => ("/", product),
        BinaryOp::FloorDivide => ("//", product),
        BinaryOp::Modulo => ("%", product),
        BinaryOp::Power => ("**", [Power, Await, Unary]),
        BinaryOp::LeftShift => ("<<", shift),
        BinaryOp::RightShift => (">>", shift),
        BinaryOp::And => ("&", [BitAnd, BitAnd, Shift]),
        BinaryOp::Or => ("|", [BitOr, BitOr, BitXor]),
        BinaryOp::Xor => ("^", [BitXor, BitXor, BitAnd]),
    }
}

fn comparison_symbol(comparison: Comparison) -> &'static str {
    match comparison {
        Comparison::Rich(CompareOp::Less) => " < ",
        Comparison::Rich(CompareOp::LessOrEqual) => " <= ",
        Comparison::Rich(CompareOp::Equal) => " == ",
        Comparison::Rich(CompareOp::NotEqual) => " != ",
        Comparison::Rich(CompareOp::Greater) => " > ",
        Comparison::Rich(CompareOp::GreaterOrEqual) => " >= ",
        Comparison::Is => " is ",
        Comparison::IsNot => " is not ",
        Comparison::In => " in ",
        Comparison::NotIn => " not in ",
    }
}

fn is_starred(expr: &Expr) -> bool {
    matches!(*expr.kind, ExprKind::Starred(_))
}

impl Printer {
    pub(super) fn bracketed(&mut self, is_needed: bool, write: impl FnOnce(&mut Self)) {
        self.put(if is_needed { "(" } else { "" });
        write(self);
        self.put(if is_needed { ")" } else { "" });
    }

    pub(super) fn expr(&mut self, expr: &Expr, level: Level) {
        let needs_brackets = match &*expr.kind {
            ExprKind::Name(name) => return self.put(name),
            ExprKind::Constant(constant) => return self.constant(constant, level),
            ExprKind::Named(..) => level != Level::Named,
            ExprKind::Yield(_) | ExprKind::YieldFrom(_) => level > Level::Yield,
            ExprKind::Tuple(items) => level > Level::Tuple || items.len() < 2,
            ExprKind::IfExp(_) | ExprKind::Lambda(..) => level > Level::Test,
            ExprKind::Or(_) => level > Level::Or,
            ExprKind::And(_) => level > Level::And,
            ExprKind::Not(_) => level > Level::Not,
            ExprKind::Compare(..) => level > Level::Compare,
            ExprKind::Binary(_, operator, _) => level > binary(*operator).1[0],
            ExprKind::Unary(..) => level > Level::Unary,
            ExprKind::Await(_) => level > Level::Await,
            ExprKind::Comprehension(it) => it.kind == ComprehensionKind::Generator,
            _ => false,
        };
        self.bracketed(needs_brackets, |this| match expr.depth {
            ..32 => this.bare(expr),
            _ => with_stack(|| this.bare(expr)),
        });
    }

    fn items(&mut self, items: &[Expr]) {
        self.list(items, ", ", |this, it| this.expr(it, Level::Test));
    }

    fn bare(&mut self, expr: &Expr) {
        match &*expr.kind {
            ExprKind::Name(text) | ExprKind::Text(text) => self.put(text),
            ExprKind::Temporary(_) | ExprKind::Constant(_) => {
                unreachable!("it has a name, or is written elsewhere")
            }
            ExprKind::Attribute(object, name) => {
                let is_integer =
                    matches!(object.as_constant(), Some(Constant::Int(0..) | Constant::BigInt(_)));
                self.bracketed(is_integer, |this| this.expr(object, Level::Atom));
                self.out.extend([".", name]);
            }
            ExprKind::Subscript(object, key) => {
                self.expr(object, Level::Atom);
                self.put("[");
                match &*key.kind {
                    ExprKind::Tuple(items)
                        if !items.is_empty()
                            && (self.version.minor() >= 11 || !items.iter().any(is_starred)) =>
                    {
                        self.bare(key);
                    }
                    _ => self.expr(key, Level::Test),
                }
                self.put("]");
            }
            ExprKind::Slice([start, stop, step]) => {
                self.optional("", start.as_ref(), Level::Or);
                self.put(":");
                self.optional("", stop.as_ref(), Level::Or);
                self.optional(":", step.as_ref(), Level::Or);
            }
            ExprKind::Unary(operator, operand) => {
                let symbol = match operator {
                    UnaryOp::Negate => "-",
                    UnaryOp::Plus => "+",
                    UnaryOp::Invert => "~",
                };
                self.optional(symbol, Some(operand), Level::Unary);
            }
            ExprKind::Not(operand) => self.optional("not ", Some(operand), Level::Not),
            ExprKind::Binary(left, operator, right) => {
                let (symbol, [_, before, after]) = binary(*operator);
                self.expr(left, before);
                self.out.extend([" ", symbol]);
                self.optional(" ", Some(right), after);
            }
            ExprKind::Compare(first, rest) => {
                self.expr(first, Level::BitOr);
                rest.iter().for_each(|it| {
                    self.optional(comparison_symbol(it.0), Some(&it.1), Level::BitOr)
                });
            }
            ExprKind::And(all) => self.list(all, " and ", |this, it| this.expr(it, Level::Not)),
            ExprKind::Or(all) => self.list(all, " or ", |this, it| this.expr(it, Level::And)),
            ExprKind::IfExp([test, then, orelse]) => {
                self.expr(then, Level::Or);
                self.optional(" if ", Some(test), Level::Or);
                self.optional(" else ", Some(orelse), Level::Test);
            }
            ExprKind::Call(callee, arguments) => {
                self.expr(callee, Level::Atom);
                self.bracketed(true, |this| match &arguments.positional[..] {
                    [Expr { kind, .. }] if arguments.keywords.is_empty() && matches!(
                        &**kind,
                        ExprKind::Comprehension(it) if it.kind == ComprehensionKind::Generator
                    ) => {
                        this.bare(&arguments.positional[0]);
                    }
                    _ => this.arguments(arguments),
                });
            }
            ExprKind::Starred(value) => self.optional("*", Some(value), Level::BitOr),
            ExprKind::Tuple(items) => {
                self.items(items);
                self.put(if items.len() == 1 { "," } else { "" });
            }
            ExprKind::List(items) => {
                self.put("[");
                self.items(items);
                self.put("]");
            }
            ExprKind::Set(items) => {
                self.put(if items.is_empty() { "{*()" } else { "{" });
                self.items(items);
                self.put("}");
            }
            ExprKind::Dict(entries) => {
                self.put("{");
                self.list(entries, ", ", |this, (key, value)| this.entry(key.as_ref(), value));
                self.put("}");
            }
            ExprKind::Comprehension(it) => self.comprehension(it),
            ExprKind::Lambda(parameters, body) => {
                self.put(if parameters.is_empty() { "lambda" } else { "lambda " });
                self.parameters(parameters);
                self.optional(": ", Some(body), Level::Test);
            }
            ExprKind::Named(target, value) => {
                self.expr(target, Level::Atom);
                self.optional(" := ", Some(value), Level::Test);
            }
            ExprKind::Yield(value) => {
                self.put("yield");
                self.optional(" ", value.as_ref(), Level::Test);
            }
            ExprKind::YieldFrom(value) => self.optional("yield from ", Some(value), Level::Test),
            ExprKind::Await(value) => self.optional("await ", Some(value), Level::Atom),
            ExprKind::FString(parts) => self.interpolated("f", parts),
            ExprKind::TString(parts) => self.interpolated("t", parts),
        }
    }

    fn entry(&mut self, key: Option<&Expr>, value: &Expr) {
        match key {
            Some(key) => {
                self.expr(key, Level::Or);
                self.optional(": ", Some(value), Level::Test);
            }
            None => self.optional("**", Some(value), Level::BitOr),
        }
    }

    pub(super) fn arguments(&mut self, Arguments { positional, keywords }: &Arguments) {
        self.items(positional);
        self.put(if positional.is_empty() || keywords.is_empty() { "" } else { ", " });
        self.list(keywords, ", ", |this, (name, value)| {
            name.iter().for_each(|name| this.put(name));
            this.optional(if name.is_some() { "=" } else { "**" }, Some(value), Level::Test);
        });
    }

    fn comprehension(&mut self, it: &Comprehension) {
        let [open, close] = match it.kind {
            ComprehensionKind::List => ["[", "]"],
            ComprehensionKind::Set | ComprehensionKind::Dict => ["{", "}"],
            ComprehensionKind::Generator => ["", ""],
        };
        self.put(open);
        match it.kind {
            ComprehensionKind::Dict => self.entry(it.key.as_ref(), &it.element),
            _ => self.expr(&it.element, Level::Test),
        }
        for clause in &it.clauses {
            self.optional(
                if clause.is_async { " async for " } else { " for " },
                Some(&clause.target),
                Level::Tuple,
            );
            self.optional(" in ", Some(&clause.iterable), Level::Or);
            for test in &clause.tests {
                // From 3.12 the compiler threads a jump only within a line.
                let is_apart = test.span.line != it.key.as_ref().unwrap_or(&it.element).span.line;
                if is_apart && self.breaks_lines && self.open_quotes.is_empty() {
                    self.put("\n");
                    self.start_line(super::INDENT);
                } else {
                    self.put(" ");
                }
                self.optional("if ", Some(test), Level::Or);
            }
        }
        self.put(close);
    }
}

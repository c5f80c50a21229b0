//! An expression as text, exactly as CPython writes it for `from __future__ import annotations`.

mod repr;

use anabranch_ir::Conversion;
use ruff_python_ast::{self as ast, Expr, Number, Operator};

use crate::literals::{self, Field, Piece};
use crate::stack;

/// How tightly a place binds: an expression that binds less tightly gets parentheses there.
type Level = u8;

const TUPLE: Level = 0;
const TEST: Level = 1;
const OR: Level = 2;
const AND: Level = 3;
const NOT: Level = 4;
const COMPARISON: Level = 5;
const BIT_OR: Level = 6;
const BIT_XOR: Level = 7;
const BIT_AND: Level = 8;
const SHIFT: Level = 9;
const SUM: Level = 10;
const PRODUCT: Level = 11;
const SIGN: Level = 12;
const POWER: Level = 13;
const AWAIT: Level = 14;
const ATOM: Level = 15;

pub(crate) fn unparse(text: &str, expr: &Expr) -> String {
    unparse_at(text, expr, TEST)
}

fn unparse_at(text: &str, expr: &Expr, place: Level) -> String {
    let mut writer = Writer { text, out: String::new() };
    writer.expr(expr, place);
    writer.out
}

fn level_of(expr: &Expr) -> Level {
    match expr {
        Expr::Tuple(tuple) if !tuple.is_empty() => TUPLE,
        Expr::Named(_) => TUPLE,
        Expr::Lambda(_) | Expr::If(_) => TEST,
        Expr::BoolOp(boolean) if boolean.op.is_or() => OR,
        Expr::BoolOp(_) => AND,
        Expr::UnaryOp(unary) if unary.op.is_not() => NOT,
        Expr::UnaryOp(_) => SIGN,
        Expr::Compare(_) => COMPARISON,
        Expr::BinOp(binary) => match binary.op {
            Operator::BitOr => BIT_OR,
            Operator::BitXor => BIT_XOR,
            Operator::BitAnd => BIT_AND,
            Operator::LShift | Operator::RShift => SHIFT,
            Operator::Add | Operator::Sub => SUM,
            Operator::Pow => POWER,
            _ => PRODUCT,
        },
        Expr::Await(_) => AWAIT,
        _ => ATOM,
    }
}

struct Writer<'a> {
    text: &'a str,
    out: String,
}

impl Writer<'_> {
    fn put(&mut self, text: &str) -> &mut Self {
        self.out.push_str(text);
        self
    }

    fn expr(&mut self, expr: &Expr, place: Level) -> &mut Self {
        let level = level_of(expr);
        let (open, close) = if place > level { ("(", ")") } else { ("", "") };
        self.put(open);
        stack::ensure(|| self.bare(expr, level));
        self.put(close)
    }

    fn separated<T>(
        &mut self,
        separator: &str,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        for (index, item) in items.into_iter().enumerate() {
            write(self.put(if index == 0 { "" } else { separator }), item);
        }
        self
    }

    fn items(&mut self, items: &[Expr]) -> &mut Self {
        self.separated(", ", items, |this, item| this.expr(item, TEST))
    }

    fn optional(&mut self, before: &str, expr: Option<&Expr>) -> &mut Self {
        match expr {
            Some(expr) => self.put(before).expr(expr, TEST),
            None => self,
        }
    }

    fn bare(&mut self, expr: &Expr, level: Level) {
        match expr {
            Expr::Name(name) => self.put(&name.id),
            Expr::Attribute(it) => {
                let is_int = it.value.as_number_literal_expr().is_some_and(|it| it.value.is_int());
                self.expr(&it.value, ATOM).put(if is_int { " ." } else { "." }).put(&it.attr)
            }
            Expr::Subscript(it) => {
                self.expr(&it.value, ATOM).put("[").expr(&it.slice, TUPLE).put("]")
            }
            Expr::Slice(it) => {
                self.optional("", it.lower.as_deref()).put(":").optional("", it.upper.as_deref());
                self.optional(":", it.step.as_deref())
            }
            Expr::Call(call) => self.expr(&call.func, ATOM).arguments(&call.arguments),
            Expr::Starred(it) => self.put("*").expr(&it.value, BIT_OR),
            Expr::BoolOp(it) => {
                let operator = if it.op.is_or() { " or " } else { " and " };
                self.separated(operator, &it.values, |this, value| this.expr(value, level + 1))
            }
            Expr::BinOp(it) => {
                let leans_right = Level::from(level == POWER);
                self.expr(&it.left, level + leans_right).put(" ").put(it.op.as_str()).put(" ");
                self.expr(&it.right, level + 1 - leans_right)
            }
            Expr::UnaryOp(it) => {
                self.put(if it.op.is_not() { "not " } else { it.op.as_str() });
                self.expr(&it.operand, level)
            }
            Expr::Compare(it) => {
                self.expr(&it.left, level + 1);
                for (operator, right) in it.ops.iter().zip(&it.comparators) {
                    self.put(" ").put(operator.as_str()).put(" ").expr(right, level + 1);
                }
                self
            }
            Expr::If(it) => {
                self.expr(&it.body, OR).put(" if ").expr(&it.test, OR);
                self.put(" else ").expr(&it.orelse, TEST)
            }
            Expr::Named(it) => self.expr(&it.target, ATOM).put(" := ").expr(&it.value, ATOM),
            Expr::Lambda(it) => {
                self.put("lambda");
                it.parameters.iter().for_each(|parameters| self.parameters(parameters));
                self.put(": ").expr(&it.body, TEST)
            }
            Expr::Await(it) => self.put("await ").expr(&it.value, ATOM),
            Expr::Yield(it) => self.put("(yield").optional(" ", it.value.as_deref()).put(")"),
            Expr::YieldFrom(it) => self.put("(yield from ").expr(&it.value, TEST).put(")"),
            Expr::Tuple(it) => self.items(&it.elts).put(["()", ",", ""][it.len().min(2)]),
            Expr::List(it) => self.put("[").items(&it.elts).put("]"),
            Expr::Set(it) => self.put("{").items(&it.elts).put("}"),
            Expr::Dict(it) => {
                self.put("{");
                self.separated(", ", &it.items, |this, it| this.entry(it.key.as_ref(), &it.value));
                self.put("}")
            }
            Expr::Generator(it) => self.put("(").expr(&it.elt, TEST).clauses(&it.generators, ")"),
            Expr::ListComp(it) => self.put("[").expr(&it.elt, TEST).clauses(&it.generators, "]"),
            Expr::SetComp(it) => self.put("{").expr(&it.elt, TEST).clauses(&it.generators, "}"),
            Expr::DictComp(it) => {
                self.put("{").entry(it.key.as_deref(), &it.value).clauses(&it.generators, "}")
            }
            Expr::FString(it) => {
                self.interpolated("f", &literals::pieces_of_fstring(self.text, it))
            }
            Expr::TString(it) => {
                self.interpolated("t", &literals::pieces_of_tstring(self.text, it))
            }
            Expr::StringLiteral(it) => {
                self.put(if it.value.is_unicode() { "u" } else { "" });
                repr::quoted(&mut self.out, literals::string(self.text, it).code_points(), false);
                self
            }
            Expr::BytesLiteral(it) => {
                repr::quoted(&mut self.put("b").out, it.value.bytes().map(u32::from), true);
                self
            }
            Expr::NumberLiteral(it) => self.number(it),
            Expr::BooleanLiteral(it) => self.put(if it.value { "True" } else { "False" }),
            Expr::NoneLiteral(_) => self.put("None"),
            Expr::EllipsisLiteral(_) => self.put("..."),
            Expr::IpyEscapeCommand(_) => unreachable!("modules are not parsed as notebooks"),
        };
    }

    fn number(&mut self, literal: &ast::ExprNumberLiteral) -> &mut Self {
        match literal.value {
            Number::Int(_) => self.put(&literals::integer(&self.text[literal.range]).to_string()),
            Number::Float(number) => {
                repr::float(&mut self.out, number, false);
                self
            }
            Number::Complex { imag, .. } => {
                repr::float(&mut self.out, imag, true);
                self.put("j")
            }
        }
    }

    fn entry(&mut self, key: Option<&Expr>, value: &Expr) -> &mut Self {
        match key {
            Some(key) => self.expr(key, TEST).put(": ").expr(value, TEST),
            None => self.put("**").expr(value, BIT_OR),
        }
    }

    fn clauses(&mut self, clauses: &[ast::Comprehension], close: &str) -> &mut Self {
        for clause in clauses {
            self.put(if clause.is_async { " async for " } else { " for " });
            self.expr(&clause.target, TUPLE).put(" in ").expr(&clause.iter, OR);
            for test in &clause.ifs {
                self.put(" if ").expr(test, OR);
            }
        }
        self.put(close)
    }

    fn arguments(&mut self, arguments: &ast::Arguments) -> &mut Self {
        let ast::Arguments { args, keywords, .. } = arguments;
        if let ([only @ Expr::Generator(_)], []) = (&**args, &**keywords) {
            return self.expr(only, ATOM);
        }
        self.put("(").items(args).put(if args.is_empty() || keywords.is_empty() {
            ""
        } else {
            ", "
        });
        self.separated(", ", keywords, |this, keyword| {
            match &keyword.arg {
                Some(name) => this.put(name).put("="),
                None => this.put("**"),
            }
            .expr(&keyword.value, TEST)
        });
        self.put(")")
    }

    fn parameters(&mut self, parameters: &ast::Parameters) {
        fn plain(it: &ast::ParameterWithDefault) -> (&str, &str, Option<&Expr>) {
            ("", it.name(), it.default())
        }
        let ast::Parameters { posonlyargs, args, vararg, kwonlyargs, kwarg, .. } = parameters;
        let mut items: Vec<_> = posonlyargs.iter().map(plain).collect();
        items.extend((!items.is_empty()).then_some(("/", "", None)));
        items.extend(args.iter().map(plain));
        self.put(if items.is_empty() { "" } else { " " });
        if vararg.is_some() || !kwonlyargs.is_empty() {
            items.push(("*", vararg.as_ref().map_or("", |it| &it.name), None));
        }
        items.extend(kwonlyargs.iter().map(plain));
        items.extend(kwarg.iter().map(|it| ("**", it.name.as_str(), None)));
        self.separated(", ", items, |this, (mark, name, default)| {
            this.put(mark).put(name).optional("=", default)
        });
    }

    fn interpolated(&mut self, prefix: &str, pieces: &[Piece<'_>]) -> &mut Self {
        let mut body = Vec::new();
        self.pieces(&mut body, pieces, prefix == "t");
        repr::quoted(&mut self.put(prefix).out, literals::text_of(&body).code_points(), false);
        self
    }

    fn pieces(&self, body: &mut Vec<u8>, pieces: &[Piece<'_>], is_template: bool) {
        for piece in pieces {
            match piece {
                Piece::Literal(bytes) => {
                    for &byte in bytes {
                        body.extend(std::iter::repeat_n(
                            byte,
                            1 + usize::from(b"{}".contains(&byte)),
                        ));
                    }
                }
                Piece::Field(field) => stack::ensure(|| self.field(body, *field, is_template)),
            }
        }
    }

    fn field(&self, body: &mut Vec<u8>, field: Field<'_>, is_template: bool) {
        let expression = if is_template {
            field.expression_text(self.text)
        } else {
            unparse_at(self.text, &field.element.expression, OR)
        };
        body.extend(if expression.starts_with('{') { "{ " } else { "{" }.bytes());
        body.extend(expression.bytes());
        let conversion = match field.conversion() {
            Conversion::Plain => "",
            Conversion::Str => "!s",
            Conversion::Repr => "!r",
            Conversion::Ascii => "!a",
        };
        body.extend(conversion.bytes());
        if let Some(spec) = field.spec(self.text) {
            body.push(b':');
            self.pieces(body, &spec, false);
        }
        body.push(b'}');
    }
}

//! Expressions and signatures.

use anabranch::emit::syntax::{
    Arguments, Comparison, Comprehension, ComprehensionKind, Expr, ExprKind, Parameter, Part,
};
use anabranch::ir::{BinaryOp, CompareOp, Constant, Conversion, ParameterKind, Real, UnaryOp};
use pyo3::prelude::*;
use pyo3::types::PyList;

use super::{Node, Nodes, Position, class, node, word};
use crate::constant::to_python;

/// What is done with an expression.
#[derive(Clone, Copy)]
pub(super) enum Context {
    Load,
    Store,
    Delete,
}

/// Whether the compiler cannot tell an expression's type, and so finds no fault with its use.
fn is_opaque(expr: &Expr) -> bool {
    match &*expr.kind {
        ExprKind::Attribute(..) | ExprKind::Name(_) | ExprKind::Call(..) => true,
        ExprKind::Subscript(object, _) => is_opaque(object),
        _ => false,
    }
}

/// The number after the sign, if a constant is written with one.
fn magnitude(constant: &Constant) -> Option<Constant> {
    match constant {
        &Constant::Int(number @ ..0) => Some((-num_bigint::BigInt::from(number)).into()),
        Constant::BigInt(number) if **number < 0.into() => Some((-&**number).into()),
        Constant::Float(Real(number)) if number.is_sign_negative() => {
            Some(Constant::Float(Real(-number)))
        }
        _ => None,
    }
}

impl<'py> Nodes<'py> {
    pub(crate) fn expr(&mut self, expr: &Expr) -> Node<'py> {
        self.expr_in(expr, Context::Load)
    }

    pub(super) fn optional(&mut self, expr: Option<&Expr>) -> Node<'py> {
        expr.map_or(Ok(self.py.None().into_bound(self.py)), |it| self.expr(it))
    }

    pub(super) fn exprs(&mut self, all: &[Expr], context: Context) -> PyResult<Bound<'py, PyList>> {
        self.list(all, |this, it| this.expr_in(it, context))
    }

    pub(super) fn expr_in(&mut self, expr: &Expr, context: Context) -> Node<'py> {
        let position = self.position(expr.span);
        let ctx = match context {
            Context::Load => word!(self, Load),
            Context::Store => word!(self, Store),
            Context::Delete => word!(self, Del),
        };
        let node = match &*expr.kind {
            ExprKind::Name(name) => node!(self, Name, self.name(name), ctx),
            ExprKind::Constant(constant) => return self.constant(constant, position),
            ExprKind::Attribute(object, name) => {
                node!(self, Attribute, self.expr(object)?, self.name(name), ctx)
            }
            ExprKind::Subscript(object, key) => {
                self.may_warn |= !is_opaque(object);
                node!(self, Subscript, self.expr(object)?, self.expr(key)?, ctx)
            }
            ExprKind::Call(callee, arguments) => {
                self.may_warn |= !is_opaque(callee);
                let (callee, [positional, keywords]) =
                    (self.expr(callee)?, self.arguments(arguments)?);
                node!(self, Call, callee, positional, keywords)
            }
            ExprKind::Starred(value) => node!(self, Starred, self.expr_in(value, context)?, ctx),
            ExprKind::Tuple(items) => node!(self, Tuple, self.exprs(items, context)?, ctx),
            ExprKind::List(items) => node!(self, List, self.exprs(items, context)?, ctx),
            ExprKind::Binary(left, operator, right) => {
                node!(self, BinOp, self.expr(left)?, self.operator(*operator)?, self.expr(right)?)
            }
            ExprKind::Text(text) => return self.parsed(text, position),
            other => self.rare(other)?,
        };
        self.place(node, position)
    }

    #[inline(never)]
    fn rare(&mut self, kind: &ExprKind) -> Node<'py> {
        Ok(match kind {
            ExprKind::Slice([start, stop, step]) => {
                node!(
                    self,
                    Slice,
                    self.optional(start.as_ref())?,
                    self.optional(stop.as_ref())?,
                    self.optional(step.as_ref())?
                )
            }
            ExprKind::Unary(operator, operand) => {
                let operator = match operator {
                    UnaryOp::Negate => word!(self, USub),
                    UnaryOp::Plus => word!(self, UAdd),
                    UnaryOp::Invert => word!(self, Invert),
                };
                node!(self, UnaryOp, operator, self.expr(operand)?)
            }
            ExprKind::Not(operand) => node!(self, UnaryOp, word!(self, Not), self.expr(operand)?),
            ExprKind::Compare(first, links) => self.comparison(first, links)?,
            ExprKind::And(all) => {
                node!(self, BoolOp, word!(self, And), self.exprs(all, Context::Load)?)
            }
            ExprKind::Or(all) => {
                node!(self, BoolOp, word!(self, Or), self.exprs(all, Context::Load)?)
            }
            ExprKind::IfExp([test, then, orelse]) => {
                node!(self, IfExp, self.expr(test)?, self.expr(then)?, self.expr(orelse)?)
            }
            ExprKind::Set(items) => node!(self, Set, self.exprs(items, Context::Load)?),
            ExprKind::Dict(entries) => {
                let keys = self.list(entries, |this, it| this.optional(it.0.as_ref()))?;
                node!(self, Dict, keys, self.list(entries, |this, it| this.expr(&it.1))?)
            }
            ExprKind::Comprehension(it) => self.comprehension(it)?,
            ExprKind::Lambda(parameters, body) => {
                node!(self, Lambda, self.signature(parameters)?, self.expr(body)?)
            }
            ExprKind::Named(target, value) => {
                node!(self, NamedExpr, self.expr_in(target, Context::Store)?, self.expr(value)?)
            }
            ExprKind::Yield(value) => node!(self, Yield, self.optional(value.as_ref())?),
            ExprKind::YieldFrom(value) => node!(self, YieldFrom, self.expr(value)?),
            ExprKind::Await(value) => node!(self, Await, self.expr(value)?),
            ExprKind::FString(parts) => node!(self, JoinedStr, self.parts(parts, false)?),
            ExprKind::TString(parts) => node!(self, TemplateStr, self.parts(parts, true)?),
            _ => unreachable!("a finished tree has names for its temporaries"),
        })
    }

    fn constant(&mut self, constant: &Constant, position: Position) -> Node<'py> {
        let node = match constant {
            Constant::Tuple(items) if self.is_as_parsed => {
                node!(
                    self,
                    Tuple,
                    self.list(items.iter(), |this, it| this.constant(it, position))?,
                    word!(self, Load)
                )
            }
            _ => match magnitude(constant).filter(|_| self.is_as_parsed) {
                Some(number) => {
                    node!(self, UnaryOp, word!(self, USub), self.constant(&number, position)?)
                }
                None => node!(self, Constant, to_python(self.py, constant)?),
            },
        };
        self.place(node, position)
    }

    /// The text of an annotation, which may start with a star.
    fn parsed(&mut self, text: &str, position: Position) -> Node<'py> {
        let list = class!(self.py, parse).call1((format!("[{text}]"), "<annotation>", "eval"))?;
        let node = list.getattr("body")?.getattr("elts")?.get_item(0)?;
        for part in class!(self.py, walk).call1((&node,))?.try_iter()? {
            let part = part?;
            if part.hasattr("lineno")? {
                self.place(part, position)?;
            }
        }
        Ok(node)
    }

    pub(super) fn operator(&self, operator: BinaryOp) -> PyResult<&'py Bound<'py, PyAny>> {
        Ok(match operator {
            BinaryOp::Add => word!(self, Add),
            BinaryOp::Subtract => word!(self, Sub),
            BinaryOp::Multiply => word!(self, Mult),
            BinaryOp::MatrixMultiply => word!(self, MatMult),
            BinaryOp::TrueDivide => word!(self, Div),
            BinaryOp::FloorDivide => word!(self, FloorDiv),
            BinaryOp::Modulo => word!(self, Mod),
            BinaryOp::Power => word!(self, Pow),
            BinaryOp::LeftShift => word!(self, LShift),
            BinaryOp::RightShift => word!(self, RShift),
            BinaryOp::And => word!(self, BitAnd),
            BinaryOp::Or => word!(self, BitOr),
            BinaryOp::Xor => word!(self, BitXor),
        })
    }

    fn comparison(&mut self, first: &Expr, links: &[(Comparison, Expr)]) -> Node<'py> {
        let is_fit = |it: &Expr| {
            is_opaque(it)
                || matches!(*it.kind, ExprKind::Constant(Constant::None | Constant::Bool(_)))
        };
        self.may_warn |= links.iter().any(|it| matches!(it.0, Comparison::Is | Comparison::IsNot))
            && !links.iter().map(|it| &it.1).chain([first]).all(is_fit);
        let operators = self.list(links, |this, it| {
            let operator = match it.0 {
                Comparison::Rich(CompareOp::Less) => word!(this, Lt),
                Comparison::Rich(CompareOp::LessOrEqual) => word!(this, LtE),
                Comparison::Rich(CompareOp::Equal) => word!(this, Eq),
                Comparison::Rich(CompareOp::NotEqual) => word!(this, NotEq),
                Comparison::Rich(CompareOp::Greater) => word!(this, Gt),
                Comparison::Rich(CompareOp::GreaterOrEqual) => word!(this, GtE),
                Comparison::Is => word!(this, Is),
                Comparison::IsNot => word!(this, IsNot),
                Comparison::In => word!(this, In),
                Comparison::NotIn => word!(this, NotIn),
            };
            Ok(operator.clone())
        })?;
        Ok(node!(
            self,
            Compare,
            self.expr(first)?,
            operators,
            self.list(links, |this, it| this.expr(&it.1))?
        ))
    }

    /// The positional arguments and the keywords.
    pub(super) fn arguments(&mut self, arguments: &Arguments) -> PyResult<[Bound<'py, PyList>; 2]> {
        let positional = self.exprs(&arguments.positional, Context::Load)?;
        let keywords = self.list(&arguments.keywords, |this, (name, value)| {
            let position = this.position(value.span);
            let keyword =
                node!(this, keyword, name.as_ref().map(|it| this.name(it)), this.expr(value)?);
            this.place(keyword, position)
        })?;
        Ok([positional, keywords])
    }

    fn comprehension(&mut self, it: &Comprehension) -> Node<'py> {
        let clauses = self.list(&it.clauses, |this, it| {
            let (iterable, target) =
                (this.expr(&it.iterable)?, this.expr_in(&it.target, Context::Store)?);
            Ok(node!(
                this,
                comprehension,
                target,
                iterable,
                this.exprs(&it.tests, Context::Load)?,
                u8::from(it.is_async)
            ))
        })?;
        let element = self.expr(&it.element)?;
        Ok(match (it.kind, &it.key) {
            (ComprehensionKind::List, _) => node!(self, ListComp, element, clauses),
            (ComprehensionKind::Set, _) => node!(self, SetComp, element, clauses),
            (ComprehensionKind::Generator, _) => node!(self, GeneratorExp, element, clauses),
            (ComprehensionKind::Dict, Some(key)) => {
                node!(self, DictComp, self.expr(key)?, element, clauses)
            }
            (ComprehensionKind::Dict, None) => {
                node!(self, DictComp, element, self.py.None(), clauses)
            }
        })
    }

    fn parts(&mut self, parts: &[Part], is_template: bool) -> PyResult<Bound<'py, PyList>> {
        self.list(parts, |this, part| {
            let (value, conversion, spec, text, span) = match part {
                Part::Literal(text) => return this.expr(text),
                Part::Field { value, conversion, spec, text, span } => {
                    (value, conversion, spec, text, span)
                }
            };
            let (position, value) = (this.position(*span), this.expr(value)?);
            let letter = match conversion {
                Conversion::Plain => -1,
                other => i32::from(other.word().as_bytes()[0]),
            };
            let spec = match spec {
                Some(parts) => {
                    let joined = node!(this, JoinedStr, this.parts(parts, false)?);
                    Some(this.place(joined, position)?)
                }
                None => None,
            };
            let field = match is_template {
                true => node!(
                    this,
                    Interpolation,
                    value,
                    text.as_deref().unwrap_or_default(),
                    letter,
                    spec
                ),
                false => node!(this, FormattedValue, value, letter, spec),
            };
            this.place(field, position)
        })
    }

    pub(super) fn signature(&mut self, parameters: &[Parameter]) -> Node<'py> {
        let position = self.position(anabranch::ir::Span::NONE);
        let of_kind = |kind| parameters.iter().filter(move |it| it.kind == kind);
        let mut group = |kind| {
            self.list(of_kind(kind), |this, it| {
                let argument =
                    node!(this, arg, this.name(&it.name), this.optional(it.annotation.as_ref())?);
                this.place(argument, position)
            })
        };
        let [only, plain, star, named, stars] = [
            group(ParameterKind::PositionalOnly)?,
            group(ParameterKind::Positional)?,
            group(ParameterKind::VarPositional)?,
            group(ParameterKind::KeywordOnly)?,
            group(ParameterKind::VarKeyword)?,
        ];
        let named_defaults = self.list(of_kind(ParameterKind::KeywordOnly), |this, it| {
            this.optional(it.default.as_ref())
        })?;
        let positional = parameters.iter().filter(|it| it.kind <= ParameterKind::Positional);
        let defaults = self.list(positional.filter_map(|it| it.default.as_ref()), Self::expr)?;
        Ok(node!(
            self,
            arguments,
            only,
            plain,
            star.iter().next(),
            named,
            named_defaults,
            stars.iter().next(),
            defaults
        ))
    }
}

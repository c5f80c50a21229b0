//! Statements and definitions.

use anabranch::emit::syntax::{
    Definition, DefinitionKind, Expr, ExprKind, Import, Stmt, StmtKind, Try, TypeParameter,
};
use anabranch::ir::Span;
use pyo3::prelude::*;
use pyo3::types::PyList;

use super::expressions::Context;
use super::{Node, Nodes, Position, class, node};

impl<'py> Nodes<'py> {
    pub(crate) fn statements(&mut self, body: &[Stmt]) -> PyResult<Bound<'py, PyList>> {
        self.list(
            body.iter().filter(|it| !matches!(it.kind, StmtKind::Comment(_))),
            Self::statement,
        )
    }

    /// A body that may not be empty.
    fn suite(&mut self, body: &[Stmt]) -> PyResult<Bound<'py, PyList>> {
        let list = self.statements(body)?;
        if list.is_empty() {
            list.append(self.statement(&Stmt { kind: StmtKind::Pass, span: Span::NONE })?)?;
        }
        Ok(list)
    }

    fn target(&mut self, target: &Expr) -> Node<'py> {
        self.expr_in(target, Context::Store)
    }

    fn statement(&mut self, statement: &Stmt) -> Node<'py> {
        let position = self.position(statement.span);
        let node = match &statement.kind {
            StmtKind::If(branches, orelse) => return self.branches(branches, orelse),
            StmtKind::While(it) => node!(
                self,
                While,
                self.expr(&it.test)?,
                self.suite(&it.body)?,
                self.statements(&it.orelse)?
            ),
            StmtKind::For(it) => {
                let class =
                    if it.is_async { class!(self.py, AsyncFor) } else { class!(self.py, For) };
                class.call1((
                    self.target(&it.target)?,
                    self.expr(&it.iterable)?,
                    self.suite(&it.body)?,
                    self.statements(&it.orelse)?,
                ))?
            }
            StmtKind::Try(it) => self.guarded(it)?,
            StmtKind::With(it) => {
                let items = self.list(&it.items, |this, (manager, target)| {
                    Ok(node!(
                        this,
                        withitem,
                        this.expr(manager)?,
                        target.as_ref().map(|it| this.target(it)).transpose()?
                    ))
                })?;
                let class =
                    if it.is_async { class!(self.py, AsyncWith) } else { class!(self.py, With) };
                class.call1((items, self.suite(&it.body)?))?
            }
            StmtKind::Match(subject, cases) => {
                let subject = self.expr(subject)?;
                let cases = self.list(cases, |this, it| {
                    Ok(node!(
                        this,
                        match_case,
                        this.pattern(&it.pattern)?,
                        this.optional(it.guard.as_ref())?,
                        this.suite(&it.body)?
                    ))
                })?;
                node!(self, Match, subject, cases)
            }
            StmtKind::Definition(it) => return self.definition(it, position),
            simple => self.simple(simple, position)?,
        };
        self.place(node, position)
    }

    #[inline(never)]
    fn simple(&mut self, kind: &StmtKind, position: Position) -> Node<'py> {
        Ok(match kind {
            StmtKind::Expr(value) => node!(self, Expr, self.expr(value)?),
            StmtKind::Assign(targets, value) => {
                node!(self, Assign, self.exprs(targets, Context::Store)?, self.expr(value)?)
            }
            StmtKind::AugAssign(target, operator, value) => {
                node!(
                    self,
                    AugAssign,
                    self.target(target)?,
                    self.operator(*operator)?,
                    self.expr(value)?
                )
            }
            StmtKind::AnnAssign(target, annotation, value) => {
                node!(
                    self,
                    AnnAssign,
                    self.target(target)?,
                    self.expr(annotation)?,
                    self.optional(value.as_ref())?,
                    1
                )
            }
            StmtKind::Delete(targets) => node!(self, Delete, self.exprs(targets, Context::Delete)?),
            StmtKind::Break => node!(self, Break),
            StmtKind::Continue => node!(self, Continue),
            StmtKind::Return(value) => node!(self, Return, self.optional(value.as_ref())?),
            StmtKind::Raise(exception, cause) => node!(
                self,
                Raise,
                self.optional(exception.as_ref())?,
                self.optional(cause.as_ref())?
            ),
            StmtKind::Assert(test, message) => {
                self.may_warn |= matches!(*test.kind, ExprKind::Tuple(_) | ExprKind::Constant(_));
                node!(self, Assert, self.expr(test)?, self.optional(message.as_ref())?)
            }
            StmtKind::Import(import) => self.import(import, position)?,
            StmtKind::Global(names) => {
                node!(self, Global, self.list(names, |this, it| Ok(this.name(it).into_any()))?)
            }
            StmtKind::Nonlocal(names) => {
                node!(self, Nonlocal, self.list(names, |this, it| Ok(this.name(it).into_any()))?)
            }
            _ => node!(self, Pass),
        })
    }

    fn branches(&mut self, branches: &[(Expr, Vec<Stmt>)], orelse: &[Stmt]) -> Node<'py> {
        let convert = |(test, body): &(Expr, Vec<Stmt>)| {
            Ok((self.position(test.span), self.expr(test)?, self.suite(body)?))
        };
        let converted = branches.iter().map(convert).collect::<PyResult<Vec<_>>>()?;
        let mut rest = self.statements(orelse)?;
        for (position, test, body) in converted.into_iter().rev() {
            rest =
                PyList::new(self.py, [self.place(node!(self, If, test, body, rest), position)?])?;
        }
        rest.get_item(0)
    }

    fn guarded(&mut self, it: &Try) -> Node<'py> {
        // From 3.14 there is a warning for a jump out of a `finally` body.
        self.may_warn |= !it.finalbody.is_empty() && self.py.version_info() >= (3, 14);
        let body = self.suite(&it.body)?;
        let handlers = self.list(&it.handlers, |this, it| {
            let (position, class) = (this.position(it.span), this.optional(it.class.as_ref())?);
            let handler = node!(
                this,
                ExceptHandler,
                class,
                this.plain_name(it.name.as_ref()),
                this.suite(&it.body)?
            );
            this.place(handler, position)
        })?;
        let class = if it.is_star { class!(self.py, TryStar) } else { class!(self.py, Try) };
        class.call1((body, handlers, self.statements(&it.orelse)?, self.statements(&it.finalbody)?))
    }

    fn import(&mut self, import: &Import, position: Position) -> Node<'py> {
        let names = self.list(&import.names, |this, (name, alias)| {
            let node = node!(this, alias, this.name(name), alias.as_ref().map(|it| this.name(it)));
            this.place(node, position)
        })?;
        let node = match &import.from {
            Some((module, level)) => node!(
                self,
                ImportFrom,
                (!module.is_empty()).then(|| self.name(module)),
                names,
                level
            ),
            None => node!(self, Import, names),
        };
        if self.py.version_info() >= (3, 15) {
            node.setattr("is_lazy", u8::from(import.is_lazy))?;
        }
        Ok(node)
    }

    fn definition(&mut self, it: &Definition, mut position: Position) -> Node<'py> {
        // Without decorators, the statement's line is the code's first.
        if it.decorators.is_empty() && it.first_line != 0 && it.first_line != self.line {
            position = self.position(Span::of_line(it.first_line));
        }
        let (name, decorators) =
            (self.plain_name(Some(&it.name)), self.exprs(&it.decorators, Context::Load)?);
        let type_parameters = self.list(&it.type_parameters, Self::type_parameter)?;
        let node = match &it.kind {
            DefinitionKind::Function { parameters, returns, is_async } => {
                let (signature, returns) =
                    (self.signature(parameters)?, self.optional(returns.as_ref())?);
                let class = if *is_async {
                    class!(self.py, AsyncFunctionDef)
                } else {
                    class!(self.py, FunctionDef)
                };
                class.call1((name, signature, self.suite(&it.body)?, decorators, returns))?
            }
            DefinitionKind::Class(arguments) => {
                let [bases, keywords] = self.arguments(arguments)?;
                node!(self, ClassDef, name, bases, keywords, self.suite(&it.body)?, decorators)
            }
            DefinitionKind::Alias(value) => {
                node!(self, TypeAlias, self.target(&it.name)?, &type_parameters, self.expr(value)?)
            }
        };
        if self.py.version_info() >= (3, 12) {
            node.setattr("type_params", type_parameters)?;
        }
        self.line = position.0[0].cast_unsigned();
        self.place(node, position)
    }

    fn type_parameter(&mut self, it: &TypeParameter) -> Node<'py> {
        let (position, name) = (self.position(it.span), self.name(&it.name));
        let node = match it.stars {
            0 => node!(self, TypeVar, name, self.optional(it.bound.as_ref())?),
            1 => node!(self, TypeVarTuple, name),
            _ => node!(self, ParamSpec, name),
        };
        if let Some(default) = &it.default {
            node.setattr("default_value", self.expr(default)?)?;
        }
        self.place(node, position)
    }
}

//! The operations that Python's syntax cannot say by themselves, as calls of `anabranch.runtime`.

use anabranch_ir::{
    AwaitSite, Constant, FunctionKind, FunctionPart, Inst, Laziness, Name, Op, Span,
};

use super::stack::Form;
use super::{Mode, Writer};
use crate::syntax::{Comparison, Expr, ExprKind, Handler, StmtKind, Try};

impl Writer<'_> {
    /// A name of the runtime. A namespace is no place to keep a module, so there it is imported
    /// anew.
    pub(crate) fn helper(&mut self, name: &str, span: Span) -> Expr {
        self.helper_span.get_or_insert(span);
        let module = match self.is_namespace() {
            true => Expr::name("__import__", span)
                .call(vec![Expr::literal("anabranch.runtime", span)])
                .attribute("runtime"),
            false => Expr { span, ..self.temporaries.runtime() },
        };
        module.attribute(name)
    }

    fn invoke(
        &mut self,
        name: &str,
        arguments: impl IntoIterator<Item = Expr>,
        span: Span,
    ) -> Expr {
        // CPython puts a method's call on the last line of its attribute.
        let start = Span { end_line: span.line, end_column: span.column, ..span };
        let helper = Expr { span: start, ..self.helper(name, span) };
        Expr { span, ..helper.call(arguments.into_iter().collect()) }
    }

    fn namespace(&mut self, span: Span) -> Expr {
        match self.mode {
            Mode::Returning => self.temporaries.namespace(),
            _ => self.invoke("locals", [], span),
        }
    }

    pub(super) fn with_helper(&mut self, inst: Inst) {
        let function = self.function;
        let (op, span) = (function.op(inst), function.span(inst));
        let text = |name: Name| Expr::literal(function.name(name), span);
        let word = |word: &str| Expr::literal(word, span);
        if self.with_statements(inst) {
            return;
        }
        let mut all = self.take(function.operands(inst));
        let value = match op {
            Op::Cell(variable) => self.cell_of(variable),
            Op::Check(variable) => {
                all.push(word(function.variable_name(variable)));
                self.invoke("check", all, span)
            }
            Op::LoadGlobal(name) => self.invoke("load_global", [text(name)], span),
            Op::StoreGlobal(name) => self
                .invoke("globals", [], span)
                .attribute("__setitem__")
                .call(vec![text(name), all.remove(0)]),
            Op::DeleteGlobal(name) | Op::DeleteName(name) => {
                let space = if op == Op::DeleteName(name) {
                    self.namespace(span)
                } else {
                    self.invoke("globals", [], span)
                };
                self.invoke("delete_name", [space, text(name)], span)
            }
            Op::StoreName(name) => {
                let space = self.namespace(span);
                self.invoke("setitem", [space, text(name), all.remove(0)], span)
            }
            Op::LoadName(name) | Op::LoadScopedGlobal(name) => {
                let space = all.pop().unwrap_or_else(|| self.namespace(span));
                self.invoke("load_global", [text(name), space], span)
            }
            Op::LoadScoped(variable) => {
                let found = self.invoke(
                    "find",
                    [all.remove(0), word(function.variable_name(variable))],
                    span,
                );
                let own = ExprKind::Tuple(vec![self.load(variable, span)]).at(span);
                ExprKind::Or(vec![found, own]).at(span).item(Expr::literal(Constant::Int(0), span))
            }
            Op::Namespace => self.namespace(span),
            Op::SetupAnnotations | Op::ImportStar => {
                all.push(self.namespace(span));
                self.invoke(op.word(), all, span)
            }
            Op::GetAttr(name) | Op::SetAttr(name) | Op::DeleteAttr(name) => {
                all.insert(1, text(name));
                let builtin = op.word().replace("delete", "del").replace('_', "");
                self.invoke(&builtin, all, span)
            }
            Op::GetSpecial(method) => {
                self.invoke("get_special", [all.remove(0), word(method.word())], span)
            }
            Op::Interpolation(conversion) => {
                self.invoke("interpolation", [word(conversion.word())].into_iter().chain(all), span)
            }
            Op::Typing(form) => {
                self.invoke("typing", [word(form.word())].into_iter().chain(all), span)
            }
            Op::SetFunction(FunctionPart::Annotate) => self.invoke("set_annotate", all, span),
            Op::SetFunction(part) => {
                self.invoke("setattr", [all.remove(0), word(part.word()), all.remove(0)], span)
            }
            Op::Import(name, laziness) => self.import_call(name, laziness, all, span),
            Op::ImportFrom(name) => self.invoke("import_from", [all.remove(0), text(name)], span),
            Op::Display => self.helper("sys", span).attribute("displayhook").call(all),
            Op::Await(site) => {
                all.push(word(if site == AwaitSite::Enter { "__aenter__" } else { "__aexit__" }));
                let awaited = ExprKind::Await(self.invoke("awaitable", all, span)).at(span);
                if site == AwaitSite::Enter { awaited } else { self.after_exit(awaited) }
            }
            Op::CallExit => {
                let arguments =
                    ExprKind::Starred(self.invoke("exit_arguments", all.pop(), span)).at(span);
                self.after_exit(all.remove(0).call(vec![arguments]))
            }
            Op::Length => self.invoke("len", all, span),
            Op::MatchClass(count, names) => {
                let names =
                    function.names(names).iter().map(|&it| function.name(it).into()).collect();
                all.extend(
                    [Constant::Int(count.into()), Constant::Tuple(names)]
                        .map(|it| Expr::literal(it, span)),
                );
                self.invoke("match_class", all, span)
            }
            Op::Template
            | Op::ClassBuilder
            | Op::ExceptionMatches
            | Op::MergeGroups
            | Op::IsSequence
            | Op::IsMapping
            | Op::MatchKeys
            | Op::MatchRest => self.invoke(op.word(), all, span),
            _ => unreachable!("`{}` is written elsewhere", op.word()),
        };
        match function.result(inst) {
            Some(result) => self.push(result, Expr { span, ..value }, Form::Value),
            None => self.emit(Expr { span, ..value }.into_statement()),
        }
    }

    /// On Python 3.10, `contextlib` counts on `with` to undo what it does to a traceback.
    fn after_exit(&mut self, result: Expr) -> Expr {
        let span = result.span;
        if self.unit.options.version.minor() == 10 {
            self.invoke("restore_traceback", [result], span)
        } else {
            result
        }
    }

    /// `__import__` itself is called here, so that it sees the right frame.
    fn import_call(
        &mut self,
        name: Name,
        laziness: Laziness,
        mut operands: Vec<Expr>,
        span: Span,
    ) -> Expr {
        let kind = self.function.info.kind;
        let name = Expr::literal(self.function.name(name), span);
        let level = self.temporaries.fresh("level");
        self.emit(level.clone().assign(operands.remove(0)));
        let importer = match laziness != Laziness::Eager
            && self.unit.options.version.minor() >= 15
            && kind == FunctionKind::Module
        {
            true => self.invoke(
                "lazy_importer",
                [Expr::literal(laziness.word(), span), name.clone(), level.clone()],
                span,
            ),
            false => self.invoke("importer", [], span),
        };
        let has_namespace = matches!(kind, FunctionKind::Module | FunctionKind::Class);
        let namespace =
            if has_namespace { self.namespace(span) } else { Expr::literal(Constant::None, span) };
        importer.call(vec![
            name,
            self.invoke("globals", [], span),
            namespace,
            operands.remove(0),
            level,
        ])
    }

    /// Writes the operations that take statements, and tells whether this is one.
    fn with_statements(&mut self, inst: Inst) -> bool {
        let function = self.function;
        let (op, operands, span) =
            (function.op(inst), function.operands(inst), function.span(inst));
        let results: Vec<_> = function.results(inst).map(|it| self.temporary(it)).collect();
        let mut results = results.into_iter();
        let mut result = || results.next().expect("the operation has a result");
        let statements = match op {
            Op::Argument(variable) => {
                let value = self.load(variable, span);
                vec![
                    result().assign(value),
                    StmtKind::Delete(vec![self.target(variable, span)]).at(span),
                ]
            }
            Op::Peek(variable) => {
                let (result, class) = (result(), Some(self.helper("NameError", span)));
                let body = vec![result.clone().assign(self.helper("UNBOUND", span))];
                let handlers = vec![Handler { class, name: None, body, span }];
                let body = vec![result.assign(self.load(variable, span))];
                vec![StmtKind::Try(Box::new(Try { body, handlers, ..Try::default() })).at(span)]
            }
            Op::Restore(variable) => {
                let (value, target) = (self.take_one(operands[0]), self.target(variable, span));
                let is_unbound =
                    target.clone().compare(Comparison::Is, self.helper("UNBOUND", span));
                let delete = StmtKind::Delete(vec![target.clone()]).at(span);
                vec![
                    target.assign(value),
                    StmtKind::If(vec![(is_unbound, vec![delete])], Vec::new()).at(span),
                ]
            }
            Op::NewCell(variable) | Op::SetCell(variable) => {
                let cell =
                    self.take(operands).pop().unwrap_or_else(|| self.invoke("Cell", [], span));
                vec![self.cell_of(variable).assign(cell)]
            }
            Op::Catch => {
                self.is_literal_tree = true;
                let (caught, nothing) =
                    (self.temporaries.caught(), Expr::literal(Constant::None, span));
                let mut statements = vec![result().assign(caught.clone()), caught.assign(nothing)];
                if self.uses.handles {
                    let handled = self.temporaries.handled();
                    statements.push(self.invoke("set_handled", [handled], span).into_statement());
                }
                statements
            }
            Op::PushHandled | Op::PopHandled => {
                let (value, handled) = (self.take_one(operands[0]), self.temporaries.handled());
                let previous = (op == Op::PushHandled).then(|| result().assign(handled.clone()));
                previous
                    .into_iter()
                    .chain([handled.assign(self.invoke("set_handled", [value], span))])
                    .collect()
            }
            Op::SplitGroup => {
                let (rest, matched, handled) = (result(), result(), self.temporaries.handled());
                let operands = self.take(operands);
                let split = ExprKind::Tuple(vec![rest, matched.clone()])
                    .at(span)
                    .assign(self.invoke("split_group", operands, span));
                let is_match =
                    matched.clone().compare(Comparison::IsNot, Expr::literal(Constant::None, span));
                let update = handled.assign(self.invoke("set_handled", [matched], span));
                vec![split, StmtKind::If(vec![(is_match, vec![update])], Vec::new()).at(span)]
            }
            _ => return false,
        };
        self.sets_handled |= matches!(op, Op::PushHandled | Op::PopHandled | Op::SplitGroup);
        statements.into_iter().for_each(|it| self.emit(crate::syntax::Stmt { span, ..it }));
        true
    }
}

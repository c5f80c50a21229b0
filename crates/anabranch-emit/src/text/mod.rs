//! Writes a syntax tree as text, in the usual style.

mod expressions;
mod literals;
mod strings;

use anabranch_graph::regions::with_stack;
use anabranch_ir::{Constant, ParameterKind, PythonVersion};

use self::expressions::{Level, binary_symbol};
use crate::syntax::{
    Definition, DefinitionKind, Expr, ExprKind, Import, Parameter, Pattern, PatternKind, Stmt,
    StmtKind,
};

const INDENT: &str = "    ";
/// A display that is assigned gets a line for each item if it would be wider than this.
const WIDTH: usize = 100;

pub(crate) struct Printer {
    out: String,
    version: PythonVersion,
    indent: usize,
    /// It writes statements, and not one expression for a string.
    breaks_lines: bool,
    /// The quotes of the f-strings that are open, which before 3.12 nothing in them may use.
    open_quotes: Vec<&'static str>,
    /// The line of source of the next line, or 0.
    origin: u32,
    /// That of each line so far, with where it starts.
    origins: Vec<(usize, u32)>,
}

/// The text of a module's statements, in the syntax of `version`.
/// It comes with the line of source that each statement and clause is from, by where it starts.
pub(crate) fn module(body: &[Stmt], version: PythonVersion) -> (String, Vec<(usize, u32)>) {
    let mut printer = Printer { breaks_lines: true, ..Printer::new(version) };
    printer.statements(body, true);
    (printer.out, printer.origins)
}

pub(crate) fn expression(expr: &Expr, version: PythonVersion) -> String {
    let mut printer = Printer::new(version);
    printer.expr(expr, Level::Test);
    printer.out
}

impl Printer {
    fn new(version: PythonVersion) -> Self {
        Self {
            out: String::new(),
            version,
            indent: 0,
            breaks_lines: false,
            open_quotes: Vec::new(),
            origin: 0,
            origins: Vec::new(),
        }
    }

    fn put(&mut self, text: &str) {
        self.out.push_str(text);
    }

    fn start_line(&mut self, text: &str) {
        self.origins.push((self.out.len(), std::mem::take(&mut self.origin)));
        (0..self.indent).for_each(|_| self.out.push_str(INDENT));
        self.put(text);
    }

    fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        separator: &str,
        mut write: impl FnMut(&mut Self, T),
    ) {
        for (index, item) in items.into_iter().enumerate() {
            self.put(if index == 0 { "" } else { separator });
            write(self, item);
        }
    }

    /// Writes `prefix` and the expression, if there is one.
    fn optional(&mut self, prefix: &str, expr: Option<&Expr>, level: Level) {
        if let Some(expr) = expr {
            self.put(prefix);
            self.expr(expr, level);
        }
    }

    fn statements(&mut self, body: &[Stmt], may_have_docstring: bool) {
        let stands_apart = |it: &Stmt| {
            matches!(
                &it.kind,
                StmtKind::Definition(it) if !matches!(it.kind, DefinitionKind::Alias(_))
            )
        };
        for (index, statement) in body.iter().enumerate() {
            if index > 0 && (stands_apart(statement) || stands_apart(&body[index - 1])) {
                self.put(if self.indent == 0 { "\n\n" } else { "\n" });
            }
            self.origin = statement.span.line;
            match &statement.kind {
                StmtKind::Expr(Expr { kind, .. }) if index == 0 && may_have_docstring => {
                    match &**kind {
                        ExprKind::Constant(Constant::Str(text)) => self.docstring(text),
                        _ => self.statement(statement),
                    }
                }
                _ => self.statement(statement),
            }
        }
    }

    fn suite(&mut self, body: &[Stmt], may_have_docstring: bool) {
        self.put(":\n");
        self.indent += 1;
        with_stack(|| self.statements(body, may_have_docstring));
        if body.iter().all(|it| matches!(it.kind, StmtKind::Comment(_))) {
            self.start_line("pass\n");
        }
        self.indent -= 1;
    }

    fn clause(&mut self, keyword: &str, body: &[Stmt]) {
        if !body.is_empty() {
            self.start_line(keyword);
            self.suite(body, false);
        }
    }

    fn statement(&mut self, statement: &Stmt) {
        match &statement.kind {
            StmtKind::If(branches, orelse) => {
                for (index, (test, body)) in branches.iter().enumerate() {
                    self.origin = test.span.line;
                    self.start_line(if index == 0 { "if " } else { "elif " });
                    self.expr(test, Level::Named);
                    self.suite(body, false);
                }
                self.clause("else", orelse);
            }
            StmtKind::While(it) => {
                self.start_line("while ");
                self.expr(&it.test, Level::Named);
                self.suite(&it.body, false);
                self.clause("else", &it.orelse);
            }
            StmtKind::For(it) => {
                self.start_line(if it.is_async { "async for " } else { "for " });
                self.expr(&it.target, Level::Tuple);
                self.optional(" in ", Some(&it.iterable), Level::Test);
                self.suite(&it.body, false);
                self.clause("else", &it.orelse);
            }
            StmtKind::Try(it) => {
                self.start_line("try");
                self.suite(&it.body, false);
                for handler in &it.handlers {
                    self.origin = handler.class.as_ref().map_or(0, |it| it.span.line);
                    self.start_line(if it.is_star { "except*" } else { "except" });
                    self.optional(" ", handler.class.as_ref(), Level::Test);
                    self.optional(" as ", handler.name.as_ref(), Level::Test);
                    self.suite(&handler.body, false);
                }
                self.clause("else", &it.orelse);
                self.clause("finally", &it.finalbody);
            }
            StmtKind::With(it) => {
                self.start_line(if it.is_async { "async with " } else { "with " });
                self.list(&it.items, ", ", |this, (manager, target)| {
                    // `with (a, b):` would be two managers.
                    let is_tuple = matches!(
                        *manager.kind,
                        ExprKind::Tuple(_) | ExprKind::Constant(Constant::Tuple(_))
                    );
                    this.bracketed(is_tuple, |this| this.expr(manager, Level::Test));
                    this.optional(" as ", target.as_ref(), Level::Test);
                });
                self.suite(&it.body, false);
            }
            StmtKind::Match(subject, cases) => {
                self.start_line("match ");
                self.expr(subject, Level::Test);
                self.put(":\n");
                self.indent += 1;
                for case in cases {
                    self.start_line("case ");
                    self.pattern(&case.pattern, 0);
                    self.optional(" if ", case.guard.as_ref(), Level::Named);
                    self.suite(&case.body, false);
                }
                self.indent -= 1;
            }
            StmtKind::Definition(definition) => self.definition(definition),
            simple => {
                self.start_line("");
                self.simple(simple);
                self.put("\n");
            }
        }
    }

    fn simple(&mut self, kind: &StmtKind) {
        match kind {
            StmtKind::Expr(value) => self.expr(value, Level::Yield),
            StmtKind::Assign(targets, value) => {
                for target in targets {
                    self.expr(target, Level::Tuple);
                    self.put(" = ");
                }
                let unpacks = matches!(*targets[0].kind, ExprKind::Tuple(_));
                self.assigned(
                    value,
                    if unpacks || matches!(*value.kind, ExprKind::Yield(_) | ExprKind::YieldFrom(_))
                    {
                        Level::Yield
                    } else {
                        Level::Test
                    },
                );
            }
            StmtKind::AugAssign(target, operator, value) => {
                self.expr(target, Level::Test);
                self.put(" ");
                self.put(binary_symbol(*operator));
                self.optional("= ", Some(value), Level::Test);
            }
            StmtKind::AnnAssign(target, annotation, value) => {
                self.expr(target, Level::Test);
                self.optional(": ", Some(annotation), Level::Test);
                self.optional(" = ", value.as_ref(), Level::Test);
            }
            StmtKind::Delete(targets) => {
                self.put("del ");
                self.list(targets, ", ", |this, it| this.expr(it, Level::Test));
            }
            StmtKind::Pass => self.put("pass"),
            StmtKind::Break => self.put("break"),
            StmtKind::Continue => self.put("continue"),
            StmtKind::Return(value) => {
                self.put("return");
                self.optional(" ", value.as_ref(), Level::Tuple);
            }
            StmtKind::Raise(exception, cause) => {
                self.put("raise");
                self.optional(" ", exception.as_ref(), Level::Test);
                self.optional(" from ", cause.as_ref(), Level::Test);
            }
            StmtKind::Assert(test, message) => {
                self.optional("assert ", Some(test), Level::Test);
                self.optional(", ", message.as_ref(), Level::Test);
            }
            StmtKind::Import(import) => self.import(import),
            StmtKind::Global(names) | StmtKind::Nonlocal(names) => {
                self.put(if matches!(kind, StmtKind::Global(_)) { "global " } else { "nonlocal " });
                self.list(names, ", ", |this, name| this.put(name));
            }
            StmtKind::Comment(text) => {
                self.put("# ");
                self.out.extend(
                    text.chars().map(|it| if literals::is_printable(it) { it } else { '?' }),
                );
            }
            _ => unreachable!("compound statements have their own lines"),
        }
    }

    /// The value of an assignment, over several lines if it is a long display.
    fn assigned(&mut self, value: &Expr, level: Level) {
        let start = self.out.len();
        self.expr(value, level);
        if self.out.len() - start + self.indent * INDENT.len() <= WIDTH {
            return;
        }
        let (brackets, entries): (_, Vec<_>) = match &*value.kind {
            ExprKind::List(items) => (["[", "]"], items.iter().map(|it| (None, it)).collect()),
            ExprKind::Dict(entries) if entries.iter().all(|it| it.0.is_some()) => {
                (["{", "}"], entries.iter().map(|it| (it.0.as_ref(), &it.1)).collect())
            }
            _ => return,
        };
        self.out.truncate(start);
        self.put(brackets[0]);
        for (key, item) in entries {
            self.put("\n");
            self.start_line(INDENT);
            if let Some(key) = key {
                self.expr(key, Level::Test);
                self.put(": ");
            }
            self.expr(item, Level::Test);
            self.put(",");
        }
        self.put("\n");
        self.start_line(brackets[1]);
    }

    fn import(&mut self, import: &Import) {
        self.put(if import.is_lazy { "lazy " } else { "" });
        if let Some((module, level)) = &import.from {
            self.put("from ");
            (0..*level).for_each(|_| self.put("."));
            self.put(module);
            self.put(" ");
        }
        self.put("import ");
        self.list(&import.names, ", ", |this, (name, alias)| {
            this.put(name);
            alias.iter().for_each(|alias| this.out.extend([" as ", alias]));
        });
    }

    fn definition(&mut self, definition: &Definition) {
        for decorator in &definition.decorators {
            self.start_line("@");
            self.expr(decorator, Level::Test);
            self.put("\n");
        }
        self.start_line(match definition.kind {
            DefinitionKind::Function { is_async: true, .. } => "async def ",
            DefinitionKind::Function { .. } => "def ",
            DefinitionKind::Class(_) => "class ",
            DefinitionKind::Alias(_) => "type ",
        });
        self.expr(&definition.name, Level::Test);
        if !definition.type_parameters.is_empty() {
            self.put("[");
            self.list(&definition.type_parameters, ", ", |this, it| {
                this.out.extend([&"**"[..it.stars.into()], &it.name]);
                this.optional(": ", it.bound.as_ref(), Level::Test);
                this.optional(" = ", it.default.as_ref(), Level::Test);
            });
            self.put("]");
        }
        match &definition.kind {
            DefinitionKind::Function { parameters, returns, .. } => {
                self.bracketed(true, |this| this.parameters(parameters));
                self.optional(" -> ", returns.as_ref(), Level::Test);
            }
            DefinitionKind::Class(arguments) => {
                let has_any = !arguments.positional.is_empty() || !arguments.keywords.is_empty();
                self.bracketed(has_any, |this| this.arguments(arguments));
            }
            DefinitionKind::Alias(value) => {
                self.optional(" = ", Some(value), Level::Test);
                return self.put("\n");
            }
        }
        self.suite(&definition.body, true);
    }

    fn parameters(&mut self, parameters: &[Parameter]) {
        let kind = |index: usize| parameters.get(index).map(|it| it.kind);
        self.list(parameters.iter().enumerate(), ", ", |this, (index, it)| {
            this.put(match it.kind {
                ParameterKind::VarPositional => "*",
                ParameterKind::VarKeyword => "**",
                ParameterKind::KeywordOnly
                    if kind(index.wrapping_sub(1)) < Some(ParameterKind::VarPositional) =>
                {
                    "*, "
                }
                _ => "",
            });
            this.put(&it.name);
            this.optional(": ", it.annotation.as_ref(), Level::Test);
            this.optional(
                if it.annotation.is_some() { " = " } else { "=" },
                it.default.as_ref(),
                Level::Test,
            );
            if it.kind == ParameterKind::PositionalOnly && kind(index + 1) != Some(it.kind) {
                this.put(", /");
            }
        });
    }

    /// At level 1 `as` needs brackets, and at level 2 `|` does too.
    fn pattern(&mut self, pattern: &Pattern, level: u8) {
        let capture = |this: &mut Self, it: Option<&Expr>| {
            this.put(it.and_then(Expr::as_name).map_or("_", |it| it))
        };
        match &*pattern.kind {
            PatternKind::Value(value) => self.expr(value, Level::Test),
            PatternKind::Singleton(constant) => self.constant(constant, Level::Test),
            PatternKind::Sequence(items) => {
                self.put("[");
                self.list(items, ", ", |this, it| this.pattern(it, 0));
                self.put("]");
            }
            PatternKind::Star(name) => {
                self.put("*");
                capture(self, name.as_ref());
            }
            PatternKind::Mapping(entries, rest) => {
                self.put("{");
                self.list(entries, ", ", |this, (key, pattern)| {
                    this.expr(key, Level::Test);
                    this.put(": ");
                    this.pattern(pattern, 0);
                });
                self.optional(
                    if entries.is_empty() { "**" } else { ", **" },
                    rest.as_ref(),
                    Level::Test,
                );
                self.put("}");
            }
            PatternKind::Class(class, parts) => {
                self.expr(class, Level::Atom);
                self.bracketed(true, |this| {
                    this.list(parts, ", ", |this, (name, pattern)| {
                        name.iter().for_each(|name| this.out.extend([name, "="]));
                        this.pattern(pattern, 0);
                    });
                });
            }
            PatternKind::As(None, name) => capture(self, name.as_ref()),
            PatternKind::As(Some(inner), name) => self.bracketed(level >= 1, |this| {
                this.pattern(inner, 1);
                this.optional(" as ", name.as_ref(), Level::Test);
            }),
            PatternKind::Or(all) => self.bracketed(level >= 2, |this| {
                this.list(all, " | ", |this, it| this.pattern(it, 2))
            }),
        }
    }
}

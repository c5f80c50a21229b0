//! Dispatches statements, and lowers the simple ones.

use anabranch_ir::{Builtin, Constant, Op, Role, StatementKind, Suite};
use ruff_python_ast::{self as ast, Stmt};
use ruff_text_size::Ranged;

use super::Lowerer;
use super::exits::Exit;
use super::labels::Label;
use crate::stack;

impl<'a> Lowerer<'a> {
    pub(super) fn statements(&mut self, body: &'a [Stmt]) {
        self.suite(Suite::Body, body);
    }

    pub(super) fn suite(&mut self, suite: Suite, body: &'a [Stmt]) {
        if stack::is_low() {
            return stack::grow(|| self.suite(suite, body));
        }
        for statement in body {
            if self.fault.is_some() {
                return;
            }
            let parent = self.open_statement(statement, suite);
            self.statement(statement);
            self.frame.statement = parent;
        }
    }

    fn statement(&mut self, statement: &'a Stmt) {
        // A `while` statement starts at its head, after the jump that leads there.
        if !statement.is_while_stmt() {
            self.frame.builder.start_statement();
        }
        match statement {
            Stmt::Expr(it) if it.value.is_literal_expr() => self.emit(it.range, Op::Nop, &[]),
            Stmt::Expr(it) => _ = self.expr(&it.value),
            Stmt::Assign(it) => self.assignment(it),
            Stmt::AugAssign(it) => self.augmented_assignment(it),
            Stmt::AnnAssign(it) => self.annotated_assignment(it),
            Stmt::Delete(it) => {
                it.targets.iter().for_each(|target| self.delete_target(target));
                if it.targets.iter().all(|it| it.is_tuple_expr() || it.is_list_expr()) {
                    // `del ()` has no other instruction.
                    self.emit(it.range, Op::Nop, &[]);
                }
            }
            Stmt::If(it) => self.if_statement(it),
            Stmt::While(it) => self.while_loop(it),
            Stmt::For(it) => self.for_loop(it),
            Stmt::With(it) => self.with_statement(it),
            Stmt::Try(it) => self.try_statement(it),
            Stmt::Match(it) => self.match_statement(it),
            Stmt::Return(it) => {
                let value = self.expr_or_none(it.value.as_deref(), it.range);
                self.leave(Exit::Return, Some(value), it.range);
            }
            Stmt::Break(it) => self.leave_loop(Exit::Break, it.range),
            Stmt::Continue(it) => self.leave_loop(Exit::Continue, it.range),
            Stmt::Raise(it) => {
                let parts = [&it.exc, &it.cause].into_iter().flatten();
                let operands: smallvec::SmallVec<[_; 2]> = parts.map(|it| self.expr(it)).collect();
                self.raise(it.range, &operands);
            }
            Stmt::Assert(it) => self.assertion(it),
            Stmt::FunctionDef(it) => self.function_definition(it),
            Stmt::ClassDef(it) => self.class_definition(it),
            Stmt::TypeAlias(it) => self.type_alias(it),
            Stmt::Import(it) => self.import(it),
            Stmt::ImportFrom(it) => self.import_from(it),
            Stmt::Pass(_) | Stmt::Global(_) | Stmt::Nonlocal(_) => {
                self.emit(statement.range(), Op::Nop, &[]);
            }
            Stmt::IpyEscapeCommand(_) => unreachable!("modules are not parsed as notebooks"),
        }
    }

    fn if_statement(&mut self, statement: &'a ast::StmtIf) {
        let clauses = statement.elif_else_clauses.iter();
        let others = clauses.map(|it| (it.test.as_ref(), &*it.body, Some(it.range)));
        let first = (Some(&*statement.test), &*statement.body, None);
        let (mut arms, whole) = (std::iter::once(first).chain(others), self.frame.statement);
        let mut end = Label::default();
        let mut arm = arms.next();
        while let Some((Some(test), body, clause)) = arm {
            arm = arms.next();
            let mut otherwise = Label::default();
            if let Some(clause) = clause {
                self.open_clause(StatementKind::Elif, clause, test.end());
            }
            self.frame.builder.start_statement();
            self.test(test, Role::Plain, if arm.is_some() { &mut otherwise } else { &mut end });
            self.statements(body);
            self.frame.statement = whole;
            if arm.is_some() {
                self.goto(&mut end);
                self.enter(otherwise);
            }
        }
        if let Some((_, body, _)) = arm {
            self.suite(Suite::Else, body);
        }
        self.enter(end);
    }

    fn assertion(&mut self, statement: &'a ast::StmtAssert) {
        let range = statement.range;
        let (mut holds, mut fails) = (Label::default(), Label::default());
        self.decide(&statement.test, Role::Assertion, [&mut holds, &mut fails]);
        self.enter(fails);
        let mut error = if self.dialect.asserts_with_builtin() {
            self.implicit(range).constant(Constant::Builtin(Builtin::AssertionError))
        } else {
            let name = self.function().intern("AssertionError");
            self.implicit(range).value(Op::LoadGlobal(name), &[])
        };
        if let Some(message) = &statement.msg {
            let message = self.expr(message);
            error = self.call(range, &[error, message]);
        }
        self.raise(
            if self.dialect.locates_assertions() { statement.test.range() } else { range },
            &[error],
        );
        self.enter(holds);
    }
}

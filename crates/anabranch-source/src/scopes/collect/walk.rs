//! What each kind of node means to the collector.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, Expr, ExprContext, Pattern, Stmt};
use ruff_text_size::Ranged;

use super::{Collector, Place};
use crate::scopes::{ScopeKind, uses};
use crate::{limits, stack};

impl<'a> Visitor<'a> for Collector<'a> {
    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        if stack::is_low() {
            return stack::grow(|| self.visit_stmt(stmt));
        }
        self.check_stmt(stmt);
        match stmt {
            Stmt::FunctionDef(def) => self.function(def),
            Stmt::ClassDef(def) => self.class(def),
            Stmt::TypeAlias(alias) => {
                self.visit_expr(&alias.name);
                self.generic(alias.type_params.as_deref(), None, |it| it.lazy_value(&alias.value));
            }
            Stmt::AnnAssign(statement) => self.annotated_assignment(statement),
            Stmt::Global(global) => self.declare(&global.names, uses::GLOBAL),
            Stmt::Nonlocal(nonlocal) => self.declare(&nonlocal.names, uses::NONLOCAL),
            Stmt::Import(import) => self.import(&import.names),
            Stmt::ImportFrom(import) => self.import(&import.names),
            Stmt::For(ast::StmtFor { target, iter, body, orelse, .. }) => {
                self.visit_expr(iter);
                self.visit_expr(target);
                self.loop_bodies(body, orelse);
            }
            Stmt::While(ast::StmtWhile { test, body, orelse, .. }) => {
                self.visit_expr(test);
                self.loop_bodies(body, orelse);
            }
            Stmt::If(statement) => self.compound(self.place, |this| {
                this.visit_expr(&statement.test);
                this.visit_body(&statement.body);
                for clause in &statement.elif_else_clauses {
                    clause.test.iter().for_each(|test| this.visit_expr(test));
                    this.visit_body(&clause.body);
                }
            }),
            Stmt::With(_) | Stmt::Match(_) | Stmt::Try(_) => {
                let in_try = self.place.in_try || stmt.is_try_stmt();
                self.compound(Place { in_try, ..self.place }, |it| visitor::walk_stmt(it, stmt));
            }
            _ => visitor::walk_stmt(self, stmt),
        }
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        if let Expr::Name(name) = expr {
            if name.ctx != ExprContext::Load && name.id == "__debug__" {
                self.check_expr(expr);
            }
            return self.name(name);
        }
        if expr.is_literal_expr() {
            if expr.range().len().to_usize() > limits::DECIMAL_DIGITS {
                self.check_long_literal(expr);
            }
            return;
        }
        if stack::is_low() {
            return stack::grow(|| self.visit_expr(expr));
        }
        if let Expr::Attribute(attribute) = expr {
            if attribute.ctx == ExprContext::Store {
                self.check_assignable(&attribute.attr);
            }
            return self.visit_expr(&attribute.value);
        }
        self.check_expr(expr);
        let inlined = ScopeKind::Comprehension;
        match expr {
            Expr::Lambda(lambda) => self.lambda(lambda),
            Expr::Named(named) => self.assignment_expression(named),
            Expr::ListComp(ast::ExprListComp { node_index, generators, elt, .. })
            | Expr::SetComp(ast::ExprSetComp { node_index, generators, elt, .. }) => {
                self.comprehension(inlined, node_index, generators, (None, elt));
            }
            Expr::DictComp(ast::ExprDictComp { node_index, generators, key, value, .. }) => {
                self.comprehension(inlined, node_index, generators, (key.as_deref(), value));
            }
            Expr::Generator(ast::ExprGenerator { node_index, generators, elt, .. }) => {
                let kind = ScopeKind::GeneratorExpression;
                self.comprehension(kind, node_index, generators, (None, elt));
            }
            Expr::Yield(_) | Expr::YieldFrom(_) => {
                self.table[self.scope].is_generator = true;
                visitor::walk_expr(self, expr);
            }
            Expr::Await(awaited) => {
                self.awaits();
                self.visit_expr(&awaited.value);
            }
            _ => visitor::walk_expr(self, expr),
        }
    }

    fn visit_keyword(&mut self, keyword: &'a ast::Keyword) {
        keyword.arg.iter().for_each(|name| self.check_assignable(name));
        self.visit_expr(&keyword.value);
    }

    fn visit_except_handler(&mut self, handler: &'a ast::ExceptHandler) {
        let ast::ExceptHandler::ExceptHandler(clause) = handler;
        clause.name.iter().for_each(|name| self.bind(name, 0));
        visitor::walk_except_handler(self, handler);
    }

    fn visit_pattern(&mut self, pattern: &'a Pattern) {
        if let Pattern::MatchAs(ast::PatternMatchAs { name: Some(name), .. })
        | Pattern::MatchStar(ast::PatternMatchStar { name: Some(name), .. })
        | Pattern::MatchMapping(ast::PatternMatchMapping { rest: Some(name), .. }) = pattern
        {
            self.bind(name, 0);
        }
        self.check_pattern(pattern);
        stack::ensure(|| visitor::walk_pattern(self, pattern));
    }

    fn visit_interpolated_string_element(&mut self, element: &'a ast::InterpolatedStringElement) {
        stack::ensure(|| visitor::walk_interpolated_string_element(self, element));
    }
}

impl<'a> Collector<'a> {
    fn compound(&mut self, place: Place, visit: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.place, Place { in_compound: true, ..place });
        visit(self);
        self.place = outer;
    }

    fn loop_bodies(&mut self, body: &'a [Stmt], orelse: &'a [Stmt]) {
        self.compound(Place { in_loop: true, ..self.place }, |this| this.visit_body(body));
        self.compound(self.place, |this| this.visit_body(orelse));
    }
}

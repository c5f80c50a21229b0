//! The syntax errors that depend on scope. Ruff's semantic checker finds most of them; those
//! about declarations need the symbols, so they are found here.

use ruff_python_ast::{self as ast, ExceptHandler, Expr, Pattern, PythonVersion, Stmt};
use ruff_python_parser::semantic_errors::{
    LazyImportContext, SemanticSyntaxContext, SemanticSyntaxError,
};
use ruff_text_size::{Ranged, TextRange, TextSize};

use super::collect::Collector;
use super::{CLASS_DICT, Scope, ScopeId, ScopeKind, SymbolId, uses};
use crate::dialect::Dialect;
use crate::error::Fault;
use crate::{limits, literals};

impl<'a> Collector<'a> {
    /// Keeps the first fault.
    #[cold]
    pub(super) fn fail(&self, fault: Fault) {
        self.fault.get_or_init(|| fault);
    }

    pub(super) fn check_expr(&mut self, expr: &Expr) {
        let mut checker = std::mem::take(&mut self.checker);
        checker.visit_expr(expr, self);
        self.checker = checker;
    }

    pub(super) fn check_stmt(&mut self, stmt: &Stmt) {
        let mut ordinary = None;
        match stmt {
            // Ruff would take `from .__future__ import x` for a future statement.
            Stmt::ImportFrom(it) if it.level > 0 && it.module.as_deref() == Some("__future__") => {
                ordinary = Some(ast::StmtImportFrom { module: None, ..it.clone() }.into());
            }
            Stmt::Try(it) => {
                let mut earlier = it.handlers.iter().rev().skip(1);
                let is_bare = |ExceptHandler::ExceptHandler(it): &_| it.type_.is_none();
                if let Some(bare) = earlier.find(|&clause| is_bare(clause)) {
                    self.fail(Fault::syntax(bare.start(), "a bare `except:` must be last"));
                }
            }
            _ => {}
        }
        let mut checker = std::mem::take(&mut self.checker);
        checker.visit_stmt(ordinary.as_ref().unwrap_or(stmt), self);
        self.checker = checker;
    }

    pub(super) fn check_pattern(&self, pattern: &Pattern) {
        let check_value = |value: &Expr| {
            if value.is_f_string_expr() || value.is_t_string_expr() {
                let message = "patterns may only match literals and attribute lookups";
                self.fail(Fault::syntax(value.start(), message));
            }
        };
        match pattern {
            Pattern::MatchValue(it) => check_value(&it.value),
            Pattern::MatchMapping(it) => it.keys.iter().for_each(check_value),
            Pattern::MatchClass(it) => {
                it.arguments.keywords.iter().for_each(|it| self.check_assignable(&it.attr));
            }
            Pattern::MatchOr(it) => {
                if let Some(early) = it.patterns.iter().rev().skip(1).find(|it| it.is_irrefutable())
                {
                    let message = "this pattern makes the remaining alternatives unreachable";
                    self.fail(Fault::syntax(early.start(), message));
                }
            }
            _ => {}
        }
    }

    pub(super) fn check_type_parameter(&self, name: &ast::Identifier) {
        if name.id == CLASS_DICT {
            let message = format!("`{CLASS_DICT}` cannot be the name of a type parameter");
            self.fail(Fault::syntax(name.start(), message));
        }
    }

    /// Checks a `global` or `nonlocal` declaration against what came before it.
    pub(super) fn check_declaration(&self, id: SymbolId, declaration: u8, at: TextSize) {
        let symbol = &self.table[id];
        let keyword = if declaration == uses::GLOBAL { "global" } else { "nonlocal" };
        let problem = if symbol.has(uses::PARAMETER) {
            format!("is parameter and {keyword}")
        } else if symbol.has(uses::READ) {
            format!("is used prior to {keyword} declaration")
        } else if symbol.has(uses::ANNOTATE) {
            format!("is annotated and can't be {keyword}")
        } else if symbol.has(uses::BIND) {
            format!("is assigned to before {keyword} declaration")
        } else if symbol.has((uses::GLOBAL | uses::NONLOCAL) & !declaration) {
            "is nonlocal and global".to_owned()
        } else {
            return;
        };
        self.fail(Fault::syntax(at, format!("name `{}` {problem}", symbol.name)));
    }

    pub(super) fn check_annotated(&self, id: SymbolId, at: TextSize) {
        let symbol = &self.table[id];
        if symbol.scope != ScopeId::MODULE && symbol.has(uses::GLOBAL | uses::NONLOCAL) {
            let keyword = if symbol.has(uses::GLOBAL) { "global" } else { "nonlocal" };
            let message = format!("annotated name `{}` can't be {keyword}", symbol.name);
            self.fail(Fault::syntax(at, message));
        }
    }

    /// Ruff checks variables and parameters; this is for attributes and keywords.
    pub(super) fn check_assignable(&self, name: &ast::Identifier) {
        if name.id == "__debug__" {
            self.fail(Fault::syntax(name.start(), "cannot assign to `__debug__`"));
        }
    }

    #[cold]
    pub(super) fn check_long_literal(&self, literal: &Expr) {
        let is_int = literal.as_number_literal_expr().is_some_and(|it| it.value.is_int());
        if is_int && literals::radix_and_digits(&self.text[literal.range()]).0 == 10 {
            let message = format!("the integer has more than {} digits", limits::DECIMAL_DIGITS);
            self.fail(Fault::limit(literal.start(), message));
        }
    }

    fn enclosing(&self) -> impl Iterator<Item = &Scope<'a>> {
        let next = |&id: &ScopeId| (id != ScopeId::MODULE).then(|| self.table[id].parent);
        std::iter::successors(Some(self.scope), next).map(|id| &self.table[id])
    }

    fn comprehensions(&self) -> impl Iterator<Item = &Scope<'a>> {
        self.enclosing().take_while(|scope| scope.kind.is_comprehension())
    }

    /// The nearest scope that is not a comprehension or a generator expression.
    pub(super) fn beyond_comprehensions(&self) -> ScopeId {
        self.comprehensions().last().map_or(self.scope, |outermost| outermost.parent)
    }

    fn kind_beyond_comprehensions(&self) -> ScopeKind {
        self.table[self.beyond_comprehensions()].kind
    }
}

impl SemanticSyntaxContext for Collector<'_> {
    fn future_annotations_or_stub(&self) -> bool {
        self.dialect.string_annotations
    }

    fn lazy_import_context(&self) -> Option<LazyImportContext> {
        match self.kind() {
            ScopeKind::Module => self.place.in_try.then_some(LazyImportContext::TryExceptBlocks),
            ScopeKind::Class => Some(LazyImportContext::Class),
            _ => Some(LazyImportContext::Function),
        }
    }

    fn python_version(&self) -> PythonVersion {
        Dialect::ruff(self.dialect.version)
    }

    fn source(&self) -> &str {
        self.text
    }

    // `check_declaration` and `resolve` cover the errors that the next three would lead to.
    fn global(&self, _name: &str) -> Option<TextRange> {
        None
    }

    fn has_nonlocal_binding(&self, _name: &str) -> bool {
        true
    }

    fn is_bound_parameter(&self, _name: &str) -> bool {
        false
    }

    fn in_async_context(&self) -> bool {
        let scope = self.beyond_comprehensions();
        self.table[scope].is_async || (self.dialect.is_notebook && scope == ScopeId::MODULE)
    }

    fn in_await_allowed_context(&self) -> bool {
        self.in_generator_context()
            || matches!(self.kind_beyond_comprehensions(), ScopeKind::Function | ScopeKind::Lambda)
    }

    fn in_yield_allowed_context(&self) -> bool {
        self.in_function_scope()
    }

    fn in_sync_comprehension(&self) -> bool {
        self.kind() == ScopeKind::Comprehension && !self.table[self.scope].is_async
    }

    fn in_class_body_comprehension(&self) -> bool {
        self.kind_beyond_comprehensions() == ScopeKind::Class
    }

    fn in_module_scope(&self) -> bool {
        self.scope == ScopeId::MODULE
    }

    fn in_function_scope(&self) -> bool {
        matches!(self.kind(), ScopeKind::Function | ScopeKind::Lambda)
    }

    fn in_generator_context(&self) -> bool {
        self.comprehensions().any(|scope| scope.kind == ScopeKind::GeneratorExpression)
    }

    fn in_notebook(&self) -> bool {
        self.dialect.is_notebook
    }

    fn report_semantic_error(&self, error: SemanticSyntaxError) {
        self.fail(Fault::syntax(error.start(), error));
    }

    fn in_loop_context(&self) -> bool {
        self.place.in_loop
    }
}

//! One walk over the tree that opens scopes and records the uses of names.

use std::cell::OnceCell;

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, AtomicNodeIndex, Expr, ExprContext, Pattern, Stmt};
use ruff_python_parser::semantic_errors::SemanticSyntaxChecker;
use ruff_text_size::{Ranged, TextSize};

use super::{
    CLASS, CLASS_DICT, CONDITIONAL_ANNOTATIONS, DeferredAnnotation, Mangler, Scope, ScopeId,
    ScopeKind, SymbolId, TYPE_PARAMS, Table, uses,
};
use crate::dialect::Dialect;
use crate::error::Fault;
use crate::limits;
use crate::stack;

/// Rough densities of real code, to size the tables once.
const BYTES_PER_SYMBOL: usize = 64;
const BYTES_PER_SCOPE: usize = 512;

pub(super) fn collect<'a>(
    text: &'a str,
    body: &'a [Stmt],
    dialect: Dialect,
) -> Result<Table<'a>, Fault> {
    let mut table = Table::default();
    let expected = text.len().min(1 << 20);
    table.symbols.reserve(expected / BYTES_PER_SYMBOL);
    table.by_name = hashbrown::HashTable::with_capacity(expected / BYTES_PER_SYMBOL);
    table.scopes.reserve(expected / BYTES_PER_SCOPE);
    let mut collector = Collector {
        text,
        dialect,
        table,
        scope: ScopeId::MODULE,
        depth: 0,
        place: Place::default(),
        checker: SemanticSyntaxChecker::new(),
        fault: OnceCell::new(),
    };
    collector.open(ScopeKind::Module, TextSize::default(), |this| this.namespace_body(body));
    collector.fault.into_inner().map_or(Ok(collector.table), Err)
}

pub(super) struct Collector<'a> {
    pub(super) text: &'a str,
    pub(super) dialect: Dialect,
    pub(super) table: Table<'a>,
    pub(super) scope: ScopeId,
    depth: usize,
    pub(super) place: Place,
    pub(super) checker: SemanticSyntaxChecker,
    pub(super) fault: OnceCell<Fault>,
}

/// The statements around the one being visited, within its scope.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    pub(super) in_loop: bool,
    pub(super) in_try: bool,
    in_compound: bool,
    has_method: bool,
}

impl<'a> Collector<'a> {
    pub(super) fn kind(&self) -> ScopeKind {
        self.table[self.scope].kind
    }

    /// Runs `visit` inside a new scope.
    fn open(&mut self, kind: ScopeKind, at: TextSize, visit: impl FnOnce(&mut Self)) -> ScopeId {
        let id = self.push_scope(kind);
        let outer = (self.scope, self.place);
        (self.scope, self.place) = (id, Place::default());
        if self.table[id].visible_class.is_some() {
            self.record(CLASS_DICT, uses::READ, at);
        }
        self.deeper(at, visit);
        (self.scope, self.place) = outer;
        id
    }

    /// Runs `visit` as one more level of [`limits::NESTED_SCOPES`].
    fn deeper(&mut self, at: TextSize, visit: impl FnOnce(&mut Self)) {
        if self.depth > limits::NESTED_SCOPES {
            let message = format!("more than {} scopes are nested", limits::NESTED_SCOPES);
            return self.fail(Fault::limit(at, message));
        }
        self.depth += 1;
        visit(self);
        self.depth -= 1;
    }

    fn push_scope(&mut self, kind: ScopeKind) -> ScopeId {
        let id = ScopeId(self.table.scopes.len() as u32);
        let outer = self.table.scopes.get(self.scope.index());
        let visible_class = outer.filter(|_| kind.is_for_types()).and_then(|outer| {
            if outer.kind == ScopeKind::Class { Some(self.scope) } else { outer.visible_class }
        });
        let scope = Scope {
            kind,
            parent: self.scope,
            host: outer.filter(|_| kind == ScopeKind::Comprehension).map_or(id, |it| it.host),
            visible_class,
            mangler: outer.map(|outer| outer.mangler).unwrap_or_default(),
            is_async: false,
            is_generator: kind == ScopeKind::GeneratorExpression,
            exposes_locals: false,
            is_evaluated: kind != ScopeKind::Unevaluated && outer.is_none_or(|it| it.is_evaluated),
            captures: Vec::new(),
            cells: Vec::new(),
            targets: Vec::new(),
            has_annotations: false,
            deferred: Vec::new(),
            annotate: None,
        };
        self.table.scopes.push(scope);
        id
    }

    #[inline]
    fn record(&mut self, name: &'a str, uses: u8, at: TextSize) -> SymbolId {
        let name = self.table[self.scope].mangler.mangle(name);
        self.table.record(self.scope, name, uses, at)
    }

    fn bind(&mut self, name: &'a ast::Identifier, uses: u8) {
        let id = self.record(&name.id, uses::BIND | uses, name.start());
        mark(&name.node_index, id.0);
    }

    fn name(&mut self, name: &'a ast::ExprName) {
        let reads = name.ctx == ExprContext::Load;
        let id = self.record(&name.id, 0, name.start());
        mark(&name.node_index, id.0);
        let usage = if reads { uses::READ } else { uses::BIND };
        if self.table[id].has(usage) {
            return;
        }
        self.table[id].uses |= usage;
        if let "super" | "locals" | "vars" | "dir" | "eval" | "exec" = name.id.as_str() {
            let host = self.table[self.scope].host;
            self.table[host].exposes_locals = true;
            if reads && name.id == "super" && !self.kind().has_namespace() {
                self.record(CLASS, uses::READ, name.start());
            }
        }
    }

    fn declare(&mut self, names: &'a [ast::Identifier], declaration: u8) {
        for name in names {
            let id = self.record(&name.id, 0, name.start());
            self.check_declaration(id, declaration, name.start());
            self.table[id].uses |= declaration;
            if declaration == uses::GLOBAL {
                let mangled = self.table[id].name.clone();
                self.table.record(ScopeId::MODULE, mangled, uses::GLOBAL, name.start());
            }
        }
    }

    fn import(&mut self, aliases: &'a [ast::Alias]) {
        for alias in aliases.iter().filter(|alias| alias.name.id != "*") {
            let name = alias.asname.as_ref().unwrap_or(&alias.name);
            let package = name.split('.').next().unwrap_or_default();
            let id = self.record(package, uses::BIND, name.start());
            mark(&name.node_index, id.0);
        }
    }

    /// The body of a module or a class, then the annotations that it defers.
    fn namespace_body(&mut self, body: &'a [Stmt]) {
        self.visit_body(body);
        let owner = self.scope;
        let mut deferred = std::mem::take(&mut self.table[owner].deferred);
        let Some(first) = deferred.first() else { return };
        let at = first.statement.start();
        let annotate = self.open(ScopeKind::Annotation, at, |this| {
            let conditions = deferred.iter_mut().filter_map(|it| it.condition.as_mut());
            for (number, condition) in (0..).zip(conditions) {
                *condition = number;
                this.record(CONDITIONAL_ANNOTATIONS, uses::READ, at);
            }
            deferred.iter().for_each(|it| this.visit_expr(&it.statement.annotation));
        });
        self.table[owner].annotate = Some(annotate);
        self.table[owner].deferred = deferred;
    }

    fn annotated_assignment(&mut self, statement: &'a ast::StmtAnnAssign) {
        let ast::StmtAnnAssign { target, annotation, value, simple, .. } = statement;
        match &**target {
            Expr::Name(name) if *simple => {
                self.visit_expr(target);
                let id = SymbolId::of(&name.node_index);
                self.check_annotated(id, name.start());
                self.table[id].uses |= uses::ANNOTATE;
            }
            // `(x): int` declares nothing.
            Expr::Name(_) if value.is_none() => {}
            _ => self.visit_expr(target),
        }
        let scope = &mut self.table[self.scope];
        scope.has_annotations = true;
        if self.dialect.defers_variable_annotations() && *simple && scope.kind.has_namespace() {
            let may_not_run = self.place.in_compound || scope.kind == ScopeKind::Module;
            scope
                .deferred
                .push(DeferredAnnotation { statement, condition: may_not_run.then_some(0) });
        } else if self.dialect.has_annotate_functions() || self.dialect.string_annotations {
            self.open(ScopeKind::Unevaluated, annotation.start(), |it| it.visit_expr(annotation));
        } else {
            self.visit_expr(annotation);
        }
        value.iter().for_each(|value| self.visit_expr(value));
    }

    fn function(&mut self, def: &'a ast::StmtFunctionDef) {
        self.bind(&def.name, 0);
        self.defaults(&def.parameters);
        def.decorator_list.iter().for_each(|it| self.visit_expr(&it.expression));
        self.generic(def.type_params.as_deref(), None, |this| {
            this.signature_annotations(def);
            let scope = this.open(ScopeKind::Function, def.start(), |this| {
                this.table[this.scope].is_async = def.is_async;
                def.parameters.iter().for_each(|it| this.bind(it.name(), uses::PARAMETER));
                this.visit_body(&def.body);
            });
            mark(&def.node_index, scope.0);
        });
    }

    fn defaults(&mut self, parameters: &'a ast::Parameters) {
        for default in parameters.iter_non_variadic_params().filter_map(|it| it.default()) {
            self.visit_expr(default);
        }
    }

    fn signature_annotations(&mut self, def: &'a ast::StmtFunctionDef) {
        let of_parameters = || def.parameters.iter().filter_map(|it| it.annotation());
        let annotations = || of_parameters().chain(def.returns.as_deref());
        let visit = |this: &mut Self| annotations().for_each(|it| this.visit_expr(it));
        let is_annotated = annotations().next().is_some();
        let at = def.start();
        let scope = match (self.dialect.string_annotations, self.dialect.has_annotate_functions()) {
            (true, _) if is_annotated => {
                self.open(ScopeKind::Unevaluated, at, visit);
                // The function that gives the strings uses no names.
                self.push_scope(ScopeKind::Annotation)
            }
            (false, false) => return visit(self),
            (false, true) if is_annotated => self.open(ScopeKind::Annotation, at, visit),
            // Even a method without annotations gives its class a `__classdict__` cell.
            (false, true) if self.kind() == ScopeKind::Class && !self.place.has_method => {
                self.place.has_method = true;
                self.open(ScopeKind::Annotation, at, visit)
            }
            _ => return,
        };
        mark(&def.parameters.node_index, scope.0);
    }

    fn class(&mut self, def: &'a ast::StmtClassDef) {
        self.bind(&def.name, 0);
        def.decorator_list.iter().for_each(|it| self.visit_expr(&it.expression));
        self.generic(def.type_params.as_deref(), Some(&def.name), |this| {
            def.arguments.iter().for_each(|arguments| this.visit_arguments(arguments));
            let scope = this.open(ScopeKind::Class, def.start(), |this| {
                this.table[this.scope].mangler = Mangler { class: Some(&def.name), only: None };
                if def.type_params.is_some() {
                    this.record("__type_params__", uses::BIND, def.start());
                    this.record(TYPE_PARAMS, uses::READ, def.start());
                }
                this.namespace_body(&def.body);
            });
            mark(&def.node_index, scope.0);
        });
    }

    /// Runs `visit` inside the scope of the type parameters, if there are any.
    fn generic(
        &mut self,
        parameters: Option<&'a ast::TypeParams>,
        class: Option<&'a str>,
        visit: impl FnOnce(&mut Self),
    ) {
        let Some(parameters) = parameters else { return visit(self) };
        let scope = self.open(ScopeKind::TypeParameters, parameters.start(), |this| {
            if class.is_some() {
                this.table[this.scope].mangler = Mangler { class, only: Some(parameters) };
                this.record(TYPE_PARAMS, uses::BIND, parameters.start());
            }
            for parameter in parameters.iter() {
                this.check_type_parameter(parameter.name());
                this.bind(parameter.name(), uses::TYPE_PARAMETER);
                let bound = parameter.as_type_var().and_then(|it| it.bound.as_deref());
                bound.into_iter().chain(parameter.default()).for_each(|it| this.lazy_value(it));
            }
            visit(this);
        });
        mark(&parameters.node_index, scope.0);
    }

    fn lazy_value(&mut self, value: &'a Expr) {
        let scope = self.open(ScopeKind::Annotation, value.start(), |it| it.visit_expr(value));
        self.table.lazy_values.insert(value.start(), scope);
    }

    fn lambda(&mut self, lambda: &'a ast::ExprLambda) {
        lambda.parameters.iter().for_each(|parameters| self.defaults(parameters));
        let scope = self.open(ScopeKind::Lambda, lambda.start(), |this| {
            for parameter in lambda.parameters.iter().flat_map(|it| it.iter()) {
                this.bind(parameter.name(), uses::PARAMETER);
            }
            this.visit_expr(&lambda.body);
        });
        mark(&lambda.node_index, scope.0);
    }

    fn comprehension(
        &mut self,
        kind: ScopeKind,
        node: &AtomicNodeIndex,
        clauses: &'a [ast::Comprehension],
        (key, element): (Option<&'a Expr>, &'a Expr),
    ) {
        let Some(first) = clauses.first() else { return };
        self.deeper(first.start(), |this| this.visit_expr(&first.iter));
        let scope = self.open(kind, element.start(), |this| {
            let (scope, known) = (this.scope, this.table.symbols.len());
            if clauses.iter().any(|clause| clause.is_async) {
                this.awaits();
            }
            clauses.iter().for_each(|clause| this.visit_expr(&clause.target));
            let table = &mut this.table;
            let seen = (known as u32..table.symbols.len() as u32).map(SymbolId);
            table[scope].targets =
                seen.filter(|&id| table[id].scope == scope && table[id].has(uses::BIND)).collect();
            clauses[1..].iter().for_each(|clause| this.visit_expr(&clause.iter));
            clauses.iter().flat_map(|it| &it.ifs).for_each(|test| this.visit_expr(test));
            key.into_iter().chain([element]).for_each(|part| this.visit_expr(part));
        });
        mark(node, scope.0);
    }

    /// An `await` or `async for` makes the comprehensions around it asynchronous.
    fn awaits(&mut self) {
        for id in [self.scope, self.table[self.scope].host] {
            let scope = &mut self.table[id];
            scope.is_async |= scope.kind.is_comprehension();
        }
    }

    /// `:=` binds in the scope around the comprehensions.
    fn assignment_expression(&mut self, named: &'a ast::ExprNamed) {
        self.visit_expr(&named.value);
        let home = self.beyond_comprehensions();
        if self.table[home].kind.is_for_types() {
            let message = "named expression cannot be used within an annotation or a type";
            self.fail(Fault::syntax(named.start(), message));
        }
        match &*named.target {
            Expr::Name(name) if home != self.scope => {
                self.check_expr(&named.target);
                let id = self.record(&name.id, uses::READ, name.start());
                mark(&name.node_index, id.0);
                let uses = if home == ScopeId::MODULE { uses::GLOBAL } else { uses::BIND };
                let mangled = self.table[id].name.clone();
                self.table.record(home, mangled, uses, name.start());
            }
            target => self.visit_expr(target),
        }
    }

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

fn mark(node: &AtomicNodeIndex, id: u32) {
    node.set(id.into());
}

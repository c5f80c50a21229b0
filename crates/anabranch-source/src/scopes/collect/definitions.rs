//! The constructs that open scopes, and which of their parts run inside.

use ruff_python_ast::visitor::Visitor;
use ruff_python_ast::{self as ast, AtomicNodeIndex, Expr, Stmt};
use ruff_text_size::Ranged;

use super::{Collector, mark};
use crate::error::Fault;
use crate::scopes::{
    CONDITIONAL_ANNOTATIONS, DeferredAnnotation, Mangler, ScopeId, ScopeKind, SymbolId,
    TYPE_PARAMS, uses,
};

impl<'a> Collector<'a> {
    /// The body of a module or a class, then the annotations that it defers.
    pub(super) fn namespace_body(&mut self, body: &'a [Stmt]) {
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

    pub(super) fn annotated_assignment(&mut self, statement: &'a ast::StmtAnnAssign) {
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

    pub(super) fn function(&mut self, def: &'a ast::StmtFunctionDef) {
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

    pub(super) fn class(&mut self, def: &'a ast::StmtClassDef) {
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
    pub(super) fn generic(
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

    pub(super) fn lazy_value(&mut self, value: &'a Expr) {
        let scope = self.open(ScopeKind::Annotation, value.start(), |it| it.visit_expr(value));
        self.table.lazy_values.insert(value.start(), scope);
    }

    pub(super) fn lambda(&mut self, lambda: &'a ast::ExprLambda) {
        lambda.parameters.iter().for_each(|parameters| self.defaults(parameters));
        let scope = self.open(ScopeKind::Lambda, lambda.start(), |this| {
            for parameter in lambda.parameters.iter().flat_map(|it| it.iter()) {
                this.bind(parameter.name(), uses::PARAMETER);
            }
            this.visit_expr(&lambda.body);
        });
        mark(&lambda.node_index, scope.0);
    }

    pub(super) fn comprehension(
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
    pub(super) fn awaits(&mut self) {
        for id in [self.scope, self.table[self.scope].host] {
            let scope = &mut self.table[id];
            scope.is_async |= scope.kind.is_comprehension();
        }
    }

    /// `:=` binds in the scope around the comprehensions.
    pub(super) fn assignment_expression(&mut self, named: &'a ast::ExprNamed) {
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
}

//! `def` and `lambda`.

use anabranch_ir::{FunctionPart, Op, ParameterKind, Role, Value};
use ruff_python_ast::{self as ast, Decorator, Identifier, Parameter, Parameters, Stmt};
use ruff_text_size::{Ranged, TextRange, TextSize};

use super::Lowerer;
use super::frames::Header;
use crate::literals;
use crate::scopes::{ScopeId, SymbolId};

/// The tuple of positional defaults and the dict of keyword-only ones.
pub(super) type Defaults = [Option<Value>; 2];

impl<'a> Lowerer<'a> {
    pub(super) fn function_definition(&mut self, def: &'a ast::StmtFunctionDef) {
        let keywords: &[_] = if def.is_async { &["def", "async"] } else { &["def"] };
        let (name, decorators) = (&def.name, &def.decorator_list);
        let header = self.header(&def.node_index, keywords, name, decorators, &def.body);
        self.decorated(header, name, |this| {
            let defaults = this.defaults(&def.parameters, header.range);
            let Some(parameters) = def.type_params.as_deref() else {
                return this.plain_function(def, header, defaults);
            };
            this.generic(header, parameters, defaults, |this, parameters, defaults| {
                let function = this.plain_function(def, header, defaults);
                let op = Op::SetFunction(FunctionPart::TypeParameters);
                this.emit(header.range, op, &[function, parameters]);
                function
            })
        });
    }

    /// The header of a `def` or a `class`, whose `keywords` are listed from the name backwards.
    pub(super) fn header(
        &self,
        node: &ast::AtomicNodeIndex,
        keywords: &[&str],
        name: &'a Identifier,
        decorators: &'a [Decorator],
        body: &'a [Stmt],
    ) -> Header<'a> {
        let mut before = &self.text[..name.start().to_usize()];
        for keyword in keywords {
            before = before.trim_end_matches(|it: char| it == '\\' || it.is_ascii_whitespace());
            before = before.strip_suffix(keyword).unwrap_or(before);
        }
        let range = TextRange::new(TextSize::of(before), body.last().map_or(name.end(), Stmt::end));
        Header { scope: ScopeId::of(node), name, binding: Some(name), range, decorators, body }
    }

    /// Evaluates the decorators, applies them to what `define` gives, and binds the name.
    pub(super) fn decorated(
        &mut self,
        header: Header<'a>,
        name: &Identifier,
        define: impl FnOnce(&mut Self) -> Value,
    ) {
        header.decorators.iter().for_each(|decorator| self.push_expr(&decorator.expression));
        let mut value = define(self);
        for decorator in header.decorators.iter().rev() {
            let callee = self.operands.pop().expect("each decorator was pushed");
            let located = self.dialect.locates_decorators();
            let range = if located { decorator.expression.range() } else { header.range };
            value = self.call(range, &[callee, value]);
        }
        self.bind(name, Role::Definition, value);
    }

    fn plain_function(
        &mut self,
        def: &'a ast::StmtFunctionDef,
        header: Header<'a>,
        defaults: Defaults,
    ) -> Value {
        let annotations = self.signature_annotations(def, header);
        let function = self.closure(header, |this| {
            this.parameters(&def.parameters);
            this.function().info.result_label = def.returns.as_deref().map(|it| this.label(it));
            let docstring = literals::docstring(this.text, &def.body, this.dialect);
            let body = &def.body[usize::from(docstring.is_some())..];
            this.function().info.docstring = docstring;
            this.statements(body);
            this.return_none(TextRange::empty(header.range.end()));
        });
        self.set_defaults(function, defaults, header.range);
        if let Some((part, value)) = annotations {
            self.emit(header.range, Op::SetFunction(part), &[function, value]);
        }
        function
    }

    pub(super) fn lambda(&mut self, lambda: &'a ast::ExprLambda) -> Value {
        let parameters = lambda.parameters.as_deref();
        let defaults = parameters.map(|it| self.defaults(it, lambda.range)).unwrap_or_default();
        let header = Header::anonymous(ScopeId::of(&lambda.node_index), "<lambda>", lambda.range);
        let function = self.closure(header, |this| {
            parameters.into_iter().for_each(|parameters| this.parameters(parameters));
            let value = this.expr(&lambda.body);
            this.emit(lambda.body.range(), Op::Return, &[value]);
        });
        self.set_defaults(function, defaults, lambda.range);
        function
    }

    fn defaults(&mut self, parameters: &'a Parameters, range: TextRange) -> Defaults {
        let base = self.operands.len();
        let gathered = |this: &mut Self, op| {
            (this.operands.len() > base).then(|| this.value_of_pushed(range, op, base))
        };
        let positional = parameters.posonlyargs.iter().chain(&parameters.args);
        positional.filter_map(|it| it.default()).for_each(|default| self.push_expr(default));
        let tuple = gathered(self, Op::Tuple);
        for parameter in &parameters.kwonlyargs {
            if let Some(default) = parameter.default() {
                let key = self.private_key(parameter.name().range, parameter.name());
                self.operands.push(key);
                self.push_expr(default);
            }
        }
        [tuple, gathered(self, Op::Dict)]
    }

    pub(super) fn set_defaults(&mut self, function: Value, defaults: Defaults, range: TextRange) {
        let parts = [FunctionPart::Defaults, FunctionPart::KeywordDefaults];
        for (part, value) in parts.into_iter().zip(defaults) {
            if let Some(value) = value {
                self.emit(range, Op::SetFunction(part), &[function, value]);
            }
        }
    }

    fn parameters(&mut self, parameters: &Parameters) {
        use ParameterKind as Kind;
        let Parameters { posonlyargs, args, vararg, kwonlyargs, kwarg, .. } = parameters;
        posonlyargs.iter().for_each(|it| self.parameter(&it.parameter, Kind::PositionalOnly));
        args.iter().for_each(|it| self.parameter(&it.parameter, Kind::Positional));
        vararg.iter().for_each(|it| self.parameter(it, Kind::VarPositional));
        kwonlyargs.iter().for_each(|it| self.parameter(&it.parameter, Kind::KeywordOnly));
        kwarg.iter().for_each(|it| self.parameter(it, Kind::VarKeyword));
    }

    fn parameter(&mut self, parameter: &Parameter, kind: ParameterKind) {
        let variable = self.variable(SymbolId::of(&parameter.name.node_index));
        let label = parameter.annotation().map(|annotation| self.label(annotation));
        let span = self.lines.span(parameter.name.range);
        let info = self.function().variable_mut(variable);
        (info.parameter, info.label, info.span) = (Some(kind), label, span);
    }
}

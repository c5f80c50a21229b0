//! Type parameters and `type` statements (PEP 695 and 696).

use anabranch_ir::{Constant, Op, ParameterKind, Role, TypeForm, Value};
use ruff_python_ast::{self as ast, Expr, TypeParam, TypeParams};
use ruff_text_size::Ranged;

use super::Lowerer;
use super::frames::{Header, Naming};
use super::functions::Defaults;
use crate::scopes::ScopeId;

impl<'a> Lowerer<'a> {
    /// Runs `define` in a function of its own, with the tuple of type parameters. A function's
    /// defaults are evaluated outside, so they are passed in.
    pub(super) fn generic(
        &mut self,
        definition: Header<'_>,
        parameters: &'a TypeParams,
        defaults: Defaults,
        define: impl FnOnce(&mut Self, Value, Defaults) -> Value,
    ) -> Value {
        let name = &format!("<generic parameters of {}>", definition.name);
        let scope = ScopeId::of(&parameters.node_index);
        let header = Header { scope, name, binding: None, body: &[], ..definition };
        let range = header.range;
        let function = self.closure(header, |this| {
            let passed = [(".defaults", defaults[0]), (".kwdefaults", defaults[1])].map(|it| {
                it.1.map(|_| this.implicit_parameter(it.0, ParameterKind::Positional, range))
            });
            let base = this.operands.len();
            for parameter in parameters.iter() {
                let value = this.type_parameter(parameter);
                this.operands.push(value);
            }
            let tuple = this.value_of_pushed(parameters.range, Op::Tuple, base);
            let defined = define(this, tuple, passed);
            this.implicit(range).emit(Op::Return, &[defined]);
        });
        let base = self.operands.len();
        self.operands.extend([function].into_iter().chain(defaults.into_iter().flatten()));
        self.value_of_pushed(range, Op::Call(Default::default()), base)
    }

    fn type_parameter(&mut self, parameter: &'a TypeParam) -> Value {
        let (name, range) = (parameter.name(), parameter.range());
        let base = self.operands.len();
        let text = self.constant(name.range, name.as_str());
        self.operands.push(text);
        let form = match parameter {
            TypeParam::TypeVar(ast::TypeParamTypeVar { bound: Some(bound), .. }) => {
                let evaluator = self.evaluator(name, bound, Naming::Skipped);
                self.operands.push(evaluator);
                match bound.is_tuple_expr() {
                    true => TypeForm::ConstrainedTypeVar,
                    false => TypeForm::BoundTypeVar,
                }
            }
            TypeParam::TypeVar(_) => TypeForm::TypeVar,
            TypeParam::TypeVarTuple(_) => TypeForm::TypeVarTuple,
            TypeParam::ParamSpec(_) => TypeForm::ParamSpec,
        };
        let mut value = self.value_of_pushed(range, Op::Typing(form), base);
        if let Some(default) = parameter.default() {
            let evaluator = self.evaluator(name, default, Naming::Skipped);
            value = self.value(range, Op::Typing(TypeForm::WithDefault), &[value, evaluator]);
        }
        self.bind(name, Role::Definition, value);
        value
    }

    /// The function that gives a bound, a default or an alias's value when that is first needed.
    fn evaluator(&mut self, name: &str, value: &'a Expr, naming: Naming) -> Value {
        let range = value.range();
        let takes_format = self.dialect.has_annotate_functions();
        let header = Header::anonymous(self.table.lazy_value(value), name, range);
        let function = self.closure(header, |this| {
            this.frame.naming = naming;
            if takes_format {
                this.check_format(".format", range);
            }
            let value = this.type_value(value);
            this.emit(range, Op::Return, &[value]);
        });
        if takes_format {
            let defaults = self.constant(range, Constant::Tuple([Constant::Int(1)].into()));
            self.set_defaults(function, [Some(defaults), None], range);
        }
        function
    }

    pub(super) fn type_alias(&mut self, alias: &'a ast::StmtTypeAlias) {
        let name = alias.name.as_name_expr().map_or("", |name| &name.id);
        let is_deferred = self.dialect.has_annotate_functions();
        let naming = if is_deferred { Naming::Skipped } else { Naming::Function };
        let define = |this: &mut Self, parameters| {
            let text = this.constant(alias.name.range(), name);
            let evaluator = this.evaluator(name, &alias.value, naming);
            this.value(alias.range, Op::Typing(TypeForm::Alias), &[text, parameters, evaluator])
        };
        let value = match alias.type_params.as_deref() {
            Some(parameters) => {
                let header = Header::anonymous(self.frame.scope, name, alias.range);
                self.generic(header, parameters, [None; 2], |this, tuple, _| define(this, tuple))
            }
            None => {
                let none = self.constant(alias.range, Constant::None);
                define(self, none)
            }
        };
        self.assign(&alias.name, Role::Definition, value);
    }
}

//! Type parameters and `type` statements.

use anabranch_ir::{Constant, Function, FunctionPart, Inst, Op, Span, TypeForm, Value, Visibility};

use super::definitions::Made;
use super::stack::Place;
use super::{Mode, Steps, Writer};
use crate::identifiers::is_identifier;
use crate::syntax::{Definition, DefinitionKind, Expr, Id, Stmt, StmtKind, TypeParameter};

impl<'a> Writer<'a> {
    /// Reads the function that makes a definition's type parameters, and then that definition.
    pub(super) fn generic_scope(
        &mut self,
        inst: Inst,
        child: &'a Function,
        names: Vec<Id>,
    ) -> bool {
        let checkpoint = self.unit.checkpoint();
        let mut body = self.child(child, names, Mode::Generic);
        if body.statements.len() == 1
            && self.adopt(&body)
            && let Some(Stmt { kind: StmtKind::Definition(mut definition), span }) =
                body.statements.pop()
        {
            definition.type_parameters = body.type_parameters;
            self.set_made(self.result(inst), Made::Generic(definition, span));
            return true;
        }
        self.unit.undo(checkpoint);
        false
    }

    /// Writes the definition that the call of its scope gives. The arguments are its defaults.
    pub(super) fn generic_definition(
        &mut self,
        call: Inst,
        mut definition: Definition,
        span: Span,
        rest: &mut Steps<'_>,
    ) {
        let defaults = self.take(&self.function.operands(call)[1..]);
        let name = definition.name.as_name().cloned().unwrap_or_default();
        let Some(binding) = self.binding_of(self.result(call), &name, rest) else {
            return drop(self.give_up());
        };
        for expr in defaults {
            let is_dict = matches!(*expr.kind, crate::syntax::ExprKind::Dict(_));
            let part = if is_dict { FunctionPart::KeywordDefaults } else { FunctionPart::Defaults };
            let DefinitionKind::Function { parameters, .. } = &mut definition.kind else {
                return drop(self.give_up());
            };
            if self.set_defaults(part, expr, parameters).is_none() {
                self.give_up();
            }
        }
        (definition.decorators, definition.name) = (self.take(&binding.decorators), binding.name);
        self.emit(StmtKind::Definition(Box::new(definition)).at(span));
    }

    /// Whether a function gives a bound, a default or an alias's value when that is first needed.
    pub(super) fn is_lazy_type(&self, made: Value) -> bool {
        self.uses.users[made.index()]
            .is_some_and(|it| matches!(self.function.op(it), Op::Typing(_)))
    }

    /// Reads an instruction that only type-parameter syntax makes, if it is one.
    pub(super) fn in_generic(&mut self, inst: Inst, rest: &mut Steps<'_>) -> bool {
        let function = self.function;
        let (op, operands) = (function.op(inst), function.operands(inst));
        if self.fallbacks.is_literal
            || self.mode != Mode::Generic && op != Op::Typing(TypeForm::Alias)
        {
            return false;
        }
        let is_implied =
            |it: &Value| matches!(self.places[it.index()], Place::Implied | Place::Made(_));
        let is_read = match op {
            Op::Typing(TypeForm::Alias) => self.alias(inst, rest),
            Op::Typing(TypeForm::Generic) => {
                self.set_made(self.result(inst), Made::Hidden);
                return true;
            }
            Op::Typing(form) => self.type_parameter(form, operands, function.span(inst)),
            Op::Load(it) | Op::LoadBound(it) | Op::LoadScoped(it)
                if function.variable_name(it) == ".generic_base" =>
            {
                self.set_made(self.result(inst), Made::Hidden);
                return true;
            }
            Op::Load(it) | Op::LoadBound(it) | Op::LoadScoped(it)
                if function.variable(it).visibility == Visibility::Hidden =>
            {
                Some(())
            }
            Op::Tuple if self.holds_parameters(inst) => Some(()),
            Op::Store(_) | Op::Clear(_) | Op::Tuple if op != Op::Tuple || !operands.is_empty() => {
                if !operands.iter().all(is_implied) {
                    return false;
                }
                Some(())
            }
            _ => return false,
        };
        if is_read.is_none() {
            self.give_up();
        }
        function.results(inst).for_each(|it| self.places[it.index()] = Place::Implied);
        true
    }

    /// Whether a tuple is that of the type parameters, read from their variables after SSA form.
    fn holds_parameters(&self, tuple: Inst) -> bool {
        let function = self.function;
        let is_read =
            |it: &Value| matches!(self.places[it.index()], Place::Variable(_) | Place::Implied);
        let user = self.uses.users[self.result(tuple).index()].map(|it| function.op(it));
        function.operands(tuple).iter().all(is_read)
            && !function.operands(tuple).is_empty()
            && matches!(
                user,
                Some(Op::SetFunction(FunctionPart::TypeParameters) | Op::Typing(_) | Op::Store(_))
            )
    }

    fn name_of(&self, value: Value) -> Option<&'a str> {
        let Constant::Str(name) = self.function.constant_of(value)? else { return None };
        name.as_str().filter(|it| is_identifier(it))
    }

    fn lazy_type(&mut self, value: Value) -> Option<Expr> {
        if let Made::Type(expr) = self.made_at(value)? { Some(expr) } else { None }
    }

    fn type_parameter(&mut self, form: TypeForm, operands: &[Value], span: Span) -> Option<()> {
        let second = operands.get(1).map(|&it| self.lazy_type(it).ok_or(())).transpose().ok()?;
        let stars = match form {
            TypeForm::WithDefault => {
                return self.type_parameters.last_mut().map(|it| it.default = second);
            }
            TypeForm::TypeVarTuple => 1,
            TypeForm::ParamSpec => 2,
            _ => 0,
        };
        let name = self.name_of(operands[0])?.into();
        self.type_parameters.push(TypeParameter {
            name,
            stars,
            bound: second,
            default: None,
            span,
        });
        Some(())
    }

    fn alias(&mut self, inst: Inst, rest: &mut Steps<'_>) -> Option<()> {
        let (operands, span) = (self.function.operands(inst), self.function.span(inst));
        let has_parameters = self.function.constant_of(operands[1]) != Some(&Constant::None);
        (has_parameters == (self.mode == Mode::Generic)).then_some(())?;
        let (name, value) = (self.name_of(operands[0])?, self.lazy_type(operands[2])?);
        let binding =
            self.binding_of(self.result(inst), name, rest).filter(|it| it.decorators.is_empty())?;
        let definition = Definition {
            name: binding.name,
            qualname: String::new(),
            first_line: span.line,
            decorators: Vec::new(),
            type_parameters: Vec::new(),
            kind: DefinitionKind::Alias(value),
            body: Vec::new(),
        };
        self.emit(StmtKind::Definition(Box::new(definition)).at(span));
        Some(())
    }
}

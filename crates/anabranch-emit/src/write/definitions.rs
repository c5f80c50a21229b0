//! `def`, `lambda`, and the functions that comprehensions are.

use anabranch_graph::regions::Region;
use anabranch_ir::regions::Step;
use anabranch_ir::{
    Child, Constant, Execution, Function, FunctionKind, FunctionPart, Inst, Op, ParameterKind,
    Span, Value,
};

use super::annotations::Annotation;
use super::stack::{Form, Place};
use super::{Mode, Outer, Scope, Steps, Writer};
use crate::finish::Body;
use crate::identifiers::{is_identifier, spelling};
use crate::syntax::{Definition, DefinitionKind, Expr, ExprKind, Id, Parameter, StmtKind};

/// A part of a definition, which only the rest of that definition can use.
pub(super) enum Made {
    /// Its first iterable is still to be put in.
    Comprehension {
        expr: Expr,
        is_awaited: bool,
    },
    /// A part of the call that makes a class, which the statement does not show.
    Hidden,
    /// With the kinds of defaults that are passed to its scope.
    Generic(Box<Definition>, Span),
    Annotations(Vec<Annotation>),
    /// A bound, a default or the value of an alias.
    Type(Expr),
}

/// The decorators of a definition, the outermost first, and its name.
pub(super) struct Binding {
    pub(super) decorators: Vec<Value>,
    pub(super) name: Expr,
}

impl<'a> Writer<'a> {
    pub(super) fn set_made(&mut self, value: Value, made: Made) {
        self.places[value.index()] = Place::Made(self.made.len());
        self.made.push(Some(made));
    }

    pub(super) fn made_at(&mut self, value: Value) -> Option<Made> {
        let Place::Made(index) = self.places[value.index()] else { return None };
        self.made[index].take()
    }

    /// What stands for a part that is taken as an operand. Only a class statement can take it out.
    pub(super) fn take_made(&mut self, index: usize) -> Expr {
        if !matches!(self.made[index], Some(Made::Hidden)) {
            return self.give_up();
        }
        self.hidden_operands += 1;
        Expr::name("", Span::NONE)
    }

    pub(super) fn make_function(&mut self, inst: Inst, child: Child, rest: &mut Steps<'_>) {
        let function = self.function;
        let (child, result): (&'a Function, _) = (function.child(child), self.result(inst));
        let user = self.uses.only_user(result).map(|it| (function.op(it), function.operands(it)));
        let Some(names) = self.closure_names(inst).filter(|_| !self.is_from_elsewhere(inst, child))
        else {
            return self.close(inst, child);
        };
        let is_called = matches!(
            user,
            Some((Op::Call(it), [callee, ..]))
                if *callee == result && function.names(it).is_empty()
        );
        let is_idiom = !self.fallbacks.is_literal
            && match child.info.kind {
                FunctionKind::Class => self.class_body(inst, child, names.clone()),
                FunctionKind::TypeParameters => {
                    is_called && self.generic_scope(inst, child, names.clone())
                }
                FunctionKind::Annotation => self.annotation_scope(inst, child, names.clone(), rest),
                FunctionKind::Function => {
                    self.is_lazy_type(result)
                        && self.annotation_scope(inst, child, names.clone(), rest)
                }
                _ => false,
            };
        if is_idiom {
            return;
        }
        let checkpoint = self.unit.checkpoint();
        let is_written = match child.info.kind {
            FunctionKind::Comprehension => {
                // Its `await` may turn out to be missing, and a literal function cannot give up.
                is_called
                    && !(self.fallbacks.is_literal && child.info.execution == Execution::Coroutine)
                    && user.is_some_and(|it| it.1.len() == 2)
                    && self.comprehension(result, child, names)
            }
            FunctionKind::Class | FunctionKind::Module => false,
            _ => self.define(inst, child, names, rest),
        };
        if !is_written {
            self.unit.undo(checkpoint);
            self.close(inst, child);
        }
    }

    /// What this function calls the variables whose cells a new function gets.
    fn closure_names(&mut self, inst: Inst) -> Option<Vec<Id>> {
        let name = |cell: &Value| {
            let Place::Cell(variable) = self.places[cell.index()] else { return None };
            let name = self.names.variables[variable.index()].clone();
            self.names.is_mentioned[variable.index()] = true;
            self.comprehensions.mention(&name, Some(variable));
            Some(name)
        };
        self.function.operands(inst).iter().map(name).collect()
    }

    /// Makes the declarations that a nested function needs, where it has no place for statements.
    pub(super) fn adopt(&mut self, body: &Body) -> bool {
        let is_taken =
            |name: &Id| self.names.hides(name) || self.class_names().any(|it| it == *name);
        if !body.is_bare || body.globals.iter().any(is_taken) {
            return false;
        }
        if self.function.info.kind != FunctionKind::Module {
            self.names.globals.extend(body.globals.iter().cloned());
        }
        self.names.assigns_globals |= body.assigns_globals;
        for variable in self.function.variables().filter(|_| !body.nonlocals.is_empty()) {
            self.names.is_bound[variable.index()] |=
                body.nonlocals.contains(&self.names.variables[variable.index()]);
        }
        true
    }

    /// As [`Self::adopt`], for a lambda or a comprehension, which a class's declarations do not reach.
    fn adopt_function(&mut self, body: &Body) -> bool {
        (self.function.info.kind != FunctionKind::Class || body.globals.is_empty())
            && self.adopt(body)
    }

    fn comprehension(&mut self, result: Value, child: &'a Function, names: Vec<Id>) -> bool {
        let mut body = self.child(child, names, Mode::Comprehension);
        let (Some(expr), [parameter]) = (body.comprehension.take(), &body.parameters[..]) else {
            return false;
        };
        let ExprKind::Comprehension(it) = &*expr.kind else { return false };
        let fits =
            it.clauses[0].iterable.as_name() == Some(&parameter.name) && self.adopt_function(&body);
        if fits {
            self.set_made(
                result,
                Made::Comprehension {
                    expr,
                    is_awaited: child.info.execution == Execution::Coroutine,
                },
            );
        }
        fits
    }

    /// Writes the call of a part of a definition, if it is as that part needs.
    pub(super) fn call_made(&mut self, call: Inst, index: usize, rest: &mut Steps<'_>) -> bool {
        let (operands, mut result) = (self.function.operands(call), self.result(call));
        match self.made[index].take_if(|it| !matches!(it, Made::Hidden)) {
            Some(Made::Comprehension { mut expr, is_awaited }) => {
                let ExprKind::Comprehension(it) = &mut *expr.kind else {
                    unreachable!("it is one")
                };
                let (mut iterable, _) = self.take_iterable(operands[1], it.clauses[0].is_async);
                if iterable.any(|it| matches!(*it.kind, ExprKind::Named(..))) {
                    self.emit(self.temporary(operands[1]).assign(iterable));
                    iterable = self.temporary(operands[1]);
                }
                expr.depth = expr.depth.max(iterable.depth + 1);
                it.clauses[0].iterable = iterable;
                if is_awaited {
                    let Some(wait) = self.take_user(result, rest, |op| matches!(op, Op::Await(_)))
                    else {
                        self.give_up();
                        return true;
                    };
                    result = self.result(wait);
                }
                expr.span = self.function.span(call);
                self.push(result, expr, Form::Value);
            }
            Some(Made::Generic(definition, span)) => {
                self.generic_definition(call, *definition, span, rest)
            }
            None if self.source(operands[0]) == Some(Op::ClassBuilder) => {
                self.class_statement(call, rest)
            }
            _ => return false,
        }
        true
    }

    /// The decorators and the store that follow a definition, if it is stored under its own name.
    pub(super) fn binding_of(
        &mut self,
        mut value: Value,
        name: &str,
        rest: &mut Steps<'_>,
    ) -> Option<Binding> {
        let function = self.function;
        let (mut after, mut decorators) = (*rest, Vec::new());
        is_identifier(name).then_some(())?;
        if self.mode == Mode::Generic {
            let returns =
                |it: &Region<_>| matches!(it, Region::Stop(Step::Return(it, _)) if *it == value);
            self.places[value.index()] = Place::Implied;
            return (self.peek(after).is_none() && after.iter().any(returns))
                .then(|| Binding { decorators, name: Expr::name(name, Span::NONE) });
        }
        let mut user = self.take_user(value, &mut after, |_| true)?;
        while let (Op::Call(keywords), &[decorator, argument]) =
            (function.op(user), function.operands(user))
            && argument == value
            && function.names(keywords).is_empty()
        {
            decorators.push(decorator);
            value = self.result(user);
            user = self.take_user(value, &mut after, |_| true)?;
        }
        let target = self.stored_name(user)?;
        let stored = target.as_name()?;
        (**stored == *name
            || spelling(name, self.names.private.as_deref()).as_ref() == Some(stored))
        .then_some(())?;
        *rest = after;
        decorators.reverse();
        Some(Binding { decorators, name: Expr::name(name, target.span) })
    }

    /// The `set_function`s that follow a `make_function`, in the order in which Python evaluates
    /// them.
    pub(super) fn parts_of(&self, made: Value, rest: &mut Steps<'_>) -> Vec<(FunctionPart, Value)> {
        let mut parts = Vec::new();
        while let Some((next, more)) = self.peek(rest)
            && let (Op::SetFunction(part), &[target, value]) =
                (self.function.op(next), self.function.operands(next))
            && target == made
        {
            parts.push((part, value));
            *rest = more;
        }
        parts.sort_by_key(|it| it.0 as u8);
        parts
    }

    /// Writes a `def` or a `lambda`, if the function is made and used as by one of those.
    fn define(
        &mut self,
        inst: Inst,
        child: &'a Function,
        names: Vec<Id>,
        rest: &mut Steps<'_>,
    ) -> bool {
        let (result, span, mut after) = (self.result(inst), self.function.span(inst), *rest);
        let parts =
            if self.fallbacks.is_literal { Vec::new() } else { self.parts_of(result, &mut after) };
        self.uses.counts[result.index()] -= parts.len() as u32;
        let is_lambda = child.info.name == "<lambda>"
            && matches!(child.info.execution, Execution::Plain | Execution::Generator);
        let binding =
            if is_lambda { None } else { self.binding_of(result, &child.info.name, &mut after) };
        let mut body =
            (is_lambda || binding.is_some()).then(|| self.child(child, names, Mode::Plain));
        let fits = |body: &mut Body| {
            !is_lambda
                || body.is_one_expression()
                    && !body.assigns_globals
                    && body.nonlocals.is_empty()
                    && self.adopt_function(body)
        };
        let Some(mut body) = body.take_if(fits) else {
            self.uses.counts[result.index()] += parts.len() as u32;
            return false;
        };
        *rest = after;

        let decorators = binding.as_ref().map_or(&[][..], |it| &it.decorators);
        let is_operand =
            |&value: &Value| !matches!(self.places[value.index()], Place::Made(_) | Place::Implied);
        let values: Vec<_> = decorators
            .iter()
            .copied()
            .chain(parts.iter().map(|it| it.1).filter(is_operand))
            .collect();
        let mut exprs = self.take(&values).into_iter();
        let decorators: Vec<_> = exprs.by_ref().take(decorators.len()).collect();
        let (mut parameters, mut returns) = (std::mem::take(&mut body.parameters), None);
        for (part, value) in parts {
            let fits = match (part, self.places[value.index()]) {
                (FunctionPart::TypeParameters, Place::Implied) => true,
                (FunctionPart::Defaults | FunctionPart::KeywordDefaults, Place::Implied) => {
                    self.mode == Mode::Generic
                }
                (FunctionPart::Annotate, Place::Made(_)) | (FunctionPart::Annotations, _)
                    if !is_lambda =>
                {
                    let expr = (part == FunctionPart::Annotations).then(|| exprs.next()).flatten();
                    self.annotate_signature(child, value, expr, &mut parameters, &mut returns)
                        .is_some()
                }
                _ => exprs
                    .next()
                    .and_then(|expr| self.set_defaults(part, expr, &mut parameters))
                    .is_some(),
            };
            if !fits {
                self.give_up();
            }
        }
        let Some(Binding { name, .. }) = binding else {
            self.push(
                result,
                ExprKind::Lambda(parameters, body.into_expression()).at(span),
                Form::Value,
            );
            return true;
        };
        let kind = DefinitionKind::Function { parameters, returns, is_async: is_async(child) };
        let definition = Definition { decorators, ..body.into_definition(child, name, kind) };
        self.emit(StmtKind::Definition(Box::new(definition)).at(span));
        true
    }

    /// Gives parameters their defaults, if the tuple or the dict is written out and fits them.
    pub(super) fn set_defaults(
        &mut self,
        part: FunctionPart,
        expr: Expr,
        parameters: &mut [Parameter],
    ) -> Option<()> {
        let defaults = match (part, *expr.kind) {
            (FunctionPart::Defaults, ExprKind::Tuple(items)) => items,
            (FunctionPart::Defaults, ExprKind::Constant(Constant::Tuple(items))) => {
                items.iter().map(|it| Expr::literal(it.clone(), expr.span)).collect()
            }
            (FunctionPart::KeywordDefaults, ExprKind::Dict(entries)) => {
                let mut left =
                    parameters.iter_mut().filter(|it| it.kind == ParameterKind::KeywordOnly);
                return entries.into_iter().try_for_each(|(key, value)| {
                    let name = spelling(key?.as_str()?, self.names.private.as_deref())?;
                    left.find(|it| it.name == name).map(|it| it.default = Some(value))
                });
            }
            _ => return None,
        };
        let count = parameters.iter().filter(|it| it.kind <= ParameterKind::Positional).count();
        let start = count.checked_sub(defaults.len())?;
        defaults.iter().all(|it| !matches!(*it.kind, ExprKind::Starred(_))).then_some(())?;
        parameters[start..]
            .iter_mut()
            .zip(defaults)
            .for_each(|(it, default)| it.default = Some(default));
        Some(())
    }

    /// The class whose name the private names in a nested function are mangled with.
    pub(super) fn private_of(&self, child: &Function) -> Option<Id> {
        match child.info.kind {
            FunctionKind::Class | FunctionKind::Module => crate::identifiers::private_name(child),
            _ => self.names.private.clone(),
        }
    }

    /// Writes a nested function.
    pub(super) fn child(&mut self, child: &'a Function, free_names: Vec<Id>, mode: Mode) -> Body {
        let scope: std::rc::Rc<Scope> = self.names.scope(self.is_namespace());
        let outer = Outer {
            scope: Some(scope),
            private: self.private_of(child),
            free_names: Some(free_names),
            is_generic: self.mode == Mode::Generic,
            is_apart: self.is_apart,
            mode,
        };
        super::function(self.unit, child, &outer, None)
    }
}

pub(crate) fn is_async(function: &Function) -> bool {
    matches!(function.info.execution, Execution::Coroutine | Execution::AsyncGenerator)
}

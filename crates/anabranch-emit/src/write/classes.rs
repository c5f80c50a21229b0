//! `class` statements, and the instructions that a compiler adds to a class or a module by itself.

use anabranch_ir::{Constant, Function, FunctionKind, Inst, Op, Value};

use super::definitions::Made;
use super::stack::Place;
use super::{Mode, Steps, Writer};
use crate::syntax::{Definition, DefinitionKind, Id, StmtKind};

const CLASS_DICT: &str = "__classdict__";
const CONDITIONS: &str = "__conditional_annotations__";

impl<'a> Writer<'a> {
    pub(super) fn class_builder(&mut self, inst: Inst) {
        self.set_made(self.result(inst), Made::Hidden);
        self.open_classes += 1;
    }

    /// Writes the body of the class that is being made, if one is.
    pub(super) fn class_body(&mut self, inst: Inst, child: &'a Function, names: Vec<Id>) -> bool {
        if self.open_classes == 0 || self.class.is_some() {
            return false;
        }
        self.class = Some((child, self.child(child, names, Mode::Plain)));
        self.set_made(self.result(inst), Made::Hidden);
        true
    }

    pub(super) fn class_statement(&mut self, call: Inst, rest: &mut Steps<'_>) {
        if self.read_class(call, rest).is_none() {
            self.give_up();
        }
    }

    fn read_class(&mut self, call: Inst, rest: &mut Steps<'_>) -> Option<()> {
        self.open_classes -= 1;
        let (child, mut body) = self.class.take()?;
        let (_, mut arguments) = self.take_call(call);
        let is_hidden = |it: &crate::syntax::Expr| it.as_name().is_some_and(|it| it.is_empty());
        let [first, name, ..] = &arguments.positional[..] else { return None };
        (is_hidden(first) && name.as_str() == Some(&child.info.name)).then_some(())?;
        arguments.positional.drain(..2);
        let is_generic =
            self.mode == Mode::Generic && arguments.positional.pop_if(|it| is_hidden(it)).is_some();
        self.hidden_operands -= 2 + u32::from(is_generic);
        // Any base may bring a metaclass, whose `__prepare__` makes the namespace.
        let is_plain = arguments.keywords.is_empty()
            && arguments
                .positional
                .iter()
                .all(|it| it.as_name().is_some_and(|it| &**it == "object"));
        if let Some(span) = body.made_up_at.filter(|_| !is_plain) {
            crate::finish::report_exposure(self.unit, child, &mut body, span, "a metaclass");
        }
        let binding = self.binding_of(self.result(call), &child.info.name, rest)?;
        let decorators = self.take(&binding.decorators);
        let definition = Definition {
            decorators,
            ..body.into_definition(child, binding.name, DefinitionKind::Class(arguments))
        };
        self.emit(StmtKind::Definition(Box::new(definition)).at(self.function.span(call)));
        Some(())
    }

    /// Whether the compiler would add the instruction by itself. Then its result is implied too.
    pub(super) fn is_implied(&mut self, inst: Inst) -> bool {
        let function = self.function;
        let passes_parameters = self.is_generic
            && function.info.kind == FunctionKind::Class
            && match (function.op(inst), function.operands(inst)) {
                (Op::StoreName(_), &[value]) => self.places[value.index()] == Place::Implied,
                _ => self.name_in(inst) == Some(".type_params"),
            };
        if self.fallbacks.is_literal && !passes_parameters
            || !self.is_namespace() && !matches!(self.mode, Mode::Generic | Mode::Annotation)
        {
            return false;
        }
        let (op, operands) = (function.op(inst), function.operands(inst));
        let user = function.result(inst).and_then(|it| self.uses.only_user(it));
        let is_used_by = |wanted: &str| user.is_some_and(|it| self.name_in(it) == Some(wanted));
        let is_scope = user.is_some_and(|it| {
            matches!(function.op(it), Op::LoadScoped(_) | Op::LoadScopedGlobal(_))
        });
        let is_class = function.info.kind == FunctionKind::Class;
        let operand =
            operands.first().map(|it| (self.places[it.index()], function.constant_of(*it)));
        let is_implied = match (op, self.name_in(inst).unwrap_or_default(), operand) {
            (Op::Namespace, ..) => is_scope || is_class && is_used_by(CLASS_DICT),
            (Op::Load(_) | Op::LoadBound(_), CLASS_DICT, _) => is_scope,
            _ if !self.is_namespace() => false,
            (Op::SetupAnnotations, ..) => {
                self.deferred.is_set_up = true;
                true
            }
            (Op::Set, _, None) => is_used_by(CONDITIONS),
            (Op::Load(_) | Op::LoadName(_) | Op::LoadGlobal(_), CONDITIONS, _) => {
                user.is_some_and(|it| function.op(it) == Op::SetAdd)
            }
            (Op::LoadName(_), "__annotations__", _) => {
                user.is_some_and(|it| self.is_annotating(it, self.result(inst)))
            }
            (
                Op::Store(_) | Op::StoreName(_) | Op::StoreGlobal(_),
                _,
                Some((Place::Implied, _)),
            ) => true,
            (Op::StoreName(_), "__annotate__" | "__annotate_func__", Some((Place::Made(_), _))) => {
                self.defer_annotations(operands[0])
            }
            _ if !is_class => false,
            (Op::LoadName(_), "__name__", _) => {
                is_used_by("__module__") && self.is_first("__module__")
            }
            (Op::LoadScoped(_) | Op::LoadName(_) | Op::Load(_), ".type_params", _) => {
                self.is_generic && is_used_by("__type_params__")
            }
            (
                Op::StoreName(_),
                "__classcell__" | "__classdictcell__",
                Some((Place::Cell(_), _)),
            ) => true,
            (Op::StoreName(_), "__qualname__", Some((_, Some(Constant::Str(_))))) => {
                !self.is_apart && self.is_first("__qualname__")
            }
            (Op::StoreName(_), "__firstlineno__", Some((_, Some(_)))) => {
                self.describes_classes() && self.is_first("__firstlineno__")
            }
            (Op::StoreName(_), "__static_attributes__", Some((_, Some(Constant::Tuple(_))))) => {
                self.describes_classes()
            }
            _ => false,
        };
        if is_implied {
            function.results(inst).for_each(|it: Value| self.places[it.index()] = Place::Implied);
            operands.iter().for_each(|&it| {
                drop(function.constant_of(it).is_some().then(|| self.take_one(it)))
            });
        }
        is_implied
    }

    fn describes_classes(&self) -> bool {
        self.function.info.python_version.minor() >= 13
    }

    fn is_first(&mut self, name: &'static str) -> bool {
        let is_first = !self.implied_names.contains(&name);
        self.implied_names.push(name);
        is_first
    }

    /// The name of the variable, the global or the name that an instruction is about.
    fn name_in(&self, inst: Inst) -> Option<&'a str> {
        let function = self.function;
        match function.op(inst) {
            Op::LoadName(it) | Op::StoreName(it) | Op::LoadGlobal(it) | Op::StoreGlobal(it) => {
                Some(function.name(it))
            }
            op => op.variable().map(|it| function.variable_name(it)),
        }
    }
}

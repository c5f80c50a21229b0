//! What calls give, and what parameters hold.

use std::sync::Arc;

use anabranch_ir::{Constant, Execution, ParameterKind};

use super::lineage::as_class;
use super::{Query, Resolver, one, unknown};
use crate::flow::ScopeId;
use crate::summaries::model::Head;
use crate::summaries::object::{Callable, Frame, ModuleRef, Wrapping};
use crate::summaries::{Bound, Call, Container, Def, Expr, Object, Objects, Trait, library};

impl Resolver<'_> {
    /// The functions and classes that a call of one of the file's scopes can be of.
    pub(crate) fn callees(&self, scope: ScopeId, call: &Call) -> Objects {
        self.query().callees(call, &Frame::of(self.def(scope)))
    }

    /// The functions that a callee may run, each with where its parameters get their values.
    pub(crate) fn bindings(
        &self,
        scope: ScopeId,
        call: &Arc<Call>,
        callee: &Object,
    ) -> Vec<(Def, Vec<Bound>)> {
        let caller = Frame::of(self.def(scope));
        let binding = |function: Object| {
            let Object::Function(function) = function else { return None };
            let frame = function.called(call, &caller);
            let (parameters, has_receiver) = (&self.head(frame.def).parameters, frame.is_bound);
            let bounds = (0..parameters.len()).map(|it| call.bind(parameters, it, has_receiver));
            Some((frame.def, bounds.collect()))
        };
        self.query().functions_of(callee).into_iter().filter_map(binding).collect()
    }

    /// A parameter's default.
    pub(crate) fn default(&self, def: Def, parameter: usize) -> Option<Objects> {
        let (head, mut query) = (self.head(def), self.query());
        let around = query.frame_around(&Frame::of(def));
        Some(query.evaluate(head.parameters.get(parameter)?.default.as_ref()?, &around))
    }

    /// Whether a function of the file is called with the arguments that its callers write.
    pub(crate) fn is_undecorated(&self, scope: ScopeId) -> bool {
        let (def, mut query) = (self.def(scope), self.query());
        let around = query.frame_around(&Frame::of(def));
        let applied = self
            .head(def)
            .decorators
            .iter()
            .fold(Expr::Function(scope), |it, with| with.clone().call([it]));
        matches!(
            query.only(&applied, &around),
            Object::Function(it) if it.def == def && it.wrapping != Wrapping::Property
        )
    }
}

impl Query<'_, '_> {
    pub(super) fn callees(&mut self, call: &Call, frame: &Arc<Frame>) -> Objects {
        let mut callees = self.evaluate(&call.callee, frame);
        callees.retain(|it| *it != Object::NONE && *it != Object::Pending);
        if callees.is_empty() { unknown() } else { callees }
    }

    /// What a callee may run. For a class that is its `__init__`.
    fn functions_of(&mut self, callee: &Object) -> Objects {
        let (instance, method) = match *callee {
            Object::Class(class) => (Object::Instance { class, is_exact: true }, "__init__"),
            Object::Subclass(class) => (Object::Instance { class, is_exact: false }, "__init__"),
            Object::Instance { .. } => (callee.clone(), "__call__"),
            _ => return one(callee.clone()),
        };
        self.attribute_of_any(one(instance), &method.into())
    }

    /// The one function that a callee runs.
    pub(super) fn frame_of(
        &mut self,
        callee: &Object,
        call: &Arc<Call>,
        caller: &Arc<Frame>,
    ) -> Option<Arc<Frame>> {
        match &self.functions_of(callee)[..] {
            [Object::Function(function)] => Some(function.called(call, caller)),
            _ => None,
        }
    }

    pub(super) fn call(&mut self, call: &Arc<Call>, caller: &Arc<Frame>) -> Objects {
        let results = self.call_as_written(call, caller);
        let Some(def) = self.decorated(call, caller) else { return results };
        if let Expr::Attribute(property, part) = &call.callee
            && matches!(&**part, "setter" | "deleter")
        {
            return self.evaluate(property, caller);
        }
        // `staticmethod` and its like give the same function, and say how it is called.
        let is_same = matches!(&results[..], [Object::Function(it)] if it.def == def);
        if is_same { results } else { self.evaluate(&call.arguments[0], caller) }
    }

    /// The definition that a call decorates, if names are wanted.
    fn decorated(&self, call: &Call, caller: &Frame) -> Option<Def> {
        let mut arguments = Some(&call.arguments).filter(|_| self.resolver.wants_names)?;
        while let [Expr::Call(inner)] = &**arguments {
            arguments = &inner.arguments;
        }
        let [Expr::Function(scope) | Expr::Class(scope)] = **arguments else { return None };
        Some(Def { scope, ..caller.def })
            .filter(|&it| !self.resolver.head(it).decorators.is_empty())
    }

    fn call_as_written(&mut self, call: &Arc<Call>, caller: &Arc<Frame>) -> Objects {
        let callees = self.callees(call, caller);
        self.union(callees, |this, callee| match callee {
            Object::Class(class) => this.construct(class, call, caller),
            Object::Subclass(class) => this.any_instance(class),
            Object::Function(ref function) => this.call_function(function, call, caller),
            // It keeps its name, which the user's settings may know.
            Object::Foreign { path, .. } => {
                one(Object::Foreign { path: format!("{path}()").into(), is_library: false })
            }
            _ => this
                .frame_of(&callee, call, caller)
                .map_or_else(unknown, |frame| this.results(&frame)),
        })
    }

    fn call_function(
        &mut self,
        function: &Arc<Callable>,
        call: &Arc<Call>,
        caller: &Arc<Frame>,
    ) -> Objects {
        let (head, frame) = (self.resolver.head(function.def), function.called(call, caller));
        if let Some(wrapping) = head.traits.wrapping {
            let Some(first) = call.positional().first() else {
                return one(Object::Function(function.clone()));
            };
            let wrap = |decorated| match decorated {
                Object::Function(it)
                    if wrapping != Wrapping::Plain && it.wrapping != Wrapping::Manager =>
                {
                    Object::Function(Callable { wrapping, ..Callable::clone(&it) }.into())
                }
                // It is the decorator's own argument, as in `lru_cache(64)`.
                Object::Constant(_) => Object::Function(function.clone()),
                other => other,
            };
            return self.evaluate(first, caller).into_iter().map(wrap).collect();
        }
        if self.resolver.is_library(function.def, "builtins", "getattr")
            && let [object, name, ..] = call.positional()
            && let (Object::Module(ModuleRef::Library(module)), name) =
                (self.only(object, caller), self.only(name, caller))
            && let Some(name) = name.as_str()
            && library::exports(module).is_some_and(|mut all| all.any(|it| it == (name, true)))
        {
            return self.module_member(ModuleRef::Library(module), &name.into());
        }
        match (function.wrapping, head.execution) {
            (Wrapping::Manager, _) => one(Object::Manager(frame)),
            (_, Execution::Plain) => self.results(&frame),
            _ => one(Object::Suspended(frame)),
        }
    }

    fn construct(&mut self, class: Def, call: &Arc<Call>, caller: &Arc<Frame>) -> Objects {
        let resolver = self.resolver;
        if let Some(("builtins", name)) = resolver.library_name(class) {
            let container = Container::ALL.into_iter().find(|it| it.class() == &*name);
            match (&*name, container, &*call.arguments) {
                ("super", _, arguments) => {
                    return one(self
                        .skipped(arguments, caller)
                        .map_or(Object::Unknown, Object::Super));
                }
                ("type", _, [only]) => {
                    let objects = self.evaluate(only, caller);
                    return self.union(objects, |_, it| one(it.class()));
                }
                ("type", ..) => return unknown(),
                (_, Some(kind), [only]) if kind != Container::Dict && call.keywords.is_empty() => {
                    let items = self.only(only, caller).items();
                    return one(Object::Display(kind, items.map(Into::into)));
                }
                (_, Some(kind), _) => return one(Object::Display(kind, None)),
                _ => {}
            }
        }
        let lineage = self.lineage(class);
        let is_special = |it: Def| resolver.head(it).names.contains_key("__new__");
        let mut objects =
            self.members(class).unwrap_or_else(|| one(Object::Instance { class, is_exact: true }));
        // `__new__` can give anything, but as a rule gives an instance of some subclass.
        if lineage.iter().filter_map(as_class).any(is_special) {
            objects = [Object::Instance { class, is_exact: false }, Object::Pending]
                .into_iter()
                .collect();
        }
        objects
    }

    /// The class past which a call of `super` searches.
    fn skipped(&mut self, arguments: &[Expr], caller: &Arc<Frame>) -> Option<Def> {
        let owner = self.resolver.head(caller.def).class.map(|scope| Def { scope, ..caller.def });
        let is_owner = |name: &str| owner.is_some_and(|it| self.resolver.head(it).name() == name);
        match arguments {
            [] => owner,
            [Expr::Global(name) | Expr::Outer(_, name), _] if is_owner(name) => owner,
            [class, _] => match self.only(class, caller) {
                Object::Class(class) | Object::Subclass(class) => Some(class),
                _ => None,
            },
            _ => None,
        }
    }

    /// What a function returns.
    pub(super) fn results(&mut self, frame: &Arc<Frame>) -> Objects {
        let (head, behaviour) = (self.resolver.head(frame.def), self.resolver.behaviour(frame.def));
        if !matches!(head.execution, Execution::Plain | Execution::Coroutine) {
            return unknown();
        }
        let declared = head.result_label.as_ref().map(|label| self.declared(label, frame.def));
        if let Some(mut declared) = declared.filter(|it| !it.contains(&Object::Unknown)) {
            let is_none = |it: &Expr| *it == Expr::Constant(Constant::None);
            let gives_none = !head.is(Trait::Placeholder)
                && behaviour.outcomes.iter().any(|it| is_none(&it.result));
            // The body is believed where it plainly contradicts the annotation.
            if gives_none
                && !declared.is_empty()
                && !declared.contains(&Object::NONE)
                && self.can_give_none(frame)
            {
                declared.push(Object::NONE);
            }
            return declared;
        }
        let is_open = frame.is_virtual() && matches!(frame.def.module, ModuleRef::Project(_));
        let results = self.union(&behaviour.outcomes, |this, it| this.evaluate(&it.result, frame));
        // An override is likely to give the same kind of object, but not the same value.
        let results = results.into_iter().map(|object| match object {
            Object::Constant(_) | Object::Member(..) | Object::VersionTest(_) if is_open => {
                Object::Unknown
            }
            Object::Display(kind, _) if is_open => Object::Display(kind, None),
            other => other.changed(),
        });
        let results: Objects = results
            .chain((is_open && behaviour.outcomes.is_empty()).then_some(Object::Unknown))
            .collect();
        self.union(results, |_, it| one(it))
    }

    fn can_give_none(&mut self, frame: &Arc<Frame>) -> bool {
        let behaviour = self.resolver.behaviour(frame.def);
        let mut outcomes =
            behaviour.outcomes.iter().filter(|it| it.result == Expr::Constant(Constant::None));
        outcomes.any(|outcome| self.is_possible(outcome, frame))
    }

    /// The expression that a parameter is given, and where that is evaluated.
    pub(super) fn argument(
        &self,
        head: &Head,
        index: usize,
        frame: &Arc<Frame>,
    ) -> Option<(Expr, Arc<Frame>)> {
        let (call, caller) = frame.call.as_ref()?;
        let expr = match call.bind(&head.parameters, index, frame.is_bound) {
            Bound::Receiver => match &call.callee {
                Expr::Attribute(receiver, _) if !is_constructor_call(head, call) => {
                    Expr::clone(receiver)
                }
                _ => return None,
            },
            Bound::Argument(index) => call.arguments[index].clone(),
            Bound::Rest(range) => {
                Expr::Display(Container::Tuple, Some(call.arguments[range].into()))
            }
            Bound::Default => {
                return Some((head.parameters[index].default.clone()?, self.frame_around(frame)));
            }
            Bound::Unknown => return None,
        };
        Some((expr, caller.clone()))
    }

    pub(super) fn parameter(&mut self, index: usize, frame: &Arc<Frame>) -> Objects {
        let head = self.resolver.head(frame.def);
        let Some(parameter) = head.parameters.get(index) else { return unknown() };
        if let Some(receiver) = frame.receiver.as_ref().filter(|_| index == 0 && frame.is_bound) {
            let is_by_instance = head.is(Trait::ClassMethod) && as_class(receiver).is_none();
            return one(if is_by_instance { receiver.clone().class() } else { receiver.clone() });
        }
        let given =
            self.argument(&head, index, frame).map(|(expr, caller)| self.evaluate(&expr, &caller));
        if let Some(given) = given.filter(|it| !it.contains(&Object::Unknown)) {
            return given.into_iter().map(Object::changed).collect();
        }
        match (parameter.kind, head.class, &parameter.label) {
            (ParameterKind::VarPositional, ..) => one(Object::Display(Container::Tuple, None)),
            (ParameterKind::VarKeyword, ..) => one(Object::Display(Container::Dict, None)),
            (_, Some(scope), _) if index == 0 && head.is(Trait::ClassMethod) => {
                one(Object::Subclass(Def { scope, ..frame.def }))
            }
            (_, Some(scope), _) if index == 0 && head.is(Trait::Method) => {
                let class = Def { scope, ..frame.def };
                let members = self.members(class).filter(|_| &*parameter.name == "self");
                members.unwrap_or_else(|| one(Object::Instance { class, is_exact: false }))
            }
            (_, _, Some(label)) => self.declared(label, frame.def),
            // pytest gives its own fixture to a test that names it.
            _ if &*parameter.name == "subtests" && head.name().starts_with("test") => self
                .declared(
                    "Subtests",
                    Def { module: ModuleRef::Library("pytest"), scope: ScopeId::TOP },
                ),
            _ => unknown(),
        }
    }
}

/// In `module.Class(…)`, what stands before the dot is not the receiver of `__init__`.
fn is_constructor_call(head: &Head, call: &Call) -> bool {
    !matches!(&call.callee, Expr::Attribute(_, name) if **name == *head.name())
}

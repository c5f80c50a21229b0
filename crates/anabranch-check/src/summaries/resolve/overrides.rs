//! Whether a call of a method may run another one.

use std::sync::Arc;

use anabranch_ir::{Execution, FunctionKind};

use super::lineage::as_class;
use super::{Answer, Query};
use crate::flow::ScopeId;
use crate::summaries::model::{Head, is_constructor};
use crate::summaries::object::{Frame, ModuleRef};
use crate::summaries::{Call, Def, Expr, Object, Trait};

/// A method whose name more files define than this is taken to be overridden.
const MAX_RIVAL_FILES: usize = 24;

/// So is one that more classes of one file define.
const MAX_RIVALS: usize = 256;

impl Query<'_, '_> {
    /// Whether a call can run other code than the frame's, as far as its package shows.
    pub(super) fn may_be_replaced(&mut self, frame: &Arc<Frame>) -> bool {
        let (resolver, head) = (self.resolver, self.resolver.head(frame.def));
        let (Some(Object::Instance { class, .. }), name) = (&frame.receiver, head.name()) else {
            return false;
        };
        if is_constructor(name) {
            return false;
        }
        let own = ModuleRef::Project(resolver.module);
        let is_related = |it: Def| {
            let derives = |a, b| resolver.query().is_subclass(a, b) == Answer::Yes;
            derives(it, *class) || derives(*class, it)
        };
        let is_assigned = |module| self.assigns(module, name, is_related);
        if is_assigned(own) || is_assigned(frame.def.module) {
            return true;
        }
        if !frame.is_virtual() || name.starts_with("__") && !name.ends_with("__") {
            return false;
        }
        // The library's classes are derived from in many ways, so only this file's count.
        let files = match frame.def.module {
            ModuleRef::Library(_) => Vec::new(),
            ModuleRef::Project(_) if head.is(Trait::Placeholder) => return true,
            ModuleRef::Project(_) => {
                resolver.project.overriders(resolver.module, resolver.head(*class).name(), name)
            }
        };
        let mut modules: Vec<_> = files.into_iter().map(ModuleRef::Project).collect();
        modules.extend(
            [own, frame.def.module]
                .into_iter()
                .filter(|it| !modules.contains(it))
                .collect::<Vec<_>>(),
        );
        modules.len() > MAX_RIVAL_FILES
            || modules.into_iter().any(|module| self.has_rival(module, *class, frame.def))
    }

    /// Whether a method is called on an attribute that other code replaces, or through a `super()`
    /// that an heir's other bases can redirect.
    pub(super) fn may_have_another_receiver(
        &mut self,
        call: &Call,
        caller: &Arc<Frame>,
        method: Def,
    ) -> bool {
        let (resolver, own) = (self.resolver, ModuleRef::Project(self.resolver.module));
        let (Expr::Attribute(receiver, name), ModuleRef::Project(_), Some(scope)) =
            (&call.callee, method.module, resolver.head(method).class)
        else {
            return false;
        };
        let receiver = if let Expr::Operand(_, inner) = &**receiver { inner } else { receiver };
        match (&**receiver, self.only(receiver, caller)) {
            (_, Object::Super(class)) => {
                let lineage = self.lineage(class);
                self.mixins(own, Def { scope, ..method }).into_iter().any(|it| {
                    resolver.head(it).names.contains_key(name)
                        && !lineage.contains(&Object::Class(it))
                        && resolver.query().is_subclass(it, class) == Answer::No
                })
            }
            (Expr::Attribute(holder, held), Object::Instance { is_exact: true, .. }) => {
                let Object::Instance { class, .. } = self.only(holder, caller) else {
                    return false;
                };
                [own, class.module].into_iter().any(|it| self.replaces(it, class, held))
            }
            _ => false,
        }
    }

    /// Whether a module gives an attribute of a class's instances another value than the class does.
    fn replaces(&self, module: ModuleRef, class: Def, name: &str) -> bool {
        let is_heir =
            |it| it != class && self.resolver.query().is_subclass(it, class) == Answer::Yes;
        self.assigns(module, name, is_heir)
            || self.classes_in(module, Some(name)).into_iter().any(is_heir)
    }

    /// Whether a module assigns an attribute, in the constructor of a class that `counts` or outside
    /// any constructor.
    fn assigns(&self, module: ModuleRef, name: &str, counts: impl Fn(Def) -> bool) -> bool {
        self.resolver.has_fact(module, |facts| {
            let mut classes = facts.initialised.get(name).into_iter().flatten();
            facts.assigned_attributes.contains(name)
                || classes.any(|&scope| counts(Def { module, scope }))
        })
    }

    /// Whether a module has a subclass in which the method's name means something else.
    fn has_rival(&mut self, module: ModuleRef, class: Def, method: Def) -> bool {
        let (resolver, head) = (self.resolver, self.resolver.head(method));
        let mut owners = self.classes_in(module, Some(head.name()));
        if owners.len() > MAX_RIVALS {
            return true;
        }
        owners.retain(|&it| it != class);
        let mixins = if owners.is_empty() { Vec::new() } else { self.mixins(module, class) };
        owners.retain(|it| {
            mixins.contains(it) || resolver.query().is_subclass(*it, class) != Answer::No
        });
        owners.into_iter().any(|owner| self.differs(owner, head.name(), method))
    }

    /// The classes that a module's heirs of a class put before it.
    fn mixins(&self, module: ModuleRef, class: Def) -> Vec<Def> {
        let before = |heir| {
            let lineage = self.resolver.query().lineage(heir);
            let count = lineage.iter().position(|it| as_class(it) == Some(class)).unwrap_or(0);
            (0..count).filter_map(move |it| as_class(&lineage[it]))
        };
        self.classes_in(module, None).into_iter().flat_map(before).collect()
    }

    /// Whether what a class has under a name may act otherwise than a method.
    fn differs(&mut self, owner: Def, name: &str, method: Def) -> bool {
        let head = self.resolver.head(owner);
        let value = &head.names[name];
        // A decorator's result is seldom known, so a definition stands for itself.
        let mut definitions = Vec::new();
        value.any(&mut |part| {
            definitions.extend(matches!(part, Expr::Function(_)).then(|| part.clone()));
            false
        });
        let value = if definitions.is_empty() { value.clone() } else { Expr::choice(definitions) };
        !matches!(value, Expr::Declared(_))
            && self.evaluate(&value, &Frame::of(owner)).iter().any(|it| match it {
                Object::Function(it) => it.def != method && !self.is_as_final(method, it.def),
                _ => true,
            })
    }

    /// Whether neither of two methods ever returns, so that it does not matter which one runs.
    fn is_as_final(&mut self, method: Def, rival: Def) -> bool {
        [method, rival].into_iter().all(|def| {
            matches!(self.resolver.head(def).execution, Execution::Plain | Execution::Coroutine)
                && !self.step(true, |this| this.can_return(&Frame::of(def)))
        })
    }

    /// The classes of a module whose body has a name, or without one those with several bases.
    fn classes_in(&self, module: ModuleRef, name: Option<&str>) -> Vec<Def> {
        let (resolver, def) = (self.resolver, |scope| Def { module, scope });
        let has_it = |head: &Head| {
            head.kind == FunctionKind::Class
                && name.map_or(head.bases.len() > 1, |it| head.names.contains_key(it))
        };
        if resolver.is_own(module) {
            let scopes = &resolver.scopes;
            let listed = name
                .map_or_else(|| scopes.classes_with_several_bases(), |it| scopes.classes_with(it));
            let classes = listed.iter().map(|&it| def(it)).take(MAX_RIVALS + 1);
            return classes
                .filter(|&it| listed.len() > MAX_RIVALS || has_it(&resolver.head(it)))
                .collect();
        }
        let summary = resolver.summary(module).filter(|_| !matches!(module, ModuleRef::Library(_)));
        let parts = summary.iter().flat_map(|summary| (0..).zip(&summary.scopes));
        parts
            .filter(|it| it.1.head.get().is_some_and(|it| has_it(it)))
            .map(|it| def(ScopeId(it.0)))
            .collect()
    }
}

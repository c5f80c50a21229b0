//! Whether a call of a method may run another one.

use std::sync::Arc;

use anabranch_ir::FunctionKind;

use super::members::as_class;
use super::{Answer, Query};
use crate::flow::ScopeId;
use crate::summaries::model::{Head, is_constructor};
use crate::summaries::object::{Frame, ModuleRef};
use crate::summaries::{Def, Expr, Object, Trait};

/// A method whose name more files define than this is taken to be overridden.
const MAX_RIVAL_FILES: usize = 24;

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
        let is_assigned = |module| {
            resolver.has_fact(module, |it| {
                it.assigned_attributes.contains(name) || it.hidden_methods.contains(name)
            })
        };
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

    /// Whether a module has a subclass in which the method's name means something else.
    fn has_rival(&mut self, module: ModuleRef, class: Def, method: Def) -> bool {
        let (resolver, head) = (self.resolver, self.resolver.head(method));
        let is_heir =
            |it: Def| it != class && resolver.query().is_subclass(it, class) != Answer::No;
        let classes = self.classes_in(module, Some(head.name()));
        let mixes_in = |owner: Def| {
            self.classes_in(module, None).into_iter().any(|heir| {
                let lineage = resolver.query().lineage(heir);
                let place = |def| lineage.iter().position(|it| as_class(it) == Some(def));
                place(owner).zip(place(class)).is_some_and(|(mixin, base)| mixin < base)
            })
        };
        let rivals: Vec<_> =
            classes.into_iter().filter(|&it| is_heir(it) || mixes_in(it)).collect();
        rivals.into_iter().any(|owner| {
            let (mut functions, value) = (Vec::new(), &resolver.head(owner).names[head.name()]);
            value.any(&mut |it| {
                functions.extend(if let &Expr::Function(scope) = it {
                    Some(Def { module, scope })
                } else {
                    None
                });
                false
            });
            !matches!(value, Expr::Declared(_))
                && (functions.is_empty()
                    || functions
                        .into_iter()
                        .any(|it| it != method && !self.is_as_final(method, it)))
        })
    }

    /// Whether neither of two methods ever returns, so that it does not matter which one runs.
    fn is_as_final(&mut self, method: Def, rival: Def) -> bool {
        [method, rival]
            .into_iter()
            .all(|def| !self.step(true, |this| this.can_return(&Frame::of(def))))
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
            let may_have_it = |&it: &ScopeId| {
                scopes.kind(it) == FunctionKind::Class
                    && name.map_or_else(
                        || scopes.bases(it).is_some_and(|it| it.1.len() > 1),
                        |name| !scopes.stores(it, name).is_empty(),
                    )
            };
            return scopes
                .ids()
                .filter(may_have_it)
                .map(def)
                .filter(|&it| has_it(&resolver.head(it)))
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

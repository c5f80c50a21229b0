//! Makes the parts of a [`Summary`] from a file's IR.

mod definers;
mod effects;
mod heads;
mod outcomes;
mod values;

use std::sync::Arc;

use anabranch_ir::{Function, FunctionKind, SourceText};

pub(crate) use self::definers::{Definer, definers};
pub(super) use self::values::Reader;
use super::model::{Attributes, Behaviour, Effects, FileFacts, Head, Outcome, Parts, Summary};
use super::{Expr, Trait};
use crate::flow::{ScopeId, Scopes};

impl Summary {
    /// The whole summary of a module, as a front end made it.
    pub fn new(module: &Function, source: &SourceText<'_>) -> Self {
        let scopes = Scopes::new(module, Some(source));
        let summary = Self::unfilled(&scopes);
        summary.fill_facts(&scopes);
        for scope in scopes.ids() {
            summary.fill_head(&scopes, scope);
            match scopes.kind(scope) {
                FunctionKind::Class => _ = summary.fill_attributes(&scopes, scope),
                FunctionKind::Module | FunctionKind::Comprehension => {}
                _ if scopes.function(scope).info.name == "__annotate__" => {}
                _ => _ = summary.fill_behaviour(&scopes, scope),
            }
        }
        summary
    }

    pub(super) fn unfilled(scopes: &Scopes) -> Self {
        Self { scopes: scopes.ids().map(|_| Parts::default()).collect(), ..Self::default() }
    }

    pub(super) fn fill_head(&self, scopes: &Scopes, scope: ScopeId) -> &Arc<Head> {
        self.scopes[scope.index()].head.get_or_init(|| heads::head(scopes, scope).into())
    }

    pub(super) fn fill_attributes(&self, scopes: &Scopes, class: ScopeId) -> &Arc<Attributes> {
        self.scopes[class.index()]
            .attributes
            .get_or_init(|| heads::attributes(scopes, class).into())
    }

    pub(super) fn fill_behaviour(&self, scopes: &Scopes, scope: ScopeId) -> &Arc<Behaviour> {
        self.scopes[scope.index()].behaviour.get_or_init(|| {
            let is_stub = scopes.function(scope).info.filename.ends_with(".pyi");
            if is_stub && self.fill_head(scopes, scope).is(Trait::Placeholder) {
                return Behaviour::unknown().into();
            }
            let (outcomes, recoveries) = outcomes::outcomes(scopes, scope);
            Behaviour { outcomes, recoveries, effects: effects::effects(scopes, scope) }
                .shrunk()
                .into()
        })
    }

    pub(super) fn fill_facts(&self, scopes: &Scopes) -> &Arc<FileFacts> {
        self.facts.get_or_init(|| effects::file_facts(scopes).into())
    }
}

impl Behaviour {
    pub(super) fn unknown() -> Self {
        let effects = Effects { is_opaque: true, ..Effects::default() };
        Self { outcomes: vec![Outcome::of(Expr::Unknown)], recoveries: Vec::new(), effects }
    }
}

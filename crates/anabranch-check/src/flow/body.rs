//! The code in which paths are looked for.

use std::borrow::Cow;

use anabranch_ir::{Function, Inst, Value};

use super::scopes::{ScopeId, Scopes};

/// A function of the file, or a copy of it with its closures inlined.
pub(crate) struct Body<'a> {
    pub(crate) scope: ScopeId,
    pub(crate) function: Cow<'a, Function>,
    /// For a copy, the scope and the instruction that each of its instructions stands for.
    pub(super) origins: Option<Vec<Option<(ScopeId, Inst)>>>,
    /// It is a copy, and no closure that assigns its cells can run from anywhere else.
    pub(crate) follows_every_call: bool,
}

impl<'a> Body<'a> {
    pub(crate) fn of(scopes: &Scopes<'a>, scope: ScopeId) -> Self {
        let function = Cow::Borrowed(scopes.function(scope));
        Self { scope, function, origins: None, follows_every_call: false }
    }

    pub(crate) fn is_copy(&self) -> bool {
        self.origins.is_some()
    }

    /// Where an instruction is in the file, unless inlining added it.
    #[inline]
    pub(crate) fn origin(&self, inst: Inst) -> Option<(ScopeId, Inst)> {
        match &self.origins {
            Some(origins) => *origins.get(inst.index())?,
            None => Some((self.scope, inst)),
        }
    }

    /// The value of the file that a value stands for.
    pub(crate) fn original(&self, scopes: &Scopes, value: Value) -> Option<(ScopeId, Value)> {
        if self.origins.is_none() {
            return Some((self.scope, value));
        }
        let inst = self.function.defining_inst(value)?;
        let index = self.function.results(inst).position(|result| result == value)?;
        let (scope, inst) = self.origin(inst)?;
        Some((scope, scopes.function(scope).results(inst).nth(index)?))
    }
}

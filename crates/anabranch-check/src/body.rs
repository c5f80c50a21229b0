//! The code in which unbound reads are looked for.

use anabranch_ir::{Function, Inst};

use crate::module::{Module, ScopeId};

/// The scope and the instruction that each instruction of a copy stands for.
pub(crate) type Origins = [Option<(ScopeId, Inst)>];

/// A function of the file, or a copy of it with its closures inlined.
#[derive(Clone, Copy)]
pub(crate) struct Body<'b> {
    pub(crate) module: &'b Module<'b>,
    pub(crate) scope: ScopeId,
    pub(crate) function: &'b Function,
    pub(crate) origins: Option<&'b Origins>,
}

impl Body<'_> {
    /// Where an instruction is in the file, unless inlining added it.
    #[inline]
    pub(crate) fn origin(self, inst: Inst) -> Option<(ScopeId, Inst)> {
        match self.origins {
            Some(origins) => *origins.get(inst.index())?,
            None => Some((self.scope, inst)),
        }
    }
}

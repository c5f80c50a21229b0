//! The rules, each with its explanation.

pub(crate) mod dead_store;
pub(crate) mod unbound;
pub(crate) mod undefined_name;
pub(crate) mod unreachable;
pub(crate) mod unused;

use anabranch_ir::{Function, FunctionKind, Inst};

use crate::finding::Finding;
use crate::module::{Module, ScopeId};
use crate::rule::Rule;

/// The function being checked.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'m, 'a> {
    pub(crate) module: &'m Module<'a>,
    pub(crate) scope: ScopeId,
    pub(crate) function: &'a Function,
}

impl Subject<'_, '_> {
    /// Whether it is a `def`, whose variables nobody else reads.
    pub(crate) fn has_locals(self) -> bool {
        self.function.info.kind == FunctionKind::Function && self.function.variable_count() > 0
    }

    /// Whether it is a module or class body, which keeps its names in a namespace.
    pub(crate) fn has_namespace(self) -> bool {
        matches!(self.function.info.kind, FunctionKind::Module | FunctionKind::Class)
    }

    fn finding(self, rule: Rule, inst: Inst, name: &str, message: String) -> Finding {
        Finding::new(rule, self.function, self.function.span(inst), name, message)
    }
}

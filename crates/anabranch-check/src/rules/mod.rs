//! The rules, each with its explanation.

pub(crate) mod dead_store;
pub(crate) mod unbound;
pub(crate) mod undefined_name;
pub(crate) mod unreachable;
pub(crate) mod unused;

use anabranch_ir::{Front, Function, FunctionKind, Inst};

use crate::finding::Finding;
use crate::flow::Flow;
use crate::module::{Module, ScopeId};
use crate::routes::Exits;
use crate::rule::Rule;

/// The function being checked.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'m, 'a> {
    pub(crate) module: &'m Module<'a>,
    pub(crate) scope: ScopeId,
    pub(crate) function: &'a Function,
}

impl Subject<'_, '_> {
    fn finding(self, rule: Rule, inst: Inst, name: &str, message: String) -> Finding {
        Finding::new(rule, self.function, self.function.span(inst), name, message)
    }
}

/// Runs the selected rules on one function. `flow` only lends its buffers.
pub(crate) fn check(subject: Subject, flow: &mut Flow, findings: &mut Vec<Finding>) {
    let function = subject.function;
    let wants =
        |rules: &[Rule]| rules.iter().any(|&rule| subject.module.settings.rules.contains(rule));
    flow.scan(subject.module, function, |block| Exits::all(function, block));
    if wants(&[Rule::UndefinedName]) {
        undefined_name::check(subject, flow, findings);
    }
    if wants(&[Rule::Unbound, Rule::PossiblyUnbound]) {
        unbound::check(subject, flow, findings);
    }
    if function.info.front == Front::Bytecode {
        return;
    }
    let has_locals = function.info.kind == FunctionKind::Function && function.variable_count() > 0;
    if has_locals && wants(&[Rule::UnusedVariable, Rule::UnusedArgument, Rule::DeadStore]) {
        flow.solve_liveness(function);
        unused::check(subject, flow, findings);
        dead_store::check(subject, flow, findings);
    }
    if wants(&[Rule::Unreachable]) {
        unreachable::check(subject, flow, findings);
    }
}

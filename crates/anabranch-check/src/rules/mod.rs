//! The rules. Each picks candidates from a function's data flow, and hands the search a goal for
//! those that paths decide.

mod annotations;
mod callers;
mod changed_while_iterating;
mod dead_store;
mod exports;
mod file;
mod globals;
mod none_dereference;
mod probes;
mod resizings;
mod unbound;
mod unreachable;
mod unused;

use std::cell::OnceCell;

use anabranch_ir::{Front, FunctionKind, blame};

use self::file::{File, Subject};
use crate::flow::{Exits, Flow};
use crate::report::{Finding, Rule};
use crate::search::starts_unbound;
use crate::summaries::Resolver;

type Check = fn(&Subject, &mut Vec<Finding>);

/// What a check needs before it can run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Needs {
    /// Any code, a stub's too.
    Names,
    /// Code that runs.
    Paths,
    /// Code that runs, as its author wrote it.
    Source,
    /// The source of a function, and the liveness of its variables.
    Liveness,
}

const UNBOUND: &[Rule] = &[Rule::Unbound, Rule::PossiblyUnbound, Rule::UndefinedName];

const CHECKS: &[(Check, Needs, &[Rule])] = &[
    (globals::check, Needs::Names, UNBOUND),
    (annotations::check, Needs::Names, &[Rule::UndefinedName]),
    (exports::check, Needs::Names, &[Rule::UndefinedName]),
    (unbound::check, Needs::Paths, UNBOUND),
    (none_dereference::check, Needs::Paths, &[Rule::NoneDereference]),
    (changed_while_iterating::check, Needs::Paths, &[Rule::ChangedWhileIterating]),
    (unreachable::check, Needs::Source, &[Rule::Unreachable]),
    (unused::check, Needs::Liveness, &[Rule::UnusedVariable, Rule::UnusedArgument]),
    (dead_store::check, Needs::Liveness, &[Rule::DeadStore]),
];

/// Runs the selected rules on every function of a file.
pub(crate) fn check(resolver: &Resolver) -> Vec<Finding> {
    let contexts: Vec<_> = resolver.scopes.ids().map(|_| OnceCell::new()).collect();
    let file = File::new(resolver, &contexts);
    let is_selected = |check: &&(_, _, &[Rule])| {
        check.2.iter().any(|&rule| resolver.settings.rules.contains(rule))
    };
    let checks: Vec<_> = CHECKS.iter().filter(is_selected).collect();
    let (mut flow, mut findings) = (Flow::default(), Vec::new());
    for scope in resolver.scopes.ids() {
        let function = resolver.scopes.function(scope);
        let runs = !file.is_stub && function.info.kind != FunctionKind::Annotation;
        let is_source = runs && function.info.front != Front::Bytecode;
        let has_locals = is_source
            && function.info.kind == FunctionKind::Function
            && function.variable_count() > 0;
        blame::working_on(function, || {
            flow.scan(function, |block| Exits::all(function, block));
            flow.solve_bindings(function, |accesses, slot| {
                starts_unbound(function, accesses, slot)
            });
            if has_locals {
                flow.solve_liveness();
            }
            let subject = Subject { file: &file, scope, function, flow: &flow };
            for (check, needs, _) in &checks {
                if [true, runs, is_source, has_locals][*needs as usize] {
                    check(&subject, &mut findings);
                }
            }
        });
        if function.info.kind == FunctionKind::Function {
            file.end_search(scope);
        }
    }
    findings
}

//! Finds unbound variables and dead code in Anabranch's IR.
//!
//! ```
//! use anabranch_check::{Rule, Settings, check};
//!
//! let source = "def last(rows):\n    for row in rows:\n        pass\n    return row\n";
//! let module = anabranch_source::lower(source, &Default::default())?;
//! let findings = check(&module, Some(source), &Settings::default());
//! assert_eq!(findings[0].rule, Rule::PossiblyUnbound);
//! assert_eq!(findings[0].witness[0].message, "the loop runs zero times");
//! # Ok::<(), anabranch_source::Error>(())
//! ```
//!
//! Each function gets one scan and two bit-vector analyses. Only a read that these leave in doubt
//! gets more: callees and managers are looked up, closures are inlined, and a path search either
//! finds a witness or proves that there is none. `docs/checker.md` states the assumptions.

mod accesses;
mod body;
mod closures;
mod finding;
mod flow;
mod library;
mod module;
mod patterns;
mod routes;
mod rule;
mod rules;
mod search;
mod settings;
mod source_text;
mod stretches;
mod witness;

use anabranch_ir::{Function, blame};
pub use finding::{Finding, Note};
pub use rule::{Rule, RuleSet, UnknownRule};
pub use settings::Settings;

use crate::flow::Flow;
use crate::module::Module;
use crate::rules::Subject;

/// Checks a module and every function in it, and gives the findings in the order of the source.
///
/// The IR must be as a front end made it, before any pass. With the `source` that it was lowered
/// from, witnesses quote the code. Bytecode does not show what the author wrote and what the
/// compiler added, so it gets only [`Rule::Unbound`], [`Rule::PossiblyUnbound`] and
/// [`Rule::UndefinedName`].
pub fn check(module: &Function, source: Option<&str>, settings: &Settings) -> Vec<Finding> {
    let module = Module::new(module, source, settings);
    let mut flow = Flow::default();
    let mut findings = Vec::new();
    for scope in module.scopes() {
        let subject = Subject { module: &module, scope, function: module.function(scope) };
        blame::working_on(subject.function, || rules::check(subject, &mut flow, &mut findings));
    }
    // Copies of a `finally` body repeat a finding, as do several calls of one closure.
    findings.retain(|finding| settings.rules.contains(finding.rule));
    findings.sort_by(|a, b| (a.span, &a.name, a.rule).cmp(&(b.span, &b.name, b.rule)));
    findings.dedup_by(|a, b| a.span == b.span && a.name == b.name && a.rule == b.rule);
    findings
}

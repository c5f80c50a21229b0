//! Finds bugs that paths decide, and dead code, in Anabranch's IR.
//!
//! ```
//! use anabranch_check::{Level, Rule, Settings, check};
//!
//! let source = "def last(rows):\n    for row in rows:\n        pass\n    return row\n";
//! let module = anabranch_source::lower(source, &Default::default())?;
//! let findings = check(&module, Some(source), &Settings::default());
//! assert_eq!((findings[0].rule, findings[0].level), (Rule::PossiblyUnbound, Level::Hint));
//! assert_eq!(findings[0].witness[0].message, "the loop runs zero times");
//! # Ok::<(), anabranch_source::Error>(())
//! ```
//!
//! The folders are layers, and each uses only those after it: `rules`, `search`, `summaries`,
//! `flow` and `report`. `docs/search.md` explains how they work together.

mod calls;
mod flow;
mod report;
mod rules;
mod search;
mod summaries;

use anabranch_ir::{Function, SourceText};
pub use calls::{Call, Calls, calls_in};
pub use report::{
    Finding, Level, Note, Rule, RuleSet, Settings, UnknownLevel, UnknownRule, Versions,
};
pub use summaries::{Code, Extent, Mention, ModuleId, Project, Summary};

use crate::flow::Scopes;
use crate::summaries::{Alone, Resolver};

/// Checks a module and every function in it, and gives the findings of every level in the order of
/// the source. Of other files it knows only the standard library.
///
/// The IR must be as a front end made it, before any pass. With the `source` that it was lowered
/// from, witnesses quote the code. Bytecode does not show what the author wrote and what the
/// compiler added, so it is not checked for dead code.
pub fn check(module: &Function, source: Option<&str>, settings: &Settings) -> Vec<Finding> {
    check_in(&Alone, ModuleId::NONE, module, source.map(SourceText::new).as_ref(), settings)
}

/// Does the same as [`check`] for one module of a project.
pub fn check_in(
    project: &dyn Project,
    id: ModuleId,
    module: &Function,
    source: Option<&SourceText<'_>>,
    settings: &Settings,
) -> Vec<Finding> {
    let resolver = Resolver::new(Scopes::new(module, source), settings, (project, id));
    let mut findings = rules::check(&resolver);
    // Copies of a `finally` body repeat a finding, as do several calls of one closure.
    findings.retain(|finding| settings.rules.contains(finding.rule));
    findings.sort_by(|a, b| {
        (a.span, &a.name, b.level, a.rule).cmp(&(b.span, &b.name, a.level, b.rule))
    });
    findings
        .dedup_by(|a, b| a.span == b.span && a.name == b.name && a.rule.kind() == b.rule.kind());
    findings
}

/// Whether a dotted name of the settings names something that a module of a project can import.
/// It is `None` if the name does not start with a module that can be read.
pub fn resolves(project: &dyn Project, id: ModuleId, name: &str) -> Option<bool> {
    let module = anabranch_source::lower("", &Default::default()).ok()?;
    Resolver::new(Scopes::new(&module, None), &Settings::default(), (project, ModuleId::NONE))
        .finds(id, name)
}

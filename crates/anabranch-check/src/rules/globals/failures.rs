//! One import that fails leaves many names unbound, but the first read of them ends the call.

use anabranch_ir::{Inst, Span};

use super::MAX_COMPARED;
use crate::flow::ScopeId;
use crate::report::{Finding, Level};
use crate::rules::file::File;
use crate::rules::unbound::refer_to;

/// The reads of one function that can fail, each with the step that causes that.
#[derive(Default)]
pub(super) struct Failures(Vec<(Inst, Span)>);

impl Failures {
    /// Makes a hint of a warning if an earlier read always fails first.
    pub(super) fn add(
        &mut self,
        file: &File,
        (scope, read): (ScopeId, Inst),
        cause: Option<Span>,
        finding: &mut Finding,
    ) {
        self.settle(file, (scope, read), cause, finding);
        self.0.extend(cause.map(|it| (read, it)));
    }

    /// The same, for a read that an instruction of the function leads to.
    pub(super) fn settle(
        &self,
        file: &File,
        (scope, at): (ScopeId, Inst),
        cause: Option<Span>,
        finding: &mut Finding,
    ) {
        let function = file.scopes.function(scope);
        let mut alike = self.0.iter().take(MAX_COMPARED).filter(|it| Some(it.1) == cause);
        if finding.level == Level::Warning
            && let Some(&(first, _)) =
                alike.find(|it| file.context(scope).dominance().precedes(function, it.0, at))
        {
            refer_to(function.span(first).line, finding);
        }
    }
}

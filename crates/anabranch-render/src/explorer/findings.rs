//! The checker's findings, with the function in which the page shows each of their steps.

use std::path::Path;

use anabranch_check::{Finding, Note};
use anabranch_ir::FunctionKind;
use serde::Serialize;

use super::catalog::Catalog;
use crate::row::printable;

#[derive(Serialize)]
pub(super) struct Located<'a> {
    #[serde(skip)]
    pub(super) finding: &'a Finding,
    rule: &'static str,
    level: &'static str,
    /// The function that it is in.
    pub(super) owner: usize,
    /// The witness, and then the finding itself.
    steps: Vec<Step>,
    related: Vec<Step>,
}

#[derive(Serialize)]
struct Step {
    /// There is none if the page lacks that code.
    #[serde(rename = "fn")]
    function: Option<usize>,
    /// The name of its file, if the page lacks that.
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    line: u32,
    message: String,
}

impl<'a> Located<'a> {
    /// Gives nothing for a finding in a function that the catalog lacks. `elsewhere` gives the
    /// index of another file, or else its name.
    pub(super) fn new(
        finding: &'a Finding,
        file: usize,
        catalog: &Catalog<'_>,
        elsewhere: &dyn Fn(&Path) -> Result<usize, String>,
    ) -> Option<Self> {
        let owner = catalog.owner(file, finding.span, |it| it.info.qualname == finding.function);
        // A finding about a comment or a syntax error need not lie in the code of its function.
        let owner = owner.or_else(|| {
            catalog.owner(file, finding.span, |it| it.info.kind == FunctionKind::Module)
        })?;
        let step = |note: &Note| {
            let place = note.path.as_deref().map_or(Ok(file), elsewhere);
            Step {
                function: place
                    .as_ref()
                    .ok()
                    .and_then(|&file| catalog.owner(file, note.span, |_| true)),
                file: place.err(),
                line: note.span.line,
                message: printable(&note.message)
                    + if note.is_unproven { " (unproven)" } else { "" },
            }
        };
        let last = Step {
            function: Some(owner),
            file: None,
            line: finding.span.line,
            message: printable(&finding.message),
        };
        let mut steps: Vec<Step> = finding.witness.iter().map(step).chain([last]).collect();
        let mut related: Vec<Step> = finding.related.iter().map(step).collect();
        // The graph around a lambda has a place for its steps too, and its own has none for others.
        if steps.iter().any(|step| step.function != Some(owner)) {
            for step in steps.iter_mut().chain(&mut related) {
                step.function = step.function.map(|index| catalog.with_statements(index));
            }
        }
        Some(Self {
            finding,
            rule: finding.rule.name(),
            level: finding.level.name(),
            owner,
            steps,
            related,
        })
    }

    /// The function in which it is shown.
    pub(super) fn place(&self) -> usize {
        self.steps.last().and_then(|it| it.function).unwrap_or(self.owner)
    }

    /// Every function that it touches, to read or to renumber.
    pub(super) fn functions(&mut self) -> impl Iterator<Item = &mut usize> {
        let steps = self.steps.iter_mut().chain(&mut self.related);
        steps.filter_map(|step| step.function.as_mut()).chain([&mut self.owner])
    }
}

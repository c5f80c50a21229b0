//! The checker's findings, with each witness as a path through the graphs.

use anabranch_check::{Finding, Note};
use anabranch_ir::{Function, Span};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::printable;
use super::stages::{Outcome, Panel};

/// For the index of each function, those of its findings.
pub(super) fn by_owner(
    functions: &[&Function],
    findings: &[Finding],
) -> FxHashMap<usize, Vec<usize>> {
    let mut by_name = FxHashMap::<_, Vec<_>>::default();
    for (index, function) in functions.iter().enumerate() {
        let info = &function.info;
        let start = if info.span.is_known() { info.span } else { Span::of_line(info.first_line) };
        by_name
            .entry(info.qualname.as_str())
            .or_default()
            .push(((start.line, start.column), index));
    }
    let mut owned = FxHashMap::<_, Vec<_>>::default();
    for (index, finding) in findings.iter().enumerate() {
        // Several may share a name, as a property's accessors do: it is the last to have started.
        let namesakes = by_name.get(finding.function.as_str()).into_iter().flatten();
        let place = (finding.span.line, finding.span.column);
        let started = namesakes.filter(|(start, _)| *start <= place).max();
        if let Some(&(_, owner)) = started.filter(|&&(_, owner)| holds(functions[owner], finding)) {
            owned.entry(owner).or_default().push(index);
        }
    }
    owned
}

/// The explorer may show only one of the namesakes.
fn holds(function: &Function, finding: &Finding) -> bool {
    let span = function.info.span;
    !span.has_columns() || finding.span.line <= span.end_line
}

pub(super) fn describe(
    finding: &Finding,
    owner: usize,
    function: &Function,
    stage: &Outcome,
) -> Value {
    let notes = |notes: &[Note]| -> Value {
        let note =
            |note: &Note| json!({ "line": note.span.line, "message": printable(&note.message) });
        notes.iter().map(note).collect()
    };
    let stage = stage.as_ref().ok();
    let path = |panel: &Panel| path(finding, function, panel);
    json!({
        "rule": finding.rule.name(),
        "message": printable(&finding.message),
        "owner": owner,
        "line": finding.span.line,
        "witness": notes(&finding.witness),
        "related": notes(&finding.related),
        "paths": {
            "statements": stage.and_then(|stage| stage.statements.as_ref()).map(path),
            "blocks": stage.map(|stage| path(&stage.blocks)),
        },
    })
}

/// The nodes that the witness passes, up to the finding itself.
fn path(finding: &Finding, function: &Function, panel: &Panel) -> Vec<usize> {
    let blocks = finding.blocks.iter().filter(|block| block.index() < function.block_count());
    let mut insts: Vec<_> = blocks.flat_map(|&block| function.insts(block)).collect();
    if let Some(last) = insts.iter().rposition(|&&inst| function.span(inst) == finding.span) {
        insts.truncate(last + 1);
    }
    let start = (!insts.is_empty()).then_some(panel.picture.entry);
    let passed = insts.iter().filter_map(|inst| panel.node_of_inst[inst.index()]);
    let mut nodes: Vec<usize> = start.into_iter().chain(passed).collect();
    nodes.dedup();
    nodes
}

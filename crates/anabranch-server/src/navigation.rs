//! Hover, go-to-definition and highlight, which follow the chains between assignments and reads.

use anabranch_check::Rule;
use serde_json::{Value, json};

use crate::variables::{Access, Occurrence};
use crate::view::View;

/// How many assignments or reads a hover quotes.
const MAX_QUOTED: usize = 12;

pub(crate) fn hover(view: &View, occurrence: &Occurrence) -> Value {
    let (file, Occurrence { name, linked, .. }) = (view.report.file(), occurrence);
    // A read can be unbound although its finding is silenced.
    let rules = [Rule::Unbound, Rule::PossiblyUnbound, Rule::UndefinedName].into_iter().collect();
    let findings = view.workspace.findings(&view.report.lowered, rules).unwrap_or_default();
    let finding = findings.iter().find(|it| it.span == occurrence.span);
    let mut text = match (occurrence.access, finding, linked.len()) {
        (Access::Write, _, 0) => format!("No read in this file gets this value of `{name}`."),
        (Access::Write, ..) => format!("This value of `{name}` can be read here:"),
        (_, Some(finding), 0) => format!("{}.", finding.message),
        (_, Some(finding), _) => format!("{}. Its value can come from:", finding.message),
        (_, None, 0) => return Value::Null,
        (_, None, _) if occurrence.is_probed => format!(
            "`{name}` may be unbound here, which this code expects. Its value can come from:"
        ),
        (_, None, _) if occurrence.is_shared => {
            format!("`{name}` is shared with other functions. Its value can come from:")
        }
        (_, None, _) => format!("`{name}` is always bound here. Its value can come from:"),
    };
    let mut lines: Vec<_> = linked
        .iter()
        .map(|span| (file.place(*span), file.written().line(span.line).unwrap_or_default().trim()))
        .collect();
    lines.dedup_by_key(|it| (it.0.cell, it.0.line));
    let quoted = lines.iter().take(MAX_QUOTED).map(|(place, code)| {
        format!(
            "{code}  # {}line {}\n",
            place.cell.map(|it| format!("cell {it}, ")).unwrap_or_default(),
            place.line
        )
    });
    let more =
        (lines.len() > MAX_QUOTED).then(|| format!("# and {} more\n", lines.len() - MAX_QUOTED));
    let code: String = quoted.chain(more).collect();
    if !code.is_empty() {
        // The fence is longer than any in the code, so that the code stays text.
        let fence =
            "`".repeat(code.split(|it| it != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
        text += &format!("\n\n{fence}python\n{code}{fence}");
    }
    json!({
        "contents": {"kind": "markdown", "value": text},
        "range": view.location(occurrence.span).range,
    })
}

pub(crate) fn definition(view: &View, occurrence: &Occurrence) -> Value {
    let spans =
        if occurrence.access == Access::Read { &occurrence.linked[..] } else { &[occurrence.span] };
    spans.iter().map(|&span| json!(view.location(span))).collect()
}

pub(crate) fn highlight(view: &View, occurrence: &Occurrence) -> Value {
    let [own, other] = if occurrence.access == Access::Read { [2, 3] } else { [3, 2] };
    let all = [(occurrence.span, own)]
        .into_iter()
        .chain(occurrence.linked.iter().map(|&span| (span, other)));
    let visible = all.filter(|it| view.text_of(it.0) == view.text_of(occurrence.span));
    visible.map(|(span, kind)| json!({"range": view.location(span).range, "kind": kind})).collect()
}

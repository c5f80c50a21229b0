//! Findings as the protocol's diagnostics.

use anabranch_check::{Level, Rule};
use anabranch_project::{Entry, Standing};
use serde_json::{Value, json};

use crate::protocol::Range;
use crate::view::View;

const SOURCE: &str = "anabranch";
const ERROR: u8 = 1;
const WARNING: u8 = 2;
const HINT: u8 = 4;
const UNNECESSARY: u8 = 1;

pub(crate) fn of_entry(view: &View, Entry { finding, standing, .. }: &Entry) -> Value {
    let severity = match (standing, finding.level) {
        (Standing::Shown, Level::Error) => ERROR,
        (Standing::Shown, Level::Warning) => WARNING,
        _ => HINT,
    };
    let steps = (1..).zip(&finding.witness).map(|(number, note)| {
        (
            note,
            format!(
                "{number}. {}{}",
                note.message,
                if note.is_unproven { " (unproven)" } else { "" }
            ),
        )
    });
    let notes = steps.chain(finding.related.iter().map(|note| (note, note.message.clone())));
    let is_dead = matches!(
        finding.rule,
        Rule::UnusedVariable
            | Rule::DeadStore
            | Rule::Unreachable
            | Rule::UnusedArgument
            | Rule::UnusedIgnore
    );
    json!({
        "range": view.location(finding.span).range,
        "severity": severity,
        "code": finding.rule.name(),
        "source": SOURCE,
        "message": finding.message,
        "tags": if is_dead { &[UNNECESSARY][..] } else { &[] },
        "relatedInformation": notes.map(|(note, message)| json!({
            "location": view.location_of(note),
            "message": message,
        })).collect::<Value>(),
    })
}

/// The diagnostics of each text document.
pub(crate) fn of_view(view: &View) -> Vec<Vec<Value>> {
    let mut all = vec![Vec::new(); view.document.texts.len()];
    for entry in &view.report.entries {
        all.get_mut(view.text_of(entry.finding.span))
            .into_iter()
            .for_each(|it| it.push(of_entry(view, entry)));
    }
    all
}

/// Silence would look like a clean file, so the reason for which one was not checked is shown.
pub(crate) fn of_failure(message: &str) -> Value {
    json!({"range": Range::default(), "severity": ERROR, "source": SOURCE, "message": message})
}

//! SARIF 2.1.0, in three parts, so that results can be written as they come.

use std::path::Path;

use anabranch_check::Rule;
use anabranch_ir::Span;
use serde_json::{Value, json};

use super::{Report, is_error};
use crate::cli::explain::summary;
use crate::cli::failure::Failure;

const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";

pub(super) fn opening() -> String {
    let rules = Rule::ALL.iter().map(|&rule| {
        json!({
            "id": rule.name(),
            "shortDescription": {"text": summary(rule)},
            "help": {"text": rule.explanation(), "markdown": rule.explanation()},
        })
    });
    let tool = json!({"driver": {
        "name": "anabranch",
        "version": env!("CARGO_PKG_VERSION"),
        "rules": rules.collect::<Value>(),
    }});
    let run = format!(r#""tool":{tool},"columnKind":"unicodeCodePoints","results":["#);
    format!(r#"{{"$schema":"{SCHEMA}","version":"2.1.0","runs":[{{{run}"#)
}

pub(super) fn result(&Report { path, lines, finding }: &Report<'_>) -> String {
    let uri = uri(path);
    let location = |span: Span, message: &str| {
        let place = lines.place(span);
        let mut region = json!({"startLine": place.line});
        if span.has_columns() {
            region["startColumn"] = place.column.into();
            region["endLine"] = place.end_line.into();
            region["endColumn"] = place.end_column.into();
        }
        json!({
            "physicalLocation": {"artifactLocation": {"uri": uri}, "region": region},
            "message": {"text": message},
        })
    };
    let mut here = location(finding.span, &finding.message);
    here["logicalLocations"] = json!([{"fullyQualifiedName": finding.function}]);
    let mut result = json!({
        "ruleId": finding.rule.name(),
        "ruleIndex": Rule::ALL.iter().position(|&rule| rule == finding.rule),
        "level": if is_error(finding) { "error" } else { "warning" },
        "message": {"text": finding.message},
        "locations": [here],
    });
    if !finding.witness.is_empty() {
        let steps = finding.witness.iter().map(|step| location(step.span, &step.message));
        let steps: Value = steps.chain([here]).map(|step| json!({"location": step})).collect();
        result["codeFlows"] = json!([{"threadFlows": [{"locations": steps}]}]);
    }
    if !finding.related.is_empty() {
        let related = finding.related.iter().enumerate().map(|(id, note)| {
            let mut related = location(note.span, &note.message);
            related["id"] = id.into();
            related
        });
        result["relatedLocations"] = related.collect();
    }
    result.to_string()
}

pub(super) fn closing(failures: &[Failure]) -> String {
    let notify =
        |failure: &Failure| json!({"level": "error", "message": {"text": failure.message()}});
    let invocation = json!({
        "executionSuccessful": failures.is_empty(),
        "toolExecutionNotifications": failures.iter().map(notify).collect::<Value>(),
    });
    format!("\n],\"invocations\":[{invocation}]}}]}}\n")
}

/// A relative path stays relative, which is what code-scanning services match files by.
fn uri(path: &Path) -> String {
    let mut uri = String::from(if path.is_absolute() { "file://" } else { "" });
    for &byte in path.as_os_str().as_encoded_bytes() {
        match char::from(byte) {
            separator if std::path::is_separator(separator) => uri.push('/'),
            plain if plain.is_ascii_alphanumeric() || "-._~".contains(plain) => uri.push(plain),
            _ => uri.push_str(&format!("%{byte:02X}")),
        }
    }
    uri
}

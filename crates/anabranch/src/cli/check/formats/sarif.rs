//! SARIF 2.1.0, in three parts, so that results can be written as they come.

use std::path::Path;

use anabranch_check::{Level, Note, Rule};
use anabranch_ir::Span;
use anabranch_project::SourceFile;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};
use url::Url;

use super::{Item, in_file, told};
use crate::cli::explain::summary;
use crate::cli::failure::Failure;

const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";

pub(super) fn opening() -> String {
    let rules = Rule::ALL.iter().map(|&rule| {
        json!({
            "id": rule.name(),
            "shortDescription": message(summary(rule)),
            "fullDescription": message(&description(rule)),
            "help": {
                "text": braces_doubled(rule.explanation()),
                "markdown": braces_doubled(rule.explanation()),
            },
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

/// The paragraphs of an explanation before its example, as one.
fn description(rule: Rule) -> String {
    rule.explanation()
        .split("```")
        .next()
        .unwrap_or_default()
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

/// In SARIF a single brace starts a placeholder.
fn braces_doubled(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}

fn message(text: &str) -> Value {
    json!({"text": braces_doubled(text)})
}

pub(super) fn result(&Item { report, entry, finding }: &Item<'_>) -> String {
    let location = |file: &SourceFile, span: Span, text: &str| {
        let (place, uri) = (in_file(file.place(span)), uri(&file.path));
        let text = place.cell.map_or_else(
            || text.to_owned(),
            |cell| format!("cell {cell}, line {}: {text}", file.place(span).line),
        );
        let mut region = json!({"startLine": place.line});
        if span.has_columns() {
            region["startColumn"] = place.column.into();
            region["endLine"] = place.end_line.into();
            region["endColumn"] = place.end_column.into();
        }
        json!({
            "physicalLocation": {"artifactLocation": {"uri": uri}, "region": region},
            "message": message(&text),
        })
    };
    let at_note = |note: &Note| location(report.file_of(note), note.span, &told(note));
    let mut here = location(report.file(), finding.span, &finding.message);
    here["logicalLocations"] = json!([{"fullyQualifiedName": finding.function}]);
    let mut result = json!({
        "ruleId": finding.rule.name(),
        "ruleIndex": Rule::ALL.iter().position(|&rule| rule == finding.rule),
        "level": if finding.level == Level::Hint { "note" } else { finding.level.name() },
        "message": here["message"],
        "partialFingerprints": {
            "anabranch/v1": format!("{:016x}:{}", entry.fingerprint, entry.occurrence + 1),
        },
        "locations": [here],
    });
    if !finding.witness.is_empty() {
        let steps = finding.witness.iter().map(at_note);
        let steps: Value = steps.chain([here]).map(|step| json!({"location": step})).collect();
        result["codeFlows"] = json!([{"threadFlows": [{"locations": steps}]}]);
    }
    if !finding.related.is_empty() {
        let related = finding.related.iter().enumerate().map(|(id, note)| {
            let mut related = at_note(note);
            related["id"] = id.into();
            related
        });
        result["relatedLocations"] = related.collect();
    }
    result.to_string()
}

pub(super) fn closing(failures: &[Failure]) -> String {
    let notify =
        |failure: &Failure| json!({"level": "error", "message": message(failure.message())});
    let invocation = json!({
        "executionSuccessful": failures.is_empty(),
        "toolExecutionNotifications": failures.iter().map(notify).collect::<Value>(),
    });
    format!("\n],\"invocations\":[{invocation}]}}]}}\n")
}

/// A relative path stays relative, which is what code-scanning services match files by.
fn uri(path: &Path) -> String {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    let encoded = |part: &[u8]| percent_encode(part, RESERVED).to_string();
    match (Url::from_file_path(path), path.as_os_str().as_encoded_bytes()) {
        (Ok(url), _) => url.into(),
        // Standard input may be named by a path of Windows on any platform.
        (_, &[drive, b':', b'\\' | b'/', ref rest @ ..]) if drive.is_ascii_alphabetic() => {
            format!(
                "file:///{}:/{}",
                char::from(drive),
                rest.split(|it| b"\\/".contains(it)).map(encoded).collect::<Vec<_>>().join("/")
            )
        }
        _ => path
            .iter()
            .filter(|&it| it != ".")
            .map(|it| encoded(it.as_encoded_bytes()))
            .collect::<Vec<_>>()
            .join("/"),
    }
}

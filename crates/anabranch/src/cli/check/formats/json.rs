//! The JSON format. Its shape is a promise: keys may be added, and none changes.

use std::borrow::Cow;

use anabranch_check::Note;
use anabranch_project::{Place, Report};
use serde::Serialize;

use super::Item;

#[derive(Serialize)]
struct Entry<'a> {
    path: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cell: Option<u32>,
    line: u32,
    column: u32,
    end_line: u32,
    end_column: u32,
    rule: &'a str,
    level: &'a str,
    name: &'a str,
    function: &'a str,
    message: &'a str,
    witness: Vec<Step<'a>>,
    related: Vec<Step<'a>>,
}

#[derive(Serialize)]
struct Step<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cell: Option<u32>,
    line: u32,
    column: u32,
    message: &'a str,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    unproven: bool,
}

pub(super) fn entry(item @ &Item { report, finding, .. }: &Item<'_>) -> String {
    let Place { cell, line, column, end_line, end_column } = item.place();
    let entry = Entry {
        path: report.file().path.to_string_lossy(),
        cell,
        line,
        column,
        end_line,
        end_column,
        rule: finding.rule.name(),
        level: finding.level.name(),
        name: &finding.name,
        function: &finding.function,
        message: &finding.message,
        witness: steps(&finding.witness, report),
        related: steps(&finding.related, report),
    };
    serde_json::to_string(&entry).expect("strings and numbers always serialise")
}

fn steps<'a>(notes: &'a [Note], report: &Report) -> Vec<Step<'a>> {
    let step = |note: &'a Note| {
        let Place { cell, line, column, .. } = report.file_of(note).place(note.span);
        let path = note.path.as_deref().map(|it| it.to_string_lossy());
        Step { path, cell, line, column, message: &note.message, unproven: note.is_unproven }
    };
    notes.iter().map(step).collect()
}

//! The JSON format. Its shape is a promise: keys may be added, and none changes.

use std::borrow::Cow;

use anabranch_check::Note;
use serde::Serialize;

use super::Report;
use crate::cli::check::lines::{Lines, Place};

#[derive(Serialize)]
struct Entry<'a> {
    path: Cow<'a, str>,
    line: u32,
    column: u32,
    end_line: u32,
    end_column: u32,
    rule: &'a str,
    name: &'a str,
    function: &'a str,
    message: &'a str,
    witness: Vec<Step<'a>>,
    related: Vec<Step<'a>>,
}

#[derive(Serialize)]
struct Step<'a> {
    line: u32,
    column: u32,
    message: &'a str,
}

pub(super) fn entry(&Report { path, lines, finding }: &Report<'_>) -> String {
    let Place { line, column, end_line, end_column } = lines.place(finding.span);
    let entry = Entry {
        path: path.to_string_lossy(),
        line,
        column,
        end_line,
        end_column,
        rule: finding.rule.name(),
        name: &finding.name,
        function: &finding.function,
        message: &finding.message,
        witness: steps(&finding.witness, lines),
        related: steps(&finding.related, lines),
    };
    serde_json::to_string(&entry).expect("strings and numbers always serialise")
}

fn steps<'a>(notes: &'a [Note], lines: &Lines<'_>) -> Vec<Step<'a>> {
    let step = |note: &'a Note| {
        let Place { line, column, .. } = lines.place(note.span);
        Step { line, column, message: &note.message }
    };
    notes.iter().map(step).collect()
}

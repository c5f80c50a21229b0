//! The formats with one line for each finding.

use std::fmt::Write;

use super::{Report, is_error};
use crate::cli::check::lines::Place;
use crate::cli::output::printable;

pub(super) fn concise(&Report { path, lines, finding }: &Report<'_>) -> String {
    let Place { line, column, .. } = lines.place(finding.span);
    let text = format!("{}:{line}:{column}: {}: {}", path.display(), finding.rule, finding.message);
    format!("{}\n", printable(&text))
}

/// A workflow command. The log shows only its message, so that repeats the place.
pub(super) fn github(report: &Report<'_>) -> String {
    let &Report { path, lines, finding } = report;
    let Place { line, column, end_line, end_column } = lines.place(finding.span);
    let mut message = concise(report).trim_end().to_owned();
    for step in &finding.witness {
        let _ = write!(message, "\n  line {}: {}", step.span.line, printable(&step.message));
    }
    // GitHub takes columns only for an annotation of one line.
    let columns = (line == end_line).then(|| format!(",col={column},endColumn={end_column}"));
    format!(
        "::{} title=anabranch ({}),file={},line={line},endLine={end_line}{}::{}\n",
        if is_error(finding) { "error" } else { "warning" },
        finding.rule,
        printable(&escape(&path.to_string_lossy()).replace(':', "%3A").replace(',', "%2C")),
        columns.unwrap_or_default(),
        escape(&message)
    )
}

fn escape(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

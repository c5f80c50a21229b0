//! The formats with one line for each finding.

use anabranch_check::Level;
use anabranch_project::Place;

use super::{Item, location};
use crate::cli::output::printable;

pub(super) fn concise(&Item { report, finding, .. }: &Item<'_>) -> String {
    let text = format!(
        "{}: {}: {} [{}]",
        location(report.file(), finding.span),
        finding.rule,
        finding.message,
        finding.level
    );
    format!("{}\n", printable(&text))
}

/// A workflow command. The log shows only its message, so that repeats the place.
pub(super) fn github(item: &Item<'_>) -> String {
    let Place { line, column, end_line, end_column, .. } = item.place_in_file();
    let steps: Vec<_> = item.steps().split("\n  ").map(|it| printable(it).into_owned()).collect();
    let message = concise(item).trim_end().to_owned() + &steps.join("\n  ");
    // GitHub takes columns only for an annotation of one line.
    let columns = (line == end_line).then(|| format!(",col={column},endColumn={end_column}"));
    format!(
        "::{} title=anabranch ({}),file={},line={line},endLine={end_line}{}::{}\n",
        if item.finding.level == Level::Hint { "notice" } else { item.finding.level.name() },
        item.finding.rule,
        printable(
            &escape(&item.report.file().path.to_string_lossy())
                .replace(':', "%3A")
                .replace(',', "%2C")
        ),
        columns.unwrap_or_default(),
        escape(&message)
    )
}

fn escape(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

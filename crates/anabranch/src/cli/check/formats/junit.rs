//! JUnit XML, with a failed test case for each finding.

use quick_xml::escape::escape;

use super::{Item, location};
use crate::cli::output::printable;

/// XML has no way to hold most control characters.
fn text(text: &str) -> String {
    escape(printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")).into_owned()
}

pub(super) fn case(item: &Item<'_>) -> String {
    let (finding, file, place) = (item.finding, item.report.file(), item.place_in_file());
    let (path, message) = (text(&file.path.to_string_lossy()), text(&finding.message));
    let details = format!("{}: {}{}", location(file, finding.span), finding.message, item.steps());
    let details: Vec<_> = details.split("\n  ").map(text).collect();
    format!(
        "    <testcase name=\"{}\" classname=\"{path}\" file=\"{path}\" \
         line=\"{}\" column=\"{}\">\n      \
         <failure type=\"{}\" message=\"{message}\">{}</failure>\n    </testcase>\n",
        finding.rule,
        place.line,
        place.column,
        finding.level,
        details.join("\n  "),
    )
}

/// Some readers take a report without cases for a failure, so a clean run has one that passes.
pub(super) fn document(cases: &str, count: usize) -> String {
    let cases = if count == 0 {
        "    <testcase name=\"no findings\" classname=\"anabranch\"/>\n"
    } else {
        cases
    };
    let totals =
        format!("name=\"anabranch\" tests=\"{}\" failures=\"{count}\" errors=\"0\"", count.max(1));
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {totals}>\n  \
         <testsuite {totals}>\n{cases}  </testsuite>\n</testsuites>\n"
    )
}

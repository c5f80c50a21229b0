//! JUnit XML, with a failed test case for each finding, and one in error for each failure.

use quick_xml::escape::escape;

use super::{Item, location};
use crate::cli::failure::Failure;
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

fn error_case(failure: &Failure) -> String {
    let lines: Vec<_> = failure.message().lines().map(text).collect();
    let first = lines.first().map_or("", String::as_str);
    format!(
        "    <testcase name=\"{first}\" classname=\"anabranch\">\n      \
         <error message=\"{first}\">{}</error>\n    </testcase>\n",
        lines.join("\n"),
    )
}

/// Some readers take a report without cases for a failure, so a clean run has one that passes.
pub(super) fn document(mut cases: String, findings: usize, failures: &[Failure]) -> String {
    cases.extend(failures.iter().map(error_case));
    if cases.is_empty() {
        cases += "    <testcase name=\"no findings\" classname=\"anabranch\"/>\n";
    }
    let (tests, errors) = ((findings + failures.len()).max(1), failures.len());
    let totals =
        format!("name=\"anabranch\" tests=\"{tests}\" failures=\"{findings}\" errors=\"{errors}\"");
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {totals}>\n  \
         <testsuite {totals}>\n{cases}  </testsuite>\n</testsuites>\n"
    )
}

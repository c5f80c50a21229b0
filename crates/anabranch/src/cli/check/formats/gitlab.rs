//! GitLab's report of code quality.

use anabranch_check::Level;
use serde_json::json;

use super::Item;

pub(super) fn issue(item: &Item<'_>) -> String {
    let (finding, place) = (item.finding, item.place_in_file());
    let project = std::env::var_os("CI_PROJECT_DIR").unwrap_or_else(|| ".".into());
    let path = anabranch_project::absolute(&item.report.file().path);
    let path = path
        .strip_prefix(anabranch_project::absolute(project.as_ref()))
        .unwrap_or(&item.report.file().path)
        .to_string_lossy();
    let path = path.replace(std::path::MAIN_SEPARATOR, "/");
    let issue = json!({
        "check_name": finding.rule.name(),
        "description": format!("{}: {}", finding.rule, finding.message),
        "level": finding.level.name(),
        "severity": match finding.level {
            Level::Error => "critical",
            Level::Warning => "major",
            Level::Hint => "info",
        },
        "fingerprint": format!("{:016x}", item.entry.fingerprint_with(&path)),
        "location": {"path": path, "positions": {
            "begin": {"line": place.line, "column": place.column},
            "end": {"line": place.end_line, "column": place.end_column},
        }},
    });
    issue.to_string()
}

//! Comments that silence findings.

use crate::project::Project;

/// The names still reported of the unused `y` and the undefined `z`, which share a line.
fn left(first_line: &str, line_end: &str) -> String {
    let source = format!("{first_line}\ndef f():\n    y = z{line_end}\n");
    Project::with(&[("a.py", &source)]).found("", "name")
}

#[test]
fn a_comment_silences_the_rules_that_it_names() {
    for (line_end, expected) in [
        ("  # anabranch: ignore", ""),
        ("  # anabranch: ignore[undefined-name]", "y"),
        ("  #anabranch:ignore[ unused-variable , undefined-name ] since…", ""),
        ("  # type: ignore  # anabranch: ignore[unused-variable]", "z"),
        ("  # noqa", ""),
        ("  # NOQA:F821", "y"),
        ("  # noqa: E501, F841 kept for F821", "z"),
        ("  # noqa: F821 F841", ""),
        ("  # noqa: E501", "y z"),
        ("  # anabranch: ignored", "y z"),
        ("  # say noqa to silence it", "y z"),
        (", '# noqa '", "y z"),
    ] {
        assert_eq!(left("", line_end), expected, "{line_end}");
    }
}

#[test]
fn only_some_comments_hold_for_the_whole_file() {
    assert_eq!(left("# anabranch: ignore-file[undefined-name]", ""), "y");
    assert_eq!(left("# ruff: noqa: F841", ""), "z");
    assert_eq!(left("# flake8: noqa", ""), "");
    assert_eq!(left("# anabranch: ignore  # noqa", ""), "y z");
}

#[test]
fn a_misspelt_rule_gets_a_warning() {
    let run = Project::with(&[("a.py", "z  # anabranch: ignore[undefined]\n")]).run("check");
    assert_eq!(run.status, 1);
    assert!(run.stderr.starts_with("warning: a.py:1: unknown rule `undefined`"), "{run:?}");
}

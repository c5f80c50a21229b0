//! A run on some files does not judge what depends on callers in the others.

use crate::project::Project;

const CHAIN: &str =
    "(k):\n    if k == 1:\n        x = 1\n    elif k == 2:\n        x = 2\n    return x\n";

/// Only the call in `tests` makes `x` unbound. Without it a private function has no finding, and a
/// public one a hint.
fn with_a_caller_of(name: &str) -> Project {
    Project::with(&[
        ("pyproject.toml", ""),
        ("pkg/__init__.py", ""),
        ("pkg/a.py", &format!("def {name}{CHAIN}def h():\n    return {name}(1)\n")),
        ("tests/t.py", &format!("from pkg.a import {name}\ndef t():\n    return {name}(3)\n")),
    ])
}

const PARTS: [&str; 3] = ["pkg/a.py", "pkg", "--exclude tests"];

#[test]
fn a_comment_that_an_unread_caller_needs_is_not_unused() {
    for name in ["_g", "g"] {
        let project = with_a_caller_of(name);
        assert_eq!(project.run("check --add-ignore").stdout, "Silenced 1 finding in 1 file.\n");
        project.write("pkg/a.py", project.read("pkg/a.py") + "h()  # anabranch: ignore\n");
        for part in PARTS.into_iter().chain(["."]) {
            assert_eq!(project.found(part, "line"), "9", "{name} {part}");
        }
    }
}

#[test]
fn an_entry_that_an_unread_caller_needs_is_kept() {
    for name in ["_g", "g"] {
        let project = with_a_caller_of(name);
        for part in ["."].into_iter().chain(PARTS) {
            let run = project.run(&format!("check --baseline b --update-baseline {part}"));
            assert_eq!(run.stdout, "b lists 1 finding.\n", "{name} {part}");
            let run = project.run(&format!("check --baseline b {part}"));
            assert!(run.status == 0 && !run.stdout.contains("no longer"), "{run:?}");
        }
    }
}

#[test]
fn a_run_on_the_whole_project_judges_both() {
    let project = with_a_caller_of("_g");
    project.run("check --baseline b --update-baseline");
    let caller = project.read("tests/t.py");
    project.write("tests/t.py", "");
    assert_eq!(project.run("check --baseline b --update-baseline").stdout, "b lists 0 findings.\n");
    project.write("tests/t.py", caller);
    project.run("check --add-ignore");
    project.write("tests/t.py", "");
    assert_eq!(project.found("", "rule"), "unused-ignore");
}

//! Notebooks and stubs.

use serde_json::json;

use crate::project::Project;

fn notebook(cells: &[(&str, &str)]) -> Project {
    let cells: Vec<_> = cells.iter().map(|(kind, source)| json!({"cell_type": kind, "source": source.split_inclusive('\n').collect::<Vec<_>>()})).collect();
    Project::with(&[("a.ipynb", &json!({"cells": cells, "nbformat": 4}).to_string())])
}

#[test]
fn cells_run_in_order_and_positions_count_within_them() {
    let project = notebook(&[
        ("code", "total = 1"),
        ("markdown", "totl"),
        ("code", "display(total)\nprint(later)"),
        ("code", "later = 2"),
    ]);
    assert_eq!(
        project.run("check --output-format concise").stdout,
        "a.ipynb:cell 3:2:7: unbound: `later` is read before it is assigned [error]\n"
    );
    assert_eq!([project.found("a.ipynb", "cell"), project.found("a.ipynb", "line")], ["3", "2"]);
}

#[test]
fn magics_are_understood() {
    let cells = [
        "%matplotlib inline\n!ls\nfiles = !ls\nprint?",
        "%%time\nslow = 1",
        "%%bash\necho $(x",
        "await files\nprint(files, slow, fast)",
    ];
    assert_eq!(notebook(&cells.map(|it| ("code", it))).found("", "name"), "fast");
}

#[test]
fn a_damaged_notebook_is_named() {
    Project::with(&[("a.ipynb", "{\"cells\": 1}")])
        .run("check")
        .assert_refused(&["a.ipynb: this is not a notebook"]);
}

#[test]
fn a_stub_has_no_order_and_no_dead_code() {
    let stub = "def make(size: int) -> Tree: ...\nclass Tree(Base):\n    left: Tree\nclass Base: ...\ncount: int\nlimit = count\ndef walk() -> Tre: ...\n";
    assert_eq!(Project::with(&[("a.pyi", stub)]).found("--select all --level hint", "name"), "Tre");
}

//! `--baseline` and `--update-baseline`.

use crate::project::{FAULTY, Project};

fn adopted(files: &[(&str, &str)]) -> Project {
    let project = Project::with(files);
    project.write("pyproject.toml", "[tool.anabranch]\nbaseline = 'known.jsonl'\n");
    assert_eq!(project.run("check --update-baseline").status, 0);
    project
}

fn lines(project: &Project) -> Vec<String> {
    std::fs::read_to_string(project.path("known.jsonl")).unwrap().lines().map(Into::into).collect()
}

/// What users have stored must go on matching.
#[test]
fn version_1_is_written_and_read() {
    let project = adopted(&[("a.py", FAULTY)]);
    let entry = r#"{"path":"a.py","function":"f","rule":"possibly-unbound","name":"total","fingerprint":"19063938ff628132"}"#;
    assert_eq!(lines(&project), [r#"{"version":1}"#, entry]);
    let run = project.run("check");
    assert_eq!(
        (run.status, &*run.stdout),
        (0, "No problems in 1 file. The baseline hides 1 finding.\n")
    );
}

#[test]
fn an_entry_survives_moves_reformatting_and_other_edits() {
    let project = adopted(&[(
        "a.py",
        "def f(x):\n    if x:\n        y = 1\n    return g(y, 'a')\ng = print\n",
    )]);
    project.write("a.py", "g = print\r\n\r\ndef f(x, z):\r\n\tprint(z)\r\n\tif x > 1:\r\n\t\ty = 2\r\n\treturn g(\r\n\t\ty,  # why\r\n\t\t\"a\",\r\n\t)\r\n");
    assert_eq!(project.found("", "name"), "");
}

#[test]
fn an_entry_hides_one_finding() {
    let project = adopted(&[("a.py", "def f(x):\n    if x:\n        print(z)\n")]);
    project.write("a.py", "def f(x):\n    if x:\n        print(z)\n    else:\n        print(z)\ndef g():\n    print(z)\n");
    assert_eq!(project.found("", "line"), "5 7");
}

#[test]
fn updating_from_some_files_keeps_the_others_and_stale_entries_are_counted() {
    let project = adopted(&[("a.py", FAULTY), ("b.py", FAULTY), ("sub/c.py", FAULTY)]);
    project.write("a.py", "print(1)\n");
    std::fs::remove_file(project.path("sub/c.py")).unwrap();
    assert!(project.run("check").stdout.contains("2 of the baseline's entries no longer match"));
    project.run("check a.py --update-baseline");
    assert_eq!(lines(&project).len(), 3);
    project.run("check --update-baseline");
    assert!(lines(&project).len() == 2 && lines(&project)[1].contains("b.py"));
}

#[test]
fn a_faulty_baseline_is_named_and_left_as_it_is() {
    let project = adopted(&[("a.py", FAULTY)]);
    for (text, expected) in [
        ("{\"version\":2}\n", "version 2"),
        ("{\"version\":1}\n<<<<<<< ours\n", "merge conflict"),
        ("[]\n", "known.jsonl:1: "),
    ] {
        project.write("known.jsonl", text);
        project.run("check --update-baseline").assert_refused(&[expected]);
        assert_eq!(std::fs::read_to_string(project.path("known.jsonl")).unwrap(), text);
    }
    project.run("check --baseline missing.jsonl").assert_refused(&["--update-baseline writes it"]);
}

#[test]
fn an_entry_goes_to_a_shown_finding_before_a_hint() {
    let source = "def f(items, flag):\n    for x in items:\n        pass\n    print(x)\n    del x\n    if flag:\n        x = 1\n    print(x)\n";
    let project = adopted(&[("a.py", source)]);
    assert_eq!(project.found("--isolated --level hint", "level"), "hint warning");
    assert_eq!(project.found("", "line"), "");
    project.run("check --update-baseline");
    assert_eq!(lines(&project).len(), 2);
}

#[cfg(unix)]
#[test]
fn a_checkout_may_be_named_through_a_link() {
    for baseline in ["real/b.jsonl", "real/ci/b.jsonl", "link/b.jsonl"] {
        let project =
            Project::with(&[("real/a.py", FAULTY), ("real/b.py", FAULTY), ("real/ci/x", "")]);
        project.link("link", "real");
        let update = |root: &str| {
            project.run(&format!("check {root} --baseline {baseline} --update-baseline"));
            project.read(baseline)
        };
        let written = update("real");
        assert_eq!(project.found(&format!("link --baseline {baseline}"), "path"), "");
        assert_eq!(update("link"), written);
        assert!(!written.contains("real/") && !written.contains("link/"), "{written}");
        std::fs::remove_file(project.path("real/b.py")).unwrap();
        assert_eq!(update("link").lines().count(), 2);
    }
}

#[cfg(unix)]
#[test]
fn a_stored_path_through_a_link_still_matches() {
    let project = Project::with(&[("real/a.py", FAULTY)]);
    project.link("link", "real");
    project.run("check real --baseline real/b --update-baseline");
    project.write("real/b", project.read("real/b").replace("a.py", "../link/a.py"));
    assert_eq!(
        ["link", "real"].map(|it| project.found(&format!("{it} --baseline real/b"), "path")),
        ["", ""]
    );
}

#[test]
fn the_entries_of_a_file_go_when_the_configuration_excludes_it() {
    let project = adopted(&[("a.py", FAULTY), ("gen/b.py", FAULTY)]);
    project.run("check --exclude gen --update-baseline");
    project.write("pyproject.toml", project.read("pyproject.toml") + "exclude = ['gen']\n");
    project.run("check . gen/b.py --update-baseline");
    project.run("check a.py --update-baseline");
    assert_eq!(lines(&project).len(), 3);
    assert!(project.run("check").stdout.contains("1 of the baseline's entries no longer matches"));
    project.run("check --update-baseline");
    assert!(lines(&project).len() == 2 && lines(&project)[1].contains("a.py"));
}

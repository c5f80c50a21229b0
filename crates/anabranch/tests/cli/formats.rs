//! The output formats of `check`. Other programs read them, so their shapes are pinned.

use serde_json::json;

use crate::project::{FAULTY, Project};

fn output(format: &str) -> crate::project::Run {
    let run = Project::with(&[("a.py", FAULTY)]).run(&format!("check --output-format {format}"));
    assert_eq!((run.status, &*run.stderr), (1, ""));
    run
}

const MESSAGE: &str = "`total` may be unbound when it is read";

#[test]
fn full_draws_the_witness_on_the_source() {
    assert_eq!(output("full").stdout, include_str!("full.txt"));
}

#[test]
fn concise_is_one_line() {
    assert_eq!(
        output("concise").stdout,
        format!("a.py:4:12: possibly-unbound: {MESSAGE} [warning]\n")
    );
}

#[test]
fn json_keeps_its_shape() {
    let expected = json!([{
        "path": "a.py", "line": 4, "column": 12, "end_line": 4, "end_column": 17,
        "rule": "possibly-unbound", "level": "warning", "name": "total", "function": "f", "message": MESSAGE,
        "witness": [{"line": 2, "column": 8, "message": "`items` is false"}],
        "related": [{"line": 3, "column": 9, "message": "assigned here"}],
    }]);
    assert_eq!(output("json").json(), expected);
}

#[test]
fn sarif_has_the_witness_as_a_code_flow() {
    let log = output("sarif").json();
    assert_eq!(log["version"], "2.1.0");
    let (run, result) = (&log["runs"][0], &log["runs"][0]["results"][0]);
    let index = result["ruleIndex"].as_u64().unwrap() as usize;
    assert_eq!(run["tool"]["driver"]["rules"][index]["id"], "possibly-unbound");
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        json!({
            "artifactLocation": {"uri": "a.py"},
            "region": {"startLine": 4, "startColumn": 12, "endLine": 4, "endColumn": 17},
        })
    );
    let steps = result["codeFlows"][0]["threadFlows"][0]["locations"].as_array().unwrap();
    let texts: Vec<_> = steps.iter().map(|step| &step["location"]["message"]["text"]).collect();
    assert_eq!(texts, ["`items` is false", MESSAGE]);
    assert_eq!(run["invocations"][0]["executionSuccessful"], true);
    assert_eq!(result["level"], "warning");
    assert!(run["tool"]["driver"]["rules"][index]["fullDescription"]["text"].is_string());
}

#[test]
fn sarif_doubles_braces_and_keeps_fingerprints_when_code_moves() {
    let source = "def f(x):\n    if x == {1}:\n        y = 1\n    return y\n";
    let result = |source: &str| {
        Project::with(&[("a.py", source)]).run("check --output-format sarif").json()["runs"][0]["results"][0].take()
    };
    let (first, moved) = (result(source), result(&format!("import os\n\n{source}")));
    assert!(first["codeFlows"].to_string().contains("x == {{1}}"), "{first}");
    assert!(first["partialFingerprints"].as_object().is_some_and(|it| !it.is_empty()));
    assert_eq!(first["partialFingerprints"], moved["partialFingerprints"]);
}

#[test]
fn sarif_makes_a_uri_of_a_path_of_windows() {
    let run = Project::with(&[])
        .run_on(r"check --output-format sarif --stdin-filename C:\a#\x.py", FAULTY);
    assert!(run.stdout.contains(r#""uri":"file:///C:/a%23/x.py""#), "{run:?}");
}

#[test]
fn gitlab_gets_a_code_quality_report() {
    let issue = &output("gitlab").json()[0];
    assert_eq!(
        (&issue["check_name"], &issue["location"]["path"]),
        (&json!("possibly-unbound"), &json!("a.py"))
    );
    assert!(issue["fingerprint"].is_string() && issue["severity"].is_string(), "{issue}");
}

#[test]
fn junit_escapes_the_source() {
    let project =
        Project::with(&[("a&b.py", "def f(x):\n    if x < ']]>':\n        y = 1\n    return y\n")]);
    let xml = project.run("check --output-format junit").stdout;
    assert!(
        xml.contains("failures=\"1\"") && xml.contains("a&amp;b.py") && xml.contains("x &lt; "),
        "{xml}"
    );
}

#[test]
fn junit_and_sarif_have_an_error_for_each_failure() {
    let project = Project::with(&[("sub/pyproject.toml", "[tool.anabranch]\nlevl = '<'\n")]);
    project.write("sub/b.py", "");
    project.write("a.py", b"\xff\xfe");
    let run = project.run("check --output-format junit");
    assert_eq!((run.status, run.stdout.matches("<error message=").count()), (2, 2), "{run:?}");
    assert!(run.stdout.contains(r#"tests="2" failures="0" errors="2""#), "{run:?}");
    assert!(run.stdout.contains("&lt;") && !run.stdout.contains("no findings"), "{run:?}");
    let invocation =
        &project.run("check --output-format sarif").json()["runs"][0]["invocations"][0];
    assert_eq!(invocation["executionSuccessful"], false);
    assert_eq!(invocation["toolExecutionNotifications"].as_array().unwrap().len(), 2);
}

#[test]
fn a_syntax_error_shows_in_every_format_beside_the_other_findings() {
    let project = Project::with(&[("a.py", &format!("{FAULTY}def g(:\n    pass\n"))]);
    for format in ["full", "concise", "json", "sarif", "github", "gitlab", "junit"] {
        let run = project.run(&format!("check --exit-zero --output-format {format}"));
        assert!(
            run.status == 2 && run.stdout.contains("syntax-error") && run.stdout.contains(MESSAGE),
            "{run:?}"
        );
    }
}

#[test]
fn controls_and_overrides_do_not_reach_the_terminal() {
    let project = Project::with(&[(
        "a.py",
        "def f(x):\n    if x == '\u{9b}2J\u{202e}':\n        y = 1\n    return y\n",
    )]);
    for format in ["full", "github"] {
        let text = project.run(&format!("check --output-format {format}")).stdout;
        assert!(text.contains("2J") && !text.contains(['\u{9b}', '\u{202e}']), "{text}");
    }
}

#[test]
fn statistics_count_by_rule_and_a_file_takes_the_output() {
    let project = Project::with(&[("a.py", FAULTY), ("b.py", FAULTY), ("c.py", "z\n")]);
    assert_eq!(
        project.run("check --statistics --output-format concise").stdout,
        "2\tpossibly-unbound\n1\tundefined-name\n"
    );
    let run = project.run("check --output-format json --output-file found.json");
    assert_eq!((run.status, &*run.stdout), (1, ""));
    assert_eq!(
        std::fs::read_to_string(project.path("found.json")).unwrap(),
        project.run("check --output-format json").stdout
    );
    project.run("check --output-file a.py").assert_refused(&["would replace"]);
}

#[test]
fn sarif_tells_of_files_that_were_not_checked() {
    let log = Project::with(&[("a.py", "def")]).run("check --output-format sarif").json();
    let invocation = &log["runs"][0]["invocations"][0];
    assert_eq!(invocation["executionSuccessful"], false);
    assert!(invocation["toolExecutionNotifications"].to_string().contains("a.py:1:"));
}

#[test]
fn github_gets_an_annotation() {
    let expected = format!(
        "::warning title=anabranch (possibly-unbound),file=a.py,line=4,endLine=4,col=12,endColumn=17\
         ::a.py:4:12: possibly-unbound: {MESSAGE} [warning]%0A  line 2: `items` is false\n"
    );
    assert_eq!(output("github").stdout, expected);
}

#[test]
fn a_clean_run_prints_nothing_but_what_the_format_needs() {
    let project = Project::with(&[("a.py", "print(1)\n")]);
    for (format, expected) in [("full", ""), ("concise", ""), ("github", ""), ("json", "[]\n")] {
        let run = project.run(&format!("check --output-format {format}"));
        assert_eq!((run.status, &*run.stdout, &*run.stderr), (0, expected, ""));
    }
}

#[test]
fn columns_count_characters() {
    let project = Project::with(&[("a.py", "print('é😀', größe)\n")]);
    assert_eq!([project.found("", "column"), project.found("", "end_column")], ["13", "18"]);
}

#[cfg(unix)]
#[test]
fn paths_and_source_stay_text() {
    let name = "a,b: 100%\n::error::\x1b[31m\".py";
    let source = "def f(x):\n    if x == '\x1b[2J%0A':\n        y = 1\n    return y\n";
    let project = Project::with(&[(name, source)]);
    assert_eq!(project.found("", "path"), name);
    let print = |format| project.run(&format!("check --output-format {format}")).stdout;
    for format in ["full", "concise", "github", "sarif"] {
        assert!(!print(format).contains('\x1b') && !print(format).contains("\n::"), "{format}");
    }
    assert_eq!(print("concise").lines().count(), 1);
    assert!(print("github").contains(",file=a%2Cb%3A 100%25%0A%3A%3Aerror%3A%3A"));
    assert!(print("github").contains("%250A"));
    assert!(print("sarif").contains("a%2Cb%3A%20100%25%0A%3A%3Aerror%3A%3A%1B%5B31m%22.py"));
}

#[test]
fn distant_marks_are_drawn_with_the_finding_first() {
    let source = FAULTY.replace("    return", &format!("{}    return", "\n".repeat(1000)));
    let drawn = Project::with(&[("a.py", &source)]).run("check").stdout;
    assert!(drawn.contains("--> a.py:1004:12") && drawn.contains("is false"), "{drawn}");
}

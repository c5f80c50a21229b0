//! `ir`, `verify`, `explain` and `completions`, and the flags of every command.

use anabranch::check::Rule;

use crate::project::{FAULTY, Project};

const SHOP: &str = "class Cart:\n    def total(self):\n        def add(x):\n            return x\n        return lambda: add\n";

#[test]
fn ir_prints_text_that_reads_back() {
    let project = Project::with(&[("shop.py", SHOP)]);
    let whole = project.run("ir shop.py").stdout;
    assert_eq!(anabranch::parse_ir(&whole).unwrap().to_string(), whole);
    project.write("shop.ir", &whole);
    for file in ["shop.py", "shop.ir"] {
        let add =
            project.run(&format!("ir {file}::Cart.total.add --passes ssa --no-origins")).stdout;
        assert!(add.ends_with("block0:\n  v0:x = argument x\n  return v0\n}\n"), "{add}");
    }
    project.run("ir shop.py::Cart.totl").assert_refused(&["`Cart.totl`", "nearest: Cart.total,"]);
}

#[test]
fn the_version_decides_what_source_is_valid() {
    let project = Project::with(&[("a.py", "type Number = int\n")]);
    assert_eq!(project.run("verify a.py --python-version 3.12").status, 0);
    project.run("verify a.py --python-version 3.11").assert_refused(&["a.py:1:1: ", "3.11"]);
}

#[test]
fn verify_counts_functions_and_failures() {
    let project = Project::with(&[("shop.py", SHOP)]);
    let summary = |arguments: &str| {
        let run = project.run(&format!("verify . {arguments}"));
        (run.status, run.stdout.lines().last().unwrap().to_owned())
    };
    assert_eq!(summary("--passes cleanup,ssa"), (0, "5 functions verified, 0 failed".into()));
    assert_eq!(summary("--passes ssa,ssa"), (1, "0 functions verified, 5 failed".into()));
    project.write("broken.py", "def");
    assert_eq!(summary(""), (2, "5 functions verified, 1 failed".into()));
}

#[test]
fn bytecode_is_found_whatever_ignore_files_say() {
    let project = Project::with(&[("a.py", FAULTY), (".gitignore", "__pycache__\n*.pyc\n")]);
    let mut python = std::process::Command::new("python3");
    assert!(
        python.args(["-m", "py_compile"]).arg(project.path("a.py")).status().unwrap().success()
    );
    assert_eq!(project.run("verify --bytecode .").stdout, "2 functions verified, 0 failed\n");
    assert_eq!(project.found("--bytecode", "line"), "4");
    assert!(project.run("check --bytecode").stdout.contains("--> __pycache__/a.cpython-3"));
}

#[test]
fn a_package_without_source_may_have_the_name_of_a_tools_folder() {
    let project = Project::with(&[("venv/__init__.pyc", "")]);
    let fixture = "../anabranch-bytecode/tests/fixtures/sample-3.12.pyc";
    std::fs::copy(fixture, project.path("venv/__init__.pyc")).unwrap();
    let named = project.run("verify venv/__init__.pyc").stdout;
    assert!(named.ends_with(" 0 failed\n"), "{named}");
    assert_eq!(project.run("verify --bytecode .").stdout, named);
}

#[test]
fn every_rule_is_listed_and_explained() {
    let project = Project::with(&[]);
    assert_eq!(project.run("explain").stdout.lines().count(), Rule::ALL.len());
    for rule in Rule::ALL {
        let text = project.run(&format!("explain {rule}")).stdout;
        assert!(text.starts_with(&format!("# {rule}")) && text.contains("```python"), "{text}");
    }
}

#[test]
fn completions_know_the_rules() {
    for shell in ["bash", "zsh", "fish"] {
        let script = Project::with(&[]).run(&format!("completions {shell}")).stdout;
        assert!(script.contains("possibly-unbound"), "{shell}");
    }
}

#[test]
fn the_promised_flags_are_there() {
    for (command, flags) in [
        (
            "check",
            "select ignore output-format exit-zero config isolated force-exclude stdin-filename \
             bytecode python-version threads level baseline update-baseline add-ignore statistics watch \
             exclude extend-select output-file show-files python",
        ),
        ("ir", "passes no-origins python-version"),
        ("verify", "passes bytecode python-version threads"),
        ("flow", "analysis format python-version"),
        ("cfg", "format output passes view overlay python-version"),
        ("explore", "output python-version"),
    ] {
        let help = Project::with(&[]).run(&format!("{command} --help")).stdout;
        for flag in flags.split(' ').map(|flag| format!("--{flag}")) {
            assert!(help.split_whitespace().any(|word| word == flag), "{command} {flag}");
        }
    }
}

//! No command writes its output over what it reads.

use crate::project::{FAULTY, Project};

#[track_caller]
fn assert_kept(project: &Project, arguments: &str, name: &str) {
    let before = project.read(name);
    project.run(arguments).assert_refused(&["would replace"]);
    assert_eq!(project.read(name), before, "{arguments}");
}

#[cfg(unix)]
#[test]
fn a_source_is_not_replaced_through_a_link() {
    let project = Project::with(&[("src/a.py", FAULTY)]);
    project.link("alias", "src");
    project.link("out", "src/a.py");
    for command in
        ["check src", "check alias", "explore src", "explore src/a.py", "cfg src/a.py --format dot"]
    {
        for output in ["alias/a.py", "src/a.py", "out"] {
            assert_kept(&project, &format!("{command} -o {output}"), "src/a.py");
        }
    }
}

#[test]
fn imports_configuration_and_baselines_are_not_replaced() {
    let project = Project::with(&[
        ("pyproject.toml", "[tool.anabranch]\nbaseline = 'known'\n"),
        (
            "app/a.py",
            "from lib import halt\ndef f(a):\n    if a:\n        x = 1\n    else:\n        halt()\n    return x\n",
        ),
        ("lib.py", "def halt():\n    print()\n"),
    ]);
    project.run("check --update-baseline");
    for command in ["check app", "explore app", "explore app/a.py"] {
        for name in ["known", "pyproject.toml", "lib.py"] {
            assert_kept(&project, &format!("{command} -o {name}"), name);
        }
    }
    assert_kept(&project, "check --isolated --exclude *.py --baseline known -o known", "known");
    project.write("report", "an earlier one");
    assert_eq!(project.run("check -o report").status, 0);
    assert!(project.read("report").contains("The baseline hides"));
}

#[test]
fn an_empty_module_does_not_become_a_baseline() {
    let project = Project::with(&[("a.py", FAULTY), ("__init__.py", "")]);
    assert_kept(&project, "check --baseline __init__.py --update-baseline", "__init__.py");
}

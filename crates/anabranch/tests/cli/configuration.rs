//! `[tool.anabranch]`, and the flags that override it.

use crate::project::{DOUBTFUL, FAULTY, Project};

/// An unused argument, an unused variable and an undefined name.
const THREE_RULES: &str = "def f(x):\n    y = 1\n    return z\n";

fn configured(table: &str, files: &[(&str, &str)]) -> Project {
    let project = Project::with(files);
    project
        .write("pyproject.toml", format!("[project]\nname = 'p'\n\n[tool.anabranch]\n{table}\n"));
    project
}

#[test]
fn flags_choose_rules() {
    let project = Project::with(&[("a.py", THREE_RULES)]);
    assert_eq!(project.found("", "name"), "y z");
    assert_eq!(project.found("--select all", "name"), "x y z");
    assert_eq!(project.found("--extend-select unused-argument", "name"), "x y z");
    assert_eq!(project.found("--select unused-argument,undefined-name", "name"), "x z");
    assert_eq!(
        project.found("--select all --ignore unused-variable --ignore unbound", "name"),
        "x z"
    );
    assert_eq!([project.run("check").status, project.run("check --exit-zero").status], [1, 0]);
}

#[test]
fn flags_override_the_table() {
    let project =
        configured("select = ['all']\nignore = ['undefined-name']", &[("a.py", THREE_RULES)]);
    assert_eq!(project.found("", "name"), "x y");
    assert_eq!(project.found("--ignore unused-variable", "name"), "x");
    assert_eq!(project.found("--select undefined-name", "name"), "z");
    assert_eq!(project.found("--isolated", "name"), "y z");
    project.write("other.toml", "tool.anabranch.select = ['unused-variable']");
    assert_eq!(project.found("--config other.toml", "name"), "y");
}

#[test]
fn the_nearest_table_holds() {
    let files = ["a.py", "own/b.py", "plain/c.py"].map(|name| (name, THREE_RULES));
    let project = configured("select = ['unused-argument']", &files);
    project
        .write("own/pyproject.toml", "\u{feff}[tool.anabranch]\r\nselect = ['undefined-name']\r\n");
    project.write("plain/pyproject.toml", "{{ a template, not TOML }}");
    assert_eq!(project.found("", "name"), "x z x");
}

#[test]
fn excluded_files_are_read_only_when_named() {
    let files = ["a.py", "made/b.py", "sub/made/c.py", "sub/d_pb2.py", "old/e.py", "sub/old/f.py"];
    let table = "exclude = ['made', '*_pb2.py', './old']";
    let project = configured(table, &files.map(|name| (name, FAULTY)));
    assert_eq!(project.found("", "path"), "a.py sub/old/f.py");
    assert_eq!(project.found("made sub/d_pb2.py", "path"), "made/b.py sub/d_pb2.py");
    assert_eq!(project.found("--force-exclude a.py made/b.py sub/d_pb2.py", "path"), "a.py");
}

#[test]
fn forced_exclusion_agrees_with_a_search_of_the_folder() {
    let names = ["a.py", "gen/keep.py", "part/drop.py", "part/keep.py", "vendor/lib/b.py"];
    let table = "exclude = ['vendor', 'gen', '!gen/keep.py', 'part/*', '!part/keep.py']";
    let project = configured(table, &names.map(|name| (name, FAULTY)));
    project.write("vendor/lib/pyproject.toml", "[tool.anabranch]\n");
    let forced = format!("--force-exclude {}", names.join(" "));
    assert_eq!(
        [project.found("", "path"), project.found(&forced, "path")],
        ["a.py part/keep.py"; 2]
    );
    let listed_in = |folder, name| {
        let mut command = project.command(&format!("check --show-files --force-exclude {name}"));
        command.current_dir(project.path(folder)).output().unwrap().stdout
    };
    assert_eq!(listed_in("vendor/lib", "b.py"), b"b.py\n");
    assert_eq!(listed_in("gen", "keep.py"), b"");
}

#[test]
fn rules_can_be_ignored_for_some_files() {
    let table = "per-file-ignores = { 'tests/*' = ['undefined-name'], '__init__.py' = ['all'] }";
    let files = ["a.py", "p/__init__.py", "tests/deep/b.py"].map(|name| (name, THREE_RULES));
    let project = configured(table, &files);
    assert_eq!(project.found("", "name"), "y z y");
    let piped =
        project.run_on("check --output-format json --stdin-filename tests/c.py -", THREE_RULES);
    assert_eq!((&piped.json()[0]["path"], piped.json().get(1)), (&"tests/c.py".into(), None));
}

#[test]
fn a_negated_pattern_ignores_rules_everywhere_else() {
    let files = ["src/a.py", "tests/b.py"].map(|name| (name, THREE_RULES));
    assert_eq!(
        configured("per-file-ignores = { '!src/*' = ['all'] }", &files).found("", "path"),
        "src/a.py src/a.py"
    );
}

#[test]
fn the_level_decides_what_is_shown_and_the_status() {
    let project = configured("", &[("a.py", DOUBTFUL)]);
    let run = project.run("check");
    assert_eq!(
        (run.status, &*run.stdout),
        (0, "No problems in 1 file. 1 hint is left out; `--level hint` shows it.\n")
    );
    assert_eq!(project.run("check --level hint").status, 1);
    let files = [("a.py", DOUBTFUL), ("b.py", FAULTY), ("c.py", "z\n")];
    assert_eq!(configured("level = 'hint'", &files).found("", "level"), "hint warning error");
    assert_eq!(configured("level = 'hint'", &files).found("--level error", "level"), "error");
}

#[test]
fn the_versions_come_from_the_project() {
    let source = "import sys\nif sys.version_info < (3, 11):\n    print(ExceptionGroup)\nclass Node:\n    next: Node\n";
    let messages = |required: &str, flags: &str| {
        let project = Project::with(&[
            ("a.py", source),
            ("pyproject.toml", &format!("[project]\nrequires-python = '{required}'\n")),
        ]);
        project.found(flags, "name")
    };
    assert_eq!(
        [messages(">=3.10", ""), messages(">=3.11", ""), messages(">=3.14", "")],
        ["ExceptionGroup Node", "Node", ""]
    );
    assert_eq!(messages(">=3.10", "--python-version 3.14"), "");
}

#[test]
fn an_entry_may_name_a_method_and_is_reported_if_it_names_nothing() {
    let app = "class App:\n    def stop(self):\n        self.hook()\n";
    let user = "from app import App\ndef f(app: App, x):\n    if x:\n        y = 1\n    else:\n        app.stop()\n    return y\n";
    let files = [("app.py", app), ("user.py", user)];
    assert_eq!(configured("", &files).found("", "name"), "y");
    let run = configured("no-return = ['app.App.stop', 'app.App.stpo']", &files).run("check");
    assert_eq!((run.status, run.stderr.lines().count()), (0, 1), "{run:?}");
    assert!(run.stderr.contains("`app.App.stpo` in `no-return` names nothing"), "{run:?}");
}

#[test]
fn the_checker_can_be_told_about_other_code() {
    let source = "from app import die, quietly\n\
                  def f(x):\n    if x:\n        a = _('a')\n    else:\n        die()\n\
                  \x20   with quietly():\n        b = int(x)\n    return a, b\n";
    assert_eq!(configured("level = 'hint'", &[("a.py", source)]).found("", "name"), "_ a b");
    let table = "version = 1\nbuiltins = ['_']\nno-return = ['app.die']\n\
                 swallowing-managers = ['app.quietly']\npython-version = '3.12'";
    assert_eq!(configured(table, &[("a.py", source)]).found("", "name"), "b");
}

#[test]
fn a_wrong_key_or_value_names_itself_once() {
    for (table, expected) in [
        ("selct = []", &["pyproject.toml:5: ", "`selct`", "`select`"][..]),
        ("ignore = [\n'unbond',\n]", &["`unbond`", "ignore", "possibly-unbound"]),
        ("builtins = '_'", &["builtins", "expected a sequence"]),
        ("exclude = ['a{']", &["`exclude`", "a{"]),
        ("per-file-ignores = { 'a.py' = ['F821'] }", &["`F821`", "per-file-ignores"]),
        ("python-version = '2.7'", &["`python-version`", "2.7"]),
        ("level = 'note'", &["`level`", "hint"]),
        ("version = 2", &["`version`", "reads up to 1"]),
        ("select = [", &["pyproject.toml:5: "]),
    ] {
        let run = configured(table, &[("a.py", FAULTY), ("b.py", FAULTY)]).run("check");
        run.assert_refused(expected);
        assert_eq!((run.stderr.matches("error:").count(), &*run.stdout), (1, ""), "{run:?}");
    }
}

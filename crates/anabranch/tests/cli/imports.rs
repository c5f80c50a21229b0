//! How imports are followed, and that findings do not depend on what else is checked.

use crate::project::Project;

const DIES: &str = "def halt():\n    raise SystemExit\n";

/// `y` is bound wherever it is read, if `halt` never returns.
fn user(import: &str, call: &str) -> String {
    format!(
        "{import}\ndef f(x):\n    if x:\n        y = 1\n    else:\n        {call}()\n    return y\n"
    )
}

#[test]
fn every_way_to_import_is_followed() {
    for (import, call) in [
        ("from shop.errors import halt", "halt"),
        ("from shop import halt as stop", "stop"),
        ("import shop.errors", "shop.errors.halt"),
        ("import shop.errors as errors", "errors.halt"),
        ("from . import errors", "errors.halt"),
        ("from .errors import *", "halt"),
        ("from .cycle import halt", "halt"),
        ("from space.part import halt", "halt"),
    ] {
        let project = Project::with(&[
            ("pyproject.toml", ""),
            ("src/shop/__init__.py", "from .errors import halt\n"),
            ("src/shop/cycle.py", "from .user import f\nfrom . import halt\n"),
            ("src/shop/errors.py", DIES),
            ("src/shop/user.py", &user(import, call)),
            ("src/space/part.py", DIES),
        ]);
        assert_eq!(project.found("--level hint src/shop/user.py", "name"), "", "{import}");
        project.write("src/shop/errors.py", "def halt():\n    print()\n");
        project.write("src/space/part.py", "def halt(:\n");
        assert_eq!(project.found("src/shop/user.py", "name"), "y", "{import}");
    }
}

#[test]
fn an_absolute_import_does_not_find_a_subpackage_of_that_name() {
    let project = Project::with(&[
        ("shop/__init__.py", ""),
        ("shop/tls/__init__.py", ""),
        ("shop/tls/errors.py", DIES),
        ("shop/tls/user.py", &user("from tls.errors import halt", "halt")),
    ]);
    assert_eq!(project.found("shop", "name"), "y");
    project.write("shop/pyproject.toml", "");
    assert_eq!(project.found("shop", "name"), "");
}

#[test]
fn an_environment_is_read_stubs_first_and_never_run() {
    let site = "env/lib/python3.12/site-packages";
    let project =
        Project::with(&[("a.py", &user("from dep import halt", "halt")), ("env/pyvenv.cfg", "")]);
    project.write(format!("{site}/dep/__init__.py"), "open('ran', 'w')\ndef halt():\n    hook()\n");
    assert_eq!(project.found("--python env", "name"), "y");
    project.write(
        format!("{site}/dep-stubs/__init__.pyi"),
        "from typing import NoReturn\ndef halt() -> NoReturn: ...\n",
    );
    assert_eq!([project.found("--python env", "name"), project.found("", "name")], ["", "y"]);
    assert_eq!(
        project.command("check").env("VIRTUAL_ENV", project.path("env")).status().unwrap().code(),
        Some(0)
    );
    assert!(!project.path("ran").exists());
}

#[test]
fn a_caller_in_another_file_settles_a_hint() {
    let units = "def factor(unit):\n    if unit == 's':\n        size = 1\n    elif unit == 'm':\n        size = 60\n    return size\n";
    let project = Project::with(&[
        ("units.py", units),
        ("main.py", "from units import factor\nfactor('h')\n"),
    ]);
    assert_eq!(project.found("--level hint units.py", "level"), "hint");
    let finding = &project.run("check --output-format json").json()[0];
    assert_eq!(
        [&finding["path"], &finding["level"], &finding["witness"][0]["path"]],
        ["units.py", "warning", "main.py"]
    );
    assert!(project.run("check").stdout.contains("factor('h')"));
    assert_eq!(
        project.run("check main.py units.py --threads 1"),
        project.run("check units.py main.py --threads 4")
    );
}

#[test]
fn checking_fewer_files_never_shows_more() {
    let private = "def _pick(kind):\n    if kind == 1:\n        y = 1\n    return y\n";
    let project = Project::with(&[
        ("p/__init__.py", ""),
        ("p/a.py", private),
        ("p/b.py", "from .a import _pick\n_pick(1)\n"),
    ]);
    assert_eq!(
        [project.found("--level hint", "name"), project.found("--level hint p/a.py", "name")],
        ["", ""]
    );
    project.write("other.py", "from p.a import _pick\n_pick(2)\n");
    assert_eq!([project.found("", "name"), project.found("p/a.py", "name")], ["y", ""]);
}

#[test]
fn a_name_for_type_checkers_may_be_planted_by_the_module_it_comes_from() {
    let user = "import typing\nif typing.TYPE_CHECKING:\n    from .kinds import NULL\n\
                def f():\n    return NULL\n";
    let project = Project::with(&[
        ("shop/__init__.py", ""),
        ("shop/api.py", user),
        ("shop/kinds.py", "NULL = 0\n"),
    ]);
    assert_eq!(project.found("shop/api.py", "level"), "error");
    project.write("shop/kinds.py", "from . import api\napi.NULL = NULL = 0\n");
    assert_eq!(project.found("--level hint shop/api.py", "level"), "hint");
}

#[test]
fn names_that_the_package_supplies_are_only_hints() {
    let loader = "def load(path):\n    exec(open(path).read(), {\"registry\": {}})\n";
    let project = Project::with(&[
        ("shop/__init__.py", "from . import tax\ntax.rate = 1\n"),
        ("shop/loader.py", loader),
        ("shop/plugin.py", "registry.clear()\nregister.clear()\n"),
        ("shop/tax.py", "def total():\n    return rate\n"),
    ]);
    assert_eq!(project.found("shop", "name"), "register");
    assert_eq!(project.found("--level hint shop", "name"), "registry register rate");
}

#[test]
fn a_decorator_may_add_to_what_a_star_import_brings() {
    let exporting = "def export(f):\n    __all__.append(f.__name__)\n    return f\n";
    let project = Project::with(&[
        ("a.py", "from b import *\nhalt()\n"),
        ("b.py", &format!("__all__ = ['export']\n{exporting}@export\n{DIES}")),
    ]);
    assert_eq!(project.found("--level hint", "name"), "");
}

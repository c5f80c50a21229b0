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
    assert_eq!(left("# noqa", ""), "y z");
    assert_eq!(left("import os  # flake8: noqa", ""), "y z");
    assert_eq!(left("", "  # flake8: noqa"), "");
}

#[test]
fn ruffs_other_comments_cover_what_they_do_in_ruff() {
    let source = "\
a  # ruff: ignore[F821]
# ruff: ignore[F821]
print(b,
      c)
d
def f():
    # ruff: disable[F821]
    e
    # ruff: enable[F821]
    g
    # ruff: disable[F821]
    h
print(i, '''
''')  # noqa: F821
j  # noqa: F821x
";
    assert_eq!(Project::with(&[("a.py", source)]).found("", "name"), "d g j");
}

#[test]
fn a_comment_of_ours_that_silences_nothing_is_reported() {
    let source = "print(1)  # anabranch: ignore\nz  # anabranch: ignore[undefined-name, dead-store]\nprint(2)  # noqa\n";
    let project = Project::with(&[("a.py", source)]);
    assert_eq!(
        [project.found("", "rule"), project.found("", "line")],
        ["unused-ignore unused-ignore", "1 2"]
    );
    assert_eq!(project.found("--ignore dead-store,unreachable", "line"), "");
}

#[test]
fn added_comments_keep_the_encoding_the_line_ends_and_other_comments() {
    let project = Project::with(&[]);
    project.write("a.py", b"# coding: latin-1\r\ndef f():\r\n    y = z  # caf\xe9\r\n    print(w, '''\r\n''')\r\n    v = u  # anabranch: ignore[unused-variable] why");
    let run = project.run("check --add-ignore");
    assert_eq!((run.status, &*run.stdout), (0, "Silenced 4 findings in 1 file.\n"));
    let expected = b"# coding: latin-1\r\ndef f():\r\n    y = z  # caf\xe9  # anabranch: ignore[undefined-name, unused-variable]\r\n    print(w, '''\r\n\
        ''')  # anabranch: ignore[undefined-name]\r\n    v = u  # anabranch: ignore[unused-variable, undefined-name] why";
    assert_eq!(
        std::fs::read(project.path("a.py")).unwrap().escape_ascii().to_string(),
        expected.escape_ascii().to_string()
    );
    assert_eq!(project.run("check").status, 0);
}

#[test]
fn a_misspelt_rule_gets_a_warning() {
    let run = Project::with(&[("a.py", "z  # anabranch: ignore[undefined]\n")]).run("check");
    assert_eq!(run.status, 1);
    assert!(run.stderr.starts_with("warning: a.py:1: unknown rule `undefined`"), "{run:?}");
}

#[test]
fn comments_are_added_beside_spaces_that_are_not_ascii() {
    let project = Project::with(&[("a.py", "print(y)  # why\u{a0}\nprint(z)  # why\u{3000} \n")]);
    project.write(
        "b.py",
        b"# coding: latin-1\ndef f():\n    y = z  # anabranch: ignore[\xa0unused-variable]\n",
    );
    let run = project.run("check --add-ignore");
    assert_eq!((run.status, &*run.stdout), (0, "Silenced 3 findings in 2 files.\n"), "{run:?}");
    assert!(project.read("a.py").starts_with("print(y)  # why\u{a0}  # anabranch: ignore["));
    assert_eq!(project.found("", "name"), "");
}

#[cfg(unix)]
#[test]
fn a_file_that_gets_comments_stays_the_same_file_under_all_its_names() {
    use std::os::unix::fs::MetadataExt;
    let project = Project::with(&[("a.py", "print(z)\n")]);
    project.link("soft.py", "a.py");
    std::fs::hard_link(project.path("a.py"), project.path("hard.py")).unwrap();
    let inode = || project.path("a.py").metadata().unwrap().ino();
    let (before, run) = (inode(), project.run("check --add-ignore"));
    assert_eq!((run.status, &*run.stdout), (0, "Silenced 1 finding in 1 file.\n"), "{run:?}");
    assert_eq!(project.read("hard.py"), "print(z)  # anabranch: ignore[undefined-name]\n");
    assert_eq!(inode(), before);
}

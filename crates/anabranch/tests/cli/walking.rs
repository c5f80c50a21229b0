//! Which files are read, and in what order.

use crate::project::{FAULTY, Project};

fn faulty(names: &[&str]) -> Project {
    Project::with(&names.iter().map(|&name| (name, FAULTY)).collect::<Vec<_>>())
}

#[test]
fn ignore_files_hold_with_or_without_a_repository() {
    let project = faulty(&["a.py", "made/b.py", "sub/c.py", "sub/c_pb2.py", ".ci/d.py", "e.txt"]);
    project.write(".gitignore", "made/\n*_pb2.py\n");
    assert_eq!(project.found("", "path"), ".ci/d.py a.py sub/c.py");
    project.write(".git/HEAD", "");
    assert_eq!(project.found(".", "path"), ".ci/d.py a.py sub/c.py");
    assert_eq!(project.found("sub", "path"), "sub/c.py");
}

#[test]
fn an_ignore_file_outside_the_repository_does_not_reach_into_it() {
    let project = faulty(&["repo/a.py", "repo/b.py"]);
    project.write(".gitignore", "a.py\n");
    project.write("repo/.git/HEAD", "");
    assert_eq!(project.found("repo", "path"), "repo/a.py repo/b.py");
}

#[test]
fn environments_are_skipped_whatever_their_name() {
    let project = faulty(&[".venv/a.py", "venv/a.py", "mine/lib/a.py", "src/venv/__init__.py"]);
    project.write("mine/pyvenv.cfg", "");
    assert_eq!(project.found("", "path"), "src/venv/__init__.py");
}

#[test]
fn a_named_file_or_folder_is_always_read() {
    let project = faulty(&["made/a.py", "env/lib/b.py", "script"]);
    project.write(".gitignore", "made/*\nscript\n");
    project.write("env/pyvenv.cfg", "");
    project.write("env/.gitignore", "*\n");
    for (named, expected) in [
        ("made", "made/a.py"),
        ("made/a.py script", "made/a.py script"),
        ("env", "env/lib/b.py"),
        ("env/lib", "env/lib/b.py"),
    ] {
        assert_eq!(project.found(named, "path"), expected);
    }
}

#[test]
fn a_file_named_twice_is_read_once() {
    assert_eq!(faulty(&["sub/a.py"]).found("sub ./sub/a.py sub/../sub/a.py .", "path"), "sub/a.py");
}

#[test]
fn finding_no_file_fails_unless_all_are_excluded() {
    Project::with(&[]).run("check").assert_refused(&["no file to check"]);
    let project = faulty(&["a.py", ".venv/b.py"]);
    for arguments in ["--exclude a.py", "--force-exclude .venv/b.py"] {
        let run = project.run(&format!("check {arguments}"));
        assert_eq!((run.status, &*run.stderr), (0, "warning: every file is excluded\n"));
    }
}

#[test]
fn a_folder_gives_every_kind_of_source() {
    let project = faulty(&["a.py", "b.pyi", "c.pyw", "d.ipynb", "e.pyx"]);
    assert_eq!(project.run("check --show-files").stdout, "a.py\nb.pyi\nc.pyw\nd.ipynb\n");
}

#[test]
fn the_order_does_not_depend_on_threads() {
    let project = Project::with(&[]);
    for index in 0..60 {
        project
            .write(format!("m{index:02}.py"), FAULTY.repeat(1 + 40 * usize::from(index % 7 == 0)));
    }
    let alone = project.run("check --threads 1");
    assert_eq!(alone.status, 1);
    assert_eq!(project.run("check --threads 8"), alone);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let project = Project::with(&[("a.py", &FAULTY.repeat(2000))]);
    for (command, status) in [("check", 1), ("ir a.py", 0)] {
        let mut child = project.command(command).spawn().unwrap();
        drop(child.stdout.take());
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(status), Vec::new()));
    }
}

#[cfg(unix)]
#[test]
fn links_to_files_are_read_and_loops_end() {
    use std::os::unix::fs::symlink;

    let project = faulty(&["sub/a.py"]);
    symlink("..", project.path("sub/up")).unwrap();
    symlink("sub/a.py", project.path("link.py")).unwrap();
    assert_eq!(project.found("", "path"), "link.py sub/a.py");

    symlink("loop.py", project.path("loop.py")).unwrap();
    let run = project.run("check --output-format concise");
    run.assert_refused(&["loop.py: ", "symbolic links"]);
    assert_eq!(run.stdout.lines().count(), 2);
}

#[cfg(target_os = "linux")]
#[test]
fn a_path_need_not_be_utf8() {
    use std::os::unix::ffi::OsStrExt;

    let project = Project::with(&[]);
    project.write(std::ffi::OsStr::from_bytes(b"caf\xe9.py"), FAULTY);
    assert_eq!(project.found("", "path"), "caf\u{fffd}.py");
    assert!(project.run("check --output-format sarif").stdout.contains(r#""uri":"caf%E9.py""#));
}

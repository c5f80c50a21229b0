//! Files as people save them, and files that cannot be checked.

use crate::project::{FAULTY, Project};

#[test]
fn the_way_a_file_is_saved_changes_no_finding() {
    let text = "# café\n\ndef f(é):\n    if é:\n        ﬁle = 1\n    return ('é', file)\n";
    let latin1 = text.replace("# café", "# coding: latin-1").replace('ﬁ', "fi");
    let project = Project::with(&[("a.py", text)]);
    let clean = project.run("check --output-format concise");
    assert!(clean.stdout.starts_with("a.py:6:18: possibly-unbound: "), "{clean:?}");
    for saved in [
        text.replace('\n', "\r\n").into_bytes(),
        text.replace('\n', "\r").into_bytes(),
        format!("\u{feff}{text}").into_bytes(),
        text.replace("\n\n", "\n\x0c\n").into_bytes(),
        text.trim_end().as_bytes().to_vec(),
        latin1.chars().map(|character| u8::try_from(character).unwrap()).collect(),
    ] {
        project.write("a.py", saved);
        assert_eq!(project.run("check --output-format concise"), clean);
        assert!(project.run("check").stdout.contains("6 |     return ('é', file)\n"));
    }
}

#[test]
fn a_bad_file_is_named_and_the_rest_are_checked() {
    let project = Project::with(&[("a.py", "x = 1\ndef f(:\n"), ("z.py", FAULTY)]);
    project.write("b.py", b"x = 1\ny = 'caf\xe9'\n");
    project.write("c.pyc", b"not bytecode at all");
    let run = project.run("check --output-format json --exit-zero . c.pyc missing.py");
    run.assert_refused(&["a.py:2:7: ", "b.py:2:9: ", "UTF-8", "c.pyc: ", "missing.py: No such"]);
    assert_eq!([&run.json()[0]["rule"], &run.json()[1]["path"]], ["syntax-error", "z.py"]);
}

#[test]
fn a_file_past_the_limit_is_refused_unread() {
    let project = Project::with(&[]);
    std::fs::File::create(project.path("huge.py")).unwrap().set_len(1 << 36).unwrap();
    project.run("check").assert_refused(&["huge.py: ", "16 MiB"]);
}

#[cfg(target_os = "linux")]
#[test]
fn endless_input_and_a_full_disk_are_errors() {
    let project = Project::with(&[("a.py", FAULTY)]);
    project.run("check /dev/zero").assert_refused(&["16 MiB"]);
    let full = std::fs::OpenOptions::new().write(true).open("/dev/full").unwrap();
    let output = project.command("check").stdout(full).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write to standard output"));
}

#[test]
fn wrong_arguments_name_themselves() {
    let project = Project::with(&[("a.py", FAULTY)]);
    project.run("check --select unbond").assert_refused(&["unbond", "possibly-unbound"]);
    project.run("check --threads 0").assert_refused(&["--threads"]);
    project.run("check --python-version 3.7").assert_refused(&["3.7", "3.8 to 3.15"]);
    project.run("ir a.py --passes sas").assert_refused(&["sas", "out-of-ssa"]);
    project.run("explain F821").assert_refused(&["F821", "undefined-name"]);
}

#[cfg(target_os = "linux")]
#[test]
fn many_threads_fit_in_4_gb_of_address_space() {
    let project = Project::with(&[]);
    let long = "print((1, 2), [3, 4])\n".repeat(5000);
    (0..128).for_each(|index| project.write(format!("m{index}.py"), &long));
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", "ulimit -v 4000000 && \"$0\" check --threads 128"]);
    let output = shell.arg(env!("CARGO_BIN_EXE_anabranch")).current_dir(project.path("")).output();
    assert_eq!(output.unwrap().status.code(), Some(0));
}

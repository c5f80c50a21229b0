//! Runs CPython: `$PYTHON`, or else `python3`.

use std::process::Command;

use anabranch_ir::PythonVersion;

/// What Python prints when it is run with these arguments.
pub(crate) fn run(arguments: &[&str]) -> String {
    let python = std::env::var_os("PYTHON").unwrap_or_else(|| "python3".into());
    let output = Command::new(python).args(["-I", "-Xutf8"]).args(arguments).output();
    let output = output.expect("Python is installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Calls `differences` with each file of the standard library and the lines that `oracle.py`
/// prints for it, and fails if it finds any.
pub(crate) fn compare_library(
    what: &str,
    differences: impl Fn(&[u8], PythonVersion, Vec<&str>) -> Vec<String>,
) {
    let output = run(&[concat!(env!("CARGO_MANIFEST_DIR"), "/tests/source/oracle.py"), what]);
    let mut sections = output.split("\nFILE ");
    let version = sections.next().unwrap().parse().unwrap();
    let mut report = Vec::new();
    let mut files = 0;
    for mut lines in sections.map(str::lines) {
        let path = lines.next().unwrap();
        let found = differences(&std::fs::read(path).unwrap(), version, lines.collect());
        report.extend(found.iter().map(|difference| format!("{path}: {difference}")));
        files += 1;
    }
    assert!(files > 500, "only {files} files were read");
    assert!(report.is_empty(), "{} differences:\n{}", report.len(), report.join("\n"));
}

/// The lines of `these` that `those` lacks, or has fewer times.
pub(crate) fn surplus<'a>(these: &[&'a str], those: &[&str]) -> Vec<&'a str> {
    let mut counts = std::collections::HashMap::new();
    those.iter().for_each(|&line| *counts.entry(line).or_insert(0) += 1);
    let mut is_surplus = |line: &str| match counts.get_mut(line) {
        Some(count @ 1..) => {
            *count -= 1;
            false
        }
        _ => true,
    };
    these.iter().copied().filter(|line| is_surplus(line)).collect()
}

//! Any bytes are refused as a baseline, or hide no more findings than they have lines.

#![no_main]

use std::sync::LazyLock;

use anabranch_project::{Configuration, Options, Workspace};

static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (path, baseline) = (FOLDER.path().join("a.py"), FOLDER.path().join("baseline"));
    std::fs::write(&baseline, bytes).unwrap();
    let mut options = Options::default();
    (options.configuration, options.baseline) = (Configuration::Isolated, Some(baseline));
    let Ok(mut workspace) = Workspace::new(vec![path.clone()], options) else { return };
    workspace.set_text(&path, "def f():\n    return a, b, c\n".into());
    let Ok(report) = workspace.check(&path) else { return };
    assert!(report.shown().count() + bytes.split(|&it| it == b'\n').count() >= 3);
    workspace.orphaned_entries();
});

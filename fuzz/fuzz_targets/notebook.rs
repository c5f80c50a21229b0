//! Any bytes are refused as a notebook, or are checked and each finding has a place in a cell.

#![no_main]

use std::path::Path;

use anabranch_project::{Configuration, Options, Workspace};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let path = Path::new("fuzzed.ipynb");
    let mut options = Options::default();
    options.configuration = Configuration::Isolated;
    let mut workspace = Workspace::new(vec![path.into()], options).unwrap();
    workspace.set_contents(path, Some(bytes.to_vec()));
    let Ok(report) = workspace.check(path) else { return };
    for entry in report.shown() {
        assert!(report.lowered.file.place(entry.finding.span).cell.is_some());
    }
});

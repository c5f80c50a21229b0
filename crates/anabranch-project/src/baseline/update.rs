//! `--update-baseline`

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::{Baseline, Header, Known, VERSION};
use crate::disk::{would_replace, write_whole};
use crate::error::Error;
use crate::report::{Report, Standing};
use crate::workspace::Workspace;

/// Collects what a run finds, to write the baselines at its end.
#[derive(Default)]
pub struct BaselineUpdate(BTreeMap<PathBuf, Baseline>);

impl BaselineUpdate {
    /// Replaces a file's entries by its findings. Those of other files and rules are kept.
    pub fn add(&mut self, workspace: &Workspace, report: &Report) -> Result<(), Error> {
        let missing = || {
            Error(
                "--update-baseline needs --baseline FILE, or `baseline` in [tool.anabranch]"
                    .to_owned(),
            )
        };
        let old: Arc<Baseline> = workspace.baseline(&report.file().path)?.ok_or_else(missing)?;
        let baseline = self.0.entry(old.file.clone()).or_insert_with(|| Baseline::clone(&old));
        if report.has_syntax_errors() {
            return Ok(());
        }
        let key = baseline.folder.key(&report.file().path);
        let known = baseline.known.entry(key.clone()).or_default();
        known.retain(|it| !it.is_of(report.rules));
        let found = report.entries.iter().filter(|it| it.standing != Standing::BelowLevel);
        known.extend(found.chain(&report.undecided).map(|entry| Known::new(&key, entry)));
        known.sort_unstable();
        Ok(())
    }

    /// Writes each baseline without the files that are gone or excluded, and gives its size.
    pub fn write(self, workspace: &Workspace) -> Result<Vec<(PathBuf, usize)>, Error> {
        let write = |mut baseline: Baseline| {
            // An empty module reads as an empty baseline.
            if would_replace(&baseline.file, &workspace.files().paths) {
                return Err(Error::in_file(
                    &baseline.file,
                    "the baseline would replace a file that is being checked",
                ));
            }
            baseline.orphans(workspace).iter().for_each(|key| _ = baseline.known.remove(key));
            let known: Vec<_> = baseline.known.values().flatten().collect();
            let lines = [serde_json::to_string(&Header { version: VERSION })]
                .into_iter()
                .chain(known.iter().map(serde_json::to_string));
            let text: String =
                lines.map(|line| line.expect("strings always serialise") + "\n").collect();
            write_whole(&baseline.file, text.as_bytes())
                .map_err(|it| Error::in_file(&baseline.file, format!("cannot write: {it}")))?;
            Ok((baseline.file.clone(), known.len()))
        };
        self.0.into_values().map(write).collect()
    }
}

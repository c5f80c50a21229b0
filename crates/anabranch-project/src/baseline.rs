//! The file of known findings: a line of JSON for its version, and then one for each finding.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anabranch_check::Rule;
use serde::{Deserialize, Serialize};

use crate::disk::{absolute, relative, write_whole};
use crate::error::Error;
use crate::report::{Entry, Report, Standing};
use crate::workspace::Workspace;

const VERSION: u32 = 1;

#[derive(Deserialize, Serialize)]
struct Header {
    version: u32,
}

#[derive(Clone, Deserialize, Serialize, PartialEq, Eq, PartialOrd, Ord)]
struct Known {
    path: String,
    function: String,
    rule: String,
    name: String,
    fingerprint: String,
}

#[derive(Clone)]
pub(crate) struct Baseline {
    file: PathBuf,
    /// By path, each list sorted.
    known: BTreeMap<String, Vec<Known>>,
}

impl Baseline {
    /// A file that is missing is empty, if it is about to be written.
    pub(crate) fn read(file: &Path, is_updated: bool) -> Result<Self, Error> {
        let mut baseline = Self { file: absolute(file), known: BTreeMap::new() };
        let text = match std::fs::read_to_string(file) {
            Err(error) if error.kind() == ErrorKind::NotFound && is_updated => return Ok(baseline),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Err(Error::in_file(
                    file,
                    "there is no such baseline; --update-baseline writes it",
                ));
            }
            text => text.map_err(|error| Error::in_file(file, error))?,
        };
        let invalid = |number: usize, line: &str, error: serde_json::Error| match line
            .starts_with(['<', '=', '>'])
        {
            true => Error::at(
                file,
                format!(
                    "{number}: the baseline has a merge conflict; keep the lines of both sides"
                ),
            ),
            false => Error::at(
                file,
                format!(
                    "{number}: this is not a line of a baseline: {}",
                    error.to_string().replace(" line 1 ", " ")
                ),
            ),
        };
        let mut lines = (1..)
            .zip(text.trim_start_matches('\u{feff}').lines())
            .filter(|it| !it.1.trim().is_empty());
        let header = lines
            .next()
            .map(|(number, line)| {
                serde_json::from_str(line).map_err(|it| invalid(number, line, it))
            })
            .transpose()?;
        if let Some(Header { version }) =
            header.filter(|it: &Header| !(1..=VERSION).contains(&it.version))
        {
            return Err(Error::in_file(
                file,
                format!(
                    "the baseline is of version {version}, and this Anabranch reads up to {VERSION}"
                ),
            ));
        }
        for (number, line) in lines {
            let known: Known =
                serde_json::from_str(line).map_err(|it| invalid(number, line, it))?;
            baseline.known.entry(known.path.clone()).or_default().push(known);
        }
        baseline.known.values_mut().for_each(|it| it.sort_unstable());
        Ok(baseline)
    }

    fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(&self.file)
    }

    /// A file's path from the baseline's folder, the same on every platform.
    fn key(&self, path: &Path) -> String {
        relative(&absolute(path), self.folder())
            .iter()
            .map(|it| it.to_string_lossy())
            .collect::<Vec<_>>()
            .join("/")
    }

    /// Whether a report tells if an entry still holds.
    fn is_covered(report: &Report, known: &Known) -> bool {
        !report.has_syntax_errors()
            && known.rule.parse().is_ok_and(|rule| report.rules.contains(rule))
    }

    /// Marks the findings that it has. Each entry hides one, and those that are shown come first.
    pub(crate) fn apply(&self, report: &mut Report) {
        let key = self.key(&report.file().path);
        let Some(known) = self.known.get(&key) else { return };
        let mut unmatched = BTreeMap::<&Known, usize>::new();
        known.iter().for_each(|it| *unmatched.entry(it).or_default() += 1);
        for standing in [Standing::Shown, Standing::BelowLevel] {
            for entry in report.entries.iter_mut().filter(|it| it.standing == standing) {
                if entry.finding.rule != Rule::SyntaxError
                    && take(&mut unmatched, &Known::new(&key, entry))
                {
                    entry.standing = Standing::Known;
                }
            }
        }
        unmatched.retain(|it, count| *count > 0 && Self::is_covered(report, it));
        report.stale = unmatched.values().sum();
    }

    /// How many entries are for files under these paths that no longer exist.
    pub(crate) fn orphans(&self, roots: &[PathBuf]) -> usize {
        self.known.iter().filter(|it| self.is_gone(it.0, roots)).map(|it| it.1.len()).sum()
    }

    fn is_gone(&self, key: &str, roots: &[PathBuf]) -> bool {
        let path = absolute(&self.folder().join(key));
        roots.iter().any(|root| path.starts_with(absolute(root))) && !path.exists()
    }
}

/// Uses up one of the entries that are like this one, if any is left.
fn take(counts: &mut BTreeMap<&Known, usize>, wanted: &Known) -> bool {
    counts.get_mut(wanted).filter(|it| **it > 0).map(|it| *it -= 1).is_some()
}

impl Known {
    fn new(path: &str, Entry { finding, fingerprint, .. }: &Entry) -> Self {
        let (function, rule, name) =
            (finding.function.clone(), finding.rule.to_string(), finding.name.clone());
        Self {
            path: path.to_owned(),
            function,
            rule,
            name,
            fingerprint: format!("{fingerprint:016x}"),
        }
    }
}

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
        let key = baseline.key(&report.file().path);
        let known = baseline.known.entry(key.clone()).or_default();
        known.retain(|it| !Baseline::is_covered(report, it));
        let is_kept =
            |entry: &&Entry| entry.standing != Standing::BelowLevel && !report.has_syntax_errors();
        known.extend(report.entries.iter().filter(is_kept).map(|entry| Known::new(&key, entry)));
        known.sort_unstable();
        Ok(())
    }

    /// Writes each baseline without the files under `roots` that are gone, and gives its size.
    pub fn write(self, roots: &[PathBuf]) -> Result<Vec<(PathBuf, usize)>, Error> {
        let write = |baseline: Baseline| {
            let known: Vec<_> = baseline
                .known
                .iter()
                .filter(|it| !baseline.is_gone(it.0, roots))
                .flat_map(|it| it.1)
                .collect();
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

//! The file of known findings: a line of JSON for its version, and then one for each finding.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anabranch_check::{Rule, RuleSet};
use serde::{Deserialize, Serialize};

use crate::disk::{absolute, relative, write_whole};
use crate::error::Error;
use crate::report::{Entry, Report, Standing, has_syntax_errors};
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

/// The entries for a file that match none of its findings.
#[derive(Default)]
pub(crate) struct Unmatched {
    pub(crate) stale: usize,
    /// The findings for those that a run on more files may need.
    pub(crate) undecided: Vec<Entry>,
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

    /// Marks the findings of a file that it has. Each entry hides one, and those that are shown come
    /// first. `possible` gives the findings that a run on more files could have.
    pub(crate) fn apply(
        &self,
        path: &Path,
        rules: RuleSet,
        entries: &mut [Entry],
        possible: impl FnOnce() -> Vec<Entry>,
    ) -> Unmatched {
        let key = self.key(path);
        let Some(known) = self.known.get(&key) else { return Unmatched::default() };
        let mut left = BTreeMap::<&Known, usize>::new();
        known.iter().filter(|it| it.is_of(rules)).for_each(|it| *left.entry(it).or_default() += 1);
        let mut take = |entry: &Entry| {
            let count = left.get_mut(&Known::new(&key, entry)).filter(|it| **it > 0);
            entry.finding.rule != Rule::SyntaxError && count.map(|it| *it -= 1).is_some()
        };
        let mut stale = known.iter().filter(|it| it.is_of(rules)).count();
        for standing in [Standing::Shown, Standing::BelowLevel] {
            for entry in entries.iter_mut().filter(|it| it.standing == standing && take(it)) {
                (entry.standing, stale) = (Standing::Known, stale - 1);
            }
        }
        if stale == 0 || has_syntax_errors(entries) {
            return Unmatched::default();
        }
        let found: BTreeSet<_> =
            entries.iter().map(|it| (it.finding.span, it.fingerprint)).collect();
        let mut undecided = possible();
        undecided.retain(|it| !found.contains(&(it.finding.span, it.fingerprint)) && take(it));
        Unmatched { stale: stale - undecided.len(), undecided }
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

impl Known {
    fn is_of(&self, rules: RuleSet) -> bool {
        self.rule.parse().is_ok_and(|rule| rules.contains(rule))
    }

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
        if report.has_syntax_errors() {
            return Ok(());
        }
        let key = baseline.key(&report.file().path);
        let known = baseline.known.entry(key.clone()).or_default();
        known.retain(|it| !it.is_of(report.rules));
        let found = report.entries.iter().filter(|it| it.standing != Standing::BelowLevel);
        known.extend(found.chain(&report.undecided).map(|entry| Known::new(&key, entry)));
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

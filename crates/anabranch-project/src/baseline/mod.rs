//! The file of known findings: a line of JSON for its version, and then one for each finding.

mod folder;
mod update;

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anabranch_check::{Rule, RuleSet};
use serde::{Deserialize, Serialize};

use self::folder::Folder;
pub use self::update::BaselineUpdate;
use crate::disk::absolute;
use crate::error::Error;
use crate::report::{Entry, Standing, has_syntax_errors};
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
    folder: Folder,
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
        let mut baseline = Self {
            file: std::path::absolute(file).map_err(|it| Error::in_file(file, it))?,
            folder: Folder::of(file),
            known: BTreeMap::new(),
        };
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
        let mut stored = BTreeMap::<_, Vec<_>>::new();
        for (number, line) in lines {
            let known: Known =
                serde_json::from_str(line).map_err(|it| invalid(number, line, it))?;
            stored.entry(known.path.clone()).or_default().push(known);
        }
        for (mut path, known) in stored {
            // It may lead out of the checkout, and back in through a link.
            if path.starts_with("../") {
                path = baseline.folder.key(&baseline.folder.file(&path));
            }
            let respelled = known.into_iter().map(|it| Known { path: path.clone(), ..it });
            baseline.known.entry(path.clone()).or_default().extend(respelled);
        }
        baseline.known.values_mut().for_each(|it| it.sort_unstable());
        Ok(baseline)
    }

    /// Marks the findings of a file that it has. Each entry hides one, and those that are shown
    /// come first. `possible` gives the findings that a run on more files could have.
    pub(crate) fn apply(
        &self,
        path: &Path,
        rules: RuleSet,
        entries: &mut [Entry],
        possible: impl FnOnce() -> Vec<Entry>,
    ) -> Unmatched {
        let key = self.folder.key(path);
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

    /// How many entries are for files that are gone or excluded.
    pub(crate) fn orphaned_entries(&self, workspace: &Workspace) -> usize {
        self.orphans(workspace).iter().map(|key| self.known[key].len()).sum()
    }

    /// The files under a workspace's roots that are gone, or that its configuration excludes.
    fn orphans(&self, workspace: &Workspace) -> Vec<String> {
        let roots: BTreeMap<_, _> =
            workspace.roots().iter().map(|it| (self.folder.respell(it), it)).collect();
        let checked: BTreeSet<_> = workspace.files().paths.iter().map(|it| absolute(it)).collect();
        let is_orphan = |key: &&String| {
            let file = self.folder.file(key);
            let named = file.ancestors().find_map(|above| {
                Some(absolute(&roots.get(above)?.join(file.strip_prefix(above).ok()?)))
            });
            named.is_some_and(|it| {
                !it.exists()
                    || (workspace.options.exclude.is_none()
                        && !checked.contains(&it)
                        && workspace.passes_over(&it))
            })
        };
        self.known.keys().filter(is_orphan).cloned().collect()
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

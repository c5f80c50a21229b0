//! `[tool.anabranch]` in pyproject.toml.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anabranch_check::{Rule, RuleSet, Settings, UnknownRule};
use anabranch_ir::PythonVersion;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::Deserialize;

use crate::cli::failure::Failure;
use crate::cli::files::absolute;

/// The newest format of the table. A table without `version` is of the first.
const VERSION: u32 = 1;

pub(super) const EVERY_RULE: &str = "all";

pub(super) fn rules_named(name: &str) -> Result<RuleSet, UnknownRule> {
    Ok(match name {
        EVERY_RULE => Rule::ALL.iter().copied().collect(),
        _ => RuleSet::from_iter([name.parse()?]),
    })
}

#[derive(Deserialize)]
struct Pyproject {
    tool: Option<Tools>,
}

#[derive(Deserialize)]
struct Tools {
    anabranch: Option<Table>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Table {
    version: Option<u32>,
    select: Option<Vec<Selector>>,
    ignore: Vec<Selector>,
    exclude: Vec<String>,
    per_file_ignores: BTreeMap<String, Vec<Selector>>,
    builtins: Vec<String>,
    no_return: Vec<String>,
    swallowing_managers: Vec<String>,
    python_version: Option<String>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Selector(RuleSet);

impl TryFrom<String> for Selector {
    type Error = UnknownRule;

    fn try_from(name: String) -> Result<Self, UnknownRule> {
        rules_named(&name).map(Self)
    }
}

/// One table, ready to use.
#[derive(Default)]
pub(super) struct Config {
    settings: Settings,
    exclude: Option<Patterns>,
    per_file_ignores: Vec<(Patterns, RuleSet)>,
    pub(super) python_version: Option<PythonVersion>,
}

impl Config {
    /// The settings for a file. `--select` replaces the table's choice of rules, and `--ignore`
    /// adds to it.
    pub(super) fn settings(
        &self,
        file: &Path,
        select: Option<&[RuleSet]>,
        ignore: &[RuleSet],
    ) -> Settings {
        let mut settings = self.settings.clone();
        if let Some(select) = select {
            settings.rules = select.iter().flat_map(|rules| rules.iter()).collect();
        }
        let per_file = self.per_file_ignores.iter().filter(|(patterns, _)| patterns.cover(file));
        for rule in ignore.iter().chain(per_file.map(|(_, rules)| rules)).flat_map(|r| r.iter()) {
            settings.rules.remove(rule);
        }
        settings
    }

    pub(super) fn excludes(&self, path: &Path, is_folder: bool) -> bool {
        self.exclude.as_ref().is_some_and(|p| p.0.matched(absolute(path), is_folder).is_ignore())
    }

    pub(super) fn excludes_with_folders(&self, file: &Path) -> bool {
        self.exclude.as_ref().is_some_and(|patterns| patterns.cover(file))
    }

    /// `None` if the file has no table of ours.
    fn parse(text: &str, file: &Path) -> Result<Option<Self>, Failure> {
        let invalid = |key: &str, cause: &dyn Display| {
            Failure::in_file(file, format!("`{key}` in [tool.anabranch]: {cause}"))
        };
        let pyproject: Pyproject =
            toml::from_str(text).map_err(|error| describe(error, text, file))?;
        let Some(table) = pyproject.tool.and_then(|tools| tools.anabranch) else { return Ok(None) };
        if let Some(version) = table.version.filter(|version| !(1..=VERSION).contains(version)) {
            let cause = format!("it is {version}, and this Anabranch reads up to {VERSION}");
            return Err(invalid("version", &cause));
        }
        let union = |selectors: &[Selector]| selectors.iter().flat_map(|s| s.0.iter()).collect();
        let mut settings = Settings::default();
        let (selected, ignored): (RuleSet, RuleSet) =
            (table.select.as_deref().map_or(settings.rules, union), union(&table.ignore));
        settings.rules = selected.iter().filter(|&rule| !ignored.contains(rule)).collect();
        settings.builtins = table.builtins;
        settings.no_return = table.no_return;
        settings.swallowing_managers = table.swallowing_managers;

        let folder = absolute(&file.join(".."));
        let patterns =
            |key, lines: &[String]| Patterns::new(&folder, lines).map_err(|e| invalid(key, &e));
        let per_file_ignores = table
            .per_file_ignores
            .into_iter()
            .map(|(pattern, rules)| Ok((patterns("per-file-ignores", &[pattern])?, union(&rules))));
        let python_version = table.python_version.map(|version| version.parse()).transpose();
        Ok(Some(Self {
            settings,
            exclude: Some(patterns("exclude", &table.exclude)?),
            per_file_ignores: per_file_ignores.collect::<Result<_, Failure>>()?,
            python_version: python_version.map_err(|error| invalid("python-version", &error))?,
        }))
    }
}

/// The error with the line that it is about, and the key, which may be on an earlier one.
fn describe(mut error: toml::de::Error, text: &str, file: &Path) -> Failure {
    let line =
        error.span().and_then(|span| Some(text.get(..=span.start)?.lines().zip(1..).last()?.1));
    let quoted = line.and_then(|line: usize| text.lines().nth(line - 1)).unwrap_or_default();
    error.set_input(None);
    let cause = error.to_string().trim().replace('\n', " ");
    Failure::new(format!(
        "{}:{}: {cause}\n    {}",
        file.display(),
        line.unwrap_or(1),
        quoted.trim()
    ))
}

/// Patterns as in a `.gitignore` beside the configuration.
struct Patterns(Gitignore);

impl Patterns {
    fn new(folder: &Path, patterns: &[String]) -> Result<Self, ignore::Error> {
        let mut builder = GitignoreBuilder::new(folder);
        for pattern in patterns {
            // `./build` means what `/build` does.
            let anchored = pattern.strip_prefix('.').filter(|rest| rest.starts_with('/'));
            builder.add_line(None, anchored.unwrap_or(pattern))?;
        }
        builder.build().map(Self)
    }

    /// Whether they match the file or a folder that holds it.
    fn cover(&self, file: &Path) -> bool {
        let file = absolute(file);
        let within = file.strip_prefix(self.0.path()).ok().or(file.file_name().map(Path::new));
        within.is_some_and(|path| self.0.matched_path_or_any_parents(path, false).is_ignore())
    }
}

type Found = Result<Arc<Config>, Failure>;

/// Says which configuration holds for a path.
pub(super) enum Configs {
    Fixed(Arc<Config>),
    /// That of the nearest pyproject.toml with our table, remembered for each folder.
    Nearest(Mutex<HashMap<PathBuf, Found>>),
}

impl Configs {
    pub(super) fn none() -> Self {
        Self::Fixed(Arc::default())
    }

    pub(super) fn nearest() -> Self {
        Self::Nearest(Mutex::default())
    }

    pub(super) fn from_file(file: &Path) -> Result<Self, Failure> {
        let text = std::fs::read_to_string(file).map_err(|error| Failure::in_file(file, error))?;
        let config = Config::parse(&text, file)?;
        let config =
            config.ok_or_else(|| Failure::in_file(file, "there is no [tool.anabranch]"))?;
        Ok(Self::Fixed(Arc::new(config)))
    }

    pub(super) fn of(&self, path: &Path) -> Found {
        let mut known = match self {
            Self::Fixed(config) => return Ok(Arc::clone(config)),
            Self::Nearest(known) => known.lock().unwrap_or_else(PoisonError::into_inner),
        };
        let path = absolute(path);
        let mut searched = Vec::new();
        let found = path.ancestors().skip(1).find_map(|folder| {
            known.get(folder).cloned().or_else(|| {
                searched.push(folder.to_owned());
                read_in(folder).transpose().map(|config| config.map(Arc::new))
            })
        });
        let found = found.unwrap_or_else(|| Ok(Arc::default()));
        known.extend(searched.into_iter().map(|folder| (folder, found.clone())));
        found
    }
}

fn read_in(folder: &Path) -> Result<Option<Config>, Failure> {
    let file = folder.join("pyproject.toml");
    match std::fs::read_to_string(&file) {
        // A fault in a file that does not concern us, such as a project template, is not ours.
        Ok(text) if text.contains("anabranch") => Config::parse(&text, &file),
        Err(error) if error.kind() != io::ErrorKind::NotFound && file.is_file() => {
            Err(Failure::in_file(&file, error))
        }
        _ => Ok(None),
    }
}

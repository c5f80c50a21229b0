//! Which configuration holds for a file, once the options of a run are laid over it.

mod patterns;
mod table;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anabranch_check::{Level, Rule, RuleSet, UnknownRule, Versions};
use anabranch_ir::PythonVersion;
use rustc_hash::FxHashMap;

pub(crate) use self::patterns::Patterns;
pub(crate) use self::table::Table;
use crate::disk::absolute;
use crate::error::Error;
use crate::inputs::Inputs;

const FILE_NAME: &str = "pyproject.toml";

/// The name that stands for every rule.
pub const EVERY_RULE: &str = "all";

/// The rule of this name, or every rule.
pub fn rules_named(name: &str) -> Result<RuleSet, UnknownRule> {
    Ok(match name {
        EVERY_RULE => Rule::ALL.iter().copied().collect(),
        _ => RuleSet::from_iter([name.parse()?]),
    })
}

/// Where `[tool.anabranch]` is taken from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Configuration {
    /// For each file, the nearest pyproject.toml that has one.
    #[default]
    Nearest,
    /// This file.
    File(PathBuf),
    /// Nowhere, and no `requires-python` is read either.
    Isolated,
}

/// What a run lays over the configuration. The fields are the flags of `anabranch check`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// Where the configuration is.
    pub configuration: Configuration,
    /// The rules to run, in place of the configured ones.
    pub select: Option<RuleSet>,
    /// More rules to run.
    pub extend_select: Vec<Rule>,
    /// Rules not to run.
    pub ignore: Vec<Rule>,
    /// The least level to show.
    pub level: Option<Level>,
    /// The file of known findings.
    pub baseline: Option<PathBuf>,
    /// The baseline is about to be written, so it may be missing.
    pub updates_baseline: bool,
    /// Patterns for the paths to leave out, in place of the configured ones.
    pub exclude: Option<Vec<String>>,
    /// Named files are left out as those in folders are.
    pub force_exclude: bool,
    /// Folders give their `.pyc` files.
    pub bytecode: bool,
    /// The one version that the code is for.
    pub python_version: Option<PythonVersion>,
    /// The environment, or its interpreter, in which imports are looked up.
    pub python: Option<PathBuf>,
}

/// What holds in one folder.
#[derive(Clone, Default)]
pub(crate) struct Config {
    pub(crate) table: Arc<Table>,
    required: Option<Versions>,
}

impl Config {
    /// The version whose syntax holds, and those on which the code runs.
    pub(crate) fn versions(&self, options: &Options) -> (Option<PythonVersion>, Versions) {
        let given = options.python_version.or(self.table.python_version);
        (
            given,
            given
                .map(|it| Versions::from_iter([it]))
                .or(self.required)
                .unwrap_or(Versions::MAINTAINED),
        )
    }

    pub(crate) fn rules(&self, file: &Path, options: &Options) -> RuleSet {
        let mut rules = options.select.unwrap_or(self.table.settings.rules);
        options.extend_select.iter().for_each(|&rule| rules.insert(rule));
        let per_file = self
            .table
            .per_file_ignores
            .iter()
            .filter(|(patterns, is_negated, _)| patterns.cover(file, false) != *is_negated);
        options
            .ignore
            .iter()
            .copied()
            .chain(per_file.flat_map(|it| it.2.iter()))
            .for_each(|rule| rules.remove(rule));
        rules
    }
}

/// The configuration of each folder, read when it is first asked for.
pub(crate) struct Configs {
    /// The table that holds everywhere, if one does.
    fixed: Option<Arc<Table>>,
    is_isolated: bool,
    inputs: Inputs,
    known: Mutex<FxHashMap<PathBuf, Result<Config, Error>>>,
}

impl Configs {
    pub(crate) fn new(configuration: &Configuration, inputs: &Inputs) -> Result<Self, Error> {
        let fixed = match configuration {
            Configuration::File(file) => {
                inputs.add_setting(file);
                let text =
                    std::fs::read_to_string(file).map_err(|error| Error::in_file(file, error))?;
                Some(
                    Table::parse(&text, file)?
                        .ok_or_else(|| Error::in_file(file, "there is no [tool.anabranch]"))?
                        .into(),
                )
            }
            _ => None,
        };
        Ok(Self {
            fixed,
            is_isolated: *configuration == Configuration::Isolated,
            inputs: inputs.clone(),
            known: Mutex::default(),
        })
    }

    pub(crate) fn of(&self, path: &Path) -> Result<Config, Error> {
        let path = absolute(path);
        let Some(folder) = path.parent().filter(|_| !self.is_isolated) else {
            return Ok(Config { table: self.fixed.clone().unwrap_or_default(), required: None });
        };
        let known = || self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let found = known().get(folder).cloned();
        found.unwrap_or_else(|| {
            let config = self.read_in(folder);
            known().entry(folder.to_owned()).or_insert(config).clone()
        })
    }

    /// What holds for the files in a folder.
    pub(crate) fn in_folder(&self, folder: &Path) -> Result<Config, Error> {
        self.of(&folder.join(FILE_NAME))
    }

    fn read_in(&self, folder: &Path) -> Result<Config, Error> {
        let file = folder.join(FILE_NAME);
        self.inputs.add_setting(&file);
        let text = match std::fs::read_to_string(&file) {
            Ok(text) => text,
            Err(error) if error.kind() != io::ErrorKind::NotFound && file.is_file() => {
                return Err(Error::in_file(&file, error));
            }
            Err(_) => return self.of(folder),
        };
        // A fault in a file that does not concern us, such as a project template, is not ours.
        let own = if self.fixed.is_none() && text.contains("anabranch") {
            Table::parse(&text, &file)?
        } else {
            None
        };
        let above = self.of(folder);
        let required = table::required_versions(&text).or_else(|| above.as_ref().ok()?.required);
        Ok(Config {
            table: own.map_or_else(|| above.map(|it| it.table), |own| Ok(own.into()))?,
            required,
        })
    }

    /// The tables that have been read, each with a folder in which it holds.
    pub(crate) fn tables(&self) -> Vec<Arc<Table>> {
        let known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let mut tables: Vec<_> = known.values().flatten().map(|it| it.table.clone()).collect();
        tables.sort_by(|a, b| a.file.cmp(&b.file));
        tables.dedup_by(|a, b| a.file == b.file);
        tables
    }
}

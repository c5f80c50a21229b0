//! What one pyproject.toml says: `[tool.anabranch]`, and the project's `requires-python`.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use anabranch_check::{Level, RuleSet, Settings, UnknownRule, Versions};
use anabranch_ir::PythonVersion;
use pep440_rs::{Version, VersionSpecifiers};
use serde::Deserialize;

use super::patterns::Patterns;
use super::rules_named;
use crate::disk::absolute;
use crate::error::Error;

/// The newest format of the table. A table without `version` is of the first.
const VERSION: u32 = 1;

#[derive(Deserialize)]
struct Pyproject {
    tool: Option<Tools>,
}

#[derive(Deserialize)]
struct Tools {
    anabranch: Option<Written>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Written {
    version: Option<u32>,
    select: Option<Vec<Selector>>,
    extend_select: Vec<Selector>,
    ignore: Vec<Selector>,
    level: Option<String>,
    baseline: Option<PathBuf>,
    exclude: Vec<String>,
    per_file_ignores: BTreeMap<String, Vec<Selector>>,
    builtins: Vec<String>,
    no_return: Vec<String>,
    swallowing_managers: Vec<String>,
    python_version: Option<String>,
    python: Option<PathBuf>,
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
pub(crate) struct Table {
    pub(crate) file: PathBuf,
    /// Where its patterns start. The default table has none.
    pub(crate) folder: Option<PathBuf>,
    pub(crate) settings: Settings,
    pub(crate) level: Option<Level>,
    pub(crate) baseline: Option<PathBuf>,
    pub(crate) exclude: Patterns,
    /// Each with whether it is for the files that the pattern does not match.
    pub(super) per_file_ignores: Vec<(Patterns, bool, RuleSet)>,
    pub(crate) python_version: Option<PythonVersion>,
    pub(crate) python: Option<PathBuf>,
}

impl Table {
    /// `None` if the file has no table of ours.
    pub(super) fn parse(text: &str, file: &Path) -> Result<Option<Self>, Error> {
        let invalid = |key: &str, cause: &dyn Display| {
            Error::in_file(file, format!("`{key}` in [tool.anabranch]: {cause}"))
        };
        let pyproject: Pyproject =
            toml::from_str(text).map_err(|error| describe(error, text, file))?;
        let Some(table) = pyproject.tool.and_then(|tools| tools.anabranch) else { return Ok(None) };
        if let Some(version) = table.version.filter(|version| !(1..=VERSION).contains(version)) {
            return Err(invalid(
                "version",
                &format!("it is {version}, and this Anabranch reads up to {VERSION}"),
            ));
        }
        let union = |selectors: &[Selector]| {
            selectors.iter().flat_map(|it| it.0.iter()).collect::<RuleSet>()
        };
        let mut settings = Settings::default();
        let selected = table
            .select
            .as_deref()
            .map_or(settings.rules, union)
            .iter()
            .chain(union(&table.extend_select).iter());
        settings.rules = selected.filter(|&rule| !union(&table.ignore).contains(rule)).collect();
        (settings.builtins, settings.no_return, settings.swallowing_managers) =
            (table.builtins, table.no_return, table.swallowing_managers);

        let folder = absolute(&file.join(".."));
        let per_file_ignores = table.per_file_ignores.iter().map(|(pattern, rules)| {
            let negated = pattern.strip_prefix('!');
            let patterns = Patterns::new(&folder, &[negated.unwrap_or(pattern)])
                .map_err(|it| invalid("per-file-ignores", &it))?;
            Ok((patterns, negated.is_some(), union(rules)))
        });
        Ok(Some(Self {
            file: file.to_owned(),
            folder: Some(folder.clone()),
            settings,
            level: table
                .level
                .map(|it| it.parse())
                .transpose()
                .map_err(|it| invalid("level", &it))?,
            baseline: table.baseline.map(|it| folder.join(it)),
            exclude: Patterns::new(&folder, &table.exclude)
                .map_err(|it| invalid("exclude", &it))?,
            per_file_ignores: per_file_ignores.collect::<Result<_, Error>>()?,
            python_version: table
                .python_version
                .map(|it| it.parse())
                .transpose()
                .map_err(|it| invalid("python-version", &it))?,
            python: table.python.map(|it| folder.join(it)),
        }))
    }
}

/// The supported versions that `requires-python` allows. A fault in it is for other tools to
/// report.
pub(super) fn required_versions(text: &str) -> Option<Versions> {
    #[derive(Deserialize)]
    struct Pyproject {
        project: Project,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "kebab-case")]
    struct Project {
        requires_python: VersionSpecifiers,
    }
    let specifiers =
        toml::from_str::<Pyproject>(Some(text).filter(|it| it.contains("requires-python"))?)
            .ok()?
            .project
            .requires_python;
    let is_allowed = |version: &PythonVersion| {
        let named = specifiers.iter().filter_map(|it| it.version().release().get(2).copied());
        named
            .chain([0, 99])
            .any(|micro| specifiers.contains(&Version::new([3, version.minor().into(), micro])))
    };
    Some(Versions::ALL.iter().filter(is_allowed).collect()).filter(|it: &Versions| !it.is_empty())
}

/// The error with the line that it is about, and the key, which may be on an earlier one.
fn describe(mut error: toml::de::Error, text: &str, file: &Path) -> Error {
    let line =
        error.span().and_then(|span| Some(text.get(..=span.start)?.lines().zip(1..).last()?.1));
    let quoted = line.and_then(|line: usize| text.lines().nth(line - 1)).unwrap_or_default();
    error.set_input(None);
    let cause = error.to_string().trim().replace('\n', " ");
    Error::at(file, format!("{}: {cause}\n    {}", line.unwrap_or(1), quoted.trim()))
}

//! The paths of a run, with all that is known of the files around them.

mod changes;

use std::borrow::Cow;
use std::cell::LazyCell;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anabranch_check::{Finding, Project, Rule, RuleSet};
use rustc_hash::FxHashMap;

use crate::baseline::{Baseline, Unmatched};
use crate::config::{Configs, Options, Patterns};
use crate::disk::{absolute, read_file, would_replace};
use crate::error::Error;
use crate::exclusions::Exclusions;
use crate::files::{Files, Kind, find_files, is_in_tool_folder};
use crate::inputs::Inputs;
use crate::modules::{Modules, UnreadCallers};
use crate::report::{self, Report, Standing};
use crate::source_file::{Lowered, SourceFile};
use crate::{suppression, syntax_errors};

/// What IPython defines in every notebook.
const NOTEBOOK_BUILTINS: [&str; 8] =
    ["display", "get_ipython", "In", "Out", "_", "__", "___", "__IPYTHON__"];

const LARGE_FILE_BYTES: u64 = 1 << 20;

/// What stands in place of a file on disk.
enum Unsaved {
    Bytes(Vec<u8>),
    Text(String),
    Cells(Vec<Option<String>>),
}

/// Checks files as parts of their project. It can be shared between threads.
///
/// It reads each file, folder and configuration once. After a change on disk, call
/// [`Workspace::reload`].
pub struct Workspace {
    roots: Vec<PathBuf>,
    pub(crate) options: Options,
    pub(crate) exclusions: Exclusions,
    files: OnceLock<Files>,
    unsaved: FxHashMap<PathBuf, Unsaved>,
    baselines: Mutex<FxHashMap<PathBuf, Result<Arc<Baseline>, Error>>>,
    pub(crate) modules: Modules,
    pub(crate) inputs: Inputs,
}

impl Workspace {
    /// A workspace for these files and folders. Callers of functions are sought among them.
    pub fn new(roots: Vec<PathBuf>, options: Options) -> Result<Self, Error> {
        Self::with_inputs(roots, options, Inputs::default())
    }

    /// The same, with a record of all that it reads.
    pub fn with_inputs(
        roots: Vec<PathBuf>,
        options: Options,
        inputs: Inputs,
    ) -> Result<Self, Error> {
        let given = options
            .exclude
            .as_ref()
            .map(|it| Patterns::new(&absolute(Path::new(".")), it))
            .transpose();
        let given = given.map_err(|error| Error(format!("--exclude: {error}")))?;
        let exclusions =
            Exclusions { configs: Configs::new(&options.configuration, &inputs)?.into(), given };
        options.python.iter().for_each(|it| inputs.add_setting(it));
        if let Some(python) = options.python.as_ref().filter(|it| !it.exists()) {
            return Err(Error::in_file(python, "there is no such environment"));
        }
        let (files, unsaved, baselines, modules) = Default::default();
        let mut workspace =
            Self { roots, options, exclusions, files, unsaved, baselines, modules, inputs };
        workspace.reset_layout();
        Ok(workspace)
    }

    /// The paths that it was given.
    pub fn roots(&self) -> &[PathBuf] {
        &self.roots
    }

    /// The files that those stand for.
    pub fn files(&self) -> &Files {
        self.files.get_or_init(|| {
            let (forced, roots): (Vec<_>, Vec<_>) = self.roots.iter().cloned().partition(|it| {
                self.options.force_exclude && self.is_excluded_from(Path::new("."), it)
            });
            let kinds = if self.options.bytecode { &[Kind::Bytecode] } else { Kind::SOURCES };
            let (exclusions, inputs) = (self.exclusions.clone(), self.inputs.clone());
            roots.iter().for_each(|root| inputs.add_root(root, kinds));
            let mut files = find_files(&roots, kinds, move |path: &Path, is_folder| {
                let is_excluded = exclusions.name(path, is_folder);
                if is_folder && !is_excluded {
                    inputs.add_listing(path);
                }
                is_excluded
            });
            files.has_exclusions |= !forced.is_empty();
            files
        })
    }

    /// Whether a search of the folders above a path would leave it out, ignore files aside.
    pub fn passes_over(&self, path: &Path) -> bool {
        self.is_excluded_from(self.root_of(path).map_or(Path::new("."), |it| it), path)
    }

    pub(crate) fn root_of(&self, path: &Path) -> Option<&PathBuf> {
        self.roots.iter().filter(|it| absolute(path).starts_with(absolute(it))).max()
    }

    fn is_excluded_from(&self, folder: &Path, path: &Path) -> bool {
        self.exclusions.cover(path, folder) || is_in_tool_folder(path, folder)
    }

    /// Fails if writing to a path would replace a file to check, a baseline, or any other file in
    /// the record of inputs. That is complete once the files have been checked.
    pub fn refuse_as_output(&self, output: &Path) -> Result<(), Error> {
        let (tables, read) = (self.exclusions.configs.tables(), self.inputs.files());
        let baselines = tables.iter().flat_map(|it| &it.baseline).chain(&self.options.baseline);
        match would_replace(output, self.files().paths.iter().chain(baselines).chain(&read)) {
            true => Err(Error::in_file(output, "the output would replace an input")),
            false => Ok(()),
        }
    }

    fn unsaved(&self, path: &Path) -> Option<&Unsaved> {
        Some(&self.unsaved).filter(|it| !it.is_empty())?.get(&absolute(path))
    }

    pub(crate) fn bytes(&self, path: &Path) -> Result<Cow<'_, [u8]>, Error> {
        Ok(match self.unsaved(path) {
            Some(Unsaved::Bytes(bytes)) => bytes.into(),
            Some(Unsaved::Text(text)) => text.as_bytes().into(),
            _ => {
                self.inputs.add_source(path);
                read_file(path).map_err(|error| Error::in_file(path, error))?.into()
            }
        })
    }

    pub(crate) fn read(&self, path: &Path) -> Result<SourceFile, Error> {
        match self.unsaved(path) {
            Some(Unsaved::Text(text)) => Ok(SourceFile::new(path, text.clone())),
            Some(Unsaved::Cells(cells)) => Ok(SourceFile::of_cells(path, cells)),
            _ => SourceFile::decode(path, &self.bytes(path)?),
        }
    }

    pub(crate) fn lower_file(&self, file: SourceFile) -> Result<Lowered, Error> {
        let (version, versions) = self.exclusions.configs.of(&file.path)?.versions(&self.options);
        file.lower(version, versions)
    }

    /// Reads a file and lowers it, as its configuration says.
    pub fn lower(&self, path: &Path) -> Result<Lowered, Error> {
        if Kind::of(path) != Some(Kind::Bytecode) {
            self.exclusions.configs.of(path)?;
            return self.lower_file(self.read(path)?);
        }
        let module = anabranch_bytecode::lift_pyc(&self.bytes(path)?)
            .map_err(|error| Error::in_file(path, error))?;
        Ok(Lowered::new(SourceFile::new(path, String::new()), module))
    }

    /// Checks a file. A syntax error is a finding, and the rest of the file is still checked.
    pub fn check(&self, path: &Path) -> Result<Report, Error> {
        // Very large files take turns, so that memory holds one of them at most.
        static TURN: Mutex<()> = Mutex::new(());
        let is_large = path.metadata().is_ok_and(|it| it.len() > LARGE_FILE_BYTES);
        let _turn = is_large.then(|| TURN.lock());
        self.check_lowered(self.lower(path)?)
    }

    /// The findings of these rules, whatever the configuration selects and the comments silence.
    pub fn findings(&self, lowered: &Lowered, rules: RuleSet) -> Result<Vec<Finding>, Error> {
        self.findings_in(self, lowered, rules)
    }

    /// What a run on more of the project could find, if this one lacks some of it. A comment or an
    /// entry for such a finding may be needed there.
    fn possible_findings(&self, lowered: &Lowered, rules: RuleSet) -> Vec<Finding> {
        let Some(project) = UnreadCallers::of(self, &lowered.file.path) else { return Vec::new() };
        self.findings_in(&project, lowered, rules).unwrap_or_default()
    }

    fn findings_in(
        &self,
        project: &dyn Project,
        lowered: &Lowered,
        rules: RuleSet,
    ) -> Result<Vec<Finding>, Error> {
        let (file, is_bytecode) = (&lowered.file, lowered.file.kind == Kind::Bytecode);
        let config = self.exclusions.configs.of(&file.path)?;
        let mut settings = config.table.settings.clone();
        (settings.rules, settings.versions) =
            (rules, (!is_bytecode).then(|| config.versions(&self.options).1));
        settings.builtins.extend(
            NOTEBOOK_BUILTINS
                .iter()
                .filter(|_| file.kind == Kind::Notebook)
                .map(|&it| it.to_owned()),
        );
        let (id, source) = (self.modules.of_file(&file.path), (!is_bytecode).then_some(&file.text));
        let mut findings =
            anabranch_check::check_in(project, id, &lowered.module, source, &settings);
        findings
            .retain(|it| !syntax_errors::is_in_doubt(lowered, it) && !is_in_a_later_cell(file, it));
        Ok(findings)
    }

    /// Checks a file that has been lowered.
    pub fn check_lowered(&self, lowered: Lowered) -> Result<Report, Error> {
        let (file, config) = (&lowered.file, self.exclusions.configs.of(&lowered.file.path)?);
        let rules = config.rules(&file.path, &self.options);
        let mut findings = self.findings(&lowered, rules)?;
        let possible = LazyCell::new(|| self.possible_findings(&lowered, rules));
        let warnings = suppression::apply(&lowered, rules, &mut findings, || possible.clone());
        findings.extend(syntax_errors::findings(&lowered));
        findings.sort_by_key(|finding| (finding.span.line, finding.span.column, finding.rule));

        let mut paths: Vec<_> = findings
            .iter()
            .flat_map(|it| &it.witness)
            .filter_map(|it| it.path.as_deref())
            .collect();
        paths.sort_unstable();
        paths.dedup();
        let others = paths.into_iter().map(|path| self.read(path)).collect::<Result<_, _>>()?;
        let (level, baseline) = (
            self.options.level.or(config.table.level).unwrap_or_default(),
            self.baseline(&file.path)?,
        );
        let mut entries = report::entries(&lowered, findings);
        entries
            .iter_mut()
            .filter(|it| it.finding.level < level)
            .for_each(|it| it.standing = Standing::BelowLevel);
        let possible = || {
            let mut findings = possible.clone();
            suppression::apply(&lowered, rules, &mut findings, Vec::new);
            report::entries(&lowered, findings)
        };
        let unmatched = baseline.map(|it| it.apply(&file.path, rules, &mut entries, possible));
        let Unmatched { stale, undecided } = unmatched.unwrap_or_default();
        Ok(Report { lowered, entries, warnings, stale, undecided, rules, others })
    }

    pub(crate) fn baseline(&self, path: &Path) -> Result<Option<Arc<Baseline>>, Error> {
        let config = self.exclusions.configs.of(path)?;
        let Some(file) = self.options.baseline.as_ref().or(config.table.baseline.as_ref()) else {
            return Ok(None);
        };
        let mut known = self.baselines.lock().unwrap_or_else(PoisonError::into_inner);
        known
            .entry(absolute(file))
            .or_insert_with(|| {
                self.inputs.add_setting(file);
                Baseline::read(file, self.options.updates_baseline).map(Arc::new)
            })
            .clone()
            .map(Some)
    }

    /// How many entries of the baselines that have been read are for files that are gone or
    /// excluded.
    pub fn orphaned_entries(&self) -> usize {
        self.baselines
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .values()
            .flatten()
            .map(|it| it.orphaned_entries(self))
            .sum()
    }

    pub(crate) fn environment(&self, importer: &Path) -> Option<PathBuf> {
        self.options
            .python
            .clone()
            .or_else(|| self.exclusions.configs.of(importer).ok()?.table.python.clone())
    }

    /// An absolute path, in the form in which the workspace was given it.
    pub(crate) fn as_named(&self, path: &Path) -> PathBuf {
        let within = |root: &PathBuf| {
            path.strip_prefix(absolute(root))
                .ok()
                .map(|rest| root.iter().chain(rest).filter(|&it| it != ".").collect())
        };
        self.roots.iter().find_map(within).unwrap_or_else(|| path.to_owned())
    }
}

/// A cell can be run although the one before it has raised.
fn is_in_a_later_cell(file: &SourceFile, finding: &Finding) -> bool {
    finding.rule == Rule::Unreachable
        && finding
            .related
            .iter()
            .any(|it| file.cell_of(it.span.line) != file.cell_of(finding.span.line))
}

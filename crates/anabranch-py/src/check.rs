//! `check` and `check_paths`.

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use anabranch::check::{Finding, Note, Rule, RuleSet, Settings};
use anabranch::ir::{self, Form, FunctionKind};
use anabranch::project::{
    Configuration, Options, Report, SourceFile, Workspace, in_order, rules_named,
};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::call::interruptible;
use crate::errors::{ArgumentError, InputError, UnknownNameError};
use crate::function::Function;
use crate::span::Span;

/// Runs the checker on a function and all that is nested in it, and gives the findings of every
/// level. It reads no configuration, no comments and no other file.
///
/// `undefined-name` needs to see every global, so it runs only on a module's body.
#[pyfunction]
#[pyo3(signature = (
    function, *, select = None, ignore = None, builtins = None, no_return = None,
    swallowing_managers = None,
))]
pub(crate) fn check<'py>(
    function: &Bound<'py, Function>,
    select: Option<Vec<String>>,
    ignore: Option<Vec<String>>,
    builtins: Option<Vec<String>>,
    no_return: Option<Vec<String>>,
    swallowing_managers: Option<Vec<String>>,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let (py, function) = (function.py(), function.get());
    let (ir, source) = (Arc::clone(function.ir()), function.source.clone());
    if ir.info.form != Form::Slots || ir.info.released {
        return Err(ArgumentError::new_err("the checker takes a function before any pass"));
    }
    let mut settings = Settings::default();
    settings.rules = select.map_or(Ok(settings.rules), |names| rules(Some(names)))?;
    rules(ignore)?.iter().for_each(|rule| settings.rules.remove(rule));
    if ir.info.kind != FunctionKind::Module {
        settings.rules.remove(Rule::UndefinedName);
    }
    settings.builtins = builtins.unwrap_or_default();
    settings.no_return = no_return.unwrap_or_default();
    settings.swallowing_managers = swallowing_managers.unwrap_or_default();
    let findings = interruptible(py, function.size(), move || {
        anabranch::check::check(&ir, source.as_deref(), &settings)
    })?;
    let located = |finding| Located {
        finding,
        filename: function.ir().info.filename.to_string(),
        cells: Vec::new(),
    };
    findings.into_iter().map(|finding| located(finding).record(py)).collect()
}

/// Checks files and folders as `anabranch check` does: with their configuration, their comments
/// and the modules that they import. It gives the findings that the command would show.
///
/// The keywords are the command's flags. A syntax error is a finding. A file that cannot be read,
/// a faulty configuration and the lack of any file raise `InputError`.
#[pyfunction]
#[pyo3(signature = (
    paths, *, level = None, select = None, extend_select = None, ignore = None, exclude = None,
    force_exclude = false, baseline = None, config = None, isolated = false, python = None,
    python_version = None, threads = None,
))]
#[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
pub(crate) fn check_paths<'py>(
    paths: &Bound<'py, PyAny>,
    level: Option<&str>,
    select: Option<Vec<String>>,
    extend_select: Option<Vec<String>>,
    ignore: Option<Vec<String>>,
    exclude: Option<Vec<String>>,
    force_exclude: bool,
    baseline: Option<PathBuf>,
    config: Option<PathBuf>,
    isolated: bool,
    python: Option<PathBuf>,
    python_version: Option<&str>,
    threads: Option<NonZeroUsize>,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let (py, mut options) = (paths.py(), Options::default());
    let several = |_| paths.try_iter()?.map(|path| path?.extract()).collect::<PyResult<_>>();
    let roots = paths.extract::<PathBuf>().map(|path| vec![path]).or_else(several)?;
    options.configuration = match (config, isolated) {
        (Some(_), true) => {
            return Err(ArgumentError::new_err("give `config` or `isolated`, and not both"));
        }
        (Some(file), _) => Configuration::File(file),
        (None, true) => Configuration::Isolated,
        (None, false) => Configuration::Nearest,
    };
    options.level = level
        .map(str::parse)
        .transpose()
        .map_err(|error| UnknownNameError::new_err(format!("{error}")))?;
    options.python_version = python_version
        .map(str::parse)
        .transpose()
        .map_err(|error| ArgumentError::new_err(format!("{error}")))?;
    options.select = select.map(|names| rules(Some(names))).transpose()?;
    (options.extend_select, options.ignore) =
        (rules(extend_select)?.iter().collect(), rules(ignore)?.iter().collect());
    (options.exclude, options.force_exclude, options.baseline, options.python) =
        (exclude, force_exclude, baseline, python);

    // After Ctrl-C this call ends, and the workers see that nobody waits for them.
    let caller = Arc::new(());
    let waiting = Arc::downgrade(&caller);
    let work = move || {
        run(&Workspace::new(roots, options).map_err(|it| it.to_string())?, threads, || {
            waiting.strong_count() > 0
        })
    };
    let (findings, warnings) = interruptible(py, usize::MAX, work)?.map_err(InputError::new_err)?;
    for warning in warnings {
        py.import("warnings")?.call_method1("warn", (warning,))?;
    }
    findings.into_iter().map(|it| it.record(py)).collect()
}

fn run(
    workspace: &Workspace,
    threads: Option<NonZeroUsize>,
    is_wanted: impl Fn() -> bool + Send,
) -> Result<(Vec<Located>, Vec<String>), String> {
    let (files, mut found, mut warnings) = (workspace.files(), Vec::new(), Vec::new());
    let mut failure = files.failures.first().cloned();
    let work = |path: &PathBuf| {
        let report = workspace.check(path)?;
        Ok((
            report.shown().map(|it| Located::new(&report, it.finding.clone())).collect::<Vec<_>>(),
            report.warnings,
        ))
    };
    let (all, told, failed) = (&mut found, &mut warnings, &mut failure);
    in_order(&files.paths, threads, work, move |result| {
        match result {
            Ok((findings, warnings)) => _ = (all.extend(findings), told.extend(warnings)),
            Err(error) => _ = failed.get_or_insert(error),
        }
        if failed.is_none() && is_wanted() {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    });
    match failure {
        Some(error) => Err(error.to_string()),
        None if files.paths.is_empty() && !files.has_exclusions => {
            Err("no file to check was found".to_owned())
        }
        None => Ok((found, [warnings, workspace.unresolved_entries()].concat())),
    }
}

/// A finding whose lines, in a notebook, count within their cells.
struct Located {
    finding: Finding,
    filename: String,
    /// The cell of the finding, and then that of each note.
    cells: Vec<Option<u32>>,
}

impl Located {
    fn new(report: &Report, mut finding: Finding) -> Self {
        let move_into_cell = |file: &SourceFile, span: &mut ir::Span| {
            let (cell, first) = file.cell_of(span.line)?;
            (span.line, span.end_line) =
                (span.line + 1 - first, (span.end_line + 1).saturating_sub(first));
            Some(cell)
        };
        let own = move_into_cell(report.file(), &mut finding.span);
        let notes = finding.witness.iter_mut().chain(&mut finding.related);
        let cells = [own]
            .into_iter()
            .chain(notes.map(|note| move_into_cell(report.file_of(note), &mut note.span)))
            .collect();
        Self { finding, filename: report.file().path.to_string_lossy().into_owned(), cells }
    }

    fn record(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        let (records, it, mut cells) =
            (py.import("anabranch._records")?, self.finding, self.cells.into_iter());
        let cell = cells.next().flatten();
        let mut notes = |notes: Vec<Note>| {
            let note = |it: Note| {
                let path = it.path.map(|path| path.to_string_lossy().into_owned());
                records.call_method1(
                    "Note",
                    (Span(it.span), it.message, path, it.is_unproven, cells.next().flatten()),
                )
            };
            PyTuple::new(py, notes.into_iter().map(note).collect::<PyResult<Vec<_>>>()?)
        };
        let (witness, related) = (notes(it.witness)?, notes(it.related)?);
        let fields = (
            it.rule.name(),
            it.name,
            it.message,
            self.filename,
            it.function,
            Span(it.span),
            witness,
            related,
            it.level.name(),
            cell,
        );
        records.call_method1("Finding", fields)
    }
}

fn rules(names: Option<Vec<String>>) -> PyResult<RuleSet> {
    let sets = names.iter().flatten().map(|name| rules_named(name)).collect::<Result<Vec<_>, _>>();
    Ok(sets
        .map_err(|error| UnknownNameError::new_err(format!("{error}")))?
        .into_iter()
        .flat_map(RuleSet::iter)
        .collect())
}

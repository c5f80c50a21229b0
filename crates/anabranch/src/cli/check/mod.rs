//! `anabranch check`

mod config;
mod formats;
mod lines;
mod suppression;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anabranch_check::{Finding, Rule, RuleSet, check};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use super::batch::BatchArguments;
use super::explain::summary;
use super::failure::{Failure, Status, warn};
use super::files;
use super::target::Target;
use crate::input::Input;
use config::Configs;
use formats::{Format, Report, Reporter};
use lines::Lines;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Files, and folders to search. `-` is standard input [default: the current folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Run these rules, in place of the configured ones
    #[arg(long, value_name = "RULES", value_delimiter = ',', value_parser = selector_parser())]
    select: Option<Vec<RuleSet>>,
    /// Do not run these rules
    #[arg(long, value_name = "RULES", value_delimiter = ',', value_parser = selector_parser())]
    #[arg(hide_possible_values = true)]
    ignore: Vec<RuleSet>,
    /// How to print the findings
    #[arg(long, value_name = "FORMAT", value_enum, default_value_t)]
    output_format: Format,
    /// Exit with 0 even if there are findings
    #[arg(long)]
    exit_zero: bool,
    /// Take [tool.anabranch] from this file, and not from the nearest pyproject.toml
    #[arg(long, value_name = "FILE", conflicts_with = "isolated")]
    config: Option<PathBuf>,
    /// Read no configuration
    #[arg(long)]
    isolated: bool,
    /// Apply the configured `exclude` to named files too, as a pre-commit hook needs
    #[arg(long)]
    force_exclude: bool,
    /// The path that standard input is reported and configured as
    #[arg(long, value_name = "PATH")]
    stdin_filename: Option<PathBuf>,
    /// Take every path to be feasible, to measure what the search costs
    #[arg(long, hide = true)]
    no_path_search: bool,
    #[command(flatten)]
    batch: BatchArguments,
}

fn selector_parser() -> impl TypedValueParser<Value = RuleSet> {
    let rules = Rule::ALL.iter().map(|&rule| PossibleValue::new(rule.name()).help(summary(rule)));
    let every_rule = PossibleValue::new(config::EVERY_RULE).help("Every rule.");
    PossibleValuesParser::new(rules.chain([every_rule])).try_map(|name| config::rules_named(&name))
}

/// What checking one file gave.
#[derive(Default)]
struct Outcome {
    /// One for each finding, in the output format.
    entries: Vec<String>,
    warnings: Vec<String>,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status, Failure> {
    let configs = Arc::new(match &arguments.config {
        Some(file) => Configs::from_file(file)?,
        None if arguments.isolated => Configs::none(),
        None => Configs::nearest(),
    });
    let default_root = [PathBuf::from(if arguments.stdin_filename.is_some() { "-" } else { "." })];
    let roots = if arguments.paths.is_empty() { &default_root[..] } else { &arguments.paths };
    let files = files::find(roots, arguments.batch.bytecode, {
        let configs = Arc::clone(&configs);
        move |path: &Path, is_folder| configs.of(path).is_ok_and(|c| c.excludes(path, is_folder))
    });
    if files.paths.is_empty() && files.failures.is_empty() {
        warn(&format!(
            "no .{} file was found",
            if arguments.batch.bytecode { "pyc" } else { "py" }
        ));
    }

    let mut reporter = Reporter::start(arguments.output_format);
    let is_coloured = reporter.is_coloured();
    files.failures.into_iter().for_each(|failure| reporter.add_failure(failure));
    let work = |path: &Path| check_file(path, arguments, &configs, is_coloured);
    arguments.batch.for_each(&files.paths, work, |outcome| {
        match outcome {
            Ok(Outcome { entries, warnings }) => {
                warnings.iter().for_each(|warning| warn(warning));
                reporter.add_file(&entries);
            }
            Err(failure) => reporter.add_failure(failure),
        }
        if reporter.is_open() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    Ok(match reporter.finish()? {
        Status::Findings if arguments.exit_zero => Status::Clean,
        status => status,
    })
}

/// What `check` with no options reports for a file, under its configuration and its comments.
pub(super) fn findings_of(target: &Target) -> Result<Vec<Finding>, Failure> {
    let (path, source) = (&target.input.path, target.source.as_deref());
    let settings = Configs::nearest().of(path)?.settings(path, None, &[]);
    let mut findings = check(&target.module, source, &settings);
    silence_and_sort(&mut findings, source, path).iter().for_each(|warning| warn(warning));
    Ok(findings)
}

/// Gives the warnings about the comments that silence findings.
fn silence_and_sort(findings: &mut Vec<Finding>, source: Option<&str>, path: &Path) -> Vec<String> {
    findings.sort_by_key(|finding| (finding.span.line, finding.span.column, finding.rule));
    source.map(|text| suppression::apply(text, path, findings)).unwrap_or_default()
}

fn check_file(
    path: &Path,
    arguments: &Arguments,
    configs: &Configs,
    is_coloured: bool,
) -> Result<Outcome, Failure> {
    let is_stdin = path.as_os_str() == "-";
    let path = arguments.stdin_filename.as_deref().filter(|_| is_stdin).unwrap_or(path);
    let config = configs.of(path)?;
    if arguments.force_exclude && config.excludes_with_folders(path) {
        return Ok(Outcome::default());
    }
    let mut settings = config.settings(path, arguments.select.as_deref(), &arguments.ignore);
    settings.path_search = !arguments.no_path_search;

    let input = if is_stdin { Input::from_stdin(path) } else { Input::read(path) }?;
    let (module, source) = input.lift(arguments.batch.python_version.or(config.python_version))?;
    let mut findings = check(&module, source.as_deref(), &settings);
    if findings.is_empty() {
        return Ok(Outcome::default());
    }
    let warnings = silence_and_sort(&mut findings, source.as_deref(), path);
    let lines = Lines::new(source.as_deref());
    let entries = findings.iter().map(|finding| {
        arguments.output_format.entry(&Report { path, lines: &lines, finding }, is_coloured)
    });
    Ok(Outcome { entries: entries.collect(), warnings })
}

//! The flags of `anabranch check`.

use std::path::PathBuf;

use anabranch_check::{Level, Rule, RuleSet};
use anabranch_project::{Configuration, EVERY_RULE, Options, rules_named};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use super::formats::Format;
use crate::cli::batch::BatchArguments;
use crate::cli::explain::summary;
use crate::cli::one_of;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("action")
    .args(["update_baseline", "add_ignore", "show_files", "watch"]))]
pub(in crate::cli) struct Arguments {
    /// Files, and folders to search. `-` is standard input [default: the current folder]
    #[arg(value_name = "PATH")]
    pub(super) paths: Vec<PathBuf>,
    /// Show the findings of this level, and those that are surer [default: warning]
    #[arg(long, value_name = "LEVEL", value_parser = one_of(Level::ALL, Level::name))]
    level: Option<Level>,
    /// Run these rules, in place of the configured ones
    #[arg(long, value_name = "RULES", value_delimiter = ',', value_parser = selector_parser())]
    select: Option<Vec<RuleSet>>,
    /// Run these rules too
    #[arg(long, value_name = "RULES", value_delimiter = ',', value_parser = selector_parser())]
    #[arg(hide_possible_values = true)]
    extend_select: Vec<RuleSet>,
    /// Do not run these rules
    #[arg(long, value_name = "RULES", value_delimiter = ',', value_parser = selector_parser())]
    #[arg(hide_possible_values = true)]
    ignore: Vec<RuleSet>,
    /// Hide the findings that this file lists
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Write the findings to the baseline, in place of reporting them
    #[arg(long)]
    pub(super) update_baseline: bool,
    /// Write a comment that silences each finding, in place of reporting it
    #[arg(long, conflicts_with = "stdin_filename")]
    pub(super) add_ignore: bool,
    /// How to print the findings
    #[arg(long, value_name = "FORMAT", value_enum, default_value_t)]
    pub(super) output_format: Format,
    /// Write the findings to this file, and not to standard output
    #[arg(short, long, value_name = "FILE")]
    pub(super) output_file: Option<PathBuf>,
    /// Print how many findings each rule has, in place of the findings
    #[arg(long)]
    pub(super) statistics: bool,
    /// List the files that would be checked
    #[arg(long)]
    pub(super) show_files: bool,
    /// Check again whenever a file changes
    #[arg(short, long, conflicts_with = "stdin_filename")]
    pub(super) watch: bool,
    /// Exit with 0 even if there are findings
    #[arg(long)]
    pub(super) exit_zero: bool,
    /// Take [tool.anabranch] from this file, and not from the nearest pyproject.toml
    #[arg(long, value_name = "FILE", conflicts_with = "isolated")]
    config: Option<PathBuf>,
    /// Read no configuration
    #[arg(long)]
    isolated: bool,
    /// Leave out the files and folders that match, in place of the configured `exclude`
    #[arg(long, value_name = "PATTERNS", value_delimiter = ',')]
    exclude: Option<Vec<String>>,
    /// Leave out named files as if they were met in a folder, as a pre-commit hook needs
    #[arg(long)]
    force_exclude: bool,
    /// The path that standard input is reported and configured as
    #[arg(long, value_name = "PATH")]
    pub(super) stdin_filename: Option<PathBuf>,
    /// The environment, or its interpreter, that has the dependencies [default: the active one]
    #[arg(long, value_name = "PATH")]
    python: Option<PathBuf>,
    #[command(flatten)]
    pub(super) batch: BatchArguments,
}

fn selector_parser() -> impl TypedValueParser<Value = RuleSet> {
    let rules = Rule::ALL.iter().map(|&rule| PossibleValue::new(rule.name()).help(summary(rule)));
    let every_rule = PossibleValue::new(EVERY_RULE).help("Every rule.");
    PossibleValuesParser::new(rules.chain([every_rule])).try_map(|name| rules_named(&name))
}

impl Arguments {
    pub(super) fn options(&self) -> Options {
        let rules = |sets: &[RuleSet]| sets.iter().flat_map(|it| it.iter()).collect::<Vec<_>>();
        let mut options = Options::default();
        options.configuration = match &self.config {
            Some(file) => Configuration::File(file.clone()),
            None if self.isolated => Configuration::Isolated,
            None => Configuration::Nearest,
        };
        options.select = self.select.as_deref().map(|it| rules(it).into_iter().collect());
        (options.extend_select, options.ignore) = (rules(&self.extend_select), rules(&self.ignore));
        (options.level, options.baseline, options.updates_baseline) =
            (self.level, self.baseline.clone(), self.update_baseline);
        (options.exclude, options.force_exclude) = (self.exclude.clone(), self.force_exclude);
        (options.bytecode, options.python_version) =
            (self.batch.bytecode, self.batch.python_version);
        options.python.clone_from(&self.python);
        options
    }
}

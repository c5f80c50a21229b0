//! The output formats of `check`. Findings are written as they come, so memory does not grow.

mod full;
mod json;
mod one_line;
mod sarif;

use std::path::Path;

use anabranch_check::Finding;

use super::lines::Lines;
use crate::cli::failure::{Failure, Status};
use crate::cli::output::{Stdout, count};

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Format {
    /// The source, with the path that causes each finding drawn on it
    #[default]
    Full,
    /// One line for each finding
    Concise,
    /// One array
    Json,
    /// SARIF 2.1.0, with each path as a code flow
    Sarif,
    /// Annotations for GitHub Actions
    Github,
}

/// A finding, with what it takes to say where it is.
pub(super) struct Report<'a> {
    pub(super) path: &'a Path,
    pub(super) lines: &'a Lines<'a>,
    pub(super) finding: &'a Finding,
}

impl Format {
    pub(super) fn entry(self, report: &Report<'_>, is_coloured: bool) -> String {
        match self {
            Self::Full => full::entry(report, is_coloured),
            Self::Concise => one_line::concise(report),
            Self::Github => one_line::github(report),
            Self::Json => json::entry(report),
            Self::Sarif => sarif::result(report),
        }
    }
}

/// Prints the entries of one run, with what the format puts around and between them.
pub(super) struct Reporter {
    format: Format,
    stdout: Stdout,
    files: usize,
    files_with_findings: usize,
    findings: usize,
    failures: Vec<Failure>,
}

impl Reporter {
    pub(super) fn start(format: Format) -> Self {
        let mut stdout = Stdout::new();
        match format {
            Format::Json => stdout.write("["),
            Format::Sarif => stdout.write(sarif::opening()),
            Format::Full | Format::Concise | Format::Github => {}
        }
        Self { format, stdout, files: 0, files_with_findings: 0, findings: 0, failures: Vec::new() }
    }

    pub(super) fn is_coloured(&self) -> bool {
        anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never
    }

    pub(super) fn is_open(&self) -> bool {
        self.stdout.is_open()
    }

    pub(super) fn add_file(&mut self, entries: &[String]) {
        for entry in entries {
            let separator = match self.format {
                Format::Json | Format::Sarif if self.findings == 0 => "\n",
                Format::Json | Format::Sarif => ",\n",
                Format::Full | Format::Concise | Format::Github => "",
            };
            self.stdout.write(format_args!("{separator}{entry}"));
            self.findings += 1;
        }
        self.files += 1;
        self.files_with_findings += usize::from(!entries.is_empty());
    }

    /// A faulty configuration fails for each of its files, and is reported once.
    pub(super) fn add_failure(&mut self, failure: Failure) {
        if self.failures.last().is_none_or(|last| last.message() != failure.message()) {
            failure.report();
            self.failures.push(failure);
        }
    }

    pub(super) fn finish(mut self) -> Result<Status, Failure> {
        let ending = match self.format {
            Format::Json => format!("{}]\n", if self.findings == 0 { "" } else { "\n" }),
            Format::Sarif => sarif::closing(&self.failures),
            Format::Full if self.findings > 0 => {
                let files = count(self.files_with_findings, "file");
                format!("Found {} in {files}.\n", count(self.findings, "problem"))
            }
            Format::Full if self.stdout.is_terminal() && self.files > 0 => {
                format!("No problems in {}.\n", count(self.files, "file"))
            }
            Format::Full | Format::Concise | Format::Github => String::new(),
        };
        self.stdout.write(ending);
        self.stdout.finish()?;
        Ok(match (self.failures.len(), self.findings) {
            (0, 0) => Status::Clean,
            (0, _) => Status::Findings,
            _ => Status::Incomplete,
        })
    }
}

/// Whether the rule's findings raise an exception when they run, unlike those about dead code.
fn is_error(finding: &Finding) -> bool {
    use anabranch_check::Rule;
    matches!(finding.rule, Rule::Unbound | Rule::PossiblyUnbound | Rule::UndefinedName)
}

//! Prints the findings of one run as they come, so that memory does not grow with them.

use std::collections::BTreeMap;

use anabranch_check::{Finding, Level, Rule};
use anabranch_project::{Report, Standing, Workspace};
use serde_json::json;

use super::Arguments;
use super::formats::{Format, Item, location};
use crate::cli::failure::{Failure, Status, warn};
use crate::cli::output::{Stdout, count, write_file};

/// How findings are turned into text.
#[derive(Clone, Copy)]
pub(super) struct Style {
    format: Format,
    is_coloured: bool,
    is_counted_only: bool,
}

#[derive(Default)]
struct Counts {
    by_rule: BTreeMap<Rule, usize>,
    hints: usize,
    warnings: usize,
    known: usize,
    stale: usize,
}

/// What checking one file gave.
#[derive(Default)]
pub(super) struct Outcome {
    entries: Vec<String>,
    counts: Counts,
    warnings: Vec<String>,
    syntax_errors: Vec<Failure>,
}

pub(super) fn syntax_failure(report: &Report, error: &Finding) -> Failure {
    Failure::new(format!("{}: {}", location(report.file(), error.span), error.message))
}

impl Outcome {
    pub(super) fn new(report: &Report, style: Style) -> Self {
        let mut outcome = Self { warnings: report.warnings.clone(), ..Self::default() };
        outcome.counts.stale = report.stale;
        for entry in &report.entries {
            let (finding, counts) = (&entry.finding, &mut outcome.counts);
            *match (entry.standing, finding.level) {
                (Standing::Shown, _) => counts.by_rule.entry(finding.rule).or_default(),
                (Standing::Known, _) => &mut counts.known,
                (Standing::BelowLevel, Level::Hint) => &mut counts.hints,
                (Standing::BelowLevel, _) => &mut counts.warnings,
            } += 1;
            outcome.syntax_errors.extend(
                (finding.rule == Rule::SyntaxError).then(|| syntax_failure(report, finding)),
            );
        }
        let shown = report.shown().filter(|_| !style.is_counted_only);
        outcome.entries.extend(shown.map(|entry| {
            style.format.entry(&Item { report, entry, finding: &entry.finding }, style.is_coloured)
        }));
        outcome
    }
}

pub(super) struct Reporter<'a> {
    arguments: &'a Arguments,
    stdout: Stdout,
    /// What goes to the output file, or into a format that starts with its totals.
    held: Option<String>,
    counts: Counts,
    files: usize,
    files_with_findings: usize,
    entries: usize,
    failures: Vec<Failure>,
}

impl<'a> Reporter<'a> {
    pub(super) fn start(arguments: &'a Arguments) -> Result<Self, Failure> {
        let (format, output) = (arguments.output_format, arguments.output_file.as_deref());
        if arguments.statistics && !matches!(format, Format::Full | Format::Concise | Format::Json)
        {
            return Err(Failure::new("--statistics is printed as full, concise or json"));
        }
        let held = (output.is_some() || format == Format::Junit).then(String::new);
        let (stdout, counts) = (Stdout::new(), Counts::default());
        let mut reporter = Self {
            arguments,
            stdout,
            held,
            counts,
            files: 0,
            files_with_findings: 0,
            entries: 0,
            failures: Vec::new(),
        };
        if !arguments.statistics {
            reporter.write(&format.opening());
        }
        Ok(reporter)
    }

    pub(super) fn style(&self) -> Style {
        let is_coloured = self.held.is_none() && self.stdout.is_coloured();
        Style {
            format: self.arguments.output_format,
            is_coloured,
            is_counted_only: self.arguments.statistics,
        }
    }

    pub(super) fn is_open(&self) -> bool {
        self.stdout.is_open()
    }

    fn write(&mut self, text: &str) {
        match &mut self.held {
            Some(held) => held.push_str(text),
            None => self.stdout.write(text),
        }
    }

    pub(super) fn add_file(
        &mut self,
        Outcome { entries, counts, warnings, syntax_errors }: Outcome,
    ) {
        warnings.iter().for_each(|warning| warn(warning));
        let format = self.arguments.output_format;
        // On a terminal the two streams are one, and the finding says it all.
        if !(self.stdout.is_terminal()
            && self.held.is_none()
            && format.is_for_people()
            && !self.arguments.statistics)
        {
            syntax_errors.iter().for_each(|failure| _ = failure.report());
        }
        self.failures.extend(syntax_errors);
        self.write(&format.join(&entries, self.entries == 0));
        (self.files, self.entries) = (self.files + 1, self.entries + entries.len());
        self.files_with_findings += usize::from(!counts.by_rule.is_empty());
        let all = &mut self.counts;
        counts
            .by_rule
            .into_iter()
            .for_each(|(rule, count)| *all.by_rule.entry(rule).or_default() += count);
        (all.hints, all.warnings) = (all.hints + counts.hints, all.warnings + counts.warnings);
        (all.known, all.stale) = (all.known + counts.known, all.stale + counts.stale);
    }

    /// A faulty configuration fails for each of its files, and is reported once.
    pub(super) fn add_failure(&mut self, failure: Failure) {
        if self.failures.last().is_none_or(|last| last.message() != failure.message()) {
            failure.report();
            self.failures.push(failure);
        }
    }

    fn statistics(&self) -> String {
        let mut rows: Vec<_> = self.counts.by_rule.iter().collect();
        rows.sort_by_key(|row| std::cmp::Reverse(row.1));
        let width = rows.first().map_or(0, |row| row.1.to_string().len());
        match self.arguments.output_format {
            Format::Json => format!(
                "{:#}\n",
                rows.iter()
                    .map(|(rule, count)| json!({"rule": rule.name(), "count": count}))
                    .collect::<serde_json::Value>()
            ),
            _ => rows.iter().map(|(rule, count)| format!("{count:width$}\t{rule}\n")).collect(),
        }
    }

    /// The last line: what was found, and what was left out.
    fn summary(&self, findings: usize) -> String {
        let Counts { hints, warnings, known, stale, .. } = self.counts;
        let is_are = |number| if number == 1 { "is" } else { "are" };
        let left_out = |number, noun| {
            format!(
                "{} {} left out; `--level {noun}` shows {}.",
                count(number, noun),
                is_are(number),
                if number == 1 { "it" } else { "them" }
            )
        };
        let (is_full, has_more) =
            (self.arguments.output_format == Format::Full, hints + warnings + known + stale > 0);
        let sentences = [
            (findings > 0 && is_full).then(|| {
                format!(
                    "Found {} in {}.",
                    count(findings, "problem"),
                    count(self.files_with_findings, "file")
                )
            }),
            (findings == 0 && is_full && self.files > 0 && (has_more || self.stdout.is_terminal()))
                .then(|| format!("No problems in {}.", count(self.files, "file"))),
            (known > 0).then(|| format!("The baseline hides {}.", count(known, "finding"))),
            (stale > 0).then(|| {
                format!(
                    "{stale} of the baseline's entries no longer {}; `--update-baseline` drops {}.",
                    if stale == 1 { "matches" } else { "match" },
                    if stale == 1 { "it" } else { "them" }
                )
            }),
            (warnings > 0).then(|| left_out(warnings, "warning")),
            (hints > 0).then(|| left_out(hints, "hint")),
        ];
        let line = sentences.into_iter().flatten().collect::<Vec<_>>().join(" ");
        if line.is_empty() { line } else { line + "\n" }
    }

    pub(super) fn finish(mut self, workspace: &Workspace) -> Result<Status, Failure> {
        self.counts.stale += workspace.orphaned_entries();
        let (format, findings) = (self.arguments.output_format, self.counts.by_rule.values().sum());
        let ending = if self.arguments.statistics {
            self.statistics()
        } else {
            format.closing(self.entries, &self.failures)
        };
        self.write(&ending);
        let summary = self.summary(findings);
        if format == Format::Full {
            self.write(&summary);
        }
        match (
            self.held.take().map(|held| format.wrap(held, self.entries, &self.failures)),
            &self.arguments.output_file,
        ) {
            (Some(text), Some(file)) => {
                workspace.refuse_as_output(file)?;
                write_file(file, text.as_bytes())?;
            }
            (text, _) => self.stdout.write(text.unwrap_or_default()),
        }
        self.stdout.finish()?;
        // Programs read the other formats, so there the last line goes to standard error.
        if format != Format::Full {
            anstream::eprint!("{summary}");
        }
        Ok(match (self.failures.len(), findings) {
            (0, 0) => Status::Clean,
            (0, _) => Status::Findings,
            _ => Status::Incomplete,
        })
    }
}

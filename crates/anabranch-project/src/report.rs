//! What checking one file gives.

use std::path::Path;

use anabranch_check::{Finding, Note, Rule, RuleSet};
use anabranch_ir::Span;
use rustc_hash::FxHashMap;

use crate::source_file::{Lowered, SourceFile};

/// What becomes of a finding that no comment silences.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It is reported.
    Shown,
    /// It is less sure than the level asked for.
    BelowLevel,
    /// The baseline has it.
    Known,
}

/// A finding, and what becomes of it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// The finding.
    pub finding: Finding,
    /// Whether it is reported.
    pub standing: Standing,
    /// A hash of its rule, function, name and statement. Moving or reformatting code keeps it.
    pub fingerprint: u64,
    /// How many findings before it in the file have the same fingerprint.
    pub occurrence: u32,
}

impl Entry {
    /// A hash that no other finding of a project has, given the path of its file.
    pub fn fingerprint_with(&self, path: &str) -> u64 {
        stable_hash(&format!("{path} {} {}", self.fingerprint, self.occurrence))
    }
}

/// The findings of one file.
#[non_exhaustive]
pub struct Report {
    /// The file, and the IR that the findings' blocks are in.
    pub lowered: Lowered,
    /// In the order of the source.
    pub entries: Vec<Entry>,
    /// Faults in the file's comments, each with its place.
    pub warnings: Vec<String>,
    /// How many of the baseline's entries for this file match no finding.
    pub stale: usize,
    /// Findings that the baseline has, and only callers outside the run can cause.
    pub(crate) undecided: Vec<Entry>,
    /// The rules that were run.
    pub(crate) rules: RuleSet,
    /// The other files that witnesses go through.
    pub(crate) others: Vec<SourceFile>,
}

impl Report {
    /// The file that was checked.
    pub fn file(&self) -> &SourceFile {
        &self.lowered.file
    }

    /// The file that a note is about.
    pub fn file_of(&self, note: &Note) -> &SourceFile {
        let is_it = |file: &&SourceFile| Some::<&Path>(&file.path) == note.path.as_deref();
        self.others.iter().find(is_it).unwrap_or(self.file())
    }

    /// The entries to report.
    pub fn shown(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.standing == Standing::Shown)
    }

    /// Whether some of the file could not be checked.
    pub(crate) fn has_syntax_errors(&self) -> bool {
        has_syntax_errors(&self.entries)
    }
}

pub(crate) fn has_syntax_errors(entries: &[Entry]) -> bool {
    entries.iter().any(|entry| entry.finding.rule == Rule::SyntaxError)
}

pub(crate) fn entries(lowered: &Lowered, findings: Vec<Finding>) -> Vec<Entry> {
    let functions = lowered.module.walk().take_while(|_| !findings.is_empty());
    let mut statements: Vec<_> =
        functions.flat_map(|it| &it.outline.statements).map(|it| it.header).collect();
    statements.sort_unstable();
    let mut counts = FxHashMap::default();
    let entry = |finding: Finding| {
        let start = |span: Span| (span.line, span.column);
        let before =
            statements[..statements.partition_point(|&it| start(it) <= start(finding.span))].last();
        let statement =
            before.copied().filter(|it| it.end_line >= finding.span.line).unwrap_or(finding.span);
        let names = [finding.rule.name(), &finding.function, &finding.name].join(" ");
        let fingerprint = stable_hash(&(names + &letters(&lowered.file, statement)));
        let count = counts.entry(fingerprint).or_insert(0);
        *count += 1;
        Entry { finding, standing: Standing::Shown, fingerprint, occurrence: *count - 1 }
    };
    findings.into_iter().map(entry).collect()
}

/// The letters and digits of some code, which a formatter leaves alone but for their case.
fn letters(file: &SourceFile, span: Span) -> String {
    let mut code = anabranch_source::strip_comments(file.text.get(span).unwrap_or_default());
    code.retain(char::is_alphanumeric);
    code.to_ascii_lowercase()
}

/// FNV-1a. Baselines store it, so it must never change.
fn stable_hash(text: &str) -> u64 {
    text.chars().fold(0xcbf2_9ce4_8422_2325, |hash, it| {
        (hash ^ u64::from(it)).wrapping_mul(0x100_0000_01b3)
    })
}

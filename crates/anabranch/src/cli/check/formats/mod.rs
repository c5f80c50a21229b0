//! The output formats of `check`.

mod full;
mod gitlab;
mod json;
mod junit;
mod one_line;
mod sarif;

use anabranch_check::{Finding, Note};
use anabranch_ir::Span;
use anabranch_project::{Entry, Place, Report, SourceFile};

use crate::cli::failure::Failure;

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
    /// A code quality report for GitLab
    Gitlab,
    /// JUnit XML
    Junit,
}

/// A finding, with what it takes to say where it is.
pub(super) struct Item<'a> {
    pub(super) report: &'a Report,
    pub(super) entry: &'a Entry,
    pub(super) finding: &'a Finding,
}

impl Item<'_> {
    fn place(&self) -> Place {
        self.report.file().place(self.finding.span)
    }

    /// The place in the file itself. A notebook's JSON has no line that would mean anything.
    fn place_in_file(&self) -> Place {
        in_file(self.place())
    }

    /// The steps of the witness, each on a line of its own.
    fn steps(&self) -> String {
        let step = |note: &Note| match (self.report.file_of(note), &note.path) {
            (file, None) if file.cell_of(note.span.line).is_none() => {
                format!("\n  line {}: {}", note.span.line, told(note))
            }
            (file, _) => format!("\n  {}: {}", location(file, note.span), told(note)),
        };
        self.finding.witness.iter().map(step).collect()
    }
}

fn in_file(place: Place) -> Place {
    if place.cell.is_some() {
        Place { line: 1, column: 1, end_line: 1, end_column: 1, ..place }
    } else {
        place
    }
}

/// A step, as people read it.
fn told(note: &Note) -> String {
    format!("{}{}", note.message, if note.is_unproven { " (unproven)" } else { "" })
}

/// `PATH:LINE:COLUMN`, with the cell of a notebook before the line.
pub(super) fn location(file: &SourceFile, span: Span) -> String {
    let Place { cell, line, column, .. } = file.place(span);
    format!(
        "{}:{}{line}:{column}",
        file.path.display(),
        cell.map(|it| format!("cell {it}:")).unwrap_or_default()
    )
}

impl Format {
    pub(super) fn is_for_people(self) -> bool {
        matches!(self, Self::Full | Self::Concise)
    }

    pub(super) fn opening(self) -> String {
        match self {
            Self::Json | Self::Gitlab => "[".to_owned(),
            Self::Sarif => sarif::opening(),
            Self::Full | Self::Concise | Self::Github | Self::Junit => String::new(),
        }
    }

    pub(super) fn entry(self, item: &Item<'_>, is_coloured: bool) -> String {
        match self {
            Self::Full => full::entry(item, is_coloured),
            Self::Concise => one_line::concise(item),
            Self::Github => one_line::github(item),
            Self::Json => json::entry(item),
            Self::Sarif => sarif::result(item),
            Self::Gitlab => gitlab::issue(item),
            Self::Junit => junit::case(item),
        }
    }

    /// The entries of one file, with what goes between them.
    pub(super) fn join(self, entries: &[String], is_first: bool) -> String {
        match self {
            Self::Json | Self::Sarif | Self::Gitlab if !entries.is_empty() => {
                format!("{}\n{}", if is_first { "" } else { "," }, entries.join(",\n"))
            }
            _ => entries.concat(),
        }
    }

    pub(super) fn closing(self, entries: usize, failures: &[Failure]) -> String {
        match self {
            Self::Json | Self::Gitlab => format!("{}]\n", if entries == 0 { "" } else { "\n" }),
            Self::Sarif => sarif::closing(failures),
            Self::Full | Self::Concise | Self::Github | Self::Junit => String::new(),
        }
    }

    /// The whole output, for a format that starts with its totals.
    pub(super) fn wrap(self, body: String, entries: usize, failures: &[Failure]) -> String {
        if self == Self::Junit { junit::document(body, entries, failures) } else { body }
    }
}

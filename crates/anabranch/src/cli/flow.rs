//! `anabranch flow`

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use anabranch_ir::analysis::{Fact, LineFacts, NamedAnalysis};
use anabranch_ir::passes::Pipeline;
use anabranch_ir::{Function, SourceText};
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use super::failure::{Failure, Status};
use super::one_of;
use super::output::{Stdout, printable};
use super::target::TargetArguments;

const JSON_VERSION: u32 = 1;
/// A longer line pushes its own facts to the right, and not everyone's.
const MAX_SOURCE_WIDTH: usize = 64;

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    target: TargetArguments,
    /// The analysis to run
    #[arg(long, value_name = "NAME", value_parser = one_of(NamedAnalysis::ALL, NamedAnalysis::word))]
    analysis: NamedAnalysis,
    /// How to print the facts
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Run these passes first, such as cleanup,constants
    #[arg(long, value_name = "A,B")]
    passes: Option<Pipeline>,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    /// Each line of source, then the facts before it and, if they differ, those after it
    #[default]
    Text,
    /// One object, with a version
    Json,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status, Failure> {
    let mut target = arguments.target.load()?;
    target.transform(arguments.passes.as_ref())?;
    let (functions, analysis) = (target.functions()?, arguments.analysis);
    let path = target.input.path.to_string_lossy();
    let mut stdout = Stdout::new();
    match arguments.format {
        Format::Text => {
            let source = SourceText::new(target.source.as_deref().unwrap_or_default());
            for (index, function) in functions.into_iter().enumerate() {
                let title = format!("{path}::{}: {analysis}", function.info.qualname);
                stdout.write(format_args!(
                    "{}{}\n",
                    if index > 0 { "\n" } else { "" },
                    printable(&title)
                ));
                write_text(&mut stdout, function, analysis, &source);
            }
        }
        Format::Json => write_json(&mut stdout, &path, &functions, analysis)?,
    }
    stdout.finish()?;
    Ok(Status::Clean)
}

fn write_text(
    stdout: &mut Stdout,
    function: &Function,
    analysis: NamedAnalysis,
    source: &SourceText<'_>,
) {
    let shown = own_lines(function, source);
    let width = shown.values().map(|text| text.width()).filter(|&it| it <= MAX_SOURCE_WIDTH).max();
    let write_row = |stdout: &mut Stdout, line: u32, text: &str, facts: &str| {
        let padding = width.unwrap_or(0).saturating_sub(text.width());
        let row = format!("{line:>5} | {text}{:padding$} | {}", "", printable(facts));
        stdout.write(format_args!("{}\n", row.trim_end()));
    };
    let facts = analysis.run(function);
    let mut rest = shown.iter().peekable();
    for line_facts in facts.by_line(function) {
        if !stdout.is_open() {
            return;
        }
        let description = describe(function, &line_facts);
        for line in line_facts.lines {
            while let Some((&plain, text)) = rest.next_if(|(other, _)| **other < line) {
                write_row(stdout, plain, text, "");
            }
            rest.next_if(|(other, _)| **other == line);
            write_row(stdout, line, &source_line(source, line), &description);
        }
    }
    rest.for_each(|(&plain, text)| write_row(stdout, plain, text, ""));
}

/// The function's lines, but for blank ones and the bodies of nested functions.
fn own_lines(function: &Function, source: &SourceText<'_>) -> BTreeMap<u32, String> {
    let extent = |function: &Function| -> RangeInclusive<u32> {
        function.info.span.line..=function.info.span.end_line.min(source.line_starts().len() as u32)
    };
    let mut lines: BTreeSet<_> = extent(function).collect();
    for line in function.children().iter().flat_map(|child| extent(child).skip(1)) {
        lines.remove(&line);
    }
    let lines = lines.into_iter().map(|line| (line, source_line(source, line)));
    lines.filter(|(_, text)| !text.is_empty()).collect()
}

fn source_line(source: &SourceText<'_>, line: u32) -> String {
    printable(&source.line(line).unwrap_or_default().trim_end().replace('\t', "    ")).into_owned()
}

fn describe(function: &Function, facts: &LineFacts) -> String {
    let list = |facts: &[Fact]| {
        let mut facts = facts.to_vec();
        facts.sort_by_cached_key(|fact| Entry::new(function, fact));
        let mut labels: Vec<_> = facts.iter().map(|fact| fact.label(function)).collect();
        labels.dedup();
        if labels.is_empty() { "-".to_owned() } else { labels.join(" ") }
    };
    match (list(&facts.before), list(&facts.after)) {
        _ if !facts.reachable => "(unreachable)".to_owned(),
        (before, after) if before == after => before,
        (before, after) => format!("{before} -> {after}"),
    }
}

/// A fact as JSON shows it. Text has the same order.
#[derive(Serialize, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    name: String,
    #[serde(flatten)]
    definition: Option<DefinitionEntry>,
}

#[derive(Serialize, PartialEq, Eq, PartialOrd, Ord)]
struct DefinitionEntry {
    line: Option<u32>,
    kind: &'static str,
    in_place: bool,
}

#[derive(Serialize)]
struct LineEntry<'a> {
    line: u32,
    reachable: bool,
    before: &'a BTreeSet<Entry>,
    after: &'a BTreeSet<Entry>,
}

impl Entry {
    fn new(function: &Function, fact: &Fact) -> Self {
        let definition = match fact {
            Fact::Definition(def) => Some(DefinitionEntry {
                line: Some(def.span(function).line).filter(|&line| line != 0),
                kind: def.kind.word(),
                in_place: def.in_place,
            }),
            _ => None,
        };
        Self { name: fact.place().name(function).into_owned(), definition }
    }
}

/// Writes a line at a time: with many variables, the whole can be far larger than the source.
fn write_json(
    stdout: &mut Stdout,
    path: &str,
    functions: &[&Function],
    analysis: NamedAnalysis,
) -> Result<(), Failure> {
    let comma = |index: usize| if index > 0 { "," } else { "" };
    let path = serde_json::to_string(path)?;
    stdout.write(format_args!(
        r#"{{"version":{JSON_VERSION},"analysis":"{analysis}","path":{path},"functions":["#
    ));
    for (index, function) in functions.iter().enumerate() {
        let (name, line) =
            (serde_json::to_string(&function.info.qualname)?, function.info.first_line);
        stdout.write(format_args!(
            "{}\n {{\"name\":{name},\"line\":{line},\"lines\":[",
            comma(index)
        ));
        let mut written = 0;
        for facts in analysis.run(function).by_line(function) {
            if !stdout.is_open() {
                return Ok(());
            }
            let [before, after] = &[facts.before, facts.after]
                .map(|facts| facts.iter().map(|fact| Entry::new(function, fact)).collect());
            for line in facts.lines {
                let entry = LineEntry { line, reachable: facts.reachable, before, after };
                let entry = serde_json::to_string(&entry)?;
                stdout.write(format_args!("{}\n  {entry}", comma(written)));
                written += 1;
            }
        }
        stdout.write("]}");
    }
    stdout.write("]}\n");
    Ok(())
}

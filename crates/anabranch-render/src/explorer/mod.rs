//! The explorer: one HTML file with a whole module in it.
//!
//! All layout and analysis happens here. The page's script, in `assets/explorer/`, only shows it.

mod data;
mod facts;
mod findings;
mod page;
mod stages;

use std::collections::BTreeMap;

use anabranch_check::Finding;
use anabranch_ir::passes::{Pass, Pipeline};
use anabranch_ir::{Function, FunctionKind};
use serde_json::{Value, json};

use self::data::Tables;
use crate::row::{Row, Tint};
use crate::source::Source;

const DEFAULT_PASSES: [Pass; 4] = [Pass::Cleanup, Pass::Ssa, Pass::Constants, Pass::OutOfSsa];

/// Makes a page that shows source, IR, graphs, facts and findings side by side.
///
/// ```
/// let text = "def f(x):\n    return x\n";
/// let module = anabranch_source::lower(text, &Default::default())?;
/// let html = anabranch_render::Explorer::new(&module).source(text).to_html();
/// assert!(html.starts_with("<!doctype html>"));
/// # Ok::<(), anabranch_source::Error>(())
/// ```
#[derive(Clone, Copy)]
#[must_use]
pub struct Explorer<'a> {
    root: &'a Function,
    source: Option<&'a str>,
    findings: &'a [Finding],
    passes: &'a [Pass],
}

impl<'a> Explorer<'a> {
    /// An explorer of this function and all that are nested in it. They must pass the verifier.
    pub const fn new(root: &'a Function) -> Self {
        Self { root, source: None, findings: &[], passes: &DEFAULT_PASSES }
    }

    /// The whole text of the file that the functions came from.
    pub const fn source(self, text: &'a str) -> Self {
        Self { source: Some(text), ..self }
    }

    /// What the checker found in these very functions. Findings in others are left out.
    pub const fn findings(self, findings: &'a [Finding]) -> Self {
        Self { findings, ..self }
    }

    /// The passes, each run on the result of the last, whose stages the page switches between. By
    /// default they are `cleanup,ssa,constants,out-of-ssa`.
    pub fn passes(self, pipeline: &'a Pipeline) -> Self {
        Self { passes: pipeline.passes(), ..self }
    }

    /// The page. A graph that is too large, or a pass that refuses, leaves a message in its place.
    pub fn to_html(&self) -> String {
        let source = self.source.map(Source::new);
        let source = source.as_ref();
        let (depths, functions): (Vec<usize>, Vec<&Function>) = outline(self.root).unzip();
        let mut owned = findings::by_owner(&functions, self.findings);

        let mut tables = Tables::default();
        let listing: Option<Vec<usize>> =
            source.map(|source| source.listing().map(|row| tables.row(&row)).collect());
        let (mut entries, mut findings) = (Vec::new(), BTreeMap::new());
        for (position, (function, depth)) in functions.into_iter().zip(depths).enumerate() {
            let (owner, own_findings) = (entries.len(), owned.remove(&position));
            // Every annotated definition has such a function, which nobody wrote.
            if function.info.kind == FunctionKind::Annotation && depth > 0 && own_findings.is_none()
            {
                continue;
            }
            let (info, stages) = (&function.info, stages::all(function, source, self.passes));
            let lines = match info.kind {
                FunctionKind::Module => (1, listing.as_ref().map_or(0, Vec::len) as u32),
                _ => (info.first_line, last_line(function)),
            };
            entries.push(json!({
                "name": printable(&info.name),
                "qualname": printable(&info.qualname),
                "kind": info.kind.word(),
                "depth": depth,
                "lines": lines,
                "stages": stages.iter().map(|stage| tables.stage(stage)).collect::<Value>(),
                "facts": facts::by_line(function).map(|facts| tables.facts(function, &facts)),
            }));
            for index in own_findings.unwrap_or_default() {
                let finding = &self.findings[index];
                findings.insert(index, findings::describe(finding, owner, function, &stages[0]));
            }
        }

        let stages = self.passes.iter().map(|pass| pass.name());
        page::page(&tables.finish(json!({
            "file": printable(&self.root.info.filename),
            "source": listing,
            "longStatements": long_statements(self.root, source),
            "stages": std::iter::once("original").chain(stages).collect::<Value>(),
            "functions": entries,
            "findings": findings.into_values().collect::<Value>(),
        })))
    }
}

/// Every function with its depth, each before those nested in it.
fn outline(root: &Function) -> impl Iterator<Item = (usize, &Function)> {
    let mut pending = vec![(0, root)];
    std::iter::from_fn(move || {
        let (depth, function) = pending.pop()?;
        pending.extend(function.children().iter().rev().map(|child| (depth + 1, &**child)));
        Some((depth, function))
    })
}

/// Bytecode does not say where a definition ends, so its instructions have to.
fn last_line(function: &Function) -> u32 {
    let insts = function.blocks().flat_map(|block| function.insts(block));
    let spans = insts.map(|&inst| function.span(inst)).chain([function.info.span]);
    spans.map(|span| span.line.max(span.end_line)).fold(function.info.first_line, u32::max)
}

/// The first and last line of each statement that has several.
fn long_statements(root: &Function, source: Option<&Source<'_>>) -> Vec<(u32, u32)> {
    let Some(source) = source else { return Vec::new() };
    let statements = root.walk().flat_map(|function| &function.outline.statements);
    let lines = statements.map(|statement| source.lines_of(&source.header(statement)));
    lines.filter(|(first, last)| first != last).collect()
}

fn printable(text: &str) -> String {
    Row::new(Tint::Plain, text).text()
}

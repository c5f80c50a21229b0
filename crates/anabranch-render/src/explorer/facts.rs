//! What the page says of a function's lines: their statements, variables and facts.

use std::collections::{BTreeMap, BTreeSet};

use anabranch_ir::analysis::{Fact, NamedAnalysis};
use anabranch_ir::{Function, FunctionKind};
use rustc_hash::FxHashMap;

use super::tables::Tables;
use crate::row::printable;
use crate::source::Source;

/// The most facts kept for one function. They grow with its lines times its variables.
const BUDGET: usize = 400_000;

/// For the first line of each statement that runs, the lists of what is live before it, is live
/// after it, and reaches it. There are none if the facts are too many.
pub(super) fn by_line(
    function: &Function,
    tables: &mut Tables,
) -> Option<BTreeMap<u32, [usize; 3]>> {
    let (live, reaching) =
        (NamedAnalysis::Live.run(function), NamedAnalysis::Reaching.run(function));
    let mut left = BUDGET;
    let lines = (live.by_line(function).zip(reaching.by_line(function)))
        .filter(|(live, _)| live.reachable)
        .map(|(live, reaching)| {
            let lists = [live.before, live.after, reaching.before];
            left = left.checked_sub(lists.iter().map(Vec::len).sum())?;
            Some((live.lines[0], lists))
        });
    let lines: Vec<_> = lines.collect::<Option<_>>()?;

    let mut ids = FxHashMap::default();
    let mut list = |facts: Vec<Fact>| {
        let id =
            |fact| *ids.entry(fact).or_insert_with(|| tables.facts.add(&describe(fact, function)));
        let ids: Vec<usize> = facts.into_iter().map(id).collect();
        tables.list(ids)
    };
    Some(lines.into_iter().map(|(line, lists)| (line, lists.map(&mut list))).collect())
}

/// A variable's name, and for a definition also its kind and line.
fn describe(fact: Fact, function: &Function) -> (String, Option<(&'static str, u32)>) {
    let definition = match fact {
        Fact::Definition(def) => Some((def.kind.word(), def.span(function).line)),
        _ => None,
    };
    (printable(&fact.place().name(function)), definition)
}

/// The first and last line of each statement that has several. Those that share a line are one.
pub(super) fn long_statements(function: &Function, source: Option<&Source<'_>>) -> Vec<(u32, u32)> {
    let outline = function.outline_or_lines();
    let original = source.and_then(|source| source.written(function));
    let outline = original.map_or(&*outline, |it| &it.outline);
    let heading = source.filter(|_| function.info.kind != FunctionKind::Module);
    let heading =
        heading.map(|source| source.lines_of(&source.heading(original.unwrap_or(function))));
    let headers = outline.statements.iter().map(|statement| match source {
        Some(source) => source.lines_of(&source.header(statement)),
        None => (statement.header.line, statement.header.end_line),
    });
    let mut ranges: Vec<(u32, u32)> = Vec::new();
    for (first, last) in heading.into_iter().chain(headers) {
        match ranges.last_mut().filter(|above| first <= above.1) {
            Some(above) => above.1 = last.max(above.1),
            None => ranges.push((first, last)),
        }
    }
    ranges.retain(|(first, last)| first != last);
    ranges
}

/// For each variable's name, the lines that mention the variable.
pub(super) fn mentions(function: &Function) -> BTreeMap<String, BTreeSet<u32>> {
    let insts = function.blocks().flat_map(|block| function.insts(block));
    let accesses =
        insts.filter_map(|&inst| Some((function.op(inst).variable()?, function.span(inst))));
    let declarations = function.variables().map(|it| (it, function.variable(it).span));
    let mut lines = FxHashMap::<_, BTreeSet<u32>>::default();
    for (variable, span) in accesses.chain(declarations).filter(|(_, span)| span.is_known()) {
        lines.entry(function.variable_name(variable)).or_default().insert(span.line);
    }
    lines.into_iter().map(|(name, lines)| (printable(name), lines)).collect()
}

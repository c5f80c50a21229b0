//! Chooses what a page carries, and writes it as lines of JSON: an index, the source of each file,
//! and then each function. The page reads a line only when it needs it.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use anabranch_check::Finding;
use anabranch_ir::passes::Pipeline;
use anabranch_ir::{Function, FunctionKind};
use rustc_hash::FxHashMap;
use serde_json::json;

use super::catalog::{Catalog, Entry};
use super::findings::Located;
use super::page::Data;
use super::tables::pieces;
use super::{function, tables};
use crate::drawing::{BASELINE, COLUMN, LABEL_HEIGHT, PADDING, ROW};
use crate::row::printable;
use crate::source::Source;

/// A module or one function of it, with what the checker found there.
#[derive(Clone, Copy)]
pub(super) struct File<'a> {
    pub(super) path: &'a Path,
    pub(super) root: &'a Function,
    pub(super) text: Option<&'a str>,
    pub(super) findings: &'a [Finding],
}

pub(super) struct Contents<'a> {
    pub(super) title: &'a str,
    /// What the names of files leave out.
    pub(super) folder: &'a Path,
    pub(super) files: &'a [File<'a>],
    pub(super) passes: &'a Pipeline,
    /// It carries only the functions that findings touch.
    pub(super) is_report: bool,
}

impl Contents<'_> {
    pub(super) fn write(&self) -> Data {
        let sources = in_parallel(self.files, |file| file.text.map(Source::new));
        let roots =
            self.files.iter().zip(&sources).map(|(file, source)| (file.root, source.as_ref()));
        let catalog = Catalog::new(roots);
        let by_path = self
            .files
            .iter()
            .zip(0..)
            .filter_map(|(file, at)| Some((std::path::absolute(file.path).ok()?, at)));
        let by_path: FxHashMap<_, usize> = by_path.collect();
        let elsewhere = |path: &Path| {
            std::path::absolute(path)
                .ok()
                .and_then(|it| by_path.get(&it).copied())
                .ok_or_else(|| self.name_of(path))
        };
        let mut findings = Vec::new();
        for (index, file) in self.files.iter().enumerate() {
            findings.extend(
                file.findings.iter().filter_map(|it| Located::new(it, index, &catalog, &elsewhere)),
            );
        }
        let (carried, is_carried) = self.choose(&catalog, &mut findings);

        let mut own = vec![Vec::new(); carried.len()];
        findings.iter().zip(0..).for_each(|(it, index)| own[it.owner].push((index, it.finding)));
        let work: Vec<_> = carried.iter().zip(own).collect();
        let functions = in_parallel(&work, |(entry, findings)| {
            function::write(entry.function, sources[entry.file].as_ref(), self.passes, findings)
        });
        let texts = carried_lines(&catalog, &is_carried, &sources);
        let opening = findings.first().map(Located::place);
        let opening = opening.map(|at| [1 + carried[at].file, 1 + self.files.len() + at]);
        let lines = std::iter::once(self.index(&carried, &findings)).chain(texts).chain(functions);
        Data { lines: lines.collect(), first: opening.into_iter().flatten().chain([0]).collect() }
    }

    /// Gives the functions to carry, and makes the findings refer to that list.
    fn choose<'c, 'f>(
        &self,
        catalog: &'c Catalog<'f>,
        findings: &mut [Located<'_>],
    ) -> (Vec<&'c Entry<'f>>, Vec<bool>) {
        // Every annotated definition has such a function, which nobody wrote.
        let is_written =
            |it: &Entry<'_>| it.function.info.kind != FunctionKind::Annotation || it.depth == 0;
        let mut is_carried: Vec<bool> =
            catalog.entries.iter().map(|entry| !self.is_report && is_written(entry)).collect();
        findings.iter_mut().flat_map(Located::functions).for_each(|at| is_carried[*at] = true);
        let carried: Vec<usize> = (0..is_carried.len()).filter(|&at| is_carried[at]).collect();
        for index in findings.iter_mut().flat_map(Located::functions) {
            *index = carried.partition_point(|other| other < index);
        }
        (carried.into_iter().map(|at| &catalog.entries[at]).collect(), is_carried)
    }

    fn name_of(&self, path: &Path) -> String {
        printable(&path.strip_prefix(self.folder).unwrap_or(path).to_string_lossy())
    }

    fn index(&self, carried: &[&Entry<'_>], findings: &[Located<'_>]) -> String {
        let files = self.files.iter().map(
            |file| json!({ "name": self.name_of(file.path), "hasSource": file.text.is_some() }),
        );
        let functions = carried.iter().map(|entry| {
            let info = &entry.function.info;
            json!({
                "name": printable(&info.name),
                "qualname": printable(&info.qualname),
                "kind": info.kind.word(),
                "file": entry.file,
                "depth": entry.depth,
                "lines": entry.lines,
            })
        });
        let stages =
            std::iter::once("original").chain(self.passes.steps().iter().map(|pass| pass.name()));
        tables::json(&json!({
            "title": printable(self.title),
            "isReport": self.is_report,
            "metrics": {
                "column": COLUMN, "row": ROW, "baseline": BASELINE,
                "padding": PADDING, "labelHeight": LABEL_HEIGHT,
            },
            "stages": stages.collect::<Vec<_>>(),
            "files": files.collect::<Vec<_>>(),
            "functions": functions.collect::<Vec<_>>(),
            "findings": findings,
        }))
    }
}

/// For each file, the rows of the carried functions by their lines. Of a definition that is not
/// carried, only the heading belongs to the function around it.
fn carried_lines(
    catalog: &Catalog<'_>,
    is_carried: &[bool],
    sources: &[Option<Source<'_>>],
) -> Vec<String> {
    let lines_of = |source: &Option<Source<'_>>| source.as_ref().map_or(0, Source::line_count);
    let mut is_shown: Vec<_> =
        sources.iter().map(|it| vec![false; lines_of(it) as usize + 1]).collect();
    for (entry, &is_carried) in catalog.entries.iter().zip(is_carried) {
        let (Some(source), (first, last)) = (&sources[entry.file], entry.lines) else { continue };
        let first = match is_carried {
            true => first,
            false if entry.depth == 0 || !entry.function.info.kind.has_statements() => continue,
            false => source.lines_of(&source.heading(entry.function)).1 + 1,
        };
        let lines = is_shown[entry.file].iter_mut().take(last as usize + 1).skip(first as usize);
        lines.for_each(|line| *line = is_carried);
    }
    let text = |(source, is_shown): (&Option<Source<'_>>, Vec<bool>)| {
        let lines = (0..).zip(is_shown).filter(|&(_, is_shown)| is_shown);
        let rows =
            lines.filter_map(|(line, _)| Some((line, pieces(&source.as_ref()?.line(line)?))));
        tables::json(&rows.collect::<BTreeMap<u32, _>>())
    };
    sources.iter().zip(is_shown).map(text).collect()
}

/// The results of `work`, in the order of the items.
fn in_parallel<'a, T: Sync, R: Send>(items: &'a [T], work: impl Fn(&'a T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take_turns = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        indices.map_while(|index| Some((index, work(items.get(index)?)))).collect::<Vec<_>>()
    };
    let threads = std::thread::available_parallelism().map_or(1, NonZero::get).min(items.len());
    let mut results: FxHashMap<usize, R> = std::thread::scope(|scope| {
        let others: Vec<_> = (1..threads).map(|_| scope.spawn(take_turns)).collect();
        take_turns()
            .into_iter()
            .chain(others.into_iter().flat_map(|it| it.join().unwrap_or_default()))
            .collect()
    });
    // What a panic cost another thread is done again here, where the caller can learn its cause.
    items
        .iter()
        .zip(0..)
        .map(|(item, at)| results.remove(&at).unwrap_or_else(|| work(item)))
        .collect()
}

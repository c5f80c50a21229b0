//! The functions of a page's files, and which of them a place in the source belongs to.

use std::ops::Range;

use anabranch_ir::{Function, FunctionKind, Inst, Span};

use crate::source::Source;

pub(super) struct Catalog<'a> {
    /// File by file, each before those nested in it.
    pub(super) entries: Vec<Entry<'a>>,
    /// For each file, its entries.
    files: Vec<Range<usize>>,
}

pub(super) struct Entry<'a> {
    pub(super) function: &'a Function,
    pub(super) file: usize,
    pub(super) parent: Option<usize>,
    pub(super) depth: usize,
    /// The first and the last.
    pub(super) lines: (u32, u32),
}

impl<'a> Catalog<'a> {
    pub(super) fn new<'s>(
        roots: impl Iterator<Item = (&'a Function, Option<&'s Source<'s>>)>,
    ) -> Self {
        let (mut entries, mut files) = (Vec::<Entry<'a>>::new(), Vec::new());
        for (file, (root, source)) in roots.enumerate() {
            let (first, mut pending) = (entries.len(), vec![(root, None::<usize>)]);
            while let Some((function, parent)) = pending.pop() {
                let children = function.children().iter().rev();
                pending.extend(children.map(|child| (&**child, Some(entries.len()))));
                let depth = parent.map_or(0, |parent| entries[parent].depth + 1);
                let lines = match source.filter(|_| function.info.kind == FunctionKind::Module) {
                    Some(source) => (1, source.line_count()),
                    None => extent(function),
                };
                entries.push(Entry { function, file, parent, depth, lines });
            }
            files.push(first..entries.len());
        }
        Self { entries, files }
    }

    /// The function that has the code of a span, of those that `may_be` accepts. A default or a
    /// decorator stands within one function's text and runs in another, so the instructions decide.
    pub(super) fn owner(
        &self,
        file: usize,
        span: Span,
        may_be: impl Fn(&Function) -> bool,
    ) -> Option<usize> {
        let start = |span: Span| (span.line, span.column);
        let end = |span: Span| {
            if span.has_columns() {
                (span.end_line, span.end_column)
            } else {
                (span.line, u32::MAX)
            }
        };
        let holds = |&index: &usize| {
            let Entry { function, lines: (first, last), .. } = self.entries[index];
            ((first..=last).contains(&span.line) || function.info.kind == FunctionKind::Module)
                && may_be(function)
        };
        let closeness = |&index: &usize| {
            let Entry { function, depth, .. } = self.entries[index];
            let spans = || insts(function).map(|inst| function.span(inst));
            let has_part = spans().any(|it| (start(span)..end(span)).contains(&start(it)));
            let own = function.info.span;
            let encloses = !own.has_columns() || (start(own)..end(own)).contains(&start(span));
            (spans().any(|it| it == span), has_part && encloses, encloses, depth)
        };
        self.files[file].clone().filter(holds).max_by_key(closeness)
    }

    /// The function itself, or for a lambda or the like the one whose statement holds it.
    pub(super) fn with_statements(&self, index: usize) -> usize {
        let mut outwards = std::iter::successors(Some(index), |&at| self.entries[at].parent);
        outwards.find(|&at| self.entries[at].function.info.kind.has_statements()).unwrap_or(index)
    }
}

/// Bytecode does not say where a definition ends, so its instructions have to.
fn extent(function: &Function) -> (u32, u32) {
    let spans = insts(function).map(|inst| function.span(inst)).chain([function.info.span]);
    let first = function.info.first_line;
    spans.filter(|span| span.is_known()).fold((first, first), |(first, last), span| {
        (first.min(span.line), last.max(span.line).max(span.end_line))
    })
}

fn insts(function: &Function) -> impl Iterator<Item = Inst> {
    function.blocks().flat_map(|block| function.insts(block)).copied()
}

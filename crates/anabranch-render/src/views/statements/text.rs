//! Writes steps as rows.

use std::ops::Range;

use anabranch_ir::statements::Unit;
use anabranch_ir::{Function, FunctionKind, Outline, StatementId, StatementKind as Kind, Suite};
use rustc_hash::FxHashSet;

use super::steps::Step;
use crate::row::{Row, Tint};
use crate::source::Source;

/// A longer statement shows its first lines and its last.
const MAX_LINES: usize = 7;
const INDENT: usize = 4;

pub(super) struct Text<'a> {
    /// As it was written, if that is known.
    function: &'a Function,
    outline: &'a Outline,
    source: &'a Source<'a>,
    with_steps: FxHashSet<Unit>,
}

impl<'a> Text<'a> {
    pub(super) fn new(
        function: &'a Function,
        outline: &'a Outline,
        source: &'a Source<'a>,
        steps: &[Step],
    ) -> Self {
        Self { function, outline, source, with_steps: steps.iter().map(|it| it.unit).collect() }
    }

    /// The rows of one box. Each step comes with its note.
    pub(super) fn rows<'s>(
        &self,
        steps: impl Iterator<Item = (&'s Step, Option<String>)>,
    ) -> Vec<Row> {
        let mut rows = Vec::new();
        // The suites of the headers above, in this box.
        let mut open: Vec<(StatementId, Suite)> = Vec::new();
        for (step, note) in steps {
            let Unit::Statement(id) = step.unit else {
                rows.extend(self.caption(step.unit));
                continue;
            };
            let statement = &self.outline[id];
            let is_closed =
                |&mut (header, suite): &mut _| self.outline.suite_of(id, header) != Some(suite);
            while open.pop_if(is_closed).is_some() {}
            if step.is_resumed {
                rows.push(self.resumed(id, open.len() * INDENT));
                continue;
            }
            if let Some(header) = self.header_without_step(id) {
                rows.extend(
                    self.shortened(self.source.keyword_above(statement), open.len() * INDENT),
                );
                open.push(header);
            }
            rows.extend(self.shortened(self.source.header(statement), open.len() * INDENT));
            rows.last_mut().expect("a range has a row").note = note;
            open.push((
                id,
                if statement.kind == Kind::Match { Suite::Clauses } else { Suite::Body },
            ));
        }
        rows
    }

    /// `finally:`, a bare `except:` and `case _:` have no code, but say where the first statement
    /// under them is.
    fn header_without_step(&self, id: StatementId) -> Option<(StatementId, Suite)> {
        let (parent, suite) = (self.outline[id].parent?, self.outline[id].suite);
        let above = StatementId::from_index(id.index() - 1);
        let is_shown = match suite {
            Suite::Finally => self.outline.suite_of(above, parent) != Some(suite),
            _ => {
                above == parent
                    && matches!(self.outline[parent].kind, Kind::Except | Kind::Case)
                    && !self.with_steps.contains(&Unit::Statement(parent))
            }
        };
        is_shown.then_some((parent, suite))
    }

    fn caption(&self, unit: Unit) -> Vec<Row> {
        let info = &self.function.info;
        match unit {
            Unit::Return => vec![Row::new(Tint::Muted, "return")],
            Unit::Reraise => vec![Row::new(Tint::Muted, "re-raise")],
            Unit::Unknown => vec![Row::new(Tint::Muted, "…")],
            _ => match self.source.heading(self.function) {
                heading if heading.is_empty() || info.kind == FunctionKind::Module => {
                    vec![Row::new(Tint::Plain, &info.name)]
                }
                heading => self.shortened(heading, 0),
            },
        }
    }

    fn resumed(&self, id: StatementId, indent: usize) -> Row {
        let statement = &self.outline[id];
        let mut lines = self.source.rows(self.source.header(statement), 0);
        let first = lines.next().unwrap_or_default();
        let rest = if lines.next().is_some() { " …" } else { "" };
        let text = match statement.kind {
            Kind::With => format!("leave {}{rest}", first.text().trim_end_matches(':')),
            Kind::Return => "return".to_owned(),
            _ => format!("{}{rest}", first.text()),
        };
        let mut row = Row::new(Tint::Muted, &format!("{:indent$}{text}", ""));
        row.number = first.number;
        row
    }

    fn shortened(&self, range: Range<usize>, indent: usize) -> Vec<Row> {
        let (first, last) = self.source.lines_of(&range);
        let count = (last - first + 1) as usize;
        let mut lines = self.source.rows(range, indent);
        if count <= MAX_LINES {
            return lines.collect();
        }
        let mut rows: Vec<Row> = lines.by_ref().take(MAX_LINES - 2).collect();
        let left_out = count - (MAX_LINES - 1);
        rows.push(Row::new(Tint::Muted, &format!("{:indent$}    … {left_out} more lines", "")));
        rows.extend(lines.last());
        rows
    }
}

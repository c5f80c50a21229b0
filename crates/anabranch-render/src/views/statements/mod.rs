//! The source view: boxes of statements, as a person would draw them.

mod pieces;
mod steps;

use std::ops::Range;

use anabranch_graph::LoopForest;
use anabranch_ir::{Function, FunctionKind};
use rustc_hash::FxHashSet;

use self::pieces::Unit;
use self::steps::{Step, steps};
use super::chains::{chains, edges_between};
use crate::picture::{Edge, EdgeKind, Node, Shape, graph_of};
use crate::row::{Row, Tint};
use crate::source::{Keyword, Source};

/// A longer statement shows its first lines and its last.
const MAX_LINES: usize = 7;
const INDENT: usize = 4;

pub(crate) fn build(
    function: &Function,
    source: &Source<'_>,
    exceptions: bool,
) -> (Vec<Node>, Vec<Edge>) {
    let (mut steps, mut edges) = steps(function, source);
    if !exceptions {
        edges.retain(|edge| edge.kind != EdgeKind::Exception);
    }
    let graph = graph_of(steps.len(), edges.iter().map(|edge| (edge.from, edge.to)));
    let loops = LoopForest::new(&graph);
    for (index, step) in steps.iter_mut().enumerate() {
        step.take_if(|step| step.is_reachable && loops.position(index as u32).is_none());
    }
    edges.retain(|edge| steps[edge.from].is_some() && steps[edge.to].is_some());

    let mut ways_in = vec![0; steps.len()];
    let mut ways_on = vec![0; steps.len()];
    let mut ways_back = vec![0; steps.len()];
    for edge in &edges {
        ways_in[edge.to] += 1;
        ways_on[edge.from] += usize::from(edge.kind != EdgeKind::Exception);
        ways_back[edge.to] += usize::from(loops.is_back_edge(edge.from as u32, edge.to as u32));
    }
    let text = Text::new(function, source, &steps);
    let mut next = vec![None; steps.len()];
    for edge in edges.iter().filter(|edge| edge.kind == EdgeKind::Next && ways_on[edge.from] == 1) {
        let (Some(from), Some(to)) = (&steps[edge.from], &steps[edge.to]) else { continue };
        let is_straight = ways_in[edge.to] == 1;
        let folds = match (text.keyword(from), text.keyword(to)) {
            _ if edge.from == 0 || from.is_reachable != to.is_reachable => false,
            // These two do nothing but introduce what follows them.
            (Some(Keyword::Try), _) => is_straight,
            (Some(Keyword::While), first) => {
                ways_in[edge.to] == 1 + ways_back[edge.to]
                    && !matches!(first, Some(Keyword::For | Keyword::While))
            }
            (_, Some(Keyword::While)) => false,
            (_, Some(Keyword::Try)) if exceptions => false,
            (_, None) if to.unit != Unit::Unknown => is_straight,
            _ => is_straight && (!exceptions || from.handler == to.handler),
        };
        next[edge.from] = folds.then_some(edge.to);
    }

    let chains = chains(&next, |index| steps[index].is_some());
    let nodes = chains.iter().map(|chain| {
        let members: Vec<&Step> = chain.iter().filter_map(|&index| steps[index].as_ref()).collect();
        let mut node = Node::new(text.rows(&members));
        node.is_reachable = members[0].is_reachable;
        node.entries.clone_from(&members[0].entries);
        if let [opener, first, ..] = members[..]
            && text.keyword(opener) == Some(Keyword::While)
        {
            node.entries.extend(&first.entries);
        }
        node.insts = members.iter().flat_map(|step| &step.insts).copied().collect();
        if chain[0] == 0 {
            node.shape = Shape::Start;
        } else if matches!(members[0].unit, Unit::Return | Unit::Reraise) {
            node.shape = Shape::End;
        }
        node
    });
    (nodes.collect(), edges_between(&chains, &next, edges))
}

/// Whether all the code lies within one statement of the enclosing function.
fn is_expression(function: &Function) -> bool {
    !matches!(
        function.info.kind,
        FunctionKind::Function | FunctionKind::Class | FunctionKind::Module
    )
}

/// Writes steps as rows.
struct Text<'a> {
    function: &'a Function,
    source: &'a Source<'a>,
    /// Bytecode before Python 3.11 cannot tell the statements of a line apart.
    has_columns: bool,
    with_code: FxHashSet<Unit>,
}

impl<'a> Text<'a> {
    fn new(function: &'a Function, source: &'a Source<'a>, steps: &[Option<Step>]) -> Self {
        let mut insts = function.blocks().flat_map(|block| function.insts(block));
        let has_columns = insts.any(|&inst| function.span(inst).has_columns());
        let with_code = steps.iter().flatten().map(|step| step.unit).collect();
        Self { function, source, has_columns, with_code }
    }

    fn keyword(&self, step: &Step) -> Option<Keyword> {
        match step.unit {
            Unit::Statement(index) => Some(self.source.statement(index).keyword),
            _ => None,
        }
    }

    fn rows(&self, steps: &[&Step]) -> Vec<Row> {
        let mut rows = Vec::new();
        // The suites of the headers above, in this box.
        let mut open: Vec<&Range<usize>> = Vec::new();
        for step in steps {
            let index = match step.unit {
                Unit::Statement(index) => index,
                unit => {
                    rows.push(self.caption(unit));
                    continue;
                }
            };
            // `finally:`, a bare `except:` and `case _:` have no code, but say where this is.
            let header = index.checked_sub(1).filter(|above| {
                let keyword = self.source.statement(*above).keyword;
                matches!(keyword, Keyword::Finally | Keyword::Clause)
                    && !step.is_resumed
                    && !self.with_code.contains(&Unit::Statement(*above))
            });
            for index in header.into_iter().chain([index]) {
                while open.pop_if(|suite| !suite.contains(&index)).is_some() {}
                self.write(index, step.is_resumed, open.len() * INDENT, &mut rows);
                if !step.is_resumed {
                    open.push(&self.source.statement(index).suite);
                }
            }
        }
        rows
    }

    fn caption(&self, unit: Unit) -> Row {
        match unit {
            Unit::Return => Row::new(Tint::Muted, "return"),
            Unit::Reraise => Row::new(Tint::Muted, "re-raise"),
            Unit::Unknown => Row::new(Tint::Muted, "…"),
            Unit::Start | Unit::Statement(_) => Row::new(Tint::Plain, &self.function.info.name),
        }
    }

    fn write(&self, index: usize, is_resumed: bool, indent: usize, rows: &mut Vec<Row>) {
        let statement = self.source.statement(index);
        let range = match self.source.range_of(self.function.info.span) {
            Some(range) if is_expression(self.function) => range,
            _ if self.has_columns => statement.range.clone(),
            _ => self.source.rest_of_line(statement),
        };
        let (first, last) = self.source.lines_of(&range);
        let count = (last - first + 1) as usize;
        let mut lines = self.source.rows(range, if is_resumed { 0 } else { indent });
        let margin = " ".repeat(indent);
        if is_resumed {
            let text = lines.next().unwrap_or_default().text();
            let text = match statement.keyword {
                Keyword::With => format!("{margin}leave {}", text.trim_end_matches(':')),
                Keyword::Return => format!("{margin}return"),
                _ => format!("{margin}{text}"),
            };
            let mut row = Row::new(Tint::Muted, &text).numbered(first);
            if count > 1 && statement.keyword != Keyword::Return {
                row.push(Tint::Muted, " …");
            }
            rows.push(row);
        } else if count <= MAX_LINES {
            rows.extend(lines);
        } else {
            rows.extend(lines.by_ref().take(MAX_LINES - 2));
            let left_out = count - (MAX_LINES - 1);
            rows.push(Row::new(Tint::Muted, &format!("{margin}    … {left_out} more lines")));
            rows.extend(lines.last());
        }
    }
}

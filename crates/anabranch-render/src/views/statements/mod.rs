//! The source view: boxes of statements, as a person would draw them.

mod fates;
mod feasible;
mod restore;
mod steps;
mod text;

use std::borrow::Cow;

use anabranch_graph::LoopForest;
use anabranch_ir::statements::Unit;
use anabranch_ir::{Function, Outline, StatementKind as Kind};

use self::feasible::Feasible;
use self::restore::{Written, restore};
use self::steps::{Step, steps};
use self::text::Text;
use super::chains::{chains, edges_between};
use crate::picture::{Edge, EdgeKind, Node, Shape, graph_of};
use crate::source::Source;

pub(crate) fn build(
    function: &Function,
    source: &Source<'_>,
    exceptions: bool,
) -> (Vec<Node>, Vec<Edge>) {
    let original = source.written(function).filter(|it| it.info.kind.has_statements());
    let outline =
        original.map_or_else(|| function.outline_or_lines(), |it| Cow::Borrowed(&it.outline));
    let mut all = steps(function, &outline);
    let mut notes = vec![None; all.len()];
    if let Some(original) = original {
        let (steps, feasible) = (&steps(original, &outline), &Feasible::new(original));
        let written = Written { function: original, steps, feasible };
        all = restore(function, all, written);
        notes = fates::notes(function, &all, written, source);
    }

    let mut edges = steps::edges(&all, &outline);
    edges.retain(|edge| exceptions || edge.kind != EdgeKind::Exception);
    let loops = LoopForest::new(&graph_of(all.len(), edges.iter().map(|it| (it.from, it.to))));
    let is_kept = |step: usize| !all[step].is_reachable || loops.position(step as u32).is_some();
    edges.retain(|edge| is_kept(edge.from) && is_kept(edge.to));
    let next = folds(&all, &edges, &outline, exceptions);
    let chains = chains(&next, is_kept);

    let text = Text::new(original.unwrap_or(function), &outline, source, &all);
    let nodes = chains.iter().map(|chain| {
        let members = || chain.iter().map(|&index| &all[index]);
        let first = &all[chain[0]];
        let mut node = Node::new(text.rows(chain.iter().map(|&at| (&all[at], notes[at].take()))));
        node.is_reachable = first.is_reachable;
        node.leaves = members().any(|step| step.leaves);
        node.entries.extend(
            members().map(|step| &step.entries).find(|it| !it.is_empty()).into_iter().flatten(),
        );
        node.insts = members().flat_map(|step| &step.insts).copied().collect();
        node.statements = members().filter_map(|step| step.written).collect();
        node.shape = match first.unit {
            Unit::Start => Shape::Start,
            Unit::Return | Unit::Reraise => Shape::End,
            _ => Shape::Block,
        };
        node
    });
    (nodes.collect(), edges_between(&chains, &next, edges))
}

/// For each step, the one that follows it in its box.
fn folds(
    steps: &[Step],
    edges: &[Edge],
    outline: &Outline,
    exceptions: bool,
) -> Vec<Option<usize>> {
    let mut ways_in = vec![0; steps.len()];
    let mut ways_on = vec![0; steps.len()];
    for edge in edges {
        ways_in[edge.to] += 1;
        ways_on[edge.from] += usize::from(edge.kind != EdgeKind::Exception);
    }
    let mut next = vec![None; steps.len()];
    for edge in edges.iter().filter(|edge| edge.kind == EdgeKind::Next && ways_on[edge.from] == 1) {
        let (from, to) = (&steps[edge.from], &steps[edge.to]);
        let is_straight = ways_in[edge.to] == 1;
        let folds = match (from.unit.kind(outline), to.unit.kind(outline)) {
            _ if from.unit == Unit::Start || from.is_reachable != to.is_reachable => false,
            // These two do nothing but introduce what follows them.
            (Some(Kind::Try | Kind::While), _) => is_straight,
            (_, Some(Kind::While)) => false,
            (_, Some(Kind::Try)) if exceptions => false,
            (_, None) if to.unit != Unit::Unknown => is_straight,
            _ => is_straight && (!exceptions || from.handler == to.handler),
        };
        next[edge.from] = folds.then_some(edge.to);
    }
    next
}

//! Joins pieces into steps: one for each time a statement appears in the flow.
//!
//! Whatever branches inside a statement (`and`, a comprehension) disappears into its step. The
//! copies of a `finally` body stay apart, since nothing links them.

use anabranch_graph::{DominatorTree, Graph, LoopForest};
use anabranch_ir::{Function, Inst, Op};
use rustc_hash::{FxHashMap, FxHashSet};

use super::pieces::{Link, Piece, Unit, Way, cut};
use crate::picture::{Edge, EdgeKind, graph_of};
use crate::source::{Keyword, Source};

pub(super) struct Step {
    pub(super) unit: Unit,
    /// The statement began earlier, as `with` has when its block ends.
    pub(super) is_resumed: bool,
    pub(super) is_reachable: bool,
    pub(super) handler: Option<usize>,
    pub(super) insts: Vec<Inst>,
    /// The instructions at which control comes in.
    pub(super) entries: Vec<Inst>,
}

/// The steps, the function's start first, and the edges between them. A piece that is not the
/// first of its step leaves a gap, as does one that is not worth drawing.
pub(super) fn steps(function: &Function, source: &Source<'_>) -> (Vec<Option<Step>>, Vec<Edge>) {
    let (pieces, links) = cut(function, source);
    let loops = LoopForest::new(&function.graph());
    let is_reachable = |piece: &Piece| loops.position(piece.block.index() as u32).is_some();
    let keyword = |unit| match unit {
        Unit::Statement(index) => Some(source.statement(index).keyword),
        _ => None,
    };

    let mut groups = Groups((0..pieces.len()).collect());
    for link in &links {
        let (from, to) = (&pieces[link.from], &pieces[link.to]);
        if link.way == Way::Normal && from.unit == to.unit && is_reachable(from) == is_reachable(to)
        {
            groups.join(link.from, link.to);
        }
    }
    // CPython copies the final `return None`, and the test of a `while` to the end of its body.
    let mut returns = (0..pieces.len())
        .filter(|&index| pieces[index].unit == Unit::Return && is_reachable(&pieces[index]));
    if let Some(first) = returns.next() {
        returns.for_each(|other| groups.join(first, other));
    }
    let mut is_resumed = vec![false; pieces.len()];
    for (later, earlier) in repeats(&pieces, &links, &mut groups) {
        match keyword(pieces[later].unit) {
            Some(Keyword::While) => groups.join(earlier, later),
            word => is_resumed[later] = word.is_some(),
        }
    }

    let mut drawn: FxHashSet<Unit> =
        pieces.iter().filter(|piece| is_reachable(piece)).map(|piece| piece.unit).collect();
    let mut steps: Vec<Option<Step>> = Vec::with_capacity(pieces.len());
    for (index, piece) in pieces.iter().enumerate() {
        // Unreachable code is drawn once, and only if no copy of it runs.
        let is_new = groups.find(index) == index
            && (is_reachable(piece) || keyword(piece.unit).is_some() && drawn.insert(piece.unit));
        steps.push(is_new.then(|| Step {
            unit: piece.unit,
            is_resumed: is_resumed[index],
            is_reachable: is_reachable(piece),
            handler: piece.handler.map(|handler| groups.find(handler)),
            insts: Vec::new(),
            entries: if index == 0 { entry_of(function, piece) } else { Vec::new() },
        }));
        if let Some(step) = &mut steps[groups.find(index)] {
            step.insts.extend(&piece.insts);
        }
    }

    let mut exits: Vec<Vec<(usize, Way)>> = vec![Vec::new(); steps.len()];
    for link in &links {
        let (from, to) = (groups.find(link.from), groups.find(link.to));
        if from != to
            && steps[from].is_some()
            && let Some(target) = &mut steps[to]
        {
            exits[from].push((to, link.way));
            let entry = pieces[link.to].insts.first();
            target.entries.extend(entry.filter(|entry| !target.entries.contains(entry)));
        }
    }

    let mut edges = Vec::new();
    for (index, exits) in exits.iter_mut().enumerate() {
        let Some(step) = &steps[index] else { continue };
        let mut seen = FxHashSet::default();
        exits.sort_by_key(|&(_, way)| way == Way::Raised);
        exits.retain(|&(to, way)| seen.insert((to, way == Way::Normal)));
        let is_loop_header = |&inst: &Inst| {
            let block = function.block_of(inst).index() as u32;
            loops.innermost_loop(block).is_some_and(|around| around.header() == block)
                && matches!(function.op(inst), Op::Branch | Op::Next | Op::AsyncNext)
        };
        let has_cycle = step.insts.iter().any(is_loop_header);
        label(index, exits, has_cycle, &steps, source, &mut edges);
    }
    (steps, edges)
}

fn entry_of(function: &Function, piece: &Piece) -> Vec<Inst> {
    function.insts(piece.block).first().copied().into_iter().collect()
}

/// Each group that runs only after another of its statement, with that other one.
fn repeats(pieces: &[Piece], links: &[Link], groups: &mut Groups) -> Vec<(usize, usize)> {
    let ends = links.iter().map(|link| (groups.find(link.from), groups.find(link.to)));
    let graph: Graph = graph_of(pieces.len(), ends);
    let dominators = DominatorTree::new(&graph);
    let mut latest: FxHashMap<Unit, u32> = FxHashMap::default();
    let mut repeats = Vec::new();
    for &group in dominators.preorder() {
        let earlier = latest.entry(pieces[group as usize].unit).or_insert(group);
        if *earlier != group && dominators.dominates(*earlier, group) {
            repeats.push((group as usize, *earlier as usize));
        } else {
            *earlier = group;
        }
    }
    repeats
}

/// Names the ways out of a step. The IR's own `true` may be the test of a part of the condition,
/// or of its opposite, so what counts is whether the edge leads into the statement's suite.
fn label(
    from: usize,
    exits: &[(usize, Way)],
    has_cycle: bool,
    steps: &[Option<Step>],
    source: &Source<'_>,
    edges: &mut Vec<Edge>,
) {
    let step = |index: usize| steps[index].as_ref().expect("edges join steps that are drawn");
    let statement = match step(from).unit {
        Unit::Statement(index) => Some(source.statement(index)),
        _ => None,
    };
    let keyword = statement.map(|statement| statement.keyword);
    let enters = |&(to, way): &(usize, Way)| {
        matches!((statement, step(to).unit), (Some(statement), Unit::Statement(target))
            if way == Way::Normal && statement.suite.contains(&target))
    };
    let choices = || exits.iter().filter(|(_, way)| *way != Way::Raised);
    let is_entered = choices().any(enters);
    let is_choice = is_entered && !choices().all(enters);
    let outcomes = match keyword {
        Some(Keyword::If | Keyword::While) => {
            Some([(EdgeKind::True, "true"), (EdgeKind::False, "false")])
        }
        Some(Keyword::For) => Some([(EdgeKind::True, "item"), (EdgeKind::False, "done")]),
        Some(Keyword::Clause) => Some([(EdgeKind::True, "match"), (EdgeKind::False, "no match")]),
        _ => None,
    };
    // A pass has removed the whole body of the loop.
    let spins = has_cycle && !is_entered && matches!(keyword, Some(Keyword::While | Keyword::For));
    if let (true, Some([(kind, label), _])) = (spins, outcomes) {
        edges.push(Edge::new(from, from, kind).labelled(label));
    }
    let can_suppress = keyword == Some(Keyword::With) && choices().count() > 1;

    for exit @ &(to, way) in exits {
        let leaves = step(to).unit == Unit::Reraise;
        edges.push(match outcomes {
            Some([into, past]) if way != Way::Raised && (is_choice || spins) => {
                let (kind, label) = if enters(exit) { into } else { past };
                Edge::new(from, to, kind).labelled(label)
            }
            _ if leaves && can_suppress => continue,
            _ if way != Way::Normal && !leaves => Edge::exception(from, to),
            _ if can_suppress => Edge::new(from, to, EdgeKind::True).labelled("suppressed"),
            _ => Edge::new(from, to, EdgeKind::Next),
        });
    }
}

/// Disjoint sets of pieces, each named after its first.
struct Groups(Vec<usize>);

impl Groups {
    fn find(&mut self, mut piece: usize) -> usize {
        while self.0[piece] != piece {
            self.0[piece] = self.0[self.0[piece]];
            piece = self.0[piece];
        }
        piece
    }

    fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.find(a), self.find(b));
        self.0[a.max(b)] = a.min(b);
    }
}

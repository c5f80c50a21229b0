//! What the source view makes its boxes of, and the names of the edges between them.

use anabranch_ir::statements::{StatementGraph, Unit, Way};
use anabranch_ir::{Function, Inst, Op, Outline, Span, StatementKind as Kind, Suite};
use rustc_hash::FxHashSet;

use crate::picture::{Edge, EdgeKind, leaves};

/// One copy of a statement. It may have no code left.
#[derive(Clone)]
pub(super) struct Step {
    pub(super) unit: Unit,
    /// The statement began earlier, as `with` has when its block ends.
    pub(super) is_resumed: bool,
    pub(super) is_reachable: bool,
    pub(super) leaves: bool,
    /// Equal for steps whose exceptions go to the same place.
    pub(super) handler: Option<usize>,
    pub(super) insts: Vec<Inst>,
    /// The instructions at which control comes in.
    pub(super) entries: Vec<Inst>,
    pub(super) exits: Vec<Exit>,
    /// Its index among the steps of the function as it was written.
    pub(super) written: Option<usize>,
    /// A pass has decided its test.
    pub(super) is_decided: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Exit {
    pub(super) to: usize,
    pub(super) way: Way,
    /// The statement's last instruction on this way.
    pub(super) last: Option<Inst>,
    /// If that is a branch, its span and which of its edges this is.
    pub(super) side: Option<(Span, usize)>,
}

/// The steps that have code, the function's start first.
pub(super) fn steps(function: &Function, outline: &Outline) -> Vec<Step> {
    let occurrences = StatementGraph::new(function, outline).occurrences;
    let steps = occurrences.into_iter().map(|it| {
        let exits = it.links.iter().map(|link| {
            let branch = link.last.filter(|&last| function.op(last) == Op::Branch);
            let side = branch.map(|branch| function.span(branch)).zip(link.edge);
            Exit { to: link.to, way: link.way, last: link.last, side }
        });
        Step {
            unit: it.unit,
            is_resumed: it.is_resumed,
            is_reachable: it.is_reachable,
            leaves: leaves(function, &it.insts),
            handler: it.handler,
            exits: exits.collect(),
            insts: it.insts,
            entries: it.entries,
            written: None,
            is_decided: false,
        }
    });
    steps.collect()
}

impl Step {
    /// The ways on once the statement has ended.
    pub(super) fn onward(&self) -> impl Iterator<Item = &Exit> {
        self.exits.iter().filter(|exit| exit.way != Way::Raised)
    }

    /// Whether an exit leads into this statement's own body. The IR's `true` may be the test of a
    /// part of the condition, or of its opposite, so this is what tells that the whole one holds.
    pub(super) fn is_entered_by(&self, exit: &Exit, steps: &[Step], outline: &Outline) -> bool {
        let statements = steps[exit.to].unit.statement().zip(self.unit.statement());
        exit.way == Way::Normal
            && statements.and_then(|(to, from)| outline.suite_of(to, from)) == Some(Suite::Body)
    }
}

/// The edges between steps, with their labels.
pub(super) fn edges(steps: &[Step], outline: &Outline) -> Vec<Edge> {
    let mut edges = Vec::new();
    for (from, step) in steps.iter().enumerate() {
        let mut exits = step.exits.clone();
        let mut seen = FxHashSet::default();
        exits.sort_by_key(|exit| exit.way == Way::Raised);
        exits.retain(|exit| seen.insert((exit.to, exit.way == Way::Normal)));

        let kind = step.unit.kind(outline);
        let enters = |exit: &Exit| step.is_entered_by(exit, steps, outline);
        let choices = || exits.iter().filter(|exit| exit.way != Way::Raised);
        let is_choice = step.is_decided || choices().any(enters) && !choices().all(enters);
        let outcomes = match kind {
            Some(Kind::If | Kind::Elif | Kind::While) => Some(["true", "false"]),
            Some(Kind::For) => Some(["item", "done"]),
            Some(Kind::Except | Kind::Case) => Some(["match", "no match"]),
            _ => None,
        };
        let can_suppress = kind == Some(Kind::With) && choices().count() > 1;
        for exit @ &Exit { to, way, .. } in &exits {
            let leaves = steps[to].unit == Unit::Reraise;
            edges.push(match outcomes {
                Some([into, past]) if way != Way::Raised && is_choice => match enters(exit) {
                    true => Edge::new(from, to, EdgeKind::True).labelled(into),
                    false => Edge::new(from, to, EdgeKind::False).labelled(past),
                },
                _ if leaves && can_suppress => continue,
                _ if way != Way::Normal && !leaves => Edge::exception(from, to),
                _ if can_suppress => Edge::new(from, to, EdgeKind::True).labelled("suppressed"),
                _ => Edge::new(from, to, EdgeKind::Next),
            });
        }
    }
    edges
}

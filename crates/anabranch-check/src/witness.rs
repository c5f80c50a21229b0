//! Puts a path into a few words.

use anabranch_ir::{Block, Edge, EdgeKind, Function, Inst, Op, Role, Span};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashSet;

use crate::accesses::Action;
use crate::finding::Note;
use crate::patterns::{exit_method, producer};
use crate::search::{Path, Problem, Read};

const MAX_NOTES: usize = 6;

/// How many of the tests around the read are told.
const NEAREST_TESTS: usize = 2;

/// How many assignments are looked at, and how many are pointed out.
const MAX_ASSIGNMENTS: usize = 64;
const MAX_RELATED: usize = 3;

/// Why a step is worth telling. The first kinds are the last to be left out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reason {
    Unbinds,
    MissesAssignment,
    LeadsToRead,
    IsObeyed,
}

struct Teller<'t> {
    problem: &'t Problem<'t>,
    function: &'t Function,
    read: Read,
    assignments: Vec<Block>,
    /// The blocks with an assignment still ahead: in this round of any loop, and at all.
    before_assignment: [FixedBitSet; 2],
    before_read: FixedBitSet,
    around_read: Vec<Inst>,
    obeyed: FxHashSet<Inst>,
    /// The `for` loops that the path is in.
    entered: FxHashSet<Inst>,
    /// The latest note of an exception, and the handler to which it went.
    raised: Option<(Span, Block)>,
    notes: Vec<(Reason, Note)>,
}

fn assignments<'p>(problem: &'p Problem, read: Read) -> impl Iterator<Item = Inst> + use<'p> {
    let function = problem.body.function;
    problem.writes(read.slot).iter().copied().filter(move |&write| {
        !function.operands(write).is_empty() && function.origin(write).role != Role::Implicit
    })
}

/// Points at the assignments that exist.
pub(crate) fn related(problem: &Problem, read: Read) -> Vec<Note> {
    let spans =
        assignments(problem, read).take(MAX_ASSIGNMENTS).map(|it| problem.body.function.span(it));
    let mut spans: Vec<_> =
        spans.filter(|&span| span != problem.body.function.span(read.inst)).collect();
    spans.sort_unstable();
    spans.dedup();
    let spans = spans.into_iter().filter(|span| span.is_known()).take(MAX_RELATED);
    spans.map(|span| Note::new(span, "assigned here")).collect()
}

/// The decisions of a path that matter to the read, in their order.
pub(crate) fn tell(problem: &Problem, read: Read, path: &Path) -> Vec<Note> {
    let (function, terrain) = (problem.body.function, &problem.terrain);
    let assignments = assignments(problem, read).take(MAX_ASSIGNMENTS);
    let assignments: Vec<_> = assignments.map(|inst| function.block_of(inst)).collect();
    let leading_to = |targets: &[Block], round_loops| match path.is_complete {
        true => terrain.leading_to(targets, round_loops),
        false => FixedBitSet::new(),
    };
    let deletions =
        problem.writes(read.slot).iter().filter(|&&it| function.operands(it).is_empty());
    let around = |&inst: &Inst| terrain.tests_around(function.block_of(inst)).take(NEAREST_TESTS);
    let mut teller = Teller {
        problem,
        function,
        read,
        before_assignment: [false, true].map(|round_loops| leading_to(&assignments, round_loops)),
        before_read: leading_to(&[function.block_of(read.inst)], true),
        assignments,
        around_read: deletions.take(MAX_RELATED).chain([&read.inst]).flat_map(around).collect(),
        obeyed: path.obeyed.iter().copied().collect(),
        entered: FxHashSet::default(),
        raised: None,
        notes: Vec::new(),
    };
    for (index, step) in path.steps.iter().enumerate() {
        let is_last = index + 1 == path.steps.len();
        let insts = function.insts(step.block).iter();
        insts
            .take_while(|&&inst| !is_last || inst != read.inst)
            .for_each(|&inst| teller.inst(inst));
        if let Some((last, edge)) = function.terminator(step.block).zip(step.edge) {
            teller.edge(last, &function.edges(step.block)[edge]);
        }
    }
    let mut notes = shorten(teller.notes);
    if notes.is_empty() || !path.is_confirmed {
        let message = match path.is_confirmed {
            true => "nothing has assigned it when this first runs",
            false => "the search gave up, so this path may be impossible",
        };
        notes.push(Note::new(function.span(read.inst), message));
    }
    notes
}

/// Keeps the weightiest notes, and among equals the first and the latest.
fn shorten(mut notes: Vec<(Reason, Note)>) -> Vec<Note> {
    notes.retain(|(_, note)| note.span.is_known());
    let mut told = FxHashSet::default();
    let is_new = |&index: &usize| told.insert((notes[index].1.span, &notes[index].1.message));
    let mut kept: Vec<_> = (0..notes.len()).rev().filter(is_new).collect();
    let first =
        kept.iter().rev().copied().find(|&index| notes[index].0 == Reason::MissesAssignment);
    kept.sort_by_key(|&index| (notes[index].0, Some(index) != first));
    kept.truncate(MAX_NOTES);
    kept.sort_unstable();
    kept.into_iter().map(|index| notes[index].1.clone()).collect()
}

impl Teller<'_> {
    fn quote(&self, span: Span, otherwise: &str) -> String {
        self.problem.body.module.source.quote(span).unwrap_or_else(|| otherwise.to_owned())
    }

    fn inst(&mut self, inst: Inst) {
        let (op, origin) = (self.function.op(inst), self.function.origin(inst));
        let message = match self.problem.flow.accesses.of(op) {
            Some((slot, action)) if slot == self.read.slot && action.unbinds() => {
                self.forget_what_came_before(inst);
                if action == Action::Delete && origin.role != Role::Implicit {
                    "deleted here".to_owned()
                } else {
                    "deleted when this `except` clause ends".to_owned()
                }
            }
            // Inlining marks the place from which a closure runs.
            _ if op == Op::Nop && self.problem.body.origin(inst).is_none() => {
                format!("the nested code runs from {}", self.quote(origin.span, "here"))
            }
            _ => return,
        };
        let reason = if op == Op::Nop { Reason::LeadsToRead } else { Reason::Unbinds };
        self.notes.push((reason, Note::new(origin.span, message)));
    }

    /// It has no bearing on the variable after a deletion, but may tell how control got there.
    fn forget_what_came_before(&mut self, deletion: Inst) {
        let block = self.function.block_of(deletion);
        if let Some((span, handler)) = self.raised
            && self.problem.terrain.dominates(handler, block)
            && let Some(cause) = self.notes.iter_mut().rfind(|(_, note)| note.span == span)
        {
            cause.0 = Reason::LeadsToRead;
        }
        self.notes.retain(|(reason, _)| *reason > Reason::MissesAssignment);
    }

    fn edge(&mut self, last: Inst, edge: &Edge) {
        let is_repeat = match edge.kind {
            EdgeKind::Item => !self.entered.insert(last),
            EdgeKind::Done => self.entered.remove(&last),
            _ => false,
        };
        if let Some(reason) = self.reason(last, edge, is_repeat)
            && let Some(note) = self.describe(last, edge.kind, is_repeat)
        {
            if edge.kind == EdgeKind::Unwind {
                self.raised = Some((note.span, edge.target));
            }
            self.notes.push((reason, note));
        }
    }

    fn reason(&self, last: Inst, edge: &Edge, is_repeat: bool) -> Option<Reason> {
        let (function, terrain) = (self.function, &self.problem.terrain);
        let is_swallowing =
            function.op(last) == Op::Branch && exit_method(function, last).is_some();
        let is_round = edge.kind == EdgeKind::Item && is_repeat;
        let parts_from = |other: &Edge, before: &FixedBitSet| {
            before.contains(other.target.index()) != before.contains(edge.target.index())
        };
        let misses_assignment = |other: &Edge| {
            let holds = |to| self.assignments.iter().any(|&block| terrain.dominates(to, block));
            let is_own = !terrain.dominates(other.target, function.block_of(last));
            other.kind != edge.kind
                && other.kind != EdgeKind::Unwind
                && ((is_own && holds(other.target) && !self.rejoins(edge, other))
                    || self.before_assignment.iter().any(|before| {
                        before.contains(other.target.index()) && parts_from(other, before)
                    }))
        };
        let others = self.problem.flow.routes.edges(function, function.block_of(last));
        let has_gone_wrong = !self.notes.is_empty();
        let escapes_read =
            |other: &Edge| other.kind != EdgeKind::Unwind && parts_from(other, &self.before_read);
        if edge.kind == EdgeKind::Unwind || is_swallowing || others.clone().any(misses_assignment) {
            Some(Reason::MissesAssignment)
        } else if self.around_read.contains(&last)
            || is_round
            || (has_gone_wrong && others.into_iter().any(escapes_read))
        {
            Some(Reason::LeadsToRead)
        } else {
            self.obeyed.contains(&last).then_some(Reason::IsObeyed)
        }
    }

    /// Whether the edge not taken only skips ahead to where the taken one also leads.
    fn rejoins(&self, taken: &Edge, other: &Edge) -> bool {
        let terrain = &self.problem.terrain;
        terrain.dominates(other.target, self.function.block_of(self.read.inst))
            && other.target != taken.target
    }

    fn describe(&self, last: Inst, kind: EdgeKind, is_repeat: bool) -> Option<Note> {
        let function = self.function;
        let span = function.span(last);
        self.problem.body.origin(last)?;
        let message = match (kind, function.op(last)) {
            (EdgeKind::Next, _) | (EdgeKind::Unwind, Op::Reraise) => return None,
            (EdgeKind::Unwind, Op::Raise) => "an exception is raised here".to_owned(),
            (EdgeKind::Unwind, Op::Next | Op::AsyncNext) => {
                "getting the next item raises".to_owned()
            }
            (EdgeKind::Unwind, _) => format!("{} raises", self.quote(span, "this")),
            (EdgeKind::Item, _) if is_repeat => "the loop runs again".to_owned(),
            (EdgeKind::Item, _) => "the loop starts its first round".to_owned(),
            (EdgeKind::Done, _) if is_repeat => "the loop ends".to_owned(),
            (EdgeKind::Done, _) => "the loop runs zero times".to_owned(),
            (EdgeKind::True | EdgeKind::False, _) => self.outcome(last, kind == EdgeKind::True)?,
        };
        Some(Note::new(span, message))
    }

    fn outcome(&self, branch: Inst, holds: bool) -> Option<String> {
        let (function, origin) = (self.function, self.function.origin(branch));
        let test = producer(function, function.operands(branch)[0]).map(|(op, _)| op);
        if exit_method(function, branch).is_some() {
            return holds.then(|| {
                format!("{} swallows the exception", self.quote(origin.span, "the manager"))
            });
        }
        Some(match (origin.role, test) {
            (_, Some(Op::ExceptionMatches)) if holds => {
                "this clause catches the exception".to_owned()
            }
            (_, Some(Op::ExceptionMatches)) => {
                "this clause does not catch the exception".to_owned()
            }
            (Role::Implicit, _) => return None,
            // A pattern is several tests, so one that passes says little.
            (Role::Pattern, _) if holds => return None,
            (Role::Pattern, _) => {
                format!("{} does not match", self.quote(origin.span, "the pattern"))
            }
            _ => format!("{} is {holds}", self.quote(origin.span, "the test")),
        })
    }
}

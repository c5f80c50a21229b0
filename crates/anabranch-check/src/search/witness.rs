//! Puts a path into a few words.

use anabranch_ir::{Block, Edge, EdgeKind, Function, Inst, Op, Role, Span};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashSet;

use super::Context;
use super::goal::{Condition, GAVE_UP, Goal};
use super::refinement::Path;
use super::stakes::subject;
use crate::flow::patterns::{exit_method, producer};
use crate::flow::{Action, Slot};
use crate::report::Note;

const MAX_NOTES: usize = 6;

const FIRST_ROUND: &str = "the loop starts its first round";

/// How many of the tests around the goal are told.
const NEAREST_TESTS: usize = 2;

/// How many assignments are looked at, and how many are pointed out.
const MAX_ASSIGNMENTS: usize = 64;
const MAX_RELATED: usize = 3;

/// Why a step is worth telling. The first kinds are the last to be left out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reason {
    IsUnproven,
    IsAskedFor,
    Unbinds,
    MissesAssignment,
    LeadsToGoal,
}

struct Teller<'t, 'c, 'a> {
    context: &'t Context<'c, 'a>,
    function: &'t Function,
    goal: &'t Goal,
    path: &'t Path,
    doubts: &'t [Inst],
    assignments: Vec<Block>,
    /// The nodes with an assignment still ahead: in this round of any loop, and at all.
    before_assignment: [FixedBitSet; 2],
    before_goal: FixedBitSet,
    around_goal: Vec<Inst>,
    obeyed: FxHashSet<Inst>,
    /// The latest note of an exception, and the handler to which it went.
    raised: Option<(Span, Block)>,
    notes: Vec<(Reason, Note)>,
}

impl Context<'_, '_> {
    fn assignments(&self, slot: Slot) -> impl Iterator<Item = Inst> {
        let function = self.function();
        let is_written = |&write: &Inst| {
            !function.operands(write).is_empty() && function.origin(write).role != Role::Implicit
        };
        self.aliases().writes(slot).iter().copied().filter(is_written).take(MAX_ASSIGNMENTS)
    }

    /// Whether an instruction is written inside a test's statement, as far as that is recorded. A
    /// guard or a loop that merely comes first explains nothing.
    pub(crate) fn encloses(&self, test: Inst, inst: Inst) -> bool {
        let (Some((scope, test)), Some((other, inst))) =
            (self.body.origin(test), self.body.origin(inst))
        else {
            return true;
        };
        let function = self.resolver.scopes.function(scope);
        let Some(outer) = function.statement_of(test).filter(|_| scope == other) else {
            return true;
        };
        std::iter::successors(function.statement_of(inst), |&it| function.statement(it).parent)
            .any(|it| it == outer)
    }

    /// Points at the assignments of a slot, other than one at this place.
    pub(crate) fn assignment_notes(&self, slot: Slot, except: Span) -> Vec<Note> {
        let spans = self.assignments(slot).map(|it| self.function().span(it));
        let mut spans: Vec<_> = spans.filter(|&span| span != except && span.is_known()).collect();
        spans.sort_unstable();
        spans.dedup();
        spans.into_iter().take(MAX_RELATED).map(|span| Note::new(span, "assigned here")).collect()
    }
}

/// The blocks of the function that holds the goal, since the path last entered it.
pub(super) fn blocks(context: &Context, goal: &Goal, path: &Path) -> Vec<Block> {
    let body = &context.body;
    let holder = body.origin(goal.at).map_or(body.scope, |(scope, _)| scope);
    let (original, mut blocks) = (context.resolver.scopes.function(holder), Vec::new());
    let insts = path
        .steps
        .iter()
        .filter(|_| path.is_complete)
        .flat_map(|step| body.function.insts(step.block));
    for (_, inst) in
        insts.filter_map(|&inst| body.origin(inst)).filter(|&(scope, _)| scope == holder)
    {
        let block = original.block_of(inst);
        if original.insts(block)[0] == inst {
            if block == Block::ENTRY {
                blocks.clear();
            }
            blocks.push(block);
        }
    }
    blocks
}

/// The decisions of a path that matter to its goal, and the first one that misses an assignment.
pub(super) fn tell(
    context: &Context,
    goal: &Goal,
    path: &Path,
    doubts: &[Inst],
) -> (Vec<Note>, Option<Span>) {
    let (function, shape, slot) = (context.function(), context.dominance(), subject(context, goal));
    let assignments: Vec<_> = slot
        .iter()
        .flat_map(|&it| context.assignments(it))
        .map(|it| function.block_of(it))
        .collect();
    let leading_to = |targets: &[Block], round_loops| match path.is_complete {
        true => shape.leading_to(targets, round_loops),
        false => FixedBitSet::new(),
    };
    let writes = slot.iter().flat_map(|&slot| context.aliases().writes(slot));
    let deletions = writes.filter(|&&it| function.operands(it).is_empty()).take(MAX_RELATED);
    let places = deletions.chain(goal.waypoints.iter().map(|it| &it.inst)).chain([&goal.at]);
    let around = |&inst: &Inst| {
        shape
            .tests_around(function, function.block_of(inst))
            .take(2 * NEAREST_TESTS)
            .filter(move |&test| context.encloses(test, inst))
            .take(NEAREST_TESTS)
    };
    let mut teller = Teller {
        context,
        function,
        goal,
        path,
        doubts,
        before_assignment: [false, true].map(|round_loops| leading_to(&assignments, round_loops)),
        before_goal: leading_to(&[function.block_of(goal.at)], true),
        assignments,
        around_goal: places.flat_map(around).collect(),
        obeyed: path.obeyed.iter().copied().collect(),
        raised: None,
        notes: Vec::new(),
    };
    for (index, step) in path.steps.iter().enumerate() {
        let is_last = index + 1 == path.steps.len();
        let insts = function.insts(step.block).iter();
        insts.take_while(|&&inst| !is_last || inst != goal.at).for_each(|&inst| teller.inst(inst));
        if let Some((last, edge)) = function.terminator(step.block).zip(step.edge) {
            let came_from = index.checked_sub(1).map(|it| path.steps[it].block);
            let is_repeat = came_from.is_some_and(|it| shape.dominates(step.block, it));
            teller.edge(last, &function.edges(step.block)[edge], is_repeat);
        }
    }
    let mut causes = teller.notes.iter().filter(|it| it.0 != Reason::LeadsToGoal).map(|it| &it.1);
    let cause =
        causes.clone().find(|it| it.message != FIRST_ROUND).or(causes.next()).map(|it| it.span);
    let mut notes = shorten(teller.notes);
    if path.replay.is_none() {
        notes.push(Note::new(function.span(goal.at), GAVE_UP).unproven());
    }
    (notes, cause)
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

impl Teller<'_, '_, '_> {
    fn quote(&self, span: Span, otherwise: &str) -> String {
        self.context.resolver.scopes.quote(span).unwrap_or_else(|| otherwise.to_owned())
    }

    fn inst(&mut self, inst: Inst) {
        let (op, origin) = (self.function.op(inst), self.function.origin(inst));
        let asked = self
            .goal
            .waypoints
            .iter()
            .filter(|it| it.inst == inst)
            .filter_map(|it| it.note.clone());
        self.notes.extend(asked.map(|note| (Reason::IsAskedFor, Note::new(origin.span, note))));
        let message = match self.context.flow.accesses.of(op) {
            _ if self.doubts.contains(&inst)
                && self
                    .context
                    .presumed_exit(self.function.block_of(inst))
                    .is_some_and(|it| it.1 == inst) =>
            {
                let note = Note::new(
                    origin.span,
                    format!("{} returns", self.quote(origin.span, "this call")),
                );
                return self.notes.push((Reason::IsUnproven, note.unproven()));
            }
            Some((slot, action))
                if self.goal.condition == Condition::Unbound(slot) && action.unbinds() =>
            {
                self.forget_what_came_before(inst);
                if action == Action::Delete && origin.role != Role::Implicit {
                    "deleted here".to_owned()
                } else {
                    "deleted when this `except` clause ends".to_owned()
                }
            }
            // Inlining marks the place from which a closure runs.
            _ if op == Op::Nop && self.context.body.origin(inst).is_none() => {
                format!("the nested code runs from {}", self.quote(origin.span, "here"))
            }
            _ => return,
        };
        let reason = if op == Op::Nop { Reason::LeadsToGoal } else { Reason::Unbinds };
        self.notes.push((reason, Note::new(origin.span, message)));
    }

    /// It has no bearing on the variable after a deletion, but may tell how control got there.
    fn forget_what_came_before(&mut self, deletion: Inst) {
        let block = self.function.block_of(deletion);
        if let Some((span, handler)) = self.raised
            && self.context.dominance().dominates(handler, block)
            && let Some(cause) = self.notes.iter_mut().rfind(|(_, note)| note.span == span)
        {
            cause.0 = Reason::LeadsToGoal;
        }
        self.notes
            .retain(|(reason, _)| !matches!(reason, Reason::Unbinds | Reason::MissesAssignment));
    }

    /// `is_repeat` tells that the path has come back to the head of a loop.
    fn edge(&mut self, last: Inst, edge: &Edge, is_repeat: bool) {
        let is_unproven = self.doubts.contains(&last) && edge.kind != EdgeKind::Item;
        let is_told = self.goal.waypoints.iter().any(|it| it.inst == last && it.note.is_some());
        if let Some(reason) = if is_unproven {
            Some(Reason::IsUnproven)
        } else {
            self.reason(last, edge, is_repeat).filter(|_| !is_told)
        } && let Some(mut note) = self.describe(last, edge.kind, is_repeat)
        {
            note.is_unproven = is_unproven;
            let leftovers = self.path.replay.iter().flat_map(|it| &it.leftovers);
            if let Some((_, value)) = leftovers.into_iter().find(|it| it.0 == last) {
                note.message = format!("{}, and nothing handles `{value}`", note.message);
            }
            if edge.kind == EdgeKind::Unwind {
                self.raised = Some((note.span, edge.target));
            }
            self.notes.push((reason, note));
        }
    }

    fn reason(&self, last: Inst, edge: &Edge, is_repeat: bool) -> Option<Reason> {
        let (function, shape) = (self.function, self.context.dominance());
        let is_swallowing =
            function.op(last) == Op::Branch && exit_method(function, last).is_some();
        let has_a_part = |block| self.context.is_in(function.block_of(last), block);
        let is_round = edge.kind == EdgeKind::Item
            && is_repeat
            && (self.around_goal.contains(&last)
                || self.assignments.iter().copied().any(has_a_part));
        let leads =
            |before: &FixedBitSet, edge: &Edge| before.contains(shape.node(edge.target) as usize);
        let parts_from =
            |other: &Edge, before: &FixedBitSet| leads(before, other) != leads(before, edge);
        let misses_assignment = |other: &Edge| {
            let holds = |to| self.assignments.iter().any(|&block| shape.dominates(to, block));
            let is_own = !shape.dominates(other.target, function.block_of(last));
            other.kind != edge.kind
                && other.kind != EdgeKind::Unwind
                && ((is_own && holds(other.target) && !self.rejoins(edge, other))
                    || self
                        .before_assignment
                        .iter()
                        .any(|before| leads(before, other) && parts_from(other, before)))
        };
        let others = self.context.flow.cfg.edges(function, function.block_of(last));
        let has_gone_wrong = !self.notes.is_empty();
        let escapes_goal =
            |other: &Edge| other.kind != EdgeKind::Unwind && parts_from(other, &self.before_goal);
        if self.goal.waypoints.iter().any(|it| it.inst == last && it.exit == edge.kind) {
            Some(Reason::IsAskedFor)
        } else if edge.kind == EdgeKind::Unwind
            || is_swallowing
            || others.clone().any(misses_assignment)
        {
            Some(Reason::MissesAssignment)
        } else {
            let is_chosen = has_gone_wrong
                && self.obeyed.contains(&last)
                && others.into_iter().any(escapes_goal);
            (self.around_goal.contains(&last) || is_round || is_chosen)
                .then_some(Reason::LeadsToGoal)
        }
    }

    /// Whether the edge not taken only skips ahead to where the taken one also leads.
    fn rejoins(&self, taken: &Edge, other: &Edge) -> bool {
        let shape = self.context.dominance();
        shape.dominates(other.target, self.function.block_of(self.goal.at))
            && other.target != taken.target
    }

    fn describe(&self, last: Inst, kind: EdgeKind, is_repeat: bool) -> Option<Note> {
        let function = self.function;
        let span = function.span(last);
        self.context.body.origin(last)?;
        let message = match (kind, function.op(last)) {
            (EdgeKind::Next, _) | (EdgeKind::Unwind, Op::Reraise) => return None,
            (EdgeKind::Unwind, Op::Raise) => "an exception is raised here".to_owned(),
            (EdgeKind::Unwind, Op::Next | Op::AsyncNext) => {
                "getting the next item raises".to_owned()
            }
            (EdgeKind::Unwind, _) => format!("{} raises", self.quote(span, "this")),
            (EdgeKind::Item, _) if is_repeat => "the loop runs again".to_owned(),
            (EdgeKind::Item, _) => FIRST_ROUND.to_owned(),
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

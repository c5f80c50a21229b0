//! Runs one whole path symbolically, and lists the steps that contradict earlier ones.

use anabranch_ir::{EdgeKind, Inst, Op};

use super::Context;
use super::budget::{Budget, OutOfBudget};
use super::goal::{Goal, Literal, Step, World};
use super::slice::Slice;
use super::symbolic::{Machine, Memory, Record, Task};
use crate::summaries::Answer;

/// A step that cannot happen.
pub(super) struct Contradiction {
    pub(super) inst: Inst,
    /// The earlier instructions whose facts it contradicts.
    blamed: Vec<Inst>,
}

impl Contradiction {
    pub(super) fn insts(&self) -> impl Iterator<Item = Inst> {
        self.blamed.iter().copied().chain([self.inst])
    }
}

#[derive(Default)]
pub(super) struct Replay {
    pub(super) conflicts: Vec<Contradiction>,
    /// The literal of the goal that the path's end contradicts.
    pub(super) failed_literal: Option<usize>,
    /// Every instruction that taught a fact, if there is a conflict.
    pub(super) teachers: Vec<Inst>,
    pub(super) precondition: Vec<Literal>,
    pub(super) leftovers: Vec<(Inst, String)>,
}

/// Holds all that the paths so far have depended on.
pub(super) struct Replayer(Slice);

impl Replayer {
    pub(super) fn new(context: &Context, world: World) -> Self {
        Self(Slice::new(context, world, true))
    }

    pub(super) fn run(
        &mut self,
        context: &Context,
        memory: &mut Memory,
        (goal, stakes): (&Goal, &[Inst]),
        steps: &[Step],
        budget: &mut Budget,
    ) -> Result<Replay, OutOfBudget> {
        let (function, slice) = (context.function(), &mut self.0);
        budget.spend(steps.len())?;
        let decisions = steps.iter().filter_map(|step| {
            let kind = function.edges(step.block)[step.edge?].kind;
            function.terminator(step.block).filter(|_| kind != EdgeKind::Next)
        });
        let is_in_doubt = |&inst: &Inst| {
            context.flow.accesses.of(function.op(inst)).is_some_and(|(slot, _)| {
                (context.traits(slot).can_fail && context.traits(slot).is_doubtful)
                    || goal.entry.unbound == Some(slot)
            })
        };
        slice.aim(context, goal);
        (0..goal.literals.len()).for_each(|index| slice.add_literal(context, goal, index));
        slice.extend(
            context,
            decisions.chain(walk(context, goal, steps).map(|it| it.0).filter(is_in_doubt)),
        );
        let replay = follow(context, memory, Task { goal, slice, stakes }, steps, budget)?;
        // Other files are read only for a path that has come through everything else.
        let calls = if replay.conflicts.is_empty() {
            telling_calls(context, slice, goal, steps)
        } else {
            Vec::new()
        };
        if calls.is_empty() {
            return Ok(replay);
        }
        slice.extend(context, calls);
        follow(context, memory, Task { goal, slice, stakes }, steps, budget)
    }
}

/// The instructions of a path up to its goal, each with the way in which it is left.
pub(super) fn walk(
    context: &Context,
    goal: &Goal,
    steps: &[Step],
) -> impl Iterator<Item = (Inst, EdgeKind)> {
    steps.iter().flat_map(|&step| in_step(context, goal, step))
}

fn in_step(context: &Context, goal: &Goal, step: Step) -> impl Iterator<Item = (Inst, EdgeKind)> {
    let (function, at) = (context.function(), goal.at);
    let (insts, exit) = (
        function.insts(step.block),
        step.edge.map(|number| function.edges(step.block)[number].kind),
    );
    let run = insts.iter().take_while(move |&&inst| exit.is_some() || inst != at);
    run.map(move |inst| {
        (*inst, exit.filter(|_| insts.last() == Some(inst)).unwrap_or(EdgeKind::Next))
    })
}

fn follow(
    context: &Context,
    memory: &mut Memory,
    task: Task,
    steps: &[Step],
    budget: &mut Budget,
) -> Result<Replay, OutOfBudget> {
    let (function, at) = (context.function(), task.goal.at);
    let mut replay = Replay::default();
    let Ok(mut machine) = Machine::new(context, memory, task, Some(Record::default())) else {
        replay.conflicts.push(Contradiction { inst: at, blamed: Vec::new() });
        return Ok(replay);
    };
    for &step in steps {
        for (inst, exit) in in_step(context, task.goal, step).filter(|it| task.slice.runs(it.0)) {
            if machine.step(inst, exit).is_err() {
                replay.conflicts.push(Contradiction { inst, blamed: machine.take_blamed() });
            }
        }
        step.edge
            .into_iter()
            .for_each(|number| machine.pass_arguments(&function.edges(step.block)[number]));
        budget.spend(function.insts(step.block).len() / 2 + machine.take_effort())?;
    }
    if let Err(literal) = machine.meet_goal() {
        replay.failed_literal = literal;
        replay.conflicts.push(Contradiction { inst: at, blamed: machine.take_blamed() });
    }
    if replay.conflicts.is_empty() {
        replay.precondition = machine.precondition();
    }
    let record = machine.record.take().unwrap_or_default();
    replay.teachers.extend(record.all_teachers().take_while(|_| !replay.conflicts.is_empty()));
    replay.leftovers = record.leftovers;
    Ok(replay)
}

/// The calls on a path that never return, or that return only for some values of what it tests.
fn telling_calls(context: &Context, slice: &Slice, goal: &Goal, steps: &[Step]) -> Vec<Inst> {
    let (function, shape) = (context.function(), context.dominance());
    let is_tested = |&value: &_| {
        let access =
            function.defining_inst(value).and_then(|it| context.flow.accesses.of(function.op(it)));
        access.is_some_and(|(slot, _)| {
            slice.holds(slot) && context.flow.accesses.variable(slot).is_some()
        })
    };
    let (mut found, mut latest) = (Vec::new(), None);
    for &step in steps {
        // Nobody writes code after a call that never returns, so it is the last before a join.
        let is_join = shape.graph.predecessors(shape.node(step.block)).len() > 1;
        found.extend(
            latest.take_if(|_| is_join).filter(|&call| context.returns(call) == Answer::No),
        );
        for (inst, exit) in in_step(context, goal, step) {
            if exit == EdgeKind::Unwind
                || (function.origin(inst).starts_statement
                    && !matches!(function.op(inst), Op::Nop | Op::Jump))
            {
                latest = None;
            }
            if exit == EdgeKind::Next
                && !slice.understands(inst)
                && context.users().is_call_statement(function, inst)
            {
                latest = Some(inst);
                found.extend(Some(inst).filter(|_| {
                    let receiver = context.receiver(inst);
                    function.operands(inst)[1..].iter().chain(&receiver).any(is_tested)
                        && context.is_validator(inst)
                }));
            }
        }
    }
    found
}

//! What a goal depends on, going by the function's graph alone.

use anabranch_ir::{Inst, Value};

use super::Context;
use super::goal::{Condition, Goal};
use crate::flow::Slot;

/// How many tests around a block, and how many assignments, count as near a goal.
const NEAREST: usize = 4;

/// How many values are followed back, and how many assignments of each are taken.
const MAX_SOURCES: usize = 64;

/// The slot whose binding or value a goal is about.
pub(super) fn subject(context: &Context, goal: &Goal) -> Option<Slot> {
    let Condition::IsNone(value, _) = goal.condition else { return goal.slot() };
    let function = context.function();
    Some(context.flow.accesses.of(function.op(function.defining_inst(value)?))?.0)
}

/// The nearest tests around a goal and around the first assignments of its variable.
pub(super) fn tests_near(context: &Context, goal: &Goal) -> impl Iterator<Item = Inst> {
    let function = context.function();
    let writes = subject(context, goal)
        .into_iter()
        .flat_map(|slot| context.aliases().writes(slot))
        .take(NEAREST);
    let places = writes.copied().chain(goal.waypoints.iter().map(|it| it.inst)).chain([goal.at]);
    places.flat_map(|inst| {
        context.dominance().tests_around(function, function.block_of(inst)).take(NEAREST)
    })
}

/// The values that some instructions compute from, each with the slot that it is read from.
fn sources(
    context: &Context,
    insts: impl Iterator<Item = Inst>,
    through_variables: bool,
) -> Vec<(Value, Slot)> {
    let function = context.function();
    let mut pending: Vec<_> = insts.flat_map(|inst| function.operands(inst)).copied().collect();
    let mut found: Vec<(Value, Slot)> = Vec::new();
    for _ in 0..4 * MAX_SOURCES {
        let Some(value) = pending.pop() else { break };
        let Some(inst) = function.defining_inst(value) else { continue };
        match context.flow.accesses.of(function.op(inst)) {
            Some((slot, _)) if found.iter().all(|it| it.1 != slot) => {
                found.push((value, slot));
                let writes = context.aliases().writes(slot).iter().take(if through_variables {
                    NEAREST
                } else {
                    0
                });
                pending.extend(writes.flat_map(|&write| function.operands(write)));
            }
            Some(_) => {}
            None => pending.extend_from_slice(function.operands(inst)),
        }
    }
    found
}

/// The instructions that a loop or a chain of tests must skip, for that to bear on the goal: the
/// assignments of its variable, and what decides the tests near it.
pub(super) fn of(context: &Context, goal: &Goal) -> Vec<Inst> {
    let aliases = context.aliases();
    let own = subject(context, goal)
        .into_iter()
        .flat_map(|slot| aliases.writes(slot).iter().copied().take(MAX_SOURCES));
    let deciding =
        sources(context, tests_near(context, goal), false).into_iter().flat_map(|(value, slot)| {
            let class = aliases.class(value);
            let changes = aliases
                .changes(class)
                .map(|it| it.0)
                .take_while(move |_| aliases.is_container(class));
            aliases.writes(slot).iter().copied().chain(changes).take(2 * NEAREST)
        });
    let is_loop_target =
        |&inst: &Inst| context.function().origin(inst).role == anabranch_ir::Role::LoopTarget;
    own.chain(deciding.filter(|it| !is_loop_target(it)).take(MAX_SOURCES)).collect()
}

/// The parameters on which some tests depend.
pub(super) fn parameters_behind(context: &Context, tests: &[Inst]) -> Vec<Slot> {
    let slots = sources(context, tests.iter().copied(), true).into_iter().map(|it| it.1);
    slots.filter(|&slot| context.parameter_index(slot).is_some()).collect()
}

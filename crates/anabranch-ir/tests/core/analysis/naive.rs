//! The analyses of [`super::random`] functions, straight from their definitions.

use std::collections::{BTreeMap, BTreeSet};

use anabranch_ir::analysis::{DefKind, Place};
use anabranch_ir::{Block, Edge, EdgeKind, Function, Inst, Op, Variable};

use super::random::{CELL, FREE, PINNED};

/// One way for control to leave an instruction.
pub(crate) struct Step {
    pub(crate) to: Inst,
    pub(crate) edge: Option<Edge>,
    /// The instruction failed, and so did nothing.
    pub(crate) failed: bool,
}

pub(crate) fn steps(function: &Function, inst: Inst) -> Vec<Step> {
    let block = function.block_of(inst);
    let mut rest = function.insts(block).iter().skip_while(|&&other| other != inst).skip(1);
    if let Some(&to) = rest.next() {
        return vec![Step { to, edge: None, failed: false }];
    }
    let edges = function.edges(block).iter().map(|&edge| Step {
        to: function.insts(edge.target)[0],
        edge: Some(edge),
        failed: edge.kind == EdgeKind::Unwind && function.op(inst) != Op::Raise,
    });
    edges.collect()
}

/// Everything that `next` leads to from `start`, which is included.
pub(crate) fn closure<T: Ord + Copy>(start: T, next: impl Fn(T) -> Vec<T>) -> BTreeSet<T> {
    let (mut seen, mut pending) = (BTreeSet::new(), vec![start]);
    while let Some(item) = pending.pop() {
        if seen.insert(item) {
            pending.extend(next(item));
        }
    }
    seen
}

pub(crate) fn entry(function: &Function) -> Inst {
    function.insts(Block::ENTRY)[0]
}

pub(crate) fn reachable(function: &Function) -> BTreeSet<Inst> {
    closure(entry(function), |inst| steps(function, inst).iter().map(|step| step.to).collect())
}

fn passes(function: &Function, step: &Step, place: Place) -> bool {
    let arguments = step.edge.as_ref().map_or(&[][..], |edge| function.arguments(edge));
    arguments.iter().any(|&argument| place == argument.into())
}

fn receives(function: &Function, step: &Step, place: Place) -> bool {
    let parameters = step.edge.map_or(&[][..], |edge| function.block_parameters(edge.target));
    parameters.iter().any(|&parameter| place == parameter.into())
}

fn reads(function: &Function, inst: Inst, place: Place) -> bool {
    let op = function.op(inst);
    let leaves = op == Op::Return
        || op.properties().raises() && function.handler(function.block_of(inst)).is_none();
    match place {
        Place::Variable(variable) => {
            [Op::Load(variable), Op::Delete(variable)].contains(&op)
                || [CELL, FREE, PINNED].contains(&variable) && op.properties().runs_code()
                || [CELL, FREE].contains(&variable) && leaves
        }
        _ => function.operands(inst).iter().any(|&operand| place == operand.into()),
    }
}

fn overwrites(function: &Function, inst: Inst, place: Place) -> bool {
    match (function.op(inst), place) {
        (Op::Store(it) | Op::Delete(it) | Op::Clear(it), _) => place == it.into(),
        _ => function.results(inst).any(|result| place == result.into()),
    }
}

/// Whether some path from just before `inst` reads `place` before overwriting it.
pub(crate) fn is_live_before(function: &Function, inst: Inst, place: Place) -> bool {
    let unchanged = |inst| {
        let mut steps = steps(function, inst);
        steps.retain(|step| step.failed || !overwrites(function, inst, place));
        steps
    };
    let next = |inst| {
        let kept = unchanged(inst).into_iter().filter(|step| !receives(function, step, place));
        kept.map(|step| step.to).collect()
    };
    closure(inst, next).into_iter().any(|inst| {
        reads(function, inst, place) || unchanged(inst).iter().any(|it| passes(function, it, place))
    })
}

pub(crate) fn is_live_after(function: &Function, inst: Inst, place: Place) -> bool {
    let steps = steps(function, inst);
    let is_live_on = |step: &Step| {
        passes(function, step, place)
            || !receives(function, step, place) && is_live_before(function, step.to, place)
    };
    steps.iter().any(is_live_on) || steps.is_empty() && [CELL.into(), FREE.into()].contains(&place)
}

/// A definition: its kind, and its instruction if it has one.
pub(crate) type Last = (DefKind, Option<Inst>);

/// What the last definition of `variable` can be once `inst` has run or failed.
pub(crate) fn advance(
    function: &Function,
    variable: Variable,
    inst: Inst,
    failed: bool,
    last: Option<Last>,
) -> Vec<Last> {
    let op = function.op(inst);
    match op {
        _ if op.properties().runs_code() && [CELL, FREE].contains(&variable) => {
            last.into_iter().chain([(DefKind::Outside, None)]).collect()
        }
        _ if failed || op.variable() != Some(variable) => Vec::from_iter(last),
        Op::Store(_) => vec![(DefKind::Assignment, Some(inst))],
        Op::Delete(_) | Op::Clear(_) => vec![(DefKind::Deletion, Some(inst))],
        _ if matches!(last, Some((DefKind::Unbound | DefKind::Deletion, _))) => vec![],
        _ => Vec::from_iter(last),
    }
}

/// For each instruction, the values that a machine can have just before it, on any path. `advance`
/// gives the values that can follow one across an instruction that ran or failed.
pub(crate) fn simulate<T: Ord + Copy>(
    function: &Function,
    initial: T,
    advance: impl Fn(Inst, bool, Option<T>) -> Vec<T>,
) -> BTreeMap<Inst, BTreeSet<T>> {
    // `None` travels everywhere, so that a store counts even after a read that always fails.
    let next = |(inst, value): (Inst, Option<T>)| {
        let follow = |step: Step| {
            let values = advance(inst, step.failed, value).into_iter().map(Some).chain([None]);
            values.map(move |value| (step.to, value))
        };
        steps(function, inst).into_iter().flat_map(follow).collect()
    };
    let mut found = BTreeMap::<_, BTreeSet<_>>::new();
    for (inst, value) in closure((entry(function), Some(initial)), next) {
        found.entry(inst).or_default().extend(value);
    }
    found
}

//! The uses that edits have left where their definition does not hold. Unlike the verifier, this
//! takes a function that is still being built.

use anabranch_graph::{DominatorTree, Graph};

use super::EditError;
use super::mend::{Use, mend};
use super::surgery::{empty_dead_blocks, only_successor, prologue_length};
use crate::function::{Definition, Function};
use crate::ids::{Block, Inst, Value};
use crate::origin::Origin;
use crate::ownership::Flows;
use crate::syntax::Op;

/// Checks the operands and the results of one instruction.
pub(super) fn check(function: &Function, changed: Inst) -> Result<(), EditError> {
    for (value, block, place) in undefined_uses(function, &function.graph()) {
        let user = place.user(function, block);
        if user == changed || function.defining_inst(value) == Some(changed) {
            return Err(EditError::Undefined { value, user: function.op(user).word() });
        }
    }
    Ok(())
}

/// A new unwind edge can pass by the assignment of a variable that no handler reads, and reach a
/// marker of that value's lifetime. Along such an edge the marker now gets `unbound`.
///
/// It tells whether that was all that was wrong with uses, and otherwise changes nothing.
pub(super) fn mend_markers(function: &mut Function) -> bool {
    let (graph, order) = (function.graph(), function.reverse_postorder());
    let flows = Flows::new(function, &order);
    let is_marker = |inst| matches!(function.op(inst), Op::Keep | Op::Release);
    let mut is_needed = vec![false; function.value_count()];
    let mut pending: Vec<Value> = function
        .all_insts()
        .filter(|&it| !is_marker(it))
        .flat_map(|it| function.operands(it))
        .copied()
        .collect();
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut is_needed[value.index()], true) {
            pending.extend(flows.arguments(value));
        }
    }
    let uses = undefined_uses(function, &graph);
    let is_mendable = |&(value, block, place): &(Value, Block, Use)| {
        let only_holds = match place {
            Use::Operand(inst, _) => is_marker(inst),
            Use::Argument(edge, at) => {
                !is_needed
                    [function.block_parameters(function.edges(block)[edge].target)[at].index()]
            }
        };
        let is_placed = function
            .defining_inst(value)
            .is_none_or(|it| function.results(it).any(|it| it == value));
        only_holds
            && is_placed
            && home(function, &graph, value).is_some_and(|it| it != block && it != Block::ENTRY)
    };
    if uses.is_empty() || !uses.iter().all(is_mendable) {
        return false;
    }
    let homes: rustc_hash::FxHashMap<_, _> =
        uses.iter().filter_map(|it| Some((it.0, home(function, &graph, it.0)?))).collect();
    empty_dead_blocks(function);
    let inst = function.make_inst(Op::Unbound, &[], Origin::default().implicit());
    function.insert_inst(Block::ENTRY, prologue_length(function, Block::ENTRY), inst);
    let unbound = function.result(inst).expect("`unbound` has a result");
    mend(function, uses, |value| vec![(Block::ENTRY, unbound), (homes[&value], value)]);
    function.remove_unreachable_blocks();
    true
}

/// The block from which on a value exists.
fn home(function: &Function, graph: &Graph, value: Value) -> Option<Block> {
    match function.definition(value) {
        Definition::Parameter(block) => Some(block),
        Definition::Result(inst) => match function.block_of(inst) {
            block if function.terminator(block) == Some(inst) => {
                only_successor(function, graph, block)
            }
            block => Some(block),
        },
    }
}

fn undefined_uses(function: &Function, graph: &Graph) -> Vec<(Value, Block, Use)> {
    let tree = DominatorTree::new(graph);
    let mut uses = Vec::new();
    let mut is_passed = vec![false; function.inst_count()];
    for block in tree.preorder().iter().map(|&it| Block::from_u32(it)) {
        let mut check = |value: Value, place, is_passed: &[bool]| {
            let is_made = function.defining_inst(value).is_none_or(|it| is_passed[it.index()]);
            if !is_made
                || !home(function, graph, value)
                    .is_some_and(|it| tree.dominates(it.as_u32(), block.as_u32()))
            {
                uses.push((value, block, place));
            }
        };
        for &inst in function.insts(block) {
            function
                .operands(inst)
                .iter()
                .zip(0..)
                .for_each(|(&it, at)| check(it, Use::Operand(inst, at), &is_passed));
            is_passed[inst.index()] = true;
        }
        for (index, edge) in function.edges(block).iter().enumerate() {
            let is_own =
                |it| index == 0 && function.defining_inst(it) == function.terminator(block);
            let earlier = function.arguments(edge).iter().zip(0..).filter(|it| !is_own(*it.0));
            earlier.for_each(|(&it, at)| check(it, Use::Argument(index, at), &is_passed));
        }
    }
    uses
}

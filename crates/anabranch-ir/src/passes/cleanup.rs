//! `cleanup`: drops dead blocks and `nop`s, merges straight lines, and threads blocks that only
//! jump.
//!
//! Each step is one walk, and threading opens no new merge, so one round is enough. Blocks under
//! different handlers stay apart, so that code added later still finds the right one. Of a cycle
//! of jumps, which is an empty endless loop, one block stays.
//!
//! It takes either form.

use super::Refusal;
use crate::editor::aliases::Aliases;
use crate::editor::surgery::{
    EdgeAt, count_ways_in, empty_block, empty_dead_blocks, last_inst, redirect, used_values,
};
use crate::function::{Definition, Function};
use crate::ids::{Block, Value};
use crate::syntax::Op;

/// A block that many edges enter is threaded only if each then passes at most this many values, or
/// no more than before. Otherwise the arguments could grow quadratically.
const MAX_COPIED_ARGUMENTS: usize = 8;

pub(super) fn run(function: &mut Function) -> Result<(), Refusal> {
    let order = empty_dead_blocks(function);
    remove_nops(function);
    if order.len() > 1 {
        let mut aliases = Aliases::default();
        merge_straight_lines(function, &order, &mut aliases, |_| true);
        aliases.apply(function);
        thread_jumps(function);
    }
    Ok(())
}

fn remove_nops(function: &mut Function) {
    for block in function.blocks() {
        let insts = function.insts(block).iter().copied();
        if insts.clone().any(|inst| function.op(inst) == Op::Nop) {
            let rest: Vec<_> = insts.filter(|&inst| function.op(inst) != Op::Nop).collect();
            function.set_insts(block, &rest);
        }
    }
}

/// Joins each block that `wanted` accepts to the target of its jump, if that has no other way in.
/// The target's parameters become `aliases` of the arguments.
pub(super) fn merge_straight_lines(
    function: &mut Function,
    order: &[Block],
    aliases: &mut Aliases,
    wanted: impl Fn(Block) -> bool,
) {
    let ways_in = count_ways_in(function);
    let mut used = None;
    let mut insts = Vec::new();
    for &head in order {
        let mut tail = head;
        insts.clear();
        while let Some(&jump) = function.insts(tail).last()
            && function.op(jump) == Op::Jump
            && wanted(tail)
            && let edge = function.edges(tail)[0]
            && ways_in[edge.target.index()] == 1
            && function.op(function.insts(edge.target)[0]) != Op::Catch
        {
            let next = edge.target;
            if insts.is_empty() && function.insts(tail).len() == 1 {
                function.set_handler(head, function.handler(next));
            } else if function.handler(head) != function.handler(next) && !is_bare(function, next) {
                break;
            }
            insts.extend(function.insts(tail).iter().filter(|&&inst| inst != jump));
            let mut dropped = Vec::new();
            for (&parameter, &argument) in
                function.block_parameters(next).iter().zip(function.arguments(&edge))
            {
                aliases.replace(parameter, argument);
                let used = used.get_or_insert_with(|| used_values(function));
                if !used[parameter.index()] && function.constant_of(argument).is_none() {
                    dropped.push(argument);
                }
            }
            // The edge was the last use of these, and they must not be freed sooner.
            if !dropped.is_empty() {
                insts.push(function.make_inst(
                    Op::Keep,
                    &dropped,
                    function.origin(jump).implicit(),
                ));
            }
            if tail != head {
                empty_block(function, tail);
            }
            tail = next;
        }
        if tail != head {
            insts.extend(function.insts(tail));
            function.move_edges(tail, head);
            empty_block(function, tail);
            function.set_insts(head, &insts);
        }
    }
}

/// Whether the block is just a terminator that cannot raise, so that its handler does not matter.
fn is_bare(function: &Function, block: Block) -> bool {
    matches!(function.insts(block), &[only] if !function.op(only).properties().raises())
}

#[derive(Clone, Copy, PartialEq)]
enum Threading {
    /// It only jumps, and where that leads in the end is not yet known.
    Unresolved,
    Resolving,
    /// Edges can skip it.
    Skipped,
    Stays,
}

fn thread_jumps(function: &mut Function) {
    let only_jumps = |block: Block| {
        block != Block::ENTRY
            && matches!(function.insts(block), &[only] if function.op(only) == Op::Jump)
    };
    if !function.blocks().any(only_jumps) {
        return;
    }
    let reach = reach_of_values(function);
    let only_passes_on = |block: Block| {
        function.block_parameters(block).iter().all(|value| reach[value.index()] == Reach::Edge)
    };
    let mut states: Vec<_> = (function.blocks())
        .map(|block| match only_jumps(block) && only_passes_on(block) {
            true => Threading::Unresolved,
            false => Threading::Stays,
        })
        .collect();

    let ways_in = count_ways_in(function);
    let mut chain = Vec::new();
    for mut block in function.blocks() {
        while states[block.index()] == Threading::Unresolved {
            states[block.index()] = Threading::Resolving;
            chain.push(block);
            block = function.edges(block)[0].target;
        }
        while let Some(block) = chain.pop() {
            skip_target(function, (block, 0), &states);
            let edge = function.edges(block)[0];
            let limit = function.block_parameters(block).len().max(MAX_COPIED_ARGUMENTS);
            let is_cheap = ways_in[block.index()] == 1 || function.arguments(&edge).len() <= limit;
            let is_skipped = is_cheap && edge.target != block;
            states[block.index()] = if is_skipped { Threading::Skipped } else { Threading::Stays };
        }
    }

    for block in function.blocks() {
        for index in 0..function.edges(block).len() {
            // A result that later blocks use needs a target that has no other way in.
            let mut results = function.results(last_inst(function, block));
            if index > 0 || results.all(|result| reach[result.index()] != Reach::Further) {
                skip_target(function, (block, index), &states);
            }
        }
        if let Some(handler) = function.handler(block)
            && states[handler.index()] == Threading::Skipped
        {
            function.set_handler(block, Some(function.edges(handler)[0].target));
        }
    }
}

/// Sends an edge on to where its target jumps, if that can be skipped.
fn skip_target(function: &mut Function, (block, index): EdgeAt, states: &[Threading]) {
    let edge = function.edges(block)[index];
    if states[edge.target.index()] != Threading::Skipped {
        return;
    }
    let onward = function.edges(edge.target)[0];
    let mut passed: Vec<(Value, Value)> = (function.block_parameters(edge.target).iter().copied())
        .zip(function.arguments(&edge).iter().copied())
        .collect();
    passed.sort_unstable();
    let substitute = |&value: &Value| {
        passed.binary_search_by_key(&value, |pair| pair.0).map_or(value, |found| passed[found].1)
    };
    let arguments: Vec<_> = function.arguments(&onward).iter().map(substitute).collect();
    function.set_arguments(block, index, &arguments);
    redirect(function, (block, index), onward.target);
}

/// How far from its definition a value is used.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    Unused,
    /// Only on the edges of its own block or, for a result, on those of that block's first target.
    Edge,
    Further,
}

fn reach_of_values(function: &Function) -> Vec<Reach> {
    let mut reach = vec![Reach::Unused; function.value_count()];
    for block in function.blocks() {
        for &operand in function.insts(block).iter().flat_map(|&inst| function.operands(inst)) {
            reach[operand.index()] = Reach::Further;
        }
        for &argument in function.edges(block).iter().flat_map(|edge| function.arguments(edge)) {
            let is_near = match function.definition(argument) {
                Definition::Parameter(home) => home == block,
                Definition::Result(inst) => {
                    let home = function.block_of(inst);
                    home == block || function.edges(home).first().is_some_and(|e| e.target == block)
                }
            };
            let found = if is_near { Reach::Edge } else { Reach::Further };
            reach[argument.index()] = reach[argument.index()].max(found);
        }
    }
    reach
}

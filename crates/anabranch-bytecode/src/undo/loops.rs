//! Gives each `while` loop one header.
//!
//! From 3.10 to 3.13 the test is copied to the bottom of the loop, while `continue` goes to the
//! top. For `while True` the top is a `NOP`, which the jump at the bottom passes over.

use anabranch_ir::Role;
use rustc_hash::FxHashSet;

use super::{are_alike, is_jump, make_jump, stand_in};
use crate::decode::Instruction;
use crate::handlers::Handler;
use crate::tables::Opcode::{self, *};

/// How far the two tests may go their own ways, through copies of the code after the loop.
const LONGEST_DETOUR: usize = 24;

pub(super) fn unrotate(minor: u8, instructions: &mut [Instruction], handlers: &[Handler]) {
    // Each backward jump, as its target and itself.
    let mut jumps: Vec<(usize, usize)> = (instructions.iter().enumerate())
        .filter(|(_, it)| {
            !matches!(it.opcode, JUMP_FORWARD | JUMP_BACKWARD_NO_INTERRUPT | END_ASYNC_FOR)
        })
        .filter_map(|(index, it)| Some((it.target? as usize, index)))
        .filter(|&(target, index)| {
            let head = instructions[target..].iter().find(|it| it.opcode != NOT_TAKEN);
            target <= index && !head.is_some_and(|it| matches!(it.opcode, FOR_ITER | GET_ANEXT))
        })
        .collect();
    jumps.sort_unstable();
    let mut tests = Vec::new();
    for ways_back in jumps.chunk_by(|a, b| a.0 == b.0).rev() {
        let (header, _) = ways_back[0];
        if !(10..=13).contains(&minor) {
            mark_endless(&mut instructions[header]);
        } else if let Some(top) = ways_back
            .iter()
            .rev()
            .take(4)
            .find_map(|way| join_tests(instructions, handlers, header, way.1))
        {
            tests.push((top, exit_of(instructions, top..header)));
        } else if header > 0
            && instructions[header - 1].opcode == NOP
            && shares_a_handler(instructions, handlers, header - 1, ways_back)
        {
            // A `continue` of the loop whose test stands here stays with that loop.
            let inner = tests.iter().rev().take(1).find(|test| test.0 == header).map(|test| test.1);
            let is_outer = |jump: usize| {
                inner.is_none_or(|end| jump >= end && instructions[jump].role != Role::Plain)
            };
            let outer: Vec<_> =
                ways_back.iter().map(|way| way.1).filter(|&it| is_outer(it)).collect();
            for &jump in &outer {
                instructions[jump].target = Some(header as u32 - 1);
            }
            if !outer.is_empty() {
                mark_endless(&mut instructions[header - 1]);
            }
        }
    }
}

/// Whether a `NOP` is under a handler of the loop after it, or under none. One that ends an earlier
/// `try` is no part of the loop.
fn shares_a_handler(
    instructions: &[Instruction],
    handlers: &[Handler],
    nop: usize,
    ways_back: &[(usize, usize)],
) -> bool {
    let handler = |index: usize| instructions[index].handler.map(|it| handlers[it as usize]);
    let last = ways_back.iter().map(|way| way.1).max().unwrap_or(nop);
    handler(nop).is_none() || (nop + 1..=last).any(|it| handler(it) == handler(nop))
}

fn mark_endless(header: &mut Instruction) {
    if header.opcode == NOP {
        header.role = Role::LoopTest;
    }
}

/// Where the code after a loop starts, as far as the jumps of its test tell.
fn exit_of(instructions: &[Instruction], test: std::ops::Range<usize>) -> usize {
    let furthest = instructions[test.clone()].iter().filter_map(|it| it.target).max();
    furthest.map_or(0, |it| it as usize).max(test.end)
}

/// If the code before `body` is a test whose copy ends at `last`, makes the copy jump to it, and
/// gives its start.
fn join_tests(
    instructions: &mut [Instruction],
    handlers: &[Handler],
    body: usize,
    last: usize,
) -> Option<usize> {
    let works = |&index: &usize| {
        let it = &instructions[index];
        it.target.is_none() && !matches!(it.opcode, NOP | POP_TOP)
    };
    let (above, below) = ((0..body).rev().filter(works), (body..last).rev().filter(works));
    let is_copy = |&(a, b): &(usize, usize)| {
        are_alike(&instructions[a], &instructions[b])
            && instructions[a].span == instructions[b].span
    };
    let (top, bottom) = above.zip(below).take_while(is_copy).last()?;
    for (kept, copy) in do_the_same(instructions, handlers, top, bottom, body - top)? {
        stand_in(instructions, kept, copy);
    }
    make_jump(&mut instructions[bottom], top);
    for it in instructions[top..body].iter_mut().filter(|it| branch(it.opcode).is_some()) {
        it.role = Role::LoopTest;
    }
    Some(top)
}

/// The pairs of instructions that match, if every path from the two starts does the same.
fn do_the_same(
    instructions: &[Instruction],
    handlers: &[Handler],
    top: usize,
    bottom: usize,
    length: usize,
) -> Option<FxHashSet<(usize, usize)>> {
    let mut seen = FxHashSet::default();
    let mut pending = vec![(top, bottom)];
    while let Some((a, b)) = pending.pop() {
        let (a, b) = (arrival(instructions, a)?, arrival(instructions, b)?);
        if a == b || !seen.insert((a, b)) {
            continue;
        }
        let (first, second) = (&instructions[a], &instructions[b]);
        let targets = first.target.zip(second.target).map(|(a, b)| (a as usize, b as usize));
        // A comprehension or an `await` in the test has a handler for each copy.
        let handler = |it: &Instruction| it.handler.map(|index| handlers[index as usize]);
        match (handler(first), handler(second)) {
            _ if seen.len() > 2 * length + LONGEST_DETOUR => return None,
            (ours, theirs) if ours == theirs => {}
            (
                Some(Handler::Table { target, depth, .. }),
                Some(Handler::Table { target: other, depth: same, .. }),
            ) if depth == same => pending.push((target as usize, other as usize)),
            _ => return None,
        }
        match (branch(first.opcode), branch(second.opcode), targets) {
            (Some(ours), Some(theirs), Some((to_a, to_b))) if ours.0 == theirs.0 => {
                let (taken, passed) =
                    if ours.1 == theirs.1 { (to_b, b + 1) } else { (b + 1, to_b) };
                pending.extend([(to_a, taken), (a + 1, passed)]);
            }
            (_, _, Some(targets)) if first.opcode == second.opcode => {
                pending.extend([targets, (a + 1, b + 1)]);
            }
            (_, _, None) if are_alike(first, second) => {
                pending.extend(first.falls_through().then_some((a + 1, b + 1)));
            }
            _ => return None,
        }
    }
    Some(seen)
}

/// The first instruction from `index` on that does more than to go on.
fn arrival(instructions: &[Instruction], mut index: usize) -> Option<usize> {
    for _ in 0..LONGEST_DETOUR {
        let it = instructions.get(index)?;
        match it.target {
            Some(target) if is_jump(it.opcode) => index = target as usize,
            None if it.opcode == NOP => index += 1,
            _ => return Some(index),
        }
    }
    None
}

/// For a branch that pops its operand: whether it tests for `None`, and on which outcome it jumps.
fn branch(opcode: Opcode) -> Option<(bool, bool)> {
    Some(match opcode {
        POP_JUMP_IF_TRUE | POP_JUMP_FORWARD_IF_TRUE | POP_JUMP_BACKWARD_IF_TRUE => (false, true),
        POP_JUMP_IF_FALSE | POP_JUMP_FORWARD_IF_FALSE | POP_JUMP_BACKWARD_IF_FALSE => {
            (false, false)
        }
        POP_JUMP_IF_NONE | POP_JUMP_FORWARD_IF_NONE | POP_JUMP_BACKWARD_IF_NONE => (true, true),
        POP_JUMP_IF_NOT_NONE | POP_JUMP_FORWARD_IF_NOT_NONE | POP_JUMP_BACKWARD_IF_NOT_NONE => {
            (true, false)
        }
        _ => return None,
    })
}

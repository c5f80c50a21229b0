//! Joins the copies of a short block that returns or raises.

use anabranch_ir::Role;

use super::{are_alike, class_ends, join_copy};
use crate::code::Code;
use crate::decode::Instruction;
use crate::tables::Opcode::*;

/// The compiler copies no longer block.
pub(crate) const LONGEST_COPY: usize = 4;

/// If the instruction returns a constant `None`, the index at which that is loaded.
pub(super) fn none_return(
    code: &Code<'_>,
    instructions: &[Instruction],
    index: usize,
) -> Option<usize> {
    let start = match instructions[index].opcode {
        RETURN_CONST => index,
        RETURN_VALUE => index.checked_sub(1)?,
        _ => return None,
    };
    code.loads_none(&instructions[start]).then_some(start)
}

pub(super) fn join(code: &Code<'_>, instructions: &mut [Instruction]) {
    let is_exit = |&index: &usize| {
        let it = &instructions[index];
        let raises = it.opcode == RAISE_VARARGS || it.opcode == RERAISE && it.span.is_known();
        matches!(it.opcode, RETURN_VALUE | RETURN_CONST) || raises && code.minor() >= 10
    };
    let mut exits: Vec<_> = (0..instructions.len()).filter(is_exit).collect();
    let mut is_target = vec![false; instructions.len()];
    instructions.iter().filter_map(|it| it.target).for_each(|it| is_target[it as usize] = true);
    for &exit in &exits {
        // That `None` is only one of the values that the instruction returns.
        if is_target[exit] && instructions[exit].opcode == RETURN_VALUE {
            instructions[exit].role = Role::Plain;
        }
    }
    // From 3.12 the code that only exceptions lead to stands last, with copies of its own.
    let is_cold = |it: &Instruction| code.minor() >= 12 && it.opcode == PUSH_EXC_INFO;
    let cold = instructions.iter().position(is_cold).unwrap_or(instructions.len());
    // First the exits with one position, and then all the returns that no statement asked for.
    for is_by_position in [true, false] {
        if !is_by_position {
            class_ends::join(code, instructions, cold);
        }
        let key = |index: usize| {
            let it = &instructions[index];
            (Some(it.span).filter(|_| is_by_position), it.opcode as u32, it.handler)
        };
        exits.retain(|&index| {
            let it = &instructions[index];
            is_by_position
                || it.role == Role::Implicit && it.target.is_none() && it.opcode != RERAISE
        });
        exits.sort_by_key(|&index| (key(index), index));
        let groups: Vec<_> = exits.chunk_by(|&a, &b| key(a) == key(b)).collect();
        for group in groups {
            let kept = *group.iter().rfind(|&&it| it < cold).unwrap_or(&group[group.len() - 1]);
            for &copy in group.iter().filter(|&&copy| copy != kept) {
                let bare = 1 + usize::from(instructions[copy].opcode == RETURN_VALUE);
                let length = match is_by_position {
                    true => shared_length(code, instructions, &is_target, [kept, copy]),
                    false => bare,
                };
                let Instruction { role, opcode, .. } = instructions[copy];
                if is_by_position
                    && ([role, instructions[kept].role].contains(&Role::Implicit)
                        || opcode == RERAISE)
                    && length <= bare
                {
                    continue;
                }
                if !is_by_position
                    || class_ends::length_of_end(code, instructions, copy)
                        .is_none_or(|it| it < length)
                {
                    join_copy(instructions, [kept, copy], length);
                }
            }
        }
    }
}

/// How many instructions, up to and with the two exits, are copies of each other.
fn shared_length(
    code: &Code<'_>,
    instructions: &[Instruction],
    is_target: &[bool],
    [kept, copy]: [usize; 2],
) -> usize {
    let longest = if code.minor() < 10 { 1 } else { LONGEST_COPY };
    let has_lost_span = |it: &Instruction| it.is_second_half() && it.opcode != STORE_FAST;
    let is_copy = |back: usize| {
        let (Some(a), Some(b)) = (kept.checked_sub(back), copy.checked_sub(back)) else {
            return false;
        };
        let (first, second) = (&instructions[a], &instructions[b]);
        let is_inside = back == 0 || !is_target[a + 1] && !is_target[b + 1];
        is_inside
            && are_alike(first, second)
            && (first.span == second.span
                || back < longest && (has_lost_span(first) || has_lost_span(second)))
            && first.handler == second.handler
            && first.target.or(second.target).is_none()
    };
    let mut length = (0..=longest).take_while(|&back| is_copy(back)).count();
    // Both ways out of a `with` end in a pop, which is no part of the block after it.
    let is_pop = |back: usize| instructions[kept - back].opcode == POP_TOP;
    if code.minor() >= 12
        && length > longest
        && is_pop(longest)
        && !is_pop(longest - 1)
        && !is_copy(longest + 1)
    {
        length = longest;
    }
    // What is alike for longer is the way out of a `with` or a `finally`, or else only looks alike.
    if length > longest {
        let is_value = instructions[kept].opcode == RETURN_VALUE
            && !instructions[kept].span.has_columns()
            && instructions[kept - 1].opcode != POP_TOP;
        length = usize::from(is_value || longest == 1);
    }
    while length > 0
        && !starts_block(instructions, is_target, [kept, copy].map(|it| it + 1 - length))
    {
        length -= 1;
    }
    // With only lines to go by, the ends of `a.f(x) if c else b.f(x)` look like copies too.
    let follows_method =
        |index: usize| index >= length && instructions[index - length].opcode == LOAD_METHOD;
    if follows_method(kept) || follows_method(copy) { length.min(1) } else { length }
}

/// Whether two like instructions can be the start of one block. The same pops also end handlers,
/// `with` statements and patterns that fail, and a `finally` body has a copy for each.
fn starts_block(instructions: &[Instruction], is_target: &[bool], starts: [usize; 2]) -> bool {
    let before = |start: usize| instructions[..start].iter().rev().take(LONGEST_COPY);
    let ends_handler = |&start: &usize| {
        let mut rest = before(start).skip_while(|it| it.opcode == POP_TOP);
        rest.next().is_some_and(|it| matches!(it.opcode, POP_EXCEPT | POP_BLOCK))
    };
    let follows_value = |&start: &usize| {
        let is_value = |it: &Instruction| it.target.is_none() && it.opcode != POP_TOP;
        !is_target[start] && before(start).next().is_some_and(is_value)
    };
    // Only a chain of comparisons that fails pops something between its value and the `return`.
    let ends_statement = |&start: &usize| {
        let is_cleanup = start >= 2
            && is_target[start - 2]
            && matches!(instructions[start - 2].opcode, SWAP | ROT_TWO);
        before(start)
            .next()
            .is_some_and(|it| matches!(it.opcode, POP_TOP | POP_FINALLY | CALL_FINALLY))
            && !is_cleanup
            && !is_target[start]
    };
    match instructions[starts[0]].opcode {
        POP_TOP => !starts.iter().any(ends_handler) && starts.iter().any(follows_value),
        RETURN_VALUE | RERAISE => !starts.iter().any(|it| ends_handler(it) || ends_statement(it)),
        _ => true,
    }
}

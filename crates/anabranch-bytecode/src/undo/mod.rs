//! Undoes the copying that CPython's compiler does, so that the graph has the shape of the source.
//!
//! A copy is replaced by a jump to what it is a copy of. That changes no behaviour, since only code
//! that does the same is joined; positions decide which of such code was one statement.

mod class_ends;
mod dead_ends;
mod exits;
mod groups;
mod loops;
mod pairs;

use anabranch_ir::{Builtin, Constant, Role, Span};
use rustc_hash::FxHashMap;

pub(crate) use self::dead_ends::dead_ends;
#[cfg(test)]
pub(crate) use self::exits::LONGEST_COPY;
pub(crate) use self::pairs::split_pairs;
use crate::code::Code;
use crate::decode::Instruction;
use crate::handlers::Handler;
use crate::tables::Opcode::{self, *};

/// How far the work before a `break`, a `continue` or a `return` is looked for.
const LONGEST_EXIT: usize = 16;

/// From 3.11 the instructions must know their `handlers`.
pub(crate) fn undo_copies(code: &Code<'_>, instructions: &mut [Instruction], handlers: &[Handler]) {
    if instructions.iter().any(|it| it.target.is_some() || it.handler.is_some()) {
        call_builtins(code, instructions);
        find_statements(code, instructions);
        if code.minor() < 10 {
            unthread_branches(instructions);
        }
        if code.minor() >= 13 && !handlers.is_empty() {
            groups::join(instructions);
        }
        exits::join(code, instructions);
        loops::unrotate(code.minor(), instructions, handlers);
        if code.minor() >= 11 {
            disarm_dead_jumps(instructions, handlers);
        }
    }
}

/// From 3.14, `all(x for …)` and its like are a loop if the name is the builtin's, and otherwise
/// the call, which does the same in either case.
fn call_builtins(code: &Code<'_>, instructions: &mut [Instruction]) {
    for index in (0..instructions.len().saturating_sub(3)).filter(|_| code.minor() >= 14) {
        if let [copy, builtin, test, branch, ..] = &instructions[index..]
            && [copy, builtin, test, branch].map(|it| it.opcode)
                == [COPY, LOAD_COMMON_CONSTANT, IS_OP, POP_JUMP_IF_FALSE]
            && (copy.operand, test.operand) == (1, 0)
            && [Builtin::Tuple, Builtin::List, Builtin::Set, Builtin::All, Builtin::Any]
                .into_iter()
                .any(|it| code.loads(builtin, &Constant::Builtin(it)))
            && let Some(call) = branch.target
        {
            make_jump(&mut instructions[index], call as usize);
        }
    }
}

/// Marks as implicit the jumps and the returns of `None` that no statement asked for. They have the
/// position of something else, or none.
fn find_statements(code: &Code<'_>, instructions: &mut [Instruction]) {
    let is_candidate = |instructions: &[Instruction], index: usize| {
        is_jump(instructions[index].opcode)
            || exits::none_return(code, instructions, index).is_some()
    };
    let candidates: Vec<_> =
        (0..instructions.len()).filter(|&it| is_candidate(instructions, it)).collect();
    let mut is_shared: FxHashMap<Span, bool> =
        candidates.iter().map(|&index| (instructions[index].span, false)).collect();
    let mut previous = Span::NONE;
    for index in 0..instructions.len() {
        let span = instructions[index].span;
        if span != previous && !only_leaves(code, instructions, index) {
            is_shared.entry(span).and_modify(|it| *it = true);
            previous = span;
        }
    }
    let ends_chain = if code.minor() < 10 { chain_ends(instructions) } else { Vec::new() };
    for index in candidates {
        let Instruction { opcode, span, .. } = instructions[index];
        let words: &[u32] = if is_jump(opcode) { &[5, 8] } else { &[4, 6, 11] };
        let width = span.end_column.wrapping_sub(span.column);
        // A pattern or an expression may be as wide as one of these words, but has parts.
        let mut before =
            (0..index).rev().take(LONGEST_EXIT).filter(|&it| !only_leaves(code, instructions, it));
        let has_part = before.next().map(|it| instructions[it].span).is_some_and(|it| {
            it.line == span.line && (span.column..span.end_column).contains(&it.column)
        });
        let fits = !has_part && (!span.has_columns() || words.contains(&width));
        // Before 3.10 only a chain of comparisons also puts a jump right after a branch.
        let follows_branch = code.minor() < 10
            && is_jump(opcode)
            && index > 0
            && matches!(instructions[index - 1].opcode, POP_JUMP_IF_FALSE | POP_JUMP_IF_TRUE)
            && !ends_chain[index];
        let is_said = span.is_known() && fits && !is_shared[&span] || follows_branch;
        let is_apart =
            opcode == RETURN_VALUE && span.has_columns() && instructions[index - 1].span != span;
        let is_said = is_said || is_apart && instructions[index - 1].span.is_known();
        let is_said = match code.minor() < 10 && !is_jump(opcode) {
            true => index + 1 < instructions.len(),
            false => is_said,
        };
        if !is_said || !is_jump(opcode) && !code.is_function() {
            instructions[index].role = Role::Implicit;
        }
    }
}

/// For each instruction, whether it comes right before the `POP_TOP` of a chain of comparisons that
/// fails.
fn chain_ends(instructions: &[Instruction]) -> Vec<bool> {
    let mut ends = vec![false; instructions.len()];
    for [rotation, comparison, branch] in instructions.array_windows() {
        if [rotation, branch].map(|it| it.opcode) == [ROT_THREE, POP_JUMP_IF_FALSE]
            && matches!(comparison.opcode, COMPARE_OP | IS_OP | CONTAINS_OP)
            && let Some(end) = branch.target.and_then(|it| it.checked_sub(1))
        {
            ends[end as usize] = true;
        }
    }
    ends
}

/// In `if a or b: break`, the first branch goes straight to where the `break` does.
fn unthread_branches(instructions: &mut [Instruction]) {
    let is_branch = |it: &Instruction| matches!(it.opcode, POP_JUMP_IF_FALSE | POP_JUMP_IF_TRUE);
    for jump in 1..instructions.len() {
        let (it, last) = (&instructions[jump], &instructions[jump - 1]);
        if is_jump(it.opcode) && it.role == Role::Plain && is_branch(last) {
            let (target, line) = (it.target, last.span.line);
            let test = instructions[..jump - 1].iter_mut().rev();
            let test = test.take_while(|it| it.span.line == line && it.falls_through());
            test.filter(|it| is_branch(it) && it.target == target)
                .for_each(|it| it.target = Some(jump as u32));
        }
    }
}

/// Whether the instruction can be part of a `break`, a `continue` or a bare `return`.
fn only_leaves(code: &Code<'_>, instructions: &[Instruction], index: usize) -> bool {
    let opcode =
        |offset: isize| instructions.get(index.wrapping_add_signed(offset)).map(|it| it.opcode);
    let deletes = |offset| matches!(opcode(offset), Some(DELETE_FAST | DELETE_NAME | DELETE_DEREF));
    match instructions[index].opcode {
        NOP | POP_TOP | POP_ITER | POP_BLOCK | POP_EXCEPT | POP_FINALLY | CALL_FINALLY => true,
        RETURN_VALUE | RETURN_CONST => true,
        LOAD_CONST | LOAD_COMMON_CONSTANT => code.loads_none(&instructions[index]),
        STORE_FAST | STORE_NAME | STORE_DEREF => deletes(1),
        DELETE_FAST | DELETE_NAME | DELETE_DEREF => {
            index > 1 && code.loads_none(&instructions[index - 2])
        }
        other => is_jump(other),
    }
}

fn is_jump(opcode: Opcode) -> bool {
    matches!(opcode, JUMP_FORWARD | JUMP_ABSOLUTE | JUMP_BACKWARD | JUMP_BACKWARD_NO_INTERRUPT)
}

fn make_jump(instruction: &mut Instruction, target: usize) {
    (instruction.opcode, instruction.operand) = (JUMP_FORWARD, 0);
    (instruction.target, instruction.role) = (Some(target as u32), Role::Implicit);
}

/// Replaces the `length` instructions that end at `copy` by those that end at `kept`.
fn join_copy(instructions: &mut [Instruction], [kept, copy]: [usize; 2], length: usize) {
    for back in 0..length {
        stand_in(instructions, kept - back, copy - back);
        make_jump(&mut instructions[copy - back], kept - back);
    }
}

/// A jump that nothing leads to must not part what it points at from the instruction before, such as
/// a call from its keyword names. It gets the target of the jump that it follows.
fn disarm_dead_jumps(instructions: &mut [Instruction], handlers: &[Handler]) {
    let mut is_entered = vec![false; instructions.len()];
    let caught = handlers.iter().filter_map(|it| match *it {
        Handler::Table { target, .. } => Some(target),
        _ => None,
    });
    let targets = instructions.iter().filter_map(|it| it.target).chain(caught);
    targets.for_each(|it| is_entered[it as usize] = true);
    for index in (1..instructions.len()).filter(|&it| !is_entered[it]) {
        if instructions[index - 1..=index].iter().all(|it| it.opcode == JUMP_FORWARD) {
            instructions[index].target = instructions[index - 1].target;
        }
    }
}

/// The opcode without what the compiler has proved of it, which may differ between copies.
fn unproved(opcode: Opcode) -> Opcode {
    match opcode {
        LOAD_FAST | LOAD_FAST_BORROW => LOAD_FAST_CHECK,
        other => other,
    }
}

/// Whether two instructions that do not jump do the same.
fn are_alike(a: &Instruction, b: &Instruction) -> bool {
    unproved(a.opcode) == unproved(b.opcode) && a.operand == b.operand
}

/// Makes `kept` check what `copy` does, since it now runs in that one's place too.
fn stand_in(instructions: &mut [Instruction], kept: usize, copy: usize) {
    if instructions[copy].opcode == LOAD_FAST_CHECK {
        instructions[kept].opcode = LOAD_FAST_CHECK;
    }
}

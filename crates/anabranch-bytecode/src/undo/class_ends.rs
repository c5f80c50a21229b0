//! Joins the copies of what the compiler adds to the end of a class's body.
//!
//! That code has no position, so each way to it gets a copy, with the position of what went before.

use std::ops::Range;

use anabranch_ir::{FunctionKind, Role, Span};

use super::{are_alike, join_copy};
use crate::code::Code;
use crate::decode::Instruction;
use crate::tables::Opcode::*;

fn has_end(code: &Code<'_>) -> bool {
    code.minor() >= 10 && code.kind() == FunctionKind::Class
}

fn stores(code: &Code<'_>, instruction: &Instruction, name: &str) -> bool {
    instruction.opcode == STORE_NAME && code.name(instruction.operand).is_ok_and(|it| it == name)
}

/// How many instructions, up to and with the one at `exit`, end a class, if more than a `return` does.
pub(super) fn length_of_end(
    code: &Code<'_>,
    instructions: &[Instruction],
    exit: usize,
) -> Option<usize> {
    let mut before = match &instructions[..=exit] {
        [before @ .., last] if last.opcode == RETURN_CONST => before,
        [.., last] if last.opcode != RETURN_VALUE => return None,
        [before @ .., _, copy, store, _]
            if matches!(copy.opcode, COPY | DUP_TOP) && stores(code, store, "__classcell__") =>
        {
            before
        }
        [before @ .., value, _] if code.loads_none(value) => before,
        _ => return None,
    };
    for name in ["__classdictcell__", "__static_attributes__"] {
        if let [rest @ .., _, store] = before
            && stores(code, store, name)
        {
            before = rest;
        }
    }
    Some(exit + 1 - before.len()).filter(|&it| it > 2 && has_end(code))
}

/// The code from `cold` on is what only exceptions lead to.
pub(super) fn join(code: &Code<'_>, instructions: &mut [Instruction], cold: usize) {
    if !has_end(code) {
        return;
    }
    let end_at = |exit| {
        let length = length_of_end(code, instructions, exit)?;
        let is_straight =
            instructions[exit + 1 - length..exit].iter().all(|it| it.target.is_none());
        is_straight.then_some((exit, length))
    };
    let ends: Vec<_> = (0..instructions.len()).filter_map(end_at).collect();
    let Some(&(kept, length)) = ends.iter().rfind(|it| it.0 < cold).or(ends.last()) else { return };
    for &(copy, _) in ends.iter().filter(|it| it.0 != kept && it.1 == length) {
        let is_copy = (0..length).all(|back| {
            let (first, second) = (&instructions[kept - back], &instructions[copy - back]);
            are_alike(first, second) && first.handler == second.handler
        });
        if is_copy {
            join_copy(instructions, [kept, copy], length);
            instructions[kept].role = Role::Implicit;
        }
    }
    if code.minor() >= 12 {
        place_last(code, instructions, kept + 1 - length..kept + 1);
    }
}

/// From 3.12 positions give the order of the source, where the end must not stand in the middle.
fn place_last(code: &Code<'_>, instructions: &mut [Instruction], mut end: Range<usize>) {
    let spans = instructions.iter().map(|it| it.span).filter(|it| it.has_columns());
    let Some(last) = spans.max_by_key(|it| (it.end_line, it.end_column)) else { return };
    // From 3.14 the function that gives the annotations is made first, at the class's own position.
    if let [before @ .., store] = &instructions[..end.start]
        && stores(code, store, "__annotate_func__")
    {
        end.start -= 1 + before.iter().rev().take_while(|it| it.span == store.span).count();
    }
    let span = Span { line: last.end_line, column: last.end_column, ..last };
    instructions[end].iter_mut().for_each(|it| it.span = span);
}

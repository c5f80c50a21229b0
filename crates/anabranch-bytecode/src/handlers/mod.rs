//! Finds the exception handler of each instruction.

mod block_stack;
mod table;

use crate::code::Code;
use crate::decode::Instruction;
use crate::error::Result;
use crate::undo::{split_pairs, undo_copies};

/// Where an exception goes, and what happens to the stack on the way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Handler {
    /// From 3.11: cut the stack to `depth`, and push perhaps an offset, then the exception.
    Table { target: u32, depth: u32, pushes_offset: bool },
    /// To 3.10: cut the stack to its depth at the `SETUP_*`, make the exception the handled one,
    /// and push three values for the one before and three for it. A `Leave` always comes next.
    Block { target: u32 },
    /// To 3.10, for an exception inside the handler at `target`: restore the handled exception and
    /// go on to `outer`. The interpreter does this with no instructions.
    Leave { target: u32, outer: Option<u32> },
}

/// Instructions that know their handlers.
///
/// The handler that ends an `async for` is not among them: `GET_ANEXT` has the loop's
/// `END_ASYNC_FOR` as its target instead. To 3.10 the operand of a `SETUP_*` is the index of its
/// handler, and only reachable instructions are kept, in an order of their own: where that
/// parts two neighbours, a `NOP` with a target joins them.
pub(crate) struct Protected {
    pub instructions: Vec<Instruction>,
    pub handlers: Vec<Handler>,
}

/// With `undoes`, the compiler's [copies are undone](crate::undo) too.
pub(crate) fn find_handlers(
    code: &Code<'_>,
    mut instructions: Vec<Instruction>,
    undoes: bool,
) -> Result<Protected> {
    if undoes && code.minor() >= 13 {
        instructions = split_pairs(instructions);
    }
    if code.minor() >= 11 {
        let mut protected = table::apply(code, instructions)?;
        if undoes {
            undo_copies(code, &mut protected.instructions, &protected.handlers);
        }
        return Ok(protected);
    }
    if undoes {
        undo_copies(code, &mut instructions, &[]);
    }
    block_stack::simulate(&instructions, &code.stream.budget)
}

//! The stack language that every version's bytecode is normalised to. There is no logic here.
//!
//! Its stack has the same slots as the interpreter's. Depths count from the top, which is 1.

use std::ops::Range;

use anabranch_ir::{Op, Role};

use crate::decode::Instruction;
use crate::marshal::ObjectId;

/// An index into [`Program::segments`].
pub(crate) type Label = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    /// Pops this many operands and pushes the results. A call skips the slots that are null, and
    /// unpacking leaves the first item on top.
    Apply(Op, u32),
    /// Pushes a constant of the code object.
    Constant(ObjectId),
    /// Replaces the top by its truth, unless it is a `bool` already.
    Truth,
    /// Works on a slot of the frame itself.
    Fast(Access, u32),
    /// Works through the cell in a slot of the frame.
    Deref(Access, u32),
    /// Pushes what a slot holds and empties it, until a store puts that back. In between, the slot
    /// is a variable of a comprehension.
    Save { slot: u32, is_cell: bool },

    /// Pushes a slot that holds nothing the IR needs: a NULL, an offset, a traceback.
    Null,
    /// Pushes the slot at this depth again.
    Copy(u32),
    /// Exchanges the top with the slot at this depth.
    Swap(u32),
    /// Moves the slot at this depth to the top.
    Raise(u32),
    /// Moves the top down to this depth.
    Sink(u32),
    /// Pops a value that has to live until now.
    Pop,
    /// Pops this many slots whose lifetimes do not matter.
    Discard(u32),

    /// The handler keeps the present stack, and this many slots more.
    Protect { handler: u32, extra: i8 },
    /// Goes on with a segment, in the same block if nothing else leads there.
    Jump(Label),
    /// A jump of the bytecode's own. It ends its block, so that a block is one stretch of code.
    Leap(Label),
    /// Pops a value, and jumps if its truth is `when`.
    Branch { when: bool, target: Label },
    /// Pushes the next item of the iterator at depth `iterator`, or else goes to `done`.
    Next { is_async: bool, iterator: u8, done: Label, exhausted: Exhausted },
    /// An instruction that is only understood as part of a larger whole. Reaching it is an error.
    Stray,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Load,
    LoadBound,
    LoadScoped,
    Store,
    Delete,
    Clear,
    Cell,
    NewCell,
}

/// What happens to the stack when an iterator ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exhausted {
    PopIterator,
    Unchanged,
    PushNull,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Located {
    pub step: Step,
    /// An index into [`Program::instructions`].
    pub instruction: u32,
    pub role: Role,
}

/// Steps under one handler that are entered only at the first. The last one does not fall through.
#[derive(Clone, Debug, Default)]
pub(crate) struct Segment {
    pub steps: Range<u32>,
    /// A range of [`Program::exits`].
    pub exits: Range<u32>,
    pub handler: Option<u32>,
}

pub(crate) struct Program<'a> {
    pub instructions: &'a [Instruction],
    pub steps: Vec<Located>,
    /// The code starts in the first. The last ones are where exceptions land, one for each handler.
    pub segments: Vec<Segment>,
    /// Where each segment can lead, its handler included.
    pub exits: Vec<Label>,
    /// How much of the stack each handler keeps, unless a [`Step::Protect`] says so.
    pub handler_depths: Vec<Option<u32>>,
    /// The slots that a [`Step::Save`] names.
    pub saved_slots: Vec<u32>,
    /// For each nested function, what a call must first apply to its one argument. Empty if no
    /// call needs that.
    pub on_argument: Vec<Option<Op>>,
    /// What the callers of this code must apply to its argument.
    pub left_to_caller: Option<Op>,
}

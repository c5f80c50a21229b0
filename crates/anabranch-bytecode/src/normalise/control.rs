//! Branches, loops, suspension, handlers and `with`.
//!
//! To 3.10 an exception takes three slots. The one being handled is `null, exception, exception`,
//! and the one before it is `null, null, previous`.

use anabranch_ir::{AwaitSite, Builtin, Constant, Op, Role, Special};

use super::Normaliser;
use crate::decode::Instruction;
use crate::error::{Result, bail};
use crate::handlers::Handler;
use crate::steps::Step::{self, Apply, Copy, Discard, Null, Pop, Sink, Swap};
use crate::steps::{Exhausted, Label};
use crate::tables::Opcode::*;

impl Normaliser<'_, '_> {
    pub(super) fn branch(&mut self, when: bool, instruction: &Instruction) -> Result<()> {
        let role = if self.fails_assertion() { Role::Assertion } else { instruction.role };
        self.push_as(Step::Branch { when, target: self.target(instruction)? }, role);
        Ok(())
    }

    pub(super) fn branch_on_none(&mut self, when: bool, instruction: &Instruction) -> Result<()> {
        let none = self.literal(Constant::None);
        self.extend([none, Apply(Op::Is, 2)]);
        self.branch(when, instruction)
    }

    /// Whether what follows raises the error of an `assert`.
    fn fails_assertion(&self) -> bool {
        let mut rest = self.program.instructions[self.index + 1..].iter();
        rest.find(|next| next.opcode != NOT_TAKEN).is_some_and(|next| match next.opcode {
            LOAD_ASSERTION_ERROR => true,
            LOAD_COMMON_CONSTANT => {
                self.code.loads(next, &Constant::Builtin(Builtin::AssertionError))
            }
            _ => false,
        })
    }

    pub(super) fn take_iterator(&mut self, op: Op) {
        let is_early = self.ahead(1).is_some_and(|next| next.opcode == RETURN_GENERATOR);
        if is_early && self.is_nested {
            self.program.left_to_caller = Some(op);
        } else {
            self.apply(op, 1);
        }
    }

    pub(super) fn for_iter(&mut self, instruction: &Instruction) -> Result<()> {
        self.push(Step::Next {
            is_async: false,
            iterator: if self.minor >= 15 { 2 } else { 1 },
            done: self.target(instruction)?,
            exhausted: if self.minor >= 12 { Exhausted::PushNull } else { Exhausted::PopIterator },
        });
        Ok(())
    }

    pub(super) fn async_for(&mut self, instruction: &Instruction) -> Result<()> {
        let done = self.target(instruction)?;
        self.push(Step::Next {
            is_async: true,
            iterator: 1,
            done,
            exhausted: Exhausted::Unchanged,
        });
        self.skip_send_loop()
    }

    pub(super) fn await_site(&self, operand: u32) -> AwaitSite {
        match (operand, self.opcode_behind(2), self.opcode_behind(1)) {
            (1, ..) | (_, _, Some(BEFORE_ASYNC_WITH)) => AwaitSite::Enter,
            (2, ..)
            | (_, _, Some(WITH_EXCEPT_START | WITH_CLEANUP_START))
            | (_, Some(DUP_TOP), Some(CALL_FUNCTION)) => AwaitSite::Exit,
            _ => AwaitSite::Expression,
        }
    }

    /// All of an `await` or a `yield from`.
    pub(super) fn delegate(&mut self, op: Op) -> Result<()> {
        self.apply(op, 1);
        self.skip_send_loop()
    }

    /// Goes on after the instructions that drive the iterator which this one would have made.
    fn skip_send_loop(&mut self) -> Result<()> {
        let nulls = usize::from(self.ahead(1).is_some_and(|next| next.opcode == PUSH_NULL));
        let sends_none = self.ahead(nulls + 1).is_some_and(|next| self.code.loads_none(next));
        match self.program.instructions.get(self.index + nulls + 2) {
            Some(send) if sends_none && send.opcode == SEND => {
                self.push_as(Step::Jump(self.target(send)?), Role::Implicit);
            }
            Some(send) if sends_none && send.opcode == YIELD_FROM && self.ahead(2).is_some() => {
                self.index += 2;
            }
            _ => bail!("the loop that sends to the iterator does not follow"),
        }
        Ok(())
    }

    /// The segment that does what the interpreter does between an exception and its handler.
    pub(super) fn landing(&mut self, handler: Handler, first_landing: Label) {
        let (Handler::Table { target, .. }
        | Handler::Block { target }
        | Handler::Leave { target, .. }) = handler;
        let instructions = &self.program.instructions[target as usize..];
        self.index = target as usize;
        let jump = Step::Jump(self.labels[self.index]);
        let catch = Apply(Op::Catch, 0);
        let (steps, outer): (&[Step], _) = match handler {
            Handler::Table { pushes_offset: true, .. } => {
                (&[Null, catch, jump], instructions[0].handler)
            }
            Handler::Table { .. } => (&[catch, jump], instructions[0].handler),
            Handler::Block { .. } => (
                &[
                    Null,
                    Null,
                    catch,
                    Copy(1),
                    Apply(Op::PushHandled, 1),
                    Null,
                    Step::Raise(3),
                    Copy(1),
                    jump,
                ],
                instructions[0].handler,
            ),
            Handler::Leave { outer, .. } => {
                (&[catch, Swap(2), Apply(Op::PopHandled, 1), Apply(Op::Reraise, 1)], outer)
            }
        };
        self.start_segment(outer, first_landing);
        for &step in steps {
            self.push_as(step, Role::Implicit);
        }
    }

    /// Opens a block of 3.10 or before, whose handler keeps `extra` slots more than there are now.
    pub(super) fn protect(&mut self, handler: u32, extra: i8) {
        self.push(Step::Protect { handler, extra });
        self.push(Step::Protect { handler: handler + 1, extra: extra + 3 });
    }

    pub(super) fn pop_handled(&mut self) {
        self.apply(Op::PopHandled, 1);
        if self.minor < 11 {
            self.push(Discard(2));
        }
    }

    pub(super) fn end_finally(&mut self, instruction: &Instruction) -> Result<()> {
        if instruction.is_handling {
            self.apply(Op::Reraise, 1);
            return Ok(());
        }
        self.push(Discard(1));
        if instruction.target.is_some() {
            self.push(Step::Jump(self.target(instruction)?));
        }
        Ok(())
    }

    /// Leaves a `finally` body early. An operand asks to keep the top of the stack.
    pub(super) fn pop_finally(&mut self, instruction: &Instruction) {
        if instruction.operand != 0 {
            self.push(Sink(if instruction.is_handling { 7 } else { 2 }));
        }
        if instruction.is_handling {
            self.push(Discard(3));
            self.pop_handled();
        } else {
            self.push(Discard(1));
        }
    }

    /// Replaces a context manager by its exit method and the result of entering it.
    pub(super) fn enter(&mut self, enter: Special, exit: Special) {
        self.extend([Copy(1), Apply(Op::GetSpecial(enter), 1), Swap(2)]);
        self.extend([Apply(Op::GetSpecial(exit), 1), Swap(2)]);
        self.call(1);
    }

    pub(super) fn exit_with_exception(&mut self) {
        let exit = match self.minor {
            ..=10 => 7,
            11..=13 => 4,
            14.. => 5,
        };
        self.extend([Copy(exit), Copy(2), Apply(Op::CallExit, 2)]);
    }

    /// 3.8 calls `__exit__` here, whichever way the body ended.
    pub(super) fn start_cleanup(&mut self, instruction: &Instruction) {
        if instruction.is_handling {
            return self.exit_with_exception();
        }
        let none = self.literal(Constant::None);
        self.extend([Swap(2), none, Copy(1), Copy(1)]);
        self.call(4);
    }

    pub(super) fn finish_cleanup(&mut self, instruction: &Instruction) -> Result<()> {
        if instruction.is_handling {
            self.branch(false, instruction)?;
            self.push(Discard(3));
            self.pop_handled();
            self.extend([Pop, Null]);
        } else {
            self.push(Pop);
        }
        Ok(())
    }
}

//! `return`, `break`, `continue` and `raise`: ways out of the statements around them.

use anabranch_ir::{Constant, Op, Role, Value};
use ruff_text_size::TextRange;

use super::Lowerer;
use super::exceptions::Handling;
use super::labels::Label;
use super::loops::Loop;
use super::managers::Manager;
use crate::error::Fault;
use crate::limits;

/// A statement that has a say in how the code inside it is left.
#[derive(Clone, Copy)]
pub(super) enum Enclosure<'a> {
    Loop(Loop),
    With(Manager),
    /// The body of a `try` statement that has `except` clauses.
    Try,
    /// What a `finally` block protects, with a detour through that block for each [`Exit`].
    Finally([Detour; 3]),
    /// An `except` clause, or the copy of a `finally` block that an exception runs.
    Handling(Handling<'a>),
    /// An `except*` clause, which may not be left early.
    Group,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Exit {
    Return,
    Break,
    Continue,
}

/// The way through a `finally` block to one destination.
#[derive(Clone, Copy)]
pub(super) struct Detour {
    pub(super) exit: Exit,
    pub(super) label: Label,
    /// The first statement that takes it.
    pub(super) range: TextRange,
}

impl Detour {
    pub(super) fn unused() -> [Self; 3] {
        [Exit::Return, Exit::Break, Exit::Continue].map(|exit| {
            let label = if exit == Exit::Return { Label::CARRYING } else { Label::default() };
            Self { exit, label, range: TextRange::default() }
        })
    }
}

impl<'a> Lowerer<'a> {
    /// Runs `lower` inside an enclosure, and gives that back with the labels that were used.
    pub(super) fn within(
        &mut self,
        enclosure: Enclosure<'a>,
        lower: impl FnOnce(&mut Self),
    ) -> Enclosure<'a> {
        self.frame.enclosures.push(enclosure);
        lower(self);
        self.frame.enclosures.pop().expect("enclosures are balanced")
    }

    /// `break` or `continue`.
    pub(super) fn leave_loop(&mut self, exit: Exit, range: TextRange) {
        // The statement starts with an instruction of its own, not with clean-up code.
        if !matches!(self.frame.enclosures.last(), Some(Enclosure::Loop(_))) {
            self.emit(range, Op::Nop, &[]);
        }
        self.leave(exit, None, range);
    }

    /// Cleans up each enclosure on the way to the destination, as far as the first `finally`.
    pub(super) fn leave(&mut self, exit: Exit, value: Option<Value>, range: TextRange) {
        let handler = self.frame.builder.handler();
        let mut depth = self.frame.enclosures.len();
        let target = loop {
            let Some(index) = depth.checked_sub(1) else { break None };
            depth = index;
            match self.frame.enclosures[index] {
                Enclosure::Loop(mut state) => {
                    if let Some(iterator) = state.iterator.filter(|_| exit != Exit::Continue) {
                        self.emit(range, Op::Keep, &[iterator]);
                    }
                    let block = match exit {
                        Exit::Return => continue,
                        Exit::Break => self.block_of(&mut state.end),
                        Exit::Continue => self.block_of(&mut state.cycle.again),
                    };
                    self.frame.enclosures[index] = Enclosure::Loop(state);
                    break Some(block);
                }
                Enclosure::Finally(mut detours) => {
                    let detour = &mut detours[exit as usize];
                    if !detour.label.is_used() {
                        detour.range = range;
                    }
                    let block = self.block_of(&mut detour.label);
                    self.frame.enclosures[index] = Enclosure::Finally(detours);
                    break Some(block);
                }
                Enclosure::With(manager) => self.copy(range, |it| it.exit_normally(manager)),
                Enclosure::Handling(handling) => self.stop_handling(handling),
                Enclosure::Try => {}
                Enclosure::Group => {
                    let message =
                        "`break`, `continue` and `return` cannot leave an `except*` block";
                    self.fail(Fault::syntax(range.start(), message));
                }
            }
        };
        match target {
            Some(block) => _ = self.at(range).jump(block, value.as_slice()),
            None => self.emit(range, Op::Return, value.as_slice()),
        }
        self.frame.builder.set_handler(handler);
    }

    /// The return at the end of a body, if that can be reached.
    pub(super) fn return_none(&mut self, range: TextRange) {
        if self.is_open() {
            let none = self.implicit(range).constant(Constant::None);
            self.implicit(range).emit(Op::Return, &[none]);
        }
    }

    pub(super) fn raise(&mut self, range: TextRange, operands: &[Value]) {
        self.keep_iterators(range);
        self.emit(range, Op::Raise, operands);
    }

    pub(super) fn reraise(&mut self, range: TextRange, exception: Value) {
        self.keep_iterators(range);
        self.at(range).with_role(Role::Implicit).emit(Op::Reraise, &[exception]);
    }

    /// A loop holds its iterator until it is left, even on a path that takes no further item.
    pub(super) fn keep_iterators(&mut self, range: TextRange) {
        let base = self.operands.len();
        let loops = self.frame.enclosures.iter().filter_map(|enclosure| match enclosure {
            Enclosure::Loop(state) => state.iterator,
            _ => None,
        });
        self.operands.extend(loops);
        if self.operands.len() > base {
            let iterators = self.operands.split_off(base);
            self.emit(range, Op::Keep, &iterators);
        }
    }

    /// Runs `lower`, which repeats code that has a copy elsewhere, if the budget allows.
    pub(super) fn copy(&mut self, range: TextRange, lower: impl FnOnce(&mut Self)) {
        if self.copied > limits::COPIED_INSTRUCTIONS + self.text.len() {
            let message = format!(
                "the copies of `finally` blocks and other clean-up code take more than {} \
                 instructions",
                limits::COPIED_INSTRUCTIONS
            );
            return self.fail(Fault::limit(range.start(), message));
        }
        // Copies inside this one are counted as they are made, and then as a part of it.
        let (copied, before) = (self.copied, self.function().inst_count());
        lower(self);
        self.copied = self.copied.max(copied + self.function().inst_count() - before);
    }
}

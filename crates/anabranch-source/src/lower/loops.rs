//! `while` and `for`, and the back edges of every loop.

use anabranch_ir::{Op, Role, Suite, Value};
use ruff_python_ast::{self as ast, Expr, Stmt};
use ruff_text_size::{Ranged, TextRange};

use super::Lowerer;
use super::exits::Enclosure;
use super::labels::Label;
use crate::literals;

/// The way round a loop.
#[derive(Clone, Copy)]
pub(super) struct Cycle {
    head: Label,
    /// Where `continue` goes: the head, or under a handler the `poll` before the back edge.
    pub(super) again: Label,
}

/// A loop whose body is being lowered.
#[derive(Clone, Copy)]
pub(super) struct Loop {
    pub(super) cycle: Cycle,
    /// Where `break` goes.
    pub(super) end: Label,
    pub(super) iterator: Option<Value>,
}

impl<'a> Lowerer<'a> {
    pub(super) fn while_loop(&mut self, statement: &'a ast::StmtWhile) {
        let header = TextRange::new(statement.start(), statement.test.end());
        self.at(header);
        let cycle = self.start_cycle();
        self.frame.builder.start_statement();
        let mut done = Label::default();
        if literals::truth(&statement.test) == Some(true) {
            self.at(header).with_role(Role::LoopTest).emit(Op::Nop, &[]);
            // Nothing after this loop may use the iterators around it.
            self.keep_iterators(header);
        } else {
            self.test(&statement.test, Role::LoopTest, &mut done);
        }
        let state = Loop { cycle, end: Label::default(), iterator: None };
        self.loop_bodies(state, done, [&statement.body, &statement.orelse], header);
    }

    pub(super) fn for_loop(&mut self, statement: &'a ast::StmtFor) {
        let header = TextRange::new(statement.start(), statement.iter.end());
        let iterator = self.iterator(&statement.iter, statement.is_async);
        let (cycle, mut done) = (self.start_cycle(), Label::default());
        let item = self.next_item(header, iterator, statement.is_async, &mut done);
        self.assign(&statement.target, Role::LoopTarget, item);
        let state = Loop { cycle, end: Label::default(), iterator: Some(iterator) };
        self.loop_bodies(state, done, [&statement.body, &statement.orelse], header);
    }

    fn loop_bodies(
        &mut self,
        mut state: Loop,
        done: Label,
        [body, orelse]: [&'a [Stmt]; 2],
        header: TextRange,
    ) {
        if orelse.is_empty() {
            state.end = done;
        }
        let Enclosure::Loop(state) = self.within(Enclosure::Loop(state), |it| it.statements(body))
        else {
            unreachable!("the enclosure is the one that was pushed");
        };
        self.close_cycle(state.cycle, header);
        if !orelse.is_empty() {
            self.enter(done);
            self.suite(Suite::Else, orelse);
        }
        self.enter(state.end);
    }

    pub(super) fn iterator(&mut self, iterable: &'a Expr, is_async: bool) -> Value {
        let value = self.expr(iterable);
        self.value(iterable.range(), if is_async { Op::AsyncIter } else { Op::Iter }, &[value])
    }

    /// Goes on with the next item, or to `done` if there is none.
    pub(super) fn next_item(
        &mut self,
        range: TextRange,
        iterator: Value,
        is_async: bool,
        done: &mut Label,
    ) -> Value {
        let op = if is_async { Op::AsyncNext } else { Op::Next };
        let (body, done) = (self.frame.builder.create_block(), self.block_of(done));
        let next = self.at(range).terminate(op, &[iterator], &[(body, &[]), (done, &[])]);
        self.frame.builder.start_block(body);
        self.function().result(next).expect("`next` gives an item")
    }

    pub(super) fn start_cycle(&mut self) -> Cycle {
        let head = self.loop_head();
        let is_protected = self.frame.builder.handler().is_some();
        Cycle { head, again: if is_protected { Label::default() } else { head } }
    }

    pub(super) fn close_cycle(&mut self, Cycle { mut head, again }: Cycle, range: TextRange) {
        self.at(range);
        if self.frame.builder.handler().is_some() {
            self.enter(again);
            if self.is_open() {
                self.implicit(range).emit(Op::Poll, &[]);
            }
        }
        self.goto(&mut head);
    }
}

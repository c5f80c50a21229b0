//! `try`, `except` and `finally`.

use anabranch_ir::{Block, Constant, Op, Role, StatementKind, Suite, Value};
use ruff_python_ast::{self as ast, ExceptHandler, Identifier};
use ruff_text_size::{Ranged, TextRange, TextSize};

use super::Lowerer;
use super::exits::{Detour, Enclosure};
use super::labels::Label;
use super::variables::Place;
use crate::scopes::SymbolId;

/// What has to be undone when code stops handling an exception.
#[derive(Clone, Copy)]
pub(super) struct Handling<'a> {
    /// The result of `push_handled`.
    previous: Value,
    /// The name after `as`.
    name: Option<&'a Identifier>,
    /// The handler around the whole statement.
    pub(super) outer: Option<Block>,
    /// The handler that undoes this, where leaving the function would not.
    pub(super) cleanup: Option<Block>,
    range: TextRange,
}

impl<'a> Lowerer<'a> {
    pub(super) fn try_statement(&mut self, statement: &'a ast::StmtTry) {
        let keyword = TextRange::at(statement.start(), TextSize::of("try"));
        self.at(keyword);
        if statement.finalbody.is_empty() {
            self.try_except(statement, keyword);
        } else {
            self.try_finally(statement, keyword);
        }
    }

    fn try_finally(&mut self, statement: &'a ast::StmtTry, keyword: TextRange) {
        let (body, outer) = (&*statement.finalbody, self.frame.builder.handler());
        let handler = self.protect();
        let Enclosure::Finally(detours) = self.within(Enclosure::Finally(Detour::unused()), |it| {
            if statement.handlers.is_empty() {
                it.try_body(statement, keyword);
            } else {
                it.try_except(statement, keyword);
            }
        }) else {
            unreachable!("the enclosure is the one that was pushed");
        };
        let mut completed = Label::default();
        self.goto(&mut completed);

        let (exception, handling) = self.handle(handler, outer, keyword);
        self.within(Enclosure::Handling(handling), |this| this.suite(Suite::Finally, body));
        self.pass_on(handling, exception);
        self.clean_up(handling);

        for Detour { exit, label, range } in detours.into_iter().filter(|it| it.label.is_used()) {
            let value = self.receive(label);
            self.copy(body[0].range(), |this| this.suite(Suite::Finally, body));
            if self.is_open() {
                self.leave(exit, value, range);
            }
        }
        if completed.is_used() {
            self.enter(completed);
            self.copy(body[0].range(), |this| this.suite(Suite::Finally, body));
        }
    }

    fn try_body(&mut self, statement: &'a ast::StmtTry, keyword: TextRange) {
        self.emit(keyword, Op::Nop, &[]);
        self.within(Enclosure::Try, |this| this.statements(&statement.body));
    }

    fn try_except(&mut self, statement: &'a ast::StmtTry, keyword: TextRange) {
        let outer = self.frame.builder.handler();
        let handler = self.protect();
        self.try_body(statement, keyword);
        if !statement.orelse.is_empty() {
            self.frame.builder.set_handler(outer);
            self.suite(Suite::Else, &statement.orelse);
        }
        let mut end = Label::default();
        self.goto(&mut end);

        let clauses = &statement.handlers;
        let (exception, handling) = self.handle(handler, outer, clause_header(&clauses[0]));
        if statement.is_star {
            self.group_clauses(clauses, exception, handling, &mut end);
        } else {
            clauses.iter().for_each(|it| self.except_clause(it, exception, handling, &mut end));
            self.pass_on(handling, exception);
        }
        self.clean_up(handling);
        self.enter(end);
    }

    /// Lowers one clause, and goes on where it does not match.
    fn except_clause(
        &mut self,
        clause: &'a ExceptHandler,
        exception: Value,
        mut handling: Handling<'a>,
        end: &mut Label,
    ) {
        let (header, tests_handler) = (clause_header(clause), handling.cleanup);
        let ExceptHandler::ExceptHandler(clause) = clause;
        let mut unmatched = Label::default();
        let parent = self.open_clause(StatementKind::Except, clause.range, header.end());
        if let Some(class) = clause.type_.as_deref() {
            let class = self.expr(class);
            let matches = self.value(header, Op::ExceptionMatches, &[exception, class]);
            self.require(header, Role::Plain, matches, &mut unmatched);
        }
        handling.range = header;
        if let Some(name) = &clause.name {
            handling.name = Some(name);
            handling.cleanup = Some(self.protect());
            self.bind(name, Role::ExceptTarget, exception);
        }
        self.within(Enclosure::Handling(handling), |this| this.statements(&clause.body));
        self.frame.statement = parent;
        if self.is_open() {
            self.stop_handling(handling);
            self.goto(end);
        }
        if clause.name.is_some() {
            self.clean_up(handling);
        }
        self.frame.builder.set_handler(tests_handler);
        self.enter(unmatched);
    }

    /// Sends the exceptions of what follows to a new handler, which it returns.
    pub(super) fn protect(&mut self) -> Block {
        let handler = self.frame.builder.create_block();
        self.frame.builder.set_handler(Some(handler));
        handler
    }

    /// Starts a handler, whose own exceptions go to `outer`.
    pub(super) fn catch(
        &mut self,
        handler: Block,
        outer: Option<Block>,
        range: TextRange,
    ) -> Value {
        self.frame.builder.set_handler(outer);
        self.frame.builder.start_block(handler);
        self.implicit(range).value(Op::Catch, &[])
    }

    /// Starts a handler that makes its exception the handled one.
    pub(super) fn handle(
        &mut self,
        handler: Block,
        outer: Option<Block>,
        range: TextRange,
    ) -> (Value, Handling<'a>) {
        let cleanup = outer.map(|_| self.frame.builder.create_block());
        let exception = self.catch(handler, cleanup, range);
        let previous = self.implicit(range).value(Op::PushHandled, &[exception]);
        (exception, Handling { previous, name: None, outer, cleanup, range })
    }

    pub(super) fn stop_handling(&mut self, handling: Handling<'a>) {
        self.implicit(handling.range).emit(Op::PopHandled, &[handling.previous]);
        handling.name.into_iter().for_each(|name| self.unbind(name, handling.outer));
    }

    /// Stops handling and raises `exception` again, unless the code so far has ended.
    pub(super) fn pass_on(&mut self, handling: Handling<'a>, exception: Value) {
        if self.is_open() {
            self.frame.builder.set_handler(handling.outer);
            self.stop_handling(handling);
            self.reraise(handling.range, exception);
        }
    }

    /// Emits the handler for exceptions that are raised while handling, and returns to the outer.
    pub(super) fn clean_up(&mut self, handling: Handling<'a>) {
        if let Some(cleanup) = handling.cleanup {
            let exception = self.catch(cleanup, handling.outer, handling.range);
            self.pass_on(handling, exception);
        }
        self.frame.builder.set_handler(handling.outer);
    }

    /// Unbinds the name of `except … as`, which the clause may have deleted already.
    pub(super) fn unbind(&mut self, name: &Identifier, handler: Option<Block>) {
        match self.place(SymbolId::of(&name.node_index)) {
            Place::Variable(variable) | Place::ScopedVariable(variable) => {
                self.implicit(name.range).emit(Op::Clear(variable), &[]);
            }
            place => {
                self.frame.builder.set_handler(handler);
                let none = self.implicit(name.range).constant(Constant::None);
                self.store(place, name.range, Role::Implicit, none);
                self.delete(place, name.range, Role::Implicit);
            }
        }
    }
}

/// From `except` to the end of the class.
pub(super) fn clause_header(clause: &ExceptHandler) -> TextRange {
    let ExceptHandler::ExceptHandler(clause) = clause;
    let keyword = TextRange::at(clause.start(), TextSize::of("except"));
    clause.type_.as_ref().map_or(keyword, |class| keyword.cover(class.range()))
}

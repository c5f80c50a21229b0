//! `with` and `async with`.

use anabranch_ir::{AwaitSite, Block, Constant, NameList, Op, Role, Special, Value};
use ruff_python_ast as ast;
use ruff_text_size::{Ranged, TextRange};

use super::Lowerer;
use super::exits::Enclosure;
use super::labels::Label;

/// A context manager that has been entered.
#[derive(Clone, Copy)]
pub(super) struct Manager {
    /// The bound `__exit__` or `__aexit__`.
    exit: Value,
    is_async: bool,
    handler: Block,
    /// The handler around the statement.
    outer: Option<Block>,
    range: TextRange,
}

impl<'a> Lowerer<'a> {
    pub(super) fn with_statement(&mut self, statement: &'a ast::StmtWith) {
        let depth = self.frame.enclosures.len();
        statement.items.iter().for_each(|item| self.enter_manager(item, statement.is_async));
        self.statements(&statement.body);
        while self.frame.enclosures.len() > depth
            && let Some(Enclosure::With(manager)) = self.frame.enclosures.pop()
        {
            let mut end = Label::default();
            if self.is_open() {
                self.exit_normally(manager);
                self.goto(&mut end);
            }
            self.exit_with_exception(manager, &mut end);
            self.enter(end);
        }
    }

    fn enter_manager(&mut self, item: &'a ast::WithItem, is_async: bool) {
        let range = item.context_expr.range();
        let manager = self.expr(&item.context_expr);
        let (enter, exit) = match is_async {
            true => (Special::AsyncEnter, Special::AsyncExit),
            false => (Special::Enter, Special::Exit),
        };
        let exit_first = self.dialect.looks_up_exit_first();
        let mut look_up = |method| self.value(range, Op::GetSpecial(method), &[manager]);
        let (enter, exit) = if exit_first {
            let exit = look_up(exit);
            (look_up(enter), exit)
        } else {
            (look_up(enter), look_up(exit))
        };
        let mut entered = self.call(range, &[enter]);
        if is_async {
            entered = self.value(range, Op::Await(AwaitSite::Enter), &[entered]);
        }
        let outer = self.frame.builder.handler();
        let handler = self.protect();
        self.frame.enclosures.push(Enclosure::With(Manager {
            exit,
            is_async,
            handler,
            outer,
            range,
        }));
        if let Some(target) = &item.optional_vars {
            self.assign(target, Role::WithTarget, entered);
        }
    }

    pub(super) fn exit_normally(&mut self, manager: Manager) {
        self.frame.builder.set_handler(manager.outer);
        let none = self.implicit(manager.range).constant(Constant::None);
        self.call_exit(manager, Op::Call(NameList::default()), &[manager.exit, none, none, none]);
    }

    fn exit_with_exception(&mut self, manager: Manager, end: &mut Label) {
        let (exception, handling) = self.handle(manager.handler, manager.outer, manager.range);
        let verdict = self.call_exit(manager, Op::CallExit, &[manager.exit, exception]);
        let mut propagated = Label::default();
        self.require(manager.range, Role::Suppression, verdict, &mut propagated);
        self.stop_handling(handling);
        self.goto(end);
        self.enter(propagated);
        self.pass_on(handling, exception);
        self.clean_up(handling);
    }

    fn call_exit(&mut self, manager: Manager, call: Op, operands: &[Value]) -> Value {
        let result = self.implicit(manager.range).value(call, operands);
        if !manager.is_async {
            return result;
        }
        self.implicit(manager.range).value(Op::Await(AwaitSite::Exit), &[result])
    }
}

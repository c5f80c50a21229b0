//! `except*`.
//!
//! Several clauses can run, and whether the statement can end normally depends on what they did.
//! As with `finally`, a flag would merge paths that cannot both be taken, so each clause is copied
//! for each [`Progress`] in which it can be reached.

use anabranch_ir::{Constant, Op, Role, StatementKind, Value};
use ruff_python_ast::ExceptHandler;
use ruff_text_size::TextRange;

use super::Lowerer;
use super::exceptions::{Handling, clause_header};
use super::exits::Enclosure;
use super::labels::Label;

/// What the clauses so far have done.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Progress {
    Unmatched,
    Handled,
    Raised,
}

/// One label for each [`Progress`]. It carries the part of the exception that is still unmatched.
type Stage = [Label; 3];

impl<'a> Lowerer<'a> {
    pub(super) fn group_clauses(
        &mut self,
        clauses: &'a [ExceptHandler],
        original: Value,
        handling: Handling<'a>,
        end: &mut Label,
    ) {
        let range = clause_header(&clauses[0]);
        let raised = self.implicit(range).value(Op::List, &[]);
        let mut stage = [Label::CARRYING; 3];
        self.group_clause(&clauses[0], (Progress::Unmatched, original), raised, &mut stage);
        for clause in &clauses[1..] {
            let before = std::mem::replace(&mut stage, [Label::CARRYING; 3]);
            for progress in [Progress::Unmatched, Progress::Handled, Progress::Raised] {
                if let Some(rest) = self.receive(before[progress as usize]) {
                    self.copy(clause_header(clause), |this| {
                        this.group_clause(clause, (progress, rest), raised, &mut stage);
                    });
                }
            }
        }

        let mut failed = Label::CARRYING;
        for progress in [Progress::Unmatched, Progress::Handled, Progress::Raised] {
            let Some(rest) = self.receive(stage[progress as usize]) else { continue };
            self.implicit(range).emit(Op::ListAppend, &[raised, rest]);
            let left = self.implicit(range).value(Op::MergeGroups, &[original, raised]);
            if progress == Progress::Handled {
                self.compare_with_none(range, (left, Op::Is), (&mut failed, left));
                self.stop_handling(handling);
                self.goto(end);
            } else {
                self.goto_with(&mut failed, Some(left));
            }
        }
        self.frame.builder.set_handler(handling.outer);
        if let Some(exception) = self.receive(failed) {
            self.pass_on(handling, exception);
        }
    }

    fn group_clause(
        &mut self,
        clause: &'a ExceptHandler,
        (progress, rest): (Progress, Value),
        raised: Value,
        next: &mut Stage,
    ) {
        let (range, outer) = (clause_header(clause), self.frame.builder.handler());
        let ExceptHandler::ExceptHandler(clause) = clause;
        let parent = self.open_clause(StatementKind::Except, clause.range, range.end());
        let class = self.expr_or_none(clause.type_.as_deref(), range);
        let mut parts = self.values(range, Op::SplitGroup, &[rest, class]);
        let [rest, matched] = [(); 2].map(|()| parts.next().expect("a split has two parts"));
        let unmatched = &mut next[progress as usize];
        self.compare_with_none(range, (matched, Op::IsNot), (unmatched, rest));

        let handler = self.protect();
        clause.name.iter().for_each(|name| self.bind(name, Role::ExceptTarget, matched));
        self.within(Enclosure::Group, |this| this.statements(&clause.body));
        self.frame.statement = parent;
        if self.is_open() {
            clause.name.iter().for_each(|name| self.unbind(name, outer));
            self.goto_with(&mut next[progress.max(Progress::Handled) as usize], Some(rest));
        }

        let exception = self.catch(handler, outer, range);
        clause.name.iter().for_each(|name| self.unbind(name, outer));
        self.implicit(range).emit(Op::ListAppend, &[raised, exception]);
        self.goto_with(&mut next[Progress::Raised as usize], Some(rest));
    }

    /// Goes on if `tested` and `None` are in the `relation`, or else takes `carried` to the label.
    fn compare_with_none(
        &mut self,
        range: TextRange,
        (tested, relation): (Value, Op),
        (otherwise, carried): (&mut Label, Value),
    ) {
        let none = self.implicit(range).constant(Constant::None);
        let holds = self.implicit(range).value(relation, &[tested, none]);
        let (then, otherwise) = (self.frame.builder.create_block(), self.block_of(otherwise));
        self.implicit(range).branch(holds, (then, &[]), (otherwise, &[carried]));
        self.frame.builder.start_block(then);
    }
}

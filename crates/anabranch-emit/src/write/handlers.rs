//! `try` statements and their clauses.

use anabranch_graph::regions::{If, Region, Sequence, Test, Try};
use anabranch_ir::regions::{Catch, Code, Detail, Step};
use anabranch_ir::{Constant, Inst, Op, Span, Value};

use super::control::completes;
use super::{Atom, Py, Statements, Steps, Writer};
use crate::syntax::Expr;

/// An `except` clause, as the regions have it.
struct Clause<'t> {
    /// The code that gives the class, and the instruction that tests it.
    test: Option<(Steps<'t>, Inst)>,
    /// The exception, or the part of it, that the clause gets.
    exception: Value,
    body: Steps<'t>,
}

impl Writer<'_> {
    pub(super) fn try_statement(&mut self, it: &Try<Code>) -> Region<Py> {
        self.flush();
        let body = Sequence(self.sequence(&it.body));
        let handler = it.handler.as_ref().map(|handler| Sequence(self.handler(it.catch, handler)));
        let orelse = Sequence(self.arm(&it.orelse));
        self.open_finalbodies += 1;
        let finalbody = it.finalbody.as_ref().map(|it| Sequence(self.sequence(it)));
        self.open_finalbodies -= 1;
        let catch = Some(matches!(it.catch, Some(Catch::Group(_))));
        Region::Try(Box::new(Try { body, catch, handler, orelse, finalbody }))
    }

    fn handler(&mut self, catch: Option<Catch>, steps: Steps<'_>) -> Statements {
        let holder = match catch {
            None => return self.sequence(steps),
            Some(Catch::Later) => {
                self.is_literal_tree = true;
                self.temporaries.caught()
            }
            Some(Catch::Group(exception)) => {
                match self.group_clauses(steps, exception).filter(|_| !self.fallbacks.is_literal) {
                    Some(clauses) => return self.clauses(&clauses, false),
                    None => {
                        self.wanted.detail = Detail::Literal;
                        return Vec::new();
                    }
                }
            }
            Some(Catch::Handled(exception)) => match self
                .plain_clauses(steps, exception)
                .filter(|_| !self.fallbacks.is_literal)
            {
                Some(clauses) => {
                    let named = clauses.iter().filter(|it| self.binding(it).is_some()).count();
                    let tests = clauses.iter().filter(|it| it.test.is_some()).count();
                    return self
                        .clauses(&clauses, self.uses.count(exception) as usize > named + tests);
                }
                None => self.temporary(exception),
            },
        };
        let info = self.helper("exc_info", Span::NONE).call(Vec::new());
        let mut statements = vec![Region::Leaf(
            holder.assign(info.item(Expr::literal(Constant::Int(1), Span::NONE))),
        )];
        statements.append(&mut self.sequence(steps));
        statements
    }

    /// The code before the first `If` that `op` decides, that instruction, the `If`, and what
    /// follows.
    fn next_clause<'t>(
        &self,
        steps: Steps<'t>,
        op: Op,
        exception: Value,
    ) -> Option<(Steps<'t>, Inst, &'t If<Code>, Steps<'t>)> {
        let function = self.function;
        let is_test = |it: &Region<Code>| {
            matches!(
                it,
                &Region::Leaf(Step::Inst(it))
                    if function.op(it) == op && function.operands(it)[0] == exception
            )
        };
        let (code, rest) = steps.split_at(steps.iter().position(is_test)?);
        let Region::Leaf(Step::Inst(test)) = rest[0] else { return None };
        let is_passed = |it: &Region<Code>| {
            matches!(
                it,
                &Region::Leaf(Step::Inst(it))
                    if self.is_silent(it)
                        || op == Op::SplitGroup && matches!(function.op(it), Op::Is | Op::IsNot)
            )
        };
        let place = 1 + rest[1..].iter().position(|it| !is_passed(it))?;
        let Region::If(choice) = &rest[place] else { return None };
        let is_own = match (&choice.test, op) {
            (&Test::Condition(branch), Op::ExceptionMatches) => {
                self.uses.only_user(self.result(test)) == Some(branch)
            }
            (test, _) => {
                op == Op::SplitGroup
                    && test.parts().iter().all(|it| matches!(it, Test::Condition(_)))
            }
        };
        is_own.then_some((code, test, choice, &rest[place + 1..]))
    }

    fn plain_clauses<'t>(&self, mut steps: Steps<'t>, exception: Value) -> Option<Vec<Clause<'t>>> {
        let mut clauses = Vec::new();
        while let Some((code, test, choice, rest)) =
            self.next_clause(steps, Op::ExceptionMatches, exception)
        {
            clauses.push(Clause { test: Some((code, test)), exception, body: &choice.then });
            steps = match (choice.orelse.is_empty(), rest.is_empty()) {
                (_, true) => &choice.orelse,
                (true, _) if !completes(&choice.then) => rest,
                _ => return None,
            };
        }
        let is_work = |it: &&Region<Code>| {
            !matches!(
                it,
                &&Region::Leaf(Step::Inst(it)) if self.is_silent(it)
            )
        };
        if !matches!(steps.iter().find(is_work), Some(Region::Reraise)) || clauses.is_empty() {
            clauses.push(Clause { test: None, exception, body: steps });
        }
        Some(clauses)
    }

    fn group_clauses<'t>(
        &self,
        mut steps: Steps<'t>,
        mut exception: Value,
    ) -> Option<Vec<Clause<'t>>> {
        let mut clauses = Vec::new();
        while let Some((code, test, choice, rest)) =
            self.next_clause(steps, Op::SplitGroup, exception)
        {
            let [left, matched] =
                [0, 1].map(|index| self.function.results(test).nth(index).expect("it has two"));
            let clause =
                Clause { test: Some((code, test)), exception: matched, body: &choice.then };
            let uses = 1 + u32::from(self.binding(&clause).is_some());
            (choice.orelse.is_empty()
                && self.uses.count(matched) == uses
                && self.uses.count(left) <= 1)
                .then_some(())?;
            clauses.push(clause);
            (steps, exception) = (rest, left);
        }
        let is_silent =
            |it: &Region<Code>| matches!(it, &Region::Leaf(Step::Inst(it)) if self.is_silent(it));
        (!clauses.is_empty() && steps.iter().all(is_silent)).then_some(clauses)
    }

    /// For `except … as`: the store, the code in which the name is bound, and what follows that.
    fn binding<'t>(&self, clause: &Clause<'t>) -> Option<(Inst, Steps<'t>, Steps<'t>)> {
        let function = self.function;
        let (store, [Region::Try(guard), rest @ ..]) = self.peek(clause.body)? else { return None };
        let unbinds = |it: &Region<Code>| match (it, function.op(store)) {
            (&Region::Leaf(Step::Inst(it)), Op::Store(variable)) => {
                function.op(it) == Op::Clear(variable)
            }
            (&Region::Leaf(Step::Inst(it)), Op::StoreName(name) | Op::StoreGlobal(name)) => {
                [Op::DeleteName(name), Op::DeleteGlobal(name)].contains(&function.op(it))
            }
            _ => false,
        };
        let is_unbinding = guard
            .finalbody
            .as_ref()
            .is_some_and(|it| it.len() <= 3 && it.last().is_some_and(unbinds));
        let is_idle = |it: &Region<Code>| match it {
            &Region::Leaf(Step::Inst(it)) => self.is_silent(it),
            other => other.sequences().next().is_none(),
        };
        let fits = function.operands(store) == [clause.exception]
            && guard.handler.is_none()
            && rest.iter().all(is_idle);
        (fits && is_unbinding).then_some((store, &guard.body, rest))
    }

    /// The chain of `If`s. With `is_needed`, each clause puts the exception in its made-up
    /// variable.
    fn clauses(&mut self, clauses: &[Clause<'_>], is_needed: bool) -> Statements {
        let converted: Vec<_> =
            clauses.iter().map(|clause| self.clause(clause, is_needed)).collect();
        let link = |orelse, (atom, body)| vec![Region::choice(Test::Condition(atom), body, orelse)];
        converted.into_iter().rev().fold(Vec::new(), link)
    }

    fn clause(&mut self, clause: &Clause<'_>, is_needed: bool) -> (Atom, Statements) {
        let span = clause.test.map_or(Span::NONE, |it| self.function.span(it.1));
        let mut class = clause.test.map(|(code, test)| {
            let (statements, class) = self.nested(|this| {
                this.run(code);
                this.take_one(this.function.operands(test)[1])
            });
            if statements.is_empty() { class } else { self.give_up() }
        });
        let binding = self.binding(clause);
        let mut name = binding.map(|it| self.stored_name(it.0).unwrap_or_else(|| self.give_up()));
        let mut body = Vec::new();
        let is_local =
            self.uses.caught.get(&clause.exception) == Some(&self.uses.count(clause.exception));
        if is_needed && is_local && name.is_none() {
            self.temporaries.pin(clause.exception.as_u32());
            name = Some(self.temporary(clause.exception));
        } else if is_needed {
            // Python unbinds the name after `as` at the clause's end, which may be too soon.
            let given = name.get_or_insert_with(|| self.temporaries.lasting("error")).clone();
            body.push(Region::Leaf(self.temporary(clause.exception).assign(given)));
        }
        if name.is_some() && class.is_none() {
            class = Some(self.helper("BaseException", span));
        }
        self.deferred.conditions += 1;
        let (mut rest, ()) = self.nested(|this| match binding {
            Some((_, inner, after)) => [inner, after].into_iter().for_each(|it| this.run(it)),
            None => this.run(clause.body),
        });
        self.deferred.conditions -= 1;
        body.append(&mut rest);
        (Atom::Except(class, name, span), body)
    }
}

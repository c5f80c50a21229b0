//! From regions without jumps to statements, joined as a person would write them.

use anabranch_graph::regions::{self, Flag, FlagInfo, Region, Sequence, Test, Tree};
use anabranch_ir::regions::Detail;
use anabranch_ir::{CompareOp, Constant, Span};

use crate::syntax::{
    Arguments, Case, Comparison, Expr, ExprKind, For, Handler, PatternKind, Stmt, StmtKind, Try,
    While, With,
};
use crate::write::{Atom, Head, Py, Writer, expression, negated};

/// How many loops, `try` and `with` statements the compiler lets nest. A clause counts twice.
const DEEPEST_BLOCK: u32 = 20;

struct Converter<'w, 'a> {
    writer: &'w mut Writer<'a>,
    flags: Vec<FlagInfo>,
}

pub(super) fn convert(writer: &mut Writer<'_>, mut tree: Tree<Py>) -> Vec<Stmt> {
    let blocks = u32::from(writer.sets_handled) * 2;
    Converter { writer, flags: std::mem::take(&mut tree.flags) }
        .sequence(std::mem::take(&mut tree.body), blocks)
}

fn first_span(body: &[Stmt]) -> Span {
    body.first().map_or(Span::NONE, |it| it.span)
}

/// Takes the `If` that is all of a sequence, if `accepts` takes its test.
fn take_choice(
    sequence: &mut Sequence<Py>,
    accepts: impl Fn(&Test<Py>) -> bool,
) -> Option<regions::If<Py>> {
    let is_alone = sequence.len() == 1;
    match sequence.pop_if(|it| is_alone && matches!(it, Region::If(it) if accepts(&it.test)))? {
        Region::If(it) => Some(*it),
        _ => None,
    }
}

impl Converter<'_, '_> {
    fn sequence(&mut self, mut sequence: Sequence<Py>, blocks: u32) -> Vec<Stmt> {
        if blocks > DEEPEST_BLOCK {
            self.writer.wanted.detail = Detail::Literal;
        }
        let mut statements: Vec<Stmt> = Vec::with_capacity(sequence.len());
        for region in sequence.take() {
            let statement = match region {
                Region::Leaf(it) | Region::Stop(it) => it,
                Region::Set(flag, value) => self.flag(flag).assign(self.value(flag, value)),
                Region::Break => StmtKind::Break.at(Span::NONE),
                Region::Continue => StmtKind::Continue.at(Span::NONE),
                Region::Reraise => StmtKind::Raise(None, None).at(Span::NONE),
                Region::Label(_) => continue,
                Region::Goto(_) => unreachable!("jumps have been removed"),
                other => regions::with_stack(|| self.compound(other, blocks)),
            };
            statements.push(statement);
        }
        statements
    }

    fn flag(&mut self, flag: Flag) -> Expr {
        self.writer.temporaries.flag(flag, self.flags[flag.0 as usize].purpose)
    }

    fn value(&self, flag: Flag, value: u32) -> Expr {
        let is_boolean = self.flags[flag.0 as usize].is_boolean;
        Expr::literal(
            if is_boolean { Constant::Bool(value != 0) } else { Constant::Int(value.into()) },
            Span::NONE,
        )
    }

    fn test(&mut self, mut test: Test<Py>) -> Expr {
        self.replace_flags(&mut test);
        expression(test)
    }

    fn replace_flags(&mut self, test: &mut Test<Py>) {
        let (flag, value, is_equal) = match *test {
            Test::Flag(flag, value) => (flag, value, true),
            Test::Not(ref inner) if let Test::Flag(flag, value) = **inner => (flag, value, false),
            _ => return test.parts_mut().iter_mut().for_each(|part| self.replace_flags(part)),
        };
        let name = self.flag(flag);
        let comparison =
            Comparison::Rich(if is_equal { CompareOp::Equal } else { CompareOp::NotEqual });
        *test = Test::Condition(Atom::Expr(match self.flags[flag.0 as usize].is_boolean {
            true if is_equal == (value != 0) => name,
            true => negated(name),
            false => name.compare(comparison, self.value(flag, value)),
        }));
    }

    fn compound(&mut self, region: Region<Py>, blocks: u32) -> Stmt {
        match region {
            Region::If(it) if matches!(it.test, Test::Condition(Atom::Case(..))) => {
                self.cases(*it, blocks)
            }
            Region::If(it) => self.branches(*it, blocks),
            Region::While(it) => {
                let (body, orelse) =
                    (self.sequence(it.body, blocks + 1), self.sequence(it.orelse, blocks));
                let test = it.test.map(|it| self.test(it));
                let span = test.as_ref().map_or(first_span(&body), |it| it.span);
                let test = test.unwrap_or_else(|| Expr::literal(Constant::Bool(true), span));
                StmtKind::While(Box::new(While { test, body, orelse })).at(span)
            }
            Region::For(it) => {
                let Head { value: iterable, target, is_async, span, .. } = it.iteration;
                let (mut body, orelse) =
                    (self.sequence(it.body, blocks + 1), self.sequence(it.orelse, blocks));
                if let Some(flag) = it.until {
                    let is_set = self.test(Test::Flag(flag, 0).negated());
                    body.push(
                        StmtKind::If(vec![(is_set, vec![StmtKind::Break.at(span)])], Vec::new())
                            .at(span),
                    );
                }
                let target = target.expect("a loop has one");
                StmtKind::For(Box::new(For { target, iterable, is_async, body, orelse })).at(span)
            }
            Region::With(it) => {
                let Head { value, target, is_async, span, .. } = it.manager;
                let mut with = With {
                    items: vec![(value, target)],
                    is_async,
                    body: self.sequence(it.body, blocks + 1),
                };
                if let [Stmt { kind: StmtKind::With(inner), span: next }] = &mut with.body[..]
                    && inner.is_async == is_async
                    && next.line == span.line
                {
                    with.items.append(&mut inner.items);
                    with.body = std::mem::take(&mut inner.body);
                }
                StmtKind::With(Box::new(with)).at(span)
            }
            Region::Try(it) => self.guarded(*it, blocks),
            _ => unreachable!("it is a simple statement"),
        }
    }

    fn branches(&mut self, mut it: regions::If<Py>, blocks: u32) -> Stmt {
        let mut branches = Vec::new();
        let is_plain = |test: &Test<Py>| !matches!(test, Test::Condition(Atom::Case(..)));
        let orelse = loop {
            if it.then.is_empty() && !it.orelse.is_empty() {
                it = regions::If { test: it.test.negated(), then: it.orelse, orelse: it.then };
            }
            if let ([Region::Stop(failure)], true) = (&mut it.then[..], branches.is_empty())
                && it.orelse.is_empty()
                && let Some(message) = self.assertion_message(failure)
            {
                return StmtKind::Assert(self.test(it.test.negated()), message).at(failure.span);
            }
            branches.push((self.test(it.test), self.sequence(it.then, blocks)));
            // An `assert` is no `elif`.
            let asserts = matches!(
                &it.orelse[..],
                [Region::If(it)]
                    if matches!(it.then[..], [Region::Stop(Stmt { kind: StmtKind::Assert(..), .. })])
            );
            match take_choice(&mut it.orelse, |test| is_plain(test) && !asserts) {
                Some(next) => it = next,
                None => break self.sequence(it.orelse, blocks),
            }
        };
        let span = branches[0].0.span;
        StmtKind::If(branches, orelse).at(span)
    }

    /// If the statement is what `assert` does when it fails, takes its message.
    fn assertion_message(&self, failure: &mut Stmt) -> Option<Option<Expr>> {
        let is_38 = [self.writer.function.info.python_version, self.writer.unit.options.version]
            .iter()
            .all(|it| it.minor() == 8);
        let is_class = |it: &Expr| it.as_name().is_some_and(|it| &**it == "AssertionError");
        match &mut failure.kind {
            StmtKind::Assert(test, message)
                if test.as_constant() == Some(&Constant::Bool(false))
                    && test.span == failure.span =>
            {
                Some(message.take())
            }
            StmtKind::Raise(Some(it), None) if is_38 && is_class(it) => Some(None),
            StmtKind::Raise(Some(it), None) if is_38 => match &mut *it.kind {
                ExprKind::Call(class, Arguments { positional, keywords })
                    if is_class(class) && keywords.is_empty() && positional.len() == 1 =>
                {
                    positional.pop_if(|it| !matches!(*it.kind, ExprKind::Starred(_))).map(Some)
                }
                _ => None,
            },
            _ => None,
        }
    }

    fn cases(&mut self, mut it: regions::If<Py>, blocks: u32) -> Stmt {
        let (mut subject, mut cases) = (None, Vec::new());
        loop {
            let Test::Condition(Atom::Case(value, pattern, guard)) = it.test else {
                unreachable!("it is a case")
            };
            subject = subject.or(value);
            cases.push(Case { pattern, guard, body: self.sequence(it.then, blocks) });
            match take_choice(&mut it.orelse, |it| {
                matches!(it, Test::Condition(Atom::Case(None, ..)))
            }) {
                Some(next) => it = next,
                None => break,
            }
        }
        let body = self.sequence(it.orelse, blocks);
        if !body.is_empty() {
            cases.push(Case {
                pattern: PatternKind::As(None, None).at(first_span(&body)),
                guard: None,
                body,
            });
        }
        let subject = subject.expect("the first case has it");
        let span = subject.span;
        StmtKind::Match(subject, cases).at(span)
    }

    fn guarded(&mut self, it: regions::Try<Py>, blocks: u32) -> Stmt {
        let mut statement = Try {
            body: self.sequence(it.body, blocks + 1),
            is_star: it.catch == Some(true),
            ..Try::default()
        };
        let span = first_span(&statement.body);
        if let Some(mut rest) = it.handler {
            while let Some(clause) =
                take_choice(&mut rest, |it| matches!(it, Test::Condition(Atom::Except(..))))
            {
                let Test::Condition(Atom::Except(class, name, span)) = clause.test else {
                    unreachable!("it is a clause")
                };
                statement.handlers.push(Handler {
                    class,
                    name,
                    body: self.sequence(clause.then, blocks + 2),
                    span,
                });
                rest = clause.orelse;
            }
            if statement.handlers.is_empty() {
                statement.handlers.push(Handler {
                    class: None,
                    name: None,
                    body: self.sequence(rest, blocks + 2),
                    span: Span::NONE,
                });
            }
            statement.orelse = self.sequence(it.orelse, blocks);
        }
        if let Some(finalbody) = it.finalbody {
            if let [Stmt { kind: StmtKind::Try(inner), .. }] = &mut statement.body[..]
                && inner.finalbody.is_empty()
            {
                statement = std::mem::take(inner);
            }
            statement.finalbody = self.sequence(finalbody, blocks + 1);
            if statement.finalbody.is_empty() {
                statement.finalbody.push(StmtKind::Pass.at(Span::NONE));
            }
        }
        StmtKind::Try(Box::new(statement)).at(span)
    }
}

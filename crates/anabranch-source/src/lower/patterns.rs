//! `match`. Names are bound only once a whole pattern has matched, as in CPython.

use anabranch_ir::{CompareOp, Constant, Op, Role, StatementKind, Value};
use ruff_python_ast::{self as ast, Identifier, Pattern, Singleton};
use ruff_text_size::{Ranged, TextRange};

use super::Lowerer;
use super::assignments::unpacking;
use super::labels::Label;
use crate::error::Fault;
use crate::stack;

/// The state of matching one case, or one alternative.
#[derive(Default)]
struct Attempt<'a> {
    failed: Label,
    captures: Vec<(&'a Identifier, Value)>,
}

impl<'a> Lowerer<'a> {
    pub(super) fn match_statement(&mut self, statement: &'a ast::StmtMatch) {
        let subject = self.expr(&statement.subject);
        let mut end = Label::default();
        for (index, case) in statement.cases.iter().enumerate() {
            let is_last = index + 1 == statement.cases.len();
            let failed = if is_last { end } else { Label::default() };
            let mut attempt = Attempt { failed, captures: Vec::new() };
            let header_end = case.guard.as_ref().map_or(case.pattern.end(), |guard| guard.end());
            let parent = self.open_clause(StatementKind::Case, case.range, header_end);
            self.pattern(&case.pattern, subject, &mut attempt);
            for (name, value) in attempt.captures {
                self.bind(name, Role::Capture, value);
            }
            if let Some(guard) = &case.guard {
                self.test(guard, Role::Plain, &mut attempt.failed);
            }
            self.statements(&case.body);
            self.frame.statement = parent;
            if is_last {
                end = attempt.failed;
            } else {
                self.goto(&mut end);
                self.enter(attempt.failed);
            }
        }
        self.enter(end);
    }

    /// Goes on if the pattern matches.
    fn pattern(&mut self, pattern: &'a Pattern, subject: Value, attempt: &mut Attempt<'a>) {
        if stack::is_low() {
            return stack::grow(|| self.pattern(pattern, subject, attempt));
        }
        let range = pattern.range();
        match pattern {
            Pattern::MatchValue(it) => {
                let value = self.expr(&it.value);
                self.expect(range, Op::Compare(CompareOp::Equal), &[subject, value], attempt);
            }
            Pattern::MatchSingleton(it) => {
                let constant = match it.value {
                    Singleton::None => Constant::None,
                    other => Constant::Bool(other == Singleton::True),
                };
                let value = self.constant(range, constant);
                self.expect(range, Op::Is, &[subject, value], attempt);
            }
            Pattern::MatchAs(it) => {
                it.pattern.iter().for_each(|inner| self.pattern(inner, subject, attempt));
                attempt.captures.extend(it.name.iter().map(|name| (name, subject)));
            }
            Pattern::MatchStar(it) => {
                attempt.captures.extend(it.name.iter().map(|name| (name, subject)));
            }
            Pattern::MatchSequence(it) => self.sequence_pattern(it, subject, attempt),
            Pattern::MatchMapping(it) => self.mapping_pattern(it, subject, attempt),
            Pattern::MatchClass(it) => self.class_pattern(it, subject, attempt),
            Pattern::MatchOr(it) => self.alternatives(it, subject, attempt),
        }
    }

    fn expect(&mut self, range: TextRange, op: Op, operands: &[Value], attempt: &mut Attempt<'a>) {
        let holds = self.value(range, op, operands);
        self.require(range, Role::Pattern, holds, &mut attempt.failed);
    }

    fn expect_length(
        &mut self,
        range: TextRange,
        subject: Value,
        (relation, count): (CompareOp, usize),
        attempt: &mut Attempt<'a>,
    ) {
        let operands = [self.value(range, Op::Length, &[subject]), self.count(range, count)];
        self.expect(range, Op::Compare(relation), &operands, attempt);
    }

    fn sequence_pattern(
        &mut self,
        sequence: &'a ast::PatternMatchSequence,
        subject: Value,
        attempt: &mut Attempt<'a>,
    ) {
        let (range, patterns) = (sequence.range, &*sequence.patterns);
        let (count, star) = (patterns.len(), patterns.iter().position(Pattern::is_match_star));
        self.expect(range, Op::IsSequence, &[subject], attempt);
        match star {
            None => self.expect_length(range, subject, (CompareOp::Equal, count), attempt),
            Some(_) if count == 1 => {}
            Some(_) => {
                self.expect_length(range, subject, (CompareOp::GreaterOrEqual, count - 1), attempt);
            }
        }
        if patterns.iter().all(is_wildcard) {
            return;
        }
        let Some(star) = star.filter(|&star| is_wildcard(&patterns[star])) else {
            let items = self.values(range, unpacking(count, star), &[subject]);
            return patterns
                .iter()
                .zip(items)
                .for_each(|(it, item)| self.pattern(it, item, attempt));
        };
        // Around `*_`, items are fetched by index, and a sequence need not take negative ones.
        for (index, pattern) in patterns.iter().enumerate().filter(|(_, it)| !is_wildcard(it)) {
            let key = if index < star {
                self.count(range, index)
            } else {
                let length = self.value(range, Op::Length, &[subject]);
                let from_end = self.count(range, count - index);
                self.value(range, Op::Binary(anabranch_ir::BinaryOp::Subtract), &[length, from_end])
            };
            let item = self.value(range, Op::GetItem, &[subject, key]);
            self.pattern(pattern, item, attempt);
        }
    }

    fn mapping_pattern(
        &mut self,
        mapping: &'a ast::PatternMatchMapping,
        subject: Value,
        attempt: &mut Attempt<'a>,
    ) {
        let (range, count) = (mapping.range, mapping.keys.len());
        self.expect(range, Op::IsMapping, &[subject], attempt);
        if count == 0 && mapping.rest.is_none() {
            return;
        }
        if count > 0 {
            self.expect_length(range, subject, (CompareOp::GreaterOrEqual, count), attempt);
        }
        let base = self.operands.len();
        mapping.keys.iter().for_each(|key| self.push_expr(key));
        let keys = self.value_of_pushed(range, Op::Tuple, base);
        if count > 0 {
            let found = self.value(range, Op::MatchKeys, &[subject, keys]);
            self.parts(range, found, (count, mapping.patterns.iter()), attempt);
        }
        if let Some(name) = &mapping.rest {
            let rest = self.value(range, Op::MatchRest, &[subject, keys]);
            attempt.captures.push((name, rest));
        }
    }

    fn class_pattern(
        &mut self,
        pattern: &'a ast::PatternMatchClass,
        subject: Value,
        attempt: &mut Attempt<'a>,
    ) {
        let ast::PatternArguments { patterns, keywords, .. } = &pattern.arguments;
        let class = self.expr(&pattern.cls);
        let names = self.name_list(keywords.iter().map(|keyword| &keyword.attr));
        let op = Op::MatchClass(patterns.len() as u32, names);
        let found = self.value(pattern.range, op, &[subject, class]);
        let all = patterns.iter().chain(keywords.iter().map(|keyword| &keyword.pattern));
        self.parts(pattern.range, found, (patterns.len() + keywords.len(), all), attempt);
    }

    /// Matches the items of a tuple, which is `None` if they were not found.
    fn parts(
        &mut self,
        range: TextRange,
        found: Value,
        (count, patterns): (usize, impl Iterator<Item = &'a Pattern>),
        attempt: &mut Attempt<'a>,
    ) {
        let none = self.constant(range, Constant::None);
        self.expect(range, Op::IsNot, &[found, none], attempt);
        if count > 0 {
            let items = self.values(range, unpacking(count, None), &[found]);
            patterns.zip(items).for_each(|(pattern, item)| self.pattern(pattern, item, attempt));
        }
    }

    /// The captures of the alternatives meet as the parameters of one block.
    fn alternatives(
        &mut self,
        or: &'a ast::PatternMatchOr,
        subject: Value,
        attempt: &mut Attempt<'a>,
    ) {
        let matched = self.frame.builder.create_block();
        let mut names: Vec<&Identifier> = Vec::new();
        let mut merged = Vec::new();
        for (index, alternative) in or.patterns.iter().enumerate() {
            let is_last = index + 1 == or.patterns.len();
            let failed = if is_last { attempt.failed } else { Label::default() };
            let mut inner = Attempt { failed, captures: Vec::new() };
            self.pattern(alternative, subject, &mut inner);
            if index == 0 {
                merged.clone_from(&inner.captures);
            }
            inner.captures.sort_by_key(|(name, _)| &name.id);
            if index == 0 {
                names.extend(inner.captures.iter().map(|&(name, _)| name));
            } else if names.iter().map(|it| &it.id).ne(inner.captures.iter().map(|it| &it.0.id)) {
                let message = "alternative patterns bind different names";
                self.fail(Fault::syntax(alternative.start(), message));
            }
            let values: Vec<_> = inner.captures.iter().map(|&(_, value)| value).collect();
            self.implicit(alternative.range()).jump(matched, &values);
            if is_last {
                attempt.failed = inner.failed;
            } else {
                self.enter(inner.failed);
            }
        }
        self.frame.builder.start_block(matched);
        let parameters: Vec<_> =
            names.iter().map(|_| self.function().add_block_parameter(matched)).collect();
        for (name, _) in merged {
            let index = names.partition_point(|other| other.id < name.id);
            attempt.captures.push((name, parameters[index]));
        }
    }
}

/// `_` or `*_`.
fn is_wildcard(pattern: &Pattern) -> bool {
    matches!(
        pattern,
        Pattern::MatchAs(ast::PatternMatchAs { pattern: None, name: None, .. })
            | Pattern::MatchStar(ast::PatternMatchStar { name: None, .. })
    )
}

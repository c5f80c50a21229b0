//! `match` statements.

use anabranch_graph::regions::{Region, Test};
use anabranch_ir::regions::{Code, Step};
use anabranch_ir::{Inst, Op, Role, Span, Value};
use rustc_hash::FxHashMap;

use super::conditions::{expression, is_expression};
use super::control::completes;
use super::patterns::{Reader, Token, steps_of, tokens_of};
use super::{Atom, Steps, Writer};
use crate::syntax::{Expr, Pattern, PatternKind};

struct Case<'t> {
    pattern: Pattern,
    guard: Vec<Token<'t>>,
    body: Steps<'t>,
}

/// What becomes of the values that patterns could capture.
struct Captures<'a> {
    /// The names that they are stored under.
    names: FxHashMap<Value, Vec<Expr>>,
    /// How many of their uses are accounted for.
    used: FxHashMap<Value, u32>,
    counts: &'a [u32],
    /// The subject of the whole statement, which is no capture just because later cases use it.
    subject: Value,
    /// As [`Reader::wholes`].
    wholes: Vec<Value>,
    is_valid: bool,
}

impl Writer<'_> {
    /// Writes a `match` statement, if the value that has just been computed is the subject of one.
    pub(super) fn switch(&mut self, steps: &mut Steps<'_>) {
        let Some(subject) = self.stack[self.floor..].last().map(|it| it.value) else { return };
        let is_named = |it: (Inst, _)| self.function.origin(it.0).role == Role::Walrus;
        if steps.is_empty()
            || self.uses.subjects.contains(&subject) && self.peek(steps).is_some_and(is_named)
            || !self.uses.subjects.remove(&subject)
            || self.fallbacks.is_literal
            || self.unit.options.version.minor() < 10
        {
            return;
        }
        let (mut cases, mut left) = (Vec::new(), self.uses.count(subject));
        // `following` is what comes after the statement, and `default` what runs if no case
        // matches.
        let (mut following, mut default): (Steps<'_>, Option<Steps<'_>>) = (steps, None);
        while left > 0
            && let Some((case, used, choice, after)) =
                self.read_case(default.unwrap_or(following), subject)
        {
            // A case that always matches takes all that is left, so it must end a statement.
            let has_labels = || case.body.iter().any(|it| matches!(it, Region::Label(_)));
            if choice.is_none() && (cases.is_empty() || default.is_none() && has_labels()) {
                break;
            }
            let goes_on = choice.is_none_or(|it| it.orelse.is_empty());
            // What follows would become another arm, where this case could not jump to it.
            let is_jumped_to = || after.iter().any(|it| matches!(it, Region::Label(_)));
            match (default, after.is_empty()) {
                (Some(_), false) if !goes_on || completes(case.body) || is_jumped_to() => break,
                (Some(_), _) if goes_on => default = Some(after),
                (None, _) if goes_on => {
                    (following, default) = (after, completes(case.body).then_some(&[][..]))
                }
                (None, _) => (following, default) = (after, choice.map(|it| &it.orelse[..])),
                _ => default = choice.map(|it| &it.orelse[..]),
            }
            left -= used;
            cases.push(case);
            if choice.is_none() {
                break;
            }
        }
        if cases.is_empty() {
            return;
        }
        *steps = following;
        if let Some(index) = self.index_of(subject) {
            self.stack[index].uses = 1 + left;
        }
        let mut value = Some(self.take_one(subject));
        self.flush();
        let mut converted = Vec::new();
        for Case { pattern, guard, body } in cases {
            let atom = Atom::Case(value.take(), pattern, self.guard(&guard));
            converted.push((atom, self.sequence(body)));
        }
        let default = self.arm(default.unwrap_or_default());
        let link = |orelse, (atom, body)| vec![Region::choice(Test::Condition(atom), body, orelse)];
        self.out.extend(converted.into_iter().rev().fold(default, link));
    }

    /// The case that these steps start with, how often it uses the subject, its `If` unless it
    /// always matches, and what follows.
    #[allow(clippy::type_complexity, reason = "only the one caller takes it apart")]
    fn read_case<'t>(
        &mut self,
        steps: Steps<'t>,
        subject: Value,
    ) -> Option<(Case<'t>, u32, Option<&'t anabranch_graph::regions::If<Code>>, Steps<'t>)> {
        let leaves = |steps: Steps<'t>| {
            &steps[..steps.iter().take_while(|it| matches!(it, Region::Leaf(_))).count()]
        };
        let mut tokens: Vec<_> = steps_of(leaves(steps)).collect();
        let start = tokens.len();
        let choice = match steps.get(start) {
            Some(Region::If(it)) => Some(&**it),
            _ => None,
        };
        choice.into_iter().for_each(|it| tokens_of(&it.test, true, &mut tokens));
        let end = tokens.len();
        tokens.extend(choice.into_iter().flat_map(|it| steps_of(leaves(&it.then))));

        let function = self.function;
        let mut reader = Reader {
            writer: self,
            tokens,
            at: 0,
            used: Vec::new(),
            merged: Vec::new(),
            wholes: Vec::new(),
            depth: 0,
        };
        let mut pattern = reader.pattern(subject)?;
        let is_tested = reader.at > 0;
        let mut names: FxHashMap<Value, Vec<Expr>> = FxHashMap::default();
        let mut values = vec![subject];
        pattern.for_each_expr(&mut |it, is_capture| {
            values.extend(it.as_temporary().filter(|_| is_capture).map(Value::from_u32))
        });
        values.extend(reader.merged.iter().map(|it| it.0));
        values.sort_unstable();
        while let (at, Some(store)) = (
            reader.at,
            reader.take(None, |op| {
                matches!(op, Op::Store(_) | Op::StoreName(_) | Op::StoreGlobal(_))
            }),
        ) {
            let value = function.operands(store)[0];
            let Some(name) =
                values.binary_search(&value).ok().and_then(|_| reader.writer.stored_name(store))
            else {
                reader.at = at;
                reader.used.pop();
                break;
            };
            names.entry(value).or_default().push(name);
        }
        let Reader { tokens, at, used, merged, wholes, .. } = reader;
        let uses = used.iter().filter(|&&it| it == subject).count() as u32;
        let mut captures = Captures {
            names,
            used: FxHashMap::default(),
            counts: &self.uses.counts,
            subject,
            wholes,
            is_valid: true,
        };
        used.into_iter().for_each(|it| *captures.used.entry(it).or_default() += 1);
        // A pattern gives no name to what it makes along the way.
        captures.is_valid = captures.used.iter().all(|(value, &count)| {
            let source = function.defining_inst(*value);
            let is_given = |it| {
                function.constant_of(*value).is_some() || function.origin(it).role == Role::Copy
            };
            count >= self.uses.count(*value)
                || values.binary_search(value).is_ok()
                || source.is_some_and(is_given)
        });
        for &(parameter, value) in merged.iter().rev() {
            let names = captures.take_names(parameter, Span::NONE, true);
            captures.names.entry(value).or_default().extend(names);
        }
        captures.settle(&mut pattern, false);
        (captures.is_valid && (is_tested || choice.is_some() || uses > 0)).then_some(())?;

        // Without a test of its own, a case has a guard only if more cases follow.
        let has_guard = is_tested
            || uses < self.uses.count(subject)
                && choice.is_some()
                && self.is_guard(&tokens[at..end.max(at)]);
        let Some(choice) = choice.filter(|_| has_guard) else {
            return (!is_tested && uses > 0 && at <= start).then(|| {
                (Case { pattern, guard: Vec::new(), body: &steps[at..] }, uses, None, &[][..])
            });
        };
        let (guard, body) =
            (tokens[at.min(end)..end].to_vec(), &choice.then[at.saturating_sub(end)..]);
        self.is_guard(&guard)
            .then(|| (Case { pattern, guard, body }, uses, Some(choice), &steps[start + 1..]))
    }

    /// Whether the tokens could be an expression. A value that is stored must be used again.
    fn is_guard(&self, tokens: &[Token<'_>]) -> bool {
        let function = self.function;
        tokens.iter().all(|token| match token {
            &Token::Step(&[Region::Leaf(Step::Inst(inst)), ..]) if !self.is_silent(inst) => {
                match function.op(inst) {
                    Op::Store(it)
                        if function.variable(it).visibility != anabranch_ir::Visibility::User =>
                    {
                        true
                    }
                    Op::Store(_) | Op::StoreName(_) | Op::StoreGlobal(_) => {
                        self.uses.count(function.operands(inst)[0]) > 1
                    }
                    Op::IsSequence
                    | Op::IsMapping
                    | Op::MatchClass(..)
                    | Op::SetAttr(_)
                    | Op::Delete(_) => false,
                    _ => {
                        function.results(inst).len() == 0
                            || function.results(inst).any(|it| self.uses.count(it) > 0)
                    }
                }
            }
            _ => true,
        })
    }

    fn guard(&mut self, mut tokens: &[Token<'_>]) -> Option<Expr> {
        let mut parts = Vec::new();
        while let Some(place) = tokens.iter().position(|it| matches!(it, Token::Test(..))) {
            let Token::Test(test, outcome) = tokens[place] else { unreachable!("it was found") };
            let (code, test) = self.nested(|this| {
                this.run_tokens(&tokens[..place]);
                this.test(test)
            });
            parts.push(if outcome { test } else { test.negated() }.after(code));
            tokens = &tokens[place + 1..];
        }
        let test = Some(parts).filter(|it| !it.is_empty()).map(Test::All)?;
        Some(if is_expression(&test) { expression(test) } else { self.give_up() })
    }

    fn run_tokens(&mut self, mut tokens: &[Token<'_>]) {
        while let Some(&Token::Step(steps)) = tokens.first() {
            self.run(steps);
            tokens = &tokens[steps.len()..];
        }
    }
}

impl Captures<'_> {
    /// The names for a value. One that is needed later gets its made-up variable too.
    fn take_names(&mut self, value: Value, span: Span, keeps: bool) -> Vec<Expr> {
        let mut names =
            if keeps { self.names.get(&value).cloned() } else { self.names.remove(&value) }
                .unwrap_or_default();
        // A subject such as `(name := …)` may be captured under that name again.
        let mut seen = rustc_hash::FxHashSet::default();
        names.retain(|it| it.as_name().is_none_or(|name| seen.insert(name.clone())));
        if value != self.subject
            && self.counts[value.index()] > self.used.get(&value).copied().unwrap_or(0)
        {
            names.push(crate::syntax::ExprKind::Temporary(value.as_u32()).at(span));
        }
        names
    }

    /// The one name of a star or of the rest of a mapping.
    fn settle_capture(&mut self, capture: &mut Option<Expr>) {
        let value =
            capture.take().and_then(|it| Some((Value::from_u32(it.as_temporary()?), it.span)));
        let mut names = value.map(|it| self.take_names(it.0, it.1, false)).unwrap_or_default();
        self.is_valid &= names.len() <= 1;
        *capture = names.pop();
    }

    /// Replaces the stand-in captures by the real ones. An alternative leaves those of its own
    /// subject to the whole.
    fn settle(&mut self, pattern: &mut Pattern, is_alternative: bool) {
        match &mut *pattern.kind {
            PatternKind::Value(_) | PatternKind::Singleton(_) | PatternKind::As(_, None) => {}
            PatternKind::Sequence(items) => items.iter_mut().for_each(|it| self.settle(it, false)),
            PatternKind::Or(all) => all.iter_mut().for_each(|it| self.settle(it, true)),
            PatternKind::Class(_, parts) => {
                parts.iter_mut().for_each(|it| self.settle(&mut it.1, false))
            }
            PatternKind::Star(capture) => self.settle_capture(capture),
            PatternKind::Mapping(entries, rest) => {
                entries.iter_mut().for_each(|it| self.settle(&mut it.1, false));
                self.settle_capture(rest);
            }
            PatternKind::As(inner, Some(capture)) => {
                let (value, span) = (
                    Value::from_u32(capture.as_temporary().expect("it is a stand-in")),
                    pattern.span,
                );
                let is_whole = self.wholes.contains(&value);
                let names = match is_alternative && !is_whole {
                    true => Vec::new(),
                    false => self.take_names(value, span, is_whole),
                };
                let mut inner = inner.take();
                inner.iter_mut().for_each(|it| self.settle(it, is_whole));
                let wrap = |inner, name| Some(PatternKind::As(inner, Some(name)).at(span));
                *pattern = names
                    .into_iter()
                    .fold(inner, wrap)
                    .unwrap_or_else(|| PatternKind::As(None, None).at(span));
            }
        }
    }
}

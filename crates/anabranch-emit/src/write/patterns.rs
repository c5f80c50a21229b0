//! Reads the pattern of a `case` from the instructions and tests that carry it out.

use anabranch_graph::regions::{Region, Test};
use anabranch_ir::regions::{Code, Step};
use anabranch_ir::{BinaryOp, CompareOp, Constant, Inst, Op, Span, Value};

use super::Writer;
use crate::identifiers::is_identifier;
use crate::syntax::{Expr, ExprKind, Pattern, PatternKind};

/// How deeply patterns may nest. The parser allows 200 brackets.
const DEEPEST: u32 = 80;

/// A part of a case, in the order of evaluation.
#[derive(Clone, Copy)]
pub(super) enum Token<'t> {
    /// The first of these steps.
    Step(&'t [Region<Code>]),
    /// A test, and the outcome with which the case goes on.
    Test(&'t Test<Code>, bool),
}

pub(super) fn steps_of(steps: &[Region<Code>]) -> impl Iterator<Item = Token<'_>> {
    (0..steps.len()).map(|index| Token::Step(&steps[index..]))
}

/// Lists what runs on the way on which a test has this outcome.
pub(super) fn tokens_of<'t>(test: &'t Test<Code>, outcome: bool, tokens: &mut Vec<Token<'t>>) {
    match (test, outcome) {
        (Test::Not(inner), _) => tokens_of(inner, !outcome, tokens),
        (Test::After(code, inner), _) => {
            tokens.extend(steps_of(code));
            tokens_of(inner, outcome, tokens);
        }
        (Test::All(parts), true) | (Test::Any(parts), false) => {
            parts.iter().for_each(|it| tokens_of(it, outcome, tokens))
        }
        _ => tokens.push(Token::Test(test, outcome)),
    }
}

/// Each pattern is wrapped in a capture of its subject's made-up variable, to be settled later.
pub(super) struct Reader<'w, 'a, 't> {
    pub(super) writer: &'w mut Writer<'a>,
    pub(super) tokens: Vec<Token<'t>>,
    pub(super) at: usize,
    /// Each use of a value that the patterns account for.
    pub(super) used: Vec<Value>,
    /// The parameters in which the captures of alternatives meet, each with one alternative's
    /// value.
    pub(super) merged: Vec<(Value, Value)>,
    /// Those that get all of an alternative's subject. The alternative is wrapped in their capture.
    pub(super) wholes: Vec<Value>,
    pub(super) depth: u32,
}

impl<'t> Reader<'_, '_, 't> {
    /// The next instruction from `at` on that `passes` refuses, and the index after it.
    fn find(&self, passes: impl Fn(Op) -> bool) -> Option<(Inst, usize)> {
        for (index, token) in self.tokens.iter().enumerate().skip(self.at) {
            let &Token::Step(&[Region::Leaf(Step::Inst(inst)), ..]) = token else { return None };
            if !self.writer.is_silent(inst) && !passes(self.writer.function.op(inst)) {
                return Some((inst, index + 1));
            }
        }
        None
    }

    /// Takes the next instruction, if it has this first operand and `accepts` takes it.
    pub(super) fn take(
        &mut self,
        subject: Option<Value>,
        accepts: impl Fn(Op) -> bool,
    ) -> Option<Inst> {
        let function = self.writer.function;
        let (inst, after) = self.find(|_| false)?;
        (accepts(function.op(inst))
            && subject.is_none_or(|it| function.operands(inst).first() == Some(&it)))
        .then_some(())?;
        self.used.extend(function.operands(inst));
        self.at = after;
        Some(inst)
    }

    /// Takes the test on which the case goes on if `condition` has this value.
    fn require(&mut self, condition: Inst, value: bool) -> Option<()> {
        let function = self.writer.function;
        let condition = self
            .take(Some(self.writer.result(condition)), |op| op == Op::Truth)
            .unwrap_or(condition);
        let is_silent = |it: &&Token<'_>| {
            matches!(
                it,
                Token::Step([Region::Leaf(Step::Inst(it)), ..]) if self.writer.is_silent(*it)
            )
        };
        self.at += self.tokens[self.at..].iter().take_while(is_silent).count();
        let &Token::Test(&Test::Condition(branch), outcome) = self.tokens.get(self.at)? else {
            return None;
        };
        self.at += 1;
        (outcome == value
            && self.writer.uses.only_user(self.writer.result(condition)) == Some(branch)
            && function.op(branch) == Op::Branch)
            .then_some(())
    }

    fn integer(&self, value: Value) -> Option<usize> {
        if let Some(&Constant::Int(it)) = self.writer.function.constant_of(value) {
            it.try_into().ok()
        } else {
            None
        }
    }

    /// Takes a literal or a dotted name. Only a class may be a plain name.
    fn dotted(&mut self, value: Value, may_be_plain: bool) -> Option<Expr> {
        let function = self.writer.function;
        let inst = function.defining_inst(value)?;
        let span = function.span(inst);
        match function.op(inst) {
            Op::Const(id) => {
                return self.literal(function.constant(id), span).filter(|_| !may_be_plain);
            }
            Op::GetAttr(name) => {
                let object = self.dotted(function.operands(inst)[0], true)?;
                (self.take(None, |_| true)? == inst && self.writer.uses.count(value) == 1)
                    .then_some(())?;
                return Some(ExprKind::Attribute(object, self.writer.names.spell(name)?).at(span));
            }
            Op::LoadScoped(_) => drop(
                self.take(None, |op| op == Op::Namespace)
                    .filter(|&it| self.writer.is_implied(it))?,
            ),
            _ => {}
        }
        (may_be_plain && self.take(None, |_| true)? == inst && self.writer.uses.count(value) == 1)
            .then_some(())?;
        self.writer.loaded_name(inst).filter(|it| it.as_name().is_some())
    }

    fn literal(&mut self, constant: &Constant, span: Span) -> Option<Expr> {
        let fits = match constant {
            Constant::Float(it) => !it.0.is_nan(),
            Constant::Complex(real, imaginary) => real.0.is_finite() && imaginary.0.is_finite(),
            _ => matches!(
                constant,
                Constant::Int(_) | Constant::BigInt(_) | Constant::Str(_) | Constant::Bytes(_)
            ),
        };
        fits.then(|| crate::finish::number_in_pattern(constant, span))
    }

    pub(super) fn pattern(&mut self, subject: Value) -> Option<Pattern> {
        let function = self.writer.function;
        self.depth += 1;
        (self.depth < DEEPEST).then_some(())?;
        let is_operand = |op| {
            matches!(
                op,
                Op::Load(_)
                    | Op::LoadBound(_)
                    | Op::LoadGlobal(_)
                    | Op::LoadName(_)
                    | Op::Namespace
                    | Op::LoadScoped(_)
                    | Op::GetAttr(_)
            )
        };
        let first = self
            .find(is_operand)
            .map(|it| it.0)
            .filter(|&it| function.operands(it).first() == Some(&subject));
        let is_test = |&it: &Inst| {
            matches!(
                function.op(it),
                Op::Compare(CompareOp::Equal)
                    | Op::Is
                    | Op::IsSequence
                    | Op::IsMapping
                    | Op::MatchClass(..)
            )
        };
        let span = first.map_or(Span::NONE, |it| function.span(it));
        let inner = match first.filter(is_test) {
            Some(first) => Some(
                self.alternatives(subject).unwrap_or_else(|| self.single(subject, first))?.at(span),
            ),
            None => None,
        };
        self.depth -= 1;
        Some(PatternKind::As(inner, Some(self.writer.temporary(subject))).at(span))
    }

    fn single(&mut self, subject: Value, first: Inst) -> Option<PatternKind> {
        let function = self.writer.function;
        let second = function.operands(first).get(1).copied();
        let kind = match function.op(first) {
            Op::Is => {
                let constant = function
                    .constant_of(second?)
                    .filter(|it| matches!(it, Constant::None | Constant::Bool(_)))?;
                PatternKind::Singleton(constant.clone())
            }
            Op::Compare(_) => PatternKind::Value(self.dotted(second?, false)?),
            Op::MatchClass(count, names) => {
                let class = self.dotted(second?, true)?;
                self.take(Some(subject), |_| true)?;
                let names = function.names(names).iter().map(|&it| {
                    Some(function.name(it)).filter(|it| is_identifier(it)).map(|it| Some(it.into()))
                });
                let names: Vec<_> =
                    (0..count).map(|_| Some(None)).chain(names).collect::<Option<_>>()?;
                let parts = self.parts(first, names.len())?;
                return Some(PatternKind::Class(class, names.into_iter().zip(parts).collect()));
            }
            _ => PatternKind::Or(Vec::new()),
        };
        self.take(Some(subject), |_| true)?;
        self.require(first, true)?;
        match function.op(first) {
            Op::IsSequence => self.sequence(subject),
            Op::IsMapping => self.mapping(subject),
            _ => Some(kind),
        }
    }

    /// `None` if the next test has no alternatives, and `Some(None)` if they are no patterns.
    fn alternatives(&mut self, subject: Value) -> Option<Option<PatternKind>> {
        let place =
            self.at + self.tokens[self.at..].iter().position(|it| matches!(it, Token::Test(..)))?;
        let Token::Test(test @ (Test::Any(_) | Test::All(_)), outcome) = self.tokens[place] else {
            return None;
        };
        let mut start = self.tokens[self.at..place].to_vec();
        let outer = std::mem::take(&mut self.tokens);
        let mut read = |part: &'t Test<Code>| {
            (self.tokens, self.at) = (std::mem::take(&mut start), 0);
            tokens_of(part, outcome, &mut self.tokens);
            let pattern = self.pattern(subject)?;
            let mut wholes = Vec::new();
            self.tokens[self.at..].iter().try_for_each(|token| match token {
                Token::Step([Region::Leaf(Step::Assign(moves)), ..]) => {
                    self.used.extend(moves.iter().map(|it| it.1));
                    self.merged.extend(moves.iter().filter(|it| it.1 != subject));
                    wholes.extend(moves.iter().filter(|it| it.1 == subject).map(|it| it.0));
                    Some(())
                }
                &Token::Step(&[Region::Leaf(Step::Inst(it)), ..]) => {
                    self.writer.is_silent(it).then_some(())
                }
                _ => None,
            })?;
            self.wholes.extend(&wholes);
            Some(wholes.into_iter().fold(pattern, |inner, parameter| {
                let span = inner.span;
                PatternKind::As(Some(inner), Some(self.writer.temporary(parameter))).at(span)
            }))
        };
        let all: Option<Vec<_>> = test.parts().iter().map(&mut read).collect();
        (self.tokens, self.at) = (outer, place + 1);
        Some(all.map(PatternKind::Or))
    }

    /// The patterns for the items of the tuple that `finder` gives, which is `None` if there is
    /// none.
    fn parts(&mut self, finder: Inst, count: usize) -> Option<Vec<Pattern>> {
        let (function, found) = (self.writer.function, self.writer.result(finder));
        let test = self.take(Some(found), |op| matches!(op, Op::Is | Op::IsNot))?;
        (function.constant_of(function.operands(test)[1]) == Some(&Constant::None)).then_some(())?;
        self.require(test, function.op(test) == Op::IsNot)?;
        if let Some(unpack) = self.take(Some(found), |op| op == Op::Unpack(count as u32)) {
            return function.results(unpack).map(|item| self.pattern(item)).collect();
        }
        let mut parts = vec![wildcard(); count];
        while let Some(item) = self.take(Some(found), |op| op == Op::GetItem) {
            *parts.get_mut(self.integer(function.operands(item)[1])?)? =
                self.pattern(self.writer.result(item))?;
        }
        Some(parts)
    }

    /// The test of a length, if one follows: whether that is exact, and the number.
    fn length(&mut self, subject: Value) -> Option<Option<(bool, usize)>> {
        let function = self.writer.function;
        let (at, used) = (self.at, self.used.len());
        let length =
            self.take(Some(subject), |op| op == Op::Length).map(|it| self.writer.result(it));
        let accepts = |op| matches!(op, Op::Compare(CompareOp::Equal | CompareOp::GreaterOrEqual));
        let Some(test) = length.and_then(|it| self.take(Some(it), accepts)) else {
            self.at = at;
            self.used.truncate(used);
            return Some(None);
        };
        self.require(test, true)?;
        Some(Some((
            function.op(test) == Op::Compare(CompareOp::Equal),
            self.integer(function.operands(test)[1])?,
        )))
    }

    fn sequence(&mut self, subject: Value) -> Option<PatternKind> {
        let function = self.writer.function;
        let (is_exact, count) = self.length(subject)?.unwrap_or((false, 0));
        let fits = |op| match op {
            Op::Unpack(it) => is_exact && it as usize == count,
            Op::UnpackStar(before, after) => !is_exact && (before + after) as usize == count,
            _ => false,
        };
        if let Some(unpack) = self.take(Some(subject), fits) {
            let mut items: Vec<_> =
                function.results(unpack).map(|item| self.pattern(item)).collect::<Option<_>>()?;
            if let Op::UnpackStar(before, _) = function.op(unpack) {
                let item = &mut items[before as usize];
                let PatternKind::As(None, capture) = &mut *item.kind else { return None };
                *item.kind = PatternKind::Star(capture.take());
            }
            return Some(PatternKind::Sequence(items));
        }
        (count <= self.tokens.len() + u16::MAX as usize).then_some(())?;
        // Around `*_`, items are fetched by their indices, counted from the end behind it.
        let (mut items, mut star) = (vec![wildcard(); count], count);
        if is_exact {
            return Some(PatternKind::Sequence(items));
        }
        loop {
            let length =
                self.take(Some(subject), |op| op == Op::Length).map(|it| self.writer.result(it));
            let back = length
                .map(|it| self.take(Some(it), |op| op == Op::Binary(BinaryOp::Subtract)).ok_or(()))
                .transpose()
                .ok()?;
            let Some(item) = self.take(Some(subject), |op| op == Op::GetItem) else {
                items.insert(star, PatternKind::Star(None).at(Span::NONE));
                return back.is_none().then_some(PatternKind::Sequence(items));
            };
            let index = match back {
                Some(back) => count
                    .checked_sub(self.integer(function.operands(back)[1])?)
                    .inspect(|&it| star = star.min(it))?,
                None => self.integer(function.operands(item)[1])?,
            };
            *items.get_mut(index)? = self.pattern(self.writer.result(item))?;
        }
    }

    fn mapping(&mut self, subject: Value) -> Option<PatternKind> {
        let function = self.writer.function;
        let count = self.length(subject)?.map_or(0, |it| it.1);
        let is_key = |op| {
            !matches!(
                op,
                Op::MatchKeys | Op::MatchRest | Op::Dict | Op::Store(_) | Op::StoreName(_)
            )
        };
        let reader = self.find(is_key).map(|it| it.0).filter(|&it| {
            matches!(function.op(it), Op::MatchKeys | Op::MatchRest)
                && function.operands(it)[0] == subject
        });
        let Some(tuple) = reader.map(|it| function.operands(it)[1]) else {
            return (count == 0).then(|| PatternKind::Mapping(Vec::new(), None));
        };
        let source = function.defining_inst(tuple)?;
        let is_singleton = |it: &Constant| matches!(it, Constant::None | Constant::Bool(_));
        let span = function.span(source);
        let keys: Vec<_> = match function.constant_of(tuple) {
            Some(Constant::Tuple(keys)) => keys
                .iter()
                .map(|it| {
                    if is_singleton(it) {
                        Some(Expr::literal(it.clone(), span))
                    } else {
                        self.literal(it, span)
                    }
                })
                .collect::<Option<_>>()?,
            _ => {
                let key = |&it: &Value| match function.constant_of(it).filter(|it| is_singleton(it))
                {
                    Some(constant) => Some(Expr::literal(constant.clone(), span)),
                    None => self.dotted(it, false),
                };
                let keys = function.operands(source).iter().map(key).collect::<Option<_>>()?;
                (self.take(None, |op| op == Op::Tuple)? == source).then_some(keys)?
            }
        };
        (keys.len() == count).then_some(())?;
        let parts = match self.take(Some(subject), |op| op == Op::MatchKeys) {
            Some(finder) => self.parts(finder, count)?,
            None => (count == 0).then(Vec::new)?,
        };
        let rest = self.rest(subject, tuple, count)?.map(|it| self.writer.temporary(it));
        Some(PatternKind::Mapping(keys.into_iter().zip(parts).collect(), rest))
    }

    /// The dict for `**rest`, if one is made. From 3.11 it is a copy from which the keys are
    /// deleted.
    fn rest(&mut self, subject: Value, keys: Value, count: usize) -> Option<Option<Value>> {
        let function = self.writer.function;
        if let Some(rest) = self.take(Some(subject), |op| op == Op::MatchRest) {
            return Some(Some(self.writer.result(rest)));
        }
        let (at, used) = (self.at, self.used.len());
        let rest = self.take(None, |op| op == Op::Dict).map(|it| self.writer.result(it));
        if rest
            .and_then(|it| self.take(Some(it), |op| op == Op::DictUpdate))
            .is_none_or(|it| function.operands(it)[1] != subject)
        {
            self.at = at;
            self.used.truncate(used);
            return Some(None);
        }
        self.take(Some(keys), |op| op == Op::Unpack(count as u32))?;
        (0..count).try_for_each(|_| self.take(rest, |op| op == Op::DeleteItem).map(drop))?;
        Some(rest)
    }
}

fn wildcard() -> Pattern {
    PatternKind::As(None, None).at(Span::NONE)
}

//! Building conditions in a normal form, and learning their outcomes.

use anabranch_ir::{CompareOp, Constant};
use smallvec::SmallVec;

use super::solver::{self, Literal};
use super::term::{Head, Kind, Term};
use super::{Conflict, Machine, Mode, Outcome, constants};
use crate::library;

/// Up to this many facts about a value, a conflict is traced to just those that cause it.
const MAX_MINIMISED: usize = 24;

impl Machine<'_> {
    pub(super) fn negate(&mut self, condition: Term) -> Term {
        match (condition.as_bool(), self.terms.head(condition)) {
            (Some(holds), _) => Term::of_bool(!holds),
            (_, Head::Not) => self.terms.arguments(condition)[0],
            _ => self.terms.make(Head::Not, &[condition]),
        }
    }

    pub(super) fn truth(&mut self, value: Term) -> Term {
        if self.terms.is_condition(value) {
            return value;
        }
        let view = self.view(value);
        if self.terms.kind(value).is_true() || self.terms.kind(view).is_true() {
            return Term::TRUE;
        }
        let known = match (self.terms.head(view), self.terms.arguments(view)) {
            (Head::Const(constant), _) => Some(constant.is_true()),
            (Head::Sequence | Head::Members, items) => Some(!items.is_empty()),
            (Head::Length, &[measured]) => return self.terms.make(Head::Truth, &[measured]),
            _ => None,
        };
        known.map_or_else(|| self.terms.make(Head::Truth, &[view]), Term::of_bool)
    }

    /// Whether two values should trade places, so that the less constant one comes first.
    fn is_reversed(&self, a: Term, b: Term) -> bool {
        let rank = |term| {
            (self.terms.as_constant(term).is_some(), self.terms.is_named_constant(term), term)
        };
        rank(a) > rank(b)
    }

    /// `a is b` or `a == b`, where the two agree and the answer follows from what they are.
    fn sameness(&mut self, a: Term, b: Term) -> Option<Term> {
        if let (true, Some(holds)) = (self.terms.is_condition(a), b.as_bool()) {
            return Some(if holds { a } else { self.negate(a) });
        }
        if b == Term::NONE && *self.terms.head(a) == Head::NoneUnless {
            return Some(self.negate(self.terms.arguments(a)[0]));
        }
        let kinds = [self.terms.kind(a), self.terms.kind(b)];
        let is_unique_against = |unique: Kind, other: Term| {
            unique == Kind::Unique
                && !matches!(self.terms.kind(other), Kind::Unknown | Kind::Object)
        };
        let are_members_of_one_class = matches!(
            (self.terms.head(a), self.terms.head(b)),
            (Head::NamedConstant(_, true), Head::NamedConstant(_, true))
        ) && self.terms.arguments(a) == self.terms.arguments(b);
        if a == b {
            (kinds[0] == Kind::Unique || self.terms.is_named_constant(a)).then_some(Term::TRUE)
        } else {
            let differ = (b == Term::NONE && !kinds[0].may_be_none())
                || is_unique_against(kinds[0], b)
                || is_unique_against(kinds[1], a)
                || are_members_of_one_class;
            differ.then_some(Term::FALSE)
        }
    }

    pub(super) fn identical(&mut self, a: Term, b: Term) -> Term {
        let (a, b) = if self.is_reversed(a, b) { (b, a) } else { (a, b) };
        let constants = self.terms.as_constant(a).zip(self.terms.as_constant(b));
        if let Some((a, b)) = constants {
            return constants::identical(a, b)
                .map_or_else(|| self.unknown_condition(), Term::of_bool);
        }
        if a == b {
            return Term::TRUE;
        }
        self.sameness(a, b).unwrap_or_else(|| self.terms.make(Head::Is, &[a, b]))
    }

    pub(super) fn unknown_condition(&mut self) -> Term {
        let symbol = self.fresh(Kind::Scalar);
        self.terms.make(Head::Truth, &[symbol])
    }

    pub(super) fn compare(&mut self, operator: CompareOp, a: Term, b: Term) -> Term {
        if operator == CompareOp::NotEqual {
            let equal = self.compare(CompareOp::Equal, a, b);
            return self.negate(equal);
        }
        if self.is_reversed(a, b) {
            return self.compare(constants::mirrored(operator), b, a);
        }
        if let Some((a, b)) = self.terms.as_constant(a).zip(self.terms.as_constant(b)) {
            let outcome = match operator {
                CompareOp::Equal => constants::equal(a, b),
                _ => constants::order(a, b).map(|order| constants::satisfies(operator, order)),
            };
            return outcome.map_or_else(|| self.unknown_condition(), Term::of_bool);
        }
        if operator == CompareOp::Equal
            && let Some(known) = self.sameness(a, b)
        {
            return known;
        }
        let pair = if self.is_constant(b) { [a, b] } else { [self.view(a), self.view(b)] };
        self.terms.make(Head::Compare(operator), &pair)
    }

    /// What is compared with a number or a string is taken to be one, and so not to change.
    fn is_constant(&self, term: Term) -> bool {
        self.terms.as_constant(term).is_some() || self.terms.is_named_constant(term)
    }

    pub(super) fn contains(&mut self, item: Term, container: Term) -> Term {
        if self.terms.kind(container) == Kind::Iterator {
            return self.unknown_condition();
        }
        let view = self.view(container);
        let is_listed = matches!(self.terms.head(view), Head::Sequence | Head::Members);
        if is_listed && self.terms.arguments(view).is_empty() {
            return Term::FALSE;
        }
        match solver::constant_membership(self.terms, item, view) {
            Some(outcome) => Term::of_bool(outcome),
            None => self.terms.make(Head::In, &[item, view]),
        }
    }

    pub(super) fn is_instance(&mut self, object: Term, classes: Term) -> Term {
        let alternatives = solver::alternatives(self.terms, &classes).iter();
        let outcomes: SmallVec<[_; 4]> =
            alternatives.map(|&c| self.is_of_class(object, c)).collect();
        if outcomes.contains(&Some(true)) || !outcomes.contains(&None) {
            return Term::of_bool(outcomes.contains(&Some(true)));
        }
        self.terms.make(Head::IsInstance, &[object, classes])
    }

    fn is_of_class(&self, object: Term, class: Term) -> Option<bool> {
        let function = self.problem.body.function;
        if let (Some(constant), &Head::Concrete(class)) =
            (self.terms.as_constant(object), self.terms.head(class))
        {
            let own = match constant {
                Constant::None => "",
                Constant::Bool(_) | Constant::Int(_) => "int",
                Constant::Str(_) => "str",
                _ => return None,
            };
            return Some(own == function.name(class));
        }
        let handler = self.builtin_name(class)?;
        match self.terms.kind(object) {
            Kind::Exception(Some(raised)) => library::catches(handler, raised),
            Kind::Exception(None) => (handler == "BaseException").then_some(true),
            _ => None,
        }
    }

    fn admits(&self, subject: Term, extra: Literal) -> bool {
        let literals: SmallVec<[_; 8]> = self.state.facts_about(subject).chain([extra]).collect();
        self.exert(literals.len());
        solver::admits(self.terms, subject, &literals)
    }

    fn literal(&self, condition: Term, holds: bool) -> Literal {
        match self.terms.head(condition) {
            Head::Not => (self.terms.arguments(condition)[0], !holds),
            _ => (condition, holds),
        }
    }

    /// Whether the facts so far leave a condition only this outcome.
    pub(super) fn entails(&self, condition: Term, holds: bool) -> bool {
        let (condition, holds) = self.literal(condition, holds);
        let subject = solver::subject(self.terms, condition);
        let known = condition.as_bool().or(self.state.facts.get(&(subject, condition)).copied());
        known.map_or_else(|| !self.admits(subject, (condition, !holds)), |known| known == holds)
    }

    /// Learns the outcome of a condition.
    pub(super) fn assume(&mut self, condition: Term, holds: bool) -> Outcome {
        let (condition, holds) = self.literal(condition, holds);
        if let Some(known) = condition.as_bool() {
            return if known == holds { Ok(()) } else { Err(Conflict) };
        }
        let subject = solver::subject(self.terms, condition);
        let known = self.state.facts.get(&(subject, condition)).copied();
        if !known.map_or_else(|| self.admits(subject, (condition, holds)), |known| known == holds) {
            self.blame(subject, (condition, holds));
            return Err(Conflict);
        }
        self.state.facts.insert((subject, condition), holds);
        if let Mode::Replay { teachers, .. } = &mut self.mode {
            teachers.entry(condition).or_insert([self.inst; 2])[1] = self.inst;
        }
        Ok(())
    }

    /// Notes which instructions taught the facts that contradict a literal.
    fn blame(&mut self, subject: Term, literal: Literal) {
        let Mode::Replay { teachers, blamed, .. } = &mut self.mode else { return };
        let mut core: Vec<_> = self.state.facts_about(subject).collect();
        if core.iter().any(|fact| fact.0 == literal.0) {
            core.retain(|fact| fact.0 == literal.0);
        } else if core.len() <= MAX_MINIMISED {
            for index in (0..core.len()).rev() {
                let mut without = core.clone();
                without[index] = literal;
                if !solver::admits(self.terms, subject, &without) {
                    core.remove(index);
                }
            }
        }
        blamed.extend(core.iter().filter_map(|fact| teachers.get(&fact.0)).flatten());
    }
}

//! Building conditions in a normal form.

use anabranch_ir::{CompareOp, Constant};
use smallvec::SmallVec;

use super::term::{Head, Kind, Term};
use super::{Machine, solver};
use crate::report::Versions;
use crate::summaries::{compare_version, constants};

/// Tuples of up to this many items are compared and counted item by item.
const MAX_PARTS: usize = 4;

impl Machine<'_, '_, '_> {
    pub(super) fn negate(&mut self, condition: Term) -> Term {
        match (condition.as_bool(), self.terms.head(condition)) {
            (Some(holds), _) => Term::of_bool(!holds),
            (_, Head::Not) => self.terms.arguments(condition)[0],
            _ => self.terms.make(Head::Not, &[condition]),
        }
    }

    pub(super) fn with_outcome(&mut self, condition: Term, holds: bool) -> Term {
        if holds { condition } else { self.negate(condition) }
    }

    pub(super) fn all(&mut self, conditions: &[Term]) -> Term {
        let mut open: SmallVec<[_; 4]> =
            conditions.iter().copied().filter(|&it| it != Term::TRUE).collect();
        open.sort_unstable();
        open.dedup();
        match open[..] {
            [] => Term::TRUE,
            [only @ Term::FALSE, ..] | [only] => only,
            _ => self.terms.make(Head::All, &open),
        }
    }

    pub(super) fn any(&mut self, conditions: &[Term]) -> Term {
        let negated: SmallVec<[_; 4]> = conditions.iter().map(|&it| self.negate(it)).collect();
        let none = self.all(&negated);
        self.negate(none)
    }

    pub(super) fn truth(&mut self, value: Term) -> Term {
        let value = self.terms.plain(value);
        if self.terms.is_condition(value) {
            return value;
        }
        if self.terms.kind(value).is_true() {
            return Term::TRUE;
        }
        let view = self.view(value);
        let known = match (self.terms.head(view), self.terms.arguments(view)) {
            _ if self.terms.kind(view).is_true() => Some(true),
            (Head::Const(constant), _) => Some(constant.is_true()),
            (Head::Concrete(..), _) => Some(true),
            (Head::Sequence | Head::Members, items) => Some(!items.is_empty()),
            (Head::Length, &[measured]) => return self.truth(measured),
            (Head::Offset(_) | Head::Occurrences, _) => {
                let zero = self.terms.int(0);
                return self.compare(CompareOp::NotEqual, view, zero);
            }
            _ => None,
        };
        known.map_or_else(|| self.terms.make(Head::Truth, &[view]), Term::of_bool)
    }

    /// Whether two values should trade places, so that the less constant one comes first.
    fn is_reversed(&self, a: Term, b: Term) -> bool {
        let rank = |term| {
            let base = self.terms.split(term).0.unwrap_or(term);
            (self.terms.as_constant(term).is_some(), self.terms.is_named_constant(term), base)
        };
        rank(a) > rank(b)
    }

    /// `a is b` or `a == b`, where the two agree and the answer follows from what they are.
    fn sameness(&mut self, a: Term, b: Term) -> Option<Term> {
        if let (true, Some(holds)) = (self.terms.is_condition(a), b.as_bool()) {
            return Some(self.with_outcome(a, holds));
        }
        if b == Term::NONE && *self.terms.head(a) == Head::NoneUnless {
            return Some(self.negate(self.terms.arguments(a)[0]));
        }
        let kinds = [self.terms.kind(a), self.terms.kind(b)];
        let is_unique_against = |unique: Kind, other: Kind| {
            unique == Kind::Unique && !matches!(other, Kind::Unknown | Kind::Object)
        };
        if a == b {
            // NaN is not equal to itself.
            let is_no_number =
                !matches!(kinds[0], Kind::Unknown | Kind::Scalar | Kind::Immutable | Kind::Object);
            (is_no_number || self.terms.is_named_constant(a) || self.is_likely())
                .then_some(Term::TRUE)
        } else {
            let differ = (b == Term::NONE && !kinds[0].may_be_none())
                || is_unique_against(kinds[0], kinds[1])
                || is_unique_against(kinds[1], kinds[0])
                || (self.terms.is_named_constant(a) && self.terms.is_named_constant(b));
            differ.then_some(Term::FALSE)
        }
    }

    pub(super) fn identical(&mut self, a: Term, b: Term) -> Term {
        let (a, b) = if self.is_reversed(a, b) { (b, a) } else { (a, b) };
        if let Some((a, b)) = self.terms.as_constant(a).zip(self.terms.as_constant(b)) {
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

    pub(super) fn on_versions(&mut self, outcomes: [Versions; 2]) -> Term {
        match outcomes.map(|it| it.and(self.context.resolver.versions).is_empty()) {
            [true, _] => Term::TRUE,
            [_, true] => Term::FALSE,
            _ => self.terms.make(Head::OnVersions(outcomes), &[]),
        }
    }

    /// As [`Self::any`], but one test of the version if each of the conditions is.
    fn on_any_of_the_versions(&mut self, conditions: &[Term]) -> Term {
        let mut outcomes = [Versions::ALL, Versions::NONE];
        for &condition in conditions.iter().filter(|&&it| it != Term::FALSE) {
            let &Head::OnVersions([fails, holds]) = self.terms.head(condition) else {
                return self.any(conditions);
            };
            outcomes = [outcomes[0].and(fails), outcomes[1].iter().chain(holds.iter()).collect()];
        }
        self.on_versions(outcomes)
    }

    /// What is compared is taken not to change, unless a view of it is given.
    pub(super) fn compare(&mut self, operator: CompareOp, a: Term, b: Term) -> Term {
        let (a, b) = (self.terms.plain(a), self.terms.plain(b));
        if self.terms.may_share_a_value(a, b) {
            return self.unknown_condition();
        }
        if operator == CompareOp::NotEqual {
            let equal = self.compare(CompareOp::Equal, a, b);
            return self.negate(equal);
        }
        if self.is_reversed(a, b) {
            return self.compare(constants::mirrored(operator), b, a);
        }
        match (self.terms.head(a), self.terms.as_constant(b)) {
            (Head::Const(a), Some(b)) => {
                return constants::compare(operator, a, b)
                    .map_or_else(|| self.unknown_condition(), Term::of_bool);
            }
            (&Head::Version(part), Some(b))
                if let Some(outcomes) = compare_version(part, operator, b) =>
            {
                return self.on_versions(outcomes);
            }
            (Head::Occurrences, Some(&Constant::Int(count))) => {
                return self.compare_occurrences(operator, a, count);
            }
            _ => {}
        }
        if operator == CompareOp::Equal
            && let Some(known) = self.sameness(a, b).or_else(|| self.equal_items(a, b))
        {
            return known;
        }
        let ((first, left), (second, right)) = (self.terms.split(a), self.terms.split(b));
        let pair = match (first, right.checked_sub(left)) {
            (Some(base), Some(gap))
                if first == second && (self.is_int(base) || self.is_likely()) =>
            {
                return Term::of_bool(constants::satisfies(operator, 0.cmp(&gap)));
            }
            (Some(base), Some(gap))
                if left != 0
                    && first != second
                    && (second.is_none() || self.terms.as_constant(b).is_none()) =>
            {
                let zero = self.terms.int(0);
                [base, self.offset(second.unwrap_or(zero), gap)]
            }
            _ => [a, b],
        };
        self.terms.make(Head::Compare(operator), &pair)
    }

    fn equal_items(&mut self, a: Term, b: Term) -> Option<Term> {
        let constant =
            self.terms.as_constant(b).filter(|_| *self.terms.head(a) == Head::Sequence)?;
        if !matches!(constant, Constant::Tuple(_)) {
            return Some(Term::FALSE);
        }
        let (left, right) = self
            .items(a)
            .zip(self.items(b))
            .filter(|it| it.0.len() <= MAX_PARTS && it.0.len() == it.1.len())?;
        let parts: SmallVec<[_; MAX_PARTS]> = left
            .into_iter()
            .zip(right)
            .map(|(a, b)| self.compare(CompareOp::Equal, a, b))
            .collect();
        Some(self.all(&parts))
    }

    pub(super) fn occurrences(&mut self, sequence: Term, item: Term) -> Option<Term> {
        let view = self.view(sequence);
        let items = self.items(view).filter(|items| items.len() <= MAX_PARTS)?;
        let matches = |&other: &Term| {
            if item == Term::NONE {
                self.identical(other, item)
            } else {
                self.compare(CompareOp::Equal, other, item)
            }
        };
        let conditions: SmallVec<[_; MAX_PARTS]> = items.iter().map(matches).collect();
        Some(self.terms.make(Head::Occurrences, &conditions))
    }

    fn compare_occurrences(&mut self, operator: CompareOp, occurrences: Term, count: i64) -> Term {
        let conditions = self.terms.copied_arguments(occurrences);
        let mut cases = SmallVec::<[_; 8]>::new();
        for holding in (0..1_u32 << conditions.len())
            .filter(|it| constants::satisfies(operator, i64::from(it.count_ones()).cmp(&count)))
        {
            let parts: SmallVec<[_; MAX_PARTS]> = (0..)
                .zip(&conditions)
                .map(|(bit, &it)| self.with_outcome(it, holding & 1 << bit != 0))
                .collect();
            cases.push(self.all(&parts));
        }
        self.any(&cases)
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
        if matches!(self.terms.head(item), Head::Version(_))
            && let Some(versions) = self.items(view)
        {
            let tests: SmallVec<[_; 8]> =
                versions.iter().map(|&it| self.compare(CompareOp::Equal, item, it)).collect();
            return self.on_any_of_the_versions(&tests);
        }
        match solver::constant_membership(self.terms, item, view) {
            Some(outcome) => Term::of_bool(outcome),
            None => self.terms.make(Head::In, &[item, view]),
        }
    }

    pub(super) fn is_instance(&mut self, object: Term, classes: Term) -> Term {
        let alternatives = solver::alternatives(self.terms, &classes).iter();
        let outcomes: SmallVec<[_; 4]> =
            alternatives.map(|&class| self.is_of_class(object, class)).collect();
        if outcomes.contains(&Some(true)) || !outcomes.contains(&None) {
            return Term::of_bool(outcomes.contains(&Some(true)));
        }
        let test = self.terms.make(Head::IsInstance, &[object, classes]);
        // Facts are filed under their object, and a constant has none.
        let is_of_a_constant = self.terms.as_constant(object).is_some();
        if is_of_a_constant { self.terms.make(Head::Truth, &[test]) } else { test }
    }

    fn is_of_class(&self, object: Term, class: Term) -> Option<bool> {
        let own = match self.terms.as_constant(object)? {
            Constant::None => "",
            Constant::Bool(_) | Constant::Int(_) => "int",
            Constant::Float(_) => "float",
            Constant::Str(_) => "str",
            Constant::Bytes(_) => "bytes",
            Constant::Tuple(_) => "tuple",
            _ => return None,
        };
        if let Head::Concrete(name, _) = *self.terms.head(class) { Some(own == name) } else { None }
    }
}

//! Decides whether some value meets all the conditions that a path puts on it.
//!
//! The constants in the conditions cut all values into a few classes that the conditions cannot
//! tell apart, so it is enough to try one [`Sample`] of each. When in doubt, the answer is yes.

use std::cmp::Ordering;

use anabranch_ir::{CompareOp, Constant};
use smallvec::SmallVec;

use super::term::{Head, Kind, Term, Terms};
use crate::report::Versions;
use crate::summaries::constants::{
    are_unrelated, equal, identical, is_substring, number, order, satisfies,
};

/// A condition and its outcome.
pub(super) type Literal = (Term, bool);

/// The value that a condition is about. A length counts with the object that has it.
pub(super) fn subject(terms: &Terms, condition: Term) -> Term {
    match (terms.head(condition), terms.arguments(condition)) {
        (Head::All, _) => return Term::CLAUSES,
        (Head::OnVersions(_), _) => return Term::VERSIONS,
        (Head::Compare(_), &[_, other]) if as_sample(terms, other).is_none() => {
            return Term::RELATIONS;
        }
        _ => {}
    }
    let mut first = terms.arguments(condition).first().copied().unwrap_or(condition);
    if *terms.head(first) == Head::Length {
        first = terms.arguments(first)[0];
    }
    // A constant's own id may be one of those that other facts are filed under.
    if terms.as_constant(first).is_some() {
        terms.object(terms.arguments(condition).last().copied().unwrap_or(first)).max(Term::NONE)
    } else {
        terms.object(first)
    }
}

pub(super) fn admits_versions(terms: &Terms, versions: Versions, literals: &[Literal]) -> bool {
    let left =
        literals.iter().fold(versions, |left, &(condition, holds)| match terms.head(condition) {
            Head::OnVersions(outcomes) => left.and(outcomes[usize::from(holds)]),
            _ => left,
        });
    !left.is_empty()
}

/// Whether a view has an item, although not how many is known.
pub(super) fn is_filled(terms: &Terms, view: Term) -> bool {
    terms.kind(view) == Kind::Filled
        || (*terms.head(view) == Head::Members && !terms.arguments(view).is_empty())
}

/// Whether a constant surely meets all these literals, as far as they compare it.
pub(super) fn is_met_by(terms: &Terms, value: Term, literals: &[Literal]) -> bool {
    let is_vague = |&(condition, _): &Literal| {
        *terms.head(condition) == Head::In
            && members(terms, terms.arguments(condition)[1]).is_none()
    };
    let meets = |sample: Sample, literal: Literal| {
        let may_equal_a_member = matches!(sample, Sample::Exactly(it) if *it != Constant::None)
            && terms.arguments(literal.0).iter().any(|&it| terms.has_unknown_value(it));
        let is_decided = !may_equal_a_member && !sample.fits(terms, (literal.0, !literal.1));
        let compares = matches!(terms.head(literal.0), Head::Compare(_)) || is_vague(&literal);
        sample.fits(terms, literal) && (is_decided || !compares)
    };
    as_sample(terms, value).is_some_and(|sample| literals.iter().all(|&it| meets(sample, it)))
}

/// Whether these literals, which are all about `subject`, can hold together.
pub(super) fn admits(terms: &Terms, subject: Term, literals: &[Literal]) -> bool {
    let first = |literal: &Literal| terms.arguments(literal.0)[0];
    let is_length = |literal: &Literal| *terms.head(first(literal)) == Head::Length;
    let mut kind = terms.kind(subject);
    let is_int = |&(condition, holds): &Literal| holds && *terms.head(condition) == Head::IsInt;
    if !matches!(kind, Kind::Int(_)) && literals.iter().any(is_int) {
        kind = Kind::Int(None);
    }
    let is_on_value =
        |literal: &Literal| !is_length(literal) && terms.as_constant(first(literal)).is_none();
    let on_value: SmallVec<[_; 8]> = literals.iter().copied().filter(is_on_value).collect();
    let admits_length = |length: Term| {
        let view = terms.arguments(length)[0];
        let on_length: SmallVec<[_; 8]> = (literals.iter().copied())
            .filter(|l| first(l) == length || (first(l) == view && *terms.head(l.0) == Head::Truth))
            .collect();
        has_sample(terms, Kind::Int(Some(is_filled(terms, view).into())), &on_length)
    };
    let mut lengths: SmallVec<[_; 2]> =
        literals.iter().filter(|literal| is_length(literal)).map(first).collect();
    lengths.sort_unstable();
    lengths.dedup();
    let has_value = match terms.head(subject) {
        Head::Known(_) => on_value.iter().all(|&it| Sample::Named(subject).fits(terms, it)),
        _ => has_sample(terms, kind, &on_value),
    };
    has_value
        && lengths.into_iter().all(admits_length)
        && admits_members(terms, literals)
        && admits_classes(terms, literals)
}

/// Whether nothing is found in a container that is false.
fn admits_members(terms: &Terms, literals: &[Literal]) -> bool {
    let is_empty = |view| {
        literals.iter().any(|&(it, holds)| {
            !holds && *terms.head(it) == Head::Truth && terms.arguments(it)[0] == view
        })
    };
    literals.iter().all(|&(condition, holds)| {
        match (terms.head(condition), terms.arguments(condition)) {
            (Head::In, &[item, view]) if holds => {
                !is_empty(view) || terms.as_constant(item).is_none_or(|it| !it.is_true())
            }
            _ => true,
        }
    })
}

/// One of the values that conditions cannot tell apart.
#[derive(Clone, Copy)]
enum Sample<'t> {
    /// Equal to this named constant.
    Named(Term),
    /// Equal to this constant, and to no named one.
    Exactly(&'t Constant),
    /// Just below or above this constant.
    Beside(&'t Constant, Ordering),
    /// Equal to nothing, and not ordered with numbers, as NaN is not.
    Other,
}

fn as_sample(terms: &Terms, term: Term) -> Option<Sample<'_>> {
    let named = terms.is_named_constant(term).then_some(Sample::Named(term));
    terms.as_constant(term).map(Sample::Exactly).or(named)
}

/// The members of a container, each as a sample if it is a constant.
fn members(terms: &Terms, view: Term) -> Option<SmallVec<[Option<Sample<'_>>; 8]>> {
    match terms.head(view) {
        Head::Const(Constant::Tuple(items) | Constant::FrozenSet(items)) => {
            Some(items.iter().map(|item| Some(Sample::Exactly(item))).collect())
        }
        Head::Sequence | Head::Members => {
            Some(terms.arguments(view).iter().map(|&item| as_sample(terms, item)).collect())
        }
        _ => None,
    }
}

/// `item in container`, if the item is a constant and the answer is plain.
pub(super) fn constant_membership(terms: &Terms, item: Term, view: Term) -> Option<bool> {
    let is_listed = terms.is_named_constant(item) && terms.arguments(view).contains(&item);
    if is_listed && matches!(terms.head(view), Head::Sequence | Head::Members) {
        return Some(true);
    }
    let mut others = members(terms, view).into_iter().flatten();
    let all_known = others.all(|member| matches!(member, Some(Sample::Exactly(_))));
    let sample = Sample::Exactly(terms.as_constant(item)?);
    sample.is_in(terms, view).filter(|&found| found || all_known)
}

fn has_sample(terms: &Terms, kind: Kind, literals: &[Literal]) -> bool {
    static ALWAYS_TRIED: [Constant; 4] =
        [Constant::Int(0), Constant::Int(1), Constant::Bool(false), Constant::Bool(true)];
    let fits = |sample: Sample| literals.iter().all(|&literal| sample.fits(terms, literal));
    if !matches!(kind, Kind::Int(_)) && fits(Sample::Other) {
        return true;
    }
    let mut mentioned: SmallVec<[_; 16]> = ALWAYS_TRIED.iter().map(Sample::Exactly).collect();
    // A positive equality comes last in a chain of `elif`, and is the one sample that can fit.
    for &(condition, _) in literals.iter().rev() {
        match (terms.head(condition), terms.arguments(condition)) {
            (Head::Is | Head::Compare(_), &[_, other]) => mentioned.extend(as_sample(terms, other)),
            (Head::In | Head::OneOf, &[_, view]) => {
                mentioned.extend(members(terms, view).into_iter().flatten().flatten())
            }
            _ => {}
        }
    }
    // A plain value is equal to a member of an enumeration, and is not that member.
    for index in 0..mentioned.len() {
        if let (Sample::Named(_), plain @ Sample::Exactly(_)) =
            (mentioned[index], mentioned[index].plain(terms))
        {
            mentioned.push(plain);
        }
    }
    let Kind::Int(least) = kind else {
        return mentioned.into_iter().any(|sample| match sample {
            Sample::Exactly(constant) if order(constant, constant).is_some() => {
                let beside = |side| fits(Sample::Beside(constant, side));
                fits(sample) || beside(Ordering::Less) || beside(Ordering::Greater)
            }
            _ => fits(sample),
        });
    };
    let least = least.map_or(i64::MIN, i64::from);
    let fits_int = |value: i64| value >= least && fits(Sample::Exactly(&Constant::Int(value)));
    let fits_around =
        |value: i64| (value.saturating_sub(1)..=value.saturating_add(1)).any(fits_int);
    fits_int(least)
        || mentioned.into_iter().any(|sample| match sample {
            Sample::Exactly(&Constant::Int(value)) => fits_around(value),
            Sample::Exactly(Constant::Float(value)) => fits_around(value.0 as i64),
            Sample::Exactly(&Constant::Bool(value)) => i64::from(value) >= least && fits(sample),
            Sample::Exactly(Constant::BigInt(_)) | Sample::Named(_) => fits(sample),
            _ => false,
        })
}

impl<'t> Sample<'t> {
    /// What it is compared by, which for a member of an enumeration can be a constant.
    fn plain(self, terms: &'t Terms) -> Self {
        let Self::Named(term) = self else { return self };
        terms.as_constant(terms.plain(term)).map_or(self, Self::Exactly)
    }

    fn fits(self, terms: &'t Terms, (condition, holds): Literal) -> bool {
        let other = terms.arguments(condition).get(1).copied();
        let operand = other.and_then(|other| as_sample(terms, other));
        let head = terms.head(condition);
        let goes_by_value = matches!(head, Head::Truth | Head::Compare(_))
            && *head != Head::Compare(CompareOp::Equal);
        let outcome = match (head, if goes_by_value { self.plain(terms) } else { self }, operand) {
            (Head::Truth, Self::Exactly(constant), _) => Some(constant.is_true()),
            (Head::Truth, Self::Named(term), _) if terms.is_plain_member(term) => Some(true),
            (Head::Truth, Self::Beside(constant, _), _) => number(constant).map(|_| true),
            (Head::Is, Self::Exactly(a), Some(Sample::Exactly(b))) => identical(a, b),
            (Head::Is, Self::Named(a), Some(Sample::Named(b))) => Some(a == b),
            (Head::Is, Self::Named(a), Some(Sample::Exactly(_)))
                if !terms.kind(a).may_be_none() =>
            {
                Some(false)
            }
            (Head::Is, _, Some(operand)) => self.equals(terms, operand).filter(|&equal| !equal),
            (Head::Compare(CompareOp::Equal), _, Some(operand)) => self.equals(terms, operand),
            (&Head::Compare(operator), sample, Some(Sample::Exactly(bound))) => match sample {
                // The comparison would have raised.
                Self::Exactly(value) | Self::Beside(value, _) if are_unrelated(value, bound) => {
                    return false;
                }
                Self::Exactly(value) => order(value, bound).map(|o| satisfies(operator, o)),
                Self::Beside(value, side) => {
                    order(value, bound).map(|order| satisfies(operator, order.then(side)))
                }
                Self::Other if number(bound).is_some() => Some(false),
                // Strings and versions have no NaN: one of the other samples stands for this one.
                Self::Other if order(bound, bound).is_some() => return false,
                Self::Other | Self::Named(_) => None,
            },
            (Head::OneOf, ..) => {
                let members = other.and_then(|view| members(terms, view)).unwrap_or_default();
                Some(members.into_iter().flatten().any(|member| match (self, member) {
                    (Self::Exactly(a), Sample::Exactly(b)) => a == b,
                    (Self::Named(a), Sample::Named(b)) => a == b,
                    (Self::Named(a), Sample::Exactly(b)) => {
                        terms.has_unknown_value(a) && *b != Constant::None
                    }
                    _ => false,
                }))
            }
            (Head::In, ..) => other.and_then(|view| self.is_in(terms, view)),
            (Head::IsInstance, Self::Exactly(Constant::None), _) => other
                .filter(|&classes| {
                    alternatives(terms, &classes).iter().all(|&c| is_concrete(terms, c))
                })
                .map(|_| false),
            _ => None,
        };
        outcome.is_none_or(|outcome| outcome == holds)
    }

    fn equals(self, terms: &'t Terms, other: Self) -> Option<bool> {
        if let (Self::Named(a), Self::Named(b)) = (self, other)
            && terms.may_share_a_value(a, b)
        {
            return None;
        }
        match (self.plain(terms), other.plain(terms)) {
            (Self::Exactly(a), Sample::Exactly(b)) => equal(a, b),
            (Self::Named(a), Sample::Named(b)) => Some(a == b),
            (Self::Named(a), _) => terms.is_plain_member(a).then_some(false),
            _ => Some(false),
        }
    }

    fn is_in(self, terms: &'t Terms, view: Term) -> Option<bool> {
        let Some(members) = members(terms, view) else {
            let Self::Exactly(part) = self else { return None };
            return is_substring(part, terms.as_constant(view)?);
        };
        let mut outcome = Some(false);
        for member in members {
            match member.and_then(|member| self.equals(terms, member)) {
                Some(true) => return Some(true),
                Some(false) => {}
                None => outcome = None,
            }
        }
        outcome
    }
}

pub(super) fn alternatives<'t>(terms: &'t Terms, classes: &'t Term) -> &'t [Term] {
    match terms.head(*classes) {
        Head::Sequence => terms.arguments(*classes),
        _ => std::slice::from_ref(classes),
    }
}

fn is_concrete(terms: &Terms, class: Term) -> bool {
    matches!(terms.head(class), Head::Concrete(..))
}

/// Whether some class is left for each `isinstance` that holds.
fn admits_classes(terms: &Terms, literals: &[Literal]) -> bool {
    let tests = |outcome: bool| {
        let tests = literals.iter().filter(move |&&(condition, holds)| {
            holds == outcome && *terms.head(condition) == Head::IsInstance
        });
        tests.map(|literal| alternatives(terms, &terms.arguments(literal.0)[1]))
    };
    let is_possible = |class: &Term| {
        let excludes = |classes: &[Term]| {
            !classes.contains(class) && classes.iter().all(|&other| is_concrete(terms, other))
        };
        let is_denied = tests(false).any(|classes| classes.contains(class));
        !(is_denied || (is_concrete(terms, *class) && tests(true).any(excludes)))
    };
    tests(true).all(|classes| classes.iter().any(is_possible))
}

//! Decides whether comparisons between unknown values can hold together.
//!
//! Each is a bound on a difference, so they conflict if and only if some cycle is negative.

use anabranch_ir::{CompareOp, Constant};
use smallvec::SmallVec;

use super::solver::{Literal, subject};
use super::state::State;
use super::term::{Head, Kind, Term, Terms};
use crate::search::goal::World;

/// Values beyond this many are left out, which only admits more.
const MAX_VALUES: usize = 7;

/// Bounds are kept in these parts of one, so that a strict one can be a little less.
const UNIT: i128 = 16;
const UNBOUNDED: i128 = i128::MAX / 4;

/// The two values that a comparison is between.
fn ends(terms: &Terms, condition: Term) -> impl Iterator<Item = Term> {
    let is_comparison =
        matches!(terms.head(condition), Head::Compare(_) | Head::IsInt | Head::Truth | Head::In);
    let arguments = terms.arguments(condition).iter().take(if is_comparison { 2 } else { 0 });
    arguments.filter(|&&it| terms.weight(it) > 0).filter_map(|&it| terms.split(it).0)
}

/// The values that comparisons link to those of a literal, and all the facts about them.
fn component(
    terms: &Terms,
    state: &State,
    literal: Literal,
) -> (SmallVec<[Term; MAX_VALUES]>, SmallVec<[Literal; 16]>) {
    let relations = state
        .facts_about(Term::RELATIONS)
        .chain([literal])
        .filter(|it| subject(terms, it.0) == Term::RELATIONS);
    let (mut values, mut facts) =
        (SmallVec::<[Term; MAX_VALUES]>::new(), SmallVec::<[Literal; 16]>::new());
    // A test of an object's truth is one of its length.
    let is_seed = |end: Term| {
        ends(terms, literal.0).any(|it| {
            it == end || (*terms.head(end) == Head::Length && terms.arguments(end)[0] == it)
        })
    };
    loop {
        let known = facts.len();
        for relation in relations.clone() {
            if !facts.contains(&relation)
                && values.len() + 2 <= MAX_VALUES
                && ends(terms, relation.0).any(|it| values.contains(&it) || is_seed(it))
            {
                ends(terms, relation.0)
                    .for_each(|end| values.extend(Some(end).filter(|it| !values.contains(it))));
                facts.push(relation);
            }
        }
        if facts.len() == known {
            break;
        }
    }
    for &value in &values {
        let measured =
            if *terms.head(value) == Head::Length { terms.arguments(value)[0] } else { value };
        let about = terms.object(measured);
        facts.extend(
            state
                .facts_about(about)
                .chain(Some(literal).filter(|it| subject(terms, it.0) == about)),
        );
    }
    (values, facts)
}

pub(super) fn related_facts(
    terms: &Terms,
    state: &State,
    literal: Literal,
) -> SmallVec<[Literal; 16]> {
    component(terms, state, literal).1
}

pub(super) fn admits(
    terms: &Terms,
    state: &State,
    literal: Literal,
    exert: &impl Fn(usize),
) -> bool {
    let (values, facts) = component(terms, state, literal);
    exert(facts.len() + values.len().pow(2));
    if values.is_empty() {
        return true;
    }
    let mut system = System {
        terms,
        values: &values,
        facts: &facts,
        bounds: [[UNBOUNDED; MAX_VALUES + 1]; MAX_VALUES + 1],
    };
    let mut unequal = SmallVec::<[_; 4]>::new();
    for (index, &value) in values.iter().enumerate() {
        let is_filled = *terms.head(value) == Head::Length
            && super::solver::is_filled(terms, terms.arguments(value)[0]);
        if let Kind::Int(Some(least)) = terms.kind(value) {
            system.bound(ZERO, index, -i64::from(least.max(is_filled.into())), false);
        }
    }
    facts.iter().for_each(|&fact| unequal.extend(system.add(fact)));
    let nodes = || (0..values.len()).chain([ZERO]);
    for middle in nodes() {
        for (from, to) in nodes().flat_map(|from| nodes().map(move |to| (from, to))) {
            let through = system.bounds[from][middle] + system.bounds[middle][to];
            if through < UNBOUNDED / 2 {
                system.bounds[from][to] = system.bounds[from][to].min(through);
            }
        }
    }
    let is_forced = |&(a, b, gap): &(usize, usize, i64)| {
        system.bounds[a][b] <= i128::from(gap) * UNIT
            && system.bounds[b][a] <= -i128::from(gap) * UNIT
    };
    nodes().all(|node| system.bounds[node][node] >= 0) && !unequal.iter().any(is_forced)
}

/// The node that stands for the number 0.
const ZERO: usize = MAX_VALUES;

struct System<'s> {
    terms: &'s Terms,
    values: &'s [Term],
    facts: &'s [Literal],
    /// The most that the first value can exceed the second by.
    bounds: [[i128; MAX_VALUES + 1]; MAX_VALUES + 1],
}

impl System<'_> {
    fn node(&self, term: Term) -> Option<(usize, i64)> {
        let (base, offset) = self.terms.split(term);
        Some((
            base.map_or(Some(ZERO), |base| self.values.iter().position(|&it| it == base))?,
            offset,
        ))
    }

    fn is_int(&self, node: usize) -> bool {
        let is_stated = |&(fact, holds): &Literal| {
            holds
                && *self.terms.head(fact) == Head::IsInt
                && self.terms.arguments(fact)[0] == self.values[node]
        };
        node == ZERO
            || matches!(self.terms.kind(self.values[node]), Kind::Int(_))
            || self.facts.iter().any(is_stated)
    }

    /// Whether one of two values is less than the other unless they are equal, as NaN is not.
    fn are_ordered(&self, a: usize, b: usize) -> bool {
        let compared = |x, y| {
            self.facts.iter().any(|&(fact, holds)| {
                let nodes =
                    |side: usize| self.node(self.terms.arguments(fact)[side]).map(|it| it.0);
                holds
                    && matches!(self.terms.head(fact), Head::Compare(_))
                    && [[Some(x), Some(y)], [Some(y), Some(x)]].contains(&[nodes(0), nodes(1)])
            })
        };
        let is_number = |node| self.is_int(node) || compared(node, ZERO);
        self.terms.world == World::Likely || (is_number(a) && is_number(b)) || compared(a, b)
    }

    /// `a - b <= gap`, or less than it.
    fn bound(&mut self, a: usize, b: usize, gap: i64, is_strict: bool) {
        let step = if self.is_int(a) && self.is_int(b) { UNIT } else { 1 };
        self.bounds[a][b] =
            self.bounds[a][b].min(i128::from(gap) * UNIT - if is_strict { step } else { 0 });
    }

    /// Gives a difference that the fact rules out, where it sets no bound.
    fn add(&mut self, (fact, holds): Literal) -> Option<(usize, usize, i64)> {
        let arguments = self.terms.arguments(fact);
        match *self.terms.head(fact) {
            Head::Compare(operator) => {
                let ((a, left), (b, right)) = (self.node(arguments[0])?, self.node(arguments[1])?);
                let gap = right.checked_sub(left)?;
                let is_upper =
                    matches!(operator, CompareOp::Less | CompareOp::LessOrEqual) == holds;
                let is_strict = matches!(operator, CompareOp::Less | CompareOp::Greater) == holds;
                match (operator, holds) {
                    (CompareOp::Equal, false) => return Some((a, b, gap)),
                    (CompareOp::Equal, true) => self.equate(a, b, gap),
                    _ if !holds && !self.are_ordered(a, b) => {}
                    _ if is_upper => self.bound(a, b, gap, is_strict),
                    _ => self.bound(b, a, gap.checked_neg()?, is_strict),
                }
            }
            Head::Truth => {
                let is_it = |&it: &Term| {
                    it == self.terms.object(arguments[0])
                        || (*self.terms.head(it) == Head::Length
                            && self.terms.arguments(it)[0] == arguments[0])
                };
                let node = self.values.iter().position(is_it).filter(|&it| self.is_int(it))?;
                match (holds, self.terms.head(self.values[node])) {
                    (true, Head::Length) => self.bound(ZERO, node, -1, false),
                    (true, _) => return Some((node, ZERO, 0)),
                    (false, _) => self.equate(node, ZERO, 0),
                }
            }
            Head::In if holds => {
                let (Some((node, 0)), Some(Constant::Tuple(items))) =
                    (self.node(arguments[0]), self.terms.as_constant(arguments[1]))
                else {
                    return None;
                };
                let numbers: Option<Vec<_>> = items
                    .iter()
                    .map(|it| if let Constant::Int(it) = *it { Some(it) } else { None })
                    .collect();
                let numbers = numbers?;
                self.bound(node, ZERO, *numbers.iter().max()?, false);
                self.bound(ZERO, node, numbers.iter().min()?.checked_neg()?, false);
            }
            _ => {}
        }
        None
    }

    fn equate(&mut self, a: usize, b: usize, gap: i64) {
        self.bound(a, b, gap, false);
        self.bound(b, a, gap.saturating_neg(), false);
    }
}

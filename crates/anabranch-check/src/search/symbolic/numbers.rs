//! Operators: exact on constants, and as a value plus a constant where that says more.

use anabranch_ir::{BinaryOp, Constant, Op};

use super::term::{Head, Kind, Term};
use super::{Conflict, Machine, Outcome, solver};
use crate::flow::patterns::starts_with_text;
use crate::summaries::constants;

/// A counter in a loop is exact up to this size, and then only known to be at least as large.
const MAX_COUNTER: i8 = 3;

impl Machine<'_, '_, '_> {
    pub(super) fn is_int(&self, term: Term) -> bool {
        let base = self.terms.split(term).0.unwrap_or(term);
        matches!(self.terms.kind(term), Kind::Int(_))
            || self
                .state
                .facts_about(base)
                .any(|(fact, holds)| holds && *self.terms.head(fact) == Head::IsInt)
    }

    pub(super) fn assume_int(&mut self, term: Term) -> Outcome {
        match self
            .terms
            .split(term)
            .0
            .filter(|&it| !self.is_int(it) && self.terms.as_constant(it).is_none())
        {
            Some(base) => {
                let is_int = self.terms.make(Head::IsInt, &[base]);
                self.assume(is_int, true)
            }
            None => Ok(()),
        }
    }

    pub(super) fn offset(&mut self, term: Term, distance: i64) -> Term {
        let (base, offset) = self.terms.split(term);
        match (base, offset.checked_add(distance)) {
            (_, None) => self.fresh(Kind::Immutable),
            (None, Some(sum)) => self.terms.int(sum),
            (Some(base), Some(0)) => base,
            (Some(base), Some(sum)) => self.terms.make(Head::Offset(sum), &[base]),
        }
    }

    /// Carries out an operator. Gives its result, and whether it can raise.
    pub(super) fn operator(
        &mut self,
        op: Op,
        operator: BinaryOp,
        [a, b]: [Term; 2],
        raises: bool,
    ) -> Outcome<(Term, bool)> {
        if let Some((a, b)) = self.terms.as_constant(a).zip(self.terms.as_constant(b))
            && constants::refuses(operator, a, b)
        {
            return if raises { Ok((Term::NONE, true)) } else { Err(Conflict) };
        }
        Ok(self
            .arithmetic(op, operator, a, b)
            .unwrap_or_else(|| (self.other_operator(op, operator, a, b), true)))
    }

    fn arithmetic(&mut self, op: Op, operator: BinaryOp, a: Term, b: Term) -> Option<(Term, bool)> {
        let are_ints = self.is_int(a) && self.is_int(b);
        // The first round of `if index % size == 0`.
        if operator == BinaryOp::Modulo && self.terms.as_int(a) == Some(0) && self.is_likely() {
            return Some((a, true));
        }
        let exact = self
            .terms
            .as_int(a)
            .zip(self.terms.as_int(b))
            .and_then(|(a, b)| constants::arithmetic(operator, a, b));
        let shift = match (operator, self.terms.as_int(a), self.terms.as_int(b)) {
            (BinaryOp::Add, None, Some(distance)) => Some((a, distance)),
            (BinaryOp::Add, Some(distance), None) => Some((b, distance)),
            (BinaryOp::Subtract, None, Some(distance)) => Some((a, distance.checked_neg()?)),
            _ => None,
        };
        let is_number = |term| {
            self.terms.as_constant(term).is_none()
                && !matches!(self.terms.kind(term), Kind::Container | Kind::Filled)
        };
        let result = match (exact, shift.filter(|it| is_number(it.0))) {
            (Some(value), _) => self.terms.constant(Constant::Int(value)),
            (_, Some((base, distance))) => {
                // An array is changed where it lies.
                matches!(op, Op::InPlace(_)).then(|| self.change(base));
                self.offset(base, distance)
            }
            _ if are_ints
                && matches!(operator, BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply) =>
            {
                let least = match (self.terms.kind(a), self.terms.kind(b), operator) {
                    (Kind::Int(Some(a @ 0..)), Kind::Int(Some(b @ 0..)), BinaryOp::Add) => {
                        Some(a.saturating_add(b).min(MAX_COUNTER + 1))
                    }
                    _ => None,
                };
                return Some((
                    self.terms.make(Head::Binary(operator, Kind::Int(least)), &[a, b]),
                    false,
                ));
            }
            _ => return None,
        };
        // A counter would otherwise make a new term in each round.
        let (base, distance) = self.terms.split(result);
        let is_counting = base.is_none() || matches!(self.terms.head(a), Head::Offset(_));
        let limit = if base.is_none() { MAX_COUNTER } else { 1 };
        if is_counting && distance.unsigned_abs() > limit as u64 && self.is_in_loop() {
            let kind = match self.terms.kind(result) {
                Kind::Int(least) => {
                    Kind::Int(least.filter(|&it| it >= 0).map(|it| it.min(MAX_COUNTER + 1)))
                }
                _ if are_ints => Kind::Int(None),
                kind => kind,
            };
            return Some((self.fresh(kind), !are_ints));
        }
        Some((result, !are_ints))
    }

    fn other_operator(&mut self, op: Op, operator: BinaryOp, a: Term, b: Term) -> Term {
        if operator == BinaryOp::Modulo && self.terms.as_constant(a).is_some_and(starts_with_text) {
            return self.fresh(Kind::Filled);
        }
        let (kind, is_in_place) = (self.terms.kind(a), matches!(op, Op::InPlace(_)));
        let is_filled = operator == BinaryOp::Add
            && [a, b].into_iter().any(|side| {
                let view = self.view(side);
                self.known_length(view).is_some_and(|length| length > 0)
                    || solver::is_filled(self.terms, view)
            });
        let is_list = [a, b].into_iter().any(|side| self.terms.kind(side) == Kind::Container);
        if is_in_place {
            self.change(a);
        }
        let result = match (is_in_place && kind == Kind::Container, is_filled) {
            (true, _) => a,
            (false, true) if !is_list => return self.fresh(Kind::Filled),
            (false, true) => self.fresh(Kind::Container),
            (false, false) if is_in_place && !kind.is_immutable() => self.fresh(Kind::Object),
            (false, false) => {
                let views = [self.view(a), self.view(b)];
                return self.terms.make(Head::Binary(operator, Kind::Object), &views);
            }
        };
        if is_filled {
            self.fill(result);
        }
        result
    }
}

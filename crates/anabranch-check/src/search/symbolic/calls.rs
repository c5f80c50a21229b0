//! The results and the effects of calls.

use anabranch_ir::{Name, Op, Value};
use smallvec::SmallVec;

use super::term::{Head, Kind, Term};
use super::{Machine, Outcome};
use crate::search::callee::Callee;

impl<'m> Machine<'m> {
    /// The name of the builtin that a term is.
    pub(super) fn builtin_name(&self, term: Term) -> Option<&'m str> {
        let Head::Global(slot, _) = *self.terms.head(term) else { return None };
        let body = self.problem.body;
        Some(self.problem.flow.accesses.name(body.function, slot))
            .filter(|name| body.module.is_unshadowed(name))
    }

    /// The object whose method a callee is.
    fn receiver(&mut self, callee: Value) -> Option<Term> {
        let method = self.wants(callee).then(|| self.value(callee))?;
        let is_bound = matches!(self.terms.head(method), Head::Method | Head::Attribute);
        is_bound.then(|| self.terms.object(self.terms.arguments(method)[0]))
    }

    /// Forgets the contents of the values that unknown code is given.
    pub(super) fn hand_over(&mut self, values: &[Value]) {
        for &value in values {
            if self.wants(value) {
                let term = self.value(value);
                self.change(term);
            }
        }
    }

    /// Carries out a call. Gives its result, and whether it is sure not to raise.
    pub(super) fn call(&mut self, operands: &[Value], raises: bool) -> Outcome<(Term, bool)> {
        let (callee, arguments) = (operands[0], &operands[1..]);
        let result = match self.problem.callee(self.inst) {
            Callee::Unknown(kind) => {
                if let Some(receiver) = self.receiver(callee) {
                    self.change(receiver);
                }
                self.hand_over(arguments);
                self.forget_volatile();
                self.fresh(kind)
            }
            kind @ (Callee::Add | Callee::Extend) => {
                let receiver = self.receiver(callee);
                let is_builtin = receiver.is_some_and(|it| self.terms.kind(it) == Kind::Container);
                if let Some(receiver) = receiver {
                    let is_filled =
                        (kind == Callee::Add && !raises) || self.truth(receiver) == Term::TRUE;
                    if is_filled { self.fill(receiver) } else { self.change(receiver) }
                }
                if !is_builtin {
                    self.hand_over(arguments);
                    self.forget_volatile();
                }
                self.fresh(Kind::Unknown)
            }
            Callee::Harmless(kind) => self.fresh(kind),
            Callee::Exception(class) => {
                return Ok((self.fresh(Kind::Exception(Some(class))), true));
            }
            Callee::Pure(name, kind) => self.pure_call(name, kind, callee, arguments),
            Callee::Bool => {
                let value = self.value(arguments[0]);
                self.truth(value)
            }
            Callee::Length => {
                let value = self.value(arguments[0]);
                self.length(value)
            }
            Callee::IsInstance => {
                let (object, classes) = (self.value(arguments[0]), self.value(arguments[1]));
                return Ok((self.is_instance(object, classes), true));
            }
            Callee::Super => match self.problem.implicit_read(self.inst) {
                Some(receiver) => self.read(receiver),
                None => self.fresh(Kind::Unknown),
            },
            Callee::Range => return self.range(arguments, raises),
            Callee::Enumerate => {
                let iterable = self.raw_value(arguments[0]);
                let start = match arguments.get(1) {
                    Some(&start) => self.value(start),
                    None => self.terms.int(0),
                };
                self.terms.make(Head::Enumerate, &[iterable, start])
            }
            Callee::Zip => {
                let parts: SmallVec<[_; 4]> =
                    arguments.iter().map(|&a| self.raw_value(a)).collect();
                self.terms.make(Head::Zip, &parts)
            }
            Callee::Over(kind) => {
                match arguments
                    .first()
                    .map(|&a| self.raw_value(a))
                    .or_else(|| self.receiver(callee))
                {
                    Some(source) => self.terms.make(Head::Over(kind), &[source]),
                    None if kind == Kind::Container => {
                        return Ok((self.container(Head::Sequence, &[]), true));
                    }
                    None => self.fresh(kind),
                }
            }
            Callee::Count => {
                let start = match *arguments {
                    [] => Some(self.terms.int(0)),
                    [start] if self.has_no_keywords() => Some(self.value(start)),
                    _ => None,
                };
                self.terms.make(Head::Endless, start.as_slice())
            }
            Callee::Split => self.split(arguments[0]),
        };
        Ok((result, false))
    }

    fn has_no_keywords(&self) -> bool {
        self.problem.body.function.op(self.inst) == Op::Call(Default::default())
    }

    fn pure_call(&mut self, name: Name, kind: Kind, callee: Value, arguments: &[Value]) -> Term {
        let mut inputs: SmallVec<[_; 4]> = self.receiver(callee).into_iter().collect();
        inputs.extend(arguments.iter().map(|&argument| self.value(argument)));
        if inputs.iter().any(|&input| self.terms.kind(input) == Kind::Iterator) {
            return self.fresh(kind);
        }
        // `getattr` and `hasattr` see an assignment to the attribute.
        inputs.extend(
            self.problem
                .reflected_attribute(self.inst)
                .map(|attribute| self.terms.make(Head::Field(attribute), &[])),
        );
        inputs.iter_mut().for_each(|input| *input = self.view(*input));
        self.terms.make(Head::Call(name, kind), &inputs)
    }

    fn range(&mut self, arguments: &[Value], raises: bool) -> Outcome<(Term, bool)> {
        let mut bounds: SmallVec<[_; 3]> = arguments.iter().map(|&a| self.value(a)).collect();
        if bounds.len() == 1 {
            bounds.insert(0, self.terms.int(0));
        }
        let step = bounds.get(2).map_or(Some(1), |&step| self.terms.as_int(step));
        let Some(step) = step.filter(|&step| step != 0) else {
            return Ok((self.fresh(Kind::Immutable), false));
        };
        let mut are_ints = true;
        for &bound in &bounds[..2] {
            if !matches!(self.terms.kind(bound), Kind::Int(_)) {
                are_ints = false;
                if !raises && self.terms.as_constant(bound).is_none() {
                    let is_int = self.terms.make(Head::IsInt, &[bound]);
                    self.assume(is_int, true)?;
                }
            }
        }
        Ok((self.terms.make(Head::Range(step), &bounds[..2]), are_ints))
    }

    fn split(&mut self, separator: Value) -> Term {
        let (separator, parts) = (self.value(separator), self.fresh(Kind::Container));
        let is_none = self.identical(separator, Term::NONE);
        // Such as `os.sep`.
        let is_setting = matches!(self.terms.head(separator), Head::Attribute | Head::Global(..));
        if is_setting || self.entails(is_none, false) {
            self.fill(parts);
        }
        parts
    }
}

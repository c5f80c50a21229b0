//! The functions of the library that the machine carries out itself.

use anabranch_ir::{CompareOp, Op, Value};
use smallvec::SmallVec;

use super::operations::{Evaluated, NOTHING, risky, sure};
use super::term::{Head, Kind, Term};
use super::{Machine, Outcome, solver};
use crate::search::calls::Intrinsic;

impl Machine<'_, '_, '_> {
    fn raw_values(&mut self, values: &[Value]) -> SmallVec<[Term; 4]> {
        values.iter().map(|&value| self.raw_value(value)).collect()
    }

    pub(super) fn intrinsic(&mut self, intrinsic: Intrinsic, raises: bool) -> Outcome<Evaluated> {
        let (arguments, receiver) =
            (&self.function.operands(self.inst)[1..], self.context.receiver(self.inst));
        let result = match intrinsic {
            Intrinsic::Exception => return Ok(sure(self.fresh(Kind::Exception(None)))),
            Intrinsic::IsInstance => {
                let (object, classes) = (self.value(arguments[0]), self.value(arguments[1]));
                let is_class =
                    |&it: &Term| matches!(self.terms.head(it), Head::Known(_) | Head::Concrete(..));
                let can_raise = !solver::alternatives(self.terms, &classes).iter().all(is_class);
                return Ok(Evaluated {
                    result: Some(self.is_instance(object, classes)),
                    can_raise,
                });
            }
            Intrinsic::Range => return self.range(arguments, raises),
            Intrinsic::Collect if arguments.is_empty() => {
                return Ok(sure(self.container(Head::Sequence, &[])));
            }
            Intrinsic::Length => {
                let value = self.value(arguments[0]);
                let can_raise = !self.is_sized(value) || self.terms.kind(value).may_be_none();
                (!raises)
                    .then(|| self.assume_present(value).and_then(|()| self.assume_sized(value)))
                    .transpose()?;
                return Ok(Evaluated { result: Some(self.length(value)), can_raise });
            }
            _ if raises => return Ok(NOTHING),
            Intrinsic::Bool => {
                let value = self.value(arguments[0]);
                self.truth(value)
            }
            Intrinsic::Super => match self.context.implicit_read(self.inst) {
                Some(receiver) => self.read(receiver)?,
                None => self.fresh(Kind::Unknown),
            },
            Intrinsic::Enumerate => {
                let start =
                    arguments.get(1).map(|&it| self.value(it)).unwrap_or_else(|| self.terms.int(0));
                let iterable = self.raw_value(arguments[0]);
                self.terms.make(Head::Enumerate, &[iterable, start])
            }
            Intrinsic::Zip | Intrinsic::Chain => {
                let parts = self.raw_values(arguments);
                self.terms
                    .make(if intrinsic == Intrinsic::Zip { Head::Zip } else { Head::Chain }, &parts)
            }
            Intrinsic::Collect | Intrinsic::Iterate | Intrinsic::View => {
                let source = self.raw_value(
                    receiver
                        .filter(|_| intrinsic == Intrinsic::View)
                        .unwrap_or_else(|| arguments[0]),
                );
                let kind = match intrinsic {
                    Intrinsic::Collect => Kind::Container,
                    Intrinsic::Iterate => Kind::Iterator,
                    _ => Kind::Object,
                };
                self.terms.make(Head::Over(kind), &[source])
            }
            Intrinsic::Filter => {
                let source = self.raw_value(arguments[arguments.len() - 1]);
                let is_cursor = matches!(self.terms.head(source), Head::Cursor(_));
                let source = if is_cursor { self.terms.arguments(source)[0] } else { source };
                self.terms.make(Head::Filter, &[source])
            }
            Intrinsic::Count => {
                let start = match *arguments {
                    [] => Some(self.terms.int(0)),
                    [start] if self.function.op(self.inst) == Op::Call(Default::default()) => {
                        Some(self.value(start))
                    }
                    _ => None,
                };
                self.terms.make(Head::Endless, start.as_slice())
            }
            Intrinsic::Split => self.split(arguments[0]),
            Intrinsic::Any | Intrinsic::All => {
                self.quantify(arguments[0], intrinsic == Intrinsic::All)?
            }
            Intrinsic::Max | Intrinsic::Min => {
                self.extreme(arguments, intrinsic == Intrinsic::Max)?
            }
            Intrinsic::Occurrences => {
                let pair = receiver.map(|it| (self.value(it), self.value(arguments[0])));
                pair.and_then(|(sequence, item)| self.occurrences(sequence, item))
                    .unwrap_or_else(|| self.pure_call())
            }
            Intrinsic::Pure => self.pure_call(),
        };
        Ok(risky(result))
    }

    fn pure_call(&mut self) -> Term {
        let (context, operands) = (self.context, self.function.operands(self.inst));
        let objects = self.function.result(self.inst).map(|result| context.objects(result));
        let kind = objects.map_or(Kind::Unknown, |objects| self.kind_of(&objects, false));
        let is_method = matches!(
            &context.objects(operands[0])[0],
            crate::summaries::Object::Function(it) if it.has_receiver()
        );
        let values = context
            .receiver(self.inst)
            .filter(|_| is_method)
            .into_iter()
            .chain(operands[1..].iter().copied());
        let mut inputs: SmallVec<[_; 4]> = values.map(|it| self.value(it)).collect();
        let is_spent = inputs.iter().any(|&input| self.terms.kind(input) == Kind::Iterator);
        let Some(callee) =
            self.terms.object_id(&context.objects(operands[0])[0]).filter(|_| !is_spent)
        else {
            return self.fresh(kind);
        };
        inputs.iter_mut().for_each(|input| *input = self.view(*input));
        self.terms.make(Head::Pure(callee, kind), &inputs)
    }

    fn range(&mut self, arguments: &[Value], raises: bool) -> Outcome<Evaluated> {
        let mut bounds: SmallVec<[_; 3]> = arguments.iter().map(|&it| self.value(it)).collect();
        if bounds.len() == 1 {
            bounds.insert(0, self.terms.int(0));
        }
        let step = bounds.get(2).map_or(Some(1), |&step| self.terms.as_int(step));
        let Some(step) = step.filter(|&step| step != 0) else {
            return Ok(risky(self.fresh(Kind::Immutable)));
        };
        let can_raise = !bounds.iter().all(|&bound| self.is_int(bound));
        for &bound in bounds.iter().filter(|_| !raises) {
            self.assume_present(bound)?;
            self.assume_int(bound)?;
        }
        Ok(Evaluated { result: Some(self.terms.make(Head::Range(step), &bounds[..2])), can_raise })
    }

    fn split(&mut self, separator: Value) -> Term {
        let is_text = self
            .context
            .objects(separator)
            .iter()
            .all(|it| matches!(it, crate::summaries::Object::Instance { .. }));
        let (separator, parts) = (self.value(separator), self.fresh(Kind::Container));
        let is_none = self.identical(separator, Term::NONE);
        if is_text || self.entails(is_none, false) {
            self.fill(parts);
        }
        parts
    }

    /// `all` is false, and `any` true, only of something that has an item.
    fn quantify(&mut self, argument: Value, is_all: bool) -> Outcome<Term> {
        let iterable = self.raw_value(argument);
        let source = if *self.terms.head(iterable) == Head::Filter {
            self.terms.arguments(iterable)[0]
        } else {
            iterable
        };
        let view = (source == iterable && self.is_sized(iterable)).then(|| self.view(iterable));
        if let Some(items) = view.and_then(|view| self.items(view)) {
            let parts: SmallVec<[_; 4]> = items.into_iter().map(|item| self.truth(item)).collect();
            return Ok(if is_all { self.all(&parts) } else { self.any(&parts) });
        }
        let has_item = self.has_item(source, 0);
        let answer = self.pure_call();
        let truth = self.truth(answer);
        if let Some(has_item) = has_item {
            let is_vacuous = self.with_outcome(truth, is_all);
            let either = self.any(&[is_vacuous, has_item]);
            self.assume(either, true)?;
        }
        Ok(truth)
    }

    fn extreme(&mut self, arguments: &[Value], is_max: bool) -> Outcome<Term> {
        let terms: SmallVec<[_; 4]> = arguments.iter().map(|&it| self.value(it)).collect();
        let kind =
            if terms.iter().all(|&it| self.is_int(it)) { Kind::Int(None) } else { Kind::Object };
        let callee =
            self.terms.object_id(&self.context.objects(self.function.operands(self.inst)[0])[0]);
        let result = match callee {
            Some(callee) => self.terms.make(Head::Pure(callee, kind), &terms),
            None => self.fresh(kind),
        };
        for term in terms {
            let is_beyond = self.compare(
                if is_max { CompareOp::Less } else { CompareOp::Greater },
                result,
                term,
            );
            self.assume(is_beyond, false)?;
        }
        Ok(result)
    }
}

//! Reading and writing variables and globals.

use anabranch_ir::{Constant, Op, Storage, UnaryOp, Value, Variable};
use smallvec::SmallVec;

use super::state::Place;
use super::term::{Head, Kind, Term};
use super::{Conflict, Machine, Outcome};
use crate::accesses::{Action, Slot};
use crate::module::ScopeId;
use crate::patterns::{global_name, producer};
use crate::search::slice::Slice;

/// How deeply a module's constant is followed into displays and other constants.
const MAX_CONSTANT_DEPTH: u32 = 3;

const CONCRETE_CLASSES: [&str; 9] =
    ["str", "bytes", "int", "float", "list", "tuple", "dict", "set", "frozenset"];

/// The flag that is true only for type checkers.
pub(super) const TYPE_CHECKING: &str = "TYPE_CHECKING";

/// Whether a name is written as constants are.
pub(super) fn is_in_capitals(name: &str) -> bool {
    name.len() > 1 && name.contains(char::is_uppercase) && !name.contains(char::is_lowercase)
}

impl Machine<'_> {
    fn binding(&self, slot: Slot) -> Term {
        let entry = self.state.places.get(&Place::Slot(slot));
        entry.copied().unwrap_or_else(|| self.problem.initial_binding(slot))
    }

    pub(crate) fn is_unbound(&self, slot: Slot) -> bool {
        self.binding(slot) == Term::UNBOUND
    }

    /// Carries out an access, or checks that it can raise.
    pub(super) fn access(&mut self, slot: Slot, action: Action, raises: bool) -> Outcome {
        let function = self.problem.body.function;
        let traits = self.problem.traits(slot);
        let fails = action.needs_value() && self.is_unbound(slot);
        if raises {
            if self.follows(Slice::follows_exceptions) {
                let variable = self.problem.flow.accesses.variable(slot);
                let is_local =
                    variable.is_some_and(|it| function.variable(it).storage == Storage::Local);
                let class = if is_local { "UnboundLocalError" } else { "NameError" };
                let error = self.fresh(Kind::Exception(Some(class)));
                self.state.places.insert(Place::Raised, error);
            }
            return if fails || traits.may_be_missing { Ok(()) } else { Err(Conflict) };
        }
        if fails {
            self.bind(slot, Term::ANYTHING);
        }
        match action {
            Action::Read | Action::Peek => {
                if let Some(result) = function.result(self.inst).filter(|&r| self.wants(r)) {
                    let term = self.read(slot);
                    self.define(result, term);
                }
            }
            Action::Write => {
                let value = function.operands(self.inst)[0];
                let is_plain = !matches!(function.op(self.inst), Op::Restore(_) | Op::SetCell(_));
                let term = if is_plain && self.follows(|slice| slice.understands(self.inst)) {
                    self.value(value)
                } else {
                    Term::ANYTHING
                };
                // `node = node.next` would otherwise make a new term in each round.
                let old = self.binding(slot);
                let grows =
                    term != old && self.terms.weight(old) > 0 && self.terms.contains(term, old);
                let term = if grows && self.is_in_loop() { self.like(term) } else { term };
                self.bind(slot, term);
            }
            Action::Delete | Action::Clear => {
                self.bind(slot, if traits.is_doubtful { Term::UNBOUND } else { Term::ANYTHING });
            }
            Action::Capture => {}
        }
        if fails { Err(Conflict) } else { Ok(()) }
    }

    pub(super) fn is_in_loop(&self) -> bool {
        self.problem.terrain.is_in_loop(self.problem.body.function.block_of(self.inst))
    }

    fn bind(&mut self, slot: Slot, term: Term) {
        self.state.places.insert(Place::Slot(slot), term);
    }

    pub(super) fn read(&mut self, slot: Slot) -> Term {
        match self.binding(slot) {
            Term::UNBOUND => self.fresh(Kind::Unknown),
            Term::ANYTHING => self.fixed_value(slot).unwrap_or_else(|| {
                let kind = self.kind_of_argument(slot);
                let symbol =
                    self.unused(|serial| Head::Symbol { site: !slot.0, serial, kind }, &[]);
                self.bind(slot, symbol);
                symbol
            }),
            term => term,
        }
    }

    /// Forgets the values that other functions of the file can assign.
    pub(super) fn forget_volatile(&mut self) {
        for &slot in &self.problem.volatile {
            if !self.is_unbound(slot) || self.problem.traits(slot).is_bound_by_calls {
                self.bind(slot, Term::ANYTHING);
            }
        }
    }

    fn kind_of_argument(&self, slot: Slot) -> Kind {
        let (body, accesses) = (self.problem.body, &self.problem.flow.accesses);
        let is_scalar = |variable: Variable| {
            body.function.variable(variable).parameter.is_some()
                && body.module.is_declared_scalar(body.scope, variable)
        };
        let is_kept = !accesses.has(slot, Action::Write) && !self.problem.traits(slot).is_volatile;
        if is_kept && accesses.variable(slot).is_some_and(is_scalar) {
            Kind::Scalar
        } else {
            Kind::Unknown
        }
    }

    /// The value of a global that stays the same while the function runs.
    fn fixed_value(&mut self, slot: Slot) -> Option<Term> {
        let (body, accesses) = (self.problem.body, &self.problem.flow.accesses);
        if accesses.variable(slot).is_some()
            || accesses.has(slot, Action::Write)
            || self.problem.traits(slot).is_volatile
        {
            return None;
        }
        if let Some(&known) = self.fixed.get(&slot) {
            return known;
        }
        let name = accesses.name(body.function, slot);
        let constant = body.module.constant(name).and_then(|value| self.module_value(value, 0));
        let constant = constant.or((name == TYPE_CHECKING).then_some(Term::FALSE));
        let is_concrete = CONCRETE_CLASSES.contains(&name) && body.module.is_unshadowed(name);
        let head = match body.function.find_name(name) {
            Some(class) if is_concrete => Head::Concrete(class),
            _ => Head::Global(slot, is_in_capitals(name)),
        };
        let term = constant.unwrap_or_else(|| self.terms.make(head, &[]));
        *self.fixed.entry(slot).or_insert(Some(term))
    }

    /// The term of a value in the module's body, if it says more than the value's name does.
    fn module_value(&mut self, value: Value, depth: u32) -> Option<Term> {
        let module = self.problem.body.module;
        let top = module.function(ScopeId::TOP);
        let (op, operands) = producer(top, value).filter(|_| depth <= MAX_CONSTANT_DEPTH)?;
        let mut items = |step: usize| -> Option<SmallVec<[Term; 8]>> {
            let item = |&item: &Value| {
                // A list inside a constant can still change.
                let is_mutable =
                    matches!(producer(top, item), Some((Op::List | Op::Set | Op::Dict, _)));
                let known = (!is_mutable).then(|| self.module_value(item, depth + 1)).flatten();
                known.unwrap_or_else(|| self.terms.make(Head::Foreign(item, Kind::Unknown), &[]))
            };
            module
                .is_complete_display(value)
                .then(|| operands.iter().step_by(step).map(item).collect())
        };
        match (op, operands) {
            (Op::Const(constant), _) => Some(self.terms.constant(top.constant(constant).clone())),
            (Op::Unary(UnaryOp::Negate), &[operand]) => match *top.constant_of(operand)? {
                Constant::Int(number) => Some(self.terms.int(number.checked_neg()?)),
                _ => None,
            },
            (Op::Tuple | Op::List, _) => {
                items(1).map(|items| self.terms.make(Head::Sequence, &items))
            }
            (Op::Set, _) => items(1).map(|keys| self.terms.make(Head::Members, &keys)),
            (Op::Dict, _) => items(2).map(|keys| self.terms.make(Head::Members, &keys)),
            (Op::LoadName(name), _) => {
                self.module_value(module.constant(top.name(name))?, depth + 1)
            }
            (Op::Call(_), &[callee, ref arguments @ ..]) => {
                match (
                    global_name(top, callee).filter(|name| module.is_unshadowed(name))?,
                    arguments,
                ) {
                    ("object", []) => {
                        Some(self.terms.make(Head::Foreign(value, Kind::Unique), &[]))
                    }
                    ("frozenset", &[items]) => {
                        let items = self.module_value(items, depth + 1)?;
                        let count = self.known_length(items);
                        let ordered = count.and_then(|count| {
                            (0..count).map(|index| self.known_item(items, index)).collect()
                        });
                        let keys = ordered.or_else(|| self.items(items))?;
                        Some(self.terms.make(Head::Members, &keys))
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }
}

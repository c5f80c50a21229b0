//! Reading and writing variables and globals.

use anabranch_ir::{FunctionKind, Op, Role, Storage};

use super::term::{Head, Kind, Term};
use super::{Conflict, Machine, Outcome};
use crate::flow::{Action, ScopeId, Slot};
use crate::search::context::starts_unbound;
use crate::summaries::{Expr, Object, Objects};

/// Whether a name is written as constants are.
pub(super) fn is_in_capitals(name: &str) -> bool {
    name.len() > 1 && name.contains(char::is_uppercase) && !name.contains(char::is_lowercase)
}

impl Machine<'_, '_, '_> {
    /// Whether the search follows if a slot has a value. Others count as always bound.
    fn is_followed(&self, slot: Slot) -> bool {
        self.context.traits(slot).is_doubtful || self.task.goal.slot() == Some(slot)
    }

    pub(super) fn starts_unbound(&self, slot: Slot) -> bool {
        self.task.goal.entry.unbound == Some(slot)
            || (self.is_followed(slot)
                && starts_unbound(self.function, &self.context.flow.accesses, slot))
    }

    pub(crate) fn is_unbound(&self, slot: Slot) -> bool {
        self.state
            .store
            .slots
            .get(slot)
            .map_or_else(|| self.starts_unbound(slot), |it| it == Term::UNBOUND)
    }

    /// Carries out an access, or checks that it can raise.
    pub(super) fn access(&mut self, slot: Slot, action: Action, raises: bool) -> Outcome {
        let (function, accesses) = (self.function, &self.context.flow.accesses);
        let can_fail = self.context.traits(slot).can_fail
            || self.task.goal.entry.unbound == Some(slot)
            || action == Action::Delete;
        let fails = action.needs_value() && can_fail && self.is_unbound(slot);
        if raises {
            let is_local = accesses
                .variable(slot)
                .is_some_and(|it| function.variable(it).storage == Storage::Local);
            self.raise_builtin(if is_local { "UnboundLocalError" } else { "NameError" });
            // The edge is open for a global only if it may be missing.
            let may_be_missing =
                accesses.variable(slot).is_none() && !accesses.has(slot, Action::Write);
            return if fails || may_be_missing { Ok(()) } else { Err(Conflict) };
        }
        if fails {
            self.bind(slot, Term::ANYTHING);
        }
        match action {
            Action::Read | Action::Peek => {
                if let Some(result) = function.result(self.inst).filter(|&it| self.wants(it)) {
                    let term = self.read(slot)?;
                    self.define(result, term);
                }
            }
            Action::Write => self.write(slot),
            Action::Delete | Action::Clear => {
                self.bind(slot, if self.is_followed(slot) { Term::UNBOUND } else { Term::ANYTHING })
            }
            Action::Capture => {}
        }
        if fails { Err(Conflict) } else { Ok(()) }
    }

    fn write(&mut self, slot: Slot) {
        let is_plain = !matches!(self.function.op(self.inst), Op::Restore(_) | Op::SetCell(_));
        let is_only = || {
            let (scopes, name) = (&self.context.resolver.scopes, self.context.slot_name(slot));
            self.context.aliases().writes(slot).len() == 1
                && scopes.stores(ScopeId::TOP, name).len() <= 1
        };
        let is_definition =
            matches!(self.function.origin(self.inst).role, Role::Import | Role::Definition);
        let term = if !is_plain || !self.task.slice.understands(self.inst) {
            Term::ANYTHING
        } else if self.context.body.scope == ScopeId::TOP && is_definition && is_only() {
            // It is then the same term that the module's functions have for it.
            self.entry(slot).0
        } else {
            self.value(self.function.operands(self.inst)[0])
        };
        // `node = node.next` would otherwise make a new term in each round.
        let old =
            self.state.store.slots.get(slot).or_else(|| self.entries.get(&slot).map(|it| it.0));
        let grows = old.is_some_and(|old| {
            term != old && self.terms.weight(old) > 0 && self.terms.contains(term, old)
        });
        let is_offset =
            matches!(self.terms.head(term), Head::Offset(_)) && self.terms.weight(term) <= 2;
        let term = if grows && !is_offset && self.is_in_loop() { self.like(term) } else { term };
        self.bind(slot, term);
    }

    pub(super) fn bind(&mut self, slot: Slot, term: Term) {
        self.state.store.slots.insert(slot, term);
    }

    pub(super) fn read(&mut self, slot: Slot) -> Outcome<Term> {
        match self.state.store.slots.get(slot) {
            _ if self.is_unbound(slot) => Ok(self.fresh(Kind::Unknown)),
            Some(Term::ANYTHING) => {
                let symbol = self.unused(
                    |serial| Head::Symbol { site: !slot.0, serial, kind: Kind::Unknown },
                    &[],
                );
                self.bind(slot, symbol);
                Ok(symbol)
            }
            Some(term) => Ok(term),
            None => {
                let (term, condition) = self.entry(slot);
                condition.map_or(Ok(()), |condition| self.assume(condition, true))?;
                Ok(term)
            }
        }
    }

    /// What a slot holds on entry, and what is known of that.
    fn entry(&mut self, slot: Slot) -> (Term, Option<Term>) {
        if let Some(&known) = self.entries.get(&slot) {
            return known;
        }
        let (context, name) = (self.context, self.context.slot_name(slot));
        let is_global = context.flow.accesses.variable(slot).is_none();
        let objects = match context.parameter_index(slot) {
            Some(0) if matches!(name, "self" | "cls") => self.receiver_objects(slot),
            Some(index) => context.resolver.parameter(context.body.scope, index),
            None if is_global && !context.traits(slot).is_volatile => self.global_objects(name),
            None => [Object::Unknown].into(),
        };
        let exact =
            if let ([only], true) = (&objects[..], is_global) { self.object(only) } else { None };
        let entry = exact.map(|term| (term, None)).unwrap_or_else(|| {
            let may_be_none = !is_global
                && context.aliases().is_tested_for_none(context.aliases().class_of_slot(slot));
            let term = self.terms.make(
                Head::Entry(
                    slot,
                    self.kind_of(&objects, may_be_none),
                    is_global && is_in_capitals(name),
                ),
                &[],
            );
            (term, self.constraint(term, &objects, may_be_none))
        });
        *self.entries.entry(slot).or_insert(entry)
    }

    /// Only a member of an enumeration says enough to be worth reading the bases of its class.
    fn receiver_objects(&self, slot: Slot) -> Objects {
        let (context, aliases) = (self.context, self.context.aliases());
        let is_test = |it| {
            matches!(self.function.op(it), Op::Compare(_) | Op::Is | Op::IsNot | Op::In | Op::NotIn)
        };
        aliases
            .uses(aliases.class_of_slot(slot))
            .any(is_test)
            .then(|| context.resolver.parameter(context.body.scope, 0))
            .filter(|objects| objects.iter().all(|it| matches!(it, Object::Member(..))))
            .unwrap_or_else(|| [Object::Unknown].into())
    }

    fn global_objects(&self, name: &str) -> Objects {
        let (scopes, function) =
            (&self.context.resolver.scopes, self.context.resolver.scopes.function(ScopeId::TOP));
        // Reading another file for a class would only tell it from other classes.
        let is_imported = |&store: &_| function.origin(store).role == Role::Import;
        let is_class = name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase);
        if (is_class && scopes.stores(ScopeId::TOP, name).iter().any(is_imported))
            || function.info.kind != FunctionKind::Module
        {
            return [Object::Unknown].into();
        }
        self.context.resolver.evaluate(ScopeId::TOP, &Expr::Global(name.into()))
    }

    /// Forgets the values that other functions can assign, if `is_assigned` says that they do.
    pub(super) fn forget_volatile(
        &mut self,
        is_assigned: impl Fn(Slot) -> bool,
        keeps_values: bool,
    ) {
        for &slot in self.context.volatile.iter().filter(|&&slot| is_assigned(slot)) {
            if if self.is_unbound(slot) {
                self.context.traits(slot).is_bound_by_calls
            } else {
                !keeps_values
            } {
                self.bind(slot, Term::ANYTHING);
            }
        }
    }
}

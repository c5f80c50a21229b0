//! Remembers the states in which a search has been at each join, so that it need not go on twice.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::Machine;
use super::state::{Holder, State};
use super::term::Term;
use crate::flow::Slot;

/// What a search does with the paths that meet at a join.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Joining {
    /// Each goes on alone. Their number can double with each test.
    Apart,
    /// Those on which the same variables are unbound go on as one, with what they have in common,
    /// as in Das, Lerner and Seigle, "ESP: Path-Sensitive Program Verification in Polynomial Time"
    /// (2002). This can prove a read safe, but a path that it finds may not exist.
    Merged,
}

pub(crate) struct Visits {
    joining: Joining,
    /// By the join, and a hash that is equal for the states that can stand for each other.
    states: FxHashMap<(u32, u64), SmallVec<[State; 1]>>,
}

impl Visits {
    pub(crate) fn new(joining: Joining) -> Self {
        Self { joining, states: FxHashMap::default() }
    }

    /// Notes the machine's state, which may become a merged one. Tells whether the search can
    /// learn anything by going on.
    pub(crate) fn arrive(&mut self, join: u32, machine: &mut Machine, live: &[Holder]) -> bool {
        let hash = match self.joining {
            Joining::Apart => FxBuildHasher.hash_one(&machine.state.store),
            Joining::Merged => FxBuildHasher.hash_one(machine.changed_bindings(&machine.state)),
        };
        let alike = self.states.entry((join, hash)).or_default();
        machine.exert(2 * alike.len());
        let binds_the_same = |earlier: &State| {
            machine.changed_bindings(earlier) == machine.changed_bindings(&machine.state)
        };
        if self.joining == Joining::Merged
            && let Some(index) = alike.iter().position(binds_the_same)
        {
            let earlier = alike.swap_remove(index);
            machine.merge(&earlier);
            machine.collect(live);
            alike.push(machine.state.clone());
            return !earlier.subsumes(&machine.state);
        }
        let is_new = !alike.iter().any(|earlier| earlier.subsumes(&machine.state));
        alike.extend(is_new.then(|| machine.state.clone()));
        is_new
    }
}

impl Machine<'_, '_, '_> {
    /// How far a state has come, and the slots that are bound in it and were not at the start, or
    /// the other way round.
    fn changed_bindings(&self, state: &State) -> (u8, SmallVec<[Slot; 4]>) {
        let slots = state.store.slots.entries().iter();
        let changed =
            slots.filter(|&&(slot, term)| (term == Term::UNBOUND) != self.starts_unbound(slot));
        (state.store.progress, changed.map(|entry| entry.0).collect())
    }

    /// Keeps only what also holds in another state, which has the same slots unbound.
    fn merge(&mut self, other: &State) {
        let (State { store, facts }, theirs) = (&mut self.state, &other.store);
        facts.retain(|fact, holds| other.facts.get(fact) == Some(*holds));
        store.values.retain(|value, term| theirs.values.get(value) == Some(*term));
        store.heap.retain(|key, term| theirs.heap.get(key) == Some(*term));
        store.raised = store.raised.filter(|_| store.raised == theirs.raised);
        store.handled = store.handled.filter(|_| store.handled == theirs.handled);
        let slots = store.slots.entries().iter().chain(theirs.slots.entries()).map(|entry| entry.0);
        let differing: SmallVec<[_; 8]> =
            slots.filter(|&slot| store.slots.get(slot) != theirs.slots.get(slot)).collect();
        differing.into_iter().for_each(|slot| store.slots.insert(slot, Term::ANYTHING));
    }
}

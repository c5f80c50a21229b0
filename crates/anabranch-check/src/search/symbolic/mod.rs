//! Runs instructions on symbolic values, and finds the steps that contradict earlier ones.

mod calls;
mod conditions;
mod exceptions;
mod expressions;
mod facts;
mod heap;
mod intrinsics;
mod loops;
mod numbers;
mod operations;
mod orders;
mod slots;
mod solver;
mod sorted;
mod state;
mod tally;
mod term;
mod visits;

use std::cell::Cell;

use anabranch_ir::{Edge, EdgeKind, Function, Inst, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub(super) use self::state::{Holder, State};
use self::tally::Tally;
use self::term::{Head, Kind, Term, Terms};
pub(super) use self::visits::{Joining, Visits};
use super::Context;
use super::aliases::NEVER;
use super::goal::{Condition, Goal, World};
use super::slice::Slice;
use crate::flow::Slot;
use crate::summaries::Word;

/// The most nodes in a term. A larger one is replaced by an unknown.
const MAX_WEIGHT: u32 = 64;

/// A step cannot happen in the state before it.
pub(super) struct Conflict;

type Outcome<T = ()> = Result<T, Conflict>;

/// What lasts from one path of a function to the next.
pub(super) struct Memory {
    terms: Terms,
    /// What each slot holds on entry, and the conditions that hold of it.
    entries: FxHashMap<Slot, (Term, Option<Term>)>,
    /// The position from which code that is not given an object can change it.
    exposure: FxHashMap<Term, u32>,
    words: Vec<Word>,
    tally: Tally,
}

impl Memory {
    pub(super) fn new(world: World) -> Self {
        let (entries, exposure, words, tally) = Default::default();
        Self { terms: Terms::new(world), entries, exposure, words, tally }
    }
}

/// What a replay of one whole path remembers besides its state.
#[derive(Default)]
pub(super) struct Record {
    serial: u32,
    /// The instructions that taught each fact.
    teachers: FxHashMap<Term, SmallVec<[Inst; 2]>>,
    /// The keys of the heap that have been read, and the objects that have been handed on. Only a
    /// first read of an untouched object sees what the caller left.
    touched: FxHashSet<Term>,
    /// The instructions whose facts the latest conflict contradicts.
    blamed: Vec<Inst>,
    /// Values for which a chain of tests has no arm.
    pub(super) leftovers: Vec<(Inst, String)>,
}

impl Record {
    pub(super) fn all_teachers(&self) -> impl Iterator<Item = Inst> {
        self.teachers.values().flatten().copied()
    }
}

/// What stays the same along the paths of one search.
#[derive(Clone, Copy)]
pub(super) struct Task<'t> {
    pub(super) goal: &'t Goal,
    pub(super) slice: &'t Slice,
    /// The instructions that a step has to skip for it to be in doubt.
    pub(super) stakes: &'t [Inst],
}

pub(super) struct Machine<'m, 'c, 'a> {
    pub(super) state: State,
    /// In a replay. A search has small states, which reuse the names of their unknowns.
    pub(super) record: Option<Record>,
    context: &'m Context<'c, 'a>,
    function: &'m Function,
    task: Task<'m>,
    terms: &'m mut Terms,
    entries: &'m mut FxHashMap<Slot, (Term, Option<Term>)>,
    exposure: &'m mut FxHashMap<Term, u32>,
    words: &'m mut Vec<Word>,
    tally: &'m mut Tally,
    /// What the assumptions about the entry have read from the heap. They hold until the object is
    /// handed on.
    pinned: SmallVec<[Term; 2]>,
    /// The instruction being run.
    inst: Inst,
    /// The unknowns made for it, which may not be in the state yet.
    recent: SmallVec<[Term; 4]>,
    /// The work besides running instructions, such as how many facts the solver has been given.
    effort: Cell<usize>,
}

impl<'m, 'c, 'a> Machine<'m, 'c, 'a> {
    /// A machine at the function's entry, unless the goal's assumptions contradict one another.
    pub(super) fn new(
        context: &'m Context<'c, 'a>,
        memory: &'m mut Memory,
        task: Task<'m>,
        record: Option<Record>,
    ) -> Outcome<Self> {
        let Memory { terms, entries, exposure, words, tally } = memory;
        let (state, pinned, recent, effort) = Default::default();
        let (function, inst) = (context.function(), Inst::from_index(0));
        let mut machine = Self {
            state,
            record,
            context,
            function,
            task,
            terms,
            entries,
            exposure,
            words,
            tally,
            pinned,
            inst,
            recent,
            effort,
        };
        machine.assume_entry()?;
        Ok(machine)
    }

    fn is_likely(&self) -> bool {
        self.terms.world == World::Likely
    }

    fn exert(&self, effort: usize) {
        self.effort.set(self.effort.get() + effort);
    }

    /// The effort since this was last asked, in steps of the budget.
    pub(super) fn take_effort(&self) -> usize {
        self.effort.take() / 8
    }

    pub(super) fn take_blamed(&mut self) -> Vec<Inst> {
        self.record.as_mut().map(|record| std::mem::take(&mut record.blamed)).unwrap_or_default()
    }

    /// Gives an edge's arguments to the parameters of its target.
    pub(super) fn pass_arguments(&mut self, edge: &Edge) {
        if self.function.arguments(edge).is_empty() {
            return;
        }
        let pairs =
            self.function.block_parameters(edge.target).iter().zip(self.function.arguments(edge));
        let mut passed = SmallVec::<[_; 4]>::new();
        for (&parameter, &argument) in pairs {
            if self.wants(parameter) {
                passed.push((parameter, self.raw_value(argument)));
            }
        }
        passed.into_iter().for_each(|(parameter, term)| self.define(parameter, term));
    }

    /// Reduces the state to what can still matter.
    pub(super) fn collect(&mut self, live: &[Holder]) {
        self.state.collect(self.terms, live, self.tally);
        let mut slots = std::mem::take(&mut self.state.store.slots);
        slots.retain(|slot, &mut term| term != Term::UNBOUND || !self.starts_unbound(slot));
        self.state.store.slots = slots;
    }

    pub(super) fn waypoints_passed(&self) -> usize {
        self.state.store.progress.into()
    }

    fn pass_waypoints(&mut self, inst: Inst, exit: EdgeKind) {
        let (waypoints, progress) = (&self.task.goal.waypoints, &mut self.state.store.progress);
        if progress
            .checked_sub(1)
            .is_some_and(|last| waypoints[usize::from(last)].undone_by.contains(&inst))
            && exit != EdgeKind::Unwind
        {
            *progress = 0;
        }
        let open = &waypoints[..waypoints.len().min(usize::from(*progress) + 1)];
        if let Some(index) = open.iter().rposition(|it| it.inst == inst && it.exit == exit) {
            *progress = index as u8 + 1;
        }
    }

    pub(super) fn can_meet_goal(&mut self) -> bool {
        let before = self.state.clone();
        let is_met = self.meet_goal().is_ok();
        self.state = before;
        is_met
    }

    /// Whether the state meets the goal, which it assumes. A literal that fails is given.
    pub(super) fn meet_goal(&mut self) -> Result<(), Option<usize>> {
        let goal = self.task.goal;
        self.inst = goal.at;
        self.recent.clear();
        let holds = self.waypoints_passed() == goal.waypoints.len()
            && match goal.condition {
                Condition::Reached => true,
                Condition::Unbound(slot) => self.is_unbound(slot),
                Condition::Bound(slot) => !self.is_unbound(slot),
                Condition::IsNone(value, holds) => {
                    let value = self.value(value);
                    let is_none = self.identical(value, Term::NONE);
                    self.assume(is_none, holds).is_ok()
                }
            };
        holds.then_some(()).ok_or(None)?;
        for (index, (expr, holds)) in
            goal.literals.iter().enumerate().filter(|it| self.task.slice.has_literal(it.0))
        {
            let condition = self.condition(expr);
            self.assume(condition, *holds).map_err(|Conflict| Some(index))?;
        }
        Ok(())
    }

    #[inline]
    fn wants(&self, value: Value) -> bool {
        self.task.slice.wants(value)
    }

    fn define(&mut self, value: Value, term: Term) {
        if self.wants(value) {
            let term = if self.terms.weight(term) > MAX_WEIGHT { self.like(term) } else { term };
            let aliases = self.context.aliases();
            let exposure = aliases.exposure(aliases.class(value));
            if exposure != NEVER {
                let known = self.exposure.entry(term).or_insert(exposure);
                *known = exposure.min(*known);
            }
            self.state.store.values.insert(value, term);
        }
    }

    /// A value's term, which may be an iterable that only a loop understands.
    fn raw_value(&mut self, value: Value) -> Term {
        if let Some(constant) = self.function.constant_of(value) {
            return self.terms.constant(constant.clone());
        }
        self.state.store.values.get(value).unwrap_or_else(|| {
            let symbol = self.fresh(Kind::Unknown);
            self.define(value, symbol);
            symbol
        })
    }

    fn value(&mut self, value: Value) -> Term {
        let raw = self.raw_value(value);
        let settled = self.settle(raw);
        if settled != raw {
            self.define(value, settled);
        }
        settled
    }

    /// The first term of a numbered family that the state does not mention.
    fn unused(&mut self, head: impl Fn(u32) -> Head, arguments: &[Term]) -> Term {
        if let Some(record) = &mut self.record {
            record.serial += 1;
            return self.terms.make(head(record.serial), arguments);
        }
        let mut serial = 0;
        loop {
            let term = self.terms.make(head(serial), arguments);
            if !self.recent.contains(&term) && !self.state.mentions(self.terms, term) {
                self.recent.push(term);
                return term;
            }
            serial += 1;
        }
    }

    fn fresh(&mut self, kind: Kind) -> Term {
        let site = self.inst.index() as u32;
        self.unused(|serial| Head::Symbol { site, serial, kind }, &[])
    }

    /// An unknown of the same kind as a term.
    fn like(&mut self, term: Term) -> Term {
        self.fresh(self.terms.kind(term))
    }

    fn is_in_loop(&self) -> bool {
        self.context.dominance().is_in_loop(self.function.block_of(self.inst))
    }
}

//! Runs instructions on symbolic values, and finds the steps that contradict earlier ones.

mod calls;
mod conditions;
mod constants;
mod loops;
mod objects;
mod operations;
mod slots;
mod solver;
mod state;
mod tally;
mod term;
mod visits;

use std::cell::Cell;

use anabranch_ir::{Edge, Inst, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::state::Place;
pub(super) use self::state::{Holder, State};
use self::tally::Tally;
pub(super) use self::term::Kind;
use self::term::{Head, Term, Terms};
pub(super) use self::visits::{Joining, Visits};
use super::Problem;
use super::slice::Slice;
use crate::accesses::Slot;

/// The most nodes in a term. A larger one is replaced by an unknown.
const MAX_WEIGHT: u32 = 64;

/// A step cannot happen in the state before it.
pub(super) struct Conflict;

type Outcome<T = ()> = Result<T, Conflict>;

/// What lasts from one path of a function to the next.
pub(super) struct Memory {
    terms: Terms,
    /// The value that each slot has when it is first read, if it is always the same.
    fixed: FxHashMap<Slot, Option<Term>>,
    tally: Tally,
}

impl Memory {
    pub(super) fn new() -> Self {
        Self { terms: Terms::new(), fixed: FxHashMap::default(), tally: Tally::default() }
    }
}

/// How much of the code runs.
enum Mode<'m> {
    /// One slice, in states that are small and reuse the names of their symbols.
    Search(&'m Slice),
    /// All of one path, remembering the first and the latest test of each fact.
    Replay { serial: u32, teachers: FxHashMap<Term, [Inst; 2]>, blamed: Vec<Inst> },
}

pub(super) struct Machine<'m> {
    pub(super) state: State,
    problem: &'m Problem<'m>,
    terms: &'m mut Terms,
    fixed: &'m mut FxHashMap<Slot, Option<Term>>,
    tally: &'m mut Tally,
    mode: Mode<'m>,
    /// The instruction being run.
    inst: Inst,
    /// The symbols made for it, which may not be in the state yet.
    recent: SmallVec<[Term; 4]>,
    /// The work besides running instructions, such as how many facts the solver has been given.
    effort: Cell<usize>,
}

impl<'m> Machine<'m> {
    pub(super) fn for_search(
        problem: &'m Problem,
        memory: &'m mut Memory,
        slice: &'m Slice,
    ) -> Self {
        Self::new(problem, memory, Mode::Search(slice))
    }

    pub(super) fn for_replay(problem: &'m Problem, memory: &'m mut Memory) -> Self {
        let mode = Mode::Replay { serial: 0, teachers: FxHashMap::default(), blamed: Vec::new() };
        Self::new(problem, memory, mode)
    }

    fn new(problem: &'m Problem, memory: &'m mut Memory, mode: Mode<'m>) -> Self {
        let Memory { terms, fixed, tally } = memory;
        let (state, inst) = (State::default(), Inst::from_index(0));
        Self {
            state,
            problem,
            terms,
            fixed,
            tally,
            mode,
            inst,
            recent: SmallVec::new(),
            effort: Cell::new(0),
        }
    }

    fn exert(&self, effort: usize) {
        self.effort.set(self.effort.get() + effort);
    }

    /// The effort since this was last asked, in steps of the budget.
    pub(super) fn take_effort(&self) -> usize {
        self.effort.take() / 8
    }

    /// The earlier instructions whose facts a replay has contradicted since this was last asked.
    pub(super) fn take_blamed(&mut self) -> Vec<Inst> {
        if let Mode::Replay { blamed, .. } = &mut self.mode {
            std::mem::take(blamed)
        } else {
            Vec::new()
        }
    }

    /// Gives an edge's arguments to the parameters of its target.
    pub(super) fn pass_arguments(&mut self, edge: &Edge) {
        let function = self.problem.body.function;
        let pairs = function.block_parameters(edge.target).iter().zip(function.arguments(edge));
        let mut passed = SmallVec::<[_; 4]>::new();
        for (&parameter, &argument) in pairs {
            if self.wants(parameter) {
                passed.push((parameter, self.raw_value(argument)));
            }
        }

        for (parameter, term) in passed {
            self.define(parameter, term);
        }
    }

    /// Reduces the state to what can still matter.
    pub(super) fn collect(&mut self, live: &[Holder]) {
        self.state.collect(self.terms, live, self.tally);
        self.state.places.retain(|place, &mut term| match *place {
            Place::Slot(slot) => term != self.problem.initial_binding(slot),
            _ => true,
        });
    }

    fn wants(&self, value: Value) -> bool {
        self.follows(|slice| slice.wants(value))
    }

    /// Whether the slice has what it needs to follow something. A replay follows everything.
    fn follows(&self, has_it: impl FnOnce(&Slice) -> bool) -> bool {
        match self.mode {
            Mode::Search(slice) => has_it(slice),
            Mode::Replay { .. } => true,
        }
    }

    fn define(&mut self, value: Value, term: Term) {
        if self.wants(value) {
            let term = if self.terms.weight(term) > MAX_WEIGHT { self.like(term) } else { term };
            self.state.places.insert(Place::Value(value), term);
        }
    }

    /// A value's term, which may be an iterable that only a loop understands.
    fn raw_value(&mut self, value: Value) -> Term {
        if let Some(constant) = self.problem.body.function.constant_of(value) {
            return self.terms.constant(constant.clone());
        }
        self.state.places.get(&Place::Value(value)).copied().unwrap_or_else(|| {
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
        if let Mode::Replay { serial, .. } = &mut self.mode {
            *serial += 1;
            return self.terms.make(head(*serial), arguments);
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
}

impl Problem<'_> {
    fn initial_binding(&self, slot: Slot) -> Term {
        if self.traits(slot).starts_unbound { Term::UNBOUND } else { Term::ANYTHING }
    }
}

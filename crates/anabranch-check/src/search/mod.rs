//! Looks for a feasible path on which a read finds its variable unbound.
//!
//! The search refines an abstraction by counterexamples. It starts by ignoring every condition,
//! finds a path, and replays all of that path symbolically. If the replay meets no contradiction
//! the path is the witness. Otherwise the tests that contradict each other join the [`Slice`] that
//! the next search obeys. When no path is left, the read is safe.

mod callee;
mod problem;
mod slice;
mod sparse;
mod symbolic;
mod terrain;
mod uses;

use anabranch_graph::DominanceFrontiers;
use anabranch_ir::{Block, EdgeKind, Inst, Op};
use smallvec::SmallVec;

pub(crate) use self::problem::{Problem, SlotTraits};
use self::slice::Slice;
use self::sparse::SparseGraph;
use self::symbolic::{Machine, Memory};
use crate::accesses::Slot;
use crate::patterns::producer;

/// The steps that one read may take, and a function besides. A step is about one instruction.
const BASE_BUDGET: usize = 200_000;

/// What each instruction adds to those.
const BUDGET_PER_INST: usize = 40;

/// From this many blocks, the first search already obeys the tests around the read and the
/// assignments. That settles most reads without the cost of following a whole path.
const LARGE_FUNCTION: usize = 256;

/// How many tests around a block, and how many assignments, that first search takes.
const NEAREST: usize = 4;

/// Those tests may be costly and beside the point. After this part of a read's budget, the search
/// starts again without them.
const GUESS_SHARE: usize = 64;

/// How many of the tests around a read count as its guards.
const GUARDS: usize = 16;

#[derive(Clone, Copy)]
pub(crate) struct Read {
    pub(crate) inst: Inst,
    pub(crate) slot: Slot,
}

/// A block on a path, with the index of the edge that leaves it if that is known.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub(crate) block: Block,
    pub(crate) edge: Option<usize>,
}

/// A way to the read that the search could not rule out.
#[derive(Default)]
pub(crate) struct Path {
    pub(crate) steps: Vec<Step>,
    /// The tests on it that the search had to obey.
    pub(crate) obeyed: Vec<Inst>,
    /// Each step leads to the next. Otherwise, only some of the blocks are given.
    pub(crate) is_complete: bool,
    /// A replay found nothing against it. Otherwise the search ran out of budget or of ideas.
    pub(crate) is_confirmed: bool,
}

/// A step that cannot happen, then the earlier instructions whose facts it contradicts.
type Contradiction = SmallVec<[Inst; 4]>;

struct OutOfBudget;

struct Budget(usize);

impl Budget {
    fn spend(&mut self, steps: usize) -> Result<(), OutOfBudget> {
        let is_enough = steps <= self.0;
        self.0 = self.0.saturating_sub(steps);
        if is_enough { Ok(()) } else { Err(OutOfBudget) }
    }

    /// Lets `work` spend up to `limit` of this budget.
    fn lend<T>(&mut self, limit: usize, work: impl FnOnce(&mut Self) -> T) -> T {
        let lent = limit.min(self.0);
        let mut part = Self(lent);
        let result = work(&mut part);
        self.0 -= lent - part.0;
        result
    }
}

pub(crate) struct Search<'s> {
    explorer: Explorer<'s>,
    limit: usize,
    /// First searches have a budget of their own, so that hard reads cannot starve easy ones.
    for_first_searches: Budget,
    for_refinement: Budget,
}

struct Explorer<'s> {
    problem: &'s Problem<'s>,
    frontiers: DominanceFrontiers,
    memory: Memory,
}

impl<'s> Search<'s> {
    pub(crate) fn new(problem: &'s Problem) -> Self {
        let frontiers =
            DominanceFrontiers::new(&problem.terrain.graph, &problem.terrain.dominators);
        let limit = BASE_BUDGET + BUDGET_PER_INST * problem.body.function.inst_count();
        Self {
            explorer: Explorer { problem, frontiers, memory: Memory::new() },
            limit: limit / 2,
            for_first_searches: Budget(limit * 2),
            for_refinement: Budget(limit * 2),
        }
    }

    /// A path on which the read fails, or `None` if there provably is none.
    pub(crate) fn find(&mut self, read: Read) -> Option<Path> {
        let problem = self.explorer.problem;
        let is_large = problem.flow.routes.order.len() >= LARGE_FUNCTION;
        let nearby: Vec<_> = tests_near(problem, read).take_while(|_| is_large).collect();
        let guess = if nearby.is_empty() { None } else { self.first_search(read, nearby).ok() };
        let first = guess.map_or_else(|| self.first_search(read, Vec::new()), Ok);
        let (mut slice, mut path) = first.unwrap_or_else(|OutOfBudget| Some(Default::default()))?;
        let explorer = &mut self.explorer;
        if path.is_complete {
            let refine = |budget: &mut _| explorer.refine(read, &mut slice, &mut path, budget);
            if let Ok(false) = self.for_refinement.lend(self.limit, refine) {
                return None;
            }
        }
        let tests =
            path.steps.iter().filter_map(|it| explorer.problem.body.function.terminator(it.block));
        path.obeyed = tests.filter(|&test| slice.understands(test)).collect();
        Some(path)
    }

    /// A path that obeys these tests, which are a guess and so get little of the budget.
    fn first_search(
        &mut self,
        read: Read,
        tests: Vec<Inst>,
    ) -> Result<Option<(Slice, Path)>, OutOfBudget> {
        let Explorer { problem, frontiers, memory } = &mut self.explorer;
        let limit = if tests.is_empty() { self.limit } else { self.limit / GUESS_SHARE };
        self.for_first_searches.lend(limit, |budget| {
            budget.spend(1)?;
            let mut slice = Slice::default();
            slice.extend(problem, tests.into_iter().chain([read.inst]));
            let graph = SparseGraph::new(problem, &slice, frontiers, budget)?;
            let Some(stops) = graph.search(read, memory, budget)? else { return Ok(None) };
            let complete = self.for_refinement.lend(self.limit, |it| graph.complete(&stops, it));
            let is_complete = complete.is_ok();
            let path = Path { steps: complete.unwrap_or(stops), is_complete, ..Path::default() };
            Ok(Some((slice, path)))
        })
    }
}

/// The nearest tests around a read and around the first assignments of its variable.
fn tests_near(problem: &Problem, read: Read) -> impl Iterator<Item = Inst> {
    let function = problem.body.function;
    // Following an exception takes every handler of the function into the slice.
    let is_local = move |&test: &Inst| {
        !matches!(producer(function, function.operands(test)[0]), Some((Op::ExceptionMatches, _)))
    };
    let writes = problem.writes(read.slot).iter().copied().take(NEAREST);
    writes.chain([read.inst]).flat_map(move |inst| {
        problem.terrain.tests_around(function.block_of(inst)).take(NEAREST).filter(is_local)
    })
}

impl Explorer<'_> {
    /// Replaces the path until one is feasible. Gives whether there is one.
    fn refine(
        &mut self,
        read: Read,
        slice: &mut Slice,
        path: &mut Path,
        budget: &mut Budget,
    ) -> Result<bool, OutOfBudget> {
        let function = self.problem.body.function;
        let around_read = self.problem.terrain.tests_around(function.block_of(read.inst));
        let guards: Vec<_> =
            around_read.take(GUARDS).chain(tests_near(self.problem, read)).collect();
        loop {
            let conflicts = self.replay(read, &path.steps, budget)?;
            if conflicts.is_empty() {
                path.is_confirmed = true;
                return Ok(true);
            }
            let size = slice.size();
            // A path can often go round other conflicts, but not round a guard. One is often
            // enough, and the last on the path brings the least with it.
            for at_guard in conflicts.iter().rev().filter(|it| guards.contains(&it[0])) {
                slice.extend(self.problem, at_guard.iter().copied());
                if slice.size() > size {
                    break;
                }
            }
            if slice.size() == size {
                slice.extend(self.problem, conflicts.into_iter().flatten());
            }
            if slice.size() == size {
                slice.deepen(self.problem, &path.steps);
            }
            if slice.size() == size {
                // A fact shaped a value, rather than taking part in the conflict itself.
                let ends = path.steps.iter().filter_map(|step| function.terminator(step.block));
                slice.extend(
                    self.problem,
                    ends.filter(|&end| function.op(end).normal_edges().len() > 1),
                );
            }
            if slice.size() == size {
                return Ok(true);
            }
            let graph = SparseGraph::new(self.problem, slice, &mut self.frontiers, budget)?;
            let Some(stops) = graph.search(read, &mut self.memory, budget)? else {
                return Ok(false);
            };
            path.steps = graph.complete(&stops, budget)?;
        }
    }

    /// Runs every instruction of a path, and gives its contradictions.
    fn replay(
        &mut self,
        read: Read,
        steps: &[Step],
        budget: &mut Budget,
    ) -> Result<Vec<Contradiction>, OutOfBudget> {
        let function = self.problem.body.function;
        let mut machine = Machine::for_replay(self.problem, &mut self.memory);
        let mut conflicts = Vec::new();
        for step in steps {
            let edge = step.edge.map(|number| &function.edges(step.block)[number]);
            let insts = function.insts(step.block);
            for &inst in insts.iter().take_while(|&&inst| edge.is_some() || inst != read.inst) {
                let exit = edge
                    .filter(|_| insts.last() == Some(&inst))
                    .map_or(EdgeKind::Next, |it| it.kind);
                if machine.step(inst, exit).is_err() {
                    conflicts.push(std::iter::once(inst).chain(machine.take_blamed()).collect());
                }
            }
            edge.into_iter().for_each(|edge| machine.pass_arguments(edge));
            budget.spend(insts.len() + machine.take_effort())?;
        }
        Ok(conflicts)
    }
}

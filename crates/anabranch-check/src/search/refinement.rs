//! Refines an abstraction by counterexamples, as in Clarke and others (2000).
//!
//! The search starts by ignoring every condition, finds a path, and replays all of that path
//! symbolically. If the replay meets no contradiction the path is feasible. Otherwise the tests
//! that contradict each other join the [`Slice`] that the next search obeys. When no path is left,
//! the goal is refuted.

use anabranch_graph::DominanceFrontiers;
use anabranch_ir::{Inst, Op};

use super::Context;
use super::budget::{Budget, OutOfBudget};
use super::goal::{Condition, Goal, Refuted, Step, World};
use super::replay::{Replay, Replayer};
use super::slice::Slice;
use super::sparse::SparseGraph;
use super::stakes::tests_near;
use super::symbolic::{Memory, Task};
use crate::flow::patterns::producer;

/// All the goals of a function together may take the budgets of this many, for each purpose.
const GOALS_PER_FUNCTION: usize = 8;

/// From this many blocks, the first search already obeys the tests around the goal and the
/// assignments. That settles most goals without the cost of following a whole path.
const LARGE_FUNCTION: usize = 256;

/// Those tests may be costly and beside the point. After this part of a goal's budget, the search
/// starts again without them.
const GUESS_SHARE: usize = 64;

/// How many of the tests around a goal count as its guards.
const GUARDS: usize = 16;

/// A way to a goal that the search could not rule out.
#[derive(Default)]
pub(super) struct Path {
    pub(super) steps: Vec<Step>,
    /// The tests on it that the search had to obey.
    pub(super) obeyed: Vec<Inst>,
    /// Each step leads to the next. Otherwise, only some of the blocks are given.
    pub(super) is_complete: bool,
    /// The replay that found nothing against it, unless the search ran out of budget or of ideas.
    pub(super) replay: Option<Replay>,
}

/// The searches of one function in one world.
pub(super) struct Explorer<'s, 'c, 'a> {
    tools: Tools<'s, 'c, 'a>,
    /// That of the latest goal.
    slice: Slice,
    limit: usize,
    /// First searches have a budget of their own, so that hard goals cannot starve easy ones.
    for_first_searches: Budget,
    for_refinement: Budget,
}

struct Tools<'s, 'c, 'a> {
    context: &'s Context<'c, 'a>,
    world: World,
    /// Made by the first search. Many functions only ever replay a path in the likely world.
    frontiers: Option<DominanceFrontiers>,
    memory: Memory,
    replayer: Replayer,
}

impl<'s, 'c, 'a> Explorer<'s, 'c, 'a> {
    pub(super) fn new(context: &'s Context<'c, 'a>, world: World, limit: usize) -> Self {
        let (memory, replayer) = (Memory::new(world), Replayer::new(context, world));
        let tools = Tools { context, world, frontiers: None, memory, replayer };
        let shared = || Budget(limit * GOALS_PER_FUNCTION);
        let slice = Slice::new(context, world, false);
        Self { tools, slice, limit, for_first_searches: shared(), for_refinement: shared() }
    }

    /// Replays a path that was found in another world, if the budget allows.
    pub(super) fn confirm(
        &mut self,
        goal: &Goal,
        stakes: &[Inst],
        steps: &[Step],
    ) -> Option<Replay> {
        let Tools { context, memory, replayer, .. } = &mut self.tools;
        self.for_refinement
            .lend(self.limit, |budget| replayer.run(context, memory, (goal, stakes), steps, budget))
            .ok()
    }

    pub(super) fn find(&mut self, goal: &Goal, stakes: &[Inst]) -> Result<Path, Refuted> {
        let (context, function) = (self.tools.context, self.tools.context.function());
        if !context.graph(self.tools.world).cfg.runs(function, goal.at) {
            return Err(Refuted(Vec::new()));
        }
        // Following an exception takes every handler of the function into the slice.
        let is_local = |&test: &Inst| {
            !matches!(
                producer(function, function.operands(test)[0]),
                Some((Op::ExceptionMatches, _))
            )
        };
        let is_large = context.flow.cfg.order.len() >= LARGE_FUNCTION;
        let nearby: Vec<_> =
            tests_near(context, goal).take_while(|_| is_large).filter(is_local).collect();
        let guess =
            if nearby.is_empty() { None } else { self.first_search(goal, stakes, nearby).ok() };
        let Ok(first) = guess.map_or_else(|| self.first_search(goal, stakes, Vec::new()), Ok)
        else {
            return Ok(Path::default());
        };
        let (slice, mut path) = (&mut self.slice, first.ok_or(Refuted(Vec::new()))?);
        if path.is_complete {
            let refine = |budget: &mut _| self.tools.refine(goal, stakes, slice, &mut path, budget);
            if let Ok(false) = self.for_refinement.lend(self.limit, refine) {
                return Err(Refuted(
                    (0..goal.literals.len()).filter(|&it| slice.has_literal(it)).collect(),
                ));
            }
        }
        let tests = path.steps.iter().filter_map(|it| function.terminator(it.block));
        path.obeyed = tests.filter(|&test| slice.understands(test)).collect();
        Ok(path)
    }

    /// A path that obeys these tests, which are a guess and so get little of the budget.
    fn first_search(
        &mut self,
        goal: &Goal,
        stakes: &[Inst],
        tests: Vec<Inst>,
    ) -> Result<Option<Path>, OutOfBudget> {
        let limit = if tests.is_empty() { self.limit } else { self.limit / GUESS_SHARE };
        self.for_first_searches.lend(limit, |budget| {
            budget.spend(1)?;
            let (context, slice) = (self.tools.context, &mut self.slice);
            slice.clear();
            slice.aim(context, goal);
            slice.extend(context, tests);
            let Some((graph, stops)) = self.tools.search(Task { goal, slice, stakes }, budget)?
            else {
                return Ok(None);
            };
            let complete = self.for_refinement.lend(self.limit, |it| graph.complete(&stops, it));
            Ok(Some(Path {
                is_complete: complete.is_ok(),
                steps: complete.unwrap_or(stops),
                ..Path::default()
            }))
        })
    }
}

impl<'s, 'c, 'a> Tools<'s, 'c, 'a> {
    fn search<'t>(
        &mut self,
        task: Task<'t>,
        budget: &mut Budget,
    ) -> Result<Option<(SparseGraph<'t, 'c, 'a>, Vec<Step>)>, OutOfBudget>
    where
        's: 't,
    {
        let shape = self.context.graph(self.world);
        let frontiers = self
            .frontiers
            .get_or_insert_with(|| DominanceFrontiers::new(&shape.graph, &shape.tree));
        let graph = SparseGraph::new(self.context, shape, task, frontiers, budget)?;
        Ok(graph.search(&mut self.memory, budget)?.map(|stops| (graph, stops)))
    }

    /// Replaces the path until one is feasible. Gives whether there is one.
    fn refine(
        &mut self,
        goal: &Goal,
        stakes: &[Inst],
        slice: &mut Slice,
        path: &mut Path,
        budget: &mut Budget,
    ) -> Result<bool, OutOfBudget> {
        loop {
            let replay = self.replayer.run(
                self.context,
                &mut self.memory,
                (goal, stakes),
                &path.steps,
                budget,
            )?;
            if replay.conflicts.is_empty() {
                path.replay = Some(replay);
                return Ok(true);
            }
            if !self.learn(goal, slice, &replay, &path.steps) {
                return Ok(true);
            }
            let Some((graph, stops)) = self.search(Task { goal, slice, stakes }, budget)? else {
                return Ok(false);
            };
            path.steps = graph.complete(&stops, budget)?;
        }
    }

    /// Adds as little to the slice as may rule a path out. Gives whether there was anything to add.
    fn learn(&self, goal: &Goal, slice: &mut Slice, replay: &Replay, steps: &[Step]) -> bool {
        let (context, function, size) = (self.context, self.context.function(), slice.size());
        let around = context.dominance().tests_around(function, function.block_of(goal.at));
        let guards: Vec<_> =
            around.take(GUARDS).chain(tests_near(context, goal)).chain([goal.at]).collect();
        replay.failed_literal.into_iter().for_each(|index| slice.add_literal(context, goal, index));
        // A path can often go round other conflicts, but not round a guard. One is often enough,
        // and the last on the path brings the least with it.
        for at_guard in replay.conflicts.iter().rev().filter(|it| guards.contains(&it.inst)) {
            slice.extend(context, at_guard.insts());
            if slice.size() > size {
                return true;
            }
        }
        let tests = steps.iter().filter_map(|step| function.terminator(step.block));
        let remedies: [&dyn Fn(&mut Slice); 5] = [
            &|slice| slice.extend(context, replay.conflicts.iter().flat_map(|it| it.insts())),
            &|slice| {
                let steps = replay.conflicts.iter().flat_map(|it| it.insts());
                steps
                    .filter(|_| matches!(goal.condition, Condition::IsNone(..)))
                    .for_each(|it| slice.add_dereferences(context, it))
            },
            &|slice| slice.deepen(context, steps),
            &|slice| {
                (0..goal.literals.len()).for_each(|index| slice.add_literal(context, goal, index))
            },
            // A fact shaped a value, rather than taking part in the conflict itself.
            &|slice| {
                slice.extend(
                    context,
                    tests
                        .clone()
                        .filter(|&it| function.op(it).normal_edges().len() > 1)
                        .chain(replay.teachers.iter().copied()),
                )
            },
        ];
        remedies.iter().any(|remedy| {
            remedy(slice);
            slice.size() > size
        })
    }
}

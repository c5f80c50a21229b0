//! Looks for a feasible path to a [`Goal`], and says how likely the best one is.
//!
//! A path is first sought among all that are possible. If it has steps that nothing in the code
//! suggests, a second search looks for one without them. `docs/search.md` explains both.

mod aliases;
mod budget;
mod calls;
mod context;
mod doubts;
mod edges;
mod goal;
mod refinement;
mod replay;
mod slice;
mod sparse;
mod stakes;
mod symbolic;
mod witness;

use anabranch_ir::{EdgeKind, Inst};
use rustc_hash::FxHashMap;

pub(crate) use self::context::{Context, starts_unbound};
pub(crate) use self::edges::may_be_final;
use self::goal::World;
pub(crate) use self::goal::{Condition, Goal, Literal, Refuted, Waypoint, Witness};
use self::refinement::{Explorer, Path};
use crate::report::Level;

/// The steps that one goal may take. A step is about one instruction.
const BASE_BUDGET: usize = 100_000;

/// What each instruction of the function adds to those.
const BUDGET_PER_INST: usize = 20;

/// The searches of one function.
pub(crate) struct Search<'s, 'c, 'a> {
    pub(crate) context: &'s Context<'c, 'a>,
    explorers: [Option<Explorer<'s, 'c, 'a>>; 2],
    limit: usize,
    /// Each caller of a function, and each reader of a global, may ask the same again.
    answers: FxHashMap<Goal, Result<Witness, Refuted>>,
    /// A rule that has learnt that there is a path often asks for the likeliest one next.
    latest: Option<(Goal, Path)>,
}

impl<'s, 'c, 'a> Search<'s, 'c, 'a> {
    pub(crate) fn new(context: &'s Context<'c, 'a>) -> Self {
        let limit = BASE_BUDGET + BUDGET_PER_INST * context.function().inst_count();
        Self {
            context,
            explorers: [None, None],
            limit,
            answers: FxHashMap::default(),
            latest: None,
        }
    }

    fn explorer(&mut self, world: World) -> &mut Explorer<'s, 'c, 'a> {
        let new = || Explorer::new(self.context, world, self.limit);
        self.explorers[world as usize].get_or_insert_with(new)
    }

    fn any_path(&mut self, goal: &Goal) -> Result<Path, Refuted> {
        let known = self.latest.take_if(|it| it.0 == *goal).map(|it| Ok(it.1));
        known.unwrap_or_else(|| self.explorer(World::Possible).find(goal, &[]))
    }

    /// Whether no path meets a goal.
    pub(crate) fn refutes(&mut self, goal: &Goal) -> bool {
        self.any_path(goal).map(|path| self.latest = Some((goal.clone(), path))).is_err()
    }

    /// The likeliest path that meets a goal.
    pub(crate) fn find(&mut self, goal: &Goal) -> Result<Witness, Refuted> {
        self.answers.get(goal).cloned().unwrap_or_else(|| {
            let answer = self.find_likeliest(goal);
            self.answers.insert(goal.clone(), answer.clone());
            answer
        })
    }

    fn find_likeliest(&mut self, goal: &Goal) -> Result<Witness, Refuted> {
        let mut path = self.any_path(goal)?;
        let mut doubts = Vec::new();
        if path.replay.is_some() {
            let stakes = stakes::of(self.context, goal);
            doubts = self.doubts(goal, &stakes, &mut path);
            if !doubts.is_empty()
                && let Ok(likely) = self.explorer(World::Likely).find(goal, &stakes)
                && let Some(leftovers) = likely.replay.as_ref().map(|it| it.leftovers.clone())
                && let Some(mut replay) =
                    self.explorer(World::Possible).confirm(goal, &[], &likely.steps)
                && replay.conflicts.is_empty()
            {
                replay.leftovers = leftovers;
                (path, doubts) = (Path { replay: Some(replay), ..likely }, Vec::new());
            }
            if let Condition::Unbound(slot) = goal.condition {
                doubts.extend(self.context.test_repeated_after_a_call(goal.at, slot));
            }
        }
        Ok(self.witness(goal, &path, &doubts))
    }

    /// Any path that meets a goal, for a finding whose level does not depend on it.
    pub(crate) fn find_any(&mut self, goal: &Goal) -> Result<Witness, Refuted> {
        let path = self.any_path(goal)?;
        let witness = self.witness(goal, &path, &[]);
        self.latest = Some((goal.clone(), path));
        Ok(witness)
    }

    fn witness(&self, goal: &Goal, path: &Path, doubts: &[Inst]) -> Witness {
        let level =
            if path.replay.is_some() && doubts.is_empty() { Level::Warning } else { Level::Hint };
        let (notes, cause) = witness::tell(self.context, goal, path, doubts);
        Witness {
            level,
            notes,
            cause,
            end: self.context.function().span(goal.at),
            blocks: witness::blocks(self.context, goal, path),
            doubted: stakes::parameters_behind(self.context, doubts),
            precondition: path
                .replay
                .as_ref()
                .map(|it| it.precondition.clone())
                .unwrap_or_default(),
        }
    }

    /// The steps of a feasible path that nothing in the code suggests.
    fn doubts(&mut self, goal: &Goal, stakes: &[Inst], path: &mut Path) -> Vec<Inst> {
        let (context, function) = (self.context, self.context.function());
        let mut doubts = Vec::new();
        for step in &path.steps {
            let presumed = context.presumed_exit(step.block).map(|it| it.1);
            let (last, edge) = (
                function.terminator(step.block),
                step.edge.map(|it| function.edges(step.block)[it].kind),
            );
            let is_passed = |&call: &Inst| match edge {
                Some(kind) => kind != EdgeKind::Unwind || last != Some(call),
                None => call < goal.at,
            };
            doubts.extend(presumed.filter(is_passed));
            doubts.extend(
                last.filter(|_| edge.is_some_and(|kind| !context.is_likely(step.block, kind))),
            );
        }
        match (self.explorer(World::Likely).confirm(goal, stakes, &path.steps), &mut path.replay) {
            (Some(likely), Some(replay)) => {
                doubts.extend(likely.conflicts.iter().map(|conflict| conflict.inst));
                replay.leftovers = likely.leftovers;
            }
            _ => path.replay = None,
        }
        doubts
    }
}

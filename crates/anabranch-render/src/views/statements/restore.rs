//! Puts back the statements that have no code left.
//!
//! Passes and CPython's compiler leave nothing of `a = t`, `continue` or `if debug:`, and a picture
//! without them shows another algorithm. So the steps that have code are followed side by side
//! with those of the function as it was written. Where an edge between two of them passes other
//! statements there, it passes them in the picture too. An edge that the source does not explain,
//! as after an edit, stays as it is.

use anabranch_ir::statements::{Unit, Way};
use anabranch_ir::{EdgeKind, Front, Function, Op, StatementKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::feasible::Feasible;
use super::steps::{Exit, Step};

/// The function as it was written.
#[derive(Clone, Copy)]
pub(super) struct Written<'a> {
    pub(super) function: &'a Function,
    pub(super) steps: &'a [Step],
    pub(super) feasible: &'a Feasible<'a>,
}

/// Adds to the steps of `function`, and puts them in the order of those that were written.
pub(super) fn restore(function: &Function, steps: Vec<Step>, written: Written<'_>) -> Vec<Step> {
    let mut copies = FxHashMap::<Unit, usize>::default();
    written.steps.iter().for_each(|step| *copies.entry(step.unit).or_default() += 1);
    let is_sole = |step: &Step| {
        step.is_reachable && step.unit.statement().is_some() && copies.get(&step.unit) == Some(&1)
    };
    let sole = steps.iter().zip(0..).filter(|(step, _)| is_sole(step));
    let mut restorer = Restorer {
        function,
        written,
        sole: sole.map(|(step, index)| (step.unit, index)).collect(),
        steps,
        restored: FxHashMap::default(),
        pending: Vec::new(),
    };
    // The handlers of written steps keep their numbers, so the others need their own.
    for step in &mut restorer.steps {
        step.handler = step.handler.map(|handler| handler + written.steps.len());
    }
    restorer.pair(0, 0);
    while let Some((step, twin)) = restorer.pending.pop() {
        restorer.follow(step, twin);
    }
    restorer.add_the_rest();
    in_written_order(restorer.steps)
}

struct Restorer<'a> {
    function: &'a Function,
    written: Written<'a>,
    steps: Vec<Step>,
    /// The step of each statement that was written once and has code. No other edge can pass it.
    sole: FxHashMap<Unit, usize>,
    /// The steps that were put back, by their written step and the step that their trail ends at.
    restored: FxHashMap<(usize, Option<usize>), usize>,
    /// Steps with code whose exits are yet to be followed, each with its written step.
    pending: Vec<(usize, usize)>,
}

/// The exits that a step's code has, while they are being matched with the written ones.
struct Departure {
    direct: Vec<Exit>,
    /// The step itself, and the tests without code that lie on its exits, with their written steps.
    forks: Vec<(usize, usize)>,
}

/// Written steps without code, one after the other.
struct Trail {
    /// Each with the way out of it, unless the function ends there.
    passed: Vec<(usize, Option<Exit>)>,
    /// The step that it leads to, unless it ends the function or goes round for ever.
    end: Option<usize>,
}

impl Restorer<'_> {
    fn pair(&mut self, step: usize, twin: usize) {
        let (paired, model) = (&mut self.steps[step], &self.written.steps[twin]);
        if paired.written.is_none() {
            (paired.written, paired.handler) = (Some(twin), model.handler);
            paired.is_resumed = model.is_resumed;
            self.pending.push((step, twin));
        }
    }

    /// Leads each exit of a step past the statements that lie on it.
    fn follow(&mut self, step: usize, twin: usize) {
        let can_raise = unwinds(self.function, &self.steps[step]);
        let direct = std::mem::take(&mut self.steps[step].exits);
        let mut departure = Departure { direct, forks: vec![(step, twin)] };
        let mut explained = FxHashSet::default();
        let mut next = 0;
        while let Some(&(from, model)) = departure.forks.get(next) {
            next += 1;
            let (ways, is_decided) =
                self.ways_out(model, branches(self.function, &self.steps[from]));
            self.steps[from].is_decided = is_decided;
            for way in
                ways.into_iter().filter(|it| it.way != Way::Raised || can_raise && from == step)
            {
                let Some(trail) = self.trail(way, &mut departure) else { continue };
                explained.extend(trail.end);
                let first = self.lay(&trail);
                self.steps[from].exits.extend(first.map(|to| Exit { to, ..way }));
            }
        }
        let others = departure.direct.into_iter().filter(|exit| !explained.contains(&exit.to));
        self.steps[step].exits.extend(others);
    }

    /// The exits of a written step of which `left` branches are left, and whether that decides it.
    /// Once a test has been folded, only the exits remain that the constants allow.
    fn ways_out(&self, twin: usize, left: usize) -> (Vec<Exit>, bool) {
        let model = &self.written.steps[twin];
        if left >= branches(self.written.function, model) {
            return (model.exits.clone(), false);
        }
        let (open, closed): (Vec<Exit>, Vec<Exit>) =
            model.exits.iter().partition(|exit| self.written.feasible.takes(exit));
        let is_lost =
            |it: &Exit| it.way != Way::Raised && open.iter().all(|other| other.to != it.to);
        let is_decided = closed.iter().any(is_lost);
        (open, is_decided)
    }

    /// Follows a written exit until it meets a step that one of the direct exits leads to.
    fn trail(&mut self, first: Exit, departure: &mut Departure) -> Option<Trail> {
        let mut passed = Vec::new();
        let mut seen = FxHashSet::default();
        let mut at = first.to;
        let end = loop {
            let unit = self.written.steps[at].unit;
            if let Some(end) = self.target(at, first, &departure.direct) {
                self.pair(end, at);
                break Some(end);
            } else if let Some(&(fork, _)) = departure.forks.iter().find(|fork| fork.1 == at) {
                break Some(fork);
            } else if !seen.insert(at) {
                break None;
            } else if self.sole.contains_key(&unit) && !self.is_endless_header(at) {
                return None;
            }
            let mut ways = self.ways_out(at, 0).0;
            ways.retain(|exit| exit.way != Way::Raised);
            if ways.iter().any(|exit| exit.to != ways[0].to) {
                departure.forks.push((self.steps.len(), at));
                self.steps.push(self.without_code(at));
                break Some(self.steps.len() - 1);
            }
            passed.push((at, ways.first().copied()));
            let Some(onward) = ways.first() else { break None };
            at = onward.to;
        };
        Some(Trail { passed, end })
    }

    /// What is left of `while True:` stands before the loop or at its end, so some edges skip it.
    fn is_endless_header(&self, twin: usize) -> bool {
        let (function, model) = (self.written.function, &self.written.steps[twin]);
        model.unit.kind(&function.outline) == Some(StatementKind::While)
            && branches(function, model) == 0
    }

    /// The step for a written one that a direct exit like `model` leads to.
    fn target(&self, twin: usize, model: Exit, direct: &[Exit]) -> Option<usize> {
        let raises = |exit: &Exit| exit.way == Way::Raised;
        // Two sides can lead to copies of one statement. CPython may have turned the test round.
        let is_exact = self.function.info.front == Front::Source;
        let is_other_side =
            |it: &Exit| it.side.zip(model.side).is_some_and(|(a, b)| a.0 == b.0 && a.1 != b.1);
        let is_alike = |it: &&Exit| {
            self.stands_for(it.to, twin)
                && raises(it) == raises(&model)
                && !(is_exact && is_other_side(it))
        };
        let distance = |it: &&Exit| {
            (it.way != model.way, is_other_side(it), self.steps[it.to].written.is_some())
        };
        direct.iter().filter(is_alike).min_by_key(distance).map(|exit| exit.to)
    }

    fn stands_for(&self, step: usize, twin: usize) -> bool {
        let (step, model) = (&self.steps[step], &self.written.steps[twin]);
        match model.unit.kind(&self.written.function.outline) {
            Some(StatementKind::With) => {
                (step.unit, step.is_resumed) == (model.unit, model.is_resumed)
            }
            // In bytecode, what follows the clauses of an `except*` has no position.
            Some(StatementKind::Except) if step.unit == Unit::Unknown => model.is_resumed,
            _ => step.unit == model.unit,
        }
    }

    /// Makes the steps of a trail, and gives the first that control comes to.
    fn lay(&mut self, trail: &Trail) -> Option<usize> {
        let known = self.steps.len();
        let laid: Vec<usize> =
            trail.passed.iter().map(|it| self.step_for(it.0, trail.end)).collect();
        for (index, &step) in laid.iter().enumerate().filter(|&(_, &step)| step >= known) {
            let Some(exit) = trail.passed[index].1 else { continue };
            let round = || Some(laid[trail.passed.iter().position(|it| it.0 == exit.to)?]);
            let to = laid.get(index + 1).copied().or(trail.end).or_else(round);
            self.steps[step].exits.extend(to.map(|to| Exit { to, ..exit }));
        }
        laid.first().copied().or(trail.end)
    }

    fn step_for(&mut self, twin: usize, end: Option<usize>) -> usize {
        if let Some(&header) = self.sole.get(&self.written.steps[twin].unit) {
            self.pair(header, twin);
            return header;
        }
        let step = *self.restored.entry((twin, end)).or_insert(self.steps.len());
        if step == self.steps.len() {
            self.steps
                .push(Step { is_decided: self.ways_out(twin, 0).1, ..self.without_code(twin) });
        }
        step
    }

    fn without_code(&self, twin: usize) -> Step {
        let model = &self.written.steps[twin];
        let (insts, entries, exits) = Default::default();
        Step { insts, entries, exits, written: Some(twin), is_reachable: true, ..*model }
    }

    /// Adds the statements that no edge passes, as unreachable code.
    fn add_the_rest(&mut self) {
        let mut shown: FxHashSet<Unit> = self.steps.iter().map(|step| step.unit).collect();
        let first = self.steps.len();
        for (twin, model) in self.written.steps.iter().enumerate() {
            if model.unit.statement().is_some() && !model.is_resumed && shown.insert(model.unit) {
                self.steps.push(Step { is_reachable: false, ..self.without_code(twin) });
            }
        }
        let step_of: FxHashMap<usize, usize> = (self.steps.iter().zip(0..))
            .filter_map(|(step, at)| Some((step.written?, at)))
            .collect();
        for step in &mut self.steps[first..] {
            let ways = step.written.iter().flat_map(|&twin| self.written.steps[twin].onward());
            step.exits =
                ways.filter_map(|it| Some(Exit { to: *step_of.get(&it.to)?, ..*it })).collect();
        }
    }
}

fn unwinds(function: &Function, step: &Step) -> bool {
    step.insts.iter().any(|&inst| {
        let block = function.block_of(inst);
        function.terminator(block) == Some(inst)
            && function.edges(block).iter().any(|edge| edge.kind == EdgeKind::Unwind)
    })
}

fn branches(function: &Function, step: &Step) -> usize {
    step.insts.iter().filter(|&&inst| function.op(inst) == Op::Branch).count()
}

/// So that a picture keeps its layout from pass to pass.
fn in_written_order(steps: Vec<Step>) -> Vec<Step> {
    let mut numbered: Vec<(usize, Step)> = steps.into_iter().enumerate().collect();
    numbered.sort_by_key(|(_, step)| step.written.unwrap_or(usize::MAX));
    let mut new = vec![0; numbered.len()];
    numbered.iter().enumerate().for_each(|(index, (old, _))| new[*old] = index);
    let renumber = |(_, mut step): (usize, Step)| {
        step.exits.iter_mut().for_each(|exit| exit.to = new[exit.to]);
        step
    };
    numbered.into_iter().map(renumber).collect()
}

//! Gen/kill problems on instructions.

use anabranch_graph::{Direction, Paths};

use super::bit_set::BitSet;
use super::solver::Analysis;
use crate::{Block, Function, Inst};

/// An [`Analysis`] in which each instruction first kills some facts and then generates some. Facts
/// are numbers of your choosing.
///
/// An instruction that unwinds kills nothing. Going backward it still generates, as it has read
/// its operands; going forward it does not, as it has given no result.
#[derive(Clone, Debug)]
pub struct GenKill {
    direction: Direction,
    paths: Paths,
    boundary: BitSet,
    generated: Vec<BitSet>,
    killed: Vec<BitSet>,
    /// Every fact mentioned, which is the bottom of a must problem.
    everything: BitSet,
}

impl GenKill {
    /// A problem on `function` in which no instruction has an effect yet.
    pub fn new(function: &Function, direction: Direction, paths: Paths) -> Self {
        let none = vec![BitSet::new(); function.inst_count()];
        Self {
            direction,
            paths,
            boundary: BitSet::new(),
            generated: none.clone(),
            killed: none,
            everything: BitSet::new(),
        }
    }

    /// Adds facts that hold before the entry or, going backward, after each exit.
    pub fn assume(&mut self, facts: impl IntoIterator<Item = usize>) -> &mut Self {
        add(&mut self.boundary, &mut self.everything, facts);
        self
    }

    /// Adds facts that `inst` generates. They hold past it even if it also kills them.
    pub fn generate(&mut self, inst: Inst, facts: impl IntoIterator<Item = usize>) -> &mut Self {
        add(&mut self.generated[inst.index()], &mut self.everything, facts);
        self
    }

    /// Adds facts that `inst` kills.
    pub fn kill(&mut self, inst: Inst, facts: impl IntoIterator<Item = usize>) -> &mut Self {
        add(&mut self.killed[inst.index()], &mut self.everything, facts);
        self
    }
}

fn add(set: &mut BitSet, everything: &mut BitSet, facts: impl IntoIterator<Item = usize>) {
    let facts = facts.into_iter().collect();
    set.unite(&facts);
    everything.unite(&facts);
}

impl Analysis for GenKill {
    type State = BitSet;

    fn direction(&self) -> Direction {
        self.direction
    }

    fn bottom(&self) -> BitSet {
        match self.paths {
            Paths::May => BitSet::new(),
            Paths::Must => self.everything.clone(),
        }
    }

    fn boundary(&self, _block: Block) -> BitSet {
        self.boundary.clone()
    }

    fn join(&self, into: &mut BitSet, other: &BitSet) -> bool {
        into.join(other, self.paths)
    }

    fn transfer(&self, inst: Inst, facts: &mut BitSet) {
        facts.subtract(&self.killed[inst.index()]);
        facts.unite(&self.generated[inst.index()]);
    }

    fn transfer_raise(&self, inst: Inst, facts: &mut BitSet) {
        if self.direction == Direction::Backward {
            facts.unite(&self.generated[inst.index()]);
        }
    }

    fn visit_limit(&self) -> u64 {
        u64::MAX
    }
}

impl BitSet {
    /// What holds where two paths meet.
    pub(super) fn join(&mut self, other: &Self, paths: Paths) -> bool {
        match paths {
            Paths::May => self.unite(other),
            Paths::Must => self.intersect(other),
        }
    }
}

//! Gen/kill problems, as a convenience over the solver.

use crate::{Analysis, Direction, FactSet, Graph, GraphError, solve};

/// On which paths a fact has to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Paths {
    /// On at least one: sets are united where paths meet.
    May,
    /// On all: sets are intersected where paths meet.
    Must,
}

/// A problem in which each node first kills some facts and then generates some.
///
/// ```
/// use anabranch_graph::{Direction, GenKill, Graph, Paths};
///
/// // Only one arm of a diamond assigns variable 7.
/// let graph = Graph::new(4, 0, [(0, 1), (0, 2), (1, 3), (2, 3)])?;
/// let maybe = GenKill::new(Direction::Forward, Paths::May).generate(1, [7]).solve(&graph)?;
/// let surely = GenKill::new(Direction::Forward, Paths::Must).generate(1, [7]).solve(&graph)?;
/// assert!(maybe.before()[3].contains(7));
/// assert!(!surely.before()[3].contains(7));
/// # Ok::<(), anabranch_graph::GraphError>(())
/// ```
#[derive(Clone, Debug)]
pub struct GenKill {
    direction: Direction,
    paths: Paths,
    boundary: Vec<u32>,
    /// `(node, fact)`.
    generated: Vec<(u32, u32)>,
    killed: Vec<(u32, u32)>,
}

/// The facts on each side of each node. None hold at a dead node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GenKillSolution {
    before: Vec<FactSet>,
    after: Vec<FactSet>,
}

impl GenKillSolution {
    /// Indexed by node: the facts just before it runs, whichever way they flowed.
    pub fn before(&self) -> &[FactSet] {
        &self.before
    }

    /// Indexed by node: the facts just after it runs, whichever way they flowed.
    pub fn after(&self) -> &[FactSet] {
        &self.after
    }

    /// Keeps, on each side of each node, only the facts that `other` has there too.
    pub fn intersect(&mut self, other: &GenKillSolution) {
        let before = self.before.iter_mut().zip(&other.before);
        for (mine, theirs) in before.chain(self.after.iter_mut().zip(&other.after)) {
            mine.combine(theirs, |mine, theirs| mine & theirs);
        }
    }
}

impl GenKill {
    /// A problem in which no node has an effect yet.
    pub fn new(direction: Direction, paths: Paths) -> Self {
        Self { direction, paths, boundary: Vec::new(), generated: Vec::new(), killed: Vec::new() }
    }

    /// Adds facts that hold before the entry or, going backward, after each exit.
    pub fn boundary(&mut self, facts: impl IntoIterator<Item = u32>) -> &mut Self {
        self.boundary.extend(facts);
        self
    }

    /// Adds facts that `node` generates. They hold past it even if it also kills them.
    pub fn generate(&mut self, node: u32, facts: impl IntoIterator<Item = u32>) -> &mut Self {
        self.generated.extend(facts.into_iter().map(|fact| (node, fact)));
        self
    }

    /// Adds facts that `node` kills.
    pub fn kill(&mut self, node: u32, facts: impl IntoIterator<Item = u32>) -> &mut Self {
        self.killed.extend(facts.into_iter().map(|fact| (node, fact)));
        self
    }

    /// Solves the problem, which always converges. Fails only if a node is not in `graph`.
    ///
    /// In a backward must problem, a path that never ends satisfies every fact it does not kill.
    pub fn solve(&self, graph: &Graph) -> Result<GenKillSolution, GraphError> {
        let everything = if self.paths == Paths::Must && self.direction == Direction::Backward {
            let effects = self.generated.iter().chain(&self.killed).map(|&(_, fact)| fact);
            effects.chain(self.boundary.iter().copied()).collect()
        } else {
            FactSet::default()
        };
        let mut effects = Effects {
            problem: self,
            generated: sets_by_node(graph, &self.generated)?,
            killed: sets_by_node(graph, &self.killed)?,
            boundary: self.boundary.iter().copied().collect(),
            everything,
        };
        let solution = solve(graph, &mut effects).expect("there is no visit limit");
        let mut inputs = Vec::with_capacity(graph.node_count());
        let mut outputs = Vec::with_capacity(graph.node_count());
        for (node, input) in (0..).zip(solution.into_inputs()) {
            let mut output = input.clone();
            if output.is_some() {
                effects.transfer(node, &mut output);
            }
            inputs.push(input.unwrap_or_default());
            outputs.push(output.unwrap_or_default());
        }
        Ok(match self.direction {
            Direction::Forward => GenKillSolution { before: inputs, after: outputs },
            Direction::Backward => GenKillSolution { before: outputs, after: inputs },
        })
    }
}

fn sets_by_node(graph: &Graph, pairs: &[(u32, u32)]) -> Result<Vec<FactSet>, GraphError> {
    let mut pairs = pairs.to_vec();
    pairs.sort_unstable();
    let mut sets = vec![FactSet::default(); graph.node_count()];
    for (node, fact) in pairs {
        graph.require(node)?;
        sets[node as usize].push(fact);
    }
    Ok(sets)
}

struct Effects<'a> {
    problem: &'a GenKill,
    generated: Vec<FactSet>,
    killed: Vec<FactSet>,
    boundary: FactSet,
    /// What holds after a node that no path from an exit has reached yet.
    everything: FactSet,
}

impl Analysis for Effects<'_> {
    /// `None` is bottom, which spares a must problem a full set at every node.
    type State = Option<FactSet>;

    fn direction(&self) -> Direction {
        self.problem.direction
    }

    fn bottom(&mut self) -> Self::State {
        None
    }

    fn boundary(&mut self, _node: u32, state: &mut Self::State) {
        *state = Some(self.boundary.clone());
    }

    fn join(&mut self, into: &mut Self::State, other: &Self::State) -> bool {
        match (into.as_mut(), other, self.problem.paths) {
            (_, None, _) => false,
            (Some(into), Some(other), Paths::May) => into.combine(other, |a, b| a | b),
            (Some(into), Some(other), Paths::Must) => into.combine(other, |a, b| a & b),
            (None, Some(_), _) => {
                into.clone_from(other);
                true
            }
        }
    }

    fn transfer(&mut self, node: u32, state: &mut Self::State) {
        let facts = state.get_or_insert_with(|| self.everything.clone());
        let (killed, generated) = (&self.killed[node as usize], &self.generated[node as usize]);
        if !killed.is_empty() {
            facts.combine(killed, |facts, killed| facts & !killed);
        }
        if !generated.is_empty() {
            facts.combine(generated, |facts, generated| facts | generated);
        }
    }

    fn visit_limit(&self) -> u64 {
        u64::MAX
    }
}

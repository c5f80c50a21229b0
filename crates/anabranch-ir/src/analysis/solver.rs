//! The analysis trait, and how it is run on the graph crate's solver.

use std::borrow::Cow;

use anabranch_graph::{self as graph, Direction, Graph};

use super::cursor::{Cursor, Table};
use crate::{Block, EdgeKind, Function, Inst};

/// A data-flow problem on one function: a lattice of states, and what each instruction and edge
/// does to a state.
///
/// An exception that leaves the function without a `raise` is not an edge. If it matters, look at
/// [`Properties::raises`](crate::Properties::raises) in [`transfer`](Self::transfer).
pub trait Analysis {
    /// What is known at one point.
    type State: Clone;

    /// Which way states flow.
    fn direction(&self) -> Direction;

    /// The state that no path has reached yet. Joining it to another changes nothing.
    fn bottom(&self) -> Self::State;

    /// The state before the entry block or, going backward, after a block that has no edges.
    fn boundary(&self, _block: Block) -> Self::State {
        self.bottom()
    }

    /// Merges `other` into `into`, and returns whether that changed it.
    fn join(&self, into: &mut Self::State, other: &Self::State) -> bool;

    /// Takes the place of [`join`](Self::join) on back edges. A lattice with endless ascending
    /// chains must jump ahead here.
    fn widen(&self, into: &mut Self::State, other: &Self::State) -> bool {
        self.join(into, other)
    }

    /// Carries `state` across an instruction that does what it is for, as `raise` does by raising.
    fn transfer(&self, inst: Inst, state: &mut Self::State);

    /// Carries `state` across an instruction that raises instead, and takes its unwind edge. By
    /// default the instruction has had no effect.
    fn transfer_raise(&self, _inst: Inst, _state: &mut Self::State) {}

    /// Whether `state` crosses the edge at this index of [`Function::edges`].
    fn follows(&self, _block: Block, _edge: usize, _state: &Self::State) -> bool {
        true
    }

    /// Carries `state` across the edge at this index of [`Function::edges`].
    fn transfer_edge(&self, _block: Block, _edge: usize, _state: &mut Self::State) {}

    /// How often one block may be visited before [`solve`] gives up.
    fn visit_limit(&self) -> u64 {
        1000
    }
}

/// The state of a block was still changing when [`Analysis::visit_limit`] ran out.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "the analysis does not converge: {block} still changes after {visits} visits; \
     make its effects monotone, widen, or raise the limit"
)]
#[non_exhaustive]
pub struct NotConverged {
    /// The block that reached the limit.
    pub block: Block,
    /// The limit.
    pub visits: u64,
}

/// The fixed point of an analysis. It keeps a state or two for each block, and replays the rest.
pub struct Solution<'a, A: Analysis> {
    pub(super) function: &'a Function,
    pub(super) analysis: &'a A,
    /// The state that flows into each node, or `None` if none does.
    inputs: Vec<Option<A::State>>,
    forks: Vec<Option<Fork<A::State>>>,
}

/// A block whose last instruction may either complete or unwind. The block's own node stops short
/// of that instruction and has the unwind edge; a second node completes it and has the others.
struct Fork<S> {
    completion: u32,
    /// Going backward, what last came over the unwind edge.
    unwound: Option<S>,
}

impl<'a, A: Analysis> Solution<'a, A> {
    /// A way to read the state at any point.
    pub fn cursor(&self) -> Cursor<'_, A> {
        Cursor::new(self)
    }

    /// The state at every point, at the cost of one clone each.
    pub fn table(&self) -> Table<A::State> {
        Table::new(self)
    }

    /// Before a block going forward. Going backward, after it: the join over all its edges.
    pub(super) fn input(&self, block: Block) -> Option<A::State> {
        match (&self.forks[block.index()], self.analysis.direction()) {
            (Some(fork), Direction::Backward) => {
                let mut state = self.inputs[fork.completion as usize].clone()?;
                if let Some(unwound) = &fork.unwound {
                    self.analysis.join(&mut state, unwound);
                }
                Some(state)
            }
            _ => self.inputs[block.index()].clone(),
        }
    }

    /// Going backward, the state before a block's last instruction, if that may unwind.
    pub(super) fn before_fork(&self, block: Block) -> Option<&A::State> {
        self.forks[block.index()].as_ref().and(self.inputs[block.index()].as_ref())
    }
}

/// Runs `analysis` to a fixed point over the blocks that the entry reaches.
pub fn solve<'a, A: Analysis>(
    function: &'a Function,
    analysis: &'a A,
) -> Result<Solution<'a, A>, NotConverged> {
    let (graph, mut problem) = Problem::new(function, analysis);
    let solution = graph::solve(&graph, &mut problem).map_err(|error| NotConverged {
        block: problem.nodes[error.node as usize].0,
        visits: error.visits,
    })?;
    let reached: Vec<_> = graph.nodes().map(|node| solution.is_reached(node)).collect();
    let inputs = solution.into_inputs().into_iter().zip(reached);
    let inputs =
        inputs.map(|(state, reached)| state.or_else(|| reached.then(|| analysis.bottom())));
    Ok(Solution { function, analysis, inputs: inputs.collect(), forks: problem.forks })
}

/// An [`Analysis`] as the graph crate wants it. Node `n` starts block `n`.
struct Problem<'a, A: Analysis> {
    function: &'a Function,
    analysis: &'a A,
    nodes: Vec<(Block, &'a [Inst])>,
    /// The edge of the function that each edge stands for. One inside a [`Fork`] has none.
    edges: Vec<Option<(Block, usize)>>,
    forks: Vec<Option<Fork<A::State>>>,
}

impl<'a, A: Analysis> Problem<'a, A> {
    fn new(function: &'a Function, analysis: &'a A) -> (Graph, Self) {
        let mut nodes: Vec<_> = function.blocks().map(|b| (b, function.insts(b))).collect();
        let (mut ends, mut edges, mut forks) = (Vec::new(), Vec::new(), Vec::new());
        for block in function.blocks() {
            let (start, mut end) = (block.as_u32(), block.as_u32());
            if let [_, .., last] = function.edges(block)
                && last.kind == EdgeKind::Unwind
            {
                let insts = function.insts(block);
                let (certain, uncertain) = insts.split_at(insts.len() - 1);
                end = nodes.len() as u32;
                nodes[block.index()].1 = certain;
                nodes.push((block, uncertain));
                ends.push((start, end));
                edges.push(None);
            }
            forks.push((end != start).then_some(Fork { completion: end, unwound: None }));
            for (index, edge) in function.edges(block).iter().enumerate() {
                let source = if edge.kind == EdgeKind::Unwind { start } else { end };
                ends.push((source, edge.target.as_u32()));
                edges.push(Some((block, index)));
            }
        }
        let graph = Graph::new(nodes.len(), Block::ENTRY.as_u32(), ends)
            .expect("edges lead to blocks of their own function");
        (graph, Self { function, analysis, nodes, edges, forks })
    }

    fn merge(
        into: &mut Option<A::State>,
        other: &Option<A::State>,
        merge: impl FnOnce(&mut A::State, &A::State) -> bool,
    ) -> bool {
        match (into.as_mut(), other) {
            (Some(into), Some(other)) => merge(into, other),
            (_, None) => false,
            (None, Some(_)) => {
                into.clone_from(other);
                true
            }
        }
    }
}

impl<A: Analysis> graph::Analysis for Problem<'_, A> {
    /// `None` is bottom, so that the first state to arrive is shared rather than joined.
    type State = Option<A::State>;

    fn direction(&self) -> Direction {
        self.analysis.direction()
    }

    fn bottom(&mut self) -> Self::State {
        None
    }

    fn boundary(&mut self, node: u32, state: &mut Self::State) {
        *state = Some(self.analysis.boundary(self.nodes[node as usize].0));
    }

    fn join(&mut self, into: &mut Self::State, other: &Self::State) -> bool {
        Self::merge(into, other, |into, other| self.analysis.join(into, other))
    }

    fn widen(&mut self, _node: u32, into: &mut Self::State, other: &Self::State) -> bool {
        Self::merge(into, other, |into, other| self.analysis.widen(into, other))
    }

    fn transfer(&mut self, node: u32, state: &mut Self::State) {
        let state = state.get_or_insert_with(|| self.analysis.bottom());
        let insts = self.nodes[node as usize].1.iter();
        let apply = |&inst| self.analysis.transfer(inst, state);
        match self.analysis.direction() {
            Direction::Forward => insts.for_each(apply),
            Direction::Backward => insts.rev().for_each(apply),
        }
    }

    fn transfer_edge<'s>(
        &mut self,
        edge: u32,
        state: &'s Self::State,
    ) -> Option<Cow<'s, Self::State>> {
        let Some((block, index)) = self.edges[edge as usize] else {
            return Some(Cow::Borrowed(state));
        };
        let (analysis, mut state) = (self.analysis, state.clone()?);
        let cross = |state: &mut A::State| {
            let follows = analysis.follows(block, index, state);
            follows.then(|| analysis.transfer_edge(block, index, state))
        };
        match &mut self.forks[block.index()] {
            Some(fork) if self.function.edges(block)[index].kind == EdgeKind::Unwind => {
                let inst = self.nodes[fork.completion as usize].1[0];
                if analysis.direction() == Direction::Forward {
                    analysis.transfer_raise(inst, &mut state);
                    cross(&mut state)?;
                } else {
                    cross(&mut state)?;
                    fork.unwound = Some(state.clone());
                    analysis.transfer_raise(inst, &mut state);
                }
            }
            _ => cross(&mut state)?,
        }
        Some(Cow::Owned(Some(state)))
    }

    fn visit_limit(&self) -> u64 {
        self.analysis.visit_limit()
    }
}

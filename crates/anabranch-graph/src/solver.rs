//! The data-flow solver: a worklist that settles each loop before it moves on, after Bourdoncle,
//! "Efficient Chaotic Iteration Strategies with Widenings" (1993).

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::{Graph, LoopForest};

/// Which way facts flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// From the entry, along the edges.
    Forward,
    /// From the exits, against the edges.
    Backward,
}

/// A data-flow problem: a lattice of states, and what each node and edge does to a state.
///
/// To give up early, as after a failed callback, make [`join`](Self::join) and
/// [`widen`](Self::widen) return `false` from then on.
///
/// ```
/// use anabranch_graph::{Analysis, Direction, Graph, solve};
///
/// /// The fewest nodes that run before each node.
/// struct Distance;
///
/// impl Analysis for Distance {
///     type State = u32;
///
///     fn direction(&self) -> Direction { Direction::Forward }
///     fn bottom(&mut self) -> u32 { u32::MAX }
///     fn boundary(&mut self, _node: u32, state: &mut u32) { *state = 0 }
///     fn transfer(&mut self, _node: u32, state: &mut u32) { *state += 1 }
///     fn join(&mut self, into: &mut u32, other: &u32) -> bool {
///         std::mem::replace(into, *other.min(into)) > *other
///     }
/// }
///
/// let graph = Graph::new(4, 0, [(0, 1), (1, 2), (2, 1), (2, 3), (0, 2)])?;
/// assert_eq!(solve(&graph, &mut Distance)?.inputs(), [0, 1, 1, 2]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Analysis {
    /// What is known at one point.
    type State: Clone;

    /// Which way states flow.
    fn direction(&self) -> Direction;

    /// The state that no path has reached yet. Joining it to another changes nothing.
    fn bottom(&mut self) -> Self::State;

    /// Turns bottom into the state that flows in from outside the graph: at the entry going
    /// forward, and at each of the [exits](Graph::exits) going backward.
    fn boundary(&mut self, _node: u32, _state: &mut Self::State) {}

    /// Merges `other` into `into`, and returns whether that changed it.
    fn join(&mut self, into: &mut Self::State, other: &Self::State) -> bool;

    /// Takes the place of [`join`](Self::join) when `other` reaches `node` over a back edge. A
    /// lattice with endless ascending chains must jump ahead here.
    fn widen(&mut self, _node: u32, into: &mut Self::State, other: &Self::State) -> bool {
        self.join(into, other)
    }

    /// Carries `state` across `node`.
    fn transfer(&mut self, node: u32, state: &mut Self::State);

    /// Carries `state` across the edge with this id, or returns `None` if nothing crosses it.
    fn transfer_edge<'s>(
        &mut self,
        _edge: u32,
        state: &'s Self::State,
    ) -> Option<Cow<'s, Self::State>> {
        Some(Cow::Borrowed(state))
    }

    /// How often one node may be visited before [`solve`] gives up. An analysis that is known to
    /// converge can return `u64::MAX`.
    fn visit_limit(&self) -> u64 {
        1000
    }
}

/// The state at a node was still changing when [`Analysis::visit_limit`] ran out.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "the analysis does not converge: node {node} still changes after {visits} visits; \
     make its effects monotone, widen, or raise the limit"
)]
#[non_exhaustive]
pub struct NotConverged {
    /// The node that reached the limit.
    pub node: u32,
    /// The limit.
    pub visits: u64,
}

/// The state that flows into each node: the one before it going forward, and after it going
/// backward. Apply [`Analysis::transfer`] to a copy for the other side.
#[derive(Clone, Debug)]
pub struct Solution<S> {
    inputs: Vec<S>,
    progress: Vec<Progress>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Progress {
    visits: u64,
    queued: bool,
}

impl<S> Solution<S> {
    /// The states, indexed by node. A node that was not reached has bottom.
    pub fn inputs(&self) -> &[S] {
        &self.inputs
    }

    /// The same states, owned.
    pub fn into_inputs(self) -> Vec<S> {
        self.inputs
    }

    /// Whether the solver visited `node`. It never visits a dead node, nor, going forward, one
    /// that lies only behind edges which [`Analysis::transfer_edge`] closed.
    pub fn is_reached(&self, node: u32) -> bool {
        self.progress.get(node as usize).is_some_and(|progress| progress.visits > 0)
    }
}

/// Runs `analysis` to a fixed point over the live nodes of `graph`.
pub fn solve<A: Analysis + ?Sized>(
    graph: &Graph,
    analysis: &mut A,
) -> Result<Solution<A::State>, NotConverged> {
    let forest = LoopForest::new(graph);
    let (direction, limit) = (analysis.direction(), analysis.visit_limit());
    let mut state = analysis.bottom();
    let mut inputs = vec![state.clone(); graph.node_count()];
    let mut worklist = Worklist::new(graph, &forest, direction);
    match direction {
        Direction::Forward => {
            analysis.boundary(graph.entry(), &mut inputs[graph.entry() as usize]);
            worklist.push(graph.entry(), false);
        }
        // Every node starts on the list, because an endless loop leads to no exit.
        Direction::Backward => {
            for &node in forest.topological_order().iter().rev() {
                if graph.is_exit(node) {
                    analysis.boundary(node, &mut inputs[node as usize]);
                }
                worklist.push(node, false);
            }
        }
    }

    while let Some(node) = worklist.pop() {
        if worklist.progress[node as usize].visits > limit {
            return Err(NotConverged { node, visits: limit });
        }
        state.clone_from(&inputs[node as usize]);
        analysis.transfer(node, &mut state);
        let (neighbours, edges) = match direction {
            Direction::Forward => (graph.successors(node), graph.outgoing_edges(node)),
            Direction::Backward => (graph.predecessors(node), graph.incoming_edges(node)),
        };
        for (&next, &edge) in neighbours.iter().zip(edges) {
            if forest.position(next).is_none() {
                continue;
            }
            let Some(carried) = analysis.transfer_edge(edge, &state) else { continue };
            let (source, target) = graph.edges()[edge as usize];
            let over_back_edge = forest.is_back_edge(source, target);
            let into = &mut inputs[next as usize];
            let changed = if over_back_edge {
                analysis.widen(next, into, &carried)
            } else {
                analysis.join(into, &carried)
            };
            if changed || worklist.progress[next as usize].visits == 0 {
                worklist.push(next, over_back_edge);
            }
        }
    }
    Ok(Solution { inputs, progress: worklist.progress })
}

/// The nodes that await a visit, earliest in the direction of flow first.
struct Worklist<'a> {
    forest: &'a LoopForest,
    direction: Direction,
    /// The position after which a node is due, and its own: of two due at once, the inner is first.
    due: BinaryHeap<(Reverse<u32>, u32)>,
    progress: Vec<Progress>,
}

impl<'a> Worklist<'a> {
    fn new(graph: &Graph, forest: &'a LoopForest, direction: Direction) -> Self {
        let progress = vec![Progress::default(); graph.node_count()];
        Self { forest, direction, due: BinaryHeap::new(), progress }
    }

    fn push(&mut self, node: u32, over_back_edge: bool) {
        let Some(position) = self.forest.position(node) else { return };
        if std::mem::replace(&mut self.progress[node as usize].queued, true) {
            return;
        }
        let time = match (self.direction, over_back_edge) {
            (Direction::Forward, false) => position,
            // A header waits for the rest of its loop, so that many latches cost one more round.
            (Direction::Forward, true) => {
                position
                    + self.forest.innermost_loop(node).map_or(0, |it| it.body().len() as u32 - 1)
            }
            (Direction::Backward, _) => u32::MAX - position,
        };
        self.due.push((Reverse(time), position));
    }

    fn pop(&mut self) -> Option<u32> {
        let (_, position) = self.due.pop()?;
        let node = self.forest.topological_order()[position as usize];
        let progress = &mut self.progress[node as usize];
        progress.queued = false;
        progress.visits += 1;
        Some(node)
    }
}

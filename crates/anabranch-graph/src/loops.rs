//! The loop forest, and the topological order that keeps each loop together.

use std::fmt;

use crate::columns::Columns;
use crate::depth_first::DepthFirst;
use crate::loop_nesting::find_nesting;
use crate::{Graph, NONE};

/// The loops among the live nodes, and how they nest.
///
/// An outermost loop is a strongly connected component that has an edge. Its *header* is the node
/// that a depth-first search from the entry meets first, and its inner loops are the loops that
/// remain when the header is taken away. A *back edge* leads from inside a loop to its header.
/// Where every loop is entered only at its header, these are the natural loops.
///
/// ```
/// use anabranch_graph::{Graph, LoopForest};
///
/// let graph = Graph::new(5, 0, [(0, 1), (1, 2), (2, 2), (2, 3), (3, 1), (1, 4)])?;
/// let forest = LoopForest::new(&graph);
/// let around: Vec<_> = forest.loops_around(2).map(|found| found.body()).collect();
/// assert_eq!(around, [&[2][..], &[1, 2, 3]]);
/// # Ok::<(), anabranch_graph::GraphError>(())
/// ```
#[derive(Clone, Debug)]
pub struct LoopForest {
    table: Columns<3>,
    live: usize,
    loops: Vec<LoopData>,
}

const ORDER: usize = 0;
const POSITION: usize = 1;
const INNERMOST: usize = 2;

#[derive(Clone, Debug)]
struct LoopData {
    /// The body is `start..end` of the order.
    start: u32,
    end: u32,
    parent: u32,
    depth: u32,
    irreducible: bool,
}

impl LoopForest {
    /// Finds the loops of `graph`, in near-linear time.
    pub fn new(graph: &Graph) -> Self {
        let search = DepthFirst::new(graph);
        let nesting = find_nesting(graph, &search);
        let mut table = Columns::new(graph.node_count(), NONE);
        let [order, positions, innermost] = table.split();
        let mut loops: Vec<LoopData> = Vec::new();
        let mut outside_end = 0;
        // A header precedes its body in reverse postorder. It reserves room for the whole loop,
        // whose `end` then grows as the body arrives.
        for &node in search.postorder().iter().rev() {
            let nested = nesting.get(search.numbers()[node as usize] as usize);
            let header = nested.and_then(|it| search.preorder().get(it.enclosing as usize));
            let parent = header.map_or(NONE, |&header| innermost[header as usize]);
            let (end, depth) = match loops.get_mut(parent as usize) {
                Some(outer) => (&mut outer.end, outer.depth + 1),
                None => (&mut outside_end, 1),
            };
            let start = *end;
            *end += nested.map_or(1, |it| it.size.max(1));
            order[start as usize] = node;
            positions[node as usize] = start;
            innermost[node as usize] = parent;
            if let Some(it) = nested.filter(|it| it.size > 0) {
                innermost[node as usize] = loops.len() as u32;
                loops.push(LoopData {
                    start,
                    end: start + 1,
                    parent,
                    depth,
                    irreducible: it.irreducible,
                });
            }
        }
        Self { table, live: search.postorder().len(), loops }
    }

    /// Every loop, each before the loops inside it.
    pub fn loops(&self) -> impl ExactSizeIterator<Item = Loop<'_>> + DoubleEndedIterator {
        (0..self.loops.len()).map(|index| Loop { forest: self, index })
    }

    /// The loop with this [`index`](Loop::index).
    pub fn get(&self, index: usize) -> Option<Loop<'_>> {
        (index < self.loops.len()).then_some(Loop { forest: self, index })
    }

    /// The smallest loop that holds `node`. For a header, that is its own loop.
    pub fn innermost_loop(&self, node: u32) -> Option<Loop<'_>> {
        self.get(self.table.get(INNERMOST, node)? as usize)
    }

    /// The loops that hold `node`, from the innermost out.
    pub fn loops_around(&self, node: u32) -> impl Iterator<Item = Loop<'_>> {
        std::iter::successors(self.innermost_loop(node), |inner| inner.parent())
    }

    /// Whether every loop is entered only at its header.
    pub fn is_reducible(&self) -> bool {
        self.loops.iter().all(|data| !data.irreducible)
    }

    /// The live nodes, each before its successors except along a back edge, with the body of
    /// each loop in one unbroken run.
    pub fn topological_order(&self) -> &[u32] {
        &self.table.column(ORDER)[..self.live]
    }

    /// The index of `node` in [`topological_order`](Self::topological_order); `None` if it is dead.
    #[inline]
    pub fn position(&self, node: u32) -> Option<u32> {
        self.table.get(POSITION, node).filter(|&position| position != NONE)
    }

    /// Sorts `nodes` by the topological order. Dead nodes go last, in ascending order.
    pub fn sort_topologically(&self, nodes: &mut [u32]) {
        nodes.sort_unstable_by_key(|&node| (self.position(node).unwrap_or(NONE), node));
    }

    /// Whether the graph's edge from `source` to `target` is a back edge.
    #[inline]
    pub fn is_back_edge(&self, source: u32, target: u32) -> bool {
        matches!(
            (self.position(source), self.position(target)),
            (Some(from), Some(to)) if to <= from
        )
    }
}

/// One loop of a [`LoopForest`]. Methods that take a graph need the one the forest was made from.
#[derive(Clone, Copy)]
pub struct Loop<'a> {
    forest: &'a LoopForest,
    index: usize,
}

impl<'a> Loop<'a> {
    /// This loop's place in [`LoopForest::loops`].
    pub fn index(self) -> usize {
        self.index
    }

    /// The target of the loop's back edges.
    pub fn header(self) -> u32 {
        self.body()[0]
    }

    /// The loop's nodes, those of inner loops too, in topological order: the header is first.
    pub fn body(self) -> &'a [u32] {
        &self.forest.topological_order()[self.data().start as usize..self.data().end as usize]
    }

    /// Whether `node` is in the body, in constant time.
    pub fn contains(self, node: u32) -> bool {
        self.forest
            .position(node)
            .is_some_and(|at| (self.data().start..self.data().end).contains(&at))
    }

    /// The loop directly around this one.
    pub fn parent(self) -> Option<Loop<'a>> {
        self.forest.get(self.data().parent as usize)
    }

    /// 1 for an outermost loop, 2 for a loop directly inside one, and so on.
    pub fn depth(self) -> u32 {
        self.data().depth
    }

    /// Whether the loop can be entered elsewhere than at its header.
    pub fn is_irreducible(self) -> bool {
        self.data().irreducible
    }

    /// The ids of the edges into the body from live nodes outside it.
    pub fn entry_edges(self, graph: &'a Graph) -> impl Iterator<Item = u32> + 'a {
        let targets = if self.is_irreducible() { self.body() } else { &self.body()[..1] };
        let edges = targets.iter().flat_map(|&node| graph.incoming_edges(node)).copied();
        edges.filter(move |&edge| {
            let (source, _) = graph.edges()[edge as usize];
            self.forest.position(source).is_some() && !self.contains(source)
        })
    }

    /// The ids of the edges that leave the body.
    pub fn exit_edges(self, graph: &'a Graph) -> impl Iterator<Item = u32> + 'a {
        let edges = self.body().iter().flat_map(|&node| graph.outgoing_edges(node)).copied();
        edges.filter(move |&edge| !self.contains(graph.edges()[edge as usize].1))
    }

    /// The ids of the edges from the body to the header.
    pub fn back_edges(self, graph: &'a Graph) -> impl Iterator<Item = u32> + 'a {
        let edges = graph.incoming_edges(self.header()).iter().copied();
        edges.filter(move |&edge| self.contains(graph.edges()[edge as usize].0))
    }

    fn data(self) -> &'a LoopData {
        &self.forest.loops[self.index]
    }
}

impl fmt::Debug for Loop<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Loop")
            .field("body", &self.body())
            .field("depth", &self.depth())
            .field("irreducible", &self.is_irreducible())
            .finish()
    }
}

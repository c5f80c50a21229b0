//! Dominators by Semi-NCA: Georgiadis, Tarjan and Werneck, "Finding Dominators in Practice" (2006).
//!
//! The paper's last step climbs the tree one parent at a time, which is quadratic on a long chain
//! that ends in a wide fan. Jump pointers (Myers, "An Applicative Random-Access Stack", 1983) make
//! each climb logarithmic, so the whole is O(m log n) on every graph.

use smallvec::SmallVec;

use crate::columns::Columns;
use crate::depth_first::DepthFirst;
use crate::{Graph, NONE};

/// Who dominates whom: `a` dominates `b` if every path from the entry to `b` passes through `a`.
///
/// Only live nodes are in the tree. A dead node, or a number that is not a node, dominates nothing
/// and is dominated by nothing.
#[derive(Clone, Debug)]
pub struct DominatorTree {
    table: Columns<8>,
    live: usize,
}

// Columns by node.
const PARENT: usize = 0;
const DEPTH: usize = 1;
const POSITION: usize = 2;
const SIZE: usize = 3;
const FIRST_CHILD: usize = 4;
const CHILD_COUNT: usize = 5;
// Columns that are lists of nodes.
const CHILDREN: usize = 6;
const PREORDER: usize = 7;

impl DominatorTree {
    /// Finds the dominators of `graph`.
    pub fn new(graph: &Graph) -> Self {
        let search = DepthFirst::new(graph);
        let mut table = Columns::new(graph.node_count(), 0);
        let [parents, depths, positions, sizes, first_child, child_count, children, preorder] =
            table.split();
        parents.fill(NONE);
        positions.fill(NONE);
        find_immediate_dominators(graph, &search, parents);

        // A dominator finishes after all that it dominates, and the entry last of all.
        let postorder = search.postorder();
        let below_entry = &postorder[..postorder.len() - 1];
        for &node in below_entry {
            let parent = parents[node as usize] as usize;
            sizes[node as usize] += 1;
            sizes[parent] += sizes[node as usize];
            child_count[parent] += 1;
        }
        let entry = graph.entry() as usize;
        sizes[entry] += 1;
        positions[entry] = 0;
        preorder[0] = graph.entry();
        let mut reserved = std::mem::take(&mut child_count[entry]);
        for &node in below_entry.iter().rev() {
            let (at, parent) = (node as usize, parents[node as usize] as usize);
            let slot = (first_child[parent] + child_count[parent]) as usize;
            positions[at] = if child_count[parent] == 0 {
                positions[parent] + 1
            } else {
                let sibling = children[slot - 1] as usize;
                positions[sibling] + sizes[sibling]
            };
            children[slot] = node;
            child_count[parent] += 1;
            preorder[positions[at] as usize] = node;
            depths[at] = depths[parent] + 1;
            first_child[at] = reserved;
            reserved += std::mem::take(&mut child_count[at]);
        }
        Self { table, live: postorder.len() }
    }

    /// The nearest dominator of `node` other than itself; `None` for the entry and dead nodes.
    #[inline]
    pub fn immediate_dominator(&self, node: u32) -> Option<u32> {
        self.table.get(PARENT, node).filter(|&parent| parent != NONE)
    }

    /// Whether `a` dominates `b`, in constant time. A live node dominates itself.
    #[inline]
    pub fn dominates(&self, a: u32, b: u32) -> bool {
        match (self.position(a), self.position(b)) {
            (Some(start), Some(position)) => {
                position.wrapping_sub(start) < self.table.column(SIZE)[a as usize]
            }
            _ => false,
        }
    }

    /// Whether the entry reaches `node`.
    #[inline]
    pub fn is_reachable(&self, node: u32) -> bool {
        self.position(node).is_some()
    }

    /// The nodes that `node` immediately dominates, in reverse postorder of the graph.
    #[inline]
    pub fn children(&self, node: u32) -> &[u32] {
        let start = self.table.get(FIRST_CHILD, node).unwrap_or(0) as usize;
        let count = self.table.get(CHILD_COUNT, node).unwrap_or(0) as usize;
        &self.table.column(CHILDREN)[start..start + count]
    }

    /// The live nodes in preorder of the tree: each is followed at once by all that it dominates.
    pub fn preorder(&self) -> &[u32] {
        &self.table.column(PREORDER)[..self.live]
    }

    /// The nodes that `node` dominates, itself first, in preorder of the tree.
    pub fn dominated(&self, node: u32) -> &[u32] {
        let Some(start) = self.position(node) else { return &[] };
        &self.preorder()[start as usize..][..self.table.column(SIZE)[node as usize] as usize]
    }

    /// The dominators of `node`, from itself up to the entry.
    pub fn dominators(&self, node: u32) -> impl Iterator<Item = u32> + '_ {
        let first = self.is_reachable(node).then_some(node);
        std::iter::successors(first, |&node| self.immediate_dominator(node))
    }

    /// How far below the entry `node` is in the tree; `None` for a dead node.
    #[inline]
    pub fn depth(&self, node: u32) -> Option<u32> {
        self.position(node).and(self.table.get(DEPTH, node))
    }

    /// The index of `node` in [`preorder`](Self::preorder).
    #[inline]
    pub(crate) fn position(&self, node: u32) -> Option<u32> {
        self.table.get(POSITION, node).filter(|&position| position != NONE)
    }
}

/// Writes the immediate dominator of each live node but the entry into `result`.
fn find_immediate_dominators(graph: &Graph, search: &DepthFirst, result: &mut [u32]) {
    let (numbers, nodes, parents) = (search.numbers(), search.preorder(), search.parents());
    if nodes.len() == 1 {
        return;
    }
    // Everything below is indexed by, and holds, depth-first numbers.
    let mut scratch = Columns::new(nodes.len(), 0);
    let [semi, ancestors, labels] = scratch.split();
    let mut path = SmallVec::<[u32; 32]>::new();
    for current in (1..nodes.len()).rev() {
        let mut lowest = parents[current];
        for &source in graph.predecessors(nodes[current]) {
            let source = numbers[source as usize];
            if source as usize <= current {
                lowest = lowest.min(source);
            } else if source != NONE {
                let mut top = source as usize;
                while ancestors[top] as usize > current {
                    path.push(top as u32);
                    top = ancestors[top] as usize;
                }
                while let Some(below) = path.pop() {
                    let below = below as usize;
                    labels[below] = labels[below].min(labels[top]);
                    ancestors[below] = ancestors[top];
                    top = below;
                }
                lowest = lowest.min(labels[top]);
            }
        }
        semi[current] = lowest;
        labels[current] = lowest;
        ancestors[current] = parents[current];
    }

    // The immediate dominator is the parent's deepest dominator at or above the semidominator.
    let (dominators, jumps, depths) = (semi, ancestors, labels);
    for current in 1..nodes.len() {
        let semidominator = dominators[current] as usize;
        let mut found = parents[current] as usize;
        while found > semidominator {
            let jump = jumps[found] as usize;
            found = if jump >= semidominator { jump } else { dominators[found] as usize };
        }
        let near = jumps[found] as usize;
        let far = jumps[near];
        let even = depths[found] - depths[near] == depths[near] - depths[far as usize];
        jumps[current] = if even { far } else { found as u32 };
        depths[current] = depths[found] + 1;
        dominators[current] = found as u32;
        result[nodes[current] as usize] = nodes[found];
    }
}

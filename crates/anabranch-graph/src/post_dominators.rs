//! Post-dominance and control dependence: dominance and frontiers of the reversed graph. See
//! Ferrante, Ottenstein and Warren, "The Program Dependence Graph and Its Use in Optimization".

use crate::{DominanceFrontiers, DominatorTree, Graph, LoopForest};

/// Who post-dominates whom: `a` post-dominates `b` if every way out of the graph from `b` passes
/// through `a`.
///
/// Control leaves the graph after:
///
/// - each live node without successors;
/// - each node given to [`Graph::with_exits`], such as a block that can raise;
/// - the header of each outermost loop that has no other way out, as though `while True` had a
///   test that could fail.
///
/// So every live node has a way out. With several of them the tree is a forest. Dead nodes are
/// not in it.
#[derive(Clone, Debug)]
pub struct PostDominatorTree {
    /// The live edges reversed. Its entry is one more node, which stands for the outside.
    reversed: Graph,
    tree: DominatorTree,
    entry: u32,
}

impl PostDominatorTree {
    /// Finds the post-dominators of `graph`.
    pub fn new(graph: &Graph) -> Self {
        let mut leaves: Vec<bool> = graph.nodes().map(|node| graph.is_exit(node)).collect();
        let forest = LoopForest::new(graph);
        for outermost in forest.loops().filter(|it| it.parent().is_none()) {
            let endless = outermost.exit_edges(graph).next().is_none()
                && !outermost.body().iter().any(|&node| leaves[node as usize]);
            leaves[outermost.header() as usize] |= endless;
        }
        let outside = graph.node_count() as u32;
        let mut edges = Vec::with_capacity(graph.edges().len() + 1);
        for &node in forest.topological_order() {
            if leaves[node as usize] {
                edges.push((outside, node));
            }
            edges.extend(graph.successors(node).iter().map(|&next| (next, node)));
        }
        let reversed = Graph::from_valid_edges(graph.node_count() + 1, outside, edges);
        Self { tree: DominatorTree::new(&reversed), reversed, entry: graph.entry() }
    }

    /// The nearest post-dominator of `node` other than itself; `None` for roots and dead nodes.
    pub fn immediate_post_dominator(&self, node: u32) -> Option<u32> {
        self.tree.immediate_dominator(node).filter(|&parent| self.is_inside(parent))
    }

    /// Whether `a` post-dominates `b`, in constant time. A live node post-dominates itself.
    pub fn post_dominates(&self, a: u32, b: u32) -> bool {
        self.is_inside(a) && self.tree.dominates(a, b)
    }

    /// The post-dominators of `node`, from itself onwards.
    pub fn post_dominators(&self, node: u32) -> impl Iterator<Item = u32> + '_ {
        self.tree.dominators(node).filter(|&above| self.is_inside(above))
    }

    /// The nodes that `node` immediately post-dominates.
    pub fn children(&self, node: u32) -> &[u32] {
        if self.is_inside(node) { self.tree.children(node) } else { &[] }
    }

    /// The live nodes that no other node post-dominates.
    pub fn roots(&self) -> &[u32] {
        self.tree.children(self.reversed.entry())
    }

    /// The nodes on every way from the entry out of the graph, in the order they first run.
    pub fn backbone(&self) -> impl Iterator<Item = u32> + '_ {
        self.post_dominators(self.entry)
    }

    fn is_inside(&self, node: u32) -> bool {
        node != self.reversed.entry()
    }
}

/// Which branches decide whether a node runs.
#[derive(Clone, Debug)]
pub struct ControlDependence {
    frontiers: DominanceFrontiers,
}

impl ControlDependence {
    /// Prepares the queries, in linear space.
    pub fn new(post_dominators: &PostDominatorTree) -> Self {
        Self {
            frontiers: DominanceFrontiers::new(&post_dominators.reversed, &post_dominators.tree),
        }
    }

    /// The nodes on which `node` is control dependent, in ascending order: those that it does not
    /// strictly post-dominate, although it post-dominates one of their successors.
    pub fn controllers(&self, node: u32) -> Vec<u32> {
        self.frontiers.frontier(node)
    }
}

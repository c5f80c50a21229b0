//! Orders, dominance, loops and a data-flow solver for any directed graph.
//!
//! Nodes are the numbers `0..node_count` and edges are numbered in the order given, so whatever
//! you know about either lives in your own vectors. Nothing here recurses, and every result
//! depends only on the graph and the order of its edges.
//!
//! ```
//! use anabranch_graph::{DominatorTree, Graph};
//!
//! let diamond = Graph::new(4, 0, [(0, 1), (0, 2), (1, 3), (2, 3)])?;
//! let dominators = DominatorTree::new(&diamond);
//! assert_eq!(dominators.immediate_dominator(3), Some(0));
//! assert!(!dominators.dominates(1, 3));
//! # Ok::<(), anabranch_graph::GraphError>(())
//! ```

mod columns;
mod depth_first;
mod dominators;
mod dump;
mod fact_set;
mod frontiers;
mod gen_kill;
mod graph;
mod loop_nesting;
mod loops;
mod min_tree;
mod post_dominators;
mod reachability;
pub mod regions;
mod solver;

pub use dominators::DominatorTree;
pub use fact_set::FactSet;
pub use frontiers::DominanceFrontiers;
pub use gen_kill::{GenKill, GenKillSolution, Paths};
pub use graph::{Graph, GraphError};
pub use loops::{Loop, LoopForest};
pub use post_dominators::{ControlDependence, PostDominatorTree};
pub use solver::{Analysis, Direction, NotConverged, Solution, solve};

/// Stands for "no node" in tables. [`Graph::new`] keeps every real node and edge below it.
const NONE: u32 = u32::MAX;

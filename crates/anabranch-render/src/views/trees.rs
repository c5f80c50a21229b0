//! The dominator and post-dominator trees of another view's nodes.

use anabranch_graph::{DominatorTree, Graph, PostDominatorTree};

use crate::picture::{Edge, EdgeKind, Node, Shape};
use crate::row::{Row, Tint};

/// Unreachable nodes have no dominator, and stand apart.
pub(crate) fn dominators(graph: &Graph) -> Vec<Edge> {
    let tree = DominatorTree::new(graph);
    let edge = |node| Some(branch(tree.immediate_dominator(node)?, node));
    graph.nodes().filter_map(edge).collect()
}

/// Adds a node for the exit, which post-dominates all, and gives the tree under it.
pub(crate) fn post_dominators(graph: &Graph, nodes: &mut Vec<Node>) -> Vec<Edge> {
    let exits = graph.nodes().filter(|&node| nodes[node as usize].leaves);
    let graph = graph.clone().with_exits(exits).expect("the exits are nodes");
    let tree = PostDominatorTree::new(&graph);
    let exit = nodes.len() as u32;
    nodes.push(Node { shape: Shape::End, ..Node::new(vec![Row::new(Tint::Muted, "exit")]) });
    let roots = tree.roots().iter().map(|&root| branch(exit, root));
    let edge = |node| Some(branch(tree.immediate_post_dominator(node)?, node));
    roots.chain(graph.nodes().filter_map(edge)).collect()
}

fn branch(parent: u32, child: u32) -> Edge {
    Edge::new(parent as usize, child as usize, EdgeKind::Tree)
}

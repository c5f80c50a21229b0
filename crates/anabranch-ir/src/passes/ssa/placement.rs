//! Adds a block parameter wherever two definitions of a variable meet.
//!
//! A join of E edges that merges V variables costs E × V arguments, which is too many for a handler
//! of a huge `try`. Such a join becomes a tree of small ones. Edges that are neighbours in the
//! dominator tree differ in few variables, so each level of the tree costs about as much as the
//! code.

use anabranch_graph::{DominanceFrontiers, DominatorTree, Graph};

use crate::editor::surgery::{EdgeAt, FAN_IN, edges_by_id, merge_edges, proportionate_size};
use crate::function::Function;
use crate::ids::{Block, Value, Variable};
use crate::syntax::Op;

/// A join is worth a tree if it has more edges, and merges more variables, than this.
const WIDE: usize = 16;

/// Gives the new parameters, which are consecutive values named after their variables. It keeps
/// `tree` up to date, but not `graph`.
pub(super) fn add_parameters(
    function: &mut Function,
    graph: &Graph,
    tree: &mut DominatorTree,
) -> Vec<Value> {
    let definitions = find_definitions(function);
    if definitions.is_empty() {
        return Vec::new();
    }
    let mut joins = find_joins(graph, tree, &definitions);
    let arguments: usize =
        joins.iter().map(|(block, _)| graph.predecessors(block.as_u32()).len()).sum();
    if arguments > proportionate_size(function) {
        narrow_wide_joins(function, graph, tree, &joins);
        let graph = function.graph();
        *tree = DominatorTree::new(&graph);
        joins = find_joins(&graph, tree, &definitions);
    }
    let add = |(block, variable)| {
        let parameter = function.add_block_parameter(block);
        function.set_value_variable(parameter, Some(variable));
        parameter
    };
    joins.into_iter().map(add).collect()
}

/// The blocks that write each private variable, in order. The entry has no frontier and is left
/// out.
fn find_definitions(function: &Function) -> Vec<(Variable, Block)> {
    let mut definitions = Vec::new();
    for block in function.blocks().skip(1) {
        for &inst in function.insts(block) {
            if let Op::Store(variable)
            | Op::Restore(variable)
            | Op::Clear(variable)
            | Op::ReleaseVariable(variable) = function.op(inst)
                && function.is_private(variable)
            {
                definitions.push((variable, block));
            }
        }
    }
    definitions.sort_unstable();
    definitions.dedup();
    definitions
}

/// Where each variable needs a parameter, in order.
fn find_joins(
    graph: &Graph,
    tree: &DominatorTree,
    definitions: &[(Variable, Block)],
) -> Vec<(Block, Variable)> {
    let mut frontiers = DominanceFrontiers::new(graph, tree);
    let mut joins = Vec::new();
    for of_one in definitions.chunk_by(|a, b| a.0 == b.0) {
        let frontier = frontiers.iterated(of_one.iter().map(|(_, block)| block.as_u32()));
        joins.extend(frontier.iter().map(|&node| (Block::from_u32(node), of_one[0].0)));
    }
    joins.sort_unstable();
    joins
}

fn narrow_wide_joins(
    function: &mut Function,
    graph: &Graph,
    tree: &DominatorTree,
    joins: &[(Block, Variable)],
) {
    let mut positions = vec![0; graph.node_count()];
    for (position, &node) in tree.preorder().iter().enumerate() {
        positions[node as usize] = position;
    }
    let edges = edges_by_id(function);
    for merged in joins.chunk_by(|a, b| a.0 == b.0) {
        let target = merged[0].0;
        let incoming = graph.incoming_edges(target.as_u32());
        if merged.len().min(incoming.len()) > WIDE {
            // Back edges get a tree of their own, so that the loop keeps its header.
            let sides: (Vec<_>, Vec<_>) = (incoming.iter().map(|&id| edges[id as usize]))
                .partition(|(source, _)| tree.dominates(target.as_u32(), source.as_u32()));
            for mut side in [sides.0, sides.1] {
                side.sort_by_key(|(source, _)| positions[source.index()]);
                merge_in_levels(function, side, target);
            }
        }
    }
}

fn merge_in_levels(function: &mut Function, mut edges: Vec<EdgeAt>, target: Block) {
    while edges.len() > FAN_IN {
        let merge = |group: &[EdgeAt]| match *group {
            [only] => only,
            _ => (merge_edges(function, group, target), 0),
        };
        edges = edges.chunks(FAN_IN).map(merge).collect();
    }
}

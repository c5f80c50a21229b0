//! Finds where variables go out of scope: at each exit, and once in each loop that never ends.
//!
//! Each such place names every variable. If that would be too many, exits of one kind are led to
//! one block first.

use anabranch_graph::Graph;

use crate::editor::surgery::proportionate_size;
use crate::function::Function;
use crate::ids::Block;
use crate::passes::endless::pick_anchors;
use crate::passes::exits::SharedExits;

/// The blocks, in ascending order, before whose terminator every variable must still be held.
/// It keeps `graph` up to date.
pub(super) fn find_ends(function: &mut Function, graph: &mut Graph, order: &[Block]) -> Vec<Block> {
    let mut ends: Vec<_> =
        order.iter().copied().filter(|&block| function.edges(block).is_empty()).collect();
    let anchors = pick_anchors(graph, order.iter().rev().copied());
    if ends.len() * function.variable_count() > proportionate_size(function) {
        let mut shared = SharedExits::default();
        for &exit in &ends {
            shared.reroute(function, exit);
        }
        ends = shared.blocks().collect();
        *graph = function.graph();
    }
    ends.extend(anchors);
    ends.sort_unstable();
    ends
}

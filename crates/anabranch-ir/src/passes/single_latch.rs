//! `single-latch`: gives each loop one back edge, and a preheader that does nothing but lead to
//! its header. Several edges of one kind are merged in a new block, which passes their arguments
//! on.
//!
//! It takes either form. An irreducible loop keeps the entries that pass its header by.

use anabranch_graph::LoopForest;

use super::Refusal;
use crate::editor::surgery::{edges_by_id, empty_dead_blocks, merge_edges, preheader};
use crate::function::Function;
use crate::ids::Block;

pub(super) fn run(function: &mut Function) -> Result<(), Refusal> {
    if empty_dead_blocks(function).len() == 1 {
        return Ok(());
    }
    let graph = function.graph();
    let edges = edges_by_id(function);
    for found in LoopForest::new(&graph).loops() {
        let header = Block::from_u32(found.header());
        let (back_edges, entries): (Vec<_>, Vec<_>) = (graph.incoming_edges(found.header()).iter())
            .map(|&id| edges[id as usize])
            .partition(|(source, _)| found.contains(source.as_u32()));
        if back_edges.len() > 1 {
            merge_edges(function, &back_edges, header);
        }
        preheader(function, &entries, header);
    }
    Ok(())
}

//! Finds where variables go out of scope: at each exit, and once in each loop that never ends.
//!
//! Each such place names every variable. If that would be too many, exits of one kind are led to
//! one block first.

use anabranch_graph::Graph;

use super::is_out_of_proportion;
use crate::function::Function;
use crate::ids::Block;
use crate::origin::Origin;
use crate::passes::endless::pick_anchors;
use crate::passes::surgery::{implicit, last_inst};
use crate::syntax::{EdgeKind, Op};

/// The blocks, in ascending order, before whose terminator every variable must still be held.
/// It keeps `graph` up to date.
pub(super) fn find_ends(function: &mut Function, graph: &mut Graph, order: &[Block]) -> Vec<Block> {
    let mut ends: Vec<_> =
        order.iter().copied().filter(|&block| function.edges(block).is_empty()).collect();
    let anchors = pick_anchors(graph, order.iter().rev().copied());
    if is_out_of_proportion(function, ends.len() * function.variable_count()) {
        ends = share_exits(function, &ends);
        *graph = function.graph();
    }
    ends.extend(anchors);
    ends.sort_unstable();
    ends
}

/// Leads the exits to at most one `return`, one `unreachable` and one `reraise`, and gives those.
fn share_exits(function: &mut Function, exits: &[Block]) -> Vec<Block> {
    let (mut returns, mut stops, mut raises) = (None, None, None);
    for &block in exits {
        let last = last_inst(function, block);
        let (op, origin) = (function.op(last), implicit(function.origin(last)));
        if op.properties().raises() {
            // What else raises in this block must go on leaving the function at once.
            let handler = *raises.get_or_insert_with(|| add_exit(function, Op::Reraise, origin));
            let alone = function.add_block();
            let mut insts = function.insts(block).to_vec();
            insts.pop();
            insts.push(function.make_inst(Op::Jump, &[], origin));
            function.set_insts(block, &insts);
            function.add_edge(block, EdgeKind::Next, alone, &[]);
            function.set_insts(alone, &[last]);
            function.set_handler(alone, Some(handler));
            function.add_edge(alone, EdgeKind::Unwind, handler, &[]);
        } else {
            let shared = if op == Op::Return { &mut returns } else { &mut stops };
            let target = *shared.get_or_insert_with(|| add_exit(function, op, origin));
            let arguments = function.operands(last).to_vec();
            function.replace_inst(last, Op::Jump, &[]);
            function.add_edge(block, EdgeKind::Next, target, &arguments);
        }
    }
    [returns, stops, raises].into_iter().flatten().collect()
}

fn add_exit(function: &mut Function, op: Op, origin: Origin) -> Block {
    let block = function.add_block();
    let operand = match op {
        Op::Return => Some(function.add_block_parameter(block)),
        Op::Reraise => {
            let catch = function.make_inst(Op::Catch, &[], origin);
            function.insert_inst(block, 0, catch);
            function.result(catch)
        }
        _ => None,
    };
    let exit = function.make_inst(op, operand.as_slice(), origin);
    function.insert_inst(block, function.insts(block).len(), exit);
    block
}

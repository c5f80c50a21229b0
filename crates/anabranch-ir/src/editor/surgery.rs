//! The edits of blocks and edges that the editor and the passes share.
//!
//! A pass empties the blocks that it cuts off, so that they count as nobody's predecessor;
//! [`Pass::run`](crate::passes::Pass::run) drops them at the end.

use anabranch_graph::Graph;

use crate::function::Function;
use crate::ids::{Block, Inst, Value};
use crate::origin::Origin;
use crate::syntax::{EdgeKind, Op};

/// An edge, as its source and its index among that block's edges.
pub(crate) type EdgeAt = (Block, usize);

/// How many edges meet in one block, where a wide join is made into a tree of narrow ones.
pub(crate) const FAN_IN: usize = 4;

/// How large something that grows as a product may get before it dwarfs the function's own code.
pub(crate) fn proportionate_size(function: &Function) -> usize {
    4096 + 8 * function.inst_count()
}

/// The origin of what a pass adds at the start of a block.
pub(crate) fn implicit_at_start(function: &Function, block: Block) -> Origin {
    function.origin(function.insts(block)[0]).implicit()
}

/// The instruction that ends a finished block.
pub(crate) fn last_inst(function: &Function, block: Block) -> Inst {
    *function.insts(block).last().expect("verified blocks are not empty")
}

/// How many `catch` or `argument` instructions start the block. Additions go after them.
pub(crate) fn prologue_length(function: &Function, block: Block) -> usize {
    let leads = |&&inst: &&Inst| matches!(function.op(inst), Op::Catch | Op::Argument(_));
    function.insts(block).iter().take_while(leads).count()
}

/// Places instructions at an index of a block.
pub(crate) fn insert_all(function: &mut Function, block: Block, index: usize, added: &[Inst]) {
    if !added.is_empty() {
        let (before, after) = function.insts(block).split_at(index);
        let insts = [before, added, after].concat();
        function.set_insts(block, &insts);
    }
}

pub(crate) fn empty_block(function: &mut Function, block: Block) {
    function.set_insts(block, &[]);
    function.set_block_parameters(block, &[]);
    function.truncate_edges(block, 0);
}

/// Empties the blocks that the entry does not reach, and gives the others in reverse postorder.
pub(crate) fn empty_dead_blocks(function: &mut Function) -> Vec<Block> {
    let order = function.reverse_postorder();
    if order.len() < function.block_count() {
        function.bypass_dead_handlers(&order);
        let mut is_live = vec![false; function.block_count()];
        order.iter().for_each(|block| is_live[block.index()] = true);
        for block in function.blocks() {
            if !is_live[block.index()] {
                empty_block(function, block);
            }
        }
    }
    order
}

/// For each block, how many edges lead to it.
pub(crate) fn count_ways_in(function: &Function) -> Vec<u32> {
    let mut ways_in = vec![0; function.block_count()];
    for edge in function.blocks().flat_map(|block| function.edges(block)) {
        ways_in[edge.target.index()] += 1;
    }
    ways_in
}

/// Each edge, indexed by its id in [`Function::graph`].
pub(crate) fn edges_by_id(function: &Function) -> Vec<EdgeAt> {
    let edges_of = |block| (0..function.edges(block).len()).map(move |index| (block, index));
    function.blocks().flat_map(edges_of).collect()
}

/// Makes an edge lead elsewhere. A block's handler follows its unwind edge.
pub(crate) fn redirect(function: &mut Function, (block, index): EdgeAt, target: Block) {
    let edge = &mut function.edges_mut(block)[index];
    edge.target = target;
    if edge.kind == EdgeKind::Unwind {
        function.set_handler(block, Some(target));
    }
}

/// Leaves a block only this edge, as a normal one, and gives the jump that must now end the block.
pub(crate) fn jump_along(function: &mut Function, (block, index): EdgeAt, origin: Origin) -> Inst {
    let edges = function.edges_mut(block);
    edges.swap(0, index);
    edges[0].kind = EdgeKind::Next;
    function.truncate_edges(block, 1);
    function.make_inst(Op::Jump, &[], origin.implicit())
}

/// Leads edges that go to `target` through one new block, which passes their arguments on.
pub(crate) fn merge_edges(function: &mut Function, edges: &[EdgeAt], target: Block) -> Block {
    let merged = function.add_block();
    for index in 0..function.block_parameters(target).len() {
        let variable = function.value_variable(function.block_parameters(target)[index]);
        let parameter = function.add_block_parameter(merged);
        function.set_value_variable(parameter, variable);
    }
    let jump = function.make_inst(Op::Jump, &[], implicit_at_start(function, target));
    function.insert_inst(merged, 0, jump);
    let parameters = function.block_parameters(merged).to_vec();
    function.add_edge(merged, EdgeKind::Next, target, &parameters);
    function.set_handler(merged, function.handler(target));
    edges.iter().for_each(|&edge| redirect(function, edge, merged));
    merged
}

/// The block that only leads to a loop's header, by way of these edges. It is made if need be.
pub(crate) fn preheader(function: &mut Function, entries: &[EdgeAt], header: Block) -> Block {
    match *entries {
        [(only, _)] if function.op(last_inst(function, only)) == Op::Jump => only,
        _ => merge_edges(function, entries, header),
    }
}

/// The target of a block's first edge, if nothing else leads there. The results of the instruction
/// that ends the block exist from there on.
pub(crate) fn only_successor(function: &Function, graph: &Graph, block: Block) -> Option<Block> {
    let target = function.edges(block).first()?.target;
    (graph.predecessors(target.as_u32()).len() == 1).then_some(target)
}

/// Gives an instruction an operation that has no operands and cannot raise. If it ended its block,
/// a jump along the first edge now does.
pub(crate) fn make_infallible(function: &mut Function, inst: Inst, op: Op) {
    let block = function.block_of(inst);
    if function.terminator(block) == Some(inst) {
        let jump = jump_along(function, (block, 0), function.origin(inst));
        function.insert_inst(block, function.insts(block).len(), jump);
    }
    function.replace_inst(inst, op, &[]);
}

/// Removes the block parameters that `stays` refuses, and the arguments that they are passed.
pub(crate) fn retain_parameters(function: &mut Function, stays: impl Fn(Value) -> bool) {
    let mut kept = Vec::new();
    for block in function.blocks() {
        for index in 0..function.edges(block).len() {
            let edge = function.edges(block)[index];
            let pairs =
                function.arguments(&edge).iter().zip(function.block_parameters(edge.target));
            kept.clear();
            kept.extend(pairs.filter(|&(_, &to)| stays(to)).map(|(&argument, _)| argument));
            if kept.len() < function.arguments(&edge).len() {
                function.set_arguments(block, index, &kept);
            }
        }
    }
    for block in function.blocks() {
        kept.clear();
        kept.extend(function.block_parameters(block).iter().filter(|&&value| stays(value)));
        if kept.len() < function.block_parameters(block).len() {
            function.set_block_parameters(block, &kept);
        }
    }
}

/// For each value, whether an instruction or an edge uses it.
pub(crate) fn used_values(function: &Function) -> Vec<bool> {
    let mut used = vec![false; function.value_count()];
    for block in function.blocks() {
        let operands = function.insts(block).iter().flat_map(|&inst| function.operands(inst));
        let arguments = function.edges(block).iter().flat_map(|edge| function.arguments(edge));
        operands.chain(arguments).for_each(|value| used[value.index()] = true);
    }
    used
}

//! Leads many exits to one, so that what each of them would have to do can be done once.

use crate::editor::surgery::{EdgeAt, last_inst};
use crate::function::Function;
use crate::ids::Block;
use crate::origin::Origin;
use crate::syntax::{EdgeKind, Op};

/// At most one block that returns, one that is `unreachable`, and one that raises again.
#[derive(Default)]
pub(super) struct SharedExits {
    returns: Option<Block>,
    stops: Option<Block>,
    raises: Option<Block>,
}

impl SharedExits {
    /// Makes a block that leaves the function do so through a shared one. Gives the edge to that.
    pub(super) fn reroute(&mut self, function: &mut Function, block: Block) -> EdgeAt {
        let last = last_inst(function, block);
        let (op, origin) = (function.op(last), function.origin(last).implicit());
        if !op.properties().raises() {
            let shared = if op == Op::Return { &mut self.returns } else { &mut self.stops };
            let target = *shared.get_or_insert_with(|| add_exit(function, op, origin));
            let arguments = function.operands(last).to_vec();
            function.replace_inst(last, Op::Jump, &[]);
            function.add_edge(block, EdgeKind::Next, target, &arguments);
            return (block, 0);
        }
        // What else raises in this block must go on leaving the function at once.
        let handler = *self.raises.get_or_insert_with(|| add_exit(function, Op::Reraise, origin));
        let alone = function.add_block();
        let mut insts = function.insts(block).to_vec();
        insts.pop();
        insts.push(function.make_inst(Op::Jump, &[], origin));
        function.set_insts(block, &insts);
        function.add_edge(block, EdgeKind::Next, alone, &[]);
        function.set_insts(alone, &[last]);
        function.set_handler(alone, Some(handler));
        function.add_edge(alone, EdgeKind::Unwind, handler, &[]);
        (alone, 0)
    }

    pub(super) fn blocks(&self) -> impl Iterator<Item = Block> {
        [self.returns, self.stops, self.raises].into_iter().flatten()
    }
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

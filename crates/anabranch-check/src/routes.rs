//! The part of a function's graph that control can take.

use anabranch_ir::{Block, Constant, Edge, EdgeKind, Function, Inst, Op};

/// How control leaves a block.
#[derive(Clone, Copy, Default)]
pub(crate) struct Exits {
    /// How many of its instructions can start. Fewer than all, if one of them never returns.
    length: u32,
    /// A bit for each edge that can be taken.
    open: u8,
}

impl Exits {
    /// Every edge but the one that a constant test rules out.
    #[inline]
    pub(crate) fn of(function: &Function, block: Block) -> Self {
        let insts = function.insts(block);
        let edges = function.edges(block);
        let mut open = (1 << edges.len()) - 1;
        if let ([Edge { kind: EdgeKind::True, .. }, _], Some(&branch)) = (edges, insts.last())
            && let Some(truth) = constant_test(function, branch)
        {
            open = if truth { 0b01 } else { 0b10 };
        }
        Self { length: insts.len() as u32, open }
    }

    /// The instructions of the block that can start.
    #[inline]
    pub(crate) fn insts(self, function: &Function, block: Block) -> &[Inst] {
        &function.insts(block)[..self.length as usize]
    }

    /// The edges of the block that can be taken.
    #[inline]
    pub(crate) fn edges(self, function: &Function, block: Block) -> impl Iterator<Item = &Edge> + Clone {
        let edges = function.edges(block).iter().enumerate();
        edges.filter(move |(index, _)| self.open & 1 << index != 0).map(|(_, edge)| edge)
    }

    pub(crate) fn close(&mut self, function: &Function, block: Block, kind: EdgeKind) {
        if let Some(index) = function.edges(block).iter().position(|edge| edge.kind == kind) {
            self.open &= !(1 << index);
        }
    }

    /// Notes that the instruction at `index` can only raise.
    pub(crate) fn stop_at(&mut self, function: &Function, block: Block, index: usize) {
        if index + 1 == function.insts(block).len() {
            self.close(function, block, EdgeKind::Next);
        } else {
            *self = Self { length: index as u32 + 1, open: 0 };
        }
    }
}

/// The outcome of a branch on a constant.
pub(crate) fn constant_test(function: &Function, branch: Inst) -> Option<bool> {
    let test = function.defining_inst(*function.operands(branch).first()?)?;
    match function.op(test) {
        Op::Const(constant) => truth(function.constant(constant)),
        Op::Truth => truth(function.constant_of(function.operands(test)[0])?),
        _ => None,
    }
}

/// `bool(constant)`, for the kinds of constant that people test.
pub(crate) fn truth(constant: &Constant) -> Option<bool> {
    Some(match constant {
        Constant::None => false,
        Constant::Ellipsis | Constant::BigInt(_) | Constant::Builtin(_) => true,
        Constant::Bool(value) => *value,
        Constant::Int(value) => *value != 0,
        Constant::Float(value) => value.0 != 0.0,
        Constant::Str(text) => !text.as_bytes().is_empty(),
        Constant::Bytes(bytes) => !bytes.is_empty(),
        Constant::Tuple(items) | Constant::FrozenSet(items) => !items.is_empty(),
        _ => return None,
    })
}

const UNREACHED: u32 = u32::MAX;

/// The reachable blocks and their open edges. The buffers serve one function after another.
#[derive(Default)]
pub(crate) struct Routes {
    /// The reachable blocks in reverse postorder.
    pub(crate) order: Vec<Block>,
    positions: Vec<u32>,
    exits: Vec<Exits>,
    stack: Vec<(Block, u8)>,
}

impl Routes {
    /// Walks from the entry, asking once for the exits of each block that it reaches.
    pub(crate) fn trace(&mut self, function: &Function, mut exits: impl FnMut(Block) -> Exits) {
        self.order.clear();
        self.positions.clear();
        self.positions.resize(function.block_count(), UNREACHED);
        self.exits.clear();
        self.exits.resize(function.block_count(), Exits::default());
        let mut entering = Some(Block::ENTRY);
        loop {
            if let Some(block) = entering.take() {
                self.positions[block.index()] = 0;
                self.exits[block.index()] = exits(block);
                self.stack.push((block, self.exits[block.index()].open));
            }
            let Some((block, pending)) = self.stack.last_mut() else { break };
            if *pending == 0 {
                self.order.push(*block);
                self.stack.pop();
                continue;
            }
            // The last edge first, so that the order follows the source.
            let index = pending.ilog2();
            *pending &= !(1 << index);
            let target = function.edges(*block)[index as usize].target;
            entering = (self.positions[target.index()] == UNREACHED).then_some(target);
        }
        self.order.reverse();
        for (position, block) in self.order.iter().enumerate() {
            self.positions[block.index()] = position as u32;
        }
    }

    #[inline]
    pub(crate) fn reaches(&self, block: Block) -> bool {
        self.positions[block.index()] != UNREACHED
    }

    /// The index of a reachable block in [`Routes::order`].
    #[inline]
    pub(crate) fn position(&self, block: Block) -> usize {
        self.positions[block.index()] as usize
    }

    /// The instructions of a block that can start.
    #[inline]
    pub(crate) fn insts<'f>(&self, function: &'f Function, block: Block) -> &'f [Inst] {
        self.exits[block.index()].insts(function, block)
    }

    /// The edges of a block that can be taken.
    #[inline]
    pub(crate) fn edges<'f>(
        &self,
        function: &'f Function,
        block: Block,
    ) -> impl Iterator<Item = &'f Edge> + Clone + use<'f> {
        self.exits[block.index()].edges(function, block)
    }
}

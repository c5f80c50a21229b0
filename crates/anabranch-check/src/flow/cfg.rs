//! The part of a function's graph that control can take.

use anabranch_ir::{Block, Edge, EdgeKind, Function, Inst};

/// How control leaves a block.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Exits {
    /// How many of its instructions can start. Fewer than all, if one of them never returns.
    length: u32,
    /// A bit for each edge that can be taken.
    open: u8,
}

impl Exits {
    #[inline]
    pub(crate) fn all(function: &Function, block: Block) -> Self {
        Self {
            length: function.insts(block).len() as u32,
            open: (1 << function.edges(block).len()) - 1,
        }
    }

    /// The instructions of the block that can start.
    #[inline]
    pub(crate) fn insts(self, function: &Function, block: Block) -> &[Inst] {
        &function.insts(block)[..self.length as usize]
    }

    /// The edges of the block that can be taken.
    #[inline]
    pub(crate) fn edges(
        self,
        function: &Function,
        block: Block,
    ) -> impl Iterator<Item = &Edge> + Clone {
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

const UNREACHED: u32 = u32::MAX;

/// The reachable blocks and their open edges. The buffers serve one function after another.
#[derive(Clone, Default)]
pub(crate) struct Cfg {
    /// The reachable blocks in reverse postorder.
    pub(crate) order: Vec<Block>,
    positions: Vec<u32>,
    exits: Vec<Exits>,
    stack: Vec<(Block, u8)>,
}

impl Cfg {
    /// All that can be reached from a block.
    pub(crate) fn from(function: &Function, root: Block) -> Self {
        let mut cfg = Self::default();
        cfg.trace(function, root, |block| Exits::all(function, block));
        cfg
    }

    pub(crate) fn exits(&self, block: Block) -> Exits {
        self.exits[block.index()]
    }

    /// Whether an instruction can start.
    pub(crate) fn runs(&self, function: &Function, inst: Inst) -> bool {
        let block = function.block_of(inst);
        let insts = self.insts(function, block);
        self.reaches(block) && (insts.len() == function.insts(block).len() || insts.contains(&inst))
    }

    /// Walks from a block, asking once for the exits of each block that it reaches.
    pub(crate) fn trace(
        &mut self,
        function: &Function,
        root: Block,
        mut exits: impl FnMut(Block) -> Exits,
    ) {
        self.order.clear();
        self.positions.clear();
        self.positions.resize(function.block_count(), UNREACHED);
        self.exits.clear();
        self.exits.resize(function.block_count(), Exits::default());
        let mut entering = Some(root);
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

    /// For each position, the last one with an edge back to it, or else itself.
    pub(crate) fn latches(&self, function: &Function) -> Vec<usize> {
        let mut latches: Vec<_> = (0..self.order.len()).collect();
        for (position, &block) in self.order.iter().enumerate() {
            for target in self.edges(function, block).map(|edge| self.position(edge.target)) {
                latches[target] = latches[target].max(position);
            }
        }
        latches
    }

    /// The blocks from a loop's header on that hold all of the loop, and perhaps some others.
    pub(crate) fn up_to_last_latch(&self, header: usize, latches: &[usize]) -> &[Block] {
        let (mut position, mut end) = (header, header);
        while position <= end {
            (position, end) = (position + 1, end.max(latches[position]));
        }
        &self.order[header..=end]
    }

    #[inline]
    pub(crate) fn reaches(&self, block: Block) -> bool {
        self.positions[block.index()] != UNREACHED
    }

    /// The index of a reachable block in [`Cfg::order`].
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

    /// The same, each with its index among all the edges of the block.
    pub(crate) fn numbered_edges<'f>(
        &self,
        function: &'f Function,
        block: Block,
    ) -> impl Iterator<Item = (usize, &'f Edge)> + use<'f> {
        let open = self.exits[block.index()].open;
        function.edges(block).iter().enumerate().filter(move |(index, _)| open & 1 << index != 0)
    }
}

//! Where each holder dies. It is held while it is live and may have a content.

use std::ops::Range;

use super::contents::Contents;
use super::{Holder, Liveness, Markers, Numbering};
use crate::analysis::BitSet;
use crate::function::{Function, MAX_EDGES};
use crate::ids::{Block, Inst};
use crate::ownership::Flows;
use crate::syntax::{EdgeKind, Op};

/// The end of a lifetime inside a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Death {
    /// What can be freed.
    pub holder: Holder,
    /// Its last use, or its definition if it has no use. `None` for a parameter of the function
    /// that is never used.
    pub after: Option<Inst>,
}

/// For each block of a verified function: what is held on entry, what dies inside, and what dies
/// on each edge.
///
/// On every path each holder dies exactly once, unless something else ends its life: `delete` and
/// `argument` empty their variable, an edge moves an argument that is not used again, and an
/// instruction that leaves the function takes its operands along. A holder that is unbound on
/// every path does not die. An unreachable block has no facts.
#[derive(Clone, Debug)]
pub struct Lifetimes {
    pub(crate) numbering: Numbering,
    /// For each value, whether anything uses it.
    pub(crate) needed: Vec<bool>,
    /// For each value, whether it may hold a reference.
    pub(crate) owns: Vec<bool>,
    /// The instructions that empty a variable which is neither held before nor read after them.
    pub(crate) idle_clears: Vec<Inst>,
    blocks: Vec<BlockFacts>,
    deaths: Vec<Death>,
}

#[derive(Clone, Debug, Default)]
struct BlockFacts {
    live: BitSet,
    empty: BitSet,
    deaths: Range<usize>,
    on_edges: [BitSet; MAX_EDGES],
}

impl Lifetimes {
    /// Finds the lifetimes in a function.
    pub fn new(function: &Function) -> Self {
        let markers = if function.info.released { Markers::Count } else { Markers::Ignore };
        Self::with_markers(function, &function.reverse_postorder(), markers)
    }

    pub(crate) fn with_markers(function: &Function, order: &[Block], markers: Markers) -> Self {
        let flows = Flows::new(function, order);
        let contents = Contents::new(function, &flows);
        let owns = contents.owning_values(&flows);
        let numbering = Numbering::new(function, order);
        let liveness = Liveness::new(function, order, &flows, &numbering, markers, &owns);
        let mut finder = Finder {
            function,
            numbering: &numbering,
            liveness: &liveness,
            contents: &contents,
            last_seen: vec![None; numbering.size()],
            candidates: Vec::new(),
            deaths: Vec::new(),
            idle_clears: Vec::new(),
        };
        let mut blocks = vec![BlockFacts::default(); function.block_count()];
        order.iter().for_each(|&block| blocks[block.index()] = finder.examine(block));
        let Finder { deaths, idle_clears, .. } = finder;
        let needed = liveness.needed;
        Self { numbering, needed, owns, idle_clears, blocks, deaths }
    }

    /// What is held at the start of a block, its parameters included.
    pub fn held_on_entry(&self, block: Block) -> impl Iterator<Item = Holder> + '_ {
        let BlockFacts { live, empty, .. } = &self.blocks[block.index()];
        self.numbering.holders(live).filter(|&it| !empty.contains(self.numbering.number(it)))
    }

    /// What dies inside a block, in order. Nothing dies after its last instruction but on an edge.
    pub fn deaths(&self, block: Block) -> &[Death] {
        &self.deaths[self.blocks[block.index()].deaths.clone()]
    }

    /// What dies on the edge that has this index in [`Function::edges`].
    pub fn deaths_on_edge(&self, block: Block, edge: usize) -> impl Iterator<Item = Holder> + '_ {
        let dying = self.sets_on_edges(block).get(edge);
        dying.into_iter().flat_map(|dying| self.numbering.holders(dying))
    }

    pub(crate) fn sets_on_edges(&self, block: Block) -> &[BitSet] {
        &self.blocks[block.index()].on_edges
    }
}

struct Finder<'a> {
    function: &'a Function,
    numbering: &'a Numbering,
    liveness: &'a Liveness<'a>,
    contents: &'a Contents<'a>,
    /// For each holder, the block whose backward walk met it last, and whether it was live there.
    last_seen: Vec<Option<(Block, bool)>>,
    /// What is dead after an instruction that touches it, the last first.
    candidates: Vec<(Inst, Holder)>,
    deaths: Vec<Death>,
    idle_clears: Vec<Inst>,
}

impl Finder<'_> {
    fn examine(&mut self, block: Block) -> BlockFacts {
        let function = self.function;
        let Some((&last, body)) = function.insts(block).split_last() else {
            return BlockFacts::default();
        };
        let live_after = self.liveness.on_exit(block);
        self.walk_back(block, &live_after);

        let first_death = self.deaths.len();
        let live = self.enter(block);
        let mut empty = self.contents.empty_on_entry(block);
        for &inst in body {
            let is_idle = match function.op(inst) {
                Op::Clear(variable) | Op::ReleaseVariable(variable) => {
                    empty.contains(variable.index()) || !self.liveness.counts(inst)
                }
                _ => false,
            };
            self.contents.step(inst, &mut empty);
            while let Some((_, holder)) = self.candidates.pop_if(|(after, _)| *after == inst) {
                if !empty.contains(self.numbering.number(holder)) {
                    self.deaths.push(Death { holder, after: Some(inst) });
                } else if is_idle {
                    self.idle_clears.push(inst);
                }
            }
        }
        self.candidates.clear();
        self.contents.step(last, &mut empty);
        BlockFacts {
            live,
            empty: self.contents.empty_on_entry(block),
            deaths: first_death..self.deaths.len(),
            on_edges: self.leave(block, last, live_after, &empty),
        }
    }

    fn walk_back(&mut self, block: Block, live_after: &BitSet) {
        for &inst in self.function.insts(block).iter().rev() {
            // Going backward, this makes operands die in their order, and before results.
            let written = self.liveness.writes(inst).rev().map(|holder| (holder, false));
            let used = self.liveness.uses(inst).rev().map(|holder| (holder, true));
            let mut emptied = None;
            for (holder, is_live_before) in written.chain(used) {
                let number = self.numbering.number(holder);
                let is_live = match self.last_seen[number].replace((block, is_live_before)) {
                    Some((seen_in, is_live)) if seen_in == block => is_live,
                    _ => live_after.contains(number),
                };
                if !is_live && emptied != Some(holder) {
                    self.candidates.push((inst, holder));
                }
                if !is_live_before && holder.value().is_none() {
                    emptied = Some(holder);
                }
            }
        }
    }

    /// What is live on entry, and in the entry block the unused arguments too, which die at once.
    fn enter(&mut self, block: Block) -> BitSet {
        let function = self.function;
        let mut live = self.liveness.on_entry(block).clone();
        live.unite(&self.numbering.set(self.liveness.received(block)));
        if block == Block::ENTRY {
            for variable in function.variables().filter(|&it| function.is_private(it)) {
                if function.variable(variable).parameter.is_some() && live.insert(variable.index())
                {
                    self.deaths.push(Death { holder: Holder::Variable(variable), after: None });
                }
            }
        }
        live
    }

    /// What dies on each edge.
    fn leave(
        &self,
        block: Block,
        last: Inst,
        mut held: BitSet,
        empty: &BitSet,
    ) -> [BitSet; MAX_EDGES] {
        let (function, numbering, op) = (self.function, self.numbering, self.function.op(last));
        let mut on_edges: [BitSet; MAX_EDGES] = Default::default();
        if op == Op::Jump {
            return on_edges;
        }
        let used = numbering.set(self.liveness.uses(last));
        let results = numbering.set(self.liveness.writes(last).filter(|it| it.value().is_some()));
        held.unite(&used);
        held.unite(&results);
        for (index, (edge, dying)) in function.edges(block).iter().zip(&mut on_edges).enumerate() {
            dying.clone_from(&held);
            dying.subtract(self.liveness.on_entry(edge.target));
            dying.subtract(&numbering.set(self.liveness.passed(edge)));
            dying.subtract(&self.contents.empty_on_edge(last, edge.kind, empty));
            if index > 0 {
                dying.subtract(&results);
            }
            if matches!(op, Op::Check(_)) && edge.kind == EdgeKind::Unwind {
                dying.subtract(&used);
            }
        }
        on_edges
    }
}

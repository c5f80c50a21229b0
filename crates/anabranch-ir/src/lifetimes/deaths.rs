//! Where each holder dies. It is held while it is live and may have a content.

use std::ops::Range;

use super::contents::Contents;
use super::{Holder, Liveness, Markers, Numbering};
use crate::function::{Function, MAX_EDGES};
use crate::ids::{Block, Inst};
use crate::ownership::Flows;
use crate::shared_set::{Set, SetPool};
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
    pub(crate) pool: SetPool,
    pub(crate) numbering: Numbering,
    /// For each value, whether anything uses it.
    pub(crate) needed: Vec<bool>,
    /// The instructions that empty a variable which is neither held before nor read after them.
    pub(crate) idle_clears: Vec<Inst>,
    blocks: Vec<BlockFacts>,
    deaths: Vec<Death>,
}

#[derive(Clone, Debug, Default)]
struct BlockFacts {
    held: Set,
    deaths: Range<usize>,
    on_edges: [Set; MAX_EDGES],
}

impl Lifetimes {
    /// Finds the lifetimes in a function.
    pub fn new(function: &Function) -> Self {
        let markers = if function.info.released { Markers::Count } else { Markers::Ignore };
        Self::with_markers(function, &function.reverse_postorder(), markers)
    }

    pub(crate) fn with_markers(function: &Function, order: &[Block], markers: Markers) -> Self {
        let (flows, numbering) = (Flows::new(function), Numbering::of(function));
        let mut pool = SetPool::default();
        let liveness = Liveness::new(function, order, &flows, markers, &mut pool);
        let contents = Contents::new(function, order, &flows, &mut pool);
        let owns = flows
            .values_from(function, |it| function.op(it).gives_reference() && contents.may_give(it));
        let mut finder = Finder {
            function,
            owning: pool.collect(numbering.marked(&owns)),
            last_seen: vec![None; function.variable_count() + function.value_count()],
            candidates: Vec::new(),
            liveness: &liveness,
            contents: &contents,
            found: Self {
                pool,
                numbering,
                needed: Vec::new(),
                idle_clears: Vec::new(),
                blocks: vec![BlockFacts::default(); function.block_count()],
                deaths: Vec::new(),
            },
        };
        order.iter().for_each(|&block| finder.examine(block));
        let found = finder.found;
        Self { needed: liveness.needed, ..found }
    }

    /// What is held at the start of a block, its parameters included.
    pub fn held_on_entry(&self, block: Block) -> impl Iterator<Item = Holder> + '_ {
        self.holders(self.blocks[block.index()].held)
    }

    /// What dies inside a block, in order. Nothing dies after its last instruction but on an edge.
    pub fn deaths(&self, block: Block) -> &[Death] {
        &self.deaths[self.blocks[block.index()].deaths.clone()]
    }

    /// What dies on the edge that has this index in [`Function::edges`].
    pub fn deaths_on_edge(&self, block: Block, edge: usize) -> impl Iterator<Item = Holder> + '_ {
        self.holders(self.set_on_edge(block, edge))
    }

    pub(crate) fn set_on_edge(&self, block: Block, edge: usize) -> Set {
        self.blocks[block.index()].on_edges.get(edge).copied().unwrap_or_default()
    }

    pub(crate) fn holders(&self, set: Set) -> impl Iterator<Item = Holder> + '_ {
        self.pool.iter(set).map(|number| self.numbering.holder(number))
    }
}

struct Finder<'a> {
    function: &'a Function,
    liveness: &'a Liveness<'a>,
    contents: &'a Contents<'a>,
    /// The values that hold a reference.
    owning: Set,
    /// For each holder, the block whose backward walk met it last, and whether it was live there.
    last_seen: Vec<Option<(Block, bool)>>,
    /// What is dead after an instruction that touches it, the last first.
    candidates: Vec<(Inst, Holder)>,
    found: Lifetimes,
}

impl Finder<'_> {
    fn examine(&mut self, block: Block) {
        let (function, numbering) = (self.function, self.found.numbering);
        let Some((&last, body)) = function.insts(block).split_last() else { return };
        let live_after = self.liveness.on_exit(block, &mut self.found.pool);
        self.walk_back(block, live_after);

        let first_death = self.found.deaths.len();
        let mut bound = self.contents.on_entry(block);
        let held = self.enter(block, bound);
        let Lifetimes { pool, deaths, idle_clears, .. } = &mut self.found;
        for &inst in body {
            let before = bound;
            bound = self.contents.after(inst, bound, pool);
            while let Some((_, holder)) = self.candidates.pop_if(|(after, _)| *after == inst) {
                let number = numbering.number(holder);
                if pool.contains(if holder.value().is_some() { self.owning } else { bound }, number)
                {
                    deaths.push(Death { holder, after: Some(inst) });
                } else if matches!(function.op(inst), Op::Clear(_) | Op::ReleaseVariable(_))
                    && !(pool.contains(before, number) && self.liveness.uses(inst).next().is_some())
                {
                    idle_clears.push(inst);
                }
            }
        }
        self.candidates.clear();
        bound = self.contents.after(last, bound, pool);

        let deaths = first_death..deaths.len();
        let on_edges = self.leave(block, last, live_after, bound);
        self.found.blocks[block.index()] = BlockFacts { held, deaths, on_edges };
    }

    fn walk_back(&mut self, block: Block, live_after: Set) {
        let Lifetimes { pool, numbering, .. } = &self.found;
        for &inst in self.function.insts(block).iter().rev() {
            // Going backward, this makes operands die in their order, and before results.
            let written = self.liveness.writes(inst).rev().map(|holder| (holder, false));
            let used = self.liveness.uses(inst).rev().map(|holder| (holder, true));
            let mut emptied = None;
            for (holder, is_live_before) in written.chain(used) {
                let number = numbering.number(holder);
                let is_live = match self.last_seen[number].replace((block, is_live_before)) {
                    Some((seen_in, is_live)) if seen_in == block => is_live,
                    _ => pool.contains(live_after, number),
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

    /// What is held on entry. In the entry block, unused arguments are, and die at once.
    fn enter(&mut self, block: Block, bound: Set) -> Set {
        let Lifetimes { pool, numbering, deaths, .. } = &mut self.found;
        let (function, live) = (self.function, self.liveness.on_entry(block));
        if block == Block::ENTRY {
            let is_held = |&variable: &_| {
                function.is_private(variable) && function.variable(variable).parameter.is_some()
            };
            let arguments = || function.variables().filter(is_held);
            let unused = arguments().filter(|variable| !pool.contains(live, variable.index()));
            deaths.extend(unused.map(|it| Death { holder: Holder::Variable(it), after: None }));
            return pool.collect(arguments().map(|variable| variable.index()));
        }
        let parameters = (function.block_parameters(block).iter())
            .filter(|parameter| self.liveness.needed[parameter.index()]);
        let parameters = pool.collect(parameters.map(|&parameter| numbering.value(parameter)));
        let live = pool.union(live, parameters);
        self.with_content(live, bound)
    }

    /// What dies on each edge.
    fn leave(&mut self, block: Block, last: Inst, live_after: Set, bound: Set) -> [Set; MAX_EDGES] {
        let (function, numbering) = (self.function, self.found.numbering);
        let mut on_edges = [Set::EMPTY; MAX_EDGES];
        if function.op(last) == Op::Jump || function.edges(block).is_empty() {
            return on_edges;
        }
        let pool = &mut self.found.pool;
        let used = pool.collect(self.liveness.uses(last).map(|holder| numbering.number(holder)));
        let results = pool.collect(function.results(last).map(|value| numbering.value(value)));
        for (index, edge) in function.edges(block).iter().enumerate() {
            let pool = &mut self.found.pool;
            let live = self.liveness.on_entry(edge.target);
            let mut dying = pool.difference(live_after, live);
            let last_used = pool.difference(used, live);
            dying = match (function.op(last), edge.kind) {
                (Op::Check(_), EdgeKind::Unwind) => pool.difference(dying, used),
                _ => pool.union(dying, last_used),
            };
            let own_results = pool.difference(results, live);
            dying = match index {
                0 => pool.union(dying, own_results),
                _ => pool.difference(dying, results),
            };
            let moved = pool.collect(self.liveness.passed(edge).map(|it| numbering.value(it)));
            let dying = pool.difference(dying, moved);
            let bound = self.contents.on_edge(last, edge.kind, bound, pool);
            on_edges[index] = self.with_content(dying, bound);
        }
        on_edges
    }

    /// The holders of a set that own a reference, given the variables that may be bound.
    fn with_content(&mut self, set: Set, bound: Set) -> Set {
        let pool = &mut self.found.pool;
        let (variables, values) =
            (pool.intersection(set, bound), pool.intersection(set, self.owning));
        pool.union(variables, values)
    }
}

//! The rules about paths: definitions dominate uses, exceptions are caught, and a value that may
//! be unbound is checked before it is used.

use anabranch_graph::DominatorTree;

use super::{Fault, Site};
use crate::function::Function;
use crate::ids::{Block, Value};
use crate::syntax::{EdgeKind, Op};

pub(super) fn check(function: &Function, sites: &[Option<Site>]) -> Result<(), Fault> {
    let dominators = (function.block_count() > 1).then(|| DominatorTree::new(&function.graph()));
    let mut paths = Paths { function, sites, dominators, ways_in: Vec::new() };
    if paths.dominators.is_some() {
        paths.ways_in = paths.count_ways_in();
        paths.check_handlers()?;
    }
    paths.check_uses()
}

struct Paths<'a> {
    function: &'a Function,
    sites: &'a [Option<Site>],
    /// Most functions have one block, and need none.
    dominators: Option<DominatorTree>,
    /// For each block, how many edges lead to it from reachable blocks.
    ways_in: Vec<u32>,
}

impl Paths<'_> {
    fn reachable_blocks(&self) -> impl Iterator<Item = Block> {
        let tree = self.dominators.as_ref();
        self.function.blocks().filter(move |b| tree.is_none_or(|t| t.is_reachable(b.as_u32())))
    }

    fn dominates(&self, a: Block, b: Block) -> bool {
        self.dominators.as_ref().is_none_or(|tree| tree.dominates(a.as_u32(), b.as_u32()))
    }

    fn count_ways_in(&self) -> Vec<u32> {
        let mut ways_in = vec![0; self.function.block_count()];
        let edges = self.reachable_blocks().flat_map(|block| self.function.edges(block));
        edges.for_each(|edge| ways_in[edge.target.index()] += 1);
        ways_in
    }

    fn check_handlers(&self) -> Result<(), Fault> {
        let function = self.function;
        let catches = |block: Block| function.op(function.insts(block)[0]) == Op::Catch;
        // For each block between an unwind edge and its `catch`: the source of the first such edge.
        let mut on_the_way = vec![None; function.block_count()];
        for source in self.reachable_blocks() {
            let unwind = function.edges(source).last().filter(|e| e.kind == EdgeKind::Unwind);
            let Some(mut block) = unwind.map(|edge| edge.target) else { continue };
            while !catches(block) {
                let first_seen_from = on_the_way[block.index()];
                if first_seen_from.is_some_and(|other| other != source) {
                    break;
                }
                let mut ops = function.insts(block).iter().rev().map(|&inst| function.op(inst));
                let only_jumps =
                    ops.next() == Some(Op::Jump) && !ops.any(|op| op.properties().raises());
                if first_seen_from.is_some() || !only_jumps {
                    let why = format!("an exception from {source} gets here and meets no `catch`");
                    return Err(Fault::in_block(block, why));
                }
                on_the_way[block.index()] = Some(source);
                block = function.edges(block)[0].target;
            }
        }
        for block in self.reachable_blocks().filter(|block| on_the_way[block.index()].is_none()) {
            for edge in function.edges(block).iter().filter(|e| e.kind != EdgeKind::Unwind) {
                let target = edge.target;
                if catches(target) || on_the_way[target.index()].is_some() {
                    let why = format!("only an exception can lead to the handler {target}");
                    return Err(Fault::in_block(block, why));
                }
            }
        }
        Ok(())
    }

    fn check_uses(&self) -> Result<(), Fault> {
        let function = self.function;
        let maybe_unbound = function.maybe_unbound_values();
        for block in self.reachable_blocks() {
            let insts = function.insts(block);
            for (index, &inst) in insts.iter().enumerate() {
                for &value in function.operands(inst) {
                    self.check_use(value, block, index).map_err(|w| Fault::at(block, inst, w))?;
                    if maybe_unbound[value.index()]
                        && !function.op(inst).properties().takes_unbound()
                    {
                        let why = format!("uses {value}, which may be unbound, without a `check`");
                        return Err(Fault::at(block, inst, why));
                    }
                }
            }
            let (index, last) = (insts.len() - 1, insts[insts.len() - 1]);
            for (position, edge) in function.edges(block).iter().enumerate() {
                for &value in function.arguments(edge) {
                    if position > 0 || !function.results(last).any(|result| result == value) {
                        self.check_use(value, block, index)
                            .map_err(|why| Fault::at(block, last, why))?;
                    }
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn check_use(&self, value: Value, block: Block, index: usize) -> Result<(), String> {
        match self.sites.get(value.index()) {
            Some(Some(site)) if site.block == block && site.from as usize <= index => Ok(()),
            _ => self.check_distant_use(value, block, index),
        }
    }

    #[inline(never)]
    fn check_distant_use(&self, value: Value, block: Block, index: usize) -> Result<(), String> {
        let Some(site) = self.sites.get(value.index()).copied().flatten() else {
            return Err(format!("uses {value}, which is not defined"));
        };
        if site.from as usize == self.function.insts(site.block).len() {
            let target = self.function.edges(site.block)[0].target;
            let is_behind_edge = self.dominates(site.block, target)
                && self.ways_in[target.index()] == 1
                && self.dominates(target, block);
            if !is_behind_edge {
                let source = site.block;
                return Err(format!(
                    "uses {value}, which exists only on the first edge of {source}"
                ));
            }
        } else if !self.dominates(site.block, block)
            || (site.block == block && site.from as usize > index)
        {
            return Err(format!("uses {value}, whose definition does not dominate it"));
        }
        Ok(())
    }
}

//! The rules about paths: definitions dominate uses, exceptions are caught, and a value that may
//! be unbound is checked before it is used.

use std::cell::OnceCell;

use anabranch_graph::{DominatorTree, Graph};

use super::{Fault, Site, Survey};
use crate::function::Function;
use crate::ids::Block;
use crate::syntax::{EdgeKind, Op};

pub(super) fn check(function: &Function, survey: &Survey) -> Result<(), Fault> {
    let paths = Paths { function, dominance: OnceCell::new() };
    if survey.has_exceptions {
        paths.check_handlers()?;
    }
    for &it in &survey.distant_uses {
        let site = survey.sites.get(it.value.index()).copied().unwrap_or(Site::NOWHERE);
        if let Err(why) = paths.check_distant_use(site, it.block)
            && paths.is_reachable(it.block)
        {
            return Err(Fault::at(it.block, it.inst, format!("uses {}, {why}", it.value)));
        }
    }
    if survey.has_unbound_values { paths.check_unbound_uses() } else { Ok(()) }
}

struct Paths<'a> {
    function: &'a Function,
    /// Most functions need none.
    dominance: OnceCell<(Graph, DominatorTree)>,
}

impl Paths<'_> {
    fn dominance(&self) -> &(Graph, DominatorTree) {
        self.dominance.get_or_init(|| {
            let graph = self.function.graph();
            let tree = DominatorTree::new(&graph);
            (graph, tree)
        })
    }

    fn is_reachable(&self, block: Block) -> bool {
        self.dominance().1.is_reachable(block.as_u32())
    }

    fn reachable_blocks(&self) -> impl Iterator<Item = Block> {
        self.function.blocks().filter(|&block| self.is_reachable(block))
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

    /// Whether a value from `site` exists at the start of `block`.
    #[inline]
    fn check_distant_use(&self, site: Site, block: Block) -> Result<(), String> {
        if site == Site::NOWHERE {
            return Err("which is not defined".to_owned());
        }
        let source = site.block;
        if site.from as usize == self.function.insts(source).len() {
            if !self.is_behind_first_edge(source, block) {
                return Err(format!("which exists only on the first edge of {source}"));
            }
        } else if source == block
            || (source != Block::ENTRY
                && !self.dominance().1.dominates(source.as_u32(), block.as_u32()))
        {
            return Err("whose definition does not dominate it".to_owned());
        }
        Ok(())
    }

    fn is_behind_first_edge(&self, source: Block, block: Block) -> bool {
        let (graph, tree) = self.dominance();
        let target = self.function.edges(source)[0].target.as_u32();
        let ways_in = graph.predecessors(target).iter().filter(|&&from| tree.is_reachable(from));
        tree.dominates(target, block.as_u32()) && ways_in.eq([&source.as_u32()])
    }

    fn check_unbound_uses(&self) -> Result<(), Fault> {
        let function = self.function;
        let maybe_unbound = function.maybe_unbound_values();
        for block in self.reachable_blocks() {
            for &inst in function.insts(block) {
                let unbound = function.operands(inst).iter().find(|it| maybe_unbound[it.index()]);
                if let Some(value) = unbound
                    && !function.op(inst).properties().takes_unbound()
                {
                    let why = format!("uses {value}, which may be unbound, without a `check`");
                    return Err(Fault::at(block, inst, why));
                }
            }
        }
        Ok(())
    }
}

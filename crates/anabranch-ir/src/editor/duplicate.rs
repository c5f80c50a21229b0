//! Copies parts of a function within it, and then mends the uses of what has several definitions.

use rustc_hash::FxHashMap;

use super::mend::{Use, mend};
use super::surgery::empty_dead_blocks;
use crate::function::Function;
use crate::ids::{Block, Inst, Value};

/// Makes copies of regions that do not overlap, each of which is entered only at its first block.
#[derive(Default)]
pub(crate) struct Duplicator {
    /// For each block that was copied, the first of its region.
    region_of: FxHashMap<Block, Block>,
    /// For each value that was copied: its region, and each definition with its block.
    families: FxHashMap<Value, (Block, Vec<(Block, Value)>)>,
    /// For each new instruction in turn, the one that it is a copy of.
    pub(crate) originals: Vec<Inst>,
}

impl Duplicator {
    /// Gives the copy of each block. Edges within the region lead to the copies, and none leads in.
    pub(crate) fn copy(&mut self, function: &mut Function, region: &[Block]) -> Vec<Block> {
        let copies: Vec<_> = region.iter().map(|_| function.add_block()).collect();
        let blocks: FxHashMap<_, _> = region.iter().copied().zip(copies.iter().copied()).collect();
        let mut values = FxHashMap::default();
        for (&block, &copy) in region.iter().zip(&copies) {
            self.region_of.insert(block, region[0]);
            let mut pairs = Vec::new();
            for parameter in function.block_parameters(block).to_vec() {
                pairs.push((parameter, function.add_block_parameter(copy)));
            }
            for (index, inst) in function.insts(block).to_vec().into_iter().enumerate() {
                let operands = function.operands(inst).to_vec();
                let twin = function.make_inst(function.op(inst), &operands, function.origin(inst));
                function.insert_inst(copy, index, twin);
                pairs.extend(function.results(inst).zip(function.results(twin)));
                self.originals.push(inst);
            }
            for (old, new) in pairs {
                function.set_value_variable(new, function.value_variable(old));
                let family =
                    self.families.entry(old).or_insert_with(|| (region[0], vec![(block, old)]));
                family.1.push((copy, new));
                values.insert(old, new);
            }
        }
        let value = |it: &Value| *values.get(it).unwrap_or(it);
        let target = |it: Block| *blocks.get(&it).unwrap_or(&it);
        for (&block, &copy) in region.iter().zip(&copies) {
            for inst in function.insts(copy).to_vec() {
                function.operands_mut(inst).iter_mut().for_each(|it| *it = value(it));
            }
            function.set_handler(copy, function.handler(block).map(target));
            for edge in function.edges(block).to_vec() {
                let passed: Vec<_> = function.arguments(&edge).iter().map(value).collect();
                function.add_edge(copy, edge.kind, target(edge.target), &passed);
            }
        }
        copies
    }

    /// Call it when every edge leads where it should. It empties the blocks that are then dead.
    pub(crate) fn finish(self, function: &mut Function) {
        let order = empty_dead_blocks(function);
        let mut uses: Vec<(Value, Block, Use)> = Vec::new();
        for &block in &order {
            let region = self.region_of.get(&block);
            let escapes = |it: &(usize, &Value)| {
                self.families.get(it.1).is_some_and(|it| Some(&it.0) != region)
            };
            for &inst in function.insts(block) {
                let found = function.operands(inst).iter().enumerate().filter(escapes);
                uses.extend(found.map(|(at, &value)| (value, block, Use::Operand(inst, at))));
            }
            for (index, edge) in function.edges(block).iter().enumerate() {
                let found = function.arguments(edge).iter().enumerate().filter(escapes);
                uses.extend(found.map(|(at, &value)| (value, block, Use::Argument(index, at))));
            }
        }
        mend(function, uses, |value| self.families[&value].1.clone());
    }
}

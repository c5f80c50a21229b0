//! Renumbers a function into reading order, and drops what edits left behind.

use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;

use crate::function::{Definition, Function, ValueData};
use crate::ids::{Block, Inst, Value};
use crate::lists::Pool;
use crate::syntax::Op;

/// Stands for a value whose definition is gone, so that the verifier still finds its uses.
pub(crate) const DANGLING: Value = Value::from_index(u32::MAX as usize - 1);

impl Function {
    /// Renumbers blocks into reverse postorder, with unreachable ones last, and instructions and
    /// values in the order they then stand in. Every id held from before is invalid, except those
    /// of variables, names, constants and children. Nested functions are not touched.
    ///
    /// The text of a compact function reads back to the same numbers.
    pub fn compact(&mut self) {
        let mut seen = vec![false; self.block_count()];
        let mut order = Vec::with_capacity(self.block_count());
        self.extend_order(Block::ENTRY, &mut seen, &mut order);
        if order.len() < self.block_count() {
            let mut mentioned = vec![false; self.block_count()];
            for block in self.blocks() {
                let targets = self.edges(block).iter().map(|edge| edge.target);
                for target in targets.chain(self.handler(block)) {
                    mentioned[target.index()] = true;
                }
            }
            for block in self.blocks() {
                let is_filler =
                    matches!(
                        self.insts(block),
                        [] | [_] if self.block_parameters(block).is_empty()
                    ) && self.insts(block).iter().all(|&inst| self.op(inst) == Op::Unreachable);
                if !seen[block.index()] && (mentioned[block.index()] || !is_filler) {
                    self.extend_order(block, &mut seen, &mut order);
                }
            }
        }
        self.renumber(&order);
    }

    /// [`Function::compact`], dropping every block that the entry does not reach. A block whose
    /// handler is dropped, because nothing under it can raise, is left with the one around that.
    pub fn remove_unreachable_blocks(&mut self) {
        let order = self.reverse_postorder();
        self.bypass_dead_handlers(&order);
        self.renumber(&order);
    }

    /// Gives each of the `reachable` blocks the nearest handler that is among them too.
    pub(crate) fn bypass_dead_handlers(&mut self, reachable: &[Block]) {
        if reachable.len() == self.block_count() {
            return;
        }
        let mut is_settled = vec![false; self.block_count()];
        reachable.iter().for_each(|block| is_settled[block.index()] = true);
        let is_live = is_settled.clone();
        let mut chain = Vec::new();
        for &block in reachable {
            chain.push(block);
            let mut handler = self.handler(block);
            while let Some(dead) = handler.filter(|it| !is_live[it.index()]) {
                handler = self.handler(dead);
                if std::mem::replace(&mut is_settled[dead.index()], true) {
                    break;
                }
                chain.push(dead);
            }
            let handler = handler.filter(|it| is_live[it.index()]);
            chain.drain(..).for_each(|block| self.set_handler(block, handler));
        }
    }

    /// The blocks that the entry reaches, in the order that compacting gives them.
    pub(crate) fn reverse_postorder(&self) -> Vec<Block> {
        if self.edges(Block::ENTRY).is_empty() {
            return vec![Block::ENTRY];
        }
        let mut order = Vec::with_capacity(self.block_count());
        self.extend_order(Block::ENTRY, &mut vec![false; self.block_count()], &mut order);
        order
    }

    /// Appends, in reverse postorder, the unseen blocks that `root` reaches. Later edges are
    /// explored first, which puts a true arm before a false one and a body before its handler.
    fn extend_order(&self, root: Block, seen: &mut [bool], order: &mut Vec<Block>) {
        let start = order.len();
        seen[root.index()] = true;
        let mut stack = SmallVec::<[_; 32]>::new();
        stack.push((root, self.edges(root).iter()));
        while let Some((block, edges)) = stack.last_mut() {
            if let Some(edge) = edges.rfind(|edge| !seen[edge.target.index()]) {
                seen[edge.target.index()] = true;
                stack.push((edge.target, self.edges(edge.target).iter()));
            } else {
                order.push(*block);
                stack.pop();
            }
        }
        order[start..].reverse();
    }

    fn renumber(&mut self, order: &[Block]) {
        let mut new_block = vec![None; self.block_count()];
        for (index, block) in order.iter().enumerate() {
            new_block[block.index()] = Some(Block::from_index(index));
        }
        let mut new_value = vec![DANGLING; self.value_count()];
        let mut blocks = PrimaryMap::with_capacity(order.len());
        let mut insts = PrimaryMap::with_capacity(self.inst_count());
        let mut values = PrimaryMap::with_capacity(self.value_count());
        let mut inst_lists = Pool::with_capacity(self.inst_count());
        // The lists hold the old values until every new one is known.
        let mut value_lists = Pool::with_capacity(self.value_lists.size());
        let mut copy = |list| value_lists.add(self.value_lists.get(list).iter().copied());

        for &old in order {
            let block = blocks.next_key();
            let mut define = |values: &mut PrimaryMap<Value, ValueData>, old: Value, definition| {
                new_value[old.index()] = values.push(ValueData { definition, ..self.values[old] });
            };
            for &parameter in self.block_parameters(old) {
                define(&mut values, parameter, Definition::Parameter(block));
            }
            let mut data = self.blocks[old];
            data.parameters = copy(data.parameters);
            data.insts = inst_lists.add(self.insts(old).iter().map(|&old| {
                let inst: Inst = insts.push(self.insts[old]);
                let data = &mut insts[inst];
                (data.block, data.first_result) = (block, values.len() as u32);
                data.operands = copy(self.insts[old].operands);
                for result in self.results(old) {
                    define(&mut values, result, Definition::Result(inst));
                }
                inst
            }));
            data.handler = data.handler.and_then(|handler| new_block[handler.index()]);
            for edge in &mut data.edges[..usize::from(data.edge_count)] {
                edge.target = new_block[edge.target.index()].expect("targets are in the order");
                edge.arguments = copy(edge.arguments);
            }
            blocks.push(data);
        }

        for value in value_lists.places_mut() {
            *value = new_value.get(value.index()).copied().unwrap_or(DANGLING);
        }
        (self.blocks, self.insts, self.values) = (blocks, insts, values);
        (self.inst_lists, self.value_lists) = (inst_lists, value_lists);
    }
}

//! `constants`: sparse conditional constant propagation, after Wegman and Zadeck, "Constant
//! Propagation with Conditional Branches" (1991).
//!
//! [`propagate`] finds the values that are constant and the edges that can be taken, with the rules
//! in [`fold`]. This file rewrites the code to match, and [`dead`] removes what nothing needs then.
//!
//! It takes either form, but follows only values: run `ssa` first to see through variables.

mod dead;
mod fold;
mod propagate;

use anabranch_graph::Graph;

use super::Refusal;
use super::endless::pick_anchors;
use crate::editor::aliases::Aliases;
use crate::editor::surgery::{
    empty_dead_blocks, implicit_at_start, insert_all, jump_along, last_inst, prologue_length,
};
use crate::function::Function;
use crate::ids::{Block, Inst, Value};
use crate::lifetimes::{Holder, Liveness, Markers, Numbering};
use crate::origin::Origin;
use crate::ownership::Flows;
use crate::syntax::Op;
pub(super) use dead::remove_dead;
use propagate::{Fact, Facts};

pub(super) fn run(function: &mut Function) -> Result<(), Refusal> {
    let mut order = empty_dead_blocks(function);
    let facts = Facts::new(function);
    let pruned: Vec<_> = (order.iter().copied())
        .filter(|&block| {
            facts.is_reached(block) && facts.closed_edges(function, block).next().is_some()
        })
        .collect();
    if !pruned.is_empty() {
        hold_in_endless_loops(function, &order, &pruned, &facts);
    }
    let (aliases, insts, for_entry) = Default::default();
    let mut rewriter = Rewriter { function, facts: &facts, aliases, insts, for_entry };
    order
        .iter()
        .filter(|&&block| facts.is_reached(block))
        .for_each(|&block| rewriter.rewrite(block));
    let Rewriter { mut aliases, for_entry, .. } = rewriter;
    insert_all(function, Block::ENTRY, prologue_length(function, Block::ENTRY), &for_entry);
    if !pruned.is_empty() {
        order = empty_dead_blocks(function);
    }
    aliases.apply(function);
    remove_dead(function, &order, &[]);
    Ok(())
}

/// A loop that loses its last way out loses the markers behind it, so it gets one of its own.
fn hold_in_endless_loops(
    function: &mut Function,
    order: &[Block],
    pruned: &[Block],
    facts: &Facts,
) {
    let open = order.iter().flat_map(|&block| {
        let edges = function.edges(block).iter().enumerate();
        let edges = edges.filter(move |&(index, _)| facts.is_open((block, index)));
        edges.map(move |(_, edge)| (block.as_u32(), edge.target.as_u32()))
    });
    let graph = Graph::new(function.block_count(), 0, open).expect("edges lead to blocks");
    let anchors = pick_anchors(&graph, pruned.iter().rev().copied());
    if anchors.is_empty() {
        return;
    }
    let flows = Flows::new(function, order);
    let owns = function.owning_values(&flows);
    let numbering = Numbering::new(function, order);
    let liveness = Liveness::new(function, order, &flows, &numbering, Markers::Count, &owns);
    let held_at = |block| {
        let mut held = Vec::new();
        for edge in facts.closed_edges(function, block) {
            let live = numbering.holders(liveness.on_entry(edge.target));
            held.extend(live.filter_map(Holder::value));
            held.extend(function.arguments(edge));
        }
        (block, held)
    };
    let markers: Vec<(Block, Vec<Value>)> = anchors.into_iter().map(held_at).collect();
    for (block, held) in markers.into_iter().filter(|(_, held)| !held.is_empty()) {
        let origin = function.origin(last_inst(function, block)).implicit();
        let keep = function.make_inst(Op::Keep, &held, origin);
        function.insert_inst(block, function.insts(block).len() - 1, keep);
    }
}

struct Rewriter<'a> {
    function: &'a mut Function,
    facts: &'a Facts,
    aliases: Aliases,
    insts: Vec<Inst>,
    /// The constants of loop headers, which go to the entry all at once.
    for_entry: Vec<Inst>,
}

impl Rewriter<'_> {
    fn rewrite(&mut self, block: Block) {
        let last = last_inst(self.function, block);
        self.insts.clear();
        for index in 0..self.function.insts(block).len() {
            self.rewrite_inst(self.function.insts(block)[index]);
        }
        if self.facts.closed_edges(self.function, block).next().is_some() {
            self.insts.pop_if(|inst| *inst == last);
            let taken = usize::from(!self.facts.is_open((block, 0)));
            self.insts.push(jump_along(self.function, (block, taken), self.function.origin(last)));
        }
        if self.insts != self.function.insts(block) {
            self.function.set_insts(block, &self.insts);
        }

        self.insts.clear();
        // Code before a `next` would make its loop something that `for` cannot say.
        let heads_loop = matches!(self.function.op(last), Op::Next | Op::AsyncNext);
        let home = if heads_loop { Block::ENTRY } else { block };
        let origin = implicit_at_start(self.function, home);
        for index in 0..self.function.block_parameters(block).len() {
            self.make_if_constant(self.function.block_parameters(block)[index], origin);
        }
        if heads_loop {
            self.for_entry.append(&mut self.insts);
        } else {
            insert_all(self.function, block, prologue_length(self.function, block), &self.insts);
        }
    }

    fn rewrite_inst(&mut self, inst: Inst) {
        let (op, origin) = (self.function.op(inst), self.function.origin(inst));
        match (op, self.function.result(inst)) {
            (Op::Check(_), Some(result))
                if self.facts.of(self.function.operands(inst)[0]) != Fact::MaybeUnbound =>
            {
                self.aliases.replace(result, self.function.operands(inst)[0]);
            }
            (Op::Const(_), _) => self.insts.push(inst),
            (_, Some(first)) if matches!(self.facts.of(first), Fact::Known(_)) => {
                self.function
                    .results(inst)
                    .for_each(|result| self.make_if_constant(result, origin));
            }
            _ => self.insts.push(inst),
        }
    }

    fn make_if_constant(&mut self, value: Value, origin: Origin) {
        let Fact::Known(constant) = self.facts.of(value) else { return };
        let inst = self.function.make_inst(Op::Const(constant), &[], origin);
        for result in self.function.results(inst) {
            self.function.set_value_variable(result, self.function.value_variable(value));
            self.aliases.replace(value, result);
        }
        self.insts.push(inst);
    }
}

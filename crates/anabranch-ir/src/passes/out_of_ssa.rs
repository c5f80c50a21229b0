//! `out-of-ssa`: turns block parameters into slots and copies, by the first method of Sreedhar et
//! al., "Translating Out of Static Single Assignment Form" (1999).
//!
//! An edge stores its arguments in hidden slots, and its target moves them out into new values. A
//! slot is thus full only on an edge, and no copy can overwrite what another still needs, which is
//! all there is to the swap and lost-copy problems. An edge that is not a jump gets a block for its
//! stores.
//!
//! It takes either form, and leaves the slot form with no block parameters.

use rustc_hash::FxHashMap;

use super::Refusal;
use crate::editor::aliases::Aliases;
use crate::editor::surgery::{
    empty_dead_blocks, implicit_at_start, insert_all, last_inst, prologue_length,
};
use crate::function::Function;
use crate::ids::{Block, Value, Variable};
use crate::info::{Form, Storage, VariableInfo, Visibility};
use crate::syntax::Op;

pub(super) fn run(function: &mut Function) -> Result<(), Refusal> {
    function.info.form = Form::Slots;
    let order = empty_dead_blocks(function);
    if order.iter().all(|&block| function.block_parameters(block).is_empty()) {
        return Ok(());
    }
    let slots = Slots::choose(function, &order);
    for &block in &order {
        for index in 0..function.edges(block).len() {
            store_arguments(function, block, index, &slots);
        }
    }
    let mut aliases = Aliases::default();
    for block in order {
        load_parameters(function, block, &slots, &mut aliases);
    }
    aliases.apply(function);
    Ok(())
}

struct Slots {
    /// For each block, the slot of each parameter.
    of_blocks: Vec<Vec<Variable>>,
    maybe_unbound: Vec<bool>,
}

impl Slots {
    /// The parameters of one block need different slots. Blocks share them by variable.
    fn choose(function: &mut Function, order: &[Block]) -> Self {
        let mut of_blocks = vec![Vec::new(); function.block_count()];
        // For each variable: its slots, and how many of them which block has taken.
        let mut made: FxHashMap<Option<Variable>, (Vec<Variable>, Block, usize)> =
            FxHashMap::default();
        for &block in order {
            for index in 0..function.block_parameters(block).len() {
                let variable = function.value_variable(function.block_parameters(block)[index]);
                let (slots, taker, taken) = made.entry(variable).or_insert((Vec::new(), block, 0));
                if std::mem::replace(taker, block) != block {
                    *taken = 0;
                }
                if *taken == slots.len() {
                    slots.push(add_slot(function, variable));
                }
                of_blocks[block.index()].push(slots[*taken]);
                *taken += 1;
            }
        }
        Self { of_blocks, maybe_unbound: function.maybe_unbound_values() }
    }
}

fn add_slot(function: &mut Function, variable: Option<Variable>) -> Variable {
    let (name, label) = match variable.map(|variable| *function.variable(variable)) {
        Some(info) => (info.name, info.label),
        None => (function.intern("<copy>"), None),
    };
    let info = VariableInfo::new(name, Storage::Local);
    function.add_variable(VariableInfo { visibility: Visibility::Hidden, label, ..info })
}

fn store_arguments(function: &mut Function, block: Block, index: usize, slots: &Slots) {
    let edge = function.edges(block)[index];
    let arguments = function.arguments(&edge).to_vec();
    function.set_arguments(block, index, &[]);
    let last = last_inst(function, block);
    let origin = function.origin(last).implicit();
    let mut stores = Vec::with_capacity(arguments.len());
    for (argument, &slot) in arguments.into_iter().zip(&slots.of_blocks[edge.target.index()]) {
        // The slot is empty already.
        if function.defining_inst(argument).is_some_and(|inst| function.op(inst) == Op::Unbound) {
            continue;
        }
        let op =
            if slots.maybe_unbound[argument.index()] { Op::Restore(slot) } else { Op::Store(slot) };
        stores.push(function.make_inst(op, &[argument], origin));
    }
    if !stores.is_empty() {
        let home =
            if function.op(last) == Op::Jump { block } else { function.split_edge(block, index) };
        insert_all(function, home, function.insts(home).len() - 1, &stores);
    }
}

fn load_parameters(function: &mut Function, block: Block, slots: &Slots, aliases: &mut Aliases) {
    let parameters: Vec<Value> = function.block_parameters(block).to_vec();
    function.set_block_parameters(block, &[]);
    let origin = implicit_at_start(function, block);
    let mut moves = Vec::with_capacity(2 * parameters.len());
    for (parameter, &slot) in parameters.into_iter().zip(&slots.of_blocks[block.index()]) {
        let op = if slots.maybe_unbound[parameter.index()] {
            Op::Peek(slot)
        } else {
            Op::LoadBound(slot)
        };
        let load = function.make_inst(op, &[], origin);
        for copy in function.results(load) {
            function.set_value_variable(copy, function.value_variable(parameter));
            aliases.replace(parameter, copy);
        }
        moves.extend([load, function.make_inst(Op::Clear(slot), &[], origin)]);
    }
    insert_all(function, block, prologue_length(function, block), &moves);
}

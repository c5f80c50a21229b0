//! `hoist-constants`: makes each distinct constant once, at the start of the entry block, so that a
//! native back end builds its object once. Constants that nothing uses go.
//!
//! It takes either form.

use rustc_hash::FxHashMap;

use super::Refusal;
use crate::constant::Constant;
use crate::editor::aliases::Aliases;
use crate::editor::surgery::{empty_dead_blocks, insert_all, prologue_length, used_values};
use crate::function::Function;
use crate::ids::{Block, ConstantId, Value};
use crate::syntax::Op;

/// What makes two constants the same object.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Content(Constant),
    Entry(ConstantId),
}

pub(super) fn run(function: &mut Function) -> Result<(), Refusal> {
    let order = empty_dead_blocks(function);
    let used = used_values(function);
    let mut aliases = Aliases::default();
    let mut first_of: FxHashMap<Identity, Value> = FxHashMap::default();
    let (mut hoisted, mut rest) = (Vec::new(), Vec::new());
    for block in order {
        rest.clear();
        for index in 0..function.insts(block).len() {
            let inst = function.insts(block)[index];
            let (Op::Const(id), Some(value)) = (function.op(inst), function.result(inst)) else {
                rest.push(inst);
                continue;
            };
            if !used[value.index()] {
                continue;
            }
            let identity = match function.constant(id) {
                constant if constant.is_interchangeable() => Identity::Content(constant.clone()),
                _ => Identity::Entry(id),
            };
            let first = *first_of.entry(identity).or_insert(value);
            if first == value {
                function.origin_mut(inst).starts_statement = false;
                hoisted.push(inst);
            } else {
                aliases.replace(value, first);
                if function.value_variable(first) != function.value_variable(value) {
                    function.set_value_variable(first, None);
                }
            }
        }
        if rest.len() < function.insts(block).len() {
            function.set_insts(block, &rest);
        }
    }
    insert_all(function, Block::ENTRY, prologue_length(function, Block::ENTRY), &hoisted);
    aliases.apply(function);
    Ok(())
}

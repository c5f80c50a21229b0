//! `drop-lifetimes`: removes every `keep` and `release`, and all that only they needed.
//!
//! It marks what the instructions with effects depend on, and sweeps the rest. Objects may then be
//! freed at other times. It takes either form.

use crate::editor::surgery::{empty_dead_blocks, retain_parameters};
use crate::function::Function;
use crate::ids::Value;
use crate::ownership::Flows;
use crate::syntax::Op;

pub(in crate::passes) fn run(function: &mut Function) {
    let order = empty_dead_blocks(function);
    let flows = Flows::new(function, &order);
    let is_optional = |op: Op| {
        matches!(op, Op::Keep | Op::Release | Op::ReleaseVariable(_)) || op.properties().is_pure()
    };
    let insts = order.iter().flat_map(|&block| function.insts(block));
    let roots = insts.filter(|&&inst| !is_optional(function.op(inst)));
    let mut pending: Vec<Value> = roots.flat_map(|&it| function.operands(it)).copied().collect();
    let mut is_needed = vec![false; function.value_count()];
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut is_needed[value.index()], true) {
            match function.defining_inst(value) {
                Some(inst) if is_optional(function.op(inst)) => {
                    pending.extend(function.operands(inst));
                }
                Some(_) => {}
                None => pending.extend(flows.arguments(value)),
            }
        }
    }
    for &block in &order {
        let mut insts = function.insts(block).to_vec();
        insts.retain(|&inst| {
            !is_optional(function.op(inst))
                || function.results(inst).any(|it| is_needed[it.index()])
        });
        function.set_insts(block, &insts);
    }
    retain_parameters(function, |parameter| is_needed[parameter.index()]);
    function.info.released = false;
}

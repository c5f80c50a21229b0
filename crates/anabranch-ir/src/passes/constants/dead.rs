//! Removes the pure instructions and the block parameters that nothing needs, without freeing any
//! object sooner: one that was the last use of an object leaves a marker.

use crate::editor::surgery::{jump_along, last_inst, retain_parameters};
use crate::function::Function;
use crate::ids::{Block, Inst, Value};
use crate::origin::Role;
use crate::ownership::Flows;
use crate::passes::Purity;
use crate::syntax::Op;

/// `order` has the reachable blocks, in reverse postorder. `purity` is by instruction, and may end
/// early. What it calls pure gives objects whose lifetimes do not matter unless they are needed.
pub(in crate::passes) fn remove_dead(function: &mut Function, order: &[Block], purity: &[Purity]) {
    let flows = Flows::new(function, order);
    let insts = || order.iter().flat_map(|&block| function.insts(block)).copied();
    let is_optional = |inst| is_lifetime_marker(function, inst) || is_pure(function, inst, purity);
    let mut needs = Needs {
        function,
        flows: &flows,
        purity,
        needed: vec![false; function.value_count()],
        pending: Vec::new(),
    };
    for inst in insts().filter(|&inst| !is_optional(inst)) {
        needs.add(function.operands(inst).iter().copied());
    }

    // A display that nothing reads matters only for the objects in it.
    let mut matters = flows.values_from(function, |inst| {
        let is_needed = || function.results(inst).any(|it| needs.needed[it.index()]);
        function.op(inst).gives_reference() && (!is_stated(function, inst, purity) || is_needed())
    });
    for inst in insts().filter(|&inst| is_optional(inst)) {
        let operands = function.operands(inst);
        let is_display = *function.op(inst).operand_counts().end() > 0;
        if is_display && !operands.iter().any(|operand| matters[operand.index()]) {
            function.results(inst).for_each(|it| matters[it.index()] &= needs.needed[it.index()]);
        }
    }
    let operands = insts().filter(|&inst| is_optional(inst)).flat_map(|it| function.operands(it));
    let parameters = order.iter().flat_map(|&block| function.block_parameters(block));
    needs.add(operands.chain(parameters).copied().filter(|value| matters[value.index()]));

    let needed = needs.needed;
    let mut kept = Vec::new();
    for &block in order {
        kept.clear();
        kept.extend(function.insts(block));
        let last = last_inst(function, block);
        kept.retain(|&inst| stays(function, inst, (&needed, &matters), purity));
        if function.op(last) == Op::Keep {
            kept.push(jump_along(function, (block, 0), function.origin(last)));
        }
        if kept != function.insts(block) {
            function.set_insts(block, &kept);
        }
    }
    retain_parameters(function, |parameter| needed[parameter.index()]);
}

/// Tells whether an instruction stays, which it may do as a marker for the operands that matter.
fn stays(
    function: &mut Function,
    inst: Inst,
    (needed, matters): (&[bool], &[bool]),
    purity: &[Purity],
) -> bool {
    let is_dead =
        is_pure(function, inst, purity) && function.results(inst).all(|it| !needed[it.index()]);
    if !is_lifetime_marker(function, inst) && !is_dead {
        return true;
    }
    let mut held = function.operands(inst).to_vec();
    held.retain(|value| matters[value.index()]);
    function.replace_inst(inst, Op::Keep, &held);
    if is_dead {
        function.origin_mut(inst).role = Role::Implicit;
    }
    !held.is_empty()
}

fn is_pure(function: &Function, inst: Inst, purity: &[Purity]) -> bool {
    function.op(inst).properties().is_pure() || is_stated(function, inst, purity)
}

/// A handler may be there for just the exception of what is otherwise pure.
fn is_stated(function: &Function, inst: Inst, purity: &[Purity]) -> bool {
    match purity.get(inst.index()) {
        Some(Purity::Total) => true,
        Some(Purity::Pure) => function.terminator(function.block_of(inst)) != Some(inst),
        _ => false,
    }
}

fn is_lifetime_marker(function: &Function, inst: Inst) -> bool {
    function.op(inst) == Op::Keep && !function.origin(inst).role.marks_assignment()
}

struct Needs<'a> {
    function: &'a Function,
    flows: &'a Flows,
    purity: &'a [Purity],
    needed: Vec<bool>,
    pending: Vec<Value>,
}

impl Needs<'_> {
    /// Marks these values, and all that they are made from.
    fn add(&mut self, values: impl Iterator<Item = Value>) {
        self.pending.extend(values);
        while let Some(value) = self.pending.pop() {
            if !std::mem::replace(&mut self.needed[value.index()], true) {
                match self.function.defining_inst(value) {
                    Some(inst) if is_pure(self.function, inst, self.purity) => {
                        self.pending.extend(self.function.operands(inst));
                    }
                    Some(_) => {}
                    None => self.pending.extend(self.flows.arguments(value)),
                }
            }
        }
    }
}

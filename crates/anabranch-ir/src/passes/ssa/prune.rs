//! Removes the new parameters that merge nothing, as in Braun et al., "Simple and Efficient
//! Construction of Static Single Assignment Form" (2013), and then those that nothing uses. A
//! marker is a use only of a value that may hold a reference.

use std::collections::VecDeque;

use crate::editor::aliases::Aliases;
use crate::editor::surgery::retain_parameters;
use crate::function::Function;
use crate::ids::{Block, Inst, Value};
use crate::ownership::Flows;
use crate::syntax::Op;

/// `parameters` are consecutive values.
pub(super) fn run(
    function: &mut Function,
    parameters: &[Value],
    unbound: Option<Inst>,
    mut aliases: Aliases,
) {
    let first = parameters[0].index();
    let is_new = |value: Value| value.index().wrapping_sub(first) < parameters.len();
    let flows = Flows::new(function, &Vec::from_iter(function.blocks()));
    if replace_redundant(&flows, parameters, &mut aliases) {
        aliases.apply(function);
    }
    let owns = function.owning_values(&flows);

    let mut used = vec![false; function.value_count()];
    let mut pending = Vec::new();
    let mut mark = |value: Value, pending: &mut Vec<Value>| {
        if !std::mem::replace(&mut used[value.index()], true) && is_new(value) {
            pending.push(value);
        }
    };
    for block in function.blocks() {
        trim_markers(function, block, &owns);
        for &operand in function.insts(block).iter().flat_map(|&inst| function.operands(inst)) {
            mark(operand, &mut pending);
        }
        for edge in function.edges(block) {
            let pairs = function.arguments(edge).iter().zip(function.block_parameters(edge.target));
            for (&argument, _) in pairs.take_while(|&(_, &parameter)| !is_new(parameter)) {
                mark(argument, &mut pending);
            }
        }
    }
    while let Some(parameter) = pending.pop() {
        flows.arguments(parameter).for_each(|value| mark(aliases.resolve(value), &mut pending));
    }

    if !parameters.iter().all(|parameter| used[parameter.index()]) {
        retain_parameters(function, |value| !is_new(value) || used[value.index()]);
    }
    if let Some(unbound) = unbound.filter(|&inst| function.results(inst).all(|v| !used[v.index()]))
    {
        let mut insts = function.insts(Block::ENTRY).to_vec();
        insts.retain(|&inst| inst != unbound);
        function.set_insts(Block::ENTRY, &insts);
    }
}

/// Replaces each parameter that is passed only one value besides itself. Tells whether any was.
fn replace_redundant(flows: &Flows, parameters: &[Value], aliases: &mut Aliases) -> bool {
    let first = parameters[0].index();
    let mut queue: VecDeque<Value> = parameters.iter().copied().collect();
    let mut is_queued = vec![true; parameters.len()];
    let mut any = false;
    while let Some(parameter) = queue.pop_front() {
        is_queued[parameter.index() - first] = false;
        if aliases.resolve(parameter) == parameter {
            let mut others =
                flows.arguments(parameter).map(|v| aliases.resolve(v)).filter(|&v| v != parameter);
            let Some(only) = others.next() else { continue };
            if others.any(|other| other != only) {
                continue;
            }
            aliases.replace(parameter, only);
            any = true;
        }
        // What a parameter that is gone was passed to has changed too. Going only to later
        // parameters through those that are gone keeps cycles from going round for ever.
        for user in flows.parameters(parameter) {
            let is_worth_it = user > parameter || aliases.resolve(user) == user;
            if let Some(is_queued) = is_queued.get_mut(user.index().wrapping_sub(first))
                && is_worth_it
                && !std::mem::replace(is_queued, true)
            {
                queue.push_back(user);
            }
        }
    }
    any
}

/// Leaves in the block's markers only the values that own something.
fn trim_markers(function: &mut Function, block: Block, owns: &[bool]) {
    let is_loose = |function: &Function, inst: Inst| {
        function.op(inst) == Op::Keep
            && !function.origin(inst).role.marks_assignment()
            && !function.operands(inst).iter().all(|v| owns[v.index()])
    };
    if function.insts(block).iter().any(|&inst| is_loose(function, inst)) {
        let mut insts = function.insts(block).to_vec();
        insts.retain(|&inst| {
            if !is_loose(function, inst) {
                return true;
            }
            let mut held = function.operands(inst).to_vec();
            held.retain(|value| owns[value.index()]);
            function.replace_inst(inst, Op::Keep, &held);
            !held.is_empty()
        });
        function.set_insts(block, &insts);
    }
}

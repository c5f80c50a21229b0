//! `range-loops`: makes one `range` instruction of the call and the `iter` in `for … in range(…)`.
//!
//! It takes the global `range` for the builtin. It takes either form.

use super::replace_raising;
use crate::constant::Constant;
use crate::editor::aliases::Aliases;
use crate::editor::surgery::{empty_dead_blocks, last_inst};
use crate::function::Function;
use crate::ids::{Block, Inst, Value};
use crate::syntax::Op;

/// Whether any code in the function binds a global `range`, which makes the pass wrong for all of
/// it.
pub(in crate::passes) fn is_shadowed(function: &Function) -> bool {
    function.walk().any(|it| {
        let Some(name) = it.find_name("range") else { return false };
        let mut insts = it.blocks().flat_map(|block| it.insts(block));
        insts.any(|&inst| [Op::StoreGlobal(name), Op::StoreName(name)].contains(&it.op(inst)))
    })
}

pub(in crate::passes) fn run(function: &mut Function) {
    let Some(name) = function.find_name("range") else { return };
    let (order, uses) = (empty_dead_blocks(function), function.use_counts());
    let source = |function: &Function, inst: Inst| {
        let operand = *function.operands(inst).first()?;
        function.defining_inst(operand).filter(|_| uses[operand.index()] == 1)
    };
    let find = |&block: &Block| {
        let next = Some(last_inst(function, block)).filter(|&it| function.op(it) == Op::Next)?;
        let iter = source(function, next).filter(|&it| function.op(it) == Op::Iter)?;
        let call = source(function, iter).filter(|&it| comes_right_before(function, it, iter))?;
        let load = source(function, call).filter(|&it| function.op(it) == Op::LoadGlobal(name))?;
        let is_plain = matches!(function.op(call), Op::Call(it) if function.names(it).is_empty());
        (is_plain && (2..=4).contains(&function.operands(call).len())).then_some([load, call, iter])
    };
    let found: Vec<_> = order.iter().filter_map(find).collect();
    let mut aliases = Aliases::default();
    for [load, call, iter] in found {
        let mut bounds = function.operands(call)[1..].to_vec();
        if bounds.len() == 1 {
            bounds.insert(0, number_before(function, call, 0));
        }
        if bounds.len() == 2 {
            bounds.push(number_before(function, call, 1));
        }
        function.replace_inst(call, Op::Range, &bounds);
        aliases.replace(function.result(iter).expect("it has one"), function.operands(iter)[0]);
        replace_raising(function, iter, Op::Nop, &[]);
        // A marker may still hold what was loaded.
        let nothing = function.add_constant(Constant::None);
        replace_raising(function, load, Op::Const(nothing), &[]);
    }
    aliases.apply(function);
}

fn comes_right_before(function: &Function, first: Inst, second: Inst) -> bool {
    let (block, next) = (function.block_of(first), function.block_of(second));
    let is_work = |it: &&Inst| !matches!(function.op(**it), Op::Keep | Op::Nop);
    let before = function.insts(next).iter().rev().filter(is_work).skip_while(|&&it| it != second);
    match before.copied().nth(1) {
        Some(previous) => previous == first,
        None => last_inst(function, block) == first && function.edges(block)[0].target == next,
    }
}

fn number_before(function: &mut Function, user: Inst, number: i64) -> Value {
    let (block, id) = (function.block_of(user), function.add_constant(Constant::Int(number)));
    let inst = function.make_inst(Op::Const(id), &[], function.origin(user).implicit());
    let index = function.insts(block).iter().rposition(|&it| it == user).expect("it is there");
    function.insert_inst(block, index, inst);
    function.result(inst).expect("a constant has a result")
}

//! What a caller may state about instructions that the IR alone must take to do anything.

use rustc_hash::FxHashSet;

use crate::editor::slot_of;
use crate::function::Function;
use crate::ids::{Inst, Value};
use crate::syntax::Op;

/// What `dce`, `cse` and `licm` may assume of an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Purity {
    /// Nothing.
    #[default]
    Unknown,
    /// It changes nothing, and what it gives for the same operands can stand for each other. It may
    /// raise, so it never runs where it would not have, and under a handler it is never dead.
    Pure,
    /// It is pure and never raises, so it may also run where it would not have.
    Total,
}

/// A caller's answer for each instruction.
pub(super) type Statement<'a> = &'a dyn Fn(&Function, Inst) -> Purity;

/// The answers by instruction. They count only for operations that compute a value, and not for a
/// read of what the function itself writes.
pub(super) fn table(function: &Function, statement: Statement<'_>) -> Vec<Purity> {
    let read_of = |op| match op {
        Op::StoreGlobal(name) | Op::DeleteGlobal(name) => Some(Op::LoadGlobal(name)),
        Op::SetAttr(name) | Op::DeleteAttr(name) => Some(Op::GetAttr(name)),
        Op::SetItem | Op::DeleteItem => Some(Op::GetItem),
        Op::Load(_) | Op::LoadBound(_) | Op::Peek(_) | Op::Cell(_) => None,
        _ => slot_of(op).map(Op::Load),
    };
    let changing: FxHashSet<Op> =
        function.all_insts().filter_map(|it| read_of(function.op(it))).collect();
    let is_item_write = |&it: &Inst| matches!(function.op(it), Op::SetItem | Op::DeleteItem);
    let holder = |&value: &Value| {
        let loaded = function.defining_inst(value).and_then(|it| function.op(it).variable());
        function.value_variable(value).or(loaded).ok_or(value)
    };
    let containers: FxHashSet<_> = function
        .all_insts()
        .filter(is_item_write)
        .map(|it| holder(&function.operands(it)[0]))
        .collect();
    let sees_items = |inst| match function.op(inst) {
        _ if containers.is_empty() => false,
        Op::In | Op::NotIn => true,
        Op::GetAttr(_) | Op::Tuple => false,
        _ => function.operands(inst).iter().any(|it| containers.contains(&holder(it))),
    };
    let mut table = vec![Purity::Unknown; function.inst_count()];
    for inst in function.all_insts() {
        table[inst.index()] = match function.op(inst) {
            Op::Is | Op::IsNot => Purity::Total,
            op if computes(op) && !changing.contains(&op) && !sees_items(inst) => {
                statement(function, inst)
            }
            _ => Purity::Unknown,
        };
    }
    table
}

/// Iterators and mutable displays are left out, as two of those cannot stand for each other.
fn computes(op: Op) -> bool {
    use Op::*;
    matches!(op, Load(_) | LoadGlobal(_) | GetAttr(_) | GetItem | Call(_) | Unpack(_) | Length)
        || matches!(op, Unary(_) | Binary(_) | InPlace(_) | Compare(_) | In | NotIn | Truth | Not)
        || matches!(op, Tuple | Slice | Format(_) | Concat)
}

/// Whether an operation gives the same object wherever it stands, at no cost.
pub(super) fn is_fixed(function: &Function, op: Op) -> bool {
    match op {
        Op::Const(_) => true,
        Op::LoadBound(variable) => function.is_captured(variable),
        _ => false,
    }
}

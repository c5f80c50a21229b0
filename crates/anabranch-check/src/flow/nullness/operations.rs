//! What instructions do with `None`: which fail on it, and which test for it.

use anabranch_ir::{BinaryOp, CompareOp, Constant, EdgeKind, Function, Inst, Op, Role, Value};

use crate::flow::patterns::{global_name, producer, tested_value};

/// Calls `visit` with each operand that an instruction fails on if it is `None`, and with what the
/// instruction does to it.
#[inline]
pub(crate) fn for_each_dereference(
    function: &Function,
    inst: Inst,
    mut visit: impl FnMut(Value, &'static str),
) {
    let operands = function.operands(inst);
    match function.op(inst) {
        // `None` has the attributes that every object has.
        Op::GetAttr(name) if !is_of_every_object(function.name(name)) => {
            visit(operands[0], "an attribute of it is read")
        }
        Op::SetAttr(_) | Op::DeleteAttr(_) => visit(operands[0], "an attribute of it is changed"),
        Op::GetItem | Op::SetItem | Op::DeleteItem => visit(operands[0], "it is subscripted"),
        Op::Call(_) if operands.len() == 2 && global_name(function, operands[0]) == Some("len") => {
            visit(operands[1], "its length is taken")
        }
        Op::Call(_) => visit(operands[0], "it is called"),
        Op::CallSpread => {
            visit(operands[0], "it is called");
            operands[1..].iter().for_each(|&it| visit(it, "it is unpacked"));
        }
        Op::Iter | Op::AsyncIter | Op::YieldFrom => visit(operands[0], "it is iterated over"),
        Op::Unpack(_) | Op::UnpackStar(..) => visit(operands[0], "it is unpacked"),
        Op::ListExtend | Op::SetUpdate | Op::DictUpdate | Op::MergeKeywords => {
            visit(operands[1], "it is unpacked")
        }
        Op::In | Op::NotIn => visit(operands[1], "it is searched"),
        Op::GetSpecial(_) => visit(operands[0], "it is entered"),
        Op::Compare(CompareOp::Equal | CompareOp::NotEqual) => {}
        Op::Compare(_) => operands.iter().for_each(|&it| visit(it, "it is ordered")),
        // A string formats `None`, and a type makes a union with it.
        Op::Binary(BinaryOp::Modulo) | Op::InPlace(BinaryOp::Modulo) => {
            visit(operands[0], "it is computed with")
        }
        Op::Binary(BinaryOp::Or) | Op::InPlace(BinaryOp::Or)
            if !operands.iter().any(|&it| function.constant_of(it).is_some()) => {}
        Op::Binary(_) | Op::InPlace(_) | Op::Unary(_) => {
            operands.iter().for_each(|&it| visit(it, "it is computed with"))
        }
        _ => {}
    }
}

#[inline]
fn is_of_every_object(name: &str) -> bool {
    name.strip_prefix("__").and_then(|it| it.strip_suffix("__")).is_some_and(|name| {
        matches!(name, "bool" | "class" | "delattr" | "dir" | "doc" | "eq" | "format" | "ge")
            || matches!(name, "getattribute" | "getstate" | "gt" | "hash" | "init" | "le" | "lt")
            || matches!(name, "init_subclass" | "ne" | "new" | "reduce" | "reduce_ex" | "repr")
            || matches!(name, "setattr" | "sizeof" | "str" | "subclasshook")
    })
}

pub(super) fn is_none(function: &Function, value: Value) -> bool {
    function.constant_of(value) == Some(&Constant::None)
}

/// What a branch tells of a value.
pub(super) struct Test {
    pub(super) subject: Value,
    /// The edge on which it is not `None`.
    pub(super) present: EdgeKind,
    /// It is `None` on the other edge, which the author expects to be taken.
    pub(super) is_for_none: bool,
}

pub(super) fn test(function: &Function, branch: Inst) -> Test {
    let (value, is_negated) = tested_value(function, branch);
    let (subject, holds, is_for_none) = match producer(function, value) {
        Some((
            op @ (Op::Is | Op::IsNot | Op::Compare(CompareOp::Equal | CompareOp::NotEqual)),
            &[a, b],
        )) => {
            let (a, b) = if function.constant_of(a).is_some() { (b, a) } else { (a, b) };
            let is_same = matches!(op, Op::Is | Op::Compare(CompareOp::Equal));
            match function.constant_of(b) {
                Some(Constant::None) => {
                    (a, !is_same, function.origin(branch).role != Role::Assertion)
                }
                Some(_) => (a, is_same, false),
                None => (value, true, false),
            }
        }
        Some((Op::Call(_), &[callee, object, ..]))
            if implies_an_object(function, callee, value) =>
        {
            (object, true, false)
        }
        _ => (value, true, false),
    };
    Test {
        subject,
        present: if holds != is_negated { EdgeKind::True } else { EdgeKind::False },
        is_for_none,
    }
}

fn implies_an_object(function: &Function, callee: Value, result: Value) -> bool {
    let is_named = |&it: &Value| {
        crate::flow::patterns::spelled_name(function, it)
            .is_some_and(|it| it != "object" && it != "NoneType")
    };
    match (global_name(function, callee), producer(function, result)) {
        (Some("isinstance"), Some((_, &[_, _, classes]))) => match producer(function, classes) {
            Some((Op::Tuple, items)) => items.iter().all(is_named),
            _ => is_named(&classes),
        },
        (name, _) => matches!(name, Some("callable" | "hasattr")),
    }
}

/// The value itself, or the item of a tuple that is made only to be unpacked. `Err` is an item of a
/// constant or of a loop, with whether it can be a literal `None`.
pub(super) fn before_unpacking(function: &Function, value: Value) -> Result<Value, bool> {
    if let Some((Op::Next, &[iterator])) = producer(function, value)
        && let Some((Op::Iter, &[iterable])) = producer(function, iterator)
    {
        return Err(match (function.constant_of(iterable), producer(function, iterable)) {
            (Some(Constant::Tuple(items)), _) => items.contains(&Constant::None),
            (_, made) => made.is_some_and(|it| {
                matches!(it.0, Op::Tuple | Op::List) && it.1.iter().any(|&it| is_none(function, it))
            }),
        });
    }
    let Some(inst) =
        function.defining_inst(value).filter(|&it| matches!(function.op(it), Op::Unpack(_)))
    else {
        return Ok(value);
    };
    let (tuple, index) = (
        function.operands(inst)[0],
        function.results(inst).position(|it| it == value).unwrap_or_default(),
    );
    match (function.constant_of(tuple), producer(function, tuple)) {
        (Some(Constant::Tuple(items)), _) => Err(items.get(index) == Some(&Constant::None)),
        (_, Some((Op::Tuple | Op::List, items))) => Ok(items.get(index).copied().unwrap_or(value)),
        _ => Ok(value),
    }
}

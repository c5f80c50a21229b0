//! Recognises small pieces of Python in the IR.

use anabranch_ir::{Block, Child, Constant, Function, Inst, Op, Value};

/// Every instruction of a function, reachable or not.
pub(crate) fn all_insts(function: &Function) -> impl Iterator<Item = Inst> + Clone {
    let blocks = (0..function.block_count()).map(Block::from_index);
    blocks.flat_map(|block| function.insts(block)).copied()
}

/// The operation that gives a value, with its operands.
pub(crate) fn producer(function: &Function, value: Value) -> Option<(Op, &[Value])> {
    let inst = function.defining_inst(value)?;
    Some((function.op(inst), function.operands(inst)))
}

/// The global or builtin that a value was loaded from.
pub(crate) fn global_name(function: &Function, value: Value) -> Option<&str> {
    match producer(function, value)?.0 {
        Op::LoadGlobal(name) | Op::LoadName(name) => Some(function.name(name)),
        _ => None,
    }
}

/// The body of the class that a call builds.
pub(crate) fn class_body(function: &Function, call: Inst) -> Option<Child> {
    let &[callee, body, ..] = function.operands(call) else { return None };
    producer(function, callee).filter(|(op, _)| *op == Op::ClassBuilder)?;
    match producer(function, body)? {
        (Op::MakeFunction(child), _) => Some(child),
        _ => None,
    }
}

/// The `__exit__` method, if this branch tests whether it swallowed an exception.
pub(crate) fn exit_method(function: &Function, branch: Inst) -> Option<Value> {
    let mut value = function.operands(branch)[0];
    // At most a `truth` and an `await` lie between.
    for _ in 0..3 {
        match producer(function, value)? {
            (Op::Truth | Op::Await(_), operands) => value = operands[0],
            (Op::CallExit, operands) => return Some(operands[0]),
            _ => return None,
        }
    }
    None
}

/// The name in `"name" in globals()`, or in the like with `locals`, `vars` or `dir`.
pub(crate) fn sought_name(function: &Function, inst: Inst) -> Option<&str> {
    let (Op::In | Op::NotIn, &[key, namespace]) = (function.op(inst), function.operands(inst))
    else {
        return None;
    };
    let (Op::Call(_), &[callee]) = producer(function, namespace)? else { return None };
    match (global_name(function, callee)?, function.constant_of(key)?) {
        ("globals" | "locals" | "vars" | "dir", Constant::Str(name)) => name.as_str(),
        _ => None,
    }
}

/// Methods that read a container and leave it as it is.
const READING_METHODS: [&str; 7] = ["get", "keys", "values", "items", "copy", "index", "count"];

/// Whether a function does more than read some container that `is_container` picks out.
pub(crate) fn has_changing_use(function: &Function, is_container: impl Fn(Value) -> bool) -> bool {
    let is_passed = function
        .blocks()
        .flat_map(|block| function.edges(block))
        .any(|edge| function.arguments(edge).iter().any(|&argument| is_container(argument)));
    is_passed
        || all_insts(function).any(|inst| {
            let operands = function.operands(inst);
            let only_reads = match function.op(inst) {
                Op::In | Op::NotIn | Op::GetItem | Op::Iter | Op::Truth | Op::Not => true,
                Op::Binary(_) | Op::Compare(_) | Op::Format(_) | Op::MergeKeywords => true,
                Op::GetAttr(method) => READING_METHODS.contains(&function.name(method)),
                Op::Call(_) => matches!(
                    global_name(function, operands[0]),
                    Some(
                        "len" | "list" | "tuple" | "set" | "sorted" | "dict" | "enumerate" | "zip"
                    )
                ),
                _ => false,
            };
            !only_reads && operands.iter().any(|&operand| is_container(operand))
        })
}

/// Whether a format string starts with plain text, so that formatting it gives a true value.
pub(crate) fn starts_with_text(format: &Constant) -> bool {
    let Constant::Str(text) = format else { return false };
    text.as_bytes().first().is_some_and(|first| !b"%{".contains(first))
}

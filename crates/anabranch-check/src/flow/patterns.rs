//! Recognises small pieces of Python in the IR.

use anabranch_ir::{Child, Constant, Function, Inst, Op, Value};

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

/// The last word of a name or of a dotted name.
pub(crate) fn spelled_name(function: &Function, value: Value) -> Option<&str> {
    match producer(function, value)?.0 {
        Op::LoadGlobal(name) | Op::LoadName(name) | Op::GetAttr(name) => Some(function.name(name)),
        op => Some(function.variable_name(op.variable()?)),
    }
}

/// A value as it is written, if it is a name or a dotted name.
pub(crate) fn dotted_name(function: &Function, mut value: Value) -> Option<String> {
    let mut parts = vec![spelled_name(function, value)?];
    while let (Op::GetAttr(_), operands) = producer(function, value)? {
        value = operands[0];
        parts.extend(spelled_name(function, value));
    }
    parts.reverse();
    Some(parts.join("."))
}

/// The receiver and the name of a method that is called.
pub(crate) fn method_call(function: &Function, call: Inst) -> Option<(Value, &str)> {
    let (Op::Call(_) | Op::CallSpread) = function.op(call) else { return None };
    match producer(function, function.operands(call)[0])? {
        (Op::GetAttr(name), &[receiver]) => Some((receiver, function.name(name))),
        _ => None,
    }
}

/// A call's positional arguments, unless they are spread.
pub(crate) fn positional(function: &Function, call: Inst) -> Option<&[Value]> {
    let (Op::Call(keywords), operands) = (function.op(call), function.operands(call)) else {
        return None;
    };
    Some(&operands[1..operands.len() - function.names(keywords).len()])
}

/// The call of a statement that calls or awaits.
pub(crate) fn awaited_call(function: &Function, inst: Inst) -> Option<Inst> {
    let call = match function.op(inst) {
        Op::Await(_) => function.defining_inst(function.operands(inst)[0])?,
        _ => inst,
    };
    matches!(function.op(call), Op::Call(_) | Op::CallSpread).then_some(call)
}

pub(crate) fn string_constant(function: &Function, value: Value) -> Option<&str> {
    if let Constant::Str(text) = function.constant_of(value)? { text.as_str() } else { None }
}

/// The value whose truth a branch tests, and whether it is negated.
pub(crate) fn tested_value(function: &Function, branch: Inst) -> (Value, bool) {
    let (mut value, mut is_negated) = (function.operands(branch)[0], false);
    while let Some((op @ (Op::Truth | Op::Not), &[operand])) = producer(function, value) {
        (value, is_negated) = (operand, is_negated != (op == Op::Not));
    }
    (value, is_negated)
}

/// The manager of which a value is a special method.
pub(crate) fn manager_of(function: &Function, method: Value) -> Option<Value> {
    if let (Op::GetSpecial(_), &[manager]) = producer(function, method)? {
        Some(manager)
    } else {
        None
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
    let is_namespace =
        matches!(global_name(function, callee)?, "globals" | "locals" | "vars" | "dir");
    string_constant(function, key).filter(|_| is_namespace)
}

/// What a method of this name does to a built-in container.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Resizing {
    /// It has an item afterwards, and has lost none.
    Adds,
    /// It has lost no item.
    Extends,
    Removes,
    /// Any other change, such as an assignment to an item.
    Changes,
}

impl Resizing {
    /// For a receiver of unknown class this is a suggestion, and rules no path out.
    pub(crate) fn of_method(name: &str) -> Option<Self> {
        Some(match name {
            "append" | "appendleft" | "add" | "insert" | "setdefault" => Self::Adds,
            "extend" | "extendleft" | "update" => Self::Extends,
            "pop" | "popleft" | "popitem" | "remove" | "discard" | "clear" => Self::Removes,
            "difference_update" | "intersection_update" => Self::Removes,
            "sort" | "reverse" | "symmetric_difference_update" => Self::Changes,
            _ => return None,
        })
    }
}

/// Whether a callee calls or iterates over what it is given, before it returns.
pub(crate) fn is_eager(function: &Function, callee: Value) -> bool {
    const BUILTINS: &str = "Counter OrderedDict all any bytes deque dict frozenset list max min \
        next set sorted sum tuple";
    const METHODS: &str = "Counter OrderedDict deque extend join reduce sort sub update";
    let (listed, name) = match producer(function, callee) {
        Some((Op::GetAttr(method), _)) => (METHODS, Some(function.name(method))),
        _ => (BUILTINS, global_name(function, callee)),
    };
    name.is_some_and(|name| listed.split(' ').any(|it| it == name))
}

/// Whether the statement of an instruction holds one of some others, as a loop holds its body.
pub(crate) fn encloses(function: &Function, inst: Inst, others: &[Inst]) -> bool {
    function.statement_of(inst).is_some_and(|it| {
        let (first, last) =
            (function.statement(it).span.line, function.statement(it).span.end_line);
        others.iter().any(|&other| (first..=last).contains(&function.span(other).line))
    })
}

/// Methods that read a container and leave it as it is.
const READING_METHODS: [&str; 7] = ["get", "keys", "values", "items", "copy", "index", "count"];

/// Whether an instruction leaves the containers among its operands as they are, and keeps none.
pub(crate) fn only_reads(function: &Function, inst: Inst) -> bool {
    match function.op(inst) {
        Op::In | Op::NotIn | Op::GetItem | Op::Iter | Op::Truth | Op::Not | Op::Is | Op::IsNot => {
            true
        }
        Op::Binary(_) | Op::Compare(_) | Op::Format(_) | Op::MergeKeywords => true,
        Op::GetAttr(method) => READING_METHODS.contains(&function.name(method)),
        Op::Call(_) => match global_name(function, function.operands(inst)[0]) {
            Some("len" | "list" | "tuple" | "set" | "frozenset" | "sorted" | "dict") => true,
            Some("enumerate" | "zip" | "reversed" | "isinstance" | "str" | "repr") => true,
            _ => method_call(function, inst)
                .is_some_and(|(receiver, _)| string_constant(function, receiver).is_some()),
        },
        _ => false,
    }
}

/// Whether a function does more than read some container that `is_container` picks out.
pub(crate) fn has_changing_use(function: &Function, is_container: impl Fn(Value) -> bool) -> bool {
    let mut edges = function.blocks().flat_map(|block| function.edges(block));
    edges.any(|edge| function.arguments(edge).iter().any(|&argument| is_container(argument)))
        || function.all_insts().any(|inst| {
            function.operands(inst).iter().any(|&operand| is_container(operand))
                && !only_reads(function, inst)
        })
}

/// Whether a format string starts with plain text, so that formatting it gives a true value.
pub(crate) fn starts_with_text(format: &Constant) -> bool {
    let Constant::Str(text) = format else { return false };
    text.as_bytes().first().is_some_and(|first| !b"%{".contains(first))
}

/// The exceptions that a reader expects of an operation other than a call, the likeliest first.
pub(crate) fn usual_exceptions(op: Op) -> &'static [&'static str] {
    use anabranch_ir::BinaryOp::{FloorDivide, Modulo, TrueDivide};
    match op {
        Op::GetAttr(_) | Op::SetAttr(_) | Op::DeleteAttr(_) => &["AttributeError"],
        Op::GetItem | Op::DeleteItem => &["LookupError", "KeyError", "IndexError", "TypeError"],
        Op::SetItem => &["TypeError", "IndexError"],
        Op::Unpack(_) | Op::UnpackStar(..) => &["ValueError", "TypeError"],
        Op::Binary(TrueDivide | FloorDivide | Modulo)
        | Op::InPlace(TrueDivide | FloorDivide | Modulo) => {
            &["ZeroDivisionError", "ArithmeticError", "TypeError", "OverflowError"]
        }
        Op::Binary(_) | Op::InPlace(_) | Op::Unary(_) => {
            &["TypeError", "OverflowError", "ArithmeticError"]
        }
        Op::Compare(_) | Op::In | Op::NotIn | Op::Iter | Op::ListExtend => &["TypeError"],
        Op::Import(..) | Op::ImportFrom(_) => &["ImportError", "ModuleNotFoundError"],
        _ => &[],
    }
}

/// The start and the stop of a slice without a step, each if it is a constant. A missing start is
/// 0, and a missing stop the greatest number.
pub(crate) fn slice_bounds(function: &Function, key: Value) -> Option<[Option<i64>; 2]> {
    let bounds = match (producer(function, key)?, function.constant_of(key)) {
        ((Op::Slice, &[start, stop]), _) => {
            [function.constant_of(start), function.constant_of(stop)]
        }
        (_, Some(Constant::Slice(parts))) if parts[2] == Constant::None => {
            [Some(&parts[0]), Some(&parts[1])]
        }
        _ => return None,
    };
    let bound = |bound, missing| match bound {
        Some(&Constant::Int(number)) => Some(number),
        Some(Constant::None) => Some(missing),
        _ => None,
    };
    Some([bound(bounds[0], 0), bound(bounds[1], i64::MAX)])
}

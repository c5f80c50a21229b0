//! What a call does, as far as its form tells.

use anabranch_ir::{Constant, Execution, Inst, Name, Op, Value};

use super::symbolic::Kind;
use crate::body::Body;
use crate::library;
use crate::module::Referent;
use crate::patterns::{global_name, producer, starts_with_text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Callee {
    /// It may change its receiver and its arguments, and gives a value of this kind.
    Unknown(Kind),
    /// It changes nothing that the function can test.
    Harmless(Kind),
    /// It also gives the same result for the same arguments.
    Pure(Name, Kind),
    /// A built-in exception class.
    Exception(&'static str),
    Bool,
    Length,
    IsInstance,
    /// `super()`, which stands for `self`.
    Super,
    Range,
    Enumerate,
    Zip,
    /// It gives a value of this kind, with an item for each of its argument or receiver.
    Over(Kind),
    /// `itertools.count`
    Count,
    /// `split` with a separator gives at least one item.
    Split,
    /// A method that adds an item to its receiver.
    Add,
    /// A method that takes nothing out of its receiver.
    Extend,
}

impl Callee {
    pub(super) fn of(body: Body, call: Inst) -> Self {
        let function = body.function;
        let (&callee, arguments) =
            function.operands(call).split_first().expect("a call has a callee");
        let Op::Call(keywords) = function.op(call) else { return Self::Unknown(Kind::Unknown) };
        let positional = &arguments[..arguments.len() - function.names(keywords).len()];
        let is_plain = positional.len() == arguments.len();
        let known = match producer(function, callee) {
            Some((Op::LoadGlobal(name) | Op::LoadName(name), _))
                if body.module.is_unshadowed(function.name(name)) =>
            {
                builtin(function.name(name), name, positional.len(), is_plain)
            }
            Some((Op::GetAttr(name), _)) => method(body, call, name, positional, is_plain),
            _ => None,
        };
        known.or_else(|| resolved(body, call)).unwrap_or(Self::Unknown(Kind::Unknown))
    }

    /// Whether the result depends on the operands in a way that the search understands.
    pub(super) fn is_interpreted(self) -> bool {
        !matches!(self, Self::Harmless(_) | Self::Exception(_)) && !self.changes_operands()
    }

    pub(super) fn changes_operands(self) -> bool {
        matches!(self, Self::Unknown(_) | Self::Add | Self::Extend)
    }
}

fn builtin(text: &str, name: Name, positional: usize, is_plain: bool) -> Option<Callee> {
    Some(match (text, positional) {
        ("bool", 1) => Callee::Bool,
        ("len", 1) => Callee::Length,
        ("isinstance", 2) => Callee::IsInstance,
        ("super", _) => Callee::Super,
        ("range", 1..=3) => Callee::Range,
        ("enumerate", 1 | 2) => Callee::Enumerate,
        ("zip", 1..) if is_plain => Callee::Zip,
        ("list" | "tuple" | "set" | "frozenset" | "sorted", 1) => Callee::Over(Kind::Container),
        ("list" | "tuple" | "set" | "dict", 0) if is_plain => Callee::Over(Kind::Container),
        ("reversed" | "iter", 1) => Callee::Over(Kind::Iterator),
        ("map" | "filter" | "zip" | "iter" | "open", _) => Callee::Harmless(Kind::Iterator),
        ("object", 0) => Callee::Harmless(Kind::Unique),
        ("dict" | "bytearray", _) => Callee::Harmless(Kind::Container),
        ("print" | "locals" | "globals" | "vars" | "dir", _) => Callee::Harmless(Kind::Unknown),
        _ if text.starts_with(char::is_uppercase) => Callee::Exception(library::exception(text)?),
        _ => {
            let kind = match text {
                "int" | "ord" | "id" | "hash" => Kind::Int(None),
                "str" | "repr" | "bytes" | "chr" | "format" | "hex" | "float" | "type" | "abs"
                | "round" | "divmod" | "callable" | "hasattr" | "issubclass" | "any" | "all" => {
                    Kind::Immutable
                }
                "getattr" | "min" | "max" | "sum" | "pow" => Kind::Unknown,
                _ => return None,
            };
            if is_plain { Callee::Pure(name, kind) } else { Callee::Harmless(kind) }
        }
    })
}

/// The methods of strings and containers, whose names other classes hardly use for anything else.
fn method(
    body: Body,
    call: Inst,
    name: Name,
    positional: &[Value],
    is_plain: bool,
) -> Option<Callee> {
    let function = body.function;
    let receiver = producer(function, function.operands(call)[0])
        .and_then(|(_, it)| function.constant_of(it[0]));
    let first = positional.first().and_then(|&value| function.constant_of(value));
    Some(match (function.name(name), positional.len()) {
        ("append" | "appendleft" | "add", 1) | ("insert", 2) => Callee::Add,
        ("extend" | "update" | "sort" | "reverse", _) => Callee::Extend,
        ("items" | "keys" | "values", 0) => Callee::Over(Kind::Object),
        ("split" | "rsplit", 1 | 2) if external_path(body, call).is_none_or(is_string_split) => {
            Callee::Split
        }
        ("startswith" | "endswith" | "strip" | "lstrip" | "rstrip", _)
        | ("lower" | "upper" | "isdigit" | "isalpha" | "isalnum" | "isspace" | "isupper", 0)
            if is_plain =>
        {
            Callee::Pure(name, Kind::Immutable)
        }
        ("get", 1 | 2) if matches!(first, Some(Constant::Str(_))) => {
            Callee::Harmless(Kind::Unknown)
        }
        ("format", _) if receiver.is_some_and(starts_with_text) => Callee::Harmless(Kind::Filled),
        ("split" | "rsplit" | "splitlines" | "partition" | "rpartition" | "format" | "copy", _) => {
            Callee::Harmless(Kind::Object)
        }
        ("join", 1) => Callee::Harmless(Kind::Unknown),
        _ => return None,
    })
}

/// `shlex.split` and the like are another matter.
fn is_string_split(path: String) -> bool {
    path == "re.split" || path.contains("()")
}

fn external_path(body: Body, call: Inst) -> Option<String> {
    let (scope, call) = body.origin(call)?;
    body.module.external_path(scope, body.module.function(scope).operands(call)[0])
}

fn resolved(body: Body, call: Inst) -> Option<Callee> {
    let (module, function) = (body.module, body.function);
    let name = match producer(function, function.operands(call)[0])? {
        (Op::LoadGlobal(name) | Op::LoadName(name), _) => Some(name),
        (Op::GetAttr(name), &[object]) if global_name(function, object).is_some() => Some(name),
        (Op::MakeFunction(_), _) => None,
        _ => return None,
    };
    let (scope, original) = body.origin(call)?;
    let referents = module.resolve(scope, module.function(scope).operands(original)[0]);
    let [Referent::External(path)] = &referents[..] else { return of_referent(body, &referents) };
    let is_in = |prefix: &str| path.starts_with(prefix);
    Some(match path.as_str() {
        "itertools.count" => Callee::Count,
        "platform.system" | "platform.python_implementation" => {
            Callee::Pure(name?, Kind::Immutable)
        }
        _ if library::READING_MODULES.iter().copied().any(is_in) => Callee::Harmless(Kind::Unknown),
        _ => return None,
    })
}

fn of_referent(body: Body, referents: &[Referent]) -> Option<Callee> {
    match *referents {
        [Referent::Class(_)] => Some(Callee::Unknown(Kind::Object)),
        [Referent::Function(scope)]
            if body.module.function(scope).info.execution != Execution::Plain =>
        {
            Some(Callee::Unknown(Kind::Iterator))
        }
        _ => None,
    }
}

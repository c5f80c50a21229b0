//! The roles that can be read from where an instruction's first operand comes from.

use anabranch_ir::{AwaitSite, Function, FunctionKind, Op, Role, Special, TypeForm, Value};

/// Bounds the walk back through unpacking and other links.
const MAX_LINKS: usize = 8;

/// The operation that gives a value, then the one that gives its first operand, and so on.
fn sources(function: &Function, value: Value) -> impl Iterator<Item = Op> {
    let source = |value| function.defining_inst(value);
    std::iter::successors(source(value), move |&inst| source(*function.operands(inst).first()?))
        .map(|inst| function.op(inst))
        .take(MAX_LINKS)
}

#[inline]
pub(super) fn of_operation(function: &Function, op: Op, operands: &[Value]) -> Role {
    match (op, operands) {
        (Op::Store(_) | Op::StoreName(_) | Op::StoreGlobal(_), &[value]) => {
            of_store(function, value)
        }
        (Op::Call(_), &[callee, _, _, _]) => match sources(function, callee).next() {
            Some(Op::GetSpecial(Special::Exit | Special::AsyncExit)) => Role::Implicit,
            _ => Role::Plain,
        },
        _ => Role::Plain,
    }
}

fn of_store(function: &Function, value: Value) -> Role {
    let mut sources = sources(function, value).peekable();
    let mut is_unpacked = false;
    while sources.next_if(|op| matches!(op, Op::Unpack(_) | Op::UnpackStar(..))).is_some() {
        is_unpacked = true;
    }
    match sources.next() {
        Some(Op::Next | Op::AsyncNext) => Role::LoopTarget,
        Some(Op::MatchKeys | Op::MatchClass(..) | Op::MatchRest) => Role::Capture,
        _ if is_unpacked => Role::Unpacked,
        Some(Op::InPlace(_)) => Role::Augmented,
        Some(Op::Catch | Op::SplitGroup) => Role::ExceptTarget,
        Some(Op::Import(..) | Op::ImportFrom(_)) => Role::Import,
        Some(Op::Await(AwaitSite::Enter)) => Role::WithTarget,
        Some(Op::Typing(form)) if form != TypeForm::Generic => Role::Definition,
        Some(Op::MakeFunction(child))
            if function.child(child).info.kind == FunctionKind::Function =>
        {
            Role::Definition
        }
        Some(Op::Call(_)) => match sources.next() {
            Some(Op::GetSpecial(Special::Enter)) => Role::WithTarget,
            Some(Op::ClassBuilder) => Role::Definition,
            _ => Role::Plain,
        },
        _ => Role::Plain,
    }
}

/// Whether a branch on this value decides if a context manager swallows an exception.
pub(super) fn is_exit_result(function: &Function, condition: Value) -> bool {
    let mut sources = sources(function, condition);
    sources.find(|op| !matches!(op, Op::Truth | Op::Await(AwaitSite::Exit))) == Some(Op::CallExit)
}

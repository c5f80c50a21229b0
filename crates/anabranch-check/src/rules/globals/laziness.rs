//! Generators and coroutines, which need not run where they are made.

use anabranch_ir::{Execution, Inst, Op};

use crate::flow::patterns::is_eager;
use crate::flow::{ScopeId, Scopes};
use crate::report::Note;

/// A step for a call of `callee` that may not get to `read` at once.
pub(super) fn doubt(
    scopes: &Scopes,
    (scope, call): (ScopeId, Inst),
    (callee, read): (ScopeId, Inst),
) -> Option<Note> {
    let (caller, body) = (scopes.function(scope), scopes.function(callee));
    if body.info.execution == Execution::Plain {
        return None;
    }
    let is_run =
        scopes.users(scope).after(caller, call).is_some_and(|user| match caller.op(user) {
            Op::Call(_) => is_eager(caller, caller.operands(user)[0]),
            // The loop's body runs between two items.
            Op::Iter => !body.all_insts().any(|it| it < read && body.op(it) == Op::Yield),
            Op::Await(_) | Op::YieldFrom | Op::In | Op::NotIn => true,
            Op::Unpack(_)
            | Op::UnpackStar(..)
            | Op::ListExtend
            | Op::SetUpdate
            | Op::CallSpread => true,
            _ => false,
        });
    (!is_run)
        .then(|| Note::new(caller.span(call), "this is run before the name is assigned").unproven())
}

/// The same, for the generator expressions around a read.
pub(super) fn of_expressions(scopes: &Scopes, scope: ScopeId, read: Inst) -> Option<Note> {
    scopes.outwards(scope).find_map(|inner| {
        let (outer, made) = scopes.made(inner)?;
        let call = scopes.users(outer).after(scopes.function(outer), made.function?)?;
        doubt(scopes, (outer, call), (inner, read))
    })
}

//! Generators and coroutines, which need not run where they are made.

use anabranch_ir::{Execution, Inst, Op};

use crate::flow::patterns::{encloses, is_eager, spelled_name};
use crate::flow::{ScopeId, Scopes};
use crate::report::Note;

/// These pass on the items of what they are given, as they are asked for them.
const WRAPPERS: [&str; 7] = ["chain", "enumerate", "filter", "islice", "iter", "map", "zip"];

/// A step for a call of `callee` that may not run it before a global is assigned.
pub(super) fn doubt(
    scopes: &Scopes,
    (scope, call): (ScopeId, Inst),
    callee: ScopeId,
    name: &str,
) -> Option<Note> {
    let (caller, execution) = (scopes.function(scope), scopes.function(callee).info.execution);
    if execution == Execution::Plain {
        return None;
    }
    let calls_one_of = |inst, names: &[&str]| {
        matches!(caller.op(inst), Op::Call(_))
            && spelled_name(caller, caller.operands(inst)[0]).is_some_and(|it| names.contains(&it))
    };
    let users = std::iter::successors(Some(call), |&it| scopes.users(scope).after(caller, it));
    let user = users.skip(1).find(|&it| !calls_one_of(it, &WRAPPERS));
    let is_run = user.is_some_and(|user| match caller.op(user) {
        Op::Call(_) if execution == Execution::Coroutine => {
            calls_one_of(user, &["run", "run_until_complete"])
        }
        Op::Call(_) => is_eager(caller, caller.operands(user)[0]),
        // The loop's body runs between two items.
        Op::Iter => !encloses(caller, user, scopes.stores(scope, name)),
        Op::Await(_) | Op::YieldFrom | Op::In | Op::NotIn | Op::CallSpread => true,
        Op::Unpack(_) | Op::UnpackStar(..) | Op::ListExtend | Op::SetUpdate => true,
        _ => false,
    });
    let note = || Note::new(caller.span(call), "this is run before the name is assigned");
    (!is_run).then(|| note().unproven())
}

/// The same, for the generator expressions around a read.
pub(super) fn of_expressions(scopes: &Scopes, scope: ScopeId, name: &str) -> Option<Note> {
    scopes.outwards(scope).find_map(|inner| {
        let (outer, made) = scopes.made(inner)?;
        let call = scopes.users(outer).after(scopes.function(outer), made.function?)?;
        doubt(scopes, (outer, call), inner, name)
    })
}

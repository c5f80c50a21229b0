//! Which of several definitions of one name is in force, where a function is called.

use anabranch_ir::{Function, FunctionKind, Inst, Op, Role};

use crate::flow::ScopeId;
use crate::flow::patterns::global_name;
use crate::rules::callers::CallSite;
use crate::rules::file::File;
use crate::search::{Condition, Goal, Waypoint};

/// How many definitions of one name are compared. Generated code may have thousands.
const MAX_RIVALS: usize = 16;

/// After this many instructions, a function is assumed to have been taken under another name.
const MAX_DISTANCE: usize = 1024;

pub(super) fn is_unconditional(function: &Function, inst: Inst) -> bool {
    function.info.kind != FunctionKind::Function
        && function.statement_of(inst).is_some_and(|it| function.statement(it).parent.is_none())
}

/// The step of the module's body that makes a function or a class, which another definition of its
/// name undoes. There is none if every path has it in force. `called` is the name that a call uses.
pub(super) fn waypoint(file: &File, made: Inst, called: Option<&str>) -> Option<Waypoint> {
    let top = file.scopes.function(ScopeId::TOP);
    let (name, mut undone_by) = rivals(file, ScopeId::TOP, made);
    if called != name {
        // A decorator, or whoever else has taken it, keeps it when its name is defined anew.
        let user = file.scopes.users(ScopeId::TOP).after(top, made);
        let is_decorated = user.is_some_and(|it| matches!(top.op(it), Op::Call(_)));
        let load = name.and_then(|it| top.find_name(it)).map(Op::LoadName);
        let is_load = |index| Some(top.op(Inst::from_index(index))) == load;
        let last = undone_by.last().filter(|_| !is_decorated).unwrap_or(&made);
        let taken = (made.index()..last.index())
            .find(|&it| is_load(it) || it > made.index() + MAX_DISTANCE);
        undone_by.retain(|it| !is_decorated && taken.is_none_or(|taken| it.index() < taken));
    }
    (!undone_by.is_empty() || !is_unconditional(top, made))
        .then(|| Waypoint { undone_by, ..Waypoint::new(made) })
}

/// Whether another definition of the callee's name is sure to be the one that the call finds.
pub(super) fn is_replaced(file: &File, call: &CallSite, at: Inst) -> bool {
    let is_hidden = file.scopes.made(call.callee.scope).is_some_and(|(outer, made)| {
        let (body, made) = (file.scopes.function(outer), made.function);
        // The class's own body may call a function before it replaces it.
        let is_in_time = |it| Some(it) > made && (call.scope != outer || it < call.inst);
        let is_final = |&it: &Inst| is_in_time(it) && is_unconditional(body, it);
        body.info.kind == FunctionKind::Class
            && made.is_some_and(|made| rivals(file, outer, made).1.iter().any(is_final))
    });
    // At its own definition, a class is still running its body.
    let is_contested = |it: &Waypoint| !it.undone_by.is_empty() && it.inst != at;
    is_hidden
        || of_callee(file, call).filter(is_contested).is_some_and(|it| {
            let goal = Goal { waypoints: vec![it], ..Goal::new(at, Condition::Reached) };
            file.refutes(ScopeId::TOP, &goal)
        })
}

/// The name under which a body stores what an instruction makes, and its other definitions there.
fn rivals<'a>(file: &File<'_, '_, 'a>, scope: ScopeId, made: Inst) -> (Option<&'a str>, Vec<Inst>) {
    let (body, users) = (file.scopes.function(scope), file.scopes.users(scope));
    let own = std::iter::successors(Some(made), |&it| users.after(body, it)).last();
    let Some(Op::StoreName(name) | Op::StoreGlobal(name)) = own.map(|it| body.op(it)) else {
        return (None, Vec::new());
    };
    // An assignment may keep the function, as `f = cached(f)` does.
    let is_rival = |&it: &Inst| {
        Some(it) != own && matches!(body.origin(it).role, Role::Definition | Role::Import)
    };
    let stores = file.scopes.definitions(scope).of_name(name);
    let first = stores.partition_point(|&it| it < made).saturating_sub(MAX_RIVALS / 2);
    let near = stores[first..].iter().copied().take(MAX_RIVALS);
    (Some(body.name(name)), near.filter(is_rival).collect())
}

/// The [`waypoint`] of a callee, or of the class or the function around it.
fn of_callee(file: &File, call: &CallSite) -> Option<Waypoint> {
    let (scopes, caller) = (file.scopes, file.scopes.function(call.scope));
    let outermost = scopes.outermost(call.callee.scope)?;
    let [made] = scopes.sites(outermost)[..] else { return None };
    waypoint(file, made, global_name(caller, caller.operands(call.inst)[0]))
}

/// What a path of the module's body has to pass before `at`, for these calls to run their callees.
pub(super) fn of_callees(file: &File, calls: &[CallSite], at: Inst) -> Vec<Waypoint> {
    let mut passed: Vec<_> = calls.iter().filter_map(|it| of_callee(file, it)).collect();
    passed.retain(|it| it.inst < at);
    passed.sort_by_key(|it| it.inst);
    passed.dedup_by_key(|it| it.inst);
    // A waypoint can be undone only until the next.
    let mut rivals = Vec::new();
    for waypoint in &mut passed {
        rivals.append(&mut waypoint.undone_by);
        waypoint.undone_by.clone_from(&rivals);
    }
    passed
}

//! Recognises reads that their author expects to fail.

use anabranch_ir::{Function, Inst, Op, Role, StatementId, StatementKind};
use rustc_hash::FxHashSet;

use crate::flow::Catchers;
use crate::flow::patterns::{global_name, sought_name};

/// Whether a clause around a read is there for its failure.
pub(super) fn is_under_name_error(function: &Function, read: Inst) -> bool {
    let is_local = function.op(read).variable().is_some();
    let is_for_names =
        |name: &str| name == "NameError" || (is_local && name == "UnboundLocalError");
    function.handler(function.block_of(read)).is_some()
        && Catchers::of(function, function.block_of(read)).names(function).any(is_for_names)
}

/// The globals of which a function has such a read.
pub(super) fn tried_names(function: &Function) -> FxHashSet<&str> {
    let has_a_clause = function.find_name("NameError").is_some();
    let reads = function.all_insts().take_while(|_| has_a_clause);
    let tried = reads.filter_map(|inst| {
        global_name(function, function.result(inst)?)
            .filter(|_| is_under_name_error(function, inst))
    });
    tried.collect()
}

/// Whether a clause around a read catches any failure.
pub(super) fn catches_all(function: &Function, read: Inst) -> bool {
    let catchers = Catchers::of(function, function.block_of(read));
    (catchers.classes.is_empty() && catchers.takes_any)
        || catchers.names(function).any(|it| matches!(it, "Exception" | "BaseException"))
}

/// Whether a function looks for a name, as in `"name" in globals()`.
pub(super) fn seeks(function: &Function, name: &str) -> bool {
    ["globals", "locals", "vars", "dir"].iter().any(|it| function.find_name(it).is_some())
        && function.all_insts().any(|inst| sought_name(function, inst) == Some(name))
}

/// Whether reading is all that a `try` does, and a clause catches any failure.
pub(super) fn is_tried(function: &Function, read: Inst) -> bool {
    let (Some(id), statements) = (function.statement_of(read), &function.outline.statements) else {
        return false;
    };
    let is_first = statements[id.index()].parent.is_some_and(|it| {
        it.index() + 1 == id.index() && function.statement(it).kind == StatementKind::Try
    });
    let is_last = statements.get(id.index() + 1).is_some_and(|it| it.kind == StatementKind::Except);
    let is_part = |&inst: &Inst| function.statement_of(inst) == Some::<StatementId>(id);
    let mut rest = (read.index()..function.inst_count()).map(Inst::from_index).take_while(is_part);
    is_first
        && is_last
        && !rest.any(|inst| matches!(function.op(inst), Op::Call(_) | Op::CallSpread))
        && catches_all(function, read)
}

/// Whether the nearest `try` takes any failure for a reason to do something else, without looking
/// at it or passing it on.
pub(super) fn has_a_fallback(function: &Function, read: Inst) -> bool {
    let (block, statements) = (function.block_of(read), &function.outline.statements);
    let catchers = Catchers::of(function, block);
    let Some(handler) = function.handler(block).filter(|_| {
        catchers.names(function).next().is_none_or(|it| it == "Exception")
            && catchers.managers.is_empty()
    }) else {
        return false;
    };
    let mut around =
        std::iter::successors(function.statement_of(read), |&it| function.statement(it).parent);
    let Some(id) = around.find(|&it| {
        matches!(function.statement(it).kind, StatementKind::Try | StatementKind::Except)
    }) else {
        return false;
    };
    let inside = statements[id.index() + 1..]
        .iter()
        .take_while(|it| it.span.end_line <= function.statement(id).span.end_line);
    let clause: Vec<_> =
        inside.skip_while(|it| it.kind != StatementKind::Except || it.parent != Some(id)).collect();
    let is_named = (function.insts(handler)[0].index()..function.inst_count())
        .take(16)
        .any(|it| function.origin(Inst::from_index(it)).role == Role::ExceptTarget);
    !is_named
        && clause.iter().any(|it| it.kind == StatementKind::Assignment)
        && clause.iter().all(|it| it.kind != StatementKind::Raise)
}

//! Follows closures by copying their code to the places from which they run.
//!
//! The analyses then see what a closure reads, assigns and deletes, under which conditions, with
//! no rules of their own for it. The copy is only for them: it is not fit to be run.

mod copy;
mod sites;

use anabranch_ir::{Function, Op, Storage, Variable, Visibility};
use fixedbitset::FixedBitSet;

use self::copy::Inliner;
use crate::flow::Body;
use crate::flow::Flow;
use crate::flow::patterns::{has_changing_use, producer};
use crate::flow::{Access, Action};
use crate::flow::{ScopeId, Scopes};

/// The cells for which it matters when the closures that capture them run.
pub(crate) fn cells_in_doubt(
    scopes: &Scopes,
    scope: ScopeId,
    flow: &Flow,
    has_candidate: bool,
) -> FixedBitSet {
    let function = scopes.function(scope);
    let is_cell = |variable: Variable| function.variable(variable).storage == Storage::Cell;
    let mut cells = FixedBitSet::new();
    if function.children().is_empty() || !function.variables().any(is_cell) {
        return cells;
    }
    let is_free = |nested: &Function, variable| nested.variable(variable).storage == Storage::Free;
    let rebound = scopes.rebound_by_closures(scope);
    let deletes = |nested: &Function| {
        nested.all_insts().any(
            |inst| matches!(nested.op(inst), Op::Delete(it) | Op::Clear(it) if is_free(nested, it)),
        )
    };
    let closures_delete = !rebound.is_empty() && function.descendants().any(|it| deletes(it));
    for capture in flow.accesses.list.iter().filter(|access| access.action == Action::Capture) {
        let Some(variable) = flow.accesses.variable(capture.slot).filter(|&it| is_cell(it)) else {
            continue;
        };
        let is_deleted = flow.accesses.has(capture.slot, Action::Delete)
            || (flow.accesses.has(capture.slot, Action::Clear)
                && function.variable(variable).visibility == Visibility::User);
        if is_deleted
            || (capture.may_be_unbound && !is_assigned_at_once(function, capture, variable))
        {
            cells.grow_and_insert(variable.index());
        }
    }
    if has_candidate || closures_delete || !cells.is_clear() {
        // The conditions on the way to a read may be about what a closure assigns or changes.
        let is_changed = |name: &str| {
            function.descendants().any(|nested| {
                let is_it = |&variable: &Variable| nested.variable_name(variable) == name;
                nested.free_variables().find(is_it).is_some_and(|cell| {
                    has_changing_use(nested, |value| {
                        matches!(
                            producer(nested, value),
                            Some((Op::Load(it), _)) if it == cell
                        )
                    })
                })
            })
        };
        let is_written = |name: &str| rebound.contains(name) || is_changed(name);
        let flags = function
            .variables()
            .filter(|&it| is_cell(it) && is_written(function.variable_name(it)));
        flags.for_each(|variable| cells.grow_and_insert(variable.index()));
    }
    cells
}

/// Whether nothing can run between a capture and an assignment, as with a recursive function.
fn is_assigned_at_once(function: &Function, capture: &Access, variable: Variable) -> bool {
    /// Enough for a group of functions that call each other.
    const WINDOW: usize = 256;
    let insts = function.insts(function.block_of(capture.inst));
    let start = insts.binary_search(&capture.inst).unwrap_or(insts.len());
    let ops = insts[start..].iter().take(WINDOW).map(|&inst| function.op(inst));
    ops.take_while(|op| !op.properties().runs_code()).any(|op| op == Op::Store(variable))
}

/// A copy of a function, with the closures that can touch these cells inlined. The variables of
/// the original keep their ids.
pub(crate) fn inline(scopes: &Scopes, scope: ScopeId, cells: &FixedBitSet) -> Body<'static> {
    Inliner::new(scopes, scope, cells).run()
}

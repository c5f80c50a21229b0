//! The rule `changed-while-iterating`.

use anabranch_ir::{Inst, Op, Role};

use super::file::Subject;
use super::resizings::{Change, Iteration};
use crate::flow::AccessPath;
use crate::report::{Finding, Note, Rule};
use crate::search::{Condition, Goal, Waypoint};

pub(super) fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let Subject { function, flow, .. } = *subject;
    let mut latches = None;
    for (position, &header) in flow.cfg.order.iter().enumerate() {
        let next = function.terminator(header).filter(|&it| function.op(it) == Op::Next);
        for iteration in next.into_iter().flat_map(|next| Iteration::all(subject, next)) {
            let blocks = flow.cfg.up_to_last_latch(
                position,
                latches.get_or_insert_with(|| flow.cfg.latches(function)),
            );
            let body = blocks.iter().flat_map(|&block| function.insts(block));
            let changes = body.filter_map(|&inst| iteration.change(subject, inst));
            let mut found: Vec<_> =
                changes.filter_map(|change| examine(subject, &iteration, &change)).collect();
            // `table[new] = table.pop(old)` is one mistake.
            found.dedup_by(|later, it| later.span.line == it.span.line && later.level <= it.level);
            findings.append(&mut found);
        }
    }
}

/// Looks for a path from the start of a loop, through a change, to the loop's next round.
fn examine(subject: &Subject, iteration: &Iteration, change: &Change) -> Option<Finding> {
    let Subject { file, scope, function, flow } = *subject;
    let name = iteration.path.text(function, &flow.accesses);
    let written = |inst: Inst| {
        AccessPath::written_by(function, &flow.accesses, function.op(inst), function.operands(inst))
    };
    // `items += more` leaves the same object there.
    let rebinds = |&inst: &Inst| {
        written(inst).is_some_and(|it| change.path.starts_with(&it))
            && function.origin(inst).role != Role::Augmented
    };
    let (mut start, mut changed) = (Waypoint::new(iteration.start), Waypoint::new(change.inst));
    start.undone_by.extend(function.all_insts().filter(rebinds));
    changed.undone_by.push(iteration.start);
    changed.note = Some(format!("`{name}` {}", change.effect));
    let goal =
        Goal { waypoints: vec![start, changed], ..Goal::new(iteration.next, Condition::Reached) };
    let witness = file.find(scope, &goal).ok()?;

    let message = format!("`{name}` {} while a loop goes over it", change.effect);
    let mut finding = subject
        .finding(Rule::ChangedWhileIterating, witness.level, change.inst, &name, message)
        .shown_by(witness);
    finding.witness.push(Note::new(function.span(iteration.next), "the loop goes on"));
    change
        .doubt
        .into_iter()
        .for_each(|doubt| finding.doubt(Note::new(finding.span, doubt).unproven()));
    Some(finding)
}

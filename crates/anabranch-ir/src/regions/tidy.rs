//! Makes the walk's pieces ready for the regions: no empty ones, and each guard with its entry.

use anabranch_graph::regions::{Exit, Flow, GuardKind, Piece, Region, Scope};

use super::frames::Kind;
use super::positions::{AT_ONCE, LAST};
use super::walk::Walker;
use super::{Catch, Code, Step};
use crate::function::{Definition, Function};
use crate::ids::Value;
use crate::info::{Form, Front};
use crate::origin::Role;
use crate::syntax::Op;

/// `None` if the code that is left uses a value of the code that was left out.
pub(super) fn finish(mut walker: Walker<'_>) -> Option<Flow<Code>> {
    if walker.pieces.len() == 2 && matches!(walker.pieces[1].exit, Exit::None) {
        walker.pieces.swap_remove(0);
        return Some(Flow::new(walker.pieces));
    }
    return_at_once(&mut walker);
    drop_unreached(&mut walker);
    drop_unused(&mut walker)?;
    thread(&mut walker);
    carry_tested_values(&mut walker);
    mark_places(&mut walker);
    find_entries(&mut walker);
    Some(Flow { guards: walker.frames.guards, ..Flow::new(walker.pieces) })
}

/// A `return` that passes its value through a `finally` body is a `return` again.
fn return_at_once(walker: &mut Walker<'_>) {
    let function = walker.function;
    let found: Vec<_> = (0..walker.pieces.len())
        .filter_map(|index| Some((index, returned_value(walker, index)?)))
        .collect();
    for (index, (value, jump)) in found {
        let piece = &mut walker.pieces[index];
        *piece.code.last_mut().expect("it assigns") = Region::Stop(Step::Return(value, jump));
        piece.exit = Exit::None;
        if piece.fits_anywhere && function.constant_of(value).is_none() {
            piece.position = AT_ONCE;
        }
    }
}

/// Empties the pieces that nothing leads to any more.
fn drop_unreached(walker: &mut Walker<'_>) {
    let mut is_reached = vec![false; walker.pieces.len()];
    let mut pending: Vec<_> =
        walker.frames.guards.iter().filter_map(|guard| guard.second).chain([0]).collect();
    while let Some(index) = pending.pop() {
        if !std::mem::replace(&mut is_reached[index as usize], true) {
            pending.extend(walker.pieces[index as usize].exit.targets());
        }
    }
    for (piece, _) in walker.pieces.iter_mut().zip(is_reached).filter(|it| !it.1) {
        *piece = Piece::at(piece.position);
    }
}

fn returned_value(walker: &Walker<'_>, index: usize) -> Option<(Value, crate::ids::Inst)> {
    let jump =
        walker.notes[index].jump.filter(|&it| walker.function.origin(it).role == Role::Plain)?;
    let piece = &walker.pieces[index];
    let (Some(Region::Leaf(Step::Assign(moves))), &Exit::Jump { mut target, .. }) =
        (piece.code.last(), &piece.exit)
    else {
        return None;
    };
    let &[(mut carried, value)] = &moves[..] else { return None };
    for _ in 0..4 * super::handlers::DEEPEST {
        let next = &walker.pieces[target as usize];
        if walker.notes[target as usize].is_dead_end {
            return Some((value, jump));
        }
        for region in &next.code {
            match region {
                &Region::Stop(Step::Return(returned, _)) => {
                    return (returned == carried).then_some((value, jump));
                }
                Region::Leaf(Step::Assign(moves)) if moves.len() == 1 && moves[0].1 == carried => {
                    carried = moves[0].0
                }
                &Region::Leaf(Step::Inst(inst))
                    if matches!(walker.function.op(inst), Op::Const(_) | Op::Nop)
                        || holds_iterators(walker.function, inst) => {}
                _ => return None,
            }
        }
        let &Exit::Jump { target: onward, .. } = &next.exit else { return None };
        target = onward;
    }
    None
}

fn holds_iterators(function: &Function, inst: crate::ids::Inst) -> bool {
    let is_iterator = |&value: &Value| {
        function
            .defining_inst(value)
            .is_some_and(|it| matches!(function.op(it), Op::Iter | Op::Range | Op::AsyncIter))
    };
    function.op(inst) == Op::Keep && function.operands(inst).iter().all(is_iterator)
}

/// Drops the constants and markers that served only code that was left out.
fn drop_unused(walker: &mut Walker<'_>) -> Option<()> {
    let function = walker.function;
    if walker.frames.guards.is_empty()
        && !function.blocks().any(|it| function.handler(it).is_some())
    {
        return Some(());
    }
    let (mut is_defined, mut is_used) =
        (vec![false; function.value_count()], vec![false; function.value_count()]);
    let mut define = |value: Value| is_defined[value.index()] = true;
    let mut read = |value: &Value| is_used[value.index()] = true;
    for piece in &walker.pieces {
        for region in &piece.code {
            match region {
                &Region::Leaf(Step::Inst(inst)) | &Region::Stop(Step::Inst(inst)) => {
                    function.results(inst).for_each(&mut define);
                    function
                        .operands(inst)
                        .iter()
                        .filter(|_| !function.op(inst).marks_lifetime())
                        .for_each(&mut read);
                }
                Region::Leaf(Step::Assign(moves)) => {
                    moves.iter().for_each(|it| (define(it.0), read(&it.1)).0)
                }
                Region::Stop(Step::Return(value, _)) => read(value),
                _ => {}
            }
        }
        if let Exit::Next { iteration: inst, .. }
        | Exit::Branch { test: super::Test::Condition(inst), .. } = piece.exit
        {
            function.results(inst).for_each(&mut define);
            function.operands(inst).iter().for_each(&mut read);
        }
    }
    for guard in &walker.frames.guards {
        match guard.kind {
            GuardKind::Except(Catch::Handled(value) | Catch::Group(value)) => define(value),
            GuardKind::With(manager) => (define(manager.entered), read(&manager.object)).0,
            _ => {}
        }
    }
    // The parameters of a handler that nothing raises to are never given values, nor read.
    let is_missing = |index: usize| {
        is_used[index]
            && !is_defined[index]
            && match function.definition(Value::from_index(index)) {
                Definition::Parameter(block) => walker.ranks[block.index()] != u32::MAX,
                Definition::Result(_) => true,
            }
    };
    (!(0..function.value_count()).any(is_missing)).then_some(())?;
    let is_groups = |scope: Scope| {
        let kind = scope.guard().map(|guard| &walker.frames.guards[guard].kind);
        !scope.is_body() && matches!(kind, Some(GuardKind::Except(Catch::Group(_))))
    };
    for piece in &mut walker.pieces {
        piece.code.retain(|region| {
            let &Region::Leaf(Step::Inst(inst)) = region else { return true };
            match function.op(inst) {
                Op::Const(_) | Op::List
                    if function.op(inst) != Op::List
                        || function.operands(inst).is_empty() && is_groups(piece.scope) =>
                {
                    function
                        .results(inst)
                        .any(|it| is_used[it.index()] || function.value_variable(it).is_some())
                }
                op if op.marks_lifetime() => {
                    function.operands(inst).iter().all(|it| is_defined[it.index()])
                }
                _ => true,
            }
        });
    }
    Some(())
}

/// Makes edges pass over the pieces that only lead on.
fn thread(walker: &mut Walker<'_>) {
    let Walker { pieces, notes, .. } = walker;
    let onward = |index: usize| match pieces[index].exit {
        Exit::Jump { target, is_explicit: false }
            if pieces[index].code.is_empty() && !notes[index].is_marker =>
        {
            Some(target)
        }
        _ => None,
    };
    let mut ends = vec![u32::MAX; pieces.len()];
    let mut chain = Vec::new();
    for mut index in 0..pieces.len() {
        // Of a cycle of such pieces, the one at which it is met stays.
        while ends[index] == u32::MAX {
            ends[index] = index as u32;
            let Some(next) = onward(index) else { break };
            chain.push(index);
            index = next as usize;
        }
        let end = ends[index];
        chain.drain(..).for_each(|passed| ends[passed] = end);
    }
    for index in 0..pieces.len() {
        pieces[index]
            .exit
            .targets_mut()
            .iter_mut()
            .for_each(|target| *target = ends[*target as usize]);
        for place in 0..pieces[index].exit.targets().len() {
            let target = pieces[index].exit.targets()[place] as usize;
            let end = notes[index].furthest;
            if walker.function.info.front == Front::Bytecode && end > pieces[target].position {
                pieces[target].loop_end = pieces[target].loop_end.max(end + 1);
            }
        }
    }
    for guard in &mut walker.frames.guards {
        guard.second = guard.second.map(|second| ends[second as usize]);
    }
}

/// In `a or b`, the edge that has `a` for the result passes it. Assigning it before the branch lets
/// all such edges of an expression lead to one place.
fn carry_tested_values(walker: &mut Walker<'_>) {
    let function = walker.function;
    for index in 0..walker.pieces.len() {
        let Exit::Branch { test: super::Test::Condition(branch), targets, .. } =
            walker.pieces[index].exit
        else {
            continue;
        };
        let condition = function.operands(branch)[0];
        let truth = function.defining_inst(condition).filter(|&it| function.op(it) == Op::Truth);
        let tested = truth.map_or(condition, |it| function.operands(it)[0]);
        for (place, target) in targets.into_iter().enumerate() {
            let edge = &walker.pieces[target as usize];
            if let (
                [Region::Leaf(Step::Assign(moves))],
                &Exit::Jump { target: join, is_explicit: false },
            ) = (&edge.code[..], &edge.exit)
                && let [(parameter, value)] = moves[..]
                && let Definition::Parameter(block) = function.definition(parameter)
                && value == tested
                && (function.info.form == Form::Slots)
                && walker.ranks[function.block_of(branch).index()] <= walker.ranks[block.index()]
                && function.block_of(branch) != block
            {
                let step = Region::Leaf(Step::Assign(moves.clone()));
                let piece = &mut walker.pieces[index];
                piece.code.push(step);
                piece.exit.targets_mut()[place] = join;
                break;
            }
        }
    }
}

/// Says which pieces belong to the statement or the test before them.
fn mark_places(walker: &mut Walker<'_>) {
    let function = walker.function;
    for (piece, note) in walker.pieces.iter_mut().zip(&walker.notes) {
        let leaves = matches!(piece.exit, Exit::None | Exit::Jump { is_explicit: true, .. });
        let drops_iterator = matches!(
            piece.code[..],
            [Region::Leaf(Step::Inst(it))] if holds_iterators(function, it)
        );
        piece.is_last = matches!(piece.code[..], [Region::Reraise]);
        piece.clings = piece.fits_anywhere
            && (drops_iterator || note.follows_handler && piece.position != LAST && leaves);
        let is_capture = |it: &(Value, Value)| {
            function.value_variable(it.0).is_none() && walker.expressions.is_matched(it.1)
        };
        piece.ends_alternative = function.info.form == Form::Slots
            && matches!(
                piece.code.last(),
                Some(Region::Leaf(Step::Assign(moves))) if moves.iter().all(is_capture)
            );
    }
}

/// Finds each guard's first piece, and puts the end of each `finally` body after all of it.
fn find_entries(walker: &mut Walker<'_>) {
    let Walker { pieces, notes, frames, .. } = walker;
    let guards = &mut frames.guards;
    if guards.is_empty() {
        return;
    }
    let mut is_entered = vec![false; pieces.len()];
    let seconds = guards.iter().filter_map(|guard| guard.second.as_ref());
    pieces
        .iter()
        .flat_map(|piece| piece.exit.targets())
        .chain(seconds)
        .for_each(|&it| is_entered[it as usize] = true);
    let mut ends = vec![0; guards.len()];
    for (index, piece) in pieces.iter().enumerate().filter(|&(index, _)| is_entered[index]) {
        let mut scope = piece.scope;
        while let Some(guard) = scope.guard() {
            if scope.is_body() {
                guards[guard].first = guards[guard].first.min(index as u32);
            } else {
                ends[guard] = ends[guard].max(piece.position);
            }
            scope = guards[guard].parent;
        }
    }
    for frame in &frames.all {
        if let (Kind::Handling { end: Some(end), .. }, Some(guard)) =
            (frame.kind, frame.scope.guard())
        {
            pieces[end as usize].position =
                ends[guard] + u64::from(frames.all.len() as u32 - frame.depth as u32);
        }
    }
    for (piece, note) in pieces.iter().zip(notes.iter()) {
        let mut scope = note.poll.unwrap_or(Scope::OUTSIDE);
        while let Some(guard) = scope.guard().map(|guard| &mut guards[guard]) {
            guard.holds_loop |= scope.is_body() && piece.exit.targets().contains(&guard.first);
            scope = guard.parent;
        }
    }
    // A guard with nothing in it guards nothing.
    for guard in guards.iter_mut().filter(|guard| guard.first == u32::MAX) {
        (guard.first, guard.second) = (0, None);
    }
}

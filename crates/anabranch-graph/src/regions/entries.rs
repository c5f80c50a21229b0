//! Gives each loop one entry.
//!
//! A loop with several gets a new header, which tests a flag to see where to go on. Every edge into
//! the loop, and every back edge of its tangled parts, sets that flag and goes there. Inner loops
//! that are in order stay as they are, so the result is reducible after one round.

use super::flow::{Exit, Flow, Piece};
use super::tree::{Flag, FlagInfo, Language, Purpose, Region, Test};
use crate::{LoopForest, NONE};

/// Tells whether anything had to change.
pub(super) fn unify<L: Language>(
    flow: &mut Flow<L>,
    forest: &LoopForest,
    flags: &mut Vec<FlagInfo>,
) -> bool {
    let deepest = flow.deepest_loop;
    if forest.loops().all(|it| !it.is_irreducible() && it.depth() <= deepest) {
        return false;
    }
    let (owners, is_tangled) = find_tangles(forest, deepest);
    let mut tangles: Vec<Tangle> = forest.loops().map(|_| Tangle::default()).collect();
    let mut numbers = vec![NONE; flow.pieces.len()];
    let mut rerouted = Vec::new();
    for &source in forest.topological_order() {
        for (place, &target) in flow.pieces[source as usize].exit.targets().iter().enumerate() {
            let Some(inner) = forest.innermost_loop(target) else { continue };
            let Some(owner) = forest.get(owners[inner.index()] as usize) else { continue };
            let closes_tangle = forest.is_back_edge(source, target) && is_tangled[inner.index()];
            if closes_tangle || !owner.contains(source) {
                let entries = &mut tangles[owner.index()].entries;
                if numbers[target as usize] == NONE {
                    numbers[target as usize] = entries.len() as u32;
                    entries.push(target);
                }
                rerouted.push((source, place, owner.index()));
            }
        }
    }
    for tangle in tangles.iter_mut().filter(|it| !it.entries.is_empty()) {
        tangle.flag = flags.len() as u32;
        flags.push(FlagInfo { purpose: Purpose::Entry, is_boolean: tangle.entries.len() <= 2 });
        tangle.header = add_header(flow, tangle);
    }
    for (source, place, owner) in rerouted {
        let (Tangle { flag, header, .. }, index) = (&tangles[owner], flow.pieces.len() as u32);
        let source = &mut flow.pieces[source as usize];
        let target = std::mem::replace(&mut source.exit.targets_mut()[place], index);
        let code = vec![Region::Set(Flag(*flag), numbers[target as usize])];
        let (exit, position) = (Exit::jump(*header), source.position);
        flow.pieces.push(Piece { code, exit, fits_anywhere: true, ..Piece::at(position) });
    }
    true
}

/// Where a loop goes on after its items have run out, it is more than a `for` loop. It gets a
/// header of its own, with a `for` loop of one round inside. Tells whether there was any such loop.
pub(super) fn free_iterations<L: Language>(flow: &mut Flow<L>, forest: &LoopForest) -> bool {
    let count = flow.pieces.len();
    for it in forest.loops() {
        let (index, header) = (flow.pieces.len() as u32, &mut flow.pieces[it.header() as usize]);
        if matches!(header.exit, Exit::Next { targets: [_, done], .. } if it.contains(done)) {
            let exit = std::mem::replace(&mut header.exit, Exit::jump(index));
            let inner = Piece { exit, scope: header.scope, ..Piece::at(header.position) };
            flow.pieces.push(inner);
        }
    }
    flow.pieces.len() > count
}

#[derive(Default)]
struct Tangle {
    entries: Vec<u32>,
    flag: u32,
    header: u32,
}

/// For each loop: the outermost one around it that gets a new header, and whether its own back
/// edges must go there.
fn find_tangles(forest: &LoopForest, deepest: u32) -> (Vec<u32>, Vec<bool>) {
    let mut is_tangled: Vec<_> =
        forest.loops().map(|it| it.is_irreducible() || it.depth() > deepest).collect();
    let mut owners: Vec<u32> = Vec::with_capacity(is_tangled.len());
    for it in forest.loops() {
        let outer = it.parent().map_or(NONE, |parent| owners[parent.index()]);
        owners.push(if outer == NONE && is_tangled[it.index()] {
            it.index() as u32
        } else {
            outer
        });
    }
    for it in forest.loops().rev() {
        if let Some(parent) = it.parent().filter(|parent| owners[parent.index()] != NONE) {
            is_tangled[parent.index()] |= is_tangled[it.index()];
        }
    }
    (owners, is_tangled)
}

/// Adds a test for each entry but the last, and gives the first of them.
fn add_header<L: Language>(flow: &mut Flow<L>, tangle: &Tangle) -> u32 {
    let position = |&entry: &u32| flow.pieces[entry as usize].position;
    let first = tangle.entries.iter().map(position).min().expect("it has an entry");
    let mut order: Vec<_> = tangle.entries.iter().copied().zip(0..).collect();
    order.sort_by_key(|(entry, _)| position(entry));
    let positions: Vec<_> = order.iter().map(|(entry, _)| position(entry)).collect();
    let header = flow.pieces.len() as u32;
    flow.pieces.push(Piece { exit: Exit::jump(header + 1), ..Piece::at(first) });
    for (index, &(entry, number)) in order.iter().enumerate() {
        let (test, next) = (Test::Flag(Flag(tangle.flag), number), flow.pieces.len() as u32 + 1);
        let exit = match index + 1 == order.len() {
            true => Exit::jump(entry),
            false => Exit::Branch { test, targets: [entry, next], is_loop_test: false },
        };
        flow.pieces.push(Piece { exit, ..Piece::at(positions[index]) });
    }
    header
}

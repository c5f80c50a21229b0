//! Keeps the releases on edges near-linear in number when very many lifetimes end on each of very
//! many edges, by leading the edges through blocks that release for several at once.

use super::Deaths;
use crate::analysis::BitSet;
use crate::editor::surgery::{FAN_IN, count_ways_in, last_inst, merge_edges, proportionate_size};
use crate::function::Function;
use crate::ids::Block;
use crate::lifetimes::{Holder, Lifetimes};
use crate::passes::exits::SharedExits;

pub(super) fn exceed<'a>(deaths: impl IntoIterator<Item = &'a Deaths>, limit: usize) -> bool {
    deaths.into_iter().flat_map(|(_, dying)| dying.iter()).nth(limit).is_some()
}

pub(super) fn share(
    function: &mut Function,
    order: &[Block],
    lifetimes: &Lifetimes,
    mut on_edges: Vec<Deaths>,
) -> Vec<Deaths> {
    postpone_to_exits(function, lifetimes, &mut on_edges);
    let mut positions = vec![usize::MAX; function.block_count()];
    order.iter().enumerate().for_each(|(position, block)| positions[block.index()] = position);
    // Back edges get a tree of their own, so that the loop keeps its header.
    let destination = |&((block, index), _): &Deaths| {
        let target = function.edges(block)[index].target;
        (target, positions[block.index()] >= positions[target.index()])
    };
    on_edges.sort_by_key(destination);
    let groups: Vec<_> = (on_edges.chunk_by(|a, b| destination(a) == destination(b)))
        .map(|group| (destination(&group[0]).0, group.to_vec()))
        .collect();
    let mut placed = Vec::new();
    for (target, group) in groups {
        merge_in_levels(function, group, target, &mut placed);
    }
    placed.retain(|(_, dying)| !dying.is_empty());
    placed
}

/// Edges to different exits cannot share anything. If too much dies on them, it lives on through
/// the last block instead, after which they all go to one place.
fn postpone_to_exits(function: &mut Function, lifetimes: &Lifetimes, on_edges: &mut Vec<Deaths>) {
    let ways_in = count_ways_in(function);
    let own_exit = |function: &Function, &((block, index), _): &Deaths| {
        let target = function.edges(block)[index].target;
        (ways_in[target.index()] == 1 && function.edges(target).is_empty()).then_some(target)
    };
    let to_exits = on_edges.iter().filter(|deaths| own_exit(function, deaths).is_some());
    if !exceed(to_exits, proportionate_size(function)) {
        return;
    }
    let (mut exits, mut postponed) = (SharedExits::default(), Vec::new());
    for deaths in on_edges.iter_mut() {
        let Some(exit) = own_exit(function, deaths) else { continue };
        let mut later = deaths.1.clone();
        let reused = function.insts(exit).iter().filter_map(|&inst| function.op(inst).variable());
        later.subtract(&lifetimes.numbering.set(reused.map(Holder::Variable)));
        deaths.1.subtract(&later);
        // Under a handler, `raise` no longer takes its operands along.
        let last = last_inst(function, exit);
        if function.op(last).properties().raises() {
            let owned = function.operands(last).iter().filter(|it| lifetimes.owns[it.index()]);
            later.unite(&lifetimes.numbering.set(owned.copied().map(Holder::Value)));
        }
        postponed.push((exits.reroute(function, exit), later));
    }
    on_edges.append(&mut postponed);
}

/// Makes a tree of blocks, each of which releases what dies on all the edges below it. A holder
/// that dies on a run of neighbouring edges is then released in logarithmically many places.
fn merge_in_levels(
    function: &mut Function,
    mut level: Vec<Deaths>,
    target: Block,
    placed: &mut Vec<Deaths>,
) {
    while level.len() > FAN_IN {
        let merge = |group: &mut [Deaths]| {
            let mut common: BitSet = group[0].1.clone();
            for (_, dying) in &*group {
                common.intersect(dying);
            }
            for (edge, dying) in &mut *group {
                dying.subtract(&common);
                placed.push((*edge, std::mem::take(dying)));
            }
            let edges: Vec<_> = group.iter().map(|&(edge, _)| edge).collect();
            (!common.is_empty()).then(|| ((merge_edges(function, &edges, target), 0), common))
        };
        level = level.chunks_mut(FAN_IN).filter_map(merge).collect();
    }
    placed.extend(level);
}

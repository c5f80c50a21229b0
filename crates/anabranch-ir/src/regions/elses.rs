//! Puts back each `else` after a `return` or a `raise` that old bytecode still shows.

use anabranch_graph::regions::with_stack;

use super::{Code, Region, Sequence, Step, Test};
use crate::function::Function;
use crate::syntax::Op;

pub(super) fn restore(function: &Function, body: &mut Sequence<Code>) {
    let last = sequence(function, body);
    if function.outline.dead_ends.last().is_some_and(|it| Some(it.offset) > last) {
        end_with_else(function, body);
    }
}

/// The offset of a region's own instruction.
fn offset(function: &Function, region: &Region<Code>) -> Option<u32> {
    match region {
        &Region::Leaf(Step::Inst(inst))
        | &Region::Stop(Step::Inst(inst) | Step::Return(_, inst)) => function.origin(inst).offset,
        _ => None,
    }
}

fn first_offset(function: &Function, regions: &[Region<Code>]) -> Option<u32> {
    let inner = |it: &Region<Code>| with_stack(|| first_offset(function, it.sequences().next()?));
    regions.iter().find_map(|it| offset(function, it).or_else(|| inner(it)))
}

/// Gives the greatest offset in the sequence. It is read from its end, so that chains nest.
fn sequence(function: &Function, regions: &mut Sequence<Code>) -> Option<u32> {
    let (dead_ends, mut greatest) = (&function.outline.dead_ends, None);
    for index in (0..regions.len()).rev() {
        let parts = regions[index].sequences_mut();
        let inside = parts.filter_map(|part| with_stack(|| sequence(function, part))).max();
        greatest = greatest.max(inside).max(offset(function, &regions[index]));
        let (head, rest) = regions.split_at_mut(index + 1);
        let Region::If(it) = &mut head[index] else { continue };
        let Some(start) = first_offset(function, rest).filter(|_| it.orelse.is_empty()) else {
            continue;
        };
        let before = dead_ends[..dead_ends.partition_point(|it| it.offset < start)].last();
        let Some(jump) = before.filter(|jump| {
            Some(jump.offset) > inside && !is_clause(function, &it.test) && ends(&it.then)
        }) else {
            continue;
        };
        let is_in_arm = |it: &&Region<Code>| {
            !matches!(it, Region::Label(_))
                && first_offset(function, std::slice::from_ref(it)) < Some(jump.target)
        };
        let count = rest.iter().take_while(is_in_arm).count();
        end_with_else(function, &mut it.then);
        let orelse: Vec<_> = regions.drain(index + 1..=index + count).collect();
        regions[index].sequences_mut().last().expect("it is an `If`").0 = orelse;
    }
    greatest
}

fn is_clause(function: &Function, test: &Test<Code>) -> bool {
    let &Test::Condition(branch) = test else { return false };
    function
        .defining_inst(function.operands(branch)[0])
        .is_some_and(|it| function.op(it) == Op::ExceptionMatches)
}

/// Whether control never gets to the end of an arm, as far as its last regions show.
fn ends(arm: &[Region<Code>]) -> bool {
    with_stack(|| match arm.last() {
        Some(Region::Stop(_) | Region::Break | Region::Continue | Region::Reraise) => true,
        Some(Region::If(it)) => ends(&it.then) && ends(&it.orelse),
        Some(Region::Try(it)) => {
            (ends(&it.body) || ends(&it.orelse)) && it.handler.iter().all(|it| ends(it))
        }
        _ => false,
    })
}

/// What follows a `return` is kept only if something jumps to it: the end of an `if` with an
/// `else`.
fn end_with_else(function: &Function, regions: &mut Sequence<Code>) {
    let returns = |arm: &[Region<Code>]| matches!(arm.last(), Some(Region::Stop(Step::Return(..))));
    let is_open = |it: &Region<Code>| {
        matches!(
            it,
            Region::If(it)
                if it.orelse.is_empty() && returns(&it.then) && !is_clause(function, &it.test)
        )
    };
    let last = regions.iter().rposition(|it| is_open(it) || matches!(it, Region::Label(_)));
    if let Some(index) = last.filter(|&it| returns(regions) && is_open(&regions[it])) {
        let orelse = regions.split_off(index + 1);
        regions[index].sequences_mut().last().expect("it is an `If`").0 = orelse;
    }
}

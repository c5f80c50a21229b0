//! Facts for source lines, from those for instructions.

use std::ops::RangeInclusive;

use anabranch_graph::Direction;

use super::bit_set::BitSet;
use super::cursor::{Point, Side};
use super::named::{Fact, Facts};
use super::places::instructions;
use crate::statements::{Link, Occurrence, StatementGraph, Unit, Way};
use crate::{Function, Inst, Outline, Visibility};

/// What holds around a statement, or around those that share a line.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LineFacts {
    /// Its first line, and the others on which it has code. Of a compound statement, only the
    /// header counts.
    pub lines: Vec<u32>,
    /// Whether the entry reaches any of its code.
    pub reachable: bool,
    /// Where control comes to it: in any copy and, for a loop, in any round.
    pub before: Vec<Fact>,
    /// Where control goes on from it, whichever way, unless by an exception in its middle.
    pub after: Vec<Fact>,
}

/// The points at which control enters and leaves the statements of some lines.
struct Boundary {
    lines: Vec<u32>,
    entries: Vec<(Point, Side)>,
    exits: Vec<(Point, Side)>,
}

impl Facts {
    /// The facts for each statement of `function` that has code, in order. Temporaries, hidden
    /// variables and those of comprehensions are left out.
    pub fn by_line(&self, function: &Function) -> impl Iterator<Item = LineFacts> {
        let is_named = |variable| function.variable(variable).visibility == Visibility::User;
        let named = self.members_where(|fact| {
            fact.place().is_users(function) && fact.place().variable(function).is_none_or(is_named)
        });
        boundaries(function, self.direction).into_iter().map(move |boundary| {
            let [before, after] = [boundary.entries, boundary.exits].map(|it| self.join(&it));
            let reachable = before.is_some();
            let [before, after] = [before, after].map(|members| {
                let mut members = members.unwrap_or_default();
                members.intersect(&named);
                self.at(members).iter().collect()
            });
            LineFacts { lines: boundary.lines, reachable, before, after }
        })
    }

    fn join(&self, points: &[(Point, Side)]) -> Option<BitSet> {
        let states = points.iter().filter_map(|&(point, side)| self.members(point, side));
        states.reduce(|mut state, other| {
            state.join(&other, self.paths);
            state
        })
    }
}

fn boundaries(function: &Function, direction: Direction) -> Vec<Boundary> {
    let outline = function.outline_or_lines();
    let occurrences = StatementGraph::new(function, &outline).occurrences;
    let (ranges, range_of) = line_ranges(function, &outline);
    let mut members = vec![Vec::new(); ranges.len()];
    for occurrence in &occurrences {
        range_of(occurrence.unit).into_iter().for_each(|at| members[at].push(occurrence));
    }
    let mut code_lines: Vec<u32> =
        instructions(function).map(|it| function.span(it).line).collect();
    code_lines.sort_unstable();
    code_lines.dedup();

    let boundary = |(at, mut members): (usize, Vec<&Occurrence>)| {
        // What a statement comes back to do, as `with` does, is no part of its line.
        if members.iter().any(|it| !it.is_resumed) {
            members.retain(|it| !it.is_resumed);
        }
        let first = members.iter().map(|it| it.unit.statement()).min()?;
        let starts = members.iter().filter(|it| it.unit.statement() == first);
        let entries = starts.flat_map(|it| &it.entries).map(|&inst| (inst.into(), Side::Before));
        let is_inside = |it: &Occurrence| range_of(it.unit) == Some(at) && !it.is_resumed;
        let leaves = |to: usize| !is_inside(&occurrences[to]);
        let exits = members.iter().flat_map(|it| exits(function, it, leaves, direction));
        let (top, bottom) = ranges[at].clone().into_inner();
        let below = &code_lines[code_lines.partition_point(|&line| line <= top)..];
        let others = below.iter().copied().take_while(|&line| line <= bottom);
        let lines = std::iter::once(top).chain(others).collect();
        Some(Boundary { lines, entries: entries.collect(), exits: exits.collect() })
    };
    members.into_iter().enumerate().filter_map(boundary).collect()
}

/// Where control goes on to an occurrence that `leaves` accepts, or else ends.
fn exits(
    function: &Function,
    occurrence: &Occurrence,
    leaves: impl Fn(usize) -> bool,
    direction: Direction,
) -> Vec<(Point, Side)> {
    let after = |inst: Inst| (inst.into(), Side::After);
    let onward = || occurrence.links.iter().filter(|link| link.way != Way::Raised);
    if onward().next().is_none() {
        return occurrence.last.map(after).into_iter().collect();
    }
    let exit = |link: &Link| match (link.last?, link.edge) {
        // After the end of a block, a backward analysis has joined all the block's edges.
        (last, Some(edge)) if direction == Direction::Backward => {
            Some((function.edges(function.block_of(last))[edge].target.into(), Side::Before))
        }
        (last, _) => Some(after(last)),
    };
    onward().filter(|link| leaves(link.to)).filter_map(exit).collect()
}

/// The lines of the statements, joined where they overlap, and which of those ranges a unit is in.
fn line_ranges(
    function: &Function,
    outline: &Outline,
) -> (Vec<RangeInclusive<u32>>, impl Fn(Unit) -> Option<usize> + use<>) {
    let mut ranges: Vec<RangeInclusive<u32>> = Vec::new();
    let mut range_of = Vec::with_capacity(outline.statements.len());
    let is_one_piece = !function.info.kind.has_statements();
    for header in outline.statements.iter().map(|statement| statement.header) {
        match ranges.last_mut().filter(|above| is_one_piece || header.line <= *above.end()) {
            Some(above) => *above = *above.start()..=header.end_line,
            None => ranges.push(header.line..=header.end_line),
        }
        range_of.push(ranges.len() - 1);
    }
    let whole = (is_one_piece && !ranges.is_empty()).then_some(0);
    (ranges, move |unit: Unit| unit.statement().map(|it| range_of[it.index()]).or(whole))
}

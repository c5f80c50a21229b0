//! The window of a function's graph outside which nothing happens to a group of slots.
//!
//! Generated code has thousands of variables that each live in a few blocks. Solving each group on
//! its own windows keeps that linear. A *gate* is a block that every later one is reached through,
//! and from which no path leads back. A group's state passes unchanged from a gate to its next
//! window, however far that is.

use std::ops::Range;

use anabranch_ir::Function;

use super::accesses::Access;
use super::cfg::Cfg;

/// Positions in [`Cfg::order`], which no back edge leaves, or enters except at the gate.
#[derive(Clone)]
pub(crate) struct Window<'s> {
    pub(crate) positions: Range<usize>,
    /// The position from which the state is carried to the next window.
    pub(crate) gate: Option<usize>,
    earliest_predecessors: &'s [u32],
}

impl Window<'_> {
    /// The positions at which paths come in, counted from the start of the window.
    pub(crate) fn entrances(&self) -> impl Iterator<Item = usize> {
        let start = self.positions.start as u32;
        let later = (1..).zip(self.earliest_predecessors.iter().skip(1));
        std::iter::once(0).chain(later.filter(move |&(_, &it)| it < start).map(|(index, _)| index))
    }
}

/// Without [`Windows::survey`], every window is the whole function.
#[derive(Default)]
pub(crate) struct Windows {
    /// For each position, the outermost run of overlapping loops around it, or itself alone.
    closures: Vec<Range<u32>>,
    earliest_predecessors: Vec<u32>,
    /// For each position that has one, the first gate after it.
    gates: Vec<u32>,
}

impl Windows {
    pub(crate) fn clear(&mut self) {
        self.closures.clear();
        self.gates.clear();
    }

    pub(crate) fn survey(&mut self, function: &Function, cfg: &Cfg) {
        let count = cfg.order.len();
        self.closures.resize(count, 0..0);
        self.earliest_predecessors.clear();
        self.earliest_predecessors.resize(count, u32::MAX);
        let (mut start, mut end) = (count, count);
        for (position, &block) in cfg.order.iter().enumerate().rev() {
            start = start.min(position);
            for target in cfg.edges(function, block).map(|edge| cfg.position(edge.target)) {
                self.earliest_predecessors[target] = position as u32;
                start = start.min(target);
            }
            if start == position {
                self.closures[start..end].fill(start as u32..end as u32);
                end = start;
            }
        }
        let mut farthest = 0;
        for (position, &block) in cfg.order.iter().enumerate() {
            if farthest <= position && self.closures[position].start as usize == position {
                self.gates.resize(position, position as u32);
            }
            let targets = cfg.edges(function, block).map(|edge| cfg.position(edge.target));
            farthest = targets.fold(farthest, usize::max);
        }
    }

    /// Splits the accesses of one group at the gates between them, and gives each run its window.
    pub(crate) fn around<'a>(
        &self,
        cfg: &Cfg,
        accesses: &'a mut [Access],
    ) -> impl DoubleEndedIterator<Item = (Window<'_>, &'a mut [Access])> {
        let gate_after = |access: &Access| self.gates.get(access.position as usize).copied();
        let end = accesses.last().map_or(0, |it| it.position);
        let runs =
            accesses.chunk_by_mut(move |a, b| gate_after(a).is_none_or(|it| it > b.position));
        runs.map(move |run| {
            let last = &run[run.len() - 1];
            let gate = gate_after(last).filter(|&it| it <= end);
            (self.between(cfg, [run[0].position, last.position], gate), run)
        })
    }

    /// The shortest window that has both positions, and ends with the gate if there is one.
    fn between(&self, cfg: &Cfg, ends: [u32; 2], gate: Option<u32>) -> Window<'_> {
        let gate = gate.map(|it| it as usize);
        match ends.map(|it| self.closures.get(it as usize)) {
            [Some(first), Some(last)] => {
                let positions = first.start as usize..gate.map_or(last.end as usize, |it| it + 1);
                let earliest_predecessors = &self.earliest_predecessors[positions.clone()];
                Window { positions, gate, earliest_predecessors }
            }
            _ => Window { positions: 0..cfg.order.len(), gate, earliest_predecessors: &[] },
        }
    }
}

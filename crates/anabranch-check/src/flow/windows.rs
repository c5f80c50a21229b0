//! The window of a function's graph outside which nothing happens to a group of slots.
//!
//! Generated code has thousands of variables that each live in a few blocks. Solving each group on
//! its own window keeps that linear.

use std::ops::Range;

use anabranch_ir::Function;

use super::cfg::Cfg;

/// Positions in [`Cfg::order`], which no back edge enters or leaves.
#[derive(Clone)]
pub(crate) struct Window<'s> {
    pub(crate) positions: Range<usize>,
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
}

impl Windows {
    pub(crate) fn clear(&mut self) {
        self.closures.clear();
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
    }

    /// The shortest window that has both positions.
    pub(crate) fn between(&self, cfg: &Cfg, first: u32, last: u32) -> Window<'_> {
        match (self.closures.get(first as usize), self.closures.get(last as usize)) {
            (Some(first), Some(last)) => {
                let positions = first.start as usize..last.end as usize;
                let earliest_predecessors = &self.earliest_predecessors[positions.clone()];
                Window { positions, earliest_predecessors }
            }
            _ => Window { positions: 0..cfg.order.len(), earliest_predecessors: &[] },
        }
    }
}

//! The stretch of a function's routes outside which nothing happens to a group of slots.
//!
//! Generated code has thousands of variables that each live in a few blocks. Solving each group on
//! its own stretch keeps that linear.

use std::ops::Range;

use anabranch_ir::Function;

use crate::routes::Routes;

/// Positions in [`Routes::order`], which no back edge enters or leaves.
#[derive(Clone)]
pub(crate) struct Stretch<'s> {
    pub(crate) positions: Range<usize>,
    earliest_predecessors: &'s [u32],
}

impl Stretch<'_> {
    /// The positions at which paths come in, counted from the start of the stretch.
    pub(crate) fn entrances(&self) -> impl Iterator<Item = usize> {
        let start = self.positions.start as u32;
        let later = (1..).zip(self.earliest_predecessors.iter().skip(1));
        std::iter::once(0).chain(later.filter(move |&(_, &it)| it < start).map(|(index, _)| index))
    }
}

/// Without [`Stretches::survey`], every stretch is the whole function.
#[derive(Default)]
pub(crate) struct Stretches {
    /// For each position, the outermost run of overlapping loops around it, or itself alone.
    closures: Vec<Range<u32>>,
    earliest_predecessors: Vec<u32>,
}

impl Stretches {
    pub(crate) fn clear(&mut self) {
        self.closures.clear();
    }

    pub(crate) fn survey(&mut self, function: &Function, routes: &Routes) {
        let count = routes.order.len();
        self.closures.resize(count, 0..0);
        self.earliest_predecessors.clear();
        self.earliest_predecessors.resize(count, u32::MAX);
        let (mut start, mut end) = (count, count);
        for (position, &block) in routes.order.iter().enumerate().rev() {
            start = start.min(position);
            for target in routes.edges(function, block).map(|edge| routes.position(edge.target)) {
                self.earliest_predecessors[target] = position as u32;
                start = start.min(target);
            }
            if start == position {
                self.closures[start..end].fill(start as u32..end as u32);
                end = start;
            }
        }
    }

    /// The shortest stretch that has both positions.
    pub(crate) fn between(&self, routes: &Routes, first: u32, last: u32) -> Stretch<'_> {
        match (self.closures.get(first as usize), self.closures.get(last as usize)) {
            (Some(first), Some(last)) => {
                let positions = first.start as usize..last.end as usize;
                let earliest_predecessors = &self.earliest_predecessors[positions.clone()];
                Stretch { positions, earliest_predecessors }
            }
            _ => Stretch { positions: 0..routes.order.len(), earliest_predecessors: &[] },
        }
    }
}

//! Liveness: a place is live where some path reads it before overwriting it.

use anabranch_graph::Direction;

use super::bit_set::BitSet;
use super::places::Places;
use super::solver::Analysis;
use crate::{Block, Inst, Op};

pub(super) struct Liveness<'a>(pub(super) &'a Places<'a>);

impl Analysis for Liveness<'_> {
    type State = BitSet;

    fn direction(&self) -> Direction {
        Direction::Backward
    }

    fn bottom(&self) -> BitSet {
        BitSet::new()
    }

    /// Closures outlive the function, and a body that ends well leaves its names as attributes.
    fn boundary(&self, block: Block) -> BitSet {
        let Places { function, names, shared, .. } = self.0;
        let mut live = shared.clone();
        if function.terminator(block).is_some_and(|inst| function.op(inst) == Op::Return) {
            live.unite(names);
        }
        live
    }

    fn join(&self, into: &mut BitSet, other: &BitSet) -> bool {
        into.unite(other)
    }

    fn transfer(&self, inst: Inst, live: &mut BitSet) {
        let places = self.0;
        for result in places.function.results(inst) {
            live.remove(places.index(result));
        }
        if let Some((place, _)) = places.written(inst) {
            live.remove(places.index(place));
        }
        self.transfer_raise(inst, live);
    }

    fn transfer_raise(&self, inst: Inst, live: &mut BitSet) {
        let (places, function) = (self.0, self.0.function);
        live.extend(function.operands(inst).iter().map(|&operand| places.index(operand)));
        live.extend(places.read(inst).map(|place| places.index(place)));
        if let Some(outside) = places.outside(inst) {
            live.unite(&outside.reads);
        } else if places.may_leave(inst) {
            live.unite(&places.shared);
        }
    }

    fn transfer_edge(&self, block: Block, edge: usize, live: &mut BitSet) {
        let (places, function) = (self.0, self.0.function);
        let edge = &function.edges(block)[edge];
        for &parameter in function.block_parameters(edge.target) {
            live.remove(places.index(parameter));
        }
        live.extend(function.arguments(edge).iter().map(|&argument| places.index(argument)));
    }

    fn visit_limit(&self) -> u64 {
        u64::MAX
    }
}

impl Places<'_> {
    /// Whether an exception from this instruction would end the function.
    fn may_leave(&self, inst: Inst) -> bool {
        let op = self.function.op(inst);
        op.properties().raises()
            && !matches!(op, Op::StoreName(_) | Op::SetupAnnotations)
            && self.function.handler(self.function.block_of(inst)).is_none()
    }
}

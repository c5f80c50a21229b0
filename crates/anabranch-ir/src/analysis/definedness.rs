//! The four forward analyses that ask one question of each place: `maybe-defined`,
//! `must-defined`, `maybe-undefined` and `borrowed`.

use anabranch_graph::{Direction, Paths};

use super::bit_set::BitSet;
use super::places::{Content, Place, Places};
use super::solver::Analysis;
use crate::{Block, Inst, Op};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Question {
    MaybeDefined,
    MustDefined,
    MaybeUndefined,
    Borrowed,
}

impl Question {
    pub(super) fn paths(self) -> Paths {
        match self {
            Self::MaybeDefined | Self::MaybeUndefined => Paths::May,
            Self::MustDefined | Self::Borrowed => Paths::Must,
        }
    }

    /// The answer for a place that was just given this content.
    fn answer(self, content: Content) -> bool {
        match self {
            Self::MaybeDefined => content != Content::Unbound,
            Self::MustDefined => content == Content::Bound,
            Self::MaybeUndefined => content != Content::Bound,
            Self::Borrowed => false,
        }
    }
}

pub(super) struct Definedness<'a> {
    pub(super) places: &'a Places<'a>,
    pub(super) question: Question,
}

impl Definedness<'_> {
    fn write(&self, writes: impl IntoIterator<Item = (Place, Content)>, state: &mut BitSet) {
        for (place, content) in writes {
            state.set(self.places.index(place), self.question.answer(content));
        }
    }
}

impl Analysis for Definedness<'_> {
    type State = BitSet;

    fn direction(&self) -> Direction {
        Direction::Forward
    }

    fn bottom(&self) -> BitSet {
        match self.question.paths() {
            Paths::May => BitSet::new(),
            Paths::Must => (0..self.places.numbering.count).collect(),
        }
    }

    fn boundary(&self, _entry: Block) -> BitSet {
        // Only parameters are bound on entry.
        let question = match self.question {
            Question::Borrowed => Question::MustDefined,
            question => question,
        };
        let holding = self.places.on_entry.iter().filter(|(_, content)| question.answer(*content));
        holding.map(|&(place, _)| self.places.index(place)).collect()
    }

    fn join(&self, into: &mut BitSet, other: &BitSet) -> bool {
        into.join(other, self.question.paths())
    }

    fn transfer(&self, inst: Inst, state: &mut BitSet) {
        let (places, function) = (self.places, self.places.function);
        self.transfer_raise(inst, state);
        self.write(places.writes(inst), state);
        if self.question != Question::Borrowed {
            self.write(places.proves_bound(inst).map(|place| (place, Content::Bound)), state);
        } else if let Op::Argument(_) = function.op(inst) {
            let moved = places.versions(function.results(inst));
            state.extend(moved.map(|(place, _)| places.index(place)));
        }
    }

    fn transfer_raise(&self, inst: Inst, state: &mut BitSet) {
        let Some(outside) = self.places.outside(inst) else { return };
        match self.question {
            Question::MaybeDefined => state.unite(&outside.writes),
            Question::MustDefined => state.subtract(&outside.deletes),
            Question::MaybeUndefined => state.unite(&outside.deletes),
            Question::Borrowed => state.subtract(&outside.writes),
        };
    }

    fn transfer_edge(&self, block: Block, edge: usize, state: &mut BitSet) {
        self.write(self.places.edge_writes(block, edge), state);
    }

    fn visit_limit(&self) -> u64 {
        u64::MAX
    }
}

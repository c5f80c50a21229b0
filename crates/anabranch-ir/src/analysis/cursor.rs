//! Reads a [`Solution`] between instructions, by replaying their effects.

use anabranch_graph::Direction;

use super::solver::{Analysis, Solution};
use crate::{Block, Inst};

/// Something that has a before and an after.
///
/// Before a block is before its first instruction: its parameters have their values. After a block
/// is after its last instruction. Going forward, that instruction has not unwound; going backward,
/// the state is the join over all of the block's edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Point {
    /// A whole block.
    Block(Block),
    /// One instruction.
    Inst(Inst),
}

impl From<Block> for Point {
    fn from(block: Block) -> Self {
        Self::Block(block)
    }
}

impl From<Inst> for Point {
    fn from(inst: Inst) -> Self {
        Self::Inst(inst)
    }
}

#[derive(Clone, Copy)]
pub(super) enum Side {
    Before = 0,
    After = 1,
}

/// Holds one state, and moves it to the point asked for. Asking along the direction of flow costs
/// one transfer a step; any other move starts again from the end of the block that flow enters by.
pub struct Cursor<'a, A: Analysis> {
    solution: &'a Solution<'a, A>,
    block: Option<Block>,
    /// How many of the block's instructions the state has crossed.
    steps: usize,
    state: Option<A::State>,
    /// The index of each instruction in its block.
    positions: Vec<u32>,
}

impl<'a, A: Analysis> Cursor<'a, A> {
    pub(super) fn new(solution: &'a Solution<'a, A>) -> Self {
        let function = solution.function;
        let mut positions = vec![0; function.inst_count()];
        for (position, inst) in function.blocks().flat_map(|b| (0..).zip(function.insts(b))) {
            positions[inst.index()] = position;
        }
        Self { solution, block: None, steps: 0, state: None, positions }
    }

    /// The state just before `point` runs, or `None` if it is never reached.
    pub fn before(&mut self, point: impl Into<Point>) -> Option<&A::State> {
        match point.into() {
            Point::Block(block) => self.seek(block, 0),
            Point::Inst(inst) => self.seek_beside(inst, Side::Before),
        }
    }

    /// The state just after `point` runs, or `None` if it is never reached.
    pub fn after(&mut self, point: impl Into<Point>) -> Option<&A::State> {
        match point.into() {
            Point::Block(block) => self.seek(block, self.solution.function.insts(block).len()),
            Point::Inst(inst) => self.seek_beside(inst, Side::After),
        }
    }

    fn seek_beside(&mut self, inst: Inst, side: Side) -> Option<&A::State> {
        let block = self.solution.function.block_of(inst);
        self.seek(block, self.positions[inst.index()] as usize + side as usize)
    }

    /// Moves to where `gap` of the block's instructions have run.
    fn seek(&mut self, block: Block, gap: usize) -> Option<&A::State> {
        let Solution { function, analysis, .. } = *self.solution;
        let insts = function.insts(block);
        let forward = analysis.direction() == Direction::Forward;
        let steps = if forward { gap } else { insts.len() - gap };
        if self.block != Some(block) || self.steps > steps {
            (self.block, self.steps, self.state) = (Some(block), 0, self.solution.input(block));
        }
        let state = self.state.as_mut()?;
        for step in std::mem::replace(&mut self.steps, steps)..steps {
            match self.solution.before_fork(block) {
                _ if forward => analysis.transfer(insts[step], state),
                Some(joined) if step == 0 => state.clone_from(joined),
                _ => analysis.transfer(insts[insts.len() - 1 - step], state),
            }
        }
        Some(state)
    }
}

/// The state at every point of a function. It borrows nothing.
#[derive(Clone, Debug)]
pub struct Table<S> {
    /// For each block that is reached, the states around its instructions, in their order.
    states: Vec<S>,
    /// Where in `states` the ones before and after each block are.
    blocks: Vec<Option<[u32; 2]>>,
    /// Where the one before each instruction is.
    insts: Vec<Option<u32>>,
}

impl<S> Table<S> {
    pub(super) fn new<A: Analysis<State = S>>(solution: &Solution<'_, A>) -> Self
    where
        S: Clone,
    {
        let function = solution.function;
        let forward = solution.analysis.direction() == Direction::Forward;
        let mut cursor = solution.cursor();
        let mut table = Self {
            states: Vec::with_capacity(function.inst_count() + function.block_count()),
            blocks: vec![None; function.block_count()],
            insts: vec![None; function.inst_count()],
        };
        for block in function.blocks() {
            let (first, count) = (table.states.len(), function.insts(block).len());
            let gaps = (0..=count).map(|step| if forward { step } else { count - step });
            table.states.extend(gaps.map_while(|gap| cursor.seek(block, gap).cloned()));
            if table.states.len() == first {
                continue;
            }
            if !forward {
                table.states[first..].reverse();
            }
            table.blocks[block.index()] = Some([first as u32, (first + count) as u32]);
            for (at, inst) in (first as u32..).zip(function.insts(block)) {
                table.insts[inst.index()] = Some(at);
            }
        }
        table
    }

    /// The state just before `point` runs, or `None` if it is never reached.
    pub fn before(&self, point: impl Into<Point>) -> Option<&S> {
        self.beside(point.into(), Side::Before)
    }

    /// The state just after `point` runs, or `None` if it is never reached.
    pub fn after(&self, point: impl Into<Point>) -> Option<&S> {
        self.beside(point.into(), Side::After)
    }

    /// Every state, in no stated order.
    pub fn states(&self) -> &[S] {
        &self.states
    }

    /// The table with each state converted.
    pub fn map<T>(self, convert: impl FnMut(S) -> T) -> Table<T> {
        let states = self.states.into_iter().map(convert).collect();
        Table { states, blocks: self.blocks, insts: self.insts }
    }

    pub(super) fn beside(&self, point: Point, side: Side) -> Option<&S> {
        let at = match point {
            Point::Block(block) => self.blocks[block.index()]?[side as usize] as usize,
            Point::Inst(inst) => self.insts[inst.index()]? as usize + side as usize,
        };
        Some(&self.states[at])
    }
}

//! Finds the values that are constant and the edges that can be taken. Both start from the best
//! case, and each value's fact can get worse only twice.

use smallvec::SmallVec;

use super::fold::fold;
use crate::constant::Constant;
use crate::editor::surgery::{EdgeAt, last_inst};
use crate::function::{Edge, Function, MAX_EDGES};
use crate::ids::{Block, ConstantId, Inst, Value};
use crate::syntax::Op;

/// What is known of a value, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fact {
    Unreached,
    Known(ConstantId),
    Varying,
    MaybeUnbound,
}

pub(super) struct Facts {
    values: Vec<Fact>,
    reached: Vec<bool>,
    open: Vec<[bool; MAX_EDGES]>,
}

impl Facts {
    /// Adds the constants that it computes to the function's table, and changes nothing else.
    pub(super) fn new(function: &mut Function) -> Self {
        let facts = Self {
            values: vec![Fact::Unreached; function.value_count()],
            reached: vec![false; function.block_count()],
            open: vec![[false; MAX_EDGES]; function.block_count()],
        };
        let mut solver =
            Solver { function, facts, blocks: vec![Block::ENTRY], worsened: Vec::new() };
        solver.solve();
        solver.facts
    }

    pub(super) fn of(&self, value: Value) -> Fact {
        self.values[value.index()]
    }

    pub(super) fn is_reached(&self, block: Block) -> bool {
        self.reached[block.index()]
    }

    pub(super) fn is_open(&self, (block, index): EdgeAt) -> bool {
        self.open[block.index()][index]
    }

    pub(super) fn closed_edges<'a>(
        &self,
        function: &'a Function,
        block: Block,
    ) -> impl Iterator<Item = &'a Edge> + use<'a> {
        let edges = function.edges(block).iter().zip(self.open[block.index()]);
        edges.filter_map(|(edge, is_open)| (!is_open).then_some(edge))
    }
}

#[derive(Clone, Copy)]
enum Use {
    Operand(Inst),
    /// The source of an edge, its index there, and the parameter that is passed the value.
    Argument(Block, u8, Value),
}

struct Solver<'a> {
    function: &'a mut Function,
    facts: Facts,
    blocks: Vec<Block>,
    worsened: Vec<Value>,
}

impl Solver<'_> {
    fn solve(&mut self) {
        let mut uses = None;
        loop {
            if let Some(value) = self.worsened.pop() {
                let uses: &Vec<_> = uses.get_or_insert_with(|| find_uses(self.function));
                let first = uses.partition_point(|&(used, _)| used < value);
                for &(_, found) in uses[first..].iter().take_while(|(used, _)| *used == value) {
                    self.revisit(value, found);
                }
            } else if let Some(block) = self.blocks.pop() {
                if !std::mem::replace(&mut self.facts.reached[block.index()], true) {
                    for index in 0..self.function.insts(block).len() {
                        self.evaluate(self.function.insts(block)[index]);
                    }
                }
            } else {
                return;
            }
        }
    }

    fn revisit(&mut self, value: Value, found: Use) {
        match found {
            Use::Argument(block, index, parameter) => {
                if self.facts.is_open((block, index.into())) {
                    self.meet(parameter, self.facts.of(value));
                }
            }
            Use::Operand(inst) => {
                let result = self.function.result(inst).map(|result| self.facts.of(result));
                let can_worsen = matches!(result, Some(Fact::Known(_)))
                    || matches!(self.function.op(inst), Op::Check(_) | Op::Branch);
                if can_worsen && self.facts.is_reached(self.function.block_of(inst)) {
                    self.evaluate(inst);
                }
            }
        }
    }

    fn evaluate(&mut self, inst: Inst) {
        let first_operand = self.function.operands(inst).first().map(|&it| self.facts.of(it));
        let mut only_edge = None;
        match (self.function.op(inst), first_operand) {
            // A value that is known may be made again.
            (Op::Const(id), _) if !self.function.constant(id).is_interchangeable() => {
                self.give(inst, Fact::Varying)
            }
            (Op::Const(constant), _) => self.give(inst, Fact::Known(constant)),
            (Op::Unbound | Op::Peek(_), _) => self.give(inst, Fact::MaybeUnbound),
            (Op::Check(_), Some(operand)) if operand != Fact::MaybeUnbound => {
                self.give(inst, operand);
                only_edge = Some(0);
            }
            (Op::Branch, Some(Fact::Known(condition))) => {
                only_edge = Some(usize::from(!self.function.constant(condition).is_true()));
            }
            _ => match self.folded(inst) {
                Some(constants) => {
                    for (result, constant) in self.function.results(inst).zip(constants) {
                        let constant = self.function.add_constant(constant);
                        self.meet(result, Fact::Known(constant));
                    }
                    only_edge = Some(0);
                }
                None => self.give(inst, Fact::Varying),
            },
        }
        let block = self.function.block_of(inst);
        if last_inst(self.function, block) == inst {
            let edges = 0..self.function.edges(block).len();
            for index in edges.filter(|&index| only_edge.is_none_or(|only| only == index)) {
                self.open((block, index));
            }
        }
    }

    fn folded(&self, inst: Inst) -> Option<Vec<Constant>> {
        let constant = |&operand: &Value| match self.facts.of(operand) {
            Fact::Known(constant) => Some(self.function.constant(constant)),
            _ => None,
        };
        let operands = self.function.operands(inst).iter().map(constant);
        let operands: SmallVec<[_; 4]> = operands.collect::<Option<_>>()?;
        fold(self.function.op(inst), &operands)
    }

    fn open(&mut self, (block, index): EdgeAt) {
        if std::mem::replace(&mut self.facts.open[block.index()][index], true) {
            return;
        }
        let edge = self.function.edges(block)[index];
        for position in 0..self.function.arguments(&edge).len() {
            let fact = self.facts.of(self.function.arguments(&edge)[position]);
            self.meet(self.function.block_parameters(edge.target)[position], fact);
        }
        self.blocks.push(edge.target);
    }

    fn give(&mut self, inst: Inst, fact: Fact) {
        self.function.results(inst).for_each(|result| self.meet(result, fact));
    }

    fn meet(&mut self, value: Value, fact: Fact) {
        let old = self.facts.of(value);
        let new = match (old, fact) {
            (Fact::Known(a), Fact::Known(b)) if a != b => {
                let (a, b) = (self.function.constant(a), self.function.constant(b));
                if a == b { old } else { Fact::Varying }
            }
            _ => old.max(fact),
        };
        self.facts.values[value.index()] = new;
        // No use is evaluated before the definition is reached.
        if new != old && old != Fact::Unreached {
            self.worsened.push(value);
        }
    }
}

/// Every use, in the order of the values.
fn find_uses(function: &Function) -> Vec<(Value, Use)> {
    let mut uses = Vec::new();
    for block in function.blocks() {
        for &inst in function.insts(block) {
            uses.extend(function.operands(inst).iter().map(|&value| (value, Use::Operand(inst))));
        }
        for (index, edge) in (0..).zip(function.edges(block)) {
            let pairs = function.arguments(edge).iter().zip(function.block_parameters(edge.target));
            uses.extend(pairs.map(|(&value, &to)| (value, Use::Argument(block, index, to))));
        }
    }
    uses.sort_by_key(|&(value, _)| value);
    uses
}

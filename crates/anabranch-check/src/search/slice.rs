//! The instructions that one search runs: some tests, and all that their outcomes depend on.
//!
//! Leaving a test out only lets more paths through, so a proof on a slice holds for the whole.

use anabranch_ir::{Block, Inst, Name, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Problem;
use super::callee::Callee;
use super::symbolic::Liveness;
use super::uses::{AliasClass, changes_container, handles_exception, is_interpreted};
use crate::accesses::Slot;
use crate::patterns::producer;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Need {
    /// The instruction runs, on whichever operands are known.
    Run(Inst),
    /// The instruction runs, and all that it looks at is known.
    Understand(Inst),
    Value(Value),
    /// Whether a slot is bound.
    Binding(Slot),
    /// What a slot holds.
    Holding(Slot),
    Contents(AliasClass),
    Attribute(Name),
    Exceptions,
    /// The calls that may assign a volatile slot.
    Calls,
}

#[derive(Default)]
pub(super) struct Slice {
    met: FxHashSet<Need>,
    pending: Vec<Need>,
    pub(super) insts: Vec<Inst>,
    /// The blocks whose edges pass a wanted value.
    pub(super) senders: Vec<Block>,
    /// The node of the last use of each wanted value.
    values: FxHashMap<Value, u32>,
    /// The node of the last read of each slot.
    slots: FxHashMap<Slot, u32>,
}

impl Slice {
    pub(super) fn size(&self) -> usize {
        self.met.len()
    }

    pub(super) fn wants(&self, value: Value) -> bool {
        self.values.contains_key(&value)
    }

    /// Whether it matters what a slot holds.
    pub(super) fn follows(&self, slot: Slot) -> bool {
        self.met.contains(&Need::Holding(slot))
    }

    pub(super) fn understands(&self, inst: Inst) -> bool {
        self.met.contains(&Need::Understand(inst))
    }

    /// Adds instructions that can rule a path out.
    pub(super) fn extend(&mut self, problem: &Problem, tests: impl IntoIterator<Item = Inst>) {
        tests.into_iter().for_each(|test| self.need(Need::Understand(test)));
        while let Some(need) = self.pending.pop() {
            self.meet(problem, need);
        }
    }

    fn need(&mut self, need: Need) {
        if self.met.insert(need) {
            self.pending.push(need);
        }
    }

    fn want(&mut self, problem: &Problem, value: Value, user: Block) {
        // The machine reads a constant from its instruction.
        if problem.body.function.constant_of(value).is_none() {
            let last = self.values.entry(value).or_default();
            *last = problem.terrain.node(user).max(*last);
            self.need(Need::Value(value));
        }
    }

    fn read(&mut self, problem: &Problem, slot: Slot, reader: Block) {
        let last = self.slots.entry(slot).or_default();
        *last = problem.terrain.node(reader).max(*last);
        self.need(Need::Binding(slot));
        if problem.traits(slot).is_bound_by_calls {
            self.need(Need::Calls);
        }
    }

    fn meet(&mut self, problem: &Problem, need: Need) {
        let (function, uses) = (problem.body.function, &problem.uses);
        match need {
            Need::Run(inst) => self.insts.push(inst),
            Need::Understand(inst) => self.understand(problem, inst),
            Need::Value(value) => {
                for &(sender, argument) in uses.arguments.get(&value).into_iter().flatten() {
                    self.senders.push(sender);
                    self.want(problem, argument, sender);
                }
                let Some(inst) = function.defining_inst(value) else { return };
                self.need(Need::Understand(inst));
                if let Some((slot, _)) = problem.flow.accesses.of(function.op(inst)) {
                    self.need(Need::Holding(slot));
                }
            }
            Need::Binding(slot) => {
                uses.writes[slot.index()].iter().for_each(|&it| self.need(Need::Run(it)))
            }
            Need::Holding(slot) => {
                for &write in &uses.writes[slot.index()] {
                    if let Some(&value) = function.operands(write).first() {
                        self.want(problem, value, function.block_of(write));
                    }
                }
                if problem.traits(slot).is_volatile {
                    self.need(Need::Calls);
                }
            }
            Need::Contents(class) => {
                for (inst, operand) in uses.changes(class) {
                    match function.op(inst) {
                        Op::Call(_)
                            if !problem.callee(inst).changes_operands() => {}
                        op if changes_container(op) => self.need(Need::Understand(inst)),
                        _ => {
                            self.need(Need::Run(inst));
                            self.want(problem, operand, function.block_of(inst));
                        }
                    }
                }
            }
            Need::Attribute(name) => {
                let writes = uses.attribute_writes.get(&name).into_iter().flatten();
                writes.for_each(|&write| self.need(Need::Understand(write)));
            }
            Need::Exceptions => {
                uses.exception_handling.iter().for_each(|&inst| self.need(Need::Understand(inst)));
            }
            Need::Calls => uses.calls.iter().for_each(|&call| self.need(Need::Run(call))),
        }
    }

    fn understand(&mut self, problem: &Problem, inst: Inst) {
        let function = problem.body.function;
        let (op, operands, block) =
            (function.op(inst), function.operands(inst), function.block_of(inst));
        self.need(Need::Run(inst));
        if let Some((slot, _)) = problem.flow.accesses.of(op) {
            return self.read(problem, slot, block);
        }
        if let Some(slot) = problem.implicit_read(inst) {
            self.read(problem, slot, block);
            return self.need(Need::Holding(slot));
        }
        let is_call = matches!(op, Op::Call(_)) && problem.callee(inst).is_interpreted();
        if !is_call && !is_interpreted(op) {
            return;
        }
        operands.iter().for_each(|&operand| self.want(problem, operand, block));
        let is_constant = |&value: &Value| function.constant_of(value).is_some();
        let observed = match op {
            Op::GetAttr(_)
                if function.result(inst).is_some_and(|it| problem.uses.is_called(it)) =>
            {
                &[]
            }
            Op::GetAttr(name) => {
                self.need(Need::Attribute(name));
                operands
            }
            Op::Call(_) => {
                problem
                    .reflected_attribute(inst)
                    .into_iter()
                    .for_each(|name| self.need(Need::Attribute(name)));
                if let Some((Op::GetAttr(_), &[receiver])) = producer(function, operands[0]) {
                    self.need(Need::Contents(problem.uses.class(receiver)));
                }
                if problem.callee(inst) == Callee::IsInstance { &[] } else { &operands[1..] }
            }
            Op::Compare(_) if operands.iter().any(is_constant) => &[],
            Op::In | Op::NotIn => &operands[1..],
            Op::SetAttr(_) | Op::SetItem | Op::ListAppend => &operands[..1],
            Op::Branch | Op::Is | Op::IsNot | Op::Tuple | Op::List | Op::ExceptionMatches => &[],
            _ if handles_exception(op) => {
                self.need(Need::Exceptions);
                &[]
            }
            _ => operands,
        };
        for &object in observed.iter().filter(|object| !is_constant(object)) {
            self.need(Need::Contents(problem.uses.class(object)));
        }
    }
}

/// What a slice can still read at the start of a node.
pub(super) struct LiveAt<'l> {
    pub(super) problem: &'l Problem<'l>,
    pub(super) slice: &'l Slice,
    pub(super) node: u32,
}

impl LiveAt<'_> {
    fn can_reach(&self, last: Option<&u32>) -> bool {
        last.is_some_and(|&last| last >= self.problem.terrain.horizons[self.node as usize])
    }
}

impl Liveness for LiveAt<'_> {
    fn slot(&self, slot: Slot) -> bool {
        self.can_reach(self.slice.slots.get(&slot))
    }

    fn value(&self, value: Value) -> bool {
        let (function, terrain) = (self.problem.body.function, &self.problem.terrain);
        let here = terrain.block(self.node);
        self.can_reach(self.slice.values.get(&value))
            && match function.definition(value) {
                anabranch_ir::Definition::Parameter(block) => terrain.dominates(block, here),
                anabranch_ir::Definition::Result(inst) => {
                    function.block_of(inst) != here
                        && terrain.dominates(function.block_of(inst), here)
                }
            }
    }
}

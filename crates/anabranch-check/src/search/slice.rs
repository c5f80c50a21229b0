//! The instructions that one search runs: some tests, and all that their outcomes depend on.
//!
//! Leaving a test out only lets more paths through, so a proof on a slice holds for the whole.

use anabranch_ir::{Block, Inst, Name, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::callee::Callee;
use super::uses::{AliasClass, changes_container, handles_exception, is_interpreted};
use super::{Problem, Step};
use crate::accesses::{Action, Slot};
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
}

impl Slice {
    pub(super) fn size(&self) -> usize {
        self.met.len()
    }

    pub(super) fn wants(&self, value: Value) -> bool {
        self.met.contains(&Need::Value(value))
    }

    pub(super) fn follows_exceptions(&self) -> bool {
        self.met.contains(&Need::Exceptions)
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

    /// Adds the assignments whose values the slice reads along a path.
    pub(super) fn deepen(&mut self, problem: &Problem, path: &[Step]) {
        let function = problem.body.function;
        let mut last_writes = FxHashMap::default();
        let mut feeding = Vec::new();
        for &inst in path.iter().flat_map(|step| function.insts(step.block)) {
            match problem.flow.accesses.of(function.op(inst)) {
                Some((slot, Action::Write)) => _ = last_writes.insert(slot, inst),
                Some((slot, _)) if function.result(inst).is_some_and(|it| self.wants(it)) => {
                    feeding.extend(last_writes.get(&slot));
                }
                _ => {}
            }
        }
        self.extend(problem, feeding);
    }

    fn need(&mut self, need: Need) {
        if self.met.insert(need) {
            self.pending.push(need);
        }
    }

    fn want(&mut self, problem: &Problem, value: Value) {
        // The machine reads a constant from its instruction.
        if problem.body.function.constant_of(value).is_none() {
            self.need(Need::Value(value));
        }
    }

    fn read(&mut self, problem: &Problem, slot: Slot) {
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
                    self.want(problem, argument);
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
                // Other values multiply the states, so they wait until a path shows a need.
                let writes = &uses.writes[slot.index()];
                let is_constant = |value: &Value| function.constant_of(*value).is_some();
                for &write in writes {
                    if writes.len() == 1
                        || function.operands(write).first().is_some_and(is_constant)
                    {
                        self.need(Need::Understand(write));
                    }
                }
                if problem.traits(slot).is_volatile {
                    self.need(Need::Calls);
                }
            }
            Need::Contents(class) => {
                let changes = problem.changes(class);
                for &(inst, operand) in changes.iter() {
                    if changes_container(function.op(inst)) {
                        self.need(Need::Understand(inst));
                    } else {
                        self.need(Need::Run(inst));
                        self.want(problem, operand);
                    }
                }
                // A change under one name must be seen under the others.
                for store in uses.aliasing_stores(class).take_while(|_| !changes.is_empty()) {
                    self.need(Need::Understand(store));
                }
            }
            Need::Attribute(name) => {
                let writes = uses.attribute_writes.get(&name).into_iter().flatten();
                writes.for_each(|&write| self.need(Need::Understand(write)));
            }
            Need::Exceptions => {
                let accesses = problem.flow.accesses.list.iter();
                let failing = accesses
                    .filter(|it| it.ends_block && it.may_be_unbound && it.action.needs_value());
                for inst in uses.exception_handling.iter().copied().chain(failing.map(|it| it.inst))
                {
                    self.need(Need::Understand(inst));
                }
            }
            Need::Calls => uses.calls.iter().for_each(|&call| self.need(Need::Run(call))),
        }
    }

    fn understand(&mut self, problem: &Problem, inst: Inst) {
        let function = problem.body.function;
        let (op, operands) = (function.op(inst), function.operands(inst));
        self.need(Need::Run(inst));
        if let Some((slot, _)) = problem.flow.accesses.of(op) {
            operands.iter().for_each(|&stored| self.want(problem, stored));
            return self.read(problem, slot);
        }
        if let Some(slot) = problem.implicit_read(inst) {
            self.read(problem, slot);
            return self.need(Need::Holding(slot));
        }
        let is_call = matches!(op, Op::Call(_)) && problem.callee(inst).is_interpreted();
        if !is_call && !is_interpreted(op) {
            return;
        }
        operands.iter().for_each(|&operand| self.want(problem, operand));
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

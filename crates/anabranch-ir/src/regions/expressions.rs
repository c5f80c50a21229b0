//! Which instructions could stand inside an expression, and so inside a compound test.

use rustc_hash::FxHashSet;

use crate::function::Function;
use crate::ids::{Inst, Value};
use crate::info::{Form, Front, Visibility};
use crate::origin::Role;
use crate::syntax::{CompareOp, Op};

pub(super) struct Expressions {
    /// For each value, its uses that have not been passed. Lifetime markers do not count.
    remaining: Vec<u32>,
    /// For each value, whether it is the subject of a pattern or a part of one.
    is_matched: Vec<bool>,
    /// For each value, whether any of its uses has been passed.
    is_used: Vec<bool>,
}

impl Function {
    /// For each value, how many instructions and edges use it, lifetime markers aside.
    pub(crate) fn use_counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.value_count()];
        for block in self.blocks() {
            let insts = self
                .insts(block)
                .iter()
                .filter(|&&it| !matches!(self.op(it), Op::Keep | Op::Release));
            let arguments = self.edges(block).iter().flat_map(|edge| self.arguments(edge));
            for value in insts.flat_map(|&inst| self.operands(inst)).chain(arguments) {
                counts[value.index()] += 1;
            }
        }
        counts
    }
}

impl Expressions {
    pub(super) fn new(function: &Function) -> Self {
        Self {
            remaining: function.use_counts(),
            is_matched: vec![false; function.value_count()],
            is_used: vec![false; function.value_count()],
        }
    }

    pub(super) fn is_matched(&self, value: Value) -> bool {
        self.is_matched[value.index()]
    }

    pub(super) fn pass_on(&mut self, parameter: Value, argument: Value) {
        self.is_matched[parameter.index()] |= self.is_matched[argument.index()];
    }

    /// Instructions must come in the order in which they run.
    pub(super) fn could_hold(&mut self, function: &Function, inst: Inst) -> bool {
        let (op, operands) = (function.op(inst), function.operands(inst));
        if matches!(op, Op::Keep | Op::Release) {
            return true;
        }
        let is_new = |it: &&Value| !self.is_used[it.index()] && !self.is_matched[it.index()];
        let starts_match = operands.first().filter(is_new).is_some_and(|subject| match op {
            Op::Compare(CompareOp::Equal) | Op::Is => {
                self.remaining[subject.index()] > 1
                    && function.value_variable(*subject).is_none()
                    && function.constant_of(*subject).is_none()
                    && function.info.form == Form::Slots
                    && function.defining_inst(*subject).is_none_or(|it| {
                        !matches!(
                            function.op(it),
                            Op::MergeGroups | Op::MatchClass(..) | Op::MatchKeys
                        ) && function.origin(it).role != Role::Copy
                    })
            }
            _ => matches!(op, Op::IsSequence | Op::IsMapping | Op::MatchClass(..)),
        });
        for operand in operands {
            self.is_used[operand.index()] = true;
            self.remaining[operand.index()] = self.remaining[operand.index()].saturating_sub(1);
        }
        let is_inner = |variable| function.variable(variable).visibility != Visibility::User;
        match op {
            Op::IsSequence | Op::IsMapping | Op::MatchClass(..) => {
                self.is_matched[operands[0].index()] = true;
                function.results(inst).for_each(|it| self.is_matched[it.index()] = true);
                return !starts_match;
            }
            _ if starts_match => return false,
            Op::Store(variable) | Op::Clear(variable) | Op::NewCell(variable)
                if is_inner(variable) =>
            {
                return true;
            }
            // A walrus, or a pattern's capture.
            Op::Store(_) | Op::StoreName(_) | Op::StoreGlobal(_) => {
                let value = operands[0].index();
                return self.remaining[value] > 0
                    || self.is_matched[value]
                    || function.origin(inst).role == Role::Capture;
            }
            Op::SetItem => {
                return function
                    .defining_inst(operands[0])
                    .is_some_and(|it| function.op(it) == Op::Dict);
            }
            Op::Nop => return function.origin(inst).role != Role::LoopTest,
            Op::Const(_) | Op::Unbound | Op::Branch | Op::Next | Op::AsyncNext => return true,
            Op::ListAppend | Op::ListExtend | Op::SetAdd | Op::SetUpdate | Op::DictUpdate => {
                return true;
            }
            Op::MergeKeywords | Op::SetFunction(_) => return true,
            Op::Import(..)
            | Op::ImportFrom(_)
            | Op::ClassBuilder
            | Op::ExceptionMatches
            | Op::SplitGroup => return false,
            _ => {}
        }
        let takes_apart = matches!(
            op,
            Op::Unpack(_)
                | Op::UnpackStar(..)
                | Op::GetItem
                | Op::MatchClass(..)
                | Op::MatchKeys
                | Op::MatchRest
        );
        if takes_apart && self.is_matched[operands[0].index()] {
            function.results(inst).for_each(|result| self.is_matched[result.index()] = true);
            return true;
        }
        function.results(inst).any(|result| self.remaining[result.index()] > 0)
    }
}

/// The block parameters of lifted bytecode that nothing needs but lifetime markers.
pub(super) fn only_popped(function: &Function) -> FxHashSet<Value> {
    let parameters = || function.blocks().flat_map(|block| function.block_parameters(block));
    if (function.info.front, function.info.form) != (Front::Bytecode, Form::Slots)
        || parameters().next().is_none()
    {
        return FxHashSet::default();
    }
    let mut counts = function.use_counts();
    // A parameter is passed on only to later blocks, unless it is carried round a loop.
    for block in function.blocks().rev() {
        for edge in function.edges(block) {
            for (to, from) in
                function.block_parameters(edge.target).iter().zip(function.arguments(edge))
            {
                counts[from.index()] -= u32::from(counts[to.index()] == 0);
            }
        }
    }
    parameters()
        .copied()
        .filter(|it| counts[it.index()] == 0 && function.value_variable(*it).is_none())
        .collect()
}

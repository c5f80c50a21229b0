//! To take items changes an iterator, and leaves a container as it is.

use rustc_hash::FxHashSet;

use super::changes::Call;
use super::objects::{Location, Objects, Root};
use crate::{Execution, Inst, Op, Value};

impl Objects<'_> {
    /// The objects that the code indexes or measures, as it could no iterator.
    pub(super) fn find_containers(&self) -> FxHashSet<Location> {
        let function = self.function;
        let container = |inst| match (function.op(inst), Call::of(function, inst)) {
            (Op::GetItem | Op::SetItem | Op::DeleteItem, _) => Some(function.operands(inst)[0]),
            (_, Some(call)) if call.name == "len" => call.arguments.first().copied(),
            _ => None,
        };
        // A value that may be one of several says nothing about each.
        let only = |value| self.of(value).next().filter(|_| self.of(value).count() == 1);
        function.all_insts().filter_map(container).filter_map(only).collect()
    }

    /// The iterators that an instruction may take items from.
    pub(super) fn consumed(&self, inst: Inst) -> Vec<Location> {
        let (function, operands) = (self.function, self.function.operands(inst));
        let call = Call::of(function, inst);
        let (sources, is_sure): (&[Value], _) = match (function.op(inst), &call) {
            (Op::Next | Op::AsyncNext | Op::Unpack(_) | Op::UnpackStar(..) | Op::YieldFrom, _) => {
                (operands, true)
            }
            (Op::In | Op::NotIn | Op::ListExtend | Op::SetUpdate, _) => (&operands[1..], true),
            (Op::InPlace(_), _) => (&operands[1..], false),
            (Op::CallSpread, _) => (&operands[1..], false),
            (_, Some(call)) if call.may_consume() => {
                (call.arguments, call.consumes() || self.runs_comprehension(inst))
            }
            _ => (&[], false),
        };
        let is_consumed = |it: &Location| self.is_iterator(*it).unwrap_or(is_sure);
        // The iterator of a loop also stands for the items.
        let iterable = |&value: &Value| match function.defining_inst(value) {
            Some(it) if matches!(function.op(it), Op::Iter | Op::AsyncIter) => {
                function.operands(it)[0]
            }
            _ => value,
        };
        let mut pending: Vec<_> =
            sources.iter().flat_map(|it| self.of(iterable(it))).filter(is_consumed).collect();
        let mut consumed = FxHashSet::default();
        while let Some(location) = pending.pop() {
            if consumed.insert(location) {
                let is_lazy = self.is_iterator(location) == Some(true);
                let inner =
                    self.held_by(location).filter(|&it| self.is_iterator(it).unwrap_or(is_lazy));
                pending.extend(inner);
            }
        }
        consumed.into_iter().collect()
    }

    /// How the nested function runs that a call calls, if it is one.
    fn callee_execution(&self, call: Inst) -> Option<Execution> {
        let function = self.function;
        self.of(function.operands(call)[0]).find_map(|it| match it.0 {
            Root::Made(made) if let Op::MakeFunction(child) = function.op(made) => {
                Some(function.child(child).info.execution)
            }
            _ => None,
        })
    }

    /// A comprehension's own function is passed an iterator.
    fn runs_comprehension(&self, call: Inst) -> bool {
        let (function, operands) = (self.function, self.function.operands(call));
        let source = operands.get(1).and_then(|&it| function.defining_inst(it));
        source.is_some_and(|it| matches!(function.op(it), Op::Iter | Op::AsyncIter))
    }

    /// Gives nothing if the code does not show it.
    fn is_iterator(&self, location: Location) -> Option<bool> {
        let function = self.function;
        match location {
            _ if self.containers.contains(&location) => Some(false),
            (Root::Given(_) | Root::Global(_), _) | (Root::Made(_), Some(_)) => None,
            (Root::Made(inst), None) => match Call::of(function, inst) {
                Some(call) if call.gives_container() => Some(false),
                Some(call) if call.gives_iterator() => Some(true),
                Some(_) => self
                    .callee_execution(inst)
                    .filter(|it| matches!(it, Execution::Generator | Execution::AsyncGenerator))
                    .map(|_| true),
                None if matches!(function.op(inst), Op::Yield | Op::YieldFrom | Op::Await(_)) => {
                    None
                }
                None => Some(false),
            },
            _ => Some(false),
        }
    }
}

//! What holds a reference to an object, and so has a lifetime.
//!
//! Instructions borrow their operands, except that one which leaves the function takes them along.
//! An edge moves an argument that is not used again, and copies any other.

use anabranch_graph::Graph;
use smallvec::SmallVec;

use crate::function::Function;
use crate::ids::{Block, Inst, Value, Variable};
use crate::info::Storage;
use crate::syntax::Op;

impl Op {
    /// Whether it only says how long its operands live.
    pub(crate) const fn marks_lifetime(self) -> bool {
        matches!(self, Self::Keep | Self::Release)
    }

    /// Whether the results hold a reference that must be freed. Constants and the two `bool`s
    /// outlive the call, and the result of `push_handled` belongs to the thread.
    #[inline]
    pub(crate) fn gives_reference(self) -> bool {
        !matches!(self, Op::Const(_) | Op::Unbound | Op::PushHandled)
            && !self.properties().gives_bool()
    }
}

impl Function {
    /// Whether only this function's own instructions can read or write the variable.
    #[inline]
    pub(crate) fn is_private(&self, variable: Variable) -> bool {
        let info = self.variable(variable);
        info.storage == Storage::Local && !info.pinned
    }

    /// For each value, whether it may hold a reference: a result that does, or a block parameter
    /// that is passed one.
    pub(crate) fn owning_values(&self, flows: &Flows) -> Vec<bool> {
        flows.values_from(self, |inst| self.op(inst).gives_reference())
    }
}

/// Which values are passed to which block parameters.
pub(crate) struct Flows(Option<Graph>);

impl Flows {
    /// Only the edges of these blocks count.
    pub(crate) fn new(function: &Function, blocks: &[Block]) -> Self {
        let mut passes = Vec::new();
        for edge in blocks.iter().flat_map(|&block| function.edges(block)) {
            let pairs = function.arguments(edge).iter().zip(function.block_parameters(edge.target));
            // The verifier lets an unreachable block pass a value that is gone.
            let pairs = pairs.filter(|(from, _)| from.index() < function.value_count());
            passes.extend(pairs.map(|(from, to)| (from.as_u32(), to.as_u32())));
        }
        Self((!passes.is_empty()).then(|| {
            Graph::new(function.value_count(), 0, passes).expect("edges pass the function's values")
        }))
    }

    /// What a parameter is passed, once for each edge.
    pub(crate) fn arguments(&self, parameter: Value) -> impl Iterator<Item = Value> + '_ {
        let found = self.0.as_ref().map_or(&[][..], |it| it.predecessors(parameter.as_u32()));
        found.iter().map(|&value| Value::from_u32(value))
    }

    /// The parameters that a value is passed to.
    pub(crate) fn parameters(&self, argument: Value) -> impl Iterator<Item = Value> + '_ {
        let found = self.0.as_ref().map_or(&[][..], |it| it.successors(argument.as_u32()));
        found.iter().map(|&value| Value::from_u32(value))
    }

    /// For each value, whether it is, or may be passed, a result of an instruction that `accepts`.
    pub(crate) fn values_from(
        &self,
        function: &Function,
        accepts: impl Fn(Inst) -> bool,
    ) -> Vec<bool> {
        let mut marks: Vec<bool> = (0..function.value_count())
            .map(|index| function.defining_inst(Value::from_index(index)).is_some_and(&accepts))
            .collect();
        for &(from, to) in self.0.as_ref().map_or(&[][..], Graph::edges) {
            if marks[from as usize] && !marks[to as usize] {
                self.mark([Value::from_u32(to)], &mut marks);
            }
        }
        marks
    }

    /// Marks values and the parameters that they reach.
    pub(crate) fn mark(&self, values: impl IntoIterator<Item = Value>, marks: &mut [bool]) {
        let mut pending: SmallVec<[Value; 16]> = values.into_iter().collect();
        while let Some(value) = pending.pop() {
            if !std::mem::replace(&mut marks[value.index()], true) {
                pending.extend(self.parameters(value));
            }
        }
    }
}

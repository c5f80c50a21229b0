//! What has no content: a forward analysis of the variables that are unbound on every path.

use std::borrow::Cow;

use anabranch_graph::{Analysis, Direction, Graph, solve};

use crate::analysis::BitSet;
use crate::function::Function;
use crate::ids::{Block, Inst, Value, Variable};
use crate::ownership::Flows;
use crate::syntax::{EdgeKind, Op};

pub(super) struct Contents<'a> {
    function: &'a Function,
    /// For each reachable block, the variables that are empty on entry.
    entries: Vec<Option<BitSet>>,
    /// For each value, whether it may be bound.
    pub(super) bound_values: Vec<bool>,
}

impl<'a> Contents<'a> {
    pub(super) fn new(function: &'a Function, flows: &Flows) -> Self {
        let is_bound = |inst| match function.op(inst) {
            Op::Unbound => false,
            Op::Peek(variable) => !function.is_private(variable),
            _ => true,
        };
        let bound_values = flows.values_from(function, is_bound);
        let (mut contents, graph) =
            (Self { function, entries: Vec::new(), bound_values }, function.graph());
        loop {
            let mut attempt = Attempt {
                contents: &mut contents,
                graph: &graph,
                flows,
                taken_for_unbound: Vec::new(),
            };
            let solution = solve(&graph, &mut attempt).expect("it has no limit");
            if !attempt.taken_for_unbound.iter().any(|it| attempt.contents.bound_values[it.index()])
            {
                return Self { entries: solution.into_inputs(), ..contents };
            }
        }
    }

    /// For each value, whether it may hold a reference.
    pub(super) fn owning_values(&self, flows: &Flows) -> Vec<bool> {
        let function = self.function;
        flows.values_from(function, |inst| {
            let is_bound = function.result(inst).is_some_and(|it| self.bound_values[it.index()]);
            is_bound && function.op(inst).gives_reference()
        })
    }

    pub(super) fn empty_on_entry(&self, block: Block) -> BitSet {
        self.entries[block.index()].clone().unwrap_or_default()
    }

    /// Carries the empty variables over an instruction that does not raise.
    pub(super) fn step(&self, inst: Inst, empty: &mut BitSet) {
        match self.function.op(inst) {
            Op::Store(variable) => empty.remove(variable.index()),
            Op::Restore(variable) if self.bound_values[self.function.operands(inst)[0].index()] => {
                empty.remove(variable.index())
            }
            Op::Restore(variable)
            | Op::Delete(variable)
            | Op::Clear(variable)
            | Op::ReleaseVariable(variable)
            | Op::Argument(variable) => empty.insert(variable.index()),
            _ => false,
        };
    }

    /// The empty variables on an edge, given those after the instruction that takes it.
    pub(super) fn empty_on_edge(&self, last: Inst, kind: EdgeKind, after: &BitSet) -> BitSet {
        let mut empty = after.clone();
        if let (Op::Load(variable), EdgeKind::Unwind) = (self.function.op(last), kind) {
            empty.insert(variable.index());
        }
        empty
    }
}

/// One solution, with the values that are known to be bound so far.
struct Attempt<'t, 'a> {
    contents: &'t mut Contents<'a>,
    graph: &'t Graph,
    flows: &'t Flows,
    /// What a `restore` was given. It takes another attempt if a `peek` then finds one of them.
    taken_for_unbound: Vec<Value>,
}

impl Analysis for Attempt<'_, '_> {
    type State = Option<BitSet>;

    fn direction(&self) -> Direction {
        Direction::Forward
    }

    fn bottom(&mut self) -> Self::State {
        None
    }

    fn boundary(&mut self, _: u32, state: &mut Self::State) {
        let function = self.contents.function;
        let not_passed = function.variables().filter(|&v| function.variable(v).parameter.is_none());
        *state = Some(not_passed.map(Variable::index).collect());
    }

    fn join(&mut self, into: &mut Self::State, other: &Self::State) -> bool {
        match (&mut *into, other) {
            (_, None) => false,
            (Some(known), Some(other)) => known.intersect(other),
            (None, Some(other)) => into.replace(other.clone()).is_none(),
        }
    }

    fn transfer(&mut self, node: u32, state: &mut Self::State) {
        let (function, Some(empty)) = (self.contents.function, state) else { return };
        for &inst in function.insts(Block::from_u32(node)) {
            match (function.op(inst), function.operands(inst)) {
                (Op::Peek(variable), _) if !empty.contains(variable.index()) => {
                    self.flows.mark(function.results(inst), &mut self.contents.bound_values);
                }
                (Op::Restore(_), &[value]) if !self.contents.bound_values[value.index()] => {
                    self.taken_for_unbound.push(value);
                }
                _ => {}
            }
            self.contents.step(inst, empty);
        }
    }

    fn transfer_edge<'s>(
        &mut self,
        id: u32,
        state: &'s Self::State,
    ) -> Option<Cow<'s, Self::State>> {
        let (function, source) = (self.contents.function, self.graph.edges()[id as usize].0);
        let block = Block::from_u32(source);
        let edge = function.edges(block)[(id - self.graph.outgoing_edges(source)[0]) as usize];
        let empty =
            self.contents.empty_on_edge(function.terminator(block)?, edge.kind, state.as_ref()?);
        Some(Cow::Owned(Some(empty)))
    }

    fn visit_limit(&self) -> u64 {
        u64::MAX
    }
}

//! The ways in which a function can return.
//!
//! Each is found by walking back from a `return`. At a join the walk splits if the ways in can
//! differ in what they require, and otherwise goes on from the join's dominator.

use anabranch_ir::{Block, Constant, Edge, EdgeKind, Execution, Function, Inst, Op, Value};

use super::Reader;
use crate::flow::patterns::{awaited_call, exit_method, manager_of};
use crate::flow::{Cfg, Dominance, Exits, ScopeId, Scopes};
use crate::summaries::Expr;
use crate::summaries::constants::always_raises;
use crate::summaries::model::Outcome;

const MAX_OUTCOMES: usize = 12;
const MAX_CONDITIONS: usize = 12;

/// Besides the latest call, only this many that are given a parameter are kept.
const MAX_CALLS: usize = 4;

/// The outcomes, and those that follow an exception at a `yield`.
pub(super) fn outcomes(scopes: &Scopes, scope: ScopeId) -> (Vec<Outcome>, Vec<Outcome>) {
    let function = scopes.function(scope);
    if matches!(function.info.execution, Execution::Plain | Execution::Coroutine) {
        return (from(scopes, scope, Block::ENTRY), Vec::new());
    }
    let yields =
        function.all_insts().filter(|&it| matches!(function.op(it), Op::Yield | Op::YieldFrom));
    let mut handlers: Vec<_> =
        yields.filter_map(|it| function.handler(function.block_of(it))).collect();
    handlers.dedup();
    let recoveries = handlers.into_iter().take(MAX_OUTCOMES).flat_map(|it| from(scopes, scope, it));
    (Vec::new(), recoveries.collect())
}

/// The place of an instruction that no outcome gets past. A manager that yields again after an
/// exception fails with `RuntimeError`.
fn stop_in(function: &Function, block: Block) -> Option<usize> {
    let stops = |&inst: &Inst| function.op(inst) == Op::Yield || always_raises(function, inst);
    function.insts(block).iter().position(stops)
}

fn from(scopes: &Scopes, scope: ScopeId, root: Block) -> Vec<Outcome> {
    let function = scopes.function(scope);
    let result_of = |block| {
        let last = function.terminator(block).filter(|&it| function.op(it) == Op::Return)?;
        stop_in(function, block).is_none().then(|| function.operands(last)[0])
    };
    let (exits, keeps_every_call) = (Vec::new(), root != Block::ENTRY);
    let mut walker =
        Walker { scopes, scope, function, shape: None, exits, spare: 0, keeps_every_call };
    if function.edges(root).is_empty() {
        let mut outcome = result_of(root).map(|result| walker.start(result));
        outcome.iter_mut().for_each(|outcome| walker.add_calls(root, true, outcome));
        return outcome.into_iter().collect();
    }
    let mut cfg = Cfg::default();
    cfg.trace(function, root, |block| {
        let mut exits = Exits::all(function, block);
        stop_in(function, block).into_iter().for_each(|it| exits.stop_at(function, block, it));
        exits
    });
    let shape = Dominance::new(function, cfg);
    let returns: Vec<_> =
        shape.graph.nodes().filter_map(|it| Some((it, result_of(shape.block(it))?))).collect();
    if returns.len() > MAX_OUTCOMES {
        let results = returns.iter().map(|it| Reader::brief(scopes, scope).value(it.1));
        let result =
            if returns.len() > 4 * MAX_OUTCOMES { Expr::Unknown } else { Expr::choice(results) };
        return vec![Outcome::of(result)];
    }
    walker.exits = vec![0; shape.graph.node_count()];
    for &node in shape.tree.preorder().iter().rev() {
        let is_exit = shape.graph.successors(node).is_empty();
        walker.exits[node as usize] += u32::from(is_exit);
        if let Some(parent) = shape.tree.immediate_dominator(node) {
            walker.exits[parent as usize] += walker.exits[node as usize];
        }
    }
    (walker.shape, walker.spare) = (Some(&shape), MAX_OUTCOMES - returns.len());
    let mut pending: Vec<_> =
        returns.into_iter().map(|(node, it)| (node, true, walker.start(it))).collect();
    let mut outcomes = Vec::new();
    while let Some((node, is_whole, mut outcome)) = pending.pop() {
        walker.add_calls(shape.block(node), is_whole, &mut outcome);
        match node {
            0 => outcomes.extend(Some(outcome).filter(|it| !outcomes.contains(it))),
            _ => walker.step_back(node, outcome, &mut pending),
        }
    }
    outcomes
}

struct Walker<'w, 'a> {
    scopes: &'w Scopes<'a>,
    scope: ScopeId,
    function: &'a Function,
    shape: Option<&'w Dominance>,
    /// How many ways out of the function each node dominates.
    exits: Vec<u32>,
    /// How many more outcomes there may be.
    spare: usize,
    /// After a manager's handler comes the code for when nothing was raised, so a call that never
    /// returns need not be the latest.
    keeps_every_call: bool,
}

impl Walker<'_, '_> {
    fn read(&self, value: Value) -> Expr {
        Reader::brief(self.scopes, self.scope).value(value)
    }

    fn start(&self, result: Value) -> Outcome {
        let mut outcome = Outcome::of(Reader::new(self.scopes, self.scope).value(result));
        let last =
            self.function.defining_inst(result).and_then(|it| awaited_call(self.function, it));
        outcome.calls.extend(last.map(|_| outcome.result.clone()));
        outcome
    }

    fn call_statements(&self, block: Block, is_whole: bool) -> impl Iterator<Item = Inst> {
        let insts = self.function.insts(block).iter().rev().skip(usize::from(!is_whole));
        let is_call = |&&inst: &&Inst| {
            matches!(self.function.op(inst), Op::Call(_) | Op::CallSpread | Op::Await(_))
                && self.function.origin(inst).role != anabranch_ir::Role::Implicit
                && self.scopes.users(self.scope).is_call_statement(self.function, inst)
        };
        insts.filter(is_call).copied()
    }

    fn add_calls(&self, block: Block, is_whole: bool, outcome: &mut Outcome) {
        for call in self.call_statements(block, is_whole).take(2 * MAX_CALLS) {
            if outcome.calls.len() > MAX_CALLS {
                break;
            }
            let expr = self.read(self.function.result(call).expect("a call has a result"));
            let is_given_a_parameter = matches!(&expr, Expr::Call(call)
                if call.arguments.iter().any(|it| matches!(it, Expr::Parameter(_))));
            if outcome.calls.is_empty() || is_given_a_parameter || self.keeps_every_call {
                outcome.calls.push(expr);
            }
        }
    }

    fn step_back(&mut self, node: u32, outcome: Outcome, pending: &mut Vec<(u32, bool, Outcome)>) {
        let shape = self.shape.expect("there are several blocks");
        let ways = shape.graph.predecessors(node).iter().copied().filter(|&from| from < node);
        let (count, above) =
            (ways.clone().count(), shape.tree.immediate_dominator(node).unwrap_or(0));
        if count > 1 {
            let has_way_out = self.exits[above as usize] > self.exits[node as usize];
            let has_call = |from| self.ends_with_call(shape, from);
            if count - 1 > self.spare || !(has_way_out || ways.clone().any(has_call)) {
                return pending.push((above, false, outcome));
            }
            self.spare -= count - 1;
        }
        for (from, mut outcome) in ways.zip(std::iter::repeat_n(outcome, count)) {
            let (block, target) = (shape.block(from), shape.block(node));
            let edge = self.function.edges(block).iter().find(|edge| edge.target == target);
            let edge = edge.expect("it is a predecessor");
            self.add_condition(block, edge, &mut outcome);
            pending.push((from, edge.kind != EdgeKind::Unwind, outcome));
        }
    }

    /// Under a handler, a call ends the block before the one that jumps.
    fn ends_with_call(&self, shape: &Dominance, node: u32) -> bool {
        let has_call = |node| self.call_statements(shape.block(node), true).next().is_some();
        has_call(node) || matches!(*shape.graph.predecessors(node), [only] if has_call(only))
    }

    fn add_condition(&self, block: Block, edge: &Edge, outcome: &mut Outcome) {
        let (EdgeKind::True | EdgeKind::False, Some(branch)) =
            (edge.kind, self.function.terminator(block))
        else {
            return;
        };
        let holds = edge.kind == EdgeKind::True;
        if let Some(exit) = exit_method(self.function, branch) {
            let manager = manager_of(self.function, exit).map_or(Expr::Unknown, |it| self.read(it));
            return outcome.swallowers.extend(holds.then_some(manager));
        }
        let condition = self.read(self.function.operands(branch)[0]);
        let is_vague = condition.any(&mut |part| {
            matches!(part, Expr::Unknown | Expr::Choice(_) | Expr::Each(_) | Expr::Declared(_))
        });
        let is_constant = matches!(condition, Expr::Constant(Constant::Bool(_)));
        if !is_vague && !is_constant && outcome.conditions.len() < MAX_CONDITIONS {
            outcome.conditions.push((condition, holds));
        }
    }
}

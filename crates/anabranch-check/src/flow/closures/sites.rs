//! Which closure a value is, and where it runs.

use anabranch_ir::{
    Block, CompareOp, Constant, Execution, Function, FunctionKind, Inst, Op, ParameterKind, Span,
    Storage, Value, Variable,
};
use fixedbitset::FixedBitSet;
use smallvec::{SmallVec, smallvec};

use super::copy::{Frame, Inliner};
use crate::flow::ScopeId;
use crate::flow::patterns::{class_body, encloses, is_eager, producer};

/// How deeply closures are inlined in one another.
const MAX_DEPTH: usize = 6;

/// Inlining stops once the copy has this many instructions more than the original.
const MAX_GROWTH: usize = 20_000;

#[derive(Clone)]
pub(super) struct Closure {
    scope: ScopeId,
    captured: SmallVec<[Variable; 4]>,
    /// It has been called with these arguments, and is a generator or a coroutine.
    suspended: Option<SmallVec<[Value; 2]>>,
}

/// The closures that a value or a variable can be. Where there is a choice, each has a tag
/// variable and the number which that holds when it is the one.
pub(super) type Held = SmallVec<[(usize, Option<(Variable, i64)>); 1]>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Timing {
    /// The instruction is a call of it, or awaits it.
    Instead,
    /// It runs as the instruction does: it is the body of a class.
    Now,
    /// The instruction may run it.
    Perhaps,
    /// It escapes, and may run at any time from here on.
    Later,
}

impl Inliner<'_, '_> {
    /// Gives a tag to each variable that holds a closure after only some of its assignments.
    pub(super) fn add_tags(&mut self, frame: &Frame) {
        let (function, definitions) = (frame.function, self.scopes.definitions(frame.scope));
        for variable in function.variables() {
            let stores = definitions.of_variable(variable);
            let is_closure = |&store: &Inst| makes_closure(function, function.operands(store)[0]);
            let is_parameter = function.variable(variable).parameter.is_some();
            if stores.len() + usize::from(is_parameter) > 1 && stores.iter().any(is_closure) {
                let tag = self.hidden_variable();
                self.set_tag(tag, -1);
                self.tags.insert(frame.variables[variable.index()], tag);
            }
        }
    }

    fn set_tag(&mut self, tag: Variable, number: i64) {
        let number = self.add_constant(Constant::Int(number));
        self.add(Op::Store(tag), &[number], Span::NONE);
    }

    /// Notes where closures are after an instruction has been copied.
    pub(super) fn track_closures(&mut self, frame: &Frame, inst: Inst, copy: Inst) {
        let (op, operands) = (self.copy.op(copy), self.copy.operands(copy));
        let held = operands.first().and_then(|first| self.in_values.get(first)).cloned();
        let result = match (frame.function.op(inst), op) {
            (Op::MakeFunction(child), _) => {
                let cell = |&cell: &Value| producer(&self.copy, cell)?.0.variable();
                let captured = operands.iter().map(cell).collect::<Option<_>>();
                let scope = self.scopes.child(frame.scope, child);
                let is_annotation =
                    self.scopes.function(scope).info.kind == FunctionKind::Annotation;
                self.follows_every_call &= captured.is_some();
                captured.filter(|_| !is_annotation).map(|captured| {
                    self.closures.push(Closure { scope, captured, suspended: None });
                    smallvec![(self.closures.len() - 1, None)]
                })
            }
            (_, Op::Load(variable) | Op::LoadBound(variable) | Op::Peek(variable)) => {
                self.in_variables.get(&variable).cloned()
            }
            (_, Op::Store(variable)) => {
                let tag = self.tags.get(&variable).map(|&tag| (tag, copy.index() as i64));
                tag.into_iter().for_each(|(tag, number)| self.set_tag(tag, number));
                for (closure, inner) in held.into_iter().flatten() {
                    self.in_variables.entry(variable).or_default().push((closure, inner.or(tag)));
                }
                None
            }
            (_, Op::Call(_) | Op::CallSpread) => {
                let arguments = positional(&self.copy, op, operands).into();
                held.map(|held| self.suspend(held, arguments)).filter(|held| !held.is_empty())
            }
            _ => None,
        };
        self.in_values.extend(self.copy.result(copy).zip(result));
    }

    /// What calling these closures gives, for those that are generators or coroutines.
    fn suspend(&mut self, mut held: Held, arguments: SmallVec<[Value; 2]>) -> Held {
        held.retain(|(closure, _)| !self.runs_when_called(*closure));
        for (closure, _) in &mut held {
            let suspended =
                Closure { suspended: Some(arguments.clone()), ..self.closures[*closure].clone() };
            *closure = self.closures.len();
            self.closures.push(suspended);
        }
        held
    }

    fn runs_when_called(&self, closure: usize) -> bool {
        self.scopes.function(self.closures[closure].scope).info.execution == Execution::Plain
    }

    /// Whether a generator may wait, before it reads a cell, for a loop over it to assign that.
    fn waits_for_its_loop(&self, closure: usize) -> bool {
        let Closure { scope, ref captured, ref suspended } = self.closures[closure];
        let (host, definitions) =
            (self.scopes.function(self.scope), self.scopes.definitions(self.scope));
        let mut cells = captured.iter().filter(|it| self.cells.contains(it.index()));
        suspended.is_some()
            && self.scopes.kind(scope) == FunctionKind::Function
            && cells.any(|&cell| encloses(host, self.site, definitions.of_variable(cell)))
    }

    /// Whether a closure can touch one of the cells, itself or through closures that it captures.
    fn matters(&self, closure: usize) -> bool {
        let mut seen = FixedBitSet::with_capacity(self.closures.len());
        let mut pending = vec![closure];
        while let Some(closure) = pending.pop() {
            for cell in self.closures[closure].captured.iter().filter(|_| !seen[closure]) {
                if self.cells.contains(cell.index()) {
                    return true;
                }
                pending
                    .extend(self.in_variables.get(cell).into_iter().flatten().map(|held| held.0));
            }
            seen.insert(closure);
        }
        false
    }

    fn timing(&self, frame: &Frame, inst: Inst, position: usize, closure: usize) -> Option<Timing> {
        let function = frame.function;
        let is_suspended = self.closures[closure].suspended.is_some();
        Some(match function.op(inst) {
            Op::Store(variable) if function.variable(variable).storage != Storage::Free => {
                return None;
            }
            Op::SetFunction(_) if position == 0 => return None,
            Op::Keep | Op::Is | Op::IsNot | Op::Truth | Op::Not | Op::Jump | Op::Branch => {
                return None;
            }
            Op::Call(_) | Op::CallSpread if position == 0 => {
                return (self.runs_when_called(closure) && !is_suspended)
                    .then_some(Timing::Instead);
            }
            Op::Call(_) if position == 1 && class_body(function, inst).is_some() => Timing::Now,
            Op::Await(_) | Op::YieldFrom if is_suspended => Timing::Instead,
            Op::Iter | Op::AsyncIter if self.waits_for_its_loop(closure) => Timing::Later,
            Op::Iter | Op::AsyncIter | Op::Unpack(_) | Op::ListExtend | Op::In | Op::NotIn => {
                Timing::Perhaps
            }
            Op::Call(_) if is_eager(function, function.operands(inst)[0]) => Timing::Perhaps,
            _ => Timing::Later,
        })
    }

    /// Inlines the closures among an instruction's operands. Gives the instruction's result if
    /// that took the instruction's place.
    pub(super) fn run_closures(
        &mut self,
        frame: &Frame,
        inst: Inst,
        op: Op,
        operands: &[Value],
    ) -> Option<Value> {
        let span = frame.function.span(inst);
        let mut calls = Held::new();
        for (position, operand) in operands.iter().enumerate() {
            for (closure, tag) in self.in_values.get(operand).cloned().unwrap_or_default() {
                let timing = self.timing(frame, inst, position, closure);
                let Some(timing) = timing.filter(|_| self.matters(closure)) else { continue };
                let can_copy = self.can_copy(closure);
                self.follows_every_call &=
                    can_copy && matches!(timing, Timing::Instead | Timing::Now);
                match timing {
                    _ if !can_copy => {}
                    Timing::Instead => calls.push((closure, tag)),
                    _ => self.run_beside(closure, tag, timing, span),
                }
            }
        }
        if calls.is_empty() {
            return None;
        }
        let arguments = positional(&self.copy, op, operands);
        let (end, mut is_open) = (self.copy.add_block(), true);
        let result = self.copy.add_block_parameter(end);
        for (closure, tag) in calls {
            let otherwise = tag.map(|tag| self.require_tag(tag));
            // Arguments that no parameter is given here may still be changed by the closure.
            if arguments.len() + 1 < operands.len() {
                self.emit(frame, inst, op, operands);
            }
            self.copy_closure(closure, arguments, end, span);
            is_open = otherwise.is_some();
            let Some(otherwise) = otherwise else { break };
            self.block = otherwise;
        }
        if is_open {
            let call = self.emit(frame, inst, op, operands);
            let value = self.copy.result(call)?;
            self.jump(end, &[value]);
        }
        self.block = end;
        Some(result)
    }

    fn can_copy(&self, closure: usize) -> bool {
        let limit = self.scopes.function(self.scope).inst_count() * 2 + MAX_GROWTH;
        self.running.len() < MAX_DEPTH
            && !self.running.contains(&self.closures[closure].scope)
            && self.copy.inst_count() < limit
    }

    fn require_tag(&mut self, (tag, number): (Variable, i64)) -> Block {
        let pair = [self.add_value(Op::Peek(tag), &[]), self.add_constant(Constant::Int(number))];
        let is_it = self.add_value(Op::Compare(CompareOp::Equal), &pair);
        self.require(is_it)
    }

    /// Inlines a closure before the instruction that is handed it.
    fn run_beside(
        &mut self,
        closure: usize,
        tag: Option<(Variable, i64)>,
        timing: Timing,
        span: Span,
    ) {
        let mut skipping: SmallVec<[_; 2]> =
            tag.map(|tag| self.require_tag(tag)).into_iter().collect();
        if timing != Timing::Now {
            let unknown = self.add_value(Op::Namespace, &[]);
            skipping.push(self.require(unknown));
        }
        let strict = self.lenient.clone();
        if timing == Timing::Later {
            for cell in self.cells.ones().map(Variable::from_index) {
                if self.may_be_assigned_later(cell) {
                    self.lenient.grow_and_insert(cell.index());
                }
            }
        }
        let returned = self.copy.add_block();
        self.copy.add_block_parameter(returned);
        self.copy_closure(closure, &[], returned, span);
        self.lenient = strict;
        let end = self.copy.add_block();
        for block in skipping.into_iter().chain([returned]) {
            self.block = block;
            self.jump(end, &[]);
        }
        self.block = end;
    }

    fn copy_closure(&mut self, closure: usize, arguments: &[Value], exit: Block, span: Span) {
        let Closure { scope, captured, suspended } = self.closures[closure].clone();
        let function = self.scopes.function(scope);
        self.add(Op::Nop, &[], span);
        let mut captured = captured.into_iter();
        let variables: Vec<_> = (function.variables())
            .map(|variable| {
                let is_free = function.variable(variable).storage == Storage::Free;
                is_free.then(|| captured.next()).flatten().unwrap_or_else(|| self.hidden_variable())
            })
            .collect();
        let mut arguments = suspended.as_deref().unwrap_or(arguments).iter();
        for parameter in function.parameters() {
            let is_positional =
                function.variable(parameter).parameter <= Some(ParameterKind::Positional);
            let variable = variables[parameter.index()];
            match arguments.next().filter(|_| is_positional) {
                Some(&argument) => self.add(Op::Store(variable), &[argument], Span::NONE),
                None => self.add(Op::Clear(variable), &[], Span::NONE),
            };
        }
        self.running.push(scope);
        self.copy_function(scope, variables, Some(exit));
        self.running.pop();
    }

    fn may_be_assigned_later(&mut self, cell: Variable) -> bool {
        let function = self.scopes.function(self.scope);
        let stores = self.scopes.definitions(self.scope).of_variable(cell);
        let block = function.block_of(self.site);
        let rest = function.insts(block).iter().skip_while(|&&inst| inst != self.site);
        let before =
            self.before_assignment.entry(cell).or_insert_with(|| leading_to(function, stores));
        before[block.index()]
            || rest.into_iter().any(|&inst| function.op(inst) == Op::Store(cell))
            || self.scopes.rebound_by_closures(self.scope).contains(function.variable_name(cell))
    }
}

/// The blocks from whose end one of the instructions can be reached.
fn leading_to(function: &Function, insts: &[Inst]) -> FixedBitSet {
    let graph = function.graph();
    let mut found = FixedBitSet::with_capacity(function.block_count());
    let mut pending: Vec<_> =
        insts.iter().map(|&inst| function.block_of(inst).index() as u32).collect();
    while let Some(block) = pending.pop() {
        pending.extend(graph.predecessors(block).iter().filter(|&&from| !found.put(from as usize)));
    }
    found
}

fn makes_closure(function: &Function, value: Value) -> bool {
    let is_function = |value| matches!(producer(function, value), Some((Op::MakeFunction(_), _)));
    is_function(value)
        || matches!(
            producer(function, value),
            Some((Op::Call(_), &[callee, ..])) if is_function(callee)
        )
}

fn positional<'v>(function: &Function, op: Op, operands: &'v [Value]) -> &'v [Value] {
    match op {
        Op::Call(keywords) => &operands[1..operands.len() - function.names(keywords).len()],
        _ => &[],
    }
}

//! Stage three: runs the steps on a stack of IR values. Nothing here knows a version.

mod control;
mod joins;
mod roles;
mod stack;
mod variables;

use anabranch_ir::{Block, Builder, Execution, Function, Inst, Op, Role, Value};
use smallvec::SmallVec;

pub(crate) use self::joins::Joining;
use self::joins::Joins;
use self::stack::{Slot, Stack};
use self::variables::Binding;
use crate::code::Code;
use crate::constants::Constants;
use crate::decode::Instruction;
use crate::error::{Fault, Result, bail};
use crate::steps::{Label, Located, Program, Step};

struct Lifter<'a, 'p> {
    code: &'p Code<'a>,
    program: &'p Program<'p>,
    constants: &'p mut Constants<'a>,
    builder: Builder,
    stack: Stack<'p>,
    joins: Joins<'p>,
    bindings: Vec<Binding>,
    handler_depths: Vec<Option<u32>>,
    /// The segment being lifted.
    segment: Label,
    /// The role of the step being lifted.
    role: Role,
    /// The last instruction on this path that did any work.
    latest: Option<Inst>,
}

/// Fills in `function`, or gives `None` if that takes [`Joining::Cautious`]. `observe` sees each
/// instruction that has steps, with the depth of the stack before them.
pub(crate) fn lift<'a>(
    code: &Code<'a>,
    program: &Program<'_>,
    mut function: Function,
    constants: &mut Constants<'a>,
    joining: Joining,
    mut observe: impl FnMut(&Instruction, usize),
) -> Result<Option<Function>> {
    let budget = &code.stream.budget;
    let bindings = variables::declare(code, &program.saved_slots, &mut function);
    let mut lifter = Lifter {
        code,
        program,
        constants,
        builder: Builder::new(function),
        stack: Stack::new(budget),
        joins: Joins::new(program, joining, budget),
        bindings,
        handler_depths: program.handler_depths.clone(),
        segment: 0,
        role: Role::Implicit,
        latest: None,
    };
    let mut next = lifter.go_to(0)?;
    loop {
        let label = match next {
            Some(label) => label,
            None => match lifter.open_next_segment()? {
                Some(label) => label,
                None => break,
            },
        };
        next = lifter.segment(label, &mut observe)?;
    }
    Ok((!lifter.joins.needs_caution).then(|| lifter.finish()))
}

impl Lifter<'_, '_> {
    /// Lifts a segment. Gives the one that goes on in the same block, if any does.
    fn segment(
        &mut self,
        label: Label,
        observe: &mut impl FnMut(&Instruction, usize),
    ) -> Result<Option<Label>> {
        let program = self.program;
        let range = &program.segments[label as usize].steps;
        let mut steps = &program.steps[range.start as usize..range.end as usize];
        self.enter(label)?;
        let mut current = None;
        while let Some(&Located { step, instruction: index, role }) = steps.split_off_first() {
            let instruction = &program.instructions[index as usize];
            if current.replace(index) != Some(index) {
                self.builder.set_span(instruction.span);
                self.builder.set_offset(Some(instruction.offset));
                if role != Role::Implicit {
                    observe(instruction, self.stack.slots().len());
                }
            }
            self.role = role;
            let blame = |fault: Fault| fault.at(instruction.offset);
            match step {
                Step::Jump(target) => return self.jump(target).map_err(blame),
                Step::Leap(target) => return self.leap(target).map(|()| None).map_err(blame),
                Step::Branch { when, target } => {
                    self.branch(when, target, &mut steps).map_err(blame)?;
                }
                Step::Stray if index as usize + 1 == program.instructions.len() => {
                    return Err(blame(Fault::new("control runs past the end of the bytecode")));
                }
                Step::Stray => {
                    let name = instruction.opcode.name();
                    return Err(blame(Fault::new(format!("no compiler puts {name} here"))));
                }
                _ => self.step(step).map_err(blame)?,
            }
        }
        Ok(None)
    }

    #[inline]
    fn step(&mut self, step: Step) -> Result<()> {
        match step {
            Step::Apply(op, count) => self.apply(op, count)?,
            Step::Constant(id) => {
                let constant = self.builder.function_mut().add_constant(self.constants.get(id)?);
                self.apply(Op::Const(constant), 0)?;
            }
            Step::Truth => {
                let truth = self.pop_truth()?;
                self.stack.push(Slot::Value(truth));
            }
            Step::Fast(access, slot) => self.access(access, slot, false)?,
            Step::Deref(access, slot) => self.access(access, slot, true)?,
            Step::Save { slot, is_cell } => self.save(slot, is_cell)?,
            Step::Null => self.stack.push(Slot::Null),
            Step::Copy(depth) => self.stack.push(self.stack.peek(depth)?),
            Step::Swap(depth) => {
                self.stack.top_mut(depth)?.swap(0, depth as usize - 1);
                if self.latest.is_some_and(|it| self.builder.function().op(it) == Op::PushHandled) {
                    self.expect_handler()?;
                }
            }
            Step::Raise(depth) => self.stack.top_mut(depth)?.rotate_left(1),
            Step::Sink(depth) => self.stack.top_mut(depth)?.rotate_right(1),
            Step::Pop => match self.stack.pop()? {
                Slot::Value(value) if self.would_die_early(value) => self.keep(&[value]),
                Slot::Value(_) | Slot::Null => {}
                Slot::Saved { .. } => bail!("a saved variable is dropped, not put back"),
            },
            Step::Discard(count) => drop(self.stack.pop_many(count)?),
            Step::Protect { handler, extra } => self.protect(handler, extra)?,
            Step::Next { is_async, iterator, done, exhausted } => {
                let op = if is_async { Op::AsyncNext } else { Op::Next };
                if is_async {
                    self.check_suspension(op)?;
                }
                self.next(op, iterator.into(), done, exhausted)?;
            }
            Step::Jump(_) | Step::Leap(_) | Step::Branch { .. } | Step::Stray => {
                unreachable!("they can end the segment, so its loop handles them")
            }
        }
        Ok(())
    }

    fn apply(&mut self, op: Op, count: u32) -> Result<()> {
        let mut operands = SmallVec::<[Value; 8]>::new();
        if count != 0 {
            let is_call = matches!(op, Op::Call(_) | Op::CallSpread);
            for slot in self.stack.pop_many(count)? {
                match slot {
                    Slot::Null if is_call => {}
                    _ => operands.push(value_of(slot)?),
                }
            }
        }
        self.prepare(op, &mut operands)?;
        if self.role == Role::Plain {
            self.role = roles::of_operation(self.builder.function(), op, &operands);
        }
        let inst = self.emit(op, &operands)?;
        let results = self.builder.function().results(inst).map(Slot::Value);
        if matches!(op, Op::Unpack(_) | Op::UnpackStar(..)) {
            results.rev().for_each(|result| self.stack.push(result));
        } else {
            results.for_each(|result| self.stack.push(result));
        }
        Ok(())
    }

    /// Checks what the stack cannot, and does what must come just before an operation.
    #[inline]
    fn prepare(&mut self, op: Op, operands: &mut [Value]) -> Result<()> {
        let count = operands.len();
        let fits = match op {
            Op::Call(keywords) => {
                if let [callee, argument] = operands {
                    *argument = self.argument_for(*callee, *argument)?;
                }
                count > self.builder.function().names(keywords).len()
            }
            Op::Dict => count.is_multiple_of(2),
            Op::CallSpread | Op::Slice => op.operand_counts().contains(&count),
            Op::Unpack(_) | Op::UnpackStar(..) => {
                self.code.stream.budget.spend(op.result_count())?;
                true
            }
            Op::Raise | Op::Reraise => {
                self.keep_until_unwound()?;
                count <= 2
            }
            Op::Yield | Op::YieldFrom | Op::Await(_) => return self.check_suspension(op),
            _ => true,
        };
        if !fits {
            bail!("`{}` cannot take {count} operands", op.word());
        }
        Ok(())
    }

    fn check_suspension(&self, op: Op) -> Result<()> {
        use Execution::*;
        match (op, self.builder.function().info.execution) {
            (Op::Yield, Generator | AwaitableGenerator | AsyncGenerator)
            | (Op::YieldFrom, Generator | AwaitableGenerator)
            | (Op::Await(_) | Op::AsyncNext, Coroutine | AsyncGenerator) => Ok(()),
            (_, execution) => bail!("`{}` is in code whose flags say `{execution}`", op.word()),
        }
    }

    /// See [`Program::on_argument`].
    fn argument_for(&mut self, callee: Value, argument: Value) -> Result<Value> {
        let function = self.builder.function();
        if !self.program.on_argument.is_empty()
            && let Some(inst) = function.defining_inst(callee)
            && let Op::MakeFunction(child) = function.op(inst)
            && let Some(op) = self.program.on_argument[child.index()]
        {
            let inst = self.emit(op, &[argument])?;
            return Ok(self.builder.function().result(inst).expect("it gives an iterator"));
        }
        Ok(argument)
    }

    #[inline]
    fn emit(&mut self, op: Op, operands: &[Value]) -> Result<Inst> {
        let block = self.block();
        let inst = self.builder.with_role(self.role).emit(op, operands);
        self.latest = if op == Op::Nop { self.latest } else { Some(inst) };
        if self.builder.handler().is_some() && op.properties().raises() {
            self.note_unwind_edge(block)?;
        }
        Ok(inst)
    }

    #[inline]
    fn block(&self) -> Block {
        self.builder.current_block().expect("no step follows one that ends its segment")
    }

    fn pop_truth(&mut self) -> Result<Value> {
        let value = value_of(self.stack.pop()?)?;
        let block = self.block();
        let truth = self.builder.truth(value);
        if truth != value {
            self.latest = self.builder.function().defining_inst(truth);
            self.note_unwind_edge(block)?;
        }
        Ok(truth)
    }

    /// In the IR a value dies at its last use, but on CPython's stack only when it is popped. The
    /// difference shows when a loop ends early and its generator has a `finally`.
    fn would_die_early(&self, value: Value) -> bool {
        let function = self.builder.function();
        let definition = function.defining_inst(value);
        let was_just_used = self.latest.is_some_and(|latest| {
            definition == Some(latest)
                || function.operands(latest).last() == Some(&value)
                || function.operands(latest).first() == Some(&value)
        });
        let is_held_elsewhere = |inst| match function.op(inst) {
            Op::Const(_) | Op::Catch | Op::PushHandled | Op::Import(..) | Op::ImportFrom(_) => true,
            op => op.properties().gives_bool(),
        };
        !was_just_used && !definition.is_some_and(is_held_elsewhere)
    }

    fn keep(&mut self, values: &[Value]) {
        self.builder.with_role(Role::Implicit).emit(Op::Keep, values);
    }

    fn finish(self) -> Function {
        let mut function = self.builder.finish();
        // A handler that needs more of the stack than there ever is was never lifted.
        if !self.handler_depths.is_empty() {
            for block in function.blocks() {
                let first = function.handler(block).map(|handler| function.insts(handler)[0]);
                if first.is_some_and(|inst| function.op(inst) != Op::Catch) {
                    function.set_handler(block, None);
                }
            }
        }
        function.pin_reflected_variables();
        function
    }
}

#[inline]
fn value_of(slot: Slot) -> Result<Value> {
    match slot {
        Slot::Value(value) => Ok(value),
        Slot::Null => Err(Fault::new("an operand is a NULL, not a value")),
        Slot::Saved { .. } => Err(Fault::new("an operand is a saved variable, not a value")),
    }
}

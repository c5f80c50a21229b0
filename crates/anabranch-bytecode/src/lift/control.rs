//! Edges: jumps, branches, loops and unwinding.

use anabranch_ir::{Block, Op, Role, Value};
use smallvec::SmallVec;

use super::joins::Arrival;
use super::stack::{Slot, Snapshot};
use super::{Lifter, roles, value_of};
use crate::error::{Fault, Result, bail};
use crate::steps::{Exhausted, Label, Located, Step};

impl Lifter<'_, '_> {
    /// Starts the block of the next segment that edges have arrived at.
    pub(super) fn open_next_segment(&mut self) -> Result<Option<Label>> {
        let Some(label) = self.joins.next_ready() else { return Ok(None) };
        let opened = self.joins.open(label, self.builder.function_mut(), &mut self.stack);
        self.latest = opened.map_err(|fault| {
            let first = self.program.segments[label as usize].steps.start;
            let instruction = self.program.steps[first as usize].instruction;
            fault.at(self.program.instructions[instruction as usize].offset)
        })?;
        let block = self.block_of(label);
        self.builder.start_block(block);
        Ok(Some(label))
    }

    pub(super) fn enter(&mut self, label: Label) -> Result<()> {
        self.segment = label;
        let handler = self.handler().map(|handler| self.block_of(self.landing(handler)));
        self.builder.set_handler(handler);
        // What `push_handled` gives takes the place of the exception, which the handler must see.
        let steps = &self.program.segments[label as usize].steps;
        let mut first = self.program.steps[steps.start as usize..steps.end as usize].iter().take(2);
        if first.any(|it| matches!(it.step, Step::Apply(Op::PushHandled, _))) {
            return Ok(());
        }
        self.expect_handler()
    }

    /// Has the segment's handler lifted with the present stack, unless it already will be.
    pub(super) fn expect_handler(&mut self) -> Result<()> {
        if let Some(handler) = self.handler()
            && !self.joins.is_awaited(self.landing(handler))
            && let Some(depth) = self.handler_depths[handler as usize]
            && depth as usize <= self.stack.slots().len()
        {
            let stack = self.stack.snapshot_to(depth)?;
            self.joins.expect(self.landing(handler), stack);
        }
        Ok(())
    }

    fn handler(&self) -> Option<u32> {
        self.program.segments[self.segment as usize].handler
    }

    fn landing(&self, handler: u32) -> Label {
        (self.program.segments.len() - self.handler_depths.len()) as Label + handler
    }

    fn block_of(&mut self, label: Label) -> Block {
        self.joins.block(label, self.builder.function_mut())
    }

    fn arrive(&mut self, label: Label, block: Block, edge: u8, stack: Snapshot) -> Result<()> {
        let arrival = Arrival { block, edge, stack, latest: self.latest };
        self.joins.arrive(label, arrival, self.builder.function_mut(), &self.stack)
    }

    /// Goes to a segment, and gives it back if it can go on in this block.
    pub(super) fn go_to(&mut self, target: Label) -> Result<Option<Label>> {
        if self.joins.has_one_way_in(target) {
            return Ok(Some(target));
        }
        self.end_with_jump(target).map(|()| None)
    }

    fn end_with_jump(&mut self, target: Label) -> Result<()> {
        let (from, to, stack) = (self.block(), self.block_of(target), self.stack.snapshot()?);
        self.builder.with_role(self.role).jump(to, &[]);
        self.arrive(target, from, 0, stack)
    }

    pub(super) fn leap(&mut self, target: Label) -> Result<()> {
        self.poll_before(target)?;
        self.end_with_jump(target)
    }

    pub(super) fn jump(&mut self, target: Label) -> Result<Option<Label>> {
        self.poll_before(target)?;
        self.go_to(target)
    }

    fn needs_poll(&self, target: Label) -> bool {
        self.handler().is_some() && self.joins.closes_loop(self.segment, target)
    }

    fn poll_before(&mut self, target: Label) -> Result<()> {
        if self.needs_poll(target) {
            let role = std::mem::replace(&mut self.role, Role::Implicit);
            self.emit(Op::Poll, &[])?;
            self.role = role;
        }
        Ok(())
    }

    /// If all that is left of the segment is to fall into a join, the branch goes straight there,
    /// and `rest` is emptied.
    pub(super) fn branch(
        &mut self,
        when: bool,
        target: Label,
        rest: &mut &[Located],
    ) -> Result<()> {
        let condition = self.pop_truth()?;
        self.poll_before(target)?;
        if roles::is_exit_result(self.builder.function(), condition) {
            self.role = Role::Suppression;
        }
        let join = match **rest {
            [Located { step: Step::Jump(next), role: Role::Implicit, .. }] => Some(next),
            _ => None,
        };
        let join = join.filter(|&next| !self.joins.has_one_way_in(next) && !self.needs_poll(next));
        let (from, taken, stack) = (self.block(), self.block_of(target), self.stack.snapshot()?);
        let other = match join {
            Some(next) => self.block_of(next),
            None => self.builder.create_block(),
        };
        let (if_true, if_false) = if when { (taken, other) } else { (other, taken) };
        self.builder.with_role(self.role).branch(condition, (if_true, &[]), (if_false, &[]));
        self.arrive(target, from, u8::from(!when), stack)?;
        match join {
            Some(next) => {
                *rest = &[];
                self.arrive(next, from, u8::from(when), stack)?;
            }
            None => self.builder.start_block(other),
        }
        Ok(())
    }

    pub(super) fn next(
        &mut self,
        op: Op,
        depth: u32,
        done: Label,
        exhausted: Exhausted,
    ) -> Result<()> {
        let iterator = value_of(self.stack.peek(depth)?)?;
        let (from, end, body) = (self.block(), self.block_of(done), self.builder.create_block());
        let inst = self.builder.terminate(op, &[iterator], &[(body, &[]), (end, &[])]);
        self.latest = Some(inst);
        self.note_unwind_edge(from)?;
        let stack = match exhausted {
            Exhausted::PopIterator => {
                self.stack.snapshot_to(self.stack.slots().len() as u32 - 1)?
            }
            Exhausted::Unchanged => self.stack.snapshot()?,
            Exhausted::PushNull => {
                self.stack.push(Slot::Null);
                let stack = self.stack.snapshot()?;
                self.stack.pop()?;
                stack
            }
        };
        self.arrive(done, from, 1, stack)?;
        self.builder.start_block(body);
        let item = self.builder.function().result(inst).expect("it gives an item");
        self.stack.push(Slot::Value(item));
        Ok(())
    }

    pub(super) fn protect(&mut self, handler: u32, extra: i8) -> Result<()> {
        let Some(depth) = (self.stack.slots().len() as u32).checked_add_signed(extra.into()) else {
            bail!("the stack underflows");
        };
        if *self.handler_depths[handler as usize].get_or_insert(depth) != depth {
            bail!("a handler is set up at unequal stack depths");
        }
        Ok(())
    }

    /// How much of the stack outlives an exception raised here.
    fn kept_depth(&self) -> Result<u32> {
        let Some(handler) = self.handler() else { return Ok(0) };
        self.handler_depths[handler as usize].ok_or_else(|| Fault::new("a handler is not set up"))
    }

    /// The builder has just ended `block` with an operation that can raise.
    pub(super) fn note_unwind_edge(&mut self, block: Block) -> Result<()> {
        let Some(handler) = self.handler() else { return Ok(()) };
        let edge = self.builder.function().edges(block).len() as u8 - 1;
        let stack = self.stack.snapshot_to(self.kept_depth()?)?;
        let arrival = Arrival { block, edge, stack, latest: None };
        self.joins.arrive(self.landing(handler), arrival, self.builder.function_mut(), &self.stack)
    }

    /// Before a `raise`: what the exception will pop lives until then.
    pub(super) fn keep_until_unwound(&mut self) -> Result<()> {
        let popped = self.stack.slots().get(self.kept_depth()? as usize..).unwrap_or_default();
        self.code.stream.budget.spend(popped.len())?;
        let values = popped.iter().rev().filter_map(|&slot| match slot {
            Slot::Value(value) => Some(value),
            _ => None,
        });
        let values: SmallVec<[Value; 4]> = values.filter(|&v| self.would_die_early(v)).collect();
        if !values.is_empty() {
            self.keep(&values);
        }
        Ok(())
    }
}

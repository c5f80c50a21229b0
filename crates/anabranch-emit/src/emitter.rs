//! The emitter's state, and how values get from their definitions to their uses.
//!
//! A value with one use waits on a stack as an expression. If its user takes it from the top, the
//! two become one nested expression, and the value lives on Python's own stack just as it did in
//! the original. Any statement first spills what waits to registers, which keeps effects in order.
//! A register is emptied where its value dies.

use std::collections::BTreeSet;
use std::fmt::Display;

use anabranch_ir::{Function, Inst, Op, PythonVersion, Span, Value};

use crate::control::Control;
use crate::names::Names;
use crate::registers::{Allocation, Register, is_immediate};
use crate::text::{Expr, Lines, Marks, join};
use crate::variables::Variables;

/// Well inside what Python's parser and compiler can nest.
const MAX_EXPRESSION_DEPTH: u32 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// It has no register: it is not defined yet, or part of an expression.
    Absent,
    Waiting,
    Held,
    /// The instruction at hand takes it out of its register.
    Moved,
}

pub(crate) struct Emitter<'a> {
    pub(crate) function: &'a Function,
    pub(crate) host: PythonVersion,
    pub(crate) names: Names<'a>,
    pub(crate) variables: Variables,
    pub(crate) control: Control,
    pub(crate) allocation: Allocation,
    pub(crate) lines: Lines,
    pub(crate) marks: Marks,
    /// The span of the instruction at hand.
    pub(crate) span: Span,
    pub(crate) registers: BTreeSet<Register>,
    /// The function changes the handled exception.
    pub(crate) sets_handled: bool,
    states: Vec<State>,
    waiting: Vec<(Value, Expr, Span)>,
}

/// Reads a register and empties it.
fn moved(register: Register) -> Expr {
    Expr::atom(format_args!("({register}, {register} := None)[0]"))
}

impl<'a> Emitter<'a> {
    pub(crate) fn new(function: &'a Function, host: PythonVersion) -> Self {
        let graph = function.graph();
        let control = Control::new(function, &graph);
        let sets_handled = control.reaches(function, |op| {
            matches!(op, Op::PushHandled | Op::PopHandled | Op::SplitGroup | Op::Reraise)
        });
        let mut names = Names::default();
        Self {
            function,
            host,
            variables: Variables::new(function, &mut names),
            names,
            allocation: Allocation::new(function, &graph, &control.order),
            control,
            lines: Lines::default(),
            marks: Marks::default(),
            span: Span::NONE,
            registers: BTreeSet::new(),
            sets_handled,
            states: vec![State::Absent; function.value_count()],
            waiting: Vec::new(),
        }
    }

    pub(crate) fn statement(&mut self, text: impl Display) {
        self.spill();
        self.lines.push(text, self.span);
    }

    pub(crate) fn spill(&mut self) {
        for (value, expr, span) in std::mem::take(&mut self.waiting) {
            let register = self.define(value);
            self.lines.push(format_args!("{register} = {}", expr.text), span);
        }
    }

    /// The register of a value that the caller is about to assign.
    pub(crate) fn define(&mut self, value: Value) -> Register {
        self.states[value.index()] = State::Held;
        let register = self.allocation.register(value);
        self.registers.insert(register);
        register
    }

    /// A value that does not wait.
    pub(crate) fn read(&mut self, value: Value) -> Expr {
        match self.function.constant_of(value) {
            Some(constant) => self.names.constant(constant),
            None if is_immediate(self.function, value) => Expr::atom("rt_.UNBOUND"),
            None => Expr::atom(self.allocation.register(value)),
        }
    }

    /// Operands for text that evaluates them in any order, any number of times.
    pub(crate) fn stable(&mut self, operands: &[Value]) -> Vec<Expr> {
        self.settle(operands);
        operands.iter().map(|&value| self.read(value)).collect()
    }

    /// Operands for text that evaluates each once, in this order, before it does anything else.
    pub(crate) fn take(&mut self, inst: Inst, operands: &[Value]) -> Vec<Expr> {
        let waits = |value: &&Value| self.states[value.index()] == State::Waiting;
        let wanted = operands.iter().filter(waits);
        let first = self.waiting.len() - wanted.clone().count();
        if !wanted.eq(self.waiting[first..].iter().map(|(value, ..)| value)) {
            self.spill();
        }
        let mut waiting = self.waiting.split_off(first.min(self.waiting.len())).into_iter();

        // After a statement the operands are cleared anyway. An expression must let go at once:
        // more may run before its statement ends, and a callee or a `yield` takes the object over.
        let moves = self.function.op(inst).result_count() == 1;
        let take = |&value: &Value| match self.states[value.index()] {
            State::Waiting => {
                self.states[value.index()] = State::Absent;
                waiting.next().expect("the operands are on top of the stack").1
            }
            State::Held if moves && self.is_only_use(inst, value) => {
                self.states[value.index()] = State::Moved;
                moved(self.allocation.register(value))
            }
            _ => self.read(value),
        };
        operands.iter().map(take).collect()
    }

    /// The operands of an instruction that has no normal edge. If it leaves the function they leave
    /// their registers, since a traceback may keep the frame.
    pub(crate) fn surrender(&mut self, inst: Inst) -> Vec<Expr> {
        let operands = self.function.operands(inst);
        if operands.len() > 1 {
            self.spill();
        }
        let mut taken = self.take(inst, operands);
        if self.function.edges(self.function.block_of(inst)).is_empty() {
            for (index, value) in operands.iter().enumerate() {
                if self.states[value.index()] == State::Held
                    && !operands[index + 1..].contains(value)
                {
                    taken[index] = moved(self.allocation.register(*value));
                }
            }
        }
        taken
    }

    fn is_only_use(&self, inst: Inst, value: Value) -> bool {
        self.allocation.use_count(value) == 1
            && self.allocation.dying_at(inst).binary_search(&value).is_ok()
    }

    /// Makes an expression, built from these operands, the result of an instruction.
    pub(crate) fn give(&mut self, inst: Inst, mut expr: Expr, operands: &[Expr]) {
        let value = self.function.result(inst).expect("the operation has a result");
        expr.depth = 1 + operands.iter().map(|operand| operand.depth).max().unwrap_or(0);
        expr.text = self.marks.mark(&expr.text, self.span);
        let uses = self.allocation.use_count(value);
        if uses == 0 {
            return self.statement(expr.text);
        }
        let must_spill = uses > 1 || expr.depth >= MAX_EXPRESSION_DEPTH;
        self.states[value.index()] = State::Waiting;
        self.waiting.push((value, expr, self.span));
        if must_spill {
            self.spill();
        }
    }

    /// The registers that hold any of these values.
    pub(crate) fn holders(&self, values: &[Value]) -> BTreeSet<Register> {
        let held = values.iter().filter(|value| self.states[value.index()] == State::Held);
        held.map(|&value| self.allocation.register(value)).collect()
    }

    /// Spills if any of these values waits, so that [`Emitter::holders`] sees them.
    pub(crate) fn settle(&mut self, values: &[Value]) {
        if values.iter().any(|value| self.states[value.index()] == State::Waiting) {
            self.spill();
        }
    }

    pub(crate) fn clear(&mut self, registers: BTreeSet<Register>) {
        if !registers.is_empty() {
            self.statement(format_args!("{} = None", join(registers, " = ")));
        }
    }

    /// Frees what dies at an instruction, in the order of its operands.
    pub(crate) fn clear_after(&mut self, inst: Inst) {
        let dying = self.allocation.dying_at(inst).to_vec();
        self.settle(&dying);
        let mut left = self.holders(&dying);
        // On other paths a moved value is still there.
        for value in dying {
            if self.states[value.index()] == State::Moved {
                self.states[value.index()] = State::Held;
            }
        }
        let values =
            self.function.operands(inst).iter().copied().chain(self.function.results(inst));
        let values = values.filter(|&value| !is_immediate(self.function, value));
        let ordered =
            values.map(|value| self.allocation.register(value)).filter(|r| left.remove(r));
        let targets = join(ordered, " = ");
        if !targets.is_empty() {
            self.statement(format_args!("{targets} = None"));
        }
    }
}

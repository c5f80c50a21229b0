//! Stage two: instructions to [steps](crate::steps). What differs between versions ends here.

mod calls;
mod control;
mod opcodes;
pub(crate) mod operands;
mod variables;

use anabranch_ir::{Constant, Function, Name, NameList, Op, Role};

use crate::code::Code;
use crate::decode::Instruction;
use crate::error::{Result, bail, missing};
use crate::handlers::{Handler, Protected};
use crate::marshal::ObjectId;
use crate::steps::{Label, Located, Program, Segment, Step};
use crate::tables::Opcode;

/// What the enclosing code needs to know about a nested function.
pub(crate) struct Nested {
    /// The index of its code object among the constants.
    pub constant: u32,
    pub closure_size: u32,
    /// From 3.15 a generator expression takes its argument's iterator before it first suspends.
    /// The IR has no place for code that runs so early, so the caller does that instead.
    pub on_argument: Option<Op>,
}

const NO_LABEL: Label = Label::MAX;

struct Normaliser<'f, 'p> {
    code: &'p Code<'p>,
    minor: u8,
    function: &'f mut Function,
    nested: &'p [Nested],
    is_nested: bool,
    program: Program<'p>,
    /// For each instruction, the segment that it starts or `NO_LABEL`.
    labels: Vec<Label>,
    names: Vec<Option<Name>>,
    /// The instruction being normalised. A fold moves it to the last one that it takes in.
    index: usize,
    /// The first step of the present segment.
    segment_start: usize,
    /// Whether control can reach the next step.
    is_open: bool,
    /// What `KW_NAMES` left for the next call.
    keywords: NameList,
}

/// Names and constants that the steps mention are added to `function`.
pub(crate) fn normalise<'p>(
    code: &'p Code<'p>,
    protected: &'p Protected,
    nested: &'p [Nested],
    is_nested: bool,
    function: &mut Function,
) -> Result<Program<'p>> {
    let Protected { instructions, handlers } = protected;
    let (labels, label_count) = assign_labels(protected);
    let mut normaliser = Normaliser {
        code,
        minor: code.minor(),
        function,
        nested,
        is_nested,
        program: Program {
            instructions,
            steps: Vec::with_capacity(instructions.len() * 3 / 2 + 4),
            segments: Vec::with_capacity(label_count + handlers.len()),
            exits: Vec::new(),
            handler_depths: handlers.iter().map(fixed_depth).collect(),
            saved_slots: Vec::new(),
            on_argument: Vec::new(),
            left_to_caller: None,
        },
        labels,
        names: vec![None; code.names.len()],
        index: 0,
        segment_start: 0,
        is_open: false,
        keywords: NameList::default(),
    };
    normaliser.run(handlers, label_count as Label)?;
    let mut program = normaliser.program;
    code.stream.budget.spend(program.steps.len() / 4)?;
    if nested.iter().any(|child| child.on_argument.is_some()) {
        program.on_argument = nested.iter().map(|child| child.on_argument).collect();
    }
    Ok(program)
}

fn fixed_depth(handler: &Handler) -> Option<u32> {
    if let Handler::Table { depth, .. } = *handler { Some(depth) } else { None }
}

/// A segment starts where control can arrive from elsewhere, and where the handler changes.
fn assign_labels(Protected { instructions, handlers }: &Protected) -> (Vec<Label>, usize) {
    let mut labels = vec![NO_LABEL; instructions.len()];
    let mut previous = None;
    for (index, instruction) in instructions.iter().enumerate() {
        if let Some(target) = instruction.target {
            labels[target as usize] = 0;
        }
        if previous.replace(instruction.handler) != Some(instruction.handler) {
            labels[index] = 0;
        }
    }
    for handler in handlers {
        if let Handler::Table { target, .. } | Handler::Block { target } = *handler {
            labels[target as usize] = 0;
        }
    }
    let mut count = 0;
    for label in labels.iter_mut().filter(|label| **label != NO_LABEL) {
        *label = count as Label;
        count += 1;
    }
    (labels, count)
}

impl<'p> Normaliser<'_, 'p> {
    fn run(&mut self, handlers: &[Handler], first_landing: Label) -> Result<()> {
        let instructions = self.program.instructions;
        let mut next = 0;
        while let Some(instruction) = instructions.get(next) {
            let label = self.labels[next];
            if label != NO_LABEL {
                if self.is_open {
                    self.push_as(Step::Jump(label), Role::Implicit);
                }
                self.start_segment(instruction.handler, first_landing);
            }
            self.index = next;
            if self.is_open {
                self.instruction(instruction).map_err(|fault| fault.at(instruction.offset))?;
            }
            next = self.index + 1;
        }
        if self.is_open {
            self.push(Step::Stray);
        }
        for &handler in handlers {
            self.landing(handler, first_landing);
        }
        self.end_segment();
        Ok(())
    }

    fn start_segment(&mut self, handler: Option<u32>, first_landing: Label) {
        self.end_segment();
        let Program { steps, segments, exits, .. } = &mut self.program;
        let (step, exit) = (steps.len() as u32, exits.len() as u32);
        segments.push(Segment { steps: step..step, exits: exit..exit, handler });
        exits.extend(handler.map(|handler| first_landing + handler));
        (self.segment_start, self.is_open) = (steps.len(), true);
    }

    fn end_segment(&mut self) {
        if let Some(segment) = self.program.segments.last_mut() {
            segment.steps.end = self.program.steps.len() as u32;
            segment.exits.end = self.program.exits.len() as u32;
        }
    }

    #[inline]
    fn push_as(&mut self, step: Step, role: Role) {
        match step {
            Step::Jump(label) | Step::Leap(label) => {
                self.program.exits.push(label);
                self.is_open = false;
            }
            Step::Branch { target: label, .. } | Step::Next { done: label, .. } => {
                self.program.exits.push(label);
            }
            Step::Apply(Op::Return | Op::Raise | Op::Reraise, _) | Step::Stray => {
                self.is_open = false;
            }
            _ => {}
        }
        self.program.steps.push(Located { step, instruction: self.index as u32, role });
    }

    #[inline]
    fn push(&mut self, step: Step) {
        self.push_as(step, Role::Plain);
    }

    #[inline]
    fn extend<const N: usize>(&mut self, steps: [Step; N]) {
        for step in steps {
            self.push(step);
        }
    }

    #[inline]
    fn apply(&mut self, op: Op, count: u32) {
        self.push(Step::Apply(op, count));
    }

    /// The step that pushes a constant which the code object does not hold.
    fn literal(&mut self, constant: Constant) -> Step {
        Step::Apply(Op::Const(self.function.add_constant(constant)), 0)
    }

    /// A following instruction, if control can only get there through this one.
    fn ahead(&self, distance: usize) -> Option<&'p Instruction> {
        let between = self.labels.get(self.index + 1..=self.index + distance)?;
        let is_straight = between.iter().all(|&label| label == NO_LABEL);
        is_straight.then(|| &self.program.instructions[self.index + distance])
    }

    fn opcode_behind(&self, distance: usize) -> Option<Opcode> {
        Some(self.program.instructions[self.index.checked_sub(distance)?].opcode)
    }

    /// Takes back the last step of this segment, if `wanted` makes something of it.
    fn take_back<T>(&mut self, wanted: impl FnOnce(Step) -> Option<T>) -> Option<T> {
        let found = wanted(self.program.steps[self.segment_start..].last()?.step)?;
        self.program.steps.pop();
        Some(found)
    }

    /// Takes back the constant that was just pushed, which the IR wants as an immediate.
    fn take_constant(&mut self, what: &str) -> Result<ObjectId> {
        match self.take_back(|step| if let Step::Constant(id) = step { Some(id) } else { None }) {
            Some(id) => Ok(id),
            None => bail!("{what} must be a constant that the instruction before loads"),
        }
    }

    /// Takes back the building of a tuple, so that this many items stay on the stack.
    fn take_tuple(&mut self, count: u32, what: &str) -> Result<()> {
        match self.take_back(|step| (step == Step::Apply(Op::Tuple, count)).then_some(())) {
            Some(()) => Ok(()),
            None => bail!("{what} must be a tuple of {count} that is built just before"),
        }
    }

    fn target(&self, instruction: &Instruction) -> Result<Label> {
        match instruction.target {
            Some(target) => Ok(self.labels[target as usize]),
            None => bail!(
                "{} is outside the construct that gives it a target",
                instruction.opcode.name()
            ),
        }
    }

    fn name(&mut self, index: u32) -> Result<Name> {
        let known = self.names.get_mut(index as usize).ok_or_else(|| missing("name", index))?;
        match *known {
            Some(name) => Ok(name),
            None => Ok(*known.insert(self.function.intern(self.code.name(index)?))),
        }
    }
}

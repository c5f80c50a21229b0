//! Handlers from the run-time block stack of 3.8 to 3.10.
//!
//! Each instruction is copied once for every state of the block stack that reaches it. That is one
//! copy, except in the `finally` bodies of 3.8, which are subroutines: there the state includes
//! how the body was entered, so that each copy knows what is on the stack and where it returns.

use rustc_hash::FxHashMap;

use super::{Handler, Protected};
use crate::budget::Budget;
use crate::decode::Instruction;
use crate::error::{Fault, Result, bail};
use crate::tables::Opcode;

/// CPython allows 20 blocks, and each can hold one running `finally` body.
const MAX_NESTING: u32 = 64;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Entry {
    Bottom,
    /// Between a `SETUP_*` and its `POP_BLOCK`, with the index of the handler's first instruction.
    Protected(u32),
    /// The same around the head of an `async for`.
    LoopHead(u32),
    /// In a handler, with the index of its [`Handler::Leave`].
    Handling(u32),
    /// In a `finally` body that no exception entered, with the instruction it returns to, if any.
    Finally(Option<u32>),
}

/// A block stack, as its top entry and the state below.
#[derive(Clone, Copy)]
struct State {
    top: Entry,
    below: u32,
    nesting: u32,
    handler: Option<u32>,
}

/// An instruction's index and a state's.
type Point = (u32, u32);

/// What is waiting for the index of a point's copy.
enum Reference {
    Start,
    Jump(usize),
    Handler(usize),
}

struct Simulation<'a> {
    original: &'a [Instruction],
    output: Protected,
    states: Vec<State>,
    state_indices: FxHashMap<(Entry, u32), u32>,
    /// For each instruction, the state and index of its first copy.
    first_copies: Vec<Option<(u32, u32)>>,
    other_copies: FxHashMap<Point, u32>,
    pending: Vec<(Point, Reference)>,
}

pub(super) fn simulate(original: &[Instruction], budget: &Budget) -> Result<Protected> {
    let mut simulation = Simulation {
        original,
        output: Protected {
            instructions: Vec::with_capacity(original.len() + 4),
            handlers: Vec::new(),
        },
        states: vec![State { top: Entry::Bottom, below: 0, nesting: 0, handler: None }],
        state_indices: FxHashMap::default(),
        first_copies: vec![None; original.len()],
        other_copies: FxHashMap::default(),
        pending: vec![((0, 0), Reference::Start)],
    };
    while let Some((point, reference)) = simulation.pending.pop() {
        let copy = match simulation.copy_of(point) {
            Some(copy) => copy,
            None => simulation.copy_run(point, budget)?,
        };
        let Protected { instructions, handlers } = &mut simulation.output;
        match reference {
            Reference::Start => {}
            Reference::Jump(from) => instructions[from].target = Some(copy),
            Reference::Handler(index) => {
                for handler in &mut handlers[index..index + 2] {
                    if let Handler::Block { target } | Handler::Leave { target, .. } = handler {
                        *target = copy;
                    }
                }
            }
        }
    }
    Ok(simulation.output)
}

impl Simulation<'_> {
    fn copy_of(&self, point @ (index, state): Point) -> Option<u32> {
        match (*self.first_copies.get(index as usize)?)? {
            (first, copy) if first == state => Some(copy),
            _ => self.other_copies.get(&point).copied(),
        }
    }

    /// Copies instructions from `point` until control leaves them, and gives the first one's index.
    fn copy_run(&mut self, mut point: Point, budget: &Budget) -> Result<u32> {
        let first = self.output.instructions.len() as u32;
        loop {
            budget.spend(1)?;
            let (index, state) = point;
            let Some(&(mut instruction)) = self.original.get(index as usize) else {
                bail!("control runs past the end of the bytecode");
            };
            let copy = self.output.instructions.len() as u32;
            if let Some(earlier) = self.copy_of(point) {
                let last = self.output.instructions[copy as usize - 1];
                let jump = Instruction { opcode: Opcode::NOP, target: Some(earlier), ..last };
                let handler = self.states[state as usize].handler;
                self.output.instructions.push(Instruction { handler, ..jump });
                return Ok(first);
            }
            match &mut self.first_copies[index as usize] {
                slot @ None => *slot = Some((state, copy)),
                Some(_) => drop(self.other_copies.insert(point, copy)),
            }
            let next = self.follow(&mut instruction, point);
            self.output.instructions.push(instruction);
            match next.map_err(|fault| fault.at(instruction.offset))? {
                Some(state) => point = (index + 1, state),
                None => return Ok(first),
            }
        }
    }

    /// Completes an instruction's copy and queues where it jumps. Gives the state in which the next
    /// instruction runs, if it does.
    fn follow(&mut self, copy: &mut Instruction, (index, state): Point) -> Result<Option<u32>> {
        use Opcode::*;
        let State { top, below, handler, .. } = self.states[state as usize];
        copy.handler = handler;
        copy.is_handling = matches!(top, Entry::Handling(_));
        let target = copy.target.take();
        let (jump, next) = match (copy.opcode, top, target) {
            (SETUP_FINALLY, _, Some(end))
                if self.original[end as usize].opcode == END_ASYNC_FOR =>
            {
                // A `NOP` would be a statement, and head a second loop around this one.
                copy.opcode = NOT_TAKEN;
                (None, Some(self.push(state, Entry::LoopHead(end))?))
            }
            (SETUP_FINALLY | SETUP_WITH | SETUP_ASYNC_WITH, _, Some(target)) => {
                let inside = self.push(state, Entry::Protected(target))?;
                copy.operand = self.states[inside as usize].handler.expect("it has its own");
                (None, Some(inside))
            }
            (GET_ANEXT, Entry::LoopHead(end), _) => (Some((end, below)), Some(state)),
            (POP_BLOCK, Entry::Protected(_) | Entry::LoopHead(_), _)
            | (POP_EXCEPT, Entry::Handling(_), _)
            | (POP_FINALLY, Entry::Handling(_) | Entry::Finally(_), _)
            | (END_FINALLY, Entry::Finally(None), _) => (None, Some(below)),
            (END_FINALLY, Entry::Finally(Some(caller)), _) => (Some((caller, below)), None),
            (END_FINALLY, Entry::Handling(_), _) => (None, None),
            (BEGIN_FINALLY, ..) => (None, Some(self.push(state, Entry::Finally(None))?)),
            (CALL_FINALLY, _, Some(body)) => {
                (Some((body, self.push(state, Entry::Finally(Some(index + 1)))?)), None)
            }
            // It jumps if the exception goes on, and falls through if `__exit__` swallowed it.
            (WITH_CLEANUP_FINISH, Entry::Handling(_), _) => {
                (Some((index + 1, state)), Some(self.push(below, Entry::Finally(None))?))
            }
            (POP_BLOCK | POP_EXCEPT | POP_FINALLY | END_FINALLY, ..) => {
                bail!("{} does not match the block that is open", copy.opcode.name());
            }
            _ => (target.map(|target| (target, state)), copy.falls_through().then_some(state)),
        };
        if let Some(point) = jump {
            self.pending.push((point, Reference::Jump(self.output.instructions.len())));
        }
        Ok(next)
    }

    fn push(&mut self, below: u32, top: Entry) -> Result<u32> {
        if let Some(&state) = self.state_indices.get(&(top, below)) {
            return Ok(state);
        }
        let State { nesting, handler: outer, .. } = self.states[below as usize];
        if nesting == MAX_NESTING {
            return Err(Fault::new(format!("blocks are nested more than {MAX_NESTING} deep")));
        }
        let handler = match top {
            Entry::Protected(target) => {
                let index = self.output.handlers.len();
                self.output.handlers.push(Handler::Block { target });
                self.output.handlers.push(Handler::Leave { target, outer });
                let handling = self.push(below, Entry::Handling(index as u32 + 1))?;
                self.pending.push(((target, handling), Reference::Handler(index)));
                Some(index as u32)
            }
            // With no handler outside, leaving the function restores the handled exception.
            Entry::Handling(leave) => outer.map(|_| leave),
            _ => outer,
        };
        let state = self.states.len() as u32;
        self.states.push(State { top, below, nesting: nesting + 1, handler });
        self.state_indices.insert((top, below), state);
        Ok(state)
    }
}

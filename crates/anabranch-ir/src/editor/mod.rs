//! Changes to finished code. Each one keeps SSA form and handlers right, or is refused.

mod protection;

use crate::builder::{Builder, Position, PositionError, Target};
use crate::function::Function;
use crate::ids::{Block, Inst, Value};
use crate::info::Form;
use crate::syntax::Op;
use crate::verify::{VerifyError, verify};
pub(crate) use protection::Protection;

/// Why an edit is not made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EditError {
    /// There is no such place.
    #[error(transparent)]
    Position(#[from] PositionError),
    /// A terminator cannot be removed.
    #[error("`{0}` ends its block: emit another before it instead")]
    Terminator(&'static str),
    /// SSA form has dropped values that a handler would need if an exception were raised here.
    #[error(
        "`{operation}` can raise, and SSA form no longer says what the handler {handler} would see \
         from here: make this edit before `ssa`, or give its arguments with `set_handler`"
    )]
    UnknownHandlerState {
        /// The word of the operation.
        operation: &'static str,
        /// The handler in force.
        handler: Block,
    },
}

/// A [`Builder`] that refuses what would change the meaning of the code around an edit.
pub struct Editor {
    builder: Builder,
}

impl Editor {
    /// An editor at the end of the entry block.
    pub fn new(function: Function) -> Self {
        Self { builder: Builder::new(function) }
    }

    /// The function so far.
    pub fn function(&self) -> &Function {
        self.builder.function()
    }

    /// The block being filled, or `None` after a terminator.
    pub fn current_block(&self) -> Option<Block> {
        self.builder.current_block()
    }

    /// The builder, to declare things and to emit what cannot raise.
    pub fn builder(&mut self) -> &mut Builder {
        &mut self.builder
    }

    /// Moves to a place, and takes on the handler in force there. Beside an instruction it takes
    /// on that one's span too.
    pub fn position(&mut self, position: Position) -> Result<(), EditError> {
        self.builder.position(position)?;
        if let Position::Before(inst) | Position::After(inst) = position {
            self.builder.set_span(self.function().span(inst));
        }
        Ok(())
    }

    /// Emits any instruction, with a target for each normal edge if it is a terminator.
    pub fn emit(
        &mut self,
        op: Op,
        operands: &[Value],
        targets: &[Target<'_>],
    ) -> Result<Inst, EditError> {
        self.allow(op)?;
        Ok(if op.properties().is_terminator() {
            self.builder.terminate(op, operands, targets)
        } else {
            self.builder.emit(op, operands)
        })
    }

    /// Ends the block with a branch on the truth of any value.
    pub fn branch(
        &mut self,
        condition: Value,
        if_true: Target<'_>,
        if_false: Target<'_>,
    ) -> Result<Inst, EditError> {
        if !self.function().is_bool(condition) {
            self.allow(Op::Truth)?;
        }
        Ok(self.builder.branch(condition, if_true, if_false))
    }

    /// Makes every use of `old` a use of `new`, but for those that `new` itself is made from.
    pub fn replace_uses(&mut self, old: Value, new: Value) {
        let function = self.builder.function_mut();
        let spared = users_behind(function, new, old);
        function.replace_uses(old, new);
        for (inst, operands) in spared {
            function.operands_mut(inst).copy_from_slice(&operands);
        }
    }

    /// Turns an instruction that is no terminator into a `nop`.
    pub fn remove(&mut self, inst: Inst) -> Result<(), EditError> {
        let function = self.builder.function_mut();
        let (op, block) = (function.op(inst), function.block_of(inst));
        if op.properties().is_terminator() {
            return Err(EditError::Terminator(op.word()));
        }
        let ends_block = function.terminator(block) == Some(inst);
        function.replace_inst(inst, if ends_block { Op::Jump } else { Op::Nop }, &[]);
        if ends_block {
            function.truncate_edges(block, 1);
        }
        Ok(())
    }

    /// Verifies the function and gives it, [compact](Function::compact).
    pub fn finish(self) -> Result<Function, VerifyError> {
        let mut function = self.builder.finish();
        verify(&function)?;
        if function.info.form == Form::Slots {
            function.pin_reflected_variables();
        }
        function.compact();
        Ok(function)
    }

    fn allow(&self, op: Op) -> Result<(), EditError> {
        match self.builder.handler() {
            Some(handler) if op.properties().raises() && !self.builder.knows_handler_state() => {
                Err(EditError::UnknownHandlerState { operation: op.word(), handler })
            }
            _ => Ok(()),
        }
    }
}

/// The instructions that use `old` and that `new` is computed from, with their operands.
fn users_behind(function: &Function, new: Value, old: Value) -> Vec<(Inst, Vec<Value>)> {
    let mut seen = vec![false; function.inst_count()];
    let mut pending = vec![new];
    let mut users = Vec::new();
    while let Some(value) = pending.pop() {
        if let Some(inst) = function.defining_inst(value).filter(|_| value != old)
            && !std::mem::replace(&mut seen[inst.index()], true)
        {
            let operands = function.operands(inst);
            pending.extend(operands);
            users.extend(operands.contains(&old).then(|| (inst, operands.to_vec())));
        }
    }
    users
}

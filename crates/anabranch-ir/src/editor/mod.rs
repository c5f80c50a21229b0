//! Changes to finished code. Each one keeps SSA form, handlers and spans right, or is refused.
//!
//! The methods of [`Editor`] are spread over this folder by what they change. The passes use them,
//! and for changes to a whole function at once the layer below them: [`surgery`], [`aliases`] and
//! [`duplicate`].

pub(crate) mod aliases;
mod dominance;
pub(crate) mod duplicate;
mod inline;
mod instructions;
mod mend;
mod nested;
mod parameters;
mod protection;
pub(crate) mod surgery;

use std::sync::OnceLock;

pub use inline::Environment;
pub use parameters::Binding;
pub(crate) use protection::Protection;

use crate::builder::{Builder, Position, PositionError, Target};
use crate::function::Function;
use crate::ids::{Block, Inst, Value, Variable};
use crate::info::{Form, FunctionInfo};
use crate::syntax::{EdgeKind, Op};
use crate::verify::{VerifyError, has_valid_shape, verify};

/// Why an edit is not made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EditError {
    /// There is no such place.
    #[error(transparent)]
    Position(#[from] PositionError),
    /// A terminator cannot be removed, moved or copied.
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
    /// The variable's slot is not in use any more.
    #[error("`ssa` has turned `{0}` into values: use one of those, or make this edit before `ssa`")]
    Promoted(String),
    /// A use would come where its value has not been made.
    #[error("{value} would not be defined on every path to the `{user}` that uses it")]
    Undefined {
        /// The value.
        value: Value,
        /// The word of the operation that uses it.
        user: &'static str,
    },
    /// Any other reason, which the text gives.
    #[error("{0}")]
    Refused(String),
}

fn refuse<T>(reason: impl Into<String>) -> Result<T, EditError> {
    Err(EditError::Refused(reason.into()))
}

/// A [`Builder`] that refuses what would change the meaning of the code around an edit.
///
/// Ids stay valid until [`Editor::finish`]. After a refusal the code is as it was.
///
/// ```
/// use anabranch_ir::{BinaryOp, Block, Editor, Op};
///
/// let function = anabranch_ir::parse(
///     "function twice {
///        parameter x
///      block0:
///        v0 = load x
///        v1 = const 2
///        v2 = binary mul v0, v1
///        return v2
///      }",
/// )?;
/// let product = function.insts(Block::ENTRY)[2];
/// let x = function.operands(product)[0];
/// let mut editor = Editor::new(function);
/// editor.replace(product, Op::Binary(BinaryOp::Add), &[x, x])?;
/// assert!(editor.finish()?.to_string().contains("binary add v0, v0"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Editor {
    builder: Builder,
    /// How many blocks and variables the function came with.
    old_blocks: usize,
    old_variables: usize,
    /// By variable: only values stand for it.
    promoted: OnceLock<Vec<bool>>,
}

impl Editor {
    /// An editor at the end of the entry block.
    pub fn new(function: Function) -> Self {
        let (old_blocks, old_variables) = (function.block_count(), function.variable_count());
        Self {
            builder: Builder::new(function),
            old_blocks,
            old_variables,
            promoted: OnceLock::new(),
        }
    }

    /// Edits a function where it lies, and leaves it to the caller to make it compact.
    pub(crate) fn with<T>(function: &mut Function, edit: impl FnOnce(&mut Self) -> T) -> T {
        let mut editor =
            Self::new(std::mem::replace(function, Function::new(FunctionInfo::default())));
        let result = edit(&mut editor);
        std::mem::swap(function, editor.function_mut());
        result
    }

    /// The function so far.
    pub fn function(&self) -> &Function {
        self.builder.function()
    }

    pub(crate) fn function_mut(&mut self) -> &mut Function {
        self.builder.function_mut()
    }

    /// The block being filled, or `None` after a terminator.
    pub fn current_block(&self) -> Option<Block> {
        self.builder.current_block()
    }

    /// The builder, to declare things and to emit what cannot raise.
    pub fn builder(&mut self) -> &mut Builder {
        &mut self.builder
    }

    /// Moves to a place, and takes on the handler in force there and the span of the code there.
    pub fn position(&mut self, position: Position) -> Result<(), EditError> {
        self.builder.position(position)?;
        let function = self.function();
        let model = match position {
            Position::Before(inst) | Position::After(inst) => Some(inst),
            Position::Start(block) if block.index() < self.old_blocks => {
                let is_placed = |&it: &Inst| function.span(it).is_known();
                let rest = &function.insts(block)[self.builder.cursor().map_or(0, |it| it.1)..];
                rest.iter().copied().find(is_placed)
            }
            Position::End(block) => function.terminator(block),
            Position::Start(_) => None,
        };
        if let Some(model) = model {
            self.builder.set_span(self.function().span(model));
        }
        Ok(())
    }

    /// Moves onto one of the edges of the instruction that ends a block, so that what is emitted
    /// runs only when control takes that edge.
    pub fn position_on_edge(&mut self, last: Inst, edge: usize) -> Result<(), EditError> {
        let block = self.source_of(last, edge)?;
        if self.function().edges(block)[edge].kind == EdgeKind::Unwind {
            return refuse("no code can stand on an unwind edge: use the start of its target");
        }
        let middle = self.function_mut().split_edge(block, edge);
        self.position(Position::End(middle))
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

    /// Verifies the function and gives it, [compact](Function::compact).
    ///
    /// In SSA form, the variables that edits have added become values. In a released function, the
    /// releases are placed anew.
    pub fn finish(self) -> Result<Function, VerifyError> {
        let mut function = self.builder.finish();
        if let Err(error) = verify(&function) {
            let may_be_mended = function.info.form == Form::Ssa && has_valid_shape(&function);
            if !may_be_mended || !dominance::mend_markers(&mut function) {
                return Err(error);
            }
            verify(&function)?;
        }
        if function.info.form == Form::Slots {
            function.pin_reflected_variables();
        }
        crate::passes::restore_form(&mut function);
        function.compact();
        Ok(function)
    }

    /// The block that `last` ends with an edge of this index.
    fn source_of(&self, last: Inst, edge: usize) -> Result<Block, EditError> {
        let (function, block) = (self.function(), self.function().block_of(last));
        if function.terminator(block) != Some(last) || edge >= function.edges(block).len() {
            return refuse("an earlier edit has taken that edge away");
        }
        Ok(block)
    }

    fn allow(&self, op: Op) -> Result<(), EditError> {
        if let Some(variable) = slot_of(op).filter(|&it| self.is_promoted(it)) {
            return Err(EditError::Promoted(self.function().variable_name(variable).to_owned()));
        }
        if let Some((block, index)) = self.builder.cursor() {
            let function = self.function();
            let catches = |block, at: usize| {
                function.insts(block).get(at).is_some_and(|&it| function.op(it) == Op::Catch)
            };
            let jumps = |&block: &Block| {
                function
                    .terminator(block)
                    .filter(|&it| function.op(it) == Op::Jump)
                    .map(|_| function.edges(block)[0].target)
            };
            let mut onward =
                std::iter::successors(Some(block), jumps).skip(1).take(function.block_count());
            if catches(block, index) || op.properties().raises() && onward.any(|it| catches(it, 0))
            {
                return refuse(format!(
                    "`{}` cannot come between an exception and its `catch`",
                    op.word()
                ));
            }
        }
        match self.builder.handler() {
            Some(handler) if op.properties().raises() && !self.builder.knows_handler_state() => {
                Err(EditError::UnknownHandlerState { operation: op.word(), handler })
            }
            _ => Ok(()),
        }
    }

    fn is_promoted(&self, variable: Variable) -> bool {
        let find = || {
            let function = self.function();
            // `out-of-ssa` leaves the values as they are, and uses slots of its own.
            let mut promoted = vec![function.info.form == Form::Ssa; function.variable_count()];
            let named = function.values.values().filter_map(|it| it.variable);
            named.for_each(|it| promoted[it.index()] = true);
            let used = function.all_insts().filter_map(|it| slot_of(function.op(it)));
            used.for_each(|it| promoted[it.index()] = false);
            promoted
        };
        variable.index() < self.old_variables
            && self.function().is_private(variable)
            && self.promoted.get_or_init(find)[variable.index()]
    }
}

/// The variable whose slot an operation reads or writes, other than to take an argument out.
pub(crate) fn slot_of(op: Op) -> Option<Variable> {
    op.variable().filter(|_| !matches!(op, Op::Check(_) | Op::Argument(_)))
}

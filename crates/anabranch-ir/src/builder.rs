//! Adds instructions at a position, and keeps exception edges exact while it does.

use smallvec::SmallVec;

use crate::compact::DANGLING;
use crate::constant::Constant;
use crate::editor::Protection;
use crate::function::Function;
use crate::ids::{Block, Inst, Value};
use crate::origin::{Origin, Role, Span};
use crate::syntax::{EdgeKind, Op};

/// A block, and the values passed to its parameters.
pub type Target<'a> = (Block, &'a [Value]);

/// A place between instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// The start of a block, after the `argument` instructions that must come first. In a handler
    /// it is after `catch`, and after a `push_handled` or `pop_handled` that follows at once.
    Start(Block),
    /// The end of a block, before the instruction that ends it if there is one.
    End(Block),
    /// Just before an instruction.
    Before(Inst),
    /// Just after an instruction. If it ends its block because it can raise, on its normal edge.
    After(Inst),
}

/// There is no such place.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PositionError {
    /// The position is after a terminator.
    #[error("nothing can follow `{0}`, which ends its block")]
    AfterTerminator(&'static str),
    /// The instruction was removed, or never placed.
    #[error("the instruction is not in any block")]
    Detached,
}

/// Builds a function, or adds to one.
///
/// Under a handler, an instruction that can raise gets its normal and unwind edges, and the
/// builder goes on in the next block. After a terminator it has no position, and whatever is
/// emitted then starts an unreachable block.
#[derive(Clone)]
pub struct Builder {
    function: Function,
    /// The block, and the index that the next instruction gets.
    cursor: Option<(Block, usize)>,
    handler: Option<Block>,
    /// The handler to change to before the next instruction, where the block's own does not hold.
    next_handler: Option<Option<Block>>,
    /// `None` if the code around the position does not tell them.
    unwind_arguments: Option<SmallVec<[Value; 8]>>,
    origin: Origin,
}

impl Builder {
    /// A builder at the end of the entry block.
    pub fn new(function: Function) -> Self {
        let mut builder = Self {
            function,
            cursor: None,
            handler: None,
            next_handler: None,
            unwind_arguments: Some(SmallVec::new()),
            origin: Origin::default(),
        };
        builder.enter(Block::ENTRY, builder.end_of(Block::ENTRY));
        builder
    }

    /// The function so far.
    #[inline]
    pub fn function(&self) -> &Function {
        &self.function
    }

    /// The function, to declare variables, names, blocks and parameters. After moving
    /// instructions through it, set the position again.
    #[inline]
    pub fn function_mut(&mut self) -> &mut Function {
        &mut self.function
    }

    /// Ends with `unreachable` each open block that nothing leads to, and gives the function.
    pub fn finish(mut self) -> Function {
        let function = &mut self.function;
        let is_open = |&b: &Block| function.edges(b).is_empty() && function.terminator(b).is_none();
        let mut open: Vec<_> = function.blocks().skip(1).filter(is_open).collect();
        if !open.is_empty() {
            let mut entered = vec![false; function.block_count()];
            for edge in function.blocks().flat_map(|block| function.edges(block)) {
                entered[edge.target.index()] = true;
            }
            open.retain(|block| !entered[block.index()]);
        }
        for block in open {
            let inst = function.make_inst(Op::Unreachable, &[], Origin::default().implicit());
            function.insert_inst(block, function.insts(block).len(), inst);
        }
        self.function
    }

    /// The block being filled, or `None` after a terminator.
    #[inline]
    pub fn current_block(&self) -> Option<Block> {
        self.cursor.map(|(block, _)| block)
    }

    /// Adds an empty block.
    #[inline]
    pub fn create_block(&mut self) -> Block {
        let block = self.function.add_block();
        self.function.set_handler(block, self.handler);
        block
    }

    /// Starts to fill an empty block, under the builder's present handler.
    #[inline]
    pub fn start_block(&mut self, block: Block) {
        debug_assert!(self.function.insts(block).is_empty(), "{block} is already started");
        self.function.set_handler(block, self.handler);
        self.cursor = Some((block, 0));
    }

    /// Moves to a place in existing code, and takes on the handler in force there.
    pub fn position(&mut self, position: Position) -> Result<(), PositionError> {
        let (block, index) = match position {
            Position::Start(block) => (block, self.start_of(block)),
            Position::End(block) => (block, self.end_of(block)),
            Position::Before(inst) => self.locate(inst)?,
            Position::After(inst) => {
                let (block, index) = self.locate(inst)?;
                let op = self.function.op(inst);
                if op.properties().is_terminator() {
                    return Err(PositionError::AfterTerminator(op.word()));
                }
                if self.function.terminator(block) == Some(inst) {
                    (self.function.split_edge(block, 0), 0)
                } else {
                    (block, index + 1)
                }
            }
        };
        self.enter(block, index);
        Ok(())
    }

    /// The handler of what is emitted next.
    #[inline]
    pub fn handler(&self) -> Option<Block> {
        self.next_handler.unwrap_or(self.handler)
    }

    /// Sends the exceptions of what is emitted next to `handler`, whose code must begin with
    /// `catch`. A block has one handler, so this may start a new block.
    pub fn set_handler(&mut self, handler: Option<Block>) {
        self.next_handler = None;
        if handler == self.handler {
            return;
        }
        if let Some((block, index)) = self.cursor {
            // The instructions on either side keep the handler that they have.
            if index < self.function.insts(block).len() {
                let rest = self.cut(block, index);
                let middle = self.create_block();
                for (from, to) in [(block, middle), (middle, rest)] {
                    self.link(from, to);
                }
                self.cursor = Some((middle, 0));
            } else if index > 0 {
                self.split_block();
            }
        }
        self.handler = handler;
        self.set_unwind_arguments(&[]);
        if let Some(block) = self.current_block() {
            self.function.set_handler(block, handler);
        }
    }

    /// What unwind edges pass to the handler's parameters, until the handler changes.
    pub fn set_unwind_arguments(&mut self, arguments: &[Value]) {
        self.unwind_arguments = Some(SmallVec::from_slice(arguments));
    }

    /// Whether an instruction that can raise may be emitted. If not, it will not verify.
    pub(crate) fn knows_handler_state(&self) -> bool {
        self.unwind_arguments.is_some()
    }

    /// The span of what is emitted next.
    #[inline]
    pub fn set_span(&mut self, span: Span) {
        self.origin.span = span;
    }

    /// The bytecode offset of what is emitted next.
    #[inline]
    pub fn set_offset(&mut self, offset: Option<u32>) {
        self.origin.offset = offset;
    }

    /// Gives a role to the next instruction alone.
    #[inline]
    pub fn with_role(&mut self, role: Role) -> &mut Self {
        self.origin.role = role;
        self
    }

    /// Marks the next instruction as the first of a statement.
    #[inline]
    pub fn start_statement(&mut self) {
        self.origin.starts_statement = true;
    }

    /// Emits an instruction that has no targets: any but `jump`, `branch`, `next`, `async_next`.
    #[inline]
    pub fn emit(&mut self, op: Op, operands: &[Value]) -> Inst {
        let properties = op.properties();
        if properties.is_terminator() {
            return self.terminate(op, operands, &[]);
        }
        let (inst, block, index) = self.insert(op, operands);
        self.cursor = Some((block, index + 1));
        if self.handler.is_some() && properties.raises() {
            self.end_with_raising(block, index);
        }
        inst
    }

    /// Emits an instruction and gives its first result.
    ///
    /// # Panics
    /// If the operation has no result.
    #[inline]
    pub fn value(&mut self, op: Op, operands: &[Value]) -> Value {
        let result = self.function.values.next_key();
        self.emit(op, operands);
        assert!(self.function.values.is_valid(result), "the operation has a result");
        result
    }

    /// Emits a constant.
    #[inline]
    pub fn constant(&mut self, constant: Constant) -> Value {
        let constant = self.function.add_constant(constant);
        self.value(Op::Const(constant), &[])
    }

    /// The value itself if it is known to be a `bool`, or else its `truth`.
    pub fn truth(&mut self, value: Value) -> Value {
        if self.function.is_bool(value) { value } else { self.value(Op::Truth, &[value]) }
    }

    /// Ends the block with a terminator and a target for each of its
    /// [normal edges](Op::normal_edges). What followed the position becomes unreachable.
    pub fn terminate(&mut self, op: Op, operands: &[Value], targets: &[Target<'_>]) -> Inst {
        let (inst, block, index) = self.insert(op, operands);
        if index + 1 < self.function.insts(block).len() {
            self.cut(block, index + 1);
        }
        for (&kind, &(target, arguments)) in op.normal_edges().iter().zip(targets) {
            self.function.add_edge(block, kind, target, arguments);
        }
        if op.properties().raises() {
            self.add_unwind_edge(block);
        }
        self.cursor = None;
        inst
    }

    /// Ends the block with a jump.
    #[inline]
    pub fn jump(&mut self, target: Block, arguments: &[Value]) -> Inst {
        self.terminate(Op::Jump, &[], &[(target, arguments)])
    }

    /// Ends the block with a branch on the [truth](Builder::truth) of any value.
    pub fn branch(&mut self, condition: Value, if_true: Target<'_>, if_false: Target<'_>) -> Inst {
        let role = std::mem::take(&mut self.origin.role);
        let condition = self.truth(condition);
        self.with_role(role).terminate(Op::Branch, &[condition], &[if_true, if_false])
    }

    /// Splits the block at the position, joins the halves with a jump, and moves to the start of
    /// the second half, which it returns. Both halves keep the handler.
    pub fn split_block(&mut self) -> Block {
        let (block, index) = self.open();
        let rest = self.cut(block, index);
        self.link(block, rest);
        self.cursor = Some((rest, 0));
        rest
    }

    /// The block being filled, and the index that the next instruction gets.
    pub(crate) fn cursor(&self) -> Option<(Block, usize)> {
        self.cursor
    }

    /// Gives up the position, so that a change of handler splits no block.
    pub(crate) fn leave(&mut self) {
        self.cursor = None;
    }

    pub(crate) fn unwind_arguments_mut(&mut self) -> Option<&mut SmallVec<[Value; 8]>> {
        self.unwind_arguments.as_mut()
    }

    /// Puts an instruction that is in no block, and is no terminator, at the position.
    pub(crate) fn place(&mut self, inst: Inst) {
        if let Some(handler) = self.next_handler {
            self.change_handler(handler);
        }
        let (block, index) = self.open();
        self.function.insert_inst(block, index, inst);
        self.cursor = Some((block, index + 1));
        if self.handler.is_some() && self.function.op(inst).properties().raises() {
            self.end_with_raising(block, index);
        }
    }

    /// Puts an instruction that cannot raise anywhere, and keeps the position before the same code.
    pub(crate) fn insert_aside(&mut self, block: Block, index: usize, inst: Inst) {
        self.function.insert_inst(block, index, inst);
        if let Some(cursor) = self.cursor.as_mut().filter(|it| it.0 == block && it.1 >= index) {
            cursor.1 += 1;
        }
    }

    fn start_of(&self, block: Block) -> usize {
        let ops = || self.function.insts(block).iter().map(|&inst| self.function.op(inst));
        if ops().next() == Some(Op::Catch) {
            return 1 + usize::from(matches!(ops().nth(1), Some(Op::PushHandled | Op::PopHandled)));
        }
        ops().rposition(|op| matches!(op, Op::Argument(_))).map_or(0, |index| index + 1)
    }

    fn end_of(&self, block: Block) -> usize {
        self.function.insts(block).len() - usize::from(self.function.terminator(block).is_some())
    }

    pub(crate) fn locate(&self, inst: Inst) -> Result<(Block, usize), PositionError> {
        let block = self.function.block_of(inst);
        let index = self.function.insts(block).iter().rposition(|&other| other == inst);
        Ok((block, index.ok_or(PositionError::Detached)?))
    }

    fn enter(&mut self, block: Block, index: usize) {
        self.cursor = Some((block, index));
        self.handler = self.function.handler(block);
        let Protection { handler, arguments } = Protection::at(&self.function, block, index);
        self.next_handler = (handler != self.handler).then_some(handler);
        self.unwind_arguments = arguments.map(SmallVec::from_vec);
    }

    #[inline]
    fn open(&mut self) -> (Block, usize) {
        self.cursor.unwrap_or_else(|| (self.create_block(), 0))
    }

    #[inline(always)]
    fn insert(&mut self, op: Op, operands: &[Value]) -> (Inst, Block, usize) {
        if let Some(handler) = self.next_handler {
            self.change_handler(handler);
        }
        let (block, index) = self.open();
        let inst = self.function.make_inst(op, operands, Origin::NONE);
        *self.function.origin_mut(inst) = self.origin;
        (self.origin.role, self.origin.starts_statement) = (Role::Plain, false);
        self.function.insert_inst(block, index, inst);
        (inst, block, index)
    }

    #[cold]
    fn change_handler(&mut self, handler: Option<Block>) {
        let arguments = self.unwind_arguments.take();
        self.set_handler(handler);
        self.unwind_arguments = arguments;
    }

    /// Ends a block with the instruction at `index`, which can raise, and goes on in the next.
    #[inline(never)]
    fn end_with_raising(&mut self, block: Block, index: usize) {
        let rest = self.cut(block, index + 1);
        self.function.add_edge(block, EdgeKind::Next, rest, &[]);
        self.add_unwind_edge(block);
        self.cursor = Some((rest, 0));
    }

    /// Moves a block's edges, and its instructions from `index` on, to a new block.
    fn cut(&mut self, block: Block, index: usize) -> Block {
        let rest = self.create_block();
        let function = &mut self.function;
        if index < function.insts(block).len() {
            let tail = function.insts(block)[index..].to_vec();
            function.inst_lists.truncate(&mut function.blocks[block].insts, index);
            function.set_insts(rest, &tail);
            function.move_edges(block, rest);
        }
        rest
    }

    /// Ends an open block with a jump that stands for nothing in the source.
    fn link(&mut self, from: Block, to: Block) {
        let jump = self.function.make_inst(Op::Jump, &[], self.origin.implicit());
        self.function.insert_inst(from, self.function.insts(from).len(), jump);
        self.function.add_edge(from, EdgeKind::Next, to, &[]);
    }

    fn add_unwind_edge(&mut self, block: Block) {
        if let Some(handler) = self.handler {
            let arguments = self.unwind_arguments.as_deref().unwrap_or(&[DANGLING]);
            self.function.add_edge(block, EdgeKind::Unwind, handler, arguments);
        }
    }
}

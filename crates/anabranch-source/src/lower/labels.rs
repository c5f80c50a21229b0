//! Targets of forward jumps. A label gets a block only if something jumps to it.

use anabranch_ir::{Block, Role, Value};
use ruff_text_size::TextRange;

use super::Lowerer;

#[derive(Clone, Copy, Default)]
pub(super) struct Label {
    block: Option<Block>,
    /// Each jump to it passes one value.
    pub(super) carries_value: bool,
}

impl Label {
    pub(super) const CARRYING: Self = Self { block: None, carries_value: true };

    pub(super) fn is_used(self) -> bool {
        self.block.is_some()
    }
}

impl Lowerer<'_> {
    /// Whether the code so far can run on into what is emitted next.
    #[inline]
    pub(super) fn is_open(&self) -> bool {
        self.frame.builder.current_block().is_some()
    }

    pub(super) fn block_of(&mut self, label: &mut Label) -> Block {
        *label.block.get_or_insert_with(|| {
            let block = self.frame.builder.create_block();
            if label.carries_value {
                self.function().add_block_parameter(block);
            }
            block
        })
    }

    /// Jumps to the label, unless the code so far has ended.
    pub(super) fn goto(&mut self, label: &mut Label) {
        self.goto_with(label, None);
    }

    pub(super) fn goto_with(&mut self, label: &mut Label, value: Option<Value>) {
        if self.is_open() {
            let block = self.block_of(label);
            self.frame.builder.with_role(Role::Implicit).jump(block, value.as_slice());
        }
    }

    /// Places the label here. The code so far runs on into it.
    pub(super) fn enter(&mut self, mut label: Label) {
        if let Some(block) = label.block {
            self.goto(&mut label);
            self.frame.builder.start_block(block);
        }
    }

    /// Places a label that carries a value, which is `last` for the code that runs on into it.
    pub(super) fn merge(&mut self, mut label: Label, last: Value) -> Value {
        if label.is_used() {
            self.goto_with(&mut label, Some(last));
        }
        self.receive(label).unwrap_or(last)
    }

    /// Places a label that nothing runs on into, and gives the value that it carries.
    pub(super) fn receive(&mut self, label: Label) -> Option<Value> {
        let block = label.block?;
        self.frame.builder.start_block(block);
        self.function().block_parameters(block).first().copied()
    }

    /// Starts a block that later code can jump back to, and gives its label.
    pub(super) fn loop_head(&mut self) -> Label {
        let mut head = Label::default();
        self.block_of(&mut head);
        self.enter(head);
        head
    }

    /// Branches on the truth of a value. A label that carries a value receives this one.
    pub(super) fn branch(
        &mut self,
        range: TextRange,
        role: Role,
        value: Value,
        [if_true, if_false]: [&mut Label; 2],
    ) {
        let carried = [value];
        let passed = |label: &Label| &carried[..usize::from(label.carries_value)];
        let condition = self.at(range).truth(value);
        let if_true = (self.block_of(if_true), passed(if_true));
        let if_false = (self.block_of(if_false), passed(if_false));
        self.frame.builder.with_role(role).branch(condition, if_true, if_false);
    }

    /// Goes on if the value is true, and to `otherwise` if it is not.
    pub(super) fn require(
        &mut self,
        range: TextRange,
        role: Role,
        value: Value,
        otherwise: &mut Label,
    ) {
        let mut holds = Label::default();
        self.branch(range, role, value, [&mut holds, otherwise]);
        self.enter(holds);
    }
}

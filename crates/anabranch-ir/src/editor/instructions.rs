//! Removes, replaces, moves and copies instructions, and redirects the uses of values.

use super::aliases::Aliases;
use super::{EditError, Editor, dominance, refuse};
use crate::builder::{Position, PositionError};
use crate::function::Function;
use crate::ids::{Inst, Value};
use crate::origin::Role;
use crate::syntax::Op;

impl Editor {
    /// Turns an instruction that is no terminator into a `nop`. Its results must have no use left
    /// by the time of [`Editor::finish`].
    pub fn remove(&mut self, inst: Inst) -> Result<(), EditError> {
        let function = self.function_mut();
        let (op, block) = (function.op(inst), function.block_of(inst));
        let ends_block = function.terminator(block) == Some(inst);
        if op.properties().is_terminator() {
            return Err(EditError::Terminator(op.word()));
        }
        function.replace_inst(inst, if ends_block { Op::Jump } else { Op::Nop }, &[]);
        if ends_block {
            function.truncate_edges(block, 1);
        }
        Ok(())
    }

    /// Changes what an instruction does. It keeps its results, its span and its normal edges, so
    /// the new operation must have as many of each. The position is then beside it.
    pub fn replace(&mut self, inst: Inst, op: Op, operands: &[Value]) -> Result<(), EditError> {
        let old = self.function().op(inst);
        let shape =
            |op: Op| (op.result_count(), op.normal_edges(), op.properties().is_terminator());
        let ends = old.properties().is_terminator();
        if shape(op) != shape(old) || ends && op.properties().raises() != old.properties().raises()
        {
            let (new, old) = (op.word(), old.word());
            return refuse(format!("`{new}` has other results or edges than `{old}`"));
        }
        if !ends {
            require_movable(old)?;
        }
        self.position(Position::Before(inst))?;
        self.allow(op)?;
        if let (Op::Branch, &[condition]) = (op, operands) {
            if !self.function().is_bool(condition) {
                self.allow(Op::Truth)?;
            }
            let condition = self.builder.truth(condition);
            self.function_mut().replace_inst(inst, op, &[condition]);
        } else if ends {
            self.function_mut().replace_inst(inst, op, operands);
        } else {
            let edit = |editor: &mut Self| {
                editor.detach(inst)?;
                editor.function_mut().replace_inst(inst, op, operands);
                editor.builder.place(inst);
                Ok(inst)
            };
            // A new unwind edge can be a way past the results, to one of their uses.
            let gains_edge = op.properties().raises()
                && !old.properties().raises()
                && self.builder.handler().is_some();
            if gains_edge { self.checked(edit) } else { edit(self) }?;
        }
        Ok(())
    }

    /// Moves an instruction to the position, under the handler there. It keeps its results and its
    /// span. The check that its operands and its uses allow that takes linear time.
    pub fn move_here(&mut self, inst: Inst) -> Result<(), EditError> {
        require_movable(self.function().op(inst))?;
        self.checked(|editor| editor.move_unchecked(inst).map(|()| inst)).map(drop)
    }

    /// Emits a copy of an instruction, with its span and with these operands. The check that they
    /// are defined at the position takes linear time.
    pub fn copy(&mut self, inst: Inst, operands: &[Value]) -> Result<Inst, EditError> {
        let (op, origin) = (self.function().op(inst), self.function().origin(inst));
        require_movable(op)?;
        self.checked(|editor| {
            let copy = editor.emit(op, operands, &[])?;
            let role = if origin.role.marks_assignment() { Role::Implicit } else { origin.role };
            let own = editor.function_mut().origin_mut(copy);
            (own.span, own.offset, own.role) = (origin.span, origin.offset, role);
            Ok(copy)
        })
    }

    /// Makes every use of `old` a use of `new`, but for those that `new` itself is made from.
    pub fn replace_uses(&mut self, old: Value, new: Value) {
        let spared = users_behind(self.function(), new, old);
        let mut aliases = Aliases::default();
        aliases.replace(old, new);
        self.replace_all(aliases);
        for (inst, operands) in spared {
            self.function_mut().operands_mut(inst).copy_from_slice(&operands);
        }
    }

    /// Replaces the uses of many values in one walk.
    pub(crate) fn replace_all(&mut self, mut aliases: Aliases) {
        let function = self.function_mut();
        for inst in (0..function.inst_count()).map(Inst::from_index) {
            // Such a marker tells which variable is assigned by the name of its operand.
            if let (Role::Assignment, &[old]) =
                (function.origin(inst).role, function.operands(inst))
            {
                let (new, variable) = (aliases.resolve(old), function.value_variable(old));
                if function.value_variable(new).is_none() {
                    function.set_value_variable(new, variable);
                } else if function.value_variable(new) != variable {
                    function.origin_mut(inst).role = Role::Copy;
                }
            }
        }
        aliases.apply(function);
        let passed = self.builder.unwind_arguments_mut().into_iter().flatten();
        passed.for_each(|value| *value = aliases.resolve(*value));
    }

    /// [`Editor::move_here`], for a caller that knows where the operands and the uses are.
    pub(crate) fn move_unchecked(&mut self, inst: Inst) -> Result<(), EditError> {
        self.allow(self.function().op(inst))?;
        self.detach(inst)?;
        self.builder.place(inst);
        Ok(())
    }

    /// Takes an instruction out of its block. A stand-in keeps every position where it is.
    pub(super) fn detach(&mut self, inst: Inst) -> Result<(), PositionError> {
        let (block, index) = self.builder.locate(inst)?;
        let function = self.function_mut();
        let ends_block = function.terminator(block) == Some(inst);
        let op = if ends_block { Op::Jump } else { Op::Nop };
        let stand_in = function.make_inst(op, &[], function.origin(inst).implicit());
        function.insts[stand_in].block = block;
        function.inst_lists.get_mut(function.blocks[block].insts)[index] = stand_in;
        if ends_block {
            function.truncate_edges(block, 1);
        }
        Ok(())
    }

    /// Undoes an edit if the instruction that it gives stands before an operand or after a use.
    fn checked(
        &mut self,
        edit: impl FnOnce(&mut Self) -> Result<Inst, EditError>,
    ) -> Result<Inst, EditError> {
        let before = self.builder.clone();
        let inst = edit(self)?;
        dominance::check(self.function(), inst).inspect_err(|_| self.builder = before)?;
        Ok(inst)
    }
}

fn require_movable(op: Op) -> Result<(), EditError> {
    match op {
        Op::Catch => refuse("`catch` must start its handler"),
        Op::Argument(_) => refuse("`argument` must start the function"),
        _ if op.properties().is_terminator() => Err(EditError::Terminator(op.word())),
        _ => Ok(()),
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

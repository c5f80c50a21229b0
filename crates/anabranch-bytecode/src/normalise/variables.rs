//! Constants, variables and names.

use anabranch_ir::{Constant, Name, Op, Role};

use super::Normaliser;
use crate::error::Result;
use crate::marshal::Object;
use crate::steps::{Access, Step};
use crate::tables::Opcode::*;

impl Normaliser<'_, '_> {
    pub(super) fn load_constant(&mut self, index: u32) -> Result<()> {
        let constant = self.code.constant(index)?;
        let is_none = matches!(self.code.stream.objects.get(constant), Object::None);
        if !(is_none && self.clear_exception_name()) {
            self.push(Step::Constant(constant));
        }
        Ok(())
    }

    pub(super) fn load_literal(&mut self, constant: Constant) {
        if !(constant == Constant::None && self.clear_exception_name()) {
            let step = self.literal(constant);
            self.push(step);
        }
    }

    /// Folds the `name = None; del name` that ends `except … as name`, if that is what follows.
    /// Unlike the same statements from a programmer, its instructions all have one position.
    fn clear_exception_name(&mut self) -> bool {
        let (Some(store), Some(delete)) = (self.ahead(1), self.ahead(2)) else { return false };
        if store.operand != delete.operand || store.span != delete.span {
            return false;
        }
        let operand = store.operand;
        let clear = match (store.opcode, delete.opcode) {
            (STORE_FAST, DELETE_FAST) => {
                self.code.slot(operand).map(|slot| Step::Fast(Access::Clear, slot))
            }
            (STORE_DEREF, DELETE_DEREF) => {
                self.code.cell_slot(operand).map(|slot| Step::Deref(Access::Clear, slot))
            }
            (STORE_NAME, DELETE_NAME) => self.bind_to_none(Op::StoreName, Op::DeleteName, operand),
            (STORE_GLOBAL, DELETE_GLOBAL) => {
                self.bind_to_none(Op::StoreGlobal, Op::DeleteGlobal, operand)
            }
            _ => return false,
        };
        // A bad operand is reported when its own instruction is normalised.
        let Ok(clear) = clear else { return false };
        self.push_as(clear, Role::Implicit);
        self.index += 2;
        true
    }

    /// Stores `None` under a name, and gives the step that deletes it.
    fn bind_to_none(
        &mut self,
        store: fn(Name) -> Op,
        delete: fn(Name) -> Op,
        index: u32,
    ) -> Result<Step> {
        let name = self.name(index)?;
        let none = self.literal(Constant::None);
        self.push_as(none, Role::Implicit);
        self.push_as(Step::Apply(store(name), 1), Role::Implicit);
        Ok(Step::Apply(delete(name), 0))
    }

    #[inline]
    pub(super) fn fast(&mut self, access: Access, slot: u32) -> Result<()> {
        self.push(Step::Fast(access, self.code.slot(slot)?));
        Ok(())
    }

    pub(super) fn fast_pair(&mut self, first: Access, second: Access, slots: u32) -> Result<()> {
        self.fast(first, slots >> 4)?;
        self.fast(second, slots & 15)
    }

    pub(super) fn deref(&mut self, access: Access, cell: u32) -> Result<()> {
        self.push(Step::Deref(access, self.code.cell_slot(cell)?));
        Ok(())
    }

    pub(super) fn save(&mut self, slot: u32) -> Result<()> {
        let is_cell =
            self.ahead(1).is_some_and(|next| next.opcode == MAKE_CELL && next.operand == slot);
        self.program.saved_slots.push(self.code.slot(slot)?);
        self.push_as(Step::Save { slot, is_cell }, Role::Implicit);
        Ok(())
    }

    /// The cells that a function starts with need no step.
    pub(super) fn make_cell(&mut self, slot: u32) -> Result<()> {
        let slot = self.code.slot(slot)?;
        if !self.program.steps.is_empty() {
            self.push_as(Step::Deref(Access::NewCell, slot), Role::Implicit);
        }
        Ok(())
    }

    #[inline]
    pub(super) fn named(
        &mut self,
        op: impl FnOnce(Name) -> Op,
        index: u32,
        operands: u32,
    ) -> Result<()> {
        let name = self.name(index)?;
        self.apply(op(name), operands);
        Ok(())
    }
}

//! The slots of the frame as variables.
//!
//! An inlined comprehension saves a slot on the stack, uses it, and puts it back. That is a new
//! variable which hides the old one for as long as the saved slot is on the stack, so the IR gets
//! one variable for each, as it does from source, and no store ever unbinds.

use anabranch_ir::{Function, Op, Role, Storage, Variable, VariableInfo, Visibility};

use super::Lifter;
use super::stack::Slot;
use crate::code::{Code, FrameSlot};
use crate::error::{Result, bail};
use crate::steps::Access;

#[derive(Clone, Copy)]
pub(super) struct Binding {
    /// A slot that only comprehensions use never gets a variable of the function.
    variable: Option<Variable>,
    is_ever_saved: bool,
}

pub(super) fn declare(code: &Code<'_>, saved: &[u32], function: &mut Function) -> Vec<Binding> {
    let mut bindings = vec![Binding { variable: None, is_ever_saved: false }; code.slots.len()];
    for &slot in saved {
        bindings[slot as usize].is_ever_saved = true;
    }
    for (binding, slot) in bindings.iter_mut().zip(&code.slots) {
        if !binding.is_ever_saved || slot.parameter.is_some() || slot.storage == Storage::Free {
            binding.variable = Some(declare_one(slot, Visibility::User, function));
        }
    }
    bindings
}

fn declare_one(slot: &FrameSlot<'_>, visibility: Visibility, function: &mut Function) -> Variable {
    let mut info = VariableInfo::new(function.intern(slot.name), slot.storage);
    info.parameter = slot.parameter;
    info.visibility = if slot.name.starts_with('.') { Visibility::Hidden } else { visibility };
    function.add_variable(info)
}

impl Lifter<'_, '_> {
    #[inline]
    fn variable(&mut self, slot: u32) -> Result<Variable> {
        let binding = &mut self.bindings[slot as usize];
        if binding.is_ever_saved {
            self.code.stream.budget.spend(self.stack.slots().len() / 16)?;
            for &entry in self.stack.slots().iter().rev() {
                if let Slot::Saved { slot: saved, variable } = entry
                    && saved == slot
                {
                    return Ok(variable);
                }
            }
        }
        Ok(*binding.variable.get_or_insert_with(|| {
            let function = self.builder.function_mut();
            declare_one(&self.code.slots[slot as usize], Visibility::User, function)
        }))
    }

    pub(super) fn save(&mut self, slot: u32, is_cell: bool) -> Result<()> {
        let name = self.code.slots[slot as usize].name;
        self.code.stream.budget.spend(name.len() / 16)?;
        let storage = if is_cell { Storage::Cell } else { Storage::Local };
        let inner = FrameSlot { name, storage, parameter: None };
        let variable = declare_one(&inner, Visibility::Comprehension, self.builder.function_mut());
        self.stack.push(Slot::Saved { slot, variable });
        Ok(())
    }

    #[inline]
    pub(super) fn access(&mut self, access: Access, slot: u32, through_cell: bool) -> Result<()> {
        if access == Access::Store
            && let Slot::Saved { slot: saved, variable } = self.stack.peek(1)?
            && (saved, through_cell) == (slot, false)
        {
            self.stack.pop()?;
            self.role = Role::Implicit;
            // Closures keep the old cell and what it holds.
            let end = if self.has_cell(variable) { Op::NewCell } else { Op::Clear };
            return self.apply(end(variable), 0);
        }
        let variable = self.variable(slot)?;
        let access = match (access, self.has_cell(variable), through_cell) {
            (_, true, true) | (_, false, false) => access,
            (Access::Load | Access::LoadBound, true, false) => Access::Cell,
            (_, has_cell, _) => {
                let name = self.builder.function().variable_name(variable);
                let kind = if has_cell { "a cell variable" } else { "a plain variable" };
                bail!("the instruction does not apply to `{name}`, which is {kind}");
            }
        };
        match access {
            Access::Load => self.apply(Op::Load(variable), 0),
            Access::LoadBound => self.apply(Op::LoadBound(variable), 0),
            Access::LoadScoped => self.apply(Op::LoadScoped(variable), 1),
            Access::Store => self.apply(Op::Store(variable), 1),
            Access::Delete => self.apply(Op::Delete(variable), 0),
            Access::Clear => self.apply(Op::Clear(variable), 0),
            Access::Cell => self.apply(Op::Cell(variable), 0),
            Access::NewCell => self.apply(Op::NewCell(variable), 0),
        }
    }

    fn has_cell(&self, variable: Variable) -> bool {
        self.builder.function().variable(variable).storage != Storage::Local
    }
}

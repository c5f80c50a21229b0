//! Calls, and the making of functions.
//!
//! A method is always looked up bound, so the slot that CPython keeps for `self` is null.

use anabranch_ir::{Child, FunctionPart, NameList, Op};
use smallvec::SmallVec;

use super::Normaliser;
use crate::error::{Result, bail};
use crate::marshal::ObjectId;
use crate::steps::Step::{self, Apply, Copy, Discard, Null, Raise, Swap};
use crate::steps::{Access, Located};
use crate::tables::Opcode;

const CLOSURE: u32 = 0x08;
const ANNOTATIONS: u32 = 0x04;
/// The other flags of `MAKE_FUNCTION`, in the order their values are taken off the stack.
const PARTS: [(u32, FunctionPart); 4] = [
    (ANNOTATIONS, FunctionPart::Annotations),
    (0x10, FunctionPart::Annotate),
    (0x02, FunctionPart::KeywordDefaults),
    (0x01, FunctionPart::Defaults),
];

impl Normaliser<'_, '_> {
    pub(super) fn load_global(&mut self, name: u32, is_callee: bool) -> Result<()> {
        self.named(Op::LoadGlobal, name, 0)?;
        if is_callee {
            self.push(Null);
            if self.minor < 13 {
                self.push(Swap(2));
            }
        }
        Ok(())
    }

    pub(super) fn load_attribute(&mut self, name: u32, is_method: bool) -> Result<()> {
        self.named(Op::GetAttr, name, 1)?;
        if is_method {
            self.push(Null);
        }
        Ok(())
    }

    /// The stack holds `super`, the class and `self`, whether or not the source names the last two.
    pub(super) fn load_super_attribute(&mut self, name: u32, flags: u32) -> Result<()> {
        if flags & 2 != 0 {
            self.call(3);
        } else {
            // The call finds the class and `self` in the frame, so it takes neither from the stack.
            let steps = &mut self.program.steps[self.segment_start..];
            for located in steps.iter_mut().rev().take(2) {
                if matches!(
                    located.step,
                    Step::Fast(Access::Load | Access::LoadBound, _) | Step::Deref(Access::Load, _)
                ) {
                    located.step = Null;
                }
            }
            self.push(Discard(2));
            self.call(1);
        }
        self.load_attribute(name, flags & 1 != 0)
    }

    pub(super) fn call(&mut self, slots: u32) {
        let keywords = std::mem::take(&mut self.keywords);
        self.apply(Op::Call(keywords), slots);
    }

    pub(super) fn call_with_keywords(&mut self, slots: u32) -> Result<()> {
        let keywords = self.take_constant("the keywords of a call")?;
        self.keywords = self.name_list(keywords)?;
        self.call(slots);
        Ok(())
    }

    pub(super) fn name_list(&mut self, tuple: ObjectId) -> Result<NameList> {
        let stream = self.code.stream;
        let mut names = SmallVec::<[_; 8]>::new();
        for &name in stream.tuple(tuple, "the constant that holds the keywords")? {
            names.push(self.function.intern(stream.identifier(name)?));
        }
        Ok(self.function.add_names(&names))
    }

    pub(super) fn make_function(&mut self, operand: u32) -> Result<()> {
        if self.minor < 11 {
            self.take_constant("a function's qualified name")?;
        }
        self.take_constant("a function's code")?;
        let load = &self.program.instructions[self.index - if self.minor < 11 { 2 } else { 1 }];
        let found = self.nested.binary_search_by_key(&load.operand, |child| child.constant);
        let (Opcode::LOAD_CONST, Ok(child)) = (load.opcode, found) else {
            bail!("a function is made of something other than a code object");
        };
        let (flags, attribute_count) = self.function_flags(operand);
        let cells = self.nested[child].closure_size;
        if flags & CLOSURE != 0 {
            self.take_tuple(cells, "a function's closure")?;
        } else if cells != 0 {
            bail!("a function with free variables is made without a closure");
        }
        if flags & ANNOTATIONS != 0 && self.minor >= 10 {
            self.annotations_to_dict(cells)?;
        }
        self.apply(Op::MakeFunction(Child::from_index(child)), cells);
        for (_, part) in PARTS.into_iter().filter(|(flag, _)| flags & flag != 0) {
            self.extend([Copy(1), Raise(3), Apply(Op::SetFunction(part), 2)]);
        }
        self.index += attribute_count;
        Ok(())
    }

    /// From 3.13 the flags are the operands of the instructions that follow, which are counted.
    fn function_flags(&self, operand: u32) -> (u32, usize) {
        let (mut flags, mut count) = (operand, 0);
        for flag in [CLOSURE].into_iter().chain(PARTS.map(|(flag, _)| flag)) {
            if self.ahead(count + 1).is_some_and(|next| {
                next.opcode == Opcode::SET_FUNCTION_ATTRIBUTE && next.operand == flag
            }) {
                (flags, count) = (flags | flag, count + 1);
            }
        }
        (flags, count)
    }

    /// From 3.10 annotations come as a flat tuple of names and values, built just before the cells.
    fn annotations_to_dict(&mut self, cells: u32) -> Result<()> {
        let steps = &mut self.program.steps;
        let place = steps.len().checked_sub(cells as usize + 1);
        let place = place.filter(|&place| place >= self.segment_start);
        match place.map(|place| (place, steps[place])) {
            Some((place, Located { step: Apply(Op::Tuple, count), .. })) => {
                steps[place].step = Apply(Op::Dict, count);
            }
            Some((place, located @ Located { step: Step::Constant(tuple), .. })) => {
                let items = self.code.stream.tuple(tuple, "the constant of annotations")?;
                let loads = items.iter().map(|&item| Step::Constant(item));
                let all = loads.chain([Apply(Op::Dict, items.len() as u32)]);
                steps.splice(place..=place, all.map(|step| Located { step, ..located }));
            }
            _ => bail!("a function's annotations must be a tuple that is built just before"),
        }
        Ok(())
    }

    pub(super) fn set_type_parameters(&mut self) {
        self.extend([Copy(2), Swap(2), Apply(Op::SetFunction(FunctionPart::TypeParameters), 2)]);
    }
}

//! One scan of a function, which lists what it does to its variables and names.

use anabranch_ir::{Function, Inst, Name, Op, Variable};

use super::cfg::Cfg;

/// Something that holds a value under a name: the function's variables come first, and then the
/// names that it looks up in a namespace or in the globals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Slot(pub(crate) u32);

impl Slot {
    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }

    /// The data-flow analyses take the slots 64 at a time.
    #[inline]
    pub(crate) fn word(self) -> u32 {
        self.0 / u64::BITS
    }

    #[inline]
    pub(crate) fn bit(self) -> u64 {
        1 << (self.0 % u64::BITS)
    }
}

impl From<Variable> for Slot {
    #[inline]
    fn from(variable: Variable) -> Self {
        Self(variable.index() as u32)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    /// A read that raises if there is no value.
    Read,
    /// A read that does not.
    Peek,
    Write,
    /// An unbinding that raises if there is no value.
    Delete,
    /// An unbinding that does not.
    Clear,
    /// A closure takes the variable's cell.
    Capture,
}

impl Action {
    pub(crate) fn needs_value(self) -> bool {
        matches!(self, Self::Read | Self::Delete)
    }

    pub(crate) fn unbinds(self) -> bool {
        matches!(self, Self::Delete | Self::Clear)
    }

    pub(crate) fn changes_binding(self) -> bool {
        self == Self::Write || self.unbinds()
    }

    const fn flag(self) -> u8 {
        1 << self as u8
    }
}

enum Target {
    Variable(Variable),
    Name(Name),
}

#[inline]
fn classify(op: Op) -> Option<(Target, Action)> {
    use Target::{Name, Variable};
    Some(match op {
        Op::Load(variable) => (Variable(variable), Action::Read),
        Op::LoadBound(variable)
        | Op::Peek(variable)
        | Op::Argument(variable)
        | Op::LoadScoped(variable) => (Variable(variable), Action::Peek),
        Op::Store(variable) | Op::Restore(variable) | Op::SetCell(variable) => {
            (Variable(variable), Action::Write)
        }
        Op::Delete(variable) => (Variable(variable), Action::Delete),
        Op::Clear(variable) | Op::NewCell(variable) | Op::ReleaseVariable(variable) => {
            (Variable(variable), Action::Clear)
        }
        Op::Cell(variable) => (Variable(variable), Action::Capture),
        Op::LoadGlobal(name) | Op::LoadName(name) => (Name(name), Action::Read),
        Op::LoadScopedGlobal(name) => (Name(name), Action::Peek),
        Op::StoreGlobal(name) | Op::StoreName(name) => (Name(name), Action::Write),
        Op::DeleteGlobal(name) | Op::DeleteName(name) => (Name(name), Action::Delete),
        _ => return None,
    })
}

/// One instruction's use of a slot, with room for what the analyses find out about it.
#[derive(Clone, Copy)]
pub(crate) struct Access {
    pub(crate) inst: Inst,
    pub(crate) slot: Slot,
    /// The block's index in the graph's order.
    pub(crate) position: u32,
    pub(crate) action: Action,
    /// The instruction ends its block, so the action has not happened on the unwind edge.
    pub(crate) ends_block: bool,
    pub(crate) may_be_unbound: bool,
    pub(crate) may_be_bound: bool,
    /// Something may read the value that the slot has after this.
    pub(crate) live_after: bool,
}

const NO_SLOT: u32 = u32::MAX;

/// Every access in a function's graph. The buffers serve one function after another.
#[derive(Default)]
pub(crate) struct Accesses {
    /// By [word](Slot::word), and within a word in the order of the graph.
    pub(crate) list: Vec<Access>,
    /// The names that have slots, in the order of their slots.
    names: Vec<Name>,
    name_slots: Vec<u32>,
    /// For each slot, a flag for each action that happens to it.
    actions: Vec<u8>,
    variable_count: usize,
}

impl Accesses {
    pub(crate) fn scan(&mut self, function: &Function, cfg: &Cfg) {
        self.list.clear();
        self.names.clear();
        self.name_slots.clear();
        self.name_slots.resize(function.name_count(), NO_SLOT);
        self.variable_count = function.variable_count();
        self.actions.clear();
        self.actions.resize(self.variable_count, 0);
        for (position, &block) in cfg.order.iter().enumerate() {
            let last = function.insts(block).last();
            for inst in cfg.insts(function, block) {
                let Some((target, action)) = classify(function.op(*inst)) else { continue };
                let slot = match target {
                    Target::Variable(variable) => variable.into(),
                    Target::Name(name) => self.add_name(name),
                };
                self.actions[slot.index()] |= action.flag();
                self.list.push(Access {
                    inst: *inst,
                    slot,
                    position: position as u32,
                    action,
                    ends_block: last == Some(inst),
                    may_be_unbound: false,
                    may_be_bound: true,
                    live_after: true,
                });
            }
        }
        if self.slot_count() > u64::BITS as usize {
            self.list.sort_by_key(|access| access.slot.word());
        }
    }

    #[inline]
    fn add_name(&mut self, name: Name) -> Slot {
        let slot = &mut self.name_slots[name.index()];
        if *slot == NO_SLOT {
            *slot = self.actions.len() as u32;
            self.actions.push(0);
            self.names.push(name);
        }
        Slot(*slot)
    }

    /// Notes that a name is assigned, if only in code that the graph leaves out.
    pub(crate) fn mark_written(&mut self, slot: Slot) {
        self.actions[slot.index()] |= Action::Write.flag();
    }

    pub(crate) fn slot_count(&self) -> usize {
        self.actions.len()
    }

    /// The slots of names, as opposed to variables.
    pub(crate) fn named_slots(&self) -> impl Iterator<Item = (Slot, Name)> {
        (self.variable_count as u32..).map(Slot).zip(self.names.iter().copied())
    }

    /// What an operation in the graph does, and to which slot.
    pub(crate) fn of(&self, op: Op) -> Option<(Slot, Action)> {
        let (target, action) = classify(op)?;
        match target {
            Target::Variable(variable) => Some((variable.into(), action)),
            Target::Name(name) => Some((self.slot_of_name(name)?, action)),
        }
    }

    pub(crate) fn slot_of_name(&self, name: Name) -> Option<Slot> {
        Some(Slot(self.name_slots[name.index()])).filter(|slot| slot.0 != NO_SLOT)
    }

    #[inline]
    pub(crate) fn variable(&self, slot: Slot) -> Option<Variable> {
        (slot.index() < self.variable_count).then(|| Variable::from_index(slot.index()))
    }

    pub(crate) fn name<'f>(&self, function: &'f Function, slot: Slot) -> &'f str {
        match self.variable(slot) {
            Some(variable) => function.variable_name(variable),
            None => function.name(self.names[slot.index() - self.variable_count]),
        }
    }

    /// Whether the action happens to the slot anywhere.
    #[inline]
    pub(crate) fn has(&self, slot: Slot, action: Action) -> bool {
        self.actions[slot.index()] & action.flag() != 0
    }

    /// Whether anything can see the slot's value.
    #[inline]
    pub(crate) fn is_used(&self, slot: Slot) -> bool {
        self.actions[slot.index()] & !(Action::Write.flag() | Action::Clear.flag()) != 0
    }

    /// Whether anything unbinds the slot.
    #[inline]
    pub(crate) fn is_unbound_anywhere(&self, slot: Slot) -> bool {
        self.has(slot, Action::Delete) || self.has(slot, Action::Clear)
    }
}

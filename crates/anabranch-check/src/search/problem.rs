//! What stays the same over all the searches in one function.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use anabranch_ir::{Constant, Inst, Name, Op, Value};
use rustc_hash::FxHashMap;

use super::callee::Callee;
use super::terrain::Terrain;
use super::uses::{AliasClass, Uses};
use crate::accesses::Slot;
use crate::body::Body;
use crate::flow::Flow;
use crate::patterns::{global_name, sought_name};

/// What the rule knows of a slot before the search.
#[derive(Clone, Copy, Default)]
pub(crate) struct SlotTraits {
    /// Some read of it may fail. Other slots count as always bound.
    pub(crate) is_doubtful: bool,
    pub(crate) starts_unbound: bool,
    /// It is a global that may not exist, whatever this function does.
    pub(crate) may_be_missing: bool,
    /// A call can assign it.
    pub(crate) is_volatile: bool,
    /// It is a global that other functions assign, so any call is taken to have bound it.
    pub(crate) is_bound_by_calls: bool,
}

pub(crate) struct Problem<'p> {
    pub(crate) body: Body<'p>,
    pub(crate) flow: &'p Flow,
    pub(crate) terrain: Terrain<'p>,
    pub(super) uses: Uses,
    pub(super) volatile: Vec<Slot>,
    traits: Vec<SlotTraits>,
    /// The `self` that `super()` stands for.
    receiver: Option<Slot>,
    callees: Vec<Cell<Option<Callee>>>,
    changes: RefCell<FxHashMap<AliasClass, Changes>>,
}

/// Instructions, each with the operand that it can change.
type Changes = Rc<[(Inst, Value)]>;

impl<'p> Problem<'p> {
    pub(crate) fn new(body: Body<'p>, flow: &'p Flow, traits: Vec<SlotTraits>) -> Self {
        let function = body.function;
        let receiver = function.parameters().first().map(|&first| first.into());
        let slots = (0..traits.len() as u32).map(Slot);
        Self {
            body,
            flow,
            terrain: Terrain::new(function, &flow.routes),
            uses: Uses::new(function, flow, receiver),
            volatile: slots.filter(|slot| traits[slot.index()].is_volatile).collect(),
            traits,
            receiver,
            callees: vec![Cell::new(None); function.inst_count()],
            changes: RefCell::default(),
        }
    }

    pub(crate) fn traits(&self, slot: Slot) -> SlotTraits {
        self.traits[slot.index()]
    }

    /// The instructions that bind or unbind a slot.
    pub(crate) fn writes(&self, slot: Slot) -> &[Inst] {
        &self.uses.writes[slot.index()]
    }

    pub(super) fn callee(&self, call: Inst) -> Callee {
        let known = &self.callees[call.index()];
        let callee = known.get().unwrap_or_else(|| Callee::of(self.body, call));
        known.set(Some(callee));
        callee
    }

    /// What can change an object of this class: [`Uses::changes`] without the harmless calls.
    pub(super) fn changes(&self, class: AliasClass) -> Changes {
        let can_change = |&(inst, _): &(Inst, Value)| {
            !matches!(self.body.function.op(inst), Op::Call(_))
                || self.callee(inst).changes_operands()
        };
        let find = || self.uses.changes(class).filter(can_change).collect();
        Rc::clone(self.changes.borrow_mut().entry(class).or_insert_with(find))
    }

    /// The slot that `super()` or `"name" in locals()` looks at.
    pub(super) fn implicit_read(&self, inst: Inst) -> Option<Slot> {
        let function = self.body.function;
        if let Op::Call(_) = function.op(inst) {
            return self.receiver.filter(|_| self.callee(inst) == Callee::Super);
        }
        let name = function.find_name(sought_name(function, inst)?)?;
        let variable = function.variables().find(|&it| function.variable(it).name == name);
        let slot = variable.map(Slot::from).or(self.flow.accesses.slot_of_name(name))?;
        let namespace = function.defining_inst(function.operands(inst)[1])?;
        let is_globals = global_name(function, function.operands(namespace)[0]) == Some("globals");
        (self.traits(slot).is_doubtful && !(is_globals && variable.is_some())).then_some(slot)
    }

    /// The attribute that a call such as `hasattr(x, "name")` looks at.
    pub(super) fn reflected_attribute(&self, call: Inst) -> Option<Name> {
        let function = self.body.function;
        let Constant::Str(name) = function.constant_of(*function.operands(call).get(2)?)? else {
            return None;
        };
        function.find_name(name.as_str()?)
    }
}

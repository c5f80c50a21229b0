//! What all the searches in one function share. Each table is made when it is first needed.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use anabranch_ir::{Function, FunctionKind, Inst, Op, Storage, Value, Visibility};
use rustc_hash::FxHashMap;

use super::aliases::Aliases;
use super::calls::CallFacts;
use super::goal::World;
use crate::flow::patterns::{global_name, sought_name};
use crate::flow::{Access, Accesses, Action, Body, Cfg, Dominance, Flow, ScopeId, Slot, Users};
use crate::summaries::{Expr, Object, Objects, Resolver};

/// How a slot behaves, apart from what the function itself does to it.
#[derive(Clone, Copy, Default)]
pub(crate) struct SlotTraits {
    /// Some access finds it without a value. Other slots count as always bound.
    pub(super) is_doubtful: bool,
    /// A read then raises, since no other scope has the name.
    pub(super) can_fail: bool,
    /// A call can assign it.
    pub(crate) is_volatile: bool,
    /// It is a global that other functions assign, so unknown code is taken to have bound it.
    pub(super) is_bound_by_calls: bool,
}

pub(crate) struct Context<'c, 'a> {
    pub(crate) resolver: &'c Resolver<'a>,
    pub(crate) body: Body<'a>,
    /// Without the edges that are plainly impossible, and with the bindings solved.
    pub(crate) flow: Flow,
    pub(super) volatile: Vec<Slot>,
    traits: Vec<SlotTraits>,
    dominance: [OnceCell<Dominance>; 2],
    aliases: OnceCell<Aliases>,
    inlined_users: OnceCell<Users>,
    pub(super) calls: RefCell<FxHashMap<Inst, Rc<CallFacts>>>,
    objects: RefCell<FxHashMap<Value, Rc<Objects>>>,
    pub(super) frozen: RefCell<FxHashMap<anabranch_ir::Name, bool>>,
}

/// Whether a slot has no value when a function starts.
#[inline]
pub(crate) fn starts_unbound(function: &Function, accesses: &Accesses, slot: Slot) -> bool {
    match accesses.variable(slot).map(|variable| function.variable(variable)) {
        Some(info) => info.parameter.is_none() && info.storage != Storage::Free,
        None => {
            matches!(function.info.kind, FunctionKind::Module | FunctionKind::Class)
                && (accesses.has(slot, Action::Write)
                    || (function.info.kind == FunctionKind::Class
                        && accesses.has(slot, Action::Delete)))
        }
    }
}

impl<'c, 'a> Context<'c, 'a> {
    /// `is_provided` tells whether a name can have a value that this function did not give it.
    pub(crate) fn new(
        resolver: &'c Resolver<'a>,
        body: Body<'a>,
        is_provided: impl Fn(&str) -> bool,
    ) -> Self {
        let function = &*body.function;
        let mut flow = Flow::default();
        let solve = |flow: &mut Flow| {
            let names = flow
                .accesses
                .named_slots()
                .take_while(|_| function.info.kind == FunctionKind::Module && !body.is_copy());
            let stored: Vec<_> = names
                .filter(|it| !resolver.scopes.definitions(body.scope).of_name(it.1).is_empty())
                .collect();
            stored.into_iter().for_each(|it| flow.accesses.mark_written(it.0));
            flow.solve_bindings(function, |all, slot| starts_unbound(function, all, slot));
        };
        flow.scan(function, |block| super::edges::possible_exits(resolver, &body, block));
        solve(&mut flow);
        let is_safe =
            |access: &Access| match (flow.accesses.variable(access.slot), access.may_be_unbound) {
                (Some(_), may_be_unbound) => !may_be_unbound,
                (None, may_be_unbound) => {
                    let is_own = !may_be_unbound && flow.accesses.has(access.slot, Action::Write);
                    is_own || is_provided(flow.accesses.name(function, access.slot))
                }
            };
        let safe = flow.accesses.list.iter().filter(|it| it.ends_block && is_safe(it));
        let mut safe: Vec<_> = safe.map(|access| function.block_of(access.inst)).collect();
        if !safe.is_empty() {
            safe.sort_unstable();
            let rough = flow.cfg.clone();
            flow.scan(function, |block| {
                let mut exits = rough.exits(block);
                if safe.binary_search(&block).is_ok() {
                    exits.close(function, block, anabranch_ir::EdgeKind::Unwind);
                }
                exits
            });
            solve(&mut flow);
        }
        let traits = slot_traits(resolver, &body, &flow.accesses, is_provided);
        let slots = (0..traits.len() as u32).map(Slot);
        Self {
            resolver,
            volatile: slots.filter(|slot| traits[slot.index()].is_volatile).collect(),
            body,
            flow,
            traits,
            dominance: Default::default(),
            aliases: OnceCell::new(),
            inlined_users: OnceCell::new(),
            calls: RefCell::default(),
            objects: RefCell::default(),
            frozen: RefCell::default(),
        }
    }

    #[inline]
    pub(crate) fn function(&self) -> &Function {
        &self.body.function
    }

    #[inline]
    pub(crate) fn traits(&self, slot: Slot) -> SlotTraits {
        self.traits[slot.index()]
    }

    /// Whether an access raises on some path of the graph.
    pub(crate) fn may_fail(&self, access: &Access) -> bool {
        let deletes_own =
            access.action == Action::Delete && self.function().info.kind == FunctionKind::Class;
        access.may_be_unbound
            && access.action.needs_value()
            && (self.traits(access.slot).can_fail || deletes_own)
    }

    pub(crate) fn dominance(&self) -> &Dominance {
        self.graph(World::Possible)
    }

    pub(super) fn graph(&self, world: World) -> &Dominance {
        self.dominance[world as usize].get_or_init(|| {
            let mut cfg = Cfg::default();
            match world {
                World::Possible => cfg.clone_from(&self.flow.cfg),
                World::Likely => cfg
                    .trace(self.function(), anabranch_ir::Block::ENTRY, |it| self.likely_exits(it)),
            }
            Dominance::new(self.function(), cfg)
        })
    }

    pub(crate) fn aliases(&self) -> &Aliases {
        self.aliases
            .get_or_init(|| Aliases::new(self.resolver, &self.body, &self.flow, self.users()))
    }

    pub(crate) fn users(&self) -> &Users {
        match self.body.is_copy() {
            true => self.inlined_users.get_or_init(|| Users::new(self.function())),
            false => self.resolver.scopes.users(self.body.scope),
        }
    }

    /// What a value can be on any path.
    pub(crate) fn objects(&self, value: Value) -> Rc<Objects> {
        if let Some(known) = self.objects.borrow().get(&value) {
            return known.clone();
        }
        let original = self.body.original(&self.resolver.scopes, value);
        let objects = original.map(|(scope, value)| self.resolver.objects(scope, value));
        let objects = Rc::new(objects.unwrap_or_else(|| [Object::Unknown].into()));
        self.objects.borrow_mut().insert(value, objects.clone());
        objects
    }

    pub(crate) fn slot_name(&self, slot: Slot) -> &str {
        self.flow.accesses.name(self.function(), slot)
    }

    pub(crate) fn global_slot(&self, name: &str) -> Option<Slot> {
        self.flow.accesses.slot_of_name(self.function().find_name(name)?)
    }

    /// The slot of a global, if code that can run assigns it.
    pub(crate) fn written_slot(&self, name: &str) -> Option<Slot> {
        self.global_slot(name).filter(|&slot| {
            self.aliases().writes(slot).iter().any(|&it| !self.function().operands(it).is_empty())
        })
    }

    /// The slot of the parameter at a place in the signature.
    pub(crate) fn parameter_slot(&self, index: usize) -> Option<Slot> {
        self.resolver.scopes.definitions(self.body.scope).parameters.get(index).map(|&it| it.into())
    }

    pub(crate) fn parameter_index(&self, slot: Slot) -> Option<usize> {
        let variable = self.flow.accesses.variable(slot)?;
        self.function().variable(variable).parameter?;
        self.resolver
            .scopes
            .definitions(self.body.scope)
            .parameters
            .iter()
            .position(|&it| it == variable)
    }

    /// The slot that a leaf of an expression reads.
    pub(super) fn slot_of(&self, leaf: &Expr) -> Option<Slot> {
        match leaf {
            &Expr::Parameter(index) => self.parameter_slot(index.into()),
            Expr::Global(name) => self.global_slot(name),
            _ => None,
        }
    }

    /// The slot that `"name" in locals()` looks at.
    pub(super) fn sought_slot(&self, inst: Inst) -> Option<Slot> {
        let function = self.function();
        let name = function.find_name(sought_name(function, inst)?)?;
        let variable = function.variables().find(|&it| function.variable(it).name == name);
        let slot = variable.map(Slot::from).or(self.flow.accesses.slot_of_name(name))?;
        let namespace = function.defining_inst(function.operands(inst)[1])?;
        let is_globals = global_name(function, function.operands(namespace)[0]) == Some("globals");
        (self.traits(slot).is_doubtful && !(is_globals && variable.is_some())).then_some(slot)
    }

    /// The slot that an instruction reads without naming it.
    pub(super) fn implicit_read(&self, inst: Inst) -> Option<Slot> {
        let function = self.function();
        match function.op(inst) {
            Op::Call(_) if global_name(function, function.operands(inst)[0]) == Some("super") => {
                self.parameter_slot(0)
            }
            Op::In | Op::NotIn => self.sought_slot(inst),
            _ => None,
        }
    }
}

fn slot_traits(
    resolver: &Resolver,
    body: &Body,
    accesses: &Accesses,
    is_provided: impl Fn(&str) -> bool,
) -> Vec<SlotTraits> {
    let (scopes, function) = (&resolver.scopes, &*body.function);
    let mut traits = vec![SlotTraits::default(); accesses.slot_count()];
    for access in accesses.list.iter().filter(|it| it.may_be_unbound && it.action.needs_value()) {
        traits[access.slot.index()].is_doubtful = true;
    }
    for (slot, name) in accesses.named_slots() {
        let (traits, writers) =
            (&mut traits[slot.index()], scopes.global_writers(function.name(name)));
        let is_class = function.info.kind == FunctionKind::Class;
        traits.is_volatile = !writers.is_empty() && !is_class;
        traits.is_bound_by_calls = !is_class && writers.iter().any(|&writer| writer != body.scope);
        // A function that deletes a global has taken it from the module.
        let is_deleted = !is_class && body.scope != ScopeId::TOP;
        traits.can_fail = traits.is_doubtful && (is_deleted || !is_provided(function.name(name)));
    }
    for variable in function.variables() {
        traits[variable.index()].can_fail =
            function.variable(variable).visibility != Visibility::Hidden;
    }
    // Inlining keeps the ids of the function's own variables.
    let own = scopes.function(body.scope);
    for variable in own.variables() {
        let is_followed =
            own.variable(variable).storage == Storage::Cell && body.follows_every_call;
        traits[variable.index()].is_volatile =
            !is_followed && scopes.is_rebound(body.scope, variable);
    }
    traits
}

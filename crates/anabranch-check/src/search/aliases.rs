//! Which values may be one object, who else can reach it, and what can change it.
//!
//! Values are unified as in Steensgaard's analysis (1996), without regard to order.

use std::hash::BuildHasher;

use anabranch_ir::{Block, Constant, Function, Inst, Name, Op, Storage, Value};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::flow::patterns::{
    Resizing, global_name, method_call, only_reads, producer, slice_bounds,
};
use crate::flow::{Action, Body, Flow, ScopeId, Slot, Users};
use crate::summaries::Resolver;

/// The position from which other code can reach an object that it never can.
pub(super) const NEVER: u32 = u32::MAX;

pub(super) fn changes_container(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        SetItem
            | DeleteItem
            | ListAppend
            | ListExtend
            | SetAdd
            | SetUpdate
            | DictUpdate
            | MergeKeywords
            | InPlace(_)
    )
}

pub(super) fn handles_exception(op: Op) -> bool {
    use Op::*;
    matches!(op, Catch | Raise | Reraise | PushHandled | PopHandled | SplitGroup)
}

/// Whether an operation runs code that is given its operands.
pub(super) fn hands_over(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        Call(_) | CallSpread | CallExit | Yield | YieldFrom | Await(_) | AsyncNext | GetSpecial(_)
    )
}

/// Values that may be one object.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Class(u32);

/// A union-find forest over the values, then the slots, then the names of attributes.
#[derive(Clone)]
struct Forest(Vec<u32>);

impl Forest {
    fn root(&mut self, node: usize) -> u32 {
        let mut node = node as u32;
        while self.0[node as usize] != node {
            let above = self.0[self.0[node as usize] as usize];
            self.0[node as usize] = above;
            node = above;
        }
        node
    }

    fn unite(&mut self, function: &Function, value: Value, node: usize) {
        if function.constant_of(value).is_none() {
            let (a, b) = (self.root(value.index()), self.root(node));
            self.0[a as usize] = b;
        }
    }

    fn flatten(&mut self) {
        (0..self.0.len()).for_each(|node| self.0[node] = self.root(node));
    }
}

#[derive(Clone, Copy)]
struct Facts {
    /// The function treats it as a container, and not just as a flag or a number.
    is_container: bool,
    /// The first position at which other code can have it.
    escapes_at: u32,
    /// It is in an attribute or a global, by whose name a callee can change it.
    is_named: bool,
    is_tested_for_none: bool,
}

pub(crate) struct Aliases {
    values: usize,
    /// Each value's class, and its group: the classes that may be inside one another.
    classes: Forest,
    groups: Forest,
    facts: Vec<Facts>,
    /// For each block parameter, the blocks that pass to it and what they pass.
    pub(super) arguments: FxHashMap<Value, SmallVec<[(Block, Value); 2]>>,
    writes: Vec<SmallVec<[Inst; 2]>>,
    pub(super) attribute_writes: FxHashMap<Name, SmallVec<[Inst; 2]>>,
    pub(super) exception_handling: Vec<Inst>,
    /// The instructions that can change objects which they are not given.
    pub(super) disturbances: Vec<Inst>,
    /// Sorted by group. Each instruction that may change an object, and the operand that it is.
    changes: Vec<(u32, Inst, Value)>,
    /// Sorted by group. The stores of objects that may have another name.
    aliasing_stores: Vec<(u32, Inst)>,
    /// Sorted by class. The instructions that use a value.
    uses: Vec<(u32, Inst)>,
    /// Sorted. The spelling of each call.
    calls: Vec<u64>,
}

fn is_slice(function: &Function, key: Value) -> bool {
    matches!(producer(function, key), Some((Op::Slice, _))) || slice_bounds(function, key).is_some()
}

/// Whether an instruction gives an object that nothing else has.
fn is_new(function: &Function, inst: Inst) -> bool {
    match function.op(inst) {
        Op::List
        | Op::Set
        | Op::Dict
        | Op::Tuple
        | Op::ListToTuple
        | Op::Binary(_)
        | Op::Concat
        | Op::Format(_) => true,
        Op::GetItem => is_slice(function, function.operands(inst)[1]),
        Op::Call(_) => {
            matches!(
                global_name(function, function.operands(inst)[0]),
                Some("list" | "set" | "dict" | "tuple" | "sorted" | "range" | "enumerate" | "zip")
            ) || matches!(
                method_call(function, inst),
                Some((_, "split" | "rsplit" | "splitlines" | "copy"))
            )
        }
        _ => false,
    }
}

impl Aliases {
    pub(super) fn new(resolver: &Resolver, body: &Body, flow: &Flow, users: &Users) -> Self {
        let function = &*body.function;
        let (values, slots) = (function.value_count(), flow.accesses.slot_count());
        let forest = Forest((0..(values + slots + function.name_count()) as u32).collect());
        let blank = Facts {
            is_container: false,
            escapes_at: NEVER,
            is_named: false,
            is_tested_for_none: false,
        };
        let mut this = Self {
            values,
            facts: vec![blank; forest.0.len()],
            groups: Forest(Vec::new()),
            classes: forest,
            arguments: FxHashMap::default(),
            writes: (0..slots).map(|_| SmallVec::new()).collect(),
            attribute_writes: FxHashMap::default(),
            exception_handling: Vec::new(),
            disturbances: Vec::new(),
            changes: Vec::new(),
            aliasing_stores: Vec::new(),
            uses: Vec::new(),
            calls: Vec::new(),
        };
        let insts = || {
            let blocks = (0..).zip(&flow.cfg.order);
            blocks.flat_map(|(position, &block)| {
                flow.cfg.insts(function, block).iter().map(move |&it| (position, it))
            })
        };
        this.unite_identical(body, flow, insts().map(|it| it.1));
        this.groups = this.classes.clone();
        insts().for_each(|(_, inst)| this.unite_contents(function, users, inst));
        this.groups.flatten();
        for (position, inst) in insts() {
            this.add(function, flow, users, inst, position);
            // These builtins change nothing, and a large function may call them thousands of times.
            let callee = function
                .operands(inst)
                .first()
                .filter(|_| matches!(function.op(inst), Op::Call(_)))
                .and_then(|&it| global_name(function, it));
            if !callee.is_some_and(|it| {
                matches!(it, "len" | "range" | "isinstance")
                    && resolver.scopes.stores(ScopeId::TOP, it).is_empty()
            }) {
                this.add_effects(function, users, inst);
            }
        }
        this.uses.sort_unstable();
        for slot in (0..slots as u32).map(Slot) {
            let facts = &mut this.facts[this.classes.0[values + slot.index()] as usize];
            let info = flow.accesses.variable(slot).map(|it| function.variable(it));
            let is_private = |it: &anabranch_ir::VariableInfo| {
                it.parameter.is_none()
                    && (it.storage == Storage::Local
                        || (it.storage == Storage::Cell
                            && body.is_copy() == body.follows_every_call))
            };
            facts.escapes_at = if info.is_some_and(is_private) { facts.escapes_at } else { 0 };
            facts.is_named |= info.is_none();
            let is_tested = || {
                with_key(&this.uses, this.classes.0[values + slot.index()])
                    .any(|it| matches!(function.op(it), Op::Truth | Op::Not))
            };
            let name = || flow.accesses.name(function, slot);
            facts.is_container |=
                info.is_none() && slots < 256 && is_tested() && resolver.is_resized(name());
        }
        this.disturbances.retain(|&inst| {
            !changes_container(function.op(inst))
                || this.facts[this.classes.0[function.operands(inst)[0].index()] as usize]
                    .escapes_at
                    != NEVER
        });
        this.changes.sort_unstable();
        this.aliasing_stores.sort_unstable();
        this.calls.sort_unstable();
        this
    }

    fn unite_identical(&mut self, body: &Body, flow: &Flow, insts: impl Iterator<Item = Inst>) {
        let function = &*body.function;
        let names = self.values + self.writes.len();
        for access in &flow.accesses.list {
            if access.action == Action::Write || access.action.unbinds() {
                self.writes[access.slot.index()].push(access.inst);
            }
            let stored = function.operands(access.inst).first().copied();
            if let Some(value) = function.result(access.inst).or(stored) {
                self.classes.unite(function, value, self.values + access.slot.index());
            }
        }
        for inst in insts {
            match (function.op(inst), function.operands(inst), function.result(inst)) {
                (Op::GetAttr(name), _, Some(value)) | (Op::SetAttr(name), &[_, value], _) => {
                    self.classes.unite(function, value, names + name.index());
                }
                (Op::InPlace(_), &[object, _], Some(result)) => {
                    self.classes.unite(function, object, result.index())
                }
                (Op::Call(_), &[callee, ..], Some(result))
                    if global_name(function, callee) == Some("super") =>
                {
                    let receiver = function.parameters().first().map(|&it| Slot::from(it));
                    receiver.into_iter().for_each(|it| {
                        self.classes.unite(function, result, self.values + it.index())
                    });
                }
                _ => {}
            }
        }
        for &block in &flow.cfg.order {
            for edge in flow.cfg.edges(function, block) {
                for (&parameter, &argument) in
                    function.block_parameters(edge.target).iter().zip(function.arguments(edge))
                {
                    self.arguments.entry(parameter).or_default().push((block, argument));
                    self.classes.unite(function, argument, parameter.index());
                }
            }
        }
        self.classes.flatten();
    }

    fn unite_contents(&mut self, function: &Function, users: &Users, inst: Inst) {
        let operands = function.operands(inst);
        let sources = match function.op(inst) {
            Op::SetItem | Op::ListAppend | Op::ListExtend | Op::SetAdd => {
                return self.groups.unite(
                    function,
                    operands[operands.len() - 1],
                    operands[0].index(),
                );
            }
            Op::Tuple | Op::List | Op::ListToTuple | Op::Unpack(_) | Op::Iter | Op::Next => {
                operands
            }
            Op::GetItem if !is_slice(function, operands[1]) => &operands[..1],
            // A bound method that is kept stands for its object.
            Op::GetAttr(_) if is_kept_method(function, users, inst) => operands,
            Op::Call(_)
                if matches!(
                    global_name(function, operands[0]),
                    Some("enumerate" | "zip" | "vars" | "iter" | "reversed")
                ) =>
            {
                &operands[1..]
            }
            _ => return,
        };
        let Some(first) = function.result(inst) else { return };
        for value in sources.iter().copied().chain(function.results(inst)) {
            self.groups.unite(function, value, first.index());
        }
    }

    fn facts_mut(&mut self, value: Value) -> &mut Facts {
        &mut self.facts[self.classes.0[value.index()] as usize]
    }

    fn add(&mut self, function: &Function, flow: &Flow, users: &Users, inst: Inst, position: u32) {
        let (op, operands) = (function.op(inst), function.operands(inst));
        let access = flow.accesses.of(op);
        for result in function
            .results(inst)
            .filter(|_| access.is_none() && !matches!(op, Op::InPlace(_) | Op::Const(_)))
        {
            let facts = self.facts_mut(result);
            facts.escapes_at = if is_new(function, inst) { facts.escapes_at } else { 0 };
            facts.is_container |= matches!(op, Op::List | Op::Set | Op::Dict);
            facts.is_named |= matches!(op, Op::GetAttr(_));
        }
        let method = if let Op::GetAttr(name) = op { function.name(name) } else { "" };
        let container = match (op, operands) {
            (
                Op::Iter | Op::GetItem | Op::Length | Op::Unpack(_) | Op::SetItem | Op::DeleteItem,
                &[it, ..],
            ) => Some(it),
            (Op::In | Op::NotIn, &[_, it]) => Some(it),
            (Op::Call(_), &[callee, it])
                if matches!(
                    global_name(function, callee),
                    Some("len" | "enumerate" | "any" | "all" | "sum")
                ) =>
            {
                Some(it)
            }
            (Op::GetAttr(_), &[it])
                if Resizing::of_method(method).is_some()
                    || matches!(method, "items" | "keys" | "values" | "get") =>
            {
                Some(it)
            }
            _ => None,
        };
        container.into_iter().for_each(|it| self.facts_mut(it).is_container = true);
        let is_none = |&it: &Value| function.constant_of(it) == Some(&Constant::None);
        let is_none_test =
            matches!(op, Op::Is | Op::IsNot | Op::Compare(_)) && operands.iter().any(is_none);
        let keeps_nothing = access.is_some()
            || only_reads(function, inst)
            || matches!(op, Op::Return | Op::Keep | Op::Unpack(_) | Op::Length | Op::InPlace(_))
            || (matches!(op, Op::GetAttr(_)) && !is_kept_method(function, users, inst));
        for (index, &operand) in
            operands.iter().enumerate().filter(|it| function.constant_of(*it.1).is_none())
        {
            let facts = self.facts_mut(operand);
            facts.is_tested_for_none |= is_none_test;
            if !(keeps_nothing || (index == 0 && changes_container(op))) {
                facts.escapes_at = facts.escapes_at.min(position);
            }
            self.uses.push((self.classes.0[operand.index()], inst));
        }
    }

    fn add_effects(&mut self, function: &Function, users: &Users, inst: Inst) {
        let (op, operands) = (function.op(inst), function.operands(inst));
        match op {
            Op::SetAttr(name) | Op::DeleteAttr(name) => {
                self.attribute_writes.entry(name).or_default().push(inst)
            }
            Op::Store(_) | Op::StoreName(_) | Op::StoreGlobal(_)
                if function.constant_of(operands[0]).is_none() =>
            {
                let made = function.defining_inst(operands[0]);
                let is_fresh = made.is_some_and(|it| {
                    matches!(
                        function.op(it),
                        Op::Call(_) | Op::CallSpread | Op::Binary(_) | Op::Concat
                    )
                });
                if !is_fresh || users.only(operands[0]).is_none() {
                    self.aliasing_stores.push((self.groups.0[operands[0].index()], inst));
                }
            }
            Op::Call(_) => self.calls.push(spelling(function, inst, 0)),
            _ if handles_exception(op) => self.exception_handling.push(inst),
            _ => {}
        }
        let is_counting =
            matches!(op, Op::InPlace(_)) && function.constant_of(operands[1]).is_some();
        if hands_over(op)
            || matches!(op, Op::SetAttr(_) | Op::DeleteAttr(_))
            || (changes_container(op) && !is_counting)
        {
            self.disturbances.push(inst);
        }
        let changed = match op {
            Op::InPlace(_) | Op::SetItem | Op::DeleteItem => &operands[..1],
            _ if hands_over(op) || changes_container(op) => operands,
            _ => &[],
        };
        let receiver = method_call(function, inst).map(|(receiver, _)| receiver);
        let objects = changed.iter().copied().skip(usize::from(receiver.is_some())).chain(receiver);
        let objects = objects.filter(|&it| function.constant_of(it).is_none());
        objects.for_each(|it| self.changes.push((self.groups.0[it.index()], inst, it)));
    }

    pub(crate) fn class(&self, value: Value) -> Class {
        Class(self.classes.0[value.index()])
    }

    pub(super) fn class_of_slot(&self, slot: Slot) -> Class {
        Class(self.classes.0[self.values + slot.index()])
    }

    /// The position from which code that is not given an object can change it.
    pub(super) fn exposure(&self, class: Class) -> u32 {
        let facts = self.facts[class.0 as usize];
        if facts.is_container { facts.escapes_at } else { NEVER }
    }

    pub(super) fn is_container(&self, class: Class) -> bool {
        self.facts[class.0 as usize].is_container
    }

    pub(super) fn is_named(&self, class: Class) -> bool {
        self.facts[class.0 as usize].is_named
    }

    pub(super) fn is_tested_for_none(&self, class: Class) -> bool {
        self.facts[class.0 as usize].is_tested_for_none
    }

    /// The instructions that bind or unbind a slot.
    pub(crate) fn writes(&self, slot: Slot) -> &[Inst] {
        &self.writes[slot.index()]
    }

    /// What is given an object of this class, or one around or inside it, and may change it.
    pub(super) fn changes(&self, class: Class) -> impl Iterator<Item = (Inst, Value)> {
        let group = self.groups.0[class.0 as usize];
        let from = &self.changes[self.changes.partition_point(|change| change.0 < group)..];
        from.iter().take_while(move |change| change.0 == group).map(|change| (change.1, change.2))
    }

    pub(super) fn aliasing_stores(&self, class: Class) -> impl Iterator<Item = Inst> {
        with_key(&self.aliasing_stores, self.groups.0[class.0 as usize])
    }

    pub(super) fn uses(&self, class: Class) -> impl Iterator<Item = Inst> {
        with_key(&self.uses, class.0)
    }

    /// Whether another call may be written as this one is.
    pub(super) fn has_twin(&self, function: &Function, call: Inst) -> bool {
        let own = spelling(function, call, 0);
        self.calls.get(self.calls.partition_point(|&it| it < own) + 1) == Some(&own)
    }
}

/// A hash that is equal for expressions that are written alike.
fn spelling(function: &Function, inst: Inst, depth: u32) -> u64 {
    const MAX_DEPTH: u32 = 3;
    let own = match function.op(inst) {
        Op::Const(_) => {
            FxBuildHasher.hash_one(function.result(inst).and_then(|it| function.constant_of(it)))
        }
        Op::Call(_) => 0,
        op => FxBuildHasher.hash_one(op),
    };
    let parts = function
        .operands(inst)
        .iter()
        .take_while(|_| depth < MAX_DEPTH)
        .filter_map(|&it| function.defining_inst(it));
    parts
        .fold(own, |hash, part| FxBuildHasher.hash_one((hash, spelling(function, part, depth + 1))))
}

/// Whether an instruction fetches a method that changes a container, and does not call it at once.
pub(super) fn is_kept_method(function: &Function, users: &Users, inst: Inst) -> bool {
    matches!(
        function.op(inst),
        Op::GetAttr(name) if Resizing::of_method(function.name(name)).is_some()
    ) && function.result(inst).is_some_and(|it| users.call_of(function, it).is_none())
}

fn with_key(sorted: &[(u32, Inst)], key: u32) -> impl Iterator<Item = Inst> {
    let from = &sorted[sorted.partition_point(|entry| entry.0 < key)..];
    from.iter().take_while(move |entry| entry.0 == key).map(|entry| entry.1)
}

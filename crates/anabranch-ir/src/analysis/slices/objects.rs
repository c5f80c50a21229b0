//! Which objects each value can be, and so which changes a read can see.
//!
//! An object is known by where it comes from and by the first attribute that leads to it from
//! there: `self.rows[0]` is in `self.rows`. Objects from different places are taken to differ.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::changes::{Call, changed_operand, changes_free_variable};
use crate::analysis::{Chains, DefKind, Place, Point};
use crate::editor::surgery::used_values;
use crate::{Function, Inst, Name, Op, Value, Variable};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Root {
    Made(Inst),
    /// What a parameter or a free variable holds on entry.
    Given(Variable),
    Global(Name),
    /// The global variable itself.
    Binding(Name),
    /// The cell of a variable, as closures see it.
    Cell(Variable),
    /// The same, as closures change it.
    Nonlocal(Variable),
}

/// An object with all that is in it, or one attribute of it.
type Location = (Root, Option<Name>);
type Locations = BTreeSet<Location>;

/// A read sees a change if they share one of these.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Channel {
    Of(Location),
    AnyPartOf(Root),
}

pub(super) struct Objects<'a> {
    function: &'a Function,
    /// By value.
    can_be: Vec<Locations>,
    /// What has been put into each object, and under which attribute.
    contents: FxHashMap<Root, BTreeSet<(Option<Name>, Location)>>,
    is_used: Vec<bool>,
    /// The objects that are evidently mutable, so that a procedure may well change them.
    mutable: FxHashSet<Location>,
}

impl<'a> Objects<'a> {
    pub(super) fn new(function: &'a Function, chains: &Chains) -> Self {
        let (can_be, is_used) =
            (vec![Locations::new(); function.value_count()], used_values(function));
        let mut objects = Self {
            function,
            can_be,
            contents: FxHashMap::default(),
            is_used,
            mutable: FxHashSet::default(),
        };
        let mut size = None;
        while size.replace(objects.size()) != Some(objects.size()) {
            for block in function.blocks() {
                function.insts(block).iter().for_each(|&inst| objects.visit(inst, chains));
                for edge in function.edges(block) {
                    for (argument, parameter) in
                        function.arguments(edge).iter().zip(function.block_parameters(edge.target))
                    {
                        let passed = objects.can_be[argument.index()].clone();
                        objects.can_be[parameter.index()].extend(passed);
                    }
                }
            }
        }
        let is_display = |&it: &Inst| matches!(function.op(it), Op::List | Op::Dict | Op::Set);
        let displays = function.all_insts().filter(is_display).map(|it| (Root::Made(it), None));
        let changed = function
            .all_insts()
            .filter(|&it| !matches!(function.op(it), Op::InPlace(_)))
            .flat_map(|it| objects.changed(it));
        objects.mutable = displays.chain(changed).collect();
        objects
    }

    fn size(&self) -> usize {
        self.can_be.iter().map(BTreeSet::len).chain(self.contents.values().map(BTreeSet::len)).sum()
    }

    fn of(&self, value: Value) -> impl Iterator<Item = Location> {
        self.can_be[value.index()].iter().copied()
    }

    /// The parts of these objects, or of one attribute of them.
    fn parts(&self, values: impl IntoIterator<Item = Value>, name: Option<Name>) -> Locations {
        let inside: Locations = values
            .into_iter()
            .flat_map(|it| self.of(it))
            .map(|(root, first)| (root, first.or(name)))
            .collect();
        inside.iter().flat_map(|&it| self.held_by(it)).chain(inside.iter().copied()).collect()
    }

    fn held_by(&self, (root, name): Location) -> impl Iterator<Item = Location> {
        let overlaps =
            move |it: &&(Option<Name>, Location)| it.0.zip(name).is_none_or(|(a, b)| a == b);
        self.contents.get(&root).into_iter().flatten().filter(overlaps).map(|it| it.1)
    }

    fn put(&mut self, containers: Vec<Location>, items: &[Value]) {
        let items: Vec<_> = items.iter().flat_map(|&it| self.of(it)).collect();
        for (root, name) in containers {
            self.contents.entry(root).or_default().extend(items.iter().map(|&it| (name, it)));
        }
    }

    fn visit(&mut self, inst: Inst, chains: &Chains) {
        let function = self.function;
        let (op, operands, call) =
            (function.op(inst), function.operands(inst), Call::of(function, inst));
        let made = (Root::Made(inst), None);
        let first = operands.first().copied();
        let found: Locations = match op {
            Op::Check(_) | Op::InPlace(_) => self.of(operands[0]).collect(),
            Op::GetAttr(name) => self.parts(first, Some(name)),
            Op::GetItem
            | Op::Iter
            | Op::AsyncIter
            | Op::Next
            | Op::AsyncNext
            | Op::Unpack(_)
            | Op::UnpackStar(..) => self.parts(first, None),
            Op::Cell(variable) => [(Root::Cell(variable), None)].into(),
            Op::Argument(variable) => [(Root::Given(variable), None)].into(),
            Op::Load(_) | Op::LoadBound(_) | Op::Peek(_) | Op::LoadName(_) | Op::LoadGlobal(_) => {
                self.loaded(inst, chains)
            }
            _ => {
                let viewed = call
                    .as_ref()
                    .filter(|it| it.is_view())
                    .map(|it| it.receiver.iter().chain(it.arguments).copied());
                self.parts(viewed.into_iter().flatten(), None)
                    .into_iter()
                    .chain(op.gives_reference().then_some(made))
                    .collect()
            }
        };
        function.results(inst).for_each(|it| self.can_be[it.index()].extend(&found));
        match op {
            Op::Tuple | Op::List | Op::Set | Op::Dict | Op::ListToTuple | Op::MakeFunction(_) => {
                self.put(vec![made], operands)
            }
            Op::Store(variable) => self.put(
                Vec::from_iter(
                    (!function.is_private(variable)).then_some((Root::Cell(variable), None)),
                ),
                operands,
            ),
            Op::Cell(variable) => {
                _ = self
                    .contents
                    .entry(Root::Cell(variable))
                    .or_default()
                    .insert((None, (Root::Given(variable), None)))
            }
            _ if call.is_some() || changed_operand(function, inst).is_some() => {
                self.put(self.changed(inst), &operands[1..])
            }
            _ => {}
        }
    }

    fn loaded(&self, inst: Inst, chains: &Chains) -> Locations {
        let function = self.function;
        let mut found = Locations::new();
        if let Op::LoadGlobal(name) | Op::LoadName(name) = function.op(inst) {
            found.extend(
                chains
                    .reaching(inst)
                    .all(|it| it.site.is_none())
                    .then_some((Root::Global(name), None)),
            );
        }
        for def in chains.reaching(inst) {
            match (def.site, def.place) {
                (Some(Point::Inst(site)), _) => {
                    found.extend(function.operands(site).iter().flat_map(|&it| self.of(it)))
                }
                (None, Place::Variable(variable)) if def.kind != DefKind::Unbound => {
                    _ = found.insert((Root::Given(variable), None))
                }
                _ => {}
            }
        }
        found
    }

    /// What an instruction changes by itself, or as the method of an object.
    fn changed(&self, inst: Inst) -> Vec<Location> {
        let function = self.function;
        let name = if let Op::SetAttr(name) | Op::DeleteAttr(name) = function.op(inst) {
            Some(name)
        } else {
            None
        };
        let call = Call::of(function, inst);
        let direct = changed_operand(function, inst).or_else(|| call.as_ref()?.changed_argument());
        let mut changed: Vec<_> = direct
            .into_iter()
            .flat_map(|it| self.of(it))
            .map(|(root, first)| (root, first.or(name)))
            .collect();
        if let Some((call, receiver)) = call.as_ref().and_then(|it| Some((it, it.receiver?))) {
            let is_module = |root| match root {
                Root::Made(inst) => matches!(function.op(inst), Op::Import(..) | Op::ImportFrom(_)),
                root => matches!(root, Root::Global(_)),
            };
            changed.extend(
                self.of(receiver)
                    .filter(|it| call.changes_receiver(self.has_use(inst), is_module(it.0))),
            );
        }
        changed
    }

    fn has_use(&self, inst: Inst) -> bool {
        self.function.results(inst).any(|it| self.is_used[it.index()])
    }

    /// What the closures among these values change when they run.
    fn changed_by_closures(&self, values: &[Value]) -> Vec<Location> {
        let function = self.function;
        let mut changed = Vec::new();
        for (root, _) in values.iter().flat_map(|&it| self.of(it)) {
            let Root::Made(inst) = root else { continue };
            let Op::MakeFunction(child) = function.op(inst) else { continue };
            let child = function.child(child);
            for (free, &cell) in child.free_variables().zip(function.operands(inst)) {
                if changes_free_variable(child, child.variable_name(free)) {
                    for (root, _) in self.of(cell) {
                        changed.extend(self.held_by((root, None)));
                        changed.extend(if let Root::Cell(it) = root {
                            Some((Root::Nonlocal(it), None))
                        } else {
                            None
                        });
                    }
                }
            }
        }
        changed
    }

    pub(super) fn changed_by(&self, inst: Inst) -> FxHashSet<Channel> {
        let function = self.function;
        let mut changed = self.changed(inst);
        match (function.op(inst), Call::of(function, inst)) {
            (Op::StoreGlobal(name) | Op::DeleteGlobal(name), _) => {
                changed.push((Root::Binding(name), None))
            }
            (Op::Store(variable) | Op::Delete(variable), _) if !function.is_private(variable) => {
                changed.push((Root::Cell(variable), None))
            }
            (_, Some(call)) => {
                changed.extend(self.changed_by_closures(function.operands(inst)));
                // A function that is called only for its effect.
                if !self.has_use(inst) && call.name != "print" && call.receiver.is_none() {
                    changed.extend(
                        call.arguments
                            .iter()
                            .flat_map(|&it| self.of(it))
                            .filter(|it| self.mutable.contains(it)),
                    );
                }
            }
            _ => {}
        }
        changed.into_iter().flat_map(|it| [Channel::Of(it), Channel::AnyPartOf(it.0)]).collect()
    }

    pub(super) fn read_by(&self, inst: Inst) -> FxHashSet<Channel> {
        let (function, operands) = (self.function, self.function.operands(inst));
        let receiver = Call::of(function, inst).and_then(|it| it.receiver);
        let wholly_read = match function.op(inst) {
            Op::GetAttr(_)
            | Op::Is
            | Op::IsNot
            | Op::Keep
            | Op::Release
            | Op::Check(_)
            | Op::MakeFunction(_) => &[],
            Op::SetAttr(_) | Op::DeleteAttr(_) => &operands[1..],
            _ => operands,
        };
        let mut pending: Vec<_> =
            wholly_read.iter().chain(&receiver).flat_map(|&it| self.of(it)).collect();
        let mut read = Locations::new();
        while let Some(location) = pending.pop() {
            if read.insert(location) {
                pending.extend(self.held_by(location));
            }
        }
        match function.op(inst) {
            Op::GetAttr(name) => {
                read.extend(self.of(operands[0]).map(|(root, first)| (root, first.or(Some(name)))))
            }
            Op::LoadGlobal(name) => _ = read.insert((Root::Binding(name), None)),
            Op::Load(variable) | Op::LoadBound(variable) => {
                _ = read.insert((Root::Nonlocal(variable), None))
            }
            _ => {}
        }
        let channels = |(root, name): Location| match name {
            Some(_) => [Channel::Of((root, name)), Channel::Of((root, None))],
            None => [Channel::AnyPartOf(root); 2],
        };
        read.into_iter().flat_map(channels).collect()
    }
}

//! Which objects each value can be, and so which changes a read can see.
//!
//! An object is known by where it comes from and by the first attribute that leads to it from
//! there: `self.rows[0]` is in `self.rows`. Objects from different places are taken to differ.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::changes::{Call, changed_operand};
use crate::analysis::{Chains, DefKind, Place, Point};
use crate::editor::surgery::used_values;
use crate::{BinaryOp, Function, Inst, Name, Op, Value, Variable};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Root {
    Made(Inst),
    /// What a parameter or a free variable holds on entry.
    Given(Variable),
    Global(Name),
    /// An attribute that may be a method, and is not called where it is looked up.
    Method(Inst),
    /// The global variable itself.
    Binding(Name),
    /// The cell of a variable, as closures see it.
    Cell(Variable),
    /// The same, as closures change it.
    Nonlocal(Variable),
}

/// An object with all that is in it, or one attribute of it.
pub(super) type Location = (Root, Option<Name>);
pub(super) type Locations = BTreeSet<Location>;

pub(super) struct Objects<'a> {
    pub(super) function: &'a Function,
    /// By value.
    can_be: Vec<Locations>,
    /// What has been put into each object, and under which attribute.
    contents: FxHashMap<Root, BTreeSet<(Option<Name>, Location)>>,
    is_used: Vec<bool>,
    /// The objects that are evidently mutable, so that a procedure may well change them.
    pub(super) mutable: FxHashSet<Location>,
    /// Those that are evidently no iterators.
    pub(super) containers: FxHashSet<Location>,
    /// Those that only `+=` and its like change, which are taken for numbers. Until they are known,
    /// no result keeps its operands.
    numbers: Option<FxHashSet<Location>>,
    callees: FxHashSet<Value>,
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
            containers: FxHashSet::default(),
            numbers: None,
            callees: function
                .all_insts()
                .filter(|&it| Call::of(function, it).is_some())
                .map(|it| function.operands(it)[0])
                .collect(),
        };
        objects.settle(chains);
        objects.containers = objects.find_containers();
        let mutable = objects.find_mutable();
        let updated = function.all_insts().flat_map(|it| objects.changed(it));
        objects.numbers = Some(updated.filter(|it| !mutable.contains(it)).collect());
        objects.settle(chains);
        objects.mutable = objects.find_mutable();
        objects
    }

    fn settle(&mut self, chains: &Chains) {
        let function = self.function;
        let mut size = None;
        while size.replace(self.size()) != Some(self.size()) {
            for block in function.blocks() {
                function.insts(block).iter().for_each(|&inst| self.visit(inst, chains));
                for edge in function.edges(block) {
                    for (argument, parameter) in
                        function.arguments(edge).iter().zip(function.block_parameters(edge.target))
                    {
                        let passed = self.can_be[argument.index()].clone();
                        self.can_be[parameter.index()].extend(passed);
                    }
                }
            }
        }
    }

    fn find_mutable(&self) -> FxHashSet<Location> {
        let function = self.function;
        let is_display = |&it: &Inst| matches!(function.op(it), Op::List | Op::Dict | Op::Set);
        let displays: FxHashSet<_> =
            function.all_insts().filter(is_display).map(|it| (Root::Made(it), None)).collect();
        let is_evident = |&it: &Inst| {
            !matches!(function.op(it), Op::InPlace(_))
                || self.of(function.operands(it)[1]).any(|it| displays.contains(&it))
        };
        let changed = function.all_insts().filter(is_evident).flat_map(|it| self.changed(it));
        changed.chain(displays.iter().copied()).collect()
    }

    fn size(&self) -> usize {
        self.can_be.iter().map(BTreeSet::len).chain(self.contents.values().map(BTreeSet::len)).sum()
    }

    pub(super) fn of(&self, value: Value) -> impl Iterator<Item = Location> {
        self.can_be[value.index()].iter().copied()
    }

    /// The parts of these objects, or of one attribute of them.
    fn parts(&self, values: impl IntoIterator<Item = Value>, name: Option<Name>) -> Locations {
        let inside: Locations = values
            .into_iter()
            .flat_map(|it| self.of(it))
            .filter(|it| !matches!(it.0, Root::Method(_)))
            .map(|(root, first)| (root, first.or(name)))
            .collect();
        inside.iter().flat_map(|&it| self.held_by(it)).chain(inside.iter().copied()).collect()
    }

    pub(super) fn held_by(&self, (root, name): Location) -> impl Iterator<Item = Location> {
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
            Op::GetAttr(name) => {
                let is_called = function.results(inst).any(|it| self.callees.contains(&it));
                let method = (!is_called).then_some((Root::Method(inst), None));
                // A method among an object's items is not one of its attributes.
                let is_attribute = |it: &Location| {
                    let has_it = |(root, _)| {
                        self.contents.get(&root).is_some_and(|all| all.contains(&(Some(name), *it)))
                    };
                    !matches!(it.0, Root::Method(_)) || self.of(operands[0]).any(has_it)
                };
                self.parts(first, Some(name))
                    .into_iter()
                    .filter(is_attribute)
                    .chain(method)
                    .collect()
            }
            Op::Catch => {
                let raised = raising_to(function, inst).flat_map(|it| function.operands(it));
                raised.flat_map(|&it| self.of(it)).chain([made]).collect()
            }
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
        let kept = self.kept(inst, call.as_ref());
        if !kept.is_empty() {
            self.contents.entry(made.0).or_default().extend(kept.into_iter().map(|it| (None, it)));
        }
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

    /// What the new object that a call or an operator gives may hold on to.
    fn kept(&self, inst: Inst, call: Option<&Call<'_>>) -> Vec<Location> {
        use BinaryOp::{Add, Multiply, Or};
        let (function, operands) = (self.function, self.function.operands(inst));
        let Some(numbers) = self.numbers.as_ref().filter(|_| self.has_use(inst)) else {
            return Vec::new();
        };
        let all = |values: &[Value]| Vec::from_iter(values.iter().flat_map(|&it| self.of(it)));
        let mut kept = match (function.op(inst), call) {
            // A display's items are known, and those of anything else go by its own location.
            (Op::Binary(Add | Multiply | Or), _) => {
                let is_made = |it: &Location| match *it {
                    (Root::Made(it), None) => Call::of(function, it).is_none(),
                    _ => false,
                };
                let (made, others): (Vec<_>, _) = all(operands).into_iter().partition(is_made);
                made.into_iter().flat_map(|it| self.held_by(it)).chain(others).collect()
            }
            (_, Some(call)) if call.may_keep() => {
                let mut kept = all(&[call.receiver.unwrap_or(operands[0])]);
                kept.retain(|it| !self.may_be_module(it.0) || call.is_view());
                kept.extend(all(call.arguments));
                kept
            }
            _ => Vec::new(),
        };
        kept.retain(|it| !numbers.contains(it) && !self.is_constant(it.0));
        kept.extend(
            self.seen_in_frame(inst).into_iter().filter(|it| matches!(it.0, Root::Given(_))),
        );
        kept
    }

    fn is_constant(&self, root: Root) -> bool {
        matches!(root, Root::Made(inst) if matches!(self.function.op(inst), Op::Const(_)))
    }

    fn may_be_module(&self, root: Root) -> bool {
        match root {
            Root::Made(it) => matches!(self.function.op(it), Op::Import(..) | Op::ImportFrom(_)),
            root => matches!(root, Root::Global(_)),
        }
    }

    /// The variables and the globals that a call such as `locals()` reads.
    pub(super) fn seen_in_frame(&self, inst: Inst) -> Vec<Location> {
        let (function, mut seen) = (self.function, Vec::new());
        let Some(call) = Call::of(function, inst) else { return seen };
        for it in function.variables().take_while(|_| call.reads_variables()) {
            seen.extend([Root::Cell(it), Root::Nonlocal(it), Root::Given(it)].map(|it| (it, None)));
        }
        for it in function.all_insts().take_while(|_| call.reads_globals()) {
            if let Op::StoreGlobal(name) | Op::DeleteGlobal(name) | Op::LoadGlobal(name) =
                function.op(it)
            {
                seen.extend([Root::Binding(name), Root::Global(name)].map(|it| (it, None)));
            }
        }
        seen
    }

    /// A call as it is written, and the bound methods that it calls or is handed to call.
    pub(super) fn calls(&self, inst: Inst) -> Vec<Call<'a>> {
        let function = self.function;
        let Some(call) = Call::of(function, inst) else { return Vec::new() };
        let methods = |value| {
            self.of(value).filter_map(|it| match it.0 {
                Root::Method(lookup) => Call::through(function, lookup),
                _ => None,
            })
        };
        let called = methods(function.operands(inst)[0]);
        let handed = call.arguments.iter().flat_map(|&it| methods(it));
        let mut calls: Vec<_> = called.chain(handed.filter(Call::is_known_to_change)).collect();
        calls.push(call);
        calls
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
    pub(super) fn changed(&self, inst: Inst) -> Vec<Location> {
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
        for call in self.calls(inst) {
            let changes =
                |it: &Location| call.changes_receiver(self.has_use(inst), self.may_be_module(it.0));
            changed.extend(call.receiver.into_iter().flat_map(|it| self.of(it)).filter(changes));
        }
        changed
    }

    pub(super) fn has_use(&self, inst: Inst) -> bool {
        self.function.results(inst).any(|it| self.is_used[it.index()])
    }
}

/// The `raise` and `reraise` instructions whose exception a `catch` can take.
pub(super) fn raising_to(function: &Function, catch: Inst) -> impl Iterator<Item = Inst> {
    let handler = Some(function.block_of(catch));
    let guarded = function.blocks().filter(move |&it| function.handler(it) == handler);
    let lasts = guarded.filter_map(|it| function.terminator(it));
    lasts.filter(|&it| matches!(function.op(it), Op::Raise | Op::Reraise))
}

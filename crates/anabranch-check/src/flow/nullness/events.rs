//! Lists the places of a function that can hold `None`, and all that happens to them.

use anabranch_ir::{Block, Function, FunctionKind, Inst, Op, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::operations::{before_unpacking, for_each_dereference, is_none, test};
use super::{Event, Kind, Origin, Place, solve, word};
use crate::flow::patterns::{global_name, method_call, producer};
use crate::flow::{AccessPath, Flow, ScopeId, Scopes, Slot};

#[derive(Default)]
pub(crate) struct Nullness {
    /// A block's parameter has no path.
    pub(crate) paths: Vec<Option<AccessPath>>,
    /// By place, and then in the order of the graph.
    pub(crate) events: Vec<Event>,
    /// The instructions that use the result of a call which gives only `None`, with that result.
    pub(crate) direct: Vec<(Inst, Value)>,
}

struct Survey<'s, 'a> {
    scopes: &'s Scopes<'a>,
    scope: ScopeId,
    function: &'a Function,
    flow: &'s Flow,
    found: Nullness,
    by_root: FxHashMap<Slot, SmallVec<[Place; 2]>>,
    parameters: FxHashMap<Value, Place>,
    /// The calls that give only `None`.
    returned: SmallVec<[Inst; 2]>,
    /// The latest store, whose value a test may go on to use, as after `:=`.
    stored: Option<(Value, Slot)>,
}

impl Nullness {
    /// `gives_none` is asked about the calls whose result is kept or used.
    pub(crate) fn new(
        scopes: &Scopes,
        scope: ScopeId,
        flow: &Flow,
        gives_none: impl Fn(Inst) -> bool,
    ) -> Self {
        let function = scopes.function(scope);
        let (found, by_root, parameters, returned) = Default::default();
        let mut survey = Survey {
            scopes,
            scope,
            function,
            flow,
            found,
            by_root,
            parameters,
            returned,
            stored: None,
        };
        let defaults: SmallVec<[_; 4]> = scopes
            .none_defaults(scope)
            .filter_map(|it| survey.add_place(Slot::from(it).into()))
            .collect();
        flow.cfg.order.iter().for_each(|&block| survey.find_places(block, &gives_none));
        if survey.found.paths.is_empty() {
            return survey.found;
        }
        let first = function.insts(Block::ENTRY)[0];
        defaults
            .into_iter()
            .for_each(|place| survey.push(first, place, Kind::Write(Origin::Default)));
        let has_attributes =
            survey.found.paths.iter().flatten().any(|it| !it.attributes.is_empty());
        flow.cfg.order.iter().for_each(|&block| survey.list_events(block, has_attributes));
        let mut found = survey.found;
        if found.events.iter().any(|it| matches!(it.kind, Kind::Use(_))) {
            found.events.sort_by_key(|it| word(it.place));
            found
                .events
                .chunk_by_mut(|a, b| word(a.place) == word(b.place))
                .for_each(|it| solve(function, &flow.cfg, it));
            found.events.sort_by_key(|it| it.place);
        } else {
            found.events.clear();
        }
        found
    }
}

impl Survey<'_, '_> {
    fn path(&self, value: Value) -> Option<AccessPath> {
        let stored = || self.stored.filter(|it| it.0 == value).map(|it| it.1.into());
        AccessPath::of(self.function, &self.flow.accesses, value).or_else(stored)
    }

    fn place_of_path(&self, path: &AccessPath) -> Option<Place> {
        self.by_root
            .get(&path.root)?
            .iter()
            .copied()
            .find(|&it| self.found.paths[it as usize].as_ref() == Some(path))
    }

    fn place(&self, value: Value) -> Option<Place> {
        match self.path(value) {
            Some(path) => self.place_of_path(&path),
            None => self.parameters.get(&value).copied(),
        }
    }

    /// What other functions assign is left out, since any call may change it.
    fn add_place(&mut self, path: AccessPath) -> Option<Place> {
        const MAX_PATHS_OF_A_ROOT: usize = 64;
        self.place_of_path(&path).or_else(|| {
            let is_shared = match self.flow.accesses.variable(path.root) {
                Some(variable) => self.scopes.is_rebound(self.scope, variable),
                None => {
                    self.function.info.kind == FunctionKind::Class
                        || !self
                            .scopes
                            .global_writers(self.flow.accesses.name(self.function, path.root))
                            .is_empty()
                }
            };
            let (place, known) =
                (self.found.paths.len() as Place, self.by_root.entry(path.root).or_default());
            (!is_shared && known.len() < MAX_PATHS_OF_A_ROOT).then(|| {
                known.push(place);
                self.found.paths.push(Some(path));
                place
            })
        })
    }

    fn origin(&self, value: Value) -> Origin {
        match before_unpacking(self.function, value) {
            Err(true) => Origin::Literal,
            Ok(value) if is_none(self.function, value) => Origin::Literal,
            Ok(value) => {
                match self.function.defining_inst(value).filter(|it| self.returned.contains(it)) {
                    Some(call) => Origin::Returned(call),
                    None if self.found.paths.is_empty() => Origin::Other,
                    None => self.place(value).map_or(Origin::Other, Origin::Copy),
                }
            }
            Err(false) => Origin::Other,
        }
    }

    fn find_places(&mut self, block: Block, gives_none: &impl Fn(Inst) -> bool) {
        let function = self.function;
        let is_of_a_call = |&it: &Value| matches!(producer(function, it), Some((Op::Call(_), _)));
        let call_of = |value| {
            function.defining_inst(value).filter(|&it| is_of_a_call(&value) && gives_none(it))
        };
        for &inst in function.insts(block) {
            let (op, operands) = (function.op(inst), function.operands(inst));
            match op {
                Op::Store(_) | Op::StoreName(_) | Op::SetAttr(_) => {
                    let value = operands[operands.len() - 1];
                    self.returned.extend(call_of(value));
                    let is_followed = match self.origin(value) {
                        Origin::Other => false,
                        // Few functions read back what they have copied into an attribute.
                        Origin::Copy(_) => !matches!(op, Op::SetAttr(_)),
                        _ => true,
                    };
                    let path = is_followed.then(|| {
                        AccessPath::written_by(function, &self.flow.accesses, op, operands)
                    });
                    path.flatten().map(|path| self.add_place(path));
                    self.stored = self.flow.accesses.of(op).map(|it| (value, it.0));
                }
                Op::Branch => {
                    let test = Some(test(function, inst)).filter(|it| it.is_for_none);
                    test.and_then(|it| self.path(it.subject)).map(|path| self.add_place(path));
                }
                _ if operands.iter().any(is_of_a_call) => {
                    for_each_dereference(function, inst, |value, _| {
                        self.found.direct.extend(call_of(value).map(|_| (inst, value)))
                    })
                }
                _ => {}
            }
        }
        for edge in function.edges(block) {
            for (&parameter, &argument) in
                function.block_parameters(edge.target).iter().zip(function.arguments(edge))
            {
                if self.origin(argument) != Origin::Other
                    && !self.parameters.contains_key(&parameter)
                {
                    self.parameters.insert(parameter, self.found.paths.len() as Place);
                    self.found.paths.push(None);
                }
            }
        }
    }

    fn push(&mut self, inst: Inst, place: Place, kind: Kind) {
        let position = self.flow.cfg.position(self.function.block_of(inst)) as u32;
        self.found.events.push(Event {
            inst,
            place,
            kind,
            position,
            may_be_none: false,
            may_be_unused: true,
        });
    }

    /// Adds an event for each place that leads on from a path, and `own` for the path itself.
    fn push_below(&mut self, inst: Inst, path: &AccessPath, own: Option<Kind>, below: Kind) {
        for index in 0..self.by_root.get(&path.root).map_or(0, SmallVec::len) {
            let place = self.by_root[&path.root][index];
            let known = self.found.paths[place as usize].as_ref().filter(|it| it.starts_with(path));
            known
                .and_then(|it| if it == path { own } else { Some(below) })
                .into_iter()
                .for_each(|kind| self.push(inst, place, kind));
        }
    }

    /// Only an attribute can be disturbed, so without one the calls are not looked at for that.
    fn list_events(&mut self, block: Block, has_attributes: bool) {
        let (function, accesses) = (self.function, &self.flow.accesses);
        for &inst in function.insts(block) {
            let (op, operands) = (function.op(inst), function.operands(inst));
            if matches!(op, Op::Const(_) | Op::Load(_) | Op::LoadGlobal(_) | Op::LoadName(_)) {
                continue;
            }
            for_each_dereference(function, inst, |value, _| {
                self.place(value).into_iter().for_each(|it| self.push(inst, it, Kind::Use(value)))
            });
            if let Some(path) = AccessPath::written_by(function, accesses, op, operands) {
                let value = operands
                    .get(usize::from(matches!(op, Op::SetAttr(_) | Op::DeleteAttr(_))))
                    .copied();
                self.push_below(
                    inst,
                    &path,
                    Some(Kind::Write(value.map_or(Origin::Other, |it| self.origin(it)))),
                    Kind::Write(Origin::Other),
                );
                self.stored =
                    value.filter(|_| path.attributes.is_empty()).map(|it| (it, path.root));
            } else if op == Op::Branch {
                let test = test(function, inst);
                let kind = Kind::Test { present: test.present, is_for_none: test.is_for_none };
                self.place(test.subject).into_iter().for_each(|place| self.push(inst, place, kind));
            } else if has_attributes
                && (matches!(op, Op::Call(_) | Op::CallSpread) || op.properties().suspends())
            {
                self.list_disturbances(inst);
            }
        }
        for (number, edge) in (0..).zip(function.edges(block)) {
            for (parameter, &argument) in
                function.block_parameters(edge.target).iter().zip(function.arguments(edge))
            {
                if let Some((&place, last)) =
                    self.parameters.get(parameter).zip(function.terminator(block))
                {
                    self.push(last, place, Kind::Pass(number, self.origin(argument)));
                }
            }
        }
    }

    /// Code that is given an object may assign its attributes. While a method waits, any may.
    fn list_disturbances(&mut self, inst: Inst) {
        let (function, receiver) = (self.function, method_call(self.function, inst).map(|it| it.0));
        let is_super = |it| {
            matches!(
                producer(function, it),
                Some((Op::Call(_), &[callee, ..])) if global_name(function, callee) == Some("super")
            )
        };
        let has_self = receiver.is_some_and(is_super) || function.op(inst).properties().suspends();
        let own = has_self
            .then(|| {
                self.scopes
                    .definitions(self.scope)
                    .parameters
                    .first()
                    .map(|&it| Slot::from(it).into())
            })
            .flatten();
        let given = function
            .operands(inst)
            .iter()
            .skip(1)
            .copied()
            .chain(receiver)
            .filter_map(|it| self.path(it));
        for mut path in given.chain(own).collect::<SmallVec<[AccessPath; 2]>>() {
            // Its namespace, or one of its methods, gives access to the object.
            let leads_back = |name| name == "__dict__" || self.scopes.has_plain_method(name);
            if path.attributes.last().is_some_and(|&it| leads_back(function.name(it))) {
                path.attributes.pop();
            }
            self.push_below(inst, &path, None, Kind::Disturb);
        }
    }
}

//! The containers that a `for` loop goes over, and the instructions that change their size.

use anabranch_ir::{BinaryOp, Inst, Op, Role, Value};
use smallvec::SmallVec;

use super::file::Subject;
use crate::flow::AccessPath;
use crate::flow::patterns::{
    Resizing, global_name, method_call, positional, producer, slice_bounds, spelled_name,
};
use crate::summaries::{Container, Object, Target};

const LOSES: &str = "loses an item";
const GAINS: &str = "gains an item";

/// One loop over one container.
pub(super) struct Iteration {
    pub(super) path: AccessPath,
    /// The instructions that make the iterator, and that take each item.
    pub(super) start: Inst,
    pub(super) next: Inst,
    container: Value,
    /// What the path is another name for, or else the path itself.
    source: AccessPath,
    /// The method of a dict that gives the view, if the loop is over one.
    view: Option<&'static str>,
}

pub(super) struct Change {
    pub(super) inst: Inst,
    /// The name under which it is made, which may be another than the loop's.
    pub(super) path: AccessPath,
    pub(super) effect: &'static str,
    /// What has to be so for the size to change, if nothing in the code suggests it.
    pub(super) doubt: Option<&'static str>,
}

impl Iteration {
    pub(super) fn all(subject: &Subject, next: Inst) -> SmallVec<[Self; 1]> {
        let (function, mut found) = (subject.function, SmallVec::new());
        let Some(start) = function
            .defining_inst(function.operands(next)[0])
            .filter(|&it| function.op(it) == Op::Iter)
        else {
            return found;
        };
        let mut pending: SmallVec<[_; 2]> = function.operands(start).into();
        while let Some(mut container) = pending.pop() {
            let (call, mut view) = (function.defining_inst(container), None);
            if let Some((call, arguments)) =
                call.and_then(|it| Some((it, positional(function, it)?)))
            {
                match (
                    global_name(function, function.operands(call)[0]),
                    method_call(function, call),
                ) {
                    (Some("enumerate"), _) => pending.extend(arguments.first().copied()),
                    (Some("iter"), _) if arguments.len() == 1 => {
                        pending.extend_from_slice(arguments)
                    }
                    (Some("zip"), _) => pending.extend_from_slice(arguments),
                    (_, Some((receiver, name))) if arguments.is_empty() => {
                        view = ["items", "keys", "values"].into_iter().find(|&it| it == name);
                        container = view.map_or(container, |_| receiver);
                    }
                    _ => {}
                }
            }
            found.extend(AccessPath::of(function, &subject.flow.accesses, container).map(|path| {
                let source = source_of(subject, &path, |_| true).unwrap_or_else(|| path.clone());
                Self { path, start, next, container, source, view }
            }));
        }
        found
    }

    /// The path of a value, if it is the container under that or under another name.
    fn alias(&self, subject: &Subject, value: Value) -> Option<AccessPath> {
        let path = AccessPath::of(subject.function, &subject.flow.accesses, value)?;
        let source = || source_of(subject, &path, |it| it.root == self.source.root);
        (path == self.path || path == self.source || source().as_ref() == Some(&self.source))
            .then_some(path)
    }

    /// What an instruction does to the container that the loop cannot survive.
    pub(super) fn change(&self, subject: &Subject, inst: Inst) -> Option<Change> {
        let (function, operands) = (subject.function, subject.function.operands(inst));
        let (changed, method) = match function.op(inst) {
            Op::DeleteItem
            | Op::SetItem
            | Op::InPlace(BinaryOp::Or | BinaryOp::Subtract | BinaryOp::And) => (operands[0], ""),
            Op::Call(_) => match method_call(function, inst).filter(|it| {
                Resizing::of_method(it.1).is_some() && self.alias(subject, it.0).is_some()
            }) {
                Some(call) => call,
                None => return self.change_by_callee(subject, inst),
            },
            _ => return None,
        };
        let (path, kind) = (self.alias(subject, changed)?, self.kind(subject));
        let is_keyed = matches!(kind, Some(Container::Dict | Container::Set));
        let (effect, doubt) = match (function.op(inst), method) {
            _ if kind.is_some_and(|it| !it.is_mutable()) => return None,
            (Op::DeleteItem, _) => (LOSES, None),
            (Op::SetItem, _) if slice_bounds(function, operands[1]).is_some() => {
                (LOSES, Some("the new items are fewer"))
            }
            (Op::SetItem, _) | (_, "setdefault")
                if kind == Some(Container::Dict) || method == "setdefault" =>
            {
                (GAINS, self.novelty(subject, inst, *operands.get(1)?)?)
            }
            (Op::InPlace(operator), _) if is_keyed => {
                (if operator == BinaryOp::Or { GAINS } else { LOSES }, None)
            }
            (_, "add") if kind.is_none() || is_keyed => {
                (GAINS, self.novelty(subject, inst, *operands.get(1)?)?)
            }
            (_, "update") if is_keyed => {
                (GAINS, (kind == Some(Container::Dict)).then_some("it brings a new key"))
            }
            // An item that is put back at once leaves the size as it was.
            (_, "pop")
                if !is_keyed
                    && subject
                        .file
                        .scopes
                        .users(subject.scope)
                        .after(function, inst)
                        .and_then(|it| method_call(function, it))
                        .is_some_and(|it| {
                            it.1 == "insert" && self.alias(subject, it.0).is_some()
                        }) =>
            {
                return None;
            }
            _ if Resizing::of_method(method) == Some(Resizing::Removes) => (LOSES, None),
            _ => return None,
        };
        Some(Change { inst, path, effect, doubt: doubt.or_else(|| self.doubt_of_class(subject)) })
    }

    fn change_by_callee(&self, subject: &Subject, call: Inst) -> Option<Change> {
        let Subject { file, scope, function, flow } = *subject;
        let (operands, receiver) =
            (function.operands(call), method_call(function, call).map(|it| it.0));
        let operand = |number: u16| {
            if number == 0 { receiver } else { operands.get(usize::from(number)).copied() }
        };
        let own = &self.source;
        let last = own
            .attributes
            .last()
            .map_or_else(|| flow.accesses.name(function, own.root), |&it| function.name(it));
        let is_owner = |value| {
            AccessPath::of(function, &flow.accesses, value).is_some_and(|it| {
                own.starts_with(&it) && own.attributes.len() == it.attributes.len() + 1
            })
        };
        let is_global = own.attributes.is_empty() && flow.accesses.variable(own.root).is_none();
        // Few calls can reach the container, and only those are looked into.
        let is_in_file = || {
            spelled_name(function, operands[0]).is_some_and(|it| !file.scopes.named(it).is_empty())
        };
        let is_handed = operands[1..].iter().any(|&it| self.alias(subject, it).is_some());
        if !(is_handed
            || (is_global && is_in_file())
            || receiver.into_iter().chain(operands[1..].iter().copied()).any(is_owner))
        {
            return None;
        }
        let is_it = |target: &Target| match target {
            &Target::Operand(number) => {
                operand(number).is_some_and(|it| self.alias(subject, it).is_some())
            }
            Target::Attribute(owner, name) => {
                &**name == last && owner.and_then(operand).is_some_and(is_owner)
            }
            Target::Global(name) => is_global && &**name == last,
            Target::Other => false,
        };
        let changes = file.resolver.changes(scope, call);
        let does = |how: Resizing| changes.resized.iter().any(|it| it.1 == how && is_it(&it.0));
        let (effect, doubt) = match [Resizing::Removes, Resizing::Adds, Resizing::Changes]
            .into_iter()
            .find(|&it| does(it))?
        {
            Resizing::Removes => (LOSES, None),
            Resizing::Adds if matches!(self.kind(subject)?, Container::Dict | Container::Set) => {
                let is_there = |&it: &Value| self.novelty(subject, call, it).is_none();
                (
                    GAINS,
                    operands[1..]
                        .iter()
                        .any(is_there)
                        .then_some("the callee adds another item than it is given"),
                )
            }
            _ => (
                GAINS,
                (self.kind(subject)? == Container::Dict)
                    .then_some(Some("the callee stores a new key"))?,
            ),
        };
        let is_replaced = changes
            .attributes
            .iter()
            .any(|it| &**it == last)
            .then_some("the callee changes the same object");
        Some(Change {
            inst: call,
            path: self.path.clone(),
            effect,
            doubt: doubt.or(is_replaced).or_else(|| self.doubt_of_class(subject)),
        })
    }

    fn classes(&self, subject: &Subject) -> impl Iterator<Item = Object> + use<> {
        subject
            .file
            .resolver
            .objects(subject.scope, self.container)
            .into_iter()
            .filter(|it| *it != Object::NONE && *it != Object::Pending)
    }

    fn kind(&self, subject: &Subject) -> Option<Container> {
        let mut kinds = self.classes(subject).filter_map(|it| subject.file.resolver.container(&it));
        let known = kinds.next().filter(|&first| kinds.all(|it| it == first));
        self.view.map(|_| Container::Dict).or(known)
    }

    /// A class of the project decides for itself how it is iterated over.
    fn doubt_of_class(&self, subject: &Subject) -> Option<&'static str> {
        let resolver = subject.file.resolver;
        let is_custom = |it: Object| {
            (resolver.is_of_the_project(&it) && resolver.container(&it).is_none())
                || self.view.is_some_and(|view| resolver.has_own_method(&it, view))
        };
        self.classes(subject).any(is_custom).then_some("its class does not iterate over a copy")
    }

    /// `None` if a key that is stored is sure to be there already, and else what is in doubt.
    fn novelty(&self, subject: &Subject, store: Inst, key: Value) -> Option<Option<&'static str>> {
        let (function, accesses) = (subject.function, &subject.flow.accesses);
        let (context, path) =
            (subject.file.context(subject.scope), AccessPath::of(function, accesses, key));
        let is_from_the_loop = |&write: &Inst| {
            let mut makers = std::iter::successors(Some(write), |&it| {
                function.defining_inst(*function.operands(it).first()?)
            })
            .skip(1);
            makers.find(|&it| !matches!(function.op(it), Op::Unpack(_))) == Some(self.next)
        };
        let slot = producer(function, key).and_then(|it| context.flow.accesses.of(it.0));
        let writes = slot
            .iter()
            .flat_map(|it| context.aliases().writes(it.0))
            .filter(|&&it| context.dominance().precedes(function, it, store));
        let is_in_hand = writes.max().is_some_and(is_from_the_loop) && self.view != Some("values");
        let is_same_key = |other: Value| other == key || context.is_written_alike(other, key);
        let finds = |inst: Inst| match (function.op(inst), function.operands(inst)) {
            (Op::GetItem, &[container, other]) => {
                is_same_key(other)
                    && self.alias(subject, container).is_some()
                    && context.dominance().precedes(function, inst, store)
            }
            _ => false,
        };
        let tests = context
            .dominance()
            .known_outcomes(function, function.block_of(store))
            .filter_map(|(test, holds)| {
                let (tested, is_negated) = crate::flow::patterns::tested_value(function, test);
                let (op @ (Op::In | Op::NotIn), &[other, container]) = producer(function, tested)?
                else {
                    return None;
                };
                (is_same_key(other) && self.alias(subject, container).is_some())
                    .then_some((op == Op::In) == (holds != is_negated))
            });
        match tests.into_iter().next() {
            Some(is_there) => (!is_there).then_some(None),
            None if is_in_hand
                || (self.next.index()..store.index()).map(Inst::from_index).any(finds) =>
            {
                None
            }
            // A fixed key, or one that a value names, is often one that the dict has.
            None if function.op(store) == Op::SetItem
                && (function.constant_of(key).is_some()
                    || self.view == Some("values")
                    || path.is_some_and(|it| !is_assigned_in(self, subject, &it))) =>
            {
                Some(Some("the key is a new one"))
            }
            None => Some(None),
        }
    }
}

/// Whether a loop's body computes a variable afresh.
fn is_assigned_in(iteration: &Iteration, subject: &Subject, path: &AccessPath) -> bool {
    let is_inside = |&store: &Inst| {
        store > iteration.next && subject.function.origin(store).role != Role::LoopTarget
    };
    subject.flow.accesses.variable(path.root).is_some_and(|it| {
        subject.file.scopes.definitions(subject.scope).of_variable(it).iter().any(is_inside)
    })
}

/// What a variable is another name for, if it is assigned once.
fn source_of(
    subject: &Subject,
    path: &AccessPath,
    is_wanted: impl Fn(&AccessPath) -> bool,
) -> Option<AccessPath> {
    let (function, accesses) = (subject.function, &subject.flow.accesses);
    let variable =
        accesses.variable(path.root).filter(|&it| function.variable(it).parameter.is_none())?;
    let &[store] = subject.file.scopes.definitions(subject.scope).of_variable(variable) else {
        return None;
    };
    let mut source =
        AccessPath::of(function, accesses, function.operands(store)[0]).filter(is_wanted)?;
    let is_rebound = |it: Inst| {
        AccessPath::written_by(function, accesses, function.op(it), function.operands(it))
            .is_some_and(|it| source.starts_with(&it))
    };
    // After `old = self.items` and `self.items = []` the two are different objects.
    if (store.index()..function.inst_count()).map(Inst::from_index).any(is_rebound) {
        return None;
    }
    source.attributes.extend_from_slice(&path.attributes);
    Some(source)
}

//! What is known of each call. A question is put to the resolver only when a path needs it.

use std::cell::OnceCell;
use std::rc::Rc;

use anabranch_ir::{Inst, Name, Op, Value};

use super::Context;
use crate::flow::patterns::{global_name, method_call, positional, producer};
use crate::summaries::{Answer, Changes, Def, Object, Trait, Way};

/// A function of the library that the symbolic machine carries out itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Intrinsic {
    Bool,
    Length,
    IsInstance,
    /// `super()`, which stands for `self`.
    Super,
    Range,
    Enumerate,
    Zip,
    Chain,
    /// `itertools.count`
    Count,
    /// It gives a container with an item for each of its argument.
    Collect,
    /// It gives an iterator over the items of its argument.
    Iterate,
    /// A view of a dict, which has an item for each of its receiver.
    View,
    /// A generator expression or the like, which has no item if its last argument has none.
    Filter,
    /// `split` with a separator gives at least one item.
    Split,
    Any,
    All,
    Max,
    Min,
    /// `tuple.count`
    Occurrences,
    /// It gives the same for the same arguments, and looks at no attribute.
    Pure,
    /// An exception class whose constructor takes anything.
    Exception,
}

pub(super) struct CallFacts {
    inst: Inst,
    intrinsic: OnceCell<Option<Intrinsic>>,
    changes: OnceCell<Changes>,
    ways: OnceCell<Option<Vec<Way>>>,
    returns: OnceCell<Answer>,
    is_repeatable: OnceCell<bool>,
}

impl Context<'_, '_> {
    pub(super) fn call_facts(&self, inst: Inst) -> Rc<CallFacts> {
        let (intrinsic, changes, ways, returns, is_repeatable) = Default::default();
        let new = || Rc::new(CallFacts { inst, intrinsic, changes, ways, returns, is_repeatable });
        self.calls.borrow_mut().entry(inst).or_insert_with(new).clone()
    }

    pub(super) fn returns(&self, inst: Inst) -> Answer {
        let ask = || {
            self.body
                .origin(inst)
                .map_or(Answer::Yes, |(scope, inst)| self.resolver.returns(scope, inst))
        };
        *self.call_facts(inst).returns.get_or_init(ask)
    }

    pub(super) fn changes<'f>(&self, facts: &'f CallFacts) -> &'f Changes {
        facts.changes.get_or_init(|| match self.intrinsic(facts) {
            Some(Intrinsic::Filter) => Changes::default(),
            _ => self
                .body
                .origin(facts.inst)
                .map_or_else(Changes::opaque, |(scope, it)| self.resolver.changes(scope, it)),
        })
    }

    pub(super) fn ways<'f>(&self, facts: &'f CallFacts) -> Option<&'f [Way]> {
        let ask = || {
            self.body.origin(facts.inst).and_then(|(scope, inst)| self.resolver.ways(scope, inst))
        };
        facts.ways.get_or_init(ask).as_deref()
    }

    pub(super) fn intrinsic(&self, facts: &CallFacts) -> Option<Intrinsic> {
        *facts.intrinsic.get_or_init(|| self.find_intrinsic(facts.inst))
    }

    fn find_intrinsic(&self, call: Inst) -> Option<Intrinsic> {
        let function = self.function();
        let (callee, count) = (function.operands(call)[0], positional(function, call)?.len());
        let is_plain = count + 1 == function.operands(call).len();
        if let Some((Op::MakeFunction(child), _)) = producer(function, callee) {
            return (function.child(child).info.name == "<genexpr>").then_some(Intrinsic::Filter);
        }
        let (def, is_class) = match self.objects(callee)[..] {
            [Object::Function(ref it)] => (it.def, false),
            [Object::Class(def)] => (def, true),
            [Object::Foreign { ref path, is_library: true }] => {
                return (matches!(&**path, "builtins.filter" | "builtins.map") && count == 2)
                    .then_some(Intrinsic::Filter);
            }
            _ => return None,
        };
        if is_class && is_plain && self.resolver.has_plain_exception_constructor(def) {
            return Some(Intrinsic::Exception);
        }
        let (module, name) = self.resolver.library_name(def)?;
        let has_receiver = method_call(function, call).is_some()
            && matches!(&self.objects(callee)[0], Object::Function(it) if it.has_receiver());
        Some(match (module, &*name, count) {
            ("builtins", "bool", 1) => Intrinsic::Bool,
            ("builtins", "len", 1) => Intrinsic::Length,
            ("builtins", "isinstance", 2) => Intrinsic::IsInstance,
            ("builtins", "super", _) => Intrinsic::Super,
            ("builtins", "range", 1..=3) => Intrinsic::Range,
            ("builtins", "enumerate", 1 | 2) => Intrinsic::Enumerate,
            ("builtins", "zip", 1..) if is_plain => Intrinsic::Zip,
            ("builtins", "list" | "tuple" | "set" | "frozenset" | "sorted", 1) => {
                Intrinsic::Collect
            }
            ("builtins", "list" | "tuple" | "set" | "dict", 0) if is_plain => Intrinsic::Collect,
            ("builtins", "reversed" | "iter", 1) => Intrinsic::Iterate,
            ("builtins", "dict.items" | "dict.keys" | "dict.values", 0) if has_receiver => {
                Intrinsic::View
            }
            ("builtins", "str.split" | "str.rsplit" | "bytes.split" | "bytes.rsplit", 1 | 2)
                if has_receiver =>
            {
                Intrinsic::Split
            }
            ("builtins", "any", 1) => Intrinsic::Any,
            ("builtins", "all", 1) => Intrinsic::All,
            ("builtins", "max", 2..) if is_plain => Intrinsic::Max,
            ("builtins", "min", 2..) if is_plain => Intrinsic::Min,
            ("builtins", "tuple.count" | "list.count", 1) if has_receiver => Intrinsic::Occurrences,
            ("itertools", "count", _) => Intrinsic::Count,
            ("itertools", "chain", _) => Intrinsic::Chain,
            ("builtins", "getattr" | "hasattr", _) => return None,
            _ if is_plain && self.is_pure(def, is_class, call) => Intrinsic::Pure,
            _ => return None,
        })
    }

    fn is_pure(&self, def: Def, is_class: bool, call: Inst) -> bool {
        let changes =
            || self.body.origin(call).map(|(scope, call)| self.resolver.changes(scope, call));
        if is_class {
            changes().is_some_and(|it| it.is_harmless() && !it.is_unsteady)
        } else {
            self.resolver.head(def).is(Trait::Pure)
        }
    }

    /// Whether a reader would expect another call that is written alike to give the same answer.
    /// One whose result is kept in a variable is made to get a new one.
    pub(super) fn is_repeatable(&self, facts: &CallFacts) -> bool {
        *facts.is_repeatable.get_or_init(|| self.seems_repeatable(facts))
    }

    fn seems_repeatable(&self, facts: &CallFacts) -> bool {
        let (function, call) = (self.function(), facts.inst);
        let Some(arguments) = positional(function, call) else { return false };
        let is_stored = self
            .users()
            .after(function, call)
            .is_some_and(|it| self.flow.accesses.of(function.op(it)).is_some());
        let is_on_constants = arguments.iter().all(|&it| function.constant_of(it).is_some());
        // Another function may make the same call, if it is of a global and on constants.
        let mut callees = std::iter::successors(Some(function.operands(call)[0]), |&it| {
            producer(function, it).filter(|it| matches!(it.0, Op::GetAttr(_))).map(|it| it.1[0])
        });
        if !(self.aliases().has_twin(function, call)
            || (is_on_constants && callees.any(|it| global_name(function, it).is_some())))
        {
            return false;
        }
        let changes = self.changes(facts);
        let is_steady = changes.is_cached || (changes.is_harmless() && !changes.is_unsteady);
        is_steady || (!is_stored && !changes.varies && changes.resized.is_empty())
    }

    pub(super) fn is_library_method(&self, call: Inst) -> bool {
        let callees = self.objects(self.function().operands(call)[0]);
        matches!(
            &callees[..],
            [Object::Function(it)] if self.resolver.library_name(it.def).is_some()
        )
    }

    /// The object before the dot of a call's callee.
    pub(super) fn receiver(&self, call: Inst) -> Option<Value> {
        method_call(self.function(), call).map(|(receiver, _)| receiver)
    }

    /// Whether no call can assign or resize an attribute that the function reads.
    pub(super) fn is_frozen(&self, name: Name) -> bool {
        if let Some(&known) = self.frozen.borrow().get(&name) {
            return known;
        }
        let function = self.function();
        let reads = function.all_insts().filter(|&inst| function.op(inst) == Op::GetAttr(name));
        let mut owners: Vec<_> =
            reads.take(8).map(|inst| self.objects(function.operands(inst)[0])).collect();
        owners.dedup();
        let is_frozen =
            owners.iter().all(|it| self.resolver.is_frozen(it, &function.name(name).into()));
        *self.frozen.borrow_mut().entry(name).or_insert(is_frozen)
    }
}

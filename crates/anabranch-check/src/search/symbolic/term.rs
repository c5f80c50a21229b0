//! Symbolic values. Equal terms have equal ids.

use anabranch_ir::{BinaryOp, CompareOp, Constant, Name, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::accesses::Slot;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Term(u32);

impl Term {
    pub(super) const FALSE: Self = Self(0);
    pub(super) const TRUE: Self = Self(1);
    pub(super) const NONE: Self = Self(2);
    /// In a slot: no value.
    pub(super) const UNBOUND: Self = Self(3);
    /// In a slot: a value of which nothing is known.
    pub(super) const ANYTHING: Self = Self(4);

    #[inline]
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }

    pub(super) fn of_bool(value: bool) -> Self {
        if value { Self::TRUE } else { Self::FALSE }
    }

    pub(super) fn as_bool(self) -> Option<bool> {
        (self <= Self::TRUE).then_some(self == Self::TRUE)
    }
}

/// What is known of a value from the way it was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Unknown,
    /// Immutable, and perhaps `None`.
    Scalar,
    /// Immutable, and not `None`.
    Immutable,
    /// An `int`, with the least that it can be.
    Int(Option<i8>),
    /// Anything but `None`.
    Object,
    /// A new list, set or dict.
    Container,
    /// The contents of a container that is not empty.
    Filled,
    /// True however many items are left in it.
    Iterator,
    /// A new object that is true and equal only to itself: a function, `object()`.
    Unique,
    /// An exception, with the name of its class if that is built in.
    Exception(Option<&'static str>),
}

impl Kind {
    pub(super) fn may_be_none(self) -> bool {
        matches!(self, Self::Unknown | Self::Scalar)
    }

    pub(super) fn is_true(self) -> bool {
        matches!(
            self,
            Self::Filled
                | Self::Iterator
                | Self::Unique
                | Self::Exception(_)
                | Self::Int(Some(1..))
        )
    }

    pub(super) fn is_immutable(self) -> bool {
        matches!(self, Self::Scalar | Self::Immutable | Self::Int(_))
    }
}

/// The form of a term. `[a, b]` gives its arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Head {
    Const(Constant),
    Unbound,
    Anything,
    /// An unknown value. The serial tells apart those of one site that exist at once.
    Symbol {
        site: u32,
        serial: u32,
        kind: Kind,
    },
    /// A global that nothing assigns while the function runs, and whether it is in capitals.
    Global(Slot, bool),
    /// A built-in class that shares no instance with another such, as `str` and `list` do not.
    Concrete(Name),
    /// A value that the module's body made once.
    Foreign(Value, Kind),
    /// Stands for all attributes of this name. Assigning one of them changes its view.
    Field(Name),
    /// `[object]` The object's contents between two changes. Tests that a change can affect are
    /// on a view, so a change only has to start a new one.
    View(u32),

    /// `[object]` A method about to be called.
    Method,
    /// `[view, view of the field]`
    Attribute,
    /// `[object]` An attribute in capitals, and whether the object is named as classes are.
    NamedConstant(Name, bool),
    /// `[view, key]`
    Item,
    /// `[start, stop, step?]`
    Slice,
    /// `[view]`
    Length,
    /// `[view, view]`
    Binary(BinaryOp, Kind),
    /// `[views…]` A call that gives the same result each time.
    Call(Name, Kind),
    /// `[items…]` A tuple, or the contents of a list.
    Sequence,
    /// `[keys…]` The contents of a set or a dict.
    Members,
    /// `[condition]` The result of a class pattern.
    NoneUnless,

    /// `[start, stop]`, with the step.
    Range(i64),
    /// `[iterable, start]`
    Enumerate,
    /// `[iterables…]`
    Zip,
    /// `[iterable]` A value of this kind that is empty if and only if the iterable is.
    Over(Kind),
    /// `[start?]` An iterator that never ends, and counts if it has a start.
    Endless,
    /// `[iterable]` A loop's iterator, with the count of items taken if that is still kept.
    Cursor(Option<u8>),

    // Conditions. The first argument is what the condition is about.
    /// `[condition]`
    Not,
    /// `[view]`
    Truth,
    /// `[a, b]`
    Is,
    /// `[a, b]` Never `!=`, which is the negation of `==`.
    Compare(CompareOp),
    /// `[item, view]`
    In,
    /// `[object, classes]` For `isinstance` and for `except`.
    IsInstance,
    /// `[value]` It is an `int`.
    IsInt,
    /// `[view]` A loop took an item, so it may be an iterator that is now exhausted.
    Started,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Node {
    head: Head,
    arguments: SmallVec<[Term; 4]>,
}

/// The table of terms.
pub(super) struct Terms {
    nodes: Vec<Node>,
    /// For each term, the count of its nodes, or 0 if it is the same in every state.
    weights: Vec<u32>,
    ids: FxHashMap<Node, Term>,
}

impl Terms {
    pub(super) fn new() -> Self {
        let ids = FxHashMap::with_capacity_and_hasher(128, Default::default());
        let mut terms = Self { nodes: Vec::with_capacity(128), weights: Vec::new(), ids };
        for constant in [Constant::Bool(false), Constant::Bool(true), Constant::None] {
            terms.constant(constant);
        }
        terms.make(Head::Unbound, &[]);
        terms.make(Head::Anything, &[]);
        terms
    }

    pub(super) fn make(&mut self, head: Head, arguments: &[Term]) -> Term {
        *self.ids.entry(Node { head, arguments: arguments.into() }).or_insert_with_key(|node| {
            let varies =
                matches!(node.head, Head::Symbol { .. } | Head::Global(..) | Head::View(_));
            let inner = arguments.iter().map(|term| self.weights[term.index()]);
            let inner = inner.fold(0, u32::saturating_add);
            self.weights.push(inner.saturating_add(u32::from(varies || inner > 0)));
            self.nodes.push(node.clone());
            Term(self.nodes.len() as u32 - 1)
        })
    }

    pub(super) fn constant(&mut self, constant: Constant) -> Term {
        self.make(Head::Const(constant), &[])
    }

    pub(super) fn int(&mut self, value: i64) -> Term {
        self.constant(Constant::Int(value))
    }

    pub(super) fn head(&self, term: Term) -> &Head {
        &self.nodes[term.index()].head
    }

    pub(super) fn arguments(&self, term: Term) -> &[Term] {
        &self.nodes[term.index()].arguments
    }

    pub(super) fn weight(&self, term: Term) -> u32 {
        self.weights[term.index()]
    }

    pub(super) fn as_constant(&self, term: Term) -> Option<&Constant> {
        if let Head::Const(constant) = self.head(term) { Some(constant) } else { None }
    }

    pub(super) fn as_int(&self, term: Term) -> Option<i64> {
        if let Head::Const(Constant::Int(value)) = *self.head(term) { Some(value) } else { None }
    }

    /// Whether a term is a constant by its name, though its value is not known.
    pub(super) fn is_named_constant(&self, term: Term) -> bool {
        matches!(
            self.head(term),
            Head::Global(_, true) | Head::NamedConstant(..) | Head::Foreign(_, Kind::Unique)
        )
    }

    pub(super) fn is_condition(&self, term: Term) -> bool {
        use Head::{Compare, In, Is, IsInstance, Not, Truth};
        matches!(self.head(term), Not | Truth | Is | Compare(_) | In | IsInstance)
    }

    /// The object behind a view, or any other term itself.
    pub(super) fn object(&self, term: Term) -> Term {
        if let Head::View(_) = self.head(term) { self.arguments(term)[0] } else { term }
    }

    pub(super) fn kind(&self, term: Term) -> Kind {
        match *self.head(term) {
            Head::Const(Constant::None) => Kind::Scalar,
            Head::Const(Constant::Int(value)) => {
                Kind::Int(i8::try_from(value.min(i8::MAX.into())).ok())
            }
            Head::Const(_) | Head::Range(_) => Kind::Immutable,
            Head::Symbol { kind, .. } | Head::Foreign(_, kind) => kind,
            Head::Call(_, kind) | Head::Binary(_, kind) | Head::Over(kind) => kind,
            Head::Length => Kind::Int(Some(0)),
            Head::Sequence | Head::Members => Kind::Object,
            Head::Enumerate | Head::Zip | Head::Endless => Kind::Iterator,
            _ if self.is_condition(term) => Kind::Immutable,
            _ => Kind::Unknown,
        }
    }

    /// Calls `visit` on a term and on each of its parts that depends on the state.
    pub(super) fn walk(&self, term: Term, visit: &mut impl FnMut(Term)) {
        if self.weight(term) > 0 {
            visit(term);
            self.arguments(term).iter().for_each(|&argument| self.walk(argument, visit));
        }
    }

    pub(super) fn contains(&self, term: Term, part: Term) -> bool {
        // A term is made after its parts.
        term == part
            || (term > part
                && self.weight(term) > 0
                && self.arguments(term).iter().any(|&argument| self.contains(argument, part)))
    }
}

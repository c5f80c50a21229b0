//! Symbolic values. Equal terms have equal ids.

use std::hash::BuildHasher;

use anabranch_ir::{BinaryOp, Block, CompareOp, Constant};
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use crate::flow::Slot;
use crate::report::Versions;
use crate::search::goal::World;
use crate::summaries::{Object, VersionPart};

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

    // Facts that are not about one value are filed under these, which are never a subject.
    pub(super) const CLAUSES: Self = Self::UNBOUND;
    pub(super) const RELATIONS: Self = Self::ANYTHING;
    pub(super) const VERSIONS: Self = Self::TRUE;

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

/// An index into [`Terms::objects`].
pub(super) type ObjectId = u16;

/// A name of the function, or one that only a summary has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct WordId(pub(super) u32);

/// What is known of a value from the way it was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Unknown,
    /// Immutable, and perhaps `None`.
    Scalar,
    /// Immutable, and not `None`.
    Immutable,
    /// An `int`, with the least that it can be.
    Int(Option<i8>),
    /// Anything but `None`.
    Object,
    /// A list, a set, a dict or the like: it is true if and only if it has an item.
    Container,
    /// The contents of a container that is not empty, or a string that is not.
    Filled,
    /// True however many items are left in it.
    Iterator,
    /// An object that is true and equal only to itself: a function, `object()`.
    Unique,
    /// An exception, with its class if that is known.
    Exception(Option<ObjectId>),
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
        matches!(self, Self::Scalar | Self::Immutable | Self::Int(_) | Self::Filled)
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
    /// What a slot holds when the function starts, and whether it is named as constants are.
    Entry(Slot, Kind, bool),
    /// A global that the function itself does not read.
    Global(WordId),
    /// A class, or a member of an enumeration. `[value]` if it is equal to a plain value too.
    Known(ObjectId),
    /// A built-in class that shares no instance with another such, as `str` and `list` do not.
    Concrete(&'static str, ObjectId),
    /// An item of a constant display, by its index, that is not itself known.
    Opaque(ObjectId, u32),
    Version(VersionPart),

    // The keys of the heap.
    /// `[object]`
    Contents,
    /// `[object]`, with whether the attribute is named as constants are.
    Attribute(WordId, bool),
    /// `[callee, views…]` The answer that a call gives, and whether it is kept for good.
    Answer(bool),
    /// A `while` or an `async for` loop has started its first round.
    Entered(Block),
    /// `[view, key]` It is also the item itself, where none has been assigned.
    Item,

    /// `[key]` What the heap holds between two changes. For contents it is called a view. Tests
    /// that a change can affect are on these, so a change only has to drop the key.
    State(u32, Kind),
    /// `[object]` A bound method.
    Method(WordId),
    /// `[start, stop, step?]`
    Slice,
    /// `[view]`
    Length,
    /// `[number]` plus a constant.
    Offset(i64),
    /// `[view, view]`
    Binary(BinaryOp, Kind),
    /// `[views…]` A call of this function of the library.
    Pure(ObjectId, Kind),
    /// `[items…]` A tuple, or the contents of a list.
    Sequence,
    /// `[keys…]` The contents of a set or a dict.
    Members,
    /// `[condition]` The result of a class pattern.
    NoneUnless,
    /// `[conditions…]` How many of them hold.
    Occurrences,

    // Iterables that only a loop understands.
    /// `[start, stop]`, with the step.
    Range(i64),
    /// `[iterable, start]`
    Enumerate,
    /// `[iterables…]`
    Zip,
    /// `[iterables…]`
    Chain,
    /// `[iterable]` A value of this kind that is empty if and only if the iterable is.
    Over(Kind),
    /// `[iterable]` An iterator that is empty if the iterable is.
    Filter,
    /// `[sequence]` A copy without so many of its items.
    Without(i64),
    /// `[start?]` An iterator that never ends, and counts if it has a start.
    Endless,
    /// `[iterable, position?]` A loop's iterator, with the count of items taken if that is still
    /// kept, and otherwise the position of the latest.
    Cursor(Option<u8>),

    // Conditions. The first argument is what the condition is about.
    /// `[condition]`
    Not,
    /// `[conditions…]`
    All,
    /// `[view]`
    Truth,
    /// `[a, b]`
    Is,
    /// `[a, b]` Never `!=`, which is the negation of `==`.
    Compare(CompareOp),
    /// `[item, view]`
    In,
    /// `[value, members]` It is one of these very objects.
    OneOf,
    /// `[object, classes]` For `isinstance` and for `except`.
    IsInstance,
    /// `[value]` It is an `int`.
    IsInt,
    /// `[object]` It has a length, so it is no iterator.
    Sized,
    /// `[view]` A loop over it takes no item.
    Empty,
    /// The versions on which it can be false, and those on which it can be true.
    OnVersions([Versions; 2]),
}

struct Node {
    head: Head,
    arguments: SmallVec<[Term; 4]>,
    hash: u64,
}

/// The table of terms.
pub(super) struct Terms {
    pub(super) world: World,
    pub(super) objects: Vec<Object>,
    nodes: Vec<Node>,
    /// For each term, the count of its nodes, or 0 if it is the same in every state.
    weights: Vec<u32>,
    ids: HashTable<Term>,
}

impl Terms {
    pub(super) fn new(world: World) -> Self {
        let ids = HashTable::with_capacity(64);
        let (nodes, weights) = (Vec::with_capacity(64), Vec::with_capacity(64));
        let mut terms = Self { world, objects: Vec::new(), nodes, weights, ids };
        for constant in [Constant::Bool(false), Constant::Bool(true), Constant::None] {
            terms.constant(constant);
        }
        terms.make(Head::Unbound, &[]);
        terms.make(Head::Anything, &[]);
        terms
    }

    pub(super) fn make(&mut self, head: Head, arguments: &[Term]) -> Term {
        let hash = FxBuildHasher.hash_one((&head, arguments));
        let is_it = |term: &Term| self.arguments(*term) == arguments && *self.head(*term) == head;
        if let Some(&term) = self.ids.find(hash, is_it) {
            return term;
        }
        let varies = matches!(head, Head::Symbol { .. } | Head::Entry(..) | Head::State(..));
        let inner = arguments.iter().map(|&term| self.weight(term)).fold(0, u32::saturating_add);
        self.weights.push(inner.saturating_add(u32::from(varies || inner > 0)));
        let term = Term(self.nodes.len() as u32);
        self.nodes.push(Node { head, arguments: SmallVec::from_slice(arguments), hash });
        self.ids.insert_unique(hash, term, |term| self.nodes[term.index()].hash);
        term
    }

    pub(super) fn len(&self) -> usize {
        self.nodes.len()
    }

    pub(super) fn constant(&mut self, constant: Constant) -> Term {
        self.make(Head::Const(constant), &[])
    }

    pub(super) fn int(&mut self, value: i64) -> Term {
        self.constant(Constant::Int(value))
    }

    /// `None` once the table is full.
    pub(super) fn object_id(&mut self, object: &Object) -> Option<ObjectId> {
        const MAX_OBJECTS: usize = 4096;
        let index = self.objects.iter().position(|it| it == object).unwrap_or(self.objects.len());
        self.objects
            .extend((index == self.objects.len() && index < MAX_OBJECTS).then(|| object.clone()));
        (index < MAX_OBJECTS).then_some(index as ObjectId)
    }

    #[inline]
    pub(super) fn head(&self, term: Term) -> &Head {
        &self.nodes[term.index()].head
    }

    #[inline]
    pub(super) fn arguments(&self, term: Term) -> &[Term] {
        &self.nodes[term.index()].arguments
    }

    pub(super) fn copied_arguments(&self, term: Term) -> SmallVec<[Term; 4]> {
        SmallVec::from_slice(self.arguments(term))
    }

    #[inline]
    pub(super) fn weight(&self, term: Term) -> u32 {
        self.weights[term.index()]
    }

    pub(super) fn as_constant(&self, term: Term) -> Option<&Constant> {
        if let Head::Const(constant) = self.head(term) { Some(constant) } else { None }
    }

    pub(super) fn as_int(&self, term: Term) -> Option<i64> {
        if let Head::Const(Constant::Int(value)) = *self.head(term) { Some(value) } else { None }
    }

    /// A number as something plus a constant.
    pub(super) fn split(&self, term: Term) -> (Option<Term>, i64) {
        match *self.head(term) {
            Head::Const(Constant::Int(value)) => (None, value),
            Head::Offset(offset) => (Some(self.arguments(term)[0]), offset),
            _ => (Some(term), 0),
        }
    }

    /// Whether a term differs from every other such. Names in capitals only suggest it.
    pub(super) fn is_named_constant(&self, term: Term) -> bool {
        match *self.head(term) {
            Head::Known(_) | Head::Concrete(..) | Head::Entry(_, Kind::Unique, _) => true,
            _ if self.world == World::Possible => false,
            Head::Entry(_, _, is_named) => is_named,
            Head::State(..) => {
                matches!(self.head(self.arguments(term)[0]), Head::Attribute(_, true))
            }
            _ => false,
        }
    }

    /// The constant that a member of an enumeration is equal to, or any other term itself.
    pub(super) fn plain(&self, term: Term) -> Term {
        match (self.head(term), self.arguments(term)) {
            (Head::Known(_), &[value]) if value != Term::ANYTHING => value,
            _ => term,
        }
    }

    /// Whether it is a member of an enumeration that is true, and equal only to itself.
    pub(super) fn is_plain_member(&self, term: Term) -> bool {
        let &Head::Known(id) = self.head(term) else { return false };
        self.arguments(term).is_empty()
            && matches!(self.objects[usize::from(id)], Object::Member(..))
    }

    /// Whether it is a member of an enumeration that is equal to some value that is not known.
    pub(super) fn has_unknown_value(&self, term: Term) -> bool {
        matches!(self.head(term), Head::Known(_)) && self.arguments(term) == [Term::ANYTHING]
    }

    /// Whether members of two enumerations may have one value.
    pub(super) fn may_share_a_value(&self, a: Term, b: Term) -> bool {
        let class = |term| match *self.head(term) {
            Head::Known(id) if let Object::Member(class, _) = self.objects[usize::from(id)] => {
                Some(class).filter(|_| !self.arguments(term).is_empty())
            }
            _ => None,
        };
        (self.has_unknown_value(a) || self.has_unknown_value(b))
            && class(a).zip(class(b)).is_some_and(|(a, b)| a != b)
    }

    pub(super) fn is_condition(&self, term: Term) -> bool {
        use Head::{All, Compare, Empty, In, Is, IsInstance, Not, OnVersions, Truth};
        matches!(
            self.head(term),
            Not | All | Truth | Is | Compare(_) | In | IsInstance | Empty | OnVersions(_)
        )
    }

    /// The object behind a view, or any other term itself.
    pub(super) fn object(&self, term: Term) -> Term {
        match (self.head(term), self.arguments(term)) {
            (Head::State(..), &[key]) if *self.head(key) == Head::Contents => {
                self.arguments(key)[0]
            }
            _ => term,
        }
    }

    pub(super) fn kind(&self, term: Term) -> Kind {
        match *self.head(term) {
            Head::Const(Constant::None) => Kind::Scalar,
            Head::Const(Constant::Int(value)) => {
                Kind::Int(i8::try_from(value.min(i8::MAX.into())).ok())
            }
            Head::Const(_) | Head::Range(_) | Head::Version(_) => Kind::Immutable,
            Head::Known(_) | Head::Concrete(..) => Kind::Immutable,
            Head::Symbol { kind, .. } | Head::Entry(_, kind, _) | Head::State(_, kind) => kind,
            Head::Pure(_, kind) | Head::Binary(_, kind) | Head::Over(kind) => kind,
            Head::Length | Head::Occurrences => Kind::Int(Some(0)),
            Head::Offset(offset) => match self.kind(self.arguments(term)[0]) {
                Kind::Int(least) => Kind::Int(
                    least.and_then(|it| i8::try_from(i64::from(it).checked_add(offset)?).ok()),
                ),
                _ => Kind::Immutable,
            },
            Head::Sequence | Head::Members | Head::Method(_) => Kind::Object,
            Head::Without(_) => Kind::Container,
            Head::Enumerate | Head::Zip | Head::Chain | Head::Filter | Head::Endless => {
                Kind::Iterator
            }
            _ if self.is_condition(term) => Kind::Immutable,
            _ => Kind::Unknown,
        }
    }

    pub(super) fn contains(&self, term: Term, part: Term) -> bool {
        // A term is made after its parts.
        term == part
            || (term > part
                && self.weight(term) > 0
                && self.arguments(term).iter().any(|&it| self.contains(it, part)))
    }
}

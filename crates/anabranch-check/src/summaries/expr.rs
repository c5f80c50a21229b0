//! Expressions that outlive the IR that they were read from.

use std::ops::Range;
use std::sync::Arc;

use anabranch_ir::{CompareOp, Constant, ParameterKind};
use smallvec::SmallVec;

use super::model::Parameter;
use super::object::Object;
use crate::flow::ScopeId;

pub(crate) type Word = Arc<str>;

/// How a value is made, whatever path leads to it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Expr {
    Unknown,
    Constant(Constant),
    /// The argument for a parameter, by its place in the signature.
    Parameter(u16),
    /// A name of the module, or a builtin.
    Global(Word),
    /// A variable of an enclosing function.
    Outer(ScopeId, Word),
    /// A module, with the count of dots before its name.
    Import(u32, Word),
    Attribute(Arc<Expr>, Word),
    Item(Arc<[Expr; 2]>),
    /// `sequence[:count]`
    Prefix(Arc<Expr>, u8),
    /// Any item that a loop takes.
    Each(Arc<Expr>),
    Call(Arc<Call>),
    Await(Arc<Expr>),
    Function(ScopeId),
    Class(ScopeId),
    /// With its items, or a dict's keys, if they are all known.
    Display(Container, Option<Arc<[Expr]>>),
    /// `a + b`
    Sum(Arc<[Expr; 2]>),
    /// `a | b`
    Union(Arc<[Expr; 2]>),
    Not(Arc<Expr>),
    Test(Relation, Arc<[Expr; 2]>),
    /// A value that has this annotation.
    Declared(Word),
    Choice(Arc<[Expr]>),

    // No summary holds these two. They appear in the answers about one call.
    /// An operand of the call. 0 is the receiver of a method, and the arguments follow.
    Operand(u16, Arc<Expr>),
    /// One of these.
    Known(Arc<[Object]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Container {
    Tuple,
    FrozenSet,
    List,
    Set,
    Dict,
}

impl Container {
    pub(crate) const ALL: [Self; 5] =
        [Self::Tuple, Self::FrozenSet, Self::List, Self::Set, Self::Dict];

    pub(crate) const fn class(self) -> &'static str {
        match self {
            Self::Tuple => "tuple",
            Self::FrozenSet => "frozenset",
            Self::List => "list",
            Self::Set => "set",
            Self::Dict => "dict",
        }
    }

    pub(crate) const fn is_mutable(self) -> bool {
        !matches!(self, Self::Tuple | Self::FrozenSet)
    }

    pub(crate) const fn is_ordered(self) -> bool {
        matches!(self, Self::Tuple | Self::List)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Relation {
    Compare(CompareOp),
    Is,
    In,
    IsInstance,
    /// A loop over the first operand takes no item. The second is unused.
    IsEmpty,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Call {
    pub(crate) callee: Expr,
    /// Those that are passed by keyword come last.
    pub(crate) arguments: Box<[Expr]>,
    pub(crate) keywords: Box<[Word]>,
    /// It has `*` or `**`, so no argument is known.
    pub(crate) is_spread: bool,
}

/// Where a parameter gets its value in one call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Bound {
    Receiver,
    Argument(usize),
    /// The arguments that `*args` takes.
    Rest(Range<usize>),
    Default,
    Unknown,
}

impl Call {
    pub(crate) fn plain(callee: Expr, arguments: impl Into<Box<[Expr]>>) -> Self {
        Self { callee, arguments: arguments.into(), keywords: Box::default(), is_spread: false }
    }

    pub(crate) fn positional(&self) -> &[Expr] {
        &self.arguments[..self.arguments.len() - self.keywords.len()]
    }

    pub(super) fn bind(&self, parameters: &[Parameter], index: usize, has_receiver: bool) -> Bound {
        let (count, Some(parameter)) = (self.positional().len(), parameters.get(index)) else {
            return Bound::Unknown;
        };
        let is_positional = parameter.kind <= ParameterKind::Positional;
        let position = index.checked_sub(usize::from(has_receiver));
        let keyword = self.keywords.iter().position(|keyword| *keyword == parameter.name);
        match (parameter.kind, position, keyword) {
            (_, None, _) if is_positional => Bound::Receiver,
            _ if self.is_spread => Bound::Unknown,
            (ParameterKind::VarPositional, Some(first), _) => Bound::Rest(first.min(count)..count),
            (ParameterKind::VarPositional | ParameterKind::VarKeyword, ..) => Bound::Unknown,
            (_, Some(position), _) if is_positional && position < count => {
                Bound::Argument(position)
            }
            (_, _, Some(keyword)) => Bound::Argument(count + keyword),
            _ if parameter.default.is_some() => Bound::Default,
            _ => Bound::Unknown,
        }
    }
}

impl Expr {
    pub(crate) fn attribute(self, name: impl Into<Word>) -> Self {
        if self == Self::Unknown { self } else { Self::Attribute(self.into(), name.into()) }
    }

    pub(crate) fn call(self, arguments: impl Into<Box<[Expr]>>) -> Self {
        Self::Call(Call::plain(self, arguments).into())
    }

    pub(crate) fn dotted(name: &str) -> Self {
        let mut parts = name.split('.');
        let root = Self::Global(parts.next().unwrap_or_default().into());
        parts.fold(root, Self::attribute)
    }

    /// The last part of a dotted name.
    pub(super) fn last_name(&self) -> Option<&str> {
        if let Self::Global(name) | Self::Attribute(_, name) = self { Some(name) } else { None }
    }

    pub(crate) fn choice(alternatives: impl IntoIterator<Item = Self>) -> Self {
        let mut distinct = SmallVec::<[_; 4]>::new();
        for alternative in alternatives {
            if !distinct.contains(&alternative) {
                distinct.push(alternative);
            }
        }
        match distinct.len() {
            1 => distinct.swap_remove(0),
            _ => Self::Choice(distinct.into_iter().collect()),
        }
    }

    /// Whether it, or any expression in it, passes a test.
    pub(crate) fn any(&self, test: &mut impl FnMut(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Attribute(inner, _) | Self::Each(inner) | Self::Await(inner) => {
                    inner.any(test)
                }
                Self::Not(inner) | Self::Prefix(inner, _) => inner.any(test),
                Self::Item(pair) | Self::Sum(pair) | Self::Union(pair) | Self::Test(_, pair) => {
                    pair.iter().any(|it| it.any(test))
                }
                Self::Display(_, Some(items)) | Self::Choice(items) => {
                    items.iter().any(|it| it.any(test))
                }
                Self::Call(call) => {
                    call.callee.any(test) || call.arguments.iter().any(|it| it.any(test))
                }
                _ => false,
            }
    }

    /// The same condition, with other expressions for its parameters and globals.
    pub(crate) fn substitute(&self, leaf: &impl Fn(&Self) -> Option<Self>) -> Option<Self> {
        let all =
            |items: &[Self]| items.iter().map(|it| it.substitute(leaf)).collect::<Option<Vec<_>>>();
        let pair = |[a, b]: &[Self; 2]| Some(Arc::new([a.substitute(leaf)?, b.substitute(leaf)?]));
        Some(match self {
            Self::Parameter(_) | Self::Global(_) => leaf(self)?,
            Self::Attribute(object, name) => object.substitute(leaf)?.attribute(name.clone()),
            Self::Not(inner) => Self::Not(inner.substitute(leaf)?.into()),
            Self::Item(operands) => Self::Item(pair(operands)?),
            Self::Test(relation, operands) => Self::Test(*relation, pair(operands)?),
            Self::Display(kind, Some(items)) => Self::Display(*kind, Some(all(items)?.into())),
            Self::Call(call) => call.callee.substitute(leaf)?.call(all(&call.arguments)?),
            _ => self.clone(),
        })
    }
}

//! What an expression can be, once its names have been followed.

use std::sync::Arc;

use anabranch_ir::Constant;
use smallvec::SmallVec;

use super::expr::{Call, Container, Word};
use super::project::ModuleId;
use crate::flow::ScopeId;
use crate::report::Versions;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ModuleRef {
    Project(ModuleId),
    /// A module of the table of library facts.
    Library(&'static str),
}

/// A function, a class or a module's body.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Def {
    pub(crate) module: ModuleRef,
    pub(crate) scope: ScopeId,
}

/// Everything that a value can be. With none, it is never made.
pub(crate) type Objects = SmallVec<[Object; 1]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Object {
    Unknown,
    /// An attribute that has no useful value yet, such as `None` in a constructor.
    Pending,
    Constant(Constant),
    /// With its items, or a dict's keys, if they are all known.
    Display(Container, Option<Arc<[Object]>>),
    Module(ModuleRef),
    /// Something in a module that cannot be read, or that the table of library facts leaves out.
    Foreign {
        path: Word,
        is_library: bool,
    },
    Function(Arc<Callable>),
    Class(Def),
    /// A class or one that derives from it, as `cls` is.
    Subclass(Def),
    Instance {
        class: Def,
        /// It is not of a subclass.
        is_exact: bool,
    },
    /// A member of an enumeration.
    Member(Def, Word),
    /// `super()` in a method of this class.
    Super(Def),
    /// What calling a generator or a coroutine function gives.
    Suspended(Arc<Frame>),
    /// What calling a function under `contextmanager` gives.
    Manager(Arc<Frame>),
    /// A type such as `Literal["a"] | None`, by the values that it allows.
    Type(Arc<[Object]>),
    Version(VersionPart),
    /// A test of the version, by the versions on which it can be false and true.
    VersionTest([Versions; 2]),
}

/// `sys.version_info`, or a piece of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum VersionPart {
    /// The first so many items.
    Prefix(u8),
    Item(u8),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Callable {
    pub(crate) def: Def,
    pub(super) wrapping: Wrapping,
    /// The call in which a closure was made.
    pub(super) outer: Option<Arc<Frame>>,
    /// What it was fetched from, which a static method is not given.
    pub(super) receiver: Option<Object>,
}

/// What a decorator of the library has made of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Wrapping {
    Plain,
    Static,
    Class,
    Property,
    Manager,
    Cached,
}

/// Where an expression is evaluated.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Frame {
    pub(super) def: Def,
    pub(super) outer: Option<Arc<Frame>>,
    pub(super) receiver: Option<Object>,
    /// The receiver is the first argument.
    pub(super) is_bound: bool,
    /// The call that runs the function, and where that call is.
    pub(super) call: Option<(Arc<Call>, Arc<Frame>)>,
}

impl Frame {
    /// A function for any arguments, or the body of a module or a class.
    pub(super) fn of(def: Def) -> Arc<Self> {
        Arc::new(Self { def, outer: None, receiver: None, is_bound: false, call: None })
    }

    /// Whether a subclass of the receiver's class can put another method in this one's place.
    pub(super) fn is_virtual(&self) -> bool {
        matches!(self.receiver, Some(Object::Instance { is_exact: false, .. }))
    }
}

impl Callable {
    pub(crate) fn has_receiver(&self) -> bool {
        self.receiver.is_some() && self.wrapping != Wrapping::Static
    }

    /// The same function, called here.
    pub(super) fn called(&self, call: &Arc<Call>, caller: &Arc<Frame>) -> Arc<Frame> {
        let (outer, receiver) = (self.outer.clone(), self.receiver.clone());
        Arc::new(Frame {
            def: self.def,
            outer,
            receiver,
            is_bound: self.has_receiver(),
            call: Some((call.clone(), caller.clone())),
        })
    }
}

impl Object {
    pub(crate) const NONE: Self = Self::Constant(Constant::None);

    /// Whether it is one value, which can be told from others.
    pub(crate) fn is_literal(&self) -> bool {
        matches!(self, Self::Constant(_) | Self::Member(..) | Self::Class(_))
    }

    /// The items of a tuple or a display.
    pub(crate) fn items(&self) -> Option<Vec<Self>> {
        match self {
            Self::Constant(Constant::Tuple(items) | Constant::FrozenSet(items)) => {
                Some(items.iter().cloned().map(Self::Constant).collect())
            }
            Self::Display(_, items) => Some(items.as_deref()?.to_vec()),
            _ => None,
        }
    }

    pub(crate) fn as_str(&self) -> Option<&str> {
        if let Self::Constant(Constant::Str(text)) = self { text.as_str() } else { None }
    }

    /// What `type` gives for it. A class of the library is seldom the only one that it can have.
    pub(super) fn class(self) -> Self {
        match self {
            Self::Instance { class, .. } | Self::Member(class, _)
                if matches!(class.module, ModuleRef::Project(_)) =>
            {
                Self::Subclass(class)
            }
            _ => Self::Unknown,
        }
    }

    /// The same, after unknown code may have changed it.
    pub(super) fn changed(self) -> Self {
        match self {
            Self::Display(kind, _) if kind.is_mutable() => Self::Display(kind, None),
            other => other,
        }
    }
}

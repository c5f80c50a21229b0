//! What a rule asks of the search, and what it gets back.

use anabranch_ir::{Block, EdgeKind, Inst, Span, Value};

use crate::flow::Slot;
use crate::report::{Level, Note, Versions};
use crate::summaries::{Expr, Object};

/// A condition with its outcome.
pub(crate) type Literal = (Expr, bool);

/// A place, and what must hold when a path gets there.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Goal {
    pub(crate) at: Inst,
    pub(crate) condition: Condition,
    /// What the path must go through, in this order.
    pub(crate) waypoints: Vec<Waypoint>,
    /// More conditions at the place, over globals and the operands of a call there.
    pub(crate) literals: Vec<Literal>,
    pub(crate) entry: Entry,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Condition {
    Reached,
    Unbound(Slot),
    Bound(Slot),
    /// A value is `None`, or with `false` is anything else.
    IsNone(Value, bool),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Waypoint {
    pub(crate) inst: Inst,
    pub(crate) exit: EdgeKind,
    /// If one of these runs before the next waypoint or the place, the path starts over.
    pub(crate) undone_by: Vec<Inst>,
    /// What the witness says of it.
    pub(crate) note: Option<String>,
}

/// What is assumed of the function's start.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Entry {
    /// A global that has no value.
    pub(crate) unbound: Option<Slot>,
    pub(crate) arguments: Vec<(Slot, Object)>,
    /// Conjunctions over parameters and globals, none of which holds.
    pub(crate) excluded: Vec<Vec<Literal>>,
}

impl Goal {
    pub(crate) fn new(at: Inst, condition: Condition) -> Self {
        Self { at, condition, waypoints: Vec::new(), literals: Vec::new(), entry: Entry::default() }
    }

    /// To get somewhere while a global, which has no value at the start, has none.
    pub(crate) fn without(at: Inst, global: Slot) -> Self {
        let entry = Entry { unbound: Some(global), ..Entry::default() };
        Self { entry, ..Self::new(at, Condition::Unbound(global)) }
    }

    /// The same goal, on these versions if any are given.
    pub(crate) fn on_versions(mut self, versions: Option<Versions>) -> Self {
        let test = |it| Expr::Known([Object::VersionTest([Versions::ALL.without(it), it])].into());
        self.literals.extend(versions.map(|it| (test(it), true)));
        self
    }

    pub(super) fn slot(&self) -> Option<Slot> {
        match self.condition {
            Condition::Unbound(slot) | Condition::Bound(slot) => Some(slot),
            Condition::Reached | Condition::IsNone(..) => None,
        }
    }
}

impl Waypoint {
    pub(crate) fn new(inst: Inst) -> Self {
        Self { inst, exit: EdgeKind::Next, undone_by: Vec::new(), note: None }
    }
}

/// A path to a goal that could not be ruled out.
#[derive(Clone)]
pub(crate) struct Witness {
    /// A warning, or a hint if it needs a step that nothing in the code suggests.
    pub(crate) level: Level,
    pub(crate) notes: Vec<Note>,
    /// The blocks of the function that holds the goal, since the path last entered it.
    pub(crate) blocks: Vec<Block>,
    /// What the path needs of the parameters and the globals on entry.
    pub(crate) precondition: Vec<Literal>,
    /// The parameters on which its unproven steps depend.
    pub(crate) doubted: Vec<Slot>,
    /// The first step that misses an assignment.
    pub(crate) cause: Option<Span>,
    pub(super) end: Span,
}

impl Witness {
    /// This path, and then one in a function that it calls or defines.
    pub(crate) fn followed_by(self, inner: Self) -> Self {
        let (level, cause) = (self.level.min(inner.level), self.cause.or(inner.cause));
        Self {
            level,
            cause,
            notes: [self.notes, inner.notes].concat(),
            precondition: self.precondition,
            ..inner
        }
    }

    /// The same path, where no way into its function was found for it.
    pub(crate) fn given_up(mut self) -> Self {
        self.notes.push(Note::new(self.end, GAVE_UP).unproven());
        Self { level: Level::Hint, precondition: Vec::new(), ..self }
    }
}

pub(super) const GAVE_UP: &str = "the search gave up, so this path may be impossible";

/// There is provably no path. It holds those of the goal's literals that the proof needs.
#[derive(Clone)]
pub(crate) struct Refuted(pub(crate) Vec<usize>);

/// Which paths a search takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum World {
    /// All that have not been proved impossible.
    Possible,
    /// Those without a step that nothing in the code suggests.
    Likely,
}

/// A block on a path, with the index of the edge that leaves it if that is known.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub(super) block: Block,
    pub(super) edge: Option<usize>,
}

//! The analyses that have names, behind one interface.

use std::str::FromStr;

use anabranch_graph::{Direction, Paths};

use super::bit_set::BitSet;
use super::cursor::{Point, Side, Table};
use super::definedness::{Definedness, Question};
use super::liveness::Liveness;
use super::places::{Numbering, Place, Places};
use super::reaching::{Def, DefKind, Reaching, numbers_of};
use super::solver::{Analysis, solve};
use crate::keyword::keywords;
use crate::{Function, Visibility};

keywords! {
    /// A ready-made analysis. `docs/data-flow.md` gives the exact definitions.
    #[non_exhaustive]
    pub enum NamedAnalysis {
        /// The variables and values that some path reads before overwriting them.
        Live = "live",
        /// The definitions that some path brings here.
        Reaching = "reaching",
        /// The variables that are bound on some path.
        MaybeDefined = "maybe-defined",
        /// The variables that are bound on every path.
        MustDefined = "must-defined",
        /// The variables that are unbound on some path.
        MaybeUndefined = "maybe-undefined",
        /// The parameters that no path has reassigned or deleted.
        Borrowed = "borrowed",
    }
}

/// No analysis has this name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown analysis `{0}`: the analyses are {all}", all = NamedAnalysis::WORDS.join(", "))]
pub struct UnknownAnalysis(String);

impl FromStr for NamedAnalysis {
    type Err = UnknownAnalysis;

    fn from_str(word: &str) -> Result<Self, UnknownAnalysis> {
        Self::from_word(word).ok_or_else(|| UnknownAnalysis(word.to_owned()))
    }
}

impl NamedAnalysis {
    /// Every analysis.
    pub const ALL: &'static [Self] = &[
        Self::Live,
        Self::Reaching,
        Self::MaybeDefined,
        Self::MustDefined,
        Self::MaybeUndefined,
        Self::Borrowed,
    ];

    /// Analyses one function, but not those nested in it.
    pub fn run(self, function: &Function) -> Facts {
        let places = &Places::new(function);
        let ask = |question: Question| {
            (tabulate(function, &Definedness { places, question }), question.paths())
        };
        let mut definitions = None;
        let (table, paths) = match self {
            Self::Live => (tabulate(function, &Liveness(places)), Paths::May),
            Self::Reaching => {
                let reaching = Reaching::new(places);
                definitions = Some(reaching.definitions.iter().map(|&(def, _)| def).collect());
                (tabulate(function, &reaching), Paths::May)
            }
            Self::MaybeDefined => ask(Question::MaybeDefined),
            Self::MustDefined => ask(Question::MustDefined),
            Self::MaybeUndefined => ask(Question::MaybeUndefined),
            Self::Borrowed => ask(Question::Borrowed),
        };
        let direction = if self == Self::Live { Direction::Backward } else { Direction::Forward };
        let numbering = places.numbering;
        let mut facts = Facts { table, paths, direction, numbering, definitions, scoped: None };
        let is_scoped = |variable| function.variable(variable).visibility != Visibility::User;
        if matches!(self, Self::Reaching | Self::MaybeUndefined)
            && function.variables().any(is_scoped)
        {
            let unbound = facts.members_where(|fact| {
                let is_unbound = match fact {
                    Fact::Place(_) => true,
                    Fact::Definition(def) => {
                        matches!(def.kind, DefKind::Unbound | DefKind::Deletion)
                    }
                };
                is_unbound && fact.place().variable(function).is_some_and(is_scoped)
            });
            facts.scoped = Some(Scoped { unbound, live: tabulate(function, &Liveness(places)) });
        }
        facts
    }
}

fn tabulate(function: &Function, analysis: &impl Analysis<State = BitSet>) -> Table<BitSet> {
    solve(function, analysis).expect("there is no visit limit").table()
}

/// One thing that a [`NamedAnalysis`] says of a point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Fact {
    /// The place is live, defined or borrowed.
    Place(Place),
    /// The definition reaches the point.
    Definition(Def),
}

impl Fact {
    /// The place that it is about.
    pub fn place(&self) -> Place {
        match *self {
            Self::Place(place) | Self::Definition(Def { place, .. }) => place,
        }
    }

    /// A short text for it: `x`; for a definition `x@12`, `x@del12`, `x@unbound` and so on.
    pub fn label(&self, function: &Function) -> String {
        let name = self.place().name(function);
        let Self::Definition(def) = self else { return name.into_owned() };
        match (def.kind, def.span(function).line) {
            (DefKind::Assignment, line @ 1..) => format!("{name}@{line}"),
            (DefKind::Deletion, line @ 1..) => format!("{name}@del{line}"),
            (kind, _) => format!("{name}@{kind}"),
        }
    }
}

/// What a [`NamedAnalysis`] found, at every point of one function.
#[derive(Clone, Debug)]
pub struct Facts {
    table: Table<BitSet>,
    pub(super) paths: Paths,
    pub(super) direction: Direction,
    numbering: Numbering,
    /// What the members of a set stand for, unless they are places.
    definitions: Option<Vec<Def>>,
    scoped: Option<Scoped>,
}

/// A comprehension's variable is unbound all round the comprehension, where its name means another
/// variable or none. So that fact is given only where something could read it.
#[derive(Clone, Debug)]
struct Scoped {
    /// The members that say that such a variable, or a hidden one, is unbound.
    unbound: BitSet,
    live: Table<BitSet>,
}

impl Facts {
    /// The facts just before an instruction or a block runs. None hold in unreachable code.
    pub fn before(&self, point: impl Into<Point>) -> FactsAt<'_> {
        self.at(self.members(point.into(), Side::Before).unwrap_or_default())
    }

    /// The facts just after an instruction or a block runs. None hold in unreachable code.
    pub fn after(&self, point: impl Into<Point>) -> FactsAt<'_> {
        self.at(self.members(point.into(), Side::After).unwrap_or_default())
    }

    /// Whether the entry reaches an instruction or a block.
    pub fn is_reachable(&self, point: impl Into<Point>) -> bool {
        self.table.before(point).is_some()
    }

    /// Whether a fact needs some path or every path, which is how to join those of two points.
    pub fn paths(&self) -> Paths {
        self.paths
    }

    /// The set on one side of a point, if that is reached.
    pub(super) fn members(&self, point: Point, side: Side) -> Option<BitSet> {
        let mut members = self.table.beside(point, side)?.clone();
        if let Some(Scoped { unbound, live }) = &self.scoped {
            let live = live.beside(point, side)?;
            let mut present = unbound.clone();
            present.intersect(&members);
            let is_live = |&it: &usize| live.contains(self.numbering.index(self.fact(it).place()));
            members.subtract(&present);
            members.extend(present.iter().filter(is_live));
        }
        Some(members)
    }

    /// Every possible member of a set whose fact passes the test.
    pub(super) fn members_where(&self, test: impl Fn(Fact) -> bool) -> BitSet {
        let count = self.definitions.as_ref().map_or(self.numbering.count, Vec::len);
        (0..count).filter(|&member| test(self.fact(member))).collect()
    }

    fn fact(&self, member: usize) -> Fact {
        match &self.definitions {
            Some(definitions) => Fact::Definition(definitions[member]),
            None => Fact::Place(self.numbering.place(member)),
        }
    }

    pub(super) fn at(&self, members: BitSet) -> FactsAt<'_> {
        FactsAt { facts: self, members }
    }
}

/// The facts that hold at one point.
#[derive(Clone)]
pub struct FactsAt<'a> {
    facts: &'a Facts,
    members: BitSet,
}

impl FactsAt<'_> {
    /// Every fact: those of variables, of names, then of values.
    pub fn iter(&self) -> impl Iterator<Item = Fact> {
        self.members.iter().map(|member| self.facts.fact(member))
    }

    /// Whether some fact is about `place`.
    pub fn contains(&self, place: impl Into<Place>) -> bool {
        let place = place.into();
        let Some(definitions) = &self.facts.definitions else {
            return self.members.contains(self.facts.numbering.index(place));
        };
        !self.members.within(numbers_of(definitions, place)).is_empty()
    }

    /// The facts that do not hold at `other`. For points near each other, the cost is that of the
    /// difference rather than of the sets.
    pub fn difference(&self, other: &FactsAt<'_>) -> Self {
        let mut rest = self.clone();
        rest.members.subtract(&other.members);
        rest
    }
}

impl std::fmt::Debug for FactsAt<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

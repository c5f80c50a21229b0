//! What is to be given a structure.

use super::tree::{FlagInfo, Language, Region, Sequence, Test, Tree};
use super::{entries, layout, nest};
use crate::{Graph, LoopForest};

/// Pieces of code and the guards around them. Control starts in the first piece, which nothing may
/// lead to. Pieces that it cannot reach are left out.
pub struct Flow<L: Language> {
    /// Edges name them by their indices.
    pub pieces: Vec<Piece<L>>,
    /// Each comes after the one around it.
    pub guards: Vec<Guard<L>>,
    /// Loops that nest deeper than this become one loop, with a flag.
    pub deepest_loop: u32,
}

/// Code that runs from its start to its exit.
pub struct Piece<L: Language> {
    /// What it does.
    pub code: Vec<Region<L>>,
    /// Where it leads.
    pub exit: Exit<L>,
    /// Pieces are laid out in this order, as far as their edges allow. One at 0 stays in any loop
    /// or guard that it can.
    pub position: u64,
    /// For the header of a loop, the position up to which its body is known to go.
    pub loop_end: u64,
    /// The guard that it must be directly under.
    pub scope: Scope,
    /// It means the same under further guards, so it may stay in those that lead to it.
    pub fits_anywhere: bool,
    /// It stays in any loop or guard that it can, as at position 0, but keeps its turn.
    pub clings: bool,
    /// It ends an alternative of a pattern, and so belongs to the test that leads to it.
    pub ends_alternative: bool,
    /// It stands after all else in its loop or guard.
    pub is_last: bool,
    /// It could be a part of an expression.
    pub is_expression: bool,
    /// It is not the rest of an expression that another piece began.
    pub starts_statement: bool,
}

/// How a piece ends.
pub enum Exit<L: Language> {
    /// Its code ends with a [`Region::Stop`], or it is the end of a `finalbody`.
    None,
    /// It goes on with another piece.
    Jump {
        /// That piece.
        target: u32,
        /// The program said `break` or `continue`, which is kept even where it changes nothing.
        is_explicit: bool,
    },
    /// It goes one of two ways.
    Branch {
        /// What decides.
        test: Test<L>,
        /// Where it goes if the test holds, and where if not.
        targets: [u32; 2],
        /// It is part of the test of a `while` loop.
        is_loop_test: bool,
    },
    /// It takes the next item of a `for` loop. Such a piece has no code.
    Next {
        /// Where the items come from.
        iteration: L::Iteration,
        /// Where it goes with an item, and where without.
        targets: [u32; 2],
    },
}

/// A part of a guard, or else the whole program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Scope(pub(super) u32);

/// A `Try` or a `With`.
pub struct Guard<L: Language> {
    /// What it is.
    pub kind: GuardKind<L>,
    /// Where it stands.
    pub parent: Scope,
    /// The piece at which its body is entered.
    pub first: u32,
    /// Where control goes if the body raises: to the handler, the `finalbody`, or past a `With`.
    pub second: Option<u32>,
    /// If its first piece heads a loop, that loop may lie inside it.
    pub holds_loop: bool,
}

/// What a guard does.
pub enum GuardKind<L: Language> {
    /// It has a handler.
    Except(L::Catch),
    /// It has a `finalbody`, which the edges out of its body pass through without showing it.
    Finally,
    /// It has a manager.
    With(L::Manager),
}

/// The guards do not nest with each other and with the loops, or one has several entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the guarded parts of the code do not nest")]
pub struct NotNested;

impl Scope {
    /// Under no guard.
    pub const OUTSIDE: Self = Self(0);

    /// What the guard with this index guards.
    pub const fn body_of(guard: u32) -> Self {
        Self(2 * guard + 1)
    }

    /// Its handler or its `finalbody`.
    pub const fn handler_of(guard: u32) -> Self {
        Self(2 * guard + 2)
    }

    /// The index of the guard that it is a part of.
    pub const fn guard(self) -> Option<usize> {
        if self.0 == 0 { None } else { Some((self.0 as usize - 1) / 2) }
    }

    /// Whether it is what a guard guards.
    pub const fn is_body(self) -> bool {
        self.0 % 2 == 1
    }
}

impl<L: Language> Piece<L> {
    /// A piece with no code and no way out, under no guard.
    pub fn at(position: u64) -> Self {
        Self {
            code: Vec::new(),
            exit: Exit::None,
            position,
            loop_end: 0,
            scope: Scope::OUTSIDE,
            fits_anywhere: false,
            clings: false,
            ends_alternative: false,
            is_last: false,
            is_expression: false,
            starts_statement: false,
        }
    }
}

impl<L: Language> Exit<L> {
    /// A jump that the program did not spell out.
    pub fn jump(target: u32) -> Self {
        Self::Jump { target, is_explicit: false }
    }

    pub(super) fn is_explicit(&self) -> bool {
        matches!(self, Self::Jump { is_explicit: true, .. })
    }

    /// The pieces that it leads to.
    pub fn targets(&self) -> &[u32] {
        match self {
            Self::None => &[],
            Self::Jump { target, .. } => std::slice::from_ref(target),
            Self::Branch { targets, .. } | Self::Next { targets, .. } => targets,
        }
    }

    /// The same, to change.
    pub fn targets_mut(&mut self) -> &mut [u32] {
        match self {
            Self::None => &mut [],
            Self::Jump { target, .. } => std::slice::from_mut(target),
            Self::Branch { targets, .. } | Self::Next { targets, .. } => targets,
        }
    }
}

impl<L: Language> Flow<L> {
    /// These pieces, under no guard.
    pub fn new(pieces: Vec<Piece<L>>) -> Self {
        Self { pieces, guards: Vec::new(), deepest_loop: u32::MAX }
    }

    /// The tree, which may hold [jumps](Region::Goto). Without guards it cannot fail.
    pub fn into_tree(mut self) -> Result<Tree<L>, NotNested> {
        let mut flags: Vec<FlagInfo> = Vec::new();
        if self.guards.is_empty() && matches!(self.pieces[0].exit, Exit::None) {
            let body = Sequence(std::mem::take(&mut self.pieces[0].code));
            return Ok(Tree { body, flags, label_count: 0 });
        }
        let mut graph = self.graph();
        let mut forest = LoopForest::new(&graph);
        if entries::unify(&mut self, &forest, &mut flags) {
            graph = self.graph();
            forest = LoopForest::new(&graph);
        }
        if entries::free_iterations(&mut self, &forest) {
            graph = self.graph();
            forest = LoopForest::new(&graph);
        }
        if !forest.is_reducible() {
            return Err(NotNested);
        }
        let layout = layout::lay_out(&mut self, &graph, &forest)?;
        let label_count = 2 * self.pieces.len() as u32;
        Ok(Tree { body: nest::build(self, layout), flags, label_count })
    }

    /// A `for` loop that never comes round is a loop all the same, so it has an edge to itself.
    fn graph(&self) -> Graph {
        let mut edges = Vec::with_capacity(2 * self.pieces.len());
        for (piece, index) in self.pieces.iter().zip(0..) {
            // Of two pieces at one position, this puts the first target first.
            edges.extend(piece.exit.targets().iter().rev().map(|&target| (index, target)));
            if matches!(piece.exit, Exit::Next { .. }) {
                edges.push((index, index));
            }
        }
        edges.extend(self.guards.iter().filter_map(|guard| Some((guard.first, guard.second?))));
        Graph::new(self.pieces.len(), 0, edges).expect("exits lead to pieces")
    }
}

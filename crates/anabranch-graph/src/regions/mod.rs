//! Nested `if`s and loops for any graph, in linear size and with nothing copied.
//!
//! | Step | Does |
//! |---|---|
//! | [`Flow`] | Holds the input: pieces of code, their edges, and the order in which they were written |
//! | `entries` | Gives each loop one entry, by a flag that says where to go on |
//! | `layout` | Puts each piece in its innermost loop or guard, in a forward order |
//! | `conditions` | Joins the branches of one test, and the arms of one expression |
//! | `nest` | Makes the tree. A jump that is no `break` or `continue` stays, as a [`Region::Goto`] |
//! | `tails`, `flags` | Move code so that fewer jumps are left, and turn those into flags |
//!
//! The tree with jumps is that of Ramsey, "Beyond Relooper" (2022), but it follows the order of the
//! source where that is known, so that a program gets its own shape back. The flags are the
//! predicates of Bahmann et al., "Perfect reconstructability of control flow from demand dependence
//! graphs" (2015).

mod conditions;
mod entries;
mod flags;
mod flow;
mod layout;
mod nest;
mod plain;
mod simple_tests;
mod tails;
mod tree;

pub use flow::{Exit, Flow, Guard, GuardKind, NotNested, Piece, Scope};
pub use plain::{Nodes, Took};
pub use tree::{
    Exits, Flag, FlagInfo, For, If, Label, Language, Purpose, Region, Sequence, Test, Tree, Try,
    While, With,
};

/// Runs `work`, on a new stack if little is left. Regions nest as deeply as their input.
#[inline]
pub fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(64 << 10, 4 << 20, work)
}

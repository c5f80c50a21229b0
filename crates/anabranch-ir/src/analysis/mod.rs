//! Data-flow analyses of a [`Function`](crate::Function).
//!
//! - [`NamedAnalysis`] runs liveness, reaching definitions and the other ready-made ones.
//! - [`Chains`] links definitions to uses, and [`loop_variables`] finds what loops carry.
//! - [`Dependences`] gives slices, and [`accesses`] the globals and attributes that code uses.
//! - For your own, fill in a [`GenKill`] or implement [`Analysis`], then call [`solve`].

mod accesses;
mod bit_set;
mod chains;
mod cursor;
mod definedness;
mod gen_kill;
mod lines;
mod liveness;
mod loops;
mod named;
mod places;
mod reaching;
mod sharing;
mod slices;
mod solver;

pub use accesses::{Access, accesses};
pub use anabranch_graph::{Direction, Paths};
pub use bit_set::BitSet;
pub use chains::Chains;
pub use cursor::{Cursor, Point, Table};
pub use gen_kill::GenKill;
pub use lines::LineFacts;
pub use loops::{LoopVariables, Reduction, loop_variables};
pub use named::{Fact, Facts, FactsAt, NamedAnalysis, UnknownAnalysis};
pub use places::Place;
pub use reaching::{Def, DefKind};
pub use slices::Dependences;
pub use solver::{Analysis, NotConverged, Solution, solve};

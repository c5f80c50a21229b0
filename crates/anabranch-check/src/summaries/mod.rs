//! What modules define and what their functions do, so that a path can go through a call.
//!
//! A [`Summary`] is made from one file alone and refers to other modules by name. The
//! [`Resolver`] follows those names through a [`Project`] when a question needs it.

pub(crate) mod constants;
mod expr;
mod extract;
pub(crate) mod library;
mod model;
mod object;
mod project;
mod resolve;

pub(crate) use expr::{Bound, Call, Container, Expr, Relation, Word};
pub(crate) use extract::{Definer, definers};
pub use model::Summary;
pub(crate) use model::Trait;
pub(crate) use object::{Def, ModuleRef, Object, Objects, VersionPart};
pub(crate) use project::Alone;
pub use project::{Code, Extent, Mention, ModuleId, Project};
pub(crate) use resolve::{Answer, Changes, Moment, Resolver, Target, Way, compare_version};

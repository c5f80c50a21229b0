//! What each function's own instructions show: its executable graph, its accesses to variables,
//! and their data flow. Nothing here looks at a callee or at another file.

mod access_path;
mod accesses;
mod bit_vectors;
mod body;
mod cfg;
pub(crate) mod closures;
mod definitions;
mod dominance;
mod handlers;
pub(crate) mod nullness;
pub(crate) mod patterns;
mod scopes;
mod users;
mod windows;

pub(crate) use access_path::AccessPath;
pub(crate) use accesses::{Access, Accesses, Action, Slot};
pub(crate) use bit_vectors::Flow;
pub(crate) use body::Body;
pub(crate) use cfg::{Cfg, Exits};
pub(crate) use dominance::Dominance;
pub(crate) use handlers::Catchers;
pub(crate) use scopes::{ScopeId, Scopes};
pub(crate) use users::Users;

//! Each view turns its subject into the nodes and edges of a picture.

pub(crate) mod blocks;
pub(crate) mod bytecode;
mod chains;
pub(crate) mod statements;
pub(crate) mod trees;

//! The control flow and data flow of Python, from source or from bytecode.
//!
//! [`load`] and [`parse`] give a module's body as a [`Function`]. The modules below analyse,
//! transform, check, draw and emit it.
//!
//! ```
//! let module = anabranch::parse("def f(x):\n    if x:\n        y = 1\n    return y\n")?;
//!
//! let graph = module.find("f")?.graph();
//! assert_eq!(graph.successors(graph.entry()).len(), 2);
//!
//! let findings = anabranch::check::check(&module, None, &Default::default());
//! assert_eq!((findings[0].rule.name(), &*findings[0].name), ("possibly-unbound", "y"));
//! # Ok::<(), anabranch::Error>(())
//! ```

#[doc(hidden)]
pub mod cli;
mod error;
mod input;
mod load;

pub use anabranch_bytecode as bytecode;
pub use anabranch_check as check;
pub use anabranch_emit as emit;
pub use anabranch_graph as graph;
pub use anabranch_ir as ir;
pub use anabranch_ir::{Function, PythonVersion};
pub use anabranch_project as project;
pub use anabranch_render as render;
pub use anabranch_source as source;
pub use error::Error;
pub use load::{Options, load, load_with, load_with_source, parse, parse_ir, parse_with};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
struct Guide;

//! Checks the files of a project. The command line, the language server and Python's
//! `check_paths` all go through one [`Workspace`], so they give the same findings.
//!
//! ```
//! use anabranch_project::{Options, Workspace};
//!
//! let mut workspace = Workspace::new(vec!["shop.py".into()], Options::default())?;
//! workspace.set_contents("shop.py".as_ref(), Some(b"print(totl)\n".to_vec()));
//! let report = workspace.check("shop.py".as_ref())?;
//! assert_eq!(report.shown().next().unwrap().finding.message, "`totl` is not defined");
//! # Ok::<(), anabranch_project::Error>(())
//! ```

mod add_ignore;
mod baseline;
mod batch;
mod call_graph;
mod config;
mod disk;
mod error;
mod exclusions;
mod files;
mod inputs;
mod modules;
mod notebook;
mod report;
mod source_file;
mod suppression;
mod syntax_errors;
mod unresolved;
mod workspace;

pub use add_ignore::{Ignores, Insertion, ignore_comment};
pub use baseline::BaselineUpdate;
pub use batch::in_order;
pub use call_graph::CallGraph;
pub use config::{Configuration, EVERY_RULE, Options, rules_named};
pub use disk::{absolute, read_file, read_within_limit, write_whole};
pub use error::Error;
pub use files::{Files, Kind, find_files};
pub use inputs::{Change, Inputs};
pub use report::{Entry, Report, Standing};
pub use source_file::{Lowered, Place, SourceFile};
pub use workspace::Workspace;

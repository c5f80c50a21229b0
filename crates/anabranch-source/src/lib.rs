//! Lowers Python source, 3.8 to 3.15, to Anabranch's IR. It needs no Python interpreter.
//!
//! ```
//! use anabranch_source::{Options, decode, lower};
//!
//! let text = decode(b"def double(x):\r\n    return 2 * x\r\n")?;
//! let module = lower(&text, &Options::default())?;
//! assert_eq!(module.children()[0].info.qualname, "double");
//! # Ok::<(), anabranch_source::Error>(())
//! ```

mod comments;
mod decode;
mod dialect;
mod error;
pub mod limits;
mod lines;
mod literals;
mod lower;
mod nesting;
mod parse;
mod scopes;
mod stack;
mod unparse;

use anabranch_ir::{Function, PythonVersion};

pub use crate::comments::{Comment, comments};
pub use crate::decode::{decode, normalize};
use crate::dialect::Dialect;
pub use crate::error::{Error, ErrorKind};
use crate::lines::Lines;
use crate::parse::Tree;
use crate::scopes::Table;

/// How to lower a file. Start from the default and set the fields that you need.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options<'a> {
    /// The name that the functions give as their file. The default is `<string>`.
    pub filename: &'a str,
    /// The version whose syntax and semantics hold. With `None`, the syntax of every supported
    /// version is accepted, with the newest semantics.
    pub python_version: Option<PythonVersion>,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self { filename: "<string>", python_version: None }
    }
}

/// Lowers a module. The result is its body, and what it defines are that function's children.
///
/// # Errors
///
/// The text is not valid Python, or it is past one of the [`limits`].
pub fn lower(text: &str, options: &Options<'_>) -> Result<Function, Error> {
    decode::check_size(text.len())?;
    let text = &*normalize(text);
    let module = Tree::with(text, options.python_version, |tree| {
        let dialect = Dialect::of(tree.body(), options.python_version.unwrap_or_default());
        let table = Table::build(text, tree.body(), dialect)?;
        let file = lower::File { name: options.filename, text, lines: &Lines::of(text), dialect };
        lower::module(file, tree.body(), &table)
    });
    module.map_err(|fault| fault.locate(text))
}

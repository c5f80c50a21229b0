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
mod magics;
mod nesting;
mod parse;
mod recover;
mod scopes;
mod stack;
mod tokens;
mod types;
mod unparse;

use anabranch_ir::{Function, PythonVersion, SourceText};

pub use crate::comments::{Comment, Layout, comments, strip_comments};
pub use crate::decode::{decode, normalize};
use crate::dialect::Dialect;
use crate::error::Fault;
pub use crate::error::{Error, ErrorKind};
use crate::lines::Lines;
pub use crate::magics::without_magics;
use crate::parse::Tree;
pub use crate::recover::{Reading, read};
use crate::scopes::Table;
pub use crate::tokens::{TokenClass, classify_tokens};
pub use crate::types::{TypeExpr, parse_type};

/// How to lower a file. Start from the default and set the fields that you need.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options<'a> {
    /// The name that the functions give as their file. The default is `<string>`.
    pub filename: &'a str,
    /// The version whose syntax and semantics hold. With `None`, the syntax of every supported
    /// version is accepted, with the newest semantics.
    pub python_version: Option<PythonVersion>,
    /// Annotations run where they stand, as they do up to Python 3.13, whatever the version.
    pub eager_annotations: bool,
    /// The text is the cells of a notebook, [without magics](without_magics), which may `await`.
    pub is_notebook: bool,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self {
            filename: "<string>",
            python_version: None,
            eager_annotations: false,
            is_notebook: false,
        }
    }
}

/// Lowers a module. The result is its body, and what it defines are that function's children.
///
/// # Errors
///
/// The text is not valid Python, or it is past one of the [`limits`].
pub fn lower(text: &str, options: &Options<'_>) -> Result<Function, Error> {
    decode::check_size(text.len())?;
    let source = SourceText::new(text);
    let lowered = lower_with_layout(source.as_str(), &source, options, false);
    lowered.map(|(module, _)| module).map_err(|fault| fault.locate(source.as_str()))
}

/// Lowers a text that has the lines of `source`.
fn lower_with_layout(
    text: &str,
    source: &SourceText<'_>,
    options: &Options<'_>,
    wants_layout: bool,
) -> Result<(Function, Layout), Fault> {
    Tree::with(text, options.python_version, |tree| {
        let (dialect, lines) = (Dialect::of(tree.body(), options), &Lines::of(source));
        let table = Table::build(text, tree.body(), dialect)?;
        let file = lower::File { name: options.filename, text, lines, dialect };
        let layout = wants_layout.then(|| Layout::of(tree.tokens(), lines));
        Ok((lower::module(file, tree.body(), &table)?, layout.unwrap_or_default()))
    })
}

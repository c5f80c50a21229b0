//! What can go wrong.

use std::path::PathBuf;

/// Why a picture could not be made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The graph is past [`MAX_LAYOUT_SIZE`](crate::MAX_LAYOUT_SIZE).
    #[error(
        "the graph is too large to lay out: its size is {size} and the limit is {}; \
         write it as DOT or JSON instead",
        crate::MAX_LAYOUT_SIZE
    )]
    TooLarge {
        /// Its boxes and edges, a long edge counting once for each row of boxes that it passes.
        size: usize,
    },
    /// The source view was asked for without the source.
    #[error("the source view needs the source text, which is not at hand; the ir view does not")]
    NoSource,
    /// The bytecode view was asked of the IR, which has none.
    #[error("the bytecode view needs compiled code: a .pyc file or a live function")]
    NoBytecode,
    /// Passes or an overlay were asked for with the bytecode view.
    #[error("the bytecode view takes no passes and no overlay: those work on the IR")]
    BytecodeHasNoIr,
    /// No view or format has this name.
    #[error("unknown {what} `{name}`; the choices are {}", known.join(", "))]
    UnknownName {
        /// `view` or `format`.
        what: &'static str,
        /// The name given.
        name: String,
        /// The names that exist.
        known: Vec<&'static str>,
    },
    /// No format has this file's extension.
    #[error("cannot tell the format of `{}`: name it .svg, .dot, .mmd or .json", path.display())]
    UnknownExtension {
        /// The file.
        path: PathBuf,
    },
    /// The layout engine gave up.
    #[error("the graph could not be laid out ({0}); write it as DOT or JSON instead")]
    Layout(String),
}

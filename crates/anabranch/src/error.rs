//! The one error of the front door.

use std::io;
use std::path::PathBuf;

use anabranch_ir::passes::PassError;
use anabranch_ir::{ParseError, UnknownFunction, VerifyError};

/// Why code could not be loaded, found or transformed. Its message is complete, cause included.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file cannot be read, or is too large.
    #[error("{}: {cause}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The source is not text, not Python, or past a limit.
    #[error("{}:{cause}", path.display())]
    Source {
        /// The file, or the name given to the text.
        path: PathBuf,
        /// The position and the reason.
        cause: anabranch_source::Error,
    },
    /// The bytecode is corrupt, or from a version that is not supported.
    #[error("{}: {cause}", path.display())]
    Bytecode {
        /// The file.
        path: PathBuf,
        /// The reason.
        cause: anabranch_bytecode::Error,
    },
    /// The text is not IR.
    #[error(transparent)]
    IrText(#[from] ParseError),
    /// The IR breaks one of its rules.
    #[error(transparent)]
    InvalidIr(#[from] VerifyError),
    /// A pass is unknown, or cannot take the function.
    #[error(transparent)]
    Pass(#[from] PassError),
    /// No function has the name.
    #[error(transparent)]
    UnknownFunction(#[from] UnknownFunction),
}

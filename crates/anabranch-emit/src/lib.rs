//! Emits Python from Anabranch's IR.
//!
//! [`emit`] turns one function into the text of a `def` and the tables that link it. Python's own
//! compiler does the rest, so frames, generators and `super()` stay native. The loader and the
//! runtime that the text calls are in the Python package, behind `Function.to_function`.
//!
//! ```
//! use anabranch_ir::{Builder, Constant, Function, Op};
//!
//! let mut builder = Builder::new(Function::new(Default::default()));
//! let answer = builder.constant(Constant::Int(42));
//! builder.emit(Op::Return, &[answer]);
//! let code = anabranch_emit::emit(&builder.finish(), "3.12".parse()?)?;
//! assert!(code.source.contains("return 42"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod control;
mod emitter;
mod frame;
mod names;
mod operations;
mod registers;
mod support;
mod text;
mod variables;

use anabranch_ir::{Constant, Function, PythonVersion, Span, VerifyError};

/// Python for one function. Those nested in it are emitted on their own.
///
/// The source is ASCII, and holds a name or a string of the function only if it is harmless there.
/// The rest is in the tables. Identifiers that end in one underscore are the emitter's: `rt_` is
/// the runtime, `k_.c3` is `constants[3]`, and `k_.f2` is the third nested function.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Code {
    /// A function `scope_` that holds the free variables and the function itself, `body_`.
    pub source: String,
    /// For each line of the source, the original text that it carries out.
    pub lines: Vec<Span>,
    /// The expressions that have a span of their own.
    pub expressions: Vec<Expression>,
    /// The identifiers to replace in the compiled code, each with its real name.
    pub renames: Vec<(String, String)>,
    /// The constants that the source does not spell out.
    pub constants: Vec<Constant>,
    /// The identifier of each free variable, in the order of the closure. Any other free variable
    /// of `body_` needs an empty cell.
    pub free_variables: Vec<String>,
    /// It is a module or class body: the frame's locals must be its namespace.
    pub has_namespace: bool,
}

/// Where an expression of [`Code::source`] came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Expression {
    /// Its place in the emitted source.
    pub emitted: Span,
    /// The original text that it carries out.
    pub original: Span,
}

/// A function cannot be emitted.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It breaks a rule of the IR.
    #[error(transparent)]
    Invalid(#[from] VerifyError),
    /// It does something that the host cannot.
    #[error("{filename}:{line}: cannot emit `{function}` for Python {host}: {reason}")]
    Unsupported {
        /// The file of the function.
        filename: String,
        /// The line of the instruction at fault, or else of the function.
        line: u32,
        /// The qualified name of the function.
        function: String,
        /// The version that was asked for.
        host: PythonVersion,
        /// What stands in the way.
        reason: String,
    },
}

/// Emits a function, in any form, for a host of Python 3.10 or later.
pub fn emit(function: &Function, host: PythonVersion) -> Result<Code, Error> {
    anabranch_ir::verify(function)?;
    support::check(function, host)?;
    let mut emitter = emitter::Emitter::new(function, host);
    let body = emitter.body();
    Ok(emitter.into_code(body))
}

//! What can be wrong with bytecode.

use crate::opcode::Table;

/// Why bytecode could not be read or lifted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file does not start like a `.pyc` file.
    #[error("not a .pyc file: it does not start with a magic number")]
    NotPyc,
    /// The bytecode comes from an interpreter that is not supported.
    #[error("bytecode from {found} is not supported, only CPython {}", Table::supported_range())]
    UnsupportedVersion {
        /// The interpreter, in words, such as `Python 3.7`.
        found: String,
    },
    /// The marshalled data is cut or corrupt.
    #[error("corrupt data at byte {position}: {problem}")]
    Corrupt {
        /// Where in the input the problem was found.
        position: usize,
        /// What is wrong.
        problem: String,
    },
    /// A code object is inconsistent, or does something that no compiler's output does.
    #[error(
        "invalid bytecode in `{function}`{}: {problem}",
        offset.map(|offset| format!(" at offset {offset}")).unwrap_or_default()
    )]
    Invalid {
        /// The name of the code object.
        function: String,
        /// The bytecode offset of the instruction at fault, if one is.
        offset: Option<u32>,
        /// What is wrong.
        problem: String,
    },
}

/// A problem in a code object, before it is known which. Boxed, so that results stay small.
#[derive(Debug)]
pub(crate) struct Fault(Box<(Option<u32>, String)>);

pub(crate) type Result<T, E = Fault> = std::result::Result<T, E>;

impl Fault {
    #[cold]
    pub(crate) fn new(problem: impl Into<String>) -> Self {
        Self(Box::new((None, problem.into())))
    }

    /// Blames the instruction at `offset`, unless another is blamed already.
    #[cold]
    pub(crate) fn at(mut self, offset: u32) -> Self {
        self.0.0.get_or_insert(offset);
        self
    }

    #[cold]
    pub(crate) fn in_function(self, function: &str) -> Error {
        let (offset, problem) = *self.0;
        Error::Invalid { function: function.to_owned(), offset, problem }
    }
}

/// The fault of an operand that indexes nothing.
#[cold]
pub(crate) fn missing(what: &str, index: u32) -> Fault {
    Fault::new(format!("there is no {what} number {index}"))
}

/// Returns early with a [`Fault`].
macro_rules! bail {
    ($($message:tt)*) => {
        return Err($crate::error::Fault::new(format!($($message)*)))
    };
}
pub(crate) use bail;

//! Checks that a function is well formed: first each block alone, then the paths between them.

mod paths;
mod shape;

use std::fmt;

use crate::function::Function;
use crate::ids::{Block, Inst, Value};
use crate::text::Printer;

/// A rule of the IR that a function breaks.
///
/// `{}` prints one line. `{:#}` and `{:?}` add the whole function.
#[derive(Clone, PartialEq, Eq)]
pub struct VerifyError {
    function: String,
    block: Option<Block>,
    message: String,
    listing: String,
}

impl VerifyError {
    /// The qualified name of the function.
    pub fn function(&self) -> &str {
        &self.function
    }

    /// The block at fault, unless a declaration is.
    pub fn block(&self) -> Option<Block> {
        self.block
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for VerifyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "invalid IR in `{}`", self.function)?;
        if let Some(block) = self.block {
            write!(f, ", {block}")?;
        }
        write!(f, ": {}", self.message)?;
        if f.alternate() {
            write!(f, "\n{}", self.listing)?;
        }
        Ok(())
    }
}

impl fmt::Debug for VerifyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:#}")
    }
}

impl std::error::Error for VerifyError {}

/// Checks one function, but not those nested in it: [`Function::walk`] gives them.
///
/// Blocks that the entry does not reach are checked for their own shape only.
pub fn verify(function: &Function) -> Result<(), VerifyError> {
    let checked = shape::check(function).and_then(|survey| paths::check(function, &survey));
    checked.map_err(|Fault { block, inst, message }| {
        let printer = Printer::new(function).nested(false);
        let message = match inst {
            Some(inst) => format!("`{}` {message}", printer.inst(inst)),
            None => message,
        };
        let listing = printer.to_string();
        VerifyError { function: function.info.qualname.clone(), block, message, listing }
    })
}

/// Whether each block is well formed by itself.
pub(crate) fn has_valid_shape(function: &Function) -> bool {
    shape::check(function).is_ok()
}

/// With an instruction, the message goes on from its text.
struct Fault {
    block: Option<Block>,
    inst: Option<Inst>,
    message: String,
}

impl Fault {
    #[cold]
    fn in_block(block: Block, message: impl Into<String>) -> Self {
        Self { block: Some(block), inst: None, message: message.into() }
    }

    #[cold]
    fn at(block: Block, inst: Inst, message: impl Into<String>) -> Self {
        Self { inst: Some(inst), ..Self::in_block(block, message) }
    }
}

/// What the check of each block leaves to the check of paths.
struct Survey {
    /// By value.
    sites: Vec<Site>,
    /// The uses that no earlier definition in their own block answers.
    distant_uses: Vec<Use>,
    has_exceptions: bool,
    has_unbound_values: bool,
}

/// Where a value is defined.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Site {
    block: Block,
    /// The index of the first instruction that can use it.
    from: u32,
}

impl Site {
    const NOWHERE: Self = Self { block: Block::from_index(u32::MAX as usize), from: 0 };
}

#[derive(Clone, Copy)]
struct Use {
    value: Value,
    block: Block,
    inst: Inst,
}

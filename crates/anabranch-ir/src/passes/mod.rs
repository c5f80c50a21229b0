//! The passes of a compiler's middle. Each takes verified IR and leaves verified IR that behaves
//! the same, [compact](Function::compact) and without unreachable blocks.
//!
//! ```
//! use anabranch_ir::passes::Pipeline;
//!
//! let mut function = anabranch_ir::parse(
//!     "anabranch-ir 1
//!      function identity {
//!        parameter x
//!      block0:
//!        v0 = load x
//!        return v0
//!      }",
//! )?;
//! "cleanup,ssa".parse::<Pipeline>()?.run(&mut function)?;
//! assert!(function.to_string().contains("v0:x = argument x"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod aliases;
mod cleanup;
mod constants;
mod endless;
mod exits;
mod hoist_constants;
mod out_of_ssa;
mod release;
mod single_latch;
mod ssa;
mod surgery;

use std::fmt;
use std::str::FromStr;

use crate::function::Function;
use crate::info::Form;
use release::Timing;

/// One transformation of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Pass {
    /// Threads blocks that only jump, drops dead blocks and merges straight lines.
    Cleanup,
    /// Gives each loop one back edge and one preheader.
    SingleLatch,
    /// Turns variables into values, in pruned SSA form that keeps Python's object lifetimes.
    Ssa,
    /// Folds constants, prunes the branches that they decide and removes dead pure operations.
    Constants,
    /// Makes each constant once, in the entry block.
    HoistConstants,
    /// Turns block parameters into slots and copies.
    OutOfSsa,
    /// Frees each variable and temporary right after its last use.
    Release,
    /// Frees each variable and temporary at the end of the block of its last use.
    ReleaseLate,
}

impl Pass {
    /// Every pass, in the order that a compiler would run them.
    pub const ALL: &'static [Pass] = &[
        Self::Cleanup,
        Self::SingleLatch,
        Self::Ssa,
        Self::Constants,
        Self::HoistConstants,
        Self::OutOfSsa,
        Self::Release,
        Self::ReleaseLate,
    ];

    /// The name in a pipeline, such as `out-of-ssa`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Cleanup => "cleanup",
            Self::SingleLatch => "single-latch",
            Self::Ssa => "ssa",
            Self::Constants => "constants",
            Self::HoistConstants => "hoist-constants",
            Self::OutOfSsa => "out-of-ssa",
            Self::Release => "release",
            Self::ReleaseLate => "release-late",
        }
    }

    /// Transforms one function, but not those nested in it. Ids of blocks, instructions and values
    /// from before are invalid afterwards. After an error the function still behaves the same.
    ///
    /// # Panics
    /// It may, if the function does not [`verify`](crate::verify).
    pub fn run(self, function: &mut Function) -> Result<(), PassError> {
        let outcome = self.transform(function);
        function.remove_unreachable_blocks();
        outcome.map_err(|Refusal(reason)| PassError::Refused {
            pass: self,
            function: function.info.qualname.clone(),
            reason,
        })
    }

    fn transform(self, function: &mut Function) -> Result<(), Refusal> {
        let transform: fn(&mut Function) -> Result<(), Refusal> = match self {
            Self::Release => return release::run(function, Timing::AtOnce),
            Self::ReleaseLate => return release::run(function, Timing::AtEndOfBlock),
            Self::Ssa if function.info.form == Form::Ssa => {
                return Err(Refusal("it is in SSA form already; run `out-of-ssa` first".into()));
            }
            Self::Cleanup => cleanup::run,
            Self::SingleLatch => single_latch::run,
            Self::Ssa => ssa::run,
            Self::Constants => constants::run,
            Self::HoistConstants => hoist_constants::run,
            Self::OutOfSsa => out_of_ssa::run,
        };
        if function.info.released {
            release::around(function, transform)
        } else {
            transform(function)
        }
    }
}

impl fmt::Display for Pass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Pass {
    type Err = PassError;

    fn from_str(name: &str) -> Result<Self, PassError> {
        let found = Self::ALL.iter().find(|pass| pass.name() == name);
        found.copied().ok_or_else(|| PassError::Unknown(name.to_owned()))
    }
}

/// Passes in the order that they run. Its text is their names, with commas between.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pipeline(Vec<Pass>);

impl Pipeline {
    /// The passes, in order.
    pub fn passes(&self) -> &[Pass] {
        &self.0
    }

    /// Runs each [pass](Pass::run) on the function and on every function nested in it.
    pub fn run(&self, function: &mut Function) -> Result<(), PassError> {
        let mut outcome = Ok(());
        if !self.0.is_empty() {
            function.walk_mut(|function| {
                if outcome.is_ok() {
                    outcome = self.0.iter().try_for_each(|pass| pass.run(function));
                }
            });
        }
        outcome
    }
}

impl FromIterator<Pass> for Pipeline {
    fn from_iter<I: IntoIterator<Item = Pass>>(passes: I) -> Self {
        Self(passes.into_iter().collect())
    }
}

impl FromStr for Pipeline {
    type Err = PassError;

    fn from_str(text: &str) -> Result<Self, PassError> {
        text.split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::parse).collect()
    }
}

impl fmt::Display for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&names(&self.0, ","))
    }
}

/// A pass does not exist, or cannot take a function.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PassError {
    /// No pass has this name.
    #[error("unknown pass `{0}`: the passes are {all}", all = names(Pass::ALL, ", "))]
    Unknown(String),
    /// The function does not meet the pass's preconditions.
    #[error("the pass `{pass}` cannot take `{function}`: {reason}")]
    #[non_exhaustive]
    Refused {
        /// The pass.
        pass: Pass,
        /// The function's qualified name.
        function: String,
        /// What is wrong.
        reason: String,
    },
}

/// Why a pass cannot take a function.
struct Refusal(String);

fn names(passes: &[Pass], separator: &str) -> String {
    passes.iter().map(|pass| pass.name()).collect::<Vec<_>>().join(separator)
}

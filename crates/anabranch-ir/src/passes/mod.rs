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

mod cleanup;
mod constants;
mod cse;
mod endless;
mod exits;
mod hoist_constants;
mod licm;
mod numeric;
mod out_of_ssa;
mod pipeline;
mod purity;
mod release;
mod single_latch;
mod specialize;
mod ssa;
mod unroll;

use std::fmt;
use std::str::FromStr;

pub use pipeline::{Pipeline, Transform};
pub use purity::Purity;
use purity::Statement;
use release::Timing;
pub use specialize::Specialization;

use crate::editor::surgery::empty_dead_blocks;
use crate::editor::{EditError, Editor, slot_of};
use crate::function::Function;
use crate::ids::Variable;
use crate::info::Form;
use crate::syntax::Op;
use crate::verify::VerifyError;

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
    /// Reuses the result of an equal pure instruction.
    Cse,
    /// Computes before a loop what is pure and the same in each round.
    Licm,
    /// Removes the pure instructions and the block parameters that nothing needs.
    Dce,
    /// Makes each constant once, in the entry block.
    HoistConstants,
    /// Turns block parameters into slots and copies.
    OutOfSsa,
    /// Frees each variable and temporary right after its last use.
    Release,
    /// Frees each variable and temporary at the end of the block of its last use.
    ReleaseLate,
    /// Gives an `unpack` the items that its tuple was made of.
    ForwardTuples,
    /// Gives each loop over the global `range` its start, stop and step, as if that is the builtin.
    RangeLoops,
    /// Removes every `keep` and `release`, and all that only they needed.
    DropLifetimes,
}

impl Pass {
    /// Every pass, in the order that a compiler would run them.
    pub const ALL: &'static [Pass] = &[
        Self::Cleanup,
        Self::SingleLatch,
        Self::Ssa,
        Self::Constants,
        Self::Cse,
        Self::Licm,
        Self::Dce,
        Self::HoistConstants,
        Self::OutOfSsa,
        Self::Release,
        Self::ReleaseLate,
        Self::ForwardTuples,
        Self::RangeLoops,
        Self::DropLifetimes,
    ];

    /// What `numeric` stands for in a pipeline: SSA form for a back end without object lifetimes.
    pub(crate) const NUMERIC: &'static [Pass] = &[
        Self::Cleanup,
        Self::Ssa,
        Self::ForwardTuples,
        Self::RangeLoops,
        Self::Constants,
        Self::DropLifetimes,
        Self::Cleanup,
    ];

    /// The name in a pipeline, such as `out-of-ssa`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Cleanup => "cleanup",
            Self::SingleLatch => "single-latch",
            Self::Ssa => "ssa",
            Self::Constants => "constants",
            Self::Cse => "cse",
            Self::Licm => "licm",
            Self::Dce => "dce",
            Self::HoistConstants => "hoist-constants",
            Self::OutOfSsa => "out-of-ssa",
            Self::Release => "release",
            Self::ReleaseLate => "release-late",
            Self::ForwardTuples => "forward-tuples",
            Self::RangeLoops => "range-loops",
            Self::DropLifetimes => "drop-lifetimes",
        }
    }

    /// Transforms one function, but not those nested in it. Ids of blocks, instructions and values
    /// from before are invalid afterwards. After an error the function still behaves the same.
    ///
    /// # Panics
    /// It may, if the function does not [`verify`](crate::verify).
    pub fn run(self, function: &mut Function) -> Result<(), PassError> {
        self.run_assuming(function, &|_, _| Purity::Unknown)
    }

    /// Whether it asks [what is pure](Pass::assuming).
    const fn takes_purity(self) -> bool {
        matches!(self, Self::Cse | Self::Licm | Self::Dce)
    }

    fn run_assuming(self, function: &mut Function, purity: Statement<'_>) -> Result<(), PassError> {
        let outcome = match self {
            Self::Release => release::run(function, Timing::AtOnce),
            Self::ReleaseLate => release::run(function, Timing::AtEndOfBlock),
            Self::DropLifetimes => {
                numeric::drop_lifetimes::run(function);
                Ok(())
            }
            Self::Ssa if function.info.form == Form::Ssa => {
                Err(Refusal("it is in SSA form already; run `out-of-ssa` first".into()))
            }
            _ if function.info.released => release::around(function, |it| self.apply(it, purity)),
            _ => self.apply(function, purity),
        };
        function.remove_unreachable_blocks();
        outcome.map_err(|Refusal(reason)| PassError::Refused {
            pass: self,
            function: function.info.qualname.clone(),
            reason,
        })
    }

    /// Runs a pass that knows nothing of releases.
    fn apply(self, function: &mut Function, purity: Statement<'_>) -> Result<(), Refusal> {
        let mut purity =
            if self.takes_purity() { purity::table(function, purity) } else { Vec::new() };
        match self {
            Self::Cleanup => cleanup::run(function)?,
            Self::SingleLatch => single_latch::run(function)?,
            Self::Ssa => ssa::run(function)?,
            Self::Constants => constants::run(function)?,
            Self::Cse => Editor::with(function, |editor| cse::run(editor, &mut purity)),
            Self::Licm => Editor::with(function, |editor| licm::run(editor, purity)),
            Self::Dce => {
                let order = empty_dead_blocks(function);
                constants::remove_dead(function, &order, &purity);
            }
            Self::HoistConstants => hoist_constants::run(function)?,
            Self::OutOfSsa => out_of_ssa::run(function)?,
            Self::ForwardTuples => numeric::forward_tuples::run(function),
            Self::RangeLoops => numeric::range_loops::run(function),
            Self::Release | Self::ReleaseLate | Self::DropLifetimes => {}
        }
        Ok(())
    }
}

/// After edits: promotes the slots that they have added in SSA form, and places releases anew.
/// If a pass refuses, the function stays as it is, which behaves the same.
pub(crate) fn restore_form(function: &mut Function) {
    let has_slots = function.info.form == Form::Ssa && {
        let ops = || function.all_insts().map(|it| function.op(it));
        let is_private = |&it: &Variable| function.is_private(it);
        let taken = ops().filter(|it| matches!(it, Op::Argument(_))).count();
        ops().filter_map(slot_of).any(|it| is_private(&it))
            || taken < function.parameters().into_iter().filter(is_private).count()
    };
    let promote = |function: &mut Function| if has_slots { ssa::run(function) } else { Ok(()) };
    if has_slots || function.info.released {
        _ = if function.info.released {
            release::around(function, promote)
        } else {
            promote(function)
        };
        function.remove_unreachable_blocks();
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

/// A pass does not exist, or cannot take a function.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PassError {
    /// No pass has this name.
    #[error(
        "unknown pass `{0}`: the passes are {all}, and the pipeline numeric",
        all = Vec::from_iter(Pass::ALL.iter().map(|it| it.name())).join(", ")
    )]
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
    /// The editor has refused an edit.
    #[error(transparent)]
    Edit(#[from] EditError),
    /// The result breaks a rule of the IR.
    #[error(transparent)]
    Invalid(#[from] VerifyError),
    /// A [`Transform`] has failed for a reason of its own.
    #[error("{0}")]
    Other(String),
    /// A [`Transform`] has failed.
    #[error("the pass `{pass}` has failed: {cause}")]
    #[non_exhaustive]
    InPass {
        /// Its name.
        pass: String,
        /// What is wrong.
        cause: Box<PassError>,
    },
}

/// Why a pass cannot take a function.
struct Refusal(String);

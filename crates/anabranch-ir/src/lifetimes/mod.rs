//! When objects can be freed, and what a generator must save when it suspends.
//!
//! The facts are about values, and about the variables that only the function's own instructions
//! can reach. Cells and pinned variables belong to the frame until the function ends. Constants,
//! `bool`s and the result of `push_handled` hold no reference, so they never die.
//!
//! They describe the function as [`Pass::Release`](crate::passes::Pass::Release) would leave it:
//! a `keep` is no use, but a `del` is. If the function is released already, they follow its
//! releases.
//!
//! ```
//! use anabranch_ir::Block;
//! use anabranch_ir::lifetimes::{Holder, Lifetimes};
//!
//! let function = anabranch_ir::parse(
//!     "anabranch-ir 1
//!      function identity {
//!        parameter x
//!      block0:
//!        v0 = load x
//!        return v0
//!      }",
//! )?;
//! let lifetimes = Lifetimes::new(&function);
//! let [death] = lifetimes.deaths(Block::ENTRY) else { panic!("the result is not freed") };
//! assert_eq!(death.holder, Holder::Variable(function.parameters()[0]));
//! assert_eq!(death.after, Some(function.insts(Block::ENTRY)[0]));
//! # Ok::<(), anabranch_ir::ParseError>(())
//! ```

mod contents;
mod deaths;
mod liveness;
mod numbering;
mod suspensions;

use crate::ids::{Value, Variable};
pub use deaths::{Death, Lifetimes};
pub(crate) use liveness::{Liveness, Markers};
pub(crate) use numbering::Numbering;
pub use suspensions::{Suspension, Suspensions};

/// Something that can hold an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Holder {
    /// A variable's slot.
    Variable(Variable),
    /// A temporary or, in SSA form, one version of a variable.
    Value(Value),
}

impl Holder {
    pub(crate) fn value(self) -> Option<Value> {
        match self {
            Self::Value(value) => Some(value),
            Self::Variable(_) => None,
        }
    }
}

//! Keeps time and memory linear in the size of the input.
//!
//! A few bytes can stand for much more: a back reference repeats a code object, an operand asks
//! for a billion values, and 3.8's `finally` bodies are copied for each way in.

use std::cell::Cell;

use crate::error::{Result, bail};

/// A unit is about one instruction, stack slot or constant. Real code spends under 2 a byte.
const UNITS_PER_BYTE: usize = 16;
const FREE_UNITS: usize = 1 << 19;

pub(crate) struct Budget {
    total: usize,
    left: Cell<usize>,
}

impl Budget {
    pub(crate) fn for_input(length: usize) -> Self {
        let total = length.saturating_mul(UNITS_PER_BYTE).saturating_add(FREE_UNITS);
        Self { total, left: Cell::new(total) }
    }

    pub(crate) fn total(&self) -> usize {
        self.total
    }

    #[inline]
    pub(crate) fn spend(&self, units: usize) -> Result<()> {
        let Some(left) = self.left.get().checked_sub(units) else {
            bail!("the code expands to far more than the size of the input allows");
        };
        self.left.set(left);
        Ok(())
    }
}

//! Keeps recursion over the syntax tree from overflowing the stack.

/// Room for one level of our own recursion, and whatever it calls.
const HEADROOM: usize = 96 << 10;
/// Room for one level of Ruff's visitors or of the tree's destructor, even when not optimised.
const RUFF_FRAME: usize = 1 << 10;
const SEGMENT: usize = 1 << 20;

/// Grows the stack on demand. Ruff's semantic checks and the tree's destructor recurse without
/// doing so, so every step also keeps enough in reserve for them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stack {
    reserve: usize,
}

impl Stack {
    /// For code that does not call into Ruff.
    pub(crate) const PLAIN: Self = Self { reserve: HEADROOM };

    /// For a tree no deeper than `levels`.
    pub(crate) fn for_depth(levels: usize) -> Self {
        Self { reserve: HEADROOM + levels * RUFF_FRAME }
    }

    #[inline]
    pub(crate) fn is_low(self) -> bool {
        stacker::remaining_stack().is_none_or(|left| left < self.reserve)
    }

    /// Runs `f` on a new segment.
    #[cold]
    #[inline(never)]
    pub(crate) fn grow<T>(self, f: impl FnOnce() -> T) -> T {
        stacker::grow(2 * self.reserve + SEGMENT, f)
    }

    #[inline]
    pub(crate) fn ensure<T>(self, f: impl FnOnce() -> T) -> T {
        if self.is_low() { self.grow(f) } else { f() }
    }
}

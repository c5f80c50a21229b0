//! Keeps recursion over the syntax tree from overflowing the stack.

/// Room for one level of our own recursion, and whatever it calls.
const HEADROOM: usize = 128 << 10;
const SEGMENT: usize = 1 << 20;

/// Whether a recursive function should go on inside [`grow`].
#[inline]
pub(crate) fn is_low() -> bool {
    has_less_than(HEADROOM)
}

/// Runs `f` on a new segment.
#[cold]
#[inline(never)]
pub(crate) fn grow<T>(f: impl FnOnce() -> T) -> T {
    stacker::grow(SEGMENT, f)
}

/// Runs one level of recursion.
#[inline]
pub(crate) fn ensure<T>(f: impl FnOnce() -> T) -> T {
    if is_low() { grow(f) } else { f() }
}

/// Runs code that may recurse through `bytes` of stack without checking. Only the pages that it
/// touches take memory.
pub(crate) fn reserve<T>(bytes: usize, f: impl FnOnce() -> T) -> T {
    if has_less_than(HEADROOM + bytes) { stacker::grow(SEGMENT + bytes, f) } else { f() }
}

/// Whether [`reserve`] would map little or nothing, so that every thread can afford it at once.
pub(crate) fn can_spare(bytes: usize) -> bool {
    bytes <= 8 * SEGMENT || !has_less_than(HEADROOM + bytes)
}

#[inline]
fn has_less_than(bytes: usize) -> bool {
    stacker::remaining_stack().is_none_or(|left| left < bytes)
}

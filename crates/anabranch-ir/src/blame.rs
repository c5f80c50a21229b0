//! Remembers which function was being worked on when a panic began, for the report of it.

use std::cell::Cell;

use crate::function::Function;

thread_local! {
    static BLAMED: Cell<Option<String>> = const { Cell::new(None) };
}

/// Runs `work` on a borrowed function. One that is owned is blamed when the panic drops it.
pub fn working_on<T>(function: &Function, work: impl FnOnce() -> T) -> T {
    struct Guard<'a>(&'a Function);
    impl Drop for Guard<'_> {
        fn drop(&mut self) {
            note_if_panicking(self.0);
        }
    }
    let _guard = Guard(function);
    work()
}

/// The qualified name of the first function that a panic on this thread unwound through.
pub fn take() -> Option<String> {
    BLAMED.take()
}

#[inline]
pub(crate) fn note_if_panicking(function: &Function) {
    if std::thread::panicking() {
        BLAMED.set(take().or_else(|| Some(function.info.qualname.clone())));
    }
}

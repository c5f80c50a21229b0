//! Runs native work for Python: without the GIL, with enough stack, open to Ctrl-C, and with a
//! panic turned into `InternalError`.

use std::any::Any;
use std::convert::Infallible;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{RecvTimeoutError, sync_channel};
use std::thread;
use std::time::Duration;

use pyo3::prelude::*;

use crate::errors::InternalError;

/// Work of this size takes a millisecond or more, which hides the cost of starting a thread.
const LONG_WORK: usize = 20_000;
/// What native code may count on. A Python thread can have as little as 32 KiB.
const NEEDED_STACK: usize = 1 << 20;
const NEW_STACK: usize = 8 << 20;
const SIGNAL_INTERVAL: Duration = Duration::from_millis(20);

/// An argument for which `None` is a value like any other.
pub(crate) enum Optional<'py> {
    Absent,
    Given(Bound<'py, PyAny>),
}

impl<'py> FromPyObject<'_, 'py> for Optional<'py> {
    type Error = Infallible;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> Result<Self, Infallible> {
        Ok(Self::Given(object.to_owned()))
    }
}

impl<'py> Optional<'py> {
    pub(crate) fn given(self) -> Option<Bound<'py, PyAny>> {
        if let Self::Given(object) = self { Some(object) } else { None }
    }
}

/// Runs `work`, which may use Python objects, and turns a panic into an exception.
pub(crate) fn guarded<T>(work: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(internal_error)?
}

/// Runs `work` with enough stack. It must not call Python, which knows the bounds of its own.
pub(crate) fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(NEEDED_STACK, NEW_STACK, work)
}

/// Runs `work` without the GIL. It may borrow, but Ctrl-C waits for its end.
pub(crate) fn detached<T: Send>(py: Python<'_>, work: impl FnOnce() -> T + Send) -> PyResult<T> {
    guarded(|| Ok(py.detach(|| with_stack(work))))
}

/// Runs `work` without the GIL. `size` counts its input, in bytes, instructions or nodes.
///
/// Long work gets a thread, so that this one can look for signals. After Ctrl-C that thread runs
/// to its end and its result is dropped, so `work` must have no other effect.
pub(crate) fn interruptible<T: Send + 'static>(
    py: Python<'_>,
    size: usize,
    work: impl FnOnce() -> T + Send + 'static,
) -> PyResult<T> {
    if size < LONG_WORK {
        return detached(py, work);
    }
    let (sender, receiver) = sync_channel(1);
    let worker =
        thread::Builder::new().stack_size(NEW_STACK).spawn(move || drop(sender.send(work())))?;
    py.detach(move || {
        loop {
            match receiver.recv_timeout(SIGNAL_INTERVAL) {
                Ok(result) => return Ok(result),
                Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())?,
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(internal_error(worker.join().expect_err("it sent nothing")));
                }
            }
        }
    })
}

fn internal_error(panic: Box<dyn Any + Send>) -> PyErr {
    let message = match panic.downcast_ref::<String>() {
        Some(message) => message,
        None => *panic.downcast_ref::<&str>().unwrap_or(&"a panic"),
    };
    InternalError::new_err(format!("internal error, which is a bug in Anabranch: {message}"))
}

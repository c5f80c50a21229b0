//! Works through many items on several threads, and hands the results on in order.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::Builder;

/// The address space that the workers' stacks share, and the least and the most for each. On a
/// small stack the source front end has to read a file twice, to measure its depth.
const ALL_STACKS: usize = 256 << 20;
const STACK: (usize, usize) = (4 << 20, 128 << 20);

/// Each thread takes address space for its heap and its stack, so there are never more.
const MAX_THREADS: usize = 32;

/// Results wait here for those of earlier items.
struct Queue<T, D> {
    waiting: BTreeMap<usize, T>,
    delivered: usize,
    deliver: D,
    is_stopped: bool,
}

/// Calls `deliver` with the result of `work` for each item in turn, until it asks to stop. Without
/// a count of threads there is one for each core, up to 32.
pub fn in_order<I: Sync, T: Send>(
    items: &[I],
    threads: Option<NonZeroUsize>,
    work: impl Fn(&I) -> T + Sync,
    deliver: impl FnMut(T) -> ControlFlow<()> + Send,
) {
    let taken = AtomicUsize::new(0);
    let queue =
        Mutex::new(Queue { waiting: BTreeMap::new(), delivered: 0, deliver, is_stopped: false });
    let worker = || loop {
        let index = taken.fetch_add(1, Ordering::Relaxed);
        let Some(result) = items.get(index).map(&work) else { return };
        let Ok(mut queue) = queue.lock() else { return };
        queue.waiting.insert(index, result);
        queue.deliver_ready();
        if queue.is_stopped {
            return;
        }
    };
    let threads = threads.or_else(|| std::thread::available_parallelism().ok());
    std::thread::scope(|scope| {
        let wanted = threads.map_or(1, NonZeroUsize::get).min(items.len()).min(MAX_THREADS);
        let stack = (ALL_STACKS / wanted.max(1)).clamp(STACK.0, STACK.1);
        let spawn = || Builder::new().stack_size(stack).spawn_scoped(scope, worker).ok();
        // If the system has too few threads to give, those that there are do all the work.
        if (0..wanted).map_while(|_| spawn()).count() == 0 {
            worker();
        }
    });
}

impl<T, D: FnMut(T) -> ControlFlow<()>> Queue<T, D> {
    fn deliver_ready(&mut self) {
        while !self.is_stopped
            && let Some(result) = self.waiting.remove(&self.delivered)
        {
            self.delivered += 1;
            self.is_stopped = (self.deliver)(result).is_break();
        }
    }
}

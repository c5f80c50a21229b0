//! Works through many files on several threads, and hands the results on in order.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::Builder;
use std::time::{Duration, Instant};

use anabranch_ir::PythonVersion;
use indicatif::{ProgressBar, ProgressStyle};

use super::failure::Failure;
use super::internal_error::contain;

/// A shorter run is over before a bar could be read.
const PROGRESS_DELAY: Duration = Duration::from_millis(500);

/// Address space only. With less, the source front end maps a new stack for most files.
const WORKER_STACK: usize = 64 << 20;

/// What the commands that read whole trees have in common.
#[derive(clap::Args)]
pub(super) struct BatchArguments {
    /// Take the .pyc files of folders in place of their .py files, whatever ignore files say
    #[arg(long)]
    pub(super) bytecode: bool,
    /// Read source as this version of Python does [default: any syntax, the newest semantics]
    #[arg(long, value_name = "3.N")]
    pub(super) python_version: Option<PythonVersion>,
    /// How many files to work on at once [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

/// Results wait here for those of earlier files.
struct Queue<T, D> {
    waiting: BTreeMap<usize, Result<T, Failure>>,
    delivered: usize,
    deliver: D,
    is_stopped: bool,
    bar: Option<ProgressBar>,
}

impl BatchArguments {
    /// Calls `deliver` with the result of `work` for each path in turn, until it asks to stop.
    pub(super) fn for_each<T: Send>(
        &self,
        paths: &[PathBuf],
        work: impl Fn(&Path) -> Result<T, Failure> + Sync,
        deliver: impl FnMut(Result<T, Failure>) -> ControlFlow<()> + Send,
    ) {
        let start = Instant::now();
        let can_show_progress = std::io::stderr().is_terminal();
        let taken = AtomicUsize::new(0);
        let waiting = BTreeMap::new();
        let queue =
            Mutex::new(Queue { waiting, delivered: 0, deliver, is_stopped: false, bar: None });
        let worker = || loop {
            let index = taken.fetch_add(1, Ordering::Relaxed);
            let Some(path) = paths.get(index) else { return };
            let result = contain(Some(path), || work(path));
            let Ok(mut queue) = queue.lock() else { return };
            if can_show_progress && start.elapsed() > PROGRESS_DELAY {
                queue.bar.get_or_insert_with(|| progress_bar(paths.len()));
            }
            queue.waiting.insert(index, result);
            queue.deliver_ready();
            if queue.is_stopped {
                return;
            }
        };
        let threads = self.threads.or_else(|| std::thread::available_parallelism().ok());
        std::thread::scope(|scope| {
            let spawn = || Builder::new().stack_size(WORKER_STACK).spawn_scoped(scope, worker).ok();
            let wanted = threads.map_or(1, NonZeroUsize::get).min(paths.len());
            // If the system has too few threads to give, those that there are do all the work.
            if (0..wanted).map_while(|_| spawn()).count() == 0 {
                worker();
            }
        });
        if let Ok(Queue { bar: Some(bar), .. }) = queue.into_inner() {
            bar.finish_and_clear();
        }
    }
}

impl<T, D: FnMut(Result<T, Failure>) -> ControlFlow<()>> Queue<T, D> {
    fn deliver_ready(&mut self) {
        while !self.is_stopped
            && let Some(result) = self.waiting.remove(&self.delivered)
        {
            self.delivered += 1;
            let deliver = || (self.deliver)(result);
            let flow = match &self.bar {
                Some(bar) => bar.suspend(deliver),
                None => deliver(),
            };
            self.is_stopped = flow.is_break();
        }
        if let Some(bar) = &self.bar {
            bar.set_position((self.delivered + self.waiting.len()) as u64);
        }
    }
}

fn progress_bar(files: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} files");
    ProgressBar::new(files as u64).with_style(style.expect("the template is valid"))
}

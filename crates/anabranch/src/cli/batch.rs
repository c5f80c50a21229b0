//! What the commands that read whole trees have in common.

use std::io::IsTerminal;
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anabranch_ir::PythonVersion;
use indicatif::{ProgressBar, ProgressStyle};

use super::failure::Failure;
use super::internal_error::contain;

/// A shorter run is over before a bar could be read.
const PROGRESS_DELAY: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub(super) struct BatchArguments {
    /// Take the .pyc files of folders in place of their source files, whatever ignore files say
    #[arg(long)]
    pub(super) bytecode: bool,
    /// Read source as this version of Python does [default: the syntax of any version]
    #[arg(long, value_name = "3.N")]
    pub(super) python_version: Option<PythonVersion>,
    #[command(flatten)]
    pub(super) threads: Threads,
}

#[derive(clap::Args)]
pub(super) struct Threads {
    /// How many files to work on at once [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

impl Threads {
    /// Calls `deliver` with the result of `work` for each path in turn, until it asks to stop.
    pub(super) fn for_each<T: Send>(
        &self,
        paths: &[PathBuf],
        work: impl Fn(&Path) -> Result<T, Failure> + Sync,
        mut deliver: impl FnMut(Result<T, Failure>) -> ControlFlow<()> + Send,
    ) {
        let (start, can_show_progress) = (Instant::now(), std::io::stderr().is_terminal());
        let (mut bar, mut done) = (None, 0);
        anabranch_project::in_order(
            paths,
            self.threads,
            |path| contain(Some(path), || work(path)),
            |result| {
                done += 1;
                if !can_show_progress || start.elapsed() < PROGRESS_DELAY {
                    return deliver(result);
                }
                let bar = bar.get_or_insert_with(|| progress_bar(paths.len()));
                bar.set_position(done);
                bar.suspend(|| deliver(result))
            },
        );
        bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}

fn progress_bar(files: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} files");
    ProgressBar::new(files as u64).with_style(style.expect("the template is valid"))
}

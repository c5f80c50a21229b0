//! `anabranch check --watch`

use std::io::IsTerminal;
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use anabranch_project::absolute;
use notify::{Event, EventKind, RecursiveMode, Watcher};

use super::{Arguments, open, report};
use crate::cli::failure::{Failure, Status};
use crate::cli::output::print;

/// An editor saves in several steps, and a checkout changes many files.
const QUIET_TIME: Duration = Duration::from_millis(50);

const CLEAR_SCREEN: &str = "\x1b[2J\x1b[3J\x1b[H";

pub(super) fn run(arguments: &Arguments) -> Result<Status, Failure> {
    let (sender, events) = mpsc::channel();
    let mut watcher = notify::recommended_watcher(sender)?;
    let mut workspace = open(arguments)?;
    for root in workspace.roots().iter().map(|it| absolute(it)) {
        // The folders above hold the configuration, and a file that is saved by being replaced.
        root.ancestors()
            .skip(1)
            .for_each(|above| _ = watcher.watch(above, RecursiveMode::NonRecursive));
        if root.is_dir() {
            watcher
                .watch(&root, RecursiveMode::Recursive)
                .map_err(|error| Failure::in_file(&root, error))?;
        }
    }
    let output = arguments.output_file.as_deref().map(absolute);
    loop {
        if std::io::stdout().is_terminal() {
            print(CLEAR_SCREEN)?;
        }
        report(arguments, &workspace).unwrap_or_else(|failure| failure.report());
        anstream::eprintln!("Watching for changes.");
        let is_inside = |path: &Path| {
            path.extension().is_some_and(|it| it == "toml")
                || workspace.roots().iter().map(|it| absolute(it)).any(|it| {
                    path.starts_with(if it.is_dir() { &it } else { it.parent().unwrap_or(&it) })
                })
        };
        let is_change = |event: &Event| {
            !matches!(event.kind, EventKind::Access(_))
                && event.paths.iter().any(|it| {
                    workspace.is_affected_by(it)
                        && is_inside(it)
                        && !workspace.passes_over(it)
                        && Some(it) != output.as_ref()
                })
        };
        events
            .iter()
            .flatten()
            .find(is_change)
            .ok_or_else(|| Failure::new("the files can no longer be watched"))?;
        while events.recv_timeout(QUIET_TIME).is_ok() {}
        match open(arguments) {
            Ok(new) => workspace = new,
            Err(failure) => _ = failure.report(),
        }
    }
}

//! Watches the disk for a client that does not.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::mpsc::{self, Sender};

use anabranch_project::{Kind, find_files};
use notify::{EventKind, RecursiveMode, Watcher};

use crate::Event;

/// Reports the changes in a folder, and in the configuration above it, until nobody listens.
pub(crate) fn start(root: PathBuf, events: Sender<Event>) -> std::io::Result<()> {
    let watch = move || {
        let (sender, changes) = mpsc::channel();
        let mut watcher = notify::recommended_watcher(sender).ok()?;
        // An environment in the project would use up the system's watches.
        let files = find_files(std::slice::from_ref(&root), Kind::SOURCES, |_, _| false).paths;
        let folders: BTreeSet<_> =
            files.iter().flat_map(|it| it.ancestors().skip(1)).chain(root.ancestors()).collect();
        folders
            .into_iter()
            .for_each(|folder| _ = watcher.watch(folder, RecursiveMode::NonRecursive));
        // Anything may have changed in the meantime.
        events.send(Event::Changed(root.clone())).ok()?;
        for change in
            changes.into_iter().flatten().filter(|it| !matches!(it.kind, EventKind::Access(_)))
        {
            for path in change
                .paths
                .into_iter()
                .filter(|it| it.starts_with(&root) || it.ends_with("pyproject.toml"))
            {
                if path.is_dir() && !path.ends_with("__pycache__") {
                    let _ = watcher.watch(&path, RecursiveMode::Recursive);
                }
                events.send(Event::Changed(path)).ok()?;
            }
        }
        Some(())
    };
    std::thread::Builder::new().spawn(watch).map(drop)
}

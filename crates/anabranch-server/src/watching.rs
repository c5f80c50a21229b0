//! Watches the folders that the workspace reads, unless the client does.

use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;

use anabranch_project::{Change, Inputs};
use notify::event::ModifyKind;
use notify::{ErrorKind, EventKind, RecursiveMode, Watcher};

use crate::Event;

/// A record that sends the changes to all that it lists, but for those under the client's folders.
pub(crate) fn inputs(clients_folders: &[PathBuf], events: Sender<Event>) -> Inputs {
    let covered: Vec<_> = clients_folders.iter().flat_map(|it| it.canonicalize()).collect();
    let mut failures = Some(events.clone());
    // One message tells the user enough.
    let mut fail = move |error| _ = failures.take().map(|it| it.send(Event::Unwatched(error)));
    let send = move |event: notify::Result<notify::Event>| {
        event.into_iter().flat_map(changes).for_each(|it| _ = events.send(Event::Changed(it)));
    };
    let mut watcher = notify::recommended_watcher(send).map_err(&mut fail).ok();
    Inputs::watched(move |folder: &Path| {
        // Any other error is for a folder that is missing or closed to us, which gives no input.
        if let Some(watcher) = &mut watcher
            && !covered.iter().any(|it| folder.starts_with(it))
            && let Err(error) = watcher.watch(folder, RecursiveMode::NonRecursive)
            && matches!(error.kind, ErrorKind::MaxFilesWatch)
        {
            fail(error);
        }
    })
}

fn changes(event: notify::Event) -> Vec<Change> {
    let change = match event.kind {
        _ if event.need_rescan() => return vec![Change::Missed],
        EventKind::Access(_) => return Vec::new(),
        EventKind::Modify(kind) if !matches!(kind, ModifyKind::Name(_)) => Change::Written,
        _ => Change::Replaced,
    };
    event.paths.into_iter().map(change).collect()
}

//! `anabranch check --watch`

use std::io::IsTerminal;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use anabranch_project::{Change, Inputs};
use notify::event::ModifyKind;
use notify::{ErrorKind, Event, EventKind, RecursiveMode, Watcher};

use super::{Arguments, open, report};
use crate::cli::failure::{Failure, Status};
use crate::cli::output::print;

/// An editor saves in several steps, and a checkout changes many files.
const QUIET_TIME: Duration = Duration::from_millis(50);

/// How many times that is waited for, since a file may never stop changing.
const MAX_WAITS: usize = 20;

const CLEAR_SCREEN: &str = "\x1b[2J\x1b[3J\x1b[H";

pub(super) fn run(arguments: &Arguments) -> Result<Status, Failure> {
    let mut watch = Watch::new()?;
    let mut workspace = Ok(open(arguments, watch.inputs.clone())?);
    loop {
        if std::io::stdout().is_terminal() {
            print(CLEAR_SCREEN)?;
        }
        workspace.and_then(|it| report(arguments, &it)).unwrap_or_else(|failure| failure.report());
        anstream::eprintln!("Watching for changes.");
        watch.wait()?;
        watch = Watch::new()?;
        workspace = open(arguments, watch.inputs.clone());
    }
}

/// The changes to what one run reads.
struct Watch {
    inputs: Inputs,
    events: Receiver<notify::Result<Event>>,
}

impl Watch {
    fn new() -> Result<Self, Failure> {
        let (sender, events) = mpsc::channel();
        let mut watcher = notify::recommended_watcher(sender.clone())?;
        let inputs = Inputs::watched(move |folder| {
            if let Err(error) = watcher.watch(folder, RecursiveMode::NonRecursive) {
                _ = sender.send(Err(error));
            }
        });
        Ok(Self { inputs, events })
    }

    /// Waits until the run is out of date, and then for the changes to end.
    fn wait(self) -> Result<(), Failure> {
        while !self.is_outdated_by(self.events.recv()?)? {}
        for _ in 0..MAX_WAITS {
            std::thread::sleep(QUIET_TIME);
            let mut is_quiet = true;
            for event in self.events.try_iter() {
                is_quiet &= !self.is_outdated_by(event)?;
            }
            if is_quiet {
                break;
            }
        }
        Ok(())
    }

    fn is_outdated_by(&self, event: notify::Result<Event>) -> Result<bool, Failure> {
        let event = match event {
            Ok(event) => event,
            Err(error) if matches!(error.kind, ErrorKind::MaxFilesWatch) => {
                return Err(error.into());
            }
            // A folder that is missing, or closed to us, has nothing that was read.
            Err(_) => return Ok(false),
        };
        let change = match event.kind {
            _ if event.need_rescan() => return Ok(true),
            EventKind::Access(_) => return Ok(false),
            EventKind::Modify(kind) if !matches!(kind, ModifyKind::Name(_)) => Change::Written,
            _ => Change::Replaced,
        };
        Ok(event.paths.into_iter().any(|path| self.inputs.is_outdated_by(&change(path))))
    }
}

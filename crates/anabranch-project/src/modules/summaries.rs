//! The summaries that were used last. One that has been dropped is made again when it is needed.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use anabranch_check::{ModuleId, Summary};
use rustc_hash::FxHashMap;

/// How much source the summaries may stand for. They take several times its size.
const MAX_SOURCE_BYTES: usize = 10 << 20;

#[derive(Default)]
struct Entry {
    /// Threads that need it at once wait for the one that makes it.
    summary: Arc<OnceLock<Option<Arc<Summary>>>>,
    source_bytes: usize,
    last_use: u64,
}

#[derive(Default)]
struct Entries {
    by_module: FxHashMap<ModuleId, Entry>,
    source_bytes: usize,
    clock: u64,
}

#[derive(Default)]
pub(super) struct Summaries(Mutex<Entries>);

impl Summaries {
    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `make` gives a summary with the size of its source.
    pub(super) fn get(
        &self,
        id: ModuleId,
        make: impl FnOnce() -> Option<(Summary, usize)>,
    ) -> Option<Arc<Summary>> {
        let slot = self.entries().touch(id).summary.clone();
        let fill = || {
            let (summary, source_bytes) = make()?;
            self.entries().weigh(id, source_bytes);
            Some(summary.into())
        };
        slot.get_or_init(fill).clone()
    }

    pub(super) fn forget(&self, id: ModuleId) {
        self.entries().remove(id);
    }
}

impl Entries {
    fn touch(&mut self, id: ModuleId) -> &mut Entry {
        let entry = self.by_module.entry(id).or_default();
        self.clock += 1;
        entry.last_use = self.clock;
        entry
    }

    fn weigh(&mut self, id: ModuleId, source_bytes: usize) {
        self.touch(id).source_bytes += source_bytes;
        self.source_bytes += source_bytes;
        while self.source_bytes > MAX_SOURCE_BYTES
            && let Some((&oldest, _)) = self.by_module.iter().min_by_key(|it| it.1.last_use)
        {
            self.remove(oldest);
        }
    }

    fn remove(&mut self, id: ModuleId) {
        self.source_bytes -= self.by_module.remove(&id).map_or(0, |it| it.source_bytes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_summary_that_was_used_longest_ago_makes_room() {
        let (summaries, mut made) = (Summaries::default(), Vec::new());
        for id in [1, 2, 1, 3, 1, 2] {
            summaries.get(ModuleId(id), || {
                made.push(id);
                Some((Summary::default(), MAX_SOURCE_BYTES / 2))
            });
        }
        assert_eq!(made, [1, 2, 3, 2]);
    }
}

//! What a workspace has read from disk, and so which changes outdate it.

use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::files::{Kind, steers_search};

/// Systems give up on a longer chain of links too.
const MAX_LINKS: usize = 40;

/// What the search for imports heeds in a folder, besides code and folders.
const IMPORT_EXTENSIONS: [&str; 4] = ["so", "pyd", "pyx", "pth"];

/// Something that has happened on disk. Its path is absolute.
#[derive(Clone, Debug)]
pub enum Change {
    /// A file or folder that was there already has been written to.
    Written(PathBuf),
    /// One has been made, removed or renamed, or it is not known how it changed.
    Replaced(PathBuf),
    /// Changes were lost, so it may be anything.
    Missed,
}

/// What a change has outdated.
pub(crate) enum Outdated {
    /// Which files there are, and the contents of these.
    Files(Vec<PathBuf>),
    Everything,
}

/// A record of the files and folders that a workspace reads, or looks for in vain. Clones share it.
/// The default one records nothing, and costs nothing.
#[derive(Clone, Default)]
pub struct Inputs(Option<Arc<Mutex<Record>>>);

struct Record {
    watch: Box<dyn FnMut(&Path) + Send>,
    places: Places,
}

/// A place is a path with the links in its folders resolved, which is how a watch reports it.
#[derive(Default)]
struct Places {
    /// Where each folder leads, by the path that it was reached by and by its own.
    folders: FxHashMap<PathBuf, PathBuf>,
    /// Those folders, and the links to them.
    ways: FxHashSet<PathBuf>,
    listed: FxHashSet<PathBuf>,
    /// Each with the paths that it was read by.
    sources: FxHashMap<PathBuf, FxHashSet<PathBuf>>,
    settings: FxHashSet<PathBuf>,
    lists_bytecode: bool,
}

impl Inputs {
    /// An empty record.
    pub fn recorded() -> Self {
        Self::watched(|_| {})
    }

    /// A record that calls `watch` for each folder before anything in it is read, so that a watch
    /// of its entries misses nothing. The folder may not exist, and then the one above tells of it.
    pub fn watched(watch: impl FnMut(&Path) + Send + 'static) -> Self {
        let record = Record { watch: Box::new(watch), places: Places::default() };
        Self(Some(Arc::new(record.into())))
    }

    /// Whether a change can alter a finding.
    pub fn is_outdated_by(&self, change: &Change) -> bool {
        self.outdated_by(change).is_some()
    }

    fn with<T>(&self, work: impl FnOnce(&mut Record) -> T) -> Option<T> {
        Some(work(&mut self.0.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner)))
    }

    /// Code is about to be read.
    pub(crate) fn add_source(&self, path: &Path) {
        self.with(|record| {
            for place in record.reach(path) {
                record.places.sources.entry(place).or_default().insert(path.to_owned());
            }
        });
    }

    /// Something that may bear on every file is about to be read, or tested for.
    pub(crate) fn add_setting(&self, path: &Path) {
        self.with(|record| {
            let places = record.reach(path);
            record.places.settings.extend(places);
        });
    }

    /// A folder is about to be listed.
    pub(crate) fn add_listing(&self, folder: &Path) {
        self.with(|record| {
            let place = record.enter(&std::path::absolute(folder).unwrap_or_default());
            record.places.listed.insert(place);
        });
    }

    /// A file or folder is about to be searched for code.
    pub(crate) fn add_root(&self, root: &Path, kinds: &[Kind]) {
        self.add_source(root);
        self.with(|record| record.places.lists_bytecode |= kinds.contains(&Kind::Bytecode));
        if self.0.is_some() && root.is_dir() {
            self.add_listing(root);
        }
    }

    /// The files that were read or looked for.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        let files = |it: &mut Record| {
            it.places.sources.keys().chain(&it.places.settings).cloned().collect()
        };
        self.with(files).unwrap_or_default()
    }

    pub(crate) fn clear(&self) {
        self.with(|record| record.places = Places::default());
    }

    pub(crate) fn outdated_by(&self, change: &Change) -> Option<Outdated> {
        self.with(|record| match change {
            Change::Written(path) if path.is_dir() => None,
            Change::Written(path) => record.places.outdated_at(path, false),
            Change::Replaced(path) => record.places.outdated_at(path, true),
            Change::Missed => Some(Outdated::Everything),
        })?
    }
}

impl Record {
    /// Watches the way to a path. Gives its place, and those that links lead to from there.
    fn reach(&mut self, path: &Path) -> Vec<PathBuf> {
        let (mut places, mut next) = (Vec::new(), std::path::absolute(path).ok());
        while let Some(path) = next.filter(|_| places.len() < MAX_LINKS) {
            let mut place = path.parent().map_or_else(|| path.clone(), |it| self.enter(it));
            match path.components().next_back() {
                Some(Component::Normal(name)) => place.push(name),
                _ => _ = place.pop(),
            }
            next = place.read_link().ok().map(|target| place.with_file_name(target));
            places.push(place);
        }
        places
    }

    /// Watches a folder and the way to it, and gives where it leads.
    fn enter(&mut self, folder: &Path) -> PathBuf {
        if let Some(known) = self.places.folders.get(folder) {
            return known.clone();
        }
        // This ends a circle of links.
        self.places.folders.insert(folder.to_owned(), folder.to_owned());
        let places = self.reach(folder);
        let end = places.last().map_or(folder, |it| it).to_owned();
        (self.watch)(&end);
        self.places.ways.extend(places);
        self.places.folders.extend([(folder.to_owned(), end.clone()), (end.clone(), end.clone())]);
        end
    }
}

impl Places {
    fn outdated_at(&self, path: &Path, is_replaced: bool) -> Option<Outdated> {
        let (folder, rest) = path
            .ancestors()
            .skip(1)
            .find_map(|it| Some((self.folders.get(it)?, path.strip_prefix(it).ok()?)))?;
        let (place, is_child) = (folder.join(rest), rest.iter().count() == 1);
        if self.settings.contains(&place) || (is_replaced && self.ways.contains(&place)) {
            return Some(Outdated::Everything);
        }
        if let Some(paths) = self.sources.get(&place) {
            return Some(Outdated::Files(paths.iter().cloned().collect()));
        }
        let is_code = Kind::of(path).is_some_and(|it| it != Kind::Bytecode || self.lists_bytecode)
            || path
                .extension()
                .is_some_and(|it| IMPORT_EXTENSIONS.iter().any(|known| it == *known));
        let is_folder =
            || is_child && (self.lists_bytecode || !path.ends_with("__pycache__")) && path.is_dir();
        let alters_listing =
            is_replaced && self.listed.contains(folder) && (is_code || is_folder());
        (alters_listing || (is_child && steers_search(path))).then(|| Outdated::Files(Vec::new()))
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn only_what_was_read_or_would_be_listed_counts() {
        let folder = tempfile::tempdir().unwrap();
        let (path, inputs) = (|name| folder.path().join(name), Inputs::recorded());
        std::fs::create_dir_all(path("listed/v1.0")).unwrap();
        std::fs::create_dir(path("listed/__pycache__")).unwrap();
        std::os::unix::fs::symlink("../far/real.py", path("listed/link.py")).unwrap();
        std::os::unix::fs::symlink("circle/on", path("circle")).unwrap();
        inputs.add_listing(&path("listed"));
        inputs.add_source(&path("listed/link.py"));
        inputs.add_source(&path("circle/a.py"));
        for (name, if_written, if_replaced) in [
            ("far/real.py", true, true),
            ("far/other.py", false, false),
            ("far", false, true),
            (".gitignore", true, true),
            ("listed/new.py", false, true),
            ("listed/v1.0", false, true),
            ("listed/app.log", false, false),
            ("listed/__pycache__", false, false),
            ("listed/__pycache__/a.pyc", false, false),
        ] {
            let changes = [Change::Written(path(name)), Change::Replaced(path(name))];
            assert_eq!(
                changes.map(|it| inputs.is_outdated_by(&it)),
                [if_written, if_replaced],
                "{name}"
            );
        }
    }
}

//! The paths in a baseline, which start from its folder.

use std::path::{Path, PathBuf};

use crate::disk::{absolute, relative};

#[derive(Clone)]
pub(super) struct Folder {
    path: PathBuf,
    /// It and the folders above it, with their links resolved.
    resolved: Vec<Option<PathBuf>>,
}

impl Folder {
    pub(super) fn of(baseline: &Path) -> Self {
        let path = absolute(&baseline.join(".."));
        Self { resolved: path.ancestors().map(|it| it.canonicalize().ok()).collect(), path }
    }

    /// An absolute path as it is reached from here. A checkout may be named through a link in one
    /// and not in the other. Links inside the checkout stay, since they are the same everywhere.
    pub(super) fn respell(&self, path: &Path) -> PathBuf {
        let path = absolute(path);
        if path.starts_with(&self.path) {
            return path;
        }
        let steps: Vec<_> = path
            .ancestors()
            .filter_map(|it| {
                Some((
                    it.canonicalize().ok().filter(|it| it.is_dir())?,
                    path.strip_prefix(it).ok()?,
                ))
            })
            .collect();
        let through = |(above, resolved): (&Path, &Option<PathBuf>)| {
            if path.starts_with(above) {
                return Some(path.clone());
            }
            steps.iter().rev().find_map(|(step, rest)| {
                Some(
                    above
                        .iter()
                        .chain(step.strip_prefix(resolved.as_ref()?).ok()?)
                        .chain(*rest)
                        .collect(),
                )
            })
        };
        self.path.ancestors().zip(&self.resolved).find_map(through).unwrap_or_else(|| path.clone())
    }

    /// A file's path from here, the same on every platform.
    pub(super) fn key(&self, path: &Path) -> String {
        let way = relative(&self.respell(path), &self.path);
        way.iter().map(|it| it.to_string_lossy()).collect::<Vec<_>>().join("/")
    }

    /// The file that a key stands for.
    pub(super) fn file(&self, key: &str) -> PathBuf {
        absolute(&self.path.join(key))
    }
}

//! The paths that `exclude`, or the flag in its place, leaves out.

use std::path::Path;
use std::sync::Arc;

use crate::config::{Configs, Patterns};
use crate::disk::absolute;

#[derive(Clone)]
pub(crate) struct Exclusions {
    pub(crate) configs: Arc<Configs>,
    pub(crate) given: Option<Patterns>,
}

impl Exclusions {
    /// Whether a search that meets this very file or folder leaves it out.
    pub(crate) fn name(&self, path: &Path, is_folder: bool) -> bool {
        match &self.given {
            Some(given) => given.name(path, is_folder),
            None => self.configs.of(path).is_ok_and(|it| it.table.exclude.name(path, is_folder)),
        }
    }

    /// Whether a search of the project around a folder would stop at a path, or on the way to it.
    pub(crate) fn cover(&self, path: &Path, folder: &Path) -> bool {
        let (path, folder) = (absolute(path), absolute(folder));
        let config = self.configs.in_folder(&folder).ok().filter(|_| self.given.is_none());
        let project = config.as_ref().and_then(|it| it.table.folder.as_ref());
        let start = project.filter(|it| folder.starts_with(it)).unwrap_or(&folder);
        let mut way = path.ancestors().take_while(|it| !start.starts_with(it));
        way.any(|it| self.name(it, it != path || path.is_dir()))
    }
}

//! Patterns for paths, as in a `.gitignore`.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::disk::absolute;

#[derive(Clone)]
pub(crate) struct Patterns(Gitignore);

impl Default for Patterns {
    fn default() -> Self {
        Self(Gitignore::empty())
    }
}

impl Patterns {
    pub(crate) fn new(folder: &Path, patterns: &[impl AsRef<str>]) -> Result<Self, ignore::Error> {
        let mut builder = GitignoreBuilder::new(folder);
        for pattern in patterns.iter().map(AsRef::as_ref) {
            // `./build` means what `/build` does.
            let anchored = pattern.strip_prefix('.').filter(|rest| rest.starts_with('/'));
            builder.add_line(None, anchored.unwrap_or(pattern))?;
        }
        builder.build().map(Self)
    }

    /// Whether they match this very file or folder.
    pub(crate) fn name(&self, path: &Path, is_folder: bool) -> bool {
        !self.0.is_empty() && self.0.matched(absolute(path), is_folder).is_ignore()
    }

    /// Whether they match a file or a folder that holds it.
    pub(crate) fn cover(&self, path: &Path, is_folder: bool) -> bool {
        let path = absolute(path);
        let within = path.strip_prefix(self.0.path()).ok().or(path.file_name().map(Path::new));
        within.is_some_and(|path| self.0.matched_path_or_any_parents(path, is_folder).is_ignore())
    }
}

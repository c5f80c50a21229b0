//! Keeps a workspace current while its files change, on disk and in an editor.

use std::path::Path;

use super::{Unsaved, Workspace};
use crate::config::Configs;
use crate::disk::absolute;
use crate::files::Kind;
use crate::inputs::{Change, Outdated};

impl Workspace {
    /// Forgets what a change on disk has outdated, and gives whether that is anything. It goes by
    /// the record that was given to [`Workspace::with_inputs`].
    pub fn reload(&mut self, change: &Change) -> bool {
        let Some(outdated) = self.inputs.outdated_by(change) else { return false };
        let paths = match outdated {
            Outdated::Files(paths) => paths,
            Outdated::Everything => {
                self.inputs.clear();
                (self.baselines, self.modules) = Default::default();
                if let Ok(configs) = Configs::new(&self.options.configuration, &self.inputs) {
                    self.exclusions.configs = configs.into();
                }
                Vec::new()
            }
        };
        self.files.take();
        self.reset_layout();
        paths.iter().for_each(|path| self.forget(path));
        true
    }

    pub(super) fn reset_layout(&mut self) {
        let unwritten = self.unsaved.keys().filter(|it| is_unwritten(it)).cloned().collect();
        self.modules.reset_layout(self.inputs.clone(), unwritten);
    }

    /// Lets bytes stand for a file, or with `None` reads it from disk again.
    pub fn set_contents(&mut self, path: &Path, contents: Option<Vec<u8>>) {
        self.set(path, contents.map(Unsaved::Bytes));
    }

    /// Lets a text stand for a file, whatever encoding it declares.
    pub fn set_text(&mut self, path: &Path, text: String) {
        self.set(path, Some(Unsaved::Text(text)));
    }

    /// Lets cells stand for a notebook, where one that is not Python code is `None`.
    pub fn set_cells(&mut self, path: &Path, cells: Vec<Option<String>>) {
        self.set(path, Some(Unsaved::Cells(cells)));
    }

    fn set(&mut self, path: &Path, contents: Option<Unsaved>) {
        let is_opened_or_closed =
            self.unsaved.remove(&absolute(path)).is_some() != contents.is_some();
        self.unsaved.extend(contents.map(|it| (absolute(path), it)));
        if is_opened_or_closed && is_unwritten(path) {
            self.reset_layout();
        }
        self.forget(path);
    }
}

/// Whether a path names a module that others could import once it is saved.
fn is_unwritten(path: &Path) -> bool {
    matches!(Kind::of(path), Some(Kind::Module | Kind::Stub)) && !path.exists()
}

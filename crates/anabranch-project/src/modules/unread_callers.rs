//! A run on some files of a project, as it would be if the others could call anything.

use std::path::Path;
use std::sync::Arc;

use anabranch_check::{Code, Extent, Mention, ModuleId, Project, Summary};

use super::search_path::Location;
use crate::disk::absolute;
use crate::workspace::Workspace;

/// A workspace with one more file among those being checked, which mentions every name and cannot
/// be read. No function's callers are then all known.
pub(crate) struct UnreadCallers<'w> {
    workspace: &'w Workspace,
    unread: ModuleId,
}

impl<'w> UnreadCallers<'w> {
    /// `None` if the workspace has the whole project of this file.
    pub(crate) fn of(workspace: &'w Workspace, file: &Path) -> Option<Self> {
        let project = workspace.modules.finder.project_folder(&absolute(file));
        let is_whole = workspace.options.exclude.is_none()
            && workspace.roots().iter().any(|root| project.starts_with(absolute(root)));
        (!is_whole).then(|| Self {
            workspace,
            unread: workspace.modules.id(Location::Namespace(vec![project])),
        })
    }
}

impl Project for UnreadCallers<'_> {
    fn files_with(&self, mention: Mention<'_>, extent: Extent) -> Vec<ModuleId> {
        let mut files = self.workspace.files_with(mention, extent);
        files.extend(matches!(extent, Extent::Checked).then_some(self.unread));
        files
    }

    fn own_module(&self, importer: ModuleId, name: &str) -> Option<ModuleId> {
        self.workspace.own_module(importer, name)
    }

    fn installed_module(&self, importer: ModuleId, name: &str) -> Option<ModuleId> {
        self.workspace.installed_module(importer, name)
    }

    fn package(&self, importer: ModuleId, level: u32) -> Option<ModuleId> {
        self.workspace.package(importer, level)
    }

    fn submodule(&self, package: ModuleId, name: &str) -> Option<ModuleId> {
        self.workspace.submodule(package, name)
    }

    fn name(&self, module: ModuleId) -> Arc<str> {
        self.workspace.name(module)
    }

    fn summary(&self, module: ModuleId) -> Option<Arc<Summary>> {
        self.workspace.summary(module)
    }

    fn overriders(&self, module: ModuleId, class: &str, method: &str) -> Vec<ModuleId> {
        self.workspace.overriders(module, class, method)
    }

    fn text(&self, module: ModuleId) -> Option<String> {
        self.workspace.text(module)
    }

    fn has_mention(&self, module: ModuleId, mention: Mention<'_>) -> bool {
        self.workspace.has_mention(module, mention)
    }

    fn code(&self, module: ModuleId) -> Option<Arc<Code>> {
        self.workspace.code(module)
    }
}

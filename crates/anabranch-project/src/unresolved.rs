//! Finds the names in the configuration that stand for nothing.

use std::path::{Path, PathBuf};

use anabranch_check::{Extent, Mention, Project};

use crate::workspace::Workspace;

impl Workspace {
    /// A warning for each entry of `no-return` and `swallowing-managers` that names nothing, in the
    /// tables of the files being checked.
    pub fn unresolved_entries(&self) -> Vec<String> {
        let (configs, mut warnings) = (&self.exclusions.configs, Vec::new());
        for table in configs.tables() {
            let lists = [
                ("no-return", &table.settings.no_return),
                ("swallowing-managers", &table.settings.swallowing_managers),
            ];
            let is_under =
                |path: &&PathBuf| configs.of(path).is_ok_and(|it| it.table.file == table.file);
            for (key, entry) in
                lists.into_iter().flat_map(|(key, entries)| entries.iter().map(move |it| (key, it)))
            {
                if self
                    .files()
                    .paths
                    .iter()
                    .find(is_under)
                    .is_some_and(|file| !self.resolves(file, entry))
                {
                    warnings.push(format!(
                        "{}: `{entry}` in `{key}` names nothing that can be found",
                        table.file.display()
                    ));
                }
            }
        }
        warnings
    }

    /// An entry is a full name, or a call as some file writes it.
    fn resolves(&self, importer: &Path, entry: &str) -> bool {
        let (id, parts) = (self.modules.of_file(importer), entry.split('.').collect::<Vec<_>>());
        let is_mentioned = |mention| {
            [Extent::Checked, Extent::Package(id)]
                .into_iter()
                .any(|it| !self.files_with(mention, it).is_empty())
        };
        anabranch_check::resolves(self, id, entry).unwrap_or_else(|| {
            is_mentioned(Mention::Use(parts[parts.len() - 1]))
                && (parts.len() <= 2
                    || parts[0] == "self"
                    || is_mentioned(Mention::Import(parts[0])))
        })
    }
}

//! Finds the files that the paths on a command line stand for.

use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};

use super::failure::Failure;

/// Folders that tools fill. One of these names is still read if it is a package, as `venv` is in
/// the standard library.
const TOOL_FOLDERS: &[&str] = &[
    ".bzr",
    ".direnv",
    ".eggs",
    ".git",
    ".git-rewrite",
    ".hg",
    ".ipynb_checkpoints",
    ".mypy_cache",
    ".nox",
    ".pants.d",
    ".pyenv",
    ".pytest_cache",
    ".pytype",
    ".ruff_cache",
    ".svn",
    ".tox",
    ".venv",
    ".vscode",
    "__pypackages__",
    "_build",
    "buck-out",
    "dist",
    "node_modules",
    "site-packages",
    "venv",
];

#[derive(Default)]
pub(super) struct Files {
    /// Sorted, each once.
    pub(super) paths: Vec<PathBuf>,
    /// The folders that could not be listed.
    pub(super) failures: Vec<Failure>,
}

/// Says whether a file or folder met on the way, given with whether it is a folder, is left out.
pub(super) trait Exclusion: Fn(&Path, bool) -> bool + Clone + Send + Sync + 'static {}
impl<F: Fn(&Path, bool) -> bool + Clone + Send + Sync + 'static> Exclusion for F {}

/// A root that is not a folder is taken as it is, whatever its name and whether or not it exists.
pub(super) fn find(roots: &[PathBuf], bytecode: bool, is_excluded: impl Exclusion) -> Files {
    let mut files = Files::default();
    for root in roots {
        if root.as_os_str() == "-" || !root.is_dir() {
            files.paths.push(without_dot(root));
            continue;
        }
        let mut walk = WalkBuilder::new(root);
        let is_excluded = is_excluded.clone();
        let is_in_repository = absolute(root).ancestors().any(|above| above.join(".git").exists());
        // Bytecode is what ignore files exist to hide, and an environment's hides all of itself.
        walk.standard_filters(!bytecode && !is_environment(root))
            .hidden(false)
            .require_git(is_in_repository)
            .filter_entry(move |entry| {
                let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
                let is_wanted = if is_folder {
                    !is_tool_folder(entry.path())
                } else {
                    is_code(entry, bytecode)
                };
                is_wanted && !is_excluded(entry.path(), is_folder)
            });
        let found_before = files.paths.len() + files.failures.len();
        files.add(&walk);
        // A named folder is read even if a rule further up hides everything in it.
        if files.paths.len() + files.failures.len() == found_before {
            files.add(walk.parents(false));
        }
    }
    if roots.len() > 1 {
        files.paths.sort_by_cached_key(|path| absolute(path));
        files.paths.dedup_by_key(|path| absolute(path));
    }
    files.paths.sort_unstable();
    files
}

impl Files {
    fn add(&mut self, walk: &WalkBuilder) {
        for entry in walk.build() {
            match entry {
                Ok(entry) if entry.depth() == 0 => {}
                Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_dir()) => {}
                Ok(entry) => self.paths.push(without_dot(entry.path())),
                Err(error) if error.is_io() => self.failures.push(error.into()),
                // Git also passes over a line of an ignore file that it cannot read.
                Err(_) => {}
            }
        }
    }
}

/// Links to files are read, and a broken one is reported. Links to folders are not followed.
fn is_code(entry: &DirEntry, bytecode: bool) -> bool {
    let path = entry.path();
    path.extension().is_some_and(|extension| extension == if bytecode { "pyc" } else { "py" })
        && (entry.file_type().is_some_and(|kind| kind.is_file())
            || path.is_file()
            || !path.exists())
}

fn is_tool_folder(folder: &Path) -> bool {
    let is_listed = folder.file_name().is_some_and(|name| TOOL_FOLDERS.iter().any(|t| name == *t));
    let is_package = || ["__init__.py", "__init__.pyc"].iter().any(|it| folder.join(it).exists());
    (is_listed && !is_package()) || is_environment(folder)
}

fn is_environment(folder: &Path) -> bool {
    ["pyvenv.cfg", "conda-meta"].iter().any(|marker| folder.join(marker).exists())
}

fn without_dot(path: &Path) -> PathBuf {
    path.strip_prefix(".").unwrap_or(path).to_owned()
}

/// The path from the root, with `..` worked out and links left as they are.
pub(super) fn absolute(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in &std::path::absolute(path).unwrap_or_else(|_| path.to_owned()) {
        if part == ".." {
            normal.pop();
        } else {
            normal.push(part);
        }
    }
    normal
}

//! Finds the files that some paths stand for.

use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};

use crate::disk::absolute;
use crate::error::Error;
use crate::inputs::Inputs;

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

const ENVIRONMENT_MARKS: [&str; 2] = ["pyvenv.cfg", "conda-meta"];

/// What a file holds, going by its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `.py` or `.pyw`
    Module,
    /// `.pyi`
    Stub,
    /// `.ipynb`
    Notebook,
    /// `.pyc`
    Bytecode,
}

impl Kind {
    /// Those that people write.
    pub const SOURCES: &'static [Self] = &[Self::Module, Self::Stub, Self::Notebook];

    /// The kind that a path's extension stands for.
    pub fn of(path: &Path) -> Option<Self> {
        let kinds = [
            ("py", Self::Module),
            ("pyw", Self::Module),
            ("pyi", Self::Stub),
            ("ipynb", Self::Notebook),
            ("pyc", Self::Bytecode),
        ];
        let extension = path.extension()?;
        kinds.into_iter().find(|it| extension.eq_ignore_ascii_case(it.0)).map(|it| it.1)
    }
}

/// The files that some paths stand for.
#[derive(Default)]
#[non_exhaustive]
pub struct Files {
    /// Sorted, each once.
    pub paths: Vec<PathBuf>,
    /// The folders that could not be listed.
    pub failures: Vec<Error>,
    /// There are no files, and the user's own exclusions explain that.
    pub has_exclusions: bool,
}

/// Finds the files of these kinds. A root that is not a folder is taken as it is, whatever its name
/// and whether or not it exists. `is_excluded` is asked about each file or folder met on the way,
/// and is told whether it is a folder.
pub fn find_files(
    roots: &[PathBuf],
    kinds: &'static [Kind],
    is_excluded: impl Fn(&Path, bool) -> bool + Clone + Send + Sync + 'static,
) -> Files {
    let mut files = Files::default();
    for root in roots {
        if root.as_os_str() == "-" || !root.is_dir() {
            files.paths.push(without_dot(root));
            continue;
        }
        let mut walk = walk(root, kinds, is_excluded.clone());
        let is_in_repository = absolute(root).ancestors().any(|above| above.join(".git").exists());
        // Bytecode is what ignore files exist to hide, and an environment's hides all of itself.
        walk.standard_filters(kinds != [Kind::Bytecode] && !is_environment(root))
            .hidden(false)
            .require_git(is_in_repository);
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
    let has_any = |root: &PathBuf| {
        walk(root, kinds, |_, _| false).build().flatten().any(|it| !is_folder(&it))
    };
    files.has_exclusions = files.paths.is_empty() && roots.iter().any(has_any);
    files
}

/// The modules of a package, or those directly in a folder, whatever ignore files say.
pub(crate) fn modules_in(folder: &Path, is_package: bool, inputs: &Inputs) -> Vec<PathBuf> {
    let (mut files, inputs) = (Files::default(), inputs.clone());
    inputs.add_listing(folder);
    let record = move |path: &Path, is_folder| {
        if is_folder && is_package {
            inputs.add_listing(path);
        }
        false
    };
    files.add(walk(folder, &[Kind::Module], record).max_depth((!is_package).then_some(1)));
    files.paths
}

fn walk(
    root: &Path,
    kinds: &'static [Kind],
    is_excluded: impl Fn(&Path, bool) -> bool + Send + Sync + 'static,
) -> WalkBuilder {
    let mut walk = WalkBuilder::new(root);
    walk.standard_filters(false).filter_entry(move |entry| {
        let is_wanted =
            if is_folder(entry) { !is_tool_folder(entry.path()) } else { is_code(entry, kinds) };
        is_wanted && !is_excluded(entry.path(), is_folder(entry))
    });
    walk
}

impl Files {
    fn add(&mut self, walk: &WalkBuilder) {
        for entry in walk.build() {
            match entry {
                Ok(entry) if entry.depth() == 0 || is_folder(&entry) => {}
                Ok(entry) => self.paths.push(without_dot(entry.path())),
                Err(error) if error.is_io() => self.failures.push(Error(error.to_string())),
                // Git also passes over a line of an ignore file that it cannot read.
                Err(_) => {}
            }
        }
    }
}

fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}

/// Links to files are read, and a broken one is reported. Links to folders are not followed.
fn is_code(entry: &DirEntry, kinds: &[Kind]) -> bool {
    let path = entry.path();
    Kind::of(path).is_some_and(|kind| kinds.contains(&kind))
        && (entry.file_type().is_some_and(|kind| kind.is_file())
            || path.is_file()
            || !path.exists())
}

/// Whether a path is in a tool's folder below another, or beside that.
pub(crate) fn is_in_tool_folder(path: &Path, here: &Path) -> bool {
    let here = absolute(here);
    absolute(path)
        .ancestors()
        .take_while(|it| !here.starts_with(it))
        .any(|it| it.is_dir() && is_tool_folder(it))
}

fn is_tool_folder(folder: &Path) -> bool {
    let is_listed = folder.file_name().is_some_and(|name| TOOL_FOLDERS.iter().any(|t| name == *t));
    let is_package = || ["__init__.py", "__init__.pyc"].iter().any(|it| folder.join(it).exists());
    (is_listed && !is_package()) || is_environment(folder)
}

fn is_environment(folder: &Path) -> bool {
    ENVIRONMENT_MARKS.iter().any(|marker| folder.join(marker).exists())
}

/// Whether a file has a say in what a search of its folder, or of one below, finds.
pub(crate) fn steers_search(path: &Path) -> bool {
    [".gitignore", ".ignore"].iter().chain(&ENVIRONMENT_MARKS).any(|name| path.ends_with(name))
}

fn without_dot(path: &Path) -> PathBuf {
    path.strip_prefix(".").unwrap_or(path).to_owned()
}

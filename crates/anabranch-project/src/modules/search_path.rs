//! Finds the file that an import names, as Python would.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{Cache, environment};
use crate::inputs::Inputs;

/// The files that mark the folder of a project.
const PROJECT_MARKS: [&str; 4] = ["pyproject.toml", "setup.py", "setup.cfg", ".git"];

/// A module's file, or the folders of a namespace package.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Location {
    File(PathBuf),
    Namespace(Vec<PathBuf>),
}

/// Where the imports of the files in one folder are looked up.
pub(super) struct SearchPath {
    own: Vec<PathBuf>,
    /// The folder of the top-level package, if that is the library or a folder of installed ones.
    installed_beside: Option<PathBuf>,
    project: Option<PathBuf>,
}

#[derive(Default)]
pub(super) struct Finder {
    inputs: Inputs,
    /// The files that have contents in memory, and are not on disk.
    pub(super) unwritten: Vec<PathBuf>,
    listings: Cache<PathBuf, Arc<FxHashSet<Box<OsStr>>>>,
    search_paths: Cache<PathBuf, Arc<SearchPath>>,
    environments: Cache<PathBuf, Arc<[PathBuf]>>,
}

impl Finder {
    pub(super) fn new(inputs: Inputs, unwritten: Vec<PathBuf>) -> Self {
        Self { inputs, unwritten, ..Self::default() }
    }

    /// A listing also tells a name from one in another case, which some file systems do not.
    fn listing(&self, folder: &Path) -> Arc<FxHashSet<Box<OsStr>>> {
        self.listings.get(folder, || {
            self.inputs.add_listing(folder);
            let written =
                folder.read_dir().into_iter().flatten().flatten().map(|it| it.file_name().into());
            Arc::new(written.chain(self.unwritten_in(folder).map(Into::into)).collect())
        })
    }

    /// The names in a folder that lead to files which are not on disk.
    fn unwritten_in(&self, folder: &Path) -> impl Iterator<Item = &OsStr> {
        self.unwritten.iter().filter_map(move |it| it.strip_prefix(folder).ok()?.iter().next())
    }

    fn is_folder(&self, path: &Path) -> bool {
        path.is_dir() || self.unwritten_in(path).next().is_some()
    }

    fn is_project(&self, folder: &Path) -> bool {
        let marks = PROJECT_MARKS.iter().map(|mark| folder.join(mark));
        marks.inspect(|it| self.inputs.add_setting(it)).any(|it| it.exists())
    }

    fn has(&self, folder: &Path, name: &str) -> bool {
        self.listing(folder).contains(OsStr::new(name))
    }

    fn is_package(&self, folder: &Path) -> bool {
        self.has(folder, "__init__.py") || self.has(folder, "__init__.pyi")
    }

    /// The folder of a file's top-level package, if it is in one.
    pub(super) fn top_package<'p>(&self, file: &'p Path) -> Option<&'p Path> {
        file.ancestors().skip(1).take_while(|it| self.is_package(it)).last()
    }

    /// The folder that holds a file's top-level package, or else the file.
    fn base<'p>(&self, file: &'p Path) -> &'p Path {
        self.top_package(file).unwrap_or(file).parent().unwrap_or(file)
    }

    /// The folder whose files can be expected to import this one.
    pub(super) fn project_folder(&self, file: &Path) -> PathBuf {
        self.search_path(file).project.clone().unwrap_or_else(|| self.base(file).to_owned())
    }

    fn search_path(&self, file: &Path) -> Arc<SearchPath> {
        let base = self.base(file);
        self.search_paths.get(base, || {
            let is_metadata = |name: &OsStr| name.as_encoded_bytes().ends_with(b".dist-info");
            if self.has(base, "os.py") && self.has(base, "abc.py")
                || self.listing(base).iter().any(|it| is_metadata(it))
            {
                return SearchPath {
                    own: Vec::new(),
                    installed_beside: Some(base.to_owned()),
                    project: None,
                }
                .into();
            }
            let project = base.ancestors().find(|it| self.is_project(it));
            let layouts =
                project.into_iter().flat_map(|it| [it.to_owned(), it.join("src"), it.join("lib")]);
            let own = [base.to_owned()]
                .into_iter()
                .chain(
                    layouts.filter(|it| it != base && self.is_folder(it) && !self.is_package(it)),
                )
                .collect();
            SearchPath { own, installed_beside: None, project: project.map(Into::into) }.into()
        })
    }

    /// A module or a regular package in a folder.
    fn regular(&self, folder: &Path, name: &str, extensions: [&str; 2]) -> Option<Location> {
        let file = |folder: &Path, stem: &str| {
            let name = extensions
                .iter()
                .map(|it| format!("{stem}.{it}"))
                .find(|it| self.has(folder, it))?;
            Some(Location::File(folder.join(name)))
        };
        self.has(folder, name)
            .then(|| file(&folder.join(name), "__init__"))
            .flatten()
            .or_else(|| file(folder, name))
    }

    fn namespace(&self, folders: &[PathBuf], name: &str) -> Option<Location> {
        let portions: Vec<_> = folders
            .iter()
            .filter(|it| self.has(it, name))
            .map(|it| it.join(name))
            .filter(|it| self.is_folder(it))
            .collect();
        (!portions.is_empty()).then_some(Location::Namespace(portions))
    }

    /// The folders above a file in which a namespace package that holds it would be found. Python
    /// does not search a package's folder, unless that is also the project's.
    fn enclosing<'p>(&self, file: &'p Path, name: &str) -> impl Iterator<Item = &'p Path> {
        file.ancestors()
            .skip(1)
            .filter(move |it| it.file_name() == Some(OsStr::new(name)))
            .filter_map(Path::parent)
            .filter(|it| !self.is_package(it) || self.is_project(it))
    }

    pub(super) fn own(&self, importer: &Path, name: &str) -> Option<Location> {
        let path = self.search_path(importer);
        path.own.iter().find_map(|folder| self.regular(folder, name, ["py", "pyi"]))
    }

    pub(super) fn installed(
        &self,
        importer: &Path,
        name: &str,
        named: Option<PathBuf>,
    ) -> Option<Location> {
        let path = self.search_path(importer);
        let beside = || {
            path.installed_beside.iter().map(PathBuf::as_path).chain(self.enclosing(importer, name))
        };
        beside().find_map(|folder| self.regular(folder, name, ["py", "pyi"])).or_else(|| {
            let environment =
                named.or_else(|| environment::active(path.project.as_deref(), &self.inputs));
            let sites = environment
                .map(|it| {
                    self.environments
                        .get(&it, || environment::package_folders(&it, &self.inputs).into())
                })
                .unwrap_or_default();
            let stubs = format!("{name}-stubs");
            let found = [&*stubs, name].into_iter().find_map(|name| {
                sites.iter().find_map(|site| self.regular(site, name, ["pyi", "py"]))
            });
            let everywhere = || {
                path.own
                    .iter()
                    .cloned()
                    .chain(beside().map(Path::to_owned))
                    .chain(sites.iter().cloned())
                    .collect::<Vec<_>>()
            };
            found.or_else(|| self.namespace(&everywhere(), name))
        })
    }

    /// The package that a relative import with this many dots starts from.
    pub(super) fn package(&self, importer: &Path, level: u32) -> Option<Location> {
        let folder = importer.ancestors().nth(level as usize)?;
        let name = extensions_for(importer)
            .map(|it| format!("__init__.{it}"))
            .into_iter()
            .find(|it| self.has(folder, it));
        Some(name.map_or_else(
            || Location::Namespace(vec![folder.to_owned()]),
            |name| Location::File(folder.join(name)),
        ))
    }

    pub(super) fn submodule(&self, package: &Location, name: &str) -> Option<Location> {
        let (folders, extensions) = match package {
            Location::Namespace(folders) => (folders.clone(), extensions_for(&folders[0])),
            Location::File(file) => {
                let folder =
                    file.parent().filter(|_| file.file_stem() == Some(OsStr::new("__init__")))?;
                // A package of stubs may leave modules to the package that it describes.
                let described = folder
                    .to_str()
                    .filter(|it| it.contains("-stubs"))
                    .map(|it| it.replacen("-stubs", "", 1).into());
                ([folder.to_owned()].into_iter().chain(described).collect(), extensions_for(file))
            }
        };
        let regular = folders.iter().find_map(|folder| self.regular(folder, name, extensions));
        regular.or_else(|| self.namespace(&folders, name)).or_else(|| self.compiled(&folders, name))
    }

    /// An extension module exists, although it cannot be read.
    fn compiled(&self, folders: &[PathBuf], name: &str) -> Option<Location> {
        let is_it = |file: &str| {
            file.split('.').next() == Some(name)
                && [".so", ".pyd", ".pyx"].iter().any(|it| file.ends_with(it))
        };
        let folder = folders
            .iter()
            .find(|folder| self.listing(folder).iter().any(|it| it.to_str().is_some_and(is_it)))?;
        Some(Location::File(folder.join(format!("{name}.so"))))
    }
}

/// Stubs come first for what is installed, and the code itself in the project.
fn extensions_for(path: &Path) -> [&'static str; 2] {
    let is_installed = path.iter().any(|part| part == "site-packages" || part == "dist-packages");
    if is_installed || path.extension().is_some_and(|it| it == "pyi") {
        ["pyi", "py"]
    } else {
        ["py", "pyi"]
    }
}

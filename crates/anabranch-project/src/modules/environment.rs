//! The folders in which a Python environment keeps its packages. Nothing is run to find them.

use std::path::{Path, PathBuf};

use crate::disk::absolute;

/// The environment that the shell has activated, or else the project's own.
pub(super) fn active(project: Option<&Path>) -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
    let own = || project.map(|it| it.join(".venv")).filter(|it| it.is_dir());
    variable("VIRTUAL_ENV").or_else(own).or_else(|| variable("CONDA_PREFIX"))
}

/// `environment` is its folder, its interpreter, or a folder of packages.
pub(super) fn package_folders(environment: &Path) -> Vec<PathBuf> {
    let environment = absolute(environment);
    let children = |folder: PathBuf| {
        let mut paths: Vec<_> =
            folder.read_dir().into_iter().flatten().flatten().map(|it| it.path()).collect();
        paths.sort_unstable();
        paths
    };
    let sites = |prefix: &Path| {
        let libraries = children(prefix.join("lib")).into_iter().chain([prefix.join("Lib")]);
        let folders =
            libraries.flat_map(|it| ["site-packages", "dist-packages"].map(|name| it.join(name)));
        Some(folders.filter(|it| it.is_dir()).collect::<Vec<_>>()).filter(|it| !it.is_empty())
    };
    let mut prefixes = environment.ancestors().take(if environment.is_dir() { 1 } else { 3 });
    let mut folders = prefixes.find_map(sites).unwrap_or_else(|| vec![environment.clone()]);
    // A package that is installed for editing is named in a .pth file.
    for file in folders
        .clone()
        .into_iter()
        .flat_map(children)
        .filter(|it| it.extension().is_some_and(|it| it == "pth"))
    {
        let text = std::fs::read_to_string(&file).unwrap_or_default();
        let named = text
            .lines()
            .map(str::trim)
            .filter(|it| !it.is_empty())
            .map(|line| absolute(&file.with_file_name(line)));
        folders.extend(named.filter(|it| it.is_dir()));
    }
    folders
}

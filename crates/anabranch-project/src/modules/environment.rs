//! The folders in which a Python environment keeps its packages. Nothing is run to find them.

use std::path::{Path, PathBuf};

use crate::disk::absolute;
use crate::inputs::Inputs;

/// The environment that the shell has activated, or else the project's own.
pub(super) fn active(project: Option<&Path>, inputs: &Inputs) -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
    let own = || {
        project
            .map(|it| it.join(".venv"))
            .inspect(|it| inputs.add_setting(it))
            .filter(|it| it.is_dir())
    };
    variable("VIRTUAL_ENV").or_else(own).or_else(|| variable("CONDA_PREFIX"))
}

/// `environment` is its folder, its interpreter, or a folder of packages.
pub(super) fn package_folders(environment: &Path, inputs: &Inputs) -> Vec<PathBuf> {
    let environment = absolute(environment);
    inputs.add_setting(&environment);
    let children = |folder: PathBuf| {
        inputs.add_listing(&folder);
        let mut paths: Vec<_> =
            folder.read_dir().into_iter().flatten().flatten().map(|it| it.path()).collect();
        paths.sort_unstable();
        paths
    };
    let sites = |prefix: &Path| {
        let libraries = children(prefix.join("lib")).into_iter().chain([prefix.join("Lib")]);
        // An environment that is being made gets its folder of packages last.
        let libraries = libraries.inspect(|it| {
            if it
                .file_name()
                .is_some_and(|it| it == "Lib" || it.as_encoded_bytes().starts_with(b"py"))
            {
                inputs.add_listing(it);
            }
        });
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
        inputs.add_setting(&file);
        let text = std::fs::read_to_string(&file).unwrap_or_default();
        let named = text
            .lines()
            .map(str::trim)
            .filter(|it| !it.is_empty())
            .map(|line| absolute(&file.with_file_name(line)));
        folders.extend(named.inspect(|it| inputs.add_setting(it)).filter(|it| it.is_dir()));
    }
    folders
}

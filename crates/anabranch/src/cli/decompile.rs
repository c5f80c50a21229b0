//! `anabranch decompile`

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anabranch_emit::{Code, Options, emit};
use anabranch_ir::Function;
use anabranch_project::{Kind, find_files};

use super::batch::Threads;
use super::failure::{Failure, Status};
use super::internal_error::contain;
use super::output::{self, count};
use super::target::Target;
use crate::input::Input;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A .pyc file, FILE::qualname for one function (shop.pyc::Cart.total), or a folder
    target: PathBuf,
    /// Write to this file. A folder's files go into this folder, each at its own place
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Replace files that exist
    #[arg(long, requires = "output")]
    force: bool,
    #[command(flatten)]
    threads: Threads,
}

/// Source, and an error for each function in it that is not plain Python for its bytecode.
#[derive(Default)]
struct Source {
    text: String,
    faults: Vec<Failure>,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status, Failure> {
    let path = &arguments.target;
    if path.is_dir() {
        let needs_output = || Failure::in_file(path, "a folder needs `-o FOLDER` for its files");
        return write_folder(arguments, arguments.output.as_deref().ok_or_else(needs_output)?);
    }
    let target = Target::load(path, None)?;
    let path = &target.input.path;
    let source = contain(Some(path), || decompile_target(&target))?;
    match &arguments.output {
        None => output::print(&source.text)?,
        Some(output) => {
            let name = source_path(Path::new(path.file_name().unwrap_or_default()));
            let output = if output.is_dir() { &output.join(name) } else { output };
            target.refuse_as_output(Some(output))?;
            save(output, &source.text, arguments.force)?;
        }
    }
    Ok(source.report())
}

fn decompile_target(target: &Target) -> Result<Source, Failure> {
    let path = &target.input.path;
    let (module, mut source) = (decompile(path, &target.module)?, Source::default());
    if target.name.is_none() {
        source.add(path, &module);
        return Ok(source);
    }
    // Defaults, annotations and decorators are in the code around a function.
    for function in target.roots()? {
        source.add(
            path,
            &module.definition_of(function).map_or_else(|| decompile(path, function), Ok)?,
        );
    }
    Ok(source)
}

fn decompile(path: &Path, function: &Function) -> Result<Code, Failure> {
    let mut options = Options::new(function.info.python_version);
    options.reports_helpers = true;
    emit(function, &options).map_err(|error| Failure::in_file(path, error))
}

impl Source {
    fn add(&mut self, path: &Path, code: &Code) {
        let gap = if self.text.is_empty() { "" } else { "\n\n" };
        self.text.extend([gap, &code.to_string()]);
        let describe = |it: &anabranch_emit::Problem| {
            format!("`{}`, line {}: {}", it.function, it.line, it.reason)
        };
        self.faults.extend(code.problems.iter().map(|it| Failure::in_file(path, describe(it))));
    }

    fn report(&self) -> Status {
        self.faults.iter().map(Failure::report).max().unwrap_or(Status::Clean)
    }
}

fn write_folder(arguments: &Arguments, output: &Path) -> Result<Status, Failure> {
    let root = &arguments.target;
    let mut files = find_files(std::slice::from_ref(root), &[Kind::Bytecode], |_, _| false);
    let mut status =
        files.failures.iter().map(|it| Failure::new(it).report()).max().unwrap_or(Status::Clean);
    if files.paths.is_empty() {
        return Err(Failure::in_file(root, "the folder has no .pyc files"));
    }
    let inside = root.strip_prefix(".").unwrap_or(root);
    let place = |path: &Path| output.join(source_path(path.strip_prefix(inside).unwrap_or(path)));
    // What was compiled without `-O` has the most in it.
    files.paths.sort_by_key(|it| it.to_string_lossy().contains(".opt-"));
    let mut places = HashSet::new();
    files.paths.retain(|path| {
        let is_first = places.insert(place(path));
        if !is_first {
            super::failure::warn(&format!(
                "{}: left out, as another file gives {}",
                path.display(),
                place(path).display()
            ));
        }
        is_first
    });

    let mut written = 0;
    let work = |path: &Path| {
        let (mut source, place) = (Source::default(), place(path));
        source.add(path, &decompile(path, &Input::read(path)?.lift(None)?.0)?);
        let folder = place.parent().unwrap_or(output);
        std::fs::create_dir_all(folder)
            .map_err(|cause| Failure::in_file(folder, format!("cannot write: {cause}")))?;
        save(&place, &std::mem::take(&mut source.text), arguments.force).map(|()| source)
    };
    arguments.threads.for_each(&files.paths, work, |outcome| {
        written += usize::from(outcome.is_ok());
        status = status.max(outcome.map_or_else(|failure| failure.report(), |it| it.report()));
        ControlFlow::Continue(())
    });
    output::print(format_args!("{} written\n", count(written, "file")))?;
    Ok(status)
}

/// `shop/__pycache__/cart.cpython-312.pyc` and `shop/cart.pyc` both give `shop/cart.py`.
fn source_path(compiled: &Path) -> PathBuf {
    let folders = compiled.parent().into_iter().flatten().filter(|&it| it != "__pycache__");
    let mut name = compiled.file_stem().unwrap_or_default().to_owned();
    if let Some((module, _)) = name.to_str().and_then(|it| it.rsplit_once(".cpython-")) {
        name = module.into();
    }
    name.push(".py");
    folders.chain([&*name]).collect()
}

fn save(path: &Path, text: &str, may_replace: bool) -> Result<(), Failure> {
    let is_device = path.metadata().is_ok_and(|it| !it.is_file());
    if !may_replace && !is_device && path.symlink_metadata().is_ok() {
        return Err(Failure::in_file(path, "the file exists: `--force` replaces it"));
    }
    output::write_file(path, text.as_bytes())
}

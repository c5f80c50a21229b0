//! The `TARGET` of a command: a file, or one function in it.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anabranch_ir::passes::Pipeline;
use anabranch_ir::{Function, PythonVersion};

use super::failure::Failure;
use super::internal_error::contain;
use crate::input::Input;
use crate::load::{in_reading_order, parse_ir};

#[derive(clap::Args)]
pub(super) struct TargetArguments {
    /// A .py, .pyc or .ir file, or FILE::qualname for one function (shop.py::Cart.total)
    pub(super) target: PathBuf,
    /// Read source as this version of Python does [default: any syntax, the newest semantics]
    #[arg(long, value_name = "3.N")]
    pub(super) python_version: Option<PythonVersion>,
}

/// A file that has been lifted, and the name asked for in it.
pub(super) struct Target {
    pub(super) input: Input,
    /// The text that spans refer to, unless the file is bytecode or IR.
    pub(super) source: Option<String>,
    pub(super) module: Function,
    pub(super) name: Option<String>,
}

impl TargetArguments {
    pub(super) fn load(&self) -> Result<Target, Failure> {
        Target::load(&self.target, self.python_version)
    }
}

impl Target {
    pub(super) fn load(target: &Path, version: Option<PythonVersion>) -> Result<Self, Failure> {
        let (path, name) = split(target);
        let input = Input::read(&path)?;
        let (module, source) = contain(Some(&path), || {
            if path.extension().is_some_and(|extension| extension == "ir") {
                let text = str::from_utf8(&input.bytes).map_err(|e| Failure::in_file(&path, e))?;
                return Ok((parse_ir(text).map_err(|e| Failure::in_file(&path, e))?, None));
            }
            let (module, source) = input.lift(version)?;
            Ok((in_reading_order(module), source.map(Cow::into_owned)))
        })?;
        Ok(Self { input, source, module, name })
    }

    /// The functions that have the name, or else the module alone.
    pub(super) fn roots(&self) -> Result<Vec<&Function>, Failure> {
        let Some(name) = &self.name else { return Ok(vec![&self.module]) };
        self.module.find_all(name).map_err(|error| Failure::in_file(&self.input.path, error))
    }

    /// The functions that have the name, or else every function of the file.
    pub(super) fn functions(&self) -> Result<Vec<&Function>, Failure> {
        if self.name.is_some() { self.roots() } else { Ok(self.module.walk().collect()) }
    }

    /// Fails if writing to `output` would replace the file that was read.
    pub(super) fn refuse_as_output(&self, output: Option<&Path>) -> Result<(), Failure> {
        match output.and_then(|output| output.canonicalize().ok()) {
            Some(output) if self.input.path.canonicalize().is_ok_and(|input| input == output) => {
                Err(Failure::in_file(&self.input.path, "the output would replace the input"))
            }
            _ => Ok(()),
        }
    }

    /// Runs passes on every function of the file.
    pub(super) fn transform(&mut self, passes: Option<&Pipeline>) -> Result<(), Failure> {
        let Some(passes) = passes else { return Ok(()) };
        let path = &self.input.path;
        contain(Some(path), || passes.run(&mut self.module).map_err(|e| Failure::in_file(path, e)))
    }
}

/// The file and the function's name. A file that exists is taken whole, `::` or not.
fn split(target: &Path) -> (PathBuf, Option<String>) {
    let last = target.file_name().and_then(|last| last.to_str()?.rsplit_once("::"));
    match last.filter(|_| !target.exists()) {
        Some((file, name)) => (target.with_file_name(file), Some(name.to_owned())),
        None => (target.to_owned(), None),
    }
}

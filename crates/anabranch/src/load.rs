//! From a file or a string to IR.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anabranch_ir::{Function, PythonVersion, verify};

use crate::error::Error;
use crate::input::{Input, lower};

/// How to read source. Start from the default and set the fields that you need.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// The version whose syntax and semantics hold. Without one, the syntax of every supported
    /// version is accepted, with the newest semantics. A `.pyc` file has its own version.
    pub python_version: Option<PythonVersion>,
    /// The name that errors and the IR give the code, in place of its path or `<string>`.
    pub filename: Option<PathBuf>,
}

/// Reads a `.py` or `.pyc` file, and gives the module's body with every function nested in it.
pub fn load(path: impl AsRef<Path>) -> Result<Function, Error> {
    load_with(path, &Options::default())
}

/// [`load`] with options.
pub fn load_with(path: impl AsRef<Path>, options: &Options) -> Result<Function, Error> {
    Ok(load_with_source(path, options)?.0)
}

/// [`load_with`], and the text that the spans refer to unless the file is bytecode. The checker
/// and the pictures quote from that text.
pub fn load_with_source(
    path: impl AsRef<Path>,
    options: &Options,
) -> Result<(Function, Option<String>), Error> {
    let mut input = Input::read(path.as_ref())?;
    if let Some(filename) = options.filename.as_ref().filter(|_| !input.is_bytecode()) {
        input.path.clone_from(filename);
    }
    let (module, source) = input.lift(options.python_version)?;
    Ok((in_reading_order(module), source.map(Cow::into_owned)))
}

/// Reads Python source, and gives the module's body with every function nested in it.
pub fn parse(source: &str) -> Result<Function, Error> {
    parse_with(source, &Options::default())
}

/// [`parse`] with options.
pub fn parse_with(source: &str, options: &Options) -> Result<Function, Error> {
    let path = options.filename.as_deref().unwrap_or(Path::new("<string>"));
    lower(source, path, options.python_version).map(in_reading_order)
}

/// Reads the text form of the IR, which `Display` writes, and verifies every function in it.
pub fn parse_ir(text: &str) -> Result<Function, Error> {
    let function = anabranch_ir::parse(text)?;
    function.walk().try_for_each(verify)?;
    Ok(function)
}

/// Numbers blocks and values for people to read. `check` and `verify` show no ids, and skip this.
pub(crate) fn in_reading_order(mut module: Function) -> Function {
    module.walk_mut(Function::compact);
    module
}

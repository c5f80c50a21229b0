//! A file's bytes, and the front end that reads them.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anabranch_ir::{Function, PythonVersion};

use crate::error::Error;

/// Source or bytecode that has been read but not yet understood.
pub(crate) struct Input {
    pub(crate) path: PathBuf,
    pub(crate) bytes: Vec<u8>,
}

impl Input {
    pub(crate) fn read(path: &Path) -> Result<Self, Error> {
        let bytes = anabranch_project::read_file(path)
            .map_err(|cause| Error::Read { path: path.to_owned(), cause })?;
        Ok(Self { path: path.to_owned(), bytes })
    }

    pub(crate) fn is_bytecode(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("pyc"))
    }

    /// The module's body, and the text that its spans refer to unless it is bytecode.
    pub(crate) fn lift(
        &self,
        version: Option<PythonVersion>,
    ) -> Result<(Function, Option<Cow<'_, str>>), Error> {
        let path = || self.path.clone();
        if self.is_bytecode() {
            let module = anabranch_bytecode::lift_pyc(&self.bytes);
            return Ok((module.map_err(|cause| Error::Bytecode { path: path(), cause })?, None));
        }
        let text = anabranch_source::decode(&self.bytes)
            .map_err(|cause| Error::Source { path: path(), cause })?;
        Ok((lower(&text, &self.path, version)?, Some(text)))
    }
}

pub(crate) fn lower(
    text: &str,
    path: &Path,
    python_version: Option<PythonVersion>,
) -> Result<Function, Error> {
    let filename = path.to_string_lossy();
    let mut options = anabranch_source::Options::default();
    (options.filename, options.python_version) = (&filename, python_version);
    anabranch_source::lower(text, &options)
        .map_err(|cause| Error::Source { path: path.to_owned(), cause })
}

//! A file's bytes, and the front end that reads them.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anabranch_ir::{Function, PythonVersion};
use anabranch_source::limits::FILE_BYTES;

use crate::error::Error;

/// Source or bytecode that has been read but not yet understood.
pub(crate) struct Input {
    pub(crate) path: PathBuf,
    pub(crate) bytes: Vec<u8>,
}

impl Input {
    pub(crate) fn read(path: &Path) -> Result<Self, Error> {
        let bytes =
            File::open(path).and_then(|file| read_within_limit(&file, file.metadata()?.len()));
        Self::new(path, bytes)
    }

    pub(crate) fn from_stdin(name: &Path) -> Result<Self, Error> {
        Self::new(name, read_within_limit(io::stdin().lock(), 0))
    }

    fn new(path: &Path, bytes: io::Result<Vec<u8>>) -> Result<Self, Error> {
        let path = path.to_owned();
        match bytes {
            Ok(bytes) => Ok(Self { path, bytes }),
            Err(cause) => Err(Error::Read { path, cause }),
        }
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

/// A pipe declares no size, so what arrives is counted too.
fn read_within_limit(reader: impl Read, declared_size: u64) -> io::Result<Vec<u8>> {
    let limit = FILE_BYTES as u64;
    if declared_size <= limit {
        let mut bytes = Vec::with_capacity(declared_size as usize + 1);
        if reader.take(limit + 1).read_to_end(&mut bytes)? <= FILE_BYTES {
            return Ok(bytes);
        }
    }
    let message = format!("the file is larger than the limit of {} MiB", limit >> 20);
    Err(io::Error::new(io::ErrorKind::FileTooLarge, message))
}

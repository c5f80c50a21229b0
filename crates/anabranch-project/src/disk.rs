//! Reading and writing whole files.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anabranch_source::limits::FILE_BYTES;

/// The bytes of a file, unless it is larger than [`FILE_BYTES`].
pub fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    read_within_limit(&file, file.metadata()?.len())
}

/// The same for any reader. A pipe declares no size, so what arrives is counted too.
pub fn read_within_limit(reader: impl Read, declared_size: u64) -> io::Result<Vec<u8>> {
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

/// Writes a file whole or not at all.
pub fn write_whole(path: &Path, contents: &[u8]) -> io::Result<()> {
    let existing = path.metadata().ok();
    // A device or a pipe, such as /dev/stdout, must be written to and not replaced.
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return std::fs::write(path, contents);
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    // `File::create_new` gives the usual permissions, where a temporary file's are private.
    let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    file.write_all(contents)?;
    if let Some(metadata) = existing {
        // Only root may give a file away, and for anyone else it is still worth writing.
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            _ = fchown(file.as_file(), Some(metadata.uid()), Some(metadata.gid()));
        }
        file.as_file().set_permissions(metadata.permissions())?;
    }
    file.persist(&path)?;
    Ok(())
}

/// Gives a file of this length longer contents. It stays the same file, with its owner and its
/// other names. The new end is written first, so a full disk leaves the file as it was.
pub(crate) fn lengthen_in_place(path: &Path, length: usize, contents: &[u8]) -> io::Result<()> {
    let (mut file, (start, end)) =
        (File::options().write(true).open(path)?, contents.split_at(length));
    file.seek(SeekFrom::Start(length as u64))?;
    file.write_all(end).inspect_err(|_| _ = file.set_len(length as u64))?;
    file.rewind()?;
    file.write_all(start)
}

/// Whether [`write_whole`] to a path would replace one of these files, by whatever links.
pub(crate) fn would_replace<'f>(path: &Path, files: impl IntoIterator<Item = &'f PathBuf>) -> bool {
    let Some(path) = path.canonicalize().ok().filter(|it| it.is_file()) else { return false };
    files.into_iter().any(|file| file.canonicalize().is_ok_and(|it| it == path))
}

/// The path from the root, with `..` worked out and links left as they are.
pub fn absolute(path: &Path) -> PathBuf {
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

/// The way from a folder to a path. Both are absolute.
pub(crate) fn relative(path: &Path, folder: &Path) -> PathBuf {
    let common = folder
        .ancestors()
        .enumerate()
        .find_map(|(up, above)| Some((up, path.strip_prefix(above).ok()?)));
    common.map_or_else(
        || path.to_owned(),
        |(up, rest)| std::iter::repeat_n(Path::new(".."), up).chain([rest]).collect(),
    )
}

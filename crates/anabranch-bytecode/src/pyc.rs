//! The 16-byte header of a `.pyc` file (PEP 552).

use std::ops::RangeInclusive;

use crate::Error;
use crate::opcode::Table;
use crate::tables::TABLES;

/// The magic number, a flags word, and either a timestamp and size or a hash of the source.
pub(crate) const HEADER_LENGTH: usize = 16;

/// Magic numbers of the versions before 3.8, from CPython's `pycore_magic_number.h`.
const OLD_VERSIONS: [(RangeInclusive<u16>, &str); 13] = [
    (62011..=62021, "2.3"),
    (62041..=62061, "2.4"),
    (62071..=62131, "2.5"),
    (62151..=62161, "2.6"),
    (62171..=62211, "2.7"),
    (3000..=3131, "3.0"),
    (3141..=3151, "3.1"),
    (3160..=3180, "3.2"),
    (3190..=3230, "3.3"),
    (3250..=3310, "3.4"),
    (3320..=3351, "3.5"),
    (3360..=3379, "3.6"),
    (3390..=3399, "3.7"),
];

/// Checks the header and returns the tables of the version that wrote the file.
pub(crate) fn read_header(bytes: &[u8]) -> Result<&'static Table, Error> {
    let &[low, high, b'\r', b'\n', ..] = bytes else { return Err(Error::NotPyc) };
    let magic = u16::from_le_bytes([low, high]);
    let Some(table) = TABLES.into_iter().find(|table| table.magic == magic) else {
        return Err(Error::UnsupportedVersion { found: describe(magic) });
    };
    if bytes.len() < HEADER_LENGTH {
        let problem = "the file ends inside its header".to_owned();
        return Err(Error::Corrupt { position: bytes.len(), problem });
    }
    if !matches!(bytes[4..8], [0..=3, 0, 0, 0]) {
        return Err(Error::Corrupt { position: 4, problem: "unknown header flags".to_owned() });
    }
    Ok(table)
}

fn describe(magic: u16) -> String {
    if let Some((_, version)) = OLD_VERSIONS.iter().find(|(range, _)| range.contains(&magic)) {
        return format!("Python {version}");
    }
    let minor = match magic {
        3400..=3419 => 8,
        3420..=3429 => 9,
        3430..=3449 => 10,
        // From 3.11, version 3.n starts at 2900 + 50n.
        3450..=4399 => (magic - 2900) / 50,
        _ => return format!("an unknown interpreter (magic number {magic})"),
    };
    match TABLES.into_iter().find(|table| u16::from(table.minor) == minor) {
        Some(table) if magic < table.magic => format!("a pre-release of Python 3.{minor}"),
        Some(_) => format!("an unknown build of Python 3.{minor} (magic number {magic})"),
        None => format!("Python 3.{minor}"),
    }
}

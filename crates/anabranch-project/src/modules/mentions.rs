//! An index of the names that files call, define and import, made without parsing them.
//!
//! It may list a file in vain, since comments and strings count too.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use anabranch_check::{Mention, ModuleId};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

/// An import statement that is longer than this is some other text.
const MAX_IMPORT_BYTES: usize = 1 << 16;

/// How many words of a class's header are taken for bases.
const MAX_BASES: usize = 32;

fn hash(kind: u8, name: &[u8]) -> u32 {
    (FxBuildHasher.hash_one((kind, name)) >> 32) as u32
}

const USE: u8 = 0;
const IMPORT: u8 = 1;
const PROCEDURE: u8 = 2;
const CLASS: u8 = 3;
const KEY: u8 = 4;

fn method_key(class: u32, name: &[u8]) -> u32 {
    (FxBuildHasher.hash_one((class, name)) >> 32) as u32
}

#[inline]
fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() | (byte == b'_') | !byte.is_ascii()
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&it| !is_in_name(it)).filter(|it| !it.is_empty())
}

/// What one file mentions.
#[derive(Default)]
pub(super) struct Mentions {
    /// Sorted.
    hashes: Vec<u32>,
    /// Each name of a class, with that of one which derives from it or renames it.
    heirs: Vec<(u32, u32)>,
}

impl Mentions {
    pub(super) fn of(text: &[u8]) -> Self {
        let mut found = Self::default();
        found.add_names(text);
        found.add_imports(text);
        found.add_keys(text);
        found.hashes.sort_unstable();
        found.hashes.dedup();
        found.hashes.shrink_to_fit();
        found
    }

    pub(super) fn has(&self, mention: Mention) -> bool {
        self.hashes.binary_search(&key(mention)).is_ok()
    }

    fn add_names(&mut self, text: &[u8]) {
        // The classes around the place, each with its indentation.
        let mut classes: Vec<(usize, u32)> = Vec::new();
        for at in memchr::memchr2_iter(b'(', b'_', text) {
            let follows_name = at > 0 && is_in_name(text[at - 1]);
            if text[at] == b'_' && !follows_name && !text[..at].ends_with(b"def ") {
                let length = text[at..].iter().take_while(|&&it| is_in_name(it)).count();
                self.hashes.push(hash(USE, &text[at..at + length]));
            }
            if text[at] == b'_' || !follows_name {
                continue;
            }
            let start = text[..at].iter().rposition(|&it| !is_in_name(it)).map_or(0, |it| it + 1);
            let (before, name) = (&text[..start], &text[start..at]);
            if !before.ends_with(b"def ") && !before.ends_with(b"class ") {
                self.hashes.push(hash(USE, name));
                continue;
            }
            let line = &before[memchr::memrchr(b'\n', before).map_or(0, |it| it + 1)..];
            let indentation = line.len() - line.trim_ascii_start().len();
            classes.retain(|it| it.0 < indentation);
            if before.ends_with(b"class ") {
                let header = text[at..].split(|&it| it == b':').next().unwrap_or_default();
                self.heirs.extend(
                    words(header)
                        .take(MAX_BASES)
                        .map(|base| (hash(CLASS, base), hash(CLASS, name))),
                );
                classes.push((indentation, hash(CLASS, name)));
            } else if let Some(&(_, class)) = classes.last() {
                self.hashes.push(method_key(class, name));
            } else if line == b"def " && !gives_a_value(&text[at..]) {
                self.hashes.push(hash(PROCEDURE, name));
            }
        }
    }

    fn add_keys(&mut self, text: &[u8]) {
        let is_loader = memchr::memmem::find(text, b"run_path(").is_some()
            || memchr::memmem::find_iter(text, b"exec(")
                .any(|at| text[..at].last().is_none_or(u8::is_ascii_whitespace));
        for quote in [b"\"__", b"'__"].map(|it| &it[..if is_loader { 1 } else { it.len() }]) {
            for rest in memchr::memmem::find_iter(text, quote).map(|at| &text[at + 1..]) {
                let name = &rest[..rest.iter().take_while(|&&it| is_in_name(it)).count()];
                let after = rest[name.len()..].strip_prefix(&quote[..1]).unwrap_or_default();
                let is_given = after.starts_with(b"] = ") || (is_loader && after.starts_with(b":"));
                self.hashes.extend(is_given.then(|| hash(KEY, name)));
            }
        }
    }

    fn add_imports(&mut self, text: &[u8]) {
        let mut scanned = 0;
        for at in memchr::memmem::find_iter(text, b"import ") {
            if at < scanned {
                continue;
            }
            let (start, rest) = (
                memchr::memrchr(b'\n', &text[scanned..at]).map_or(scanned, |it| scanned + it),
                &text[at..text.len().min(at + MAX_IMPORT_BYTES)],
            );
            let is_end =
                |&it: &usize| !rest[..it].ends_with(b"\\") && !rest[..it].ends_with(b"\\\r");
            let end = if rest.starts_with(b"import (") {
                memchr::memchr(b')', rest)
            } else {
                memchr::memchr_iter(b'\n', rest).find(is_end)
            };
            scanned = at + end.unwrap_or(rest.len());
            let names: Vec<_> = words(&text[start..scanned]).collect();
            self.hashes.extend(names.iter().flat_map(|name| [hash(IMPORT, name), hash(USE, name)]));
            self.heirs.extend(
                names
                    .windows(3)
                    .filter(|it| it[1] == b"as")
                    .map(|it| (hash(CLASS, it[0]), hash(CLASS, it[2]))),
            );
        }
    }
}

/// Whether the body of the top-level function at the start of a text surely returns something.
fn gives_a_value(text: &[u8]) -> bool {
    let lines = text
        .split(|&it| it == b'\n')
        .skip(1)
        .take_while(|it| !it.first().is_some_and(|&it| is_in_name(it) || it == b'@'));
    let mut results = lines.filter_map(|line| line.trim_ascii().strip_prefix(b"return "));
    results.any(|it| !it.trim_ascii().starts_with(b"None") && !it.trim_ascii().starts_with(b"#"))
}

fn key(mention: Mention) -> u32 {
    match mention {
        Mention::Use(name) => hash(USE, name.as_bytes()),
        Mention::Procedure(name) => hash(PROCEDURE, name.as_bytes()),
        Mention::Key(name) => hash(KEY, name.as_bytes()),
        Mention::Import(name) => hash(IMPORT, name.as_bytes()),
    }
}

/// The mentions of some files, which are in the order of their paths.
pub(super) struct Index {
    files: Vec<ModuleId>,
    /// Sorted. Each hash, and the place of a file that has it.
    entries: Vec<(u32, u32)>,
    heirs: BTreeSet<(u32, u32)>,
    /// The files that have been edited since, whose entries no longer count.
    edited: FxHashMap<u32, Vec<u32>>,
}

impl Index {
    pub(super) fn new<'m>(
        files: Vec<ModuleId>,
        mentions: impl Fn(ModuleId) -> &'m Mentions,
    ) -> Self {
        let mut entries: Vec<_> = (0..)
            .zip(&files)
            .flat_map(|(place, &file)| mentions(file).hashes.iter().map(move |&it| (it, place)))
            .collect();
        entries.sort_unstable_by_key(|it| it.0);
        let heirs = files.iter().flat_map(|&file| &mentions(file).heirs).copied().collect();
        Self { files, entries, heirs, edited: FxHashMap::default() }
    }

    pub(super) fn update(&mut self, file: ModuleId, mentions: &Mentions) {
        if let Some(place) = self.files.iter().position(|&it| it == file) {
            self.edited.insert(place as u32, mentions.hashes.clone());
            self.heirs.extend(&mentions.heirs);
        }
    }

    pub(super) fn files_with(&self, mention: Mention) -> Vec<ModuleId> {
        self.files_with_any(&[key(mention)])
    }

    /// The files in which a class that may derive from one of this name defines a method.
    pub(super) fn overriders(&self, class: &str, method: &str) -> Vec<ModuleId> {
        let (mut pending, mut seen) = (vec![hash(CLASS, class.as_bytes())], FxHashSet::default());
        while let Some(base) = pending.pop() {
            pending.extend(
                self.heirs
                    .range((base, 0)..=(base, u32::MAX))
                    .map(|it| it.1)
                    .filter(|&it| seen.insert(it)),
            );
        }
        self.files_with_any(
            &seen.into_iter().map(|class| method_key(class, method.as_bytes())).collect::<Vec<_>>(),
        )
    }

    fn files_with_any(&self, keys: &[u32]) -> Vec<ModuleId> {
        let listed = keys.iter().flat_map(|&key| {
            self.entries[self.entries.partition_point(|it| it.0 < key)..]
                .iter()
                .take_while(move |it| it.0 == key)
        });
        let edited = self
            .edited
            .iter()
            .filter(|it| keys.iter().any(|key| it.1.binary_search(key).is_ok()))
            .map(|it| *it.0);
        let places: BTreeSet<_> = listed
            .map(|it| it.1)
            .filter(|it| !self.edited.contains_key(it))
            .chain(edited)
            .collect();
        places.into_iter().map(|it| self.files[it as usize]).collect()
    }
}

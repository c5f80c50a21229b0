//! Writes the comments that silence findings.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use anabranch_check::{Rule, RuleSet};

use crate::disk::{lengthen_in_place, read_file};
use crate::error::Error;
use crate::files::Kind;
use crate::report::Report;
use crate::source_file::SourceFile;
use crate::suppression::{commentable_line, own_list};

const CHANGED: &str = "it has changed since it was checked";

/// Text to put into a line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Insertion {
    /// The line of [`SourceFile::text`].
    pub line: u32,
    /// The byte of that line before which it goes.
    pub column: usize,
    /// The text, in ASCII.
    pub text: String,
}

/// What silences these rules on a line. It adds to the line's list of rules if there is one.
pub fn ignore_comment(file: &SourceFile, line: u32, rules: RuleSet) -> Insertion {
    let (line, comments) = (commentable_line(file, line), &file.layout().comments);
    let (text, names) = (
        file.text.line(line).unwrap_or_default(),
        rules.iter().map(Rule::name).collect::<Vec<_>>().join(", "),
    );
    let comment = comments
        .binary_search_by_key(&line, |it| it.line)
        .ok()
        .map(|it| comments[it].column as usize);
    match comment.and_then(|start| Some(start + own_list(&text[start..])?)) {
        Some(column) => Insertion { line, column, text: format!(", {names}") },
        None => Insertion {
            line,
            column: text.trim_ascii_end().len(),
            text: format!("  # anabranch: ignore[{names}]"),
        },
    }
}

/// A file with the comments that silence its findings, ready to be written.
pub struct Ignores {
    path: PathBuf,
    before: Vec<u8>,
    after: Vec<u8>,
    count: usize,
}

fn failure(path: &Path, cause: impl Display) -> Error {
    Error::in_file(path, format!("cannot add comments: {cause}"))
}

impl Ignores {
    /// Edits the file, and gives how many findings that silences. That is none if the file has had
    /// the same edit under another of its names.
    pub fn write(self) -> Result<usize, Error> {
        let now = read_file(&self.path).map_err(|it| failure(&self.path, it))?;
        if now == self.after {
            return Ok(0);
        }
        if now != self.before {
            return Err(failure(&self.path, CHANGED));
        }
        lengthen_in_place(&self.path, self.before.len(), &self.after)
            .map(|()| self.count)
            .map_err(|it| failure(&self.path, it))
    }
}

impl Report {
    /// The edit that silences the shown findings, if any can be. All other bytes stay as they are.
    pub fn ignores(&self) -> Result<Option<Ignores>, Error> {
        let (file, mut rules, mut count) = (self.file(), BTreeMap::new(), 0);
        let failure = |cause: &dyn Display| failure(&file.path, cause);
        for entry in self
            .shown()
            .filter(|it| !matches!(it.finding.rule, Rule::SyntaxError | Rule::UnusedIgnore))
        {
            rules
                .entry(commentable_line(file, entry.finding.span.line))
                .or_insert(RuleSet::EMPTY)
                .insert(entry.finding.rule);
            count += 1;
        }
        match file.kind {
            _ if count == 0 => return Ok(None),
            _ if self.has_syntax_errors() => return Err(failure(&"it has a syntax error")),
            Kind::Notebook | Kind::Bytecode => {
                return Err(failure(
                    &"only source files are edited; a baseline can hide these findings",
                ));
            }
            Kind::Module | Kind::Stub => {}
        }
        let bytes = read_file(&file.path).map_err(|it| failure(&it))?;
        let mut lines = physical_lines(&bytes);
        let mut edited = Vec::with_capacity(bytes.len());
        let mut expected: Vec<String> = file.text.as_str().split('\n').map(Into::into).collect();
        let mut copied = 0;
        for (line, rules) in rules {
            let Insertion { column, text, .. } = ignore_comment(file, line, rules);
            let range = lines.find(|it| it.0 == line).map_or(0..0, |it| it.1);
            let (raw, decoded) = (&bytes[range.clone()], &mut expected[line as usize - 1]);
            // In any encoding that Python reads, ASCII is itself, so a list's end can be found.
            let list = decoded[..column]
                .rfind('[')
                .filter(|_| text.starts_with(','))
                .and_then(|start| decoded[start..=column].rsplit(|it: char| !it.is_ascii()).next());
            let at = list
                .and_then(|it| Some(memchr::memmem::rfind(raw, it.as_bytes())? + it.len() - 1))
                .unwrap_or(raw.trim_ascii_end().len());
            edited.extend_from_slice(&bytes[copied..range.start + at]);
            edited.extend_from_slice(text.as_bytes());
            copied = range.start + at;
            decoded.insert_str(column, &text);
        }
        edited.extend_from_slice(&bytes[copied..]);
        if !anabranch_source::decode(&edited).is_ok_and(|text| text == expected.join("\n")) {
            return Err(failure(&CHANGED));
        }
        drop(lines);
        Ok(Some(Ignores { path: file.path.clone(), before: bytes, after: edited, count }))
    }
}

/// Each line's number and bytes, without its ending.
fn physical_lines(bytes: &[u8]) -> impl Iterator<Item = (u32, std::ops::Range<usize>)> {
    let ends = memchr::memchr2_iter(b'\n', b'\r', bytes)
        .filter(|&at| at == 0 || &bytes[at - 1..=at] != b"\r\n")
        .chain([bytes.len()]);
    let mut start = 0;
    (1..).zip(ends.map(move |end| {
        let next = end + if bytes[end..].starts_with(b"\r\n") { 2 } else { 1 };
        std::mem::replace(&mut start, next)..end
    }))
}

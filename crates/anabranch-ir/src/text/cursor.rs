//! Reads the tokens of one line.

use std::borrow::Cow;

use super::is_word_character;

/// The text is not IR.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {message}")]
#[non_exhaustive]
pub struct ParseError {
    /// From 1.
    pub line: usize,
    /// From 1, in characters.
    pub column: usize,
    /// What is wrong.
    pub message: String,
}

pub(super) type Parsed<T> = Result<T, ParseError>;

/// A place in a line, always at the start of a token. A copy remembers the place for an error.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    number: usize,
    line: &'a str,
    rest: &'a str,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(number: usize, line: &'a str) -> Self {
        Self { number, line, rest: line.trim_start() }
    }

    pub(super) fn rest(&self) -> &'a str {
        self.rest
    }

    pub(super) fn advance(&mut self, bytes: usize) {
        self.rest = self.rest[bytes..].trim_start();
    }

    pub(super) fn fail<T>(&self, message: impl Into<String>) -> Parsed<T> {
        let column = self.line[..self.line.len() - self.rest.len()].chars().count() + 1;
        Err(ParseError { line: self.number, column, message: message.into() })
    }

    pub(super) fn expected<T>(&self, what: &str) -> Parsed<T> {
        if self.is_at_end() {
            return self.fail(format!("expected {what}, found the end of the line"));
        }
        let found: String = self.rest.chars().take_while(|c| !c.is_whitespace()).take(30).collect();
        self.fail(format!("expected {what}, found `{}`", found.escape_debug()))
    }

    /// Whether only a comment is left, if anything.
    pub(super) fn is_at_end(&self) -> bool {
        self.rest.is_empty() || self.rest.starts_with(';')
    }

    pub(super) fn end(&self) -> Parsed<()> {
        if self.is_at_end() { Ok(()) } else { self.expected("the end of the line") }
    }

    pub(super) fn eat(&mut self, mark: &str) -> bool {
        let is_next = self.rest.starts_with(mark);
        if is_next {
            self.advance(mark.len());
        }
        is_next
    }

    pub(super) fn expect(&mut self, mark: &str) -> Parsed<()> {
        if self.eat(mark) { Ok(()) } else { self.expected(&format!("`{mark}`")) }
    }

    /// The next word, which is empty if something else comes next.
    pub(super) fn peek_word(&self) -> &'a str {
        &self.rest[..self.rest.find(|c| !is_word_character(c)).unwrap_or(self.rest.len())]
    }

    /// Takes the next word if `read` makes something of it.
    pub(super) fn word_as<T>(&mut self, read: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let word = self.peek_word();
        let meaning = read(word)?;
        self.advance(word.len());
        Some(meaning)
    }

    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        self.word_as(|next| (next == word).then_some(())).is_some()
    }

    pub(super) fn require<T>(
        &mut self,
        what: &str,
        read: impl FnOnce(&'a str) -> Option<T>,
    ) -> Parsed<T> {
        self.word_as(read).map_or_else(|| self.expected(what), Ok)
    }

    pub(super) fn number(&mut self) -> Parsed<u32> {
        self.require("a number", |word| word.parse().ok())
    }

    /// The 3 of `block3`.
    pub(super) fn peek_id(&self, prefix: &str) -> Option<u32> {
        self.peek_word().strip_prefix(prefix)?.parse().ok()
    }

    pub(super) fn id(&mut self, prefix: &str) -> Parsed<u32> {
        let Some(id) = self.peek_id(prefix) else {
            return self.expected(&format!("`{prefix}` and a number"));
        };
        self.advance(self.peek_word().len());
        Ok(id)
    }

    /// A word or a string.
    pub(super) fn name(&mut self) -> Parsed<Cow<'a, str>> {
        if !self.rest.starts_with('"') {
            return self.require("a name", |word| (!word.is_empty()).then_some(word.into()));
        }
        let start = *self;
        match self.text()?.as_str() {
            Some(name) => Ok(name.to_owned().into()),
            None => start.fail("a name cannot hold a surrogate"),
        }
    }

    /// Items with commas between them, up to and including `close`.
    pub(super) fn list<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") {
                self.expect(close)?;
                break;
            }
        }
        Ok(items)
    }
}

//! Just enough of Python's tokens to find statements and to colour them.
//!
//! Functions lifted from bytecode come with no syntax tree, and a stale file may not even parse,
//! so this accepts any text.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token {
    Name,
    Number,
    Text,
    Comment,
    /// A line break that no backslash precedes.
    Newline,
    /// `:=`
    Walrus,
    Symbol(u8),
}

pub(super) fn tokens(text: &str) -> impl Iterator<Item = (Token, Range<usize>)> {
    let bytes = text.as_bytes();
    let mut end = 0;
    std::iter::from_fn(move || {
        loop {
            let start = end;
            let token;
            (token, end) = match bytes.get(start..)? {
                [] => return None,
                [b' ' | b'\t' | b'\x0c', ..] => (None, start + 1),
                [b'\\', b'\r', b'\n', ..] => (None, start + 3),
                [b'\\', b'\r' | b'\n', ..] => (None, start + 2),
                [b'\r' | b'\n', ..] => (Some(Token::Newline), start + 1),
                [b'#', ..] => (Some(Token::Comment), line_end(bytes, start)),
                [b':', b'=', ..] => (Some(Token::Walrus), start + 2),
                [b'0'..=b'9', ..] => {
                    let end =
                        skip(bytes, start, |b| b.is_ascii_alphanumeric() || b"_.".contains(&b));
                    (Some(Token::Number), end)
                }
                [first, ..] => match (string_at(bytes, start), is_name_byte(*first)) {
                    (Some(opening), _) => (Some(Token::Text), string_end(bytes, opening)),
                    (None, true) => (Some(Token::Name), skip(bytes, start, is_name_byte)),
                    (None, false) => (Some(Token::Symbol(*first)), start + 1),
                },
            };
            if let Some(token) = token {
                return Some((token, start..end));
            }
        }
    })
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

fn skip(bytes: &[u8], start: usize, keep: impl Fn(u8) -> bool) -> usize {
    start + bytes[start..].iter().take_while(|&&byte| keep(byte)).count()
}

fn line_end(bytes: &[u8], start: usize) -> usize {
    skip(bytes, start, |byte| byte != b'\n' && byte != b'\r')
}

/// Where the scan of a string is.
#[derive(Clone, Copy)]
enum Inside<'a> {
    /// With its closing quotes, and whether braces open fields.
    Literal(&'a [u8], bool),
    /// The expression of a field, with the number of open brackets.
    Field(usize),
    FormatSpec,
}

/// The string that opens at `start`, prefix included, and where its content begins.
fn string_at(bytes: &[u8], start: usize) -> Option<(Inside<'_>, usize)> {
    let rest = &bytes[start..];
    let prefix = rest.iter().take(2).take_while(|byte| b"rRbBuUfFtT".contains(byte)).count();
    let quote = *rest.get(prefix).filter(|byte| b"'\"".contains(byte))?;
    let content = prefix + if rest[prefix..].starts_with(&[quote; 3]) { 3 } else { 1 };
    let has_fields = rest[..prefix].iter().any(|byte| b"fFtT".contains(byte));
    Some((Inside::Literal(&rest[prefix..content], has_fields), start + content))
}

/// From Python 3.12 a field may hold any expression, with the same quotes and with comments.
fn string_end<'a>(bytes: &'a [u8], (opening, mut at): (Inside<'a>, usize)) -> usize {
    let mut stack = vec![opening];
    while let (Some(inside), Some(rest @ [_, ..])) = (stack.last_mut(), bytes.get(at..)) {
        let start = at;
        at += 1;
        match (&mut *inside, rest) {
            (Inside::Literal(quotes, _), _) if rest.starts_with(quotes) => {
                at = start + quotes.len();
                stack.pop();
            }
            (Inside::Literal(..), [b'\\', b'\r', b'\n', ..]) => at += 2,
            (Inside::Literal(..), [b'\\', next, ..]) if *next != b'{' => at += 1,
            (Inside::Literal([_], _), [b'\r' | b'\n', ..]) => return start,
            (Inside::Literal(_, true), [b'{', b'{', ..]) => at += 1,
            (Inside::Literal(_, true) | Inside::FormatSpec, [b'{', ..]) => {
                stack.push(Inside::Field(0));
            }
            (Inside::Field(0) | Inside::FormatSpec, [b'}', ..]) => _ = stack.pop(),
            (Inside::Field(0), [b':', ..]) => *inside = Inside::FormatSpec,
            (Inside::Field(depth), [b'(' | b'[' | b'{', ..]) => *depth += 1,
            (Inside::Field(depth), [b')' | b']' | b'}', ..]) => *depth = depth.saturating_sub(1),
            (Inside::Field(_), [b'#', ..]) => at = line_end(bytes, start),
            (Inside::Field(_), _) => match string_at(bytes, start) {
                Some((literal, content)) => {
                    stack.push(literal);
                    at = content;
                }
                None => at = at.max(skip(bytes, start, is_name_byte)),
            },
            _ => {}
        }
    }
    at.min(bytes.len())
}

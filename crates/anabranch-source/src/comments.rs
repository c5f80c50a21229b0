//! The comments of a file, for tools that read directives in them.

use std::ops::RangeInclusive;

use anabranch_ir::Span;
use ruff_python_ast::token::{Token, TokenKind};
use ruff_text_size::Ranged;

use crate::lines::Lines;
use crate::parse::{self, Tree};

/// A comment in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Comment<'a> {
    /// Its line, counted from 1.
    pub line: u32,
    /// From the `#` to the end of the line.
    pub text: &'a str,
}

/// The comments of a module, in order. A `#` in a string is not one. Text that does not parse has
/// none.
pub fn comments(text: &str) -> Vec<Comment<'_>> {
    let ranges = Tree::with(text, None, |tree| Ok(tree.comments().collect::<Vec<_>>()));
    let bytes = text.as_bytes();
    let mut line_ends = memchr::memchr2_iter(b'\n', b'\r', bytes)
        .filter(|&end| !bytes[end..].starts_with(b"\r\n"))
        .peekable();
    let mut line = 1;
    let comments = ranges.into_iter().flatten().map(|range| {
        while line_ends.next_if(|&end| end < range.start().to_usize()).is_some() {
            line += 1;
        }
        Comment { line, text: &text[range] }
    });
    comments.collect()
}

/// A piece of code without its comments. It need not be a whole statement.
pub fn strip_comments(fragment: &str) -> String {
    let (mut code, mut start) = (String::new(), 0);
    let tokens = if fragment.contains('#') { parse::tokens(fragment, false) } else { Vec::new() };
    for comment in tokens.iter().filter(|it| it.kind() == TokenKind::Comment) {
        code += &fragment[start..comment.start().to_usize()];
        start = comment.end().to_usize();
    }
    code + &fragment[start..]
}

/// What the tokens of a file tell about where its comments stand.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Layout {
    /// The comments, in order.
    pub comments: Vec<Span>,
    /// The runs of lines that a string or a backslash joins. Only the last can hold a comment.
    pub joined_lines: Vec<RangeInclusive<u32>>,
    /// The lines of each simple statement or header, in order.
    pub logical_lines: Vec<RangeInclusive<u32>>,
}

impl Layout {
    pub(crate) fn of(tokens: &[Token], lines: &Lines<'_>) -> Self {
        use TokenKind as T;
        let mut layout = Self::default();
        let (mut physical, mut logical, mut open_strings) = (1, None, 0_usize);
        for token in tokens {
            let span = lines.span(token.range());
            match token.kind() {
                T::Comment => layout.comments.push(span),
                T::Newline | T::NonLogicalNewline if open_strings == 0 => {
                    layout
                        .joined_lines
                        .extend((physical < span.line).then_some(physical..=span.line));
                    physical = span.line + 1;
                    let ended = logical.take_if(|_| token.kind() == T::Newline);
                    layout.logical_lines.extend(ended.map(|first| first..=span.line));
                }
                T::Indent | T::Dedent => {}
                kind => {
                    open_strings += usize::from(matches!(kind, T::FStringStart | T::TStringStart));
                    open_strings -= usize::from(matches!(kind, T::FStringEnd | T::TStringEnd));
                    logical.get_or_insert(span.line);
                }
            }
        }
        layout
    }
}

//! The comments of a file, for tools that read directives in them.

use crate::parse::Tree;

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

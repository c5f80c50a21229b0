//! Between the columns of the protocol and bytes.

use crate::protocol::{Edit, Position};

/// The units in which the client counts columns.
#[derive(Clone, Copy, Default)]
pub(crate) enum Encoding {
    Utf8,
    #[default]
    Utf16,
}

impl Encoding {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Utf8 => "utf-8",
            Self::Utf16 => "utf-16",
        }
    }

    fn width(self, character: char) -> usize {
        match self {
            Self::Utf8 => character.len_utf8(),
            Self::Utf16 => character.len_utf16(),
        }
    }

    pub(crate) fn column(self, line: &str, bytes: usize) -> u32 {
        line[..line.floor_char_boundary(bytes)].chars().map(|it| self.width(it)).sum::<usize>()
            as u32
    }

    /// A column past the end of the line stands for that end.
    pub(crate) fn bytes(self, line: &str, column: u32) -> usize {
        let mut passed = 0;
        let is_past = |&(_, character): &(usize, char)| {
            passed += self.width(character);
            passed > column as usize
        };
        line.char_indices().find(is_past).map_or(line.len(), |it| it.0)
    }

    fn offset(self, text: &str, position: Position) -> usize {
        let bytes = text.as_bytes();
        let ends = memchr::memchr2_iter(b'\n', b'\r', bytes)
            .filter(|&at| !bytes[at..].starts_with(b"\r\n"));
        let start = [0]
            .into_iter()
            .chain(ends.map(|end| end + 1))
            .nth(position.line as usize)
            .unwrap_or(text.len());
        start
            + self.bytes(
                text[start..].split(['\n', '\r']).next().unwrap_or_default(),
                position.character,
            )
    }

    pub(crate) fn apply(self, text: &mut String, edit: Edit) {
        match edit.range.map(|it| (self.offset(text, it.start), self.offset(text, it.end))) {
            Some((start, end)) => text.replace_range(start.min(end)..end.max(start), &edit.text),
            None => *text = edit.text,
        }
    }
}

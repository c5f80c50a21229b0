//! Line and column tables, in their three formats.

use anabranch_ir::Span;

use crate::decode::Instruction;

/// Gives each instruction its span. As in CPython, a table that is too short is no error (tools
/// strip it): the rest of the instructions have none.
pub(crate) fn locate(instructions: &mut [Instruction], table: &[u8], first_line: u32, minor: u8) {
    let mut cursor = Cursor { table, line: first_line };
    let (mut span, mut end) = (Span::NONE, 0u64);
    for instruction in instructions {
        while end <= u64::from(instruction.offset) {
            let entry = match minor {
                ..=9 => Some(cursor.start_point()),
                10 => cursor.line_range(),
                11.. => cursor.position_range(),
            };
            let length;
            (length, span) = entry.unwrap_or((u32::MAX, Span::NONE));
            end += u64::from(length);
        }
        instruction.span = span;
    }
}

/// Each reader returns a length in bytes, and the span of that many bytes of code.
struct Cursor<'a> {
    table: &'a [u8],
    line: u32,
}

impl Cursor<'_> {
    fn byte(&mut self) -> Option<u32> {
        self.table.split_off_first().map(|&byte| u32::from(byte))
    }

    fn advance(&mut self, lines: i32) {
        self.line = self.line.saturating_add_signed(lines);
    }

    fn pair(&mut self) -> Option<(u32, i32)> {
        Some((self.byte()?, i32::from(self.byte()? as i8)))
    }

    /// 3.8 and 3.9: after so many bytes, the line changes by so much.
    fn start_point(&mut self) -> (u32, Span) {
        let span = Span::of_line(self.line);
        let (length, lines) = self.pair().unwrap_or((u32::MAX, 0));
        self.advance(lines);
        (length, span)
    }

    /// 3.10: the line changes by so much, for so many bytes.
    fn line_range(&mut self) -> Option<(u32, Span)> {
        let (length, lines) = self.pair()?;
        if lines == -128 {
            return Some((length, Span::NONE));
        }
        self.advance(lines);
        Some((length, Span::of_line(self.line)))
    }

    /// 3.11 and later: `InternalDocs/code_objects.md` in CPython.
    fn position_range(&mut self) -> Option<(u32, Span)> {
        let head = self.byte()?;
        let (form, length) = (head >> 3 & 15, ((head & 7) + 1) * 2);
        let (more_lines, column, end_column) = match form {
            0..=9 => {
                let packed = self.byte()?;
                let column = form * 8 + (packed >> 4 & 7) + 1;
                (0, column, column + (packed & 15))
            }
            10..=12 => {
                self.advance(form as i32 - 10);
                (0, self.byte()? + 1, self.byte()? + 1)
            }
            13 | 14 => {
                let lines = self.varint()?;
                let magnitude = (lines >> 1).cast_signed();
                self.advance(if lines & 1 == 0 { magnitude } else { -magnitude });
                if form == 13 {
                    (0, 0, 0)
                } else {
                    (self.varint()?, self.varint()?, self.varint()?)
                }
            }
            _ => return Some((length, Span::NONE)),
        };
        // So far the columns count from 1, and 0 stands for an unknown one.
        let span = match (self.line, column.checked_sub(1), end_column.checked_sub(1)) {
            (line @ 1.., Some(column), Some(end_column)) => {
                Span { line, column, end_line: line.saturating_add(more_lines), end_column }
            }
            (line, ..) => Span::of_line(line),
        };
        Some((length, span))
    }

    /// Six bits a byte, low bits first.
    fn varint(&mut self) -> Option<u32> {
        let mut value = 0;
        for shift in (0..32).step_by(6) {
            let byte = self.byte()?;
            value |= (byte & 0x3f) << shift;
            if byte & 0x40 == 0 {
                return Some(value);
            }
        }
        None
    }
}

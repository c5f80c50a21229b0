//! One row of coloured text. Everything that a picture says passes through here.

use std::fmt::Write;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

const TAB_STOP: usize = 4;
const HANGING_INDENT: usize = 4;

/// The colour of a piece of text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Tint {
    Plain,
    Keyword,
    Text,
    Number,
    Muted,
    Fact,
}

impl Tint {
    /// The class that the style sheets know it by.
    pub(crate) const fn class(self) -> &'static str {
        match self {
            Self::Plain => "",
            Self::Keyword => "k",
            Self::Text => "s",
            Self::Number => "n",
            Self::Muted => "m",
            Self::Fact => "f",
        }
    }
}

/// Printable text: it holds no line break and no control character.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Row {
    /// The line or offset in the margin.
    pub(crate) number: Option<u32>,
    /// What passes have made of the statement that ends on this row.
    pub(crate) note: Option<String>,
    pieces: Vec<(Tint, String)>,
}

impl Row {
    pub(crate) fn new(tint: Tint, text: &str) -> Self {
        let mut row = Self::default();
        row.push(tint, text);
        row
    }

    pub(crate) fn numbered(self, number: u32) -> Self {
        Self { number: Some(number), ..self }
    }

    /// Appends text. What cannot be seen, or would reorder its neighbours, becomes an escape.
    pub(crate) fn push(&mut self, tint: Tint, text: &str) {
        if text.is_empty() {
            return;
        }
        if self.pieces.last().is_none_or(|(last, _)| *last != tint) {
            self.pieces.push((tint, String::with_capacity(text.len())));
        }
        let Some((_, piece)) = self.pieces.last_mut() else { return };
        for character in text.chars() {
            let code = u32::from(character);
            match character {
                '\t' => piece.extend([' '; TAB_STOP]),
                '\n' => piece.push_str("\\n"),
                _ if character.is_control() => _ = write!(piece, "\\x{code:02x}"),
                '\u{61c}'
                | '\u{200b}'
                | '\u{200e}'..='\u{200f}'
                | '\u{2028}'..='\u{202e}'
                | '\u{2066}'..='\u{2069}'
                | '\u{feff}'
                | '\u{fffe}'..='\u{ffff}' => _ = write!(piece, "\\u{code:04x}"),
                _ => piece.push(character),
            }
        }
    }

    pub(crate) fn pieces(&self) -> &[(Tint, String)] {
        &self.pieces
    }

    pub(crate) fn text(&self) -> String {
        self.pieces.iter().map(|(_, text)| text.as_str()).collect()
    }

    pub(crate) fn is_ascii(&self) -> bool {
        self.pieces.iter().all(|(_, text)| text.is_ascii())
    }

    /// The width in columns of a terminal.
    pub(crate) fn width(&self) -> usize {
        self.pieces.iter().map(|(_, text)| text.width()).sum()
    }

    /// Breaks the row, at spaces or else punctuation, into at most `most_rows` of at most
    /// `columns`. An ellipsis ends the last if text is left over.
    pub(crate) fn wrap(&self, columns: usize, most_rows: usize) -> Vec<Row> {
        let length: usize = self.pieces.iter().map(|(_, text)| text.len()).sum();
        if length <= columns {
            return vec![self.clone()];
        }
        let characters: Vec<(Tint, char)> = (self.pieces.iter())
            .flat_map(|(tint, text)| text.chars().map(move |character| (*tint, character)))
            .take(columns * most_rows + 1)
            .collect();
        let leading = characters.iter().take_while(|&&(_, character)| character == ' ').count();
        let hanging = " ".repeat((leading + HANGING_INDENT).min(columns / 2));

        let mut rows = Vec::new();
        let mut rest = characters.as_slice();
        while !rest.is_empty() && rows.len() < most_rows {
            let mut row = if rows.is_empty() {
                Row { number: self.number, ..Row::default() }
            } else {
                Row::new(Tint::Plain, &hanging)
            };
            let (taken, left) = rest.split_at(break_point(rest, columns - row.width()));
            for &(tint, character) in taken {
                row.push(tint, character.encode_utf8(&mut [0; 4]));
            }
            rest = left;
            if !rest.is_empty() && rows.len() + 1 == most_rows {
                row.push(Tint::Muted, "…");
            }
            rows.push(row);
        }
        rows
    }
}

/// The text as a [`Row`] shows it.
pub(crate) fn printable(text: &str) -> String {
    Row::new(Tint::Plain, text).text()
}

/// How many characters go on a row of `columns`, with room kept for an ellipsis if not all do.
fn break_point(characters: &[(Tint, char)], columns: usize) -> usize {
    let fitting = |columns: usize| {
        let mut width = 0;
        let fits = |&&(_, character): &&(Tint, char)| {
            width += character.width().unwrap_or(1).max(1);
            width <= columns
        };
        characters.iter().take_while(fits).count()
    };
    if fitting(columns) == characters.len() {
        return characters.len();
    }
    let most = fitting(columns - 1);
    let after = |marks: &str| {
        let at =
            characters[..most].iter().rposition(|&(_, character)| marks.contains(character))?;
        (at >= most / 2).then_some(at + 1)
    };
    after(" ").or_else(|| after("([{,.")).unwrap_or(most)
}

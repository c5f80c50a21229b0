//! The text of a box, wrapped to size: the same in SVG, DOT and Mermaid.

use crate::overlay::Overlay;
use crate::picture::{Edge, Node, Picture};
use crate::row::{Row, Tint};

pub(crate) const MAX_COLUMNS: usize = 80;
/// The most rows that one line of text may wrap to.
const MAX_WRAPS: usize = 4;
const MIN_FACT_COLUMNS: usize = 44;
const MAX_FACT_ROWS: usize = 12;
const MAX_LABEL_COLUMNS: usize = 32;
const NOTE_MARK: &str = "  « ";

pub(crate) struct Contents {
    /// What the overlay says, above the code.
    pub(crate) facts: Vec<Row>,
    pub(crate) code: Vec<Row>,
    /// For each row of `code`, the node's row that it is a part of.
    pub(crate) origins: Vec<usize>,
    /// The digits of the largest number in the margin.
    pub(crate) margin: usize,
}

impl Contents {
    pub(crate) fn of(picture: &Picture, node: &Node) -> Self {
        Self::within(MAX_COLUMNS, picture, node)
    }

    pub(crate) fn within(columns: usize, picture: &Picture, node: &Node) -> Self {
        let rows = node.rows.iter().zip(0..);
        let parts =
            rows.flat_map(|(row, at)| wrapped(row, columns).into_iter().map(move |it| (it, at)));
        let (code, origins): (Vec<Row>, _) = parts.unzip();
        let largest = code.iter().filter_map(|row| row.number).max();
        let margin = largest.map_or(0, |number| number.to_string().len());
        let mut contents = Self { facts: Vec::new(), code, origins, margin };
        if let (Some(name), Some(Overlay { facts, .. })) = (picture.overlay, &node.facts) {
            let mut row = Row::new(Tint::Muted, &format!("{name}: "));
            row.push(Tint::Fact, &if facts.is_empty() { "∅".to_owned() } else { facts.join(", ") });
            contents.facts = row.wrap(contents.columns().max(MIN_FACT_COLUMNS), MAX_FACT_ROWS);
        }
        contents
    }

    /// The columns before the code: the margin and a gap.
    pub(crate) const fn indent(&self) -> usize {
        if self.margin == 0 { 0 } else { self.margin + 2 }
    }

    pub(crate) fn columns(&self) -> usize {
        let code = self.code.iter().map(|row| self.indent() + row.width());
        code.chain(self.facts.iter().map(Row::width)).max().unwrap_or(0)
    }

    /// Every row as plain text, its number included.
    pub(crate) fn lines(&self) -> impl Iterator<Item = String> {
        let code = self.code.iter().map(|row| {
            let number = row.number.map(|number| format!("{number:0$}", self.margin));
            format!("{:2$}{}", number.unwrap_or_default(), row.text(), self.indent())
        });
        self.facts.iter().map(Row::text).chain(code)
    }
}

/// The rows that show one. Its note follows the text where that fits, and else stands below it.
fn wrapped(row: &Row, columns: usize) -> Vec<Row> {
    let mut rows = row.wrap(columns, MAX_WRAPS);
    let Some(note) = &row.note else { return rows };
    let note = Row::new(Tint::Fact, &format!("{NOTE_MARK}{note}"));
    match rows.last_mut().filter(|last| last.width() + note.width() <= columns) {
        Some(last) => last.push(Tint::Fact, &note.text()),
        None => rows.extend(note.wrap(columns, MAX_WRAPS)),
    }
    rows
}

/// The words beside an edge, cut to one short row.
pub(crate) fn caption(edge: &Edge) -> Option<Row> {
    Row::new(Tint::Plain, &edge.caption()?).wrap(MAX_LABEL_COLUMNS, 1).pop()
}

/// A picture's title, cut to one row.
pub(crate) fn title(picture: &Picture) -> Row {
    picture.title().wrap(2 * MAX_COLUMNS, 1).pop().unwrap_or_default()
}

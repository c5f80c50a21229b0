//! Emitted text, and where each part of it came from.
//!
//! An expression carries its span between control characters, which nothing else in the text can
//! be, until [`render`] takes them out and notes the columns.

use std::fmt::{self, Display};

use anabranch_ir::{Span, Variable};

use crate::Expression;

const OPEN: char = '\u{1}';
const START: char = '\u{2}';
const CLOSE: char = '\u{3}';

/// A Python expression. `Display` gives it in a form that is safe as any operand.
#[derive(Clone, Default)]
pub(crate) struct Expr {
    pub(crate) text: String,
    /// It binds less tightly than a call.
    pub(crate) loose: bool,
    /// Python's compiler may know its type.
    pub(crate) literal: bool,
    /// How many operations nest in it.
    pub(crate) depth: u32,
    /// A shorter expression that has the same truth.
    pub(crate) test: Option<String>,
    /// The native variable that it reads, if that is all it does.
    pub(crate) variable: Option<Variable>,
    /// An augmented assignment that also stores it in this variable. Only in that form does
    /// CPython grow a string in place.
    pub(crate) update: Option<(Variable, String, Span)>,
}

impl Expr {
    pub(crate) fn atom(text: impl Display) -> Self {
        Self { text: text.to_string(), ..Self::default() }
    }

    pub(crate) fn loose(text: impl Display) -> Self {
        Self { loose: true, ..Self::atom(text) }
    }

    pub(crate) fn literal(text: impl Display) -> Self {
        Self { literal: true, ..Self::atom(text) }
    }

    /// For places where the compiler would warn of a literal, as in `x is 1` or `[]()`.
    pub(crate) fn opaque(&self) -> String {
        if self.literal { format!("({self} if 1 else 0)") } else { self.to_string() }
    }
}

impl Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.loose { write!(f, "({})", self.text) } else { f.write_str(&self.text) }
    }
}

pub(crate) fn join(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

pub(crate) fn tuple(items: impl IntoIterator<Item = impl Display>) -> String {
    let items: Vec<_> = items.into_iter().collect();
    format!("({}{})", join(&items, ", "), if items.len() == 1 { "," } else { "" })
}

struct Line {
    indent: usize,
    text: String,
    span: Span,
}

/// Statements, and the indentation of the next one.
#[derive(Default)]
pub(crate) struct Lines {
    lines: Vec<Line>,
    indent: usize,
}

impl Lines {
    pub(crate) fn push(&mut self, text: impl Display, span: Span) {
        self.lines.push(Line { indent: self.indent, text: text.to_string(), span });
    }

    /// Adds a line that stands for nothing in the original.
    pub(crate) fn glue(&mut self, text: impl Display) {
        self.push(text, Span::NONE);
    }

    /// Adds glue that opens a suite.
    pub(crate) fn open(&mut self, header: impl Display) {
        self.glue(header);
        self.indent();
    }

    pub(crate) fn indent(&mut self) {
        self.indent += 1;
    }

    pub(crate) fn close(&mut self) {
        self.indent -= 1;
    }

    pub(crate) fn depth(&self) -> usize {
        self.indent
    }

    pub(crate) fn append(&mut self, other: Lines) {
        let base = self.indent;
        let shifted = other.lines.into_iter().map(|it| Line { indent: it.indent + base, ..it });
        self.lines.extend(shifted);
    }

    /// Adds glue that opens a suite, and the suite.
    pub(crate) fn suite(&mut self, header: impl Display, body: Lines) {
        self.open(header);
        self.append(body);
        self.close();
    }
}

/// The spans of marked expressions.
#[derive(Default)]
pub(crate) struct Marks(Vec<Span>);

impl Marks {
    /// `text` must be one whole expression.
    pub(crate) fn mark(&mut self, text: &str, span: Span) -> String {
        self.0.push(span);
        format!("{OPEN}{}{START}{text}{CLOSE}", self.0.len() - 1)
    }
}

/// The source, the span of each of its lines, and its marked expressions.
pub(crate) fn render(lines: &Lines, marks: &Marks) -> (String, Vec<Span>, Vec<Expression>) {
    let (mut source, mut expressions, mut open) = (String::new(), Vec::new(), Vec::new());
    for (number, line) in (1..).zip(&lines.lines) {
        let start = source.len();
        source.extend(std::iter::repeat_n("    ", line.indent));
        let mut characters = line.text.chars();
        while let Some(character) = characters.next() {
            let here = (source.len() - start) as u32;
            match character {
                OPEN => {
                    let digits = characters.by_ref().map_while(|it| it.to_digit(10));
                    open.push((here, digits.fold(0, |sum, digit| sum * 10 + digit as usize)));
                }
                CLOSE => expressions.extend(open.pop().map(|(column, index)| Expression {
                    emitted: Span { line: number, column, end_line: number, end_column: here },
                    original: marks.0[index],
                })),
                _ => source.push(character),
            }
        }
        source.push('\n');
    }
    (source, lines.lines.iter().map(|line| line.span).collect(), expressions)
}

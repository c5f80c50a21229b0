//! Cuts source text into simple statements and the headers of compound ones.

use std::ops::Range;

use super::tokens::{Token, tokens};

/// The first word of a statement, as far as pictures care.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Keyword {
    /// `if` or `elif`.
    If,
    While,
    For,
    Try,
    /// `except` or `case`.
    Clause,
    Finally,
    With,
    Return,
    /// `break` or `continue`.
    Jump,
    /// Any other header.
    Compound,
    /// Any other statement.
    Simple,
}

impl Keyword {
    fn of(word: &str, rest: &str) -> Self {
        let is_soft_keyword = || !rest.trim_start().starts_with([':', '.', '=', ',']);
        match word {
            "if" | "elif" => Self::If,
            "while" => Self::While,
            "for" => Self::For,
            "try" => Self::Try,
            "except" => Self::Clause,
            "case" if is_soft_keyword() => Self::Clause,
            "match" if is_soft_keyword() => Self::Compound,
            "finally" => Self::Finally,
            "with" => Self::With,
            "return" => Self::Return,
            "break" | "continue" => Self::Jump,
            "else" | "def" | "class" | "@" => Self::Compound,
            _ => Self::Simple,
        }
    }

    const fn has_suite(self) -> bool {
        !matches!(self, Self::Return | Self::Jump | Self::Simple)
    }
}

/// A simple statement, or a header up to its colon. Decorators belong to their definition.
#[derive(Clone, Debug)]
pub(crate) struct Statement {
    pub(crate) range: Range<usize>,
    pub(crate) keyword: Keyword,
    /// The statements under this header, at any depth.
    pub(crate) suite: Range<usize>,
    /// Where the last statement of its logical line ends.
    pub(super) line_end: usize,
    /// Greater than that of the header above it.
    indent: usize,
}

pub(super) fn statements(text: &str) -> Vec<Statement> {
    let mut statements: Vec<Statement> = Vec::new();
    let mut open: Option<Statement> = None;
    let (mut brackets, mut lambdas) = (0_usize, 0_usize);
    let (mut line_start, mut first_of_line) = (0, 0);
    // The indentation of a statement that follows another on its line.
    let mut inline_indent = None;

    for (token, range) in tokens(text).chain([(Token::Newline, text.len()..text.len())]) {
        let word = &text[range.clone()];
        let is_decorated =
            open.as_ref().is_some_and(|open| text[open.range.start..].starts_with('@'));
        match token {
            Token::Comment => {}
            Token::Newline if (brackets > 0 || is_decorated) && range.start < text.len() => {}
            Token::Newline => {
                statements.extend(open.take());
                let line_end = statements.last().map_or(0, |last| last.range.end);
                for statement in &mut statements[first_of_line..] {
                    statement.line_end = line_end;
                }
                (line_start, first_of_line, inline_indent) = (range.end, statements.len(), None);
            }
            Token::Symbol(b';') if brackets == 0 => {
                inline_indent = open.as_ref().map(|open| open.indent);
                statements.extend(open.take());
            }
            _ => {
                let keyword = || Keyword::of(word, &text[range.end..]);
                let statement = open.get_or_insert_with(|| {
                    lambdas = 0;
                    let margin = || text[line_start..range.start].rsplit('\x0c').next();
                    Statement {
                        range: range.clone(),
                        keyword: keyword(),
                        suite: 0..0,
                        line_end: 0,
                        indent: inline_indent.unwrap_or_else(|| margin().map_or(0, str::len)),
                    }
                });
                if &text[statement.range.clone()] == "async" {
                    statement.keyword = keyword();
                }
                statement.range.end = range.end;
                match token {
                    Token::Symbol(b'(' | b'[' | b'{') => brackets += 1,
                    Token::Symbol(b')' | b']' | b'}') => brackets = brackets.saturating_sub(1),
                    _ if brackets > 0 => {}
                    Token::Name if word == "lambda" => lambdas += 1,
                    Token::Symbol(b':') if lambdas > 0 => lambdas -= 1,
                    Token::Symbol(b':') if statement.keyword.has_suite() => {
                        inline_indent = Some(statement.indent + 1);
                        statements.extend(open.take());
                    }
                    _ => {}
                }
            }
        }
    }
    find_suites(&mut statements);
    statements
}

fn find_suites(statements: &mut [Statement]) {
    for index in (0..statements.len()).rev() {
        let mut end = index + 1;
        while let Some(next) = statements.get(end)
            && next.indent > statements[index].indent
        {
            end = next.suite.end;
        }
        statements[index].suite = index + 1..end;
    }
}

//! Reads a file that has syntax errors, by blanking the statements that hold them.
//!
//! Lowering never sees a broken tree, and every position stays what it was.

use std::ops::Range;

use anabranch_ir::{Function, SourceText, Span};
use ruff_python_ast::token::{Token, TokenKind};
use ruff_text_size::Ranged;

use crate::comments::Layout;
use crate::error::{Error, ErrorKind, Fault};
use crate::{Options, lower_with_layout, parse};

/// Each attempt parses the file again, so their number falls as the file grows.
const MAX_ATTEMPTS: usize = 48;
const MAX_BYTES_PARSED: usize = 64 << 20;

/// As much of a file as is valid.
#[non_exhaustive]
pub struct Reading {
    /// The module's body, without the skipped statements.
    pub module: Function,
    /// Its comments, if they were asked for.
    pub layout: Layout,
    /// The syntax errors, in order.
    pub errors: Vec<Error>,
    /// The statements that were left out because of them.
    pub skipped: Vec<Span>,
}

/// Lowers a module, and leaves out each statement that has a syntax error.
///
/// # Errors
///
/// The text is past one of the [`limits`](crate::limits).
pub fn read(
    source: &SourceText<'_>,
    options: &Options<'_>,
    wants_layout: bool,
) -> Result<Reading, Error> {
    let (mut errors, mut skipped) = (Vec::new(), Vec::<Range<usize>>::new());
    let mut blanked: Option<String> = None;
    let mut attempts = (MAX_BYTES_PARSED / (1 + source.as_str().len())).min(MAX_ATTEMPTS);
    loop {
        let text = blanked.as_deref().unwrap_or(source.as_str());
        let fault = match lower_with_layout(text, source, options, wants_layout) {
            Ok((module, layout)) => {
                errors.sort_by_key(|error: &Error| (error.line, error.column));
                errors.dedup();
                let skipped = skipped.into_iter().map(|range| source.span(range)).collect();
                return Ok(Reading { module, layout, errors, skipped });
            }
            Err(fault) if fault.kind == ErrorKind::Syntax => fault,
            Err(fault) => return Err(fault.locate(source.as_str())),
        };
        let statements = Statements { text, source, tokens: &parse::tokens(text, false) };
        let mut range = statements.around(&fault);
        let mut placeholder = true;
        if let Some(last) = skipped.pop_if(|last| last.start == range.start) {
            // The same place fails again: first its placeholder goes, and then its parent.
            placeholder = text.as_bytes().get(last.start) != Some(&b'0');
            range = if placeholder { statements.parent(last.start) } else { last };
        } else if !skipped.last().is_some_and(|last| statements.is_left_bare(&range, last)) {
            errors.push(fault.locate(source.as_str()));
        }
        if attempts == 0 || range.is_empty() {
            range = 0..text.len();
        }
        attempts = attempts.saturating_sub(1);
        blanked = Some(blank(text, range.clone(), placeholder));
        skipped.push(range);
    }
}

/// The text with spaces for a range, in which a `0` can stand for the statement.
fn blank(text: &str, range: Range<usize>, placeholder: bool) -> String {
    let spaces = text[range.clone()].bytes().enumerate().map(|(index, byte)| match byte {
        b'\n' => '\n',
        _ if index == 0 && placeholder => '0',
        _ => ' ',
    });
    [&text[..range.start], &spaces.collect::<String>(), &text[range.end..]].concat()
}

/// Finds statements in text that does not parse.
struct Statements<'s> {
    text: &'s str,
    /// It has the same lines as the text.
    source: &'s SourceText<'s>,
    tokens: &'s [Token],
}

impl Statements<'_> {
    /// Where the logical lines start, from the one that holds an offset backwards.
    fn starts_up_to(&self, offset: usize) -> impl Iterator<Item = usize> {
        let is_layout = |kind| matches!(kind, TokenKind::Indent | TokenKind::Dedent);
        let tokens =
            self.tokens.iter().filter(|it| !it.kind().is_trivia() && !is_layout(it.kind()));
        let mut follows_newline = true;
        let starts = tokens.filter(|token| {
            let is_newline = token.kind() == TokenKind::Newline;
            std::mem::replace(&mut follows_newline, is_newline) && !is_newline
        });
        // An error in the margin belongs to the statement after it.
        let offset = offset + margin(self.text.get(offset..).unwrap_or_default());
        let starts = starts.map(|token| token.start().to_usize()).take_while(|&it| it <= offset);
        starts.collect::<Vec<_>>().into_iter().rev()
    }

    fn indent(&self, start: usize) -> usize {
        self.source.span(start..start).column as usize
    }

    fn around(&self, fault: &Fault) -> Range<usize> {
        let mut starts = self.starts_up_to(fault.at.to_usize()).peekable();
        let Some(mut start) = starts.next() else { return 0..0 };
        // A missing body or clause is reported at the statement that follows.
        if fault.message.starts_with("Expected `except`") {
            start = starts.find(|&it| self.text[it..].starts_with("try")).unwrap_or(start);
        } else if let Some(&before) = starts.peek()
            && self.indent(start) <= self.indent(before)
            && self.ends_with_colon(start)
        {
            start = before;
        }
        self.whole(start)
    }

    /// Whether the logical line before a statement ends with a colon.
    fn ends_with_colon(&self, start: usize) -> bool {
        let before =
            &self.tokens[..self.tokens.partition_point(|it| it.start().to_usize() < start)];
        let mut kinds = before.iter().rev().map(Token::kind).filter(|kind| {
            !kind.is_trivia() && !matches!(kind, TokenKind::Newline | TokenKind::Dedent)
        });
        kinds.next() == Some(TokenKind::Colon)
    }

    fn parent(&self, start: usize) -> Range<usize> {
        let outer = self.starts_up_to(start).find(|&it| self.indent(it) < self.indent(start));
        outer.map_or(0..0, |outer| self.whole(outer))
    }

    /// Whether a statement fails only because what was skipped last was its body.
    fn is_left_bare(&self, statement: &Range<usize>, skipped: &Range<usize>) -> bool {
        statement.start < skipped.start
            && self.text.get(statement.end..skipped.end).is_none_or(|it| it.trim().is_empty())
            && self.text.as_bytes().get(skipped.start) == Some(&b' ')
    }

    /// The statement that a logical line is part of, with its decorators, clauses and bodies.
    fn whole(&self, mut start: usize) -> Range<usize> {
        let indent = self.indent(start);
        for before in self.starts_up_to(start).skip(1).filter(|&it| self.indent(it) <= indent) {
            let leads_in = is_clause(&self.text[start..]) || self.text[before..].starts_with('@');
            if self.indent(before) < indent || !leads_in {
                break;
            }
            start = before;
        }
        let first = self.source.span(start..start).line;
        let mut is_decorated = self.text[start..].starts_with('@');
        let mut lines = (first..).map_while(|line| self.source.line_range(line));
        let mut end = lines.next().map_or(start, |line| line.end);
        for line in lines {
            let (text, depth) = (&self.text[line.clone()], margin(&self.text[line.clone()]));
            let code = &text[depth..];
            if (code.is_empty() || code.starts_with('#')) && !self.is_in_token(line.start) {
                continue;
            }
            if depth <= indent
                && !self.is_in_token(line.start)
                && !code.starts_with([')', ']', '}'])
            {
                if depth < indent || !(is_decorated || is_clause(code)) {
                    break;
                }
                is_decorated = code.starts_with('@');
            }
            end = line.end;
        }
        start..end
    }

    /// Whether a token, which can only be a string, reaches from an earlier line over an offset.
    fn is_in_token(&self, offset: usize) -> bool {
        let later = self.tokens.partition_point(|token| token.start().to_usize() < offset);
        self.tokens[..later].last().is_some_and(|token| {
            token.end().to_usize() > offset
                || matches!(token.kind(), TokenKind::FStringMiddle | TokenKind::TStringMiddle)
        })
    }
}

fn margin(text: &str) -> usize {
    text.len() - text.trim_start_matches([' ', '\t', '\x0c']).len()
}

fn is_clause(code: &str) -> bool {
    let word = code.split(|it: char| !it.is_alphanumeric() && it != '_').next();
    matches!(word, Some("elif" | "else" | "except" | "finally"))
}

//! Syntax errors as findings, and the other findings that the skipped statements put in doubt.

use anabranch_check::{Finding, Level, Rule};
use anabranch_ir::Span;

use crate::source_file::Lowered;

pub(crate) fn findings(lowered: &Lowered) -> impl Iterator<Item = Finding> {
    lowered.errors.iter().map(|error| {
        let line = lowered.file.text.line(error.line).unwrap_or_default();
        let offset = |characters: u32| {
            line.char_indices().nth(characters as usize).map_or(line.len(), |it| it.0) as u32
        };
        let span = Span {
            line: error.line,
            column: offset(error.column - 1),
            end_line: error.line,
            end_column: offset(error.column),
        };
        Finding::new(
            Rule::SyntaxError,
            Level::Error,
            &lowered.module,
            span,
            "",
            error.message.clone(),
        )
    })
}

/// Whether a statement that was left out could make a finding untrue.
pub(crate) fn is_in_doubt(lowered: &Lowered, finding: &Finding) -> bool {
    lowered.skipped.iter().any(|&skipped| {
        let text = lowered.file.text.get(skipped).unwrap_or_default();
        let has_word = |words: &[&str]| {
            text.split(|it: char| !it.is_alphanumeric() && it != '_')
                .any(|it| !it.is_empty() && words.contains(&it))
        };
        let holds_it = |span: Span| (span.line..=span.end_line).contains(&skipped.line);
        let is_near = || {
            let mut functions =
                lowered.module.walk().filter(|it| it.info.qualname == finding.function);
            functions.any(|it| holds_it(it.info.span) || it.info.span.end_line + 1 == skipped.line)
        };
        match finding.rule {
            Rule::UndefinedName => may_bind(text, &finding.name) || text.contains("import *"),
            Rule::Unbound | Rule::PossiblyUnbound if skipped.column == 0 && !is_near() => {
                has_word(&[&finding.name])
                    && !text.starts_with("def ")
                    && !text.starts_with("class ")
            }
            _ => {
                (has_word(&[
                    &finding.name,
                    "return",
                    "raise",
                    "break",
                    "continue",
                    "yield",
                    "locals",
                ]) || finding.name.contains('.'))
                    && is_near()
            }
        }
    })
}

/// Whether a text has a name anywhere but as an attribute, or before a call, a dot or a subscript.
fn may_bind(text: &str, name: &str) -> bool {
    let is_in_a_word = |it: char| it.is_alphanumeric() || it == '_';
    text.match_indices(name).any(|(start, _)| {
        let (before, after) = (&text[..start], &text[start + name.len()..]);
        let is_declared =
            before.contains("import ") || ["def ", "class "].iter().any(|it| before.ends_with(it));
        !before.ends_with(|it| is_in_a_word(it) || it == '.')
            && !after.starts_with(is_in_a_word)
            && (is_declared || !after.starts_with(['(', '.', '[']))
    })
}

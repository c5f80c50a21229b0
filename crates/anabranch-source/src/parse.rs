//! Text to Ruff's syntax tree, within the limits.

use anabranch_ir::PythonVersion;
use ruff_python_ast::token::{Token, TokenKind};
use ruff_python_ast::{ModModule, Stmt};
use ruff_python_parser::{Mode, ParseOptions, Parsed, parse_unchecked};
use ruff_text_size::{Ranged, TextRange, TextSize};

use crate::dialect::Dialect;
use crate::error::Fault;
use crate::{nesting, stack};

/// A module that parsed without error.
pub(crate) struct Tree(Parsed<ModModule>);

impl Tree {
    /// Parses `text`, and runs `read` on a stack that is deep enough for its tree. With a
    /// `version`, syntax that it lacks is an error.
    pub(crate) fn with<T>(
        text: &str,
        version: Option<PythonVersion>,
        read: impl FnOnce(&Self) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        if let Some(at) = memchr::memchr(0, text.as_bytes()) {
            let at = TextSize::of(&text[..at]);
            return Err(Fault::syntax(at, "source code cannot contain null bytes"));
        }
        stack::reserve(nesting::stack_needed(text)?, || read(&Self::parse(text, version)?))
    }

    fn parse(text: &str, version: Option<PythonVersion>) -> Result<Self, Fault> {
        let target = Dialect::ruff(version.unwrap_or_default());
        let options = ParseOptions::from(Mode::Module).with_target_version(target);
        let mut parsed = parse_unchecked(text, options.clone());
        if parsed.has_invalid_syntax()
            && target.minor >= 15
            && let Some(text) = without_plus_in_patterns(text, parsed.tokens())
        {
            parsed = parse_unchecked(&text, options);
        }
        if let Some(error) = parsed.errors().iter().min_by_key(|error| error.location.start()) {
            return Err(Fault::syntax(error.location.start(), &error.error));
        }
        if let (Some(error), Some(_)) = (parsed.unsupported_syntax_errors().first(), version) {
            return Err(Fault::syntax(error.start(), error));
        }
        Ok(Self(parsed.try_into_module().expect("a module was asked for")))
    }

    pub(crate) fn body(&self) -> &[Stmt] {
        &self.0.syntax().body
    }

    pub(crate) fn comments(&self) -> impl Iterator<Item = TextRange> {
        self.tokens().iter().filter(|token| token.kind() == TokenKind::Comment).map(Ranged::range)
    }

    pub(crate) fn tokens(&self) -> &[Token] {
        self.0.tokens()
    }
}

/// The tokens of text that may not parse. Text past the limits has none.
pub(crate) fn tokens(text: &str, has_magics: bool) -> Vec<Token> {
    let options = ParseOptions::from(if has_magics { Mode::Ipython } else { Mode::Module });
    let read = |needed| stack::reserve(needed, || parse_unchecked(text, options).tokens().to_vec());
    nesting::stack_needed(text).map(read).unwrap_or_default()
}

/// Python 3.15 allows `case +1`, which this version of Ruff does not parse. The sign changes
/// nothing, so this gives the text with a space in its place, if there is one.
fn without_plus_in_patterns(text: &str, tokens: &[Token]) -> Option<String> {
    use TokenKind as T;
    let mut blanked = None;
    let tokens: Vec<_> = tokens.iter().filter(|token| !token.kind().is_trivia()).collect();
    let (mut in_pattern, mut at_start) = (false, true);
    for window in tokens.windows(3) {
        let [before, sign, after] = [0, 1, 2].map(|index| window[index].kind());
        in_pattern |= at_start && &text[window[0].range()] == "case";
        in_pattern &= !matches!(before, T::Newline | T::If);
        at_start = matches!(before, T::Newline | T::Indent | T::Dedent);
        let is_unary = matches!(before, T::Case | T::Vbar | T::Comma | T::Colon | T::Equal)
            || matches!(before, T::Lpar | T::Lsqb | T::Lbrace);
        if in_pattern
            && is_unary
            && sign == T::Plus
            && matches!(after, T::Int | T::Float | T::Complex)
        {
            let copy: &mut String = blanked.get_or_insert_with(|| text.to_owned());
            copy.replace_range(window[1].range().to_std_range(), " ");
        }
    }
    blanked
}

//! The tokens that matter to a program that shows source.

use std::ops::Range;

use ruff_python_ast::token::TokenKind as T;
use ruff_text_size::Ranged;

use crate::parse;

/// What kind of token it is, as far as its colour goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TokenClass {
    /// A keyword. `match`, `case` and `type` count where they are used as one.
    Keyword,
    /// A string, or the literal parts of an f-string or t-string.
    String,
    /// A number.
    Number,
    /// A comment.
    Comment,
    /// A colon outside all brackets. The header of each compound statement ends with one.
    Colon,
}

/// The bytes of each token that has a class, in order. The text need not parse, but past the
/// [`limits`](crate::limits) it has no tokens.
pub fn classify_tokens(text: &str) -> Vec<(Range<usize>, TokenClass)> {
    let mut brackets = 0_usize;
    let classified = parse::tokens(text, false).into_iter().filter_map(|token| {
        let class = match token.kind() {
            T::Lpar | T::Lsqb | T::Lbrace => {
                brackets += 1;
                return None;
            }
            T::Rpar | T::Rsqb | T::Rbrace => {
                brackets = brackets.saturating_sub(1);
                return None;
            }
            T::Colon if brackets == 0 => TokenClass::Colon,
            T::Int | T::Float | T::Complex => TokenClass::Number,
            T::Comment => TokenClass::Comment,
            T::String
            | T::FStringStart
            | T::FStringMiddle
            | T::FStringEnd
            | T::TStringStart
            | T::TStringMiddle
            | T::TStringEnd => TokenClass::String,
            kind if kind.is_keyword() => TokenClass::Keyword,
            _ => return None,
        };
        Some((token.range().to_std_range(), class))
    });
    classified.collect()
}

//! String literals, with the lone surrogates that the parser turns into U+FFFD put back.

use anabranch_ir::Text;
use ruff_python_ast as ast;

const REPLACEMENT: char = char::REPLACEMENT_CHARACTER;

pub(crate) fn string(text: &str, literal: &ast::ExprStringLiteral) -> Text {
    if let [only] = literal.value.as_slice()
        && !may_hide_surrogates(&only.value, &text[only.content_range()])
    {
        return only.as_str().into();
    }
    let mut bytes = Vec::with_capacity(literal.value.len());
    literal.value.iter().for_each(|part| push_literal(&mut bytes, text, part));
    text_of(&bytes)
}

/// The string of bytes that this module has gathered.
pub(crate) fn text_of(bytes: &[u8]) -> Text {
    Text::from_bytes(bytes).expect("only whole code points are gathered")
}

pub(super) fn push_literal(bytes: &mut Vec<u8>, text: &str, literal: &ast::StringLiteral) {
    let is_raw = literal.flags.prefix().is_raw();
    push_value(bytes, &literal.value, &text[literal.content_range()], is_raw);
}

/// Appends `value`, which the parser decoded from `source`.
pub(super) fn push_value(bytes: &mut Vec<u8>, value: &str, source: &str, is_raw: bool) {
    if is_raw || !may_hide_surrogates(value, source) {
        return bytes.extend(value.as_bytes());
    }
    let mut originals = replaced_code_points(source);
    let points = value.chars().map(|it| match it {
        REPLACEMENT => originals.next().unwrap_or(REPLACEMENT.into()),
        _ => it.into(),
    });
    bytes.extend(Text::from_code_points(points).iter().flat_map(Text::as_bytes));
}

fn may_hide_surrogates(value: &str, source: &str) -> bool {
    value.len() < source.len() && !value.is_ascii() && value.contains(REPLACEMENT)
}

/// What stands in the source for each U+FFFD of the decoded value.
fn replaced_code_points(source: &str) -> impl Iterator<Item = u32> {
    let mut chars = source.chars();
    let escapes = std::iter::from_fn(move || {
        let first = chars.next()?;
        if first != '\\' {
            return Some(Some(first.into()));
        }
        let (kind, rest) = (chars.next()?, chars.as_str());
        let hexadecimal = |digits| u32::from_str_radix(rest.get(..digits)?, 16).ok();
        let name = "{REPLACEMENT CHARACTER}";
        let is_named = || rest.get(..name.len()).is_some_and(|it| it.eq_ignore_ascii_case(name));
        Some(match kind {
            'u' => hexadecimal(4),
            'U' => hexadecimal(8),
            'N' if is_named() => Some(REPLACEMENT.into()),
            other => Some(other.into()),
        })
    });
    escapes.flatten().filter(|&point| char::from_u32(point).is_none_or(|it| it == REPLACEMENT))
}

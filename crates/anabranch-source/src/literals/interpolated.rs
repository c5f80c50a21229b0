//! F-strings and t-strings, as a flat list of text and fields.

use std::borrow::Cow;

use anabranch_ir::Conversion;
use ruff_python_ast::{self as ast, ConversionFlag, FStringPart, InterpolatedStringElement};
use ruff_text_size::Ranged;

use super::strings::{push_literal, push_value};
use crate::parse::Tree;

/// A part of an interpolated string. Two literals never follow one another, and none is empty.
pub(crate) enum Piece<'a> {
    Literal(Vec<u8>),
    Field(Field<'a>),
}

/// `{expression!conversion:spec}`
#[derive(Clone, Copy)]
pub(crate) struct Field<'a> {
    pub(crate) element: &'a ast::InterpolatedElement,
    is_raw: bool,
}

pub(crate) fn pieces_of_fstring<'a>(text: &str, string: &'a ast::ExprFString) -> Vec<Piece<'a>> {
    let mut pieces = Pieces::default();
    for part in &string.value {
        match part {
            FStringPart::Literal(literal) => push_literal(&mut pieces.literal, text, literal),
            FStringPart::FString(it) => pieces.add(text, &it.elements, it.flags.prefix().is_raw()),
        }
    }
    pieces.finish()
}

pub(crate) fn pieces_of_tstring<'a>(text: &str, string: &'a ast::ExprTString) -> Vec<Piece<'a>> {
    let mut pieces = Pieces::default();
    for part in &string.value {
        pieces.add(text, &part.elements, part.flags.prefix().is_raw());
    }
    pieces.finish()
}

impl<'a> Field<'a> {
    pub(crate) fn conversion(self) -> Conversion {
        let element = self.element;
        match element.conversion {
            ConversionFlag::Str => Conversion::Str,
            ConversionFlag::Repr => Conversion::Repr,
            ConversionFlag::Ascii => Conversion::Ascii,
            ConversionFlag::None
                if element.debug_text.is_some() && element.format_spec.is_none() =>
            {
                Conversion::Repr
            }
            ConversionFlag::None => Conversion::Plain,
        }
    }

    pub(crate) fn spec(self, text: &str) -> Option<Vec<Piece<'a>>> {
        let mut pieces = Pieces::default();
        pieces.add(text, &self.element.format_spec.as_ref()?.elements, self.is_raw);
        Some(pieces.finish())
    }

    /// The expression as a t-string's `Interpolation` records it.
    pub(crate) fn expression_text(self, text: &str) -> String {
        let mut rest = &text[self.element.expression.end().to_usize()..];
        loop {
            rest = rest.trim_start_matches(|it: char| it == ')' || it.is_ascii_whitespace());
            match rest.split_once('\n') {
                Some((_, next_line)) if rest.starts_with(['#', '\\']) => rest = next_line,
                _ => break,
            }
        }
        let written = &text[self.element.start().to_usize() + 1..text.len() - rest.len()];
        without_comments(written).trim_end().to_owned()
    }
}

#[derive(Default)]
struct Pieces<'a> {
    done: Vec<Piece<'a>>,
    literal: Vec<u8>,
}

impl<'a> Pieces<'a> {
    fn add(&mut self, text: &str, elements: &'a [InterpolatedStringElement], is_raw: bool) {
        for element in elements {
            match element {
                InterpolatedStringElement::Literal(literal) => {
                    push_value(&mut self.literal, &literal.value, &text[literal.range], is_raw);
                }
                InterpolatedStringElement::Interpolation(element) => {
                    if let Some(debug) = &element.debug_text {
                        self.literal.extend(debug_text(debug).as_bytes());
                    }
                    self.end_literal();
                    self.done.push(Piece::Field(Field { element, is_raw }));
                }
            }
        }
    }

    fn end_literal(&mut self) {
        if !self.literal.is_empty() {
            self.done.push(Piece::Literal(std::mem::take(&mut self.literal)));
        }
    }

    fn finish(mut self) -> Vec<Piece<'a>> {
        self.end_literal();
        self.done
    }
}

/// The `x = ` of `{x = }`.
fn debug_text(debug: &ast::DebugText) -> String {
    let around = |text: &str| {
        let lines = text.split('\n').map(|line| line.split('#').next().unwrap_or(line));
        lines.collect::<Vec<_>>().join("\n")
    };
    around(debug.leading()) + &without_comments(debug.expression()) + &around(debug.trailing())
}

/// An expression, less the comments that it may hold from Python 3.12.
fn without_comments(field: &str) -> Cow<'_, str> {
    if !field.contains('#') || !field.contains('\n') {
        return Cow::Borrowed(field);
    }
    let bracketed = format!("({field})");
    let comments = Tree::with(&bracketed, None, |tree| Ok(tree.comments().collect::<Vec<_>>()));
    let (mut kept, mut start) = (String::new(), 1);
    for comment in comments.into_iter().flatten() {
        kept += &bracketed[start..comment.start().to_usize()];
        start = comment.end().to_usize();
    }
    kept += bracketed.get(start..=field.len()).unwrap_or_default();
    Cow::Owned(kept)
}

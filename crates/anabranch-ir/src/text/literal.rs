//! Constants, strings and names as text, in both directions.

use std::fmt::{self, Display, Formatter, Write};

use num_bigint::{BigInt, Sign};

use super::cursor::{Cursor, Parsed};
use super::is_word_character;
use crate::constant::{Builtin, Constant, MAX_CONSTANT_DEPTH, Real, Text};

/// Decimal conversion takes quadratic time, so longer integers are written in hexadecimal.
const MAX_DECIMAL_DIGITS: usize = 4300;

/// The stack that a constant of the greatest depth needs, with room to spare.
const CONSTANT_STACK: usize = 1 << 20;

/// As in the text form, which is close to Python's `repr`.
impl Display for Constant {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("None"),
            Self::Ellipsis => f.write_str("..."),
            Self::Bool(truth) => f.write_str(if *truth { "True" } else { "False" }),
            Self::Int(number) => write!(f, "{number}"),
            Self::BigInt(number) if number.bits() > 3 * MAX_DECIMAL_DIGITS as u64 => {
                write!(f, "{:#x}", **number)
            }
            Self::BigInt(number) => write!(f, "{number}"),
            Self::Float(number) => write!(f, "{}", real(*number)),
            Self::Complex(a, b) => write!(f, "complex({}, {})", real(*a), real(*b)),
            Self::Str(text) => write!(f, "{}", quoted(text)),
            Self::Bytes(bytes) => write!(f, "b\"{}\"", bytes.escape_ascii()),
            Self::Tuple(items) if items.len() == 1 => write!(f, "({},)", nested(&items[..])),
            Self::Tuple(items) => write!(f, "({})", nested(&items[..])),
            Self::FrozenSet(items) => write!(f, "frozenset({})", nested(&items[..])),
            Self::Slice(parts) => write!(f, "slice({})", nested(&parts[..])),
            Self::FrozenDict(entries) => {
                let entries = entries.iter().map(|(key, value)| {
                    fmt::from_fn(move |f| with_stack(|| write!(f, "{key}: {value}")))
                });
                write!(f, "frozendict({})", commas(entries))
            }
            Self::Builtin(builtin) => write!(f, "{builtin}"),
        }
    }
}

fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(32 << 10, CONSTANT_STACK, work)
}

fn nested(items: &[Constant]) -> impl Display {
    fmt::from_fn(move |f| with_stack(|| commas(items.iter()).fmt(f)))
}

pub(super) fn commas(items: impl Iterator<Item = impl Display> + Clone) -> impl Display {
    fmt::from_fn(move |f| {
        for (index, item) in items.clone().enumerate() {
            write!(f, "{}{item}", if index == 0 { "" } else { ", " })?;
        }
        Ok(())
    })
}

fn real(Real(number): Real) -> impl Display {
    fmt::from_fn(move |f| match number.is_nan() {
        true => write!(f, "nan({:#x})", number.to_bits()),
        false => write!(f, "{number:?}"),
    })
}

pub(super) fn quoted(text: &Text) -> impl Display {
    fmt::from_fn(|f| write_string(f, text.code_points()))
}

pub(super) fn quoted_str(text: &str) -> impl Display {
    fmt::from_fn(|f| write_string(f, text.chars().map(u32::from)))
}

/// A name, in quotes unless it is a word that nobody would take for a number or a value.
pub(super) fn name(text: &str) -> impl Display {
    let is_word = text.chars().all(is_word_character)
        && text.starts_with(|first: char| !first.is_ascii_digit())
        && text.strip_prefix('v').is_none_or(|digits| digits.parse::<u32>().is_err());
    fmt::from_fn(move |f| if is_word { f.write_str(text) } else { quoted_str(text).fmt(f) })
}

fn write_string(f: &mut Formatter<'_>, points: impl Iterator<Item = u32>) -> fmt::Result {
    f.write_char('"')?;
    for point in points {
        match char::from_u32(point) {
            Some(c @ ('"' | '\\' | '\n' | '\r' | '\t')) => write!(f, "{}", c.escape_debug())?,
            Some(c) if c == '\'' || c.escape_debug().len() == 1 => f.write_char(c)?,
            _ if point <= 0xFF => write!(f, "\\x{point:02x}")?,
            _ if point <= 0xFFFF => write!(f, "\\u{point:04x}")?,
            _ => write!(f, "\\U{point:08x}")?,
        }
    }
    f.write_char('"')
}

impl Cursor<'_> {
    pub(super) fn text(&mut self) -> Parsed<Text> {
        let start = *self;
        Text::from_code_points(self.code_points()?)
            .map_or_else(|| start.fail("the string has a code point above U+10FFFF"), Ok)
    }

    fn code_points(&mut self) -> Parsed<Vec<u32>> {
        let Some(inside) = self.rest().strip_prefix('"') else {
            return self.expected("a string");
        };
        let mut characters = inside.chars();
        let mut points = Vec::new();
        loop {
            let point = match characters.next() {
                None => return self.fail("the string does not end on its line"),
                Some('"') => break,
                Some('\\') => read_escape(&mut characters),
                Some(character) => Some(character.into()),
            };
            points.push(point.map_or_else(|| self.fail("the string has a bad escape"), Ok)?);
        }
        self.advance(self.rest().len() - characters.as_str().len());
        Ok(points)
    }

    pub(super) fn constant(&mut self) -> Parsed<Constant> {
        self.constant_at(0)
    }

    fn constant_at(&mut self, depth: usize) -> Parsed<Constant> {
        if depth > MAX_CONSTANT_DEPTH {
            return self.fail(format!("constants nest more than {MAX_CONSTANT_DEPTH} deep"));
        }
        let item = |cursor: &mut Self| with_stack(|| cursor.constant_at(depth + 1));
        let start = *self;
        Ok(if self.rest().starts_with('"') {
            Constant::Str(self.text()?)
        } else if self.rest().starts_with("b\"") {
            self.advance(1);
            let bytes: Result<_, _> = self.code_points()?.into_iter().map(u8::try_from).collect();
            Constant::Bytes(bytes.or_else(|_| start.fail("a byte is above 255"))?)
        } else if self.eat("(") {
            Constant::Tuple(self.list(")", item)?.into())
        } else if self.eat("frozenset(") {
            Constant::FrozenSet(self.list(")", item)?.into())
        } else if self.eat("frozendict(") {
            let entries = self.list(")", |cursor| {
                let key = item(cursor)?;
                cursor.expect(":")?;
                Ok((key, item(cursor)?))
            });
            Constant::FrozenDict(entries?.into())
        } else if self.eat("slice(") {
            let parts = <[_; 3]>::try_from(self.list(")", item)?);
            Constant::Slice(parts.or_else(|_| start.fail("a slice has three parts"))?.into())
        } else if self.eat("complex(") {
            match self.list(")", item)?[..] {
                [Constant::Float(a), Constant::Float(b)] => Constant::Complex(a, b),
                _ => return start.fail("a complex number has two floats"),
            }
        } else if self.eat("nan(0x") {
            let bits = self.require("bits", |word| u64::from_str_radix(word, 16).ok())?;
            self.expect(")")?;
            Constant::Float(Real(f64::from_bits(bits)))
        } else if let Some(constant) = self.word_as(named_constant) {
            constant
        } else {
            self.numeric_constant()?
        })
    }

    fn numeric_constant(&mut self) -> Parsed<Constant> {
        let rest = self.rest();
        let is_part = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '-' | '+');
        let token = &rest[..rest.find(|c| !is_part(c)).unwrap_or(rest.len())];
        let (sign, digits) =
            token.strip_prefix('-').map_or((Sign::Plus, token), |digits| (Sign::Minus, digits));
        let integer = |digits: &str, radix| {
            let magnitude = num_bigint::BigUint::parse_bytes(digits.as_bytes(), radix)?;
            Some(Constant::from(BigInt::from_biguint(sign, magnitude)))
        };
        let constant = if let Some(digits) = digits.strip_prefix("0x") {
            integer(digits, 16)
        } else if !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            token.parse().ok().map(|number| Constant::Float(Real(number)))
        } else if digits.len() <= MAX_DECIMAL_DIGITS {
            integer(digits, 10)
        } else {
            return self
                .fail(format!("write more than {MAX_DECIMAL_DIGITS} digits in hexadecimal"));
        };
        let Some(constant) = constant else { return self.expected("a constant") };
        self.advance(token.len());
        Ok(constant)
    }
}

fn named_constant(word: &str) -> Option<Constant> {
    match word {
        "None" => Some(Constant::None),
        "..." => Some(Constant::Ellipsis),
        "True" | "False" => Some(Constant::Bool(word == "True")),
        _ => Builtin::from_word(word).map(Constant::Builtin),
    }
}

fn read_escape(characters: &mut std::str::Chars<'_>) -> Option<u32> {
    let digits = match characters.next()? {
        'n' => return Some('\n'.into()),
        'r' => return Some('\r'.into()),
        't' => return Some('\t'.into()),
        itself @ ('"' | '\'' | '\\') => return Some(itself.into()),
        'x' => 2,
        'u' => 4,
        'U' => 8,
        _ => return None,
    };
    (0..digits).try_fold(0, |point, _| Some(point << 4 | characters.next()?.to_digit(16)?))
}

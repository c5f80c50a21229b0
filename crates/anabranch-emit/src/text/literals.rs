//! Numbers, bytes and the other constants.

use std::fmt::Write;

use anabranch_ir::{Constant, Real};

use super::Printer;
use super::expressions::Level;

/// From 3.11 the compiler refuses a decimal of more than 4,300 digits, and a setting of 640.
const LONGEST_DECIMAL_BITS: u64 = 2000;

/// Whether a character shows as itself. Controls, format characters and most spaces do not.
pub(super) fn is_printable(character: char) -> bool {
    match character {
        ' '..='~' => true,
        other => !other.is_ascii() && other.escape_debug().len() == 1,
    }
}

impl Printer {
    pub(super) fn constant(&mut self, constant: &Constant, level: Level) {
        let start = self.out.len();
        match constant {
            Constant::None => self.put("None"),
            Constant::Ellipsis => self.put("..."),
            Constant::Bool(value) => self.put(if *value { "True" } else { "False" }),
            Constant::Int(number) => _ = write!(self.out, "{number}"),
            Constant::BigInt(number) if number.bits() > LONGEST_DECIMAL_BITS => {
                _ = write!(self.out, "{:#x}", **number)
            }
            Constant::BigInt(number) => _ = write!(self.out, "{number}"),
            Constant::Float(Real(number)) => self.float(*number, false),
            Constant::Complex(_, Real(imaginary)) => self.float(*imaginary, true),
            Constant::Str(text) => self.string("", text.code_points()),
            Constant::Bytes(bytes) => self.string("b", bytes.iter().map(|&byte| byte.into())),
            Constant::Tuple(items) => {
                self.bracketed(level > Level::Tuple || items.len() < 2, |this| {
                    this.list(items.iter(), ", ", |this, it| this.constant(it, Level::Test));
                    this.put(if items.len() == 1 { "," } else { "" });
                })
            }
            _ => unreachable!("other constants are written as expressions"),
        }
        if level > Level::Unary
            && self.out[start..].starts_with('-')
            && !matches!(constant, Constant::Tuple(_))
        {
            self.out.insert(start, '(');
            self.put(")");
        }
    }

    fn float(&mut self, number: f64, is_imaginary: bool) {
        let text = format!("{number:?}").replace("inf", "1e999");
        self.put(if is_imaginary { text.trim_end_matches(".0") } else { &text });
        self.put(if is_imaginary { "j" } else { "" });
    }
}

//! `repr` of strings, bytes and floats.

use std::fmt::Write;

/// Writes a quoted string. With `is_bytes`, everything beyond ASCII is escaped.
pub(super) fn quoted(out: &mut String, points: impl Iterator<Item = u32>, is_bytes: bool) {
    let points: Vec<u32> = points.collect();
    let has = |quote: char| points.contains(&quote.into());
    let quote = if has('\'') && !has('"') { '"' } else { '\'' };
    out.push(quote);
    for &point in &points {
        match char::from_u32(point) {
            Some('\t') => out.push_str("\\t"),
            Some('\n') => out.push_str("\\n"),
            Some('\r') => out.push_str("\\r"),
            Some(special) if special == quote || special == '\\' => out.extend(['\\', special]),
            Some(plain @ ' '..='~') => out.push(plain),
            Some(wide) if !is_bytes && !wide.is_ascii() && is_printable(wide) => out.push(wide),
            _ => {
                _ = match point {
                    ..=0xFF => write!(out, "\\x{point:02x}"),
                    0x100..=0xFFFF => write!(out, "\\u{point:04x}"),
                    _ => write!(out, "\\U{point:08x}"),
                }
            }
        }
    }
    out.push(quote);
}

/// Rust escapes the same categories as Python, and a combining mark that starts a string.
fn is_printable(character: char) -> bool {
    String::from_iter([' ', character]).escape_debug().count() == 2
}

/// Writes a float that is not negative. The imaginary part of a complex has no `.0`.
pub(super) fn float(out: &mut String, number: f64, is_imaginary: bool) {
    let scientific = format!("{number:e}");
    let Some((digits, exponent)) = scientific.split_once('e') else {
        // Infinity has no literal, but this one overflows to it.
        return out.push_str("1e309");
    };
    _ = match exponent.parse().unwrap_or(0) {
        -4..16 if number.fract() == 0.0 && !is_imaginary => write!(out, "{number}.0"),
        -4..16 => write!(out, "{number}"),
        exponent => write!(out, "{digits}e{exponent:+03}"),
    };
}

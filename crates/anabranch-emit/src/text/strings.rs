//! Strings, docstrings, f-strings and t-strings.

use std::fmt::Write;

use anabranch_ir::{BinaryOp, Constant, Conversion, Span, Text};

use super::expressions::Level;
use super::literals::is_printable;
use super::{INDENT, Printer};
use crate::syntax::{Expr, ExprKind, Part};

/// Before 3.12 a field may have to be written several times, and so each one inside it.
const DEEPEST_FIELD: u32 = 32;
const QUOTES: [&str; 4] = ["\"", "'", "\"\"\"", "'''"];

fn text_of(literal: &Expr) -> impl Iterator<Item = u32> {
    let text =
        if let Some(Constant::Str(text)) = literal.as_constant() { Some(text) } else { None };
    text.into_iter().flat_map(Text::code_points)
}

fn conversion_suffix(conversion: Conversion) -> &'static str {
    match conversion {
        Conversion::Plain => "",
        Conversion::Str => "!s",
        Conversion::Repr => "!r",
        Conversion::Ascii => "!a",
    }
}

impl Printer {
    fn escaped(&mut self, point: u32, quote: &str, is_bytes: bool) {
        let character = char::from_u32(point).filter(|it| it.is_ascii() || !is_bytes);
        match character {
            Some('\n') => self.put("\\n"),
            Some('\r') => self.put("\\r"),
            Some('\t') => self.put("\\t"),
            Some(it) if it == '\\' || quote.starts_with(it) => self.out.extend(['\\', it]),
            Some(it) if is_printable(it) => self.out.push(it),
            _ if point <= 0xff => _ = write!(self.out, "\\x{point:02x}"),
            _ if point <= 0xffff => _ = write!(self.out, "\\u{point:04x}"),
            _ => _ = write!(self.out, "\\U{point:08x}"),
        }
    }

    /// Whether a string in the f-strings that are open can have this quote.
    fn is_free(&self, quote: &str) -> bool {
        self.open_quotes.iter().all(|open| !quote.contains(open))
    }

    pub(super) fn string(&mut self, prefix: &str, points: impl Iterator<Item = u32>) {
        let points: Vec<_> = points.collect();
        let is_absent = |quote: &&str| !points.contains(&quote.as_bytes()[0].into());
        let mut free = QUOTES[..2].iter().copied().filter(|quote| self.is_free(quote));
        let quote = free.clone().find(is_absent).or_else(|| free.next()).unwrap_or("'");
        self.out.extend([prefix, quote]);
        points.into_iter().for_each(|point| self.escaped(point, quote, prefix == "b"));
        self.put(quote);
    }

    pub(super) fn docstring(&mut self, text: &Text) {
        let points: Vec<_> = text.code_points().collect();
        let is = |index: usize, character: char| points.get(index) == Some(&character.into());
        // From 3.13 the compiler takes out the margin that all later lines share.
        let starts_text = |index: usize| {
            is(index, '\n')
                && index + 1 < points.len()
                && !is(index + 1, ' ')
                && !is(index + 1, '\n')
        };
        let margin = if self.version.minor() >= 13 && (0..points.len()).any(starts_text) {
            self.indent
        } else {
            0
        };
        self.start_line("\"\"\"");
        for (index, &point) in points.iter().enumerate() {
            match char::from_u32(point) {
                Some('\n') => {
                    self.put("\n");
                    (0..margin * usize::from(!is(index + 1, '\n'))).for_each(|_| self.put(INDENT));
                }
                Some('"') if !is(index + 1, '"') && index + 1 < points.len() => self.put("\""),
                _ => self.escaped(point, "\"", false),
            }
        }
        self.put("\"\"\"\n");
    }

    pub(super) fn interpolated(&mut self, prefix: &str, parts: &[Part]) {
        let start = self.out.len();
        let free: Vec<_> = QUOTES.into_iter().filter(|quote| self.is_free(quote)).collect();
        // Only the outermost string tries every quote, so that nested ones cost no more than once
        // each.
        let is_lenient = self.version.minor() >= 12;
        let is_deep =
            |it: &Part| matches!(it, Part::Field { value, .. } if value.depth > DEEPEST_FIELD);
        let attempts = match !is_lenient && parts.iter().any(is_deep) {
            true => 0,
            false if self.open_quotes.is_empty() => QUOTES.len(),
            false => 1,
        };
        for quote in free.into_iter().chain(is_lenient.then_some("\"")).take(attempts) {
            self.out.extend([prefix, quote]);
            self.open_quotes.push(quote);
            let is_valid = self.parts(parts, quote, 0);
            self.open_quotes.pop();
            if is_valid || is_lenient {
                return self.put(quote);
            }
            self.out.truncate(start);
        }
        let other = self.without_fstring(parts);
        self.expr(&other, Level::Atom);
    }

    /// Tells whether what it wrote is valid before 3.12.
    fn parts(&mut self, parts: &[Part], quote: &str, nesting: u32) -> bool {
        let mut is_valid = true;
        for part in parts {
            let (value, conversion, spec, text) = match part {
                Part::Field { value, conversion, spec, text, .. } => {
                    (value, conversion, spec, text)
                }
                Part::Literal(literal) => {
                    for point in text_of(literal) {
                        match char::from_u32(point) {
                            Some(brace @ ('{' | '}')) if nesting == 0 => {
                                self.out.extend([brace; 2])
                            }
                            Some(brace @ ('{' | '}')) if self.version.minor() >= 12 => {
                                _ = write!(self.out, "\\x{:02x}", u32::from(brace))
                            }
                            other => {
                                is_valid &= !matches!(other, Some('{' | '}'));
                                self.escaped(point, quote, false);
                            }
                        }
                    }
                    continue;
                }
            };
            self.put("{");
            let start = self.out.len();
            match text {
                Some(text) => self.put(text),
                None => self.expr(value, Level::Or),
            }
            let written = &self.out[start..];
            is_valid &= nesting < 2 && !written.contains('\\') && !written.contains(quote);
            if written.starts_with('{') {
                self.out.insert(start, ' ');
            }
            self.put(conversion_suffix(*conversion));
            if let Some(spec) = spec {
                self.put(":");
                is_valid &= self.parts(spec, quote, nesting + 1);
            }
            self.put("}");
        }
        is_valid
    }

    /// An expression with the same value and effects.
    fn without_fstring(&self, parts: &[Part]) -> Expr {
        let string = |text: &str| Expr::literal(text, Span::NONE);
        let converts = |part: &Part| match part {
            Part::Field { conversion, spec, .. } => {
                *conversion != Conversion::Plain && spec.is_none()
            }
            Part::Literal(_) => true,
        };
        // From 3.11 the compiler makes an f-string of this very form.
        if self.version.minor() >= 11 && parts.iter().all(converts) {
            let (mut points, mut values) = (Vec::new(), Vec::new());
            for part in parts {
                match part {
                    Part::Literal(literal) => points.extend(
                        text_of(literal).flat_map(|it| vec![it; 1 + usize::from(it == '%'.into())]),
                    ),
                    Part::Field { value, conversion, .. } => {
                        points.extend(
                            conversion_suffix(*conversion).replace('!', "%").chars().map(u32::from),
                        );
                        values.push(value.clone());
                    }
                }
            }
            let format = Text::from_code_points(points).expect("they are a string's");
            let values = ExprKind::Tuple(values).at(Span::NONE);
            return ExprKind::Binary(
                Expr::literal(Constant::Str(format), Span::NONE),
                BinaryOp::Modulo,
                values,
            )
            .at(Span::NONE);
        }
        let pieces = parts.iter().map(|part| match part {
            Part::Literal(literal) => literal.clone(),
            Part::Field { value, conversion, spec, .. } => {
                let format = format!(
                    "{{{}{}}}",
                    conversion_suffix(*conversion),
                    if spec.is_some() { ":{}" } else { "" }
                );
                let spec = spec.as_ref().map(|spec| self.without_fstring(spec));
                string(&format)
                    .attribute("format")
                    .call([value.clone()].into_iter().chain(spec).collect())
            }
        });
        string("").attribute("join").call(vec![ExprKind::List(pieces.collect()).at(Span::NONE)])
    }
}

//! The text form. `docs/ir.md` has its grammar.

mod cursor;
mod literal;
mod parser;
mod printer;

pub use cursor::ParseError;
pub use parser::parse;
pub use printer::Printer;

/// The version of the text form that [`Printer`] writes. [`parse`] reads it and every earlier one.
pub const TEXT_VERSION: u32 = 1;

const MAGIC: &str = "anabranch-ir";

/// The name that a qualified name implies, which the text leaves out.
fn last_part(qualname: &str) -> &str {
    qualname.rsplit_once('.').map_or(qualname, |(_, name)| name)
}

/// Whether a name may hold this character without quotes.
fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '.' | '<' | '>')
}

//! The largest input that is accepted. Anything larger gets an
//! [`ErrorKind::Limit`](crate::ErrorKind::Limit) error.

/// Bytes in one file.
pub const FILE_BYTES: usize = 16 << 20;

/// Tokens in one file. Memory grows with these, by up to 3 KB for each.
pub const TOKENS: usize = 1_000_000;

/// Levels of nesting in one statement. Each open bracket or block is a level, and so is each
/// operator of an unbroken chain such as `a + b + c` or `a.b.c`.
pub const NESTING: usize = 100_000;

/// Functions, classes, lambdas and comprehensions inside one another.
pub const NESTED_SCOPES: usize = 3_000;

/// F-strings and t-strings inside one another.
pub const NESTED_STRINGS: usize = 1_000;

/// Instructions in a file's extra copies of `finally` blocks and other clean-up code. A file may
/// have one more for each of its bytes.
pub const COPIED_INSTRUCTIONS: usize = 1_000_000;

/// Digits in one decimal integer literal, whose conversion takes quadratic time.
pub const DECIMAL_DIGITS: usize = 100_000;

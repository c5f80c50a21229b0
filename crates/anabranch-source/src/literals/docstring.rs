//! Docstrings, as the compiler stores them.

use anabranch_ir::Text;
use ruff_python_ast::{Expr, Stmt};

use super::strings::{string, text_of};
use crate::dialect::Dialect;

/// The docstring of a body, if its first statement is one.
pub(crate) fn docstring(text: &str, body: &[Stmt], dialect: Dialect) -> Option<Text> {
    let Expr::StringLiteral(literal) = &*body.first()?.as_expr_stmt()?.value else { return None };
    let written = string(text, literal);
    if !dialect.dedents_docstrings() {
        return Some(written);
    }
    let bytes = written.as_bytes();
    if memchr::memchr(b'\t', bytes).is_some() {
        return Some(dedent(&expand_tabs(bytes)));
    }
    let is_plain = !bytes.starts_with(b" ") && memchr::memchr(b'\n', bytes).is_none();
    Some(if is_plain { written } else { dedent(bytes) })
}

fn expand_tabs(bytes: &[u8]) -> Vec<u8> {
    const TAB_STOP: usize = 8;
    let mut expanded = Vec::with_capacity(bytes.len());
    let mut column = 0;
    for &byte in bytes {
        if byte == b'\t' {
            expanded.resize(expanded.len() + TAB_STOP - column % TAB_STOP, b' ');
            column = 0;
            continue;
        }
        expanded.push(byte);
        let starts_character = byte & 0xC0 != 0x80;
        column = if b"\n\r".contains(&byte) { 0 } else { column + usize::from(starts_character) };
    }
    expanded
}

/// Strips the first line's indentation, and that which the other lines share.
fn dedent(bytes: &[u8]) -> Text {
    let indentation = |line: &[u8]| line.iter().take_while(|&&byte| byte == b' ').count();
    let lines = || {
        let ends = memchr::memchr_iter(b'\n', bytes).map(|at| at + 1).chain([bytes.len()]);
        ends.scan(0, |start, end| Some(&bytes[std::mem::replace(start, end)..end]))
    };
    let margins = lines().skip(1).filter_map(|line| {
        Some(indentation(line)).filter(|&width| line.get(width).is_some_and(|&it| it != b'\n'))
    });
    let margin = margins.min().unwrap_or(0);
    let mut dedented = Vec::with_capacity(bytes.len());
    for (index, line) in lines().enumerate() {
        let is_short = line.len() <= margin;
        let cut = if index == 0 || is_short { indentation(line) } else { margin };
        dedented.extend_from_slice(&line[cut..]);
    }
    text_of(&dedented)
}

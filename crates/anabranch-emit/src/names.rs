//! The only way for a function's names and constants into the emitted text.
//!
//! A plain ASCII identifier or a printable ASCII string is written as it is. Anything else gets a
//! placeholder and goes into a table, so that it is never read as code.

use std::collections::BTreeMap;

use anabranch_ir::Constant;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::text::Expr;

const RESERVED: &str = "False None True __debug__ and as assert async await break class continue \
    def del elif else except finally for from global if import in is lambda nonlocal not or pass \
    raise return try while with yield";

/// Whether a name means itself as an identifier, and cannot be one of the emitter's own.
pub(crate) fn is_plain(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && (name == "_" || name.ends_with("__") || !name.ends_with('_'))
        && !RESERVED.split(' ').any(|word| word == name)
}

#[derive(Default)]
pub(crate) struct Names<'a> {
    variables: FxHashSet<&'a str>,
    placeholders: FxHashMap<&'a str, String>,
    /// The identifier of each global, by its name.
    pub(crate) globals: BTreeMap<&'a str, String>,
    pub(crate) renames: Vec<(String, String)>,
    constant_indices: FxHashMap<Constant, usize>,
    pub(crate) constants: Vec<Constant>,
}

impl<'a> Names<'a> {
    /// The identifier for a variable, unless another variable has its name.
    pub(crate) fn claim(&mut self, name: &'a str) -> Option<String> {
        self.variables.insert(name).then(|| self.attribute(name))
    }

    pub(crate) fn attribute(&mut self, name: &'a str) -> String {
        if is_plain(name) {
            return name.to_owned();
        }
        if !self.placeholders.contains_key(name) {
            let placeholder = self.placeholder(name);
            self.placeholders.insert(name, placeholder);
        }
        self.placeholders[name].clone()
    }

    /// Variables must have claimed their names first.
    pub(crate) fn global(&mut self, name: &'a str) -> String {
        if !self.globals.contains_key(name) {
            let is_taken = self.variables.contains(name);
            let identifier = if is_taken { self.placeholder(name) } else { self.attribute(name) };
            self.globals.insert(name, identifier);
        }
        self.globals[name].clone()
    }

    /// Renames one of the emitter's own locals to something that no program can name.
    pub(crate) fn conceal(&mut self, identifier: &str) {
        let name = format!("<{}>", identifier.trim_end_matches('_'));
        self.renames.push((identifier.to_owned(), name));
    }

    /// A new identifier, which gets this name once it is compiled.
    pub(crate) fn placeholder(&mut self, name: &str) -> String {
        let placeholder = format!("n{}_", self.renames.len());
        self.renames.push((placeholder.clone(), name.to_owned()));
        placeholder
    }

    pub(crate) fn string(&mut self, text: &str) -> Expr {
        self.constant(&text.into())
    }

    pub(crate) fn constant(&mut self, constant: &Constant) -> Expr {
        match constant {
            Constant::None => Expr::literal("None"),
            Constant::Bool(truth) => Expr::literal(if *truth { "True" } else { "False" }),
            Constant::Int(number) => Expr { loose: *number < 0, ..Expr::literal(number) },
            Constant::Str(text) if text.as_bytes().iter().all(is_printable) => {
                Expr::literal(format_args!("'{}'", text.as_bytes().escape_ascii()))
            }
            _ => {
                let index = self.constant_indices.entry(constant.clone()).or_insert_with(|| {
                    self.constants.push(constant.clone());
                    self.constants.len() - 1
                });
                Expr::atom(format_args!("k_.c{index}"))
            }
        }
    }
}

fn is_printable(byte: &u8) -> bool {
    (b' '..=b'~').contains(byte)
}

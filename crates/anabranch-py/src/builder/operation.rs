//! Reads an operation from the arguments of `Builder.emit`, which follow the text form.

use anabranch::ir::{self, Immediate, ImmediateKind, Op};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};

use super::refs::Owner;
use crate::constant::from_python;
use crate::errors::{ArgumentError, UnknownNameError};
use crate::function::Function;
use crate::live::Live;

/// The most parameters of a block, and the largest count of an operation.
const MAX_COUNT: u32 = 1 << 20;

/// The operation with its immediates, which come first among `arguments`, and its operands.
pub(super) fn read(
    function: &mut ir::Function,
    owner: &Owner,
    live: &mut Live,
    word: &str,
    arguments: &[Bound<'_, PyAny>],
    keywords: &[String],
) -> PyResult<(Op, Vec<ir::Value>)> {
    let kinds = Op::immediate_kinds(word).ok_or_else(|| unknown("operation", word, Op::WORDS))?;
    if !keywords.is_empty() && !kinds.contains(&ImmediateKind::Names) {
        return Err(ArgumentError::new_err(format!("`{word}` takes no keywords")));
    }
    let mut rest = arguments.iter();
    let mut immediates = Vec::new();
    for kind in kinds {
        let is_names = |it: &&Bound<'_, PyAny>| {
            it.is_instance_of::<PyTuple>() || it.is_instance_of::<PyList>()
        };
        let names = rest.as_slice().first().filter(is_names);
        let mut next = |what: &str| {
            rest.next().ok_or_else(|| ArgumentError::new_err(format!("`{word}` needs {what}")))
        };
        immediates.push(match *kind {
            ImmediateKind::Variable => Immediate::Variable(owner.variable(next("a variable")?)?),
            ImmediateKind::Name => Immediate::Name(function.intern(next("a name")?.extract()?)),
            ImmediateKind::Names => {
                let mut names = match names {
                    Some(_) => next("names")?.extract()?,
                    None => Vec::new(),
                };
                names.extend_from_slice(keywords);
                let names: Vec<_> = names.iter().map(|name| function.intern(name)).collect();
                Immediate::Names(function.add_names(&names))
            }
            ImmediateKind::Constant => {
                Immediate::Constant(function.add_constant(from_python(next("a constant")?)?))
            }
            ImmediateKind::Child => {
                let child = next("a function")?.cast::<Function>()?;
                let child =
                    live.adopt(child.py(), (child.get().ir(), &child.get().live), function)?;
                Immediate::Child(function.add_child(child))
            }
            ImmediateKind::Count => Immediate::Count(count(next("a count")?.extract()?)?),
            ImmediateKind::Word(words) => {
                let given: &str = next(&format!("one of {}", words.join(", ")))?.extract()?;
                let found = words.iter().find(|word| **word == given);
                Immediate::Word(
                    found.ok_or_else(|| unknown(&format!("kind of `{word}`,"), given, words))?,
                )
            }
        });
    }
    let op =
        Op::from_parts(word, &immediates).expect("the immediates are of the operation's kinds");
    let operands = owner.values(rest.as_slice())?;
    if !op.operand_counts().contains(&operands.len()) {
        let message = format!("`{word}` cannot take {} operand(s)", operands.len());
        return Err(ArgumentError::new_err(message));
    }
    Ok((op, operands))
}

pub(super) fn count(number: i64) -> PyResult<u32> {
    let count = u32::try_from(number).ok().filter(|&count| count <= MAX_COUNT);
    count.ok_or_else(|| ArgumentError::new_err(format!("{number} is not from 0 to {MAX_COUNT}")))
}

pub(super) fn unknown(what: &str, given: &str, words: &[&str]) -> PyErr {
    UnknownNameError::new_err(format!("unknown {what} `{given}`: choose from {}", words.join(", ")))
}

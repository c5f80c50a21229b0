//! The objects that were bound as constants. The IR folds their values, but a program can tell an
//! object from an equal one, as `given is MISSING` does, so code that runs gets the very objects.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use anabranch::ir::{self, Constant, Op};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use rustc_hash::FxHashMap;

use crate::constant::to_python;

/// They cannot be part of a cycle, so the collector need not see them.
#[derive(Clone, Default)]
pub(crate) struct Originals(Arc<FxHashMap<Constant, Arc<Original>>>);

struct Original {
    object: Py<PyAny>,
    /// Its literal gives this very object.
    is_canonical: bool,
}

/// An object, and the items of a tuple at any depth, each with its constant.
fn parts<'py>(
    object: &Bound<'py, PyAny>,
    constant: &Constant,
) -> Vec<(Bound<'py, PyAny>, Constant)> {
    let (mut all, mut next) = (vec![(object.clone(), constant.clone())], 0);
    while let Some((object, constant)) = all.get(next).cloned() {
        if let (Ok(tuple), Constant::Tuple(items)) = (object.cast::<PyTuple>(), constant) {
            all.extend(tuple.iter().zip(items.iter().cloned()));
        }
        next += 1;
    }
    all
}

fn is_canonical(object: &Bound<'_, PyAny>, constant: &Constant) -> PyResult<bool> {
    let is_in_names = |it: &u8| it.is_ascii_alphanumeric() || *it == b'_';
    Ok(match constant {
        // The compiler interns these.
        Constant::Str(text) if text.as_bytes().iter().all(is_in_names) => {
            object.py().import("sys")?.call_method1("intern", (object,))?.is(object)
        }
        Constant::Tuple(items) => items.is_empty(),
        _ => to_python(object.py(), constant)?.is(object),
    })
}

/// The uses of values other than by an operator, which is taken to look only at their content.
pub(crate) fn passed_on(function: &ir::Function) -> impl Iterator<Item = ir::Value> {
    let computes = |it| {
        matches!(it, Op::Unary(_) | Op::Binary(_) | Op::InPlace(_) | Op::Compare(_) | Op::Keep)
    };
    function.blocks().flat_map(move |block| {
        let users = function.insts(block).iter().filter(move |&&it| !computes(function.op(it)));
        let passed = function.edges(block).iter().flat_map(|it| function.arguments(it));
        users.flat_map(|&it| function.operands(it)).chain(passed).copied()
    })
}

impl Originals {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The constants among an object and its items that would stand for more than one object.
    pub(crate) fn rivals(&self, object: &Bound<'_, PyAny>, constant: &Constant) -> Vec<Constant> {
        let mut seen = FxHashMap::default();
        let is_rival = |(object, constant): &(Bound<'_, PyAny>, Constant)| {
            let known = self.0.get(constant).map_or(object.as_ptr(), |it| it.object.as_ptr());
            *seen.entry(constant.clone()).or_insert(known) != object.as_ptr()
        };
        parts(object, constant).into_iter().filter(is_rival).map(|it| it.1).collect()
    }

    /// Of equal objects, the first stays.
    pub(crate) fn add(&mut self, object: &Bound<'_, PyAny>, constant: &Constant) -> PyResult<()> {
        for (object, constant) in parts(object, constant) {
            if let Entry::Vacant(entry) = Arc::make_mut(&mut self.0).entry(constant) {
                let is_canonical = is_canonical(&object, entry.key())?;
                entry.insert(Arc::new(Original { object: object.unbind(), is_canonical }));
            }
        }
        Ok(())
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        for (constant, original) in
            other.0.iter().filter(|_| !Arc::ptr_eq(&self.0, &other.0)).collect::<Vec<_>>()
        {
            Arc::make_mut(&mut self.0)
                .entry(constant.clone())
                .or_insert_with(|| Arc::clone(original));
        }
    }

    /// The object that a constant stands for, unless its literal will do.
    pub(crate) fn object<'py>(
        &self,
        py: Python<'py>,
        constant: &Constant,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        match (self.0.get(constant), constant) {
            (Some(it), _) => Ok((!it.is_canonical).then(|| it.object.bind(py).clone())),
            // Folding has put them in a tuple.
            (None, Constant::Tuple(items)) => {
                let found = items.iter().map(|it| self.object(py, it));
                let found = found.collect::<PyResult<Vec<_>>>()?;
                if found.iter().all(Option::is_none) {
                    return Ok(None);
                }
                let objects = found.into_iter().zip(&**items);
                let objects = objects.map(|(it, item)| it.map_or_else(|| to_python(py, item), Ok));
                Ok(Some(PyTuple::new(py, objects.collect::<PyResult<Vec<_>>>()?)?.into_any()))
            }
            _ => Ok(None),
        }
    }
}

//! Flags in place of the exits of Python's own statements, for `anabranch.structured`.

use anabranch::graph::regions::{
    Exits, For, Label, Language, Region, Sequence, Test, Tree, Try, While, With,
};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::objects::{Maker, Object, Parts};
use crate::call::{detached, guarded};
use crate::errors::ArgumentError;

/// The language whose parts are Python objects that only the caller looks into.
struct Opaque;

impl Language for Opaque {
    type Leaf = Py<PyAny>;
    /// With whether it is an `except` or a `case`.
    type Condition = (Py<PyAny>, bool);
    type Iteration = Py<PyAny>;
    type Catch = Py<PyAny>;
    type Manager = Py<PyAny>;

    fn is_clause(condition: &Self::Condition) -> bool {
        condition.1
    }
}

impl<'py> Parts<'py, Opaque> for Opaque {
    fn leaf(&self, classes: &Bound<'py, PyAny>, it: &Py<PyAny>, _: bool) -> Object<'py> {
        Ok(it.bind(classes.py()).clone())
    }

    fn condition(&self, classes: &Bound<'py, PyAny>, it: &(Py<PyAny>, bool)) -> Object<'py> {
        self.leaf(classes, &it.0, false)
    }

    fn iteration(&self, classes: &Bound<'py, PyAny>, it: &Py<PyAny>) -> Object<'py> {
        self.leaf(classes, it, false)
    }

    fn catch(&self, classes: &Bound<'py, PyAny>, it: &Py<PyAny>) -> Object<'py> {
        self.leaf(classes, it, false)
    }

    fn manager(&self, classes: &Bound<'py, PyAny>, it: &Py<PyAny>) -> Object<'py> {
        self.leaf(classes, it, false)
    }
}

/// Reads regions as `anabranch._structured.exits` writes them, and has `classes` make the result.
/// Label 0 stands for a `return`.
#[pyfunction(name = "_remove_exits")]
pub(super) fn remove_exits<'py>(
    regions: &Bound<'py, PyAny>,
    label_count: u32,
    classes: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyTuple>> {
    let mut tree = Tree { body: sequence(regions)?, flags: Vec::new(), label_count };
    detached(regions.py(), || tree.remove_jumps(Exits::Flags, Some(Label(0))))?;
    guarded(|| Maker::new(classes, &tree, None)?.body(&tree, &Opaque))
}

fn sequence(regions: &Bound<'_, PyAny>) -> PyResult<Sequence<Opaque>> {
    regions.try_iter()?.map(|it| region(&it?)).collect::<PyResult<_>>().map(Sequence)
}

fn region(fields: &Bound<'_, PyAny>) -> PyResult<Region<Opaque>> {
    let object = || fields.get_item(1).map(Bound::unbind);
    let part = |index: usize| sequence(&fields.get_item(index)?);
    let optional = |index: usize| part(index).map(|it| Some(it).filter(|it| !it.is_empty()));
    Ok(match &*fields.get_item(0)?.extract::<String>()? {
        "leaf" => Region::Leaf(object()?),
        "stop" => Region::Stop(object()?),
        "goto" => Region::Goto(Label(fields.get_item(1)?.extract()?)),
        "label" => Region::Label(Label(fields.get_item(1)?.extract()?)),
        "break" => Region::Break,
        "continue" => Region::Continue,
        "reraise" => Region::Reraise,
        kind @ ("if" | "clauses") => {
            let arms: Vec<(Py<PyAny>, Bound<'_, PyAny>)> = fields.get_item(1)?.extract()?;
            let mut rest = part(2)?.take();
            for (test, body) in arms.into_iter().rev() {
                let test = Test::Condition((test, kind == "clauses"));
                rest = vec![Region::choice(test, sequence(&body)?.take(), rest)];
            }
            rest.pop().ok_or_else(|| ArgumentError::new_err("a choice needs an arm"))?
        }
        "while" => {
            let test = Some(object()?).filter(|it| !it.is_none(fields.py()));
            let test = test.map(|it| Test::Condition((it, false)));
            Region::While(Box::new(While { test, body: part(2)?, orelse: part(3)? }))
        }
        "for" => {
            let (iteration, until) = (object()?, None);
            Region::For(Box::new(For { iteration, until, body: part(2)?, orelse: part(3)? }))
        }
        "try" => Region::Try(Box::new(Try {
            catch: Some(object()?),
            body: part(2)?,
            handler: optional(3)?,
            orelse: part(4)?,
            finalbody: optional(5)?,
        })),
        "with" => Region::With(Box::new(With { manager: object()?, body: part(2)? })),
        other => return Err(ArgumentError::new_err(format!("no region is called {other:?}"))),
    })
}

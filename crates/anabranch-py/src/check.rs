//! `check`.

use std::sync::Arc;

use anabranch::check::{Note, Rule, RuleSet, Settings};
use anabranch::ir::{Form, FunctionKind};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::call::interruptible;
use crate::errors::{ArgumentError, UnknownNameError};
use crate::function::Function;
use crate::span::Span;

/// Runs the checker on a function and all that is nested in it, as `anabranch check` does on a
/// file, but with no configuration and no regard for comments.
///
/// `undefined-name` needs to see every global, so it runs only on a module's body.
#[pyfunction]
#[pyo3(signature = (
    function, *, select = None, ignore = None, builtins = None, no_return = None,
    swallowing_managers = None,
))]
pub(crate) fn check<'py>(
    function: &Bound<'py, Function>,
    select: Option<Vec<String>>,
    ignore: Option<Vec<String>>,
    builtins: Option<Vec<String>>,
    no_return: Option<Vec<String>>,
    swallowing_managers: Option<Vec<String>>,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let (py, function) = (function.py(), function.get());
    let (ir, source) = (Arc::clone(function.ir()), function.source.clone());
    if ir.info.form != Form::Slots || ir.info.released {
        return Err(ArgumentError::new_err("the checker takes a function before any pass"));
    }
    let mut settings = Settings::default();
    if let Some(names) = select {
        settings.rules = names.iter().map(|name| rule(name)).collect::<PyResult<RuleSet>>()?;
    }
    for name in ignore.unwrap_or_default() {
        settings.rules.remove(rule(&name)?);
    }
    if ir.info.kind != FunctionKind::Module {
        settings.rules.remove(Rule::UndefinedName);
    }
    settings.builtins = builtins.unwrap_or_default();
    settings.no_return = no_return.unwrap_or_default();
    settings.swallowing_managers = swallowing_managers.unwrap_or_default();
    let findings = interruptible(py, function.size(), move || {
        anabranch::check::check(&ir, source.as_deref(), &settings)
    })?;

    let records = py.import("anabranch._records")?;
    let notes = |notes: Vec<Note>| {
        let notes =
            notes.into_iter().map(|it| records.call_method1("Note", (Span(it.span), it.message)));
        PyTuple::new(py, notes.collect::<PyResult<Vec<_>>>()?)
    };
    let filename = &*function.ir().info.filename;
    let objects = findings.into_iter().map(|it| {
        let (rule, span) = (it.rule.name(), Span(it.span));
        let (witness, related) = (notes(it.witness)?, notes(it.related)?);
        let fields = (rule, it.name, it.message, filename, it.function, span, witness, related);
        records.call_method1("Finding", fields)
    });
    objects.collect()
}

fn rule(name: &str) -> PyResult<Rule> {
    name.parse().map_err(|error| UnknownNameError::new_err(format!("{error}")))
}

//! Places, points and definitions, to and from Python objects.

use anabranch::ir::analysis::{Def, LoopVariables, Place, Point};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyFrozenSet, PyType};

use crate::body::Body;
use crate::errors::ArgumentError;
use crate::handles::{Block, Instruction, Value, Variable};
use crate::span::Span;

const RECORDS: &str = "anabranch._records";

fn name_class(py: Python<'_>) -> PyResult<&Bound<'_, PyType>> {
    static CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    CLASS.import(py, RECORDS, "Name")
}

pub(super) fn definition_class(py: Python<'_>) -> PyResult<&Bound<'_, PyType>> {
    static CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    CLASS.import(py, RECORDS, "Definition")
}

pub(super) fn frozenset<'py>(
    py: Python<'py>,
    items: impl Iterator<Item = PyResult<Bound<'py, PyAny>>>,
) -> PyResult<Bound<'py, PyFrozenSet>> {
    PyFrozenSet::new(py, items.collect::<PyResult<Vec<_>>>()?)
}

pub(super) fn place<'py>(
    py: Python<'py>,
    body: &Body,
    place: Place,
) -> PyResult<Bound<'py, PyAny>> {
    match place {
        Place::Variable(id) => Variable::new(body, id).into_bound_py_any(py),
        Place::Name(id) => name_class(py)?.call1((body.name(id),)),
        Place::Value(id) => Value::new(body, id).into_bound_py_any(py),
    }
}

pub(super) fn read_place(body: &Body, object: &Bound<'_, PyAny>) -> PyResult<Place> {
    if let Ok(variable) = object.cast::<Variable>() {
        variable.get().id_in(body).map(Place::Variable)
    } else if let Ok(value) = object.cast::<Value>() {
        value.get().id_in(body).map(Place::Value)
    } else if object.is_instance(name_class(object.py())?)? {
        let name = body.find_name(object.getattr("name")?.extract()?);
        let unknown = || format!("{object:?} is not part of `{}`", body.info.qualname);
        name.map(Place::Name).ok_or_else(|| ArgumentError::new_err(unknown()))
    } else {
        Err(PyTypeError::new_err(format!("expected a Variable, Name or Value, not {object:?}")))
    }
}

pub(super) fn read_point(body: &Body, object: &Bound<'_, PyAny>) -> PyResult<Point> {
    if let Ok(instruction) = object.cast::<Instruction>() {
        instruction.get().id_in(body).map(Point::Inst)
    } else if let Ok(block) = object.cast::<Block>() {
        block.get().id_in(body).map(Point::Block)
    } else {
        Err(PyTypeError::new_err(format!("expected an Instruction or a Block, not {object:?}")))
    }
}

pub(super) fn definition<'py>(
    py: Python<'py>,
    body: &Body,
    def: Def,
) -> PyResult<Bound<'py, PyAny>> {
    let site = def.site.map(|site| match site {
        Point::Inst(id) => Instruction::new(body, id).into_py_any(py),
        Point::Block(id) => Block::new(body, id).into_py_any(py),
    });
    let (name, place) = (def.place.name(body), place(py, body, def.place)?);
    let span = Span(def.span(body));
    definition_class(py)?.call1((
        name,
        def.kind.word(),
        place,
        site.transpose()?,
        span,
        def.in_place,
    ))
}

pub(super) fn loop_variables<'py>(
    py: Python<'py>,
    body: &Body,
    variables: &LoopVariables,
) -> PyResult<Bound<'py, PyAny>> {
    let carried = frozenset(py, variables.carried.iter().map(|&it| place(py, body, it)))?;
    let reductions = PyDict::new(py);
    for &(reduced, reduction) in &variables.reductions {
        reductions.set_item(place(py, body, reduced)?, reduction.word())?;
    }
    let fields = (Block::new(body, variables.header), carried, reductions);
    py.import(RECORDS)?.call_method1("LoopVariables", fields)
}

//! Constants, to and from Python objects. Both ways use a loop, as the thread's stack may be small.

use anabranch::ir::{Builtin, Constant, MAX_CONSTANT_DEPTH, Real, Text};
use num_bigint::BigInt;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{
    PyBool, PyBytes, PyComplex, PyFloat, PyFrozenSet, PyInt, PySlice, PyString, PyTuple,
};

use crate::errors::{ArgumentError, InternalError};

/// The object that a constant stands for.
pub(crate) fn to_python<'py>(py: Python<'py>, constant: &Constant) -> PyResult<Bound<'py, PyAny>> {
    // Each constant comes before its parts, so in reverse the parts are made first.
    let (mut order, mut pending) = (Vec::new(), vec![constant]);
    while let Some(constant) = pending.pop() {
        let others = pending.len();
        match constant {
            Constant::Tuple(items) | Constant::FrozenSet(items) => pending.extend(&**items),
            Constant::Slice(parts) => pending.extend(&**parts),
            Constant::FrozenDict(pairs) => pending.extend(pairs.iter().flat_map(|(k, v)| [k, v])),
            _ => {}
        }
        order.push((constant, pending.len() - others));
    }
    let mut made = Vec::new();
    for (constant, part_count) in order.into_iter().rev() {
        let parts = made.split_off(made.len() - part_count);
        made.push(make_object(py, constant, parts)?);
    }
    Ok(made.swap_remove(0))
}

fn make_object<'py>(
    py: Python<'py>,
    constant: &Constant,
    parts: Vec<Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    Ok(match constant {
        Constant::None => py.None().into_bound(py),
        Constant::Ellipsis => py.Ellipsis().into_bound(py),
        Constant::Bool(truth) => truth.into_bound_py_any(py)?,
        Constant::Int(number) => number.into_bound_py_any(py)?,
        // Python limits the length of decimal text, but not of hexadecimal.
        Constant::BigInt(number) => py.get_type::<PyInt>().call1((number.to_str_radix(16), 16))?,
        Constant::Float(number) => PyFloat::new(py, number.0).into_any(),
        Constant::Complex(real, imaginary) => {
            PyComplex::from_doubles(py, real.0, imaginary.0).into_any()
        }
        Constant::Str(text) => text_to_python(py, text)?.into_any(),
        Constant::Bytes(bytes) => PyBytes::new(py, bytes).into_any(),
        Constant::Tuple(_) => PyTuple::new(py, parts)?.into_any(),
        Constant::FrozenSet(_) => PyFrozenSet::new(py, parts)?.into_any(),
        Constant::Slice(_) => py.get_type::<PySlice>().call1(PyTuple::new(py, parts)?)?,
        Constant::FrozenDict(_) => {
            let Some(class) = py.import("builtins")?.getattr_opt("frozendict")? else {
                return Err(ArgumentError::new_err("a `frozendict` constant needs Python 3.15"));
            };
            class.call1((parts.chunks(2).collect::<Vec<_>>(),))?
        }
        Constant::Builtin(builtin) => py.import("builtins")?.getattr(builtin.word())?,
        _ => return Err(InternalError::new_err(format!("unknown constant {constant:?}"))),
    })
}

/// A Python string, surrogates included.
pub(crate) fn text_to_python<'py>(py: Python<'py>, text: &Text) -> PyResult<Bound<'py, PyString>> {
    let bytes = PyBytes::new(py, text.as_bytes());
    PyString::from_encoded_object(&bytes, Some(c"utf-8"), Some(c"surrogatepass"))
}

/// The text of a Python string, surrogates included.
pub(crate) fn text_from_python(text: &Bound<'_, PyString>) -> PyResult<Text> {
    let bytes = text.call_method1("encode", ("utf-8", "surrogatepass"))?;
    Text::from_bytes(bytes.extract()?).ok_or_else(|| ArgumentError::new_err("unreadable string"))
}

/// The constant that stands for an object. An instance of a subclass, such as an `IntEnum`
/// member, is not a constant.
pub(crate) fn from_python(object: &Bound<'_, PyAny>) -> PyResult<Constant> {
    let (mut order, mut pending) = (Vec::new(), vec![(object.clone(), 0)]);
    while let Some((object, depth)) = pending.pop() {
        if depth >= MAX_CONSTANT_DEPTH {
            let message = format!("a constant may nest at most {MAX_CONSTANT_DEPTH} deep");
            return Err(ArgumentError::new_err(message));
        }
        let parts = parts_of(&object)?;
        order.push((object, parts.len()));
        pending.extend(parts.into_iter().map(|part| (part, depth + 1)));
    }
    let mut made = Vec::new();
    for (object, part_count) in order.into_iter().rev() {
        let parts = made.split_off(made.len() - part_count);
        made.push(make_constant(&object, parts)?);
    }
    Ok(made.swap_remove(0))
}

fn parts_of<'py>(object: &Bound<'py, PyAny>) -> PyResult<Vec<Bound<'py, PyAny>>> {
    if object.is_exact_instance_of::<PyTuple>() || object.is_exact_instance_of::<PyFrozenSet>() {
        object.try_iter()?.collect()
    } else if object.is_exact_instance_of::<PySlice>() {
        ["start", "stop", "step"].into_iter().map(|part| object.getattr(part)).collect()
    } else if is_frozendict(object)? {
        let pairs = object.call_method0("items")?.try_iter()?;
        let pairs = pairs.map(|pair| pair?.extract::<[Bound<'py, PyAny>; 2]>());
        Ok(pairs.collect::<PyResult<Vec<_>>>()?.into_flattened())
    } else {
        Ok(Vec::new())
    }
}

fn is_frozendict(object: &Bound<'_, PyAny>) -> PyResult<bool> {
    Ok(object.get_type().fully_qualified_name()? == "frozendict")
}

fn make_constant(object: &Bound<'_, PyAny>, parts: Vec<Constant>) -> PyResult<Constant> {
    let py = object.py();
    Ok(if object.is_none() {
        Constant::None
    } else if object.is(py.Ellipsis()) {
        Constant::Ellipsis
    } else if let Ok(truth) = object.cast_exact::<PyBool>() {
        Constant::Bool(truth.is_true())
    } else if object.is_exact_instance_of::<PyInt>() {
        let digits = object.call_method1("__format__", ("x",))?;
        Constant::from(BigInt::parse_bytes(digits.extract::<&str>()?.as_bytes(), 16).expect("hex"))
    } else if let Ok(number) = object.cast_exact::<PyFloat>() {
        Constant::Float(Real(number.value()))
    } else if let Ok(number) = object.cast_exact::<PyComplex>() {
        Constant::Complex(Real(number.real()), Real(number.imag()))
    } else if let Ok(text) = object.cast_exact::<PyString>() {
        Constant::Str(text_from_python(text)?)
    } else if let Ok(bytes) = object.cast_exact::<PyBytes>() {
        Constant::Bytes(bytes.as_bytes().into())
    } else if object.is_exact_instance_of::<PyTuple>() {
        Constant::Tuple(parts.into())
    } else if object.is_exact_instance_of::<PyFrozenSet>() {
        Constant::FrozenSet(parts.into())
    } else if object.is_exact_instance_of::<PySlice>() {
        Constant::Slice(<[Constant; 3]>::try_from(parts).expect("a slice has three parts").into())
    } else if is_frozendict(object)? {
        Constant::FrozenDict(parts.chunks(2).map(|it| (it[0].clone(), it[1].clone())).collect())
    } else {
        let builtins = py.import("builtins")?;
        let is_it = |word: &&&str| builtins.getattr(**word).is_ok_and(|it| it.is(object));
        match Builtin::WORDS.iter().find(is_it).and_then(|word| Builtin::from_word(word)) {
            Some(builtin) => Constant::Builtin(builtin),
            None => {
                let class = object.get_type().fully_qualified_name()?;
                let message = format!("an object of type `{class}` cannot be a constant");
                return Err(ArgumentError::new_err(message));
            }
        }
    })
}

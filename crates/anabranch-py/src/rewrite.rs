//! `Function.inline` and `Function.specialize`.

use std::sync::Arc;

use anabranch::ir::passes::Specialization;
use anabranch::ir::{self, Op};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyMapping};

use crate::call::interruptible;
use crate::errors::{ArgumentError, UnknownNameError};
use crate::function::Function;

#[pymethods]
impl Function {
    /// A new function, with the code of its callees in the place of their calls.
    ///
    /// It takes each call that now resolves to a plain Python function which is not recursive, here
    /// and in nested functions. Or it takes one `call`, whose `callee` may be given.
    #[pyo3(signature = (call = None, callee = None))]
    fn inline<'py>(
        this: &Bound<'py, Self>,
        call: Option<Bound<'py, PyAny>>,
        callee: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        this.py().import("anabranch._inline")?.call_method1("inline", (this, call, callee))
    }

    fn _why_not_inlinable(&self, has_other_globals: bool) -> Option<String> {
        self.ir().why_not_inlinable(has_other_globals)
    }

    /// A new function without these parameters, which have these values, and folded.
    ///
    /// With `unroll`, a `for` loop over constants is unrolled. A mapping can name any parameter.
    #[pyo3(signature = (mapping = None, /, *, unroll = false, **arguments))]
    fn specialize(
        &self,
        py: Python<'_>,
        mapping: Option<Bound<'_, PyMapping>>,
        unroll: bool,
        arguments: Option<Bound<'_, PyDict>>,
    ) -> PyResult<Self> {
        let (ir, mut live, given) =
            (Arc::clone(self.ir()), self.live.clone_ref(py), PyDict::new(py));
        for source in mapping.into_iter().chain(arguments.map(|it| it.into_mapping())) {
            given.update(&source)?;
        }
        let mut specialization = Specialization::default();
        specialization.unroll = unroll;
        for (name, value) in given {
            let name: &str = name.extract()?;
            let unknown = || {
                UnknownNameError::new_err(format!(
                    "`{}` has no parameter `{name}`",
                    ir.info.qualname
                ))
            };
            let parameter = ir
                .parameters()
                .into_iter()
                .find(|&it| ir.variable_name(it) == name)
                .ok_or_else(unknown)?;
            specialization.arguments.push((parameter, live.binding(&value, &ir)?));
        }
        for name in Specialization::BUILTINS {
            let is_global =
                live.globals.as_ref().map_or(Ok(false), |it| it.bind(py).contains(name))?;
            specialization
                .builtins
                .extend((!is_global && !assigns_global(&ir, name)).then(|| name.to_owned()));
        }
        let result =
            interruptible(py, self.size(), move || specialization.run(Arc::unwrap_or_clone(ir)))?;
        let mut function =
            self.derive(py, result.map_err(|error| ArgumentError::new_err(error.to_string()))?);
        function.live = live;
        Ok(function)
    }
}

fn assigns_global(function: &ir::Function, name: &str) -> bool {
    function.walk().any(|function| {
        let store = function.find_name(name).map(Op::StoreGlobal);
        store.is_some() && function.all_insts().any(|it| Some(function.op(it)) == store)
    })
}

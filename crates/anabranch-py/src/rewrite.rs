//! `Function.inline` and `Function.specialize`.

use std::sync::Arc;

use anabranch::ir::passes::Specialization;
use anabranch::ir::{self, Binding, Constant, Op};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyMapping};
use rustc_hash::FxHashSet;

use crate::call::interruptible;
use crate::errors::{ArgumentError, UnknownNameError};
use crate::function::Function;
use crate::live::Live;
use crate::originals::passed_on;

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
        let (ir, given) = (self.ir(), PyDict::new(py));
        for source in mapping.into_iter().chain(arguments.map(|it| it.into_mapping())) {
            given.update(&source)?;
        }
        let parameter = |(name, value): (Bound<'_, PyAny>, _)| {
            let name: &str = name.extract()?;
            let unknown = || {
                UnknownNameError::new_err(format!(
                    "`{}` has no parameter `{name}`",
                    ir.info.qualname
                ))
            };
            let found = ir.parameters().into_iter().find(|&it| ir.variable_name(it) == name);
            Ok((found.ok_or_else(unknown)?, value))
        };
        let given = given.into_iter().map(parameter).collect::<PyResult<Vec<_>>>()?;

        // Equal objects can share a constant as long as the result only computes with it.
        let (mut live, mut bindings) = (self.live.clone_ref(py), Vec::new());
        let mut shared = FxHashSet::default();
        for (parameter, value) in &given {
            let binding = live.binding(value, ir)?;
            if let Binding::Constant(constant) = &binding {
                shared.extend(live.originals.rivals(value, constant));
                live.originals.add(value, constant)?;
            }
            bindings.push((*parameter, binding));
        }
        let function = self.bound(py, live, bindings, unroll)?;
        if shared.is_empty() || !function.ir().walk().any(|it| passes_on(it, &shared)) {
            return Ok(function);
        }
        let mut live = self.live.clone_ref(py);
        let bindings = given.iter().map(|it| Ok((it.0, live.exact_binding(&it.1, ir)?)));
        let bindings = bindings.collect::<PyResult<_>>()?;
        self.bound(py, live, bindings, unroll)
    }
}

impl Function {
    fn bound(
        &self,
        py: Python<'_>,
        live: Live,
        arguments: Vec<(ir::Variable, Binding)>,
        unroll: bool,
    ) -> PyResult<Self> {
        let (ir, mut specialization) = (Arc::clone(self.ir()), Specialization::default());
        (specialization.arguments, specialization.unroll) = (arguments, unroll);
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

/// Whether one of these constants, or a tuple that holds one, is more than an operator's operand.
fn passes_on(function: &ir::Function, constants: &FxHashSet<Constant>) -> bool {
    fn holds(constant: &Constant, constants: &FxHashSet<Constant>) -> bool {
        let items = if let Constant::Tuple(items) = constant { &items[..] } else { &[] };
        constants.contains(constant) || items.iter().any(|it| holds(it, constants))
    }
    let is_one = |it| function.constant_of(it).is_some_and(|it| holds(it, constants));
    passed_on(function).any(is_one)
}

fn assigns_global(function: &ir::Function, name: &str) -> bool {
    function.walk().any(|function| {
        let store = function.find_name(name).map(Op::StoreGlobal);
        store.is_some() && function.all_insts().any(|it| Some(function.op(it)) == store)
    })
}

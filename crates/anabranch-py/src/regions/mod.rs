//! `Function.structure` and `Graph.structure`. The classes of the regions are written in Python.

mod objects;
mod statements;

use std::sync::{Arc, OnceLock};

use anabranch::emit;
use anabranch::graph::regions::{Exits, Nodes, Took, Tree};
use anabranch::ir::regions::{self, Catch, Code, Exceptions, Interface, Manager, Register, Step};
use anabranch::ir::{self, Inst};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyTuple};
use pyo3::{IntoPyObjectExt, PyTraverseError, PyVisit, intern};

use self::objects::{Maker, Object, Parts};
use crate::body::Body;
use crate::call::{detached, guarded, interruptible};
use crate::emit::{exact, for_compiler, for_text, into_function};
use crate::errors::{ArgumentError, EmitError};
use crate::function::Function;
use crate::handles::{Instruction, Value};
use crate::link::linked;

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(statements::remove_exits, module)?)?;
    module.add_class::<Structure>()
}

fn classes(py: Python<'_>) -> PyResult<&Bound<'_, PyAny>> {
    static MODULE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let import = || py.import("anabranch._regions").map(|it| it.into_any().unbind());
    Ok(MODULE.get_or_try_init(py, import)?.bind(py))
}

fn choose<T: Copy>(name: &str, given: &str, choices: [(&str, T); 2]) -> PyResult<T> {
    let [(first, _), (second, _)] = choices;
    let unknown = || format!("`{name}` is \"{first}\" or \"{second}\", not {given:?}");
    let found = choices.iter().find(|it| it.0 == given);
    found.map(|it| it.1).ok_or_else(|| ArgumentError::new_err(unknown()))
}

pub(crate) fn read_exits(exits: &str) -> PyResult<Exits> {
    choose("exits", exits, [("keep", Exits::Keep), ("flags", Exits::Flags)])
}

#[pymethods]
impl Function {
    /// This function, without those nested in it, as nested `If`s, loops, `Try`s and `With`s.
    ///
    /// With `exits="flags"`, control leaves each region only at its end. With
    /// `exceptions="refuse"`, a `try`, `with`, `raise` or `assert` is an `EmitError`.
    #[pyo3(signature = (exits = "keep", *, exceptions = "keep"))]
    fn structure<'py>(this: &Bound<'py, Self>, exits: &str, exceptions: &str) -> Object<'py> {
        let (py, ir) = (this.py(), Arc::clone(this.get().ir()));
        let mut options = regions::Options::default();
        options.exits = read_exits(exits)?;
        let choices = [("keep", Exceptions::Keep), ("refuse", Exceptions::Refuse)];
        options.exceptions = choose("exceptions", exceptions, choices)?;
        let tree = interruptible(py, ir.inst_count(), move || ir.structure(options))?
            .map_err(|error| EmitError::new_err(error.to_string()))?;
        let (function, (interfaces, counted)) = (this.clone().unbind(), Default::default());
        let structure = Structure { function, options, tree, interfaces, counted };
        classes(py)?.call_method1(intern!(py, "Tree"), (this, structure))
    }
}

/// The native half of a `Tree`.
#[pyclass(frozen, name = "_Structure", module = "anabranch._native")]
struct Structure {
    function: Py<Function>,
    options: regions::Options,
    tree: Tree<Code>,
    interfaces: OnceLock<Vec<Interface>>,
    counted: OnceLock<Vec<Inst>>,
}

#[pymethods]
impl Structure {
    fn body<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyTuple>> {
        let Self { function, tree, .. } = this.get();
        let maker = Maker::new(classes(this.py())?, tree, Some(this.as_any()))?;
        guarded(|| maker.body(tree, &function.get().body))
    }

    /// The inputs, the carried registers and the results of the region with this number.
    fn interface<'py>(&self, py: Python<'py>, number: usize) -> PyResult<Vec<Bound<'py, PyTuple>>> {
        let body = &self.function.get().body;
        let find = || self.interfaces.get_or_init(|| regions::interfaces(body, &self.tree));
        let all = self.interfaces.get().map_or_else(|| detached(py, find), Ok)?;
        let it =
            all.get(number).ok_or_else(|| ArgumentError::new_err("there is no such region"))?;
        let classes = classes(py)?;
        let object = |&register: &Register| match register {
            Register::Value(id) => Value::new(body, id).into_bound_py_any(py),
            Register::Flag(flag) => objects::flag(classes, &self.tree, flag),
            Register::Result => classes.call_method0("Result"),
        };
        let tuple = |list: &Vec<Register>| {
            PyTuple::new(py, list.iter().map(object).collect::<PyResult<Vec<_>>>()?)
        };
        [&it.inputs, &it.carried, &it.results].into_iter().map(tuple).collect()
    }

    /// Whether the `For` of this instruction runs through a whole `range`.
    fn is_counted(&self, next: &Instruction) -> bool {
        let find = || regions::counted_loops(&self.function.get().body, &self.tree);
        self.counted.get_or_init(find).binary_search(&next.id).is_ok()
    }

    fn to_source(&self, py: Python<'_>) -> PyResult<String> {
        let ir = self.function.get().ir();
        let options = for_text(self.function.bind(py), ir.info.python_version)?;
        detached(py, || Ok(exact(emit::emit_tree(ir, &self.tree, &options))?.to_string()))?
    }

    fn to_function<'py>(
        &self,
        py: Python<'py>,
        globals: Option<Bound<'py, PyDict>>,
        closure: Option<Bound<'py, PyAny>>,
    ) -> Object<'py> {
        let function = linked(self.function.bind(py))?;
        let (ir, options) = (function.get().ir(), for_compiler(py));
        let is_changed = !function.is(&self.function);
        let tree = detached(py, || is_changed.then(|| ir.structure(self.options)).transpose())?
            .map_err(|error| EmitError::new_err(error.to_string()))?;
        let tree = tree.as_ref().unwrap_or(&self.tree);
        let code = detached(py, || emit::emit_tree(ir, tree, &options))?;
        into_function(&function, code, globals, closure)
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.function)
    }
}

impl<'py> Parts<'py, Code> for Body {
    fn leaf(&self, classes: &Bound<'py, PyAny>, step: &Step, _: bool) -> Object<'py> {
        let (py, value) = (classes.py(), |id: ir::Value| Value::new(self, id));
        let make = |name, arguments: Bound<'py, PyTuple>| classes.call_method1(name, arguments);
        let result = || classes.call_method0(intern!(py, "Result"));
        match *step {
            Step::Inst(inst) => Instruction::new(self, inst).into_bound_py_any(py),
            Step::Assign(ref moves) => {
                let targets = Value::tuple(py, self, moves.iter().map(|it| it.0))?;
                let values = Value::tuple(py, self, moves.iter().map(|it| it.1))?;
                make(intern!(py, "Assign"), (targets, values).into_pyobject(py)?)
            }
            Step::Return(id, _) => make(intern!(py, "Return"), (value(id),).into_pyobject(py)?),
            Step::SetResult(id, _) => {
                make(intern!(py, "Assign"), ((result()?,), (value(id),)).into_pyobject(py)?)
            }
            Step::ReturnResult => make(intern!(py, "Return"), (result()?,).into_pyobject(py)?),
        }
    }

    fn condition(&self, classes: &Bound<'py, PyAny>, &branch: &Inst) -> Object<'py> {
        Value::new(self, self.operands(branch)[0]).into_bound_py_any(classes.py())
    }

    fn iteration(&self, classes: &Bound<'py, PyAny>, &next: &Inst) -> Object<'py> {
        Instruction::new(self, next).into_bound_py_any(classes.py())
    }

    fn catch(&self, classes: &Bound<'py, PyAny>, catch: &Catch) -> Object<'py> {
        let (&Catch::Handled(exception) | &Catch::Group(exception)) = catch else {
            return Ok(classes.py().None().into_bound(classes.py()));
        };
        let is_group = matches!(catch, Catch::Group(_));
        classes.call_method1("Catch", (Value::new(self, exception), is_group))
    }

    fn manager(&self, classes: &Bound<'py, PyAny>, it: &Manager) -> Object<'py> {
        let [object, entered] = [it.object, it.entered].map(|id| Value::new(self, id));
        classes.call_method1("Manager", (object, entered, it.is_async))
    }
}

/// The objects of a graph: that of a node, and the source, target and data of an edge.
pub(crate) struct GraphParts<'a> {
    pub(crate) node: &'a dyn Fn(u32) -> &'a Py<PyAny>,
    pub(crate) edge: &'a dyn Fn(u32) -> (&'a Py<PyAny>, &'a Py<PyAny>, &'a Py<PyAny>),
}

impl GraphParts<'_> {
    pub(crate) fn body<'py>(
        &self,
        py: Python<'py>,
        tree: &Tree<Nodes>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        guarded(|| Maker::new(classes(py)?, tree, None)?.body(tree, self))
    }
}

impl<'py> Parts<'py, Nodes> for GraphParts<'_> {
    fn leaf(&self, classes: &Bound<'py, PyAny>, &node: &u32, stops: bool) -> Object<'py> {
        classes.call_method1(intern!(classes.py(), "Visit"), ((self.node)(node), stops))
    }

    fn condition(&self, classes: &Bound<'py, PyAny>, took: &Took) -> Object<'py> {
        classes.call_method1(intern!(classes.py(), "Took"), (self.edge)(took.edge))
    }
}

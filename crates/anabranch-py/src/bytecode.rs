//! What `python/anabranch/_lift.py` and `_offsets.py` need of native code.

use anabranch::bytecode::{self, offsets};
use anabranch::ir;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::call::{detached, interruptible};
use crate::errors::InputError;
use crate::function::Function;
use crate::span::Span;

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(lift_pyc, module)?)?;
    module.add_function(wrap_pyfunction!(same_code, module)?)?;
    module.add_function(wrap_pyfunction!(offset_graphs, module)?)
}

fn input_error(error: bytecode::Error) -> PyErr {
    InputError::new_err(error.to_string())
}

/// Lifts the contents of a `.pyc` file. `function` is the live one whose code that is.
#[pyfunction(name = "_lift_pyc")]
#[pyo3(signature = (pyc, qualname = None, function = None))]
fn lift_pyc(
    py: Python<'_>,
    pyc: &[u8],
    qualname: Option<String>,
    function: Option<Bound<'_, PyAny>>,
) -> PyResult<Function> {
    let pyc = pyc.to_vec();
    let lifted = interruptible(py, pyc.len(), move || {
        let mut root = bytecode::lift_pyc(&pyc)?;
        if let Some(qualname) = qualname {
            root.info.qualname = qualname;
        }
        root.walk_mut(anabranch::ir::Function::compact);
        Ok(root)
    })?;
    let mut lifted = Function::new(lifted.map_err(input_error)?);
    if let Some(function) = function {
        lifted.live.globals =
            Some(function.getattr("__globals__")?.cast_into::<PyDict>()?.unbind());
        lifted.live.function = Some(function.unbind());
    }
    Ok(lifted)
}

/// Whether two `.pyc` files lift to the same IR, wherever its parts stand.
#[pyfunction(name = "_same_code")]
fn same_code(py: Python<'_>, first: &[u8], second: &[u8]) -> PyResult<bool> {
    let text = |pyc| {
        let mut root = bytecode::lift_pyc(pyc)?;
        root.walk_mut(|function| {
            function.info.filename = "".into();
            function.compact();
        });
        Ok(ir::Printer::new(&root).origins(false).to_string())
    };
    detached(py, || Ok(text(first)? == text(second)?))?.map_err(input_error)
}

type InstructionFields = (u32, &'static str, Option<u32>, String, i64, Span);
/// The target's offset, the kind, the stack effect and the depth.
type EdgeFields = (u32, &'static str, Option<i64>, Option<u32>);
type BlockFields = (u32, Vec<InstructionFields>, Vec<EdgeFields>, bool, bool);

/// The qualified name, first line and blocks of each code object in a `.pyc` file.
#[pyfunction(name = "_offset_graphs")]
fn offset_graphs(py: Python<'_>, pyc: &[u8]) -> PyResult<Vec<(String, u32, Vec<BlockFields>)>> {
    let graphs = detached(py, || offsets::from_pyc(pyc))?.map_err(input_error)?;
    let fields = graphs.into_iter().map(|graph| {
        let blocks = graph.blocks.iter().map(|block| block_fields(&graph, block)).collect();
        (graph.qualname, graph.first_line, blocks)
    });
    Ok(fields.collect())
}

fn block_fields(graph: &offsets::CodeGraph, block: &offsets::Block) -> BlockFields {
    let instructions = block.instructions.iter().map(|it| {
        (it.offset, it.name, it.operand, it.argument.clone(), it.stack_effect, Span(it.span))
    });
    let edges = block.edges.iter().map(|edge| {
        let kind = match edge.kind {
            offsets::EdgeKind::FallThrough => "fall_through",
            offsets::EdgeKind::Jump => "jump",
            offsets::EdgeKind::Exception => "exception",
        };
        let (effect, depth) = match edge.stack {
            offsets::StackChange::Effect(effect) => (Some(effect), None),
            offsets::StackChange::Depth(depth) => (None, Some(depth)),
        };
        (graph.blocks[edge.target].offset, kind, effect, depth)
    });
    (block.offset, instructions.collect(), edges.collect(), block.is_live, block.is_backbone)
}

#[pymethods]
impl Function {
    /// The object that a value is at present: a constant, a global, a builtin, a free variable, or
    /// an attribute of a module that is one of these.
    ///
    /// For any other value it gives `default`, or without one raises `UnknownNameError`.
    #[pyo3(signature = (value, /, *default))]
    fn resolve<'py>(
        this: &Bound<'py, Self>,
        value: Bound<'py, PyAny>,
        default: Bound<'py, PyTuple>,
    ) -> PyResult<Bound<'py, PyAny>> {
        this.py().import("anabranch._references")?.call_method1("resolve", (this, value, default))
    }

    /// The present value of each global, builtin and free variable that it reads and that has one.
    fn references<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        this.py().import("anabranch._references")?.call_method1("references", (this,))
    }

    /// This generator as `types.coroutine` leaves it.
    fn _awaitable(&self, py: Python<'_>) -> Self {
        let mut function = ir::Function::clone(self.ir());
        function.info.execution = ir::Execution::AwaitableGenerator;
        self.derive(py, function)
    }
}

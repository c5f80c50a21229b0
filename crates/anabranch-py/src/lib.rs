//! Anabranch's Python bindings: the extension module `anabranch._native`.

mod analysis;
mod ast;
mod body;
mod builder;
mod bytecode;
mod call;
mod call_graph;
mod check;
mod command;
mod constant;
mod emit;
mod errors;
mod function;
mod graph;
mod handles;
mod instruction;
mod lending;
mod lifetimes;
mod link;
mod live;
mod live_methods;
mod load;
mod originals;
mod passes;
mod pickling;
mod regions;
mod render;
mod rewrite;
mod span;

use pyo3::prelude::*;

/// As in the command's binary, whose speed the package's script should have.
#[cfg(all(feature = "mimalloc", target_os = "linux"))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(emit::set_handled, module)?)?;
    module.add_function(wrap_pyfunction!(call_graph::call_graph, module)?)?;
    module.add_function(wrap_pyfunction!(check::check, module)?)?;
    module.add_function(wrap_pyfunction!(check::check_paths, module)?)?;
    module.add_function(wrap_pyfunction!(command::_run_command, module)?)?;
    module.add_function(wrap_pyfunction!(load::load, module)?)?;
    module.add_function(wrap_pyfunction!(load::parse, module)?)?;
    module.add_function(wrap_pyfunction!(load::parse_ir, module)?)?;
    module.add_class::<analysis::Chains>()?;
    module.add_class::<analysis::Facts>()?;
    module.add_class::<function::Function>()?;
    module.add_class::<handles::Block>()?;
    module.add_class::<handles::Edge>()?;
    module.add_class::<handles::Value>()?;
    module.add_class::<handles::Variable>()?;
    module.add_class::<handles::Instruction>()?;
    module.add_class::<span::Span>()?;
    builder::register(module)?;
    bytecode::register(module)?;
    graph::register(module)?;
    lifetimes::register(module)?;
    regions::register(module)?;
    render::register(module)?;
    // The package says what is public.
    module.delattr("__all__")
}

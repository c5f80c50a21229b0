//! Control flow and data flow of Python: a library and a checker.

pub use {
    anabranch_bytecode as bytecode, anabranch_check as check, anabranch_emit as emit,
    anabranch_graph as graph, anabranch_ir as ir, anabranch_render as render,
};

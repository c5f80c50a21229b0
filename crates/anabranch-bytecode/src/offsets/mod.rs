//! The control-flow graph of the bytecode itself, for tools that work on offsets.
//!
//! Nothing is folded or copied here: these are the instructions and stack effects that `dis` shows.
//!
//! ```
//! use anabranch_bytecode::offsets;
//!
//! let graphs = offsets::from_pyc(include_bytes!("../../tests/fixtures/sample-3.12.pyc"))?;
//! let graph = graphs.iter().find(|graph| graph.qualname == "first_even").unwrap();
//! let head = graph.blocks.iter().find(|block| block.instructions[0].name == "FOR_ITER").unwrap();
//! assert!(head.is_live && !head.is_backbone);
//! # Ok::<(), anabranch_bytecode::Error>(())
//! ```

mod arguments;
pub(crate) mod build;

use anabranch_ir::{PythonVersion, Span};

use crate::Error;
use crate::code::Stream;

/// The graph of each code object in a `.pyc` file, each before those nested in it.
pub fn from_pyc(bytes: &[u8]) -> Result<Vec<CodeGraph>, Error> {
    build::graphs(&Stream::from_pyc(bytes)?)
}

/// The same for a code object, as `marshal.dumps` wrote it in the given version of Python.
pub fn from_marshalled(bytes: &[u8], version: PythonVersion) -> Result<Vec<CodeGraph>, Error> {
    build::graphs(&Stream::from_marshalled(bytes, version)?)
}

/// The blocks of one code object.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CodeGraph {
    /// As `__qualname__`.
    pub qualname: String,
    /// As `co_firstlineno`.
    pub first_line: u32,
    /// The version that compiled it.
    pub python_version: PythonVersion,
    /// In the order of their offsets. The first is the entry.
    pub blocks: Vec<Block>,
}

/// Instructions that are entered only at the first, left only at the last unless by an exception,
/// and covered by one entry of the exception table at most.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Block {
    /// Where jumps to it land. That is before its first instruction if that has `EXTENDED_ARG`s.
    pub offset: u32,
    /// There is at least one.
    pub instructions: Vec<Instruction>,
    /// The ways out.
    pub edges: Vec<Edge>,
    /// Some path leads to it from the entry.
    pub is_live: bool,
    /// It is in no loop, and on every path without an exception from the entry to an exit.
    pub is_backbone: bool,
}

/// An instruction, with its `EXTENDED_ARG` prefixes folded in.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Instruction {
    /// As in `dis` and `f_lasti`.
    pub offset: u32,
    /// As `opname`.
    pub name: &'static str,
    /// As `arg`.
    pub operand: Option<u32>,
    /// What the operand stands for, to be shown: a name, a constant cut short, an operator or a
    /// target. It is empty for a plain number.
    pub argument: String,
    /// As `dis.stack_effect`, when the instruction does not jump.
    pub stack_effect: i64,
    /// Its source text.
    pub span: Span,
}

/// A way out of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Edge {
    /// An index into [`CodeGraph::blocks`].
    pub target: usize,
    /// Why control takes it.
    pub kind: EdgeKind,
    /// What it does to the stack.
    pub stack: StackChange,
}

/// Why control takes an edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EdgeKind {
    /// On to the next instruction.
    FallThrough,
    /// The last instruction jumps.
    Jump,
    /// To a handler: from each block that it covers, or to 3.10 from the `SETUP_*` that names it.
    Exception,
}

/// What an edge does to the stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StackChange {
    /// The `dis.stack_effect` of the block's last instruction, when it goes this way.
    Effect(i64),
    /// The depth at which a handler of the exception table starts.
    Depth(u32),
}

impl CodeGraph {
    /// The graph for the algorithms of [`anabranch_graph`]. Node `n` is block `n`.
    pub fn graph(&self) -> anabranch_graph::Graph {
        build::graph_of(&self.blocks, |_| true)
    }
}

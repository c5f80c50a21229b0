//! Anabranch's intermediate representation of Python, with its analyses and passes.
//!
//! A [`Function`] is a graph of blocks of instructions, and [`Op`] says what each instruction
//! means. Make one with a front end, a [`Builder`] or [`parse`]; check it with [`verify`].

pub mod analysis;
#[doc(hidden)]
pub mod blame;
mod builder;
mod compact;
mod constant;
mod edit;
mod editor;
mod find;
mod function;
mod ids;
mod info;
mod keyword;
pub mod lifetimes;
mod lists;
mod names;
mod origin;
mod outline;
mod ownership;
pub mod passes;
mod properties;
pub mod regions;
mod source_text;
pub mod statements;
mod syntax;
mod text;
mod unbound;
mod verify;
mod version;

pub use builder::{Builder, Position, PositionError, Target};
pub use constant::{Builtin, Constant, MAX_CONSTANT_DEPTH, Real, Text};
pub use editor::{Binding, EditError, Editor, Environment};
pub use find::UnknownFunction;
pub use function::{Definition, Edge, Function};
pub use ids::{Block, Child, ConstantId, Inst, Name, NameList, StatementId, Value, Variable};
pub use info::{
    Execution, Form, Front, FunctionInfo, FunctionKind, ParameterKind, Storage, VariableInfo,
    Visibility,
};
pub use origin::{Origin, Role, Span};
pub use outline::{Annotation, DeadEnd, Outline, Statement, StatementKind, Suite};
pub use properties::{Immediate, ImmediateKind, Properties};
pub use source_text::SourceText;
pub use syntax::{
    AwaitSite, BinaryOp, CompareOp, Conversion, EdgeKind, FunctionPart, Laziness, Op, Special,
    TypeForm, UnaryOp,
};
pub use text::{ParseError, Printer, TEXT_VERSION, parse};
pub use verify::{VerifyError, verify};
pub use version::{PythonVersion, VersionError};

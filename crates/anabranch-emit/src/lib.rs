//! Writes Anabranch's IR as the Python that a person would write.
//!
//! [`emit`] takes any verified function, in any form. It prints the function's
//! [regions](anabranch_ir::regions), folds values back into expressions, and finds statements again
//! in the instructions that they became. Only for IR that Python's syntax cannot say does the
//! result call `anabranch.runtime`, which is a part of the Python package.
//!
//! ```
//! use anabranch_emit::{Options, emit};
//!
//! let function = anabranch_ir::parse(
//!     "function double {
//!        parameter x
//!      block0:
//!        v0 = load x
//!        v1 = const 2
//!        v2 = binary mul v0, v1
//!        return v2
//!      }",
//! )?;
//! let code = emit(&function, &Options::new("3.12".parse()?))?;
//! assert_eq!(code.to_string(), "def double(x):\n    return x * 2\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod finish;
mod groups;
mod identifiers;
mod support;
pub mod syntax;
mod text;
mod top;
mod unit;
mod variables;
mod write;

use std::fmt;

use anabranch_ir::regions::{self, Tree};
use anabranch_ir::{Constant, Function, PythonVersion, Span, VerifyError};

use crate::syntax::{Id, Stmt, StmtKind};

/// What to write. Start from [`Options::new`] and set the fields that you need.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The version that is to compile the result.
    pub version: PythonVersion,
    /// The result is to be read as text. Otherwise its tree is to be compiled.
    pub is_for_text: bool,
    /// A function that calls the runtime says so in a comment. So does a module or a class whose
    /// made-up names can be seen, which is then a [`Problem`] too.
    pub reports_helpers: bool,
    /// Defaults for the function's parameters, by their names. The IR has none.
    pub defaults: Vec<(String, Constant)>,
}

impl Options {
    /// Text for this version.
    pub fn new(version: PythonVersion) -> Self {
        Self { version, is_for_text: true, reports_helpers: false, defaults: Vec::new() }
    }
}

/// Python for a function and all that are nested in it. `Display` writes its text.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Code {
    /// A module's statements, or else one definition.
    pub statements: Vec<Stmt>,
    /// What the statements are.
    pub shape: Shape,
    /// The free variables, in the order of the closure. Any after those need an empty cell.
    pub free_names: Vec<Id>,
    /// The variables that cannot have their own names: what each is called, and its own name.
    pub renames: Vec<(Id, String)>,
    /// What Python's syntax could not say.
    pub problems: Vec<Problem>,
    version: PythonVersion,
}

/// How a function stands in its [`Code`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// It is the statements.
    Module,
    /// It is the one expression statement, whose value it returns.
    Expression,
    /// It is the last statement: a `def`, or the body of a `class`.
    Definition,
    /// It is a `def` that must run with a namespace for its locals. The first cell after the
    /// function's own is for `anabranch.runtime`.
    Returning,
}

/// A place where the code is not plain Python for what the function does.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{filename}:{line}: `{function}`: {reason}")]
#[non_exhaustive]
pub struct Problem {
    /// The file of the function.
    pub filename: String,
    /// The line of the instruction at fault, or else of the function.
    pub line: u32,
    /// The qualified name of the function.
    pub function: String,
    /// What could not be said.
    pub reason: String,
    /// The code is right all the same, as long as it can import `anabranch.runtime`.
    pub is_right: bool,
}

/// A function cannot be emitted.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It breaks a rule of the IR.
    #[error(transparent)]
    Invalid(#[from] VerifyError),
    /// It does something that the version cannot.
    #[error("{filename}:{line}: cannot emit `{function}` for Python {host}: {reason}")]
    Unsupported {
        /// The file of the function.
        filename: String,
        /// The line of the instruction at fault, or else of the function.
        line: u32,
        /// The qualified name of the function.
        function: String,
        /// The version that was asked for.
        host: PythonVersion,
        /// What stands in the way.
        reason: String,
    },
}

/// Writes a function, in any form, and those nested in it.
pub fn emit(function: &Function, options: &Options) -> Result<Code, Error> {
    top::emit(function, None, options)
}

/// Writes a function as one of its own [trees](Function::structure) has it.
pub fn emit_tree(
    function: &Function,
    tree: &Tree<regions::Code>,
    options: &Options,
) -> Result<Code, Error> {
    top::emit(function, Some(tree), options)
}

/// The name under which a function can capture the globals that
/// [`FunctionInfo::globals`](anabranch_ir::FunctionInfo::globals) names for a nested one. Without
/// that variable, the code imports the module that has the key as its name.
pub fn globals_variable(key: &str) -> String {
    format!("<globals of {key}>")
}

impl Code {
    /// The text, and for each of its lines the line of source that it comes from, or 0.
    pub fn text_with_lines(&self) -> (String, Vec<u32>) {
        let (text, origins) = text::module(&self.statements, self.version);
        let origin_at = |start: usize| {
            origins.binary_search_by_key(&start, |it| it.0).map_or(0, |at| origins[at].1)
        };
        let starts = text
            .split_inclusive('\n')
            .scan(0, |end, line| Some(std::mem::replace(end, *end + line.len())));
        let lines = starts.map(origin_at).collect();
        (text, lines)
    }

    /// Leaves `...` as the body of each `def` and `class` that is nested in the function.
    pub fn omit_nested_bodies(&mut self) {
        let is_own = matches!(self.shape, Shape::Definition | Shape::Returning);
        let mut pending: Vec<_> = self.statements.iter_mut().map(|it| (it, is_own)).collect();
        while let Some((statement, is_own)) = pending.pop() {
            match statement {
                Stmt { kind: StmtKind::Definition(definition), .. } => {
                    if is_own {
                        pending.extend(definition.body.iter_mut().map(|it| (it, false)));
                    } else {
                        definition.body = vec![
                            syntax::Expr::literal(Constant::Ellipsis, Span::NONE).into_statement(),
                        ];
                    }
                }
                other => pending.extend(other.bodies().into_iter().flatten().map(|it| (it, false))),
            }
        }
    }

    /// The `def` or `class` statement of a function that is nested in this code, if it has one.
    pub fn definition_of(&self, function: &Function) -> Option<Self> {
        let (info, mut pending) = (&function.info, Vec::from_iter(self.statements.iter().cloned()));
        while let Some(mut statement) = pending.pop() {
            pending.extend(statement.bodies().into_iter().flat_map(std::mem::take));
            let StmtKind::Definition(it) = &mut statement.kind else { continue };
            if (&it.qualname, it.first_line) == (&info.qualname, info.first_line) {
                let is_inside =
                    |it: &&Problem| function.walk().any(|inner| inner.info.qualname == it.function);
                let problems = self.problems.iter().filter(is_inside).cloned().collect();
                let (shape, free_names, renames) = (Shape::Definition, Vec::new(), Vec::new());
                return Some(Self {
                    statements: vec![statement],
                    shape,
                    free_names,
                    renames,
                    problems,
                    version: self.version,
                });
            }
            pending.append(&mut it.body);
        }
        None
    }
}

impl Problem {
    fn new(function: &Function, span: Span, reason: String, is_right: bool) -> Self {
        let line = if span.is_known() { span.line } else { function.info.first_line };
        Self {
            filename: function.info.filename.to_string(),
            line,
            function: function.info.qualname.clone(),
            reason,
            is_right,
        }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::module(&self.statements, self.version).0)
    }
}

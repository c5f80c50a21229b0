//! What is declared about a function and its variables.

use std::sync::Arc;

use crate::constant::Text;
use crate::ids::Name;
use crate::keyword::keywords;
use crate::origin::Span;
use crate::version::PythonVersion;

/// Everything about a function but its variables and its code.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FunctionInfo {
    /// As `co_name`: `total`, `<lambda>`, `<module>`.
    pub name: String,
    /// As `__qualname__`: `Cart.total`.
    pub qualname: String,
    /// As `co_filename`.
    pub filename: Arc<str>,
    /// As `co_firstlineno`: the line of the first decorator, if there is one.
    pub first_line: u32,
    /// The whole definition, decorators aside.
    pub span: Span,
    /// What kind of code this is.
    pub kind: FunctionKind,
    /// What calling it does.
    pub execution: Execution,
    /// The version whose semantics the front end followed.
    pub python_version: PythonVersion,
    /// What made it.
    pub front: Front,
    /// How it holds its variables.
    pub form: Form,
    /// A `release` pass has made every end of a lifetime explicit.
    pub released: bool,
    /// `from __future__ import annotations` is in force.
    pub future_annotations: bool,
    /// Names the globals that it runs with, if they are not those of the function that makes it.
    pub globals: Option<Arc<str>>,
    /// A function's docstring. Module and class bodies store `__doc__` with an instruction.
    pub docstring: Option<Text>,
    /// A label for the result's type, kept but not interpreted. From source it is the text of the
    /// return annotation.
    pub result_label: Option<Name>,
}

/// The declaration of a variable. Several variables of a function may share a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct VariableInfo {
    /// The name, after private-name mangling.
    pub name: Name,
    /// Where the value is kept.
    pub storage: Storage,
    /// How the argument is passed, if this is a parameter. Parameters are bound on entry.
    pub parameter: Option<ParameterKind>,
    /// Who can name it.
    pub visibility: Visibility,
    /// Any call may read it through the frame, as `locals()` and `super()` do, so it stays a
    /// variable and keeps its value.
    pub pinned: bool,
    /// A label for its type, kept but not interpreted. For a parameter from source it is the text
    /// of the annotation.
    pub label: Option<Name>,
    /// Where a parameter is declared.
    pub span: Span,
}

impl VariableInfo {
    /// A variable of the user's that is not a parameter.
    pub const fn new(name: Name, storage: Storage) -> Self {
        Self {
            name,
            storage,
            parameter: None,
            visibility: Visibility::User,
            pinned: false,
            label: None,
            span: Span::NONE,
        }
    }
}

keywords! {
    /// What kind of code a function is.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum FunctionKind {
        /// A `def`.
        #[default]
        Function = "function",
        /// A `lambda`.
        Lambda = "lambda",
        /// A module's body.
        Module = "module",
        /// A class's body.
        Class = "class",
        /// A generator expression, or a comprehension that is not inlined.
        Comprehension = "comprehension",
        /// The scope that makes a definition's type parameters, and runs at once.
        TypeParameters = "type_parameters",
        /// Code that runs on demand: `__annotate__`, an alias's value, a bound or a default.
        Annotation = "annotation",
    }
}

impl FunctionKind {
    /// Whether it has statements of its own. Other code lies within one statement of its parent.
    pub const fn has_statements(self) -> bool {
        matches!(self, Self::Function | Self::Class | Self::Module)
    }
}

keywords! {
    /// What calling a function does.
    #[derive(Default)]
    pub enum Execution {
        /// It runs the body.
        #[default]
        Plain = "plain",
        /// It makes a generator.
        Generator = "generator",
        /// It makes a generator that can be awaited, as after `types.coroutine`.
        AwaitableGenerator = "awaitable_generator",
        /// It makes a coroutine.
        Coroutine = "coroutine",
        /// It makes an asynchronous generator.
        AsyncGenerator = "async_generator",
    }
}

keywords! {
    /// What made a function.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum Front {
        /// A builder, or text written by hand.
        #[default]
        Builder = "builder",
        /// The source front end.
        Source = "source",
        /// The bytecode front end.
        Bytecode = "bytecode",
    }
}

keywords! {
    /// How a function holds its variables. No operation changes meaning between forms.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum Form {
        /// In slots, with loads and stores.
        #[default]
        Slots = "slots",
        /// As SSA values, except cells and pinned slots.
        Ssa = "ssa",
    }
}

keywords! {
    /// Where a variable's value is kept.
    pub enum Storage {
        /// In a slot of the frame.
        Local = "local",
        /// In a cell that this function makes and shares with nested ones.
        Cell = "cell",
        /// In a cell of an enclosing function.
        Free = "free",
    }
}

keywords! {
    /// How an argument is passed. The order is that of a signature.
    pub enum ParameterKind {
        /// Before `/`.
        PositionalOnly = "positional_only",
        /// By position or by keyword.
        Positional = "parameter",
        /// `*args`
        VarPositional = "var_positional",
        /// After `*`.
        KeywordOnly = "keyword_only",
        /// `**kwargs`
        VarKeyword = "var_keyword",
    }
}

keywords! {
    /// Who can name a variable.
    #[non_exhaustive]
    pub enum Visibility {
        /// The whole function.
        User = "user",
        /// One inlined comprehension.
        Comprehension = "comprehension",
        /// Nobody: a compiler or a pass made it.
        Hidden = "hidden",
    }
}

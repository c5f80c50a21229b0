//! Python's syntax, as its `ast` module has it, with the span of the code that each part carries
//! out.
#![allow(missing_docs, reason = "the parts are named as in Python's `ast`")]

mod walk;

use std::sync::Arc;

use anabranch_ir::{BinaryOp, CompareOp, Constant, Conversion, ParameterKind, Span, UnaryOp};

/// An identifier, or the dotted name of a module.
pub type Id = Arc<str>;

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: Box<ExprKind>,
    pub span: Span,
    /// How deeply it nests.
    pub(crate) depth: u32,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Name(Id),
    /// A made-up variable that has no name yet. A finished tree has none.
    Temporary(u32),
    /// One that a literal can spell, but for its sign.
    Constant(Constant),
    /// An annotation that is kept as text, which is one valid expression.
    Text(Id),
    Attribute(Expr, Id),
    Subscript(Expr, Expr),
    Slice([Option<Expr>; 3]),
    Unary(UnaryOp, Expr),
    Not(Expr),
    Binary(Expr, BinaryOp, Expr),
    Compare(Expr, Vec<(Comparison, Expr)>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    /// The test, and the values if it holds and if not.
    IfExp([Expr; 3]),
    Call(Expr, Arguments),
    Starred(Expr),
    Tuple(Vec<Expr>),
    List(Vec<Expr>),
    Set(Vec<Expr>),
    /// An entry without a key is `**value`.
    Dict(Vec<(Option<Expr>, Expr)>),
    Comprehension(Comprehension),
    Lambda(Vec<Parameter>, Expr),
    /// The target and the value of `:=`.
    Named(Expr, Expr),
    Yield(Option<Expr>),
    YieldFrom(Expr),
    Await(Expr),
    FString(Vec<Part>),
    TString(Vec<Part>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Rich(CompareOp),
    Is,
    IsNot,
    In,
    NotIn,
}

#[derive(Clone, Debug, Default)]
pub struct Arguments {
    pub positional: Vec<Expr>,
    /// One without a name is `**value`.
    pub keywords: Vec<(Option<Id>, Expr)>,
}

#[derive(Clone, Debug)]
pub struct Comprehension {
    pub kind: ComprehensionKind,
    /// A dict's. Without it, that has `**element`.
    pub key: Option<Expr>,
    pub element: Expr,
    pub clauses: Vec<Clause>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ComprehensionKind {
    List,
    Set,
    Dict,
    Generator,
}

#[derive(Clone, Debug)]
pub struct Clause {
    pub target: Expr,
    pub iterable: Expr,
    pub is_async: bool,
    pub tests: Vec<Expr>,
}

/// A part of an f-string or a t-string.
#[derive(Clone, Debug)]
pub enum Part {
    /// A string constant.
    Literal(Expr),
    Field {
        value: Expr,
        conversion: Conversion,
        spec: Option<Vec<Part>>,
        /// In a t-string, the text that the template reports for the value.
        text: Option<Id>,
        span: Span,
    },
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: Id,
    pub kind: ParameterKind,
    pub annotation: Option<Expr>,
    pub default: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum StmtKind {
    Expr(Expr),
    Assign(Vec<Expr>, Expr),
    AugAssign(Expr, BinaryOp, Expr),
    /// The target, the annotation and the value.
    AnnAssign(Expr, Expr, Option<Expr>),
    Delete(Vec<Expr>),
    Pass,
    Break,
    Continue,
    Return(Option<Expr>),
    /// The exception and its cause.
    Raise(Option<Expr>, Option<Expr>),
    Assert(Expr, Option<Expr>),
    Import(Box<Import>),
    Global(Vec<Id>),
    Nonlocal(Vec<Id>),
    /// An `if` and each `elif`, and the `else`.
    If(Vec<(Expr, Vec<Stmt>)>, Vec<Stmt>),
    While(Box<While>),
    For(Box<For>),
    Try(Box<Try>),
    With(Box<With>),
    Match(Expr, Vec<Case>),
    Definition(Box<Definition>),
    /// A line for the reader, which `ast` has no node for.
    Comment(String),
}

#[derive(Clone, Debug)]
pub struct Import {
    /// For `from … import`, the module and the count of dots before it.
    pub from: Option<(Id, u32)>,
    /// Each with the name after `as`.
    pub names: Vec<(Id, Option<Id>)>,
    pub is_lazy: bool,
}

#[derive(Clone, Debug)]
pub struct While {
    pub test: Expr,
    pub body: Vec<Stmt>,
    pub orelse: Vec<Stmt>,
}

#[derive(Clone, Debug)]
pub struct For {
    pub target: Expr,
    pub iterable: Expr,
    pub is_async: bool,
    pub body: Vec<Stmt>,
    pub orelse: Vec<Stmt>,
}

#[derive(Clone, Debug, Default)]
pub struct Try {
    pub body: Vec<Stmt>,
    pub handlers: Vec<Handler>,
    pub is_star: bool,
    pub orelse: Vec<Stmt>,
    pub finalbody: Vec<Stmt>,
}

#[derive(Clone, Debug)]
pub struct Handler {
    pub class: Option<Expr>,
    pub name: Option<Expr>,
    pub body: Vec<Stmt>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct With {
    /// Each manager, and its target.
    pub items: Vec<(Expr, Option<Expr>)>,
    pub is_async: bool,
    pub body: Vec<Stmt>,
}

#[derive(Clone, Debug)]
pub struct Case {
    pub pattern: Pattern,
    pub guard: Option<Expr>,
    pub body: Vec<Stmt>,
}

#[derive(Clone, Debug)]
pub struct Pattern {
    pub kind: Box<PatternKind>,
    pub span: Span,
}

/// A capture is a `Name` or a `Temporary`.
#[derive(Clone, Debug)]
pub enum PatternKind {
    Value(Expr),
    Singleton(Constant),
    Sequence(Vec<Pattern>),
    Star(Option<Expr>),
    /// The keys with their patterns, and the capture of the rest.
    Mapping(Vec<(Expr, Pattern)>, Option<Expr>),
    Class(Expr, Vec<(Option<Id>, Pattern)>),
    As(Option<Pattern>, Option<Expr>),
    Or(Vec<Pattern>),
}

/// A `def`, a `class` or a `type` statement.
#[derive(Clone, Debug)]
pub struct Definition {
    /// A `Name` or a `Temporary`.
    pub name: Expr,
    /// As the IR has it.
    pub qualname: String,
    /// The line of the first decorator, or else of the statement.
    pub first_line: u32,
    pub decorators: Vec<Expr>,
    pub type_parameters: Vec<TypeParameter>,
    pub kind: DefinitionKind,
    pub body: Vec<Stmt>,
}

#[derive(Clone, Debug)]
pub enum DefinitionKind {
    Function { parameters: Vec<Parameter>, returns: Option<Expr>, is_async: bool },
    Class(Arguments),
    Alias(Expr),
}

#[derive(Clone, Debug)]
pub struct TypeParameter {
    pub name: Id,
    /// How many stars stand before it.
    pub stars: u8,
    pub bound: Option<Expr>,
    pub default: Option<Expr>,
    pub span: Span,
}

impl ExprKind {
    pub(crate) fn at(self, span: Span) -> Expr {
        let mut expr = Expr { kind: Box::new(self), span, depth: 0 };
        let mut depth = 0;
        expr.for_each_part(&mut |part| depth = depth.max(part.depth));
        expr.depth = depth + 1;
        expr
    }
}

impl StmtKind {
    pub(crate) fn at(self, span: Span) -> Stmt {
        Stmt { kind: self, span }
    }
}

impl PatternKind {
    pub(crate) fn at(self, span: Span) -> Pattern {
        Pattern { kind: Box::new(self), span }
    }
}

impl Expr {
    pub(crate) fn name(name: impl Into<Id>, span: Span) -> Self {
        ExprKind::Name(name.into()).at(span)
    }

    pub(crate) fn literal(constant: impl Into<Constant>, span: Span) -> Self {
        ExprKind::Constant(constant.into()).at(span)
    }

    pub(crate) fn attribute(self, name: &str) -> Self {
        let span = self.span;
        ExprKind::Attribute(self, name.into()).at(span)
    }

    pub(crate) fn call(self, positional: Vec<Expr>) -> Self {
        let span = self.span;
        ExprKind::Call(self, Arguments { positional, keywords: Vec::new() }).at(span)
    }

    pub(crate) fn compare(self, comparison: Comparison, other: Expr) -> Self {
        let span = self.span;
        ExprKind::Compare(self, vec![(comparison, other)]).at(span)
    }

    pub(crate) fn item(self, key: Expr) -> Self {
        let span = self.span;
        ExprKind::Subscript(self, key).at(span)
    }

    /// The statement that assigns `value` to this target.
    pub(crate) fn assign(self, value: Expr) -> Stmt {
        let span = self.span;
        StmtKind::Assign(vec![self], value).at(span)
    }

    pub(crate) fn into_statement(self) -> Stmt {
        let span = self.span;
        StmtKind::Expr(self).at(span)
    }

    /// The identifier, if it is a name.
    pub fn as_name(&self) -> Option<&Id> {
        if let ExprKind::Name(name) = &*self.kind { Some(name) } else { None }
    }

    pub(crate) fn as_temporary(&self) -> Option<u32> {
        if let ExprKind::Temporary(index) = *self.kind { Some(index) } else { None }
    }

    pub(crate) fn as_constant(&self) -> Option<&Constant> {
        if let ExprKind::Constant(constant) = &*self.kind { Some(constant) } else { None }
    }

    pub(crate) fn as_str(&self) -> Option<&str> {
        if let Constant::Str(text) = self.as_constant()? { text.as_str() } else { None }
    }

    /// Whether it is a name or a made-up variable.
    pub(crate) fn is_variable(&self) -> bool {
        matches!(*self.kind, ExprKind::Name(_) | ExprKind::Temporary(_))
    }
}

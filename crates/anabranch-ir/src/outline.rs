//! The statements that a function was lowered from, recorded once so that no tool has to guess
//! them back from the text.

use crate::function::Function;
use crate::ids::{Inst, Name, StatementId};
use crate::keyword::keywords;
use crate::origin::Span;

/// What the source of a function says and its instructions do not.
///
/// Only the source front end fills it in. It refers to spans and not to instructions, so it holds
/// after any pass. The text form leaves it out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outline {
    /// In the order of the source, indexed by [`StatementId`]. A nested function has its own.
    pub statements: Vec<Statement>,
    /// The annotations whose names are looked up in this function's scope, which for a signature
    /// is the scope around the `def`.
    pub annotations: Vec<Annotation>,
}

/// A statement, or an `elif`, `except` or `case` clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statement {
    /// What kind it is.
    pub kind: StatementKind,
    /// All of it, with its decorators and the statements under it.
    pub span: Span,
    /// All of a simple statement. A compound one up to the last expression before its colon.
    pub header: Span,
    /// The compound statement or the clause that holds it.
    pub parent: Option<StatementId>,
    /// How many times it was lowered: more than once in a `finally` body or an `except*` clause.
    pub copies: u16,
}

impl Statement {
    /// A statement that has been lowered once.
    pub const fn new(
        kind: StatementKind,
        span: Span,
        header: Span,
        parent: Option<StatementId>,
    ) -> Self {
        Self { kind, span, header, parent, copies: 1 }
    }
}

keywords! {
    /// A kind of statement or clause.
    #[non_exhaustive]
    pub enum StatementKind {
        /// An expression, a docstring included.
        Expression = "expression",
        /// `a = b`
        Assignment = "assignment",
        /// `a += b`
        AugmentedAssignment = "augmented_assignment",
        /// `a: T` or `a: T = b`
        AnnotatedAssignment = "annotated_assignment",
        /// `del`
        Delete = "del",
        /// `pass`
        Pass = "pass",
        /// `global` or `nonlocal`
        Declaration = "declaration",
        /// `import` or `from … import`
        Import = "import",
        /// `type`
        TypeAlias = "type",
        /// `return`
        Return = "return",
        /// `break`
        Break = "break",
        /// `continue`
        Continue = "continue",
        /// `raise`
        Raise = "raise",
        /// `assert`
        Assert = "assert",
        /// `def`
        Def = "def",
        /// `class`
        Class = "class",
        /// `if`, with its `elif` clauses and the statements of its `else` under it.
        If = "if",
        /// `elif`
        Elif = "elif",
        /// `while`
        While = "while",
        /// `for`
        For = "for",
        /// `with`
        With = "with",
        /// `try`, with its clauses and the statements of its `else` and `finally` under it.
        Try = "try",
        /// `except` or `except*`
        Except = "except",
        /// `match`
        Match = "match",
        /// `case`
        Case = "case",
    }
}

/// The annotation of a variable, a parameter or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Annotation {
    /// Its text.
    pub span: Span,
    /// The variable, or for `self.name: T` the attribute, that an annotated assignment declares.
    pub target: Option<Name>,
    /// Instructions load its names, at once or in an `__annotate__` function.
    pub is_evaluated: bool,
}

impl Annotation {
    /// An annotation with these fields.
    pub const fn new(span: Span, target: Option<Name>, is_evaluated: bool) -> Self {
        Self { span, target, is_evaluated }
    }
}

impl Function {
    /// A statement of the [`Outline`].
    #[inline]
    pub fn statement(&self, statement: StatementId) -> &Statement {
        &self.outline.statements[statement.index()]
    }

    /// The innermost statement or clause in which a span starts.
    pub fn statement_at(&self, span: Span) -> Option<StatementId> {
        let statements = &self.outline.statements;
        let start = (span.line, span.column);
        let later = statements.partition_point(|it| (it.span.line, it.span.column) <= start);
        let last = Some(StatementId::from_index(later.checked_sub(1)?));
        std::iter::successors(last, |&id| self.statement(id).parent).find(|&id| {
            let span = self.statement(id).span;
            start < (span.end_line, span.end_column)
        })
    }

    /// The statement that an instruction is part of. All copies of it give the same one.
    pub fn statement_of(&self, inst: Inst) -> Option<StatementId> {
        self.statement_at(self.span(inst))
    }
}

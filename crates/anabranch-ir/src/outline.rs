//! The statements that a function was lowered from, recorded once so that no tool has to guess
//! them back from the text.

use std::ops::Index;

use crate::function::Function;
use crate::ids::{Inst, Name, StatementId};
use crate::keyword::keywords;
use crate::origin::Span;

/// What the source of a function says and its instructions do not.
///
/// It refers to spans and offsets, not to instructions, so it holds
/// after any pass. The text form leaves it out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outline {
    /// In the order of the source, indexed by [`StatementId`]. A nested function has its own.
    pub statements: Vec<Statement>,
    /// The annotations whose names are looked up in this function's scope, which for a signature
    /// is the scope around the `def`.
    pub annotations: Vec<Annotation>,
    /// From bytecode before 3.10, in order. They show where the source had an `else`.
    pub dead_ends: Vec<DeadEnd>,
}

/// A jump or a last `return` that a compiler left behind an arm which never gets to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DeadEnd {
    /// Its own offset in the bytecode.
    pub offset: u32,
    /// Where it leads, or `u32::MAX` if that is not forward.
    pub target: u32,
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
    /// Which part of its parent it stands in.
    pub suite: Suite,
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
        suite: Suite,
    ) -> Self {
        Self { kind, span, header, parent, suite, copies: 1 }
    }
}

/// A part of a compound statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Suite {
    /// Directly under the header, or at the top of the function.
    Body,
    /// The `elif`, `except` or `case` clauses.
    Clauses,
    /// Under `else`.
    Else,
    /// Under `finally`.
    Finally,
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

impl Outline {
    /// The innermost statement or clause in which a span starts. For a span without columns, the
    /// first whose header is on that line.
    pub fn statement_at(&self, span: Span) -> Option<StatementId> {
        if !span.has_columns() {
            let first = self.statements.partition_point(|it| it.header.end_line < span.line);
            let is_on_line = self.statements.get(first)?.header.line <= span.line;
            return is_on_line.then(|| StatementId::from_index(first));
        }
        let start = (span.line, span.column);
        let later = self.statements.partition_point(|it| (it.span.line, it.span.column) <= start);
        self.ancestors(StatementId::from_index(later.checked_sub(1)?)).find(|&id| {
            let span = self[id].span;
            start < (span.end_line, span.end_column)
        })
    }

    /// A statement, then those that hold it, from the inside out.
    pub fn ancestors(&self, statement: StatementId) -> impl Iterator<Item = StatementId> {
        std::iter::successors(Some(statement), |&id| self[id].parent)
    }

    /// The part of `outer` that holds `inner`, at any depth.
    pub fn suite_of(&self, inner: StatementId, outer: StatementId) -> Option<Suite> {
        self.ancestors(inner).find(|&id| self[id].parent == Some(outer)).map(|id| self[id].suite)
    }
}

impl Index<StatementId> for Outline {
    type Output = Statement;

    #[inline]
    fn index(&self, statement: StatementId) -> &Statement {
        &self.statements[statement.index()]
    }
}

impl Function {
    /// A statement of the [`Outline`].
    #[inline]
    pub fn statement(&self, statement: StatementId) -> &Statement {
        &self.outline[statement]
    }

    /// [`Outline::statement_at`] in this function's outline.
    pub fn statement_at(&self, span: Span) -> Option<StatementId> {
        self.outline.statement_at(span)
    }

    /// The statement that an instruction is part of. All copies of it give the same one.
    pub fn statement_of(&self, inst: Inst) -> Option<StatementId> {
        self.statement_at(self.span(inst))
    }
}

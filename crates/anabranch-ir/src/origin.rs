//! Where an instruction came from. Nothing here changes what it does.

use crate::keyword::keywords;

/// A range of source text, counted as CPython does: lines from 1, columns in UTF-8 bytes from 0.
///
/// Line 0 means no position. End line 0 means that only the line is known, as in bytecode before
/// Python 3.11.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    /// The first line.
    pub line: u32,
    /// The column of the first byte.
    pub column: u32,
    /// The last line.
    pub end_line: u32,
    /// The column after the last byte.
    pub end_column: u32,
}

impl Span {
    /// No position.
    pub const NONE: Self = Self::of_line(0);

    /// A line, with no columns.
    pub const fn of_line(line: u32) -> Self {
        Self { line, column: 0, end_line: 0, end_column: 0 }
    }

    /// Whether there is a position at all.
    pub const fn is_known(self) -> bool {
        self.line != 0
    }

    /// Whether the columns and the end are known.
    pub const fn has_columns(self) -> bool {
        self.end_line != 0
    }
}

/// The source of an instruction. The copies of a `finally` body have equal spans.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Origin {
    /// The text that the instruction carries out: for a load or a store, just the name.
    pub span: Span,
    /// The offset in bytes of the bytecode instruction, if it was lifted from one.
    pub offset: Option<u32>,
    /// The construct that it is part of.
    pub role: Role,
    /// It is the first instruction of a statement. Only source knows this.
    pub starts_statement: bool,
}

impl Origin {
    pub(crate) const NONE: Self =
        Self { span: Span::NONE, offset: None, role: Role::Plain, starts_statement: false };

    /// The origin of an instruction that is added beside the one of this origin.
    pub(crate) fn implicit(self) -> Self {
        Self { role: Role::Implicit, starts_statement: false, ..self }
    }
}

keywords! {
    /// The construct behind an instruction, where the operation alone does not tell. Bytecode
    /// shows only some of them.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum Role {
        /// Nothing to add. For a store: a plain assignment.
        #[default]
        Plain = "plain",
        /// The compiler added it: a final `return None`, the clean-up of an `except … as` name,
        /// the stores that set up a class, the normal call of `__exit__`.
        Implicit = "implicit",
        /// The store of an augmented assignment.
        Augmented = "augmented",
        /// The store of a target inside a tuple or list, outside a `for` target.
        Unpacked = "unpacked",
        /// The store of a `for` target or a part of one.
        LoopTarget = "loop_target",
        /// The store of `with … as`.
        WithTarget = "with_target",
        /// The store of `except … as`.
        ExceptTarget = "except_target",
        /// The store of a pattern's capture.
        Capture = "capture",
        /// The store of `:=`.
        Walrus = "walrus",
        /// The store of an imported name.
        Import = "import",
        /// The store of a `def`, a `class`, a `type` statement or a type parameter.
        Definition = "definition",
        /// The load of a name in an annotation.
        Annotation = "annotation",
        /// The branch on the test of a `while` loop.
        LoopTest = "loop_test",
        /// The branch of an `assert`.
        Assertion = "assertion",
        /// A branch inside a `case` pattern.
        Pattern = "pattern",
        /// The branch on the result of `__exit__`: true swallows the exception.
        Suppression = "suppression",
        /// What a pass has made of a `del` statement. `release` frees nothing before it.
        Deletion = "deletion",
        /// The `keep` that `ssa` leaves of a new value of a variable that a handler reads.
        Assignment = "assignment",
        /// The same, where the value is not named after that variable.
        Copy = "copy",
    }
}

impl Role {
    /// Whether the instruction is a marker for the [editor](crate::Editor), which passes keep.
    pub(crate) fn marks_assignment(self) -> bool {
        matches!(self, Role::Assignment | Role::Copy)
    }
}

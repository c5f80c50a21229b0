//! What the checker reports.

use std::path::PathBuf;

use anabranch_ir::{Block, Function, Span};

use super::level::Level;
use super::rule::Rule;

/// One problem in the code.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// The rule that found it.
    pub rule: Rule,
    /// How sure it is.
    pub level: Level,
    /// Where it is.
    pub span: Span,
    /// The variable concerned. It is empty for [`Rule::Unreachable`].
    pub name: String,
    /// The qualified name of the function that holds the span.
    pub function: String,
    /// One sentence that says what is wrong.
    pub message: String,
    /// The decisions that lead to it, in the order in which they are taken.
    pub witness: Vec<Note>,
    /// Other places that matter, such as the assignments that the witness misses.
    pub related: Vec<Note>,
    /// The blocks of [`Finding::function`] along the witness, from its entry to the finding. They
    /// are ids in the very [`Function`] that was checked.
    pub blocks: Vec<Block>,
}

impl Finding {
    /// A finding in a function, with no witness.
    pub fn new(
        rule: Rule,
        level: Level,
        function: &Function,
        span: Span,
        name: &str,
        message: String,
    ) -> Self {
        Self {
            rule,
            level,
            span,
            name: name.to_owned(),
            function: function.info.qualname.clone(),
            message,
            witness: Vec::new(),
            related: Vec::new(),
            blocks: Vec::new(),
        }
    }

    /// Makes it a hint, which rests on one more unproven step.
    pub(crate) fn doubt(&mut self, step: Note) {
        self.level = Level::Hint;
        self.witness.push(step);
    }
}

/// A remark on a piece of the source.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Note {
    /// What it is about.
    pub span: Span,
    /// A few words, such as "the loop runs zero times".
    pub message: String,
    /// The file of the span, if it is not that of the finding.
    pub path: Option<PathBuf>,
    /// It is a step that nothing in the code suggests, which makes the finding a hint.
    pub is_unproven: bool,
}

impl Note {
    pub(crate) fn new(span: Span, message: impl Into<String>) -> Self {
        Self { span, message: message.into(), path: None, is_unproven: false }
    }

    pub(crate) fn unproven(self) -> Self {
        Self { is_unproven: true, ..self }
    }
}

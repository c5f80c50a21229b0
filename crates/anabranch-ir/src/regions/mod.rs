//! A function as nested `if`s, loops, `try` and `with` statements.
//!
//! The tree is a view: its leaves are the function's own instructions and values. Where the IR
//! spells a statement out, as it does with the copies of a `finally` body or the calls of
//! `__exit__`, the tree has the statement and leaves those instructions out.
//!
//! ```
//! use anabranch_ir::regions::{Options, Region};
//!
//! let function = anabranch_ir::parse(
//!     "function spin {
//!        parameter go
//!      block0:
//!        jump -> block1
//!      block1:
//!        v0 = load go
//!        v1 = truth v0
//!        branch v1 -> true block1, false block2
//!      block2:
//!        return v0
//!      }",
//! )?;
//! let tree = function.structure(Options::default())?;
//! assert!(tree.body.iter().any(|region| matches!(region, Region::While(_))));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod copies;
mod elses;
mod expressions;
mod frames;
mod groups;
mod handlers;
mod interfaces;
mod literal;
mod point;
mod positions;
mod ranges;
mod returns;
mod statements;
mod tidy;
mod walk;

pub use anabranch_graph::regions::{
    Exits, Flag, FlagInfo, For, If, Label, Purpose, Region, Sequence, Test, Tree, Try, While, With,
};
use anabranch_graph::regions::{Flow, Language};
use smallvec::SmallVec;

use crate::function::Function;
use crate::ids::{Inst, Value};
use crate::info::Form;
use crate::origin::Span;
use crate::syntax::Op;
pub use interfaces::{Interface, Register, interfaces};
pub use ranges::counted_loops;

/// The language of a function's regions.
#[derive(Clone, Copy, Debug)]
pub struct Code;

impl Language for Code {
    type Leaf = Step;
    /// A `branch`, whose operand decides.
    type Condition = Inst;
    /// A `next` or an `async_next`. Its operand is the iterator, and its result each item.
    type Iteration = Inst;
    type Catch = Catch;
    type Manager = Manager;
}

/// Straight code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// An instruction. Its edges do not count: the regions around it say where control goes.
    Inst(Inst),
    /// Gives block parameters their values, all at once. Each pair is a parameter and its value.
    Assign(SmallVec<[(Value, Value); 2]>),
    /// Returns the value, as this `return` or `jump` does.
    Return(Value, Inst),
    /// With [`Exits::Flags`], notes the value to return, as this instruction would return it.
    SetResult(Value, Inst),
    /// Returns the value that was noted last.
    ReturnResult,
}

/// How a handler takes its exception.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Catch {
    /// As `except` does: it is this value, and the handled exception until the handler is left.
    Handled(Value),
    /// As `except*` does. The handler has a `split_group` and an `If` for each clause, and ends by
    /// raising what the clauses raised or left unmatched, if anything.
    Group(Value),
    /// The next `catch` instruction gives it. This is for handlers that Python's syntax cannot say.
    Later,
}

/// The head of a `with` statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Manager {
    /// The context manager.
    pub object: Value,
    /// What entering it gives.
    pub entered: Value,
    /// It is an `async with`.
    pub is_async: bool,
    /// The text of the manager.
    pub span: Span,
}

/// What to do with a function that handles or raises exceptions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Exceptions {
    /// Give it `Try` and `With` regions.
    #[default]
    Keep,
    /// Refuse it.
    Refuse,
}

/// What [`Function::structure`] makes. Start from the default and set the fields that you need.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// How control may leave a region.
    pub exits: Exits,
    /// Whether exceptions are allowed.
    pub exceptions: Exceptions,
}

/// A function handles or raises exceptions, and [`Exceptions::Refuse`] was asked for.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{filename}:{line}: `{function}` uses {what}, which needs exceptions")]
#[non_exhaustive]
pub struct UsesExceptions {
    /// The file of the function.
    pub filename: String,
    /// The line of the statement.
    pub line: u32,
    /// The qualified name of the function.
    pub function: String,
    /// The statement.
    pub what: &'static str,
}

/// How much of Python's statements a [draft](Function::draft) finds, from the most to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// All. A jump may leave a `finalbody`, and an exception may leave a comprehension's cells as
    /// they are, so the reader must take each comprehension for one.
    All,
    /// What the tree alone says truly, whatever is done with its jumps.
    Exact,
    /// Only loops that nest little, and a `Try` for each block that raises to a handler.
    Literal,
}

/// How deeply the loops of a [literal](Detail::Literal) draft nest. Python allows 20 blocks.
const DEEPEST_LITERAL_LOOP: u32 = 8;

impl Function {
    /// The function's regions. It must [`verify`](crate::verify).
    ///
    /// An `If` tests one `branch` or one flag, and a `While` that or its opposite, perhaps after
    /// some code. There are no [jumps](Region::Goto).
    pub fn structure(&self, options: Options) -> Result<Tree<Code>, UsesExceptions> {
        let mut tree = self.draft(Detail::Exact);
        if options.exceptions == Exceptions::Refuse {
            self.refuse_exceptions(&tree)?;
        }
        let end = (options.exits == Exits::Flags).then(|| returns::unify(&mut tree)).flatten();
        tree.remove_jumps(options.exits, end);
        tree.spell_out_tests(&|_| true);
        Ok(tree)
    }

    /// The regions with compound tests and with jumps, for a reader that can do better than flags.
    pub fn draft(&self, detail: Detail) -> Tree<Code> {
        let found = (detail != Detail::Literal).then(|| {
            let merges = self.info.form == Form::Slots;
            let attempt = |merges| walk::flow(self, detail, merges)?.into_tree().ok();
            attempt(merges).or_else(|| merges.then(|| attempt(false)).flatten())
        });
        let mut found = found.flatten();
        if let Some(tree) =
            found.as_mut().filter(|_| detail == Detail::All && !self.outline.dead_ends.is_empty())
        {
            elses::restore(self, &mut tree.body);
        }
        found.unwrap_or_else(|| {
            let mut flow: Flow<Code> = literal::flow(self);
            if detail == Detail::Literal {
                flow.deepest_loop = DEEPEST_LITERAL_LOOP;
            }
            flow.into_tree().expect("a guard of one piece nests with anything")
        })
    }

    fn refuse_exceptions(&self, tree: &Tree<Code>) -> Result<(), UsesExceptions> {
        let mut found = Vec::new();
        tree.body.walk(&mut |region| match region {
            Region::With(it) => found.push((it.manager.span.line, "`with`")),
            Region::Try(it) => {
                let mut lines = Vec::new();
                it.body.walk(&mut |inner| match inner {
                    &Region::Leaf(Step::Inst(inst))
                    | &Region::Stop(Step::Inst(inst) | Step::Return(_, inst)) => {
                        lines.push(self.span(inst).line);
                    }
                    _ => {}
                });
                found.push((lines.into_iter().find(|&line| line != 0).unwrap_or(0), "`try`"));
            }
            &Region::Stop(Step::Inst(inst)) if matches!(self.op(inst), Op::Raise | Op::Reraise) => {
                found.push((self.span(inst).line, "`raise` or `assert`"));
            }
            _ => {}
        });
        let Some(&(line, what)) = found.first() else { return Ok(()) };
        Err(UsesExceptions {
            filename: self.info.filename.to_string(),
            line: if line == 0 { self.info.first_line } else { line },
            function: self.info.qualname.clone(),
            what,
        })
    }
}

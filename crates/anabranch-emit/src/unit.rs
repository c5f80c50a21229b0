//! What the functions of one piece of output share.

use std::cell::{OnceCell, RefCell};

use anabranch_ir::regions::Detail;
use anabranch_ir::{Function, Name, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::syntax::Id;
use crate::write::Fallbacks;
use crate::{Options, Problem};

/// How deeply an expression may nest. The parser of 3.8 takes about 90 brackets, and to compile a
/// tree takes a level of Python's own stack for each of its levels.
const DEEPEST_EXPRESSION: u32 = 80;

pub(crate) struct Unit<'a> {
    pub(crate) options: &'a Options,
    root: &'a Function,
    pub(crate) deepest_expression: u32,
    names: OnceCell<FxHashSet<&'a str>>,
    pub(crate) problems: RefCell<Vec<Problem>>,
    /// The variables that have other names in the code, each with its own.
    pub(crate) renames: RefCell<Vec<(Id, String)>>,
    /// The names that nested code declares `global`, which then holds for the module too.
    pub(crate) globals: RefCell<FxHashSet<Id>>,
    /// What each function needed when it was last written, by its address.
    fallbacks: RefCell<FxHashMap<usize, Fallbacks>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Checkpoint(usize, usize);

impl<'a> Unit<'a> {
    pub(crate) fn new(root: &'a Function, options: &'a Options) -> Self {
        let (names, problems, renames, globals, fallbacks) = Default::default();
        Self {
            options,
            root,
            deepest_expression: DEEPEST_EXPRESSION,
            names,
            problems,
            renames,
            globals,
            fallbacks,
        }
    }

    /// Whether any function has this name for anything.
    pub(crate) fn has_name(&self, name: &str) -> bool {
        let names =
            |it: &'a Function| (0..it.name_count()).map(|index| it.name(Name::from_index(index)));
        self.names.get_or_init(|| self.root.walk().flat_map(names).collect()).contains(name)
    }

    pub(crate) fn fallbacks_of(&self, function: &Function) -> Fallbacks {
        let known = self.fallbacks.borrow().get(&std::ptr::from_ref(function).addr()).copied();
        known.unwrap_or(Fallbacks { detail: Detail::All, unfolds: false, is_literal: false })
    }

    pub(crate) fn checkpoint(&self) -> Checkpoint {
        Checkpoint(self.problems.borrow().len(), self.renames.borrow().len())
    }

    /// Forgets what was noted about code that is not used after all.
    pub(crate) fn undo(&self, checkpoint: Checkpoint) {
        self.problems.borrow_mut().truncate(checkpoint.0);
        self.renames.borrow_mut().truncate(checkpoint.1);
    }

    /// The same, for a function that is to be written again.
    pub(crate) fn roll_back(
        &self,
        checkpoint: Checkpoint,
        function: &Function,
        fallbacks: Fallbacks,
    ) {
        self.undo(checkpoint);
        self.fallbacks.borrow_mut().insert(std::ptr::from_ref(function).addr(), fallbacks);
    }

    /// Notes that the text does not do quite what a function does.
    pub(crate) fn report(&self, function: &Function, span: Span, reason: &str) {
        self.problems.borrow_mut().push(Problem::new(function, span, reason.to_owned(), false));
    }
}

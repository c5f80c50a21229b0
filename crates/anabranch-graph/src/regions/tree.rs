//! The tree of regions. There is no logic here but the ways to walk it.

use std::ops::{Deref, DerefMut};

use super::with_stack;

/// What the regions of one kind of program hold.
pub trait Language {
    /// Code with no control flow of its own.
    type Leaf;
    /// What a branch tests.
    type Condition;
    /// The head of a `for` loop.
    type Iteration;
    /// What a handler receives.
    type Catch;
    /// The head of a `with` statement.
    type Manager;

    /// Whether an `If` on this condition is one link of a chain that must stay as it is.
    fn is_clause(_: &Self::Condition) -> bool {
        false
    }
}

/// How control may leave a region.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Exits {
    /// Also by `break`, `continue` and `return`.
    #[default]
    Keep,
    /// Only at its end.
    Flags,
}

/// Regions, and the flags that they use.
pub struct Tree<L: Language> {
    /// The whole program.
    pub body: Sequence<L>,
    /// Indexed by [`Flag`].
    pub flags: Vec<FlagInfo>,
    /// Every label is below this.
    pub label_count: u32,
}

/// A small number that only the tree's own regions set and test. It is set before it is tested.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Flag(pub u32);

/// What a flag is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FlagInfo {
    /// What it stands for.
    pub purpose: Purpose,
    /// It is only ever 0 or 1.
    pub is_boolean: bool,
}

/// What a flag stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    /// The outcome of a test.
    Condition,
    /// Where a loop with several entries goes on.
    Entry,
    /// The code up to some place is passed over.
    Skip,
    /// A loop has been left.
    Break,
    /// The whole program has been left.
    Return,
}

/// A place in a sequence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(pub u32);

/// Regions that run one after another.
pub struct Sequence<L: Language>(pub Vec<Region<L>>);

/// A part of a program that control enters only at its start.
pub enum Region<L: Language> {
    /// Straight code.
    Leaf(L::Leaf),
    /// Code that control does not come back from, such as a `return` or a `raise`.
    Stop(L::Leaf),
    /// Sets a flag.
    Set(Flag, u32),
    /// A choice.
    If(Box<If<L>>),
    /// A loop on a test.
    While(Box<While<L>>),
    /// A loop over items.
    For(Box<For<L>>),
    /// Code with a handler, or with code that runs however it is left.
    Try(Box<Try<L>>),
    /// Code under a context manager. If that swallows an exception, control goes on after it.
    With(Box<With<L>>),
    /// Leaves the innermost loop, and passes over its `orelse`.
    Break,
    /// Starts the next round of the innermost loop.
    Continue,
    /// In a handler, sends its exception on.
    Reraise,
    /// Goes to a later label of this sequence or one around it. [`Tree::remove_jumps`] leaves none.
    Goto(Label),
    /// Where jumps arrive.
    Label(Label),
}

/// Runs one of two sequences.
pub struct If<L: Language> {
    /// What decides.
    pub test: Test<L>,
    /// Runs if the test holds.
    pub then: Sequence<L>,
    /// Runs if it does not.
    pub orelse: Sequence<L>,
}

/// Runs its body as long as a test holds.
pub struct While<L: Language> {
    /// Made before each round. Without one the loop is endless.
    pub test: Option<Test<L>>,
    /// One round.
    pub body: Sequence<L>,
    /// Runs once the test has failed.
    pub orelse: Sequence<L>,
}

/// Runs its body once for each item.
pub struct For<L: Language> {
    /// Where the items come from.
    pub iteration: L::Iteration,
    /// Once this flag is not 0, the loop ends without taking another item.
    pub until: Option<Flag>,
    /// One round.
    pub body: Sequence<L>,
    /// Runs once the items have run out.
    pub orelse: Sequence<L>,
}

/// As Python's statement.
pub struct Try<L: Language> {
    /// What is guarded.
    pub body: Sequence<L>,
    /// What the handler receives, if it needs anything.
    pub catch: Option<L::Catch>,
    /// Runs if the body raises. Without one the exception goes on.
    pub handler: Option<Sequence<L>>,
    /// Runs, out of the handler's reach, if the body gets to its end.
    pub orelse: Sequence<L>,
    /// Runs however the other three are left.
    pub finalbody: Option<Sequence<L>>,
}

/// As Python's statement, with one manager.
pub struct With<L: Language> {
    /// What is entered and left.
    pub manager: L::Manager,
    /// What runs in between.
    pub body: Sequence<L>,
}

/// What an `If` or a `While` decides by. Its parts run in order, and only until it is decided.
pub enum Test<L: Language> {
    /// One branch of the program.
    Condition(L::Condition),
    /// Whether a flag has this value.
    Flag(Flag, u32),
    /// The opposite.
    Not(Box<Test<L>>),
    /// `and`
    All(Vec<Test<L>>),
    /// `or`
    Any(Vec<Test<L>>),
    /// The second if the first holds, or else the third.
    Choice(Box<[Test<L>; 3]>),
    /// Runs code, and then makes the test.
    After(Sequence<L>, Box<Test<L>>),
}

impl<L: Language> Tree<L> {
    /// A label that nothing uses yet.
    pub fn add_label(&mut self) -> Label {
        self.label_count += 1;
        Label(self.label_count - 1)
    }

    pub(super) fn add_flag(&mut self, purpose: Purpose, is_boolean: bool) -> Flag {
        self.flags.push(FlagInfo { purpose, is_boolean });
        Flag(self.flags.len() as u32 - 1)
    }
}

impl<L: Language> Region<L> {
    /// An `If` of these parts.
    pub fn choice(test: Test<L>, then: Vec<Self>, orelse: Vec<Self>) -> Self {
        Self::If(Box::new(If { test, then: Sequence(then), orelse: Sequence(orelse) }))
    }

    /// Whether it is a `While` or a `For`.
    pub fn is_loop(&self) -> bool {
        matches!(self, Self::While(_) | Self::For(_))
    }

    /// The sequences directly in it, those of its test aside. A loop's body is the first.
    pub fn sequences(&self) -> impl Iterator<Item = &Sequence<L>> {
        let all = match self {
            Self::If(it) => [Some(&it.then), Some(&it.orelse), None, None],
            Self::While(it) => [Some(&it.body), Some(&it.orelse), None, None],
            Self::For(it) => [Some(&it.body), Some(&it.orelse), None, None],
            Self::Try(it) => {
                [Some(&it.body), it.handler.as_ref(), Some(&it.orelse), it.finalbody.as_ref()]
            }
            Self::With(it) => [Some(&it.body), None, None, None],
            _ => [None; 4],
        };
        all.into_iter().flatten()
    }

    /// The same, to change.
    pub fn sequences_mut(&mut self) -> impl Iterator<Item = &mut Sequence<L>> {
        let all = match self {
            Self::If(it) => [Some(&mut it.then), Some(&mut it.orelse), None, None],
            Self::While(it) => [Some(&mut it.body), Some(&mut it.orelse), None, None],
            Self::For(it) => [Some(&mut it.body), Some(&mut it.orelse), None, None],
            Self::Try(it) => [
                Some(&mut it.body),
                it.handler.as_mut(),
                Some(&mut it.orelse),
                it.finalbody.as_mut(),
            ],
            Self::With(it) => [Some(&mut it.body), None, None, None],
            _ => [None, None, None, None],
        };
        all.into_iter().flatten()
    }

    /// The test of an `If` or a `While`.
    pub fn test(&self) -> Option<&Test<L>> {
        match self {
            Self::If(it) => Some(&it.test),
            Self::While(it) => it.test.as_ref(),
            _ => None,
        }
    }

    /// The same, to change.
    pub fn test_mut(&mut self) -> Option<&mut Test<L>> {
        match self {
            Self::If(it) => Some(&mut it.test),
            Self::While(it) => it.test.as_mut(),
            _ => None,
        }
    }
}

impl<L: Language> Test<L> {
    /// The opposite test.
    #[must_use]
    pub fn negated(self) -> Self {
        match self {
            Self::Not(inner) => *inner,
            other => Self::Not(Box::new(other)),
        }
    }

    /// This test, made after `code`.
    #[must_use]
    pub fn after(self, code: Vec<Region<L>>) -> Self {
        if code.is_empty() { self } else { Self::After(Sequence(code), Box::new(self)) }
    }

    /// The tests directly in it.
    pub fn parts(&self) -> &[Self] {
        match self {
            Self::Condition(_) | Self::Flag(..) => &[],
            Self::Not(inner) | Self::After(_, inner) => std::slice::from_ref(inner),
            Self::All(parts) | Self::Any(parts) => parts,
            Self::Choice(parts) => &parts[..],
        }
    }

    /// The same, to change.
    pub fn parts_mut(&mut self) -> &mut [Self] {
        match self {
            Self::Condition(_) | Self::Flag(..) => &mut [],
            Self::Not(inner) | Self::After(_, inner) => std::slice::from_mut(inner),
            Self::All(parts) | Self::Any(parts) => parts,
            Self::Choice(parts) => &mut parts[..],
        }
    }

    /// Shows `visit` the code that runs between its parts. No jump enters or leaves such code.
    pub(super) fn for_each_code(&mut self, visit: &mut impl FnMut(&mut Sequence<L>)) {
        if let Self::After(code, _) = self {
            with_stack(|| visit(code));
        }
        self.parts_mut().iter_mut().for_each(|part| part.for_each_code(visit));
    }

    fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Region<L>)) {
        if let Self::After(code, _) = self {
            code.walk(visit);
        }
        self.parts().iter().for_each(|part| part.walk(visit));
    }
}

impl<L: Language> Sequence<L> {
    /// Takes the regions out.
    pub fn take(&mut self) -> Vec<Region<L>> {
        std::mem::take(&mut self.0)
    }

    /// Shows `visit` every region at any depth, each before those in it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Region<L>)) {
        with_stack(|| {
            for region in &self.0 {
                visit(region);
                region.test().into_iter().for_each(|test| test.walk(visit));
                region.sequences().for_each(|inner| inner.walk(visit));
            }
        });
    }

    /// The same, to change them.
    pub fn walk_mut(&mut self, visit: &mut impl FnMut(&mut Region<L>)) {
        with_stack(|| {
            for region in &mut self.0 {
                visit(region);
                if let Some(test) = region.test_mut() {
                    test.for_each_code(&mut |code| code.walk_mut(visit));
                }
                region.sequences_mut().for_each(|inner| inner.walk_mut(visit));
            }
        });
    }
}

impl<L: Language> Default for Sequence<L> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<L: Language> Deref for Sequence<L> {
    type Target = Vec<Region<L>>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<L: Language> DerefMut for Sequence<L> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl<L: Language> Drop for Sequence<L> {
    fn drop(&mut self) {
        if !self.0.is_empty() {
            with_stack(|| self.0.clear());
        }
    }
}

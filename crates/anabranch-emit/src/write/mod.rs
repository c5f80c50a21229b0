//! From one function's regions to Python's statements.
//!
//! Values wait on a [`stack`] until an instruction takes them, so expressions grow back in their
//! order of evaluation. Whatever does not fit is put in a made-up variable, which is always right.
//! Where an idiom turns out half-way not to hold, the function is written again with [`Fallbacks`].

mod annotations;
mod apart;
mod assignments;
mod classes;
mod comprehensions;
mod conditions;
mod control;
mod definitions;
mod displays;
mod generics;
mod handlers;
mod helpers;
mod imports;
mod names;
mod operations;
mod patterns;
mod retests;
mod stack;
mod switches;
mod uses;

use anabranch_graph::regions::{Language, Region, Tree, with_stack};
use anabranch_ir::regions::{Code, Detail};
use anabranch_ir::{Function, FunctionKind, Span};

use self::annotations::Deferred;
pub(crate) use self::conditions::{expression, join_chains, negated};
use self::definitions::Made;
pub(crate) use self::definitions::is_async;
pub(crate) use self::names::{Names, Outer, Scope};
use self::stack::{Entry, Place};
use self::uses::Uses;
use crate::finish::{self, Body, Temporaries};
use crate::syntax::{Expr, Pattern, Stmt, TypeParameter};
use crate::unit::Unit;

/// The language of statements whose jumps have not yet been removed.
pub(crate) struct Py;

impl Language for Py {
    type Leaf = Stmt;
    type Condition = Atom;
    type Iteration = Head;
    /// Whether the clauses are `except*`.
    type Catch = bool;
    type Manager = Head;

    fn is_clause(condition: &Atom) -> bool {
        !matches!(condition, Atom::Expr(_))
    }
}

/// What an `If` tests. The clauses of one statement are a chain of `If`s, each in the `orelse` of
/// the one before.
pub(crate) enum Atom {
    Expr(Expr),
    /// Only the first case has the subject.
    Case(Option<Expr>, Pattern, Option<Expr>),
    /// The class and the name.
    Except(Option<Expr>, Option<Expr>, Span),
}

/// The head of a `for` or a `with` statement.
pub(crate) struct Head {
    pub(crate) value: Expr,
    pub(crate) target: Option<Expr>,
    pub(crate) is_async: bool,
    /// Its target is a comprehension's own variable.
    pub(crate) is_inner: bool,
    pub(crate) span: Span,
}

type Steps<'t> = &'t [Region<Code>];
type Statements = Vec<Region<Py>>;

/// The idioms that a function turned out not to follow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Fallbacks {
    pub(crate) detail: Detail,
    /// Comprehensions stay loops.
    pub(crate) unfolds: bool,
    /// Classes, patterns, clauses and annotations stay the operations that they are made of.
    pub(crate) is_literal: bool,
}

/// What a function is written as.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Plain,
    /// The scope of a definition's type parameters, which is only that definition.
    Generic,
    /// Code that gives annotations or a type, which are only expressions.
    Annotation,
    /// A comprehension's own function, which is only that comprehension.
    Comprehension,
    /// A module's body that is only the expression whose value it returns.
    Expression,
    /// A module's body that returns a value otherwise, and so has to be a function.
    Returning,
}

pub(crate) struct Writer<'a> {
    pub(crate) unit: &'a Unit<'a>,
    pub(crate) function: &'a Function,
    pub(crate) mode: Mode,
    pub(crate) fallbacks: Fallbacks,
    /// What the next attempt needs. This one counts only if that is no different.
    pub(crate) wanted: Fallbacks,
    pub(crate) names: Names<'a>,
    pub(crate) temporaries: Temporaries,
    uses: Uses,
    places: Vec<Place>,
    stack: Vec<Entry>,
    /// The entries below this belong to the code around the present sequence.
    base: usize,
    /// The entries below this have been spilled, or are below the base.
    floor: usize,
    out: Statements,
    made: Vec<Option<Made>>,
    comprehensions: comprehensions::State,
    pub(crate) deferred: Deferred,
    pub(crate) type_parameters: Vec<TypeParameter>,
    /// Some constant or slice has no literal where it stands.
    pub(crate) has_odd_values: bool,
    pub(crate) sets_handled: bool,
    pub(crate) yields: bool,
    open_finalbodies: u32,
    /// As [`Outer::is_apart`].
    is_apart: bool,
    /// As [`Outer::is_generic`].
    is_generic: bool,
    /// No `return` so far is one that the compiler added.
    pub(crate) says_last_return: bool,
    /// Its loops have become a generator expression.
    pub(crate) is_generator_expression: bool,
    /// Where the runtime is first needed.
    pub(crate) helper_span: Option<Span>,
    /// Its handlers are as the IR has them.
    is_literal_tree: bool,
    /// How many classes have been started, and the body of the one that is being made.
    open_classes: u32,
    class: Option<(&'a Function, Body)>,
    /// How many stand-ins for the parts of a class are in expressions.
    hidden_operands: u32,
    implied_names: Vec<&'static str>,
}

/// Writes a function. `given` is its tree, if it is not to be drafted.
pub(crate) fn function<'a>(
    unit: &'a Unit<'a>,
    function: &'a Function,
    outer: &Outer,
    given: Option<&Tree<Code>>,
) -> Body {
    let mut fallbacks = unit.fallbacks_of(function);
    loop {
        let checkpoint = unit.checkpoint();
        let given = given.filter(|_| fallbacks.detail != Detail::Literal);
        let drafted = given.is_none().then(|| function.draft(fallbacks.detail));
        let tree = given.or(drafted.as_ref()).expect("it is one or the other");
        let mut writer = Writer::new(unit, function, outer, tree, fallbacks);
        let steps = match outer.mode {
            Mode::Annotation => annotations::after_format_check(function, &tree.body),
            _ => &tree.body,
        };
        let statements = with_stack(|| writer.sequence(steps));
        writer.check_comprehensions();
        if writer.hidden_operands + writer.open_classes > 0 {
            writer.give_up();
        }
        if writer.wanted == fallbacks {
            let body = finish::body(&mut writer, statements, tree);
            if writer.wanted == fallbacks {
                return body;
            }
        }
        fallbacks = writer.wanted;
        unit.roll_back(checkpoint, function, fallbacks);
    }
}

impl<'a> Writer<'a> {
    fn new(
        unit: &'a Unit<'a>,
        function: &'a Function,
        outer: &Outer,
        tree: &Tree<Code>,
        fallbacks: Fallbacks,
    ) -> Self {
        let uses = Uses::new(function, tree);
        let mut writer = Self {
            unit,
            function,
            mode: outer.mode,
            fallbacks,
            wanted: fallbacks,
            names: Names::new(function, outer, &uses, fallbacks, unit.options.is_for_text),
            temporaries: Temporaries::new(function.value_count()),
            uses,
            places: vec![Place::Temporary; function.value_count()],
            stack: Vec::new(),
            base: 0,
            floor: 0,
            out: Vec::new(),
            made: Vec::new(),
            comprehensions: Default::default(),
            deferred: Deferred::default(),
            type_parameters: Vec::new(),
            has_odd_values: false,
            sets_handled: false,
            yields: false,
            says_last_return: function.info.kind == FunctionKind::Function
                && function.info.front != anabranch_ir::Front::Builder,
            is_generator_expression: false,
            helper_span: None,
            is_literal_tree: fallbacks.detail == Detail::Literal,
            open_classes: 0,
            is_apart: outer.is_apart,
            is_generic: outer.is_generic,
            open_finalbodies: 0,
            class: None,
            hidden_operands: 0,
            implied_names: Vec::new(),
        };
        if writer.is_namespace() && writer.hastens_annotations() {
            writer.list_unbound_names();
        }
        writer
    }

    /// Whether its statements run in a namespace, and not in a function's frame.
    pub(crate) fn is_namespace(&self) -> bool {
        matches!(self.function.info.kind, FunctionKind::Module | FunctionKind::Class)
            && self.mode != Mode::Returning
    }

    /// Whether `return` statements can be written.
    pub(crate) fn has_returns(&self) -> bool {
        self.mode == Mode::Expression || !self.is_namespace() && self.mode != Mode::Generic
    }

    /// Gives up an idiom. The value stands in for what could not be written, in this attempt.
    fn give_up(&mut self) -> Expr {
        assert!(!self.fallbacks.is_literal, "a literal function has no idioms");
        self.wanted.is_literal = true;
        Expr::literal(anabranch_ir::Constant::None, Span::NONE)
    }
}

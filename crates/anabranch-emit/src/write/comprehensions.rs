//! Loops that only fill a display, or only yield, as comprehensions.

use anabranch_graph::regions::{For, Region, Sequence};
use anabranch_ir::regions::Detail;
use anabranch_ir::{Constant, FunctionKind, Op, Value, Variable, Visibility};

use super::conditions::{expression, is_expression};
use super::stack::Form;
use super::{Head, Py, Statements, Writer};
use crate::syntax::{Clause, Comprehension, ComprehensionKind, Expr, ExprKind, Id, Stmt, StmtKind};

#[derive(Default)]
pub(super) struct State {
    /// How many loops with inner variables are open.
    depth: u32,
    /// The inner variables that have been assigned, in loops that are not comprehensions so far.
    targets: Vec<Variable>,
    /// The names that the open loops mention, each with its variable if it is one.
    mentions: Vec<(Id, Option<Variable>)>,
}

/// How much of [`State`] there was before a loop.
#[derive(Clone, Copy)]
pub(super) struct Start(usize, usize);

impl State {
    pub(super) fn is_inside(&self) -> bool {
        self.depth > 0
    }

    pub(super) fn mention(&mut self, name: &Id, variable: Option<Variable>) {
        if self.depth > 0 {
            self.mentions.push((name.clone(), variable));
        }
    }
}

/// What a comprehension's innermost statement must be.
#[derive(Clone, Copy)]
struct Goal<'a> {
    kind: ComprehensionKind,
    /// The made-up variable of the display.
    collection: Option<u32>,
    inner: &'a [Id],
}

impl Writer<'_> {
    fn is_inner(&self, variable: Variable) -> bool {
        let info = self.function.variable(variable);
        let is_own = self.is_comprehension() && info.storage != anabranch_ir::Storage::Free;
        !self.fallbacks.unfolds && (info.visibility == Visibility::Comprehension || is_own)
    }

    /// Whether a comprehension's own scope takes care of a variable's cell and of its end.
    pub(super) fn is_folded_away(&self, variable: Variable) -> bool {
        !self.fallbacks.unfolds
            && self.function.variable(variable).visibility == Visibility::Comprehension
    }

    pub(super) fn note_inner_target(&mut self, variable: Variable) {
        if self.is_inner(variable) {
            self.comprehensions.targets.push(variable);
        }
    }

    /// Whether an item goes to a comprehension's variables, as far as its first target tells.
    pub(super) fn is_inner_target(&self, mut item: Value) -> bool {
        while let Some(user) = self.uses.only_user(item) {
            // From 3.13 an item is dropped if the next one goes to the same variable.
            let first = self.function.results(user).find(|&it| self.uses.count(it) > 0);
            match (self.function.op(user), first) {
                (Op::Store(variable), _) => return self.is_inner(variable),
                (Op::Unpack(_) | Op::UnpackStar(..), Some(first)) => item = first,
                (Op::Yield, _) | (Op::Unpack(_) | Op::SetAttr(_) | Op::SetItem, None) => break,
                _ => return false,
            }
        }
        !self.fallbacks.unfolds && (self.is_comprehension() || self.uses.count(item) == 1)
    }

    /// Whether a value is the iterator that a comprehension's own function is called with.
    pub(super) fn is_given_iterator(&self, value: Value) -> bool {
        matches!(
            self.source(value),
            Some(Op::Load(it) | Op::LoadBound(it)) if self.function.variable_name(it) == ".0"
        )
    }

    pub(super) fn start_loop(&mut self, is_inner: bool) -> Start {
        let state = &mut self.comprehensions;
        state.mentions.truncate(if state.depth == 0 { 0 } else { usize::MAX });
        state.depth += u32::from(is_inner);
        Start(state.targets.len(), state.mentions.len())
    }

    pub(super) fn end_loop(&mut self, is_inner: bool) {
        self.comprehensions.depth -= u32::from(is_inner);
    }

    /// An inner variable that is left in a plain loop needs a name of its own.
    pub(super) fn check_comprehensions(&mut self) {
        if !self.comprehensions.targets.is_empty() && !self.is_comprehension() {
            self.wanted.unfolds = true;
            self.wanted.detail = self.wanted.detail.max(Detail::Exact);
        }
    }

    /// Makes a comprehension of a loop that fills the display on the stack, or gives the loop back.
    pub(super) fn fold_comprehension(&mut self, mut it: For<Py>, start: Start) -> Option<For<Py>> {
        let is_generator =
            self.is_comprehension() && self.yields && !self.comprehensions.is_inside();
        let entry = self.stack[self.floor..]
            .iter()
            .rev()
            .find(|it| it.expr.is_some() && it.form != Form::Constant);
        let entry = entry.filter(|it| it.is_loose() && it.is_forced);
        let kind = match entry.and_then(|it| it.expr.as_ref()).map(|it| &*it.kind) {
            _ if !it.iteration.is_inner => return Some(it),
            Some(ExprKind::List(_)) => ComprehensionKind::List,
            Some(ExprKind::Set(_)) => ComprehensionKind::Set,
            Some(ExprKind::Dict(_)) => ComprehensionKind::Dict,
            _ if is_generator => ComprehensionKind::Generator,
            _ => return Some(it),
        };
        let collection = entry.map(|it| it.value).filter(|_| kind != ComprehensionKind::Generator);
        let (targets, mentions) =
            (&self.comprehensions.targets[start.0..], &self.comprehensions.mentions[start.1..]);
        let inner: Vec<_> =
            targets.iter().map(|it| self.names.variables[it.index()].clone()).collect();
        let is_captured = |(name, variable): &(Id, Option<Variable>)| {
            !variable.is_some_and(|it| self.is_inner(it)) && inner.contains(name)
        };
        let goal = Goal { kind, collection: collection.map(Value::as_u32), inner: &inner };
        if mentions.iter().any(is_captured) || !goal.fits_loop(&mut it) {
            return Some(it);
        }
        self.comprehensions.targets.truncate(start.0);
        let span = it.iteration.span;
        let mut clauses = Vec::new();
        let (key, element) = goal.read(vec![Region::For(Box::new(it))], &mut clauses);
        let mut expr =
            ExprKind::Comprehension(Comprehension { kind, key, element, clauses }).at(span);
        // A comprehension cannot see the names of the class that it is in.
        if self.function.info.kind == FunctionKind::Class
            && expr.any(|it| it.as_temporary().is_some())
        {
            self.wanted.unfolds = true;
        }
        let Some(index) = collection.and_then(|it| self.index_of(it)) else {
            self.is_generator_expression = true;
            self.emit(expr.into_statement());
            return None;
        };
        let entry = &mut self.stack[index];
        let (value, span) = (entry.value, entry.expr.take().map_or(span, |it| it.span));
        self.trim();
        self.uses.counts[value.index()] -= 1;
        self.push(value, Expr { span, ..expr }, Form::Value);
        None
    }
}

impl Goal<'_> {
    fn fits_loop(self, it: &mut For<Py>) -> bool {
        let is_named = |it: &Expr| matches!(*it.kind, ExprKind::Named(..));
        it.iteration.is_inner
            && it.orelse.is_empty()
            && !it.iteration.value.any(is_named)
            && self.fits(&mut it.body)
    }

    fn fits(self, body: &mut [Region<Py>]) -> bool {
        match body {
            [Region::If(it), rest @ ..] if matches!(it.then[..], [Region::Continue]) => {
                is_expression(&it.test) && it.orelse.is_empty() && self.fits(rest)
            }
            [Region::If(it)] => {
                is_expression(&it.test) && it.orelse.is_empty() && self.fits(&mut it.then)
            }
            [Region::For(it)] => self.fits_loop(it),
            [Region::Leaf(Stmt { kind: StmtKind::Expr(it), .. })] => self.is_element(it),
            [Region::Leaf(Stmt { kind: StmtKind::Assign(targets, _), .. }), rest @ ..]
                if targets.len() == 1 =>
            {
                let is_outer = |it: &Expr| {
                    it.is_variable() && !it.as_name().is_some_and(|it| self.inner.contains(it))
                };
                !targets[0].any(is_outer) && self.fits(rest)
            }
            _ => false,
        }
    }

    fn is_element(self, expr: &Expr) -> bool {
        match &*expr.kind {
            ExprKind::Yield(_) => self.kind == ComprehensionKind::Generator,
            ExprKind::Call(method, _) => {
                matches!(
                    &*method.kind,
                    ExprKind::Attribute(it, _)
                        if self.collection.is_some() && it.as_temporary() == self.collection
                )
            }
            _ => false,
        }
    }

    /// Takes apart a body that [fits](Self::fits), and gives the key and the element.
    fn read(self, body: Statements, clauses: &mut Vec<Clause>) -> (Option<Expr>, Expr) {
        let mut regions = body.into_iter();
        loop {
            let clause = |target, iterable, is_async| Clause {
                target,
                iterable,
                is_async,
                tests: Vec::new(),
            };
            match regions.next().expect("it fits") {
                Region::If(mut it) => {
                    let tests = &mut clauses.last_mut().expect("a loop comes first").tests;
                    if matches!(it.then[..], [Region::Continue]) {
                        tests.push(expression(it.test.negated()));
                    } else {
                        tests.push(expression(it.test));
                        regions = it.then.take().into_iter();
                    }
                }
                Region::For(it) => {
                    let For { iteration: Head { value, target, is_async, .. }, mut body, .. } = *it;
                    clauses.push(clause(target.expect("a loop has one"), value, is_async));
                    regions = Sequence::take(&mut body).into_iter();
                }
                // The compiler makes an assignment of `for y in [value]`.
                Region::Leaf(Stmt { kind: StmtKind::Assign(mut targets, value), span }) => {
                    clauses.push(clause(
                        targets.remove(0),
                        ExprKind::List(vec![value]).at(span),
                        false,
                    ));
                }
                Region::Leaf(Stmt { kind: StmtKind::Expr(it), .. }) => return element(it, clauses),
                _ => unreachable!("it fits"),
            }
        }
    }
}

/// The key and the element that a statement adds.
fn element(expr: Expr, clauses: &mut Vec<Clause>) -> (Option<Expr>, Expr) {
    let span = expr.span;
    let (method, mut arguments) = match *expr.kind {
        ExprKind::Call(method, arguments) => (method, arguments.positional),
        ExprKind::Yield(value) => {
            let value = value.unwrap_or_else(|| Expr::literal(Constant::None, span));
            let is_spread = |it: &mut Clause| {
                value.as_temporary().is_some()
                    && it.target.as_temporary() == value.as_temporary()
                    && it.tests.is_empty()
            };
            let spread = if clauses.len() > 1 { clauses.pop_if(is_spread) } else { None };
            return (None, spread.map_or(value, |it| ExprKind::Starred(it.iterable).at(span)));
        }
        _ => unreachable!("it fits"),
    };
    let value = arguments.pop().expect("something is added");
    let ExprKind::Attribute(_, name) = &*method.kind else { unreachable!("it fits") };
    match (&**name, *value.kind) {
        ("update", ExprKind::Dict(mut entries))
            if entries.len() == 1 && entries[0].0.is_none() && value.span == span =>
        {
            (None, entries.remove(0).1)
        }
        (name, kind) => {
            let value = Expr { kind: Box::new(kind), ..value };
            (
                arguments.pop(),
                if matches!(name, "extend" | "update") {
                    ExprKind::Starred(value).at(span)
                } else {
                    value
                },
            )
        }
    }
}

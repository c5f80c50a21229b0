//! The values that have been computed and not yet used, in their order of evaluation.
//!
//! An instruction can take its operands as expressions only if they are the topmost, in order.
//! Anything in the way is *spilled*: it is assigned to a made-up variable by a statement of its
//! own.

use anabranch_graph::regions::Region;
use anabranch_ir::{Constant, Op, Span, Value, Variable};

use super::{Statements, Writer};
use crate::syntax::{Expr, ExprKind, Stmt, StmtKind};

/// Where a value is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    /// In its made-up variable, or else it is a constant.
    Temporary,
    /// In the entry at this index.
    Stack(usize),
    /// It is an item that the entry at this index is being unpacked into.
    Item(usize),
    /// It has become a part of another expression.
    Used,
    /// It is the middle operand of two comparisons, and in its made-up variable even if constant.
    Middle,
    /// It is what a variable holds wherever it is used.
    Variable(Variable),
    /// It is the cell of a variable.
    Cell(Variable),
    /// It is a part of a definition, at this index of [`Writer::made`].
    Made(usize),
    /// Some statement implies it, and no expression gives it.
    Implied,
}

pub(super) struct Entry {
    pub(super) value: Value,
    pub(super) expr: Option<Expr>,
    pub(super) form: Form,
    /// How many uses are still to come.
    pub(super) uses: u32,
    /// What it has been assigned to so far.
    pub(super) targets: Vec<Expr>,
    /// The targets that it is being unpacked into, the outermost first.
    pub(super) open: Vec<Unpacking>,
    /// Nested code reads its made-up variable.
    pub(super) is_forced: bool,
}

/// What an entry's expression stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Value,
    /// A constant, which can be written wherever it is needed.
    Constant,
    /// The source of an assignment that is under way. The entry's value does not count.
    Source,
    /// The iterator of the expression, which is asynchronous or not.
    Iterator(bool),
    /// A dict whose `**` entries may not repeat a key.
    Keywords,
    /// An attribute or an item that is about to be updated. Its object and key are needed again.
    Updated(Value, Option<Value>),
}

pub(super) struct Unpacking {
    pub(super) items: Vec<Value>,
    pub(super) star: Option<usize>,
    pub(super) targets: Vec<Expr>,
    pub(super) span: Span,
}

impl Entry {
    /// Whether it makes no difference when it is evaluated.
    pub(super) fn is_loose(&self) -> bool {
        let Some(expr) = &self.expr else { return true };
        let is_empty = match &*expr.kind {
            ExprKind::List(items) | ExprKind::Set(items) => items.is_empty(),
            ExprKind::Dict(entries) => entries.is_empty(),
            _ => false,
        };
        (self.form == Form::Constant || is_empty) && self.targets.is_empty() && self.open.is_empty()
    }

    /// Whether it can become an operand as it is.
    fn is_ready(&self) -> bool {
        (self.uses == 1 || self.form == Form::Constant && self.targets.is_empty())
            && !matches!(self.form, Form::Updated(..))
            && self.is_expression()
    }

    /// Whether all that has become of it can be said inside an expression.
    pub(super) fn is_expression(&self) -> bool {
        !self.is_forced && self.open.is_empty() && self.targets.iter().all(Expr::is_variable)
    }
}

/// A value that is assigned to each of these variables by `:=`.
pub(super) fn named(value: Expr, targets: Vec<Expr>) -> Expr {
    targets.into_iter().fold(value, |value, target| {
        let span = target.span;
        ExprKind::Named(target, value).at(span)
    })
}

impl Unpacking {
    pub(super) fn into_target(mut self) -> Expr {
        if let Some(star) = self.star {
            let target = self.targets.remove(star);
            self.targets.insert(star, ExprKind::Starred(target).at(self.span));
        }
        ExprKind::Tuple(self.targets).at(self.span)
    }
}

impl Writer<'_> {
    pub(super) fn temporary(&self, value: Value) -> Expr {
        let span =
            self.function.defining_inst(value).map_or(Span::NONE, |it| self.function.span(it));
        ExprKind::Temporary(value.as_u32()).at(span)
    }

    /// Puts a value on the stack. One that nothing uses becomes a statement.
    pub(super) fn push(&mut self, value: Value, expr: Expr, form: Form) {
        let uses = self.uses.count(value);
        let is_result = self.function.defining_inst(value).is_some();
        let is_deep = expr.depth > self.unit.deepest_expression;
        self.places[value.index()] = Place::Stack(self.stack.len());
        self.stack.push(Entry {
            value,
            expr: Some(expr),
            form,
            uses,
            targets: Vec::new(),
            open: Vec::new(),
            is_forced: false,
        });
        if is_deep
            || self.may_end_a_temporary(value)
            || uses == 0 && is_result && form != Form::Constant
        {
            self.flush();
        }
    }

    /// Whether a call must be a statement, so that its operands are freed before the next one.
    /// Literal handlers keep in made-up variables what would otherwise be on the stack.
    fn may_end_a_temporary(&self, value: Value) -> bool {
        let function = self.function;
        let is_held = |&it: &Value| {
            self.places[it.index()] == Place::Temporary && function.constant_of(it).is_none()
        };
        self.uses.has_literal_guards
            && function.defining_inst(value).is_some_and(|it| {
                matches!(function.op(it), Op::Call(_)) && function.operands(it).iter().any(is_held)
            })
    }

    /// Adds a statement, after all that is waiting.
    pub(super) fn emit(&mut self, statement: Stmt) {
        self.flush();
        self.out.push(Region::Leaf(statement));
    }

    pub(super) fn flush(&mut self) {
        self.spill_below(self.stack.len());
    }

    /// Writes code that is entered with nothing waiting, and gives its statements.
    pub(super) fn nested<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> (Statements, T) {
        let (out, base, floor) = (std::mem::take(&mut self.out), self.base, self.floor);
        (self.base, self.floor) = (self.stack.len(), self.stack.len());
        let result = write(self);
        self.flush();
        (self.base, self.floor) = (base, floor);
        (std::mem::replace(&mut self.out, out), result)
    }

    /// The index of a value's entry, if that belongs to the present sequence.
    pub(super) fn index_of(&self, value: Value) -> Option<usize> {
        if let Place::Stack(index) = self.places[value.index()] {
            Some(index).filter(|&it| it >= self.base)
        } else {
            None
        }
    }

    /// Whether nothing that has to be evaluated in order stands above an entry.
    pub(super) fn is_topmost(&self, index: usize) -> bool {
        self.stack[index + 1..].iter().rev().all(Entry::is_loose)
    }

    /// The entry of a value that is topmost and has not been assigned.
    pub(super) fn top_entry(&mut self, value: Value) -> Option<&mut Entry> {
        let index = self.index_of(value).filter(|&index| self.is_topmost(index))?;
        Some(&mut self.stack[index])
            .filter(|it| it.targets.is_empty() && it.open.is_empty() && !it.is_forced)
    }

    pub(super) fn take_one(&mut self, value: Value) -> Expr {
        self.make_ready(&[value]);
        let expr = self.take_ready(value);
        self.trim();
        expr
    }

    /// The expressions of values that are to be evaluated in this order.
    pub(super) fn take(&mut self, values: &[Value]) -> Vec<Expr> {
        self.make_ready(values);
        let exprs = values.iter().map(|&value| self.take_ready(value)).collect();
        self.trim();
        exprs
    }

    pub(super) fn take_array<const N: usize>(&mut self, values: &[Value]) -> [Expr; N] {
        self.make_ready(values);
        let exprs = std::array::from_fn(|index| self.take_ready(values[index]));
        self.trim();
        exprs
    }

    /// Spills the entries that keep these values from being taken in order.
    pub(super) fn make_ready(&mut self, values: &[Value]) {
        let (mut above, mut spilled) = (self.stack.len(), 0);
        for value in values.iter().rev() {
            let (Place::Stack(index) | Place::Item(index)) = self.places[value.index()] else {
                continue;
            };
            let entry = &self.stack[index];
            if index < self.base {
                continue;
            }
            if !entry.is_ready() || self.places[value.index()] == Place::Item(index) {
                spilled = spilled.max(index + 1);
            } else if entry.is_loose() {
                continue;
            }
            if index >= above {
                spilled = spilled.max(index + 1);
                continue;
            }
            let is_in_the_way = |&other: &usize| !self.stack[other].is_loose();
            if let Some(other) = (spilled.max(index + 1)..above).rev().find(is_in_the_way) {
                spilled = other + 1;
            }
            above = index;
        }
        if spilled > 0 {
            self.spill_below(spilled);
        }
    }

    pub(super) fn take_ready(&mut self, value: Value) -> Expr {
        match self.places[value.index()] {
            Place::Stack(index) if index >= self.base => {
                let (expr, targets) = self.remove(index);
                named(expr, targets)
            }
            Place::Stack(index) | Place::Item(index) => {
                self.stack[index].is_forced |= self.function.constant_of(value).is_none();
                self.read(value)
            }
            Place::Variable(variable) => self.load(variable, Span::NONE),
            Place::Cell(variable) => self.cell_of(variable),
            Place::Made(index) => self.take_made(index),
            Place::Implied => self.give_up(),
            Place::Middle => self.temporary(value),
            Place::Temporary | Place::Used => self.read(value),
        }
    }

    /// The constant that a value is, or else its made-up variable.
    fn read(&mut self, value: Value) -> Expr {
        let temporary = self.temporary(value);
        match self.function.defining_inst(value).map(|inst| self.function.op(inst)) {
            Some(Op::Const(id)) => self.constant(self.function.constant(id), temporary.span),
            Some(Op::Unbound) => self.helper("UNBOUND", temporary.span),
            _ => temporary,
        }
    }

    pub(super) fn constant(&mut self, constant: &Constant, span: Span) -> Expr {
        self.has_odd_values |= !crate::finish::has_literal(constant);
        ExprKind::Constant(constant.clone()).at(span)
    }

    /// Empties an entry, and gives its value and what that has been assigned to.
    pub(super) fn remove(&mut self, index: usize) -> (Expr, Vec<Expr>) {
        let entry = &mut self.stack[index];
        let (expr, targets) =
            (entry.expr.take().expect("it has not been taken"), std::mem::take(&mut entry.targets));
        let (form, span) = (entry.form, expr.span);
        if form != Form::Source {
            self.places[entry.value.index()] = Place::Used;
        }
        let expr = match form {
            Form::Iterator(is_async) => {
                self.helper(if is_async { "async_iter" } else { "iter" }, span).call(vec![expr])
            }
            Form::Keywords => {
                let arguments = crate::syntax::Arguments {
                    positional: Vec::new(),
                    keywords: self.keywords(expr),
                };
                ExprKind::Call(self.helper("dict", span), arguments).at(span)
            }
            _ => expr,
        };
        (expr, targets)
    }

    /// Drops the empty entries at the top.
    pub(super) fn trim(&mut self) {
        while self.stack.len() > self.base
            && self.stack.pop_if(|entry| entry.expr.is_none()).is_some()
        {}
        self.floor = self.floor.min(self.stack.len());
    }

    /// Spills the entries below `end`, from the bottom up.
    pub(super) fn spill_below(&mut self, end: usize) {
        for index in self.floor..end {
            if self.stack[index].expr.is_some() {
                self.spill(index);
            }
        }
        self.floor = self.floor.max(end);
        self.trim();
    }

    pub(super) fn spill(&mut self, index: usize) {
        let entry = &mut self.stack[index];
        let (value, form, mut uses, open) =
            (entry.value, entry.form, entry.uses, std::mem::take(&mut entry.open));
        let is_forced = entry.is_forced;
        let (mut expr, mut targets) = self.remove(index);
        if form != Form::Source {
            self.places[value.index()] = Place::Temporary;
        }
        if let Form::Updated(object, key) = form {
            self.spill_parts(&mut expr, object, key);
        }
        let mut inner = None;
        for mut unpacking in open.into_iter().rev() {
            unpacking.targets.extend(inner.take());
            for &item in &unpacking.items[unpacking.targets.len()..] {
                self.places[item.index()] = Place::Temporary;
                unpacking.targets.push(self.temporary(item));
            }
            inner = Some(unpacking.into_target());
        }
        uses -= u32::from(inner.is_some());
        targets.extend(inner);
        let source = self.function.defining_inst(value).map(|inst| self.function.op(inst));
        if let Some(Op::Load(variable) | Op::LoadBound(variable)) = source
            && self.is_steady(variable)
            && uses > 0
            && !is_forced
        {
            self.places[value.index()] = Place::Variable(variable);
        } else if (uses > 0 || source.is_none())
            && !matches!(form, Form::Constant | Form::Source)
            && expr.as_temporary() != Some(value.as_u32())
        {
            let target = self.temporary(value);
            targets.push(match *expr.kind {
                ExprKind::Starred(iterable) => {
                    expr = iterable;
                    ExprKind::Tuple(vec![target]).at(expr.span)
                }
                _ => target,
            });
        } else if targets.is_empty()
            && uses == 0
            && form != Form::Constant
            && expr.as_temporary().is_none()
        {
            return self.out.push(Region::Leaf(expr.into_statement()));
        }
        if let Some(span) = targets.first().map(|it| it.span) {
            self.out.push(Region::Leaf(StmtKind::Assign(targets, expr).at(span)));
        }
    }

    /// Gives the object and the key of an attribute or an item variables of their own.
    fn spill_parts(&mut self, expr: &mut Expr, object: Value, key: Option<Value>) {
        let mut values = [object].into_iter().chain(key);
        expr.for_each_part(&mut |part| {
            if let Some(value) = values.next().filter(|it| self.places[it.index()] == Place::Used) {
                self.places[value.index()] = Place::Temporary;
                if self.function.constant_of(value).is_none() {
                    let inner = std::mem::replace(part, self.temporary(value));
                    self.out.push(Region::Leaf(self.temporary(value).assign(inner)));
                }
            }
        });
    }
}

//! The Python for each instruction.

use anabranch_graph::regions::Region;
use anabranch_ir::regions::Step;
use anabranch_ir::{AwaitSite, Builtin, Constant, Inst, Op, Role, Span, Value};

use super::stack::{Form, Place};
use super::{Steps, Writer};
use crate::identifiers::is_identifier;
use crate::syntax::{Arguments, Comparison, Expr, ExprKind, StmtKind};

impl Writer<'_> {
    pub(super) fn result(&self, inst: Inst) -> Value {
        self.function.result(inst).expect("the operation has a result")
    }

    /// The operation that gives a value.
    pub(super) fn source(&self, value: Value) -> Option<Op> {
        self.function.defining_inst(value).map(|inst| self.function.op(inst))
    }

    /// Whether an instruction leaves no trace in the text.
    pub(super) fn is_silent(&self, inst: Inst) -> bool {
        match self.function.op(inst) {
            Op::Nop | Op::Release | Op::Poll | Op::Unbound => true,
            Op::Const(id) => self.function.constant(id).is_interchangeable(),
            Op::Keep => {
                !self.function.operands(inst).iter().any(|&it| self.uses.kept.contains(&(inst, it)))
            }
            _ => false,
        }
    }

    /// The next instruction that does anything, and what follows it.
    pub(super) fn peek<'t>(&self, mut steps: Steps<'t>) -> Option<(Inst, Steps<'t>)> {
        while let [Region::Leaf(Step::Inst(inst)), rest @ ..] = steps {
            if !self.is_silent(*inst) {
                return Some((*inst, rest));
            }
            steps = rest;
        }
        None
    }

    /// Takes the next instruction that does anything, if it is the only use of `value`.
    pub(super) fn take_user(
        &self,
        value: Value,
        steps: &mut Steps<'_>,
        accepts: impl FnOnce(Op) -> bool,
    ) -> Option<Inst> {
        let (inst, rest) = self.peek(steps)?;
        (self.uses.only_user(value) == Some(inst) && accepts(self.function.op(inst))).then(|| {
            *steps = rest;
            inst
        })
    }

    /// Writes an instruction. An idiom takes the rest of itself from `rest`.
    pub(super) fn instruction(&mut self, inst: Inst, rest: &mut Steps<'_>) {
        let function = self.function;
        let (op, operands, span) =
            (function.op(inst), function.operands(inst), function.span(inst));
        if self.is_implied(inst) || self.in_generic(inst, rest) {
            return;
        }
        let kind = match op {
            Op::Nop | Op::Release | Op::Poll | Op::Unbound => return,
            Op::Const(id) => {
                let expr = self.constant(function.constant(id), span);
                // A constant is spelled again for each use, which would make another NaN.
                let is_one_object = !function.constant(id).is_interchangeable();
                let form = if is_one_object { Form::Value } else { Form::Constant };
                return self.push(self.result(inst), expr, form);
            }
            Op::Keep => return self.keep(inst, rest),
            Op::LoadBound(variable) if function.origin(inst).role == Role::Copy => {
                let result = self.result(inst);
                return self.places[result.index()] = Place::Variable(variable);
            }
            Op::Load(variable) | Op::LoadBound(variable) => {
                let expr = self.load_directly(variable, span);
                return self.push(self.result(inst), expr, Form::Value);
            }
            Op::Cell(variable) if !self.names.is_boxed[variable.index()] => {
                let result = self.result(inst);
                return self.places[result.index()] = Place::Cell(variable);
            }
            Op::Clear(variable) | Op::ReleaseVariable(variable) => {
                return self.clear(inst, variable);
            }
            Op::NewCell(variable) if self.is_folded_away(variable) => return,
            Op::LoadGlobal(_) | Op::LoadName(_) | Op::LoadScoped(_) | Op::LoadScopedGlobal(_) => {
                return match self.loaded_name(inst) {
                    Some(name) => self.push(self.result(inst), name, Form::Value),
                    None => self.with_helper(inst),
                };
            }
            Op::Store(_) | Op::StoreGlobal(_) | Op::StoreName(_) | Op::SetAttr(_) | Op::SetItem => {
                return self.assignment(inst, rest);
            }
            Op::Delete(_)
            | Op::DeleteGlobal(_)
            | Op::DeleteName(_)
            | Op::DeleteAttr(_)
            | Op::DeleteItem => {
                return self.deletion(inst);
            }
            Op::Unpack(_) | Op::UnpackStar(..) => return self.unpacking(inst),
            Op::GetAttr(_) | Op::GetItem => return self.access(inst),
            Op::InPlace(operator) => return self.update(inst, operator, rest),
            Op::Unary(operator) => ExprKind::Unary(operator, self.take_one(operands[0])),
            Op::Binary(operator) => {
                let [left, right] = self.take_array(operands);
                ExprKind::Binary(left, operator, right)
            }
            Op::Compare(operator) => self.comparison(inst, Comparison::Rich(operator)),
            Op::Is => self.comparison(inst, Comparison::Is),
            Op::IsNot => self.comparison(inst, Comparison::IsNot),
            Op::In => self.comparison(inst, Comparison::In),
            Op::NotIn => self.comparison(inst, Comparison::NotIn),
            Op::Truth if self.is_only_tested(inst) => return,
            Op::Truth => ExprKind::Not(ExprKind::Not(self.take_one(operands[0])).at(span)),
            Op::Not => ExprKind::Not(self.take_one(self.tested(operands[0]))),
            Op::Call(_) | Op::CallSpread => return self.call(inst, rest),
            Op::Tuple | Op::List | Op::Set | Op::Dict | Op::Slice | Op::ListToTuple => {
                return self.display(inst, rest);
            }
            Op::ListAppend
            | Op::ListExtend
            | Op::SetAdd
            | Op::SetUpdate
            | Op::DictUpdate
            | Op::MergeKeywords => {
                return self.addition(inst);
            }
            Op::Format(_) | Op::Concat | Op::Interpolation(_) | Op::Template => {
                return self.string(inst);
            }
            Op::MakeFunction(child) => return self.make_function(inst, child, rest),
            Op::ClassBuilder if !self.fallbacks.is_literal => return self.class_builder(inst),
            Op::Import(..) if self.import(inst, rest) => return,
            Op::Iter | Op::AsyncIter => return self.iterator(inst),
            Op::Range => return self.range(inst),
            Op::Yield | Op::YieldFrom => {
                self.yields = true;
                let value = self.take_over(operands[0], inst);
                match op {
                    Op::Yield => ExprKind::Yield(
                        Some(value).filter(|it| it.as_constant() != Some(&Constant::None)),
                    ),
                    _ => ExprKind::YieldFrom(value),
                }
            }
            Op::Await(AwaitSite::Expression) => ExprKind::Await(self.take_one(operands[0])),
            _ => return self.with_helper(inst),
        };
        self.push(self.result(inst), kind.at(span), Form::Value);
    }

    /// The name that an instruction loads, if that is all that it takes.
    pub(super) fn loaded_name(&mut self, inst: Inst) -> Option<Expr> {
        let span = self.function.span(inst);
        let is_implied =
            |this: &Self| this.places[this.function.operands(inst)[0].index()] == Place::Implied;
        match self.function.op(inst) {
            Op::Load(variable) | Op::LoadBound(variable) => {
                Some(self.load_directly(variable, span))
            }
            Op::LoadGlobal(name) => self.global(name, false, span),
            Op::LoadName(name) => self.local_name(name, span),
            Op::LoadScoped(variable) if is_implied(self) => Some(self.load(variable, span)),
            Op::LoadScopedGlobal(name) if is_implied(self) => {
                self.names.spell(name).map(|it| Expr::name(it, span))
            }
            _ => None,
        }
    }

    fn keep(&mut self, inst: Inst, rest: &Steps<'_>) {
        let is_silent = |region: &&Region<_>| {
            matches!(
                region,
                &&Region::Leaf(Step::Inst(it))
                    if self.is_silent(it) || self.function.op(it) == Op::Keep
            )
        };
        let leaves = match rest.iter().find(|it| !is_silent(it)) {
            // A traceback holds the frame, in which CPython has left only the variables.
            Some(&Region::Stop(Step::Inst(it))) => self.function.op(it) != Op::Reraise,
            other => matches!(other, Some(Region::Stop(_))),
        };
        for &value in self.function.operands(inst) {
            if !self.uses.kept.contains(&(inst, value)) {
                continue;
            }
            if let Place::Stack(index) | Place::Item(index) = self.places[value.index()] {
                self.stack[index].is_forced = true;
            }
            // The frame holds it to the end, or else a mention of it tells how long it must last.
            if leaves {
                self.temporaries.pin(value.as_u32());
            } else if matches!(
                self.places[value.index()],
                Place::Stack(_) | Place::Item(_) | Place::Temporary
            ) {
                self.emit(self.temporary(value).into_statement());
            }
        }
    }

    /// Takes a value that a suspended frame must not hold, and so empties its made-up variable.
    fn take_over(&mut self, value: Value, user: Inst) -> Expr {
        let (expr, span) = (self.take_one(value), self.function.span(user));
        if expr.as_temporary().is_none()
            || self.uses.count(value) > 1
            || self.is_comprehension()
            || self.function.defining_inst(value).is_none_or(|it| !self.is_next_to(it, user))
        {
            return expr;
        }
        let emptied = ExprKind::Named(expr.clone(), Expr::literal(Constant::None, span)).at(span);
        ExprKind::Tuple(vec![expr, emptied]).at(span).item(Expr::literal(Constant::Int(0), span))
    }

    /// Whether the second instruction runs at most once for each run of the first.
    fn is_next_to(&self, first: Inst, second: Inst) -> bool {
        let (function, block) = (self.function, self.function.block_of(first));
        let next =
            function.edges(block).first().filter(|_| function.terminator(block) == Some(first));
        function.block_of(second) == next.map_or(block, |edge| edge.target)
    }

    fn iterator(&mut self, inst: Inst) {
        let (iterable, result) = (self.function.operands(inst)[0], self.result(inst));
        let form = Form::Iterator(self.function.op(inst) == Op::AsyncIter);
        // Some versions ask for a comprehension's iterator twice.
        if let Some(entry) = self.top_entry(iterable).filter(|it| it.form == form && it.uses == 1) {
            entry.form = Form::Value;
        }
        let mut expr = self.take_one(iterable);
        expr.span = if expr.span.is_known() { expr.span } else { self.function.span(inst) };
        self.push(result, expr, form);
    }

    fn range(&mut self, inst: Inst) {
        let (mut bounds, span) =
            (self.take(self.function.operands(inst)), self.function.span(inst));
        let is = |bound: &Expr, number| bound.as_constant() == Some(&Constant::Int(number));
        if bounds.pop_if(|step| is(step, 1)).is_some() && is(&bounds[0], 0) {
            bounds.remove(0);
        }
        let class = match self.names.hides("range") {
            true => self.helper("builtins", span).attribute("range"),
            false => Expr::name("range", span),
        };
        self.push(self.result(inst), class.call(bounds), Form::Iterator(false));
    }

    /// What a `for` would have to be given to go through this iterator, and whether it is just
    /// that.
    pub(super) fn take_iterable(&mut self, iterator: Value, is_async: bool) -> (Expr, bool) {
        self.make_ready(&[iterator]);
        let entry = self.index_of(iterator).map(|index| &mut self.stack[index]);
        let is_fresh = entry.is_some_and(|it| {
            it.form == Form::Iterator(is_async) && it.targets.is_empty() && {
                it.form = Form::Value;
                true
            }
        });
        (self.take_one(iterator), is_fresh)
    }

    fn call(&mut self, inst: Inst, rest: &mut Steps<'_>) {
        let function = self.function;
        let (operands, span) = (function.operands(inst), function.span(inst));
        if let Place::Made(index) = self.places[operands[0].index()]
            && self.call_made(inst, index, rest)
        {
            return;
        }
        let (callee, arguments) = self.take_call(inst);
        let expr = match self.is_entering(operands) {
            true => self.helper("UNINTERRUPTED", span).item(callee),
            false => ExprKind::Call(callee, arguments).at(span),
        };
        self.push(self.result(inst), expr, Form::Value);
    }

    fn is_entering(&self, operands: &[Value]) -> bool {
        matches!(
            operands,
            &[callee]
                if self.source(callee) == Some(Op::GetSpecial(anabranch_ir::Special::Enter))
        )
    }

    pub(super) fn take_call(&mut self, inst: Inst) -> (Expr, Arguments) {
        let function = self.function;
        let operands = function.operands(inst);
        let Op::Call(keywords) = function.op(inst) else { return self.take_spread_call(operands) };
        self.make_ready(operands);
        let callee = self.take_ready(operands[0]);
        let keywords = function.names(keywords);
        let (positional, named) = operands[1..].split_at(operands.len() - 1 - keywords.len());
        let mut arguments = Arguments::default();
        arguments.positional.extend(positional.iter().map(|&value| self.take_ready(value)));
        let mut seen = rustc_hash::FxHashSet::default();
        for (&keyword, &value) in keywords.iter().zip(named) {
            let (name, value) = (function.name(keyword), self.take_ready(value));
            let span = value.span;
            arguments.keywords.push(
                match is_identifier(name) && (keywords.len() == 1 || seen.insert(keyword)) {
                    true => (Some(name.into()), value),
                    false => (
                        None,
                        ExprKind::Dict(vec![(Some(Expr::literal(name, span)), value)]).at(span),
                    ),
                },
            );
        }
        self.trim();
        (callee, arguments)
    }

    /// `raise`, or what `assert` does when it fails.
    pub(super) fn raise(&mut self, operands: &[Value], span: Span) -> StmtKind {
        let mut parts = self.take(operands).into_iter();
        let (exception, cause) = (parts.next(), parts.next());
        let is_class =
            |it: &Expr| it.as_constant() == Some(&Constant::Builtin(Builtin::AssertionError));
        let never = Expr::literal(Constant::Bool(false), span);
        match exception {
            Some(it) if cause.is_none() && is_class(&it) => StmtKind::Assert(never, None),
            Some(mut it) if cause.is_none() => match &mut *it.kind {
                ExprKind::Call(class, Arguments { positional, keywords })
                    if is_class(class)
                        && keywords.is_empty()
                        && matches!(
                            &positional[..],
                            [only] if !matches!(*only.kind, ExprKind::Starred(_))
                        ) =>
                {
                    StmtKind::Assert(never, positional.pop())
                }
                _ => StmtKind::Raise(Some(it), None),
            },
            exception => StmtKind::Raise(exception, cause),
        }
    }
}

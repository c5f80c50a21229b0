//! Assignments of every kind, and `del`.

use anabranch_graph::regions::Region;
use anabranch_ir::regions::Step;
use anabranch_ir::{BinaryOp, FunctionPart, Inst, Op, Span, Storage, Value};

use super::stack::{Entry, Form, Place, Unpacking};
use super::{Steps, Writer};
use crate::syntax::{Expr, ExprKind, StmtKind};

impl Writer<'_> {
    /// The value that an instruction assigns or unpacks.
    fn assigned(&self, inst: Inst) -> Option<Value> {
        let assigns = matches!(
            self.function.op(inst),
            Op::Store(_)
                | Op::StoreGlobal(_)
                | Op::StoreName(_)
                | Op::SetAttr(_)
                | Op::SetItem
                | Op::Unpack(_)
                | Op::UnpackStar(..)
        );
        self.function.operands(inst).last().copied().filter(|_| assigns)
    }

    pub(super) fn assignment(&mut self, inst: Inst, rest: &mut Steps<'_>) {
        let function = self.function;
        let (op, operands, span) =
            (function.op(inst), function.operands(inst), function.span(inst));
        let value = operands[operands.len() - 1];
        let target = match op {
            Op::SetItem if self.source(operands[0]) == Some(Op::Dict) => {
                return self.addition(inst);
            }
            Op::SetItem if self.annotate(inst) => return,
            Op::SetItem => {
                let key = *self.uses.same_slices.get(&operands[1]).unwrap_or(&operands[1]);
                let [object, key] = self.take_array(&[operands[0], key]);
                Some(ExprKind::Subscript(object, key).at(span))
            }
            Op::SetAttr(name) => self
                .names
                .spell(name)
                .map(|name| ExprKind::Attribute(self.take_one(operands[0]), name).at(span)),
            Op::Store(_) if self.reversed_stores(inst, rest) => return,
            Op::Store(variable) => {
                let target = self.target(variable, span);
                if function.variable(variable).storage == anabranch_ir::Storage::Local {
                    self.deliver_dropped_items(value, &target);
                }
                Some(target)
            }
            _ => self.stored_name(inst),
        };
        let Some(target) = target else { return self.with_helper(inst) };
        self.bring_to_top(value);
        self.deliver(target);
    }

    /// From 3.11, `a, b = x, y` stores `b` first.
    fn reversed_stores(&mut self, first: Inst, rest: &mut Steps<'_>) -> bool {
        let function = self.function;
        if function.info.python_version.minor() < 11 || self.stack.len() < self.floor + 2 {
            return false;
        }
        let later = rest.iter().map_while(|it| {
            if let &Region::Leaf(Step::Inst(inst)) = it { Some(inst) } else { None }
        });
        let fits = |(inst, entry): &(Inst, &Entry)| {
            matches!(
                function.op(*inst),
                Op::Store(it) if function.variable(it).storage == Storage::Local
            ) && function.operands(*inst) == [entry.value]
                && is_plain(entry)
        };
        let pairs = [first].into_iter().chain(later).zip(self.stack[self.floor..].iter().rev());
        let stores: Vec<_> = pairs.take(3).take_while(fits).map(|it| it.0).collect();
        let repeats = |(index, &store): (usize, &Inst)| {
            stores[..index].iter().any(|&it| function.op(it) == function.op(store))
        };
        if stores.len() < 2 || stores.iter().enumerate().any(repeats) {
            return false;
        }
        *rest = &rest[stores.len() - 1..];
        self.gather(self.stack.len() - stores.len());
        for &store in stores.iter().rev() {
            let target = self.stored_name(store).expect("a local has a name");
            self.deliver(target);
        }
        true
    }

    /// Makes the entries from `start` on one tuple that is being unpacked into their values.
    fn gather(&mut self, start: usize) {
        let indices: Vec<_> =
            (start..self.stack.len()).filter(|&it| self.stack[it].expr.is_some()).collect();
        let items: Vec<_> = indices.iter().map(|&index| self.stack[index].value).collect();
        let exprs: Vec<_> = indices.into_iter().map(|index| self.remove(index).0).collect();
        let span = exprs[0].span;
        self.stack.truncate(start + 1);
        items.iter().for_each(|item| self.places[item.index()] = Place::Item(start));
        let entry = &mut self.stack[start];
        (entry.expr, entry.form) = (Some(ExprKind::Tuple(exprs).at(span)), Form::Source);
        entry.open.push(Unpacking { items, star: None, targets: Vec::new(), span });
    }

    /// Gives the unused items right before `value` its target. From 3.13, `_, _ = pair` stores
    /// once.
    fn deliver_dropped_items(&mut self, value: Value, target: &Expr) {
        let Place::Item(index) = self.places[value.index()] else { return };
        let is_ready =
            index >= self.base && index + 1 == self.stack.len() && self.uses.count(value) == 1;
        if !is_ready {
            return;
        }
        // The next item of each outer target is the one that is being unpacked further.
        let open = self.stack[index].open.iter().rev().enumerate();
        let rest = open.flat_map(|(depth, it)| &it.items[it.targets.len() + depth.min(1)..]);
        let first_used = rest.enumerate().find(|&(_, &it)| self.uses.count(it) > 0);
        if let Some((dropped, _)) = first_used.filter(|it| *it.1 == value) {
            (0..dropped).for_each(|_| self.deliver(target.clone()));
        }
    }

    /// Arranges the stack so that the next target that is [delivered](Self::deliver) gets `value`.
    fn bring_to_top(&mut self, value: Value) {
        let is_next =
            |entry: &Entry| entry.open.last().is_some_and(|it| it.items[it.targets.len()] == value);
        match self.places[value.index()] {
            Place::Item(index)
                if index >= self.base
                    && self.uses.count(value) == 1
                    && is_next(&self.stack[index])
                    && self.is_topmost(index) =>
            {
                self.places[value.index()] = Place::Used;
                return self.drop_above(index);
            }
            Place::Stack(index) if index >= self.base && self.stack[index].open.is_empty() => {
                let is_assigned = |entry: &Entry| {
                    entry.expr.is_none()
                        || is_plain(entry)
                            && self
                                .uses
                                .only_user(entry.value)
                                .is_some_and(|it| self.assigned(it) == Some(entry.value))
                };
                let entry = &self.stack[index];
                if index + 1 < self.stack.len() && self.stack[index..].iter().rev().all(is_assigned)
                {
                    self.gather(index);
                    return self.places[value.index()] = Place::Used;
                }
                let is_hoisted = entry.is_loose() && index + 1 < self.stack.len();
                if !is_hoisted
                    && !entry.is_forced
                    && !matches!(entry.form, Form::Updated(..))
                    && self.is_topmost(index)
                {
                    return self.drop_above(index);
                }
            }
            _ => {}
        }
        let expr = self.take_one(value);
        self.flush();
        let (targets, open) = Default::default();
        self.stack.push(Entry {
            value,
            expr: Some(expr),
            form: Form::Source,
            uses: 1,
            targets,
            open,
            is_forced: false,
        });
    }

    /// Moves the loose entries above one to below it.
    fn drop_above(&mut self, index: usize) {
        let top = self.stack.len() - 1;
        self.stack[index..].rotate_left(1);
        for at in (index..=top).filter(|_| index < top) {
            let entry = &self.stack[at];
            if entry.expr.is_some() && entry.form != Form::Source {
                self.places[entry.value.index()] = Place::Stack(at);
            }
            for item in entry.open.iter().flat_map(|it| &it.items) {
                if self.places[item.index()] == Place::Item(index) {
                    self.places[item.index()] = Place::Item(at);
                }
            }
        }
    }

    /// Gives the topmost entry its next target, and writes the assignment if that was its last.
    fn deliver(&mut self, mut target: Expr) {
        let top = self.stack.len() - 1;
        let entry = &mut self.stack[top];
        while let Some(unpacking) = entry.open.last_mut() {
            unpacking.targets.push(target);
            let Some(whole) = entry.open.pop_if(|it| it.targets.len() == it.items.len()) else {
                return;
            };
            target = whole.into_target();
        }
        entry.targets.push(target);
        entry.uses -= 1;
        if entry.uses == 0 {
            let (value, targets) = self.remove(top);
            self.trim();
            let span = targets[0].span;
            self.emit(StmtKind::Assign(targets, value).at(span));
        }
    }

    pub(super) fn unpacking(&mut self, inst: Inst) {
        let function = self.function;
        let (value, span) = (function.operands(inst)[0], function.span(inst));
        let items: Vec<_> = function.results(inst).collect();
        if let (Op::Unpack(1), [only]) = (function.op(inst), &items[..])
            && self.is_annotation(*only)
        {
            let expr = ExprKind::Starred(self.take_one(value)).at(span);
            return self.push(*only, expr, Form::Value);
        }
        self.bring_to_top(value);
        let star = if let Op::UnpackStar(before, _) = function.op(inst) {
            Some(before as usize)
        } else {
            None
        };
        if items.is_empty() {
            return self.deliver(ExprKind::Tuple(Vec::new()).at(span));
        }
        let top = self.stack.len() - 1;
        items.iter().for_each(|item| self.places[item.index()] = Place::Item(top));
        self.stack[top].open.push(Unpacking { items, star, targets: Vec::new(), span });
    }

    /// Whether a value is all of an annotation, where `*Ts` stands for its only item.
    fn is_annotation(&self, value: Value) -> bool {
        let function = self.function;
        let is_dict = |&it: &Inst| function.op(it) == Op::Dict;
        let holder = self
            .uses
            .only_user(value)
            .filter(is_dict)
            .and_then(|it| self.uses.only_user(self.result(it)));
        let is_eager =
            holder.is_some_and(|it| function.op(it) == Op::SetFunction(FunctionPart::Annotations));
        !self.fallbacks.is_literal && (is_eager || self.mode == super::Mode::Annotation)
    }

    /// The instruction that writes back what `read` reads, after an operator has updated it.
    fn write_back(&self, read: Inst) -> Option<Inst> {
        let function = self.function;
        let update = self
            .uses
            .only_user(self.result(read))
            .filter(|&it| matches!(function.op(it), Op::InPlace(_)))?;
        let write = self.uses.only_user(self.result(update))?;
        let fits = match (function.op(read), function.op(write)) {
            (Op::GetAttr(a), Op::SetAttr(b))
            | (Op::LoadGlobal(a), Op::StoreGlobal(b))
            | (Op::LoadName(a), Op::StoreName(b)) => a == b,
            (Op::Load(a) | Op::LoadBound(a) | Op::LoadScoped(a), Op::Store(b)) => {
                a == b && !self.names.is_boxed[a.index()]
            }
            (Op::GetItem, Op::SetItem) => true,
            _ => false,
        };
        let (written, place) = function.operands(write).split_last()?;
        let place = place.iter().map(|it| self.uses.same_slices.get(it).unwrap_or(it));
        let is_scoped = matches!(function.op(read), Op::LoadScoped(_));
        (fits
            && function.operands(update)[0] == self.result(read)
            && *written == self.result(update)
            && (is_scoped || place.eq(function.operands(read))))
        .then_some(write)
    }

    /// Reads an attribute or an item.
    pub(super) fn access(&mut self, inst: Inst) {
        let function = self.function;
        let (operands, span) = (function.operands(inst), function.span(inst));
        let name = match function.op(inst) {
            Op::GetAttr(name) => match self.names.spell(name) {
                None => return self.with_helper(inst),
                name => name,
            },
            _ => None,
        };
        let is_updated = self.uses.count(operands[0]) > 1 && self.write_back(inst).is_some();
        for &operand in operands.iter().filter(|_| is_updated) {
            if let Some(index) = self.index_of(operand).filter(|_| self.uses.count(operand) == 2) {
                self.stack[index].uses = 1;
            }
        }
        let kind = match name {
            Some(name) => ExprKind::Attribute(self.take_one(operands[0]), name),
            None => {
                let [object, key] = self.take_array(operands);
                ExprKind::Subscript(object, key)
            }
        };
        let form = if is_updated {
            Form::Updated(operands[0], operands.get(1).copied())
        } else {
            Form::Value
        };
        self.push(self.result(inst), kind.at(span), form);
    }

    /// Whether a value is still the name, the attribute or the item that it was read from.
    fn is_updatable(&mut self, value: Value) -> bool {
        let is_target = |it: &Expr| {
            matches!(
                *it.kind,
                ExprKind::Name(_) | ExprKind::Attribute(..) | ExprKind::Subscript(..)
            )
        };
        if let Some(entry) =
            self.top_entry(value).filter(|it| it.expr.as_ref().is_some_and(is_target))
        {
            entry.form = Form::Value;
            return true;
        }
        matches!(self.places[value.index()], Place::Variable(_))
    }

    pub(super) fn update(&mut self, inst: Inst, operator: BinaryOp, rest: &mut Steps<'_>) {
        let function = self.function;
        let (&[left, right], span) = (function.operands(inst), function.span(inst)) else {
            unreachable!("it has two")
        };
        let write = match self.places[left.index()] {
            Place::Variable(it) => self
                .uses
                .only_user(self.result(inst))
                .filter(|&write| function.op(write) == Op::Store(it)),
            _ => function.defining_inst(left).and_then(|read| self.write_back(read)),
        };
        let mut after = *rest;
        if let Some((slice, more)) = self.peek(after).filter(|it| function.op(it.0) == Op::Slice) {
            after =
                if self.uses.same_slices.contains_key(&self.result(slice)) { more } else { after };
        }
        let value = self.take_one(right);
        if let Some((next, after)) = self.peek(after).filter(|it| Some(it.0) == write)
            && self.is_updatable(left)
        {
            let target = self.take_one(left);
            self.stored_name(next);
            *rest = after;
            return self.emit(StmtKind::AugAssign(target, operator, value).at(span));
        }
        // One reference to the object lets `+=` extend a string where it lies.
        let (old, result) = (self.take_one(left), self.temporary(self.result(inst)));
        let is_last_use = old.as_temporary().is_some()
            && self.uses.count(left) == 1
            && function
                .defining_inst(left)
                .is_some_and(|it| function.block_of(it) == function.block_of(inst));
        if is_last_use {
            self.emit(StmtKind::AugAssign(old.clone(), operator, value).at(span));
            self.push(self.result(inst), old, Form::Value);
        } else {
            self.emit(result.clone().assign(old));
            self.emit(StmtKind::AugAssign(result, operator, value).at(span));
        }
    }

    pub(super) fn deletion(&mut self, inst: Inst) {
        let function = self.function;
        let (operands, span) = (function.operands(inst), function.span(inst));
        let target = match function.op(inst) {
            Op::Delete(variable) => {
                if self.names.is_boxed[variable.index()] {
                    let check = self.load(variable, span);
                    self.emit(check.into_statement());
                }
                Some(self.target(variable, span))
            }
            Op::DeleteGlobal(name) => self.global(name, true, span),
            Op::DeleteName(name) => self.local_name(name, span),
            Op::DeleteAttr(name) => self
                .names
                .spell(name)
                .map(|name| ExprKind::Attribute(self.take_one(operands[0]), name).at(span)),
            _ => {
                let [object, key] = self.take_array(operands);
                Some(ExprKind::Subscript(object, key).at(span))
            }
        };
        match target {
            Some(target) => self.emit(StmtKind::Delete(vec![target]).at(span)),
            None => self.with_helper(inst),
        }
    }

    /// Gives block parameters their values.
    pub(super) fn pass(&mut self, moves: &[(Value, Value)]) {
        let moves: Vec<_> = moves.iter().copied().filter(|it| it.0 != it.1).collect();
        let (parameters, values): (Vec<_>, Vec<_>) = moves.into_iter().unzip();
        let is_still = values
            .iter()
            .all(|&it| self.index_of(it).is_none() || self.function.constant_of(it).is_some());
        let mut exprs = self.take(&values);
        // What starts a loop's parameters need not come between its iterable and the `for`.
        let reads = |it: &Expr| {
            parameters.iter().any(|parameter| it.as_temporary() == Some(parameter.as_u32()))
        };
        let passes_iterator = is_still
            && self.stack[self.floor..].iter_mut().all(|it| {
                it.is_loose()
                    || matches!(it.form, Form::Iterator(_))
                        && it.expr.as_mut().is_some_and(|it| !it.any(reads))
            })
            && self.stack[self.floor..].iter().any(|it| matches!(it.form, Form::Iterator(_)));
        let statement = match parameters[..] {
            [] => return,
            [only] if !passes_iterator => return self.push(only, exprs.remove(0), Form::Value),
            [only] => self.temporary(only).assign(exprs.remove(0)),
            _ => {
                let targets = parameters.iter().map(|&it| self.temporary(it)).collect();
                ExprKind::Tuple(targets)
                    .at(Span::NONE)
                    .assign(ExprKind::Tuple(exprs).at(Span::NONE))
            }
        };
        if !passes_iterator {
            self.flush();
        }
        parameters.iter().for_each(|it| self.places[it.index()] = Place::Temporary);
        self.out.push(Region::Leaf(statement));
    }

    /// Whether the function is a comprehension's own, whose variables are all inner ones.
    pub(super) fn is_comprehension(&self) -> bool {
        self.mode == super::Mode::Comprehension
    }
}

/// Whether an entry is a value with one use, and nothing more.
fn is_plain(entry: &Entry) -> bool {
    entry.uses == 1
        && entry.expr.is_some()
        && matches!(entry.form, Form::Value | Form::Constant)
        && !entry.is_forced
        && entry.targets.is_empty()
        && entry.open.is_empty()
}

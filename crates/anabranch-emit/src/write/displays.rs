//! Tuples, lists, sets and dicts, the arguments of `f(*a, **b)`, and strings with fields.

use anabranch_ir::{Constant, Conversion, Inst, Op, Span, Value};

use super::stack::Form;
use super::{Steps, Writer};
use crate::identifiers::is_identifier;
use crate::syntax::{Arguments, Expr, ExprKind, Id, Part};

fn starred(expr: Expr) -> Expr {
    let span = expr.span;
    ExprKind::Starred(expr).at(span)
}

/// The items of a tuple or a frozenset that is written out, or else the expression again.
fn items_of(expr: Expr) -> Result<Vec<Expr>, Expr> {
    match *expr.kind {
        ExprKind::Tuple(items) => Ok(items),
        ExprKind::Constant(Constant::Tuple(items) | Constant::FrozenSet(items)) => {
            Ok(items.iter().map(|it| Expr::literal(it.clone(), expr.span)).collect())
        }
        _ => Err(expr),
    }
}

impl Writer<'_> {
    pub(super) fn display(&mut self, inst: Inst, rest: &mut Steps<'_>) {
        let function = self.function;
        let (op, operands, span) =
            (function.op(inst), function.operands(inst), function.span(inst));
        let result = self.result(inst);
        if self.uses.same_slices.contains_key(&result) {
            return;
        }
        let mut items = self.take(operands).into_iter();
        let kind = match op {
            Op::Tuple => ExprKind::Tuple(items.collect()),
            Op::List => ExprKind::List(items.collect()),
            Op::Set => ExprKind::Set(items.collect()),
            Op::Dict => ExprKind::Dict(
                std::iter::from_fn(|| Some((Some(items.next()?), items.next()?))).collect(),
            ),
            Op::Slice => {
                self.has_odd_values = true;
                let mut bound = |may_be_absent: bool| {
                    items
                        .next()
                        .filter(|it| !may_be_absent || it.as_constant() != Some(&Constant::None))
                };
                ExprKind::Slice([bound(true), bound(true), bound(false)])
            }
            _ => match items.next().expect("it takes a list") {
                Expr { kind, .. } if matches!(*kind, ExprKind::List(_)) => {
                    let ExprKind::List(items) = *kind else { unreachable!("it was checked") };
                    ExprKind::Tuple(items)
                }
                list => ExprKind::Tuple(vec![starred(list)]),
            },
        };
        let mut expr = kind.at(span);
        let (mut form, mut parts) = (Form::Value, Vec::new());
        // Python 3.8 evaluates all the parts of a display with stars before it joins them.
        while let Some((next, more)) = self
            .peek(rest)
            .filter(|_| operands.is_empty() && function.info.python_version.minor() == 8)
            && matches!(
                function.op(next),
                Op::ListExtend | Op::SetUpdate | Op::DictUpdate | Op::MergeKeywords
            )
            && function.operands(next)[0] == result
        {
            parts.push(next);
            *rest = more;
        }
        let values: Vec<_> = parts.iter().map(|&it| function.operands(it)[1]).collect();
        for (&part, value) in parts.iter().zip(self.take(&values)) {
            self.add(&mut expr, function.op(part), vec![value]);
            form = if function.op(part) == Op::MergeKeywords { Form::Keywords } else { form };
        }
        self.uses.counts[result.index()] -= parts.len() as u32;
        self.push(result, expr, form);
    }

    /// Adds to a display that is still being written, or else calls its method.
    pub(super) fn addition(&mut self, inst: Inst) {
        let function = self.function;
        let (op, operands, span) =
            (function.op(inst), function.operands(inst), function.span(inst));
        if op == Op::SetAdd && self.mark_annotation(inst) {
            return;
        }
        let added = self.take(&operands[1..if op == Op::SetItem { 3 } else { 2 }]);
        let is_merge = op == Op::MergeKeywords;
        let fits = |kind: &ExprKind, form| match (kind, op) {
            (ExprKind::List(_), Op::ListAppend | Op::ListExtend)
            | (ExprKind::Set(_), Op::SetAdd | Op::SetUpdate) => true,
            (ExprKind::Dict(entries), Op::MergeKeywords) => {
                form == Form::Keywords || entries.iter().all(|it| it.0.is_some())
            }
            (ExprKind::Dict(_), Op::SetItem | Op::DictUpdate) => form == Form::Value,
            _ => false,
        };
        if let Some(entry) = self.top_entry(operands[0]).filter(|it| it.uses > 1)
            && let Some(mut expr) = entry.expr.take_if(|it| fits(&it.kind, entry.form))
        {
            entry.uses -= 1;
            entry.form = if is_merge { Form::Keywords } else { entry.form };
            self.add(&mut expr, op, added);
            let index = self.index_of(operands[0]).expect("it is on the stack");
            self.stack[index].expr = Some(expr);
            return;
        }
        if let Some(index) = self.index_of(operands[0]) {
            self.stack[index].is_forced = true;
        }
        self.flush();
        let collection = self.take_one(operands[0]);
        let mut call = match op {
            Op::ListAppend => collection.attribute("append").call(added),
            Op::ListExtend => collection.attribute("extend").call(added),
            Op::SetAdd => collection.attribute("add").call(added),
            Op::SetUpdate => collection.attribute("update").call(added),
            Op::SetItem => collection.attribute("__setitem__").call(added),
            Op::DictUpdate => {
                let entries = added.into_iter().map(|it| (None, it)).collect();
                collection.attribute("update").call(vec![ExprKind::Dict(entries).at(span)])
            }
            _ => {
                let callee = self.take_one(operands[2]);
                self.helper("merge_keywords", span)
                    .call([collection].into_iter().chain(added).chain([callee]).collect())
            }
        };
        call.span = span;
        self.emit(call.into_statement());
    }

    fn add(&mut self, display: &mut Expr, op: Op, mut added: Vec<Expr>) {
        let value = added.pop().expect("something is added");
        display.depth =
            display.depth.max(value.depth + 2).max(added.first().map_or(0, |it| it.depth + 1));
        let is_38 = self.function.info.python_version.minor() == 8;
        match (&mut *display.kind, op) {
            (ExprKind::List(items) | ExprKind::Set(items), Op::ListAppend | Op::SetAdd) => {
                items.push(value)
            }
            (ExprKind::List(items) | ExprKind::Set(items), _) => {
                // The compiler makes one constant of three items or more.
                let is_own = match value.as_constant() {
                    _ if is_38 => true,
                    Some(Constant::Tuple(all)) => {
                        items.is_empty() && all.len() > 2 && op == Op::ListExtend
                    }
                    Some(Constant::FrozenSet(_)) => items.is_empty() && op == Op::SetUpdate,
                    _ => false,
                };
                match if is_own { items_of(value) } else { Err(value) } {
                    Ok(all) => items.extend(all),
                    Err(value) => items.push(starred(value)),
                }
            }
            (ExprKind::Dict(entries), Op::SetItem) => entries.push((added.pop(), value)),
            (ExprKind::Dict(entries), _) => match *value.kind {
                ExprKind::Dict(more)
                    if (is_38 || !entries.is_empty()) && !more.is_empty() && are_own(&more, op) =>
                {
                    entries.extend(more)
                }
                _ => entries.push((None, value)),
            },
            _ => unreachable!("it was checked to fit"),
        }
    }

    /// The keyword arguments that `**mapping` stands for.
    pub(super) fn keywords(&mut self, mapping: Expr) -> Vec<(Option<Id>, Expr)> {
        let ExprKind::Dict(entries) = *mapping.kind else {
            unreachable!("only a dict holds keywords")
        };
        let mut seen = rustc_hash::FxHashSet::default();
        let mut keyword = |(key, value): (Option<Expr>, Expr)| {
            let name =
                key.as_ref().and_then(Expr::as_str).filter(|it| is_identifier(it)).map(Id::from);
            match (name.filter(|it| seen.insert(it.clone())), key) {
                (None, Some(key)) => {
                    (None, ExprKind::Dict(vec![(Some(key), value)]).at(mapping.span))
                }
                (name, _) => (name, value),
            }
        };
        entries.into_iter().map(&mut keyword).collect()
    }

    pub(super) fn take_spread_call(&mut self, operands: &[Value]) -> (Expr, Arguments) {
        self.make_ready(operands);
        let (callee, positional) = (self.take_ready(operands[0]), self.take_ready(operands[1]));
        let mut arguments = Arguments::default();
        if let Some(&mapping) = operands.get(2) {
            let entry = self.index_of(mapping).map(|index| &mut self.stack[index]);
            let is_merged = entry.is_some_and(|it| {
                it.form == Form::Keywords
                    && std::mem::replace(&mut it.form, Form::Value) == Form::Keywords
            });
            let mapping = self.take_ready(mapping);
            let is_named = matches!(
                &*mapping.kind,
                ExprKind::Dict(it) if !it.is_empty() && are_own(it, Op::MergeKeywords)
            );
            arguments.keywords =
                if is_merged || is_named { self.keywords(mapping) } else { vec![(None, mapping)] };
        }
        self.trim();
        // Only a star, or a great many arguments, make the compiler spread a tuple that it builds.
        let has_mapping =
            arguments.keywords.iter().any(|it| it.0.is_none()) || arguments.keywords.len() > 15;
        let is_own = has_mapping
            && !matches!(positional.as_constant(), Some(Constant::FrozenSet(_)))
            || self.source(operands[1]) == Some(Op::ListToTuple);
        arguments.positional = if is_own { items_of(positional) } else { Err(positional) }
            .unwrap_or_else(|it| vec![starred(it)]);
        (callee, arguments)
    }

    pub(super) fn string(&mut self, inst: Inst) {
        let function = self.function;
        let (op, operands, span) =
            (function.op(inst), function.operands(inst), function.span(inst));
        if op == Op::Template && !self.is_template(operands)
            || matches!(op, Op::Interpolation(_)) && !self.is_in_template(inst)
        {
            return self.with_helper(inst);
        }
        let mut exprs = self.take(operands).into_iter();
        let kind = match op {
            Op::Concat => ExprKind::FString(exprs.flat_map(parts_of).collect()),
            Op::Template => self
                .template(exprs.next().expect("it has strings"), exprs.next().expect("and fields")),
            Op::Format(conversion) => {
                let (value, spec) =
                    (exprs.next().expect("it has a value"), exprs.next().map(parts_of));
                ExprKind::FString(vec![self.field(value, conversion, spec, span)])
            }
            _ => {
                let (Op::Interpolation(conversion), Some(mut value), Some(text)) =
                    (op, exprs.next(), exprs.next())
                else {
                    unreachable!("it is one")
                };
                let text = self.interpolation_text(&mut value, text.as_str().unwrap_or_default());
                ExprKind::TString(vec![Part::Field {
                    value,
                    conversion,
                    spec: exprs.next().map(parts_of),
                    text,
                    span,
                }])
            }
        };
        self.push(self.result(inst), kind.at(span), Form::Value);
    }

    fn field(
        &self,
        mut value: Expr,
        conversion: Conversion,
        spec: Option<Vec<Part>>,
        span: Span,
    ) -> Part {
        // From 3.13 a conversion comes before a computed specification.
        if let ExprKind::FString(parts) = &mut *value.kind
            && let [Part::Field { conversion: inner, spec: inner_spec @ None, .. }] = &mut parts[..]
            && (conversion, spec.is_some()) == (Conversion::Plain, true)
            && *inner != Conversion::Plain
            && self.function.info.python_version.minor() >= 13
        {
            *inner_spec = spec;
            return parts.remove(0);
        }
        Part::Field { value, conversion, spec, text: None, span }
    }

    fn is_template(&self, operands: &[Value]) -> bool {
        let function = self.function;
        let Some(Constant::Tuple(strings)) = function.constant_of(operands[0]) else {
            return false;
        };
        let fields = match function
            .defining_inst(operands[1])
            .map(|it| (function.op(it), function.operands(it)))
        {
            Some((Op::Tuple, fields)) if self.uses.count(operands[1]) == 1 => fields,
            _ => return false,
        };
        let is_field = |&it: &Value| {
            matches!(self.source(it), Some(Op::Interpolation(_))) && self.uses.count(it) == 1
        };
        !self.fallbacks.is_literal
            && strings.len() == fields.len() + 1
            && strings.iter().all(|it| matches!(it, Constant::Str(_)))
            && fields.iter().all(is_field)
    }

    fn is_in_template(&self, interpolation: Inst) -> bool {
        let user = |inst| self.function.result(inst).and_then(|it| self.uses.only_user(it));
        let template =
            user(interpolation).and_then(user).filter(|&it| self.function.op(it) == Op::Template);
        template.is_some_and(|it| self.is_template(self.function.operands(it)))
            && matches!(
                self.function.constant_of(self.function.operands(interpolation)[1]),
                Some(Constant::Str(it)) if it.as_str().is_some()
            )
    }

    fn template(&mut self, strings: Expr, fields: Expr) -> ExprKind {
        let (Ok(strings), Ok(fields)) = (items_of(strings), items_of(fields)) else {
            return *self.give_up().kind;
        };
        let (mut parts, mut fields) = (Vec::new(), fields.into_iter());
        for string in strings {
            parts.extend((string.as_str() != Some("")).then_some(Part::Literal(string)));
            match fields.next().map(|it| *it.kind) {
                Some(ExprKind::TString(field)) => parts.extend(field),
                Some(_) => return *self.give_up().kind,
                None => {}
            }
        }
        ExprKind::TString(parts)
    }

    /// What a template says of a field. In text it is also the code, so it must be the same code.
    fn interpolation_text(&mut self, value: &mut Expr, text: &str) -> Option<Id> {
        let is_same = |value: &mut Expr| {
            !value.any(|it| {
                it.as_temporary().is_some()
                    || it.as_constant().is_some_and(|it| !crate::finish::has_literal(it))
            }) && crate::identifiers::are_same_code(
                text,
                &crate::text::expression(value, self.unit.options.version),
            )
        };
        if self.unit.options.is_for_text && !is_same(value) {
            self.unit.report(
                self.function,
                value.span,
                "a field of a t-string does not keep its text",
            );
            return None;
        }
        Some(text.into())
    }
}

/// Whether the compiler would have made a dict of these entries, to add them to another.
fn are_own(entries: &[(Option<Expr>, Expr)], op: Op) -> bool {
    let mut seen = rustc_hash::FxHashSet::default();
    entries.iter().all(|(key, _)| match op {
        Op::MergeKeywords => key
            .as_ref()
            .and_then(Expr::as_str)
            .is_some_and(|it| is_identifier(it) && seen.insert(it)),
        _ => key.is_some(),
    })
}

/// The parts of an f-string that has this string's value.
fn parts_of(string: Expr) -> Vec<Part> {
    match *string.kind {
        ExprKind::FString(parts) => parts,
        ExprKind::Constant(Constant::Str(_)) => vec![Part::Literal(string)],
        _ => vec![Part::Field {
            span: string.span,
            value: string,
            conversion: Conversion::Plain,
            spec: None,
            text: None,
        }],
    }
}

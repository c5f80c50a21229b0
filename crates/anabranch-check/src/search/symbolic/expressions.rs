//! Between terms and what other functions understand: objects and expressions.

use anabranch_ir::Constant;
use smallvec::SmallVec;

use super::term::{Head, Kind, Term};
use super::{Machine, Outcome};
use crate::flow::{Action, ScopeId};
use crate::search::goal::Literal;
use crate::summaries::{Expr, Object, Relation, Trait};

const CONCRETE_CLASSES: [&str; 9] =
    ["str", "bytes", "int", "float", "list", "tuple", "dict", "set", "frozenset"];

/// A precondition has at most this many of a path's facts, the latest.
const MAX_PRECONDITION: usize = 24;

impl Machine<'_, '_, '_> {
    /// The term of an object, if that says more than an unknown would.
    pub(super) fn object(&mut self, object: &Object) -> Option<Term> {
        Some(match object {
            Object::Constant(constant) => self.terms.constant(constant.clone()),
            &Object::Version(part) => self.terms.make(Head::Version(part), &[]),
            &Object::VersionTest(outcomes) => self.on_versions(outcomes),
            Object::Member(class, name) => {
                let id = self.terms.object_id(object)?;
                let value = self.context.resolver.plain_value(*class, name);
                let value = value.map(|it| self.object(&it).unwrap_or(Term::ANYTHING));
                self.terms.make(Head::Known(id), value.as_slice())
            }
            &Object::Class(class) => {
                let id = self.terms.object_id(object)?;
                let name = self.context.resolver.library_name(class);
                let concrete = name.and_then(|(module, name)| {
                    CONCRETE_CLASSES.into_iter().find(|&it| module == "builtins" && it == &*name)
                });
                self.terms
                    .make(concrete.map_or(Head::Known(id), |name| Head::Concrete(name, id)), &[])
            }
            Object::Display(kind, Some(items)) => {
                let id = self.terms.object_id(object)?;
                let term = |(index, item): (u32, &Object)| {
                    self.object(item)
                        .unwrap_or_else(|| self.terms.make(Head::Opaque(id, index), &[]))
                };
                let items: SmallVec<[_; 8]> = (0..).zip(items.iter()).map(term).collect();
                self.terms
                    .make(if kind.is_ordered() { Head::Sequence } else { Head::Members }, &items)
            }
            _ => return None,
        })
    }

    fn kind_of_object(&self, object: &Object) -> Kind {
        let resolver = self.context.resolver;
        match *object {
            Object::Constant(Constant::Int(_)) => Kind::Int(None),
            Object::Constant(_)
            | Object::Member(..)
            | Object::Version(_)
            | Object::VersionTest(_) => Kind::Immutable,
            Object::Display(kind, _) => {
                if kind.is_mutable() {
                    Kind::Container
                } else {
                    Kind::Immutable
                }
            }
            Object::Function(_) | Object::Module(_) | Object::Manager(_) => Kind::Unique,
            Object::Suspended(_) => Kind::Iterator,
            Object::Instance { class, is_exact } => match resolver.library_name(class) {
                Some(("builtins", name)) if &*name == "int" => Kind::Int(None),
                Some(("builtins", name)) if &*name == "object" && is_exact => Kind::Unique,
                Some(_) if resolver.class_is(class, Trait::Immutable) => Kind::Immutable,
                Some(_) if resolver.class_is(class, Trait::Sized) => Kind::Container,
                _ => Kind::Object,
            },
            Object::Class(_) | Object::Subclass(_) => Kind::Object,
            _ => Kind::Unknown,
        }
    }

    pub(super) fn kind_of(&self, objects: &[Object], may_be_none: bool) -> Kind {
        let kinds =
            objects.iter().filter(|&it| *it != Object::NONE).map(|it| self.kind_of_object(it));
        let joined = kinds.reduce(|a, b| match (a, b) {
            _ if a == b => a,
            (Kind::Unknown, _) | (_, Kind::Unknown) => Kind::Unknown,
            _ if a.is_immutable() && b.is_immutable() => Kind::Immutable,
            _ => Kind::Object,
        });
        match joined.unwrap_or(Kind::Unknown) {
            // Two reads of one name may give different functions.
            Kind::Unique if objects.len() > 1 && !objects.contains(&Object::NONE) => Kind::Object,
            kind if !may_be_none && !objects.contains(&Object::NONE) => kind,
            kind if kind.is_immutable() => Kind::Scalar,
            _ => Kind::Unknown,
        }
    }

    /// What holds of a term that is one of these objects, besides its kind.
    pub(super) fn constraint(
        &mut self,
        term: Term,
        objects: &[Object],
        may_be_none: bool,
    ) -> Option<Term> {
        if !objects.is_empty() && objects.iter().all(Object::is_literal) {
            let members = objects
                .iter()
                .map(|it| self.object(it))
                .chain(may_be_none.then_some(Some(Term::NONE)));
            let members = members.collect::<Option<SmallVec<[_; 8]>>>()?;
            let members = self.terms.make(Head::Members, &members);
            return (self.terms.weight(term) > 0)
                .then(|| self.terms.make(Head::OneOf, &[term, members]));
        }
        let present: SmallVec<[_; 2]> = objects
            .iter()
            .filter(|&it| *it != Object::NONE && *it != Object::Pending)
            .cloned()
            .collect();
        let kind = self.kind_of(&present, false);
        let mut known = SmallVec::<[_; 2]>::new();
        if self.terms.kind(term) == Kind::Unknown && self.terms.weight(term) > 0 {
            known.extend(
                (kind == Kind::Container || kind == Kind::Immutable)
                    .then(|| self.terms.make(Head::Sized, &[term])),
            );
            if kind != Kind::Unknown && present.len() == objects.len() && !may_be_none {
                let is_none = self.identical(term, Term::NONE);
                known.push(self.negate(is_none));
            }
            if self.is_likely()
                && objects.contains(&Object::NONE)
                && !present.is_empty()
                && present.iter().all(|it| self.context.resolver.is_plainly_true(it))
            {
                let cases = [self.identical(term, Term::NONE), self.truth(term)];
                known.push(self.any(&cases));
            }
        }
        Some(self.all(&known)).filter(|&it| it != Term::TRUE)
    }

    /// A new term that is one of these objects.
    pub(super) fn one_of(&mut self, objects: &[Object], may_be_none: bool) -> Outcome<Term> {
        if let [only] = objects
            && !matches!(only, Object::Display(kind, _) if kind.is_mutable())
            && let Some(term) = self.object(only)
        {
            return Ok(term);
        }
        let term = self.fresh(self.kind_of(objects, may_be_none));
        self.constraint(term, objects, may_be_none).map_or(Ok(()), |it| self.assume(it, true))?;
        Ok(term)
    }

    pub(super) fn assume_entry(&mut self) -> Outcome {
        let entry = &self.task.goal.entry;
        for (slot, object) in &entry.arguments {
            let term = self.object(object).unwrap_or(Term::ANYTHING);
            let is_mutable = matches!(object, Object::Display(kind, Some(_)) if kind.is_mutable());
            let term = if is_mutable {
                self.container(self.terms.head(term).clone(), &self.terms.copied_arguments(term))
            } else {
                term
            };
            self.bind(*slot, term);
        }
        for conjunction in &entry.excluded {
            let parts: SmallVec<[_; 4]> =
                conjunction.iter().map(|it| self.literal_of(it)).collect();
            let all = self.all(&parts);
            self.assume(all, false)?;
        }
        self.pinned.extend(self.state.store.heap.entries().iter().map(|entry| entry.1));
        Ok(())
    }

    pub(super) fn literal_of(&mut self, (expr, holds): &Literal) -> Term {
        let condition = self.condition(expr);
        self.with_outcome(condition, *holds)
    }

    pub(super) fn condition(&mut self, expr: &Expr) -> Term {
        self.expression(expr)
            .map(|term| self.truth(term))
            .unwrap_or_else(|_| self.unknown_condition())
    }

    pub(super) fn expression(&mut self, expr: &Expr) -> Outcome<Term> {
        let all = |this: &mut Self, items: &[Expr]| {
            items.iter().map(|it| this.expression(it)).collect::<Outcome<SmallVec<[_; 4]>>>()
        };
        Ok(match expr {
            Expr::Constant(constant) => self.terms.constant(constant.clone()),
            Expr::Known(objects) => match &objects[..] {
                [only @ Object::Display(_, Some(_))] if let Some(term) = self.object(only) => term,
                _ => self.one_of(objects, false)?,
            },
            &Expr::Operand(number, _)
                if let Some(value) = self.context.operand(self.inst, number) =>
            {
                self.value(value)
            }
            Expr::Parameter(_) | Expr::Global(_) if let Some(slot) = self.context.slot_of(expr) => {
                self.read(slot)?
            }
            Expr::Global(name) => {
                let word = self.word(name);
                self.terms.make(Head::Global(word), &[])
            }
            Expr::Attribute(object, name) => {
                let (object, name) = (self.expression(object)?, self.word(name));
                self.attribute(object, name, Kind::Unknown)
            }
            Expr::Item(pair) => {
                let pair = all(self, &pair[..])?;
                self.item(pair[0], pair[1]).0
            }
            Expr::Not(inner) => {
                let condition = self.condition(inner);
                self.negate(condition)
            }
            Expr::Test(relation, pair) => match (relation, all(self, &pair[..])?) {
                (&Relation::Compare(operator), pair) => self.compare(operator, pair[0], pair[1]),
                (Relation::Is, pair) => self.identical(pair[0], pair[1]),
                (Relation::In, pair) => self.contains(pair[0], pair[1]),
                (Relation::IsInstance, pair) => self.is_instance(pair[0], pair[1]),
                (Relation::IsEmpty, pair) => match self.has_item(pair[0], 0) {
                    Some(has_item) => self.negate(has_item),
                    None => self.unknown_condition(),
                },
            },
            Expr::Display(kind, Some(items)) => {
                let (items, head) = (
                    all(self, items)?,
                    if kind.is_ordered() { Head::Sequence } else { Head::Members },
                );
                if kind.is_mutable() {
                    self.container(head, &items)
                } else if kind.is_ordered() {
                    self.tuple(&items)
                } else {
                    self.terms.make(head, &items)
                }
            }
            Expr::Call(call) => self.called(&call.callee, &call.arguments)?,
            _ => self.fresh(Kind::Unknown),
        })
    }

    fn called(&mut self, callee: &Expr, arguments: &[Expr]) -> Outcome<Term> {
        let mut inputs = arguments
            .iter()
            .map(|it| self.expression(it))
            .collect::<Outcome<SmallVec<[_; 4]>>>()?;
        let callee = match callee {
            Expr::Known(known) => {
                let def = if let Object::Function(function) = &known[0] {
                    self.context.resolver.library_name(function.def)
                } else {
                    None
                };
                if def.is_some_and(|it| &*it.1 == "len") {
                    return Ok(self.length(inputs[0]));
                }
                let Some(id) = self.terms.object_id(&known[0]) else {
                    return Ok(self.fresh(Kind::Unknown));
                };
                let kind = self.kind_of(&known[1..], false);
                inputs.iter_mut().for_each(|input| *input = self.view(*input));
                return Ok(self.terms.make(Head::Pure(id, kind), &inputs));
            }
            Expr::Attribute(object, name) => {
                let (object, name) = (self.expression(object)?, self.word(name));
                self.terms.make(Head::Method(name), &[object])
            }
            _ => self.expression(callee)?,
        };
        inputs.insert(0, callee);
        let keys = [true, false].map(|is_kept| self.answer_key(&inputs, is_kept));
        let key =
            keys.into_iter().find(|&it| self.state.store.heap.get(it).is_some()).unwrap_or(keys[1]);
        Ok(self.load(key, Kind::Unknown))
    }

    /// The facts of a replay that are about what the function was given.
    pub(crate) fn precondition(&self) -> Vec<Literal> {
        let mut facts: Vec<_> = self
            .state
            .facts
            .entries()
            .iter()
            .map(|&((_, condition), holds)| (condition, holds))
            .collect();
        facts.sort_unstable();
        let literals = facts
            .into_iter()
            .rev()
            .filter_map(|(condition, holds)| Some((self.as_expr(condition)?, holds)));
        literals.take(MAX_PRECONDITION).collect()
    }

    fn as_expr(&self, term: Term) -> Option<Expr> {
        let (context, arguments) = (self.context, self.terms.arguments(term));
        let all =
            |terms: &[Term]| terms.iter().map(|&it| self.as_expr(it)).collect::<Option<Vec<_>>>();
        let first = || self.as_expr(arguments[0]);
        let test = |relation| {
            Some(Expr::Test(
                relation,
                [
                    first()?,
                    arguments
                        .get(1)
                        .map_or(Some(Expr::Constant(Constant::None)), |&it| self.as_expr(it))?,
                ]
                .into(),
            ))
        };
        let known = |id: u16| self.terms.objects[usize::from(id)].clone();
        Some(match *self.terms.head(term) {
            Head::Const(ref constant) => Expr::Constant(constant.clone()),
            Head::Known(id) | Head::Concrete(_, id) => Expr::Known([known(id)].into()),
            Head::OnVersions(outcomes) => Expr::Known([Object::VersionTest(outcomes)].into()),
            Head::Global(word) => Expr::Global(self.text(word).into()),
            Head::Entry(slot, ..) => match context.parameter_index(slot) {
                Some(index) => Expr::Parameter(index as u16),
                None => {
                    let is_own = context.flow.accesses.variable(slot).is_some()
                        || context.traits(slot).is_volatile;
                    let is_written = context.body.scope != ScopeId::TOP
                        && context.flow.accesses.has(slot, Action::Write);
                    (!is_own && !is_written)
                        .then(|| Expr::Global(context.slot_name(slot).into()))?
                }
            },
            Head::State(0, _) | Head::Contents | Head::Truth => first()?,
            Head::Attribute(word, _) | Head::Method(word) => first()?.attribute(self.text(word)),
            Head::Answer(_) => {
                let has_receiver = matches!(self.terms.head(arguments[0]), Head::Method(_));
                first()?.call(all(&arguments[1..arguments.len() - usize::from(has_receiver)])?)
            }
            // The objects after the callee only tell the kind of its result.
            Head::Pure(id, kind @ (Kind::Immutable | Kind::Unknown)) => {
                let like = if kind == Kind::Unknown {
                    Object::Unknown
                } else {
                    Object::Constant(Constant::Ellipsis)
                };
                Expr::Known([known(id), like].into()).call(all(arguments)?)
            }
            Head::Length => Expr::Known(
                context
                    .resolver
                    .evaluate(ScopeId::TOP, &Expr::Import(0, "builtins".into()).attribute("len"))
                    .into_vec()
                    .into(),
            )
            .call([first()?]),
            Head::Item => Expr::Item([first()?, self.as_expr(arguments[1])?].into()),
            Head::Sequence => {
                Expr::Display(crate::summaries::Container::Tuple, Some(all(arguments)?.into()))
            }
            Head::Members => {
                Expr::Display(crate::summaries::Container::FrozenSet, Some(all(arguments)?.into()))
            }
            Head::Compare(operator) => test(Relation::Compare(operator))?,
            Head::Is => test(Relation::Is)?,
            Head::In => test(Relation::In)?,
            Head::IsInstance => test(Relation::IsInstance)?,
            Head::Empty => test(Relation::IsEmpty)?,
            _ => return None,
        })
    }

    /// A constant or a member of an enumeration, as Python writes it.
    pub(super) fn describe(&self, term: Term) -> Option<String> {
        match *self.terms.head(term) {
            Head::Const(ref constant) => Some(constant.to_string()),
            Head::Known(id) | Head::Concrete(_, id) => {
                self.context.resolver.describe(&self.terms.objects[usize::from(id)])
            }
            _ => None,
        }
    }
}

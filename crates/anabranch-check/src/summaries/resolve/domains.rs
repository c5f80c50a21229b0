//! The values to which a parameter or an attribute is held, by an annotation or by a check.

use std::sync::Arc;

use anabranch_ir::{CompareOp, Constant};

use super::lineage::as_class;
use super::{Query, Resolver, Way, one};
use crate::flow::ScopeId;
use crate::summaries::model::is_constructor;
use crate::summaries::object::Frame;
use crate::summaries::{Bound, Def, Expr, Object, Objects, Relation, Word};

impl Resolver<'_> {
    /// What a parameter of one of the file's functions can be on entry.
    pub(crate) fn parameter(&self, scope: ScopeId, index: usize) -> Objects {
        let (def, mut query) = (self.def(scope), self.query());
        let frame = Frame::of(def);
        if let Some(values) = query.held_by_decorators(&frame, index) {
            return values;
        }
        let (head, mut objects) = (self.head(def), query.parameter(index, &frame));
        let Some(parameter) = head.parameters.get(index) else { return objects };
        let default =
            parameter.default.as_ref().map(|it| query.only(it, &query.frame_around(&frame)));
        match default {
            // A default that is a flag, a number or a string declares as much.
            Some(Object::Constant(
                Constant::Bool(_) | Constant::Int(_) | Constant::Float(_) | Constant::Str(_),
            )) if parameter.label.is_none() => {
                let scalar = |name| {
                    query
                        .builtin_class(name)
                        .map(|class| Object::Instance { class, is_exact: false })
                };
                ["float", "str"].into_iter().filter_map(scalar).chain([Object::NONE]).collect()
            }
            Some(default) if !objects.contains(&default) => {
                objects.push(default.changed());
                objects
            }
            _ => objects,
        }
    }

    /// The values that the constructors allow for an attribute that only they assign.
    pub(crate) fn validated_attribute(&self, objects: &[Object], name: &Word) -> Option<Objects> {
        let (&[Object::Instance { class, .. }], mut query) = (objects, self.query()) else {
            return None;
        };
        let mut allowed = Objects::new();
        for owner in query.lineage(class).iter().filter_map(as_class) {
            for (method, value) in
                self.attributes(owner).iter().flat_map(|it| it.get(name)).flatten()
            {
                let frame = Frame::of(Def { scope: *method, ..owner });
                if !is_constructor(self.head(frame.def).name())
                    || !value.any(&mut |it| matches!(it, Expr::Parameter(_)))
                {
                    return None;
                }
                let own = Expr::Parameter(0).attribute(name.clone());
                let outcomes = self.behaviour(frame.def).outcomes.clone();
                // `ways_of` leaves out tests of what the function assigns, but this one is final.
                let direct = outcomes.iter().map(|outcome| {
                    let conditions = outcome
                        .conditions
                        .iter()
                        .filter_map(|(it, holds)| Some((query.fold(it, &frame)?, *holds)));
                    Way { conditions: conditions.collect(), result: Expr::Unknown }
                });
                let direct: Vec<_> = direct.collect();
                let values = query.allowed(&direct, &[value, &own], &frame).or_else(|| {
                    let ways = query.ways_of(&frame, false)?;
                    query.allowed(&ways, &[value], &frame)
                });
                allowed.extend(values?);
            }
        }
        (!allowed.is_empty() && self.is_frozen(objects, name)).then_some(allowed)
    }
}

impl Query<'_, '_> {
    /// The values to which every way holds a subject, which can be written in several ways.
    fn allowed(&mut self, ways: &[Way], subjects: &[&Expr], frame: &Arc<Frame>) -> Option<Objects> {
        let mut values_of = |(condition, holds): &(Expr, bool)| {
            let (condition, holds) = match condition {
                Expr::Not(inner) => (&**inner, !holds),
                _ => (condition, *holds),
            };
            let Expr::Test(relation, pair) = condition else { return None };
            let other = self.only(subjects.contains(&&pair[0]).then_some(&pair[1])?, frame);
            let values = match (relation, holds) {
                (Relation::In, true) => other.items()?,
                (Relation::Is | Relation::Compare(CompareOp::Equal), true) => vec![other],
                (Relation::Compare(CompareOp::NotEqual), false) => vec![other],
                _ => return None,
            };
            values.iter().all(Object::is_literal).then_some(values)
        };
        let lists: Option<Vec<_>> =
            ways.iter().map(|way| way.conditions.iter().find_map(&mut values_of)).collect();
        Some(self.union(lists?.concat(), |_, it| one(it))).filter(|it| !it.is_empty())
    }

    fn held_by_decorators(&mut self, frame: &Arc<Frame>, index: usize) -> Option<Objects> {
        let (head, around) = (self.resolver.head(frame.def), self.frame_around(frame));
        let name = &head.parameters.get(index)?.name;
        let listed = head.decorators.iter().find_map(|it| self.parametrized(it, name, &around));
        listed.or_else(|| {
            let applied = head.decorators.first()?.clone().call([Expr::Function(frame.def.scope)]);
            let Object::Function(wrapper) = self.only(&applied, &around) else { return None };
            let inner = Arc::new(Frame {
                def: wrapper.def,
                outer: wrapper.outer.clone(),
                receiver: None,
                is_bound: false,
                call: None,
            });
            let behaviour = self.resolver.behaviour(wrapper.def);
            let is_wrapped = |this: &mut Self, call: &Expr| {
                matches!(
                    call,
                    Expr::Call(call)
                        if matches!(
                            this.only(&call.callee, &inner),
                            Object::Function(it) if it.def == frame.def
                        )
                )
            };
            let calls: Vec<_> =
                behaviour.effects.calls.iter().filter(|it| is_wrapped(self, it)).collect();
            let [whole @ Expr::Call(call)] = calls[..] else { return None };
            let Bound::Argument(argument) = call.bind(&head.parameters, index, false) else {
                return None;
            };
            // The checks come before the call if it is the last thing that each way does.
            if !behaviour.outcomes.iter().all(|it| it.result == *whole) {
                return None;
            }
            let ways = self.ways_of(&inner, false)?;
            self.allowed(&ways, &[&call.arguments[argument]], &inner)
        })
    }

    /// The values that `pytest.mark.parametrize` lists for a parameter.
    fn parametrized(
        &mut self,
        decorator: &Expr,
        name: &str,
        frame: &Arc<Frame>,
    ) -> Option<Objects> {
        let Expr::Call(call) = decorator else { return None };
        let [names, rows] = call.positional() else { return None };
        let is_mark = |this: &mut Self, callee, wanted: &str| {
            matches!(
                this.only(callee, frame),
                Object::Foreign { path, .. } if &*path == wanted
            )
        };
        if !is_mark(self, &call.callee, "pytest.mark.parametrize")
            || call.keywords.iter().any(|it| &**it == "indirect")
        {
            return None;
        }
        let rows = match rows {
            Expr::Display(_, Some(rows)) => rows.to_vec(),
            _ => self
                .only(rows, frame)
                .items()?
                .into_iter()
                .map(|it| Expr::Known([it].into()))
                .collect(),
        };
        let names = self.only(names, frame);
        let listed = names.items().unwrap_or_default();
        let names: Vec<_> = match names.as_str() {
            Some(text) => text.split(',').map(str::trim).filter(|it| !it.is_empty()).collect(),
            None => listed.iter().map(Object::as_str).collect::<Option<_>>()?,
        };
        let (position, is_bare) =
            (names.iter().position(|&it| it == name)?, names.len() == 1 && listed.is_empty());
        let values = self.union(rows.iter(), |this, row| {
            one(match row {
                Expr::Call(row) if is_mark(this, &row.callee, "pytest.param") => row
                    .positional()
                    .get(position)
                    .map_or(Object::Unknown, |it| this.only(it, frame)),
                _ if is_bare => this.only(row, frame),
                _ => this
                    .only(row, frame)
                    .items()
                    .and_then(|it| it.get(position).cloned())
                    .unwrap_or(Object::Unknown),
            })
        });
        Some(values).filter(|it| !it.is_empty())
    }
}

//! The members of an `Enum`, and what they are equal to.

use std::rc::Rc;

use anabranch_ir::{Constant, FunctionKind};
use rustc_hash::FxHashMap;

use super::lineage::as_class;
use super::{MAX_OBJECTS, Query, Resolver, one};
use crate::flow::ScopeId;
use crate::summaries::model::Head;
use crate::summaries::object::{Frame, ModuleRef};
use crate::summaries::{Def, Expr, Object, Objects, Word};

/// Calls whose results are not made members.
const NON_MEMBERS: [&str; 6] = [
    "nonmember",
    "property",
    "cached_property",
    "staticmethod",
    "classmethod",
    "DynamicClassAttribute",
];

/// With one of these, a member does not act as its value or as a plain object does.
const OPERATORS: [&str; 8] =
    ["__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__", "__bool__", "__len__"];

pub(super) struct Enumeration {
    /// For each name, the one that stands for it and for all its aliases.
    names: FxHashMap<Word, Word>,
    /// A `__new__` of its own decides whether names with equal arguments are aliases.
    is_ambiguous: bool,
    /// Its members, if they are few and all that its instances can be.
    closed: Option<Objects>,
}

impl Resolver<'_> {
    /// What a member is equal to besides itself, as one of a `StrEnum` is to its text.
    pub(crate) fn plain_value(&self, class: Def, name: &str) -> Option<Object> {
        let (head, mut query) = (self.head(class), self.query());
        let (mut mixed_in, mut is_custom) = (None, false);
        for base in query.lineage(class).iter() {
            let Some(base) = as_class(base) else { return Some(Object::Unknown) };
            let names = &self.head(base).names;
            match self.library_name(base) {
                Some((_, it)) if matches!(&*it, "Enum" | "object") => {}
                Some((_, it)) => _ = mixed_in.get_or_insert(it),
                None if OPERATORS.iter().any(|&it| names.contains_key(it)) => {
                    return Some(Object::Unknown);
                }
                None => {
                    let hooks = ["__new__", "_generate_next_value_"];
                    is_custom |= hooks.iter().any(|&it| names.contains_key(it));
                }
            }
        }
        Some(match (&*mixed_in?, head.annotated_values.get(name).or(head.names.get(name))?) {
            _ if is_custom => Object::Unknown,
            ("str" | "StrEnum", Expr::Constant(it @ Constant::Str(_)))
            | ("int" | "IntEnum", Expr::Constant(it @ Constant::Int(_))) => {
                Object::Constant(it.clone())
            }
            ("StrEnum", value) if called_name(value) == Some("auto") => {
                Object::Constant(name.to_lowercase().as_str().into())
            }
            _ => Object::Unknown,
        })
    }
}

impl Query<'_, '_> {
    pub(super) fn members(&mut self, class: Def) -> Option<Objects> {
        self.enumeration(class)?.closed.clone()
    }

    /// What an instance of a class, or of one that derives from it, can be.
    pub(super) fn any_instance(&mut self, class: Def) -> Objects {
        self.members(class).unwrap_or_else(|| one(Object::Instance { class, is_exact: false }))
    }

    pub(super) fn member(&mut self, class: Def, name: &str) -> Option<Object> {
        let enumeration = self.enumeration(class)?;
        let name = enumeration.names.get(name)?;
        Some(match enumeration.is_ambiguous {
            true => Object::Instance { class, is_exact: true },
            false => Object::Member(class, name.clone()),
        })
    }

    pub(super) fn enumeration(&mut self, class: Def) -> Option<Rc<Enumeration>> {
        let head = self.resolver.head(class);
        if head.bases.is_empty() || matches!(class.module, ModuleRef::Library(_)) {
            return None;
        }
        let lineage = self.lineage(class);
        let derives = |name| {
            lineage.iter().filter_map(as_class).any(|it| self.resolver.is_library(it, "enum", name))
        };
        (derives("Enum") && !derives("Flag") && !head.names.contains_key("_ignore_")).then(|| {
            self.remember(&self.resolver.enumerations, class, |this| {
                this.read_enumeration(class, &lineage).into()
            })
        })
    }

    fn read_enumeration(&mut self, class: Def, lineage: &[Object]) -> Enumeration {
        let head = self.resolver.head(class);
        let mut written: Vec<_> =
            head.names.iter().filter(|it| !is_reserved(&head, it.0)).collect();
        written.sort_unstable_by_key(|it| (head.aliases.contains_key(it.0), it.0));
        let (resolver, mut has_twins) = (self.resolver, false);
        let is_lambda = |scope| resolver.head(Def { scope, ..class }).kind == FunctionKind::Lambda;
        let is_small = written.len() <= MAX_OBJECTS;
        let (mut names, mut by_value) = (FxHashMap::<Word, Word>::default(), FxHashMap::default());
        for (name, value) in written {
            let value = head.annotated_values.get(name).unwrap_or(value);
            let value = match value {
                &Expr::Constant(Constant::Bool(it)) => Expr::Constant(Constant::Int(it.into())),
                Expr::Global(_) | Expr::Attribute(..) if is_small => {
                    match self.only(value, &Frame::of(class)) {
                        Object::Function(_) => continue,
                        Object::Constant(constant) => Expr::Constant(constant),
                        _ => value.clone(),
                    }
                }
                _ if is_no_member(value, &is_lambda) => continue,
                _ => value.clone(),
            };
            let is_fresh = value.any(&mut |it| matches!(it, Expr::Call(_) | Expr::Unknown));
            let first = match head.aliases.get(name).and_then(|it| names.get(it)) {
                Some(original) => original,
                None if is_fresh => name,
                None => {
                    let first = *by_value.entry(value).or_insert(name);
                    has_twins |= first != name;
                    first
                }
            };
            names.insert(name.clone(), first.clone());
        }
        let mut members: Vec<_> = names.values().collect();
        members.sort_unstable();
        members.dedup();
        let makes_values = |it: Def| self.resolver.head(it).names.contains_key("__new__");
        let is_ambiguous = has_twins && lineage.iter().filter_map(as_class).any(makes_values);
        let is_closed = (1..=MAX_OBJECTS).contains(&members.len())
            && !is_ambiguous
            && !lineage.iter().filter_map(as_class).any(|it| self.makes_more_members(it));
        let closed = is_closed
            .then(|| members.into_iter().map(|it| Object::Member(class, it.clone())).collect());
        Enumeration { names, is_ambiguous, closed }
    }

    /// Whether a class's `_missing_` makes an instance for a value that has no member.
    fn makes_more_members(&self, class: Def) -> bool {
        let makes = |scope: ScopeId| {
            let calls = &self.resolver.behaviour(Def { scope, ..class }).effects.calls;
            calls.iter().any(|it| called_name(it) == Some("__new__"))
        };
        self.resolver.head(class).names.get("_missing_").is_some_and(|method| {
            method.any(&mut |it| matches!(*it, Expr::Function(scope) if makes(scope)))
        })
    }
}

/// Names such as `__init__` and `_order_`, and private ones.
fn is_reserved(head: &Head, name: &str) -> bool {
    let is_private = name
        .strip_prefix('_')
        .and_then(|it| it.strip_prefix(head.name().trim_start_matches('_')))
        .is_some_and(|it| it.starts_with("__"));
    is_private || (name.len() > 2 && name.starts_with('_') && name.ends_with('_'))
}

fn is_no_member(value: &Expr, is_lambda: &impl Fn(ScopeId) -> bool) -> bool {
    match (value, called_name(value)) {
        (Expr::Function(_) | Expr::Class(_) | Expr::Declared(_), _) => true,
        (Expr::Choice(alternatives), _) => {
            alternatives.iter().all(|it| is_no_member(it, is_lambda))
        }
        (_, Some("member")) => false,
        (_, Some(name)) if NON_MEMBERS.contains(&name) => true,
        (Expr::Call(call), _) => match *call.arguments {
            [Expr::Function(scope)] if is_lambda(scope) => false,
            [ref decorated] => is_no_member(decorated, is_lambda),
            _ => false,
        },
        _ => false,
    }
}

fn called_name(expr: &Expr) -> Option<&str> {
    let Expr::Call(call) = expr else { return None };
    call.callee.last_name()
}

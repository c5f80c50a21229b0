//! The values that an annotation allows.

use std::sync::Arc;

use anabranch_ir::{Constant, FunctionKind};
use anabranch_source::{TypeExpr, parse_type};

use super::lineage::as_class;
use super::{Query, one, unknown};
use crate::flow::ScopeId;
use crate::summaries::object::Frame;
use crate::summaries::{Container, Def, Expr, Object, Objects, Word};

/// The classes that hide a module's names from an annotation, the nearest first.
type LocalClasses = [(Word, ScopeId)];

fn as_expr(written: &TypeExpr, locals: &LocalClasses) -> Expr {
    let inner = |written| as_expr(written, locals);
    match written {
        TypeExpr::Name(name, _) => {
            let mut parts = name.split('.');
            let root = parts.next().and_then(|root| locals.iter().find(|it| *it.0 == *root));
            root.map_or_else(
                || Expr::dotted(name),
                |it| parts.fold(Expr::Class(it.1), Expr::attribute),
            )
        }
        TypeExpr::Subscript(head, arguments) => {
            let arguments = arguments.iter().map(inner).collect();
            Expr::Item([inner(head), Expr::Display(Container::Tuple, Some(arguments))].into())
        }
        TypeExpr::Several(items) if items.len() == 2 => {
            Expr::Union([0, 1].map(|it| inner(&items[it])).into())
        }
        TypeExpr::Quoted(text, _) => Expr::Constant(text.as_str().into()),
        TypeExpr::Constant(constant) => Expr::Constant(constant.clone()),
        _ => Expr::Unknown,
    }
}

/// The name in `typing` of one of its special forms.
fn special_form(object: &Object) -> Option<&str> {
    let Object::Foreign { path, is_library: true } = object else { return None };
    path.strip_prefix("typing.")
}

impl Query<'_, '_> {
    /// What an annotation in a scope, or in its signature, allows.
    pub(super) fn declared(&mut self, text: &str, place: Def) -> Objects {
        let read = |this: &mut Self, locals: &LocalClasses, scope| {
            let Some(written) = parse_type(text) else { return unknown() };
            this.instances_of(&as_expr(&written, locals), &Frame::of(Def { scope, ..place }))
        };
        match &self.local_classes(text, place)[..] {
            [] => self.remember(&self.resolver.declared, (place.module, text.into()), |this| {
                read(this, &[], ScopeId::TOP)
            }),
            locals => read(self, locals, place.scope),
        }
    }

    fn local_classes(&self, text: &str, place: Def) -> Vec<(Word, ScopeId)> {
        let (mut scope, mut found, mut holder) = (place.scope, Vec::new(), None);
        while scope != ScopeId::TOP {
            let head = self.resolver.head(Def { scope, ..place });
            if scope == place.scope {
                holder = head.class.filter(|_| head.kind != FunctionKind::Class);
            }
            if head.kind != FunctionKind::Class || scope == place.scope || holder == Some(scope) {
                found.extend(head.local_classes.iter().filter(|it| text.contains(&*it.0)).cloned());
            }
            scope = head.parent.unwrap_or(ScopeId::TOP);
        }
        found
    }

    fn instances_of(&mut self, expr: &Expr, frame: &Arc<Frame>) -> Objects {
        let types = self.evaluate(expr, frame);
        self.union(types, |this, it| this.step(unknown(), |this| this.instances(it, frame)))
    }

    fn instances(&mut self, of: Object, frame: &Arc<Frame>) -> Objects {
        let is_builtin = |class, name| self.resolver.is_library(class, "builtins", name);
        match of {
            Object::Type(values) => values.iter().cloned().collect(),
            Object::Class(class) if is_builtin(class, "bool") => {
                [false, true].into_iter().map(|it| Object::Constant(Constant::Bool(it))).collect()
            }
            Object::Class(class) if is_builtin(class, "object") || is_builtin(class, "type") => {
                unknown()
            }
            Object::Class(class) => self.any_instance(class),
            Object::NONE => one(of),
            _ if matches!(special_form(&of), Some("NoReturn" | "Never")) => Objects::new(),
            // It keeps its name, which the user's settings may know.
            Object::Foreign { ref path, is_library } if special_form(&of).is_none() => {
                one(Object::Foreign { path: format!("{path}()").into(), is_library })
            }
            _ => of.as_str().map_or_else(unknown, |text| self.declared(text, frame.def)),
        }
    }

    pub(super) fn union_type(&mut self, types: &[Expr], frame: &Arc<Frame>) -> Objects {
        let values = self.union(types, |this, it| this.instances_of(it, frame));
        let is_vague = values.iter().any(|it| matches!(it, Object::Unknown));
        if is_vague { unknown() } else { one(Object::Type(values.into_vec().into())) }
    }

    /// A class or a special form with arguments.
    pub(super) fn subscript(&mut self, head: Object, key: &Expr, frame: &Arc<Frame>) -> Objects {
        let mut arguments = match key {
            Expr::Display(Container::Tuple, Some(items)) => items.to_vec(),
            Expr::Constant(Constant::Tuple(items)) => {
                items.iter().cloned().map(Expr::Constant).collect()
            }
            only => vec![only.clone()],
        };
        let is_type = |it| self.resolver.is_library(it, "builtins", "type");
        if special_form(&head) == Some("Type") || as_class(&head).is_some_and(is_type) {
            let instances = self.union(&arguments, |this, it| this.instances_of(it, frame));
            return one(Object::Type(instances.into_iter().map(Object::class).collect()));
        }
        match special_form(&head) {
            Some("Literal") => {
                let values =
                    self.union(&arguments, |this, argument| match this.only(argument, frame) {
                        Object::Type(values) => values.iter().cloned().collect(),
                        value => one(if value.is_literal() { value } else { Object::Unknown }),
                    });
                return one(Object::Type(values.into_vec().into()));
            }
            Some("Optional") => arguments.push(Expr::Constant(Constant::None)),
            Some("Annotated" | "Final" | "ClassVar") => arguments.truncate(1),
            Some("Union") => {}
            Some(_) => return unknown(),
            // `Colour["RED"]` is a member, not a type.
            None if matches!(head, Object::Class(class) if self.enumeration(class).is_some()) => {
                return unknown();
            }
            None => return one(head),
        }
        self.union_type(&arguments, frame)
    }
}

//! The values that an annotation allows.

use std::sync::Arc;

use anabranch_ir::Constant;
use anabranch_source::{TypeExpr, parse_type};

use super::{Query, one, unknown};
use crate::flow::ScopeId;
use crate::summaries::object::{Frame, ModuleRef};
use crate::summaries::{Container, Def, Expr, Object, Objects};

fn as_expr(written: &TypeExpr) -> Expr {
    let tuple = |items: &[TypeExpr]| {
        Expr::Display(Container::Tuple, Some(items.iter().map(as_expr).collect()))
    };
    match written {
        TypeExpr::Name(name, _) => Expr::dotted(name),
        TypeExpr::Subscript(head, arguments) => {
            Expr::Item([as_expr(head), tuple(arguments)].into())
        }
        TypeExpr::Several(items) if items.len() == 2 => {
            Expr::Union([0, 1].map(|it| as_expr(&items[it])).into())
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
    pub(super) fn declared(&mut self, text: &str, module: ModuleRef) -> Objects {
        self.remember(&self.resolver.declared, (module, text.into()), |this| {
            let Some(written) = parse_type(text) else { return unknown() };
            this.instances_of(&as_expr(&written), &Frame::of(Def { module, scope: ScopeId::TOP }))
        })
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
            Object::Class(class) => self
                .members(class)
                .unwrap_or_else(|| one(Object::Instance { class, is_exact: false })),
            Object::NONE => one(of),
            _ if matches!(special_form(&of), Some("NoReturn" | "Never")) => Objects::new(),
            // It keeps its name, which the user's settings may know.
            Object::Foreign { ref path, is_library } if special_form(&of).is_none() => {
                one(Object::Foreign { path: format!("{path}()").into(), is_library })
            }
            _ => of.as_str().map_or_else(unknown, |text| self.declared(text, frame.def.module)),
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
            None if matches!(head, Object::Class(class) if self.members(class).is_some()) => {
                return unknown();
            }
            None => return one(head),
        }
        self.union_type(&arguments, frame)
    }
}

//! Restates an expression of a callee in terms of its caller.

use std::sync::Arc;

use super::Query;
use crate::summaries::object::Frame;
use crate::summaries::{Expr, Object, Relation};

fn is_fixed(object: &Object) -> bool {
    match object {
        Object::Display(_, items) => items.is_some(),
        Object::VersionTest(_) | Object::Version(_) => true,
        _ => object.is_literal(),
    }
}

impl Query<'_, '_> {
    /// The expression over known objects and what the outermost frame has: its parameters, or the
    /// operands of its call. `None` if it cannot be put so.
    pub(super) fn fold(&mut self, expr: &Expr, frame: &Arc<Frame>) -> Option<Expr> {
        self.step(None, |this| this.fold_by_form(expr, frame)).or_else(|| {
            let is_rooted_in_a_name =
                !expr.any(&mut |it| matches!(it, Expr::Parameter(_) | Expr::Operand(..)));
            let object = is_rooted_in_a_name.then(|| self.only(expr, frame)).filter(is_fixed)?;
            Some(Expr::Known([object].into()))
        })
    }

    fn fold_all(&mut self, items: &[Expr], frame: &Arc<Frame>) -> Option<Vec<Expr>> {
        items.iter().map(|item| self.fold(item, frame)).collect()
    }

    fn fold_by_form(&mut self, expr: &Expr, frame: &Arc<Frame>) -> Option<Expr> {
        let pair = |this: &mut Self, [a, b]: &[Expr; 2]| {
            Some(Arc::new([this.fold(a, frame)?, this.fold(b, frame)?]))
        };
        Some(match expr {
            Expr::Constant(_) | Expr::Known(_) => expr.clone(),
            &Expr::Operand(number, _) => Expr::Operand(number, Expr::Unknown.into()),
            Expr::Parameter(_) if frame.call.is_none() => expr.clone(),
            &Expr::Parameter(index) => {
                let (argument, caller) =
                    self.argument(&self.resolver.head(frame.def), index.into(), frame)?;
                // A default that is a container may have been changed by an earlier call.
                let is_shared = matches!(argument, Expr::Display(kind, _) if kind.is_mutable());
                let is_own = caller.call.is_some()
                    || frame.call.as_ref().is_some_and(|it| Arc::ptr_eq(&it.1, &caller));
                let has_parameter = argument.any(&mut |it| matches!(it, Expr::Parameter(_)));
                if is_shared || (has_parameter && !is_own) {
                    return None;
                }
                self.fold(&argument, &caller)?
            }
            Expr::Attribute(object, name) => match self.fold(object, frame)? {
                Expr::Known(_) | Expr::Constant(_) => return None,
                object => object.attribute(name.clone()),
            },
            Expr::Not(inner) => Expr::Not(self.fold(inner, frame)?.into()),
            Expr::Test(relation, operands) => Expr::Test(*relation, pair(self, operands)?),
            Expr::Item(operands) => Expr::Item(pair(self, operands)?),
            Expr::Display(kind, Some(items)) => {
                Expr::Display(*kind, Some(self.fold_all(items, frame)?.into()))
            }
            Expr::Call(call) if call.keywords.is_empty() && !call.is_spread => {
                let callee = self.only(&call.callee, frame);
                let (Object::Function(_), inner) = (&callee, self.frame_of(&callee, call, frame)?)
                else {
                    return None;
                };
                match (self.resolver.library_name(inner.def), &*call.arguments) {
                    (Some(("builtins", name)), [a, b]) if &*name == "isinstance" => {
                        Expr::Test(Relation::IsInstance, pair(self, &[a.clone(), b.clone()])?)
                    }
                    (Some(("builtins", name)), [only]) if &*name == "len" => {
                        Expr::Known([callee].into()).call([self.fold(only, frame)?])
                    }
                    (Some(_), _) => return None,
                    (None, _) if inner.is_virtual() => return None,
                    (None, _) => match &self.resolver.behaviour(inner.def).outcomes[..] {
                        [only] if only.calls.iter().all(|it| *it == only.result) => {
                            self.fold(&only.result, &inner)?
                        }
                        _ => return None,
                    },
                }
            }
            _ => return None,
        })
    }
}

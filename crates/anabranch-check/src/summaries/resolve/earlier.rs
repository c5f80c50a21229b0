//! What a global holds while the module's body is still running.

use anabranch_ir::Inst;
use smallvec::SmallVec;

use super::{Answer, Query, Resolver, unknown};
use crate::flow::ScopeId;
use crate::summaries::object::Frame;
use crate::summaries::{Expr, Object, Objects, Word};

/// A name with more assignments than this is unknown.
const MAX_STORES: usize = 32;

/// An instruction of the module's body.
#[derive(Clone, Copy)]
pub(crate) struct Moment<'m> {
    pub(crate) at: Inst,
    /// Whether one such instruction can have run before another.
    pub(crate) may_precede: &'m dyn Fn(Inst, Inst) -> bool,
}

impl Resolver<'_> {
    /// What an expression can be, given only the assignments that can have run by then.
    pub(crate) fn evaluate_at(&self, moment: Moment, scope: ScopeId, expr: &Expr) -> Objects {
        Query { moment: Some(moment), ..self.query() }.evaluate(expr, &Frame::of(self.def(scope)))
    }
}

impl<'q> Query<'q, '_> {
    pub(super) fn earlier_value(
        &mut self,
        now: Moment<'q>,
        name: &Word,
    ) -> Result<Objects, Answer> {
        let (resolver, top) = (self.resolver, self.resolver.scopes.function(ScopeId::TOP));
        let stores = resolver.scopes.stores(ScopeId::TOP, name);
        let first = stores.partition_point(|&it| it < now.at).saturating_sub(MAX_STORES / 2);
        let mut values = SmallVec::<[_; 2]>::new();
        for &store in stores[first..].iter().take(MAX_STORES) {
            if !(now.may_precede)(store, now.at) {
                continue;
            }
            let value = resolver.expr(ScopeId::TOP, top.operands(store)[0]);
            // `f = cached(f)` may keep the function, although its result is unknown.
            let is_replacement = store < now.at
                && top.statement_of(store).is_some_and(|it| top.statement(it).parent.is_none())
                && !value.any(&mut |it| matches!(it, Expr::Global(it) if it == name));
            values.retain(|_| !is_replacement);
            values.push((store, value));
        }
        if values.is_empty() {
            return Err(Answer::No);
        }
        let frame = Frame::of(resolver.def(ScopeId::TOP));
        let mut objects = self.union(values, |this, (at, value)| {
            this.moment = Some(Moment { at, ..now });
            this.step(unknown(), |this| this.evaluate(&value, &frame))
        });
        self.moment = Some(now);
        objects.extend((first > 0).then_some(Object::Unknown));
        Ok(self.as_later_seen(frame.def.module, name, objects))
    }
}

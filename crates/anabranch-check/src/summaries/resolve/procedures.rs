//! The calls that give `None` and nothing else.

use anabranch_ir::{Constant, Execution, Inst, Op};

use super::{Answer, Resolver};
use crate::flow::ScopeId;
use crate::flow::patterns::{Resizing, global_name, method_call, producer, spelled_name};
use crate::summaries::object::{Frame, ModuleRef, Wrapping};
use crate::summaries::{Expr, Mention, Object, Trait};

impl Resolver<'_> {
    /// It is unknown for a method that does, and that no class of the package overrides.
    pub(crate) fn gives_only_none(&self, scope: ScopeId, call: Inst) -> Answer {
        if !self.may_be_procedure(scope, call) {
            return Answer::No;
        }
        let (call, caller, mut query) =
            (self.call_site(scope, call), Frame::of(self.def(scope)), self.query());
        let [ref callee @ Object::Function(ref function)] = query.callees(&call, &caller)[..]
        else {
            return Answer::No;
        };
        let Some(frame) = query
            .frame_of(callee, &call, &caller)
            .filter(|_| function.wrapping != Wrapping::Manager)
        else {
            return Answer::No;
        };
        let (head, behaviour) = (self.head(frame.def), self.behaviour(frame.def));
        let is_procedure = head.execution == Execution::Plain
            && !head.is(Trait::Placeholder)
            && behaviour.outcomes.iter().all(|it| it.result == Expr::Constant(Constant::None))
            && query.can_return(&frame)
            && !query.may_be_replaced(&frame);
        match is_procedure {
            true if frame.is_virtual() && !matches!(frame.def.module, ModuleRef::Library(_)) => {
                Answer::Unknown
            }
            true => Answer::Yes,
            false => Answer::No,
        }
    }

    /// Nearly every call has a result, so this goes by names and reads no summary.
    fn may_be_procedure(&self, scope: ScopeId, call: Inst) -> bool {
        let (function, method) =
            (self.scopes.function(scope), method_call(self.scopes.function(scope), call));
        let Some(name) = spelled_name(function, function.operands(call)[0]) else { return false };
        if self.scopes.procedures().contains(name) || matches!(name, "print" | "shuffle") {
            return true;
        }
        if method.is_some() && Resizing::of_method(name).is_some() {
            return !name.starts_with("pop") && name != "setdefault";
        }
        let top = self.scopes.function(ScopeId::TOP);
        let global = global_name(function, method.map_or(function.operands(call)[0], |it| it.0));
        let &[store] = global.map_or(&[][..], |it| self.scopes.stores(ScopeId::TOP, it)) else {
            return false;
        };
        let (module, member) = match producer(top, top.operands(store)[0]) {
            Some((Op::ImportFrom(member), &[module])) => (module, Some(top.name(member))),
            Some((Op::Import(..), _)) => (top.operands(store)[0], None),
            _ => return false,
        };
        let [Object::Module(ModuleRef::Project(module))] = self.objects(ScopeId::TOP, module)[..]
        else {
            return false;
        };
        let (module, name) = match (member, method) {
            (Some(member), Some(_)) => (self.project.submodule(module, member), name),
            (member, _) => (Some(module), member.unwrap_or(name)),
        };
        module.is_some_and(|it| self.project.has_mention(it, Mention::Procedure(name)))
    }
}

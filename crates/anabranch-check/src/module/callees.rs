//! Calls that never return, and managers that can swallow an exception.

use anabranch_ir::{Block, EdgeKind, Execution, Function, Inst, Op, Value};
use fixedbitset::FixedBitSet;

use super::{Module, Referent, ScopeId};
use crate::library;
use crate::patterns::{all_insts, exit_method, global_name, producer};
use crate::routes::Exits;

/// How far a chain of calls within the file is followed.
const MAX_CALL_DEPTH: u32 = 12;

impl Module<'_> {
    /// The exits of a block, less those that the checker's assumptions rule out. `origin` gives
    /// the scope and the instruction there that one of `function` was copied from.
    pub(crate) fn exits(
        &self,
        function: &Function,
        block: Block,
        origin: impl Fn(Inst) -> Option<(ScopeId, Inst)>,
    ) -> Exits {
        let mut exits = Exits::all(function, block);
        for (index, &inst) in function.insts(block).iter().enumerate() {
            match function.op(inst) {
                Op::Call(_) | Op::CallSpread | Op::Await(_)
                    if origin(inst).is_some_and(|(scope, inst)| self.diverges(scope, inst)) =>
                {
                    exits.stop_at(function, block, index);
                    break;
                }
                Op::Branch => {
                    if let Some((scope, inst)) = origin(inst)
                        && let Some(exit) = exit_method(self.function(scope), inst)
                        && !self.can_swallow(scope, exit)
                    {
                        exits.close(function, block, EdgeKind::True);
                    }
                }
                Op::Poll | Op::ExceptionMatches | Op::StoreName(_) | Op::ClassBuilder => {
                    exits.close(function, block, EdgeKind::Unwind);
                }
                _ => {}
            }
        }
        exits
    }

    /// Whether a call or an `await` never ends normally.
    fn diverges(&self, scope: ScopeId, inst: Inst) -> bool {
        let function = self.function(scope);
        let operand = function.operands(inst)[0];
        let listed = &self.settings.no_return;
        if self.is_listed(listed, scope, operand) {
            return true;
        }
        if let Some((Op::GetAttr(name), _)) = producer(function, operand)
            && !library::may_name_no_return(function.name(name))
            && self.scopes_named(function.name(name)).is_empty()
        {
            return false;
        }
        let is_await = matches!(function.op(inst), Op::Await(_));
        let runs = |body| {
            let execution = self.function(body).info.execution;
            execution == if is_await { Execution::Coroutine } else { Execution::Plain }
        };
        let referents = self.resolve(scope, operand);
        let diverges = |referent: &Referent| match *referent {
            Referent::External(ref path) => {
                // A class of this file can override what it inherits.
                let method = path.rsplit_once("().").map_or("", |(_, method)| method);
                library::never_returns(path) && !self.may_return_in_a_class(method)
            }
            Referent::Function(body) if !is_await => runs(body) && self.never_returns(body),
            Referent::VirtualMethod(body) if !is_await => runs(body) && self.is_final_exit(body),
            Referent::Suspended(body) if is_await && self.class_of(body).is_some() => {
                runs(body) && self.is_final_exit(body)
            }
            Referent::Suspended(body) if is_await => runs(body) && self.never_returns(body),
            _ => false,
        };
        let is_replaced = |name| !self.global_writers(name).is_empty();
        !referents.is_empty()
            && referents.iter().all(diverges)
            && !global_name(function, operand).is_some_and(is_replaced)
    }

    /// Whether a method never returns, is no placeholder, and has no namesake that returns.
    fn is_final_exit(&self, method: ScopeId) -> bool {
        let function = self.function(method);
        self.never_returns(method)
            && function.find_name("NotImplementedError").is_none()
            && !self.may_return_in_a_class(&function.info.name)
    }

    fn may_return_in_a_class(&self, method: &str) -> bool {
        let mut namesakes = self.scopes_named(method).iter();
        namesakes.any(|&other| self.class_of(other).is_some() && !self.never_returns(other))
    }

    fn never_returns(&self, scope: ScopeId) -> bool {
        let known = &self.scope(scope).never_returns;
        known.get().unwrap_or_else(|| {
            let function = self.function(scope);
            let label = function.info.result_label.map_or("", |label| function.name(label));
            let label = label.trim_matches(['"', '\'']).rsplit('.').next();
            // While this is worked out, a recursive call is taken to return.
            known.set(Some(false));
            let answer = matches!(label, Some("NoReturn" | "Never"))
                || self.reaches_return(scope, vec![Block::ENTRY]) == Some(false);
            known.set(Some(answer));
            answer
        })
    }

    /// Whether a function can return from one of these blocks, unless calls nest too deeply.
    fn reaches_return(&self, scope: ScopeId, mut pending: Vec<Block>) -> Option<bool> {
        let depth = self.call_depth.get();
        if depth == MAX_CALL_DEPTH {
            return None;
        }
        self.call_depth.set(depth + 1);
        let function = self.function(scope);
        let mut seen = FixedBitSet::with_capacity(function.block_count());
        let mut returns = false;
        while !returns && let Some(block) = pending.pop() {
            if !seen.put(block.index()) {
                let exits = self.exits(function, block, |inst| Some((scope, inst)));
                let last = exits.insts(function, block).last();
                returns = last.is_some_and(|&inst| function.op(inst) == Op::Return);
                pending.extend(exits.edges(function, block).map(|edge| edge.target));
            }
        }
        self.call_depth.set(depth);
        Some(returns)
    }

    /// Whether an `__exit__` or `__aexit__` method is known to be able to give a true value.
    fn can_swallow(&self, scope: ScopeId, exit: Value) -> bool {
        let function = self.function(scope);
        let manager = match producer(function, exit) {
            Some((Op::GetSpecial(_), &[manager])) => Some(manager),
            _ => None,
        };
        manager.is_some_and(|manager| self.is_named_swallower(scope, manager))
            || self.resolve(scope, exit).iter().any(|exit| match *exit {
                Referent::External(ref path) => match path.rsplit_once("().") {
                    Some(("contextlib.ExitStack" | "contextlib.AsyncExitStack", _)) => {
                        self.stacks_a_swallower(scope)
                    }
                    Some((maker, _)) => {
                        library::swallows(maker)
                            || library::is_listed(&self.settings.swallowing_managers, maker)
                    }
                    None => false,
                },
                Referent::Function(method) | Referent::VirtualMethod(method) => {
                    can_return_true(self.function(method))
                }
                Referent::Manager(generator) => self.survives_exception_at_yield(generator),
                _ => false,
            })
    }

    fn is_named_swallower(&self, scope: ScopeId, manager: Value) -> bool {
        let maker = match producer(self.function(scope), manager) {
            Some((Op::Call(_) | Op::CallSpread, operands)) => operands[0],
            _ => manager,
        };
        self.is_listed(&self.settings.swallowing_managers, scope, maker)
    }

    fn is_listed(&self, entries: &[String], scope: ScopeId, value: Value) -> bool {
        let is_listed = |path: String| library::is_listed(entries, &path);
        !entries.is_empty()
            && (self.spelling(scope, value).is_some_and(is_listed)
                || self.external_path(scope, value).is_some_and(is_listed))
    }

    /// Whether a function puts on an exit stack something that can swallow.
    fn stacks_a_swallower(&self, scope: ScopeId) -> bool {
        let function = self.function(scope);
        all_insts(function).any(|inst| {
            let (Op::Call(_), &[callee, argument]) = (function.op(inst), function.operands(inst))
            else {
                return false;
            };
            let Some((Op::GetAttr(method), _)) = producer(function, callee) else { return false };
            let swallows = |referent: &Referent| match *referent {
                Referent::External(ref path) => library::swallows(path.trim_end_matches("()")),
                Referent::Function(callback) => can_return_true(self.function(callback)),
                Referent::Manager(generator) => self.survives_exception_at_yield(generator),
                Referent::Instance(class) => {
                    self.function(class).children().iter().any(|method| {
                        method.info.name.ends_with("exit__") && can_return_true(method)
                    })
                }
                _ => false,
            };
            matches!(function.name(method), "enter_context" | "enter_async_context" | "push")
                && (self.is_named_swallower(scope, argument)
                    || self.resolve(scope, argument).iter().any(swallows))
        })
    }

    fn survives_exception_at_yield(&self, generator: ScopeId) -> bool {
        let function = self.function(generator);
        let yields = all_insts(function).filter(|&inst| function.op(inst) == Op::Yield);
        let handlers = yields.filter_map(|inst| function.handler(function.block_of(inst)));
        self.reaches_return(generator, handlers.collect()) == Some(true)
    }
}

/// Handing on another object's verdict, as in `return self.inner.__exit__(…)`, does not count:
/// that object is not known to swallow.
fn can_return_true(function: &Function) -> bool {
    all_insts(function).filter(|&inst| function.op(inst) == Op::Return).any(|inst| {
        match producer(function, function.operands(inst)[0]) {
            Some((Op::Const(constant), _)) => function.constant(constant).is_true(),
            Some((Op::Call(_) | Op::CallSpread, operands)) => {
                global_name(function, operands[0]).is_some()
            }
            Some((Op::Await(_), _)) => false,
            _ => true,
        }
    })
}

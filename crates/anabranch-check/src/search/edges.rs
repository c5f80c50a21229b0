//! The edges that no path takes, and those that nothing in the code suggests.

use anabranch_ir::{Block, Constant, EdgeKind, Function, Inst, Op, Role, StatementKind, Value};

use super::Context;
use crate::flow::patterns::{
    awaited_call, exit_method, manager_of, method_call, producer, spelled_name, tested_value,
    usual_exceptions,
};
use crate::flow::{Body, Catchers, Exits};
use crate::summaries::constants::always_raises;
use crate::summaries::{Answer, Object, Resolver};

/// The flag that is true only for type checkers, wherever it comes from.
const TYPE_CHECKING: &str = "TYPE_CHECKING";

/// How many uses of a variable are looked at.
const MAX_USES: usize = 64;

/// The outcome that a test of `TYPE_CHECKING` never has.
fn outcome_for_type_checkers(function: &Function, branch: Inst) -> Option<bool> {
    let (value, is_negated) = tested_value(function, branch);
    (spelled_name(function, value) == Some(TYPE_CHECKING)).then_some(!is_negated)
}

/// Whether a callee's name suggests that it never returns. Only a callee that is resolved is
/// believed not to.
pub(crate) fn sounds_final(function: &Function, call: Inst) -> bool {
    let Some(name) = spelled_name(function, function.operands(call)[0]) else { return false };
    let is_parser = || {
        method_call(function, call)
            .and_then(|it| spelled_name(function, it.0))
            .is_some_and(|it| it.contains("parser"))
    };
    let name = name.trim_start_matches('_');
    let first_word = &name[..name.bytes().position(|it| it == b'_').unwrap_or(name.len())];
    matches!(name, "skipTest" | "xfail" | "skip" | "reraise" | "assert_never" | "give_up" | "usage")
        || matches!(
            first_word,
            "exit" | "quit" | "abort" | "die" | "fail" | "fatal" | "panic" | "bail" | "throw"
        )
        || (name.starts_with("raise")
            && !name.starts_with("raise_for")
            && !name.starts_with("raise_if"))
        || name.ends_with("_exit")
        || name.starts_with("execv")
        || name.starts_with("execl")
        || (name == "error" && is_parser())
        || (matches!(name, "assume" | "assert_" | "assertTrue")
            && function.operands(call).get(1).and_then(|&it| function.constant_of(it))
                == Some(&Constant::Bool(false)))
}

/// Whether a call or an `await` is worth asking about before any path goes through it.
pub(crate) fn may_be_final(resolver: &Resolver, function: &Function, inst: Inst) -> bool {
    awaited_call(function, inst).is_some_and(|call| {
        let name = || spelled_name(function, function.operands(call)[0]).unwrap_or_default();
        let is_listed = |entry: &String| entry.rsplit('.').next() == Some(name());
        sounds_final(function, call)
            || resolver.scopes.never_returning().contains(name())
            || resolver.settings.no_return.iter().any(is_listed)
    })
}

fn swallows(resolver: &Resolver, body: &Body, manager: Option<Value>) -> (Answer, bool) {
    let original = manager.and_then(|manager| body.original(&resolver.scopes, manager));
    original.map_or((Answer::Unknown, false), |(scope, manager)| resolver.swallows(scope, manager))
}

pub(super) fn possible_exits(resolver: &Resolver, body: &Body, block: Block) -> Exits {
    let function = &*body.function;
    let mut exits = Exits::all(function, block);
    for (index, &inst) in function.insts(block).iter().enumerate() {
        let cannot_raise = match function.op(inst) {
            Op::Call(_) | Op::CallSpread | Op::Await(_)
                if may_be_final(resolver, function, inst) =>
            {
                if body
                    .origin(inst)
                    .is_some_and(|(scope, inst)| resolver.returns(scope, inst) == Answer::No)
                {
                    exits.stop_at(function, block, index);
                    break;
                }
                false
            }
            Op::Binary(_) | Op::GetItem
                if function.handler(block).is_some() && always_raises(function, inst) =>
            {
                exits.stop_at(function, block, index);
                break;
            }
            Op::Branch => {
                let passes_on =
                    |exit| swallows(resolver, body, manager_of(function, exit)).0 == Answer::No;
                let never = exit_method(function, inst).is_some_and(passes_on).then_some(true);
                if let Some(outcome) = never.or_else(|| outcome_for_type_checkers(function, inst)) {
                    exits.close(
                        function,
                        block,
                        if outcome { EdgeKind::True } else { EdgeKind::False },
                    );
                }
                false
            }
            op @ (Op::Import(..) | Op::ImportFrom(_)) if function.handler(block).is_some() => {
                let (module, member) = match op {
                    Op::ImportFrom(name) => {
                        (Some(function.operands(inst)[0]), Some(function.name(name)))
                    }
                    _ => (function.result(inst), None),
                };
                let is_dotted = matches!(
                    op,
                    Op::Import(name, _)
                        if function.name(name).contains('.') && function.name(name) != "os.path"
                );
                let is_plain =
                    function.operands(inst).get(1).and_then(|&it| function.constant_of(it))
                        == Some(&Constant::None);
                let original = module
                    .and_then(|it| body.original(&resolver.scopes, it))
                    .filter(|_| !(is_dotted && is_plain));
                original
                    .is_some_and(|(scope, module)| resolver.always_imports(scope, module, member))
            }
            Op::Poll | Op::ExceptionMatches | Op::StoreName(_) | Op::ClassBuilder => true,
            _ => false,
        };
        if cannot_raise {
            exits.close(function, block, EdgeKind::Unwind);
        }
    }
    exits
}

fn runs_a_function(function: &Function, inst: Inst) -> bool {
    let op = function.op(inst);
    (matches!(op, Op::Call(_) | Op::CallSpread | Op::Raise | Op::Import(..))
        || op.properties().suspends())
        && function.origin(inst).role != Role::Implicit
}

/// Whether an instruction unpacks what a call of its name always gives as many items of.
fn seems_to_fit(function: &Function, inst: Inst) -> bool {
    let (Op::Unpack(count), &[items]) = (function.op(inst), function.operands(inst)) else {
        return false;
    };
    let call = producer(function, items).filter(|it| matches!(it.0, Op::Call(_)));
    matches!(
        (call.and_then(|it| spelled_name(function, it.1[0])), count),
        (Some("exc_info" | "partition" | "rpartition"), 3)
            | (Some("divmod" | "splitext" | "splitdrive" | "mkstemp" | "pipe" | "socketpair"), 2)
    )
}

impl Context<'_, '_> {
    /// The call in a block that is of unknown code, and sounds as if it never returns.
    pub(super) fn presumed_exit(&self, block: Block) -> Option<(usize, Inst)> {
        let function = self.function();
        self.flow.cfg.insts(function, block).iter().copied().enumerate().find(|&(_, inst)| {
            awaited_call(function, inst)
                .is_some_and(|call| sounds_final(function, call) || self.is_a_last_check(call))
                && self.users().is_call_statement(function, inst)
                && match self.returns(inst) {
                    Answer::Unknown => true,
                    answer => answer == Answer::Yes && self.is_a_last_check(inst),
                }
        })
    }

    /// Whether a call that sounds like a check is all that the `else` of a chain of tests does.
    fn is_a_last_check(&self, call: Inst) -> bool {
        let (function, shape) = (self.function(), self.dominance());
        let (block, name) =
            (function.block_of(call), spelled_name(function, function.operands(call)[0]));
        let is_else = || match *shape.graph.predecessors(shape.node(block)) {
            [from] => function.terminator(shape.block(from)).is_some_and(|it| {
                function.op(it) == Op::Branch
                    && function.edges(shape.block(from))[1].target == block
                    && self.is_alternative(it)
            }),
            _ => false,
        };
        name.is_some_and(|it| {
            ["check", "validate"].iter().any(|word| it.trim_start_matches('_').starts_with(word))
        }) && function
            .insts(block)
            .iter()
            .filter(|&&it| function.origin(it).starts_statement)
            .count()
            == 1
            && is_else()
    }

    pub(super) fn likely_exits(&self, block: Block) -> Exits {
        let (function, mut exits) = (self.function(), self.flow.cfg.exits(block));
        if let Some((index, _)) = self.presumed_exit(block) {
            exits.stop_at(function, block, index);
        }
        for edge in
            self.flow.cfg.edges(function, block).filter(|edge| !self.is_likely(block, edge.kind))
        {
            exits.close(function, block, edge.kind);
        }
        exits
    }

    pub(super) fn is_likely(&self, block: Block, kind: EdgeKind) -> bool {
        let function = self.function();
        let Some(last) = function.terminator(block) else { return true };
        match kind {
            EdgeKind::Unwind => self.is_expected_to_raise(block, last),
            EdgeKind::True => exit_method(function, last).is_none_or(|exit| {
                swallows(self.resolver, &self.body, manager_of(function, exit)).0 == Answer::Yes
            }),
            _ => true,
        }
    }

    fn is_expected_to_raise(&self, block: Block, inst: Inst) -> bool {
        let function = self.function();
        let op = function.op(inst);
        if matches!(op, Op::Raise | Op::Reraise)
            || always_raises(function, inst)
            || self.flow.accesses.of(op).is_some()
        {
            return true;
        }
        let catchers = Catchers::of(function, block);
        let expects = |&manager: &Value| swallows(self.resolver, &self.body, Some(manager)).1;
        if function.origin(inst).role == Role::Implicit
            || seems_to_fit(function, inst)
            || catchers
                .managers
                .first()
                .is_some_and(|it| expects(it) && !self.is_in_last_statement(inst))
        {
            return false;
        }
        if matches!(op, Op::Call(_) | Op::CallSpread) {
            return self.can_raise_into(inst, &catchers);
        }
        let is_named = catchers.names(function).any(|name| usual_exceptions(op).contains(&name));
        let is_broad =
            catchers.names(function).any(|it| matches!(it, "Exception" | "BaseException"));
        let often_fails = matches!(
            usual_exceptions(op).first(),
            Some(&("LookupError" | "ValueError" | "ZeroDivisionError"))
        );
        let is_alone = || {
            let mut guarded = self
                .flow
                .cfg
                .order
                .iter()
                .filter(|&&it| function.handler(it) == function.handler(block));
            !guarded
                .any(|&it| function.terminator(it).is_some_and(|it| runs_a_function(function, it)))
        };
        runs_a_function(function, inst)
            || matches!(op, Op::ImportFrom(_))
            || is_named
            || (often_fails && (is_broad || catchers.takes_any))
            || (catchers.classes.is_empty() || is_broad || usual_exceptions(op).is_empty())
                && self.is_small_try(block)
                && is_alone()
    }

    /// Looking through a whole function for each of its handlers would be quadratic.
    fn is_small_try(&self, block: Block) -> bool {
        const MAX_BLOCKS: usize = 4096;
        self.flow.cfg.order.len() <= MAX_BLOCKS && self.function().handler(block).is_some()
    }

    /// Whether what a call is expected to raise is something that the handlers are there for.
    fn can_raise_into(&self, call: Inst, catchers: &Catchers) -> bool {
        let facts = self.call_facts(call);
        let Some(raised) = &self.changes(&facts).raises else {
            return !self.is_handled_as_a_later_line(call, catchers);
        };
        let is_related = |clause: &Object| match *clause {
            Object::Class(clause) => raised.iter().any(|&class| {
                self.resolver
                    .is_subclass(class, clause)
                    .max(self.resolver.is_subclass(clause, class))
                    != Answer::No
            }),
            _ => true,
        };
        !raised.is_empty()
            && (catchers.takes_any
                || !catchers.managers.is_empty()
                || catchers
                    .classes
                    .iter()
                    .any(|&classes| self.objects(classes).iter().any(is_related)))
    }

    /// Whether the clauses for errors in data read the result of a call, and so expect it to have
    /// returned. It takes a later call in the `try` for them to be meant for.
    fn is_handled_as_a_later_line(&self, call: Inst, catchers: &Catchers) -> bool {
        let (function, shape) = (self.function(), self.dominance());
        let is_of_data = |name| {
            matches!(
                name,
                "ValueError" | "TypeError" | "KeyError" | "IndexError" | "AttributeError"
            )
        };
        let Some(store) = self
            .users()
            .after(function, call)
            .filter(|_| !catchers.takes_any && catchers.names(function).all(is_of_data))
        else {
            return false;
        };
        let (Op::Store(variable), Some(handler)) =
            (function.op(store), function.handler(function.block_of(call)))
        else {
            return false;
        };
        let is_later_call = |&inst: &Inst| {
            matches!(function.op(inst), Op::Call(_))
                && function.handler(function.block_of(inst)) == Some(handler)
        };
        let is_read = |inst: Inst| {
            function.op(inst) == Op::Load(variable)
                && shape.dominates(handler, function.block_of(inst))
        };
        let mut uses = self
            .aliases()
            .uses(self.aliases().class_of_slot(variable.into()))
            .filter(|&it| it > store)
            .take(MAX_USES);
        let (mut is_passed_on, mut is_read_there) = (false, false);
        uses.any(|user| {
            is_passed_on |= is_later_call(&user);
            is_read_there |= function
                .operands(user)
                .iter()
                .filter_map(|&it| function.defining_inst(it))
                .any(is_read);
            is_passed_on && is_read_there
        })
    }

    /// Whether an instruction is in the last statement of the nearest `with` around it.
    fn is_in_last_statement(&self, inst: Inst) -> bool {
        let Some((scope, inst)) = self.body.origin(inst) else { return true };
        let function = self.resolver.scopes.function(scope);
        // A later manager of the same statement comes before all of its body.
        let own = function.statement_of(inst).map(|it| function.statement(it));
        if own.is_some_and(|it| it.kind == StatementKind::With) {
            return false;
        }
        let around =
            std::iter::successors(function.statement_of(inst), |&it| function.statement(it).parent);
        let mut pairs = around.filter_map(|it| {
            Some((function.statement(it), function.statement(function.statement(it).parent?)))
        });
        let found = pairs.find(|(_, parent)| parent.kind == StatementKind::With);
        found.is_none_or(|(inner, with)| inner.span.end_line == with.span.end_line)
    }

    /// Whether an attribute is sure to exist: a module or a class has it in its own body.
    pub(super) fn is_present(&self, attribute: Inst) -> bool {
        let function = self.function();
        let (Op::GetAttr(name), &[object]) = (function.op(attribute), function.operands(attribute))
        else {
            return false;
        };
        let is_named =
            matches!(producer(function, object), Some((Op::LoadGlobal(_) | Op::LoadName(_), _)));
        is_named && self.resolver.has_attribute(&self.objects(object), function.name(name))
    }
}

//! The tests with an outcome that their author may never have meant to happen: a loop that ends
//! before its first round, and a chain of tests on one subject of which none matches.

use anabranch_ir::{Block, EdgeKind, Function, Inst, Op, Role, Value};
use smallvec::SmallVec;

use super::Context;
use crate::flow::Slot;
use crate::flow::patterns::{method_call, positional, producer, spelled_name, tested_value};

/// How many tests of a chain are compared with one another.
const MAX_LINKS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Doubt {
    /// The edge leaves this loop, which is given by its header.
    NoRounds(Block),
    /// The edge leaves a chain that starts in this block.
    NoMatch(Block),
}

impl Context<'_, '_> {
    /// What is in doubt if a test is left by an edge of this kind.
    pub(super) fn doubt(&self, test: Inst, exit: EdgeKind) -> Option<Doubt> {
        let (function, shape) = (self.function(), self.dominance());
        let block = function.block_of(test);
        let target = function.edges(block).iter().find(|edge| edge.kind == exit)?.target;
        match (function.op(test), function.origin(test).role) {
            (Op::Next | Op::AsyncNext, _) => {
                (exit == EdgeKind::Done).then_some(Doubt::NoRounds(block))
            }
            (Op::Branch, Role::LoopTest) => {
                self.loop_of(block).filter(|&it| !self.is_in(it, target)).map(Doubt::NoRounds)
            }
            (Op::Branch, Role::Plain | Role::Pattern) if exit == EdgeKind::False => {
                let has_no_else = shape.cfg.reaches(target)
                    && shape.graph.predecessors(shape.node(target)).len() > 1;
                let is_followed = || {
                    function.terminator(target).is_some_and(|next| {
                        next != test
                            && self.link_before(next) == Some(test)
                            && self.is_alternative(next)
                            && !is_guard(function, next)
                    })
                };
                (has_no_else && !is_followed())
                    .then(|| self.chain_start(test))
                    .flatten()
                    .map(Doubt::NoMatch)
            }
            _ => None,
        }
    }

    pub(crate) fn is_written_alike(&self, a: Value, b: Value) -> bool {
        is_written_alike(self.function(), a, b, 0)
    }

    /// The header of the innermost loop around a block.
    pub(super) fn loop_of(&self, block: Block) -> Option<Block> {
        let shape = self.dominance();
        let innermost =
            shape.is_in_loop(block).then(|| shape.loops().innermost_loop(shape.node(block)));
        Some(shape.block(innermost??.header()))
    }

    pub(super) fn is_in(&self, header: Block, block: Block) -> bool {
        let shape = self.dominance();
        shape.cfg.reaches(block)
            && shape
                .loops()
                .innermost_loop(shape.node(header))
                .is_some_and(|it| it.contains(shape.node(block)))
    }

    /// Whether a `for` loop is expected to be left before its items run out: it is a search that
    /// has no `else`, or it tells its items of the failures in its body, as retries do.
    pub(super) fn is_meant_to_be_left(&self, next: Inst, stakes: &[Inst]) -> bool {
        let (function, shape) = (self.function(), self.dominance());
        let (header, end) =
            (function.block_of(next), function.edges(function.block_of(next))[1].target);
        let skipped = || stakes.iter().filter(|&&it| self.skips(Doubt::NoRounds(header), next, it));
        let has_no_else = shape.graph.predecessors(shape.node(end)).len() > 1
            || !function.insts(end).iter().any(|&it| function.origin(it).starts_statement);
        let in_the_loop = |&it: &Inst| self.is_in(header, function.block_of(it));
        let is_set_on_leaving = |&store: &Inst| {
            let is_in_the_body =
                shape.dominates(function.edges(header)[0].target, function.block_of(store));
            is_in_the_body
                && self
                    .flow
                    .accesses
                    .of(function.op(store))
                    .is_some_and(|it| !self.aliases().writes(it.0).iter().any(in_the_loop))
        };
        let is_search = has_no_else && skipped().any(is_set_on_leaving);
        let is_caught = |value| {
            let slot = producer(function, value).and_then(|it| self.flow.accesses.of(it.0));
            slot.is_some_and(|it| {
                self.aliases()
                    .writes(it.0)
                    .iter()
                    .any(|&it| function.origin(it).role == Role::ExceptTarget)
            })
        };
        let tells = |user: Inst| match (function.op(user), self.users().after(function, user)) {
            (Op::SetAttr(_), _) => is_caught(function.operands(user)[1]),
            (Op::GetAttr(_), Some(call)) => {
                positional(function, call).is_some_and(|it| it.iter().copied().any(is_caught))
            }
            _ => false,
        };
        let is_from_a_call = || {
            producer(function, function.operands(next)[0])
                .and_then(|it| producer(function, *it.1.first()?))
                .is_some_and(|it| matches!(it.0, Op::Call(_)))
        };
        let is_retry = || {
            function.result(next).is_some_and(|item| {
                self.aliases().uses(self.aliases().class(item)).take(MAX_LINKS).any(tells)
            }) && is_from_a_call()
        };
        is_search || (skipped().next().is_some() && is_retry())
    }

    /// Whether a loop is the only place to assign a variable, and does so for the items that pass a
    /// test. Some item is then expected to pass.
    pub(super) fn picks_an_item_for(&self, next: Inst, slot: Slot) -> bool {
        let (function, shape) = (self.function(), self.dominance());
        let header = function.block_of(next);
        let is_picked = |&store: &Inst| {
            let block = function.block_of(store);
            let is_plain_test = |test: Inst| {
                function.op(test) == Op::Branch
                    && function.origin(test).role != Role::Implicit
                    && self.is_in(header, function.block_of(test))
                    && !matches!(
                        producer(function, function.operands(test)[0]),
                        Some((Op::ExceptionMatches, _))
                    )
            };
            self.is_in(header, block)
                && !function.operands(store).is_empty()
                && shape
                    .tests_around(function, block)
                    .take(MAX_LINKS)
                    .any(|it| is_plain_test(it) && self.encloses(it, store))
        };
        let stores = self.aliases().writes(slot);
        let mut earlier = stores
            .iter()
            .take(MAX_LINKS)
            .filter(|&&it| it < next || self.is_in(header, function.block_of(it)))
            .peekable();
        earlier.peek().is_some() && earlier.all(is_picked)
    }

    /// Whether an earlier test of a chain is one of several that an `and` joins.
    pub(super) fn follows_a_conjunction(&self, test: Inst) -> bool {
        let (function, shape) = (self.function(), self.dominance());
        let failures = std::iter::successors(self.link_before(test), |&it| self.link_before(it))
            .map(|it| function.edges(function.block_of(it))[1].target);
        failures.take(MAX_LINKS).any(|it| shape.graph.predecessors(shape.node(it)).len() > 1)
    }

    /// Whether a chain tests something that is computed from its subject, as `mode.startswith("r")`
    /// and `size % 2 == 0` do. That may handle any of the subject's values.
    pub(super) fn follows_a_computed_test(&self, last: Inst) -> bool {
        let function = self.function();
        let own = subjects(function, last);
        let is_subject = |&it: &Value| own.iter().any(|&other| self.is_written_alike(it, other));
        let is_computed = |value: Value| match function.defining_inst(value) {
            Some(inst) if !is_subject(&value) => match function.op(inst) {
                Op::Call(_)
                    if spelled_name(function, function.operands(inst)[0]) == Some("isinstance") =>
                {
                    false
                }
                Op::Call(_) | Op::Binary(_) | Op::GetAttr(_) | Op::GetItem => {
                    let receiver = method_call(function, inst).map(|it| it.0);
                    function.operands(inst).iter().chain(&receiver).any(is_subject)
                }
                _ => false,
            },
            _ => false,
        };
        let links = std::iter::successors(self.link_before(last), |&it| self.link_before(it));
        links.take(MAX_LINKS).filter(|&it| !self.arms_rejoin(it)).any(|link| {
            let (value, _) = tested_value(function, link);
            is_computed(value)
                || producer(function, value).is_some_and(|it| it.1.iter().copied().any(is_computed))
        })
    }

    /// Whether a test stays in a loop that only such tests end. Its next answer is then expected
    /// to differ.
    pub(super) fn waits(&self, branch: Inst, exit: EdgeKind) -> bool {
        let function = self.function();
        let block = function.block_of(branch);
        let Some(header) = self.loop_of(block) else { return false };
        let is_for = function
            .terminator(header)
            .is_some_and(|it| matches!(function.op(it), Op::Next | Op::AsyncNext));
        !is_for
            && function
                .edges(block)
                .iter()
                .all(|edge| self.is_in(header, edge.target) == (edge.kind == exit))
    }

    /// Whether the instructions in doubt's reach include one: the loop's body, or the chain's arms.
    pub(super) fn skips(&self, doubt: Doubt, test: Inst, inst: Inst) -> bool {
        let (function, shape) = (self.function(), self.dominance());
        let block = function.block_of(inst);
        let exit = function.edges(function.block_of(test))[1].target;
        let is_after =
            shape.dominates(exit, block) && !shape.dominates(exit, function.block_of(test));
        match doubt {
            // A `for` that always breaks is no loop of the graph.
            Doubt::NoRounds(header)
                if self.loop_of(header) == Some(header) && self.is_in(header, block) =>
            {
                true
            }
            Doubt::NoRounds(start) | Doubt::NoMatch(start) => {
                block != start && shape.dominates(start, block) && !is_after
            }
        }
    }

    /// Whether the test nearest around an instruction repeats another.
    pub(super) fn is_under_a_copy_of(&self, test: Inst, inst: Inst) -> bool {
        let function = self.function();
        let nearest = self.dominance().tests_around(function, function.block_of(inst)).next();
        nearest.is_some_and(|it| {
            function.op(it) == Op::Branch
                && self.is_written_alike(function.operands(it)[0], function.operands(test)[0])
        })
    }

    /// A test around a read that repeats the one around an assignment, where only something like
    /// `text = tidy(text)` comes between them.
    pub(super) fn test_repeated_after_a_call(&self, read: Inst, slot: Slot) -> Option<Inst> {
        let (function, shape) = (self.function(), self.dominance());
        let around = |inst| shape.known_outcomes(function, function.block_of(inst));
        let read_slot = |value| Some(self.flow.accesses.of(producer(function, value)?.0)?.0);
        let is_passed_through = |store: Inst, subject| {
            let mut made = function.operands(store).first().and_then(|&it| producer(function, it));
            if let Some((Op::Unpack(_), &[whole])) = made {
                made = producer(function, whole);
            }
            let is_subject = |&value: &Value| read_slot(value) == Some(subject);
            // With `*` or `**`, the arguments are in a tuple and a dict.
            let holds_subject = |&value: &Value| {
                matches!(producer(function, value), Some((Op::Tuple | Op::List | Op::Dict, items))
                    if items.iter().any(is_subject))
            };
            matches!(made, Some((Op::Call(_) | Op::CallSpread, given))
                if given.iter().any(|it| is_subject(it) || holds_subject(it)))
        };
        let only_calls_between = |first: Inst, second: Inst| {
            let subjects = subjects(function, second).into_iter().filter_map(read_slot);
            let mut stores = subjects
                .flat_map(|it| {
                    self.aliases().writes(it).iter().take(MAX_LINKS).map(move |&store| (store, it))
                })
                .filter(|it| first < it.0 && it.0 < second)
                .peekable();
            stores.peek().is_some() && stores.all(|(store, it)| is_passed_through(store, it))
        };
        let repeats = |&(second, holds): &(Inst, bool)| {
            let stores = self.aliases().writes(slot).iter().take(MAX_LINKS);
            stores.filter_map(|&store| around(store).next()).any(|(first, held)| {
                held == holds
                    && self
                        .is_written_alike(function.operands(first)[0], function.operands(second)[0])
                    && only_calls_between(first, second)
            })
        };
        let is_never_deleted = !self.flow.accesses.is_unbound_anywhere(slot);
        around(read).take(MAX_LINKS).find(repeats).map(|it| it.0).filter(|_| is_never_deleted)
    }

    /// The test whose failure leads straight to this one.
    fn link_before(&self, test: Inst) -> Option<Inst> {
        let (function, shape) = (self.function(), self.dominance());
        let (mut block, mut statements) = (function.block_of(test), 0);
        loop {
            statements += function
                .insts(block)
                .iter()
                .filter(|&&it| function.origin(it).starts_statement)
                .count();
            let predecessors = shape
                .graph
                .predecessors(shape.node(block))
                .iter()
                .filter(|&&it| it < shape.node(block));
            let mut predecessors = predecessors.map(|&node| shape.block(node));
            let is_failure = |&from: &Block| {
                function
                    .edges(from)
                    .get(1)
                    .is_some_and(|it| it.kind == EdgeKind::False && it.target == block)
            };
            if statements > 1 || function.op(test) != Op::Branch {
                return None;
            }
            if let Some(from) =
                predecessors.clone().filter(is_failure).min_by_key(|&it| shape.node(it))
            {
                return function.terminator(from);
            }
            block = predecessors.next().filter(|_| predecessors.next().is_none())?;
            // An earlier operand of `and` belongs to the same arm.
            if function
                .terminator(block)
                .is_some_and(|it| matches!(function.op(it), Op::Branch | Op::Next))
            {
                return None;
            }
        }
    }

    /// Whether a test is an `elif` or a `case`, or an `if` on the same subject as the one before.
    pub(super) fn is_alternative(&self, test: Inst) -> bool {
        self.link_before(test).is_some_and(|before| share_a_subject(self.function(), before, test))
    }

    /// Whether the code that follows a test's failure also follows its success.
    fn arms_rejoin(&self, test: Inst) -> bool {
        let (function, shape) = (self.function(), self.dominance());
        let failed = function.edges(function.block_of(test))[1].target;
        let is_test = |&it: &u32| {
            function.terminator(shape.block(it)).is_some_and(|it| function.op(it) == Op::Branch)
        };
        !shape.graph.predecessors(shape.node(failed)).iter().all(is_test)
    }

    fn chain_start(&self, last: Inst) -> Option<Block> {
        let function = self.function();
        let is_else =
            |test, before| !self.arms_rejoin(before) || share_a_subject(function, before, test);
        let links = std::iter::successors(Some(last), |&test| {
            self.link_before(test).filter(|&it| is_else(test, it))
        });
        let links: SmallVec<[_; MAX_LINKS]> = links.take(MAX_LINKS).collect();
        let is_chain = (1..links.len())
            .any(|it| links[..it].iter().any(|&later| share_a_subject(function, links[it], later)));
        is_chain.then(|| function.block_of(links[links.len() - 1]))
    }
}

/// Whether a test is there to raise.
fn is_guard(function: &Function, test: Inst) -> bool {
    let arm = function.edges(function.block_of(test))[0].target;
    function.terminator(arm).is_some_and(|it| function.op(it) == Op::Raise)
}

fn share_a_subject(function: &Function, a: Inst, b: Inst) -> bool {
    let others = subjects(function, b);
    subjects(function, a).into_iter().any(|subject| {
        others.iter().any(|&other| {
            is_written_alike(function, subject, other, 0)
                || are_unpacked_together(function, subject, other)
        })
    })
}

/// Whether two variables are read that one assignment, just before, has given the parts of a
/// result.
fn are_unpacked_together(function: &Function, a: Value, b: Value) -> bool {
    const MAX_DISTANCE: usize = 16;
    let source = |value| {
        let (read, Op::Load(variable)) =
            function.defining_inst(value).map(|it| (it, function.op(it)))?
        else {
            return None;
        };
        let first = function.defining_inst(a.min(b))?.min(read).index();
        let store = (first.saturating_sub(MAX_DISTANCE)..first)
            .map(Inst::from_index)
            .rfind(|&it| function.op(it) == Op::Store(variable))?;
        function.defining_inst(function.operands(store)[0]).filter(|&it| {
            matches!(function.op(it), Op::Unpack(_))
                && function.origin(store).role == Role::Unpacked
        })
    };
    source(a).is_some_and(|it| {
        Some(it) == source(b)
            && matches!(producer(function, function.operands(it)[0]), Some((Op::Call(_), _)))
    })
}

/// The values that a test is about.
pub(super) fn subjects(function: &Function, branch: Inst) -> SmallVec<[Value; 2]> {
    let (value, _) = tested_value(function, branch);
    let is_variable = |it: &Value| {
        function.constant_of(*it).is_none()
            && !matches!(spelled_name(function, *it), Some("self" | "cls"))
    };
    let Some(inst) = function.defining_inst(value) else { return [value].into_iter().collect() };
    let operands = function.operands(inst);
    let candidates: SmallVec<[_; 2]> = match function.op(inst) {
        Op::Is | Op::IsNot => match producer(function, operands[0]) {
            Some((Op::MatchClass(..) | Op::MatchKeys, inner)) => inner[..1].into(),
            _ => operands.into(),
        },
        Op::Compare(_) | Op::IsSequence | Op::IsMapping => operands.into(),
        Op::In | Op::NotIn => operands.iter().copied().find(is_variable).into_iter().collect(),
        Op::Call(_) => {
            let first =
                positional(function, inst).and_then(|it| it.first().copied()).filter(is_variable);
            // `any(test for item in items)` is about the items.
            let first = first.map(|it| match producer(function, it) {
                Some((Op::Call(_), &[callee, items]))
                    if matches!(producer(function, callee), Some((Op::MakeFunction(_), _))) =>
                {
                    items
                }
                _ => it,
            });
            first.or(method_call(function, inst).map(|it| it.0)).into_iter().collect()
        }
        Op::GetAttr(name) if function.name(name).starts_with("is") => operands.into(),
        _ => [value].into_iter().collect(),
    };
    candidates.into_iter().filter(is_variable).collect()
}

fn is_written_alike(function: &Function, a: Value, b: Value, depth: u32) -> bool {
    const MAX_DEPTH: u32 = 8;
    a == b
        || match (producer(function, a), producer(function, b)) {
            (Some((Op::Const(_), _)), _) => function.constant_of(a) == function.constant_of(b),
            (Some((Op::Next | Op::Unpack(_), _)), _) => false,
            (Some((op, left)), Some((other, right)))
                if op == other && left.len() == right.len() && depth < MAX_DEPTH =>
            {
                left.iter().zip(right).all(|(&a, &b)| is_written_alike(function, a, b, depth + 1))
            }
            _ => false,
        }
}

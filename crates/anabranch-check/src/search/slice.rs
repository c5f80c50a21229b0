//! The instructions that one search runs: some tests, and all that their outcomes depend on.
//!
//! Leaving a test out only lets more paths through, so a proof on a slice holds for the whole.

use anabranch_ir::{Block, EdgeKind, Inst, Name, Op, Role, UnaryOp, Value};
use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Context;
use super::aliases::{Class, NEVER, changes_container, handles_exception, is_kept_method};
use super::calls::Intrinsic;
use super::doubts::subjects;
use super::goal::{Condition, Goal, Step, World};
use crate::flow::nullness::for_each_dereference;
use crate::flow::{Action, Slot};
use crate::summaries::Expr;

/// How many uses of a value are looked at for what they tell of it.
const MAX_USES: usize = 64;

/// Of a longer display only the constants and the length are followed.
const MAX_ITEMS: usize = 16;

/// Whether the symbolic machine looks at all the operands of an operation. Calls aside.
pub(super) fn is_interpreted(op: Op) -> bool {
    use Op::*;
    matches!(op, Branch | Truth | Not | Compare(_) | Is | IsNot | In | NotIn | Iter | Next)
        || matches!(op, IsSequence | IsMapping | MatchClass(..) | Length | Binary(_) | GetItem)
        || matches!(op, Unary(UnaryOp::Negate) | GetAttr(_) | SetAttr(_) | DeleteAttr(_))
        || matches!(
            op,
            Tuple | List | ListToTuple | Set | Dict | Slice | Unpack(_) | ExceptionMatches
        )
        || changes_container(op)
        || handles_exception(op)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Need {
    /// The instruction runs, on whichever operands are known.
    Run(Inst),
    /// The instruction runs, and all that it looks at is known.
    Understand(Inst),
    Value(Value),
    /// Whether a slot is bound.
    Binding(Slot),
    /// What a slot holds.
    Holding(Slot),
    Contents(Class),
    /// What else tests a value, or would fail on some values.
    Evidence(Class),
    Attribute(Name),
    Exceptions,
    /// The instructions that can change what they are not given.
    Disturbances,
    /// One of the goal's literals.
    Literal(usize),
}

pub(super) struct Slice {
    pub(super) world: World,
    /// It follows every assignment, and all the evidence about its values.
    is_deep: bool,
    /// The needs that are asked about at each step: to run and to understand each instruction,
    /// then the values.
    dense: FixedBitSet,
    /// The bits of those that are set, so that emptying a slice costs no more than filling it.
    marked: Vec<usize>,
    inst_count: usize,
    others: FxHashSet<Need>,
    pending: Vec<Need>,
    pub(super) insts: Vec<Inst>,
    /// The blocks whose edges pass a wanted value.
    pub(super) senders: Vec<Block>,
    /// The slots and the values that the goal looks at.
    pub(super) goal_slots: Vec<Slot>,
    pub(super) goal_values: Vec<Value>,
}

impl Slice {
    pub(super) fn new(context: &Context, world: World, is_deep: bool) -> Self {
        let (inst_count, value_count) =
            (context.function().inst_count(), context.function().value_count());
        Self {
            world,
            is_deep,
            dense: FixedBitSet::with_capacity(2 * inst_count + value_count),
            marked: Vec::new(),
            inst_count,
            others: FxHashSet::default(),
            pending: Vec::new(),
            insts: Vec::new(),
            senders: Vec::new(),
            goal_slots: Vec::new(),
            goal_values: Vec::new(),
        }
    }

    pub(super) fn clear(&mut self) {
        self.marked.drain(..).for_each(|bit| self.dense.remove(bit));
        self.others = FxHashSet::default();
        self.insts.clear();
        self.senders.clear();
    }

    pub(super) fn size(&self) -> usize {
        self.marked.len() + self.others.len()
    }

    #[inline]
    pub(super) fn runs(&self, inst: Inst) -> bool {
        self.dense[inst.index()]
    }

    #[inline]
    pub(super) fn understands(&self, inst: Inst) -> bool {
        self.dense[self.inst_count + inst.index()]
    }

    #[inline]
    pub(super) fn wants(&self, value: Value) -> bool {
        self.dense[2 * self.inst_count + value.index()]
    }

    pub(super) fn follows_exceptions(&self) -> bool {
        self.others.contains(&Need::Exceptions)
    }

    pub(super) fn has_literal(&self, index: usize) -> bool {
        self.is_deep || self.others.contains(&Need::Literal(index))
    }

    pub(super) fn holds(&self, slot: Slot) -> bool {
        self.others.contains(&Need::Holding(slot))
    }

    /// Adds instructions that can rule a path out.
    pub(super) fn extend(&mut self, context: &Context, tests: impl IntoIterator<Item = Inst>) {
        tests.into_iter().for_each(|test| self.need(Need::Understand(test)));
        while let Some(need) = self.pending.pop() {
            self.meet(context, need);
        }
    }

    /// Adds what it takes to tell whether a path has met a goal, its literals aside.
    pub(super) fn aim(&mut self, context: &Context, goal: &Goal) {
        self.need(Need::Run(goal.at));
        self.goal_slots.clear();
        self.goal_values.clear();
        match goal.condition {
            Condition::Unbound(slot) | Condition::Bound(slot) => {
                self.goal_slots.push(slot);
                self.read(context, slot);
            }
            Condition::IsNone(value, _) => {
                self.goal_values.push(value);
                self.want(context, value);
                for inst in context.aliases().uses(context.aliases().class(value)).take(MAX_USES) {
                    for_each_dereference(context.function(), inst, |used, _| {
                        if context.aliases().class(used) == context.aliases().class(value) {
                            self.need(Need::Run(inst));
                            self.want(context, used);
                        }
                    });
                }
            }
            Condition::Reached => {}
        }
        for waypoint in &goal.waypoints {
            self.need(Need::Understand(waypoint.inst));
            waypoint.undone_by.iter().for_each(|&inst| self.need(Need::Run(inst)));
        }
        self.extend(context, []);
    }

    /// Adds the values that an instruction fails on if they are `None`.
    pub(super) fn add_dereferences(&mut self, context: &Context, inst: Inst) {
        for_each_dereference(context.function(), inst, |used, _| self.want(context, used));
        self.extend(context, []);
    }

    pub(super) fn add_literal(&mut self, context: &Context, goal: &Goal, index: usize) {
        self.need(Need::Literal(index));
        goal.literals[index].0.any(&mut |part| {
            let operand = if let &Expr::Operand(number, _) = part {
                context.operand(goal.at, number)
            } else {
                None
            };
            if let Some(value) = operand {
                self.goal_values.push(value);
                self.want(context, value);
                self.need(Need::Contents(context.aliases().class(value)));
            } else if let Some(slot) = context.slot_of(part) {
                self.goal_slots.push(slot);
                self.read(context, slot);
                self.need(Need::Holding(slot));
                self.need(Need::Contents(context.aliases().class_of_slot(slot)));
            }
            self.add_state_of(context, part);
            false
        });
        self.extend(context, []);
    }

    fn add_state_of(&mut self, context: &Context, part: &Expr) {
        match part {
            Expr::Attribute(_, name) => context
                .function()
                .find_name(name)
                .into_iter()
                .for_each(|it| self.need(Need::Attribute(it))),
            Expr::Call(_) => self.need(Need::Disturbances),
            _ => {}
        }
    }

    /// Adds the assignments whose values the slice reads along a path.
    pub(super) fn deepen(&mut self, context: &Context, path: &[Step]) {
        let function = context.function();
        let mut last_writes = FxHashMap::default();
        let mut feeding = Vec::new();
        for &inst in path.iter().flat_map(|step| function.insts(step.block)) {
            match context.flow.accesses.of(function.op(inst)) {
                Some((slot, Action::Write)) => _ = last_writes.insert(slot, inst),
                Some((slot, _)) if function.result(inst).is_some_and(|it| self.wants(it)) => {
                    feeding.extend(last_writes.get(&slot))
                }
                _ => {}
            }
        }
        feeding.extend(
            self.goal_slots
                .iter()
                .filter(|&&it| self.holds(it))
                .filter_map(|it| last_writes.get(it)),
        );
        self.extend(context, feeding);
    }

    fn need(&mut self, need: Need) {
        let bit = match need {
            Need::Run(inst) => inst.index(),
            Need::Understand(inst) => self.inst_count + inst.index(),
            Need::Value(value) => 2 * self.inst_count + value.index(),
            _ => return self.pending.extend(self.others.insert(need).then_some(need)),
        };
        if !self.dense.put(bit) {
            self.marked.push(bit);
            self.pending.push(need);
        }
    }

    fn want(&mut self, context: &Context, value: Value) {
        // The machine reads a constant from its instruction.
        if context.function().constant_of(value).is_none() {
            self.need(Need::Value(value));
        }
    }

    fn observe(&mut self, context: &Context, value: Value) {
        self.want(context, value);
        if context.function().constant_of(value).is_none() {
            self.need(Need::Contents(context.aliases().class(value)));
        }
    }

    fn read(&mut self, context: &Context, slot: Slot) {
        self.need(Need::Binding(slot));
        if context.traits(slot).is_bound_by_calls {
            self.need(Need::Disturbances);
        }
    }

    fn meet(&mut self, context: &Context, need: Need) {
        let (function, aliases) = (context.function(), context.aliases());
        match need {
            Need::Run(inst) => self.insts.push(inst),
            Need::Understand(inst) => self.understand(context, inst),
            Need::Value(value) => {
                for &(sender, argument) in aliases.arguments.get(&value).into_iter().flatten() {
                    self.senders.push(sender);
                    self.want(context, argument);
                }
                let Some(inst) = function.defining_inst(value) else { return };
                self.need(Need::Understand(inst));
                if let Some((slot, _)) = context.flow.accesses.of(function.op(inst)) {
                    self.need(Need::Holding(slot));
                }
            }
            Need::Binding(slot) => {
                aliases.writes(slot).iter().for_each(|&it| self.need(Need::Run(it)))
            }
            Need::Holding(slot) => {
                // Other values multiply the states, so they wait until a path shows a need.
                let is_constant = |value: &Value| function.constant_of(*value).is_some();
                for &write in aliases.writes(slot) {
                    if self.is_deep
                        || aliases.writes(slot).len() == 1
                        || function.operands(write).first().is_some_and(is_constant)
                    {
                        self.need(Need::Understand(write));
                    }
                }
                if context.traits(slot).is_volatile {
                    self.need(Need::Disturbances);
                }
            }
            Need::Contents(class) => self.add_contents(context, class),
            Need::Evidence(class) => self.add_evidence(context, class),
            Need::Attribute(name) => {
                aliases
                    .attribute_writes
                    .get(&name)
                    .into_iter()
                    .flatten()
                    .for_each(|&it| self.need(Need::Understand(it)));
                if self.is_deep || !context.is_frozen(name) {
                    self.need(Need::Disturbances);
                }
            }
            Need::Exceptions => {
                let failing = context
                    .flow
                    .accesses
                    .list
                    .iter()
                    .filter(|it| it.ends_block && context.may_fail(it));
                for inst in
                    aliases.exception_handling.iter().copied().chain(failing.map(|it| it.inst))
                {
                    self.need(Need::Understand(inst));
                }
            }
            Need::Disturbances => {
                aliases.disturbances.iter().for_each(|&inst| self.need(Need::Run(inst)))
            }
            Need::Literal(_) => {}
        }
    }

    fn add_contents(&mut self, context: &Context, class: Class) {
        let (function, aliases) = (context.function(), context.aliases());
        let mut is_changed = false;
        for (inst, operand) in aliases.changes(class) {
            is_changed = true;
            if changes_container(function.op(inst)) {
                self.need(Need::Understand(inst));
            } else {
                self.need(Need::Run(inst));
                self.want(context, operand);
            }
        }
        // A change under one name must be seen under the others.
        for store in aliases.aliasing_stores(class).take_while(|_| is_changed) {
            self.need(Need::Understand(store));
        }
        if aliases.exposure(class) != NEVER || aliases.is_named(class) {
            self.need(Need::Disturbances);
        }
    }

    fn add_evidence(&mut self, context: &Context, class: Class) {
        let (function, users) = (context.function(), context.users());
        for inst in context.aliases().uses(class).take(MAX_USES) {
            let mut onward =
                std::iter::successors(Some(inst), |&it| users.after(function, it)).take(4);
            match onward.find(|&it| function.op(it) == Op::Branch) {
                Some(test) => self.need(Need::Understand(test)),
                None if matches!(function.op(inst), Op::GetAttr(_))
                    && context.aliases().is_tested_for_none(class) =>
                {
                    self.need(Need::Understand(inst));
                }
                None if !self.is_deep && context.is_validator(inst) => {
                    self.need(Need::Understand(inst))
                }
                None => {}
            }
        }
    }

    fn understand(&mut self, context: &Context, inst: Inst) {
        let (function, aliases) = (context.function(), context.aliases());
        let (op, operands) = (function.op(inst), function.operands(inst));
        self.need(Need::Run(inst));
        if let Some((slot, _)) = context.flow.accesses.of(op) {
            operands.iter().for_each(|&stored| self.want(context, stored));
            return self.read(context, slot);
        }
        if let Some(slot) = context.implicit_read(inst) {
            self.read(context, slot);
            return self.need(Need::Holding(slot));
        }
        if matches!(op, Op::Call(_)) {
            return self.understand_call(context, inst);
        }
        if !is_interpreted(op) {
            return;
        }
        if matches!(op, Op::List | Op::Tuple | Op::Set | Op::Dict) && operands.len() > MAX_ITEMS {
            return;
        }
        operands.iter().for_each(|&operand| self.want(context, operand));
        if self.world == World::Likely && !self.is_deep && matches!(op, Op::Branch | Op::Next) {
            self.add_suggestions(context, inst);
        }
        let is_constant = |&value: &Value| function.constant_of(value).is_some();
        let observed = match op {
            Op::GetAttr(_) if is_kept_method(function, context.users(), inst) => operands,
            Op::GetAttr(_) if !function.result(inst).is_some_and(|it| self.wants(it)) => &[],
            Op::GetAttr(name) => {
                if function
                    .result(inst)
                    .is_some_and(|it| context.users().call_of(function, it).is_none())
                {
                    self.need(Need::Attribute(name));
                }
                operands
            }
            Op::Is | Op::IsNot if self.is_deep => {
                operands
                    .iter()
                    .filter(|it| !is_constant(it))
                    .for_each(|&it| self.need(Need::Evidence(aliases.class(it))));
                &[]
            }
            Op::Compare(_)
                if operands.iter().any(is_constant)
                    && !operands.iter().any(|&it| aliases.is_container(aliases.class(it))) =>
            {
                &[]
            }
            Op::In | Op::NotIn => &operands[1..],
            Op::SetItem | Op::ListAppend => &operands[..1],
            Op::Branch
            | Op::Is
            | Op::IsNot
            | Op::Tuple
            | Op::List
            | Op::ExceptionMatches
            | Op::SetAttr(_) => &[],
            _ if handles_exception(op) => {
                self.need(Need::Exceptions);
                &[]
            }
            _ => operands,
        };
        observed.iter().for_each(|&object| self.observe(context, object));
    }

    /// An outcome in doubt is likely after all if other tests leave no choice.
    fn add_suggestions(&mut self, context: &Context, test: Inst) {
        let (function, aliases) = (context.function(), context.aliases());
        if [EdgeKind::Done, EdgeKind::False, EdgeKind::True]
            .iter()
            .all(|&exit| context.doubt(test, exit).is_none())
        {
            return;
        }
        let mut about = if function.op(test) == Op::Branch {
            subjects(function, test)
        } else {
            function.operands(test).into()
        };
        // The iterable may be wrapped, as in `enumerate(range(n))`.
        for _ in 0..MAX_USES {
            let Some(value) = about.pop().filter(|&it| function.constant_of(it).is_none()) else {
                break;
            };
            self.need(Need::Evidence(aliases.class(value)));
            match function
                .defining_inst(value)
                .map(|it| (function.op(it), function.operands(it), it))
            {
                Some((Op::Iter, operands, _)) => about.extend_from_slice(operands),
                Some((Op::Call(_), operands, call)) => {
                    about.extend(operands[1..].iter().copied().chain(context.receiver(call)))
                }
                _ => {}
            }
        }
        // The other tests of a `while` tell whether it has been entered.
        if let Some(header) = context
            .loop_of(function.block_of(test))
            .filter(|_| function.origin(test).role == Role::LoopTest)
        {
            let shape = context.dominance();
            let body = shape
                .loops()
                .innermost_loop(shape.node(header))
                .map(|it| it.body())
                .unwrap_or_default();
            let tests = body
                .iter()
                .take(MAX_USES)
                .filter_map(|&node| function.terminator(shape.block(node)));
            let own = tests.filter(|&it| {
                function.origin(it).role == Role::LoopTest
                    && context.loop_of(function.block_of(it)) == Some(header)
            });
            own.for_each(|test| self.need(Need::Understand(test)));
        }
    }

    fn understand_call(&mut self, context: &Context, call: Inst) {
        let (facts, operands) = (context.call_facts(call), context.function().operands(call));
        let (arguments, receiver) = (&operands[1..], context.receiver(call));
        match context.intrinsic(&facts) {
            Some(Intrinsic::Exception) => {}
            Some(Intrinsic::IsInstance) => arguments.iter().for_each(|&it| self.want(context, it)),
            Some(_) => {
                arguments.iter().copied().chain(receiver).for_each(|it| self.observe(context, it))
            }
            None => {
                let has_result = context.function().result(call).is_some_and(|it| self.wants(it));
                let is_repeatable = has_result && context.is_repeatable(&facts);
                if is_repeatable {
                    self.want(context, operands[0]);
                }
                let is_in_loop =
                    || context.dominance().is_in_loop(context.function().block_of(call));
                if is_repeatable
                    && (context.aliases().has_twin(context.function(), call) || is_in_loop())
                {
                    self.need(Need::Disturbances);
                }
                let ways = context.ways(&facts).unwrap_or_default();
                if is_repeatable || !ways.is_empty() {
                    arguments
                        .iter()
                        .copied()
                        .chain(receiver)
                        .for_each(|it| self.observe(context, it));
                }
                for (condition, _) in ways.iter().flat_map(|way| &way.conditions) {
                    condition.any(&mut |part| (self.add_state_of(context, part), false).1);
                }
            }
        }
    }
}

impl Context<'_, '_> {
    /// An operand of a call: 0 is the receiver of a method, and the arguments follow.
    pub(super) fn operand(&self, call: Inst, number: u16) -> Option<Value> {
        if number == 0 {
            self.receiver(call)
        } else {
            self.function().operands(call).get(usize::from(number)).copied()
        }
    }

    /// Whether an instruction is a call that returns only for some arguments.
    pub(super) fn is_validator(&self, inst: Inst) -> bool {
        matches!(self.function().op(inst), Op::Call(_))
            && self
                .ways(&self.call_facts(inst))
                .is_some_and(|ways| ways.iter().all(|way| !way.conditions.is_empty()))
    }
}

//! Puts the values of SSA form back in their variables, so that the text has the user's names.
//!
//! The result is for the writer alone. Each read of a variable is one stand-in value, which a
//! `load_bound` at the entry gives and which alone keeps the variable's name. The writer spells it
//! wherever it is used.

mod homes;

use std::borrow::Cow;

use anabranch_ir::passes::Pass;
use anabranch_ir::{
    Block, Edge, EdgeKind, Form, Function, Inst, Op, Origin, Role, Value, Variable, Visibility,
};
use rustc_hash::{FxHashMap, FxHashSet};

use self::homes::{Homes, Point, is_marker};

/// Whether a function has been in SSA form.
pub(crate) fn has_named_values(function: &Function) -> bool {
    function.info.form == Form::Ssa
        || (0..function.value_count())
            .any(|it| function.value_variable(Value::from_index(it)).is_some())
}

/// The function for an analysis, which would take a stand-in to show that its variable is bound.
pub(crate) fn without_stand_ins(function: &Function) -> Cow<'_, Function> {
    let entry = function.insts(Block::ENTRY);
    let count = entry.iter().take_while(|&&it| function.origin(it).role == Role::Copy).count();
    let mut function = Cow::Borrowed(function);
    if count > 0 {
        function.to_mut().set_insts(Block::ENTRY, &entry[count..]);
    }
    function
}

/// What variables are known to hold. `None` is unbound.
type Held = FxHashMap<Variable, Option<Value>>;

struct Rewriter<'a> {
    function: &'a mut Function,
    homes: Homes,
    maybe_unbound: Vec<bool>,
    /// The values that may be an exception which `except … as` has bound.
    caught: FxHashSet<Value>,
    /// For each parameter, whether a check can tell if it is unbound.
    is_checked: Vec<bool>,
    stand_ins: Vec<Option<Value>>,
    stores: FxHashMap<Point, Vec<Value>>,
    /// The present block's new instructions.
    insts: Vec<Inst>,
    held: Held,
}

pub(crate) fn restore(function: &mut Function) {
    let owners = enter_ssa(function);
    drop_checked_copies(function);
    let is_named = |&it: &Variable| {
        function.variable(it).visibility != Visibility::Hidden
            || function.variable_name(it).starts_with('.')
    };
    let name = |value| owners[function.value_variable(value)?.index()].filter(is_named);
    let names: Vec<_> = (0..function.value_count()).map(Value::from_index).map(name).collect();
    let homes = Homes::new(function, &names);
    let mut stores: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for (index, store) in homes.stores.iter().enumerate() {
        store
            .iter()
            .for_each(|&point| stores.entry(point).or_default().push(Value::from_index(index)));
    }
    let mut rewriter = Rewriter {
        caught: caught_values(function),
        maybe_unbound: function.maybe_unbound_values(),
        is_checked: checked_parameters(function),
        stand_ins: vec![None; function.variable_count()],
        function,
        homes,
        stores,
        insts: Vec::new(),
        held: Held::default(),
    };
    rewriter.run();
}

/// Gives, for each variable, the one that it stands for. `out-of-ssa` makes hidden copies.
fn enter_ssa(function: &mut Function) -> Vec<Option<Variable>> {
    let mut owners: Vec<_> = function.variables().map(Some).collect();
    if function.info.form == Form::Slots {
        for &inst in function.blocks().flat_map(|block| function.insts(block)) {
            if let Op::LoadBound(slot) | Op::Peek(slot) = function.op(inst)
                && function.variable(slot).visibility == Visibility::Hidden
                && !function.variable_name(slot).starts_with('.')
            {
                owners[slot.index()] =
                    function.result(inst).and_then(|it| function.value_variable(it));
            }
        }
        // If the pass refuses, the variables stay as they are and no value can have one.
        if Pass::Ssa.run(function).is_err() {
            owners.fill(None);
        }
        // It leaves a block that only jumps on each edge that had copies.
        Pass::Cleanup.run(function).expect("it takes any form");
    }
    function.remove_unreachable_blocks();
    owners
}

/// A checked value is the same object as the unchecked one. Only its first use has to follow the
/// check. The markers of assignments go too, and those of exceptions, which their clauses hold.
fn drop_checked_copies(function: &mut Function) {
    let mut unchecked: Vec<Option<(Value, bool)>> = vec![None; function.value_count()];
    for block in function.blocks() {
        let mut insts = function.insts(block).to_vec();
        insts.retain(|&inst| !matches!(function.origin(inst).role, Role::Assignment | Role::Copy));
        function.set_insts(block, &insts);
        for inst in insts {
            let op = function.op(inst);
            for operand in function.operands_mut(inst) {
                if let Some((value, is_used)) = &mut unchecked[operand.index()]
                    && (is_marker(op) || std::mem::replace(is_used, true))
                {
                    *operand = *value;
                }
            }
            if let (Op::Check(variable), Some(result)) = (op, function.result(inst))
                && function.value_variable(function.operands(inst)[0]) == Some(variable)
            {
                unchecked[result.index()] = Some((function.operands(inst)[0], false));
                function.set_value_variable(result, None);
            }
            if op == Op::Keep {
                let is_caught = |&it: &Value| {
                    function.defining_inst(it).is_some_and(|it| function.op(it) == Op::Catch)
                };
                let kept: Vec<_> =
                    function.operands(inst).iter().copied().filter(|it| !is_caught(it)).collect();
                function.replace_inst(inst, if kept.is_empty() { Op::Nop } else { op }, &kept);
            }
        }
        for edge in 0..function.edges(block).len() {
            let target = function.edges(block)[edge].target;
            for index in 0..function.block_parameters(target).len() {
                let is_named =
                    function.value_variable(function.block_parameters(target)[index]).is_some();
                let argument = &mut function.arguments_mut(block, edge)[index];
                *argument = unchecked[argument.index()]
                    .filter(|it| it.1 || is_named)
                    .map_or(*argument, |it| it.0);
            }
        }
    }
}

fn caught_values(function: &Function) -> FxHashSet<Value> {
    let mut caught = FxHashSet::default();
    for block in function.blocks() {
        let first = function.insts(block)[0];
        caught.extend(function.results(first).filter(|_| function.op(first) == Op::Catch));
        for edge in function.edges(block) {
            for (&to, from) in
                function.block_parameters(edge.target).iter().zip(function.arguments(edge))
            {
                caught.extend(caught.contains(from).then_some(to));
            }
        }
    }
    caught
}

fn checked_parameters(function: &Function) -> Vec<bool> {
    let mut passes: Vec<(Value, Value)> = Vec::new();
    let mut pending = Vec::new();
    for block in function.blocks() {
        let checks = function
            .insts(block)
            .iter()
            .filter(|&&it| matches!(function.op(it), Op::Check(_) | Op::Restore(_)));
        pending.extend(checks.map(|&it| function.operands(it)[0]));
        for edge in function.edges(block) {
            passes.extend(
                function
                    .block_parameters(edge.target)
                    .iter()
                    .copied()
                    .zip(function.arguments(edge).iter().copied()),
            );
        }
    }
    passes.sort_unstable();
    let mut is_checked = vec![false; function.value_count()];
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut is_checked[value.index()], true) {
            let first = passes.partition_point(|it| it.0 < value);
            pending.extend(passes[first..].iter().take_while(|it| it.0 == value).map(|it| it.1));
        }
    }
    is_checked
}

impl Rewriter<'_> {
    fn run(&mut self) {
        let mut inherited: FxHashMap<Block, Held> = FxHashMap::default();
        let blocks: Vec<_> = self.function.blocks().collect();
        for &block in &blocks {
            self.held = inherited.remove(&block).unwrap_or_default();
            self.block(block);
            for edge in self.function.edges(block).iter().filter(|it| it.kind != EdgeKind::Unwind) {
                if self.homes.sources.get(edge.target.index()).is_some_and(|it| it.len() == 1)
                    && self.function.handler(block).is_some()
                {
                    inherited.insert(edge.target, self.held.clone());
                }
            }
        }
        for block in blocks {
            let parameters: Vec<_> = self
                .function
                .block_parameters(block)
                .iter()
                .copied()
                .filter(|&it| !self.is_passed_home(it))
                .collect();
            self.function.set_block_parameters(block, &parameters);
        }
        let stand_ins =
            self.stand_ins.iter().flatten().filter_map(|&it| self.function.defining_inst(it));
        let entry: Vec<_> =
            stand_ins.chain(self.function.insts(Block::ENTRY).iter().copied()).collect();
        self.function.set_insts(Block::ENTRY, &entry);
        for value in (0..self.homes.variables.len())
            .map(Value::from_index)
            .filter(|it| self.homes.variables[it.index()].is_some())
        {
            self.function.set_value_variable(value, None);
        }
        self.function.info.form = Form::Slots;
    }

    fn home(&self, value: Value) -> Option<Variable> {
        self.homes.variables.get(value.index()).copied().flatten()
    }

    /// The variable that holds a value at a place.
    fn home_at(&self, value: Value, point: Point) -> Option<Variable> {
        self.home(value)
            .filter(|_| self.homes.stores[value.index()].is_none_or(|store| point >= store))
    }

    fn is_passed_home(&self, parameter: Value) -> bool {
        self.home(parameter).is_some() && self.homes.stores[parameter.index()].is_none()
    }

    fn make(&mut self, op: Op, operands: &[Value], like: Inst) -> Inst {
        let mut origin: Origin = self.function.origin(like);
        (origin.role, origin.starts_statement) = (Role::Plain, false);
        self.function.make_inst(op, operands, origin)
    }

    fn add(&mut self, op: Op, operands: &[Value], like: Inst) -> Option<Value> {
        let inst = self.make(op, operands, like);
        self.insts.push(inst);
        self.function.result(inst)
    }

    /// A load of the variable that holds a value, which may be unbound.
    fn load(&mut self, value: Value, variable: Variable, like: Inst) -> Value {
        let op = if self.maybe_unbound[value.index()] {
            Op::Peek(variable)
        } else {
            Op::LoadBound(variable)
        };
        self.add(op, &[], like).expect("a load has a result")
    }

    fn stand_in(&mut self, variable: Variable) -> Value {
        let function = &mut *self.function;
        *self.stand_ins[variable.index()].get_or_insert_with(|| {
            let mut origin = Origin::default();
            origin.role = Role::Copy;
            let inst = function.make_inst(Op::LoadBound(variable), &[], origin);
            function.result(inst).expect("a load has a result")
        })
    }

    fn block(&mut self, block: Block) {
        let insts = self.function.insts(block).to_vec();
        let last = insts.len() - 1;
        for parameter in self.function.block_parameters(block) {
            self.homes.variables[parameter.index()].iter().for_each(|it| _ = self.held.remove(it));
        }
        for (index, &inst) in insts.iter().enumerate() {
            for value in self.stores.remove(&(block, index)).unwrap_or_default() {
                let variable = self.home(value).expect("it is stored there");
                let like = self.function.defining_inst(value).unwrap_or(inst);
                self.add(Op::Store(variable), &[value], like);
                self.held.insert(variable, Some(value));
            }
            if index == last {
                self.edges(block, inst, (block, insts.len()));
            }
            if is_marker(self.function.op(inst)) {
                let is_idle = |it: &Inst| {
                    matches!(self.function.op(*it), Op::Keep | Op::Release | Op::Const(_) | Op::Nop)
                };
                self.marker(
                    inst,
                    (block, index),
                    insts[index..last].iter().all(is_idle).then_some(block),
                );
            } else {
                self.instruction(inst, (block, index));
            }
        }
        let insts = std::mem::take(&mut self.insts);
        self.function.set_insts(block, &insts);
    }

    fn instruction(&mut self, inst: Inst, point: Point) {
        let (op, mut operands) = (self.function.op(inst), self.function.operands(inst).to_vec());
        let first = operands.first().and_then(|&it| self.home_at(it, point));
        match (op, first) {
            (Op::Argument(_), _)
                if self.function.result(inst).and_then(|it| self.home(it)).is_some() =>
            {
                return;
            }
            (Op::Check(variable), Some(home)) if home == variable => {
                self.function.replace_inst(inst, Op::Load(variable), &[])
            }
            (Op::Check(_) | Op::Restore(_), Some(home)) => {
                self.function.operands_mut(inst)[0] = self.load(operands[0], home, inst)
            }
            (Op::Truth, Some(home)) if self.is_carried(inst, operands[0]) => {
                let copy = self.add(Op::LoadBound(home), &[], inst).expect("a load has a result");
                self.carry(inst, operands[0], copy);
            }
            _ => {
                for operand in &mut operands {
                    *operand =
                        self.home_at(*operand, point).map_or(*operand, |it| self.stand_in(it));
                }
                self.function.operands_mut(inst).copy_from_slice(&operands);
            }
        }
        self.insts.push(inst);
    }

    /// The block of the branch that tests the result of a `truth`.
    fn branch_after(&self, truth: Inst) -> Block {
        let block = self.function.block_of(truth);
        if self.function.terminator(block) == Some(truth) {
            self.function.edges(block)[0].target
        } else {
            block
        }
    }

    /// Whether a tested value is also the result of an `and` or an `or`.
    fn is_carried(&self, truth: Inst, value: Value) -> bool {
        let function = &*self.function;
        let (block, result) = (self.branch_after(truth), function.result(truth));
        let passes = |edge: &Edge| {
            function.arguments(edge) == [value]
                && !self.is_passed_home(function.block_parameters(edge.target)[0])
        };
        function.terminator(block).is_some_and(|it| {
            function.op(it) == Op::Branch && function.operands(it).first().copied() == result
        }) && (block == function.block_of(truth) || self.homes.sources[block.index()].len() == 1)
            && function.edges(block).iter().any(passes)
    }

    fn carry(&mut self, truth: Inst, value: Value, copy: Value) {
        let block = self.branch_after(truth);
        self.function.operands_mut(truth)[0] = copy;
        for edge in 0..2 {
            let target = self.function.edges(block)[edge].target;
            if self.function.arguments_mut(block, edge) == [value]
                && !self.is_passed_home(self.function.block_parameters(target)[0])
            {
                self.function.arguments_mut(block, edge)[0] = copy;
            }
        }
    }

    /// Unbinds the variables whose values die here, unless that is about to happen in any case.
    /// `ending` is the marker's block, if nothing else happens before that ends.
    fn marker(&mut self, inst: Inst, point: Point, ending: Option<Block>) {
        let mut kept = Vec::new();
        for value in self.function.operands(inst).to_vec() {
            let Some(variable) = self.home_at(value, point) else {
                kept.push(value);
                continue;
            };
            let function = &*self.function;
            let is_replaced =
                self.homes.replaced.get(&(inst, value)).is_some_and(|it| self.home(it.0).is_some());
            let is_passed = |edge: &Edge| {
                let mut pairs =
                    function.block_parameters(edge.target).iter().zip(function.arguments(edge));
                pairs.any(|(&to, &from)| {
                    self.home(to) == Some(variable)
                        && self.is_passed_home(to)
                        && !self.maybe_unbound[from.index()]
                })
            };
            let leaves = |block: Block| {
                function.terminator(block).is_some_and(|it| {
                    // An exception and the frame that it leaves would hold each other.
                    matches!(function.op(it), Op::Return | Op::Unreachable)
                        || matches!(function.op(it), Op::Raise | Op::Reraise)
                            && !self.caught.contains(&value)
                })
            };
            let is_over = ending.is_some_and(|block| match function.edges(block) {
                [] => leaves(block),
                [edge] => edge.kind == EdgeKind::Next && is_passed(edge),
                _ => false,
            });
            if self.homes.deaths.contains(&(inst, value))
                && !is_replaced
                && !is_over
                && self.held.insert(variable, None) != Some(None)
            {
                self.add(Op::Clear(variable), &[], inst);
            }
        }
        if !kept.is_empty() {
            self.function.replace_inst(inst, self.function.op(inst), &kept);
            self.insts.push(inst);
        }
    }

    /// Puts arguments in their parameters' variables: before a jump or an instruction that raises,
    /// and otherwise on the edge.
    fn edges(&mut self, block: Block, last: Inst, end: Point) {
        for index in 0..self.function.edges(block).len() {
            let edge = self.function.edges(block)[index];
            let pairs = self
                .function
                .block_parameters(edge.target)
                .iter()
                .copied()
                .zip(self.function.arguments(&edge).iter().copied());
            let (mut copies, plain): (Vec<_>, Vec<_>) =
                pairs.partition(|it| self.is_passed_home(it.0));
            let is_unbound = |it: Value| {
                self.function
                    .defining_inst(it)
                    .is_some_and(|it| self.function.op(it) == Op::Unbound)
            };
            copies.retain(|&(to, from)| {
                let wanted = Some(from).filter(|&it| !is_unbound(it));
                let is_there = self.home_at(from, end) == self.home(to)
                    || self.home(to).and_then(|it| self.held.get(&it)) == Some(&wanted);
                !is_there && (wanted.is_some() || self.is_checked[to.index()])
            });
            let needs_load = plain.iter().any(|it| {
                self.home_at(it.1, end).is_some()
                    && (self.maybe_unbound[it.1.index()] || !copies.is_empty())
            });
            let is_free = |it: &(Value, Value)| {
                self.home(it.0)
                    .is_some_and(|home| !self.homes.is_claimed_at_end(self.function, home, block))
            };
            let is_here = self.function.op(last) == Op::Jump
                || edge.kind == EdgeKind::Unwind && copies.iter().all(is_free);
            if is_here || copies.is_empty() && !needs_load {
                let arguments = self.copy(&copies, &plain, end, last);
                self.function.set_arguments(block, index, &arguments);
                continue;
            }
            let (outer, held) = (std::mem::take(&mut self.insts), self.held.clone());
            let (arguments, middle) =
                (self.copy(&copies, &plain, end, last), self.function.split_edge(block, index));
            self.insts.push(self.function.insts(middle)[0]);
            self.function.set_insts(middle, &std::mem::replace(&mut self.insts, outer));
            self.function.set_arguments(middle, 0, &arguments);
            self.held = held;
        }
    }

    /// Makes the copies, all at once, and gives the arguments that are left.
    fn copy(
        &mut self,
        copies: &[(Value, Value)],
        plain: &[(Value, Value)],
        end: Point,
        like: Inst,
    ) -> Vec<Value> {
        let start = self.insts.len();
        let read = |this: &mut Self, value: Value, at_once: bool| match (
            this.home_at(value, end),
            this.function.defining_inst(value),
        ) {
            (Some(home), _) if at_once || this.maybe_unbound[value.index()] => {
                this.load(value, home, like)
            }
            (Some(home), _) => this.stand_in(home),
            (_, Some(it)) if at_once && matches!(this.function.op(it), Op::Const(_)) => {
                this.add(this.function.op(it), &[], like).expect("it has a result")
            }
            _ => value,
        };
        let arguments = plain.iter().map(|it| read(self, it.1, !copies.is_empty())).collect();
        let is_overwritten = |this: &Self, from: Value| {
            this.home_at(from, end)
                .is_some_and(|home| copies.iter().any(|it| this.home(it.0) == Some(home)))
        };
        let is_parallel = copies.iter().any(|it| {
            is_overwritten(self, it.1)
                || self.home(it.1).is_none() && self.function.constant_of(it.1).is_none()
        });
        for group in copies.chunks(if is_parallel { usize::MAX } else { 1 }) {
            let values: Vec<_> = group.iter().map(|it| read(self, it.1, true)).collect();
            for (&(to, from), value) in group.iter().zip(values) {
                let variable = self.home(to).expect("it has one");
                let is_unbound = self
                    .function
                    .defining_inst(from)
                    .is_some_and(|it| self.function.op(it) == Op::Unbound);
                match (is_unbound, self.maybe_unbound[from.index()]) {
                    (true, _) => self.add(Op::Clear(variable), &[], like),
                    (_, true) => self.add(Op::Restore(variable), &[value], like),
                    _ => self.add(Op::Store(variable), &[value], like),
                };
                self.held.insert(variable, Some(from).filter(|_| !is_unbound));
            }
        }
        if !is_parallel && plain.is_empty() {
            self.move_up(start, copies);
        }
        arguments
    }

    /// Moves the copies from `start` on to before the expression that they would interrupt.
    fn move_up(&mut self, start: usize, copies: &[(Value, Value)]) {
        let function = &*self.function;
        let is_target =
            |variable: Variable| copies.iter().any(|it| self.home(it.0) == Some(variable));
        let reads_target = |&value: &Value| {
            function
                .defining_inst(value)
                .and_then(|it| function.op(it).variable())
                .is_some_and(is_target)
        };
        // An old value that is still held would be freed too soon.
        let is_passed = |&&inst: &&Inst| {
            function.result(inst).is_some()
                && !matches!(function.op(inst), Op::Catch | Op::PushHandled | Op::Argument(_))
                && !function.op(inst).variable().is_some_and(is_target)
                && !function.operands(inst).iter().any(reads_target)
        };
        let count = self.insts[..start].iter().rev().take_while(is_passed).count();
        self.insts[start - count..].rotate_left(count);
    }
}

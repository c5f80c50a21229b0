//! Proves that a released function frees each reference exactly once, and never before a use.
//!
//! It follows, for each variable and value, the set of states that it has on some path. What an
//! instruction does to one state does not depend on the others, so the fixed point covers every
//! path. It shares no code with the pass. An exception that leaves the function with no edge frees
//! whatever is held, and needs no proof.

use std::collections::{BTreeMap, BTreeSet};

use anabranch::ir::lifetimes::Holder;
use anabranch::ir::{Block, Edge, EdgeKind, Function, Inst, Op, Printer, Storage};

/// It has a reference, which must be freed.
const HELD: u8 = 1;
/// It is unbound.
const EMPTY: u8 = 2;
/// It is an object that needs no reference.
const BORROWED: u8 = 4;
/// It was freed, or is not defined yet.
const GONE: u8 = 8;
/// A check has just found it unbound, so it may be released or not.
const EXCUSED: u8 = 16;

/// What is missing is `GONE`.
type States = BTreeMap<Holder, u8>;

pub(crate) fn check(function: &Function) -> Result<(), String> {
    let checker = Checker { function, later: mentioned_later(function) };
    let at_start = function.variables().filter(|&it| is_tracked(function, it)).map(|variable| {
        let is_passed = function.variable(variable).parameter.is_some();
        (Holder::Variable(variable), if is_passed { HELD } else { EMPTY })
    });
    let mut entries = vec![None; function.block_count()];
    entries[0] = Some(at_start.collect::<States>());
    let mut pending = BTreeSet::from([Block::ENTRY]);
    while let Some(block) = pending.pop_first() {
        let entry = entries[block.index()].clone().expect("it was reached");
        for (target, states) in checker.cross(block, entry, &mut |_| {}) {
            let joined =
                entries[target.index()].as_ref().map_or(states.clone(), |it| join(it, &states));
            if entries[target.index()].replace(joined) != entries[target.index()] {
                pending.insert(target);
            }
        }
    }
    let mut fault = None;
    for (block, entry) in function.blocks().zip(entries) {
        let entry = entry.ok_or(format!("{block} is unreachable"))?;
        checker
            .cross(block, entry, &mut |found| _ = fault.get_or_insert(format!("{block}: {found}")));
    }
    fault.map_or(Ok(()), Err)
}

fn is_tracked(function: &Function, variable: anabranch::ir::Variable) -> bool {
    let info = function.variable(variable);
    info.storage == Storage::Local && !info.pinned
}

fn state(states: &States, holder: Holder) -> u8 {
    states.get(&holder).copied().unwrap_or(GONE)
}

fn join(a: &States, b: &States) -> States {
    a.keys().chain(b.keys()).map(|&holder| (holder, state(a, holder) | state(b, holder))).collect()
}

/// The variable that an instruction reads or writes, if its lifetime is the function's own
/// business.
fn slot(function: &Function, op: Op) -> Option<Holder> {
    let variable =
        op.variable().filter(|&it| !matches!(op, Op::Check(_)) && is_tracked(function, it));
    variable.map(Holder::Variable)
}

/// For each block, what it or a later one names before giving it a new content. Releases count.
fn mentioned_later(function: &Function) -> Vec<BTreeSet<Holder>> {
    let mut later = vec![BTreeSet::new(); function.block_count()];
    loop {
        let mut changed = false;
        for block in function.blocks().rev() {
            let mut live = BTreeSet::new();
            for edge in function.edges(block) {
                live.extend(&later[edge.target.index()]);
                live.extend(function.arguments(edge).iter().copied().map(Holder::Value));
            }
            for &inst in function.insts(block).iter().rev() {
                let op = function.op(inst);
                function.results(inst).for_each(|result| _ = live.remove(&Holder::Value(result)));
                live.extend(function.operands(inst).iter().copied().map(Holder::Value));
                match (slot(function, op), op) {
                    (Some(slot), Op::Store(_) | Op::Restore(_)) => _ = live.remove(&slot),
                    (slot, _) => live.extend(slot),
                }
            }
            for &parameter in function.block_parameters(block) {
                live.remove(&Holder::Value(parameter));
            }
            changed |= live != later[block.index()];
            later[block.index()] = live;
        }
        if !changed {
            return later;
        }
    }
}

struct Checker<'a> {
    function: &'a Function,
    later: Vec<BTreeSet<Holder>>,
}

type Report<'a> = &'a mut dyn FnMut(String);

impl Checker<'_> {
    /// The states on each edge of a block.
    fn cross(&self, block: Block, mut states: States, report: Report<'_>) -> Vec<(Block, States)> {
        let function = self.function;
        let (&last, body) = function.insts(block).split_last().expect("blocks are not empty");
        body.iter().for_each(|&inst| self.step(inst, &mut states, report));
        let mut failed = states.clone();
        self.step(last, &mut states, report);
        if function.edges(block).is_empty() {
            function.operands(last).iter().for_each(|&it| _ = states.remove(&Holder::Value(it)));
            for (holder, _) in states.iter().filter(|&(_, state)| state & HELD != 0) {
                report(format!("{holder:?} is still held at the exit"));
            }
        }
        let mut follow = |(index, edge): (usize, &Edge)| {
            match (function.op(last), slot(function, function.op(last)), edge.kind) {
                (Op::Load(_) | Op::Delete(_), Some(slot), EdgeKind::Unwind) => {
                    failed.insert(slot, EMPTY);
                }
                (Op::Check(_), _, EdgeKind::Unwind) => {
                    let operand = Holder::Value(function.operands(last)[0]);
                    failed
                        .entry(operand)
                        .and_modify(|it| *it = if *it & HELD != 0 { EXCUSED } else { *it });
                }
                _ => {}
            }
            let has_succeeded = index == 0 && edge.kind != EdgeKind::Unwind;
            (edge.target, self.follow(edge, if has_succeeded { &states } else { &failed }, report))
        };
        function.edges(block).iter().enumerate().map(&mut follow).collect()
    }

    fn follow(&self, edge: &Edge, states: &States, report: Report<'_>) -> States {
        let (function, later) = (self.function, &self.later[edge.target.index()]);
        let arguments: Vec<_> =
            function.arguments(edge).iter().copied().map(Holder::Value).collect();
        let mut entry = States::new();
        for (&holder, &state) in states {
            if later.contains(&holder) {
                entry.insert(holder, state);
            } else if state & HELD != 0 && !arguments.contains(&holder) {
                report(format!("{holder:?} is lost on the way to {}", edge.target));
            }
        }
        for (&argument, &parameter) in arguments.iter().zip(function.block_parameters(edge.target))
        {
            if state(states, argument) & GONE != 0 {
                report(format!("{argument:?} is passed to {} after it is freed", edge.target));
            }
            entry.insert(Holder::Value(parameter), state(states, argument));
        }
        entry
    }

    /// Carries the states over an instruction that does not raise.
    fn step(&self, inst: Inst, states: &mut States, report: Report<'_>) {
        let function = self.function;
        let op = function.op(inst);
        let mut require = |holds: bool, fault: &str| {
            if !holds {
                report(format!("`{}` {fault}", Printer::new(function).inst(inst)));
            }
        };
        let operands = function.operands(inst).iter().copied().map(Holder::Value);
        let slot = slot(function, op);
        let content = slot.map_or(HELD | EMPTY, |slot| state(states, slot));
        let is_overwritten = matches!(op, Op::Store(_) | Op::Restore(_));
        for holder in
            operands.clone().chain(slot.filter(|_| !is_overwritten && !matches!(op, Op::Clear(_))))
        {
            require(state(states, holder) & GONE == 0, "comes after a release");
        }
        require(
            !(is_overwritten && slot.is_some() && content & HELD != 0),
            "overwrites a reference",
        );
        require(op != Op::Keep, "is left over");

        match (op, slot, operands.clone().next()) {
            (Op::Release, _, Some(holder)) | (Op::ReleaseVariable(_), Some(holder), _) => {
                require(state(states, holder) & (HELD | EXCUSED) != 0, "frees nothing on any path");
                states.insert(holder, if slot.is_some() { GONE | EMPTY } else { GONE });
            }
            (Op::Store(_), Some(slot), _) => _ = states.insert(slot, HELD),
            (Op::Restore(_), Some(slot), Some(value)) => {
                let given = state(states, value);
                let held = if given & (HELD | BORROWED) != 0 { HELD } else { 0 };
                states.insert(slot, given & (EMPTY | EXCUSED) | held);
            }
            (Op::Delete(_) | Op::Clear(_) | Op::Argument(_), Some(slot), _) => {
                states.insert(slot, EMPTY);
            }
            _ => {}
        }
        let given = match op {
            Op::Unbound => EMPTY,
            Op::Peek(_) => content,
            Op::Const(_) | Op::PushHandled => BORROWED,
            _ if op.properties().gives_bool() => BORROWED,
            _ => HELD,
        };
        states.extend(function.results(inst).map(|result| (Holder::Value(result), given)));
    }
}

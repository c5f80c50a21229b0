//! Decides which values can live in the variables that they are named after.
//!
//! A value claims its variable from where it is stored to its last use. One whose claim would
//! overlap an earlier one stays a plain value.

use anabranch_ir::{Block, Definition, Function, Inst, Op, Storage, Value, Variable, Visibility};
use rustc_hash::{FxHashMap, FxHashSet};

/// How far a store is looked for after the instruction that makes its value.
const FURTHEST_STORE: usize = 48;

/// The place just before the instruction at an index of a block. Blocks are in reverse postorder.
pub(super) type Point = (Block, usize);

pub(super) struct Homes {
    /// For each value.
    pub(super) variables: Vec<Option<Variable>>,
    /// For each value that has a home, where it is put there. It is `None` for a parameter that is
    /// passed there, and for an argument.
    pub(super) stores: Vec<Option<Point>>,
    /// The markers for a value that a store replaces, each with the new value and its store.
    pub(super) replaced: FxHashMap<(Inst, Value), (Value, Point)>,
    /// The markers after which their value is dead.
    pub(super) deaths: FxHashSet<(Inst, Value)>,
    /// For each variable and block, the stretches of indices that are claimed.
    claims: FxHashMap<(Variable, Block), Vec<(usize, usize)>>,
    pub(super) sources: Vec<Vec<Block>>,
}

pub(super) fn is_marker(op: Op) -> bool {
    matches!(op, Op::Keep | Op::Release)
}

impl Homes {
    /// `names` has the variable that each value would like.
    pub(super) fn new(function: &Function, names: &[Option<Variable>]) -> Self {
        let mut homes = Self {
            variables: vec![None; function.value_count()],
            stores: vec![None; function.value_count()],
            replaced: FxHashMap::default(),
            deaths: FxHashSet::default(),
            claims: FxHashMap::default(),
            sources: vec![Vec::new(); function.block_count()],
        };
        let mut uses: Vec<Vec<Point>> = vec![Vec::new(); function.value_count()];
        let mut places = vec![0; function.inst_count()];
        let mut is_carried = vec![false; function.value_count()];
        for block in function.blocks() {
            let insts = function.insts(block);
            for (index, &inst) in insts.iter().enumerate() {
                places[inst.index()] = index;
                function.operands(inst).iter().for_each(|it| uses[it.index()].push((block, index)));
            }
            for edge in function.edges(block) {
                homes.sources[edge.target.index()].push(block);
                for (argument, parameter) in
                    function.arguments(edge).iter().zip(function.block_parameters(edge.target))
                {
                    uses[argument.index()].push((block, insts.len()));
                    let is_unbound = function
                        .defining_inst(*argument)
                        .is_some_and(|it| function.op(it) == Op::Unbound);
                    is_carried[parameter.index()] |= names[argument.index()]
                        == names[parameter.index()]
                        || is_unbound
                        || edge.target <= block
                        || function.op(function.insts(edge.target)[0]) == Op::Catch;
                }
            }
        }
        let maybe_unbound = function.maybe_unbound_values();
        let is_private = |&it: &Variable| {
            function.variable(it).storage == Storage::Local && !function.variable(it).pinned
        };
        let mut wishes = Vec::new();
        for value in (0..function.value_count()).map(Value::from_index) {
            let Some(variable) = names[value.index()].filter(is_private) else { continue };
            let (rank, store) = match function.definition(value) {
                // The result of `a if b else c` is stored where its ways meet.
                Definition::Parameter(block)
                    if !is_carried[value.index()]
                        && !maybe_unbound[value.index()]
                        && function.block_parameters(block).len() == 1 =>
                {
                    (1, homes.find_store(function, names, value, (block, 0), &uses[value.index()]))
                }
                Definition::Parameter(_) => (0, None),
                Definition::Result(inst) => match function.op(inst) {
                    Op::Argument(own) if own == variable => (0, None),
                    Op::Argument(_) | Op::Catch | Op::Unbound | Op::Peek(_) => continue,
                    op => {
                        let Some(start) =
                            homes.after(function, (function.block_of(inst), places[inst.index()]))
                        else {
                            continue;
                        };
                        let Some(store) =
                            homes.find_store(function, names, value, start, &uses[value.index()])
                        else {
                            continue;
                        };
                        (1 + u8::from(matches!(op, Op::Const(_))), Some(store))
                    }
                },
            };
            if rank == 0 || store.is_some() {
                wishes.push((rank, value, variable, store));
            }
        }
        wishes.sort_by_key(|it| it.0);
        for (_, value, variable, store) in wishes {
            if homes.claim(function, value, variable, store, &uses[value.index()]) {
                (homes.variables[value.index()], homes.stores[value.index()]) =
                    (Some(variable), store);
            }
        }
        homes
    }

    /// The place after an instruction, if only that leads there.
    fn after(&self, function: &Function, (block, index): Point) -> Option<Point> {
        if index + 1 < function.insts(block).len() {
            return Some((block, index + 1));
        }
        let edge = function
            .edges(block)
            .first()
            .filter(|_| function.op(function.insts(block)[index]) != Op::Branch)?;
        (self.sources[edge.target.index()].len() == 1
            && edge.target > block
            && function.arguments(edge).is_empty())
        .then_some((edge.target, 0))
    }

    /// Where the value was stored: once it is whole, and where the variable's old value goes.
    fn find_store(
        &mut self,
        function: &Function,
        names: &[Option<Variable>],
        value: Value,
        start: Point,
        uses: &[Point],
    ) -> Option<Point> {
        let inst_at = |(block, index): Point| function.insts(block).get(index).copied();
        let builds = |inst: Inst| {
            let op = function.op(inst);
            function.operands(inst).first() == Some(&value)
                && matches!(
                    op,
                    Op::ListAppend
                        | Op::ListExtend
                        | Op::SetAdd
                        | Op::SetUpdate
                        | Op::DictUpdate
                        | Op::SetFunction(_)
                )
        };
        let (mut store, mut at, mut is_adjacent) = (start, Some(start), true);
        let mut steps = 0;
        while let Some((point, inst)) =
            at.zip(at.and_then(inst_at)).filter(|_| steps < FURTHEST_STORE)
        {
            let (op, operands) = (function.op(inst), function.operands(inst));
            at = self.after(function, point);
            steps += 1;
            if builds(inst) {
                (store, is_adjacent, steps) = (at?, true, 0);
            } else if operands.contains(&value)
                || function.results(inst).any(|it| names[it.index()] == names[value.index()])
                || at.is_some_and(|it| it.1 == 0)
                    && uses.binary_search(&(point.0, point.1 + 1)).is_ok()
            {
                break;
            } else if is_marker(op) {
                let old = operands.iter().find(|it| names[it.index()] == names[value.index()]);
                if let Some(&old) = old.filter(|&&old| !self.replaced.contains_key(&(inst, old))) {
                    store = if is_adjacent { store } else { point };
                    self.replaced.insert((inst, old), (value, store));
                    break;
                }
            } else if let Some(done) =
                self.end_of_comprehension(function, value, point).filter(|_| is_adjacent)
            {
                (store, at, steps) = (done, Some(done), 0);
            } else {
                is_adjacent &= matches!(op, Op::Jump | Op::Nop);
            }
        }
        let is_early = |&&point: &&Point| {
            point < store
                && inst_at(point).is_none_or(|it| {
                    !builds(it) && !matches!(function.op(it), Op::SetItem | Op::Keep)
                })
        };
        (!uses.iter().any(|it| is_early(&it) || it >= &store && inst_at(*it).is_some_and(builds)))
            .then_some(store)
    }

    /// If the instruction enters the loop that fills `value`, the place after that loop.
    fn end_of_comprehension(
        &self,
        function: &Function,
        value: Value,
        (block, index): Point,
    ) -> Option<Point> {
        let is_empty = |&it: &Inst| {
            matches!(function.op(it), Op::List | Op::Set | Op::Dict)
                && function.operands(it).is_empty()
        };
        function
            .defining_inst(value)
            .filter(is_empty)
            .filter(|_| function.op(function.insts(block)[index]) == Op::Jump)?;
        let header = function.edges(block)[0].target;
        let &[next] = function.insts(header) else { return None };
        let mut item = function
            .result(next)
            .filter(|_| matches!(function.op(next), Op::Next | Op::AsyncNext))?;
        for &inst in function.insts(function.edges(header)[0].target).iter().take(4) {
            if matches!(function.op(inst), Op::Unpack(_) | Op::UnpackStar(..))
                && function.operands(inst) == [item]
            {
                item = function.result(inst)?;
            }
        }
        let done = function.edges(header)[1].target;
        let is_inner = function.variable(function.value_variable(item)?).visibility
            == Visibility::Comprehension;
        (is_inner && self.sources[done.index()].len() == 1).then_some((done, 0))
    }

    /// Claims the variable for as long as the value lives, unless some of that is taken.
    fn claim(
        &mut self,
        function: &Function,
        value: Value,
        variable: Variable,
        store: Option<Point>,
        uses: &[Point],
    ) -> bool {
        let origin = match function.definition(value) {
            Definition::Parameter(block) => block,
            Definition::Result(inst) => function.block_of(inst),
        };
        let start = store.unwrap_or((origin, 0));
        // A stretch ends at its last use. One that goes on past a block ends at `usize::MAX`.
        let mut ends: FxHashMap<Block, (usize, bool)> =
            FxHashMap::from_iter([(start.0, (start.1, false))]);
        let (mut pending, mut markers) = (Vec::new(), Vec::new());
        for &(block, index) in uses.iter().filter(|&&point| point >= start) {
            let marker =
                function.insts(block).get(index).copied().filter(|&it| is_marker(function.op(it)));
            // The clean-up of a comprehension holds its result, which is not stored yet.
            if marker.is_some()
                && start.0 != origin
                && function.op(function.insts(block)[0]) == Op::Catch
                && self.is_display(function, value)
            {
                continue;
            }
            markers.extend(marker.map(|it| (it, block, index)));
            let replacer = marker.and_then(|it| self.replaced.get(&(it, value)));
            pending.push(
                replacer.map_or((block, (index, true)), |&(_, store)| (store.0, (store.1, false))),
            );
        }
        let mut entered = FxHashSet::from_iter([start.0]);
        while let Some((block, index)) = pending.pop() {
            ends.entry(block).and_modify(|end| *end = index.max(*end)).or_insert(index);
            if entered.insert(block) {
                if block == Block::ENTRY || block == origin {
                    return false;
                }
                pending.extend(
                    self.sources[block.index()].iter().map(|&source| (source, (usize::MAX, true))),
                );
            }
        }
        // Each instruction has three moments: a replaced value dies, a new one is stored, it reads.
        let stretch = |block: Block, (end, is_read): (usize, bool)| {
            let from = if block == start.0 && store.is_some() { 3 * start.1 + 1 } else { 0 };
            (from, end.saturating_mul(3).saturating_add(2 * usize::from(is_read)).max(from))
        };
        let overlaps = |(&block, &end): (&Block, &(usize, bool))| {
            let (from, to) = stretch(block, end);
            self.claims
                .get(&(variable, block))
                .is_some_and(|all| all.iter().rev().any(|it| it.0 <= to && from <= it.1))
        };
        if ends.iter().any(overlaps) {
            return false;
        }
        self.deaths.extend(
            markers
                .into_iter()
                .filter(|it| ends.get(&it.1).is_none_or(|end| end.0 <= it.2))
                .map(|it| (it.0, value)),
        );
        ends.into_iter().for_each(|(block, end)| {
            self.claims.entry((variable, block)).or_default().push(stretch(block, end))
        });
        true
    }

    fn is_display(&self, function: &Function, value: Value) -> bool {
        function.defining_inst(value).is_some_and(|it| {
            matches!(function.op(it), Op::List | Op::Set | Op::Dict)
                && function.operands(it).is_empty()
        })
    }

    /// Whether any value has the variable at the last instruction of a block, or after it.
    pub(super) fn is_claimed_at_end(
        &self,
        function: &Function,
        variable: Variable,
        block: Block,
    ) -> bool {
        let last = 3 * (function.insts(block).len() - 1) + 1;
        self.claims.get(&(variable, block)).is_some_and(|all| all.iter().any(|it| it.1 >= last))
    }
}

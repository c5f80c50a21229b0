//! What each loop carries from one round to the next, and which of that is a reduction.

use anabranch_graph::{DominatorTree, Loop, LoopForest};
use rustc_hash::{FxHashMap, FxHashSet};

use super::liveness::Liveness;
use super::places::{Place, Places, instructions};
use super::solver::solve;
use crate::keyword::keywords;
use crate::{BinaryOp, Block, Function, Inst, Op, Value};

keywords! {
    /// How a reduction takes in each round's contribution.
    #[non_exhaustive]
    pub enum Reduction {
        /// `+`, or `-` with the running value on the left.
        Add = "add",
        /// `*`, or `/` with the running value on the left.
        Multiply = "mul",
        /// `&`
        And = "and",
        /// `|`
        Or = "or",
        /// `^`
        Xor = "xor",
        /// A call of the global or builtin `min`.
        Min = "min",
        /// A call of the global or builtin `max`.
        Max = "max",
    }
}

/// The variables of one loop.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoopVariables {
    /// The loop's header.
    pub header: Block,
    /// The places that the loop writes and that are live at its header. In SSA form they are the
    /// header's parameters, but for those that only prolong a lifetime.
    pub carried: Vec<Place>,
    /// The carried places that the loop reads only to update them, always in the same way.
    /// Whether that way is associative depends on types, which are not known here.
    pub reductions: Vec<(Place, Reduction)>,
}

/// The variables of each loop, in the order of [`LoopForest::loops`] on [`Function::graph`].
pub fn loop_variables(function: &Function) -> Vec<LoopVariables> {
    let graph = function.graph();
    let (forest, tree) = (LoopForest::new(&graph), DominatorTree::new(&graph));
    let places = Places::new(function);
    let liveness = Liveness(&places);
    let solution = solve(function, &liveness).expect("there is no visit limit");
    let mut cursor = solution.cursor();
    let read = values_read(function);
    let readers = reading_blocks(function, &read);
    let describe = |region: Loop<'_>| {
        let body = Body::new(&places, region);
        let live = cursor.before(body.header).cloned().unwrap_or_default();
        let parameters = function.block_parameters(body.header).iter().copied();
        let changed = parameters.filter(|&value| read[value.index()] && body.replaces(value));
        let changed = places.versions(changed).map(|(place, _)| place);
        let mut carried: Vec<_> = body.writes.keys().copied().chain(changed).collect();
        if body.runs_code {
            carried.extend(places.written_by_nested.iter().map(|it| places.numbering.place(it)));
        }
        carried.retain(|&place| live.contains(places.index(place)));
        carried.sort_unstable();
        carried.dedup();
        // The code after the loop may see what the value was before its last update.
        let leaks = |update: Inst, old: Value| {
            let block = function.block_of(update);
            let is_last = function.terminator(block) == Some(update);
            let after = if is_last { function.edges(block)[0].target } else { block };
            list(&readers, old).iter().any(|&(at, target)| {
                !region.contains(target.as_u32()) && tree.dominates(after.as_u32(), at.as_u32())
            })
        };
        let reduction = |&place: &Place| Some((place, body.reduction(place, leaks)?));
        let reductions = carried.iter().filter_map(reduction).collect();
        LoopVariables { header: body.header, carried, reductions }
    };
    forest.loops().map(describe).collect()
}

/// For each value, whether more than a lifetime marker uses it or a parameter that it is passed to.
fn values_read(function: &Function) -> Vec<bool> {
    let mut passed = FxHashMap::<Value, Vec<Value>>::default();
    for edge in function.blocks().flat_map(|block| function.edges(block)) {
        let parameters = function.block_parameters(edge.target);
        for (&argument, &parameter) in function.arguments(edge).iter().zip(parameters) {
            passed.entry(parameter).or_default().push(argument);
        }
    }
    let readers = instructions(function).filter(|&it| !function.op(it).marks_lifetime());
    let mut pending: Vec<_> = readers.flat_map(|inst| function.operands(inst)).collect();
    let mut read = vec![false; function.value_count()];
    while let Some(&value) = pending.pop() {
        if !std::mem::replace(&mut read[value.index()], true) {
            pending.extend(list(&passed, value));
        }
    }
    read
}

/// For each value, the blocks that read it, each with itself or the block that it passes it to.
fn reading_blocks(function: &Function, read: &[bool]) -> FxHashMap<Value, Vec<(Block, Block)>> {
    let mut blocks = FxHashMap::<_, Vec<_>>::default();
    for block in function.blocks() {
        let readers = function.insts(block).iter().filter(|&&it| !function.op(it).marks_lifetime());
        for &operand in readers.flat_map(|&it| function.operands(it)) {
            blocks.entry(operand).or_default().push((block, block));
        }
        for edge in function.edges(block) {
            let pairs = function.arguments(edge).iter().zip(function.block_parameters(edge.target));
            for (&argument, _) in pairs.filter(|it| read[it.1.index()]) {
                blocks.entry(argument).or_default().push((block, edge.target));
            }
        }
    }
    blocks
}

enum Use {
    Operand(Inst),
    /// It is passed to this parameter of a block of the loop.
    Argument(Value),
}

/// The uses and writes inside one loop.
struct Body<'a> {
    places: &'a Places<'a>,
    header: Block,
    runs_code: bool,
    reads: FxHashMap<Place, Vec<Inst>>,
    writes: FxHashMap<Place, Vec<Inst>>,
    uses: FxHashMap<Value, Vec<Use>>,
    /// What the loop's own edges pass to each parameter.
    passed: FxHashMap<Value, Vec<Value>>,
}

impl<'a> Body<'a> {
    fn new(places: &'a Places<'a>, region: Loop<'_>) -> Self {
        let function = places.function;
        let mut body = Self {
            places,
            header: Block::from_u32(region.header()),
            runs_code: false,
            reads: FxHashMap::default(),
            writes: FxHashMap::default(),
            uses: FxHashMap::default(),
            passed: FxHashMap::default(),
        };
        for block in region.body().iter().copied().map(Block::from_u32) {
            for &inst in function.insts(block) {
                body.runs_code |= places.outside(inst).is_some();
                if let Some(place) = places.read(inst) {
                    body.reads.entry(place).or_default().push(inst);
                }
                if let Some((place, _)) = places.written(inst) {
                    body.writes.entry(place).or_default().push(inst);
                }
                for &operand in function.operands(inst) {
                    body.uses.entry(operand).or_default().push(Use::Operand(inst));
                }
            }
            for edge in
                function.edges(block).iter().filter(|it| region.contains(it.target.as_u32()))
            {
                let parameters = function.block_parameters(edge.target);
                for (&argument, &parameter) in function.arguments(edge).iter().zip(parameters) {
                    body.uses.entry(argument).or_default().push(Use::Argument(parameter));
                    body.passed.entry(parameter).or_default().push(argument);
                }
            }
        }
        body
    }

    /// Whether a back edge passes a parameter of the header anything but itself.
    fn replaces(&self, parameter: Value) -> bool {
        list(&self.passed, parameter).iter().any(|&argument| argument != parameter)
    }

    /// Follows the running value of `place` through the loop, to see that nothing else sees it.
    fn reduction(&self, place: Place, leaks: impl Fn(Inst, Value) -> bool) -> Option<Reduction> {
        let (places, function) = (self.places, self.places.function);
        if places.during_call.reads.contains(places.index(place)) {
            return None;
        }
        let mut pending = match place {
            Place::Value(parameter) => vec![parameter],
            _ => list(&self.reads, place)
                .iter()
                .map(|&i| function.result(i))
                .collect::<Option<_>>()?,
        };
        let (mut running, mut updates) = (FxHashSet::default(), Vec::new());
        while let Some(value) = pending.pop() {
            if !running.insert(value) {
                continue;
            }
            for usage in list(&self.uses, value) {
                match *usage {
                    Use::Argument(parameter) => pending.push(parameter),
                    Use::Operand(inst) => match (function.op(inst), places.written(inst)) {
                        (_, Some((written, _))) if written == place => {}
                        (op, _) if op.marks_lifetime() => {}
                        (Op::Check(_), _) => pending.extend(function.result(inst)),
                        _ if leaks(inst, value) => return None,
                        _ => {
                            updates.push((inst, update(function, inst, value)?));
                            pending.extend(function.result(inst));
                        }
                    },
                }
            }
        }

        let count = |values: &[Value]| values.iter().filter(|it| running.contains(it)).count();
        let &(_, reduction) = updates.first()?;
        let is_other_carried = |&value: &Value| {
            Place::Value(value) != place
                && function.definition(value) == crate::Definition::Parameter(self.header)
        };
        let is_closed = |&value: &Value| {
            let passed = list(&self.passed, value);
            count(passed) == passed.len() && !is_other_carried(&value)
        };
        (updates.iter().all(|&(inst, way)| way == reduction && count(function.operands(inst)) == 1)
            && list(&self.writes, place).iter().all(|&inst| count(function.operands(inst)) == 1)
            && running.iter().all(is_closed))
        .then_some(reduction)
    }
}

fn list<K: std::hash::Hash + Eq, T>(lists: &FxHashMap<K, Vec<T>>, key: K) -> &[T] {
    lists.get(&key).map_or(&[], Vec::as_slice)
}

/// How `inst` combines its operand `running` with the others, if it is one of the known ways.
fn update(function: &Function, inst: Inst, running: Value) -> Option<Reduction> {
    let operands = function.operands(inst);
    match function.op(inst) {
        Op::Binary(operator) | Op::InPlace(operator) => match operator {
            BinaryOp::Add => Some(Reduction::Add),
            BinaryOp::Multiply => Some(Reduction::Multiply),
            BinaryOp::Subtract if operands[0] == running => Some(Reduction::Add),
            BinaryOp::TrueDivide if operands[0] == running => Some(Reduction::Multiply),
            BinaryOp::And => Some(Reduction::And),
            BinaryOp::Or => Some(Reduction::Or),
            BinaryOp::Xor => Some(Reduction::Xor),
            _ => None,
        },
        Op::Call(keywords) if operands.len() > 2 && function.names(keywords).is_empty() => {
            let (Op::LoadGlobal(callee) | Op::LoadName(callee)) =
                function.op(function.defining_inst(operands[0])?)
            else {
                return None;
            };
            match function.name(callee) {
                "min" => Some(Reduction::Min),
                "max" => Some(Reduction::Max),
                _ => None,
            }
        }
        _ => None,
    }
}

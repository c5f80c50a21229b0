//! Unrolls the `for` loops whose items are known, in SSA form.
//!
//! A round is the block that takes the next item, and all that only an item leads to. Each item
//! gets a copy of that, and one more copy of the first block leaves the loop.

use anabranch_graph::{DominatorTree, Graph};

use super::constants::remove_dead;
use super::purity::Purity;
use crate::constant::{Constant, Text};
use crate::editor::duplicate::Duplicator;
use crate::editor::surgery::{
    EdgeAt, edges_by_id, empty_dead_blocks, jump_along, last_inst, make_infallible, only_successor,
    redirect,
};
use crate::function::Function;
use crate::ids::{Block, Inst, Value};
use crate::syntax::{EdgeKind, Op};

/// How deeply calls such as `enumerate(zip(…))` are followed.
const MAX_DEPTH: usize = 8;

pub(super) struct Unroller<'a> {
    /// The builtins that no global hides.
    pub(super) builtins: &'a [String],
    /// How many more instructions it may add.
    pub(super) room: usize,
}

/// A loop to unroll.
struct Plan {
    /// The header first.
    round: Vec<Block>,
    entry: EdgeAt,
    items: Vec<Constant>,
}

impl Unroller<'_> {
    /// Unrolls the outermost such loops and folds `len` of constants. Tells whether it did any.
    pub(super) fn run(&mut self, function: &mut Function) -> bool {
        let mut order = empty_dead_blocks(function);
        if give_items_blocks(function, &order) {
            order = function.reverse_postorder();
        }
        let graph = function.graph();
        let (tree, edges) = (DominatorTree::new(&graph), edges_by_id(function));
        let mut reader = Reader {
            function,
            builtins: self.builtins,
            uses: count_uses(function),
            line: Vec::new(),
            consumed: Vec::new(),
            most: self.room,
        };
        let lengths: Vec<_> =
            function.all_insts().filter_map(|it| Some((it, reader.length(it)?))).collect();

        let mut is_taken = vec![false; function.block_count()];
        let mut plans = Vec::new();
        for &header in &order {
            let kept = reader.consumed.len();
            let plan = reader.plan(header, (&graph, &tree), &edges).filter(|it| {
                !it.round.iter().any(|it| is_taken[it.index()]) && !is_taken[it.entry.0.index()]
            });
            let size = |it: &Plan| {
                it.items.len() * it.round.iter().map(|&it| function.insts(it).len()).sum::<usize>()
            };
            match plan.filter(|it| size(it) <= self.room) {
                Some(plan) => {
                    self.room -= size(&plan);
                    plan.round.iter().for_each(|it| is_taken[it.index()] = true);
                    plans.push(plan);
                }
                None => reader.consumed.truncate(kept),
            }
        }
        let consumed = reader.consumed;

        let mut purity = vec![Purity::Unknown; function.inst_count()];
        consumed.iter().for_each(|it| purity[it.index()] = Purity::Total);
        for (inst, length) in lengths.iter().cloned() {
            let length = function.add_constant(length);
            make_infallible(function, inst, Op::Const(length));
        }
        let mut duplicator = Duplicator::default();
        let mut starts = Vec::new();
        for plan in &plans {
            // The entry may be the way out of a loop that is copied too.
            starts.push(function.split_edge(plan.entry.0, plan.entry.1));
        }
        for (plan, start) in plans.iter().zip(starts) {
            unroll(function, plan, start, &mut duplicator, &mut purity);
        }
        duplicator.finish(function);
        let order = function.reverse_postorder();
        remove_dead(function, &order, &purity);
        !plans.is_empty() || !lengths.is_empty()
    }
}

/// Gives a block of its own to each `item` edge that lacks one, and tells whether any did.
fn give_items_blocks(function: &mut Function, order: &[Block]) -> bool {
    let graph = function.graph();
    let lacks = |&&block: &&Block| {
        function.op(last_inst(function, block)) == Op::Next
            && only_successor(function, &graph, block).is_none()
    };
    let lacking: Vec<Block> = order.iter().filter(lacks).copied().collect();
    lacking.iter().for_each(|&block| _ = function.split_edge(block, 0));
    !lacking.is_empty()
}

fn unroll(
    function: &mut Function,
    plan: &Plan,
    start: Block,
    duplicator: &mut Duplicator,
    purity: &mut Vec<Purity>,
) {
    let mut ways_in = vec![(start, 0)];
    for item in plan.items.iter().map(Some).chain([None]) {
        purity.resize(function.inst_count(), Purity::Unknown);
        let copies =
            duplicator.copy(function, if item.is_some() { &plan.round } else { &plan.round[..1] });
        let inherited: Vec<_> =
            duplicator.originals.drain(..).map(|it| purity[it.index()]).collect();
        purity.extend(inherited);
        let (header, next) = (copies[0], last_inst(function, copies[0]));
        if let Some(item) = item {
            let item = function.add_constant(item.clone());
            make_infallible(function, next, Op::Const(item));
        } else {
            let jump = jump_along(function, (header, 1), function.origin(next));
            let mut insts = function.insts(header).to_vec();
            insts.pop();
            insts.push(jump);
            function.set_insts(header, &insts);
        }
        let edges = copies
            .iter()
            .flat_map(|&block| (0..function.edges(block).len()).map(move |at| (block, at)));
        let onward =
            edges.filter(|&(block, at)| function.edges(block)[at].target == header).collect();
        for edge in std::mem::replace(&mut ways_in, onward) {
            redirect(function, edge, header);
        }
    }
}

/// For each value, its uses other than by lifetime markers.
fn count_uses(function: &Function) -> Vec<u32> {
    let mut uses = vec![0; function.value_count()];
    let operands = function
        .all_insts()
        .filter(|&it| function.op(it) != Op::Keep)
        .flat_map(|it| function.operands(it));
    let arguments =
        function.blocks().flat_map(|it| function.edges(it)).flat_map(|it| function.arguments(it));
    operands.chain(arguments).for_each(|it| uses[it.index()] += 1);
    uses
}

/// Finds what an iterable gives.
struct Reader<'a> {
    function: &'a Function,
    builtins: &'a [String],
    uses: Vec<u32>,
    /// The blocks that run exactly once before each run of the loop.
    line: Vec<Block>,
    /// The instructions that it has seen to do nothing but make the items.
    consumed: Vec<Inst>,
    most: usize,
}

impl<'a> Reader<'a> {
    fn plan(
        &mut self,
        header: Block,
        (graph, tree): (&Graph, &DominatorTree),
        edges: &[EdgeAt],
    ) -> Option<Plan> {
        let function = self.function;
        let next = Some(last_inst(function, header)).filter(|&it| function.op(it) == Op::Next)?;
        let body = only_successor(function, graph, header)?.as_u32();
        let ways_in = graph.incoming_edges(header.as_u32()).iter().map(|&id| edges[id as usize]);
        let [entry] = Vec::from_iter(ways_in.filter(|it| !tree.dominates(body, it.0.as_u32())))[..]
        else {
            return None;
        };
        let before = |block: &Block| match graph.predecessors(block.as_u32()) {
            &[only] => Some(Block::from_u32(only)),
            _ => None,
        };
        self.line = std::iter::successors(Some(entry.0), before).collect();
        let is_handler = function.edges(entry.0)[entry.1].kind == EdgeKind::Unwind
            || function.op(function.insts(header)[0]) == Op::Catch;
        let items = self.items(function.operands(next)[0], 0).filter(|_| !is_handler)?;
        let round =
            [header].into_iter().chain(tree.dominated(body).iter().map(|&it| Block::from_u32(it)));
        Some(Plan { round: round.collect(), entry, items })
    }

    /// The builtin that an instruction calls, and its arguments.
    fn call(&self, inst: Inst) -> Option<(&'a str, Inst, &'a [Value])> {
        let function = self.function;
        let (&callee, arguments) = function.operands(inst).split_first()?;
        let lookup = function.defining_inst(callee)?;
        match (function.op(inst), function.op(lookup)) {
            (Op::Call(keywords), Op::LoadGlobal(name)) if function.names(keywords).is_empty() => {
                let name = function.name(name);
                self.builtins.iter().any(|it| it == name).then_some((name, lookup, arguments))
            }
            _ => None,
        }
    }

    fn length(&mut self, inst: Inst) -> Option<Constant> {
        let ("len", lookup, &[sized]) = self.call(inst)? else { return None };
        let length = elements(self.function.constant_of(sized)?)?.len();
        self.consumed.push(lookup);
        Some(Constant::Int(length as i64))
    }

    fn items(&mut self, iterable: Value, depth: usize) -> Option<Vec<Constant>> {
        let function = self.function;
        if let Some(constant) = function.constant_of(iterable) {
            return elements(constant).filter(|_| depth > 0);
        }
        let inst = function.defining_inst(iterable).filter(|_| depth < MAX_DEPTH)?;
        let is_unshared = self.uses[iterable.index()] == 1;
        let is_fresh = is_unshared && self.line.contains(&function.block_of(inst));
        let integer = |&value: &Value| match function.constant_of(value) {
            Some(&Constant::Int(number)) => Some(number),
            _ => None,
        };
        let call = self.call(inst);
        self.consumed.extend(call.map(|it| it.1).into_iter().chain([inst]));
        match (function.op(inst), function.operands(inst), call) {
            (Op::Iter, &[inner], _) if is_fresh => self.items(inner, depth + 1),
            _ if depth == 0 => None,
            (Op::List, items, _) if is_unshared => {
                items.iter().map(|&it| function.constant_of(it).cloned()).collect()
            }
            (_, _, Some(("range", _, bounds))) => {
                range(&bounds.iter().map(integer).collect::<Option<Vec<_>>>()?, self.most)
            }
            (_, _, Some(("reversed", _, &[inner]))) if is_fresh && self.is_sequence(inner) => {
                Some(self.items(inner, depth + 1)?.into_iter().rev().collect())
            }
            (_, _, Some(("enumerate", _, &[inner, ref start @ ..])))
                if is_fresh && start.len() < 2 =>
            {
                let start = start.first().map_or(Some(0), integer)?;
                let pair = |(item, at): (Constant, i64)| {
                    Some(Constant::Tuple([Constant::Int(start.checked_add(at)?), item].into()))
                };
                self.items(inner, depth + 1)?.into_iter().zip(0..).map(pair).collect()
            }
            (_, _, Some(("zip", _, parts))) if is_fresh => {
                let parts = parts
                    .iter()
                    .map(|&it| self.items(it, depth + 1))
                    .collect::<Option<Vec<_>>>()?;
                let count = parts.iter().map(Vec::len).min().unwrap_or(0);
                Some(
                    (0..count)
                        .map(|at| Constant::Tuple(parts.iter().map(|it| it[at].clone()).collect()))
                        .collect(),
                )
            }
            _ => None,
        }
    }

    /// Of the values whose items are known, those that `reversed` takes.
    fn is_sequence(&self, value: Value) -> bool {
        self.function.defining_inst(value).is_some_and(|inst| {
            matches!(self.function.op(inst), Op::Const(_) | Op::List)
                || matches!(self.call(inst), Some(("range", ..)))
        })
    }
}

fn elements(constant: &Constant) -> Option<Vec<Constant>> {
    match constant {
        Constant::Tuple(items) => Some(items.to_vec()),
        Constant::Bytes(bytes) => Some(bytes.iter().map(|&it| Constant::Int(it.into())).collect()),
        Constant::Str(text) => {
            text.code_points().map(|it| Text::from_code_points([it]).map(Constant::Str)).collect()
        }
        _ => None,
    }
}

fn range(bounds: &[i64], most: usize) -> Option<Vec<Constant>> {
    let (start, stop, step) = match *bounds {
        [stop] => (0, stop, 1),
        [start, stop] => (start, stop, 1),
        [start, stop, step] if step != 0 => (start, stop, step),
        _ => return None,
    };
    let numbers = std::iter::successors(Some(start), |it| it.checked_add(step));
    let numbers = numbers.take_while(|&it| if step > 0 { it < stop } else { it > stop });
    let items: Vec<_> = numbers.take(most + 1).map(Constant::Int).collect();
    (items.len() <= most).then_some(items)
}

//! `forward-tuples`: gives an `unpack` the items that its tuple was made of.
//!
//! Where tuples meet in a block parameter that is unpacked, their items are passed beside them. A
//! `keep` stands in for each `unpack`, so lifetimes stay. It takes either form, but follows only
//! values: run `ssa` first to see through variables.

use rustc_hash::{FxHashMap, FxHashSet};

use super::replace_raising;
use crate::constant::Constant;
use crate::editor::aliases::Aliases;
use crate::editor::surgery::{EdgeAt, empty_dead_blocks, last_inst};
use crate::function::{Definition, Function};
use crate::ids::{Block, Inst, Value};
use crate::syntax::Op;

/// The parameters that stand for the items of a parameter.
type Split = FxHashMap<Value, Vec<Value>>;

pub(in crate::passes) fn run(function: &mut Function) {
    let order = empty_dead_blocks(function);
    let insts = order.iter().flat_map(|&block| function.insts(block)).copied();
    let unpacks: Vec<Inst> = insts.filter(|&it| matches!(function.op(it), Op::Unpack(_))).collect();
    if unpacks.is_empty() {
        return;
    }
    let (split, uses) = (split_parameters(function, &order, &unpacks), function.use_counts());
    let mut aliases = Aliases::default();
    for unpack in unpacks {
        let operand = function.operands(unpack)[0];
        let whole = aliases.resolve(operand);
        let items = match function.defining_inst(whole).map(|it| (it, function.op(it))) {
            Some((made, Op::Tuple)) => function.operands(made).to_vec(),
            Some((made, Op::List)) if whole == operand && uses[whole.index()] == 1 => {
                function.operands(made).to_vec()
            }
            _ if split.contains_key(&whole) => split[&whole].clone(),
            _ => continue,
        };
        if items.len() == function.results(unpack).len() {
            for (result, item) in function.results(unpack).zip(items) {
                let name = function.value_variable(item).or(function.value_variable(result));
                function.set_value_variable(item, name);
                aliases.replace(result, item);
            }
            replace_raising(function, unpack, Op::Keep, &[whole]);
        }
    }
    aliases.apply(function);
}

fn split_parameters(function: &mut Function, order: &[Block], unpacks: &[Inst]) -> Split {
    let mut ways_in: Vec<Vec<EdgeAt>> = vec![Vec::new(); function.block_count()];
    for &block in order {
        for (index, edge) in function.edges(block).iter().enumerate() {
            ways_in[edge.target.index()].push((block, index));
        }
    }
    let argument = |function: &Function, (block, edge): EdgeAt, index: usize| {
        function.arguments(&function.edges(block)[edge])[index]
    };
    let parameters =
        order.iter().flat_map(|&block| function.block_parameters(block).iter().zip(0..));
    let places: FxHashMap<Value, usize> = parameters.map(|(&it, index)| (it, index)).collect();
    let mut is_unpacked = FxHashSet::default();
    let mut pending: Vec<_> = unpacks.iter().map(|&it| function.operands(it)[0]).collect();
    while let Some(value) = pending.pop() {
        if let Definition::Parameter(block) = function.definition(value)
            && is_unpacked.insert(value)
        {
            let edges = ways_in[block.index()].iter();
            pending.extend(edges.map(|&edge| argument(function, edge, places[&value])));
        }
    }

    let mut split = Split::default();
    for &block in order {
        for index in 0..function.block_parameters(block).len() {
            let (parameter, edges) =
                (function.block_parameters(block)[index], &ways_in[block.index()]);
            let length = |&edge: &EdgeAt| length(function, &split, argument(function, edge, index));
            let count =
                Some(&edges[0]).filter(|_| is_unpacked.contains(&parameter)).and_then(length);
            let Some(count) = count.filter(|_| edges.iter().all(|it| length(it) == count)) else {
                continue;
            };
            for &edge in edges {
                for item in items(function, &split, argument(function, edge, index), edge.0) {
                    function.push_argument(edge.0, edge.1, item);
                }
            }
            split.insert(
                parameter,
                (0..count).map(|_| function.add_block_parameter(block)).collect(),
            );
        }
    }
    split
}

/// How many items a value has, if it is a tuple whose items are known.
fn length(function: &Function, split: &Split, value: Value) -> Option<usize> {
    match (function.defining_inst(value), function.constant_of(value)) {
        (_, Some(Constant::Tuple(items))) => Some(items.len()),
        (Some(made), _) => (function.op(made) == Op::Tuple).then(|| function.operands(made).len()),
        (None, _) => split.get(&value).map(Vec::len),
    }
}

/// The items of a value that has a [length], for an edge out of `block`.
fn items(function: &mut Function, split: &Split, value: Value, block: Block) -> Vec<Value> {
    let Some(Constant::Tuple(constants)) = function.constant_of(value).cloned() else {
        let made = function.defining_inst(value);
        return made.map_or_else(|| split[&value].clone(), |it| function.operands(it).to_vec());
    };
    let origin = function.origin(last_inst(function, block)).implicit();
    let make = |constant: &Constant| {
        let id = function.add_constant(constant.clone());
        let inst = function.make_inst(Op::Const(id), &[], origin);
        function.insert_inst(block, function.insts(block).len() - 1, inst);
        function.result(inst).expect("a constant has a result")
    };
    constants.iter().map(make).collect()
}

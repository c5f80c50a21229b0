//! Joins the copies in an `except*` statement, which leaves it as CPython compiles it.
//!
//! The source front end copies a clause for each outcome of the clauses before.

use anabranch_ir::{Block, Form, Front, Function, Op, Span, Value};
use rustc_hash::FxHashMap;

pub(crate) fn has_copied_clauses(function: &Function) -> bool {
    (function.info.front, function.info.form) == (Front::Source, Form::Slots)
        && function.all_insts().any(|it| function.op(it) == Op::MergeGroups)
}

/// A statement, by the list of what its clauses raise, and one of its clauses or else its end.
type Part = (Value, Option<Span>);

pub(crate) fn join_clauses(function: &mut Function) {
    let parts = find_parts(function);
    // The copy of the end that can go on after the statement stands for those that cannot.
    let mut kept: FxHashMap<Part, Block> = FxHashMap::default();
    for (block, part) in function.blocks().zip(&parts) {
        if let Some(part) = *part {
            let known = kept.entry(part).or_insert(block);
            *known = if part.1.is_none() && goes_on(function, block) { block } else { *known };
        }
    }
    for block in function.blocks() {
        for edge in function.edges_mut(block) {
            edge.target = parts[edge.target.index()].map_or(edge.target, |it| kept[&it]);
        }
    }
    function.remove_unreachable_blocks();
    drop_parameters(function);
}

/// For each block, the part that it starts. Each takes the unmatched rest as its one parameter.
fn find_parts(function: &Function) -> Vec<Option<Part>> {
    let mut parts = vec![None; function.block_count()];
    let mut users = FxHashMap::default();
    for inst in function.all_insts() {
        match (function.op(inst), function.operands(inst)) {
            (Op::SplitGroup, &[rest, _]) | (Op::ListAppend, &[_, rest]) => users.insert(rest, inst),
            _ => None,
        };
    }
    let mut onward = FxHashMap::default();
    for edge in function.blocks().flat_map(|block| function.edges(block)) {
        if let &[argument] = function.arguments(edge) {
            onward.insert(argument, edge.target);
        }
    }
    // A clause comes before what follows it, and learns its statement from that.
    for block in function.blocks().rev() {
        let &[rest] = function.block_parameters(block) else { continue };
        let Some(&user) = users.get(&rest) else { continue };
        parts[block.index()] = match function.result(user) {
            None => {
                let list = function.operands(user)[0];
                let merges = |it: Block| {
                    function.insts(it).iter().any(|&it| {
                        function.op(it) == Op::MergeGroups && function.operands(it)[1] == list
                    })
                };
                let next = function
                    .edges(block)
                    .first()
                    .filter(|_| function.terminator(block) == Some(user));
                merges(next.map_or(block, |it| it.target)).then_some((list, None))
            }
            Some(left) => onward
                .get(&left)
                .and_then(|next| parts[next.index()])
                .map(|(list, _): Part| (list, Some(function.span(user)))),
        };
    }
    parts
}

/// Whether the end of a statement tests what is left of the exception.
fn goes_on(function: &Function, mut block: Block) -> bool {
    loop {
        match function.terminator(block).map(|it| function.op(it)) {
            Some(Op::ListAppend | Op::MergeGroups) => block = function.edges(block)[0].target,
            last => return last == Some(Op::Branch),
        }
    }
}

/// Removes each lone parameter that is only ever passed one part of an exception.
fn drop_parameters(function: &mut Function) {
    let mut passed: FxHashMap<Value, Option<Value>> = FxHashMap::default();
    for edge in function.blocks().flat_map(|block| function.edges(block)) {
        if let (&[parameter], &[argument]) =
            (function.block_parameters(edge.target), function.arguments(edge))
        {
            let source = function.defining_inst(argument).map(|it| function.op(it));
            let part = matches!(source, Some(Op::SplitGroup | Op::MergeGroups)).then_some(argument);
            let known = passed.entry(parameter).or_insert(part);
            *known = known.filter(|&it| it == argument);
        }
    }
    let stands_for = |value: &Value| passed.get(value).copied().flatten();
    let is_dropped = |function: &Function, block| {
        function.block_parameters(block).iter().any(|it| stands_for(it).is_some())
    };
    for block in function.blocks() {
        for index in 0..function.edges(block).len() {
            if is_dropped(function, function.edges(block)[index].target) {
                function.set_arguments(block, index, &[]);
            }
        }
    }
    for block in function.blocks() {
        if is_dropped(function, block) {
            function.set_block_parameters(block, &[]);
        }
    }
    function.map_uses(|value| stands_for(&value).unwrap_or(value));
}

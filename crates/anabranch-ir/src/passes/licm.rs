//! `licm`: computes before a loop what each round of it would compute again.
//!
//! An instruction that never raises moves to the preheader of the outermost loop in which its
//! operands stay the same. One that may raise must not run earlier than it did, or in a loop that
//! runs no round. If each round runs it, the first round is peeled off and `cse` reuses its result.
//!
//! It takes either form, but follows only values. It leaves irreducible loops alone.

use anabranch_graph::{DominatorTree, Graph, Loop, LoopForest};
use rustc_hash::FxHashMap;

use super::cse;
use super::purity::{Purity, is_fixed};
use crate::builder::Position;
use crate::editor::Editor;
use crate::editor::duplicate::Duplicator;
use crate::editor::surgery::{
    edges_by_id, empty_dead_blocks, last_inst, only_successor, preheader, proportionate_size,
    redirect,
};
use crate::function::{Definition, Function};
use crate::ids::{Block, Inst, Value};
use crate::syntax::Op;

/// Each round of peeling takes one level of nested loops.
const MAX_ROUNDS: usize = 8;

pub(super) fn run(editor: &mut Editor, mut purity: Vec<Purity>) {
    let mut room = proportionate_size(editor.function());
    hoist(editor, &purity);
    for _ in 0..MAX_ROUNDS {
        if !peel(editor.function_mut(), &mut purity, &mut room) {
            break;
        }
        cse::run(editor, &mut purity);
    }
}

fn hoist(editor: &mut Editor, purity: &[Purity]) {
    let order = empty_dead_blocks(editor.function_mut());
    let function = editor.function();
    let graph = function.graph();
    let forest = LoopForest::new(&graph);
    // For each instruction that moves, the loop that it leaves.
    let mut left: FxHashMap<Inst, Loop<'_>> = FxHashMap::default();
    let mut moves = Vec::new();
    for &inst in order.iter().flat_map(|&block| function.insts(block)) {
        if purity[inst.index()] != Purity::Total {
            continue;
        }
        let is_outside = |around: Loop<'_>, value: Value| match function
            .defining_inst(value)
            .and_then(|it| left.get(&it))
        {
            Some(other) if other.contains(around.header()) => true,
            _ => is_invariant(function, around, value),
        };
        let around = forest.loops_around(function.block_of(inst).as_u32());
        let around = around
            .take_while(|&it| function.operands(inst).iter().all(|&value| is_outside(it, value)));
        if let Some(outermost) = around.filter(|&it| is_plain(function, it)).last() {
            left.insert(inst, outermost);
            moves.push((inst, outermost));
        }
    }

    let edges = edges_by_id(function);
    let mut ends: FxHashMap<usize, Inst> = FxHashMap::default();
    for &(_, around) in &moves {
        ends.entry(around.index()).or_insert_with(|| {
            let entries: Vec<_> = around.entry_edges(&graph).map(|id| edges[id as usize]).collect();
            let block =
                preheader(editor.function_mut(), &entries, Block::from_u32(around.header()));
            last_inst(editor.function(), block)
        });
    }
    for (inst, around) in moves {
        move_before(editor, inst, ends[&around.index()]);
    }
}

fn move_before(editor: &mut Editor, inst: Inst, end: Inst) {
    editor.position(Position::Before(end)).expect("the preheader has its jump");
    // An unwind edge that it never takes would still be a way past its result.
    if editor.function().op(inst).properties().raises() {
        editor.builder().set_handler(None);
    }
    for index in 0..editor.function().operands(inst).len() {
        let function = editor.function();
        let source =
            function.defining_inst(function.operands(inst)[index]).map(|it| function.op(it));
        if let Some(op) = source.filter(|&it| is_fixed(function, it)) {
            let copy = editor.builder().value(op, &[]);
            editor.function_mut().operands_mut(inst)[index] = copy;
        }
    }
    editor.move_unchecked(inst).expect("it is in a block, and its handler is known");
}

/// Peels the innermost loops that have something to gain, and tells whether there were any.
fn peel(function: &mut Function, purity: &mut Vec<Purity>, room: &mut usize) -> bool {
    empty_dead_blocks(function);
    purity.resize(function.inst_count(), Purity::Unknown);
    let graph = function.graph();
    let (forest, tree) = (LoopForest::new(&graph), DominatorTree::new(&graph));
    let mut holds_chosen = vec![false; forest.loops().len()];
    let mut chosen = Vec::new();
    for around in forest.loops().rev() {
        if !holds_chosen[around.index()]
            && is_plain(function, around)
            && gains(function, (&graph, &tree), around, purity)
        {
            let size: usize =
                around.body().iter().map(|&it| function.insts(Block::from_u32(it)).len()).sum();
            if size <= *room {
                *room -= size;
                holds_chosen[around.index()] = true;
                chosen.push(around);
            }
        }
        if let Some(parent) = around.parent() {
            holds_chosen[parent.index()] |= holds_chosen[around.index()];
        }
    }

    let edges = edges_by_id(function);
    let mut duplicator = Duplicator::default();
    // An edge from one chosen loop to another gets a block, so that its copy enters alike.
    let entries = chosen.iter().map(|around| {
        let entries: Vec<_> = around.entry_edges(&graph).map(|id| edges[id as usize]).collect();
        preheader(function, &entries, Block::from_u32(around.header()))
    });
    let entries: Vec<_> = entries.collect();
    purity.resize(function.inst_count(), Purity::Unknown);
    for (around, entry) in chosen.iter().zip(entries) {
        let header = Block::from_u32(around.header());
        let others = around.body().iter().map(|&it| Block::from_u32(it)).filter(|&it| it != header);
        let copies = duplicator.copy(function, &Vec::from_iter([header].into_iter().chain(others)));
        for &copy in &copies {
            for index in 0..function.edges(copy).len() {
                if function.edges(copy)[index].target == copies[0] {
                    redirect(function, (copy, index), header);
                }
            }
        }
        redirect(function, (entry, 0), copies[0]);
    }
    let inherited: Vec<_> = duplicator.originals.iter().map(|it| purity[it.index()]).collect();
    purity.extend(inherited);
    duplicator.finish(function);
    !chosen.is_empty()
}

/// Whether every whole round of a loop completes a pure instruction whose operands stay the same.
fn gains(
    function: &Function,
    (graph, tree): (&Graph, &DominatorTree),
    around: Loop<'_>,
    purity: &[Purity],
) -> bool {
    let latches: Vec<_> = around.back_edges(graph).map(|id| graph.edges()[id as usize].0).collect();
    let is_in_every_round =
        |block: Block| latches.iter().all(|&it| tree.dominates(block.as_u32(), it));
    let spine =
        tree.dominators(latches[0]).take_while(|&it| around.contains(it)).map(Block::from_u32);
    spine.flat_map(|block| function.insts(block)).any(|&inst| {
        let block = function.block_of(inst);
        let from = if function.terminator(block) == Some(inst) {
            only_successor(function, graph, block)
        } else {
            Some(block)
        };
        purity[inst.index()] == Purity::Pure
            && function.operands(inst).iter().all(|&it| is_invariant(function, around, it))
            && from.is_some_and(is_in_every_round)
    })
}

fn is_invariant(function: &Function, around: Loop<'_>, value: Value) -> bool {
    let block = match function.definition(value) {
        Definition::Result(inst) if is_fixed(function, function.op(inst)) => return true,
        Definition::Result(inst) => function.block_of(inst),
        Definition::Parameter(block) => block,
    };
    !around.contains(block.as_u32())
}

/// Whether code can be put before a loop. It cannot if an exception is what enters it.
fn is_plain(function: &Function, around: Loop<'_>) -> bool {
    let mut line = std::iter::successors(Some(Block::from_u32(around.header())), |&block| {
        match function.edges(block) {
            [only] => Some(only.target),
            _ => None,
        }
    })
    .take(around.body().len());
    !around.is_irreducible()
        && !line.any(|block| function.op(function.insts(block)[0]) == Op::Catch)
}

//! `cse`: drops a pure instruction where an equal one has run on every path, by dominator-based
//! value numbering, after Briggs, Cooper and Simpson, "Value Numbering" (1997).
//!
//! It takes either form, but follows only values: run `ssa` first to see through variables.

use anabranch_graph::DominatorTree;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::purity::{Purity, is_fixed};
use crate::constant::Constant;
use crate::editor::Editor;
use crate::editor::aliases::Aliases;
use crate::editor::surgery::{empty_dead_blocks, only_successor};
use crate::function::Function;
use crate::ids::{Block, Inst, Name, NameList, Value};
use crate::syntax::Op;

/// Equal for instructions that give the same.
#[derive(PartialEq, Eq, Hash)]
enum Key {
    Constant(Constant),
    Operation(Op, SmallVec<[Name; 2]>, SmallVec<[Value; 3]>),
}

pub(super) fn run(editor: &mut Editor, purity: &mut [Purity]) {
    empty_dead_blocks(editor.function_mut());
    let function = editor.function();
    let graph = function.graph();
    let tree = DominatorTree::new(&graph);
    // Constants get numbers too, but stay where they are.
    let (mut numbers, mut aliases) = (Aliases::default(), Aliases::default());
    let mut fixed: FxHashMap<Key, Value> = FxHashMap::default();
    // The instructions so far, each with the block from which on its results exist.
    let mut known: FxHashMap<Key, Vec<(Inst, Block)>> = FxHashMap::default();
    let mut redundant = Vec::new();
    for block in tree.preorder().iter().map(|&it| Block::from_u32(it)) {
        for &inst in function.insts(block) {
            let op = function.op(inst);
            if let Some(value) = function.result(inst).filter(|_| is_fixed(function, op)) {
                let first = *fixed.entry(key(function, inst, &mut numbers)).or_insert(value);
                numbers.replace(value, first);
                continue;
            }
            let is_pure = purity.get(inst.index()).is_some_and(|&it| it != Purity::Unknown);
            if !is_pure && !matches!(op, Op::Check(_)) {
                continue;
            }
            let earlier = known.entry(key(function, inst, &mut numbers)).or_default();
            let holds_in = |it: Block| tree.dominates(it.as_u32(), block.as_u32());
            // The walk does not come back under a block that it has left.
            while earlier.pop_if(|it| !holds_in(function.block_of(it.0))).is_some() {}
            if let Some(&(first, _)) = earlier.iter().rfind(|it| holds_in(it.1)) {
                for (old, new) in function.results(inst).zip(function.results(first)) {
                    numbers.replace(old, new);
                    aliases.replace(old, new);
                }
                redundant.push(inst);
            } else if function.terminator(block) == Some(inst) {
                earlier.extend(only_successor(function, &graph, block).map(|next| (inst, next)));
            } else {
                earlier.push((inst, block));
            }
        }
    }
    editor.replace_all(aliases);
    for inst in redundant {
        purity.get_mut(inst.index()).into_iter().for_each(|it| *it = Purity::Unknown);
        editor.remove(inst).expect("no terminator is pure");
    }
}

fn key(function: &Function, inst: Inst, numbers: &mut Aliases) -> Key {
    let operands = function.operands(inst).iter().map(|&it| numbers.resolve(it)).collect();
    match function.op(inst) {
        Op::Const(id) if function.constant(id).is_interchangeable() => {
            Key::Constant(function.constant(id).clone())
        }
        Op::Call(names) => {
            Key::Operation(Op::Call(NameList::default()), function.names(names).into(), operands)
        }
        op => Key::Operation(op, SmallVec::new(), operands),
    }
}

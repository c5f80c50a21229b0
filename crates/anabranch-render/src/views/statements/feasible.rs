//! Which way each test goes that the `constants` pass can decide.
//!
//! What the pass leaves of a test does not tell, so it is run again on a copy of the function in
//! which every block and both sides of every branch have a mark that only unreachable code loses.

use std::cell::OnceCell;

use anabranch_ir::passes::Pass;
use anabranch_ir::{Block, Function, Inst, Op, Origin, Storage, VariableInfo, Visibility};
use rustc_hash::{FxHashMap, FxHashSet};

use super::steps::Exit;

/// The answers are worked out when the first is asked for, which is seldom.
pub(super) struct Feasible<'a> {
    function: &'a Function,
    survivors: OnceCell<Survivors>,
}

struct Survivors {
    /// The block that was put on each edge of a branch.
    sides: FxHashMap<(Inst, usize), Block>,
    blocks: FxHashSet<Block>,
}

impl<'a> Feasible<'a> {
    /// `function` is in slot form.
    pub(super) const fn new(function: &'a Function) -> Self {
        Self { function, survivors: OnceCell::new() }
    }

    /// Whether the constants let control take this exit.
    pub(super) fn takes(&self, exit: &Exit) -> bool {
        let Survivors { sides, blocks } = self.survivors();
        match (exit.last, exit.side) {
            (Some(branch), Some((_, edge))) => blocks.contains(&sides[&(branch, edge)]),
            (last, _) => last.is_none_or(|last| self.reaches(last)),
        }
    }

    /// Whether they let it come to this instruction.
    pub(super) fn reaches(&self, inst: Inst) -> bool {
        self.survivors().blocks.contains(&self.function.block_of(inst))
    }

    fn survivors(&self) -> &Survivors {
        self.survivors.get_or_init(|| survivors(self.function.clone()))
    }
}

fn survivors(mut function: Function) -> Survivors {
    let mut sides = FxHashMap::default();
    for block in function.blocks() {
        if let Some(branch) = function.terminator(block).filter(|&it| function.op(it) == Op::Branch)
        {
            sides.extend([0, 1].map(|edge| ((branch, edge), function.split_edge(block, edge))));
        }
    }
    let mut mark = VariableInfo::new(function.intern("<mark>"), Storage::Local);
    (mark.pinned, mark.visibility) = (true, Visibility::Hidden);
    let mark = Op::Clear(function.add_variable(mark));
    for block in function.blocks() {
        let mut origin = Origin::default();
        origin.offset = Some(block.index() as u32);
        let inst = function.make_inst(mark, &[], origin);
        function.insert_inst(block, function.insts(block).len() - 1, inst);
    }

    for pass in [Pass::Ssa, Pass::Constants] {
        pass.run(&mut function).expect("both passes take what the front end gives");
    }
    let insts = function.blocks().flat_map(|block| function.insts(block));
    let marks = insts.filter(|&&inst| function.op(inst) == mark);
    let blocks = marks.filter_map(|&inst| function.origin(inst).offset);
    Survivors { sides, blocks: blocks.map(|it| Block::from_index(it as usize)).collect() }
}

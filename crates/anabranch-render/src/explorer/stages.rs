//! One function after each pass: its listing and its graphs.

use anabranch_ir::passes::Pass;
use anabranch_ir::{Function, Inst, Printer};

use crate::drawing::Drawing;
use crate::error::Error;
use crate::options::{Options, View};
use crate::picture::Picture;
use crate::row::Row;
use crate::source::Source;
use crate::views::blocks::{heading, instruction};

/// A stage, or why a pass refused to make it.
pub(super) type Outcome = Result<Stage, String>;

pub(super) struct Stage {
    pub(super) listing: Vec<Row>,
    pub(super) statements: Option<Panel>,
    pub(super) blocks: Panel,
    /// Of the statements, or else of the blocks.
    pub(super) dominators: Panel,
}

/// One view of a stage.
pub(super) struct Panel {
    pub(super) picture: Picture,
    pub(super) drawing: Result<Drawing, Error>,
    pub(super) node_of_inst: Vec<Option<usize>>,
    /// For each row of the listing.
    pub(super) node_of_row: Vec<Option<usize>>,
}

/// The function as it is, then after each pass.
pub(super) fn all(
    original: &Function,
    source: Option<&Source<'_>>,
    passes: &[Pass],
) -> Vec<Outcome> {
    let mut function = original.clone();
    let mut stages = vec![Ok(Stage::of(&function, source))];
    for pass in passes {
        let outcome = pass.run(&mut function).map_err(|error| error.to_string());
        stages.push(outcome.map(|()| Stage::of(&function, source)));
    }
    stages
}

impl Stage {
    fn of(function: &Function, source: Option<&Source<'_>>) -> Self {
        let printer = Printer::new(function);
        let mut listing = Vec::new();
        // A block's heading goes with its first instruction.
        let mut insts: Vec<Option<Inst>> = Vec::new();
        for block in function.blocks() {
            listing.push(heading(&printer, block));
            insts.push(function.insts(block).first().copied());
            for &inst in function.insts(block) {
                listing.push(instruction(function, &printer, inst));
                insts.push(Some(inst));
            }
        }

        let picture = |view| {
            let options = Options { source, view: Some(view), ..Options::default() };
            Picture::of_function(function, &options).expect("the view has what it needs")
        };
        let panel = |picture| Panel::of(picture, function, &insts);
        let statements = source.map(|_| panel(picture(View::Source)));
        let blocks = panel(picture(View::Ir));
        let dominators = panel(statements.as_ref().unwrap_or(&blocks).picture.clone().dominators());
        Self { listing, statements, blocks, dominators }
    }
}

impl Panel {
    fn of(picture: Picture, function: &Function, rows: &[Option<Inst>]) -> Self {
        let mut node_of_inst = vec![None; function.inst_count()];
        for (index, node) in picture.nodes.iter().enumerate() {
            node.insts.iter().for_each(|inst| node_of_inst[inst.index()] = Some(index));
        }
        let node_of_row = rows.iter().map(|&inst| node_of_inst[inst?.index()]).collect();
        Self { drawing: Drawing::of(&picture), picture, node_of_inst, node_of_row }
    }
}

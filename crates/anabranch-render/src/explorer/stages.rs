//! One function before and after each pass: its listing and its graphs.

use std::collections::BTreeMap;

use anabranch_graph::{DominatorTree, LoopForest};
use anabranch_ir::Function;
use serde::Serialize;

use super::listing::{Listing, Merge};
use super::regions;
use super::tables::Tables;
use crate::drawing::Drawing;
use crate::layout::Layouts;
use crate::options::{Options, View};
use crate::picture::{Node, Picture};
use crate::row::printable;
use crate::source::Source;

/// The graph shares the window with the listings, so its boxes are narrower than in a file.
const COLUMNS: usize = 52;

/// A stage's pictures.
pub(super) struct Pictures {
    pub(super) statements: Option<Picture>,
    pub(super) blocks: Picture,
}

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Stage {
    Made {
        listing: [usize; 2],
        merges: Vec<Merge>,
        /// By line, what has become of its statement.
        notes: BTreeMap<u32, String>,
        statements: Option<Panel>,
        blocks: Panel,
        /// Of the statements, or else of the blocks.
        dominators: Panel,
        regions: Panel,
    },
    Refused {
        error: String,
    },
}

/// One view of a stage.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Panel {
    #[serde(rename_all = "camelCase")]
    Drawn {
        drawing: usize,
        node_of_row: usize,
    },
    Written {
        rows: [usize; 2],
    },
    Refused {
        error: String,
    },
}

impl Pictures {
    pub(super) fn of(function: &Function, source: Option<&Source<'_>>) -> Self {
        let picture = |view| {
            let options = Options { source, view: Some(view), ..Options::default() };
            Picture::of_function(function, &options).expect("the view has what it needs")
        };
        Self { statements: source.map(|_| picture(View::Source)), blocks: picture(View::Ir) }
    }
}

/// Writes the stages of one function.
#[derive(Default)]
pub(super) struct Writer {
    pub(super) tables: Tables,
    layouts: Layouts,
}

impl Writer {
    pub(super) fn stage(&mut self, function: &Function, pictures: Pictures) -> Stage {
        let listing = Listing::of(function);
        let rows = pictures.statements.iter().flat_map(|it| &it.nodes).flat_map(|node| &node.rows);
        let notes = rows.filter_map(|row| Some((row.number?, row.note.clone()?))).collect();
        let has_source = pictures.statements.is_some();
        let mut panel =
            |picture: &Picture, has_lines| self.panel(function, picture, &listing, has_lines);
        let statements = pictures.statements.as_ref().map(|picture| panel(picture, true));
        let blocks = panel(&pictures.blocks, false);
        let dominators =
            panel(&pictures.statements.unwrap_or(pictures.blocks).dominators(), has_source);
        let regions = match regions::rows(function) {
            Ok(rows) => Panel::Written { rows: self.tables.rows(&rows) },
            Err(error) => Panel::Refused { error: printable(&error) },
        };
        let merges = listing.merges();
        Stage::Made {
            listing: self.tables.rows(&listing.rows),
            merges,
            notes,
            statements,
            blocks,
            dominators,
            regions,
        }
    }

    /// A row of a box stands for a line of source if `has_lines`, and else for a row of the
    /// listing.
    fn panel(
        &mut self,
        function: &Function,
        picture: &Picture,
        listing: &Listing<'_>,
        has_lines: bool,
    ) -> Panel {
        let drawing = match Drawing::within(COLUMNS, picture, &mut self.layouts) {
            Ok(drawing) => drawing,
            Err(error) => return Panel::Refused { error: printable(&error.to_string()) },
        };
        let subjects = |node: &Node| match has_lines {
            true => node.rows.iter().map(|row| row.number.unwrap_or(0) as usize).collect(),
            false => listing.rows_of(&node.insts),
        };
        let node_of_inst = node_of_inst(function, picture);
        let nodes = listing.nodes(&node_of_inst);
        Panel::Drawn {
            node_of_row: self.tables.list(nodes.map(|node| node.map_or(-1, |node| node as i64))),
            drawing: self.drawing(picture, &drawing, subjects),
        }
    }

    fn drawing(
        &mut self,
        picture: &Picture,
        drawing: &Drawing,
        subjects: impl Fn(&Node) -> Vec<usize>,
    ) -> usize {
        let graph = picture.graph();
        let (dominators, loops) = (DominatorTree::new(&graph), LoopForest::new(&graph));
        let whole = |(x, y): (f64, f64)| [x as i64, y as i64];
        let frames = drawing.frames.iter().zip(0..).map(|(frame, node)| {
            let subjects = subjects(&picture.nodes[node as usize]);
            (
                frame.class,
                whole(frame.corner),
                whole(frame.size),
                frame.radius as i64,
                frame.contents.margin,
                self.tables.rows(&frame.contents.code),
                self.tables.list(frame.contents.origins.iter().map(|&row| subjects[row])),
                dominators.immediate_dominator(node),
                loops.innermost_loop(node).map(|around| around.index()),
            )
        });
        let frames: Vec<_> = frames.collect();
        let arrows = drawing.arrows.iter().zip(&picture.edges).map(|(arrow, edge)| {
            let label = arrow.label.as_ref();
            let label = label.map(|it| (it.text.text(), whole(it.centre), it.width as i64));
            (&arrow.class, edge.from, edge.to, &arrow.line, &arrow.head, label)
        });
        let loops = loops.loops().map(|it| (it.header(), it.parent().map(|outer| outer.index())));
        let (arrows, loops): (Vec<_>, Vec<_>) = (arrows.collect(), loops.collect());
        self.tables.drawings.add(&(whole(drawing.size), frames, arrows, loops))
    }
}

/// For each instruction, the box that holds it.
pub(super) fn node_of_inst(function: &Function, picture: &Picture) -> Vec<Option<usize>> {
    let mut nodes = vec![None; function.inst_count()];
    for (index, node) in picture.nodes.iter().enumerate() {
        node.insts.iter().for_each(|inst| nodes[inst.index()] = Some(index));
    }
    nodes
}

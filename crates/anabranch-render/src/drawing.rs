//! A picture with everything measured and placed. SVG and the explorer only write it down.

use std::fmt::Write;

use anabranch_graph::LoopForest;

use crate::contents::{self, Contents, MAX_COLUMNS};
use crate::error::Error;
use crate::layout::{Layouts, Point};
use crate::picture::{Edge, EdgeKind, Node, Picture, Shape};
use crate::row::Row;

/// The largest graph that is laid out, for SVG and the explorer. The size of a graph is the number
/// of its boxes and edges, where an edge counts once for each row of boxes that it passes.
pub const MAX_LAYOUT_SIZE: usize = 20_000;

/// The advance of the widest common monospace fonts at the style sheets' 12 px.
pub(crate) const COLUMN: f64 = 7.25;
pub(crate) const ROW: f64 = 17.0;
pub(crate) const PADDING: Point = (11.0, 6.0);
/// From the top of a row to its baseline.
pub(crate) const BASELINE: f64 = 12.5;
/// Labels are set at 11 px.
const LABEL_COLUMN: f64 = 6.65;
pub(crate) const LABEL_HEIGHT: f64 = 14.0;
const CORNER: f64 = 7.0;
const ARROWHEAD: Point = (4.0, 8.0);

/// Its top left corner is the origin.
pub(crate) struct Drawing {
    pub(crate) size: Point,
    pub(crate) frames: Vec<Frame>,
    pub(crate) arrows: Vec<Arrow>,
}

/// A node's box.
pub(crate) struct Frame {
    pub(crate) class: &'static str,
    pub(crate) corner: Point,
    pub(crate) size: Point,
    pub(crate) radius: f64,
    pub(crate) contents: Contents,
}

/// An edge. Its line and head are SVG path data.
pub(crate) struct Arrow {
    pub(crate) class: String,
    pub(crate) line: String,
    pub(crate) head: String,
    pub(crate) label: Option<Label>,
}

pub(crate) struct Label {
    pub(crate) text: Row,
    pub(crate) centre: Point,
    pub(crate) width: f64,
}

impl Picture {
    /// Fails, in linear time, if the picture is too large for SVG.
    pub fn check_size(&self) -> Result<(), Error> {
        let graph = self.graph();
        let mut ranks = vec![0_usize; self.nodes.len()];
        let loops = LoopForest::new(&graph);
        for &node in loops.topological_order() {
            for &next in graph.successors(node).iter().filter(|&&n| !loops.is_back_edge(node, n)) {
                ranks[next as usize] = ranks[next as usize].max(ranks[node as usize] + 1);
            }
        }
        let length = |edge: &Edge| ranks[edge.from].abs_diff(ranks[edge.to]).max(1);
        match self.nodes.len() + self.edges.iter().map(length).sum::<usize>() {
            size if size > MAX_LAYOUT_SIZE => Err(Error::TooLarge { size }),
            _ => Ok(()),
        }
    }
}

impl Drawing {
    pub(crate) fn of(picture: &Picture) -> Result<Self, Error> {
        Self::within(MAX_COLUMNS, picture, &mut Layouts::default())
    }

    /// A drawing whose rows wrap at `columns`.
    pub(crate) fn within(
        columns: usize,
        picture: &Picture,
        layouts: &mut Layouts,
    ) -> Result<Self, Error> {
        picture.check_size()?;
        let mut frames: Vec<Frame> = picture
            .nodes
            .iter()
            .map(|node| Frame::new(node, Contents::within(columns, picture, node)))
            .collect();
        let sizes: Vec<Point> = frames.iter().map(|frame| frame.size).collect();
        let captions: Vec<Option<Row>> = picture.edges.iter().map(contents::caption).collect();
        let label_sizes: Vec<Option<Point>> =
            captions.iter().map(|text| Some((label_width(text.as_ref()?), LABEL_HEIGHT))).collect();
        let placed = layouts
            .get(&sizes, picture.entry, &picture.edges, &label_sizes)
            .map_err(Error::Layout)?;

        let bounds = placed.bounds();
        let origin = (bounds.low.0.floor(), bounds.low.1.floor());
        let shift = |(x, y): Point| ((x - origin.0).round(), (y - origin.1).round());
        for (frame, place) in frames.iter_mut().zip(&placed.boxes) {
            frame.corner = shift(place.low);
        }
        let arrows = picture.edges.iter().zip(captions).enumerate().map(|(id, (edge, caption))| {
            let (line, head) = paths(placed.routes[id].iter().copied().map(shift).collect());
            let label = caption.zip(placed.labels[id]).map(|(text, place)| Label {
                width: label_width(&text),
                centre: shift(place.centre()),
                text,
            });
            let back = if edge.is_back && edge.kind != EdgeKind::Exception { " loop" } else { "" };
            Arrow { class: format!("edge {}{back}", edge.kind.word()), line, head, label }
        });
        Ok(Self { size: shift(bounds.high), frames, arrows: arrows.collect() })
    }
}

impl Frame {
    fn new(node: &Node, contents: Contents) -> Self {
        let width = contents.columns().max(2) as f64 * COLUMN + 2.0 * PADDING.0;
        let height = facts_height(&contents) + contents.code.len().max(1) as f64 * ROW;
        // Even sizes put borders and centres alike on whole pixels.
        let even = |length: f64| (length / 2.0).ceil() * 2.0;
        let class = match node.shape {
            _ if !node.is_reachable => "node unreachable",
            Shape::Start => "node start",
            Shape::End => "node end",
            Shape::Block if node.leaves => "node leaves",
            Shape::Block => "node",
        };
        Self {
            class,
            corner: (0.0, 0.0),
            size: (even(width), even(height + 2.0 * PADDING.1)),
            radius: if node.shape == Shape::Block { 5.0 } else { 12.0 },
            contents,
        }
    }
}

/// The height of the band that holds the overlay.
pub(crate) fn facts_height(contents: &Contents) -> f64 {
    match contents.facts.len() {
        0 => 0.0,
        rows => rows as f64 * ROW + PADDING.1 + 2.0,
    }
}

fn label_width(text: &Row) -> f64 {
    (text.width() as f64 * LABEL_COLUMN / 2.0).ceil() * 2.0 + 6.0
}

/// A line with rounded corners, and the arrowhead that ends it.
fn paths(mut points: Vec<Point>) -> (String, String) {
    points.dedup();
    let [start, ..] = points[..] else { return Default::default() };
    let [.., before, tip] = points[..] else { return Default::default() };
    let distance = |a: Point, b: Point| (b.0 - a.0).hypot(b.1 - a.1);
    let towards = |from: Point, to: Point, length: f64| {
        let share = length / distance(from, to);
        ((from.0 + (to.0 - from.0) * share).round(), (from.1 + (to.1 - from.1) * share).round())
    };

    let mut line = format!("M{} {}", start.0, start.1);
    for &[from, corner, to] in points.array_windows() {
        let radius = CORNER.min(distance(from, corner) / 2.0).min(distance(corner, to) / 2.0);
        let (a, b) = (towards(corner, from, radius), towards(corner, to, radius));
        _ = write!(line, "L{} {}Q{} {} {} {}", a.0, a.1, corner.0, corner.1, b.0, b.1);
    }
    let base = towards(tip, before, ARROWHEAD.1);
    _ = write!(line, "L{} {}", base.0, base.1);

    let spread = ARROWHEAD.0 / ARROWHEAD.1;
    let (dx, dy) = ((tip.1 - base.1) * spread, (base.0 - tip.0) * spread);
    let (left, right) = ((base.0 + dx, base.1 + dy), (base.0 - dx, base.1 - dy));
    (line, format!("M{} {}L{} {} {} {}Z", tip.0, tip.1, left.0, left.1, right.0, right.1))
}

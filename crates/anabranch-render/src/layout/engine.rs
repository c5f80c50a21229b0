//! The call of the layout engine, which nothing else knows about.

use graphlay::{
    Direction, Effort, GraphBuilder, LabelReservation, LayoutOptions, NodeId, PortSides,
    RankConstraint, Size, TreeOptions,
};

use super::{Point, Rect};
use crate::picture::{Edge, EdgeKind};

/// Moving the ends of edges apart costs the cube of their number on one box.
const MAX_SPREAD_ENDS: usize = 12;

/// Where an edge may meet a box.
#[derive(Clone, Copy)]
pub(super) enum Sides {
    All,
    TopAndBottom,
}

/// The boxes, and for each edge its route, on whole pixels.
pub(super) fn arrange(
    sizes: &[Point],
    entry: usize,
    edges: &[Edge],
    label_sizes: &[Option<Point>],
    sides: Sides,
) -> Result<(Vec<Rect>, Vec<Vec<Point>>), String> {
    let mut builder = GraphBuilder::new();
    for (index, &(width, height)) in sizes.iter().enumerate() {
        let rank = if index == entry { RankConstraint::First } else { RankConstraint::Free };
        builder.add_node(graphlay::Node {
            size: Size::new(width, height),
            rank,
            ..Default::default()
        });
    }
    let mut goes_on = vec![false; sizes.len()];
    edges.iter().for_each(|edge| goes_on[edge.from] |= edge.kind != EdgeKind::Exception);
    for (edge, label_size) in edges.iter().zip(label_sizes) {
        builder.add_edge(graphlay::Edge {
            // Heavy edges come out straight, so the main flow has them, and an early exit not.
            weight: match edge.kind {
                EdgeKind::Exception => 0.25,
                _ if edge.is_back => 0.5,
                EdgeKind::True | EdgeKind::False if !goes_on[edge.to] => 0.5,
                EdgeKind::False => 1.5,
                _ => 2.0,
            },
            thickness: 1.5,
            label_size: label_size.map(|(width, height)| Size::new(width, height)),
            reverse_for_ranking: edge.is_back && edge.from != edge.to,
            ..graphlay::Edge::new(NodeId(edge.from as u32), NodeId(edge.to as u32))
        });
    }
    let graph = builder.build();
    let drawn = if edges.first().is_some_and(|edge| edge.kind == EdgeKind::Tree) {
        graphlay::tree::layout(&graph, &TreeOptions { row_gap: 40.0, ..TreeOptions::default() })
    } else {
        graphlay::layout(&graph, &options(sizes.len(), edges, sides))
    };
    let drawn = drawn.map_err(|error| error.to_string())?;

    let point = |point: &graphlay::Point| (point.x.round(), point.y.round());
    let boxes =
        drawn.nodes.iter().zip(sizes).map(|(node, &size)| Rect::around(point(&node.center), size));
    let routes = drawn.edges.iter().map(|route| route.points.iter().map(point).collect());
    Ok((boxes.collect(), routes.collect()))
}

fn options(boxes: usize, edges: &[Edge], sides: Sides) -> LayoutOptions {
    let mut options = LayoutOptions::layered_default();
    options.direction = Direction::TopBottom;
    options.spacing.layer_gap = 40.0;
    options.spacing.node_gap = 32.0;
    options.spacing.dummy_gap = 28.0;
    options.spacing.port_gap = 24.0;
    options.spacing.isolated_max_columns = 3;
    options.routing.port_sides = match sides {
        Sides::All => PortSides::Any,
        Sides::TopAndBottom => PortSides::FacingOnly,
    };
    options.routing.lane_gap = 12.0;
    options.routing.bundle_parallel = false;
    options.labels.reservation = LabelReservation::Always;
    options.tuning.labels.rounds = 0;
    // Straightening a run can lay it along the border of a box.
    options.tuning.routing.step_flatten = 0.0;
    let mut ends = vec![0; boxes];
    edges.iter().flat_map(|edge| [edge.from, edge.to]).for_each(|node| ends[node] += 1);
    if ends.into_iter().any(|count| count > MAX_SPREAD_ENDS) {
        options.tuning.routing.port_relax_rounds = 0;
    }
    options.effort = if boxes > 40 { Effort::Fast } else { Effort::Balanced };
    options
}

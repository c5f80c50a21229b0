//! Places boxes and routes edges. Nothing else knows the layout engine.

use graphlay::{
    Direction, Effort, GraphBuilder, LabelReservation, LayoutOptions, NodeId, PortSides,
    RankConstraint, Size, TreeOptions,
};

use crate::picture::{Edge, EdgeKind};

pub(crate) type Point = (f64, f64);

/// Where everything goes. The origin is anywhere.
pub(crate) struct Layout {
    /// The centre of each box.
    pub(crate) centres: Vec<Point>,
    pub(crate) routes: Vec<Route>,
}

pub(crate) struct Route {
    /// From the border of one box to the border of the other.
    pub(crate) points: Vec<Point>,
    /// The centre of the label.
    pub(crate) label: Option<Point>,
}

/// Lays out boxes of these sizes from the top down, with room for each edge's label.
pub(crate) fn layout(
    sizes: &[Point],
    entry: usize,
    edges: &[Edge],
    label_size: impl Fn(&Edge) -> Option<Point>,
) -> Result<Layout, String> {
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
    for edge in edges {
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
            label_size: label_size(edge).map(|(width, height)| Size::new(width, height)),
            reverse_for_ranking: edge.is_back && edge.from != edge.to,
            ..graphlay::Edge::new(NodeId(edge.from as u32), NodeId(edge.to as u32))
        });
    }
    let graph = builder.build();
    let drawn = if edges.first().is_some_and(|edge| edge.kind == EdgeKind::Tree) {
        graphlay::tree::layout(&graph, &TreeOptions { row_gap: 40.0, ..TreeOptions::default() })
    } else {
        graphlay::layout(&graph, &options(sizes.len()))
    };
    let drawn = drawn.map_err(|error| error.to_string())?;

    let point = |point: &graphlay::Point| (point.x, point.y);
    let route = |route: &graphlay::EdgeRoute| Route {
        points: route.points.iter().map(point).collect(),
        label: route.label_anchor.as_ref().map(point),
    };
    Ok(Layout {
        centres: drawn.nodes.iter().map(|node| point(&node.center)).collect(),
        routes: drawn.edges.iter().map(route).collect(),
    })
}

fn options(boxes: usize) -> LayoutOptions {
    let mut options = LayoutOptions::layered_default();
    options.direction = Direction::TopBottom;
    options.spacing.layer_gap = 34.0;
    options.spacing.node_gap = 32.0;
    options.spacing.dummy_gap = 22.0;
    options.spacing.port_gap = 24.0;
    options.spacing.isolated_max_columns = 3;
    options.routing.port_sides = PortSides::Any;
    options.routing.bundle_parallel = false;
    options.labels.reservation = LabelReservation::Always;
    options.effort = if boxes > 40 { Effort::Fast } else { Effort::Balanced };
    options
}

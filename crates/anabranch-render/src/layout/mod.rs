//! Places boxes, edges and labels.

mod ends;
mod engine;
mod labels;

use self::engine::Sides;
use crate::picture::Edge;

/// Up to this many boxes, an edge that only touches one is worth a second layout.
const SMALL: usize = 60;

pub(crate) type Point = (f64, f64);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Rect {
    pub(crate) low: Point,
    pub(crate) high: Point,
}

/// Where everything goes. The origin is anywhere.
pub(crate) struct Layout {
    pub(crate) boxes: Vec<Rect>,
    /// For each edge, its level and upright runs from one border to the other.
    pub(crate) routes: Vec<Vec<Point>>,
    pub(crate) labels: Vec<Option<Rect>>,
}

/// The layouts made so far. A function's pictures are much the same from pass to pass.
#[derive(Default)]
pub(crate) struct Layouts(Vec<(Problem, Layout)>);

/// All that a layout depends on.
#[derive(PartialEq)]
struct Problem {
    sizes: Vec<Point>,
    entry: usize,
    edges: Vec<Edge>,
}

impl Layouts {
    /// Lays out boxes from the top down. `label_sizes` is by edge.
    pub(crate) fn get(
        &mut self,
        sizes: &[Point],
        entry: usize,
        edges: &[Edge],
        label_sizes: &[Option<Point>],
    ) -> Result<&Layout, String> {
        let problem = Problem { sizes: sizes.to_vec(), entry, edges: edges.to_vec() };
        let index = self.0.iter().position(|(known, _)| *known == problem).unwrap_or(self.0.len());
        if index == self.0.len() {
            self.0.push((problem, layout(sizes, entry, edges, label_sizes)?));
        }
        Ok(&self.0[index].1)
    }
}

fn layout(
    sizes: &[Point],
    entry: usize,
    edges: &[Edge],
    label_sizes: &[Option<Point>],
) -> Result<Layout, String> {
    let arrange = |sides| {
        let (boxes, mut routes) = engine::arrange(sizes, entry, edges, label_sizes, sides)?;
        for (route, edge) in routes.iter_mut().zip(edges) {
            ends::tidy(route, boxes[edge.from], boxes[edge.to]);
        }
        Ok::<_, String>((boxes, routes))
    };
    let (mut boxes, mut routes) = arrange(Sides::All)?;
    // The engine can lead an edge from the side of one box through or along its neighbour.
    if routes.iter().zip(edges).any(|(route, edge)| meets_a_box(route, edge, &boxes)) {
        (boxes, routes) = arrange(Sides::TopAndBottom)?;
    }
    let labels = labels::place(&boxes, &routes, label_sizes);
    Ok(Layout { boxes, routes, labels })
}

fn meets_a_box(route: &[Point], edge: &Edge, boxes: &[Rect]) -> bool {
    let may_touch = |index| index == edge.from || index == edge.to || boxes.len() > SMALL;
    let zone = |index: usize| boxes[index].grown(if may_touch(index) { -2.0 } else { 2.0 });
    let mut runs = route.windows(2).map(|ends| Rect::between(ends[0], ends[1]));
    runs.any(|run| (0..boxes.len()).any(|index| zone(index).meets(run)))
}

impl Layout {
    /// The smallest rectangle around everything.
    pub(crate) fn bounds(&self) -> Rect {
        let points = self.routes.iter().flatten().map(|&point| Rect::around(point, (8.0, 8.0)));
        let all = self.boxes.iter().chain(self.labels.iter().flatten()).copied().chain(points);
        all.reduce(|a, b| Rect {
            low: (a.low.0.min(b.low.0), a.low.1.min(b.low.1)),
            high: (a.high.0.max(b.high.0), a.high.1.max(b.high.1)),
        })
        .unwrap_or(Rect::between((0.0, 0.0), (0.0, 0.0)))
    }
}

impl Rect {
    fn around((x, y): Point, (width, height): Point) -> Self {
        let low = (x - width / 2.0, y - height / 2.0);
        Self { low, high: (low.0 + width, low.1 + height) }
    }

    fn between(a: Point, b: Point) -> Self {
        Self { low: (a.0.min(b.0), a.1.min(b.1)), high: (a.0.max(b.0), a.1.max(b.1)) }
    }

    pub(crate) fn centre(self) -> Point {
        (self.low.0.midpoint(self.high.0), self.low.1.midpoint(self.high.1))
    }

    fn grown(self, by: f64) -> Self {
        Self { low: (self.low.0 - by, self.low.1 - by), high: (self.high.0 + by, self.high.1 + by) }
    }

    /// Touching counts.
    fn meets(self, other: Self) -> bool {
        self.low.0 <= other.high.0
            && other.low.0 <= self.high.0
            && self.low.1 <= other.high.1
            && other.low.1 <= self.high.1
    }

    /// The nearest point that is not outside. The rectangle must not be inside out.
    fn nearest(self, (x, y): Point) -> Point {
        (x.max(self.low.0).min(self.high.0), y.max(self.low.1).min(self.high.1))
    }
}

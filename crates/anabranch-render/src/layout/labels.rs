//! Puts each label on its edge, as near to the source as it can be without covering anything: that
//! is where a reader looks for `true` and `false`.

use rustc_hash::FxHashMap;

use super::{Point, Rect};

/// The distance between the places that are tried along a run, and how many are tried on each.
const STEP: f64 = 5.0;
const MAX_STEPS: usize = 60;
/// What a label leaves free at the ends of a run, so that the line still shows there.
const END_ROOM: f64 = 7.0;
/// The side of a cell in the index of obstacles.
const CELL: f64 = 128.0;

// Costs, in pixels of distance from the source.
const BESIDE: f64 = 45.0;
const ON_A_BEND: f64 = 60.0;
const OVER_A_LINE: f64 = 2_000.0;
const OVER_TEXT: f64 = 50_000.0;

pub(super) fn place(
    boxes: &[Rect],
    routes: &[Vec<Point>],
    sizes: &[Option<Point>],
) -> Vec<Option<Rect>> {
    let mut obstacles = Obstacles::default();
    for frame in boxes {
        obstacles.add(frame.grown(2.0), OVER_TEXT, None);
    }
    for (edge, route) in routes.iter().enumerate() {
        for &[from, to] in route.array_windows() {
            obstacles.add(Rect::between(from, to).grown(2.0), OVER_A_LINE, Some(edge));
        }
        if let Some(&tip) = route.last() {
            obstacles.add(Rect::around(tip, (12.0, 18.0)), OVER_A_LINE, None);
        }
    }

    // Short edges have the fewest places to choose from, so they choose first.
    let lengths: Vec<f64> = routes
        .iter()
        .map(|route| route.array_windows().map(|&[a, b]| distance(a, b)).sum())
        .collect();
    let mut order: Vec<usize> = (0..routes.len()).collect();
    order.sort_by(|&a, &b| lengths[a].total_cmp(&lengths[b]));
    let mut labels = vec![None; routes.len()];
    for edge in order {
        let Some(size) = sizes[edge] else { continue };
        let mut least = f64::INFINITY;
        for (label, cost) in candidates(&routes[edge], size) {
            if cost < least {
                let cost = cost + obstacles.cost(label, edge);
                if cost < least {
                    (least, labels[edge]) = (cost, Some(label));
                }
            }
        }
        if let Some(label) = labels[edge] {
            obstacles.add(label.grown(1.0), OVER_TEXT, None);
        }
    }
    labels
}

fn distance(a: Point, b: Point) -> f64 {
    (b.0 - a.0).hypot(b.1 - a.1)
}

/// Places on the route and on either side of it, each with its cost in free space.
fn candidates(route: &[Point], size: Point) -> impl Iterator<Item = (Rect, f64)> {
    let mut travelled = 0.0;
    route.array_windows().flat_map(move |&[from, to]| {
        let length = distance(from, to);
        let before = travelled;
        travelled += length;
        let (dx, dy) = ((to.0 - from.0) / length, (to.1 - from.1) / length);
        let (along, across) = if dx == 0.0 { (size.1, size.0) } else { size };
        let room = along / 2.0 + END_ROOM;
        let steps = (0..MAX_STEPS).map(move |step| room % STEP + step as f64 * STEP);
        steps.take_while(move |&at| at <= length).flat_map(move |at| {
            let cost =
                before + at + if at < room - 0.5 || at > length - room { ON_A_BEND } else { 0.0 };
            [0.0, 1.0, -1.0].map(|side: f64| {
                let aside = side * (across / 2.0 + 2.0);
                let centre = (from.0 + dx * at + dy * aside, from.1 + dy * at - dx * aside);
                (Rect::around(centre, size), cost + side.abs() * BESIDE)
            })
        })
    })
}

/// What a label should not cover, with the cost of doing so and the edge that may anyway.
#[derive(Default)]
struct Obstacles(FxHashMap<(i32, i32), Vec<Obstacle>>);

struct Obstacle {
    area: Rect,
    cost: f64,
    owner: Option<usize>,
}

impl Obstacles {
    fn add(&mut self, area: Rect, cost: f64, owner: Option<usize>) {
        for cell in cells(area) {
            self.0.entry(cell).or_default().push(Obstacle { area, cost, owner });
        }
    }

    fn cost(&self, label: Rect, edge: usize) -> f64 {
        (cells(label).filter_map(|cell| self.0.get(&cell)).flatten())
            .filter(|obstacle| obstacle.owner != Some(edge) && obstacle.area.meets(label))
            .fold(0.0, |most, obstacle| obstacle.cost.max(most))
    }
}

fn cells(Rect { low, high }: Rect) -> impl Iterator<Item = (i32, i32)> {
    let cell = |coordinate: f64| (coordinate / CELL).floor() as i32;
    (cell(low.0)..=cell(high.0))
        .flat_map(move |x| (cell(low.1)..=cell(high.1)).map(move |y| (x, y)))
}

//! Mends the ends of routes. The engine can start one at the side of a box and lead it back under
//! that box, or attach it at the very corner.

use super::{Point, Rect};

/// How far from a corner a route meets a box.
const CORNER_ROOM: f64 = 9.0;

pub(super) fn tidy(route: &mut Vec<Point>, source: Rect, target: Rect) {
    for frame in [source, target] {
        route.dedup();
        start_at_border(route, frame);
        start_clear_of_corners(route, frame);
        route.reverse();
    }
}

fn start_at_border(route: &mut Vec<Point>, frame: Rect) {
    let is_outside = |&point: &Point| !frame.grown(1.0).meets(Rect::between(point, point));
    if let Some(outside @ 1..) = route.iter().position(is_outside) {
        route.drain(..outside - 1);
        route[0] = frame.nearest(route[1]);
    }
}

/// Slides the first run sideways, which a route with no second one does not allow.
fn start_clear_of_corners(route: &mut [Point], frame: Rect) {
    if let [start, bend, _, ..] = route {
        let inside = frame.grown(-CORNER_ROOM).nearest(*start);
        if start.0 == bend.0 {
            (start.0, bend.0) = (inside.0, inside.0);
        } else {
            (start.1, bend.1) = (inside.1, inside.1);
        }
    }
}

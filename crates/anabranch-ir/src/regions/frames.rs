//! The statements that code is in, as a tree of frames.
//!
//! Most frames are entered and left by instructions, such as `push_handled`. The body of a `try`
//! is known only by its blocks' handler. The two must agree wherever code can raise: its handlers
//! must undo exactly the frames between it and the nearest `try`.

use anabranch_graph::regions::{Guard, GuardKind, Scope};
use rustc_hash::{FxHashMap, FxHashSet};

use super::handlers::{DEEPEST, Handler, Handlers, RealKind, Route, Undo};
use super::point::Point;
use super::{Catch, Code};
use crate::function::Function;
use crate::ids::{Block, Value};

/// An index into [`Frames::all`].
pub(super) type FrameId = usize;
pub(super) const OUTERMOST: FrameId = 0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Function,
    /// The body of a `try` whose handler is this block.
    Try(Block),
    /// The same, where each way out passes a copy of the handler.
    Finally(Block),
    /// A handler. `end` is the piece at the end of a `finally` body.
    Handling {
        exception: Value,
        end: Option<u32>,
    },
    /// A `with` statement or the name of `except … as`, as its [`Frame::undo`] says.
    Other,
    /// An `except*` clause, which ends here.
    Clause(Point),
}

#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub(super) kind: Kind,
    pub(super) parent: FrameId,
    pub(super) undo: Option<Undo>,
    pub(super) scope: Scope,
    /// The innermost frame, this one included, that instructions enter and leave.
    pub(super) floor: FrameId,
    pub(super) depth: usize,
    /// Some piece has to stand in it.
    pub(super) is_filled: bool,
}

pub(super) struct Frames<'a> {
    function: &'a Function,
    handlers: &'a Handlers,
    /// The handlers that are not `finally` bodies, though they look like one. `None` means all.
    unmerged: Option<&'a FxHashSet<Block>>,
    pub(super) all: Vec<Frame>,
    pub(super) guards: Vec<Guard<Code>>,
    bodies: FxHashMap<Block, FrameId>,
    /// The bodies whose handlers have not been walked.
    pub(super) unwalked: Vec<FrameId>,
    known: FxHashMap<(Option<Block>, FrameId), Option<FrameId>>,
    /// An exception that is caught leaves a comprehension whose cells its handler renews.
    pub(super) skips_cells: bool,
}

impl<'a> Frames<'a> {
    pub(super) fn new(
        function: &'a Function,
        handlers: &'a Handlers,
        unmerged: Option<&'a FxHashSet<Block>>,
    ) -> Self {
        let (kind, scope) = (Kind::Function, Scope::OUTSIDE);
        Self {
            function,
            handlers,
            unmerged,
            all: vec![Frame {
                kind,
                parent: OUTERMOST,
                undo: None,
                scope,
                floor: OUTERMOST,
                depth: 0,
                is_filled: true,
            }],
            guards: Vec::new(),
            bodies: FxHashMap::default(),
            unwalked: Vec::new(),
            known: FxHashMap::default(),
            skips_cells: false,
        }
    }

    pub(super) fn add(
        &mut self,
        parent: FrameId,
        kind: Kind,
        undo: Option<Undo>,
        scope: Scope,
    ) -> Option<FrameId> {
        let Frame { floor, depth, .. } = self.all[parent];
        let floor = if matches!(kind, Kind::Try(_)) { floor } else { self.all.len() };
        self.all.push(Frame {
            kind,
            parent,
            undo,
            scope,
            floor,
            depth: depth + 1,
            is_filled: false,
        });
        (depth < DEEPEST).then_some(self.all.len() - 1)
    }

    pub(super) fn fill(&mut self, mut frame: FrameId) {
        while !std::mem::replace(&mut self.all[frame].is_filled, true) {
            frame = self.all[frame].parent;
        }
    }

    /// Adds a guard, and gives its index.
    pub(super) fn add_guard(&mut self, parent: FrameId, kind: GuardKind<Code>) -> u32 {
        let parent = self.all[parent].scope;
        self.guards.push(Guard { kind, parent, first: u32::MAX, second: None, holds_loop: false });
        self.guards.len() as u32 - 1
    }

    /// The floor that is left when a frame is.
    pub(super) fn below(&self, frame: FrameId) -> FrameId {
        self.all[self.all[frame].parent].floor
    }

    /// The frame of code with this handler, on this floor. It is `None` if the two disagree.
    #[inline]
    pub(super) fn under(&mut self, handler: Option<Block>, floor: FrameId) -> Option<FrameId> {
        if handler.is_none() && floor == OUTERMOST {
            return Some(OUTERMOST);
        }
        if let Some(&known) = self.known.get(&(handler, floor)) {
            return known;
        }
        // A handler that stands under itself is in no frame.
        self.known.insert((handler, floor), None);
        let found = self
            .handlers
            .route(self.function, handler)
            .and_then(|route| self.follow(route, floor, 0));
        self.known.insert((handler, floor), found);
        found
    }

    fn follow(&mut self, mut route: Route, floor: FrameId, depth: usize) -> Option<FrameId> {
        self.skips_cells |= route.renews_cells && route.real.is_some();
        let mut rest = floor;
        while let Some(index) =
            route.undos.iter().position(|&undo| Some(undo) == self.all[rest].undo)
        {
            route.undos.swap_remove(index);
            rest = self.all[rest].parent;
        }
        let Some(real) = route.real.filter(|_| route.undos.is_empty()) else {
            // Leaving the function ends the handling of any exception.
            while matches!(self.all[rest].kind, Kind::Handling { .. }) {
                rest = self.all[rest].parent;
            }
            return (rest == OUTERMOST && route.undos.is_empty()).then_some(floor);
        };
        if rest != floor {
            return (self.bodies.get(&real) == Some(&rest)).then_some(floor);
        }
        let body = match self.bodies.get(&real) {
            Some(&body) => body,
            None if depth < DEEPEST => self.open(real, floor, depth)?,
            None => return None,
        };
        // Only `try` statements may lie between it and the floor.
        let mut frame = body;
        while frame != floor && matches!(self.all[frame].kind, Kind::Try(_) | Kind::Finally(_)) {
            frame = self.all[frame].parent;
        }
        (frame == floor).then_some(body)
    }

    /// Adds the frame of the body that a handler guards.
    fn open(&mut self, real: Block, floor: FrameId, depth: usize) -> Option<FrameId> {
        let &Handler::Real { exception, previous, kind, .. } = self.handlers.get(real)? else {
            return None;
        };
        let mut outer = self.handlers.route(self.function, self.function.handler(real))?;
        outer.undos.retain(|undo| *undo != Undo::Pop(previous));
        let parent = self.follow(outer, floor, depth + 1)?;
        let (kind, guard) = match kind {
            RealKind::MayBeFinally if self.unmerged.is_some_and(|it| !it.contains(&real)) => {
                (Kind::Finally(real), GuardKind::Finally)
            }
            RealKind::Group => (Kind::Try(real), GuardKind::Except(Catch::Group(exception))),
            _ => (Kind::Try(real), GuardKind::Except(Catch::Handled(exception))),
        };
        let scope = Scope::body_of(self.add_guard(parent, guard));
        let body = self.add(parent, kind, None, scope)?;
        self.bodies.insert(real, body);
        self.unwalked.push(body);
        Some(body)
    }

    /// Whether an exception from under `handler` can come to `real`.
    pub(super) fn reaches(&self, mut handler: Option<Block>, real: Block) -> bool {
        for _ in 0..DEEPEST {
            match self.handlers.route(self.function, handler).and_then(|route| route.real) {
                Some(next) if next == real => return true,
                Some(next) => handler = self.function.handler(next),
                None => break,
            }
        }
        false
    }
}

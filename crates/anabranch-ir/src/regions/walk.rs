//! Walks a function's code, and cuts it into the pieces that the regions are made of.

use anabranch_graph::regions::{Exit, Flow, Piece, Region, Scope, Test};
use rustc_hash::{FxHashMap, FxHashSet};

use smallvec::SmallVec;

use super::expressions::{Expressions, only_popped};
use super::frames::{FrameId, Frames, Kind, OUTERMOST};
use super::handlers::{DEEPEST, Handlers};
use super::point::Point;
use super::positions::{AT_ONCE, LAST, Positions};
use super::{Code, Detail, Step, tidy};
use crate::function::{Edge, Function};
use crate::ids::{Block, Inst, Value};
use crate::info::{Form, Front};
use crate::origin::Role;
use crate::syntax::{EdgeKind, Op};

/// Each attempt finds all the handlers that are not `finally` bodies, but for those inside them.
const ATTEMPTS: usize = 4;

/// What is known of a piece besides what the regions need.
#[derive(Clone, Copy, Default)]
pub(super) struct Note {
    /// The position of its last instruction.
    pub(super) end: u64,
    /// The greatest position in it.
    pub(super) furthest: u64,
    /// It is the rest of the statement that leaves a handler.
    pub(super) follows_handler: bool,
    /// It follows a `finally` body that never ends.
    pub(super) is_dead_end: bool,
    /// It stays even if it is empty.
    pub(super) is_marker: bool,
    /// The jump that ends it.
    pub(super) jump: Option<Inst>,
    /// The scope of a `poll` in it.
    pub(super) poll: Option<Scope>,
    /// The floor at its start.
    floor: FrameId,
    is_placed: bool,
}

pub(super) struct Walker<'a> {
    pub(super) function: &'a Function,
    pub(super) handlers: &'a Handlers,
    pub(super) detail: Detail,
    pub(super) frames: Frames<'a>,
    pub(super) positions: &'a Positions,
    pub(super) expressions: Expressions,
    pub(super) pieces: Vec<Piece<Code>>,
    pub(super) notes: Vec<Note>,
    /// For each block, how many edges lead to it.
    ways_in: Vec<u32>,
    /// For each block, its place in reverse postorder.
    pub(super) ranks: Vec<u32>,
    /// The parameters for what CPython has on its stack only to pop it.
    only_popped: FxHashSet<Value>,
    at_blocks: Vec<u32>,
    at_points: FxHashMap<Point, u32>,
    /// For each `finally` body that never ends, the piece after it.
    pub(super) dead_ends: FxHashMap<Block, u32>,
    pub(super) has_passed_finally: bool,
    pending: Vec<(Point, u32)>,
    /// The piece that is being filled, and the floor.
    pub(super) piece: u32,
    pub(super) floor: FrameId,
    /// Handlers that turned out to be no `finally` bodies.
    pub(super) not_finally: Vec<Block>,
}

/// What became of the instruction at a point.
pub(super) enum Taken {
    /// Nothing special: it is a step.
    No,
    /// The walk goes on here, in the present piece.
    Until(Point),
    /// The piece has its exit.
    Ended,
}

/// `None` if the handlers are not those of Python's statements. `merges` finds `finally` bodies.
pub(super) fn flow(function: &Function, detail: Detail, merges: bool) -> Option<Flow<Code>> {
    let (handlers, positions) = (Handlers::new(function), Positions::new(function));
    let mut unmerged = FxHashSet::default();
    for _ in 0..ATTEMPTS {
        let frames = Frames::new(function, &handlers, merges.then_some(&unmerged));
        let mut walker = Walker::new(function, &handlers, frames, &positions, detail);
        let is_whole = walker.run().is_some();
        if walker.not_finally.is_empty() {
            let skips_cells = walker.frames.skips_cells && function.info.front != Front::Bytecode;
            return (is_whole && !(skips_cells && detail != Detail::All))
                .then(|| tidy::finish(walker))?;
        }
        let found = walker.not_finally;
        unmerged.extend(found);
    }
    None
}

/// Whether an instruction takes an item of a `range`. That never fails, so its handler needs no
/// values, which would have to be assigned between two rounds of the loop.
fn counts(function: &Function, inst: Inst) -> bool {
    let source = || function.defining_inst(function.operands(inst)[0]);
    function.op(inst) == Op::Next && source().is_some_and(|it| function.op(it) == Op::Range)
}

impl<'a> Walker<'a> {
    fn new(
        function: &'a Function,
        handlers: &'a Handlers,
        frames: Frames<'a>,
        positions: &'a Positions,
        detail: Detail,
    ) -> Self {
        let (mut ways_in, mut ranks) =
            (vec![0; function.block_count()], vec![u32::MAX; function.block_count()]);
        for edge in function.blocks().flat_map(|block| function.edges(block)) {
            ways_in[edge.target.index()] += 1;
        }
        function
            .reverse_postorder()
            .into_iter()
            .zip(0..)
            .for_each(|(block, rank)| ranks[block.index()] = rank);
        Self {
            function,
            handlers,
            detail,
            frames,
            positions,
            expressions: Expressions::new(function),
            pieces: Vec::new(),
            notes: Vec::new(),
            ways_in,
            ranks,
            only_popped: only_popped(function),
            at_blocks: vec![u32::MAX; function.block_count()],
            at_points: FxHashMap::default(),
            dead_ends: FxHashMap::default(),
            has_passed_finally: false,
            pending: Vec::new(),
            piece: 0,
            floor: OUTERMOST,
            not_finally: Vec::new(),
        }
    }

    fn run(&mut self) -> Option<()> {
        // Nothing may lead to the first piece, and no guard may start with it.
        self.piece = self.add_piece(1);
        self.notes[0].is_marker = true;
        self.go_to(Point::start(Block::ENTRY))?;
        loop {
            if let Some((point, piece)) = self.pending.pop() {
                (self.piece, self.floor) = (piece, self.notes[piece as usize].floor);
                self.walk(point)?;
            } else if let Some(body) = self.frames.unwalked.pop() {
                self.start_handler(body)?;
            } else {
                return Some(());
            }
        }
    }

    /// A piece that so far fits anywhere on the present floor.
    pub(super) fn add_piece(&mut self, position: u64) -> u32 {
        let scope = self.frames.all[self.floor].scope;
        self.pieces.push(Piece {
            scope,
            fits_anywhere: true,
            is_expression: true,
            ..Piece::at(position)
        });
        self.notes.push(Note {
            end: position,
            furthest: position,
            floor: self.floor,
            ..Note::default()
        });
        self.pieces.len() as u32 - 1
    }

    pub(super) fn current(&mut self) -> &mut Piece<Code> {
        &mut self.pieces[self.piece as usize]
    }

    fn last_position(&self) -> u64 {
        self.notes[self.piece as usize].end
    }

    /// Goes on in a new piece.
    pub(super) fn split(&mut self) {
        let next = self.add_piece(self.last_position());
        self.current().exit = Exit::jump(next);
        self.piece = next;
    }

    /// Goes on in a new piece that is the first of a frame, and stays even if it is empty.
    pub(super) fn enter(&mut self, frame: FrameId) {
        self.floor = frame;
        self.split();
        self.mark();
        self.split();
    }

    pub(super) fn mark(&mut self) {
        self.notes[self.piece as usize].is_marker = true;
        self.frames.fill(self.floor);
        let piece = self.current();
        (piece.fits_anywhere, piece.is_expression) = (false, false);
    }

    /// The piece that starts at a point. Every way there must bring the same floor.
    pub(super) fn piece_at(&mut self, point: Point) -> Option<u32> {
        let around = self.floor;
        self.leave_clause(point);
        // The first block of a `try` body may be the header of a loop.
        let frame = self.frames.under(self.function.handler(point.block), self.floor);
        self.floor = frame.map_or(self.floor, |frame| self.frames.all[frame].floor);
        let known = match point.index {
            0 => Some(self.at_blocks[point.block.index()]).filter(|&piece| piece != u32::MAX),
            _ => self.at_points.get(&point).copied(),
        };
        let piece = known.unwrap_or_else(|| {
            let piece = self.add_piece(self.last_position());
            match point.index {
                0 => self.at_blocks[point.block.index()] = piece,
                _ => drop(self.at_points.insert(point, piece)),
            }
            self.pending.push((point, piece));
            piece
        });
        let floor = std::mem::replace(&mut self.floor, around);
        (self.notes[piece as usize].floor == floor).then_some(piece)
    }

    /// The start of a join, if only `nop`s lie before a point in it. Its code is then walked once.
    pub(super) fn back_to_join(&self, point: Point) -> Point {
        let before = &self.function.insts(point.block)[..point.index as usize];
        let is_idle = before.iter().all(|&inst| self.function.op(inst) == Op::Nop);
        if is_idle && self.ways_in[point.block.index()] > 1 {
            Point::start(point.block)
        } else {
            point
        }
    }

    pub(super) fn go_to(&mut self, point: Point) -> Option<Taken> {
        let target = self.piece_at(point)?;
        self.current().exit = Exit::jump(target);
        Some(Taken::Ended)
    }

    pub(super) fn walk(&mut self, mut point: Point) -> Option<()> {
        loop {
            let inst = point.inst(self.function);
            self.place(inst);
            let taken = match self.statement(point, inst)? {
                Taken::No => self.step(point, inst)?,
                taken => taken,
            };
            point = match taken {
                Taken::Until(next) if next.index > 0 && next.block == point.block => next,
                Taken::Until(next)
                    if next.index == 0
                        && self.ways_in[next.block.index()] == 1
                        && self
                            .function
                            .edges(point.block)
                            .first()
                            .is_some_and(|it| it.target == next.block) =>
                {
                    next
                }
                Taken::Until(next) => return self.go_to(next).map(drop),
                _ => return Some(()),
            };
        }
    }

    /// Gives the present piece the position of its first instruction that has one.
    fn place(&mut self, inst: Inst) {
        let is_marker = self.function.op(inst) == Op::Keep;
        if let Some(position) = self.positions.of(self.function, inst).filter(|_| !is_marker) {
            let note = &mut self.notes[self.piece as usize];
            (note.end, note.furthest) = (position, note.furthest.max(position));
            if !std::mem::replace(&mut note.is_placed, true) {
                self.current().position = position;
            }
        }
    }

    /// Puts the present piece in the frame that an instruction stands in, and gives that frame.
    pub(super) fn settle(&mut self, inst: Inst) -> Option<FrameId> {
        let (function, block) = (self.function, self.function.block_of(inst));
        let frame = self.frames.under(function.handler(block), self.floor);
        let raises = function.op(inst).properties().raises();
        let frame = frame.or((!raises).then_some(self.floor))?;
        let scope = self.frames.all[frame].scope;
        if !self.current().fits_anywhere && self.current().scope != scope {
            self.split();
            self.place(inst);
        }
        self.floor = self.frames.all[frame].floor;
        self.frames.fill(frame);
        let piece = self.current();
        (piece.scope, piece.fits_anywhere) = (scope, false);
        if raises && !counts(function, inst) {
            self.assign_for_handlers(block)?;
        }
        Some(frame)
    }

    /// Gives the parameters of handlers their values before anything is raised.
    pub(super) fn assign_for_handlers(&mut self, mut block: Block) -> Option<()> {
        let function = self.function;
        for _ in 0..DEEPEST {
            let Some(edge) = function.edges(block).last().filter(|it| it.kind == EdgeKind::Unwind)
            else {
                break;
            };
            if !function.arguments(edge).is_empty() {
                // Otherwise the parameters' old values might still be needed.
                (self.ranks[block.index()] < self.ranks[edge.target.index()]).then_some(())?;
                self.assign(edge);
            }
            match self.handlers.passing(edge.target) {
                Some(passing) => block = passing.last,
                None => break,
            }
        }
        Some(())
    }

    fn assign(&mut self, edge: &Edge) {
        let moves = self.moves(edge);
        if !moves.is_empty() {
            moves.iter().for_each(|it| self.expressions.pass_on(it.0, it.1));
            moves.iter().for_each(|it| self.hold_read(it.1));
            self.current().code.push(Region::Leaf(Step::Assign(moves)));
        }
    }

    /// A load with the role `copy` stands for its variable wherever it is used, so such a use must
    /// not move ahead of a `finally` body.
    fn hold_read(&mut self, value: Value) {
        let is_read = |it| self.function.origin(it).role == Role::Copy;
        if self.has_passed_finally && self.function.defining_inst(value).is_some_and(is_read) {
            self.current().fits_anywhere = false;
        }
    }

    /// Each parameter that an edge must give a value, and that value.
    fn moves(&self, edge: &Edge) -> SmallVec<[(Value, Value); 2]> {
        let parameters = self.function.block_parameters(edge.target).iter().copied();
        let pairs = parameters.zip(self.function.arguments(edge).iter().copied());
        pairs.filter(|it| !self.only_popped.contains(&it.0)).collect()
    }

    /// The piece that an edge of a branch leads to, or one on the way that passes its arguments.
    fn follow(&mut self, edge: &Edge, needs_own: bool) -> Option<u32> {
        let target = self.piece_at(Point::start(edge.target))?;
        if self.moves(edge).is_empty() && !needs_own {
            return Some(target);
        }
        let own = self.add_piece(self.last_position());
        let source = std::mem::replace(&mut self.piece, own);
        self.assign(edge);
        self.current().exit = Exit::jump(target);
        self.piece = source;
        Some(own)
    }

    pub(super) fn push(&mut self, inst: Inst) {
        let is_expression = self.expressions.could_hold(self.function, inst);
        let starts_statement = self.function.origin(inst).starts_statement;
        let piece = self.current();
        piece.is_expression &= is_expression && (!starts_statement || piece.code.is_empty());
        piece.starts_statement |= starts_statement;
        piece.code.push(Region::Leaf(Step::Inst(inst)));
    }

    fn step(&mut self, point: Point, inst: Inst) -> Option<Taken> {
        let function = self.function;
        let (op, origin) = (function.op(inst), function.origin(inst));
        let edges = function.edges(point.block);
        match op {
            Op::Jump => {
                self.assign(&edges[0]);
                let target = self.piece_at(Point::start(edges[0].target))?;
                let is_explicit =
                    origin.role == Role::Plain && function.info.front != Front::Builder;
                self.notes[self.piece as usize].jump = Some(inst);
                let piece = self.current();
                (piece.exit, piece.is_expression) =
                    (Exit::Jump { target, is_explicit }, piece.is_expression && !is_explicit);
                return Some(Taken::Ended);
            }
            Op::Branch => return self.branch(inst, edges),
            Op::Next | Op::AsyncNext => return self.next(inst, edges),
            Op::Return => return self.leave(inst),
            Op::Raise | Op::Reraise | Op::Unreachable => {
                self.settle(inst)?;
                let piece = self.current();
                piece.code.push(Region::Stop(Step::Inst(inst)));
                piece.is_expression = false;
                return Some(Taken::Ended);
            }
            Op::Poll => {
                let frame = self.frames.under(function.handler(point.block), self.floor);
                self.notes[self.piece as usize].poll = frame.map(|it| self.frames.all[it].scope);
                self.assign_for_handlers(point.block)?;
            }
            Op::Keep if self.holds_operand(inst) => {}
            Op::Nop if origin.role != Role::LoopTest => self.push(inst),
            Op::Const(_) | Op::Unbound | Op::Keep | Op::Release => self.push(inst),
            Op::Catch | Op::PushHandled | Op::PopHandled => return None,
            _ => {
                self.settle(inst)?;
                self.push(inst);
            }
        }
        if point.is_last(function) {
            self.assign(&edges[0]);
            return Some(Taken::Until(Point::start(edges[0].target)));
        }
        Some(Taken::Until(Point { index: point.index + 1, ..point }))
    }

    /// Whether a `keep` only says that CPython has an operand of some expression on its stack.
    fn holds_operand(&self, keep: Inst) -> bool {
        let function = self.function;
        let is_operand = |&value: &Value| {
            let source = function.defining_inst(value).map(|inst| function.op(inst));
            function.value_variable(value).is_none()
                && !matches!(source, Some(Op::Iter | Op::Range | Op::AsyncIter))
        };
        (function.info.front, function.info.form) == (Front::Bytecode, Form::Slots)
            && function.origin(keep).role == Role::Implicit
            && function.operands(keep).iter().all(is_operand)
            || function.operands(keep).iter().any(|it| self.only_popped.contains(it))
    }

    fn branch(&mut self, inst: Inst, edges: &[Edge]) -> Option<Taken> {
        let function = self.function;
        // Python 3.13.0 leaves some branches out of the range of their handler.
        if function.info.front != Front::Bytecode || self.current().fits_anywhere {
            self.settle(inst)?;
        }
        let source = function.defining_inst(function.operands(inst)[0]).map(|it| function.op(it));
        let is_clause = source == Some(Op::ExceptionMatches);
        // The false edge first, so that the true one is walked first.
        let targets = match self.enter_clause(inst, edges)? {
            Some(targets) => targets,
            None => {
                let no = self.follow(&edges[1], false)?;
                [self.follow(&edges[0], is_clause)?, no]
            }
        };
        if is_clause {
            self.notes[targets[0] as usize].is_marker = true;
            let piece = &mut self.pieces[targets[0] as usize];
            (piece.fits_anywhere, piece.is_expression) = (false, false);
        }
        let is_loop_test = function.origin(inst).role == Role::LoopTest;
        self.current().exit = Exit::Branch { test: Test::Condition(inst), targets, is_loop_test };
        Some(Taken::Ended)
    }

    fn next(&mut self, inst: Inst, edges: &[Edge]) -> Option<Taken> {
        let function = self.function;
        let frame = self.settle(inst)?;
        if !self.current().code.is_empty() {
            self.split();
            let scope = self.frames.all[frame].scope;
            let piece = self.current();
            (piece.scope, piece.fits_anywhere) = (scope, false);
        }
        self.expressions.could_hold(function, inst);
        let done = self.follow(&edges[1], false)?;
        let targets = [self.follow(&edges[0], false)?, done];
        self.current().exit = Exit::Next { iteration: inst, targets };
        Some(Taken::Ended)
    }

    fn leave(&mut self, inst: Inst) -> Option<Taken> {
        let function = self.function;
        let mut frame = self.floor;
        while frame != OUTERMOST {
            matches!(self.frames.all[frame].kind, Kind::Handling { end: None, .. }).then_some(())?;
            frame = self.frames.below(frame);
        }
        let value = function.operands(inst)[0];
        self.hold_read(value);
        let source = function.defining_inst(value).map(|it| Region::<Code>::Leaf(Step::Inst(it)));
        let is_own = |region: &Region<Code>| {
            matches!(
                (region, &source),
                (Region::Leaf(a), Some(Region::Leaf(b))) if a == b
            )
        };
        if function.origin(inst).role == Role::Implicit && super::point::is_none(function, value) {
            if !self.current().fits_anywhere {
                self.split();
            }
            self.current().position = LAST;
        } else if self.current().fits_anywhere
            && function.value_variable(value).is_none()
            && !self.current().code.iter().any(is_own)
        {
            // The value was made inside the statements that have just been left.
            self.current().position = AT_ONCE;
        }
        let piece = self.current();
        piece.code.push(Region::Stop(Step::Return(value, inst)));
        piece.is_expression = false;
        Some(Taken::Ended)
    }
}

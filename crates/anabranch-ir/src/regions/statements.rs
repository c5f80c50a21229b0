//! The instructions that enter and leave `with` statements, handlers and `finally` bodies. The
//! regions imply them, so they are checked and left out.

use anabranch_graph::regions::{Exit, GuardKind, Region, Scope};

use super::copies::{Original, end_of_copy};
use super::frames::{FrameId, Kind};
use super::handlers::{DEEPEST, Handler, Undo};
use super::point::{Point, Target, is_idle, is_none, result_of, target_of};
use super::positions::AT_ONCE;
use super::walk::{Taken, Walker};
use super::{Detail, Manager, Step};
use crate::ids::{Block, Inst, Value};
use crate::info::Front;
use crate::origin::Role;
use crate::syntax::{AwaitSite, Op, Special};

impl Walker<'_> {
    /// `None` if the code is not as a statement would have it.
    pub(super) fn statement(&mut self, point: Point, inst: Inst) -> Option<Taken> {
        let function = self.function;
        let (op, operands) = (function.op(inst), function.operands(inst));
        let top = self.frames.all[self.floor];
        if is_idle(op) || op == Op::Branch && function.info.front == Front::Bytecode {
            return Some(Taken::No);
        }
        match (op, top.kind, top.undo) {
            (_, Kind::Finally(real), _)
                if matches!(op, Op::Return | Op::PopHandled)
                    || !self.frames.reaches(function.handler(point.block), real) =>
            {
                self.skip_copy(real, point)
            }
            (Op::GetSpecial(_), ..) => self.enter_with(point, inst),
            (Op::Call(_), _, Some(Undo::Exit(exit))) if operands[0] == exit => {
                self.leave_with(point, inst)
            }
            (Op::PopHandled, ..) => self.stop_handling(point, operands[0]),
            (Op::Reraise, Kind::Handling { exception, .. }, _) if operands == [exception] => {
                (self.frames.under(function.handler(point.block), self.floor) == Some(self.floor))
                    .then_some(())?;
                self.pass_on(point)
            }
            (
                Op::Store(_) | Op::StoreName(_) | Op::StoreGlobal(_),
                Kind::Handling { exception, .. },
                _,
            ) if operands == [exception] => self.bind(point, inst),
            (Op::Store(_) | Op::StoreName(_) | Op::StoreGlobal(_), Kind::Clause(_), _)
                if function
                    .defining_inst(operands[0])
                    .is_some_and(|it| function.op(it) == Op::SplitGroup) =>
            {
                self.bind(point, inst)
            }
            (_, _, Some(Undo::Unbind(name))) => match point.unbinding(function) {
                Some((target, next)) if target == name => Some(self.leave_frame(next)),
                _ => Some(Taken::No),
            },
            (Op::List | Op::ListAppend, Kind::Handling { exception, .. }, _) => {
                self.in_group(point, exception)
            }
            _ => Some(Taken::No),
        }
    }

    /// Goes on outside the innermost frame.
    pub(super) fn leave_frame(&mut self, next: Point) -> Taken {
        self.floor = self.frames.below(self.floor);
        self.split();
        Taken::Until(next)
    }

    /// Starts the handler of a `try` body.
    pub(super) fn start_handler(&mut self, body: FrameId) -> Option<()> {
        let frame = self.frames.all[body];
        let (Kind::Try(real) | Kind::Finally(real)) = frame.kind else { return None };
        let &Handler::Real { exception, previous, body: start, .. } = self.handlers.get(real)?
        else {
            return None;
        };
        let guard = frame.scope.guard()?;
        let scope = Scope::handler_of(guard as u32);
        let end = matches!(frame.kind, Kind::Finally(_)).then_some(self.pieces.len() as u32 + 1);
        self.floor = self.frames.add(
            frame.parent,
            Kind::Handling { exception, end },
            Some(Undo::Pop(previous)),
            scope,
        )?;
        let position = self.positions.of(self.function, self.function.insts(real)[0]).unwrap_or(1);
        for _ in 0..=usize::from(end.is_some()) {
            self.piece = self.add_piece(position);
            self.mark();
        }
        self.piece -= u32::from(end.is_some());
        self.frames.guards[guard].second = Some(self.piece);
        self.go_to(start).map(drop)
    }

    fn skip_copy(&mut self, real: Block, point: Point) -> Option<Taken> {
        let &Handler::Real { exception, previous, body, .. } = self.handlers.get(real)? else {
            return None;
        };
        let end = end_of_copy(
            self.function,
            self.handlers,
            Original { exception, previous, body },
            point,
        );
        // The `finally` body is written only with its `try`, so that needs a piece.
        if !self.frames.all[self.floor].is_filled {
            self.enter(self.floor);
        }
        self.has_passed_finally = true;
        let around = self.frames.all[self.floor].parent;
        self.floor = self.frames.below(self.floor);
        match end {
            Some(Some(end)) if end.block == point.block => return self.go_to(end),
            Some(Some(end)) => return self.go_to(self.back_to_join(end)),
            Some(None) => {
                let target = self.dead_end(real, around);
                self.current().exit = Exit::jump(target);
            }
            None => self.not_finally.push(real),
        }
        Some(Taken::Ended)
    }

    /// The piece after a `try` statement whose `finally` body never gets to its end.
    fn dead_end(&mut self, real: Block, around: FrameId) -> u32 {
        if let Some(&known) = self.dead_ends.get(&real) {
            return known;
        }
        let index = self.add_piece(AT_ONCE);
        let piece = &mut self.pieces[index as usize];
        piece.scope = self.frames.all[around].scope;
        (piece.fits_anywhere, piece.is_expression) = (false, false);
        self.notes[index as usize].is_dead_end = true;
        self.dead_ends.insert(real, index);
        index
    }

    fn stop_handling(&mut self, point: Point, previous: Value) -> Option<Taken> {
        let function = self.function;
        let mut next = point.after(function)?;
        if let Some(Undo::Unbind(name)) = self.frames.all[self.floor].undo {
            next = next.unbinding(function).filter(|it| it.0 == name)?.1;
            self.floor = self.frames.below(self.floor);
        }
        let top = self.frames.all[self.floor];
        let Kind::Handling { exception, end } = top.kind else { return None };
        (top.undo == Some(Undo::Pop(previous))).then_some(())?;
        let work = next.work(function);
        let inst = work.inst(function);
        if function.op(inst) == Op::Reraise && function.operands(inst) == [exception] {
            let outside =
                self.frames.under(function.handler(work.block), self.frames.below(self.floor));
            (outside == Some(top.parent)).then_some(())?;
            self.split();
            return self.pass_on(work);
        }
        if end.is_some() && self.detail != Detail::All {
            self.not_finally.push(function.block_of(function.defining_inst(exception)?));
        }
        let taken = self.leave_frame(next);
        let line = |point: Point| function.span(point.inst(function)).line;
        self.notes[self.piece as usize].follows_handler =
            function.info.front != Front::Bytecode || line(point) == line(next);
        Some(taken)
    }

    /// The `reraise` of the exception that the innermost frame handles.
    fn pass_on(&mut self, reraise: Point) -> Option<Taken> {
        let top = self.frames.all[self.floor];
        if self.current().scope != top.scope {
            self.split();
        }
        self.assign_for_handlers(reraise.block)?;
        let piece = self.current();
        match top.kind {
            Kind::Handling { end: Some(end), .. } => piece.exit = Exit::jump(end),
            _ => {
                piece.code.push(Region::Reraise);
                (piece.fits_anywhere, piece.is_expression) = (false, false);
            }
        }
        Some(Taken::Ended)
    }

    /// The store of `except … as`. What follows is guarded by a `finalbody` that unbinds the name.
    fn bind(&mut self, point: Point, store: Inst) -> Option<Taken> {
        let function = self.function;
        let (target, next) = (target_of(function.op(store))?, point.after(function)?);
        let first = next.skip(function, |inst| matches!(function.op(inst), Op::Jump | Op::Nop));
        let body = next.skip(function, |inst| function.op(inst) == Op::Jump);
        let cleanup =
            [body, next, point, first].into_iter().find_map(|it| self.unbinder(it, target));
        // A clause in which nothing raises may have no such handler, and unbinds the name itself.
        let start = cleanup.map_or(next, Point::start).skip(function, |inst| {
            let op = function.op(inst);
            match cleanup {
                Some(_) => matches!(
                    op,
                    Op::Catch | Op::PushHandled | Op::PopHandled
                ) || is_idle(op) && !matches!(op, Op::Const(_)),
                None => !op.properties().raises() && !matches!(
                    op,
                    Op::Clear(_) | Op::Const(_) if function.origin(inst).role == Role::Implicit
                ),
            }
        });
        let Some((_, end)) = start.unbinding(function).filter(|it| it.0 == target) else {
            return cleanup.is_none().then_some(Taken::No);
        };
        let scope = self.frames.all[self.floor].scope;
        if self.current().scope != scope {
            self.split();
        }
        self.push(store);
        self.mark();
        let guard = self.frames.add_guard(self.floor, GuardKind::Finally);
        let frame = self.frames.add(
            self.floor,
            Kind::Other,
            Some(Undo::Unbind(target)),
            Scope::body_of(guard),
        )?;
        self.enter(frame);

        let finalbody = self.add_piece(self.pieces[self.piece as usize].position);
        let points =
            std::iter::successors(Some(start), |it| it.after(function)).take_while(|&it| it != end);
        let insts = points.map(|it| it.inst(function)).filter(|&it| function.op(it) != Op::Jump);
        let piece = &mut self.pieces[finalbody as usize];
        piece.code.extend(insts.map(|inst| Region::Leaf(Step::Inst(inst))));
        (piece.scope, piece.fits_anywhere) = (Scope::handler_of(guard), false);
        self.frames.guards[guard as usize].second = Some(finalbody);
        Some(Taken::Until(next))
    }

    /// The handler that unbinds a name when code at this point raises, inside the present frame.
    fn unbinder(&self, point: Point, target: Target) -> Option<Block> {
        let (function, own) = (self.function, self.frames.all[self.floor].undo);
        let mut handler = function.handler(point.block)?;
        for _ in 0..DEEPEST {
            let passing = self.handlers.passing(handler);
            let undoes = |undo| passing.is_some_and(|it| it.undos.contains(&undo));
            if undoes(Undo::Unbind(target)) {
                return Some(handler);
            }
            (!own.is_some_and(undoes)).then_some(())?;
            handler = function.handler(passing.map_or(handler, |it| it.last))?;
        }
        None
    }

    fn enter_with(&mut self, point: Point, first: Inst) -> Option<Taken> {
        let function = self.function;
        let Some((manager, exit, body)) = self.read_entry(point, first) else {
            return Some(Taken::No);
        };
        let around = self.settle(first)?;
        let guard = self.frames.add_guard(around, GuardKind::With(manager));
        if let Some(onward) = self.handlers.after_with(exit) {
            self.frames.guards[guard as usize].second = Some(self.piece_at(onward)?);
        }
        self.current().is_expression = false;
        self.current().starts_statement |= function.origin(first).starts_statement;
        let frame =
            self.frames.add(around, Kind::Other, Some(Undo::Exit(exit)), Scope::body_of(guard))?;
        self.enter(frame);
        Some(Taken::Until(body))
    }

    /// The manager, its bound `__exit__`, and where the body starts.
    fn read_entry(&self, point: Point, first: Inst) -> Option<(Manager, Value, Point)> {
        let function = self.function;
        let object = function.operands(first)[0];
        let looks_up =
            |op, operands: &[Value]| matches!(op, Op::GetSpecial(_)) && operands == [object];
        let (at, second) = point.after(function)?.expect(function, looks_up)?;
        let (Op::GetSpecial(a), Op::GetSpecial(b)) = (function.op(first), function.op(second))
        else {
            return None;
        };
        let (enter, exit) = match (a, b) {
            (Special::Enter, Special::Exit) | (Special::AsyncEnter, Special::AsyncExit) => {
                (first, second)
            }
            (Special::Exit, Special::Enter) | (Special::AsyncExit, Special::AsyncEnter) => {
                (second, first)
            }
            _ => return None,
        };
        let enter = result_of(function, enter);
        let (mut at, mut last) =
            at.expect(function, |op, it| matches!(op, Op::Call(_)) && it == [enter])?;
        let is_async = matches!(a, Special::AsyncEnter | Special::AsyncExit);
        if is_async {
            let awaited = result_of(function, last);
            (at, last) =
                at.expect(function, |op, it| op == Op::Await(AwaitSite::Enter) && it == [awaited])?;
        }
        let manager = Manager {
            object,
            entered: result_of(function, last),
            is_async,
            span: function.span(first),
        };
        Some((manager, result_of(function, exit), at))
    }

    fn leave_with(&mut self, point: Point, call: Inst) -> Option<Taken> {
        let function = self.function;
        let top = self.frames.all[self.floor];
        let Op::Call(keywords) = function.op(call) else { return None };
        let arguments = &function.operands(call)[1..];
        let is_plain = arguments.len() == 3 && arguments.iter().all(|&it| is_none(function, it));
        let outside =
            self.frames.under(function.handler(point.block), self.frames.below(self.floor));
        (is_plain && function.names(keywords).is_empty() && outside == Some(top.parent))
            .then_some(())?;
        let mut next = point.after(function)?;
        if matches!(
            self.frames.guards[top.scope.guard()?].kind,
            GuardKind::With(Manager { is_async: true, .. })
        ) {
            let awaited = result_of(function, call);
            next = next.expect(function, |op, it| matches!(op, Op::Await(_)) && it == [awaited])?.0;
        }
        self.assign_for_handlers(point.block)?;
        Some(self.leave_frame(next))
    }
}

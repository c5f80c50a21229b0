//! `except*`, as CPython compiles it: each clause once, with a handler that adds its exception to a
//! list, and at the end one exception made of that list.

use anabranch_graph::regions::{Exit, GuardKind};

use super::Catch;
use super::frames::Kind;
use super::handlers::Undo;
use super::point::{Point, is_none, result_of};
use super::walk::{Taken, Walker};
use crate::function::{Edge, Function};
use crate::ids::{Inst, Value};
use crate::syntax::Op;

/// If `condition` compares a value with `None`: the value, and the index of the edge for `None`.
fn none_test(function: &Function, condition: Value) -> Option<(Value, usize)> {
    let inst = function.defining_inst(condition)?;
    let (op, &[value, none]) = (function.op(inst), function.operands(inst)) else { return None };
    (matches!(op, Op::Is | Op::IsNot) && is_none(function, none))
        .then_some((value, usize::from(op == Op::IsNot)))
}

impl Walker<'_> {
    fn is_in_group(&self) -> bool {
        let top = self.frames.all[self.floor];
        let guard = top.scope.guard().map(|guard| &self.frames.guards[guard].kind);
        matches!(
            (top.kind, guard),
            (Kind::Handling { .. }, Some(GuardKind::Except(Catch::Group(_))))
        )
    }

    /// The targets of a branch that tests whether a clause matches, if it is one.
    pub(super) fn enter_clause(
        &mut self,
        branch: Inst,
        edges: &[Edge],
    ) -> Option<Option<[u32; 2]>> {
        let function = self.function;
        let tested = none_test(function, function.operands(branch)[0]);
        let is_match = |it: &(Value, usize)| {
            function.defining_inst(it.0).is_some_and(|it| function.op(it) == Op::SplitGroup)
        };
        let Some((_, unmatched)) = tested.filter(is_match).filter(|_| self.is_in_group()) else {
            return Some(None);
        };
        edges.iter().all(|edge| function.arguments(edge).is_empty()).then_some(())?;
        let [skip, body] =
            [unmatched, 1 - unmatched].map(|index| Point::start(edges[index].target));
        let end = skip.work(function);
        let first = body.skip(function, |inst| {
            matches!(
                function.op(inst),
                Op::Jump | Op::Store(_) | Op::StoreName(_) | Op::StoreGlobal(_)
            )
        });
        let collects = [first, body].into_iter().find_map(|point| self.collector(point, end));

        let around = self.floor;
        let next = self.piece_at(end)?;
        self.floor =
            self.frames.add(around, Kind::Clause(end), collects, self.frames.all[around].scope)?;
        let source = self.piece;
        self.split();
        self.mark();
        let (marker, start) = (self.piece, self.piece_at(body)?);
        self.current().exit = Exit::jump(start);
        (self.piece, self.floor) = (source, around);
        Some(Some(if unmatched == 0 { [next, marker] } else { [marker, next] }))
    }

    /// What the handler of the clause that holds `point` undoes, if it goes on at `end`.
    fn collector(&self, point: Point, end: Point) -> Option<Undo> {
        let function = self.function;
        let mut handler = function.handler(point.block);
        for _ in 0..super::handlers::DEEPEST {
            let block = handler?;
            let passing = self.handlers.passing(block);
            if let Some(passing) =
                passing.filter(|it| it.onward.is_some_and(|it| it.work(function) == end))
            {
                return passing.undos.iter().copied().find(|undo| matches!(undo, Undo::Collect(_)));
            }
            handler = function.handler(passing.map_or(block, |it| it.last));
        }
        None
    }

    /// Leaves the innermost frame if it is a clause that ends at `point`.
    pub(super) fn leave_clause(&mut self, point: Point) {
        if self.frames.all[self.floor].kind == Kind::Clause(point.work(self.function)) {
            self.floor = self.frames.below(self.floor);
        }
    }

    /// The end of a statement whose clauses all raise.
    fn ends_by_raising(&mut self, at: Point, left: Value) -> Option<Taken> {
        let function = self.function;
        let (at, _) = at.expect(function, |op, _| op == Op::PopHandled)?;
        let raise = at.work(function).inst(function);
        (function.op(raise) == Op::Reraise && function.operands(raise) == [left]).then_some(())?;
        self.split();
        self.mark();
        Some(Taken::Ended)
    }

    /// The instructions that make the list of exceptions, and those that end the statement.
    pub(super) fn in_group(&mut self, point: Point, exception: Value) -> Option<Taken> {
        let function = self.function;
        let inst = point.inst(function);
        if !self.is_in_group() || function.op(inst) == Op::List {
            return Some(Taken::No);
        }
        let list = function.operands(inst)[0];
        let merges =
            |op, operands: &[Value]| op == Op::MergeGroups && operands == [exception, list];
        let Some((at, merge)) = point.after(function)?.expect(function, merges) else {
            return Some(Taken::No);
        };
        let Some((at, test)) = at.expect(function, |op, _| matches!(op, Op::Is | Op::IsNot)) else {
            return self.ends_by_raising(at, result_of(function, merge));
        };
        let (left, if_none) = none_test(function, result_of(function, test))?;
        let ways = at
            .branch_on(function, result_of(function, test))
            .filter(|_| left == result_of(function, merge))?;
        let undo = self.frames.all[self.floor].undo;
        let pops =
            |op, operands: &[Value]| op == Op::PopHandled && undo == Some(Undo::Pop(operands[0]));
        let raise = ways[1 - if_none].expect(function, pops)?.0.work(function).inst(function);
        (function.op(raise) == Op::Reraise && function.operands(raise) == [left]).then_some(())?;
        let onward = ways[if_none].expect(function, pops)?.0;
        Some(self.leave_frame(onward))
    }
}

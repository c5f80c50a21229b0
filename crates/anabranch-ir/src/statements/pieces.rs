//! Cuts a function's instructions into runs that each belong to one statement.
//!
//! Plumbing that no statement spells out, such as jumps and the bookkeeping of handlers, belongs
//! to none: links lead straight through it.

use super::{Unit, Way};
use crate::{
    AwaitSite, Block, EdgeKind, Front, Function, Inst, Op, Outline, Role, StatementId,
    StatementKind, Suite,
};

pub(super) struct Piece {
    pub(super) unit: Unit,
    /// It is known to finish a statement that began earlier.
    pub(super) is_resumed: bool,
    pub(super) is_reachable: bool,
    /// Its own instructions, and the plumbing up to the next piece of its block.
    pub(super) insts: Vec<Inst>,
    /// The last of its own.
    pub(super) last: Option<Inst>,
    /// The piece that would run next if this one raised.
    pub(super) handler: Option<usize>,
}

pub(super) struct PieceLink {
    pub(super) from: usize,
    pub(super) to: usize,
    pub(super) way: Way,
    /// Which edge it is, if the piece's last instruction ends its block.
    pub(super) edge: Option<usize>,
}

/// The pieces, the function's start first, and the links between them.
pub(super) fn cut(function: &Function, outline: &Outline) -> (Vec<Piece>, Vec<PieceLink>) {
    let attribution = Attribution::new(function, outline);
    let mut is_reachable = vec![false; function.block_count()];
    function.reverse_postorder().iter().for_each(|block| is_reachable[block.index()] = true);

    let mut pieces = vec![Piece::new((Unit::Start, false), true)];
    let mut links = Vec::new();
    let mut spans = Vec::with_capacity(function.block_count());
    for block in function.blocks() {
        let first = if block == Block::ENTRY { 0 } else { pieces.len() };
        for &inst in function.insts(block) {
            let part = attribution.unit(inst).map(|unit| (unit, attribution.resumes(inst, unit)));
            if let Some(part) = part
                && pieces[first..].last().is_none_or(|last| last.part() != part)
            {
                if pieces.len() > first {
                    let (from, to) = (pieces.len() - 1, pieces.len());
                    links.push(PieceLink { from, to, way: Way::Normal, edge: None });
                }
                pieces.push(Piece::new(part, is_reachable[block.index()]));
            }
            if let Some(piece) = pieces[first..].last_mut() {
                piece.insts.push(inst);
                if part.is_some() || attribution.finishes(inst, piece.unit) {
                    piece.last = Some(inst);
                }
            }
        }
        spans.push((pieces.len() > first).then(|| (first, pieces.len() - 1)));
    }

    let arrivals = arrivals(function, &spans);
    for block in function.blocks() {
        let Some((first, last)) = spans[block.index()] else { continue };
        let handler = function.handler(block).and_then(|handler| arrivals[handler.index()]);
        let handler = handler.map(|(to, _)| to).filter(|&to| pieces[to].unit != Unit::Reraise);
        pieces[first..=last].iter_mut().for_each(|piece| piece.handler = handler);

        let ending = function.terminator(block);
        for (index, edge) in function.edges(block).iter().enumerate() {
            let Some((to, reraised)) = arrivals[edge.target.index()] else { continue };
            let way = match (edge.kind, ending.map(|inst| function.op(inst))) {
                (EdgeKind::Unwind, Some(Op::Reraise)) => Way::Reraised,
                (EdgeKind::Unwind, Some(Op::Poll)) if !attribution.is_only_polled(block) => {
                    continue;
                }
                // It leaves the function, as an exception under no handler does.
                (EdgeKind::Unwind, _) if pieces[to].unit == Unit::Reraise => continue,
                (EdgeKind::Unwind, _) => Way::Raised,
                _ if reraised => Way::Reraised,
                _ => Way::Normal,
            };
            let edge = (pieces[last].last == ending).then_some(index);
            links.push(PieceLink { from: last, to, way, edge });
        }
    }
    (pieces, links)
}

impl Piece {
    const fn new((unit, is_resumed): (Unit, bool), is_reachable: bool) -> Self {
        Self { unit, is_resumed, is_reachable, insts: Vec::new(), last: None, handler: None }
    }

    pub(super) const fn part(&self) -> (Unit, bool) {
        (self.unit, self.is_resumed)
    }
}

/// For each block, the first piece that control reaches from its start, and whether an exception
/// is raised again on the way.
fn arrivals(function: &Function, spans: &[Option<(usize, usize)>]) -> Vec<Option<(usize, bool)>> {
    let mut arrivals: Vec<_> = spans.iter().map(|span| Some((span.as_ref()?.0, false))).collect();
    let mut is_known: Vec<bool> = spans.iter().map(Option::is_some).collect();
    let mut trail = Vec::new();
    for mut block in function.blocks() {
        while !std::mem::replace(&mut is_known[block.index()], true)
            && let Some(edge) = function.edges(block).first()
        {
            trail.push((block, edge.kind == EdgeKind::Unwind));
            block = edge.target;
        }
        let mut arrival = arrivals[block.index()];
        for (block, unwinds) in trail.drain(..).rev() {
            arrival = arrival.map(|(piece, reraised)| (piece, reraised || unwinds));
            arrivals[block.index()] = arrival;
        }
    }
    arrivals
}

/// The block with the `catch` that an unwind edge leads to, past any that passes put on the edge.
fn catcher(function: &Function, target: Block) -> Block {
    let onward = |&block: &Block| {
        let catches = function.insts(block).first().is_some_and(|&it| function.op(it) == Op::Catch);
        function.edges(block).first().filter(|_| !catches).map(|edge| edge.target)
    };
    std::iter::successors(Some(target), onward)
        .take(function.block_count())
        .last()
        .unwrap_or(target)
}

/// Decides which statement each instruction belongs to.
struct Attribution<'a> {
    function: &'a Function,
    outline: &'a Outline,
    /// For each block, whether anything but a poll unwinds to it.
    is_raised_to: Vec<bool>,
    /// For each statement, whether it has a `finally`.
    has_finally: Vec<bool>,
}

impl<'a> Attribution<'a> {
    fn new(function: &'a Function, outline: &'a Outline) -> Self {
        let mut is_raised_to = vec![false; function.block_count()];
        for block in function.blocks() {
            if let (Some(last), Some(edge)) =
                (function.terminator(block), function.edges(block).last())
                && edge.kind == EdgeKind::Unwind
                && function.op(last) != Op::Poll
            {
                is_raised_to[catcher(function, edge.target).index()] = true;
            }
        }
        let mut has_finally = vec![false; outline.statements.len()];
        let in_finally = outline.statements.iter().filter(|it| it.suite == Suite::Finally);
        in_finally.filter_map(|it| it.parent).for_each(|parent| has_finally[parent.index()] = true);
        Self { function, outline, is_raised_to, has_finally }
    }

    /// Whether a `finally` or the end of a `with` runs between this `return`, `break` or `continue`
    /// and its jump. Several statements may then share that jump, so it belongs to none.
    fn is_delayed(&self, inst: Inst) -> bool {
        use StatementKind::{For, Return, While, With};

        let outline = self.outline;
        let Some(exit) = outline.statement_at(self.function.span(inst)) else { return false };
        let around =
            outline.ancestors(exit).filter_map(|id| Some((outline[id].parent?, outline[id].suite)));
        let is_its_loop = |&(parent, suite): &(StatementId, Suite)| {
            outline[exit].kind != Return
                && suite == Suite::Body
                && matches!(outline[parent].kind, For | While)
        };
        around.take_while(|it| !is_its_loop(it)).any(|(parent, suite)| {
            outline[parent].kind == With
                || self.has_finally[parent.index()] && suite != Suite::Finally
        })
    }

    /// Whether an instruction of `unit` ends a `with` or a delayed `return`.
    fn resumes(&self, inst: Inst, unit: Unit) -> bool {
        let (function, role) = (self.function, self.function.origin(inst).role);
        let exits = |inst| matches!(function.op(inst), Op::CallExit | Op::Await(AwaitSite::Exit));
        match unit.kind(self.outline) {
            Some(StatementKind::With) => {
                let mut sources =
                    function.operands(inst).iter().map(|&it| function.defining_inst(it));
                matches!(role, Role::Implicit | Role::Suppression)
                    || exits(inst)
                    || sources.any(|source| source.is_some_and(exits))
            }
            _ => unit == Unit::Return && role != Role::Implicit && self.is_delayed(inst),
        }
    }

    /// A poll counts only where its handler would look unreachable without it.
    fn is_only_polled(&self, block: Block) -> bool {
        let unwind = self.function.edges(block).last().filter(|e| e.kind == EdgeKind::Unwind);
        unwind.is_some_and(|edge| !self.is_raised_to[catcher(self.function, edge.target).index()])
    }

    fn statement(&self, inst: Inst) -> Option<Unit> {
        self.outline.statement_at(self.function.span(inst)).map(Unit::Statement)
    }

    /// Whether this plumbing is part of what the statement does to its own variables and values.
    fn finishes(&self, inst: Inst, unit: Unit) -> bool {
        let op = self.function.op(inst);
        matches!(op, Op::Const(_) | Op::Keep | Op::Release | Op::ReleaseVariable(_))
            && self.statement(inst) == Some(unit)
    }

    fn unit(&self, inst: Inst) -> Option<Unit> {
        use StatementKind::{Break, Continue, Return, With};

        let function = self.function;
        if !function.info.kind.has_statements() {
            return Some(Unit::Start);
        }
        let (origin, unit) = (function.origin(inst), self.statement(inst));
        let kind = unit.and_then(|unit| unit.kind(self.outline));
        // Bytecode marks no statements, so `break` is known only by its place.
        let is_lifted = function.info.front != Front::Source;
        match function.op(inst) {
            Op::Return if kind != Some(Return) || origin.role == Role::Implicit => {
                Some(Unit::Return)
            }
            Op::Return if self.is_delayed(inst) => Some(Unit::Return),
            Op::Return => unit,
            _ if origin.starts_statement => unit,
            Op::Branch | Op::Next | Op::AsyncNext => unit.or(Some(Unit::Unknown)),
            Op::Reraise => {
                function.edges(function.block_of(inst)).is_empty().then_some(Unit::Reraise)
            }
            Op::Poll => unit.filter(|_| self.is_only_polled(function.block_of(inst))),
            Op::Jump => unit.filter(|_| {
                is_lifted && matches!(kind, Some(Break | Continue)) && !self.is_delayed(inst)
            }),
            Op::Const(_)
            | Op::Argument(_)
            | Op::Unbound
            | Op::Clear(_)
            | Op::Peek(_)
            | Op::Restore(_)
            | Op::Catch
            | Op::PushHandled
            | Op::PopHandled
            | Op::Keep
            | Op::Release
            | Op::ReleaseVariable(_)
            | Op::Unreachable => None,
            Op::Call(_) | Op::CallExit | Op::Await(_) if kind == Some(With) => unit,
            _ => unit.filter(|_| origin.role != Role::Implicit),
        }
    }
}

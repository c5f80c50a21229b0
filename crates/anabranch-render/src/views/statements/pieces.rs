//! Cuts a function's instructions into runs that each belong to one statement.
//!
//! Plumbing that no statement spells out, such as jumps and the bookkeeping of handlers, belongs
//! to none: links lead straight through it.

use anabranch_ir::{Block, EdgeKind, Front, Function, FunctionKind, Inst, Op, Role, Span};

use crate::source::{Keyword, Source};

/// What a piece stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Unit {
    /// An index into the source's statements.
    Statement(usize),
    /// The start of code that has no `def` or `class` line.
    Start,
    /// A return that no `return` statement makes.
    Return,
    /// A caught exception leaves the function.
    Reraise,
    /// A branch that has no place in the source.
    Unknown,
}

pub(super) struct Piece {
    pub(super) unit: Unit,
    pub(super) block: Block,
    pub(super) insts: Vec<Inst>,
    /// The piece that would run next if this one raised.
    pub(super) handler: Option<usize>,
}

/// How control gets from one piece to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Way {
    Normal,
    /// The piece ends normally, and then a caught exception goes on to an outer handler.
    Reraised,
    /// The piece raises.
    Raised,
}

#[derive(Clone, Copy)]
pub(super) struct Link {
    pub(super) from: usize,
    pub(super) to: usize,
    pub(super) way: Way,
}

/// The pieces, the function's start first, and the links between them.
pub(super) fn cut(function: &Function, source: &Source<'_>) -> (Vec<Piece>, Vec<Link>) {
    let attribution = Attribution::new(function, source);
    let mut pieces = vec![Piece::new(attribution.start(), Block::ENTRY)];
    let mut links = Vec::new();
    let mut spans = Vec::with_capacity(function.block_count());
    for block in function.blocks() {
        let first = if block == Block::ENTRY { 0 } else { pieces.len() };
        for &inst in function.insts(block) {
            if let Some(unit) = attribution.unit(inst)
                && pieces[first..].last().is_none_or(|last| last.unit != unit)
            {
                if pieces.len() > first {
                    links.push(Link { from: pieces.len() - 1, to: pieces.len(), way: Way::Normal });
                }
                pieces.push(Piece::new(unit, block));
            }
            if let Some(piece) = pieces[first..].last_mut() {
                piece.insts.push(inst);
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

        let ending = function.terminator(block).map(|inst| function.op(inst));
        for edge in function.edges(block) {
            let Some((to, reraised)) = arrivals[edge.target.index()] else { continue };
            let way = match (edge.kind, ending) {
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
            links.push(Link { from: last, to, way });
        }
    }
    (pieces, links)
}

impl Piece {
    const fn new(unit: Unit, block: Block) -> Self {
        Self { unit, block, insts: Vec::new(), handler: None }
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

/// Decides which statement each instruction belongs to.
struct Attribution<'a> {
    function: &'a Function,
    source: &'a Source<'a>,
    /// For each block, whether anything but a poll unwinds to it.
    is_raised_to: Vec<bool>,
}

impl<'a> Attribution<'a> {
    fn new(function: &'a Function, source: &'a Source<'a>) -> Self {
        let mut is_raised_to = vec![false; function.block_count()];
        for block in function.blocks() {
            if let (Some(last), Some(edge)) =
                (function.terminator(block), function.edges(block).last())
                && edge.kind == EdgeKind::Unwind
                && function.op(last) != Op::Poll
            {
                is_raised_to[edge.target.index()] = true;
            }
        }
        Self { function, source, is_raised_to }
    }

    /// A poll is worth drawing only where its handler would look unreachable without it.
    fn is_only_polled(&self, block: Block) -> bool {
        let unwind = self.function.edges(block).last().filter(|e| e.kind == EdgeKind::Unwind);
        unwind.is_some_and(|edge| !self.is_raised_to[edge.target.index()])
    }

    fn start(&self) -> Unit {
        let info = &self.function.info;
        let span = if info.span.is_known() { info.span } else { Span::of_line(info.first_line) };
        match self.source.statement_at(span) {
            Some(statement) if info.kind != FunctionKind::Module => Unit::Statement(statement),
            _ => Unit::Start,
        }
    }

    fn unit(&self, inst: Inst) -> Option<Unit> {
        let function = self.function;
        if super::is_expression(function) {
            return Some(self.start());
        }
        let origin = function.origin(inst);
        let statement = self.source.statement_at(origin.span);
        let keyword = statement.map(|statement| self.source.statement(statement).keyword);
        let unit = statement.map(Unit::Statement);
        // Bytecode marks no statements, so `break` and `return 1` are known only by their place.
        let is_lifted = function.info.front != Front::Source;
        match function.op(inst) {
            Op::Return if keyword == Some(Keyword::Return) && origin.role != Role::Implicit => unit,
            Op::Return => Some(Unit::Return),
            _ if origin.starts_statement => unit,
            Op::Branch | Op::Next | Op::AsyncNext => unit.or(Some(Unit::Unknown)),
            Op::Reraise => {
                function.edges(function.block_of(inst)).is_empty().then_some(Unit::Reraise)
            }
            Op::Poll => unit.filter(|_| self.is_only_polled(function.block_of(inst))),
            Op::Jump => unit.filter(|_| is_lifted && keyword == Some(Keyword::Jump)),
            Op::Const(_) => unit.filter(|_| is_lifted && keyword == Some(Keyword::Return)),
            Op::Argument(_)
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
            _ => unit.filter(|_| origin.role != Role::Implicit || keyword == Some(Keyword::With)),
        }
    }
}

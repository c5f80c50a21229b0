//! Control flow from statement to statement.
//!
//! This is the one place that tells the copies of a statement apart, and finds where each begins
//! and ends. Pictures and the facts of source lines are both built on it.

mod by_lines;
mod pieces;

use std::borrow::Cow;

use anabranch_graph::{DominatorTree, Graph};
use rustc_hash::{FxHashMap, FxHashSet};

use self::pieces::{Piece, PieceLink, cut};
use crate::{Block, Function, Inst, Outline, StatementId, StatementKind};

/// A node for each time that a statement appears in a function's flow.
///
/// Whatever branches inside a statement (`and`, a comprehension) disappears into its node. The
/// copies of a `finally` body stay apart. Unreachable code appears once, and only if no copy of it
/// runs. A statement that has no instruction left does not appear.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StatementGraph {
    /// The function's start first.
    pub occurrences: Vec<Occurrence>,
}

/// What an [`Occurrence`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    /// A simple statement, or the header of a compound one.
    Statement(StatementId),
    /// The start of the function. It holds all the code of one that has no statements.
    Start,
    /// A return that no `return` statement makes, or the end of one that ran clean-up code first.
    Return,
    /// A caught exception leaves the function.
    Reraise,
    /// A branch that has no place in the source.
    Unknown,
}

/// One copy of a statement.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Occurrence {
    /// What it stands for.
    pub unit: Unit,
    /// The statement began earlier: a `with` is left, or a `return` goes on after a `finally`.
    pub is_resumed: bool,
    /// The function's entry reaches it.
    pub is_reachable: bool,
    /// The occurrence that would run next if this one raised.
    pub handler: Option<usize>,
    /// Its instructions, with the plumbing that follows them in their blocks.
    pub insts: Vec<Inst>,
    /// The instructions at which control comes in. A `for` has one for its first round and one for
    /// the others.
    pub entries: Vec<Inst>,
    /// The ways out of it. Several may lead to the same place.
    pub links: Vec<Link>,
    /// The last instruction that is its own, on a path that no link continues if there is one.
    pub last: Option<Inst>,
}

/// A way from one occurrence to another.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Link {
    /// The index of the occurrence that it leads to.
    pub to: usize,
    /// Why control takes it.
    pub way: Way,
    /// The statement's last instruction on this way.
    pub last: Option<Inst>,
    /// If that instruction ends its block, which of the block's edges this is.
    pub edge: Option<usize>,
}

/// Why control goes from one occurrence to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Way {
    /// The statement has ended.
    Normal,
    /// It has ended, and then a caught exception goes on to an outer handler.
    Reraised,
    /// It raises.
    Raised,
}

impl Unit {
    /// The statement, if it is one.
    pub const fn statement(self) -> Option<StatementId> {
        match self {
            Self::Statement(statement) => Some(statement),
            _ => None,
        }
    }

    /// The kind of the statement, if it is one.
    pub fn kind(self, outline: &Outline) -> Option<StatementKind> {
        Some(outline[self.statement()?].kind)
    }
}

impl Function {
    /// Its outline. If none was recorded, as for bytecode, one is made from its lines.
    pub fn outline_or_lines(&self) -> Cow<'_, Outline> {
        match self.outline.statements.is_empty() {
            true => Cow::Owned(by_lines::outline(self)),
            false => Cow::Borrowed(&self.outline),
        }
    }
}

impl StatementGraph {
    /// The graph of a function, whose spans refer to the same text as `outline`.
    pub fn new(function: &Function, outline: &Outline) -> Self {
        let (pieces, links) = cut(function, outline);
        let mut groups = group(&pieces, &links);
        let is_resumed = settle_repeats(outline, &pieces, &links, &mut groups);

        let mut shown: FxHashSet<Unit> =
            pieces.iter().filter(|piece| piece.is_reachable).map(|piece| piece.unit).collect();
        let mut occurrences: Vec<Occurrence> = Vec::new();
        let mut occurrence_of = vec![None; pieces.len()];
        for (index, piece) in pieces.iter().enumerate() {
            let first = groups.find(index);
            let is_kept = |it: &Piece| {
                it.is_reachable || it.unit.statement().is_some() && shown.insert(it.unit)
            };
            if first == index && Some(piece).is_some_and(is_kept) {
                occurrence_of[index] = Some(occurrences.len());
                occurrences.push(Occurrence::new(piece, is_resumed[index]));
            }
            occurrence_of[index] = occurrence_of[first];
        }

        let mut goes_on = vec![false; pieces.len()];
        for link in &links {
            goes_on[link.from] |= link.way != Way::Raised;
            let Some((from, to)) = occurrence_of[link.from].zip(occurrence_of[link.to]) else {
                continue;
            };
            if from != to {
                let (way, last, edge) = (link.way, pieces[link.from].last, link.edge);
                occurrences[from].links.push(Link { to, way, last, edge });
                occurrences[to].entries.extend(pieces[link.to].insts.first());
            }
        }
        for (index, piece) in pieces.iter().enumerate() {
            let Some(at) = occurrence_of[index] else { continue };
            let occurrence = &mut occurrences[at];
            if groups.find(index) == index {
                occurrence.handler = piece.handler.and_then(|handler| occurrence_of[handler]);
            }
            if !goes_on[index] || occurrence.last.is_none() {
                occurrence.last = piece.last;
            }
            occurrence.insts.extend(&piece.insts);
        }
        occurrences[0].entries.extend(function.insts(Block::ENTRY).first());
        for occurrence in &mut occurrences {
            occurrence.entries.sort_unstable();
            occurrence.entries.dedup();
        }
        Self { occurrences }
    }
}

impl Occurrence {
    const fn new(first: &Piece, is_resumed: bool) -> Self {
        Self {
            unit: first.unit,
            is_resumed,
            is_reachable: first.is_reachable,
            handler: None,
            insts: Vec::new(),
            entries: Vec::new(),
            links: Vec::new(),
            last: None,
        }
    }
}

/// Joins the pieces of a statement that lead straight to each other.
fn group(pieces: &[Piece], links: &[PieceLink]) -> Groups {
    let mut groups = Groups((0..pieces.len()).collect());
    for link in links.iter().filter(|link| link.way == Way::Normal) {
        let (from, to) = (&pieces[link.from], &pieces[link.to]);
        if from.part() == to.part() && from.is_reachable == to.is_reachable {
            groups.join(link.from, link.to);
        }
    }
    // CPython copies the final `return None`.
    let mut returns = (0..pieces.len()).filter(|&index| {
        pieces[index].part() == (Unit::Return, false) && pieces[index].is_reachable
    });
    if let Some(first) = returns.next() {
        returns.for_each(|other| groups.join(first, other));
    }
    groups
}

/// A group that runs only after another of its statement either resumes that statement, or is part
/// of the other, as when CPython copies the test of a `while` to the end of its body. Joins the
/// second kind, and tells for each group whether it is of the first.
fn settle_repeats(
    outline: &Outline,
    pieces: &[Piece],
    links: &[PieceLink],
    groups: &mut Groups,
) -> Vec<bool> {
    use StatementKind::{Break, Continue, Except, Return, Try, With};

    let ends = links.iter().map(|it| (groups.find(it.from) as u32, groups.find(it.to) as u32));
    let graph = Graph::new(pieces.len(), 0, ends).expect("links join pieces");
    let dominators = DominatorTree::new(&graph);
    let mut is_resumed: Vec<bool> = pieces.iter().map(|piece| piece.is_resumed).collect();
    let mut latest: FxHashMap<Unit, u32> = FxHashMap::default();
    for &group in dominators.preorder() {
        let unit = pieces[group as usize].unit;
        let earlier = latest.entry(unit).or_insert(group);
        if *earlier == group || !dominators.dominates(*earlier, group) {
            *earlier = group;
            continue;
        }
        match unit.kind(outline) {
            Some(With | Return | Break | Continue | Try | Except) => {
                is_resumed[group as usize] = true;
            }
            Some(_) => groups.join(*earlier as usize, group as usize),
            None => {}
        }
    }
    is_resumed
}

/// Disjoint sets of pieces, each named after its first.
struct Groups(Vec<usize>);

impl Groups {
    fn find(&mut self, mut piece: usize) -> usize {
        while self.0[piece] != piece {
            self.0[piece] = self.0[self.0[piece]];
            piece = self.0[piece];
        }
        piece
    }

    fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.find(a), self.find(b));
        self.0[a.max(b)] = a.min(b);
    }
}

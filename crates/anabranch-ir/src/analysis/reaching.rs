//! Reaching definitions. The definitions of one place have consecutive numbers, so a write kills
//! a range, however many there are.

use std::ops::Range;

use anabranch_graph::Direction;

use super::bit_set::BitSet;
use super::cursor::Point;
use super::places::{Content, Outside, Place, Places};
use super::solver::Analysis;
use crate::keyword::keywords;
use crate::{Block, Function, Inst, Op, Role, Span, Value};

/// One way for a place to get its content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Def {
    /// The place that it defines.
    pub place: Place,
    /// The instruction, or the block whose parameter it is. With `None` it precedes the entry
    /// block, or is done by other code.
    pub site: Option<Point>,
    /// What it does.
    pub kind: DefKind,
    /// It is an augmented assignment such as `+=`, which may have changed the old object in place.
    pub in_place: bool,
}

keywords! {
    /// What a definition does.
    #[non_exhaustive]
    pub enum DefKind {
        /// The caller passes an argument.
        Parameter = "parameter",
        /// Nothing has been assigned yet.
        Unbound = "unbound",
        /// The place gets a value.
        Assignment = "assignment",
        /// The place loses its value.
        Deletion = "deletion",
        /// A block parameter gets the value that an edge passes.
        Merge = "merge",
        /// Other code writes the place: a closure, a function that declares it `global`, or
        /// `import *`. For a free variable, this is also its content on entry.
        Outside = "outside",
    }
}

impl Def {
    /// Where it is in the source, if anywhere.
    pub fn span(&self, function: &Function) -> Span {
        match (self.kind, self.site, self.place.variable(function)) {
            (DefKind::Parameter, _, Some(variable)) => function.variable(variable).span,
            (_, Some(Point::Inst(inst)), _) => function.span(inst),
            _ => Span::NONE,
        }
    }
}

/// Where a place's definitions are in a list that is sorted by place.
pub(super) fn numbers_of(definitions: &[Def], place: Place) -> Range<usize> {
    definitions.partition_point(|def| def.place < place)
        ..definitions.partition_point(|def| def.place <= place)
}

pub(super) struct Reaching<'a> {
    places: &'a Places<'a>,
    /// Sorted by place, then by content, then by site.
    pub(super) definitions: Vec<(Def, Content)>,
    /// Where each place's definitions start; one more entry closes the last.
    starts: Vec<u32>,
    during_call: BitSet,
    during_import_star: BitSet,
}

impl<'a> Reaching<'a> {
    pub(super) fn new(places: &'a Places<'a>) -> Self {
        let mut definitions = all_definitions(places);
        definitions.sort_unstable_by_key(|(def, content)| (def.place, *content, def.site));
        let mut starts = vec![0; places.numbering.count + 1];
        for (def, _) in &definitions {
            starts[places.index(def.place) + 1] += 1;
        }
        for index in 1..starts.len() {
            starts[index] += starts[index - 1];
        }
        let by = |outside: &Outside| {
            let is_by = |def: &Def| {
                def.kind == DefKind::Outside && outside.writes.contains(places.index(def.place))
            };
            (0..definitions.len()).filter(|&number| is_by(&definitions[number].0)).collect()
        };
        let (during_call, during_import_star) =
            (by(&places.during_call), by(&places.during_import_star));
        Self { places, definitions, starts, during_call, during_import_star }
    }

    /// The numbers of a place's definitions.
    pub(super) fn of(&self, place: Place) -> Range<usize> {
        let index = self.places.index(place);
        self.starts[index] as usize..self.starts[index + 1] as usize
    }

    /// The number of the one definition that gives a named value.
    pub(super) fn origin(&self, value: Value) -> Option<usize> {
        let is_origin = |&number: &usize| self.definitions[number].0.kind != DefKind::Deletion;
        self.of(value.into()).rev().find(is_origin)
    }

    /// The number of the place's first definition that is not before this content and site.
    fn find(&self, place: Place, content: Content, site: Option<Point>) -> usize {
        let range = self.of(place);
        let is_before = |(def, its): &(Def, Content)| (*its, def.site) < (content, site);
        range.start + self.definitions[range].partition_point(is_before)
    }

    fn write(&self, place: Place, content: Content, site: Option<Point>, state: &mut BitSet) {
        state.remove_range(self.of(place));
        state.insert(self.find(place, content, site));
    }
}

fn all_definitions(places: &Places<'_>) -> Vec<(Def, Content)> {
    let function = places.function;
    let mut definitions = Vec::new();
    let mut add = |place, content, site, kind| {
        let in_place = matches!(site, Some(Point::Inst(inst)) if is_in_place(function, inst));
        definitions.push((Def { place, site, kind, in_place }, content));
    };
    for &(place, content) in &places.on_entry {
        match content {
            Content::Bound => add(place, content, None, DefKind::Parameter),
            Content::Unbound => add(place, content, None, DefKind::Unbound),
            Content::Either => {}
        }
    }
    let mut outside = &places.during_call;
    for block in function.blocks() {
        for (place, content) in places.versions(function.block_parameters(block).iter().copied()) {
            add(place, content, Some(block.into()), DefKind::Merge);
        }
        for &inst in function.insts(block) {
            let op = function.op(inst);
            let writes = match op {
                Op::Next | Op::AsyncNext => places.versions(function.results(inst)).collect(),
                _ => places.writes(inst),
            };
            for (place, content) in writes {
                let kind = match (op, place, content) {
                    (Op::Argument(_), Place::Value(_), _) => DefKind::Parameter,
                    (Op::Unbound | Op::NewCell(_), ..) => DefKind::Unbound,
                    (.., Content::Unbound) => DefKind::Deletion,
                    _ => DefKind::Assignment,
                };
                add(place, content, Some(inst.into()), kind);
            }
            if op == Op::ImportStar {
                outside = &places.during_import_star;
            }
        }
    }
    for index in outside.writes.iter() {
        add(places.numbering.place(index), Content::Either, None, DefKind::Outside);
    }
    definitions
}

fn is_in_place(function: &Function, inst: Inst) -> bool {
    let is_update = |inst| matches!(function.op(inst), Op::InPlace(_));
    match function.op(inst) {
        Op::Store(_) | Op::StoreName(_) | Op::StoreGlobal(_) => {
            function.origin(inst).role == Role::Augmented
                || function.defining_inst(function.operands(inst)[0]).is_some_and(is_update)
        }
        _ => is_update(inst),
    }
}

impl Analysis for Reaching<'_> {
    type State = BitSet;

    fn direction(&self) -> Direction {
        Direction::Forward
    }

    fn bottom(&self) -> BitSet {
        BitSet::new()
    }

    fn boundary(&self, _entry: Block) -> BitSet {
        let on_entry = self.places.on_entry.iter();
        on_entry.map(|&(place, content)| self.find(place, content, None)).collect()
    }

    fn join(&self, into: &mut BitSet, other: &BitSet) -> bool {
        into.unite(other)
    }

    fn transfer(&self, inst: Inst, state: &mut BitSet) {
        self.transfer_raise(inst, state);
        if let Some(place) = self.places.proves_bound(inst) {
            state.remove_range(self.of(place).start..self.find(place, Content::Either, None));
        }
        for (place, content) in self.places.writes(inst) {
            self.write(place, content, Some(inst.into()), state);
        }
    }

    fn transfer_raise(&self, inst: Inst, state: &mut BitSet) {
        if self.places.function.op(inst) == Op::ImportStar {
            state.unite(&self.during_import_star);
        } else if self.places.outside(inst).is_some() {
            state.unite(&self.during_call);
        }
    }

    fn transfer_edge(&self, block: Block, edge: usize, state: &mut BitSet) {
        for (place, _) in self.places.edge_writes(block, edge) {
            if let Place::Value(value) = place {
                state.remove_range(self.of(place));
                state.extend(self.origin(value));
            }
        }
    }

    fn visit_limit(&self) -> u64 {
        u64::MAX
    }
}

//! Puts each piece in its innermost loop or guard, in an order in which only back edges lead back.
//!
//! A piece starts in the innermost area that holds all its predecessors, moves out as far as it has
//! to, and opens the areas that begin with it. So each area has one entry. A loop also takes in the
//! code on its ways out, such as that before a `break`, as long as something in it jumps further.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;

use super::flow::{Exit, Flow, NotNested, Piece, Scope};
use super::tree::Language;
use crate::{Graph, Loop, LoopForest, NONE};

/// How many of an area's exits are listed. Any more are reached by flags in any case.
pub(super) const LISTED_EXITS: usize = 6;

/// The first area is the whole program. An exit to `n + pieces.len()` is a back edge to piece `n`.
pub(super) struct Layout {
    pub(super) areas: Vec<Area>,
    /// For each piece, how many forward edges lead to it.
    pub(super) ways_in: Vec<u32>,
    /// For each piece, the area in whose list its label stands.
    pub(super) owners: Vec<u32>,
}

pub(super) struct Area {
    pub(super) kind: AreaKind,
    pub(super) members: Vec<Member>,
    /// Where edges out of it lead, and whether all of those are explicit jumps.
    pub(super) exits: SmallVec<[(u32, bool); 2]>,
    pub(super) is_expression: bool,
    parent: u32,
    depth: u32,
    /// Its index among its parent's members.
    index: u32,
    scope: Scope,
    /// The greatest position that anything in it leads to.
    reach: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum AreaKind {
    Program,
    /// With its index in the forest.
    Loop(u32),
    /// Its members are its body and perhaps its handler.
    Guard(u32),
    Part,
}

#[derive(Clone, Copy)]
pub(super) struct Member {
    /// The piece, or the first piece of the area.
    pub(super) label: u32,
    pub(super) area: Option<u32>,
    /// The index of the first member with an edge to this one.
    pub(super) first_source: u32,
}

/// What is known of a piece from the predecessors that have been placed.
#[derive(Clone, Copy)]
struct Arrival {
    area: u32,
    first_source: u32,
    waiting: u32,
    is_join: bool,
    /// An explicit jump leads here.
    follows_jump: bool,
    /// All its predecessors are in the test at the head of a loop.
    follows_head: bool,
    /// The outermost loop whose test leads here when it fails.
    ends_loop: u32,
}

struct Placer<'a, L: Language> {
    flow: &'a Flow<L>,
    forest: &'a LoopForest,
    areas: Vec<Area>,
    arrivals: Vec<Arrival>,
    /// For each scope.
    depths: Vec<u32>,
    is_open: Vec<bool>,
    /// For each guard that has been opened, the area of its body.
    bodies: Vec<(u32, u32)>,
    /// For each loop, the innermost scope that holds all of it.
    loop_scopes: Vec<Scope>,
    /// For each loop that has been opened, the depth of its area.
    loop_depths: Vec<u32>,
}

pub(super) fn lay_out<L: Language>(
    flow: &mut Flow<L>,
    graph: &Graph,
    forest: &LoopForest,
) -> Result<Layout, NotNested> {
    let count = flow.pieces.len();
    let mut ways_in = vec![0; count];
    for &(source, target) in graph.edges() {
        let is_forward = forest.position(source).is_some() && !forest.is_back_edge(source, target);
        ways_in[target as usize] += u32::from(is_forward);
    }
    let mut placer = Placer::new(flow, forest, &ways_in);
    let (mut owners, mut homes) = (vec![NONE; count], vec![NONE; count]);
    let mut ready = BinaryHeap::from([Reverse((0, 0, 0))]);
    while let Some(Reverse((_, _, piece))) = ready.pop() {
        let known = placer.bodies.len();
        let (owner, home) = placer.place(piece)?;
        (owners[piece as usize], homes[piece as usize]) = (owner, home);
        let targets = flow.pieces[piece as usize].exit.targets().iter().map(|&it| (home, it));
        let seconds = placer.bodies[known..]
            .iter()
            .filter_map(|&(guard, body)| Some((body, flow.guards[guard as usize].second?)));
        for (from, target) in targets.chain(seconds).collect::<SmallVec<[_; 4]>>() {
            if placer.follow(piece, from, target) {
                let rank = forest.position(target).unwrap_or(NONE);
                let Piece { position, is_last, .. } = flow.pieces[target as usize];
                ready.push(Reverse((if is_last { u64::MAX } else { position }, rank, target)));
            }
        }
    }
    if forest.topological_order().iter().any(|&piece| owners[piece as usize] == NONE) {
        return Err(NotNested);
    }
    let Placer { mut areas, bodies, loop_depths, .. } = placer;
    let mut note = |source: u32, home: u32, target: &mut u32, is_explicit: bool| {
        let closed =
            forest.innermost_loop(*target).filter(|_| forest.is_back_edge(source, *target));
        let owner = &areas[owners[*target as usize] as usize];
        let depth = closed.map_or(owner.depth, |it| loop_depths[it.index()]);
        *target += closed.map_or(0, |_| count as u32);
        note_exit(&mut areas, home, depth, (*target, is_explicit));
    };
    for &source in forest.topological_order() {
        let exit = &mut flow.pieces[source as usize].exit;
        let is_explicit = exit.is_explicit();
        for target in exit.targets_mut() {
            note(source, homes[source as usize], target, is_explicit);
        }
    }
    for (guard, body) in bodies {
        let guard = &mut flow.guards[guard as usize];
        guard.second.iter_mut().for_each(|second| note(guard.first, body, second, false));
    }
    Ok(Layout { areas, ways_in, owners })
}

/// Lists an edge in the areas that it leaves: those from `area` out that are deeper than `depth`.
fn note_exit(areas: &mut [Area], mut area: u32, depth: u32, (target, is_explicit): (u32, bool)) {
    while let Some(it) = areas.get_mut(area as usize).filter(|it| it.depth > depth) {
        let is_full = it.exits.len() == LISTED_EXITS;
        match it.exits.iter_mut().find(|exit| exit.0 == target) {
            Some((_, all_explicit)) if *all_explicit && !is_explicit => *all_explicit = false,
            None if !is_full => it.exits.push((target, is_explicit)),
            _ => break,
        }
        area = it.parent;
    }
}

impl<'a, L: Language> Placer<'a, L> {
    fn new(flow: &'a Flow<L>, forest: &'a LoopForest, ways_in: &[u32]) -> Self {
        let mut depths = vec![0];
        for guard in &flow.guards {
            depths.extend([depths[guard.parent.0 as usize] + 1; 2]);
        }
        let arrival = |&waiting| Arrival {
            area: NONE,
            first_source: NONE,
            waiting,
            is_join: waiting > 1,
            follows_jump: false,
            follows_head: true,
            ends_loop: NONE,
        };
        let mut placer = Self {
            flow,
            forest,
            areas: Vec::new(),
            arrivals: ways_in.iter().map(arrival).collect(),
            is_open: vec![false; depths.len()],
            depths,
            bodies: Vec::new(),
            loop_scopes: Vec::new(),
            loop_depths: vec![0; forest.loops().len()],
        };
        placer.add_area(NONE, AreaKind::Program, Scope::OUTSIDE, 0, NONE);
        (placer.arrivals[0].area, placer.arrivals[0].follows_head) = (0, false);
        placer.loop_scopes = placer.find_loop_scopes();
        placer
    }

    fn find_loop_scopes(&self) -> Vec<Scope> {
        let mut scopes: Vec<Option<Scope>> = vec![None; self.forest.loops().len()];
        let widen = |known: &mut Option<Scope>, scope| {
            *known = Some(known.map_or(scope, |it| self.around_both(it, scope)));
        };
        for &index in self.forest.topological_order().iter().filter(|_| self.depths.len() > 1) {
            let piece = &self.flow.pieces[index as usize];
            if let Some(it) = self.forest.innermost_loop(index).filter(|_| !piece.fits_anywhere) {
                widen(&mut scopes[it.index()], piece.scope);
            }
        }
        for it in self.forest.loops().rev() {
            if let (Some(parent), Some(scope)) = (it.parent(), scopes[it.index()]) {
                widen(&mut scopes[parent.index()], scope);
            }
        }
        scopes.into_iter().map(Option::unwrap_or_default).collect()
    }

    fn parent_of(&self, scope: Scope) -> Scope {
        scope.guard().map_or(scope, |guard| self.flow.guards[guard].parent)
    }

    fn around_both(&self, mut a: Scope, mut b: Scope) -> Scope {
        while a != b {
            let deeper = match self.depths[a.0 as usize] > self.depths[b.0 as usize] {
                true => &mut a,
                false => &mut b,
            };
            *deeper = self.parent_of(*deeper);
        }
        a
    }

    fn is_within(&self, mut inner: Scope, outer: Scope) -> bool {
        while self.depths[inner.0 as usize] > self.depths[outer.0 as usize] {
            inner = self.parent_of(inner);
        }
        inner == outer
    }

    /// Gives the area in whose list the piece's label stands, and the one that holds the piece.
    fn place(&mut self, index: u32) -> Result<(u32, u32), NotNested> {
        let piece = &self.flow.pieces[index as usize];
        let Arrival { area: mut owner, mut first_source, .. } = self.arrivals[index as usize];
        while !self.stays_in(owner, index) {
            let area = &self.areas[owner as usize];
            if self.natural_loop(area).is_some_and(|it| it.contains(index)) {
                return Err(NotNested);
            }
            (owner, first_source) = (area.parent, area.index);
        }

        let mut opened = SmallVec::<[Scope; 4]>::new();
        let mut scope = piece.scope;
        while !self.is_within(self.areas[owner as usize].scope, scope) {
            opened.push(scope);
            scope = self.parent_of(scope);
        }
        let mut headed = self.forest.innermost_loop(index).filter(|it| it.header() == index);
        let mut home = owner;
        let mut source = || std::mem::replace(&mut first_source, NONE);
        for &scope in opened.iter().rev() {
            let guard = scope.guard().expect("it is inside another scope");
            let is_for = matches!(piece.exit, Exit::Next { .. });
            let holds = |it: &mut Loop<'_>| {
                self.is_within(self.loop_scopes[it.index()], scope)
                    && (self.flow.guards[guard].holds_loop || is_for)
            };
            if let Some(it) = headed.take_if(|it| !holds(it)) {
                home = self.open_loop(home, it, source());
            }
            if std::mem::replace(&mut self.is_open[scope.0 as usize], true) {
                return Err(NotNested);
            }
            let kind = AreaKind::Guard(guard as u32);
            if scope.is_body() && self.flow.guards[guard].first == index {
                home = self.add_area(home, kind, self.parent_of(scope), index, source());
            } else if self.areas[home as usize].kind != kind {
                return Err(NotNested);
            }
            home = self.add_area(home, AreaKind::Part, scope, index, source());
            self.bodies.extend(scope.is_body().then_some((guard as u32, home)));
        }
        if let Some(it) = headed {
            home = self.open_loop(home, it, source());
        } else if matches!(piece.exit, Exit::Next { .. }) && !opened.is_empty() {
            return Err(NotNested);
        }
        let member = Member { label: index, area: None, first_source: source() };
        self.areas[home as usize].members.push(member);
        let mut around = home;
        while let Some(area) = self.areas.get_mut(around as usize)
            && area.is_expression
            && !piece.is_expression
        {
            (area.is_expression, around) = (false, area.parent);
        }
        Ok((owner, home))
    }

    fn natural_loop(&self, area: &Area) -> Option<Loop<'a>> {
        if let AreaKind::Loop(index) = area.kind { self.forest.get(index as usize) } else { None }
    }

    fn stays_in(&self, area_index: u32, index: u32) -> bool {
        let (area, piece) = (&self.areas[area_index as usize], &self.flow.pieces[index as usize]);
        let needs_scope = self.is_within(piece.scope, area.scope);
        match area.kind {
            AreaKind::Program => true,
            AreaKind::Guard(guard) => self.is_within(piece.scope, Scope::handler_of(guard)),
            AreaKind::Part => needs_scope || self.may_linger(area_index, index),
            AreaKind::Loop(_) => {
                let is_member = self.natural_loop(area).is_some_and(|it| it.contains(index));
                let Arrival { is_join, follows_jump, ends_loop, .. } =
                    self.arrivals[index as usize];
                let breaks = piece.exit.is_explicit() && !is_join && !follows_jump;
                let is_way_out =
                    (piece.position < area.reach || piece.position == 0 || piece.clings || breaks)
                        && ends_loop != area_index;
                let fits = piece.fits_anywhere && self.is_within(area.scope, piece.scope);
                (is_member || is_way_out) && (needs_scope || fits)
            }
        }
    }

    /// Whether a piece that could stand after a guard is better left in this part of it.
    fn may_linger(&self, part: u32, index: u32) -> bool {
        let (area, piece) = (&self.areas[part as usize], &self.flow.pieces[index as usize]);
        let is_join = self.arrivals[index as usize].is_join && piece.position != 0 && !piece.clings;
        if !piece.fits_anywhere
            || is_join && !area.scope.is_body()
            || !self.is_within(area.scope, piece.scope)
        {
            return false;
        }
        let guard = &self.flow.guards[area.scope.guard().expect("it is a part of one")];
        let mut next = piece;
        for _ in 0..LISTED_EXITS {
            match next.exit {
                Exit::Jump { target, .. } if next.fits_anywhere => {
                    next = &self.flow.pieces[target as usize];
                }
                _ => break,
            }
        }
        guard.second != Some(index)
            && (piece.clings
                || piece.position < self.areas[area.parent as usize].reach
                || !next.fits_anywhere
                    && self.is_within(next.scope, area.scope)
                    && next.position >= piece.position)
    }

    fn open_loop(&mut self, parent: u32, it: Loop<'_>, first_source: u32) -> u32 {
        let scope = self.areas[parent as usize].scope;
        let kind = AreaKind::Loop(it.index() as u32);
        let area = self.add_area(parent, kind, scope, it.header(), first_source);
        self.loop_depths[it.index()] = self.areas[area as usize].depth;
        self.areas[area as usize].reach = self.flow.pieces[it.header() as usize].loop_end;
        area
    }

    fn add_area(
        &mut self,
        parent: u32,
        kind: AreaKind,
        scope: Scope,
        label: u32,
        first_source: u32,
    ) -> u32 {
        let area = self.areas.len() as u32;
        let (depth, index) = self.areas.get_mut(parent as usize).map_or((0, 0), |it| {
            it.members.push(Member { label, area: Some(area), first_source });
            (it.depth + 1, it.members.len() as u32 - 1)
        });
        let (members, exits) = Default::default();
        let is_expression = matches!(kind, AreaKind::Loop(_));
        if let Some(it) = self.areas.get_mut(parent as usize).filter(|_| !is_expression) {
            it.is_expression = false;
        }
        self.areas.push(Area {
            kind,
            members,
            exits,
            is_expression,
            parent,
            depth,
            index,
            scope,
            reach: 0,
        });
        area
    }

    /// Notes an edge from the piece that was just placed. Tells whether its target is now ready.
    fn follow(&mut self, source: u32, home: u32, target: u32) -> bool {
        if self.forest.is_back_edge(source, target) {
            let kind =
                self.forest.innermost_loop(target).map(|it| AreaKind::Loop(it.index() as u32));
            self.extend_reach(home, u64::MAX, kind);
            return false;
        }
        let position = self.flow.pieces[target as usize].position;
        self.extend_reach(home, position, None);

        let (piece, area) = (&self.flow.pieces[source as usize], &self.areas[home as usize]);
        let natural = self.natural_loop(area);
        let is_head = natural
            .is_some_and(|it| it.header() == source || self.arrivals[source as usize].follows_head);
        let is_head = is_head && piece.is_expression;
        let leaves = natural.is_some_and(|it| !it.contains(target));
        let ends_loop = match piece.exit {
            Exit::Next { targets: [_, done], .. } => target == done && natural.is_some(),
            Exit::Branch { is_loop_test: true, .. } => leaves,
            Exit::Branch { .. } => {
                let end = natural.map_or(0, |it| self.flow.pieces[it.header() as usize].loop_end);
                is_head && leaves && end != 0 && position >= end
            }
            _ => false,
        };

        let mut from = (home, area.members.len() as u32 - 1);
        let mut arrival = self.arrivals[target as usize];
        let mut known =
            if arrival.area == NONE { from } else { (arrival.area, arrival.first_source) };
        while from.0 != known.0 {
            let depth = |side: (u32, u32)| self.areas[side.0 as usize].depth;
            let deeper = if depth(from) > depth(known) { &mut from } else { &mut known };
            let area = &self.areas[deeper.0 as usize];
            *deeper = (area.parent, area.index);
        }
        (arrival.area, arrival.first_source) = (from.0, from.1.min(known.1));
        arrival.follows_head &= is_head;
        arrival.follows_jump |= piece.exit.is_explicit();
        let is_outer = |known: &Area| known.depth < area.depth;
        if ends_loop && !self.areas.get(arrival.ends_loop as usize).is_some_and(is_outer) {
            arrival.ends_loop = home;
        }
        arrival.waiting -= 1;
        self.arrivals[target as usize] = arrival;
        arrival.waiting == 0
    }

    /// Tells the areas from `area` out, up to the one of this kind, that they lead to a position.
    fn extend_reach(&mut self, mut area: u32, position: u64, up_to: Option<AreaKind>) {
        while let Some(it) = self.areas.get_mut(area as usize)
            && Some(it.kind) != up_to
            && it.reach < position
        {
            (it.reach, area) = (position, it.parent);
        }
    }
}

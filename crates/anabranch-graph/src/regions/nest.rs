//! Makes the tree from the lists of the areas.
//!
//! An arm is the run of items that control can enter only at the first. A jump to whatever follows
//! in any case is left out.

use std::ops::Range;

use super::conditions::{Item, reduce};
use super::flow::{Exit, Flow, Guard, GuardKind, Piece};
use super::layout::{AreaKind, LISTED_EXITS, Layout};
use super::tree::{For, Label, Language, Region, Sequence, Test, Try, While, With};
use super::with_stack;
use crate::NONE;

/// The labels that the code of a sequence can reach without a flag.
#[derive(Clone, Copy)]
struct Ways {
    follow: u32,
    again: u32,
    after: u32,
}

struct List<L: Language> {
    items: Vec<Item<L>>,
    /// For each item, where the run ends that is entered only there.
    extents: Vec<usize>,
}

struct Nester<L: Language> {
    pieces: Vec<Piece<L>>,
    guards: Vec<Option<Guard<L>>>,
    layout: Layout,
    /// For each label: how many jumps that were not explicit go there, and whether a `Goto` does.
    uses: Vec<u32>,
    is_wanted: Vec<bool>,
    /// The label at the end of the present `finally` body.
    final_end: Option<u32>,
}

pub(super) fn build<L: Language>(flow: Flow<L>, layout: Layout) -> Sequence<L> {
    let labels = 2 * flow.pieces.len();
    let mut nester = Nester {
        pieces: flow.pieces,
        guards: flow.guards.into_iter().map(Some).collect(),
        layout,
        uses: vec![0; labels],
        is_wanted: vec![false; labels],
        final_end: None,
    };
    Sequence(nester.area(0, Ways { follow: NONE, again: NONE, after: NONE }))
}

impl<L: Language> List<L> {
    /// The label of the item at `index`, or what follows the range that ends at `end`.
    fn label(&self, index: usize, end: usize, ways: Ways) -> u32 {
        if index < end { self.items[index].label } else { ways.follow }
    }

    /// The end of the run from `index`, if only the item before it, or none, leads into that.
    fn run_after(&self, index: usize, end: usize) -> Option<usize> {
        let item = self.items.get(index).filter(|_| index < end)?;
        (item.first_source >= self.items[index - 1].start).then(|| self.extents[index].min(end))
    }
}

impl<L: Language> Nester<L> {
    fn area(&mut self, area: u32, ways: Ways) -> Vec<Region<L>> {
        let mut list = self.list(area);
        let end = list.items.len();
        self.range(&mut list, 0..end, ways)
    }

    fn list(&mut self, area: u32) -> List<L> {
        let members = std::mem::take(&mut self.layout.areas[area as usize].members);
        let mut items = Vec::with_capacity(members.len());
        for (member, start) in members.into_iter().zip(0..) {
            let piece = &mut self.pieces[member.label as usize];
            let mut item = Item {
                label: member.label,
                start,
                first_source: member.first_source,
                position: piece.position,
                code: Vec::new(),
                exit: Exit::None,
                area: member.area,
                is_expression: piece.is_expression && member.area.is_none(),
                starts_statement: piece.starts_statement,
                ends_alternative: piece.ends_alternative && member.area.is_none(),
                test_depth: 0,
            };
            match member.area {
                None => {
                    item.code = std::mem::take(&mut piece.code);
                    item.exit = std::mem::replace(&mut piece.exit, Exit::None);
                }
                Some(inner) => self.absorb_comprehension(&mut item, inner),
            }
            items.push(item);
            reduce(&mut items, &mut self.layout.ways_in);
        }
        let mut extents = vec![items.len(); items.len()];
        for index in (0..items.len()).rev() {
            let mut end = index + 1;
            while items.get(end).is_some_and(|it| it.first_source >= items[index].start) {
                end = extents[end];
            }
            extents[index] = end;
        }
        List { items, extents }
    }

    /// A loop that is a part of an expression becomes straight code, so that it can join a test.
    fn absorb_comprehension(&mut self, item: &mut Item<L>, area: u32) {
        let it = &self.layout.areas[area as usize];
        if let (true, &[(done, _)]) = (it.is_expression, &it.exits[..])
            && it.members[0].area.is_none()
            && matches!(
                self.pieces[item.label as usize].exit,
                Exit::Next { targets, .. } if targets[1] == done
            )
        {
            let mut inner = with_stack(|| self.list(area));
            let region = self.round(&mut inner, Some(done), done);
            (item.code, item.exit) = (vec![region], Exit::jump(done));
            (item.area, item.is_expression) = (None, true);
        }
    }

    fn range(&mut self, list: &mut List<L>, range: Range<usize>, ways: Ways) -> Vec<Region<L>> {
        with_stack(|| {
            let (mut index, end) = (range.start, range.end);
            let mut out = Vec::new();
            while index < end {
                let item = &mut list.items[index];
                self.place_label(item.label, &mut out);
                if out.is_empty() {
                    out = std::mem::take(&mut item.code);
                } else {
                    out.append(&mut item.code);
                }
                let (exit, area) = (std::mem::replace(&mut item.exit, Exit::None), item.area);
                let here = Ways { follow: list.label(index + 1, end, ways), ..ways };
                index = match (exit, area) {
                    (Exit::Jump { target, is_explicit }, _) => {
                        self.jump(target, is_explicit, here, &mut out);
                        index + 1
                    }
                    (Exit::Branch { test, targets, .. }, _) => {
                        self.branch(list, index..end, (test, targets), ways, &mut out)
                    }
                    (_, Some(area)) => match self.layout.areas[area as usize].kind {
                        AreaKind::Guard(guard) => {
                            self.guard(list, index..end, (area, guard), ways, &mut out)
                        }
                        _ => self.looping(list, index..end, area, ways, &mut out),
                    },
                    _ => {
                        let stops = matches!(out.last(), Some(Region::Stop(_) | Region::Reraise));
                        if let Some(label) = self.final_end.filter(|_| !stops) {
                            self.jump(label, false, here, &mut out);
                        }
                        index + 1
                    }
                };
            }
            out
        })
    }

    fn place_label(&mut self, label: u32, out: &mut Vec<Region<L>>) {
        if std::mem::take(&mut self.is_wanted[label as usize]) {
            out.push(Region::Label(Label(label)));
        }
    }

    fn jump(&mut self, target: u32, is_explicit: bool, ways: Ways, out: &mut Vec<Region<L>>) {
        let is_said = is_explicit && (target == ways.again || target == ways.after);
        self.uses[target as usize] += u32::from(!is_said);
        if target == ways.follow && !is_said {
            return;
        }
        out.push(if target == ways.again {
            Region::Continue
        } else if target == ways.after {
            Region::Break
        } else {
            self.is_wanted[target as usize] = true;
            Region::Goto(Label(target))
        });
    }

    fn jumping(&mut self, target: u32, ways: Ways) -> Vec<Region<L>> {
        let mut out = Vec::new();
        self.jump(target, false, ways, &mut out);
        out
    }

    fn uses_of(&self, label: u32) -> u32 {
        self.uses.get(label as usize).copied().unwrap_or(0)
    }

    /// Writes the branch that ends the range's first item, and gives the index of what is left.
    fn branch(
        &mut self,
        list: &mut List<L>,
        Range { start: index, end }: Range<usize>,
        (test, targets): (Test<L>, [u32; 2]),
        ways: Ways,
        out: &mut Vec<Region<L>>,
    ) -> usize {
        let here = Ways { follow: list.label(index + 1, end, ways), ..ways };
        let (test, [near, far]) = match targets[1] == here.follow && targets[0] != here.follow {
            true => (test.negated(), [targets[1], targets[0]]),
            false => (test, targets),
        };
        let is_private = |this: &Self, list: &List<L>, at: usize, label: u32| {
            at < end && list.items[at].label == label && this.layout.ways_in[label as usize] == 1
        };
        if is_private(self, list, index + 1, near) {
            let middle = list.extents[index + 1].min(end);
            let has_other_arm = is_private(self, list, middle, far);
            let last = if has_other_arm { list.extents[middle].min(end) } else { middle };
            let arms = Ways { follow: list.label(last, end, ways), ..ways };
            if has_other_arm || far == arms.follow {
                let before = self.uses_of(arms.follow);
                let then = self.range(list, index + 1..middle, arms);
                if has_other_arm && self.uses_of(arms.follow) != before {
                    let orelse = self.range(list, middle..last, arms);
                    out.push(Region::choice(test, then, orelse));
                    return last;
                }
                self.uses[far as usize] += 1;
                out.push(Region::choice(test, then, Vec::new()));
                return middle;
            }
        }
        if near == here.follow {
            self.uses[near as usize] += 1;
            let (test, leave) = if near == far {
                (test, Vec::new())
            } else {
                (test.negated(), self.jumping(far, here))
            };
            out.push(Region::choice(test, leave, Vec::new()));
        } else {
            let leave = self.jumping(near, here);
            out.push(Region::choice(test, leave, Vec::new()));
            self.jump(far, false, here, out);
        }
        index + 1
    }

    fn lacks(&self, area: u32, label: u32) -> bool {
        self.layout.areas[area as usize].exits.len() < LISTED_EXITS
            && self.leads_to(area, label).is_none()
    }

    /// If edges lead from the area to the label, whether they are all explicit.
    fn leads_to(&self, area: u32, label: u32) -> Option<bool> {
        let exits = &self.layout.areas[area as usize].exits;
        exits.iter().find(|exit| exit.0 == label).map(|exit| exit.1)
    }

    /// Writes the loop that is the range's first item, with its `orelse`.
    fn looping(
        &mut self,
        list: &mut List<L>,
        Range { start: index, end }: Range<usize>,
        area: u32,
        ways: Ways,
        out: &mut Vec<Region<L>>,
    ) -> usize {
        let header = list.items[index].label;
        let next = list.label(index + 1, end, ways);
        let mut inner = self.list(area);
        let done = self.way_out(&inner, area, header);
        // What only the failed test leads to is the `orelse`, if a `break` passes over it.
        let is_private =
            done == Some(next) && index + 1 < end && self.layout.ways_in[next as usize] == 1;
        let last = if is_private { list.extents[index + 1].min(end) } else { index + 1 };
        let last = if self.leads_to(area, list.label(last, end, ways)).is_some() {
            last
        } else {
            index + 1
        };
        let follow = list.label(last, end, ways);
        let first_exit = self.layout.areas[area as usize].exits.first().map(|exit| exit.0);
        let after = match self.leads_to(area, follow) {
            Some(_) => Some(follow),
            None => done.or(first_exit),
        };
        let outer = Ways { follow, ..ways };
        let mut region = self.round(&mut inner, done, after.unwrap_or(NONE));
        let orelse = match done.filter(|&done| Some(done) != after) {
            Some(_) if last > index + 1 => self.range(list, index + 1..last, outer),
            Some(done) => self.jumping(done, outer),
            None => Vec::new(),
        };
        region.sequences_mut().last().expect("a loop has an `orelse`").0 = orelse;
        out.push(region);
        after.into_iter().for_each(|after| self.jump(after, false, outer, out));
        last
    }

    /// Where the test at the head of a loop leads when it fails, if there is such a test.
    fn way_out(&self, list: &List<L>, area: u32, header: u32) -> Option<u32> {
        let (head, again) = (&list.items[0], header + self.pieces.len() as u32);
        let is_inside =
            |label: u32| label == again || self.layout.owners.get(label as usize) == Some(&area);
        match head.exit {
            Exit::Next { targets: [_, done], .. } => Some(done),
            Exit::Branch { targets, is_loop_test, .. } if is_loop_test || head.is_expression => {
                match targets.map(is_inside) {
                    [true, false] => Some(targets[1]),
                    [false, true] => Some(targets[0]),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// The loop whose list this is, without an `orelse`. `done` is its [way out](Self::way_out).
    fn round(&mut self, list: &mut List<L>, done: Option<u32>, after: u32) -> Region<L> {
        let head = &mut list.items[0];
        let again = head.label + self.pieces.len() as u32;
        let (mut iteration, mut condition) = (None, None);
        head.exit = match std::mem::replace(&mut head.exit, Exit::None) {
            Exit::Next { iteration: it, targets: [item, _] } => {
                iteration = Some(it);
                Exit::jump(item)
            }
            Exit::Branch { test, targets: [yes, no], .. } if done.is_some() => {
                let (test, inside) =
                    if done == Some(no) { (test, yes) } else { (test.negated(), no) };
                condition = Some(test.after(std::mem::take(&mut head.code)));
                Exit::jump(inside)
            }
            other => other,
        };
        let end = list.items.len();
        let mut body = Sequence(self.range(list, 0..end, Ways { follow: again, again, after }));
        self.place_label(again, &mut body);
        let orelse = Sequence::default();
        match iteration {
            Some(iteration) => Region::For(Box::new(For { iteration, until: None, body, orelse })),
            None => Region::While(Box::new(While { test: condition, body, orelse })),
        }
    }

    /// Writes the guard that is the range's first item, with its `orelse`.
    fn guard(
        &mut self,
        list: &mut List<L>,
        Range { start: index, end }: Range<usize>,
        (area, guard): (u32, u32),
        ways: Ways,
        out: &mut Vec<Region<L>>,
    ) -> usize {
        let Guard { kind, second, .. } =
            self.guards[guard as usize].take().expect("it has one area");
        let members = &self.layout.areas[area as usize].members;
        let [body, handler] = [0, 1].map(|part| members.get(part).and_then(|it| it.area));
        let body = body.expect("a guard is opened with its body");
        let next = Ways { follow: list.label(index + 1, end, ways), ..ways };
        let mut statement = Try {
            body: Sequence::default(),
            catch: None,
            handler: None,
            orelse: Sequence::default(),
            finalbody: None,
        };
        let mut last = index + 1;
        match kind {
            GuardKind::With(manager) => {
                let follow = second.unwrap_or(next.follow);
                let body = Sequence(self.area(body, Ways { follow, ..ways }));
                out.push(Region::With(Box::new(With { manager, body })));
                second.into_iter().for_each(|second| self.jump(second, false, next, out));
                return last;
            }
            GuardKind::Finally => {
                statement.body.0 = self.area(body, next);
                statement.finalbody =
                    handler.zip(second).map(|(it, second)| self.finalbody(it, second, ways));
            }
            GuardKind::Except(catch) => {
                let handler = handler.expect("an edge leads to it");
                let position = second.map_or(0, |it| self.pieces[it as usize].position);
                last = self.end_of_orelse(list, index..end, ways, [body, handler], position);
                let outer = Ways { follow: list.label(last, end, ways), ..ways };
                statement.body.0 = self.area(body, next);
                if last > index + 1 {
                    self.place_label(next.follow, &mut statement.body);
                }
                statement.catch = Some(catch);
                statement.handler = Some(Sequence(self.area(handler, outer)));
                statement.orelse.0 = self.range(list, index + 1..last, outer);
            }
        }
        out.push(Region::Try(Box::new(statement)));
        last
    }

    /// Its end has no edge, and ways out of it may stand after that.
    fn finalbody(&mut self, area: u32, first: u32, ways: Ways) -> Sequence<L> {
        let follow = first + self.pieces.len() as u32;
        let outer = self.final_end.replace(follow);
        let mut body = self.area(area, Ways { follow, ..ways });
        self.place_label(follow, &mut body);
        self.final_end = outer;
        Sequence(body)
    }

    /// What only the body leads to is the `orelse` if the handler passes over it, or stands after
    /// it.
    fn end_of_orelse(
        &self,
        list: &List<L>,
        Range { start: index, end }: Range<usize>,
        ways: Ways,
        [body, handler]: [u32; 2],
        handler_position: u64,
    ) -> usize {
        let next = list.label(index + 1, end, ways);
        let is_bodys = self.leads_to(body, next).is_some() && self.lacks(handler, next);
        let Some(last) = list.run_after(index + 1, end).filter(|_| is_bodys) else {
            return index + 1;
        };
        if self.leads_to(handler, list.label(last, end, ways)) == Some(false) {
            return last;
        }
        let before =
            list.items[index + 1..last].iter().take_while(|it| it.position < handler_position);
        index + 1 + before.count()
    }
}

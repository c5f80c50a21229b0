//! Turns jumps into flags.
//!
//! A jump sets a flag, and the code up to its label runs only while that is clear. Labels whose
//! jumps are under way at the same time share one flag, so each guard is a single test.

use std::iter::Peekable;
use std::vec::IntoIter;

use super::tails::{Target, simplify};
use super::tree::{Exits, Flag, Label, Language, Purpose, Region, Sequence, Test, Tree, Try};
use super::with_stack;

/// Guards nest, so that what one assigns is certain in the next, until they are this deep.
const DEEPEST_GUARD: u32 = 24;

/// The jumps that control may be on.
#[derive(Clone, Copy, Default)]
struct Pending {
    jumps: u32,
    /// One of their labels.
    label: u32,
    /// The most loops that any of their labels is in.
    loops: u32,
}

#[derive(Clone, Copy, Default)]
struct Place {
    loops: u32,
    guards: u32,
    /// An exception can be caught in this program.
    is_guarded: bool,
}

/// Until the end, a flag from `first_flag` on stands for a label's, and 1 for that label's value.
struct Lowering {
    exits: Exits,
    targets: Vec<Target>,
    first_flag: u32,
    /// A union-find forest of the labels that share a flag.
    leaders: Vec<u32>,
    /// The jumps that have left the innermost loop by a `break`.
    escaping: Pending,
}

type Regions<L> = Peekable<IntoIter<Region<L>>>;

impl<L: Language> Tree<L> {
    /// Replaces every [jump](Region::Goto) by flags, and with [`Exits::Flags`] every `break` and
    /// `continue` too. `end` is the label, if any, that stands for a `return`.
    ///
    /// No jump may leave a `finalbody`, since a flag would not drop the exception under way.
    pub fn remove_jumps(&mut self, exits: Exits, end: Option<Label>) {
        let mut purposes = Vec::from_iter(end.map(|end| (end, Purpose::Return)));
        if exits == Exits::Flags {
            let mut body = std::mem::take(&mut self.body);
            self.spell_out_exits(&mut body, None, &mut purposes);
            self.body = body;
        }
        let mut has_labels = false;
        self.body.walk(&mut |region| has_labels |= matches!(region, Region::Label(_)));
        if !has_labels {
            return;
        }
        let mut lowering = Lowering {
            exits,
            targets: simplify(self, &purposes),
            first_flag: self.flags.len() as u32,
            leaders: (0..self.label_count).collect(),
            escaping: Pending::default(),
        };
        lowering.sequence(&mut self.body, Place::default());
        lowering.number_flags(self);
    }

    /// Turns `continue` and `break` into jumps, and moves each `orelse` after its loop.
    fn spell_out_exits(
        &mut self,
        sequence: &mut Sequence<L>,
        ways: Option<[Label; 2]>,
        purposes: &mut Vec<(Label, Purpose)>,
    ) {
        for mut region in sequence.take() {
            if let Some(test) = region.test_mut() {
                test.for_each_code(&mut |code| self.spell_out_exits(code, None, purposes));
            }
            let own = region.is_loop().then(|| [self.add_label(), self.add_label()]);
            for (index, part) in region.sequences_mut().enumerate() {
                let ways = own.filter(|_| index == 0).or(ways);
                with_stack(|| self.spell_out_exits(part, ways, purposes));
            }
            match (&region, ways, own) {
                (Region::Continue, Some([again, _]), _) => sequence.push(Region::Goto(again)),
                (Region::Break, Some([_, after]), _) => sequence.push(Region::Goto(after)),
                (_, _, Some([again, after])) => {
                    let mut parts = region.sequences_mut();
                    parts.next().expect("a loop has a body").push(Region::Label(again));
                    let mut orelse = parts.next().expect("and an `orelse`").take();
                    drop(parts);
                    sequence.push(region);
                    sequence.append(&mut orelse);
                    sequence.push(Region::Label(after));
                    purposes.push((after, Purpose::Break));
                }
                _ => sequence.push(region),
            }
        }
    }
}

impl Lowering {
    fn leader(&mut self, mut label: u32) -> u32 {
        while self.leaders[label as usize] != label {
            let above = self.leaders[self.leaders[label as usize] as usize];
            (self.leaders[label as usize], label) = (above, above);
        }
        label
    }

    fn join(&mut self, a: Pending, b: Pending) -> Pending {
        if a.jumps == 0 || b.jumps == 0 {
            return if a.jumps == 0 { b } else { a };
        }
        let (label, other) = (self.leader(a.label), self.leader(b.label));
        self.leaders[other as usize] = label;
        Pending { jumps: a.jumps + b.jumps, label, loops: a.loops.max(b.loops) }
    }

    fn flag(&self, label: u32) -> Flag {
        Flag(self.first_flag + label)
    }

    fn is_clear<L: Language>(&self, pending: Pending) -> Test<L> {
        Test::Flag(self.flag(pending.label), 0)
    }

    /// Gives the jumps that are still under way at the sequence's end.
    fn sequence<L: Language>(&mut self, sequence: &mut Sequence<L>, place: Place) -> Pending {
        let mut regions = sequence.take().into_iter().peekable();
        let (mut pending, mut start) = (Pending::default(), 0);
        while let Some(region) = regions.peek() {
            if let &Region::Label(Label(label)) = region {
                regions.next();
                let arriving = self.targets[label as usize].jumps;
                pending.jumps -= arriving;
                if arriving > 0 && pending.jumps == 0 {
                    sequence.insert(start, Region::Set(self.flag(label), 0));
                } else if arriving > 0 {
                    let (flag, clear) = (self.flag(label), Region::Set(self.flag(label), 0));
                    sequence.push(Region::choice(Test::Flag(flag, 1), vec![clear], Vec::new()));
                }
            } else if pending.jumps == 0 {
                start = sequence.len();
                pending = self.region(regions.next().expect("it was seen"), sequence, place);
            } else {
                let more = self.guard(pending, &mut regions, sequence, place);
                pending = self.join(pending, more);
            }
        }
        pending
    }

    /// Puts regions up to the next label under a test that no jump is under way.
    fn guard<L: Language>(
        &mut self,
        pending: Pending,
        regions: &mut Regions<L>,
        out: &mut Vec<Region<L>>,
        place: Place,
    ) -> Pending {
        let inner = Place { guards: place.guards + 1, ..place };
        let is_code = |region: &Region<L>| !matches!(region, Region::Label(_));
        let (mut code, mut more) = (Vec::new(), Pending::default());
        while more.jumps == 0
            && let Some(region) = regions.next_if(is_code)
        {
            more = self.region(region, &mut code, inner);
        }
        if inner.guards < DEEPEST_GUARD && regions.peek().is_some_and(is_code) {
            let last = self.guard(more, regions, &mut code, inner);
            more = self.join(more, last);
        }
        out.push(Region::choice(self.is_clear(pending), code, Vec::new()));
        more
    }

    fn region<L: Language>(
        &mut self,
        mut region: Region<L>,
        out: &mut Vec<Region<L>>,
        place: Place,
    ) -> Pending {
        if let Some(test) = region.test_mut() {
            test.for_each_code(&mut |code| _ = self.sequence(code, place));
        }
        let mut pending = Pending::default();
        match &mut region {
            &mut Region::Goto(Label(label)) => {
                out.push(Region::Set(self.flag(label), 1));
                let jump = Pending { jumps: 1, label, loops: self.targets[label as usize].loops };
                return self.leave_loop(jump, out, place, false);
            }
            Region::While(_) | Region::For(_) => {
                pending = with_stack(|| self.cycle(&mut region, place));
                out.push(region);
                return self.leave_loop(pending, out, place, true);
            }
            Region::If(it) => {
                for arm in [&mut it.then, &mut it.orelse] {
                    let more = with_stack(|| self.sequence(arm, place));
                    pending = self.join(pending, more);
                }
            }
            Region::Try(_) | Region::With(_) => {
                return with_stack(|| self.guarded(region, out, place));
            }
            _ => {}
        }
        out.push(region);
        pending
    }

    /// Where `break` is allowed, jumps whose labels are all outside the loop take it.
    fn leave_loop<L: Language>(
        &mut self,
        pending: Pending,
        out: &mut Vec<Region<L>>,
        place: Place,
        is_conditional: bool,
    ) -> Pending {
        if self.exits == Exits::Flags || pending.jumps == 0 || pending.loops >= place.loops {
            return pending;
        }
        out.push(match is_conditional {
            true => {
                Region::choice(self.is_clear(pending).negated(), vec![Region::Break], Vec::new())
            }
            false => Region::Break,
        });
        self.escaping = self.join(self.escaping, pending);
        Pending::default()
    }

    fn cycle<L: Language>(&mut self, region: &mut Region<L>, place: Place) -> Pending {
        let inner = Place { loops: place.loops + 1, ..place };
        let mut parts = region.sequences_mut();
        let (body, orelse) =
            (parts.next().expect("a loop has a body"), parts.next().expect("and more"));
        drop(parts);
        let around = std::mem::take(&mut self.escaping);
        let left = Pending { loops: place.loops, ..self.sequence(body, inner) };
        let left = self.leave_loop(left, body, inner, true);
        let escaped = std::mem::replace(&mut self.escaping, around);
        let more = self.sequence(orelse, place);
        match region {
            Region::While(it) if left.jumps > 0 => {
                let clear = self.is_clear(left);
                it.test = Some(match it.test.take() {
                    Some(test) => Test::All(vec![clear, test]),
                    None => clear,
                });
            }
            Region::For(it) if left.jumps > 0 => it.until = Some(self.flag(left.label)),
            _ => {}
        }
        let pending = self.join(left, escaped);
        self.join(pending, more)
    }

    fn guarded<L: Language>(
        &mut self,
        mut region: Region<L>,
        out: &mut Vec<Region<L>>,
        place: Place,
    ) -> Pending {
        let inner = Place { is_guarded: true, ..place };
        let around = std::mem::take(&mut self.escaping);
        let (pending, runs_code_last) = match &mut region {
            Region::Try(it) => {
                let mut pending = self.sequence(&mut it.body, inner);
                let mut more = self.sequence(&mut it.orelse, inner);
                if pending.jumps > 0 && !it.orelse.is_empty() {
                    let orelse = it.orelse.take();
                    it.orelse.push(Region::choice(self.is_clear(pending), orelse, Vec::new()));
                }
                for part in [&mut it.handler, &mut it.finalbody].into_iter().flatten() {
                    pending = self.join(pending, more);
                    more = self.sequence(part, inner);
                }
                (self.join(pending, more), it.finalbody.is_some())
            }
            Region::With(it) => (self.sequence(&mut it.body, inner), true),
            _ => unreachable!("only these are guards"),
        };
        let escaped = std::mem::replace(&mut self.escaping, around);
        self.escaping = self.join(around, escaped);
        // What runs last may raise, and an exception that is caught has ended the jump.
        let under_way = [pending, escaped].into_iter().filter(|it| it.jumps > 0);
        let mut handler: Vec<_> = under_way.map(|it| Region::Set(self.flag(it.label), 0)).collect();
        if !handler.is_empty() && runs_code_last && place.is_guarded {
            handler.push(Region::Reraise);
            region = Region::Try(Box::new(Try {
                body: Sequence(vec![region]),
                catch: None,
                handler: Some(Sequence(handler)),
                orelse: Sequence::default(),
                finalbody: None,
            }));
        }
        out.push(region);
        pending
    }

    /// Gives each group of labels a flag, and each label a value of it.
    fn number_flags<L: Language>(mut self, tree: &mut Tree<L>) {
        let mut places = vec![(Flag(0), 0); self.leaders.len()];
        let mut groups = vec![None; self.leaders.len()];
        for label in 0..self.leaders.len() {
            let Target { jumps: 1.., purpose, .. } = self.targets[label] else { continue };
            let group = &mut groups[self.leader(label as u32) as usize];
            let (flag, count) = group.get_or_insert_with(|| (tree.add_flag(purpose, true), 0));
            *count += 1;
            let info = &mut tree.flags[flag.0 as usize];
            (info.is_boolean, info.purpose) = (*count == 1, info.purpose.max(purpose));
            places[label] = (*flag, *count);
        }
        let settle = |flag: &mut Flag, value: &mut u32| {
            if let Some(label) = flag.0.checked_sub(self.first_flag) {
                (*flag, *value) = (places[label as usize].0, *value * places[label as usize].1);
            }
        };
        tree.body.walk_mut(&mut |region| {
            match region {
                Region::Set(flag, value) => settle(flag, value),
                Region::For(it) => it.until.iter_mut().for_each(|flag| settle(flag, &mut 0)),
                _ => {}
            }
            // The tests that were added here are at most one level down.
            if let Some(test) = region.test_mut() {
                let test = if test.parts().is_empty() { test } else { &mut test.parts_mut()[0] };
                if let Test::Flag(flag, value) = test {
                    settle(flag, value);
                }
            }
        });
    }
}
